# SPDX-License-Identifier: GPL-2.0-or-later
import os

import pytest

from guests.shell import run


@pytest.fixture
def plan(bin_dir, tmp_path):
    def for_devices(text, *devices, code=0):
        (tmp_path / "tab").write_text(text)
        env = os.environ | {"BCRYPTTAB": str(tmp_path / "tab")}
        return run(bin_dir / "initramfs-plan", *devices, env=env, code=code)

    return for_devices
