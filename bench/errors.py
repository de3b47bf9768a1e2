# SPDX-License-Identifier: GPL-2.0-or-later
"""How the benchmarks and the demo end when they cannot go on."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from guests import CommandError, GuestError


class BenchError(Exception):
    """The benchmark cannot run as asked."""


@contextmanager
def errors_reported(program: str) -> Iterator[None]:
    """Exit with a message on an error. A signal unwinds as Ctrl-C does, so all is taken down."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        yield
    except (BenchError, CommandError, GuestError, OSError) as error:
        sys.exit(f"{program}: {error}")
    except KeyboardInterrupt:
        sys.exit(f"{program}: interrupted")
