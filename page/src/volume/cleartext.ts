// SPDX-License-Identifier: GPL-2.0-or-later
// An unlocked volume's data, as a Disk.
import type { Bytes, Disk } from "../disk";
import { Problem } from "../problem";
import type { Header } from "./header";
import { type Decrypt, SPARE } from "./sectors";

/** For one call of WebCrypto. From 1 MiB on, Chromium's is half as fast: it maps new memory. */
const BATCH = 512 << 10;

export function cleartextDisk(header: Header, data: Disk, decrypt: Decrypt): Disk {
  const { sectorSize } = header;
  const size = Number(header.cleartextSize);
  const dataOffset = Number(header.dataOffset);

  /** In place, since a large new buffer costs more than copying into one that is there. */
  async function decryptAll(sectors: Bytes, offset: number): Promise<void> {
    const batch = new Uint8Array(Math.min(sectors.length, BATCH) + SPARE);
    for (let at = 0; at < sectors.length; at += BATCH) {
      const part = sectors.subarray(at, at + BATCH);
      batch.set(part);
      part.set(await decrypt(batch.subarray(0, part.length + SPARE), offset + at));
    }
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
      const clear = await data.read(dataOffset + start, span);
      await decryptAll(clear, start);
      // A copy starts at the start of its buffer, so that the caller can make any view of it.
      return skip === 0 ? clear.subarray(0, length) : clear.slice(skip, skip + length);
    },
  };
}
