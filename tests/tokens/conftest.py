# SPDX-License-Identifier: GPL-2.0-or-later
import pytest

from tests.tokens.tpm_keys import PASSPHRASE, QUICK, Vault


@pytest.fixture
def volume(cli, tmp_path):
    """A small volume that PASSPHRASE opens."""
    path = tmp_path / "vault.img"
    cli("format", path, "--size", "1M", "--sparse", *QUICK, stdin=PASSPHRASE)
    return path


@pytest.fixture
def vault(cli, volume, tpm):
    return Vault(cli, volume, tpm)
