// SPDX-License-Identifier: GPL-2.0-or-later
// Takes one piece of a long file and stops, while the reads ahead of it fail. Node ends with an
// error if such a failure goes unhandled.
import { setImmediate } from "node:timers/promises";
import { readRuns } from "../../page/src/filesystem/runs";

const first = new Uint8Array(1);
let reads = 0;

const disk = {
  size: 2 ** 40,
  async read(offset: number) {
    reads++;
    await setImmediate();
    if (offset) throw new Error("unplugged");
    return first;
  },
};

async function main() {
  for await (const piece of readRuns(disk, [{ at: 0, length: disk.size }])) {
    console.log(JSON.stringify({ copied: piece !== first, reads }));
    break;
  }
}

main();
