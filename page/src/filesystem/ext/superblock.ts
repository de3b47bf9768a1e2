// SPDX-License-Identifier: GPL-2.0-or-later
// The superblock of ext2, ext3 and ext4, and the group descriptors that say where inodes lie.
import { CUT_SHORT, damaged, HAS_ERRORS, NOT_CLEAN, unsupported } from "../damage";
import { type Fields, type Source, WINDOW } from "../source";

const OFFSET = 1024;
const MAGIC = 0xef53;
const STATE = { clean: 1, errors: 2 };
const COMPAT = { journal: 0x4, sparseSuper2: 0x200 };
const SPARSE_SUPER = 0x1;
/** The incompatible features that are read here, or that make no difference to a reader. */
const KNOWN = {
  fileType: 0x2,
  needsRecovery: 0x4,
  metaBg: 0x10,
  extents: 0x40,
  wide: 0x80,
  mmp: 0x100,
  flexBg: 0x200,
  eaInode: 0x400,
  checksumSeed: 0x2000,
  largeDir: 0x4000,
  inlineData: 0x8000,
  encrypt: 0x10000,
  casefold: 0x20000,
};
const REFUSED: Record<number, string> = { 1: "compression", 8: "journal_dev", 4096: "dirdata" };

export function isExt(start: Fields): boolean {
  return start.u16(OFFSET + 56) === MAGIC;
}

export class Superblock {
  readonly blockSize: number;
  readonly blocks: number;
  readonly largeFolders: boolean;
  private readonly fields: Fields;
  private readonly features: number;
  private readonly inodeSize: number;
  private readonly inodesPerGroup: number;
  private readonly descriptorSize: number;

  constructor(
    readonly source: Source,
    start: Fields,
  ) {
    const fields = start.part(OFFSET, 1024);
    this.fields = fields;
    this.features = fields.u32(96);
    refuseUnknown(this.features);
    const wide = this.features & KNOWN.wide;
    this.blockSize = 1024 * 2 ** fields.u32(24);
    this.blocks = fields.u32(4) + (wide ? fields.u32(336) * 2 ** 32 : 0);
    this.largeFolders = (this.features & KNOWN.largeDir) !== 0;
    this.inodeSize = fields.u32(76) ? fields.u16(88) : 128;
    this.inodesPerGroup = fields.u32(40);
    this.descriptorSize = wide ? fields.u16(254) : 32;
    if (
      !isPowerOfTwo(this.blockSize, 1024, 65536) ||
      !isPowerOfTwo(this.inodeSize, 128, Math.min(this.blockSize, WINDOW)) ||
      !isPowerOfTwo(this.descriptorSize, wide ? 64 : 32, 1024) ||
      !this.inodesPerGroup
    ) {
      throw damaged("its superblock is not valid");
    }
  }

  get type(): string {
    if (this.features & ~(KNOWN.fileType | KNOWN.needsRecovery | KNOWN.metaBg)) return "ext4";
    return this.fields.u32(92) & COMPAT.journal ? "ext3" : "ext2";
  }

  get warnings(): string[] {
    const state = this.fields.u16(58);
    const warnings = [];
    if (this.features & KNOWN.needsRecovery) {
      warnings.push(`${NOT_CLEAN} Mounting it on Linux recovers what is in its journal.`);
    } else if (!(state & STATE.clean)) {
      warnings.push(NOT_CLEAN);
    }
    if (state & STATE.errors) warnings.push(HAS_ERRORS);
    if (this.blocks * this.blockSize > this.source.size) warnings.push(CUT_SHORT);
    return warnings;
  }

  /** The offset of `count` blocks, which must lie between the superblock and the end. */
  offset(block: number, count = 1): number {
    if (block * this.blockSize <= OFFSET || block + count > this.blocks) {
      throw damaged("it points to a block that is not valid");
    }
    return block * this.blockSize;
  }

  block(block: number): Promise<Fields> {
    return this.source.metadata(this.offset(block), this.blockSize);
  }

  /** The caller owns the result. */
  async inode(number: number): Promise<Fields> {
    if (number > this.fields.u32(0)) throw damaged("an entry's inode does not exist");
    const table = await this.inodeTable(Math.floor((number - 1) / this.inodesPerGroup));
    const at = ((number - 1) % this.inodesPerGroup) * this.inodeSize;
    const start = at - (at % WINDOW);
    const size = Math.min(WINDOW, this.inodesPerGroup * this.inodeSize - start);
    const window = await this.source.metadata(table + start, size);
    return window.copy(at - start, this.inodeSize);
  }

  private async inodeTable(group: number): Promise<number> {
    const perBlock = this.blockSize / this.descriptorSize;
    const index = group % perBlock;
    const block = await this.block(this.descriptorBlock(group - index, (group - index) / perBlock));
    const at = index * this.descriptorSize;
    const high = this.descriptorSize > 32 ? block.u32(at + 40) : 0;
    return this.offset(block.u32(at + 8) + high * 2 ** 32);
  }

  /** Where block `number` of the descriptors lies. `group` is the first that it describes. */
  private descriptorBlock(group: number, number: number): number {
    if (!(this.features & KNOWN.metaBg) || number < this.fields.u32(260) || group === 0) {
      return Math.floor(OFFSET / this.blockSize) + 1 + number;
    }
    return this.fields.u32(20) + group * this.fields.u32(32) + (this.hasBackup(group) ? 1 : 0);
  }

  /** Whether a group other than the first starts with a copy of the superblock. */
  private hasBackup(group: number): boolean {
    if (this.fields.u32(92) & COMPAT.sparseSuper2) {
      return group === this.fields.u32(588) || group === this.fields.u32(592);
    }
    if (!(this.fields.u32(100) & SPARSE_SUPER)) return true;
    return [3, 5, 7].some((base) => base ** Math.round(Math.log(group) / Math.log(base)) === group);
  }
}

function refuseUnknown(features: number): void {
  const names = Array.from({ length: 32 }, (_, bit) => 2 ** bit)
    .filter((flag) => features & flag && !Object.values(KNOWN).includes(flag))
    .map((flag) => REFUSED[flag] ?? `0x${flag.toString(16)}`);
  if (names.length) {
    throw unsupported(`The volume holds ext4 with the feature ${names.join(" and ")}`);
  }
}

function isPowerOfTwo(value: number, least: number, most: number): boolean {
  return value >= least && value <= most && (value & (value - 1)) === 0;
}
