# SPDX-License-Identifier: GPL-2.0-or-later
"""LUKS2 as stock cryptsetup opens it, on dm-crypt and on our module, beside our own table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from guests.host import HOLDS_NAME

from .. import direct, fio
from ..contenders import LINEAR, Cipher, ours
from ..errors import BenchError
from ..lab import Entrant, Lab
from ..machine import kernel_lab, with_disk
from ..results import PEER, Cells
from .headline import CELLS, CIPHERS

STOCK = "ours by cryptsetup"
TABLE = "our own table"
INLINE = "--perf-no_read_workqueue --perf-no_write_workqueue"


def _own_disk(lab: Lab, stack: ExitStack) -> str:
    """cryptsetup opens no device that is in use, so each contender has a dm-linear on the disk."""
    [disk] = stack.enter_context(lab.mapped([LINEAR], fio.area(lab)))
    return disk.path


@contextmanager
def _opened(lab: Lab, title: str, cipher: Cipher, options: str = "") -> Iterator[Entrant]:
    """The header is detached, since all contenders write the same sectors."""
    name = lab.unique_name()
    with ExitStack() as stack:
        volume = f"--header {name}.header {_own_disk(lab, stack)}"
        make = f"""
            cryptsetup luksFormat -q --type luks2 --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \\
                --cipher {cipher.spec} --key-size {cipher.key_bits} \\
                --sector-size {cipher.sector_size} {volume} <<<benchmark
            cryptsetup open {options} {volume} {name} <<<benchmark
            dmsetup status {name}
        """
        status = stack.enter_context(lab.holding(make, f"cryptsetup close {name}"))
        if ("engine=" in status) != (title == STOCK):
            raise BenchError(f"the wrong module serves '{title}' ({status}); please report this")
        yield Entrant(title, options, f"/dev/mapper/{name}")


@contextmanager
def _entrants(lab: Lab, cipher: Cipher) -> Iterator[list[Entrant]]:
    """One module holds the name `crypt` at a time, but its mappings outlast that."""
    with ExitStack() as stack:
        lab.run(f"rmmod dm-crypt; echo 1 >{HOLDS_NAME}")
        stock = stack.enter_context(_opened(lab, STOCK, cipher))
        lab.run(f"echo 0 >{HOLDS_NAME}; modprobe dm-crypt")
        peers = [stack.enter_context(_opened(lab, PEER, cipher, flags)) for flags in ("", INLINE)]
        table = lab.mapped(ours(cipher, TABLE), fio.area(lab), _own_disk(lab, stack))
        yield [stock, *stack.enter_context(table), *peers]


def measure(host: Lab) -> Cells:
    """Always in a guest: on this machine, a real volume might be opened while we hold the name."""
    guest = host.settings.guest or "smp"
    settings = replace(host.settings, guest=guest, folder=None, device=None)
    wanted = {
        label: [name for name in CELLS if settings.wants(f"{label}, {name}")] for label in CIPHERS
    }
    if not any(wanted.values()):
        return
    with kernel_lab(settings) as lab, with_disk(lab):
        # The other suites of this run may have had another kernel and disk.
        host.facts |= {f"{fact}, in `luks`": value for fact, value in lab.facts.items()}
        for label in filter(wanted.get, CIPHERS):
            with _entrants(lab, CIPHERS[label]) as entrants:
                for name in wanted[label]:
                    yield from direct.throughput(lab, f"{label}, {name}", entrants, CELLS[name])
