# SPDX-License-Identifier: GPL-2.0-or-later
"""exfat_loop.py IMAGE: make the first folder of an exFAT root lead back to the root."""

import struct
import sys

with open(sys.argv[1], "r+b") as image:
    heap, root, sector_shift, cluster_shift = struct.unpack("<88xI4xI8xBB", image.read(110))
    start = (heap + ((root - 2) << cluster_shift)) << sector_shift
    image.seek(start)
    entries = bytearray(image.read(4096))
    at = 32 * entries[::32].index(0x85)
    struct.pack_into("<I", entries, at + 32 + 20, root)
    checksum = 0
    for byte in entries[at : at + 2] + entries[at + 4 : at + 32 * (entries[at + 1] + 1)]:
        checksum = ((checksum >> 1 | checksum << 15) + byte) & 0xFFFF
    struct.pack_into("<H", entries, at + 2, checksum)
    image.seek(start)
    image.write(entries)
