// SPDX-License-Identifier: GPL-2.0-or-later
// The form that asks for a key.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Key, Source, Unlocked } from "../worker/protocol";
import { childOf } from "./abort";
import { PassphraseField, SharesField } from "./fields";
import { FileField } from "./files";
import { useFocus } from "./hooks";
import { Notice } from "./notice";
import { Session } from "./session";

export interface Opened {
  session: Session;
  volume: Unlocked;
  source: Source;
  /** The names of the user's own files that no save may replace. */
  inUse: string[];
}

interface Props {
  source: Source;
  signal: AbortSignal;
  onOpen(opened: Opened): void;
}

const METHODS: Record<Key["kind"], { title: string; missing: string }> = {
  passphrase: { title: "Passphrase", missing: "Type the passphrase or the recovery key first." },
  "key-file": { title: "Key file", missing: "Choose the key file first." },
  shares: { title: "Shares", missing: "Type the shares, or add their files, first." },
};

export function Unlock({ source, signal, onOpen }: Props) {
  const [kind, setKind] = useState<Key["kind"]>("passphrase");
  const [passphrase, setPassphrase] = useState("");
  const [shares, setShares] = useState("");
  const [keyFiles, setKeyFiles] = useState<File[]>([]);
  const [shareFiles, setShareFiles] = useState<File[]>([]);
  const [factors, setFactors] = useState<File[]>([]);
  const [error, setError] = useState<string>();
  const [progress, setProgress] = useState<{ done: number; total: number }>();
  const attempt = useRef<AbortController | undefined>(undefined);
  const fields = useRef<HTMLDivElement>(null);
  const busy = progress !== undefined;

  useLayoutEffect(() => () => attempt.current?.abort(), []);
  useLayoutEffect(() => {
    const field = fields.current?.querySelector<HTMLInputElement>("input, textarea");
    if (busy || !field) return;
    field.focus();
    if (field.id === "passphrase") field.select();
  }, [busy]);

  function given(): Key | undefined {
    const [factor] = factors;
    if (kind === "key-file") return keyFiles[0] && { kind, file: keyFiles[0], factor };
    if (kind === "passphrase") return passphrase ? { kind, text: passphrase, factor } : undefined;
    if (shares.trim() || shareFiles.length) return { kind, text: shares, files: shareFiles };
  }

  async function submit(event: Event) {
    event.preventDefault();
    if (attempt.current) return;
    const key = given();
    setError(key ? undefined : METHODS[kind].missing);
    if (!key) return;
    // Each attempt has its own worker: only ending the worker interrupts a key derivation.
    const lifetime = childOf(signal);
    attempt.current = lifetime;
    setProgress({ done: 0, total: 0 });
    try {
      const session = new Session(lifetime.signal);
      const volume = await session.call("unlock", { source, key }, undefined, setProgress);
      // A password manager offers to keep what is in a form when the form goes away.
      for (const field of fields.current?.querySelectorAll("input") ?? []) field.value = "";
      const files = [source.data, source.header, ...keyFiles, ...shareFiles, ...factors];
      onOpen({ session, volume, source, inUse: files.flatMap((file) => file?.name ?? []) });
    } catch (error) {
      if (!lifetime.signal.aborted) setError((error as Error).message);
      lifetime.abort();
      setProgress(undefined);
    } finally {
      attempt.current = undefined;
    }
  }

  return (
    <form class="stack" aria-busy={busy} onSubmit={submit}>
      <fieldset class="stack" disabled={busy}>
        <div class="choices" role="radiogroup" aria-label="Unlock with">
          {(Object.keys(METHODS) as Key["kind"][]).map((method) => (
            <label key={method} class="choice">
              <input
                type="radio"
                name="method"
                id={`with-${method}`}
                checked={method === kind}
                onChange={() => {
                  setKind(method);
                  setError(undefined);
                }}
              />
              <span>{METHODS[method].title}</span>
            </label>
          ))}
        </div>
        <div class="stack" ref={fields}>
          {kind === "passphrase" && <PassphraseField value={passphrase} onInput={setPassphrase} />}
          {kind === "key-file" && (
            <FileField
              id="key-file"
              label="Choose the key file"
              files={keyFiles}
              onChange={setKeyFiles}
            />
          )}
          {kind === "shares" && <SharesField value={shares} onInput={setShares} />}
          {kind === "shares" ? (
            <FileField
              id="share-files"
              label="Add files that hold shares"
              multiple
              files={shareFiles}
              onChange={setShareFiles}
            />
          ) : (
            <details>
              <summary>
                Second factor{factors.length ? " (chosen)" : ", if the key has one"}
              </summary>
              <FileField
                id="factor"
                label="Choose the second factor’s file"
                files={factors}
                onChange={setFactors}
              />
            </details>
          )}
        </div>
      </fieldset>
      {error && <Notice kind="error">{error}</Notice>}
      {progress ? (
        <Unlocking {...progress} onCancel={() => attempt.current?.abort()} />
      ) : (
        <button type="submit" class="primary">
          Unlock
        </button>
      )}
    </form>
  );
}

function Unlocking({ done, total, onCancel }: { done: number; total: number; onCancel(): void }) {
  // The focus does not go to Cancel, where a second Enter would press it.
  const status = useFocus<HTMLParagraphElement>();
  const onKeyDown = ({ key }: KeyboardEvent) => key === "Escape" && onCancel();
  return (
    <div class="row unlocking">
      <span class="spinner" />
      <p role="status" ref={status} tabIndex={-1} onKeyDown={onKeyDown}>
        <strong>Unlocking…</strong>
        <small>
          {done > 0 && done < total
            ? `Step ${done + 1} of ${total}`
            : "This can take some seconds."}
        </small>
      </p>
      <button type="button" onClick={onCancel} onKeyDown={onKeyDown}>
        Cancel
      </button>
    </div>
  );
}
