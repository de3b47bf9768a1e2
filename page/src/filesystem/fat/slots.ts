// SPDX-License-Identifier: GPL-2.0-or-later
// The folders of FAT and exFAT are arrays of 32-byte slots. An entry takes several.
import type { Bytes } from "../../disk";
import { Fields } from "../source";

export const SLOT = 32;
export const FOLDER_ATTRIBUTE = 0x10;

/** Calls `visit` for each slot before the one that ends the folder. */
export async function eachSlot(
  pieces: AsyncIterable<Bytes>,
  visit: (slot: Fields) => void,
): Promise<void> {
  for await (const piece of pieces) {
    for (let at = 0; at + SLOT <= piece.length; at += SLOT) {
      if (piece[at] === 0) return;
      visit(new Fields(piece.subarray(at, at + SLOT)));
    }
  }
}

/**
 * `stamp` has the date in its upper half. With no zone, it is taken as this computer's local time,
 * as Windows and macOS take it.
 */
export function dosTime(stamp: number, minutesEast?: number): number | undefined {
  const month = (stamp >> 21) & 15;
  const day = (stamp >> 16) & 31;
  if (month < 1 || month > 12 || day < 1) return undefined;
  const time = [(stamp >> 11) & 31, (stamp >> 5) & 63, (stamp & 31) * 2] as const;
  const parts = [1980 + (stamp >>> 25), month - 1, day, ...time] as const;
  if (minutesEast === undefined) return new Date(...parts).getTime();
  return Date.UTC(...parts) - minutesEast * 60_000;
}
