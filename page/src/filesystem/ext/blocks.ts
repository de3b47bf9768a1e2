// SPDX-License-Identifier: GPL-2.0-or-later
// Where an inode's data lies, by its extent tree or by its indirect blocks.
import { damaged } from "../damage";
import type { Run } from "../runs";
import type { Fields } from "../source";
import { Visited } from "../visited";
import { FLAG, type Inode } from "./inode";
import type { Superblock } from "./superblock";

const EXTENT_MAGIC = 0xf30a;
/** Of a node's header, and of each of its entries. */
const RECORD = 12;
const MAX_DEPTH = 5;
/** What an extent's length has above this is allocated but was never written. */
const MAX_WRITTEN = 32768;
const DIRECT_BLOCKS = 12;

/** Blocks `logical` onwards of the file are the blocks `physical` onwards of the disk. */
interface Extent {
  logical: number;
  physical: number;
  count: number;
}

/** Whole blocks, up to the one in which the file ends. */
export async function* blockRuns(superblock: Superblock, inode: Inode): AsyncGenerator<Run> {
  const { blockSize } = superblock;
  const end = Math.ceil(inode.size / blockSize);
  const walk = new Walk(superblock);
  const extents = inode.flags & FLAG.extents ? walk.tree(inode.map) : walk.blockMap(inode.map);
  let done = 0;
  for await (const { logical, physical, count } of extents) {
    if (logical < done) throw damaged("a file's extents are out of order");
    if (logical >= end) break;
    if (logical > done) yield { length: (logical - done) * blockSize };
    const at = superblock.offset(physical, count);
    walk.visited.add(physical, count);
    done = Math.min(logical + count, end);
    yield { at, length: (done - logical) * blockSize };
    if (done === end) break;
  }
  if (done < end) yield { length: (end - done) * blockSize };
}

class Walk {
  readonly visited = new Visited();

  constructor(private readonly superblock: Superblock) {}

  /** The written extents under a node. `depth` is what its parent expects of it. */
  async *tree(node: Fields, depth = node.u16(6)): AsyncGenerator<Extent> {
    const end = RECORD + node.u16(2) * RECORD;
    const valid = node.u16(0) === EXTENT_MAGIC && node.u16(6) === depth && depth <= MAX_DEPTH;
    if (!valid || end > node.length || (depth && end === RECORD)) {
      throw damaged("an extent tree is not valid");
    }
    for (let at = RECORD; at < end; at += RECORD) {
      if (depth) {
        yield* this.tree(
          await this.enter(node.u32(at + 4) + node.u16(at + 8) * 2 ** 32),
          depth - 1,
        );
        continue;
      }
      const count = node.u16(at + 4);
      if (!count) throw damaged("an extent is empty");
      if (count > MAX_WRITTEN) continue;
      yield {
        logical: node.u32(at),
        physical: node.u32(at + 8) + node.u16(at + 6) * 2 ** 32,
        count,
      };
    }
  }

  /** Twelve direct blocks, then a single, a double and a triple indirect one. */
  async *blockMap(map: Fields): AsyncGenerator<Extent> {
    yield* this.pointers(map.part(0, DIRECT_BLOCKS * 4), 0, 0);
    let logical = DIRECT_BLOCKS;
    for (const level of [1, 2, 3]) {
      yield* this.pointers(map.part((DIRECT_BLOCKS + level - 1) * 4, 4), level, logical);
      logical += this.reach(level);
    }
  }

  /** The extents under an array of block numbers, of which 0 is a hole. Level 0 is data. */
  private async *pointers(array: Fields, level: number, first: number): AsyncGenerator<Extent> {
    for (let i = 0, count = 1; i < array.length / 4; i += count, count = 1) {
      const physical = array.u32(i * 4);
      if (!physical) continue;
      const logical = first + i * this.reach(level);
      if (level) {
        yield* this.pointers(await this.enter(physical), level - 1, logical);
        continue;
      }
      while (i + count < array.length / 4 && array.u32((i + count) * 4) === physical + count)
        count++;
      yield { logical, physical, count };
    }
  }

  /** How many of the file's blocks one pointer of that level stands for. */
  private reach(level: number): number {
    return (this.superblock.blockSize / 4) ** level;
  }

  private enter(block: number): Promise<Fields> {
    this.visited.add(block);
    return this.superblock.block(block);
  }
}
