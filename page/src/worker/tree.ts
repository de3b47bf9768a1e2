// SPDX-License-Identifier: GPL-2.0-or-later
// The folders of the open volume: finding the entry behind an item, and visiting all entries.
import type { Entry, Folder } from "../filesystem";
import { Problem } from "../problem";
import type { Item } from "./protocol";

const MAX_DEPTH = 200;
const BUSY_MS = 50;

export interface Node {
  item: Item;
  entry: Entry;
}

function describe(entry: Entry, index: number, parent: Item): Item {
  const size = entry.kind === "file" ? entry.size : undefined;
  return { kind: entry.kind, name: entry.name, size, modified: entry.modified, parent, index };
}

export class Tree {
  readonly root: Node;
  /** Only of folders that the user visited, so that a search does not fill the memory. */
  private readonly listings = new Map<Entry, Entry[]>();

  constructor(root: Folder) {
    this.root = { entry: root, item: { kind: "folder", name: "", index: 0 } };
  }

  async find(item: Item): Promise<Entry> {
    return item.parent ? (await this.entries(item.parent))[item.index] : this.root.entry;
  }

  async list(folder: Item): Promise<Item[]> {
    return (await this.entries(folder)).map((entry, index) => describe(entry, index, folder));
  }

  private async entries(item: Item): Promise<Entry[]> {
    const folder = (await this.find(item)) as Folder;
    const entries = this.listings.get(folder) ?? (await folder.list());
    this.listings.set(folder, entries);
    return entries;
  }
}

export interface Visit {
  folder: Item;
  children: Node[];
  /** Why the folder could not be listed. */
  damage?: string;
}

/** Lists `top` and every folder below it, the nearest first. A damaged one does not stop it. */
export async function* walk(top: Node, signal: AbortSignal): AsyncGenerator<Visit> {
  let rested = performance.now();
  let level = [top];
  for (let depth = 0; level.length > 0; depth++) {
    const below: Node[] = [];
    for (const node of level) {
      if (performance.now() - rested > BUSY_MS) {
        // Cached sectors need no waiting, and a request to cancel arrives only while we wait.
        await new Promise((resolve) => setTimeout(resolve));
        rested = performance.now();
      }
      signal.throwIfAborted();
      const found = await visit(node, depth);
      for (const child of found.children) if (child.entry.kind === "folder") below.push(child);
      yield found;
    }
    level = below;
  }
}

async function visit({ item: folder, entry }: Node, depth: number): Promise<Visit> {
  if (depth > MAX_DEPTH) {
    return { folder, children: [], damage: `It is more than ${MAX_DEPTH} folders deep.` };
  }
  try {
    const entries = await (entry as Folder).list();
    const children = entries.map((entry, i) => ({ entry, item: describe(entry, i, folder) }));
    return { folder, children };
  } catch (error) {
    if (depth === 0 || !(error instanceof Problem) || error.code === "unreadable") throw error;
    return { folder, children: [], damage: error.message };
  }
}
