// SPDX-License-Identifier: GPL-2.0-or-later
// read_image IMAGE [LIMIT]: prints what walk() finds in a file system, and each read that it made.
import { fstatSync, openSync, readSync } from "node:fs";
import { walk } from "./walk";

const [image, limit] = process.argv.slice(2);
const file = openSync(image, "r");
const reads: [offset: number, length: number][] = [];

const disk = {
  size: fstatSync(file).size,
  async read(offset: number, length: number) {
    reads.push([offset, length]);
    const bytes = new Uint8Array(length);
    if (readSync(file, bytes, 0, length, offset) !== length) throw new Error("a short read");
    return bytes;
  },
};

walk(disk, limit ? Number(limit) : undefined).then((report) => {
  console.log(JSON.stringify({ ...report, reads }));
});
