// SPDX-License-Identifier: GPL-2.0-or-later
// Decrypts many sectors at once: format-spec/data.md.
//
// WebCrypto's only way to decrypt bare AES blocks is CBC, and a call costs far more than a sector.
// So each mode decrypts all its sectors as one CBC message with a zero IV, which gives
// D(block) xor (the block before), and then corrects that.
import { cbc } from "@noble/ciphers/aes.js";
import type { Bytes } from "../disk";
import type { CipherSpec } from "./cipher_spec";
import type { Header } from "./header";
import { encryptBlocks, makeIvs } from "./ivs";

/** The room that a Decrypt needs after the sectors. */
export const SPARE = 32;

/** Takes whole sectors and SPARE more bytes, aligned to four, and may overwrite them all. */
export type Decrypt = (stored: Bytes, offset: number) => Promise<Bytes>;

type Chain = (stored: Bytes) => Promise<Bytes>;

export function canDecrypt({ cipher, mode, ivHash }: CipherSpec): boolean {
  return (
    cipher === "aes" && ["cbc", "xts", "ecb"].includes(mode) && ["", "sha256"].includes(ivHash)
  );
}

/** Copies what it needs of `key`. */
export async function makeDecrypt(header: Header, spec: CipherSpec, key: Bytes): Promise<Decrypt> {
  const dataKeySize = spec.mode === "xts" ? key.length / 2 : key.length;
  const chain = await makeChain(key.subarray(0, dataKeySize));
  const tweakKey = key.slice(dataKeySize);
  const makeSectorIvs = await makeIvs(header, spec, key);
  const sectorWords = header.sectorSize / 4;

  return async (stored, offset) => {
    const cipherWords = words(stored.subarray(0, -SPARE));
    const makeAllIvs = () => makeSectorIvs(offset, cipherWords.length / sectorWords);
    const tweaks = spec.mode === "xts" ? words(encryptBlocks(tweakKey, makeAllIvs())) : undefined;
    if (tweaks) addTweaks(cipherWords, tweaks, sectorWords);
    // WebCrypto works on another thread, so ESSIV's share of the time overlaps with it.
    const pending = chain(stored);
    const ivs = spec.mode === "cbc" ? words(makeAllIvs()) : undefined;
    const clear = await pending;
    if (ivs) restartChains(words(clear), cipherWords, ivs, sectorWords);
    else unchain(words(clear), cipherWords);
    if (tweaks) addTweaks(words(clear), tweaks, sectorWords);
    return clear;
  };
}

async function makeChain(key: Bytes): Promise<Chain> {
  const zeros = new Uint8Array(16);
  // Chromium's WebCrypto has no AES-192.
  if (key.length === 24) {
    const kept = key.slice();
    return async (stored) =>
      cbc(kept, zeros, { disablePadding: true }).decrypt(stored.subarray(0, -SPARE)) as Bytes;
  }
  const options = { name: "AES-CBC", iv: zeros };
  const hidden = await crypto.subtle.importKey("raw", key, options.name, false, [
    "encrypt",
    "decrypt",
  ]);
  // WebCrypto insists on PKCS#7. A zero block and then the empty message end any message validly.
  const ending = new Uint8Array(SPARE);
  ending.set(new Uint8Array(await crypto.subtle.encrypt(options, hidden, new Uint8Array())), 16);
  return async (stored) => {
    const length = stored.length - SPARE;
    stored.set(ending, length);
    const clear = new Uint8Array(await crypto.subtle.decrypt(options, hidden, stored));
    return clear.fill(0, length).subarray(0, length);
  };
}

/** Little-endian, as every browser is. */
function words(bytes: Bytes): Int32Array {
  return new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
}

/** Gives each sector's first block its IV, in place of the end of the sector before. */
function restartChains(clear: Int32Array, cipher: Int32Array, ivs: Int32Array, stride: number) {
  for (let at = 0, iv = 0; at < clear.length; at += stride) {
    for (let word = at; word < at + 4; word++) {
      clear[word] ^= ivs[iv++] ^ (at ? cipher[word - 4] : 0);
    }
  }
}

function unchain(clear: Int32Array, cipher: Int32Array): void {
  for (let at = 4; at < clear.length; at += 4) {
    clear[at] ^= cipher[at - 4];
    clear[at + 1] ^= cipher[at - 3];
    clear[at + 2] ^= cipher[at - 2];
    clear[at + 3] ^= cipher[at - 1];
  }
}

/** XTS: each block's tweak is that of the one before, doubled in GF(2^128). */
function addTweaks(data: Int32Array, firstTweaks: Int32Array, stride: number): void {
  for (let at = 0, first = 0; at < data.length; first += 4) {
    let t0 = firstTweaks[first];
    let t1 = firstTweaks[first + 1];
    let t2 = firstTweaks[first + 2];
    let t3 = firstTweaks[first + 3];
    for (const end = at + stride; at < end; at += 4) {
      data[at] ^= t0;
      data[at + 1] ^= t1;
      data[at + 2] ^= t2;
      data[at + 3] ^= t3;
      const carry = (t3 >> 31) & 0x87;
      t3 = (t3 << 1) | (t2 >>> 31);
      t2 = (t2 << 1) | (t1 >>> 31);
      t1 = (t1 << 1) | (t0 >>> 31);
      t0 = (t0 << 1) ^ carry;
    }
  }
}
