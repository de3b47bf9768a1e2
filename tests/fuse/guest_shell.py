# SPDX-License-Identifier: GPL-2.0-or-later
"""Run a script in a guest, with the functions of functions.sh."""

import shlex
from pathlib import Path

FUNCTIONS = Path(__file__).resolve().with_name("functions.sh")


def run(guest, script, **options):
    __tracebackhide__ = True
    return guest.run(f"source {shlex.quote(str(FUNCTIONS))}\n{script}", **options)
