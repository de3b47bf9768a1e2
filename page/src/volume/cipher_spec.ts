// SPDX-License-Identifier: GPL-2.0-or-later
// The registries of format-spec/data.md, and their valid combinations.

import type { Bytes } from "../disk";
import { view } from "./bytes";

export interface CipherSpec {
  cipher: string;
  mode: string;
  ivMethod: string;
  ivHash: string;
  keySize: number;
}

const AES_KEYS = [16, 24, 32];
const between = (low: number, high: number) =>
  Array.from({ length: high - low + 1 }, (_, index) => low + index);

// Each list is in the order of the registry's values.
const CIPHERS: [name: string, block: number, keySizes: number[]][] = [
  ["aes", 16, AES_KEYS],
  ["serpent", 16, AES_KEYS],
  ["twofish", 16, AES_KEYS],
  ["camellia", 16, AES_KEYS],
  ["cast6", 16, [16, 20, 24, 28, 32]],
  ["aria", 16, AES_KEYS],
  ["sm4", 16, [16]],
  ["kuznyechik", 16, [32]],
  ["blowfish", 8, between(4, 56)],
  ["des3_ede", 8, [24]],
  ["cast5", 8, between(5, 16)],
  ["des", 8, [8]],
  ["xchacha12,aes", 16, [32]],
  ["xchacha20,aes", 16, [32]],
];
const MODES = ["cbc", "xts", "ecb", "adiantum", "lrw"];
const IV_METHODS = [
  "",
  "plain",
  "plain64",
  "plain64be",
  "essiv",
  "benbi",
  "eboiv",
  "null",
  "encblkno1",
  "encblkno8",
];
const HASHES: [name: string, size: number][] = [
  ["", 0],
  ["sha256", 32],
  ["sha1", 20],
  ["sha224", 28],
  ["sha384", 48],
  ["blake2b-256", 32],
  ["md5", 16],
  ["rmd160", 20],
  ["sha3-256", 32],
  ["sm3", 32],
  ["wp256", 32],
  ["streebog256", 32],
];

/** Reads the five fields from `cipher` to `key_size`. Undefined unless they go together. */
export function readCipherSpec(fields: Bytes): CipherSpec | undefined {
  const field = (index: number) => view(fields).getUint16(2 * index, true);
  const [cipher, block, keySizes] = CIPHERS[field(0) - 1] ?? [];
  const mode = MODES[field(1) - 1];
  const ivMethod = IV_METHODS[field(2)];
  const [ivHash, digestSize] = HASHES[field(3)] ?? [];
  const keySize = field(4);
  const valid =
    ![cipher, mode, ivMethod, ivHash].some((name) => name === undefined) &&
    keySizes.includes({ xts: keySize / 2, lrw: keySize - 16 }[mode] ?? keySize) &&
    (mode === "adiantum") === cipher.startsWith("xchacha") &&
    (block === 16 || !["xts", "lrw"].includes(mode)) &&
    (mode === "ecb") === (ivMethod === "") &&
    (mode === "cbc" || !["eboiv", "encblkno1", "encblkno8"].includes(ivMethod)) &&
    (ivMethod === "essiv" ? mode !== "adiantum" && keySizes.includes(digestSize) : ivHash === "");
  return valid ? { cipher, mode, ivMethod, ivHash, keySize } : undefined;
}

/** As dm-crypt writes it. */
export function cipherString({ cipher, mode, ivMethod, ivHash }: CipherSpec): string {
  return [cipher, mode, ivMethod].filter(Boolean).join("-") + (ivHash && `:${ivHash}`);
}
