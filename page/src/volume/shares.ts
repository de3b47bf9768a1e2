// SPDX-License-Identifier: GPL-2.0-or-later
// From the text of shares to the secrets that they may stand for: format-spec/keys.md.
import { equalBytes } from "@noble/ciphers/utils.js";
import { asString } from "../decode";
import type { Bytes } from "../disk";
import { Problem } from "../problem";
import type { Candidate } from "./candidates";
import { findKeyTexts, MAX_NOTE, SHARE } from "./key_text";

/** Subsets to try beyond those that the format requires. Each costs a key derivation. */
const EXTRA_SUBSETS = 31;

interface Share {
  /** Its place among those that the user gave, from 1. */
  number: number;
  x: number;
  y: Bytes;
}

export async function shareCandidates(texts: string[], volumeId: Bytes): Promise<Candidate[]> {
  const sets = new Map<string, { threshold: number; shares: Share[] }>();
  const faults: { code: string; cause: string; remedy: string }[] = [];

  for (const [index, payload] of (await readShares(texts)).entries()) {
    const number = index + 1;
    const fault = (code: string, what: string, remedy: string) =>
      faults.push({ code, cause: `Share ${number} of those you gave ${what}`, remedy });
    if (payload === "mistyped" || payload[8] < 2 || payload[9] === 0) {
      const remedy = "A share is BCSH and eight groups of seven characters; check each group.";
      fault("mistyped-share", "has a typing mistake, or is not a share", remedy);
      continue;
    }
    if (!equalBytes(payload.subarray(0, 4), volumeId.subarray(0, 4))) {
      fault("foreign-share", "belongs to another volume", "Use one of this volume's shares.");
      continue;
    }
    const share = { number, x: payload[9], y: payload.subarray(10) };
    const name = asString(payload.subarray(4, 9));
    const set = sets.get(name) ?? { threshold: payload[8], shares: [] };
    sets.set(name, set);
    const twins = set.shares.filter(({ x }) => x === share.x);
    if (name !== [...sets.keys()][0]) {
      const remedy = "Use shares that were made together.";
      fault("foreign-share", "belongs to another key than the first", remedy);
    } else if (twins.length > 0) {
      fault("repeated-share", "repeats an earlier one", "Use a different share.");
    }
    if (!twins.some(({ y }) => equalBytes(y, share.y))) set.shares.push(share);
  }

  const enough = [...sets.values()].filter((set) => countDistinct(set.shares) >= set.threshold);
  if (enough.length === 0) {
    const [fault] = faults;
    if (fault) throw new Problem(fault.code, `${fault.cause}. ${fault.remedy}`);
    const [{ threshold, shares }] = sets.values();
    throw new Problem(
      "too-few-shares",
      `This key needs ${threshold} shares, and you gave ${shares.length}. ` +
        `Add ${threshold - shares.length} more.`,
    );
  }
  const notes = faults.filter(({ code }) => code === "mistyped-share").map((f) => `${f.cause}.`);
  return enough.flatMap(({ threshold, shares }) => secretsOf(shares, threshold, notes));
}

async function readShares(texts: string[]): Promise<(Bytes | "mistyped")[]> {
  if (texts.reduce((sum, text) => sum + text.length, 0) > MAX_NOTE) {
    throw new Problem("bad-secret", "That is too long to be shares. Give only the shares' text.");
  }
  const given = texts.filter((text) => text.trim());
  if (given.length === 0) throw new Problem("too-few-shares", "Enter the key's shares.");
  const found = await Promise.all(given.map((text) => findKeyTexts(text, SHARE)));
  return found.flatMap((shares) => (shares.length > 0 ? shares : ["mistyped" as const]));
}

function countDistinct(shares: Share[]): number {
  return new Set(shares.map(({ x }) => x)).size;
}

/** An altered share shows only in that no lock opens, so spare shares give further secrets. */
function secretsOf(shares: Share[], threshold: number, notes: string[]): Candidate[] {
  const candidates: Candidate[] = [];
  let left = threshold + 1 + EXTRA_SUBSETS;
  for (const subset of subsets(shares, threshold)) {
    if (left-- === 0) break;
    if (countDistinct(subset) < threshold) continue;
    const bytes = interpolate(subset);
    if (candidates.some((earlier) => equalBytes(earlier.bytes, bytes))) continue;
    const passedOver = shares
      .filter((share) => share.number < subset[threshold - 1].number && !subset.includes(share))
      .map(({ number }) => `Share ${number} of those you gave was left out. It may be altered.`);
    candidates.push({ bytes, warnings: [...notes, ...passedOver] });
  }
  return candidates;
}

/** All subsets of the first n items come before any that has item n + 1. */
function* subsets<T>(items: T[], size: number): Generator<T[]> {
  if (size === 0) {
    yield [];
    return;
  }
  for (let last = size - 1; last < items.length; last++) {
    for (const rest of subsets(items.slice(0, last), size - 1)) yield [...rest, items[last]];
  }
}

/** In GF(2^8), with no branch on a secret. */
function multiply(a: number, b: number): number {
  let product = 0;
  for (let bit = 7; bit >= 0; bit--) {
    product = (product << 1) ^ (-(product >> 7) & 0x11b) ^ (-((b >> bit) & 1) & a);
  }
  return product;
}

/** Lagrange's formula, at 0. */
function interpolate(shares: Share[]): Bytes {
  const secret = new Uint8Array(20);
  for (const { x, y } of shares) {
    const others = shares.filter((other) => other.x !== x);
    const divisor = others.reduce((product, other) => multiply(product, other.x ^ x), 1);
    let weight = others.reduce((product, other) => multiply(product, other.x), 1);
    // The divisor's inverse is its 254th power, and 254 is 2 + 4 + ... + 128.
    for (let round = 0, power = divisor; round < 7; round++) {
      power = multiply(power, power);
      weight = multiply(weight, power);
    }
    for (const [index, byte] of y.entries()) secret[index] ^= multiply(weight, byte);
  }
  return secret;
}
