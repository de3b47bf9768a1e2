# SPDX-License-Identifier: CC0-1.0
"""What a vector is made of, and the volumes that most of them start from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sectors import encrypt, with_cipher
from writer import HEADER_SIZE, LOCK_SIZE, MIB, Key, State, fixed, patched, profile, sha256

PASSPHRASE, OTHER = b"correct horse", b"battery staple"
KEY, OTHER_KEY = Key((PASSPHRASE,), label=b"first"), Key((OTHER,))
VOLUME_ID = fixed("volume id", 16)

BASE = with_cipher(State({}, (KEY,), {0: profile(1, 1000)}), "aes-cbc-essiv:sha256", 32).but(
    version=1,
    kind=1,
    state=1,
    volume_id=VOLUME_ID,
    sequence=1,
    volume_size=5 * MIB,
    uuid=bytes.fromhex("00112233445546778899aabbccddeeff"),
    label=b"vector",
    data_offset=2 * MIB,
    data_size=1024,
    cleartext_size=1024,
    sector_size=512,
    iv_unit=512,
    challenge=fixed("challenge", 32),
)
DETACHED = BASE.but(kind=2, volume_size=4 * MIB, data_offset=0)
ERASED = replace(BASE, keys=(), profiles={}).but(state=2, sequence=2, challenge=b"")
DESTROYED = replace(BASE, master=fixed("new master key", 256)).but(state=3, sequence=2)
SWAP = with_cipher(ERASED, "-", 0).but(kind=3, state=1, data_size=MIB, cleartext_size=MIB)

# Where the lock of KEY lies in a band.
LOCK = HEADER_SIZE + LOCK_SIZE * next(iter(BASE.positions()))


def cleartext(state: State) -> bytes:
    return fixed("cleartext", state.number("cleartext_size"))


def sized(state: State, size: int) -> State:
    return state.but(data_size=size, cleartext_size=size)


@dataclass(frozen=True)
class Image:
    """A device: zeros, but for some pieces that do not overlap."""

    size: int
    pieces: Mapping[int, bytes] = field(default_factory=dict)

    def put(self, offset: int, data: bytes) -> Image:
        return replace(self, pieces={**self.pieces, offset: data})

    def put_band(self, offset: int, state: State | None, locks: State | None = None) -> Image:
        """Replace a band. It has the lock field of `locks`, if that is given."""
        pieces = {at: data for at, data in self.pieces.items() if not offset <= at < offset + MIB}
        if state:
            pieces[offset] = state.header(offset)
            for position, lock in (locks or state).locks().items():
                pieces[offset + HEADER_SIZE + LOCK_SIZE * position] = lock
        return replace(self, pieces=pieces)

    def put_data(self, state: State) -> Image:
        return self.put(state.number("data_offset"), encrypt(state, cleartext(state)))

    def flip(self, offset: int, within: Iterable[int] = BASE.band_offsets) -> Image:
        """Change one bit at this offset in each of some bands."""
        image = self
        for target in (band + offset for band in within):
            near = (at for at, data in self.pieces.items() if at <= target < at + len(data))
            start = next(near, target)
            piece = image.pieces.get(start, b"\0")
            bit = bytes([piece[target - start] ^ 1])
            image = image.put(start, patched(piece, {target - start: bit}))
        return image

    def resized(self, size: int) -> Image:
        inside = {at: data[: size - at] for at, data in self.pieces.items() if at < size}
        return Image(size, inside)


def bands(*states: State | None, like: State = BASE) -> Image:
    """One state for each band, or one for all four, where `like` has its bands. No data."""
    image = Image(like.number("volume_size"))
    for offset, state in zip(like.band_offsets, (states * 4)[:4], strict=True):
        image = image.put_band(offset, state)
    return image


def marked(image: Image, *offsets: int) -> Image:
    for offset in offsets:
        image = image.put(offset, patched(image.pieces[offset], {15: b"\x80"}))
    return image


def backup(state: State = BASE) -> Image:
    return marked(bands(state, like=DETACHED), *DETACHED.band_offsets)


def volume(state: State = BASE) -> Image:
    return bands(state, like=state).put_data(state)


@dataclass(frozen=True)
class Vector:
    name: str
    result: str
    device: Image
    header: Image | None = None
    key: bytes = PASSPHRASE
    factor: bytes | None = None
    shares: Sequence[str] = ()
    answers: Mapping[bytes, bytes] = field(default_factory=dict)
    decides: State = BASE  # if the volume unlocks
    health: str | None = None
    write_result: str | None = None
    needs_override: bool = False  # even to read
    cipher: str | None = None  # set where the cipher is the point
    known_cleartext: str | None = None  # the SHA-256, if it is not that of `cleartext(decides)`

    @property
    def cleartext_sha256(self) -> str:
        return self.known_cleartext or sha256(cleartext(self.decides)).hex()


def opens(name: str, state: State = BASE, key: bytes = PASSPHRASE) -> Vector:
    return Vector(name, "success", volume(state), key=key, decides=state)
