// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the places where a file lies into its bytes, in few reads and ahead of the consumer.
import type { Bytes, Disk } from "../disk";
import { readEach } from "./source";

/** Contiguous bytes of a file. Without `at`, its offset on the disk, they are zeros. */
export interface Run {
  readonly at?: number;
  readonly length: number;
}

export type Runs = AsyncIterable<Run> | Run[];

export const PIECE = 4 << 20;
const PIECES_AHEAD = 2;
/** A shorter run is copied into one piece with its neighbours. */
const FRAGMENT = 1 << 20;
const FRAGMENTS_IN_PIECE = 256;
/** Decrypting this much between two fragments is quicker than a second read. */
const GAP = 32 << 10;

/** The first `limit` bytes of the runs. Pieces are cut only at multiples of PIECE within a run. */
export async function* readRuns(disk: Disk, runs: Runs, limit = Infinity): AsyncGenerator<Bytes> {
  const ahead: Promise<Bytes>[] = [];
  for await (const piece of pieces(runs, limit)) {
    const bytes = readPiece(disk, piece);
    bytes.catch(() => {}); // The consumer may stop before it gets here.
    ahead.push(bytes);
    // Not `yield*`: in WebKit it never returns if a promise in the array is rejected.
    for (const next of ahead.splice(0, ahead.length - PIECES_AHEAD)) yield next;
  }
  for (const next of ahead) yield next;
}

async function* pieces(runs: Runs, limit: number): AsyncGenerator<Run[]> {
  let piece: Run[] = [];
  let filled = 0;
  let left = limit;
  if (left <= 0) return;
  for await (const run of runs) {
    for (let done = 0; done < run.length && left > 0; done += PIECE) {
      const length = Math.min(run.length - done, left, PIECE);
      const part = { at: run.at === undefined ? undefined : run.at + done, length };
      const alone = length >= FRAGMENT;
      if (filled && (alone || filled + length > PIECE || piece.length === FRAGMENTS_IN_PIECE)) {
        yield piece;
        piece = [];
        filled = 0;
      }
      left -= length;
      if (alone) {
        yield [part];
      } else {
        piece.push(part);
        filled += length;
      }
    }
    if (left <= 0) break;
  }
  if (filled) yield piece;
}

interface Fragment {
  at: number;
  length: number;
  /** Its offset in the piece. */
  to: number;
}

async function readPiece(disk: Disk, runs: Run[]): Promise<Bytes> {
  if (runs.length === 1 && runs[0].at !== undefined) return disk.read(runs[0].at, runs[0].length);
  const fragments: Fragment[] = [];
  let size = 0;
  for (const { at, length } of runs) {
    if (at !== undefined) fragments.push({ at, length, to: size });
    size += length;
  }
  const piece = new Uint8Array(size);
  await readEach(spans(fragments), async ({ start, end, inside }) => {
    const bytes = await disk.read(start, end - start);
    for (const { at, length, to } of inside) {
      piece.set(bytes.subarray(at - start, at - start + length), to);
    }
  });
  return piece;
}

/** Groups the fragments that lie close together on the disk. */
function spans(fragments: Fragment[]) {
  const result: { start: number; end: number; inside: Fragment[] }[] = [];
  for (const fragment of fragments.sort((a, b) => a.at - b.at)) {
    const end = fragment.at + fragment.length;
    const last = result.at(-1);
    if (last && fragment.at <= last.end + GAP) {
      last.end = Math.max(last.end, end);
      last.inside.push(fragment);
    } else {
      result.push({ start: fragment.at, end, inside: [fragment] });
    }
  }
  return result;
}
