// SPDX-License-Identifier: GPL-2.0-or-later
import { useLayoutEffect, useState } from "preact/hooks";
import { type Item, MAX_SEARCH_RESULTS } from "../worker/protocol";
import { count } from "./format";
import { type Actions, Listing } from "./listing";
import { Name } from "./name";
import { Notice, Placeholder } from "./notice";
import type { Session } from "./session";

const TYPING_PAUSE_MS = 200;

interface Props {
  session: Session;
  /** It must not change: give the view a new key instead. */
  query: string;
}

export function SearchView({ session, query, ...actions }: Actions & Props) {
  const [controller] = useState(() => new AbortController());
  const [found, setFound] = useState<Item[]>([]);
  const [{ examined, unreadableFolders }, setCounts] = useState({
    examined: 0,
    unreadableFolders: 0,
  });
  const [end, setEnd] = useState<"complete" | "capped" | "stopped">();
  const [error, setError] = useState<string>();

  useLayoutEffect(() => {
    const timer = setTimeout(async () => {
      try {
        const result = await session.call("search", query, controller.signal, (progress) => {
          if (progress.found.length) setFound((earlier) => [...earlier, ...progress.found]);
          setCounts(progress);
        });
        setEnd(result);
      } catch (error) {
        if (!controller.signal.aborted) setError((error as Error).message);
        setEnd("stopped");
      }
    }, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, []);

  function stop() {
    controller.abort();
    document.getElementById("search")?.focus();
  }

  return (
    <section class="view" aria-busy={!end}>
      <div class="toolbar">
        <h2>Search results</h2>
        {!end && <span class="muted">Searched {count(examined, "name")}…</span>}
        <span class="muted" role="status">
          {end && count(found.length, "match", "matches")}
        </span>
        {!end && (
          <button type="button" onClick={stop}>
            Stop
          </button>
        )}
      </div>
      {error && <Notice kind="error">{error}</Notice>}
      {end === "stopped" && !error && (
        <Notice kind="info">The search was stopped, so there may be more.</Notice>
      )}
      {end === "capped" && (
        <Notice kind="info">
          Only the first {count(MAX_SEARCH_RESULTS, "match", "matches")} are shown. Type more of the
          name.
        </Notice>
      )}
      {unreadableFolders > 0 && (
        <Notice kind="warning">{count(unreadableFolders, "folder")} could not be searched.</Notice>
      )}
      {found.length > 0 && <Listing items={found} withPlaces {...actions} />}
      {found.length === 0 && !end && <span class="spinner" />}
      {found.length === 0 && end === "complete" && (
        <Placeholder icon="search">
          No name in this volume contains “<Name text={query} />
          ”.
        </Placeholder>
      )}
    </section>
  );
}
