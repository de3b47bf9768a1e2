# SPDX-License-Identifier: GPL-2.0-or-later
"""A copy of the library and of its Python package, installed outside the checkout."""

import ctypes
import importlib
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from guests import build
from guests.shell import run
from tests.conftest import Cli


@dataclass(frozen=True)
class Installed:
    prefix: Path

    @property
    def library(self):
        (path,) = self.prefix.glob("lib*/**/libbcryptsetup.so.1")
        return path

    @property
    def header(self):
        return self.prefix / "include/bcryptsetup.h"

    @property
    def env(self):
        return os.environ | {
            "LD_LIBRARY_PATH": str(self.library.parent),
            "PKG_CONFIG_PATH": str(self.library.parent / "pkgconfig"),
        }

    def compile(self, output, *args):
        """Build a client with nothing from us but what pkg-config says."""
        flags = run("pkg-config", "--cflags", "--libs", "libbcryptsetup", env=self.env).out
        assert str(build.ROOT) not in flags
        run("cc", "-g", "-Wall", "-Wextra", "-Werror", "-o", output, *args, *flags.split())
        return output


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder, staging = build.userspace().parent, tmp_path_factory.mktemp("installed")
    with build.locked(folder):
        run("cmake", "--install", folder, env=os.environ | {"DESTDIR": str(staging)})
    prefix = staging / "usr/local"
    run(
        *(sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"),
        *("--target", prefix / "python", build.ROOT / "python"),
    )
    return Installed(prefix)


@pytest.fixture(scope="session")
def command(installed):
    """The installed bcryptsetup."""
    return Cli(installed.prefix / "sbin/bcryptsetup")


@pytest.fixture(scope="session")
def bcs(installed):
    """The Python package."""
    # It asks for the library by name, and so gets the one that is loaded already.
    ctypes.CDLL(installed.library)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(installed.prefix / "python")
        module = importlib.import_module("bcryptsetup")
    assert Path(module.__file__).is_relative_to(installed.prefix)
    return module


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("key").write_text("secret")


@pytest.fixture
def volume(bcs):
    """vault.img, of 1 MiB, which "secret" opens. Its context has no callbacks."""
    with bcs.Context() as context, bcs.Volume(context, "vault.img") as made:
        made.format("secret", size=1 << 20, iterations=1000)
        yield made


@pytest.fixture
def fails(bcs):
    """`with fails(STATUS):` expects that failure, with a message that is no command's."""

    def expect(status):
        def check(error):
            assert error.status == status, error
            assert " --" not in error.strerror and "`bcryptsetup" not in error.strerror
            return True

        return pytest.raises(bcs.Error, check=check)

    return expect


@pytest.fixture
def in_guest(native, installed):
    """Run a script in the guest, where the installed copy has been moved once more."""
    moved = Installed(native.shared / "moved")
    shutil.copytree(installed.prefix, moved.prefix, symlinks=True)
    setup = f"""
        export PATH={moved.prefix}/sbin:{native.shared}:$PATH PYTHONPATH={moved.prefix}/python
        export LD_LIBRARY_PATH={moved.library.parent}
        printf secret >key
    """
    return lambda script, **options: native.run(setup + script, **options)
