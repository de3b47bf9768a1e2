# SPDX-License-Identifier: GPL-2.0-or-later
"""Volumes for the tests of the page's interface. mke2fs fills them, so they need no guest."""

import struct
import zlib

from guests import build
from guests.shell import run
from tests.page.images import debugfs
from tests.page.user import User

PASSPHRASE = "correct horse"
FAST = ("--pbkdf-force-iterations", 1000)


def bcryptsetup(*args, more=""):
    """Answers with PASSPHRASE, and then with `more`."""
    stdin = f"{PASSPHRASE}\n{more}".encode()
    return run(build.userspace() / "bcryptsetup", "-q", *args, stdin=stdin).out


def write_tree(root, files):
    """`files` maps paths to their bytes, or to None for a folder."""
    root.mkdir()
    for name, content in files.items():
        path = root / name
        (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
        if content is not None:
            path.write_bytes(content)
    return root


def make_image(tree, mib=8, inodes=2048):
    """Without checksums, so that a test can edit it."""
    image = tree.with_suffix(".ext4")
    options = ("-t", "ext4", "-b", 4096, "-N", inodes, "-O", "^metadata_csum,^has_journal")
    run("/sbin/mke2fs", "-q", *options, "-d", tree, image, f"{mib}M")
    debugfs(image, "rmdir lost+found")
    return image


def encrypt(image, volume, *options, header=None):
    detached = ("--header", header) if header else ()
    size = image.stat().st_size // 512
    bcryptsetup("format", volume, "--size", size, "--sparse", *FAST, *detached, *options)
    bcryptsetup("import", image, volume, *detached)
    return volume


def opened(browser, page_url, volume, script="", **options):
    """A user who has unlocked it. `script` runs in the page first."""
    user = User(browser, page_url, **options)
    user.js(script)
    user.choose(volume)
    user.unlock(PASSPHRASE)
    return user


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    rows = b"".join(b"\0" + bytes([y * 255 // height, 120, 200]) * width for y in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks
