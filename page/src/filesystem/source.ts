// SPDX-License-Identifier: GPL-2.0-or-later
// The disk under a file system, read at offsets that the file system gave and that may be wrong.
import { asString } from "../decode";
import type { Bytes, Disk } from "../disk";
import { damaged } from "./damage";

/** How much of a table to read at once. No cached range is more than twice this. */
export const WINDOW = 32 << 10;
const CACHED_RANGES = 128;
const READS_AT_ONCE = 16;

export class Source implements Disk {
  readonly size: number;
  /** The least recently used comes first. */
  private readonly cache = new Map<string, Promise<Fields>>();

  constructor(private readonly disk: Disk) {
    this.size = disk.size;
  }

  async read(offset: number, length: number): Promise<Bytes> {
    if (offset + length > this.size) throw damaged("it points past the end of the volume");
    return this.disk.read(offset, length);
  }

  /** The result is shared, so it must not be changed or handed on. */
  metadata(offset: number, length: number): Promise<Fields> {
    const key = `${offset}+${length}`;
    let fields = this.cache.get(key);
    if (!fields) {
      fields = this.read(offset, length).then((bytes) => new Fields(bytes));
      fields.catch(() => this.cache.delete(key));
    }
    this.cache.delete(key);
    this.cache.set(key, fields);
    if (this.cache.size > CACHED_RANGES) {
      const [oldest] = this.cache.keys();
      this.cache.delete(oldest);
    }
    return fields;
  }
}

/** A little-endian structure. */
export class Fields {
  private readonly view: DataView;
  readonly length: number;

  constructor(readonly bytes: Bytes) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.length = bytes.length;
  }

  u8(at: number): number {
    return this.view.getUint8(at);
  }

  u16(at: number): number {
    return this.view.getUint16(at, true);
  }

  u32(at: number): number {
    return this.view.getUint32(at, true);
  }

  /** Rounded above 2^53, which is larger than any disk. */
  u64(at: number): number {
    return this.u32(at) + this.u32(at + 4) * 2 ** 32;
  }

  /** It ends early where this does. */
  part(at: number, length: number): Fields {
    return new Fields(this.bytes.subarray(at, at + length));
  }

  copy(at: number, length: number): Fields {
    return new Fields(this.bytes.slice(at, at + length));
  }

  /** `count` UTF-16 code units, as they are. */
  utf16(at: number, count: number): string {
    return String.fromCharCode(...Array.from({ length: count }, (_, i) => this.u16(at + 2 * i)));
  }

  has(at: number, ascii: string): boolean {
    return asString(this.bytes.subarray(at, at + ascii.length)) === ascii;
  }
}

/** Does `read` for each item, several at a time: a browser is slow to answer each small read. */
export async function readEach<T>(items: T[], read: (item: T) => Promise<void>): Promise<void> {
  for (let i = 0; i < items.length; i += READS_AT_ONCE) {
    await Promise.all(items.slice(i, i + READS_AT_ONCE).map(read));
  }
}
