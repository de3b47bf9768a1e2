// SPDX-License-Identifier: GPL-2.0-or-later
// The bytes of a save, in pieces that are large enough to be worth a message each.
import { concatBytes } from "@noble/ciphers/utils.js";
import type { Bytes } from "../disk";
import type { SavePlan } from "./protocol";
import type { Node } from "./tree";
import { zipFolder } from "./zip";

const LARGE_BYTES = 256 << 10;
const MAX_JOINED = 4096;

export async function prepareSave(node: Node, signal: AbortSignal) {
  const { entry } = node;
  const { plan, bytes }: { plan: SavePlan; bytes: AsyncIterable<Bytes> } =
    entry.kind === "file"
      ? { plan: { size: entry.size, omitted: [], renamed: [] }, bytes: entry.read() }
      : await zipFolder(node, signal);
  return { plan, pieces: joinSmall(bytes) };
}

/** Large pieces pass through without a copy. */
async function* joinSmall(pieces: AsyncIterable<Bytes>): AsyncGenerator<Bytes, undefined> {
  const held: Bytes[] = [];
  let size = 0;
  function release() {
    size = 0;
    return concatBytes(...held.splice(0)) as Bytes;
  }
  for await (const piece of pieces) {
    if (piece.length >= LARGE_BYTES) {
      if (size > 0) yield release();
      yield piece;
    } else {
      held.push(piece);
      size += piece.length;
      if (size >= LARGE_BYTES || held.length >= MAX_JOINED) yield release();
    }
  }
  if (size > 0) yield release();
}
