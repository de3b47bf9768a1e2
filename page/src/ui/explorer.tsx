// SPDX-License-Identifier: GPL-2.0-or-later
// The page while the volume is open.
import { useState } from "preact/hooks";
import type { Item } from "../worker/protocol";
import { PRIVATE } from "./fields";
import { FolderView } from "./folder";
import { formatSize } from "./format";
import { Icon } from "./icon";
import type { Order } from "./listing";
import { Name } from "./name";
import { Notice } from "./notice";
import { PreviewDialog } from "./preview";
import { canStream, MAX_DOWNLOAD_BYTES } from "./save";
import { SavePanel, useSaver } from "./saver";
import { SearchView } from "./search";
import type { Opened } from "./unlock";

export function Explorer({ session, volume, source, inUse, onLock }: Opened & { onLock(): void }) {
  const [folder, setFolder] = useState(volume.root);
  const [query, setQuery] = useState("");
  const [order, onSort] = useState<Order>({ by: "name", descending: false });
  const [previewed, setPreviewed] = useState<Item>();
  const title = volume.label || source.data.name;
  const saver = useSaver(session, title, inUse);

  function onOpen(item: Item) {
    if (item.kind !== "folder") return setPreviewed(item);
    setQuery("");
    // A copy, so that the folder's view takes the focus even if it is the same folder.
    setFolder({ ...item });
  }
  const actions = { order, onSort, onOpen, onSave: saver.start };

  return (
    <div class="explorer">
      <header>
        <div class="identity">
          <h1>
            <Name text={title} />
          </h1>
          <span class="badge">Read-only</span>
        </div>
        <div class="search">
          <Icon name="search" />
          <input
            {...PRIVATE}
            id="search"
            type="search"
            aria-label="Search the whole volume by name"
            placeholder="Search by name"
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
            onKeyDown={({ key }) => key === "Escape" && setQuery("")}
          />
        </div>
        <button type="button" id="lock" class="primary" onClick={onLock}>
          <Icon name="lock" /> Lock
        </button>
      </header>
      <SavePanel {...saver} />
      <main class="stack">
        {volume.warnings.map((warning) => (
          <Notice key={warning} kind="warning">
            {warning}
          </Notice>
        ))}
        {query.trim() ? (
          <SearchView key={query.trim()} session={session} query={query.trim()} {...actions} />
        ) : (
          <FolderView session={session} folder={folder} {...actions} />
        )}
      </main>
      <footer class="fine">
        Files that you save are not encrypted. Nothing in this {volume.fileSystem} volume can be
        changed here.
        {!canStream() &&
          ` This browser can save up to ${formatSize(MAX_DOWNLOAD_BYTES)} at a time.`}
      </footer>
      {previewed && (
        <PreviewDialog
          session={session}
          item={previewed}
          onSave={saver.start}
          onClose={() => setPreviewed(undefined)}
        />
      )}
    </div>
  );
}
