// SPDX-License-Identifier: GPL-2.0-or-later
// Moving a save's bytes from the worker to the user's disk.
import type { Bytes } from "../disk";
import { Problem } from "../problem";
import { fold, numbered } from "../worker/names";
import type { Item, SavePlan } from "../worker/protocol";
import { formatSize } from "./format";
import type { Session } from "./session";

/** A download has to be whole, in memory, before the browser takes it. */
export const MAX_DOWNLOAD_BYTES = 1_000_000_000;
const NO_LIMIT = "Chrome and Edge on a computer can save any size.";
/** The browser may ask the user before it reads a download, and does not tell when it has. */
const DOWNLOAD_LIFETIME_MS = 120_000;
/** So many pieces are asked for ahead, so that the worker reads while the page writes. */
const PIECES_AHEAD = 3;
const REPORT_MS = 250;

export interface Job {
  session: Session;
  item: Item;
  name: string;
  /** The names of the volume's file and the key's files. */
  inUse: string[];
  signal: AbortSignal;
  report(done: number, total: number): void;
}

export interface Saved extends SavePlan {
  name: string;
}

export const canStream = () => "showSaveFilePicker" in window;

/** Rejects with the code "cancelled" if the user leaves the dialog. */
export function save(job: Job): Promise<Saved> {
  return canStream() ? saveToFile(job) : download(job);
}

/**
 * The browser empties a file as soon as the user agrees to replace it, before the page learns its
 * name. So the dialog starts away from the stick, lists only files of the saved one's type, and
 * never proposes the name of the volume or a key.
 */
async function pickFile({ name, inUse }: Job): Promise<FileSystemFileHandle> {
  const isInUse = (wanted: string) => inUse.some((other) => fold(other) === fold(wanted));
  let suggestedName = name;
  for (let n = 2; isInUse(suggestedName); n++) suggestedName = numbered(name, n);
  const extension = name.match(/\.[a-z\d]{1,15}$/i)?.[0] as `.${string}` | undefined;
  const file = await showSaveFilePicker({
    suggestedName,
    startIn: "downloads",
    ...(extension && {
      // A media type that the browser knows would bring its own extensions.
      types: [{ description: `${extension} file`, accept: { "application/x-saved": [extension] } }],
      excludeAcceptAllOption: true,
    }),
  }).catch((error) => {
    // Later, Chromium gives the same error for a write that fails.
    throw error.name === "AbortError" ? new Problem("cancelled", "") : error;
  });
  if (isInUse(file.name)) {
    throw new Problem(
      "in-use",
      `“${file.name}” is the name of the open volume or of its key. Save under another name. ` +
        "If you agreed to replace that very file, the browser has emptied it: write nothing more " +
        "to its disk, and restore it from a copy.",
    );
  }
  return file;
}

async function saveToFile(job: Job): Promise<Saved> {
  const file = await pickFile(job);
  try {
    const plan = await job.session.call("beginSave", job.item, job.signal);
    // The browser writes to a temporary file, which takes the name only once it is complete.
    await pieces(job, plan).pipeTo(await file.createWritable(), { signal: job.signal });
    return { ...plan, name: file.name };
  } catch (error) {
    await removeIfEmpty(file).catch(() => {});
    throw error;
  }
}

async function removeIfEmpty(file: FileSystemFileHandle) {
  if ((await file.getFile()).size > 0) return;
  await (file as FileSystemFileHandle & { remove(): Promise<void> }).remove();
}

async function download(job: Job): Promise<Saved> {
  const { session, signal, name } = job;
  const plan = await session.call("beginSave", job.item, signal);
  if (plan.size > MAX_DOWNLOAD_BYTES) {
    throw new Problem(
      "too-large",
      `It is ${formatSize(plan.size)}, and this browser can save at most ` +
        `${formatSize(MAX_DOWNLOAD_BYTES)} at a time. ${NO_LIMIT}`,
    );
  }
  const parts: Blob[] = [];
  const sink = new WritableStream({ write: (piece) => void parts.push(new Blob([piece])) });
  await pieces(job, plan).pipeTo(sink, { signal });
  // With any other type, the browser might show the file, and run it, in place of saving it.
  // The timer below would keep `parts` past Lock, so it is emptied.
  const blob = new Blob(parts.splice(0), { type: "application/octet-stream" });
  // A browser that has run out of room says so only when the bytes are read.
  await blob
    .slice(-1)
    .arrayBuffer()
    .catch(() => {
      throw new Problem("too-large", `This browser ran out of memory for it. ${NO_LIMIT}`);
    });
  signal.throwIfAborted();
  const href = session.url(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => session.revoke(href), DOWNLOAD_LIFETIME_MS);
  return { ...plan, name };
}

function pieces({ session, report }: Job, { size }: SavePlan): ReadableStream<Bytes> {
  const asked: Promise<Bytes | undefined>[] = [];
  let done = 0;
  let reported = performance.now();
  report(0, size);
  return new ReadableStream(
    {
      async pull(stream) {
        while (asked.length < PIECES_AHEAD) {
          const piece = session.call("nextPiece", undefined);
          // Only the first failure matters, and it is seen below.
          piece.catch(() => {});
          asked.push(piece);
        }
        const piece = await asked.shift();
        if (!piece && done !== size) {
          throw new Problem(
            "damaged",
            "Its length is not what the volume says. It may be damaged.",
          );
        }
        done += piece?.length ?? 0;
        if (!piece || performance.now() - reported > REPORT_MS) {
          report(done, size);
          reported = performance.now();
        }
        if (piece) stream.enqueue(piece);
        else stream.close();
      },
    },
    // A stream that has seen its end can no longer be cancelled, so it must not look ahead itself.
    { highWaterMark: 0 },
  );
}
