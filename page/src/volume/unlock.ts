// SPDX-License-Identifier: GPL-2.0-or-later
// Step 3 of format-spec/reading.md: from candidate secrets to the deciding header and its key.
import { equalBytes } from "@noble/ciphers/utils.js";
import type { Bytes } from "../disk";
import { Problem } from "../problem";
import type { Attempt, Candidate } from "./candidates";
import { type Header, renews, State } from "./header";
import { derive } from "./kdf";
import { type MasterKeys, type OpenedLock, openLocks } from "./locks";
import { lacksLockSector, type Metadata, wholeHeaders } from "./metadata";
import { hmac, spend } from "./primitives";
import { planProfiles } from "./profiles";
import { refusal, wrongSecret } from "./refusals";
import { unseal } from "./sealed";

export interface Unlocked {
  /** The deciding header. */
  header: Header;
  authentic: Header[];
  keys: MasterKeys;
  /** The caller overwrites it. */
  volumeKey: Bytes;
}

/** What an opened lock can come to without ending the search, the most telling first. */
const SETBACKS = ["destroyed", "removed-key", "bad-mac"] as const;
type Setback = (typeof SETBACKS)[number];

export async function unlock(
  metadata: Metadata,
  attempt: Attempt,
  progress?: (done: number, total: number) => void,
): Promise<Unlocked & { candidate: Candidate }> {
  const { groups, leftOut } = planProfiles(metadata.valid);
  const trials = groups.flatMap((group) =>
    attempt.candidates.flatMap((candidate) => group.map((profile) => ({ candidate, profile }))),
  );
  const setbacks = new Set<Setback>();
  let skipped: Problem | undefined;

  for (const [done, { candidate, profile }] of trials.entries()) {
    progress?.(done, trials.length);
    let k: Bytes;
    try {
      k = await derive(profile, [candidate.bytes, ...(attempt.factor ? [attempt.factor] : [])]);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      skipped ??= error;
      continue;
    }
    const locks = await spend(k, () => openLocks(k, metadata));
    for (const lock of locks) {
      const outcome = await decide(metadata, lock, locks);
      if (typeof outcome !== "string") return { ...outcome, candidate };
      setbacks.add(outcome);
    }
  }

  const setback = SETBACKS.find((code) => setbacks.has(code));
  if (setback) throw refusal(setback);
  if (attempt.mistyped) throw refusal(attempt.mistyped);
  if (skipped) throw skipped;
  throw wrongSecret(attempt, {
    leftOut,
    lockLost: !leftOut && lacksLockSector(metadata),
    tokens: metadata.reference.tokens,
  });
}

export async function authenticAmong(headers: Header[], keys: MasterKeys): Promise<Header[]> {
  const macs = await Promise.all(headers.map(({ raw }) => hmac(keys.mac, raw.subarray(80))));
  return headers.filter(({ raw }, index) => equalBytes(macs[index], raw.subarray(48, 80)));
}

/** `siblings` are all the locks that the same `k` opened. */
async function decide(
  metadata: Metadata,
  { keys, position, nonce }: OpenedLock,
  siblings: OpenedLock[],
): Promise<Unlocked | Setback> {
  const authentic = await authenticAmong(metadata.headers, keys);
  if (authentic.length === 0) return "bad-mac";
  const header = authentic.reduce((best, next) => (next.sequence > best.sequence ? next : best));

  // A re-encryption replaces the master key, and an older band's volume key no longer fits.
  const successors = metadata.valid.filter((h) => h.hasKeys && h.sequence > header.sequence);
  for (const sibling of siblings) {
    if ((await authenticAmong(successors, sibling.keys)).length > 0) return "removed-key";
  }
  const renewed = wholeHeaders(metadata).filter((later) => renews(later, header));
  if (renewed.length >= authentic.length) return "removed-key";

  if (authentic.some((h) => h.sequence === header.sequence && h.content !== header.content)) {
    throw refusal("conflict");
  }
  if (header.unsupported) throw refusal("unsupported-feature");
  const sealed = await unseal(header, keys.seal);
  if (!sealed) throw refusal("invalid-seal");
  const listed = sealed.nonces.get(position);
  if (!listed || !equalBytes(listed, nonce)) {
    sealed.volumeKey.fill(0);
    return "removed-key";
  }
  if (header.state === State.destroyed) return "destroyed";
  return { header, authentic, keys, volumeKey: sealed.volumeKey };
}
