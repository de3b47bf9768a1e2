# SPDX-License-Identifier: GPL-2.0-or-later
import pytest

PASSPHRASE = b"correct horse\n"
QUICK = ("--pbkdf-force-iterations", "1000")


@pytest.fixture
def volume(cli, tmp_path):
    """A small volume that PASSPHRASE opens."""
    path = tmp_path / "vault.img"
    cli("format", path, "--size", "1M", "--sparse", *QUICK, stdin=PASSPHRASE)
    return path
