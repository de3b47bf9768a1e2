// SPDX-License-Identifier: GPL-2.0-or-later
// Names from a volume may hold any character. These make them safe to show, compare and save.
import type { Item } from "./protocol";

/** Characters that are invisible, break a line or reorder their neighbours. */
const DECEPTIVE = /[\p{Cc}\p{Cs}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\u2060\ufeff]/gu;
const WINDOWS_DEVICE = /^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)/i;

export function visible(text: string): string {
  return text.replace(DECEPTIVE, "\ufffd");
}

/** Equal for names that differ only in case or Unicode normalisation. */
export function fold(name: string): string {
  // Upper case comes last, because lower case has two forms of sigma.
  return name.normalize("NFKC").toLowerCase().toUpperCase().normalize("NFC");
}

/** One path component that Windows, macOS and Linux all take as the name of an ordinary file. */
export function portable(name: string): string {
  const plain = name
    .replace(DECEPTIVE, "_")
    .replace(/[/\\:*?"<>|]/g, "_")
    .replace(/[. ]$|^$/, "_");
  return WINDOWS_DEVICE.test(plain) ? `_${plain}` : plain;
}

/** "notes.txt" and 2 give "notes (2).txt". */
export function numbered(name: string, number: number): string {
  return name.replace(/(?:(?!^)\.[^.]*)?$/, (extension) => ` (${number})${extension}`);
}

/** The root, and each item down to this one. */
export function trail(item: Item): Item[] {
  return item.parent ? [...trail(item.parent), item] : [item];
}

export function pathOf(item: Item): string {
  const names = trail(item).map(({ name }) => name);
  return names.join("/") || "/";
}
