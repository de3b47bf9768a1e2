# SPDX-License-Identifier: GPL-2.0-or-later
"""A load that knows which of its writes were flushed. It runs inside a guest.

    write FILE LEDGER ERA   write and read FILE at random, until a file `stop` exists
    check FILE LEDGER       fail if a block is damaged, or older than the ledger says

FILE starts as zeros. Each block that is written holds its own number and a stamp, which rises with
each write and each ERA. A write enters the ledger once a flush has followed it.
"""

import mmap
import os
import random
import struct
import sys
import threading

BLOCK = 4096
LONGEST = 48  # blocks, so that requests straddle the edges of a window
THREADS = 4
ENTRY = struct.Struct("<QII")  # stamp, first block, count


def content(stamp, block):
    return struct.pack("<QQ", stamp, block) * (BLOCK // 16) if stamp else bytes(BLOCK)


def scribble(fd, ledger, blocks, stamp):
    draw = random.Random(stamp + blocks.start).randrange
    buffer, stamps, unflushed = memoryview(mmap.mmap(-1, LONGEST * BLOCK)), {}, b""
    while unflushed or not os.path.exists("stop"):
        first = draw(blocks.start, blocks.stop)
        run = range(first, min(first + draw(LONGEST) + 1, blocks.stop))
        data = buffer[: len(run) * BLOCK]
        assert os.preadv(fd, [data], first * BLOCK) == len(data)
        for block in stamps.keys() & run:
            found = bytes(data[(block - first) * BLOCK :][:BLOCK])
            assert found == content(stamps[block], block), f"block {block} reads wrongly"
        stamp += 1
        data[:] = b"".join(content(stamp, block) for block in run)
        assert os.pwrite(fd, data, first * BLOCK) == len(data)
        stamps.update(dict.fromkeys(run, stamp))
        unflushed += ENTRY.pack(stamp, first, len(run))
        if not draw(8):
            os.fdatasync(fd)
            os.write(ledger, unflushed)
            unflushed = b""


def fail_at_once(failure):
    sys.excepthook(*failure[:3])
    os._exit(1)


def write(path, ledger_path, era):
    fd = os.open(path, os.O_RDWR | os.O_DIRECT)
    ledger = os.open(ledger_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_SYNC)
    share = os.lseek(fd, 0, os.SEEK_END) // BLOCK // THREADS
    threading.excepthook = fail_at_once
    for start in range(0, THREADS * share, share):
        arguments = (fd, ledger, range(start, start + share), int(era) << 32)
        threading.Thread(target=scribble, args=arguments).start()


def check(path, ledger_path):
    """Prints the number of flushed writes."""
    with open(ledger_path, "rb") as ledger:
        entries = list(ENTRY.iter_unpack(ledger.read()))
    promised = {}
    for stamp, first, count in entries:
        promised.update(dict.fromkeys(range(first, first + count), stamp))
    with open(path, "rb", buffering=1 << 20) as file:
        for block, found in enumerate(iter(lambda: file.read(BLOCK), b"")):
            stamp = int.from_bytes(found[:8], "little")
            assert found == content(stamp, block), f"block {block} is damaged"
            assert stamp >= promised.pop(block, 0), f"block {block} has lost a flushed write"
    assert entries and not promised
    print(len(entries))


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](*sys.argv[2:])
