// SPDX-License-Identifier: GPL-2.0-or-later
// Step 1 of format-spec/reading.md: find the bands, and class their headers.
import { equalBytes } from "@noble/ciphers/utils.js";
import { asString } from "../decode";
import type { Bytes, Disk } from "../disk";
import { MIB, pieces } from "./bytes";
import { bandOffsets, HEADER_SIZE, type Header, readHeader } from "./header";
import { obeysRules } from "./header_rules";
import { digest } from "./primitives";

const LOCK_SECTOR_SIZE = 4096;
const BAND_SIZE = HEADER_SIZE + 64 * LOCK_SECTOR_SIZE;

export interface LockSector {
  bytes: Bytes;
  digest: string;
  /** Where it lies, in any band. */
  positions: Set<number>;
}

export interface Band {
  offset: number;
  header: Header;
  status: "absent" | "damaged" | "newer" | "unsupported" | "invalid" | "valid";
  /** All of it was read, and each lock sector matches the header's digest. */
  intact: boolean;
  /** Why some of it could not be read. */
  error?: unknown;
}

export interface Bands {
  /** In the order examined. */
  bands: Band[];
  /** Each distinct one once, since the bands are mostly copies. */
  lockSectors: LockSector[];
}

export async function findBands(disk: Disk): Promise<Bands> {
  const bands: Band[] = [];
  const sectors = new Map<string, LockSector>();

  async function noteLockSector(bytes: Bytes, position: number): Promise<LockSector> {
    const content = asString(bytes);
    const sector = sectors.get(content) ?? {
      bytes,
      digest: asString((await digest("SHA-256", bytes)).subarray(0, 16)),
      positions: new Set(),
    };
    sectors.set(content, sector);
    sector.positions.add(position);
    return sector;
  }

  async function examine(offsets: number[]): Promise<void> {
    for (const offset of offsets) {
      if (offset < 0 || bands.some((band) => band.offset === offset)) continue;
      const { raw, error } = await readBand(disk, offset);
      const header = readHeader(raw.subarray(0, HEADER_SIZE));
      let intact = !error && offset + BAND_SIZE <= disk.size;
      for (const [at, bytes] of pieces(raw.subarray(HEADER_SIZE), LOCK_SECTOR_SIZE).entries()) {
        if ((await noteLockSector(bytes, at)).digest !== header.lockDigests[at]) intact = false;
      }
      const status = await classify(header, offset, disk.size);
      bands.push({ offset, header, status, intact, error });
    }
  }

  await examine(bandOffsets(disk.size - (disk.size % MIB)));
  await examine(bands.flatMap((band) => (band.status === "valid" ? band.header.bandOffsets : [])));
  return { bands, lockSectors: [...sectors.values()] };
}

/** What cannot be read, or lies past the end, counts as zeros. */
async function readBand(disk: Disk, offset: number): Promise<{ raw: Bytes; error?: unknown }> {
  const raw = new Uint8Array(BAND_SIZE);
  const fill = async (at: number, wanted: number) => {
    const length = Math.min(wanted, disk.size - offset - at);
    if (length > 0) raw.set(await disk.read(offset + at, length), at);
  };
  try {
    await fill(0, BAND_SIZE);
    return { raw };
  } catch (error) {
    // One bad sector need not cost the others.
    for (let at = 0; at < BAND_SIZE; at += 4096) await fill(at, 4096).catch(() => {});
    return { raw, error };
  }
}

async function classify(header: Header, offset: number, size: number): Promise<Band["status"]> {
  const { raw } = header;
  if (asString(raw.subarray(0, 8)) !== "dmbcrypt") return "absent";
  if (header.bandOffset !== BigInt(offset)) return "absent";
  if (!equalBytes(raw.subarray(16, 48), await digest("SHA-256", raw.subarray(48))))
    return "damaged";
  if (header.version !== 1) return "newer";
  if (header.unsupported) return "unsupported";
  return obeysRules(header, size) ? "valid" : "invalid";
}
