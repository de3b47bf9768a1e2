# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds of the userspace programs, under build/. Each is brought up to date once per process."""

import fcntl
import functools
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .shell import run

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
INSTALLED_PACKAGES = Path("/var/lib/dpkg/status")
RELEASED = "8e630f0"  # the commit of release 1.0.0
JOBS = len(os.sched_getaffinity(0))

FLAVOURS = {
    "plain": (BUILD, ["-DWERROR=ON"]),  # scripts/lint uses this one too
    "asan": (BUILD / "asan", ["-DSANITIZE=ON"]),
    "portable": (BUILD / "portable", ["-DPORTABLE=ON", "-DCMAKE_BUILD_TYPE=MinSizeRel"]),
    "fuzz": (BUILD / "fuzz", ["-DFUZZ=ON", "-DCMAKE_C_COMPILER=clang"]),
}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a build folder, and keep other test workers out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@functools.cache
def userspace(flavour: str = "plain") -> Path:
    """Build one of FLAVOURS and return the folder of its programs."""
    folder, options = FLAVOURS[flavour]
    # A guest's host has built them. CMake would also use io_uring, and crash User-Mode Linux 6.12.
    if "GUEST_DIR" in os.environ:
        return folder / "bin"
    with locked(folder):
        # CMake remembers what it found of compilers, libraries and tools.
        stamp = folder / ".configured"
        setting = f"{ROOT} {options} {hashlib.sha256(INSTALLED_PACKAGES.read_bytes()).hexdigest()}"
        if not stamp.exists() or stamp.read_text() != setting:
            stamp.unlink(missing_ok=True)
            run("cmake", "--fresh", "-S", ROOT, "-B", folder, "-G", "Ninja", *options)
            stamp.write_text(setting)
        run("cmake", "--build", folder, "--parallel", JOBS)
    return folder / "bin"


@functools.cache
def page() -> Path:
    """Build open-volume.html, and return its path."""
    run(ROOT / "scripts/page")
    return BUILD / "share/open-volume.html"


@functools.cache
def released() -> Path:
    """Build the released bcryptsetup from this repository's history, and return its path."""
    folder = BUILD / "released"
    program = folder / "build/bin/bcryptsetup"
    with locked(folder):
        if not program.exists():
            run("git", "-C", ROOT, "archive", "--output", folder / "source.tar", RELEASED)
            run("tar", "-xf", folder / "source.tar", "-C", folder)
            options = ["-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug"]
            run("cmake", "--fresh", "-S", folder, "-B", folder / "build", *options)
            run("cmake", "--build", folder / "build", "--parallel", JOBS, "--target", "bcryptsetup")
    return program
