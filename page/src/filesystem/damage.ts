// SPDX-License-Identifier: GPL-2.0-or-later
// What the file systems say when they are damaged.
import { Problem } from "../problem";

const DAMAGED = "damaged-file-system";

/** `cause` is a clause, such as "a folder is inside itself". */
export function damaged(cause: string): Problem {
  return new Problem(
    DAMAGED,
    `The file system is damaged: ${cause}. Open a copy of the volume on Linux and run fsck on it.`,
  );
}

export function isDamage(error: unknown): error is Problem {
  return error instanceof Problem && error.code === DAMAGED;
}

export function unsupported(cause: string): Problem {
  return new Problem(
    "unsupported-file-system",
    `${cause}, which this page cannot read. Open the volume on Linux, with bcryptsetup.`,
  );
}

export const NOT_CLEAN =
  "The file system was not unmounted cleanly. The files written last may be missing or incomplete.";

export const HAS_ERRORS =
  "The file system has recorded errors, so some files may be damaged. Run fsck on it, on Linux.";

export const CUT_SHORT =
  "The file system is larger than the volume, so some files may be unreadable.";
