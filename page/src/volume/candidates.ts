// SPDX-License-Identifier: GPL-2.0-or-later
// From what the user gave to the candidates of format-spec/keys.md.
import { equalBytes } from "@noble/ciphers/utils.js";
import { fromUtf8 } from "../decode";
import type { Bytes } from "../disk";
import { Problem } from "../problem";
import { MIB, utf8 } from "./bytes";
import type { Secret } from "./index";
import { findKeyTexts, MAX_NOTE, RECOVERY_KEY, readKeyText, SHARE } from "./key_text";
import { shareCandidates } from "./shares";

const MAX_LINE = 4096;
export const MAX_FILE = 8 * MIB;
/** Each costs a key derivation. */
const MAX_KEYS_IN_NOTE = 8;

export interface Candidate {
  /** A copy of our own, to be overwritten. */
  bytes: Bytes;
  /** For the user, if this is the one that unlocks. */
  warnings?: string[];
}

export interface Attempt {
  kind: Secret["kind"] | "recovery-key" | "two-factors";
  candidates: Candidate[];
  factor?: Bytes;
  /** The likely reason, if no candidate opens a lock. */
  mistyped?: "mistyped-recovery-key" | "mistyped-share";
  /** A sentence on what else may be wrong with it. */
  hint?: string;
}

export async function prepareAttempt(secret: Secret, volumeId: Bytes): Promise<Attempt> {
  if (secret.kind === "shares") {
    return { kind: "shares", candidates: await shareCandidates(secret.texts, volumeId) };
  }
  const typed = secret.kind === "passphrase";
  const x = typed
    ? bounded(utf8(secret.text), "passphrase", MAX_LINE, "Type it again.")
    : bounded(secret.bytes, "key file", MAX_FILE, "Choose the right file.").slice();
  const cleaned = clean(x);
  const asGiven = cleaned.length > 0 && !equalBytes(cleaned, x) ? [x, cleaned] : [x];
  const listed = (all: Bytes[]) => all.map((bytes) => ({ bytes }));
  const text = x.length <= MAX_NOTE ? new TextDecoder().decode(x) : "";
  const hint = await hintAbout(x, text);
  if (secret.factor) {
    const factor = bounded(secret.factor, "second file", MAX_FILE, "Choose the right file.");
    return { kind: "two-factors", candidates: listed(asGiven), factor, hint };
  }

  const recovery = await readKeyText(text, RECOVERY_KEY);
  if (recovery instanceof Uint8Array) {
    return { kind: "recovery-key", candidates: listed([recovery, ...asGiven]) };
  }
  const share = typed ? await readKeyText(text, SHARE) : undefined;
  if (share instanceof Uint8Array) {
    throw new Problem(
      "too-few-shares",
      "That is one share of a key, and not a passphrase. Enter it with the others, as shares.",
    );
  }
  const found = await findKeyTexts(text, RECOVERY_KEY);
  const inNote = found.filter((key) => key !== "mistyped").slice(0, MAX_KEYS_IN_NOTE);
  const attempt: Attempt = { kind: secret.kind, candidates: listed([...asGiven, ...inNote]), hint };
  if (recovery || found.includes("mistyped")) attempt.mistyped = "mistyped-recovery-key";
  else if (share) attempt.mistyped = "mistyped-share";
  return attempt;
}

function bounded(bytes: Bytes, name: string, limit: number, remedy: string): Bytes {
  if (bytes.length > 0 && bytes.length <= limit) return bytes;
  const size = limit < MIB ? `${limit} bytes` : `${limit / MIB} MiB`;
  const fault = bytes.length > 0 ? `is longer than the limit of ${size}` : "is empty";
  throw new Problem("bad-secret", `The ${name} ${fault}. ${remedy}`);
}

function clean(x: Bytes): Bytes {
  const start = x[0] === 0xef && x[1] === 0xbb && x[2] === 0xbf ? 3 : 0;
  const ending = x.at(-1) !== 0x0a ? 0 : x.at(-2) === 0x0d ? 2 : 1;
  const line = x.subarray(start, x.length - ending);
  const text = line.length <= MAX_LINE ? fromUtf8(line) : undefined;
  return text === undefined ? line : utf8(text.normalize("NFC"));
}

async function hintAbout(x: Bytes, text: string): Promise<string | undefined> {
  if ((await findKeyTexts(text, SHARE)).some((share) => share !== "mistyped")) {
    return "It holds shares of a key: enter those as shares.";
  }
  if (["255,254", "254,255"].includes(x.subarray(0, 2).join())) {
    return "The file is in UTF-16: if it holds a passphrase, type that instead.";
  }
  if (/^[ \t]|[ \t]\r?\n?$|\n\r?\n$/.test(text)) {
    return "It has a space or an empty line at its start or end, which counts as part of the key.";
  }
  return undefined;
}
