// SPDX-License-Identifier: GPL-2.0-or-later
// Opening locks, plain and carried: format-spec/keys.md.
import { concatBytes, equalBytes } from "@noble/ciphers/utils.js";
import { x25519 } from "@noble/curves/ed25519.js";
import type { Bytes } from "../disk";
import type { LockSector } from "./bands";
import type { Metadata } from "./metadata";
import { gcmKey, gcmOpen, hkdf, hmac, hmacKey, label, spend } from "./primitives";

/** The keys that a master key gives, which is all that a reader needs of it. */
export interface MasterKeys {
  mac: CryptoKey;
  seal: CryptoKey;
}

export interface OpenedLock {
  keys: MasterKeys;
  position: number;
  nonce: Bytes;
}

/** Every lock that `k` opens. */
export async function openLocks(k: Bytes, metadata: Metadata): Promise<OpenedLock[]> {
  const { lockSectors, valid } = metadata;
  const id = metadata.reference.volumeId;
  const opened = await openPlain(k, lockSectors, id);
  if (valid.some((header) => header.carried)) {
    const privateHalf = await hkdf(k, id, "key pair", 32);
    opened.push(...(await spend(privateHalf, (half) => openCarried(half, lockSectors, id))));
  }
  return opened;
}

async function openPlain(k: Bytes, sectors: LockSector[], id: Bytes): Promise<OpenedLock[]> {
  const checkKey = await hmacKey(k.subarray(32, 63));
  const opened: OpenedLock[] = [];
  for (const { bytes, positions } of sectors) {
    const nonce = bytes.subarray(0, 12);
    const check = await hmac(checkKey, concatBytes(label("lock check"), nonce));
    if (!equalBytes(check.subarray(0, 16), bytes.subarray(12, 28))) continue;
    const lockKey = await gcmKey(k.subarray(0, 32));
    for (const position of positions) {
      const associated = concatBytes(label("lock"), id, Uint8Array.of(position));
      const master = await gcmOpen(lockKey, nonce, bytes.subarray(28, 300), associated);
      if (!master) continue;
      opened.push({ keys: await spend(master, (key) => masterKeys(key, id)), position, nonce });
    }
  }
  return opened;
}

async function openCarried(privateHalf: Bytes, sectors: LockSector[], id: Bytes) {
  const publicHalf = x25519.getPublicKey(privateHalf);
  const maskKey = await hmacKey(publicHalf);
  const opened: OpenedLock[] = [];
  for (const sector of sectors) {
    const nonce = sector.bytes.subarray(0, 12);
    const mask = await hmac(maskKey, concatBytes(label("carried mask"), nonce));
    const ephemeral = mask.map((byte, index) => byte ^ sector.bytes[392 + index]);
    const shared = exchange(privateHalf, ephemeral);
    if (!shared) continue;
    const input = concatBytes(shared, ephemeral, publicHalf);
    shared.fill(0);
    const k = await spend(input, () => hkdf(input, id, "carried lock", 64));
    opened.push(...(await spend(k, () => openPlain(k, [sector], id))));
  }
  return opened;
}

/** Undefined if the result is all zero, which the library reports by throwing. */
function exchange(privateHalf: Bytes, ephemeral: Bytes): Bytes | undefined {
  try {
    return x25519.getSharedSecret(privateHalf, ephemeral);
  } catch {
    return undefined;
  }
}

async function masterKeys(master: Bytes, id: Bytes): Promise<MasterKeys> {
  return {
    mac: await spend(await hkdf(master, id, "header mac", 32), hmacKey),
    seal: await spend(await hkdf(master, id, "seal", 32), gcmKey),
  };
}
