// SPDX-License-Identifier: GPL-2.0-or-later
// Opens volumes that are described as in format-spec/vectors/README.md, in Node or in a browser.
import type { Bytes, Disk } from "../../page/src/disk";
import { Problem } from "../../page/src/problem";
import { findVolume, type Secret } from "../../page/src/volume";

interface Image {
  size: number;
  writes: [bases: number[], writes: [offset: number, data: string][]][];
  /** Ranges that cannot be read. */
  bad?: [start: number, end: number][];
}

interface Case {
  device: Image;
  header?: Image;
  passphrase?: string;
  key?: string;
  factor?: string;
  shares?: string[];
  /** What to read, all at once. By default the whole cleartext. */
  ranges?: [offset: number, length: number][];
}

type Parts = Record<string, string>;

function fromHex(hex: string): Bytes {
  return new Uint8Array(hex.length / 2).map((_, at) =>
    Number.parseInt(hex.slice(2 * at, 2 * at + 2), 16),
  );
}

function sparseDisk(image: Image, decode: (data: string) => Bytes, count: (n: number) => void) {
  const extents = image.writes.flatMap(([bases, writes]) =>
    bases.flatMap((base) => writes.map(([at, data]) => ({ at: base + at, bytes: decode(data) }))),
  );
  return {
    size: image.size,
    async read(offset, length) {
      const end = offset + length;
      if (offset < 0 || end > image.size) throw new Error(`read past the end, at ${offset}`);
      if (image.bad?.some(([from, to]) => from < end && offset < to)) {
        throw new Problem("unreadable", "A bad sector.");
      }
      count(length);
      const result = new Uint8Array(length);
      for (const { at, bytes } of extents) {
        if (at >= end || at + bytes.length <= offset) continue;
        result.set(bytes.subarray(Math.max(offset - at, 0), end - at), Math.max(at - offset, 0));
      }
      return result;
    },
  } satisfies Disk;
}

function secretOf({ passphrase, key, factor, shares }: Case): Secret {
  if (shares) return { kind: "shares", texts: shares };
  const second = factor === undefined ? undefined : fromHex(factor);
  return passphrase === undefined
    ? { kind: "key-file", bytes: fromHex(key ?? ""), factor: second }
    : { kind: "passphrase", text: passphrase, factor: second };
}

async function sha256(bytes: Bytes): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function openOne(given: Case, decode: (data: string) => Bytes) {
  const outcome = { found: false, bytesRead: 0, progress: [] as number[][] };
  const disk = (image: Image) =>
    sparseDisk(image, decode, (length) => {
      outcome.bytesRead += length;
    });
  try {
    const locked = await findVolume(disk(given.header ?? given.device));
    Object.assign(outcome, { found: true, detached: locked.detached });
    const { label, warnings, cleartext } = await locked.unlock(
      secretOf(given),
      given.header && disk(given.device),
      (...counts) => outcome.progress.push(counts),
    );
    const ranges = given.ranges ?? [[0, cleartext.size]];
    const hashes = await Promise.all(ranges.map((range) => cleartext.read(...range).then(sha256)));
    return { ...outcome, result: "success", label, warnings, hashes };
  } catch (error) {
    const result = error instanceof Problem ? error.code : "crash";
    return { ...outcome, result, message: (error as Error).message };
  }
}

/** Takes and gives JSON text, which every WebDriver passes on unchanged. */
async function openVolumes(json: string): Promise<string> {
  const { cases, parts }: { cases: Case[]; parts: Parts } = JSON.parse(json);
  const decoded = new Map(Object.entries(parts).map(([name, hex]) => [name, fromHex(hex)]));
  const outcomes = [];
  for (const given of cases) {
    outcomes.push(await openOne(given, (data) => decoded.get(data) ?? fromHex(data)));
  }
  return JSON.stringify(outcomes);
}

Object.assign(globalThis, { openVolumes });
