# SPDX-License-Identifier: GPL-2.0-or-later
import sys
from types import SimpleNamespace

import pytest

from guests import shell
from tests.spec.support import READER, bcrypt_reader


@pytest.fixture
def reader(capfd):
    """The Python reader, called like `cli`. It runs in this process, which is much quicker."""

    def call(*args, code=0):
        __tracebackhide__ = True
        status = bcrypt_reader.main([str(arg) for arg in args])
        out, err = capfd.readouterr()
        assert code in (None, status), err
        return SimpleNamespace(code=status, out=out, err=err)

    return call


@pytest.fixture
def reader_process():
    """The Python reader as a user runs it, for pipes."""

    def call(*args, stdin=b"", code=0):
        __tracebackhide__ = True
        return shell.run(sys.executable, READER, *args, stdin=stdin, code=code, timeout=120)

    return call
