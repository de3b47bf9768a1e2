# SPDX-License-Identifier: GPL-2.0-or-later
"""answer.py LINE... -- COMMAND: give a program one line for each read, as tcplay needs."""

import socket
import subprocess
import sys

split = sys.argv.index("--")
ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
for line in sys.argv[1:split]:
    ours.send(line.encode() + b"\n")
ours.shutdown(socket.SHUT_WR)
sys.exit(subprocess.run(sys.argv[split + 1 :], stdin=theirs).returncode)
