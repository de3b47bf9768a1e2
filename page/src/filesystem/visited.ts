// SPDX-License-Identifier: GPL-2.0-or-later
import { damaged } from "./damage";

const PAGE_BITS = 2048;

/**
 * The blocks of one file that have been met so far, at one bit each. A loop is thus found before
 * any of its data is repeated, which a tortoise and hare would not do.
 */
export class Visited {
  private readonly pages = new Map<number, Uint8Array>();

  add(first: number, count = 1): void {
    for (let block = first; block < first + count; block++) {
      const number = Math.floor(block / PAGE_BITS);
      let page = this.pages.get(number);
      if (!page) {
        page = new Uint8Array(PAGE_BITS / 8);
        this.pages.set(number, page);
      }
      const bit = block % PAGE_BITS;
      const mask = 1 << (bit & 7);
      if (page[bit >> 3] & mask) throw damaged("the blocks of a file or folder form a loop");
      page[bit >> 3] |= mask;
    }
  }
}
