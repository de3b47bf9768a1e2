# SPDX-License-Identifier: GPL-2.0-or-later
"""One volume is the same through every way in."""

import sys

import pytest

from guests import build
from tests.fuse.guest_shell import run

READER = build.ROOT / "format-spec" / "bcrypt_reader.py"


@pytest.mark.parametrize("options", ["", "-c aes-xts-plain64 --sector-size 4096"])
def test_each_writes_in_turn_and_all_read_the_same(native, options):
    run(
        native,
        f"""
        new --size 2M {options} v.img
        size=2048
        for writer in bcrypt crypt fuse import; do
            # Each writes less than the last, so the volume ends with the work of all four.
            head -c ${{size}}K /dev/urandom >part
            dd if=part of=expected conv=notrunc status=none
            size=$((size - 500))
            if [ $writer = import ]; then
                bcryptsetup import -q -d key part v.img
            else
                bcryptsetup open -d key --backend $writer v.img v
                cat part >/dev/mapper/v
                bcryptsetup close v
            fi
            for reader in bcrypt crypt fuse; do
                bcryptsetup open -d key --backend $reader v.img v
                is "$(field v backend)" $reader
                cmp expected /dev/mapper/v
                bcryptsetup close v
            done
            bcryptsetup export -d key v.img - | cmp expected
            {sys.executable} {READER} export -d key v.img - | cmp expected
        done
        """,
    )
