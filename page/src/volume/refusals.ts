// SPDX-License-Identifier: GPL-2.0-or-later
// What the page says when a volume does not open. The user may never have seen Linux.
import { Problem } from "../problem";
import type { Attempt } from "./candidates";

export const ON_LINUX = "Open it on Linux, with bcryptsetup.";
const USE_BACKUP = "If you have a backup of its header, choose that file first.";
const REPAIR = "On Linux, “bcryptsetup repair” may mend it.";
const GET_NEWER = "Open it with a newer copy of this page.";

const MESSAGES = {
  "not-a-volume":
    "This file is not a dm-bcrypt volume. Choose another, or if the volume has a separate header " +
    "file, choose that first.",
  "damaged-header": `Every copy of this volume's header is damaged. ${USE_BACKUP} ${REPAIR}`,
  "invalid-header": `This volume's header makes no sense, and may have been altered. ${USE_BACKUP}`,
  "invalid-seal": `The key is right, but this volume's table of keys makes no sense. ${USE_BACKUP}`,
  "bad-mac": `The key is right, but someone without a key altered this volume's header. ${USE_BACKUP}`,
  conflict: `The copies of this volume's header disagree. ${REPAIR}`,
  "unsupported-version": `This volume was made by a later version of dm-bcrypt. ${GET_NEWER}`,
  "unsupported-feature": `This volume uses a feature of a later version of dm-bcrypt. ${GET_NEWER}`,
  keyless:
    "This is swap space: scratch memory under a key that was never kept. It holds no files, so " +
    "choose another volume.",
  erased: `This volume's keys were erased, so no passphrase opens it. ${USE_BACKUP}`,
  destroyed: `This volume's keys were destroyed, so no passphrase opens it. ${USE_BACKUP}`,
  "partly-erased":
    "This volume's keys were erased, though an older copy of them is left. If the erasing was a " +
    "mistake, open it on Linux, with bcryptsetup and its option --force.",
  "removed-key": "This key was removed from the volume. Use another of its keys.",
  "mistyped-recovery-key":
    "The recovery key has a typing mistake. It is BCRK and eight groups of five characters; check " +
    "each group.",
  "mistyped-share":
    "That looks like a share of a key, with a typing mistake. Check each group, and enter it with " +
    "the others, as shares.",
  unfinished: "Making this volume was interrupted, so it holds no files. Make it again on Linux.",
  truncated:
    "The volume's file is shorter than it should be, as if copying it had been interrupted. Copy " +
    "the whole of it again.",
  converting:
    "This volume is half converted: encrypting, re-encrypting or decrypting it has not finished. " +
    "Finish that on Linux, with bcryptsetup, and then open it here.",
  "outdated-backup":
    "The volume was re-encrypted or converted after this backup of its header was made, so the " +
    "backup no longer fits. Choose the volume by itself, or use a newer backup.",
  "no-webassembly":
    "One of this volume's keys needs WebAssembly, which is turned off in this browser. If you " +
    "meant that key, try another browser or use a recovery key; if not, check what you entered.",
};

export function refusal(code: keyof typeof MESSAGES): Problem {
  return new Problem(code, MESSAGES[code]);
}

const WRONG: Record<Attempt["kind"], string> = {
  passphrase: "That passphrase does not open this volume. Check it, and try again.",
  "key-file": "That key file does not open this volume. Choose another.",
  "two-factors": "That key and second file do not open this volume. Check both, and try again.",
  "recovery-key": "That recovery key is typed correctly, but is not this volume's. Use another.",
  shares: "These shares do not open this volume. One may be altered, or their key was removed.",
};

export function wrongSecret(
  { kind, hint }: Attempt,
  { leftOut, lockLost, tokens }: { leftOut: boolean; lockLost: boolean; tokens: boolean },
): Problem {
  const sentences = [
    WRONG[kind],
    hint,
    lockLost && "If it is right, the volume's record of that key is damaged: use another key.",
    leftOut &&
      "A very slow key that few copies of the header list was not tried. To use that one, open " +
        "the volume on Linux, with bcryptsetup and its option --force.",
    tokens &&
      "The volume also has a key that needs a TPM chip, a security key or a Tang server. This " +
        "page cannot use that key, nor its PIN or passphrase.",
  ];
  return new Problem(
    lockLost ? "damaged-lock" : "wrong-secret",
    sentences.filter(Boolean).join(" "),
  );
}
