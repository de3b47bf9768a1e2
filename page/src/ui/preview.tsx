// SPDX-License-Identifier: GPL-2.0-or-later
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Bytes } from "../disk";
import type { Item } from "../worker/protocol";
import { formatDate, formatSize } from "./format";
import { useLoaded } from "./hooks";
import { Icon, IconButton } from "./icon";
import { Name } from "./name";
import { Notice, Placeholder } from "./notice";
import type { Session } from "./session";

interface Props {
  session: Session;
  item: Item;
  onSave(item: Item): void;
  onClose(): void;
}

export function PreviewDialog({ session, item, onSave, onClose }: Props) {
  const { value, error } = useLoaded(item, (signal) => session.call("preview", item, signal));
  const dialog = useRef<HTMLDialogElement>(null);
  const body = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    body.current?.focus();
  }, [item]);
  // Closing it this way returns the focus to where it was.
  const close = () => dialog.current?.close();
  function save() {
    close();
    onSave(item);
  }
  const facts = [item.size !== undefined && formatSize(item.size), formatDate(item.modified)];

  return (
    <dialog ref={dialog} aria-labelledby="previewed" aria-busy={!value && !error} onClose={onClose}>
      <header class="title">
        <div>
          <h2 id="previewed">
            <Name text={item.name} />
          </h2>
          <small>{facts.filter(Boolean).join(" · ")}</small>
        </div>
        {item.kind === "file" && (
          <button type="button" class="primary" onClick={save}>
            <Icon name="save" /> Save
          </button>
        )}
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section ref={body} class="preview" tabIndex={0} aria-label="Preview">
        {error && <Notice kind="error">This file cannot be read. {error}</Notice>}
        {!value && !error && <span class="spinner" />}
        {value?.kind === "none" && <Placeholder icon={item.kind}>{value.reason}</Placeholder>}
        {value?.kind === "picture" && <Picture session={session} {...value} />}
        {value?.kind === "text" && value.shownBytes !== item.size && (
          <Notice kind="info">
            This is the first {formatSize(value.shownBytes)}. Save the file to see all of it.
          </Notice>
        )}
        {value?.kind === "text" && <pre>{value.text}</pre>}
      </section>
    </dialog>
  );
}

function Picture({ session, bytes, type }: { session: Session; bytes: Bytes; type: string }) {
  const [url] = useState(() => session.url(new Blob([bytes], { type })));
  const [broken, setBroken] = useState(false);
  useLayoutEffect(() => () => session.revoke(url), []);
  return broken ? (
    <Placeholder icon="picture">
      This browser cannot show this picture. Save it to try another program.
    </Placeholder>
  ) : (
    <img src={url} alt="The file’s contents" onError={() => setBroken(true)} />
  );
}
