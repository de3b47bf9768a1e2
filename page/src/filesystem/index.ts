// SPDX-License-Identifier: GPL-2.0-or-later
// Read-only file systems. Every failure is a Problem.
import type { Bytes, Disk } from "../disk";
import { openExt } from "./ext/ext";
import { isExt } from "./ext/superblock";
import { isExfat, openExfat } from "./fat/exfat";
import { isFat, openFat } from "./fat/fat";
import { otherContents } from "./other";
import { Source } from "./source";

export type Entry = Folder | RegularFile | Link | Special;

interface Named {
  /** As stored: it may hold any character, even a slash. */
  readonly name: string;
  /** Milliseconds since 1970, in UTC; undefined if the file system has none. */
  readonly modified: number | undefined;
}

export interface Folder extends Named {
  readonly kind: "folder";
  /** Without "." and "..", in the order stored. Rejects if the folder is inside itself. */
  list(): Promise<Entry[]>;
}

export interface RegularFile extends Named {
  readonly kind: "file";
  readonly size: number;
  /** The first `limit` bytes or all of them, a few MiB at a time. The caller owns each piece. */
  read(limit?: number): AsyncIterable<Bytes>;
}

export interface Link extends Named {
  readonly kind: "link";
  target(): Promise<string>;
}

/** A device, pipe or socket, or an entry too damaged to use. `reason` is a sentence that says which. */
export interface Special extends Named {
  readonly kind: "special";
  readonly reason: string;
}

export interface FileSystem {
  /** Such as "exFAT". */
  readonly type: string;
  readonly root: Folder;
  /** Sentences for the user, such as that it was not unmounted cleanly. */
  readonly warnings: string[];
}

/** Enough for a boot sector, and for ext4's superblock. */
const START = 2048;

export async function openFileSystem(disk: Disk): Promise<FileSystem> {
  const source = new Source(disk);
  if (source.size >= START) {
    const start = await source.metadata(0, START);
    if (isExfat(start)) return openExfat(source, start);
    if (isFat(start)) return openFat(source, start);
    // Last, since its two bytes of signature may happen to be in a FAT.
    if (isExt(start)) return openExt(source, start);
  }
  throw await otherContents(source);
}
