# SPDX-License-Identifier: GPL-2.0-or-later
"""How the host schedules a guest's threads."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager

SCHED_SETATTR = 314  # on x86-64; Python has no wrapper
SHORTEST_SLICE_NS = 100_000


def _set_slice(nanoseconds: int) -> None:
    """For this thread and those it starts; 0 is the default. Linux before 6.12 ignores it."""
    policy, nice = os.sched_getscheduler(0), os.nice(0)
    attributes = struct.pack("IIQiIQQQ", 48, policy, 0, nice, 0, nanoseconds, 0, 0)
    ctypes.CDLL(None).syscall(SCHED_SETATTR, 0, attributes, 0)


@contextmanager
def short_slices() -> Iterator[None]:
    """Let the processes started inside take turns quickly.

    An emulated CPU spins while it waits for another. On a busy host, the other may be waiting for
    the very core that is spinning, so each such wait costs a whole time slice.
    """
    _set_slice(SHORTEST_SLICE_NS)
    try:
        yield
    finally:
        _set_slice(0)


@contextmanager
def one_core(index: int) -> Iterator[None]:
    """Keep the processes started inside on one core, counted from the last.

    Each system call in User-Mode Linux is a switch between two host processes. On one core that
    is several times quicker, and steadier.
    """
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores, reverse=True)[index % len(cores)]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
