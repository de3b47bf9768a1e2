// SPDX-License-Identifier: GPL-2.0-or-later
// Stored bytes as strings, with nothing lost.
import type { Bytes } from "./disk";

const STRICT = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Undefined unless the bytes are well-formed UTF-8. A byte order mark is kept. */
export function fromUtf8(bytes: Bytes): string | undefined {
  try {
    return STRICT.decode(bytes);
  } catch {
    return undefined;
  }
}

/** Each byte as the character with its number, to compare a few KiB at most. */
export function asString(bytes: Bytes): string {
  return String.fromCharCode(...bytes);
}
