# SPDX-License-Identifier: GPL-2.0-or-later
"""Run a script in a guest, with the functions of guest_functions.sh and the FUSE tests' own."""

import shlex
from pathlib import Path

import pytest

from tests.fuse import guest_shell

FUNCTIONS = Path(__file__).resolve().with_name("guest_functions.sh")
MIB = 1 << 20


def run(guest, script, **options):
    __tracebackhide__ = True
    return guest_shell.run(guest, f"source {shlex.quote(str(FUNCTIONS))}\n{script}", **options)


def slow(*values):
    """A case that is left to `-m slow`."""
    return pytest.param(*values, marks=pytest.mark.slow)
