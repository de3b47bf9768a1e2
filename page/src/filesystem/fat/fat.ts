// SPDX-License-Identifier: GPL-2.0-or-later
// FAT12, FAT16 and FAT32.
import { CUT_SHORT, damaged, NOT_CLEAN } from "../damage";
import type { Entry, FileSystem } from "../index";
import { type Run, type Runs, readRuns } from "../runs";
import type { Fields, Source } from "../source";
import { checkEntryCount, damagedEntry, Tree } from "../tree";
import { Clusters, type Layout, tableSize } from "./clusters";
import { DELETED, LongName, shortName } from "./names";
import { dosTime, eachSlot, FOLDER_ATTRIBUTE, SLOT } from "./slots";

/** The format allows 65,536 slots, but some drivers write more. */
const MAX_FOLDER = 32 << 20;
const MAX_FAT12_CLUSTERS = 4084;
const LABEL_ATTRIBUTE = 0x08;
const LONG_NAME_ATTRIBUTES = 0x0f;
const NOT_MIRRORED = 0x80;

/** FAT has no signature, only a boot sector whose numbers make sense. */
export function isFat(boot: Fields): boolean {
  const media = boot.u8(21);
  return (
    [512, 1024, 2048, 4096].includes(boot.u16(11)) &&
    Number.isInteger(Math.log2(boot.u8(13))) &&
    boot.u16(14) > 0 &&
    boot.u8(16) > 0 &&
    (media === 0xf0 || media >= 0xf8)
  );
}

export async function openFat(source: Source, boot: Fields): Promise<FileSystem> {
  const sector = boot.u16(11);
  const clusterSize = boot.u8(13) * sector;
  const tables = boot.u8(16);
  // As in Linux, this and not the count of clusters decides: mkfs.fat makes small FAT32 too.
  const fat32 = boot.u16(22) === 0;
  const tableBytes = (fat32 ? boot.u32(36) : boot.u16(22)) * sector;
  const active = fat32 && boot.u8(40) & NOT_MIRRORED ? boot.u8(40) & 15 : 0;
  const firstTable = boot.u16(14) * sector;
  const fixedRoot = { at: firstTable + tables * tableBytes, length: boot.u16(17) * SLOT };
  const heap = fixedRoot.at + Math.ceil(fixedRoot.length / sector) * sector;
  const size = (boot.u16(19) || boot.u32(32)) * sector;
  const room = Math.floor((size - heap) / clusterSize);
  const width = fat32 ? 32 : room > MAX_FAT12_CLUSTERS ? 16 : 12;
  const bits = width === 32 ? 28 : width;
  // Some formatters leave more clusters than the table has entries for.
  const count = Math.min(room, Math.floor((tableBytes * 8) / width) - 2);
  const layout: Layout = {
    bits,
    table: firstTable + active * tableBytes,
    heap,
    clusterSize,
    count,
  };
  if (count < 1 || count > 2 ** bits - 11 || active >= tables || !(fat32 || fixedRoot.length)) {
    throw damaged("its boot sector is not valid");
  }

  const warnings = [];
  // Linux sets a bit in the boot sector, and Windows clears one in the table's second entry.
  const table = await source.metadata(layout.table, Math.min(8, tableSize(layout)));
  const clean = fat32 ? table.u32(4) & 0x8000000 : width === 12 || table.u16(2) & 0x8000;
  if (!clean || boot.u8(fat32 ? 65 : 37) & 1) warnings.push(NOT_CLEAN);
  if (size > source.size) warnings.push(CUT_SHORT);
  const folders = new Folders(source, new Clusters(source, layout), fat32);
  return { type: `FAT${width}`, root: folders.root(fat32 ? boot.u32(44) : fixedRoot), warnings };
}

class Folders {
  private readonly tree = new Tree();

  constructor(
    private readonly source: Source,
    private readonly clusters: Clusters,
    private readonly fat32: boolean,
  ) {}

  /** `where` is its first cluster, or the area that is set aside for it. */
  root(where: number | Run) {
    const named = { name: "", modified: undefined };
    if (typeof where === "number") return this.folder(named, where, "");
    return this.tree.folder(named, 0, "", () => this.list(0, [where]));
  }

  private folder(named: Pick<Entry, "name" | "modified">, first: number, place: string) {
    return this.tree.folder(named, first, place, () =>
      this.list(first, this.clusters.wholeChain(first, MAX_FOLDER)),
    );
  }

  private async list(id: number, runs: Runs): Promise<Entry[]> {
    const entries: Entry[] = [];
    const longName = new LongName();
    await eachSlot(readRuns(this.source, runs), (slot) => {
      const deleted = slot.u8(0) === DELETED;
      if (!deleted && (slot.u8(11) & 0x3f) === LONG_NAME_ATTRIBUTES) return longName.add(slot);
      const name = longName.take(slot) || shortName(slot);
      if (deleted || slot.u8(11) & LABEL_ATTRIBUTE || slot.has(0, ". ") || slot.has(0, ".. "))
        return;
      checkEntryCount(entries.push(this.entry(name, slot, `${id}/${entries.length}`)));
    });
    return entries;
  }

  private entry(name: string, slot: Fields, place: string): Entry {
    const named = { name, modified: dosTime(slot.u32(22)) };
    const isFolder = slot.u8(11) & FOLDER_ATTRIBUTE;
    const first = slot.u16(26) + (this.fat32 ? slot.u16(20) * 2 ** 16 : 0);
    const size = isFolder ? SLOT : slot.u32(28);
    if (!this.clusters.canHold(first, size)) {
      return damagedEntry(name, damaged("an entry has an impossible size or place"));
    }
    if (isFolder) return this.folder(named, first, place);
    const read = (limit?: number) => readRuns(this.source, this.clusters.chain(first, size), limit);
    return { kind: "file", ...named, size, read };
  }
}
