# SPDX-License-Identifier: GPL-2.0-or-later
"""What is said of a device that is no volume."""

import os

import pytest

from guests import shell
from tests.volume.support import MIB, noise, number


def made_by(*command, stdin=b""):
    return lambda device: shell.run(*command, device.path, stdin=stdin)


def starting_with(pieces):
    return lambda device: [device.write(at, data) for at, data in pieces.items()]


CORE_STORAGE = {8: number(1, 2) + number(16, 2), 88: b"CS"}
BITLOCKER = {0: b"\xeb\x52\x90-FVE-FS-", 510: b"\x55\xaa"}
LVM = {512: b"LABELONE" + number(1) + bytes(4) + number(32, 4) + b"LVM2 001"}
RAID = {4096: number(0xA92B4EFC, 4) + number(1, 4), 4096 + 144: number(8)}
# How to make it; the words for it; whether a scan could find a volume there.
CONTENTS = {
    "ext4": (made_by("/sbin/mkfs.ext4", "-q"), "file system (ext4)", False),
    "swap": (made_by("/sbin/mkswap", "-q"), "swap area", False),
    "table": (made_by("/sbin/sfdisk", "-q", stdin=b"2048,\n"), "partition table (dos)", True),
    "bitlocker": (starting_with(BITLOCKER), "BitLocker", False),
    "filevault": (starting_with(CORE_STORAGE), "FileVault", False),
    "apfs": (starting_with({32: b"NXSB"}), "APFS", False),
    "lvm": (starting_with(LVM), "LVM", False),
    "raid": (starting_with(RAID), "RAID", False),
    "random": (starting_with({0: noise(MIB)}), "dump --type tcrypt", True),
    "text": (starting_with({0: b"text\n" * 999}), "no known format", True),
    "blank": (starting_with({}), "is blank", False),
    "empty": (lambda device: os.truncate(device.path, 0), "is empty", False),
}


@pytest.mark.parametrize("name", CONTENTS)
def test_a_refusal_says_what_is_there(blank, name):
    make, words, may_scan = CONTENTS[name]
    blank.path.touch()
    blank.grow(8 * MIB)
    make(blank)
    for command in (["export", "-"], ["dump"], ["add-key"], ["repair"], ["erase"]):
        error = blank(*command, code=4).err.replace(str(blank.path), "")
        assert words in error and error.endswith("(not-a-volume)\n") and error.count("\n") == 1
        assert ("repair --scan" in error, "tcrypt" in error) == (may_scan, name == "random")


def test_a_file_that_is_no_header_is_not_sent_to_a_scan(volume, file):
    other = file("other", noise(8 * MIB))
    for command in (["dump", "--header"], ["header-restore", "--header-backup-file"]):
        error = volume(*command, other, code=4).err
        assert "is not a dm-bcrypt header" in error and "--scan" not in error
