// SPDX-License-Identifier: GPL-2.0-or-later
// exFAT, after Microsoft's specification of it.
import { CUT_SHORT, damaged, HAS_ERRORS, NOT_CLEAN, unsupported } from "../damage";
import type { Entry, FileSystem } from "../index";
import { type Runs, readRuns } from "../runs";
import type { Fields, Source } from "../source";
import { checkEntryCount, damagedEntry, Tree } from "../tree";
import { Clusters, type Layout, tableSize } from "./clusters";
import { dosTime, eachSlot, FOLDER_ATTRIBUTE } from "./slots";

const MAX_FOLDER = 256 << 20;
const MAX_CLUSTERS = 2 ** 32 - 11;
const VOLUME = { secondTable: 1, dirty: 2, mediaFailure: 4 };
const TYPE = { bitmap: 0x81, upcase: 0x82, label: 0x83, file: 0x85, stream: 0xc0, name: 0xc1 };
/** The bits of a slot's type. A reader may ignore a benign slot that it does not know. */
const IN_USE = 0x80;
const SECONDARY = 0x40;
const BENIGN = 0x20;
const NO_FAT_CHAIN = 2;
const NAME_UNITS = 15;
/** The next sector holds their checksum, which leaves out the flags and the percentage in use. */
const BOOT_SECTORS = 11;
const UNSUMMED = [106, 107, 112];

export function isExfat(boot: Fields): boolean {
  return boot.has(3, "EXFAT   ");
}

export async function openExfat(source: Source, boot: Fields): Promise<FileSystem> {
  const [sectorShift, clusterShift, tables] = boot.bytes.subarray(108);
  const sector = 2 ** sectorShift;
  const tableSectors = boot.u32(84);
  const flags = boot.u16(106);
  const active = tables === 2 ? flags & VOLUME.secondTable : 0;
  const layout: Layout = {
    bits: 32,
    table: (boot.u32(80) + active * tableSectors) * sector,
    heap: boot.u32(88) * sector,
    clusterSize: sector * 2 ** clusterShift,
    count: boot.u32(92),
  };
  if (
    sectorShift < 9 ||
    sectorShift > 12 ||
    sectorShift + clusterShift > 25 ||
    layout.count > MAX_CLUSTERS ||
    tableSize(layout) > tableSectors * sector ||
    layout.table + tableSectors * sector > layout.heap
  ) {
    throw damaged("its boot sector is not valid");
  }
  if (boot.u8(105) !== 1) throw unsupported(`The volume holds version ${boot.u8(105)} of exFAT`);
  await checkBootRegion(source, sector);

  const warnings = [];
  if (flags & VOLUME.dirty) warnings.push(NOT_CLEAN);
  if (flags & VOLUME.mediaFailure) warnings.push(HAS_ERRORS);
  if (layout.heap + layout.count * layout.clusterSize > source.size) warnings.push(CUT_SHORT);
  const root = new Folders(source, new Clusters(source, layout)).root(boot.u32(96));
  return { type: "exFAT", root, warnings };
}

/** A wrong offset in the boot sector would give other bytes for every file. */
async function checkBootRegion(source: Source, sector: number): Promise<void> {
  const end = BOOT_SECTORS * sector;
  const region = await source.metadata(0, end + 4);
  let sum = 0;
  for (let i = 0; i < end; i++) {
    if (!UNSUMMED.includes(i)) sum = (((sum << 31) | (sum >>> 1)) + region.u8(i)) >>> 0;
  }
  if (sum !== region.u32(end)) throw damaged("its boot sector has changed");
}

class Folders {
  private readonly tree = new Tree();

  constructor(
    private readonly source: Source,
    private readonly clusters: Clusters,
  ) {}

  root(first: number) {
    return this.tree.folder({ name: "", modified: undefined }, first, "", () =>
      this.list(first, this.clusters.wholeChain(first, MAX_FOLDER)),
    );
  }

  private async list(id: number, runs: Runs): Promise<Entry[]> {
    const entries: Entry[] = [];
    let set: Fields[] = [];
    const finish = () => {
      if (set.length && !isBookkeeping(set[0].u8(0))) {
        checkEntryCount(entries.push(this.entry(set, `${id}/${entries.length}`)));
      }
      set = [];
    };
    await eachSlot(readRuns(this.source, runs), (slot) => {
      const type = slot.u8(0);
      if (!(type & IN_USE && type & SECONDARY)) finish();
      // Secondary slots with no primary one make a set too, since they are the trace of a lost file.
      if (type & IN_USE && set.length < 256) set.push(slot);
      if (set[0]?.u8(0) === TYPE.file && set.length > set[0].u8(1)) finish();
    });
    finish();
    return entries;
  }

  private entry(set: Fields[], place: string): Entry {
    const [file, stream] = set;
    const units = set.filter((slot) => slot.u8(0) === TYPE.name).map((s) => s.utf16(2, NAME_UNITS));
    if (
      file.u8(0) !== TYPE.file ||
      stream?.u8(0) !== TYPE.stream ||
      checksum(set) !== file.u16(2)
    ) {
      return damagedEntry(
        units.join("").split("\0")[0],
        damaged("an entry is incomplete or has changed"),
      );
    }
    const name = units.join("").slice(0, stream.u8(3));
    const named = { name, modified: modified(file) };
    const isFolder = file.u16(4) & FOLDER_ATTRIBUTE;
    const written = stream.u64(8);
    const first = stream.u32(20);
    const size = stream.u64(24);
    if (!this.clusters.canHold(first, size) || size > (isFolder ? MAX_FOLDER : Infinity)) {
      return damagedEntry(name, damaged("an entry has an impossible size or place"));
    }
    // No closure may keep a slot, since that would keep the folder's whole cluster in memory.
    const contiguous = stream.u8(1) & NO_FAT_CHAIN;
    const stored = (length: number) =>
      contiguous ? this.clusters.contiguous(first, length) : this.clusters.chain(first, length);
    if (isFolder) {
      // A folder may have no cluster, and then nothing to tell it from others.
      if (!size) return { kind: "folder", ...named, list: async () => [] };
      return this.tree.folder(named, first, place, () => this.list(first, stored(size)));
    }
    async function* runs() {
      yield* stored(Math.min(written, size));
      // The rest is allocated but was never written, and may hold an old file's data.
      if (written < size) yield { length: size - written };
    }
    return { kind: "file", ...named, size, read: (limit) => readRuns(this.source, runs(), limit) };
  }
}

function isBookkeeping(type: number): boolean {
  return [TYPE.bitmap, TYPE.upcase, TYPE.label].includes(type) || (type & BENIGN) !== 0;
}

function checksum(set: Fields[]): number {
  let sum = 0;
  for (const slot of set) {
    for (let i = 0; i < slot.length; i++) {
      if (slot === set[0] && (i === 2 || i === 3)) continue;
      sum = (((sum << 15) | (sum >> 1)) + slot.bytes[i]) & 0xffff;
    }
  }
  return sum;
}

function modified(file: Fields): number | undefined {
  // The top bit says that there is a zone, and the rest is a signed count of quarter hours.
  const zone = file.u8(23);
  const time = dosTime(file.u32(12), zone & 0x80 ? ((zone << 25) >> 25) * 15 : undefined);
  return time === undefined ? undefined : time + file.u8(21) * 10;
}
