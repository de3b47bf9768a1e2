# SPDX-License-Identifier: GPL-2.0-or-later
"""Files that hold known cleartext, in each form that a conversion starts from."""

import os
import signal
import subprocess

from guests.shell import run
from tests.volume.support import FAST, MIB, Volume, lines, noise

CBC, XTS = "aes-cbc-essiv:sha256", "aes-xts-plain64"
SIZE = 5 * MIB + 12288


def cleartext(size=SIZE):
    """It starts as a file system would, with bytes that are plainly not random."""
    return (
        (b"cleartext " * 410)[:4096] + noise(size - 4096, seed=size) if size > 4096 else b"c" * size
    )


class Subject(Volume):
    """A file with `clear` in it. With `detached`, every verb gets --header."""

    def __init__(self, cli, folder, clear=None, detached=False):
        super().__init__(cli, folder / "data")
        self.clear = cleartext() if clear is None else clear
        self.header = folder / "header" if detached else None
        self.path.write_bytes(self.clear)

    def command(self, verb, *args):
        return [verb, self.path, *args, *(["--header", self.header] if self.header else [])]

    def __call__(self, verb, *args, keys=("one",), **options):
        __tracebackhide__ = True
        stdin = lines(*keys)
        return self.cli(*self.command(verb, *args), stdin=stdin, cwd=self.path.parent, **options)

    def encrypt(self, *args, **options):
        self("encrypt", "-q", *FAST, *args, **options)
        return self

    def make_luks(self, *args):
        self.path.unlink()
        self.path.touch()
        os.truncate(self.path, 2 * MIB + len(self.clear))
        options = ("-q", "--offset", 4096, "--pbkdf", "pbkdf2", *FAST, *args)
        run("cryptsetup", "luksFormat", *options, self.path, stdin=b"one\n")
        self.fill(self.clear)
        return self

    def fill(self, data, **options):
        """Import `data`."""
        __tracebackhide__ = True
        source = self.path.with_name("source")
        source.write_bytes(data)
        command = self.command("import", "-q")
        return self.cli(command[0], source, *command[1:], stdin=b"one\n", **options)

    def export(self, key="one", *args):
        __tracebackhide__ = True
        return self("export", "-", *args, keys=[key]).raw

    def progress(self):
        return self.json("dump").get("conversion")

    def start(self, verb, *args, keys=("one",)):
        """A slow run, returned once it has reported that some of the data is done."""
        command = self.command(verb, "-q", "--max-rate", "512K", "--progress-json", *args)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([self.cli.path, *map(str, command)], **pipes)
        process.stdin.write(lines(*keys))
        process.stdin.flush()
        while b'"done_bytes": 0,' in (line := process.stdout.readline()):
            pass
        assert line, process.stderr.read()
        return process

    def interrupt(self, verb, *args, **options):
        """Leave it half-converted, by Ctrl-C. Gives the message."""
        process = self.start(verb, *args, **options)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1].decode()
        assert process.returncode == 1, errors
        return errors
