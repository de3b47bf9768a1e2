// SPDX-License-Identifier: GPL-2.0-or-later
// The page while it is locked: choose the volume's files, then unlock.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Problem } from "../problem";
import { childOf } from "./abort";
import { ChosenFile, FilePicker } from "./files";
import { formatSize } from "./format";
import { useFocus } from "./hooks";
import { Icon } from "./icon";
import { Name } from "./name";
import { Notice } from "./notice";
import { Session } from "./session";
import { type Opened, Unlock } from "./unlock";

const MAX_INSPECTED = 10;

interface Inspected {
  file: File;
  label?: string;
  detached?: boolean;
  problem?: Problem;
}

interface Props {
  signal: AbortSignal;
  wasOpen: boolean;
  onOpen(opened: Opened): void;
}

async function inspect(file: File, signal: AbortSignal): Promise<Inspected> {
  const lifetime = childOf(signal);
  try {
    return { file, ...(await new Session(lifetime.signal).call("inspect", file)) };
  } catch (error) {
    return { file, problem: error as Problem };
  } finally {
    lifetime.abort();
  }
}

export function Start({ signal, wasOpen, onOpen }: Props) {
  const [data, setData] = useState<Inspected>();
  const [header, setHeader] = useState<Inspected>();
  const [busy, setBusy] = useState(false);
  // The data of a volume with a detached header looks like noise, so only the header can tell.
  const ready = data && (header || !data.problem);
  const picker = useFocus<HTMLInputElement>(ready || data || header);

  async function add(files: File[]) {
    setBusy(true);
    const found: Inspected[] = [];
    // Of all the files on a stick, the volume is likely the largest.
    for (const file of files.toSorted((a, b) => b.size - a.size).slice(0, MAX_INSPECTED)) {
      found.push(await inspect(file, signal));
    }
    const others = found.filter(({ detached }) => !detached);
    const whole = others.find(({ problem }) => !problem);
    // A header that merely lies beside a whole volume may be an old backup, or another volume's.
    if (!whole) setHeader((old) => found.find(({ detached }) => detached) ?? old);
    setData((old) => whole ?? others[0] ?? old);
    setBusy(false);
  }

  useLayoutEffect(() => {
    // Once the volume is chosen, a stray drop is more likely a key file than another volume.
    if (ready) return;
    function drop({ target, dataTransfer }: DragEvent) {
      if (target !== picker.current) add([...(dataTransfer?.files ?? [])]);
    }
    addEventListener("drop", drop);
    return () => removeEventListener("drop", drop);
  }, [ready]);

  const wanted = header ? "the data’s file" : "the volume’s file";
  const prompt = `Choose ${data ? "another file" : wanted}`;
  const chosen = ({ file, label }: Inspected, role: string, onRemove: () => void) => (
    <ChosenFile file={file} onRemove={onRemove}>
      {role}
      {label && [" “", <Name key="label" text={label} />, "”"]} · {formatSize(file.size)}
    </ChosenFile>
  );

  return (
    <main class="card" aria-busy={busy}>
      <div class="emblem">
        <Icon name="lock" />
      </div>
      <h1>Open an encrypted volume</h1>
      <p class="muted">
        Look through its files and save copies. The volume is only read, never changed.
      </p>
      {wasOpen && !data && !header && (
        <Notice kind="done">Locked. This page has forgotten the key and the files.</Notice>
      )}
      {data && chosen(data, ready && !header ? "Volume" : "File", () => setData(undefined))}
      {header && chosen(header, "Header of the volume", () => setHeader(undefined))}
      {data?.problem && !header && <Notice kind="error">{data.problem.message}</Notice>}
      {header && !data && (
        <Notice kind="info">This is only the header. Now add the file that holds the data.</Notice>
      )}
      {ready ? (
        <Unlock
          key={header?.file}
          source={{ data: data.file, header: header?.file }}
          signal={signal}
          onOpen={onOpen}
        />
      ) : (
        <FilePicker id="volume" inputRef={picker} large multiple onPick={add}>
          <strong>{busy ? "Reading…" : prompt}</strong>
          <span class="muted">or drop it here</span>
        </FilePicker>
      )}
      <p class="fine">This page works offline. It sends nothing and stores nothing.</p>
    </main>
  );
}
