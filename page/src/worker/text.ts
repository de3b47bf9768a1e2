// SPDX-License-Identifier: GPL-2.0-or-later
import type { Bytes } from "../disk";

/** UTF-8, or the UTF-16 that Windows calls "Unicode". A character cut off at the end is dropped. */
export function decodeText(bytes: Bytes): string {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  return new TextDecoder(encoding).decode(bytes, { stream: true });
}
