// SPDX-License-Identifier: GPL-2.0-or-later
// The fields of an inode, and the data that small files and folders keep inside it.
import { damaged } from "../damage";
import type { Fields } from "../source";

export const MODE = { pipe: 1, character: 2, folder: 4, block: 6, file: 8, link: 10, socket: 12 };
export const FLAG = { encrypted: 0x800, extents: 0x80000, inline: 0x10000000 };
const OLD_SIZE = 128;
const ATTRIBUTES_MAGIC = 0xea020000;
const SYSTEM_ATTRIBUTE = 7;

export class Inode {
  readonly mode: number;
  readonly flags: number;
  readonly size: number;

  constructor(
    private readonly fields: Fields,
    largeFolders: boolean,
  ) {
    this.mode = fields.u16(0) >> 12;
    this.flags = fields.u32(32);
    const high = this.mode === MODE.file || largeFolders ? fields.u32(108) : 0;
    this.size = fields.u32(4) + high * 2 ** 32;
  }

  get deleted(): boolean {
    return this.fields.u16(26) === 0;
  }

  /** The root of an extent tree, block numbers, or the data itself. */
  get map(): Fields {
    return this.fields.part(40, 60);
  }

  get modified(): number {
    // The seconds are signed. Two more bits of them, and nanoseconds, are in a large inode's rest.
    const extra = this.end >= 140 ? this.fields.u32(136) : 0;
    const seconds = (this.fields.u32(16) | 0) + (extra & 3) * 2 ** 32;
    return seconds * 1000 + Math.floor((extra >>> 2) / 1e6);
  }

  /** The inline data that `map` had no room for: the value of the attribute system.data. */
  get moreInline(): Fields {
    const area = this.fields.part(this.end + 4, this.fields.length);
    if (area.length && this.fields.u32(this.end) === ATTRIBUTES_MAGIC) {
      for (let at = 0; at + 16 <= area.length && area.u32(at); at += (area.u8(at) + 19) & ~3) {
        if (
          area.u8(at) === 4 &&
          area.u8(at + 1) === SYSTEM_ATTRIBUTE &&
          area.has(at + 16, "data")
        ) {
          const value = area.part(area.u16(at + 2), area.u32(at + 8));
          if (value.length === area.u32(at + 8)) return value;
        }
      }
    }
    throw damaged("an inode has lost its inline data");
  }

  /** Where the fixed fields end. */
  private get end(): number {
    return this.fields.length > OLD_SIZE ? OLD_SIZE + this.fields.u16(OLD_SIZE) : OLD_SIZE;
  }
}
