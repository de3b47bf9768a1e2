# SPDX-License-Identifier: GPL-2.0-or-later
"""The outcome of a command, whether it ran on the host or in a guest."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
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
    pipe = subprocess.PIPE
    with subprocess.Popen(
        words, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True
    ) as process:
        try:
            out, err = process.communicate(stdin, timeout)
        except BaseException:
            # Ctrl-C does not reach its session, and its children would work on.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)  # make deletes what it has half written
                os.killpg(process.pid, signal.SIGKILL)
            raise
    errors = err.decode(errors="replace")
    return Result(" ".join(words), process.returncode, out, errors).expect(code)
