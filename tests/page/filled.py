# SPDX-License-Identifier: GPL-2.0-or-later
"""Containers that bcryptsetup made, and that Linux filled through our module.

    @pytest.mark.parametrize("name", filled.NAMES)
    def test_it(name):
        volume = filled.volume(name)
        ...  # open volume.container with filled.PASSPHRASE, and compare with volume.tree

`tree` is {path: Node}, with a node for each folder, file and link but the root: see trees.py.
The files are shared by all tests, so change only copies. The first call boots a guest, unless they
were already made from the same sources.

FAT's times have no zone. They were written in UTC, so they match only for a reader in UTC.
"""

import hashlib
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import guests
from guests import build
from guests.debian import once
from tests.page import trees

PASSPHRASE = "correct horse"
PBKDF2 = "--pbkdf-force-iterations 1000"
ARGON2 = "--pbkdf argon2id --pbkdf-force-iterations 4 --pbkdf-memory 8192 --pbkdf-parallel 2"
OPTIONS = {
    "exfat": PBKDF2,
    "vfat": f"{PBKDF2} --cipher aes-xts-plain64",
    "ext4": f"{ARGON2} --cipher aes-xts-plain64 --sector-size 4096",
}
NAMES = tuple(OPTIONS)
MOUNT_OPTIONS = {"exfat": "iocharset=utf8", "vfat": "utf8,tz=UTC", "ext4": "defaults"}


@dataclass(frozen=True)
class Volume:
    container: Path  # its label is its name
    cleartext: Path  # from `bcryptsetup export`
    tree: dict


def volume(name):
    return Volume(folder() / f"{name}.img", folder() / f"{name}.clear", trees.tree(name))


def fill(fs, device):
    """A guest's commands that write trees.tree(fs) into the file system on a device."""
    return f"""
        mkdir -p mnt
        mount -t {fs} -o {MOUNT_OPTIONS[fs]} {device} mnt
        PYTHONUTF8=1 PYTHONPATH={build.ROOT} python3 -B -m tests.page.trees {fs} mnt
        umount mnt
    """


@cache
def folder():
    sources = [Path(__file__), Path(trees.__file__), build.userspace() / "bcryptsetup"]
    sources += [build.BUILD / "lib/libbcryptsetup.so", *sorted(build.ROOT.glob("kernel/**/*.[ch]"))]
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return once(build.BUILD / "filled", key, make)


def make(destination):
    with guests.boot("native") as guest:
        for fs, options in OPTIONS.items():
            guest.run(f"""
                modprobe dm-bcrypt
                printf %s '{PASSPHRASE}' >key
                bcryptsetup format -d key --size 16M --label {fs} --fs {fs} {options} {fs}.img
                bcryptsetup open -d key {fs}.img filled
                [ "$(dmsetup table filled | cut -d' ' -f3)" = bcrypt ]
                {fill(fs, "/dev/mapper/filled")}
                bcryptsetup close filled
                bcryptsetup export -d key {fs}.img {fs}.clear
                install -m 644 {fs}.img {fs}.clear {guest.shared}
            """)
        guest.check_log()
        shutil.copytree(guest.shared, destination)
