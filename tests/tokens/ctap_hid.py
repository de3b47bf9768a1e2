# SPDX-License-Identifier: GPL-2.0-or-later
"""In a guest: make the authenticators of ctap.py into /dev/hidrawN, through /dev/uhid.

    ctap_hid.py ORDERS REPLIES

Both are FIFOs. An order is a line of JSON with a key's name and the settings to change, among
which `plugged` is one. The reply has all of that key's settings, and its `path`.
"""

import json
import os
import select
import struct
import sys
import time
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

from ctap import Authenticator, Status, Untouched

UHID_OUTPUT, UHID_CREATE2, UHID_INPUT2 = 6, 11, 12
BUS_USB = 3
REPORT = 64
# FIDO's usage page, with one report of 64 bytes in each direction.
DESCRIPTOR = bytes.fromhex(
    "06d0f1 0901 a101  0920 1500 26ff00 7508 9540 8102  0921 1500 26ff00 7508 9540 9102  c0"
)
INIT, CBOR, CANCEL, KEEPALIVE, ERROR = 0x86, 0x90, 0x91, 0xBB, 0xBF
INVALID_COMMAND, CHANNEL_BUSY = b"\x01", b"\x06"
NEEDS_TOUCH = b"\x02"
HAS_CBOR = 0x04


class Device:
    def __init__(self):
        self.key = Authenticator()
        self.uhid = self.path = None

    def fileno(self):
        return self.uhid

    def plug(self):
        serial = os.urandom(8).hex()
        self.key.power_on()
        self.waiting = None  # the channel whose request waits for a touch
        self.uhid = os.open("/dev/uhid", os.O_RDWR)
        names = (b"Software security key", b"", serial.encode())
        event = struct.pack("=I128s64s64sHH16x", UHID_CREATE2, *names, len(DESCRIPTOR), BUS_USB)
        os.write(self.uhid, event + DESCRIPTOR)
        while not self.path:
            time.sleep(0.005)
            for node in Path("/dev").glob("hidraw*"):
                if serial in Path("/sys/class/hidraw", node.name, "device/uevent").read_text():
                    self.path = str(node)

    def unplug(self):
        os.close(self.uhid)
        self.uhid = self.path = None

    def obey(self, plugged=None, **settings):
        self.key.state = replace(self.key.state, **settings)
        if plugged is not None and plugged != bool(self.path):
            self.plug() if plugged else self.unplug()
        return asdict(self.key.state) | {"path": self.path}

    def send(self, channel, command, data):
        reports = [channel + bytes([command]) + len(data).to_bytes(2) + data[: REPORT - 7]]
        for number, start in enumerate(range(REPORT - 7, len(data), REPORT - 5)):
            reports.append(channel + bytes([number]) + data[start : start + REPORT - 5])
        for report in reports:
            os.write(self.uhid, struct.pack("=IH64s", UHID_INPUT2, REPORT, report))

    def receive(self):
        event = os.read(self.uhid, 8192)
        if struct.unpack_from("=I", event)[0] != UHID_OUTPUT or self.key.state.hangs:
            return
        report = event[5 : 5 + REPORT]  # after the report's number
        if report[4] & 0x80:
            self.head, self.data = report[:7], report[7:]
        else:
            self.data += report[5:]
        channel, command, size = struct.unpack(">4sBH", self.head)
        if len(self.data) >= size:
            self.serve(channel, command, self.data[:size])

    def serve(self, channel, command, data):
        state = self.key.state
        if command == CANCEL:
            if channel == self.waiting:
                state.cancelled += 1
                self.waiting = None
                self.send(channel, CBOR, bytes([Status.KEEPALIVE_CANCEL]))
        elif self.waiting:
            self.send(channel, ERROR, CHANNEL_BUSY)
        elif command == INIT:
            abilities = 0 if state.version == "U2F_V2" else HAS_CBOR
            self.send(channel, INIT, data + os.urandom(4) + bytes([2, 1, 0, 0, abilities]))
        elif command != CBOR:
            self.send(channel, ERROR, INVALID_COMMAND)
        else:
            try:
                self.send(channel, CBOR, self.key.answer(data))
            except Untouched:
                self.waiting = channel
                self.send(channel, KEEPALIVE, NEEDS_TOUCH)
                if state.user == "unplug":
                    self.unplug()


def main(orders, replies):
    devices = defaultdict(Device)
    while True:
        plugged = [device for device in devices.values() if device.path]
        # Orders come last, so that a reply counts all that was sent to a key before.
        ready = select.select([*plugged, orders], [], [])[0][0]
        if ready is orders:
            name, settings = json.loads(os.read(orders, 4096))
            os.write(replies, json.dumps(devices[name].obey(**settings)).encode() + b"\n")
        else:
            ready.receive()


if __name__ == "__main__":
    main(*(os.open(path, os.O_RDWR) for path in sys.argv[1:]))
