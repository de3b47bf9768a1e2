# SPDX-License-Identifier: GPL-2.0-or-later
"""Linux 7.3 warns once if it wakes with a frozen file system, even after a bare fsfreeze.

It leaves that frozen, as it should. So during a sleep, these tests keep the kernel's log from the
console, where any warning fails a test, and check it for all other faults themselves.
"""

import re

from guests.guest import FAULT

QUIET, LOUD = "dmesg --console-level 1\n", "dmesg --console-level 7\n"


def faults(log):
    known = re.compile(r"WARNING: fs/super\.c:\d+ at thaw_super_locked")
    return [line for line in log.splitlines() if FAULT.search(line) and not known.search(line)]
