# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tests of `bcryptsetup accelerate` share."""

import json
import shutil
from pathlib import Path

from guests import build
from guests.module import Module

RULE = "/etc/modprobe.d/bcryptsetup-accelerate.conf"


def install(guest):
    """Give it the helpers, and a /boot, modules and modprobe.d that its next reset takes away."""
    helpers = guest.shared / "bcryptsetup"
    helpers.mkdir()
    for name in ("images.sh", "rebuild", "survey"):
        Path(shutil.copy(build.userspace().parent / f"system/initramfs-{name}", helpers)).chmod(
            0o755
        )
    guest.run(
        f"""
        cp -a /lib/modules/$(uname -r) modules
        for folder in /boot /etc/modprobe.d /lib/modules /usr/local/libexec; do
            mkdir -p $folder
            mount -t tmpfs -o mode=755 private $folder
        done
        mv modules /lib/modules/$(uname -r)
        cp -r {helpers} /usr/local/libexec
        [ ! -e /sys/module/dm_crypt ] || rmmod dm_crypt
        """
    )


def released_module(kernel):
    return (
        Module(kernel.folder, Path(__file__).with_name("released")).build().with_stem("dm-bcrypt")
    )


def status(system):
    """The report of a guest, a root or a machine."""
    result = system.run("bcryptsetup accelerate status --json")
    return json.loads(getattr(result, "out", result))


def servers(rows):
    """Who serves each of the report's mappings or kernels."""
    return {row.get("name") or row["release"]: row["served_by"] for row in rows}
