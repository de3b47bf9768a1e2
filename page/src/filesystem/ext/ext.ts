// SPDX-License-Identifier: GPL-2.0-or-later
// ext2, ext3 and ext4. The journal is not replayed, and checksums are not verified.
import type { Bytes } from "../../disk";
import { damaged, isDamage, unsupported } from "../damage";
import type { Entry, FileSystem } from "../index";
import { type Run, readRuns } from "../runs";
import { Fields, readEach, type Source } from "../source";
import { damagedEntry, Tree, tooLarge } from "../tree";
import { blockRuns } from "./blocks";
import { FLAG, Inode, MODE } from "./inode";
import { decodeName, Records } from "./records";
import { Superblock } from "./superblock";

const ROOT = 2;
const MAX_BLOCKS = 2 ** 32;
/** More than the longest listing takes, with the longest names. */
const MAX_FOLDER = 1 << 30;
const SPECIAL = {
  [MODE.pipe]: "a named pipe",
  [MODE.character]: "a device",
  [MODE.block]: "a device",
  [MODE.socket]: "a socket",
};

export async function openExt(source: Source, start: Fields): Promise<FileSystem> {
  const superblock = new Superblock(source, start);
  const root = await new Files(superblock).entry("", ROOT, "");
  if (root.kind !== "folder") throw damaged("its root is not a folder");
  return { type: superblock.type, root, warnings: superblock.warnings };
}

class Files {
  private readonly tree = new Tree();

  constructor(private readonly superblock: Superblock) {}

  async entry(name: string, number: number, place: string): Promise<Entry> {
    const { blockSize, largeFolders } = this.superblock;
    const inode = new Inode(await this.superblock.inode(number), largeFolders);
    const { mode, size } = inode;
    const named = { name, modified: inode.modified };
    if (inode.deleted) throw damaged("an entry's inode is not in use");
    if (inode.flags & FLAG.encrypted) {
      const reason = unsupported("This is encrypted once more, with fscrypt").message;
      return { kind: "special", ...named, reason };
    }
    if (size > blockSize * (mode === MODE.link ? 1 : MAX_BLOCKS)) {
      throw damaged("an entry has an impossible size");
    }
    switch (mode) {
      case MODE.folder:
        return this.tree.folder(named, number, place, () => this.list(number, inode));
      case MODE.file:
        return { kind: "file", ...named, size, read: (limit) => this.read(inode, limit) };
      case MODE.link:
        return { kind: "link", ...named, target: () => this.target(inode) };
    }
    if (!SPECIAL[mode]) throw damaged("an entry is of no known kind");
    return { kind: "special", ...named, reason: `This is ${SPECIAL[mode]}, and holds no data.` };
  }

  private async *read(inode: Inode, limit = Infinity): AsyncGenerator<Bytes> {
    const { source } = this.superblock;
    const size = Math.min(inode.size, limit);
    if (!(inode.flags & FLAG.inline)) {
      return yield* readRuns(source, blockRuns(this.superblock, inode), size);
    }
    const data = Uint8Array.of(...inode.map.bytes, ...inode.moreInline.bytes).slice(0, size);
    // A file that was extended by truncation stays inline, and ends in zeros.
    const zeros = { length: size - data.length };
    if (data.length) yield data;
    yield* readRuns(source, [zeros]);
  }

  private async target(inode: Inode): Promise<string> {
    if (inode.size < inode.map.length) return decodeName(inode.map.bytes.subarray(0, inode.size));
    const bytes: number[] = [];
    for await (const piece of this.read(inode)) for (const byte of piece) bytes.push(byte);
    return decodeName(Uint8Array.from(bytes));
  }

  private async list(id: number, folder: Inode): Promise<Entry[]> {
    const records = await this.records(folder);
    const entries = new Array<Entry>(records.found.length);
    // In this order, each part of an inode table is read once.
    const byInode = [...records.found.entries()].sort(([, a], [, b]) => a.inode - b.inode);
    await readEach(byInode, async ([i, { name, inode }]) => {
      try {
        entries[i] = await this.entry(name, inode, `${id}/${i}`);
      } catch (error) {
        if (!isDamage(error)) throw error;
        entries[i] = damagedEntry(name, error);
      }
    });
    if (records.damaged) entries.push(damagedEntry("", damaged("a part of this folder is lost")));
    return entries;
  }

  private async records(folder: Inode): Promise<Records> {
    const { source, blockSize } = this.superblock;
    const records = new Records();
    if (folder.flags & FLAG.inline) {
      records.add(folder.map.part(4, folder.map.length)); // After the parent's number.
      records.add(folder.moreInline);
      return records;
    }
    for await (const piece of readRuns(source, folderRuns(this.superblock, folder))) {
      for (let at = 0; at < piece.length; at += blockSize) {
        records.add(new Fields(piece.subarray(at, at + blockSize)));
      }
    }
    return records;
  }
}

/** Without the holes, which hold no records however large they are. */
async function* folderRuns(superblock: Superblock, folder: Inode): AsyncGenerator<Run> {
  let size = 0;
  for await (const run of blockRuns(superblock, folder)) {
    if (run.at === undefined) continue;
    size += run.length;
    if (size > MAX_FOLDER) throw tooLarge();
    yield run;
  }
  if (!size) throw damaged("a folder has no blocks");
}
