// SPDX-License-Identifier: GPL-2.0-or-later
// What the folders of every file system have in common.
import { Problem } from "../problem";
import { damaged } from "./damage";
import type { Entry, Folder, Special } from "./index";

/** A listing is held in memory. */
const MAX_ENTRIES = 1_000_000;

export function tooLarge(): Problem {
  return new Problem(
    "too-large",
    "This folder is too large for this page, which lists a million entries at most. Open the volume on Linux, with bcryptsetup.",
  );
}

export function checkEntryCount(count: number): void {
  if (count > MAX_ENTRIES) throw tooLarge();
}

/** Stands for an entry that cannot be used, so that the rest of its folder can be. */
export function damagedEntry(name: string, damage: Problem): Special {
  const reason = damage.message;
  return { kind: "special", name: name || "(damaged entry)", modified: undefined, reason };
}

/** Makes the folders of one file system, and sees to it that they form a tree. */
export class Tree {
  /** For each folder that was listed, the one entry that may lead to it. */
  private readonly places = new Map<number, string>();

  /** `id` says which folder it is, and `place` which entry of which parent leads to it. */
  folder(
    named: Pick<Entry, "name" | "modified">,
    id: number,
    place: string,
    entries: () => Promise<Entry[]>,
  ): Folder {
    const list = async () => {
      // A second way to a folder need not be a loop, but a few dozen make a walk endless too.
      if ((this.places.get(id) ?? place) !== place) {
        throw damaged("a folder is inside itself, or in two places at once");
      }
      this.places.set(id, place);
      return (await entries()).map((entry) =>
        ["", ".", ".."].includes(entry.name)
          ? damagedEntry("", damaged("an entry has no name"))
          : entry,
      );
    };
    return { kind: "folder", name: named.name, modified: named.modified, list };
  }
}
