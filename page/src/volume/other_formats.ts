// SPDX-License-Identifier: GPL-2.0-or-later
// Names what was chosen by mistake, from its magic bytes.
import { asString } from "../decode";
import type { Disk } from "../disk";
import { Problem } from "../problem";
import { refusal } from "./refusals";

const LUKS =
  "This is a LUKS volume, which this page cannot read. Open it on Linux, with cryptsetup.";
const BITLOCKER =
  "This is a BitLocker volume, which this page cannot read. Open it on Windows, in File Explorer.";
const plain = (name: string) =>
  `This is a disk image that is not encrypted (${name}). Open it with your computer's own tools, ` +
  "or choose the encrypted volume.";

// BitLocker To Go poses as FAT32, so it comes first; one of two GUIDs gives it away.
const SIGNATURES: [offset: number, magic: string, message: string][] = [
  [0, "LUKS\xba\xbe", LUKS],
  [3, "-FVE-FS-", BITLOCKER],
  [424, "\x3b\xd6\x67\x49\x29\x2e\xd8\x4a", BITLOCKER],
  [424, "\x3b\x4d\xa8\x92\x80\xdd\x0e\x4d", BITLOCKER],
  [3, "EXFAT   ", plain("exFAT")],
  [3, "NTFS    ", plain("NTFS")],
  [54, "FAT1", plain("FAT")],
  [82, "FAT32   ", plain("FAT")],
  [1080, "\x53\xef\x01\x00", plain("ext4")],
];

export async function notAVolume(disk: Disk): Promise<Problem> {
  const start = asString(await disk.read(0, Math.min(disk.size, 2048)));
  const found = SIGNATURES.find(([offset, magic]) => start.startsWith(magic, offset));
  return found ? new Problem("not-a-volume", found[2]) : refusal("not-a-volume");
}
