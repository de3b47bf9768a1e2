# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's FUSE drivers for exFAT and FAT, of either release, whichever this machine has."""

import functools
import shutil
from pathlib import Path

from guests import build, debian
from guests.shell import run

ARCHIVE = build.ROOT / "scripts/archive"
PROGRAMS = ("usr/sbin/mount.exfat-fuse", "usr/bin/grub-mount")
PACKAGES = {
    "bookworm": "exfat-fuse grub-common libc6 libfuse2",
    "trixie": "exfat-fuse grub-common libc6 libfuse3-4",
}
LIBRARIES = ("usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu")
DEVMAPPER = "libdevmapper1.02.1 libudev1 libselinux1 libpcre2-8-0 libcap2"  # for grub-mount


@functools.cache
def drivers(release):
    """A folder for the PATH. Unpacking them keeps GRUB's package off this machine."""
    packages = f"{PACKAGES[release]} {DEVMAPPER}".split()

    def unpack(folder):
        for name in ("drivers", "loaders"):
            (folder / name).mkdir(parents=True)
        run(ARCHIVE, "download", release, *packages, cwd=folder)
        for package in folder.glob("*.deb"):
            run("dpkg-deb", "--extract", package, folder)
            package.unlink()
        libraries = ":".join(str(folder / path) for path in LIBRARIES)
        for program in map(Path, PROGRAMS):
            # The release's own loader runs it, under the name that its process would have.
            loader = folder / "loaders" / program.name
            shutil.copy(next(folder.glob("**/x86_64-linux-gnu/ld-linux-x86-64.so.2")), loader)
            script = folder / "drivers" / program.name
            start = f"{loader} --library-path {libraries} {folder / program}"
            script.write_text(f'#!/bin/sh\nexec {start} "$@"\n')
            script.chmod(0o755)

    key = " ".join(run(ARCHIVE, "field", release, name, "Version").out for name in packages[:2])
    return debian.once(build.BUILD / f"drivers-{release}", key, unpack) / "drivers"
