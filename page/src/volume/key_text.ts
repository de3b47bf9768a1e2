// SPDX-License-Identifier: GPL-2.0-or-later
// The text of recovery keys and shares: format-spec/keys.md.
import { concatBytes, equalBytes } from "@noble/ciphers/utils.js";
import { base32crockford } from "@scure/base";
import type { Bytes } from "../disk";
import { utf8 } from "./bytes";
import { digest } from "./primitives";

export interface KeyForm {
  prefix: string;
  symbols: number;
}

export const RECOVERY_KEY: KeyForm = { prefix: "BCRK", symbols: 40 };
export const SHARE: KeyForm = { prefix: "BCSH", symbols: 56 };

/** A longer text is not searched for keys. */
export const MAX_NOTE = 1 << 16;

function fold(text: string): string {
  return text
    .replace(/[ \t\r\n\-\u00a0\u2010-\u2015\u2212\ufeff]/g, "")
    .replace(/[a-z]/g, (letter) => letter.toUpperCase())
    .replace(/O/g, "0")
    .replace(/[IL]/g, "1");
}

/** The payload, if `text` is such a key. Undefined if it does not even look like one. */
export async function readKeyText(
  text: string,
  { prefix, symbols }: KeyForm,
): Promise<Bytes | "mistyped" | undefined> {
  if (utf8(text).length > 4096) return undefined;
  const folded = fold(text);
  const tail = folded.slice(-symbols);
  if (tail.length === symbols && /^[0-9A-HJKMNP-TV-Z]+$/.test(tail)) {
    const decoded = base32crockford.decode(tail) as Bytes;
    const payload = decoded.subarray(0, -5);
    const checksum = await digest("SHA-256", concatBytes(utf8(prefix), payload));
    if (equalBytes(checksum.subarray(0, 5), decoded.subarray(-5))) {
      return folded === prefix + tail ? payload : "mistyped";
    }
  }
  return folded.startsWith(prefix) && utf8(folded).length >= 24 ? "mistyped" : undefined;
}

/**
 * The keys in a note, good and mistyped, in order. As for bcryptsetup, each may be broken over lines
 * and have a title or a label around it, and lines that begin with "#" are left out.
 */
export async function findKeyTexts(note: string, form: KeyForm): Promise<(Bytes | "mistyped")[]> {
  const words = note
    .replaceAll("\0", "") // which makes UTF-16 readable
    .split(/[\r\n]/)
    .filter((line) => !/^[^a-z0-9#]*#/i.test(line))
    .map((line) => line.replace(/[^a-z0-9]+/gi, " ").toUpperCase())
    .join("\n");
  const prefix = `\\b${[...form.prefix].join("\\s*")}`;
  const whole = new RegExp(`${prefix}(?:\\s*\\w){${form.symbols}}\\b`, "y");
  // A key starts at its prefix; or if the slip is in that, it is a line without one.
  const starts = new RegExp(`(${prefix})|^(?!.*${prefix}).+`, "gm");
  const found: (Bytes | "mistyped")[] = [];
  for (let start = starts.exec(words); start; start = starts.exec(words)) {
    whole.lastIndex = start.index;
    const text = whole.exec(words)?.[0] ?? "";
    const key = await readKeyText(text, form);
    if (key instanceof Uint8Array) {
      found.push(key);
      starts.lastIndex = whole.lastIndex;
    } else if (
      await readKeyText(start[1] ? words.slice(start.index, start.index + 100) : start[0], form)
    ) {
      found.push("mistyped");
    }
  }
  return found;
}
