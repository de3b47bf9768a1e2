// SPDX-License-Identifier: GPL-2.0-or-later
// The IV methods of format-spec/data.md, for AES.
import { ecb } from "@noble/ciphers/aes.js";
import type { Bytes } from "../disk";
import { view } from "./bytes";
import type { CipherSpec } from "./cipher_spec";
import type { Header } from "./header";
import { digest } from "./primitives";

/** The IVs of `count` sectors from this offset of the cleartext, one after another. */
export type Ivs = (offset: number, count: number) => Bytes;

/** WebCrypto has no ECB, and one call into it for each sector would be far slower than this. */
export function encryptBlocks(key: Bytes, blocks: Bytes): Bytes {
  return ecb(key, { disablePadding: true }).encrypt(blocks) as Bytes;
}

export async function makeIvs(header: Header, spec: CipherSpec, key: Bytes): Promise<Ivs> {
  const { ivMethod } = spec;
  const step = BigInt(header.sectorSize / 512);
  const shift = BigInt(Math.log2(header.ivUnit / 512));
  const counters: Record<string, (n: bigint) => bigint> = {
    plain: (n) => BigInt.asUintN(32, n),
    benbi: (n) => n * 32n + 1n,
    eboiv: (n) => n * step * 512n,
    null: () => 0n,
  };
  const counter = counters[ivMethod] ?? ((n) => n);
  const littleEndian = !["plain64be", "benbi"].includes(ivMethod);
  const encryptions = { essiv: 1, eboiv: 1, encblkno1: 1, encblkno8: 8 }[ivMethod] ?? 0;
  const ivKey =
    ivMethod === "essiv" ? await digest("SHA-256", key) : key.slice(0, encryptions && key.length);

  return (offset, count) => {
    let ivs = new Uint8Array(16 * count);
    const fields = view(ivs);
    let position = BigInt(offset / 512) + header.ivOffset;
    for (let at = littleEndian ? 0 : 8; at < ivs.length; at += 16, position += step) {
      fields.setBigUint64(at, counter(BigInt.asUintN(64, position) >> shift), littleEndian);
    }
    for (let round = 0; round < encryptions; round++) ivs = encryptBlocks(ivKey, ivs);
    return ivs;
  };
}
