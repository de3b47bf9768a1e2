// SPDX-License-Identifier: GPL-2.0-or-later
// Byte strings, as the format uses them.
import { fromUtf8 } from "../decode";
import type { Bytes } from "../disk";

export const MIB = 1 << 20;

export function utf8(text: string): Bytes {
  return new TextEncoder().encode(text);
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
