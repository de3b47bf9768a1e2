# SPDX-License-Identifier: GPL-2.0-or-later
"""Run a script at a terminal, and answer its questions as a reader of the guides would."""

import os
import pty
import re
import sys

ANSWERS = [
    (rb"Type YES[^\n]*: $", b"YES\n"),
    (rb"(?i)passphrase[^\n]*: $", b"correct horse\n"),
]

pid, terminal = pty.fork()
if pid == 0:
    os.execvp("bash", ["bash", "-e", "-o", "pipefail", sys.argv[1]])
screen = b""
while True:
    try:
        text = os.read(terminal, 4096)
    except OSError:
        break
    sys.stdout.buffer.write(text)
    screen += text
    for question, answer in ANSWERS:
        if re.search(question, screen):
            os.write(terminal, answer)
            screen = b""
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
