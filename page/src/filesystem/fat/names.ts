// SPDX-License-Identifier: GPL-2.0-or-later
// FAT's short names, and the long ones in the slots before them.
import type { Fields } from "../source";

/** The file system does not record its code page. This one, 437, is Linux's default. */
const HIGH_CHARACTERS =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
const LOWER_CASE = { base: 0x08, extension: 0x10 };
const LAST_PART = 0x40;
const MAX_PARTS = 20;
export const DELETED = 0xe5;
/** Stands for a first character that would read as DELETED. */
const ESCAPED = 0x05;

export function shortName(slot: Fields): string {
  const characters = Array.from(slot.bytes.subarray(0, 11), (byte, i) => {
    const code = i === 0 && byte === ESCAPED ? DELETED : byte;
    return code < 0x80 ? String.fromCharCode(code) : HIGH_CHARACTERS[code - 0x80];
  });
  const part = (start: number, end: number, flag: number) => {
    const text = characters.slice(start, end).join("").replace(/ +$/, "");
    return slot.u8(12) & flag ? text.toLowerCase() : text;
  };
  const extension = part(8, 11, LOWER_CASE.extension);
  return part(0, 8, LOWER_CASE.base) + (extension && `.${extension}`);
}

/** Gathers a long name, whose parts are stored last first. */
export class LongName {
  private text = "";
  private checksum = 0;
  /** The number of the part that was added last; 0 if there is no name under way. */
  private part = 0;

  add(slot: Fields): void {
    const part = slot.u8(0) & ~LAST_PART;
    if (slot.u8(0) & LAST_PART && part <= MAX_PARTS) {
      this.text = "";
      this.checksum = slot.u8(13);
    } else if (part !== this.part - 1 || slot.u8(13) !== this.checksum) {
      this.part = 0;
      return;
    }
    this.part = part;
    this.text = slot.utf16(1, 5) + slot.utf16(14, 6) + slot.utf16(28, 2) + this.text;
  }

  /** Ends the name. It is empty unless it is whole and was made for the short name in `slot`. */
  take(slot: Fields): string {
    const whole = this.part === 1;
    this.part = 0;
    const sum = slot.bytes
      .subarray(0, 11)
      .reduce((sum, byte) => (((sum << 7) | (sum >> 1)) + byte) & 0xff, 0);
    return whole && sum === this.checksum ? this.text.split("\0")[0] : "";
  }
}
