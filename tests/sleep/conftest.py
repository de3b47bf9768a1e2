# SPDX-License-Identifier: GPL-2.0-or-later
from pathlib import Path

import pytest

FUNCTIONS = f"source {Path(__file__).with_name('functions.sh')}\n"


@pytest.fixture
def shell_of():
    """Runs a script in a guest, after functions.sh."""
    return lambda guest: lambda script, **options: guest.run(FUNCTIONS + script, **options)


@pytest.fixture
def sh(shell_of, native):
    return shell_of(native)
