# SPDX-License-Identifier: GPL-2.0-or-later
"""A volume in a file, driven through the real binary and damaged from outside."""

import json
import os
import random
import re

from tests.spec.support import MIB, change_headers, set_bytes, sha256

HEADER, LOCK, BAND_USED = 12288, 4096, 274432
FAST = ("--pbkdf-force-iterations", "1000")
SEQUENCE, VOLUME_SIZE, WIPES = 128, 136, 320


def lines(*secrets):
    return b"".join((s if isinstance(s, bytes) else s.encode()) + b"\n" for s in secrets)


def unexpected(errors):
    """Standard error, less what `format` and `add-key` say of each success with a test's key."""
    usual = (
        "made a volume on |nobody can open it |added key slot |warning: the new passphrase has few"
    )
    return re.sub(rf"(?m)^bcryptsetup: ({usual}).*\n", "", errors)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def number(value, size=8):
    return value.to_bytes(size, "little")


def put(offset, data):
    """A change for forge()."""
    return lambda header: header.__setitem__(slice(offset, offset + len(data)), data)


# Changes that leave a header within the rules, so that only the MAC stands in their way.
PLAUSIBLE = [
    put(224, number(3 * MIB) + number(MIB) * 2),
    put(256, number(8)),
    put(264, number(4096, 4)),
    put(274, number(3, 2) + bytes(4)),
    put(280, number(16, 2)),
    put(284, number(1, 4)),
    put(320, number(6 * MIB) + number(MIB)),
]


def read(path, offset, size):
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


class Volume:
    """Its first passphrase is "one". Calling it runs a verb, with `keys` as the lines of input."""

    def __init__(self, cli, path):
        self.cli, self.path = cli, path

    def __call__(self, verb, *args, keys=("one",), **options):
        __tracebackhide__ = True
        return self.cli(verb, self.path, *args, stdin=lines(*keys), **options)

    def format(self, *args, size="2M", key="one"):
        self("format", "--size", size, *FAST, *args, keys=[key])
        return self

    def add(self, new, *args, key="one", **options):
        __tracebackhide__ = True
        return self("add-key", *FAST, *args, keys=[key, new], **options)

    def json(self, verb, *args, key="one", **options):
        __tracebackhide__ = True
        return json.loads(self(verb, "--json", *args, keys=[key], **options).out)

    def unlocked(self, *args, key="one"):
        return self.json("dump", "--dump-volume-key", *args, key=key)

    def slot_of(self, key, *args):
        """The slot that a secret opens; None if it is refused as wrong."""
        result = self("list-keys", "--json", *args, keys=[key], code=None)
        assert result.code in (0, 2), result.err
        if result.code:
            return None
        (slot,) = [row["slot"] for row in json.loads(result.out) if row["given"]]
        return slot

    def health(self):
        return [band["state"] for band in self.json("check", code=None)["bands"]]

    def offsets(self):
        return [band["offset_bytes"] for band in self.json("dump")["bands"]]

    def band(self, offset):
        return read(self.path, offset, MIB)

    def write(self, offset, data):
        set_bytes(self.path, offset, data)

    def flip(self, offset):
        self.write(offset, bytes([read(self.path, offset, 1)[0] ^ 0x55]))

    def forge(self, change, offsets=None):
        change_headers(self.path, change, offsets or self.offsets())

    def grow(self, size):
        os.truncate(self.path, self.path.stat().st_size + size)

    def digest(self):
        return sha256(self.path)

    def locks(self, offset=0):
        field = self.band(offset)[HEADER:BAND_USED]
        return [field[at : at + LOCK] for at in range(0, len(field), LOCK)]

    def add_and_locate(self, new):
        """Add a key, and return where in a band its lock lies."""
        before = self.locks()
        self.add(new)
        (position,) = [i for i, lock in enumerate(self.locks()) if lock != before[i]]
        return HEADER + position * LOCK

    def split(self, lone):
        """Make a conflict: the band at `lone` has lost the key "two", and the others "three"."""
        self.add("two")
        self.add("three")
        start = self.path.read_bytes()
        self("remove-key", keys=["two"])
        side = self.band(lone)
        self.path.write_bytes(start)
        self("remove-key", keys=["three"])
        self.write(lone, side)

    def preload(self, library, **settings):
        """An environment that loads one of this folder's traps."""
        return {
            "LD_PRELOAD": self.cli.path.parent / f"{library}.so",
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        } | {f"{library}_{name}".upper(): value for name, value in settings.items()}

    def trap(self, **settings):
        """An environment in which iotrap.c watches this file."""
        return self.preload("iotrap", file=self.path, **settings)
