// SPDX-License-Identifier: GPL-2.0-or-later
// Names what a volume holds when it is nothing that this page reads.
import { Problem } from "../problem";
import { unsupported } from "./damage";
import { Fields, type Source } from "./source";

/** The first that matches counts: NTFS and BitLocker end their first sector as an MBR does. */
const SIGNATURES: [name: string, at: number, signature: string][] = [
  ["an NTFS file system", 3, "NTFS    "],
  ["a BitLocker volume", 3, "-FVE-FS-"],
  ["a LUKS volume", 0, "LUKS\xba\xbe"],
  ["an XFS file system", 0, "XFSB"],
  ["a SquashFS file system", 0, "hsqs"],
  ["a Btrfs file system", 65600, "_BHRfS_M"],
  ["an F2FS file system", 1024, "\x10\x20\xf5\xf2"],
  ["an HFS+ file system", 1024, "H+\x00\x04"],
  ["an APFS file system", 32, "NXSB"],
  ["an ISO 9660 file system", 32769, "CD001"],
  ["a UDF file system", 32769, "BEA01"],
  ["an LVM physical volume", 512, "LABELONE"],
  ["swap space", 4086, "SWAPSPACE2"],
  ["a partition table", 510, "\x55\xaa"],
];

export async function otherContents(source: Source): Promise<Problem> {
  const start = new Fields(await source.read(0, Math.min(source.size, 68 << 10)));
  const known = SIGNATURES.find(([, at, signature]) => start.has(at, signature));
  if (known) return unsupported(`The volume holds ${known[0]}`);
  return new Problem(
    "no-file-system",
    "The key is right, but the volume holds no exFAT, FAT or ext4 file system. If you chose a " +
      "header file, it may be another volume's, or out of date. Otherwise check the volume on Linux.",
  );
}
