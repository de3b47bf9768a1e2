# SPDX-License-Identifier: GPL-2.0-or-later
"""in_memory.py PID HEX...: print how many of the strings occur in a process's writable memory."""

import sys
from pathlib import Path

pid, needles, found = sys.argv[1], [bytes.fromhex(text) for text in sys.argv[2:]], set()
with open(f"/proc/{pid}/mem", "rb", 0) as memory:
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if line.split()[1].startswith("rw"):
            start, end = (int(number, 16) for number in line.split()[0].split("-"))
            memory.seek(start)
            data = memory.read(end - start)
            found |= {needle for needle in needles if needle in data}
print(len(found))
