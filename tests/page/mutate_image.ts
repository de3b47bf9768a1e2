// SPDX-License-Identifier: GPL-2.0-or-later
// mutate_image IMAGE SEED ROUNDS: damages a file system's metadata at random, and walks it each time.
// Prints how often each outcome was seen. Anything but a Problem ends it with an error.
import { readFileSync } from "node:fs";
import { type Folder, openFileSystem } from "../../page/src/filesystem";
import { walk } from "./walk";

const LIMIT = 1 << 20;
const MAX_READ = 16 << 20;
const MAX_READS = 20_000;
const UNIT = 32;

const image = new Uint8Array(readFileSync(process.argv[2]));
let state = Number(process.argv[3]);
let reads: [offset: number, length: number][] = [];

const disk = {
  size: image.length,
  async read(offset: number, length: number) {
    const inside = Number.isInteger(offset) && offset >= 0 && offset + length <= image.length;
    if (!inside || !(length >= 0 && length <= MAX_READ))
      throw new Error(`read ${offset}+${length}`);
    if (reads.push([offset, length]) > MAX_READS) throw new Error("it reads without end");
    return image.slice(offset, offset + length);
  },
};

function random(below: number): number {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * below);
}

/** For each read that is not of a file's data, the places in it that are not blank. */
async function findMetadata(): Promise<number[][]> {
  const data = new Set<number>();
  const read = async (offset: number, length: number) => {
    const bytes = await disk.read(offset, length);
    offsets.set(bytes, offset);
    return bytes;
  };
  const offsets = new Map<Uint8Array, number>();
  async function visit(folder: Folder) {
    for (const entry of await folder.list()) {
      if (entry.kind === "folder") await visit(entry);
      if (entry.kind !== "file") continue;
      for await (const piece of entry.read()) data.add(offsets.get(piece) ?? -1);
    }
  }
  await visit((await openFileSystem({ size: disk.size, read })).root);
  return reads
    .filter(([offset, length]) => !data.has(offset) && length <= 32 << 10)
    .map(([offset, length]) =>
      Array.from({ length: length / UNIT }, (_, i) => offset + i * UNIT).filter((at) =>
        image.subarray(at, at + UNIT).some(Boolean),
      ),
    )
    .filter((places) => places.length);
}

/** exFAT would otherwise refuse nearly every changed entry, and no more of the code would run. */
function mendChecksum(changed: number): void {
  let start = changed - (changed % 32);
  while (image[start] >= 0xc0) start -= 32;
  if (image[start] !== 0x85) return;
  const set = image.subarray(start, start + 32 * (image[start + 1] + 1));
  const step = (sum: number, byte: number) => (((sum << 15) | (sum >> 1)) + byte) & 0xffff;
  const sum = set.filter((_, i) => i !== 2 && i !== 3).reduce(step, 0);
  set.set([sum & 0xff, sum >> 8], 2);
}

async function main() {
  const metadata = await findMetadata();
  const exfat = (await openFileSystem(disk)).type === "exFAT";
  const place = (places = metadata[random(metadata.length)]) => places[random(places.length)];
  const outcomes: Record<string, number> = {};
  for (let round = 0; round < Number(process.argv[4]); round++) {
    const undo: [number, Uint8Array][] = [];
    for (let changes = 1 + random(12); changes; changes--) {
      const width = 2 ** random(3);
      const within = random(UNIT / width) * width;
      const at = place() + within;
      const from = place() + within;
      const around = Math.max(0, at - 1024);
      undo.unshift([around, image.slice(around, at + 8)]);
      // The same field of another structure is the likeliest value to make a loop.
      if (random(2)) image.copyWithin(at, from, from + width);
      else
        image.fill([0, 0xff, random(256), image[at] ^ (1 << random(8))][random(4)], at, at + width);
      if (exfat) mendChecksum(at);
    }
    reads = [];
    const report = await walk(disk, LIMIT).catch((cause) => {
      throw new Error(`in round ${round}`, { cause });
    });
    for (const { problem, reason } of [report, ...report.entries]) {
      const outcome = problem ?? reason;
      if (outcome) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    }
    for (const [at, bytes] of undo) image.set(bytes, at);
  }
  console.log(JSON.stringify(outcomes));
}

main();
