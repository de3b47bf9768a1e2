# SPDX-License-Identifier: GPL-2.0-or-later
"""The guards between a benchmark and a user's own disks."""

import errno
import fcntl
import os
import shutil
import struct
import sys
from pathlib import Path

from .errors import BenchError

BLKSSZGET = 0x1268


def check_folder(folder: Path, size: int) -> None:
    if not folder.is_dir():
        raise BenchError(f"{folder}: not a folder; --dir takes one on the disk to measure")
    free = shutil.disk_usage(folder).free
    if free < size * 1.1:
        raise BenchError(f"{folder}: only {free >> 20} MiB free; make room or lower --size")


def check_device(device: Path, size: int) -> None:
    """Refuse what is no block device, is in use, or is too small."""
    if not device.is_block_device():
        raise BenchError(f"{device}: not a block device; for a folder, use --dir")
    try:
        # Mounts, swap, device-mapper and RAID all claim a device, and its disk, exclusively.
        descriptor = os.open(device, os.O_RDONLY | os.O_EXCL)
    except OSError as error:
        cause = (
            "in use; unmount or close it first" if error.errno == errno.EBUSY else error.strerror
        )
        raise BenchError(f"{device}: {cause}") from error
    actual = os.lseek(descriptor, 0, os.SEEK_END)
    [block_size] = struct.unpack("i", fcntl.ioctl(descriptor, BLKSSZGET, bytes(4)))
    os.close(descriptor)
    if loop := _loop_on(device):
        raise BenchError(f"{device}: in use by {loop}; detach that first")
    if block_size != 512:
        raise BenchError(f"{device}: its blocks are {block_size} bytes, and the suites need 512")
    if actual < size:
        raise BenchError(f"{device}: holds only {actual >> 20} MiB; lower --size")


def confirm_overwrite(device: Path, size: int) -> None:
    if not sys.stdin.isatty():
        raise BenchError(f"{device}: overwriting it needs a typed YES; run this on a terminal")
    print(f"This destroys the data on {device}: its first {size >> 20} MiB are overwritten.")
    print("Type YES to go on: ", end="", flush=True)
    if sys.stdin.readline().strip() != "YES":
        raise BenchError(f"{device}: not confirmed, so nothing was written")


def _loop_on(device: Path) -> str | None:
    """A loop device makes no claim, so look for one on the device, its disk or its partitions."""
    ours = _sysfs(device)
    for backing in Path("/sys/block").glob("loop*/loop/backing_file"):
        path = Path(backing.read_text().rstrip("\n"))
        if path.is_block_device():
            theirs = _sysfs(path)
            if theirs.is_relative_to(ours) or ours.is_relative_to(theirs):
                return f"/dev/{backing.parts[3]}"
    return None


def _sysfs(device: Path) -> Path:
    number = device.stat().st_rdev
    return Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
