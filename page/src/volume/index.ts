// SPDX-License-Identifier: GPL-2.0-or-later
// A reader of the volume format: format-spec/reading.md. Every failure is a Problem.
import type { Bytes, Disk } from "../disk";
import { findBands } from "./bands";
import { prepareAttempt } from "./candidates";
import type { CipherSpec } from "./cipher_spec";
import { cleartextDisk } from "./cleartext";
import type { Header } from "./header";
import { type Health, health, type Metadata, nameVolume } from "./metadata";
import {
  dataObstacle,
  isDetached,
  refuseEarly,
  requireCurrentBackup,
  requireKeys,
  whyNoVolume,
  wrongKind,
} from "./obstacles";
import { spend } from "./primitives";
import { makeDecrypt } from "./sectors";
import { unlock } from "./unlock";

export type Secret =
  /** A passphrase or a recovery key, as typed. */
  | { kind: "passphrase"; text: string; factor?: Bytes }
  | { kind: "key-file"; bytes: Bytes; factor?: Bytes }
  /** Each text is what the user typed, or a whole file, and may hold several shares. */
  | { kind: "shares"; texts: string[] };

export interface LockedVolume {
  /** Not authenticated. */
  readonly label: string;
  /** The disk is a header file or a backup, so the data is on another. */
  readonly detached: boolean;
  /** `data` is for a detached header alone. `progress` gets the key derivations done, of how many. */
  unlock(
    secret: Secret,
    data?: Disk,
    progress?: (done: number, total: number) => void,
  ): Promise<OpenVolume>;
}

export interface OpenVolume {
  readonly label: string;
  readonly cleartext: Disk;
  /** Sentences for the user, such as that a band is damaged. */
  readonly warnings: string[];
}

/** Finds the bands. It needs no key, and rejects what no key could open. */
export async function findVolume(disk: Disk): Promise<LockedVolume> {
  const found = await findBands(disk);
  const metadata = nameVolume(found);
  if (!metadata) throw await whyNoVolume(found.bands, disk);
  requireKeys(metadata);
  const detached = (header: Header) => isDetached(header, metadata);
  refuseEarly(metadata, (header) => dataObstacle(header, detached(header) ? undefined : disk));
  return {
    label: metadata.reference.label ?? "",
    // By majority, so that one forged band does not make the page ask for a second file.
    detached: 2 * metadata.valid.filter(detached).length > metadata.valid.length,
    unlock: (...given) => openVolume(metadata, disk, ...given),
  };
}

async function openVolume(
  metadata: Metadata,
  disk: Disk,
  ...[secret, separate, progress]: Parameters<LockedVolume["unlock"]>
): Promise<OpenVolume> {
  const data = separate ?? disk;
  const obstacleOf = (header: Header) =>
    wrongKind(header, metadata, separate) ?? dataObstacle(header, data);
  refuseEarly(metadata, obstacleOf);

  const attempt = await prepareAttempt(secret, metadata.reference.volumeId);
  const unlocked = await unlock(metadata, attempt, progress).finally(() => {
    for (const { bytes } of attempt.candidates) bytes.fill(0);
  });
  const { header, authentic, candidate } = unlocked;
  return spend(unlocked.volumeKey, async (key) => {
    const obstacle = obstacleOf(header);
    if (obstacle) throw obstacle;
    if (metadata.backup) await requireCurrentBackup(unlocked, data);
    // Only swap has no cipher, and it has no key either.
    const decrypt = await makeDecrypt(header, header.spec as CipherSpec, key);
    return {
      label: header.label ?? "",
      cleartext: cleartextDisk(header, data, decrypt),
      warnings: [
        ...healthWarnings(health(metadata, header, authentic)),
        ...(candidate.warnings ?? []),
      ],
    };
  });
}

function healthWarnings(bands: Health[]): string[] {
  // A program that copies a file may give it its full length first.
  if (bands.join() === "good,good,damaged,damaged") {
    return [
      "The end of this volume is damaged. If it is a copy, it may be incomplete, and files in it " +
        "may then be garbage: copy it again. Otherwise run “bcryptsetup repair” on Linux.",
    ];
  }
  const words = { damaged: "damaged", stale: "out of date" };
  return Object.entries(words).flatMap(([state, word]) => {
    const count = bands.filter((band) => band === state).length;
    if (count === 0) return [];
    return (
      `${count} of the 4 copies of this volume's header ${count === 1 ? "is" : "are"} ${word}. ` +
      "On Linux, “bcryptsetup repair” mends that."
    );
  });
}
