// SPDX-License-Identifier: GPL-2.0-or-later
import { Problem } from "./problem";

export type Bytes = Uint8Array<ArrayBuffer>;

/** A range of bytes to read from: a container file, or its cleartext. */
export interface Disk {
  readonly size: number;
  /** Any offset and length. The caller owns the result. Rejects rather than return fewer bytes. */
  read(offset: number, length: number): Promise<Bytes>;
}

export function blobDisk(blob: Blob): Disk {
  return {
    size: blob.size,
    async read(offset, length) {
      if (offset + length > blob.size) {
        throw new Problem("truncated", "The volume's file is shorter than it should be.");
      }
      const part = blob.slice(offset, offset + length);
      // From a file that has shrunk, Firefox gives fewer bytes and no error, and WebKit pads them.
      // A Response is not padded, but is too slow for more than the last byte.
      const reads = [part.arrayBuffer(), new Response(part.slice(-1)).arrayBuffer()];
      const [bytes, last] = await Promise.all(reads).catch(() => []);
      if (bytes?.byteLength === length && last.byteLength === Math.min(length, 1)) {
        return new Uint8Array(bytes);
      }
      throw new Problem(
        "unreadable",
        "The volume's file cannot be read. It may have been unplugged or changed; reload this " +
          "page, and choose it again.",
      );
    },
  };
}
