# SPDX-License-Identifier: GPL-2.0-or-later
"""The outcome of a command, whether it ran on the host or in a guest."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self


class CommandError(Exception):
    """A command did not exit as expected."""


@dataclass(frozen=True)
class Result:
    command: str
    code: int
    raw: bytes  # standard output, undecoded
    err: str

    @property
    def out(self) -> str:
        return self.raw.decode(errors="replace")

    def expect(self, code: int | None) -> Self:
        """Raise CommandError unless the exit code is `code`. None takes any."""
        __tracebackhide__ = True
        if code is not None and self.code != code:
            raise CommandError(
                f"exit code {self.code}, not {code}, from: {self.command.strip()}\n"
                f"--- stdout\n{self.out[-4000:]}\n--- stderr\n{self.err[-8000:]}"
            )
        return self


def run(
    *args: object,
    stdin: bytes = b"",
    code: int | None = 0,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
) -> Result:
    """Run a program on the host, away from the terminal, and expect that exit code."""
    __tracebackhide__ = True
    words = [str(arg) for arg in args]
    done = subprocess.run(
        words,
        input=stdin,
        capture_output=True,
        env=env,
        cwd=cwd,
        timeout=timeout,
        start_new_session=True,
    )
    errors = done.stderr.decode(errors="replace")
    return Result(" ".join(words), done.returncode, done.stdout, errors).expect(code)
