// SPDX-License-Identifier: GPL-2.0-or-later
// The sealed area and its rules: format-spec/keys.md.
import { concatBytes } from "@noble/ciphers/utils.js";
import type { Bytes } from "../disk";
import { isZero, pieces, textField } from "./bytes";
import { type Header, Operation, State } from "./header";
import { gcmOpen, label, spend } from "./primitives";

const SHARES = 5;
const TOKEN = 6;

export interface Sealed {
  volumeKey: Bytes;
  /** The nonce of the lock at each listed position. */
  nonces: Map<number, Bytes>;
}

/** Undefined if the sealed area is invalid. */
export async function unseal(header: Header, key: CryptoKey): Promise<Sealed | undefined> {
  const { raw } = header;
  const box = concatBytes(raw.subarray(4128), raw.subarray(4108, 4124));
  const associated = concatBytes(label("sealed"), header.volumeId);
  const clear = await gcmOpen(key, raw.subarray(4096, 4108), box, associated);
  return clear && spend(clear, async () => readSealed(header, clear));
}

function readSealed(header: Header, clear: Bytes): Sealed | undefined {
  const { conversion, relaxed } = header;
  const keySize = header.spec?.keySize ?? 0;
  const newKey =
    conversion?.operation === Operation.reencrypt && conversion.step === 3
      ? conversion.spec
      : undefined;
  const slots = pieces(clear.subarray(128, 6272), 96).filter((slot) => !isZero(slot));
  const nonces = new Map(slots.map((slot) => [slot[1], slot.slice(8, 20)]));
  const valid =
    isZero(clear.subarray(header.state === State.destroyed ? 0 : keySize, 128)) &&
    (!newKey || isZero(clear.subarray(6272 + newKey.keySize, 6400))) &&
    (relaxed || isZero(clear.subarray(newKey ? 6400 : 6272))) &&
    slots.length > 0 &&
    nonces.size === slots.length &&
    slots.every((slot) => slotIsValid(slot, header)) &&
    (!header.carried || Math.max(...slots.map((slot) => slot[5])) === 1) &&
    (!header.tokens || slots.some((slot) => slot[0] === TOKEN));
  return valid ? { volumeKey: clear.slice(0, keySize), nonces } : undefined;
}

function slotIsValid(slot: Bytes, header: Header): boolean {
  const [kind, position, profile, threshold, shareCount] = slot;
  const listed = kind >= 1 && kind <= (header.tokens ? TOKEN : SHARES);
  const sharesFit =
    kind === SHARES
      ? threshold >= 2 && threshold <= shareCount
      : isZero(slot.subarray(3, 5), slot.subarray(20, 24));
  return (
    (listed ? sharesFit : header.relaxed && kind !== 0) &&
    position < 64 &&
    header.profiles.some(({ index }) => index === profile) &&
    textField(slot.subarray(32)) !== undefined &&
    (header.relaxed || isZero(slot.subarray(header.carried ? 6 : 5, 8), slot.subarray(24, 32)))
  );
}
