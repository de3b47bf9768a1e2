// SPDX-License-Identifier: GPL-2.0-or-later
// An unlocked volume's data, as a Disk.
import type { Bytes, Disk } from "../disk";
import { Problem } from "../problem";
import type { Header } from "./header";
import { type Decrypt, SPARE } from "./sectors";

export function cleartextDisk(header: Header, data: Disk, decrypt: Decrypt): Disk {
  const { sectorSize } = header;
  const size = Number(header.cleartextSize);
  const dataOffset = Number(header.dataOffset);

  /** Reading a little too much gives the spare room without a copy. */
  async function readWithSpare(offset: number, length: number): Promise<Bytes> {
    const stored = await data.read(offset, Math.min(length + SPARE, data.size - offset));
    if (stored.length === length + SPARE && stored.byteOffset % 4 === 0) return stored;
    const roomy = new Uint8Array(length + SPARE);
    roomy.set(stored);
    return roomy;
  }

  return {
    size,
    async read(offset, length) {
      if (!(offset >= 0 && length >= 0 && offset + length <= size)) {
        throw new Problem(
          "truncated",
          "The files in this volume reach past its end, so it is damaged. Check it on Linux.",
        );
      }
      if (length === 0) return new Uint8Array();
      const skip = offset % sectorSize;
      const start = offset - skip;
      const span = Math.ceil((skip + length) / sectorSize) * sectorSize;
      const clear = await decrypt(await readWithSpare(dataOffset + start, span), start);
      // A copy starts at the start of its buffer, so that the caller can make any view of it.
      return skip === 0 ? clear.subarray(0, length) : clear.slice(skip, skip + length);
    },
  };
}
