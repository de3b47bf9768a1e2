# SPDX-License-Identifier: GPL-2.0-or-later
"""The files that the page's tests put into file systems, and expect to get back.

python3 -m tests.page.trees FS FOLDER    writes them into a mounted file system, as root
"""

import ctypes
import fcntl
import os
import struct
import sys
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

FIBMAP, FIGETBSZ = 1, 2
COLLAPSE_RANGE = 8
KIB, MIB = 1 << 10, 1 << 20
FRAGMENTED = ("fragmented/one.bin", "fragmented/two.bin")
FRAGMENT = 32 * KIB
BIG_FOLDER = 300


@dataclass(frozen=True)
class Node:
    kind: str  # "folder", "file", "link" or "special"
    modified: int  # seconds since 1970; even, since FAT keeps no others
    data: bytes = b""  # a file's contents, or a link's target

    def __repr__(self):
        return f"Node({self.kind}, {self.modified}, {len(self.data)} bytes)"


@cache
def tree(fs):
    """{path: Node} for "exfat", "vfat" or "ext4". Each folder comes before what is in it."""
    noise = Random(19).randbytes
    files = {
        "readme.txt": b"Hello from Linux.\n",
        "UPPER.TXT": b"a short name\n",
        "Mixed Case, two.dots.txt": b"a long name\n",
        "thirteen.char": b"a name that just fills one of FAT's slots\n",
        "empty file": b"",
        "one block.bin": noise(4096),
        "large.bin": noise(5 * MIB + 321),
        "0123456789" * 25 + "a.txt": b"the longest name\n",
        "Документы/отчёт за год.txt": "Привет\n".encode(),
        "Документы/日本語のファイル名.txt": "こんにちは\n".encode(),
        "Документы/مرحبا.txt": "مرحبا\n".encode(),
        "Документы/café 🔑🎉.txt": "🔑\n".encode(),
        "a/b/c/d/deep.bin": noise(70_001),
    }
    files |= {name: noise(24 * FRAGMENT - 77) for name in FRAGMENTED}
    files |= {f"many/file number {i:03}.txt": b"%d\n" % i * (i % 9 == 0) for i in range(BIG_FOLDER)}
    others = {"empty folder": ("folder", b""), "a/b/empty": ("folder", b"")}
    if fs == "ext4":
        files["holes.bin"] = bytes(MIB) + noise(5000) + bytes(MIB) + noise(10) + bytes(99_999)
        others["lost+found"] = ("folder", b"")
        others["short link"] = ("link", "Документы/مرحبا.txt".encode())
        others["a/long link"] = ("link", b"../a/" * 30 + b"b/c/d/deep.bin")
    else:
        files["語" * 100 + ".txt"] = b"a name of more than 255 bytes\n"
    nodes = {}
    for path, (kind, data) in ({p: ("file", data) for p, data in files.items()} | others).items():
        for folder in reversed(Path(path).parents[:-1]):
            nodes.setdefault(str(folder), ("folder", b""))
        nodes[path] = (kind, data)
    return {
        path: Node(kind, 1_600_000_000 + 100_002 * i, data)
        for i, (path, (kind, data)) in enumerate(nodes.items())
    }


def write_in_turns(files):
    for at in range(0, max(map(len, files.values()), default=0), FRAGMENT):
        for path, data in files.items():
            with path.open("ab") as file:
                file.write(data[at : at + FRAGMENT])


def write_and_cut(files):
    """ext4 keeps each file together however it is written, so write too much and cut parts out."""
    for path, data in files.items():
        starts = range(0, len(data), FRAGMENT)
        path.write_bytes(bytes(4096).join(data[at : at + FRAGMENT] for at in starts))
        with path.open("r+b") as file:
            for at in starts[1:]:
                span = ctypes.c_long(at), ctypes.c_long(4096)
                assert ctypes.CDLL(None).fallocate(file.fileno(), COLLAPSE_RANGE, *span) == 0


def write(nodes, root, fragment=write_in_turns):
    """Make the nodes in the folder `root`. Blocks of zeros are left as holes."""
    for path, node in nodes.items():
        if node.kind == "folder":
            (root / path).mkdir(exist_ok=True)
        elif node.kind == "link":
            (root / path).symlink_to(os.fsdecode(node.data))
        elif node.kind == "special":
            os.mkfifo(root / path)
        elif path not in FRAGMENTED:
            with (root / path).open("wb") as file:
                for at in range(0, len(node.data), 4096):
                    if any(block := node.data[at : at + 4096]):
                        if at != file.tell():
                            file.seek(at)
                        file.write(block)
                file.truncate(len(node.data))
    fragment({root / path: nodes[path].data for path in FRAGMENTED if path in nodes})
    for path, node in nodes.items():
        os.utime(root / path, (node.modified, node.modified), follow_symlinks=False)


def fragments(path):
    """How many pieces the kernel says that a file lies in."""
    with path.open("rb") as file:
        size = struct.unpack("i", fcntl.ioctl(file, FIGETBSZ, bytes(4)))[0]
        asked = (struct.pack("i", i) for i in range(path.stat().st_size // size))
        blocks = [struct.unpack("i", fcntl.ioctl(file, FIBMAP, number))[0] for number in asked]
    return 1 + sum(b != a + 1 for a, b in pairwise(blocks))


if __name__ == "__main__":
    fs, root = sys.argv[1], Path(sys.argv[2])
    write(tree(fs), root, write_and_cut if fs == "ext4" else write_in_turns)
    counts = [fragments(root / path) for path in FRAGMENTED]
    least = 20 * FRAGMENT // max(FRAGMENT, os.statvfs(root).f_bsize)
    assert min(counts) >= least, f"the fragmented files have only {counts} fragments"
