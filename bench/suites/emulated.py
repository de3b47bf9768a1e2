# SPDX-License-Identifier: GPL-2.0-or-later
"""What Debian's own kernel can show under emulation, where a wall clock means nothing."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import guests

from .. import fio
from ..contenders import CBC, LINEAR, XTS, ours, peer
from ..fio import KIB, direct, size_name
from ..lab import MIB, Lab, Settings
from ..machine import lab_on
from ..results import Cell, Cells
from .goals import OUR_CBC, PEER_CBC

AREA = 4 * MIB


@contextmanager
def _stock_lab(settings: Settings, cpus: int, count_instructions: bool) -> Iterator[Lab]:
    with (
        guests.boot(
            "6.12", cpus=cpus, count_instructions=count_instructions, append="slub_debug=-"
        ) as guest,
        lab_on(guest, settings) as lab,
    ):
        lab.run("modprobe -a dm-bcrypt dm-crypt")
        [lab.disk] = guest.ram_disks(mib=AREA // MIB)
        lab.run(f"dd if=/dev/zero of={lab.disk} bs={AREA} count=1 oflag=direct")
        yield lab
        guest.check_log()


def instructions(host: Lab) -> Cells:
    def per_byte(report: fio.Report) -> float:
        # A nanosecond of this guest's time is one instruction.
        side = report["read"] if report["read"]["io_bytes"] else report["write"]
        return float(side["lat_ns"]["mean"] * side["total_ios"] / side["io_bytes"])

    # The count is the same each time, so one round is enough.
    with _stock_lab(replace(host.settings, rounds=1), 1, count_instructions=True) as lab:
        for mode, cipher in (("CBC", CBC), ("XTS", XTS)):
            with lab.mapped([*ours(cipher), *peer(cipher), LINEAR], AREA) as entrants:
                for block, rw in itertools.product((4 * KIB, 128 * KIB), ("write", "read")):
                    if lab.settings.wants(name := f"{size_name(block)} {rw}, {mode}"):
                        job = {"rw": rw, "bs": block, "direct": 1, "gtod_reduce": 0}
                        job |= fio.ONE_PASS
                        reports = fio.take_turns(lab, entrants, job)
                        series = fio.to_series(entrants, reports, per_byte)
                        yield Cell(name, "instructions/B", series, higher_is_better=False)


def spread(host: Lab) -> Cells:
    def busy_cpus(report: fio.Report) -> float:
        busy, idle = fio.cpu_ticks(lab, report)
        return 2 * busy / (busy + idle)

    if not host.settings.wants(name := "128 KiB write, 32 in flight"):
        return
    with (
        _stock_lab(replace(host.settings, rounds=1), 2, count_instructions=False) as lab,
        lab.mapped([*ours(CBC, OUR_CBC), *peer(CBC, PEER_CBC)], AREA) as entrants,
    ):
        job = direct("write", 128 * KIB, runtime="3s") | fio.WATCH_CPU
        reports = fio.take_turns(lab, entrants, job)
        yield Cell(name, "CPUs busy", fio.to_series(entrants, reports, busy_cpus))
