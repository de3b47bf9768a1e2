// SPDX-License-Identifier: GPL-2.0-or-later
// The records of a folder. An htree's index blocks look like empty ones, so it needs no code.
import { asString, fromUtf8 } from "../../decode";
import type { Bytes } from "../../disk";
import type { Fields } from "../source";
import { checkEntryCount } from "../tree";

const HEADER = 8;
const LARGEST_BLOCK = 65536;

export class Records {
  readonly found: { name: string; inode: number }[] = [];
  /** Whether the rest of some block had to be left out. */
  damaged = false;

  add(block: Fields): void {
    for (let at = 0; at < block.length; ) {
      const record = block.part(at, block.length);
      const length = recordLength(record);
      if (!length) {
        this.damaged = true;
        return;
      }
      const inode = record.u32(0);
      const name = inode ? decodeName(record.part(HEADER, record.u8(6)).bytes) : ".";
      if (name !== "." && name !== "..") checkEntryCount(this.found.push({ name, inode }));
      at += length;
    }
  }
}

/** 0 if it is not valid. `record` reaches to the end of its block. */
function recordLength(record: Fields): number {
  if (record.length < HEADER) return 0;
  const stored = record.u16(4);
  // 16 bits cannot hold the size of the largest block.
  if (record.length === LARGEST_BLOCK && (stored === 0xffff || stored === 0)) return LARGEST_BLOCK;
  return stored % 4 === 0 && stored >= HEADER + record.u8(6) && stored <= record.length
    ? stored
    : 0;
}

/** A name is any bytes. Where they are not UTF-8, "caf%E9" keeps it apart from "caf%E8". */
export function decodeName(bytes: Bytes): string {
  return fromUtf8(bytes) ?? asString(bytes).replace(/[\x80-\xff]/g, escaped);
}

function escaped(byte: string): string {
  return `%${byte.charCodeAt(0).toString(16).toUpperCase()}`;
}
