// SPDX-License-Identifier: GPL-2.0-or-later
// A reader of the volume format: format-spec/reading.md. Every failure is a Problem.
import type { Bytes, Disk } from "../disk";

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
export declare function findVolume(disk: Disk): Promise<LockedVolume>;
