// SPDX-License-Identifier: GPL-2.0-or-later
import { useLayoutEffect, useRef } from "preact/hooks";
import { trail } from "../worker/names";
import type { Item } from "../worker/protocol";
import { count } from "./format";
import { useLoaded } from "./hooks";
import { Icon } from "./icon";
import { type Actions, Listing } from "./listing";
import { Name } from "./name";
import { Notice, Placeholder } from "./notice";
import type { Session } from "./session";

interface Props {
  session: Session;
  folder: Item;
}

export function FolderView({ session, folder, ...actions }: Actions & Props) {
  const { value: items, error } = useLoaded(folder, (signal) =>
    session.call("list", folder, signal),
  );
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    // Emptying the search box shows the folder again, and the user may be about to type there.
    if (document.activeElement?.id !== "search") heading.current?.focus();
  }, [folder]);
  const title = (item: Item) => (item.parent ? <Name text={item.name} /> : "All files");

  return (
    <section class="view" aria-busy={!items && !error}>
      <div class="toolbar">
        <nav aria-label="Folders above this one">
          {trail(folder)
            .slice(0, -1)
            .map((item) => (
              <span key={item}>
                <button type="button" class="link" onClick={() => actions.onOpen(item)}>
                  {title(item)}
                </button>
                <Icon name="right" />
              </span>
            ))}
          <h2 ref={heading} tabIndex={-1}>
            {title(folder)}
          </h2>
        </nav>
        <span class="muted" role="status">
          {items && count(items.length, "item")}
        </span>
        {items && items.length > 0 && (
          <button type="button" id="save-folder" onClick={() => actions.onSave(folder)}>
            <Icon name="save" /> Save as ZIP
          </button>
        )}
      </div>
      {error && <Notice kind="error">This folder cannot be opened. {error}</Notice>}
      {!items && !error && <span class="spinner" />}
      {items?.length === 0 && <Placeholder icon="folder">This folder is empty.</Placeholder>}
      {items && items.length > 0 && <Listing items={items} {...actions} />}
    </section>
  );
}
