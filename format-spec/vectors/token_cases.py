# SPDX-License-Identifier: CC0-1.0
"""Vectors for the `tokens` bit and slots of kind 6. A reader needs no token for any of them."""

import hashlib
import struct
from collections.abc import Iterator
from dataclasses import replace

from model import BASE, DESTROYED, ERASED, KEY, OTHER, SWAP, Vector, bands, opens, volume
from writer import HEADER_SIZE, LOCK_SIZE, Key, State, fixed, sha256

TOKENS = 512
FIDO2, PASSPHRASE_TOO = 2, 8


def body(factors: int) -> bytes:
    """For a security key that wants a touch, and no PIN."""
    credential = struct.pack("<H", 64) + fixed("credential", 64)
    return bytes([factors, 0, 1, 0]) + fixed("hmac-secret salt", 32) + credential


def record(content: bytes, slot: int = 1) -> bytes:
    rest = struct.pack("<BBH", slot, 0, len(content)) + content
    return b"bcrtoken" + sha256(rest)[:16] + rest


def token_factor(content: bytes) -> bytes:
    fields = (b"dm-bcrypt v1 token key", content, fixed("hmac-secret output", 32))
    return hashlib.sha512(b"".join(struct.pack("<Q", len(f)) + f for f in fields)).digest()


T = token_factor(body(FIDO2))
TOKEN_KEY = Key((T,), kind=6, token_record=record(body(FIDO2)))


def beside(*keys: Key) -> State:
    return BASE.with_keys(KEY, *keys).but(compatible=TOKENS)


STATE = beside(TOKEN_KEY)
(POSITION,) = (at for at, key in STATE.positions().items() if key == TOKEN_KEY)


def token_keys() -> Iterator[Vector]:
    yield replace(opens("passphrase-beside-a-token-key", STATE), health="good good good good")
    yield opens("token-key", STATE, T)
    yield Vector("token-key-wrong-secret", "wrong-secret", bands(STATE), key=OTHER)

    both = body(FIDO2 | PASSPHRASE_TOO)
    factor = token_factor(both)
    state = beside(Key((OTHER, factor), kind=6, token_record=record(both)))
    yield replace(opens("token-key-with-a-passphrase", state, OTHER), factor=factor)
    for name, key in (("passphrase", OTHER), ("token", factor)):
        yield Vector(f"token-key-with-only-its-{name}", "wrong-secret", bands(state), key=key)

    carried = beside(replace(TOKEN_KEY, public_half=True, carried=True))
    yield opens("token-key-carried", carried.but(compatible=TOKENS | 256), T)
    removed = BASE.but(sequence=2)
    yield Vector("token-key-removed", "removed-key", bands(removed, removed, removed, STATE), key=T)
    last = replace(TOKEN_KEY, token_record=record(body(FIDO2), slot=0))
    destroyed = DESTROYED.with_keys(last).but(compatible=TOKENS)
    yield Vector("token-key-destroyed", "destroyed", bands(destroyed), key=T)


def records() -> Iterator[Vector]:
    """Whatever becomes of a record, the other keys work."""
    for name, content in {
        "missing": b"",
        "names-no-token": record(bytes([PASSPHRASE_TOO])),
        "ends-early": record(body(FIDO2)[:-1]),
        "too-long": record(body(FIDO2).ljust(3345, b"\0")).rstrip(b"\0"),  # filler is zeros
    }.items():
        yield opens(f"token-record-{name}", beside(replace(TOKEN_KEY, token_record=content)))
    image = volume(STATE).flip(HEADER_SIZE + LOCK_SIZE * POSITION + 424 + 40)
    health = "damaged damaged damaged damaged"
    yield Vector("token-record-damaged-in-every-band", "success", image, health=health)


def rules() -> Iterator[Vector]:
    threshold, unlisted = replace(TOKEN_KEY, threshold=2), Key((OTHER,), kind=7)
    for name, state in {
        "slot-without-the-bit": STATE.but(compatible=0),
        "bit-without-a-slot": beside(),
        "bit-without-a-slot-relaxed": beside(unlisted).but(compatible=TOKENS | 1),
        "threshold": beside(threshold),
        "threshold-relaxed": beside(threshold).but(compatible=TOKENS | 1),
        "share-count": beside(replace(TOKEN_KEY, share_count=2)),
        "share-set": beside(replace(TOKEN_KEY, share_set=b"\0\0\0\1")),
        "bit-does-not-list-kind-7": beside(TOKEN_KEY, unlisted),
    }.items():
        yield Vector(f"tokens-{name}", "invalid-seal", bands(state))
    yield opens("tokens-relaxed-kind-7", beside(TOKEN_KEY, unlisted).but(compatible=TOKENS | 1))
    yield opens("tokens-relaxed-threshold-without-the-bit", beside(threshold).but(compatible=1))
    for name, state in {
        "does-not-relax": STATE.but(flags=8),
        "when-erased": ERASED.but(compatible=TOKENS),
        "in-swap": SWAP.but(compatible=TOKENS),
    }.items():
        yield Vector(f"tokens-bit-{name}", "invalid-header", bands(state))
    yield Vector("tokens-bit-forged-off", "bad-mac", bands(STATE.forge(compatible=0)))


def vectors() -> Iterator[Vector]:
    for group in (token_keys, records, rules):
        yield from group()
