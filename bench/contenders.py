# SPDX-License-Identifier: GPL-2.0-or-later
"""The device-mapper tables that compete."""

import random
from dataclasses import dataclass

from .results import OURS, PEER, PLAIN


@dataclass(frozen=True)
class Cipher:
    spec: str
    key_bits: int
    sector_size: int = 512

    def table(self, device: str, offset: int, options: list[str]) -> str:
        key = random.Random(0).randbytes(self.key_bits // 8).hex() or "-"
        if self.sector_size != 512:
            options = [*options, f"sector_size:{self.sector_size}", "iv_large_sectors"]
        tail = f" {len(options)} {' '.join(options)}" if options else ""
        return f"{self.spec} {key} 0 {device} {offset}{tail}"


CBC = Cipher("aes-cbc-essiv:sha256", 256)
XTS = Cipher("aes-xts-plain64", 512)


@dataclass(frozen=True)
class Contender:
    name: str
    target: str
    cipher: Cipher | None = None
    settings: str = ""

    def table(self, device: str, offset: int, sectors: int) -> str:
        if self.cipher is None:
            return f"0 {sectors} {self.target} {device} {offset}"
        return (
            f"0 {sectors} {self.target} {self.cipher.table(device, offset, self.settings.split())}"
        )


LINEAR = Contender(PLAIN, "linear")


def ours(cipher: Cipher, name: str = OURS) -> list[Contender]:
    return [Contender(name, "bcrypt", cipher)]


def peer(cipher: Cipher, name: str = PEER) -> list[Contender]:
    """dm-crypt both ways. The report gives it the better result, cell by cell."""
    inline = "no_read_workqueue no_write_workqueue"
    return [Contender(name, "crypt", cipher), Contender(name, "crypt", cipher, inline)]


def everyone(cipher: Cipher = CBC) -> list[Contender]:
    return [*ours(cipher), *peer(cipher), LINEAR]
