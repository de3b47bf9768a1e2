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

const SEPARATOR = "[ \\t\\r\\n\\-\\u00a0\\u2010-\\u2015\\u2212\\ufeff]";

export function fold(text: string): string {
  return text
    .replace(new RegExp(SEPARATOR, "g"), "")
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
 * The keys in a file, good and mistyped, in order. Each may be broken over lines, and have a title
 * or a label around it. Lines that begin with "#" are left out.
 */
export async function findKeyTexts(text: string, form: KeyForm): Promise<(Bytes | "mistyped")[]> {
  const lines = text.split(/[\r\n]/).filter((line) => !fold(line).startsWith("#"));
  const prefix = `(?<![a-z0-9])${[...form.prefix].join(`${SEPARATOR}*`)}`;
  const whole = new RegExp(
    `(${prefix}(?:${SEPARATOR}*[a-z0-9]){${form.symbols}})(?![a-z0-9])`,
    "i",
  );
  // What lies between whole keys may be one that lost a symbol, or its prefix.
  const parts = lines
    .join("\n")
    .split(whole)
    .flatMap((part, index) => (index % 2 ? part : part.split(new RegExp(`\n|(?=${prefix})`, "i"))));
  const found = await Promise.all(parts.map((part) => readKeyText(part, form)));
  return found.filter((key) => key !== undefined);
}
