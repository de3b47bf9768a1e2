# SPDX-License-Identifier: CC0-1.0
"""Half-converted volumes, as conversion.md gives them. A case says where each piece is stored."""

from __future__ import annotations

import hmac
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from model import Image, Vector, bands, cleartext
from sectors import cleartext_of_zeros, encrypt_sector, with_cipher
from writer import MIB, Patches, State, fixed, patched, sha256

ENCRYPT, REENCRYPT, DECRYPT, TAKE_OVER, HAND_OVER = 1, 2, 3, 4, 5
AREAS, PIECE, HEAD = (274432, 659456), 512, 2 * MIB
CIPHER_FIELDS = ("sector_size", "cipher", "mode", "iv_method", "iv_hash", "key_size")

# In a cleartext that is longer than the head, only the head's first and last pieces are stored.
# Between them, the cleartext is whatever is stored as zeros, in the way that the first piece is.
GAP = range(PIECE, HEAD - PIECE)


def converting(state: State, operation: int, step: int, tail_only: bool = False) -> State:
    return state.but(
        incompatible=256,
        run_id=fixed("run id", 16),
        operation=operation,
        step=step,
        conversion_flags=int(tail_only),
    )


def reencrypting(
    state: State, step: int, cipher: str = "aes-cbc-essiv:sha256", size: int = 32, sector: int = 512
) -> State:
    new = with_cipher(state, cipher, size).but(sector_size=sector)
    state = converting(state, REENCRYPT, step)
    state = state.but(**{f"new_{name}": new.number(name) for name in CIPHER_FIELDS})
    return replace(state, sealed={6272: fixed("new volume key", size)}) if step == 3 else state


def second_form(state: State) -> State:
    new = state.but(**{name: state.number(f"new_{name}") for name in CIPHER_FIELDS})
    return new.but(iv_offset=0, iv_unit=512).with_volume_key(state.sealed[6272])


def way(state: State, letter: str) -> tuple[State | None, int]:
    """The form, None if it is plain, and the offset: for `o`ld, `n`ew, or `a`side."""
    operation, start = state.number("operation"), state.number("data_offset")
    if letter == "a":
        return state, state.number("volume_size") - 4 * MIB if operation == ENCRYPT else 0
    if (operation, letter) in ((ENCRYPT, "o"), (DECRYPT, "n")):
        return None, 0
    return second_form(state) if (operation, letter) == (REENCRYPT, "n") else state, start


def stored_offsets(state: State) -> list[int]:
    size = state.number("cleartext_size")
    return [at for at in range(0, size, PIECE) if size <= HEAD or at not in GAP]


def piece(state: State, letter: str, offset: int) -> bytes:
    form, _ = way(state, letter)
    size = form.number("sector_size") if form else PIECE
    start = offset - offset % size
    sector = fixed("cleartext", start + size)[start:]
    return (encrypt_sector(form, start, sector) if form else sector)[offset - start :][:PIECE]


@dataclass(frozen=True)
class Record:
    counter: int = 1
    done: tuple[int, int] = (0, 0)  # the start and the end
    zone: tuple[int, int] = (0, 0)  # the start and the size
    sample_at: int = 0
    aside: int = 0
    patches: Patches = field(default_factory=dict)  # applied before the MAC

    def encode(self, state: State) -> bytes:
        numbers = (self.counter, *self.done, *self.zone, self.sample_at, self.aside)
        start, size = self.zone
        letter = "o" if state.number("operation") == DECRYPT else "n"
        samples = {
            512 + (at - start) // 64: piece(state, letter, at)[self.sample_at :][:8]
            for at in stored_offsets(state)
            if start <= at <= start + size - PIECE
        }
        fields = {32: state.raw("run_id") + struct.pack("<5Q2I", *numbers)}
        rest = patched(patched(bytes(512 + size // 64), fields | samples), self.patches)[32:]
        return hmac.digest(state.subkey("conversion record"), rest, "sha256") + rest


def band_offsets(state: State) -> list[int]:
    return state.band_offsets[2 if state.number("conversion_flags") & 1 else 0 :]


def put_record(image: Image, raw: bytes, area: int, within: Iterable[int]) -> Image:
    """Its long runs of zeros are left out."""
    for band in within:
        for run in re.finditer(rb"[^\0](?:\0{0,7}[^\0])*", raw):
            image = image.put(band + AREAS[area] + run.start(), run.group())
    return image


def with_records(image: Image, state: State, *records: Record) -> Image:
    for record in records:
        image = put_record(image, record.encode(state), record.counter % 2, band_offsets(state))
    return image


@dataclass(frozen=True)
class Case:
    """A volume. `layout` has a letter, as in `way`, for each piece that is stored."""

    state: State
    layout: str
    bands: Image

    def with_bands(self, image: Image) -> Case:
        return replace(self, bands=image)

    def cleartext(self) -> bytes:
        whole = cleartext(self.state)
        if len(whole) <= HEAD:
            return whole
        form, _ = way(self.state, self.layout[0])
        gap = cleartext_of_zeros(form.volume_key, GAP.start, GAP.stop) if form else bytes(len(GAP))
        return patched(whole, {GAP.start: gap})

    def vector(self, name: str, result: str = "success", health: str | None = None) -> Vector:
        state, in_file = self.state, self.state.number("kind") == 2
        size = state.number("data_offset") + state.number("data_size")
        device = Image(size) if in_file else self.bands
        known = None
        if result == "success":
            known = sha256(self.cleartext()).hex()
            for offset, letter in zip(stored_offsets(state), self.layout, strict=True):
                device = device.put(way(state, letter)[1] + offset, piece(state, letter, offset))
        vector = Vector(name, result, device, self.bands if in_file else None, decides=state)
        return replace(vector, health=health, known_cleartext=known)


def case(state: State, layout: str, *records: Record) -> Case:
    used = (state if at in band_offsets(state) else None for at in state.band_offsets)
    return Case(state, layout, with_records(bands(*used, like=state), state, *records))
