# SPDX-License-Identifier: GPL-2.0-or-later
"""Re-encryption in place, beside cryptsetup's, and beside reading and rewriting the same bytes."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from guests.build import BUILD

from .. import fio, storage
from ..contenders import Cipher
from ..lab import MIB, Lab
from ..machine import kernel_lab
from ..results import Cell, Cells, Series
from .headline import CIPHERS
from .userspace import TOOL

SAFE, UNSAFE, REWRITE = "cryptsetup", "cryptsetup, unprotected", "read and rewrite"
QUICK_KDF = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000"

# Each contender, and its settings. Without resilience, a power cut loses data.
ENTRANTS = [
    (TOOL, ""),
    (SAFE, ""),
    (SAFE, "--hotzone-size 16M"),
    (SAFE, "--resilience journal"),
    (UNSAFE, "--resilience none"),
    (REWRITE, ""),
]


def _turn(lab: Lab, series: Series, cipher: Cipher, image: str, online: bool) -> float:
    """Each turn gives the same file a new header, so all contenders convert the same bytes."""
    kind = f"-c {cipher.spec} -s {cipher.key_bits} --sector-size {cipher.sector_size}"
    options = f"-q -d key {QUICK_KDF} {kind}"
    name, program, size = lab.unique_name(), series.name.partition(",")[0], lab.settings.size
    if series.name == REWRITE:
        make, work = "", f"dd if={image} of={image} bs=16M conv=notrunc,fsync status=none"
    elif series.name == TOOL:
        make, size = f"{TOOL} format --force {options} {image}", size - 4 * MIB
        work = f"{TOOL} reencrypt -q -d key {image}"
    else:
        make, size = f"cryptsetup luksFormat --type luks2 {options} {image}", size - 16 * MIB
        where = f"--active-name {name}" if online else "--force-offline-reencrypt"
        work = f"cryptsetup reencrypt {options} {series.settings} {where} {image}"
    # Nothing of a file on a disk starts in the cache.
    lab.run(f"{make}\nsync {image}; dd if={image} iflag=nocache count=0 status=none")
    if not (online and make):
        return size / lab.time(work) / 1e6
    with lab.holding(f"{program} open -d key {image} {name}", f"{program} close {name}"):
        return size / lab.time(work) / 1e6


@contextmanager
def _image(lab: Lab, folder: str) -> Iterator[str]:
    make = f"mktemp -p {shlex.quote(folder)} bcrypt-bench.XXXXXX"
    with lab.holding(make, 'rm "$made"') as path:
        lab.run("printf benchmark >key; chmod 600 key")
        lab.run(f"head -c {lab.settings.size} /dev/urandom >{shlex.quote(path)}")
        yield shlex.quote(path)


def _cells(lab: Lab, place: str, folder: str, online: bool = False) -> Cells:
    labels = [label for label in CIPHERS if lab.settings.wants(f"{place}, {label}")]
    if not labels:
        return
    with _image(lab, folder) as image:
        for label in labels:
            series = [Series(*entrant) for entrant in ENTRANTS]
            for index in fio.turns(lab.settings.rounds, len(series)):
                speed = _turn(lab, series[index], CIPHERS[label], image, online)
                series[index].samples.append(round(speed, 1))
            yield Cell(f"{place}, {label}", "MB/s", series)


def measure(host: Lab) -> Cells:
    host.facts["cryptsetup"] = host.run("cryptsetup --version").split()[1]
    yield from _cells(host, "closed, in memory", host.folder)

    folder = host.settings.folder or BUILD
    if any(host.settings.wants(f"closed, on a disk, {label}") for label in CIPHERS):
        storage.check_folder(folder, host.settings.size)
        mount = host.run(f"df --output=fstype {shlex.quote(str(folder))} | tail -1")
        host.facts["Disk, in `reencrypt`"] = f"a file in {mount}"
        yield from _cells(host, "closed, on a disk", str(folder))

    if any(host.settings.wants(f"open, in memory, {label}") for label in CIPHERS):
        guest = host.settings.guest or "smp"
        with kernel_lab(replace(host.settings, guest=guest, folder=None, device=None)) as lab:
            host.facts |= {f"{fact}, when open": value for fact, value in lab.facts.items()}
            yield from _cells(lab, "open, in memory", lab.folder, online=True)
