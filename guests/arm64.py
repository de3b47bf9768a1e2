# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian 13 for arm64, unpacked into a folder, and our programs built for it.

The folder is the compiler's sysroot, qemu-user's library path, and the arm64 guest's system.
"""

import functools
from pathlib import Path

from .build import BUILD, JOBS, ROOT, locked
from .debian import cached_root, run_on
from .shell import run

RELEASE = "trixie"
CPU = "neoverse-n1"
COMMANDS = """
    base-files bash busybox-static coreutils dash diffutils dmsetup grep keyutils kmod mount sed
    util-linux
"""
PROGRAMS = ("bcryptsetup", "bcrypt-stress", "bench-once", "engine-check", "engine-residue")


@functools.cache
def root() -> Path:
    building = run(ROOT / "scripts/deps", "--list", "build").out.split()
    libraries = [name for name in building if name.endswith("-dev")]
    return cached_root([RELEASE], " ".join([*COMMANDS.split(), *libraries]), foreign="arm64").path


@functools.cache
def userspace() -> Path:
    """Build PROGRAMS and return their folder."""
    folder, sysroot = BUILD / "arm64", root()
    script = f"""
        export PKG_CONFIG_LIBDIR=$3/usr/lib/aarch64-linux-gnu/pkgconfig:$3/usr/share/pkgconfig
        export PKG_CONFIG_SYSROOT_DIR=$3
        export PKG_CONFIG=/usr/bin/pkg-config  # the sysroot has one too, for arm64
        cmake --fresh -S "$1" -B "$2" -G Ninja -DWERROR=ON -DCMAKE_SYSTEM_NAME=Linux \
            -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
            -DCMAKE_SYSROOT="$3"
        cmake --build "$2" --parallel {JOBS} --target {" ".join(PROGRAMS)}
    """
    with locked(folder):
        run_on(RELEASE, "sh", "-ec", script, "sh", ROOT, folder, sysroot, shared=[ROOT, sysroot])
    return folder / "bin"


def command(program: str) -> list[object]:
    """The words that run one of PROGRAMS on this machine."""
    return ["qemu-aarch64", "-cpu", CPU, "-L", root(), userspace() / program]
