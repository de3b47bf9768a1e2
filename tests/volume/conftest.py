# SPDX-License-Identifier: GPL-2.0-or-later
import pytest

from tests.volume.support import Volume


@pytest.fixture
def blank(cli, tmp_path):
    """A volume that does not exist yet."""
    return Volume(cli, tmp_path / "volume")


@pytest.fixture
def volume(blank):
    """2 MiB of data, with bands at 0, 1, 4 and 5 MiB."""
    return blank.format()


@pytest.fixture
def file(tmp_path):
    """Make a file with the given content."""

    def make(name, content, mode=0o600):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    return make
