# SPDX-License-Identifier: GPL-2.0-or-later
"""This machine in the place of a guest, for the demo and the benchmarks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from . import build
from .kernel import fetch
from .module import Module
from .shell import CommandError, Result, run

HOLDS_NAME = Path("/sys/module/dm_bcrypt/parameters/crypt")


class HostError(Exception):
    """This machine cannot run the module."""


class Host:
    alive = True

    def __init__(self) -> None:
        path = f"{build.userspace()}:{os.environ.get('PATH', '/usr/bin')}:/usr/sbin:/sbin"
        self._env = os.environ | {"PATH": path, "LC_ALL": "C"}

    def run(self, script: str, *, stdin: bytes = b"", timeout: float = 300) -> Result:
        """Like Guest.run."""
        command = ("bash", "-e", "-o", "pipefail", "-c", script)
        result = run(*command, stdin=stdin, code=None, env=self._env, timeout=timeout)
        return replace(result, command=script).expect(0)


@contextmanager
def module_loaded() -> Iterator[str]:
    """Have dm-bcrypt loaded, or raise HostError. Yields where the module came from."""
    _need_device_mapper()
    _need_dm_crypt()
    if Path("/sys/module/dm_bcrypt").exists():
        yield "already loaded"
        return
    try:
        origin = _load()
    except CommandError as error:
        cause = str(error).strip().splitlines()[-1]
        raise HostError(f"the module does not build or load here ({cause})") from error
    try:
        yield origin
    finally:
        run("/sbin/rmmod", "dm_bcrypt", code=None)


def _need_device_mapper() -> None:
    if os.geteuid() != 0:
        raise HostError("loading a module needs root")
    if not Path("/proc/modules").exists():
        raise HostError("this kernel loads no modules")
    run("/sbin/modprobe", "dm-mod", code=None)
    if run("/sbin/dmsetup", "targets", code=None).code != 0:
        raise HostError("this kernel has no device-mapper")


def _need_dm_crypt() -> None:
    """After `bcryptsetup accelerate on`, we would be measured against ourselves."""
    run("/sbin/modprobe", "dm-crypt", code=None)
    if HOLDS_NAME.exists() and HOLDS_NAME.read_text().strip() == "Y":
        raise HostError("dm-bcrypt stands in for dm-crypt here, which leaves no rival")


def _load() -> str:
    kernel = Path("/lib/modules", os.uname().release)
    if not (kernel / "build").exists():
        if run("/sbin/modprobe", "dm-bcrypt", code=None).code == 0:
            return "installed"
        kernel = fetch("running")
    run("/sbin/insmod", Module(kernel).build())
    return "built from this checkout"
