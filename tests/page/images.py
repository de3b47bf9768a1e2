# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes and changes images of file systems, and has the page's code read them under Node."""

import hashlib
import json
import os
import struct
from pathlib import Path

from guests.shell import run
from tests.page import trees

HERE = Path(__file__).parent


class Reading:
    """What read_image.ts found."""

    def __init__(self, report):
        self.report = report
        self.entries = {entry["path"]: entry for entry in report["entries"] if entry["path"]}
        self.bytes_read = sum(length for _, length in report["reads"])

    def differences(self, tree):
        """The paths that are missing, extra, unreadable or not as in `tree`."""
        assert "problem" not in self.report
        wanted = {
            path: (node.kind, node.modified * 1000, digest(node.data), None)
            for path, node in tree.items()
        }
        found = {
            path: (entry["kind"], entry.get("modified"), entry["sha256"], entry.get("problem"))
            for path, entry in self.entries.items()
        }
        return {path for path in wanted | found if wanted.get(path) != found.get(path)}


def digest(data):
    return hashlib.sha256(data).hexdigest()


def node(script, *args, zone="UTC"):
    return json.loads(run("node", script, *args, env=os.environ | {"TZ": zone}, timeout=1200).out)


def reader(bundle):
    script = bundle(HERE / "read_image.ts")
    return lambda image, *limit, zone="UTC": Reading(node(script, image, *limit, zone=zone))


def tool(name, *args, **options):
    return run(f"/usr/sbin/{name}", *args, **options)


def blank(image, size):
    with image.open("wb") as file:
        file.truncate(size)
    return image


def make_ext(image, tree, options, size=32 << 20):
    folder = image.with_suffix(".files")
    folder.mkdir()
    trees.write(tree, folder)
    tool("mke2fs", "-qF", *options.split(), "-d", folder, blank(image, size))
    return image


def debugfs(image, *commands):
    result = tool("debugfs", "-w", "-f", "-", image, stdin="\n".join(commands).encode())
    assert len(result.err.splitlines()) == 1, result.err  # its version; it exits with 0 regardless
    return result.out


def peek(image, offset, layout):
    with image.open("rb") as file:
        file.seek(offset)
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def poke(image, offset, layout, *values):
    with image.open("r+b") as file:
        file.seek(offset)
        file.write(struct.pack(f"<{layout}", *values))


class Exfat:
    """Finds an exFAT file by a name of 15 characters at most that no other has."""

    def __init__(self, image):
        self.image = image
        table, _, heap, self.count, self.root, sector, cluster = peek(image, 80, "5I8x2B")
        self.table, self.heap, self.cluster = table << sector, heap << sector, 1 << sector + cluster

    def entry(self, name):
        return self.image.read_bytes().index(b"\xc1\0" + name.encode("utf-16-le") + b"\0\0") - 64

    def first(self, name):
        return peek(self.image, self.entry(name) + 52, "I")[0]

    def change(self, name, offset, layout, *values):
        """Change a field of the entry, and keep its checksum right."""
        at = self.entry(name)
        poke(self.image, at + offset, layout, *values)
        (slots,) = peek(self.image, at, "96s")
        total = 0
        for byte in slots[:2] + slots[4:]:
            total = ((total << 15 | total >> 1) + byte) & 0xFFFF
        poke(self.image, at + 2, "H", total)

    def mend_boot_checksum(self):
        sector = 1 << peek(self.image, 108, "B")[0]
        (region,) = peek(self.image, 0, f"{11 * sector}s")
        total = 0
        for byte in region[:106] + region[108:112] + region[113:]:
            total = ((total << 31 | total >> 1) + byte) & 0xFFFFFFFF
        poke(self.image, len(region), f"{sector // 4}I", *[total] * (sector // 4))

    def set_first(self, name, cluster):
        self.change(name, 52, "I", cluster)

    def link(self, cluster, following):
        poke(self.image, self.table + 4 * cluster, "I", following & 0xFFFFFFFF)


class Fat12:
    """Finds a FAT file by a name that fits 8.3."""

    def __init__(self, image):
        self.image = image
        sector, cluster, reserved = peek(image, 11, "HBH")
        self.table, self.cluster = reserved * sector, cluster * sector

    def entry(self, name):
        base, _, extension = name.upper().partition(".")
        return self.image.read_bytes().index(f"{base:8}{extension:3}".encode())

    def first(self, name):
        return peek(self.image, self.entry(name) + 26, "H")[0]

    def set_first(self, name, cluster):
        poke(self.image, self.entry(name) + 26, "H", cluster)

    def link(self, cluster, following):
        at, shift = self.table + cluster * 3 // 2, cluster % 2 * 4
        kept = peek(self.image, at, "H")[0] & ~(0xFFF << shift)
        poke(self.image, at, "H", kept | (following & 0xFFF) << shift)
