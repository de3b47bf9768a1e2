// SPDX-License-Identifier: GPL-2.0-or-later
// WebCrypto, in the shapes that format-spec/keys.md uses. No key made here can be exported.
import type { Bytes } from "../disk";
import { utf8 } from "./bytes";

export function label(name: string): Bytes {
  return utf8(`dm-bcrypt v1 ${name}`);
}

export async function digest(hash: "SHA-256" | "SHA-512", data: Bytes): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.digest(hash, data));
}

export function hmacKey(key: Bytes): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
}

export async function hmac(key: CryptoKey, data: Bytes): Promise<Bytes> {
  return new Uint8Array(await crypto.subtle.sign("HMAC", key, data));
}

export async function hkdf(input: Bytes, salt: Bytes, name: string, size: number): Promise<Bytes> {
  const key = await crypto.subtle.importKey("raw", input, "HKDF", false, ["deriveBits"]);
  const options = { name: "HKDF", hash: "SHA-512", salt, info: label(name) };
  return new Uint8Array(await crypto.subtle.deriveBits(options, key, size * 8));
}

export function gcmKey(key: Bytes): Promise<CryptoKey> {
  return crypto.subtle.importKey("raw", key, "AES-GCM", false, ["decrypt"]);
}

/** `box` ends in the tag. Undefined if that fails. */
export function gcmOpen(
  key: CryptoKey,
  iv: Bytes,
  box: Bytes,
  additionalData: Bytes,
): Promise<Bytes | undefined> {
  return crypto.subtle.decrypt({ name: "AES-GCM", iv, additionalData }, key, box).then(
    (clear) => new Uint8Array(clear),
    () => undefined,
  );
}

/** Overwrites `secret` as soon as `use` is done with it. */
export async function spend<T>(secret: Bytes, use: (secret: Bytes) => Promise<T>): Promise<T> {
  try {
    return await use(secret);
  } finally {
    secret.fill(0);
  }
}
