// SPDX-License-Identifier: GPL-2.0-or-later
import { render } from "preact";
import { App } from "./app";

let lifetime = new AbortController();

/** Ends every worker and save, and builds the page anew, so that no field or name is left. */
function start(wasOpen: boolean) {
  lifetime.abort();
  lifetime = new AbortController();
  for (const field of document.querySelectorAll<HTMLInputElement>("input, textarea")) {
    field.value = "";
  }
  render(null, document.body);
  render(
    <App signal={lifetime.signal} wasOpen={wasOpen} onLock={() => start(true)} />,
    document.body,
  );
}

// toSorted is the newest feature that the page uses. Without these, page.html's own text stays.
if (window.crypto?.subtle && "Worker" in window && "toSorted" in Array.prototype) {
  document.getElementById("unsupported")?.remove();
  start(false);
  // The browser may keep a page that was left, and show it again after Back.
  addEventListener("pagehide", () => start(false));
  // A file dropped in the wrong place would otherwise replace the page.
  for (const type of ["dragover", "drop"] as const) {
    addEventListener(type, (event) => {
      if (!(event.target as Element).matches("input[type=file]")) event.preventDefault();
    });
  }
}
