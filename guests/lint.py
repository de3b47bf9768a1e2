# SPDX-License-Identifier: GPL-2.0-or-later
"""For scripts/lint: the module builds without a warning for each of Debian's kernels."""

import sys

from .build import locked
from .kernel import STOCK, fetch
from .module import Module
from .shell import CommandError

# Debian's sparse is too old for the newest kernel's headers.
FOR_SPARSE = ("6.1", "6.12")


def complaints(name: str) -> list[str]:
    try:
        module = Module(fetch(name))
        module.build()
        with locked(module.output):
            return module.complaints(module.make("C=2") if name in FOR_SPARSE else "")
    except CommandError as error:
        return [str(error)]


def main() -> int:
    status = 0
    for name in (*STOCK, "arm64"):
        if lines := complaints(name):
            print(f"Against the kernel '{name}':", *lines, sep="\n")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
