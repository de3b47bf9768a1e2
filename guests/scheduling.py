# SPDX-License-Identifier: GPL-2.0-or-later
"""How the host schedules a guest's threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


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
