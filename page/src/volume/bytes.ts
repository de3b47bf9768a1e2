// SPDX-License-Identifier: GPL-2.0-or-later
// Byte strings, as the format uses them.
import type { Bytes } from "../disk";

export const MIB = 1 << 20;

export function utf8(text: string): Bytes {
  return new TextEncoder().encode(text);
}

/** Undefined unless the bytes are well-formed UTF-8. A byte order mark is kept. */
export function fromUtf8(bytes: Bytes): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** One character for each byte, so that equal strings mean equal bytes. */
export function asString(bytes: Bytes): string {
  return new TextDecoder("latin1").decode(bytes);
}

/** A text field's text, or undefined if it is not one. */
export function textField(bytes: Bytes): string | undefined {
  const text = fromUtf8(bytes)?.replace(/\0+$/, "");
  return text?.includes("\0") ? undefined : text;
}

export function isZero(...parts: Bytes[]): boolean {
  return parts.every((part) => part.every((byte) => byte === 0));
}

export function pieces(bytes: Bytes, size: number): Bytes[] {
  return Array.from({ length: bytes.length / size }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}

export function view(bytes: Bytes): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
