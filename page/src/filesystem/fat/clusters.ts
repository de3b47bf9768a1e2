// SPDX-License-Identifier: GPL-2.0-or-later
// The clusters of FAT and exFAT, and the table that chains them.
import { damaged } from "../damage";
import { PIECE, type Run } from "../runs";
import { type Fields, type Source, WINDOW } from "../source";
import { Visited } from "../visited";

const FIRST = 2;

export interface Layout {
  /** Of a table entry. FAT32 uses only 28 of its 32. */
  readonly bits: 12 | 16 | 28 | 32;
  /** The offsets of the table and of the first cluster. */
  readonly table: number;
  readonly heap: number;
  readonly clusterSize: number;
  readonly count: number;
}

export function tableSize({ bits, count }: Layout): number {
  return Math.ceil(((FIRST + count) * (bits === 28 ? 32 : bits)) / 8);
}

export class Clusters {
  constructor(
    private readonly source: Source,
    private readonly layout: Layout,
  ) {}

  /** Whether a file of that size could start at that cluster. */
  canHold(first: number, size: number): boolean {
    return (
      size === 0 || (this.exists(first) && size <= this.layout.count * this.layout.clusterSize)
    );
  }

  /** The clusters of an exFAT file that does without the table. */
  async *contiguous(first: number, size: number): AsyncGenerator<Run> {
    if (size) this.check(first + Math.ceil(size / this.layout.clusterSize) - 1);
    yield { at: this.offset(first), length: size };
  }

  /** The first `size` bytes of a chain. */
  async *chain(first: number, size: number): AsyncGenerator<Run> {
    let left = size;
    if (!left) return;
    for await (const { at, length } of this.follow(first, size)) {
      yield { at, length: Math.min(length, left) };
      left -= length;
    }
    if (left > 0) throw damaged("a file or folder has fewer clusters than its size needs");
  }

  /** The whole chain of a folder that has no recorded size. */
  async *wholeChain(first: number, maxSize: number): AsyncGenerator<Run> {
    let size = 0;
    for await (const run of this.follow(first, maxSize + 1)) {
      size += run.length;
      if (size > maxSize) throw damaged("a folder is larger than the format allows");
      yield run;
    }
  }

  /** Ends with the chain, or with the cluster that makes `enough` bytes. */
  private async *follow(first: number, enough: number): AsyncGenerator<Run> {
    const { bits, table, clusterSize } = this.layout;
    const endMark = 2 ** bits - 8;
    // All of a FAT12 table is in the first window, so no entry lies across two.
    const perWindow = WINDOW / (bits > 16 ? 4 : 2);
    const visited = new Visited();
    let window: { number: number; entries: Fields } | undefined;
    let start = first;
    let length = 0;
    for (let cluster = first, left = enough; ; ) {
      this.check(cluster);
      visited.add(cluster);
      length += clusterSize;
      left -= clusterSize;
      if (left <= 0) break;
      const number = Math.floor(cluster / perWindow);
      if (window?.number !== number) {
        const size = Math.min(WINDOW, tableSize(this.layout) - number * WINDOW);
        window = { number, entries: await this.source.metadata(table + number * WINDOW, size) };
      }
      const next = this.entry(window.entries, cluster % perWindow);
      if (next >= endMark) break;
      if (next !== cluster + 1 || length >= PIECE) {
        yield { at: this.offset(start), length };
        start = next;
        length = 0;
      }
      cluster = next;
    }
    yield { at: this.offset(start), length };
  }

  private entry(entries: Fields, index: number): number {
    switch (this.layout.bits) {
      case 12:
        return (entries.u16(index + (index >> 1)) >> (index & 1 ? 4 : 0)) & 0xfff;
      case 16:
        return entries.u16(index * 2);
      case 28:
        return entries.u32(index * 4) & 0xfffffff;
      case 32:
        return entries.u32(index * 4);
    }
  }

  private exists(cluster: number): boolean {
    return cluster >= FIRST && cluster < FIRST + this.layout.count;
  }

  private check(cluster: number): void {
    if (!this.exists(cluster))
      throw damaged("a file or folder leads to a cluster that is not valid");
  }

  private offset(cluster: number): number {
    return this.layout.heap + (cluster - FIRST) * this.layout.clusterSize;
  }
}
