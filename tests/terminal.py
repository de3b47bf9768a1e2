# SPDX-License-Identifier: GPL-2.0-or-later
"""bcryptsetup at a terminal of its own."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import termios


class Terminal:
    def __init__(self, cli, *args):
        self.master, self.slave = pty.openpty()
        self.seen, self.read_to = "", 0
        self.process = subprocess.Popen(
            [cli.path, *map(str, args)],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=self.take_control,
        )

    @staticmethod
    def take_control():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def expect(self, text):
        while text not in self.seen[self.read_to :]:
            assert select.select([self.master], [], [], 120)[0], self.seen
            self.seen += os.read(self.master, 4096).decode()
        self.read_to = self.seen.index(text, self.read_to) + len(text)

    def answer(self, prompt, reply):
        self.expect(prompt)
        os.write(self.master, reply.encode() + b"\n")

    def echoes(self):
        return bool(termios.tcgetattr(self.slave)[3] & termios.ECHO)

    def finish(self):
        return self.process.wait(120)
