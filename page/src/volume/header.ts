// SPDX-License-Identifier: GPL-2.0-or-later
// The fields of a header: format-spec/header.md. Nothing is checked here.

import { asString } from "../decode";
import type { Bytes } from "../disk";
import { isZero, MIB, pieces, textField, view } from "./bytes";
import { readCipherSpec } from "./cipher_spec";

export const HEADER_SIZE = 12288;
export const Kind = { attached: 1, headerFile: 2, swap: 3 };
export const State = { live: 1, erased: 2, destroyed: 3 };
export const Flag = { discards: 1, unfinished: 2, adopted: 4 };
export const Kdf = { pbkdf2: 1, argon2id: 2 };
export const Operation = { encrypt: 1, reencrypt: 2, decrypt: 3, takeOver: 4, handOver: 5 };

const BACKUP_MARK = 1n << 63n;
const CARRIED = 1n << 8n;
const TOKENS = 1n << 9n;
const CONVERTING = 1n << 8n;

export type Header = ReturnType<typeof readHeader>;
export type Profile = ReturnType<typeof readProfile>;

export function bandOffsets(size: number): number[] {
  return [0, MIB, size - 2 * MIB, size - MIB];
}

function readProfile(raw: Bytes, index: number) {
  const u32 = (at: number) => view(raw).getUint32(at, true);
  return {
    raw,
    index,
    algorithm: u32(0),
    iterations: u32(4),
    memory: u32(8),
    lanes: u32(12),
    salt: raw.subarray(32),
  };
}

export function readHeader(raw: Bytes) {
  const fields = view(raw);
  const u16 = (at: number) => fields.getUint16(at, true);
  const u32 = (at: number) => fields.getUint32(at, true);
  const u64 = (at: number) => fields.getBigUint64(at, true);
  const marked = u64(8) >= BACKUP_MARK;
  const [kind, state, compatible] = [u16(84), u16(86), u64(88)];
  const keyless = kind === Kind.swap || state === State.erased;
  return {
    raw,
    /** Equal in the copies of one header. */
    content: asString(raw.subarray(16)),
    marked,
    bandOffset: u64(8) % BACKUP_MARK,
    // Exact, since a valid size is a multiple of 1 MiB.
    bandOffsets: bandOffsets(marked ? 4 * MIB : Number(u64(136))),
    version: u32(80),
    kind,
    state,
    keyless,
    hasKeys: state === State.live && !keyless,
    carried: (compatible & CARRIED) !== 0n,
    tokens: (compatible & TOKENS) !== 0n,
    relaxed: (compatible & ~(CARRIED | TOKENS)) !== 0n || u64(96) !== 0n,
    unsupported: (u64(104) & ~CONVERTING) !== 0n,
    volumeId: raw.subarray(112, 128),
    sequence: u64(128),
    volumeSize: u64(136),
    label: textField(raw.subarray(160, 224)),
    dataOffset: u64(224),
    dataSize: u64(232),
    dataEnd: u64(224) + u64(232),
    cleartextSize: u64(240),
    ivOffset: u64(256),
    sectorSize: u32(264),
    ivUnit: u32(268),
    spec: readCipherSpec(raw.subarray(272, 282)),
    integrity: u16(282),
    flags: u32(284),
    wipes: [320, 336, 352, 368].map((at) => ({ start: u64(at), length: u64(at + 8) })),
    conversion:
      u64(104) & CONVERTING
        ? {
            operation: u16(400),
            step: u16(402),
            flags: u32(404),
            sectorSize: u32(408),
            spec: readCipherSpec(raw.subarray(412, 422)),
          }
        : undefined,
    profiles: pieces(raw.subarray(1024, 2048), 64)
      .map(readProfile)
      .filter((profile) => !isZero(profile.raw)),
    lockDigests: pieces(raw.subarray(2048, 3072), 16).map(asString),
  };
}

/** Whether `later` has every lock sector made anew, as after a re-encryption. */
export function renews(later: Header, earlier: Header): boolean {
  return (
    later.hasKeys &&
    later.sequence > earlier.sequence &&
    later.lockDigests.every((digest, position) => digest !== earlier.lockDigests[position])
  );
}
