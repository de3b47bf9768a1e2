# SPDX-License-Identifier: GPL-2.0-or-later
import shutil
import tempfile
from pathlib import Path

import pytest

from guests import build
from tests.conftest import Cli
from tests.convert.support import Subject


@pytest.fixture
def memory():
    """A folder in memory, where flushes cost nothing."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm", prefix="bcrypt-test."))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def plain(cli, memory):
    """A file of cleartext."""
    return Subject(cli, memory)


@pytest.fixture
def volume(plain):
    return plain.encrypt()


@pytest.fixture(scope="session")
def quick_cli():
    """Without the sanitizers, for a test that runs it hundreds of times."""
    return Cli(build.userspace() / "bcryptsetup")


@pytest.fixture(scope="session")
def released():
    return Cli(build.released())
