# SPDX-License-Identifier: GPL-2.0-or-later
"""The headline: both of our modes against each of dm-crypt's."""

from dataclasses import replace

from .. import fio
from ..contenders import CBC, LINEAR, XTS, ours, peer
from ..lab import Lab
from ..results import Cells

OUR_CBC, OUR_XTS = "dm-bcrypt CBC", "dm-bcrypt XTS"
PEER_CBC, PEER_XTS, PEER_XTS_4K = "dm-crypt CBC", "dm-crypt XTS", "dm-crypt XTS 4K"

CELLS = {
    "128 KiB write": fio.direct("write", 128 * fio.KIB),
    "128 KiB read": fio.direct("read", 128 * fio.KIB),
    "4 KiB write": fio.direct("randwrite", 4 * fio.KIB),
    "4 KiB read": fio.direct("randread", 4 * fio.KIB),
}

# The ratio that we aim for, in the order of CELLS.
TARGETS = {
    (OUR_CBC, PEER_CBC): (5.5, 2.0, 2.4, 1.6),
    (OUR_CBC, PEER_XTS): (1.5, 1.5, 1.1, 1.2),
    (OUR_CBC, PEER_XTS_4K): (1.05, 1.05, None, None),
    (OUR_XTS, PEER_XTS): (1.4, 1.4, 1.1, 1.2),
}


def measure(lab: Lab) -> Cells:
    contenders = [
        *ours(CBC, OUR_CBC),
        *ours(XTS, OUR_XTS),
        *peer(CBC, PEER_CBC),
        *peer(XTS, PEER_XTS),
        *peer(replace(XTS, sector_size=4096), PEER_XTS_4K),
        LINEAR,
    ]
    with lab.mapped(contenders, fio.area(lab)) as entrants:
        for name, job in CELLS.items():
            yield from fio.throughput(lab, name, entrants, job)
