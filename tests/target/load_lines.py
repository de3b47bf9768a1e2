# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs in a guest: loads `crypt` tables, and reports what came of each. One process for all.

Standard input is a JSON list of {"line", "sectors", "device", "messages"}. Where there is a
device, the mapping is filled and that device's bytes are hashed.
"""

import errno
import fcntl
import hashlib
import json
import mmap
import os
import random
import struct
import sys

CREATE, REMOVE, SUSPEND_OR_RESUME, LOAD, STATUS, MESSAGE = 3, 4, 6, 9, 12, 14
SUSPEND, TABLE, SKIP_LOCKFS, IMA = 1 << 1, 1 << 4, 1 << 10, 1 << 19
HEADER = struct.Struct("3I IIIiIII Q 128s 129s 7x")
TARGET = struct.Struct("QQiI16s")
SPAN = 64 << 10

control = os.open("/dev/mapper/control", os.O_RDWR)


def call(command, flags=0, payload=b"", targets=0):
    buffer = bytearray(32768)
    fields = (len(buffer), HEADER.size, targets, 0, flags, 0, 0, 0, b"probe", b"")
    HEADER.pack_into(buffer, 0, 4, 0, 0, *fields)
    buffer[HEADER.size : HEADER.size + len(payload)] = payload
    fcntl.ioctl(control, 3 << 30 | HEADER.size << 16 | 0xFD << 8 | command, buffer)
    return buffer


def attempt(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


def status(flags):
    buffer = call(STATUS, flags)
    return buffer[HEADER.unpack_from(buffer)[4] + TARGET.size :].split(b"\0")[0].decode()


def load(sectors, line):
    call(LOAD, 0, TARGET.pack(0, sectors, 0, 0, b"crypt") + line.encode() + b"\0", 1)
    call(SUSPEND_OR_RESUME, SKIP_LOCKFS)


def direct(path, transfer, data):
    descriptor = os.open(path, os.O_RDWR | os.O_DIRECT)
    try:
        assert transfer(descriptor, [data], 0) == len(data)
    finally:
        os.close(descriptor)
    return hashlib.sha256(data).hexdigest()


def convert(device, size):
    """Hashes of the ciphertext of a pattern, and of what then reads back."""
    direct(device, os.pwritev, mmap.mmap(-1, SPAN))
    data = mmap.mmap(-1, size)
    data[:] = random.Random(0).randbytes(size)
    direct(node, os.pwritev, data)
    return direct(device, os.preadv, mmap.mmap(-1, SPAN)), direct(node, os.preadv, data)


def send(text):
    if text in ("suspend", "resume"):
        call(SUSPEND_OR_RESUME, SKIP_LOCKFS | (SUSPEND if text == "suspend" else 0))
    else:
        call(MESSAGE, 0, bytes(8) + text.encode() + b"\0")


def probe(line, sectors, device, messages):
    result = {"load": attempt(load, sectors, line)}
    if result["load"] != "ok":
        return result
    result |= {"table": status(TABLE), "ima": status(IMA), "status": status(0)}
    result["messages"] = [(attempt(send, text), status(TABLE)) for text in messages]
    if device:
        result["data"] = convert(device, sectors * 512)
    return result


node = f"/dev/dm-{os.minor(HEADER.unpack_from(call(CREATE))[10])}"
results = [probe(**case) for case in json.load(sys.stdin)]
call(REMOVE)
json.dump(results, sys.stdout)
