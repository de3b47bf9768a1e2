// SPDX-License-Identifier: GPL-2.0-or-later
// A folder as a ZIP archive, whose names unpack safely on any system.
import { makeZip, predictLength } from "client-zip";
import type { Bytes } from "../disk";
import type { RegularFile } from "../filesystem";
import { Problem } from "../problem";
import { fold, numbered, pathOf, portable, visible } from "./names";
import type { Item, Remark } from "./protocol";
import { type Node, walk } from "./tree";

/** client-zip writes a larger count only in archives over 4 GiB, and some programs trust it. */
const MAX_ENTRIES = 65_535;
/** In UTF-16 units, so that its UTF-8 fits the format's 16-bit length. */
const MAX_PATH = 20_000;
/** The format's dates are in local time, and wrap around outside these years. */
const EARLIEST = new Date(1980, 0, 1).getTime();
const LATEST = new Date(2107, 11, 31).getTime();

type Member = { name: string; lastModified: Date } & (
  | { size: number; input: AsyncIterable<Bytes> }
  | { size?: never; input?: never }
);

export async function zipFolder(top: Node, signal: AbortSignal) {
  const members: Member[] = [];
  const omitted: Remark[] = [];
  const renamed: Remark[] = [];
  const prefixes = new Map<Item, string>([[top.item, ""]]);
  const omit = (item: Item, text: string) => omitted.push({ path: pathOf(item), text });

  for await (const { folder, children, damage } of walk(top, signal)) {
    const prefix = prefixes.get(folder);
    if (damage) omit(folder, damage);
    const names = distinctNames(children.map(({ item }) => item.name));
    for (const [index, { item, entry }] of children.entries()) {
      const name = prefix + names[index];
      if (entry.kind === "special") omit(item, entry.reason);
      else if (entry.kind === "link") omit(item, "It is a link, not a file.");
      else if (prefix === undefined || name.length > MAX_PATH) omit(item, "Its path is too long.");
      else {
        if (names[index] !== item.name) renamed.push({ path: pathOf(item), text: names[index] });
        const lastModified = new Date(Math.min(Math.max(item.modified ?? 0, EARLIEST), LATEST));
        if (entry.kind === "folder") {
          prefixes.set(item, `${name}/`);
          members.push({ name, lastModified });
        } else {
          members.push({ name, lastModified, size: entry.size, input: contents(item, entry) });
        }
      }
    }
    if (members.length + omitted.length > MAX_ENTRIES) {
      throw new Problem(
        "too-many",
        "One ZIP holds at most 65,535 files and folders. Save the folders inside it one at a time.",
      );
    }
  }
  const size = Number(predictLength(members));
  return { plan: { size, omitted, renamed }, bytes: drain(makeZip(members)) };
}

/** Portable names that differ in more than case. Those that are portable already choose first. */
function distinctNames(stored: string[]): string[] {
  const names = stored.map(portable);
  const changed = (index: number) => Number(names[index] !== stored[index]);
  const taken = new Map<string, number>();
  const clashing = [];
  for (const index of [...names.keys()].sort((a, b) => changed(a) - changed(b))) {
    const key = fold(names[index]);
    if (taken.has(key)) clashing.push(index);
    else taken.set(key, 1);
  }
  for (const index of clashing) {
    const name = names[index];
    let number = taken.get(fold(name)) ?? 1;
    do names[index] = numbered(name, ++number);
    while (taken.has(fold(names[index])));
    taken.set(fold(name), number).set(fold(names[index]), 1);
  }
  return names;
}

async function* contents(item: Item, file: RegularFile) {
  try {
    yield* file.read();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new Problem(error.code, `It stopped at “${visible(pathOf(item))}”. ${error.message}`);
  }
}

/** WebKit cannot iterate over a stream. */
async function* drain(stream: ReadableStream<Uint8Array>) {
  const reader = stream.getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    yield next.value as Bytes;
  }
}
