# SPDX-License-Identifier: CC0-1.0
"""Vectors for reading.md: bands that are lost, stale, forged or another volume's."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from model import (
    BASE,
    DESTROYED,
    ERASED,
    KEY,
    LOCK,
    OTHER,
    OTHER_KEY,
    PASSPHRASE,
    Image,
    Vector,
    bands,
    sized,
    volume,
)
from writer import HEADER_SIZE, LOCK_SIZE, MIB, State, fixed, profile

BOTH = BASE.with_keys(KEY, OTHER_KEY)
REMOVED = BASE.with_keys(None, OTHER_KEY).but(sequence=2)
STRANGER = BASE.with_keys(OTHER_KEY).but(volume_id=fixed("other volume id", 16), sequence=7)
GROWN = BASE.but(volume_size=8 * MIB, sequence=2)


def mixed(*states: State | None) -> Image:
    return bands(*states).put_data(BASE)


def losses() -> Iterator[Vector]:
    for kept in list(product((None, BASE), repeat=4))[1:-1]:
        name = "only-bands-" + "".join(str(index) for index in range(4) if kept[index])
        health = " ".join("good" if state else "damaged" for state in kept)
        yield Vector(name, "success", mixed(*kept), health=health)
    yield Vector("no-band", "not-a-volume", mixed(None))
    yield Vector("empty-device", "not-a-volume", Image(0))
    yield Vector("bit-in-every-magic", "not-a-volume", bands(BASE).flip(7))
    yield Vector("bit-in-every-band-offset", "not-a-volume", bands(BASE).flip(15))
    for name, offset in (("checksum", 47), ("mac", 48), ("version", 81), ("last-byte", 12287)):
        yield Vector(f"bit-in-every-{name}", "damaged-header", bands(BASE).flip(offset))
    for name, offset in (("nonce", 0), ("check", 12), ("box", 28), ("tag", 299)):
        yield Vector(f"bit-in-every-lock-{name}", "damaged-lock", bands(BASE).flip(LOCK + offset))
    damaged, good = " ".join(["damaged"] * 4), " ".join(["good"] * 4)
    yield Vector("bit-in-every-filler", "success", volume().flip(LOCK + 300), health=damaged)
    yield Vector("bit-in-every-spare-space", "success", volume().flip(274432), health=good)
    crossed = volume().flip(LOCK, [0, MIB, 3 * MIB]).flip(200, [MIB, 3 * MIB, 4 * MIB])
    yield Vector("header-and-lock-in-different-bands", "success", crossed, health=damaged)
    some = bands(BASE).flip(LOCK, [0, MIB, 3 * MIB])
    yield Vector("wrong-secret-with-one-whole-band", "wrong-secret", some, key=OTHER)
    moved = bands(None, BASE, None, None).flip(LOCK, [MIB])
    moved = moved.put(MIB + LOCK + LOCK_SIZE, *BASE.locks().values())
    yield Vector("lock-at-another-position", "damaged-lock", moved)


def sizes() -> Iterator[Vector]:
    good = "good good good good"
    yield Vector("device-has-an-odd-size", "success", volume().resized(6 * MIB - 1), health=good)
    yield Vector("device-has-grown", "success", volume().resized(9 * MIB), health=good)
    lost = mixed(None, None, BASE, BASE)
    yield Vector("device-has-grown-and-lost-its-start", "not-a-volume", lost.resized(9 * MIB))
    yield Vector("band-3-leads-to-band-2", "success", lost.flip(LOCK, [4 * MIB]).resized(6 * MIB))
    end = 2 * MIB + 1024
    cut = "good good damaged damaged"
    yield Vector("device-ends-with-the-data", "success", volume().resized(end), health=cut)
    yield Vector("device-ends-in-the-data", "truncated", volume().resized(end - 512))
    yield Vector("device-ends-after-the-header", "damaged-lock", volume().resized(HEADER_SIZE))
    yield Vector("device-ends-in-the-header", "damaged-header", volume().resized(4096))
    huge = sized(BASE, 2**62 - 4 * MIB).but(volume_size=2**62)
    yield Vector("largest-volume", "truncated", bands(huge, huge, None, None))
    disk = Image(6 * MIB, {at + MIB: piece for at, piece in bands(BASE).pieces.items()})
    yield Vector("disk-that-holds-a-partition", "not-a-volume", disk)
    growing = volume().resized(8 * MIB).put_band(0, GROWN)
    health = "good stale damaged damaged"
    yield Vector("resize-cut-short", "success", growing, health=health)


def changes() -> Iterator[Vector]:
    for index in (0, 3):
        states = [REMOVED if band == index else BOTH for band in range(4)]
        health = " ".join("good" if band == index else "stale" for band in range(4))
        name = f"removal-in-band-{index}"
        yield Vector(f"{name}-removed-key", "removed-key", bands(*states), health=health)
        yield Vector(f"{name}-other-key", "success", mixed(*states), key=OTHER, health=health)
    yield Vector("removal-in-every-band", "wrong-secret", bands(REMOVED))
    torn = bands(BOTH).put_band(MIB, REMOVED, locks=BOTH)
    yield Vector("removal-decides-despite-its-lock-field", "removed-key", torn)
    yield Vector("removed-lock-put-back", "removed-key", bands(REMOVED).put_band(0, REMOVED, BOTH))
    early = volume().put_band(0, BASE, locks=BOTH)
    yield Vector("addition-cut-before-a-header", "removed-key", early, key=OTHER)
    added = mixed(BASE, BASE, BOTH.but(sequence=2), BASE)
    yield Vector("addition-in-band-2", "success", added, key=OTHER, health="stale stale good stale")
    moved = BASE.but(sequence=2, iv_offset=8)
    image = bands(BASE, BASE, BASE, moved).put_data(moved)
    yield Vector("highest-sequence-describes-the-data", "success", image)
    tied = BASE.but(label=b"other")
    yield Vector("tie", "conflict", bands(BASE, BASE, BASE, tied), health="good good good stale")
    yield Vector("tie-is-outranked", "success", mixed(BASE, tied, BASE, BASE.but(sequence=2)))
    future = BASE.but(sequence=2, incompatible=1)
    yield Vector("feature-in-one-band", "unsupported-feature", bands(BASE, BASE, future, BASE))
    dropped = BASE.but(sequence=3)
    image = mixed(future, future, future, dropped)
    yield Vector("feature-in-a-stale-band", "success", image, write_result="unsupported-feature")
    for field in ("incompatible", "read_only"):
        later = replace(BASE, master=DESTROYED.master, keys=(OTHER_KEY,)).but(
            sequence=2, **{field: 1}
        )
        name, image = (
            f"{field.replace('_', '-')}-bit-under-a-new-key",
            mixed(later, later, later, BASE),
        )
        yield Vector(name, "success", image, write_result="unsupported-feature")
    costlier = replace(BASE, profiles={0: profile(1, 9000)}).with_keys(OTHER_KEY).but(sequence=2)
    yield Vector("new-profile-in-one-band", "success", mixed(costlier, BASE, BASE, BASE), key=OTHER)


def endings() -> Iterator[Vector]:
    for name, ended in (("erase", ERASED), ("destroy", DESTROYED)):
        image, health = mixed(ended, ended, ended, BASE), "good good good stale"
        yield Vector(f"{name}-cut-short", "partly-erased", image, health=health)
        yield Vector(f"{name}-in-two-bands", "partly-erased", mixed(BASE, BASE, ended, ended))
        yield Vector(f"{name}-in-one-band-of-two", "partly-erased", mixed(BASE, None, ended, None))
        yield Vector(f"{name}-in-one-band-of-three", "success", mixed(BASE, BASE, ended, None))
        restored = BASE.but(sequence=3)
        yield Vector(f"{name}-before-a-restore", "success", mixed(ended, ended, ended, restored))
    last = 2**63 - 1
    image = mixed(BASE.but(sequence=last), *[ERASED.but(sequence=last)] * 3)
    yield Vector("erase-at-the-highest-sequence", "partly-erased", image)


def strangers() -> Iterator[Vector]:
    costly = {1024: profile(1, 2**27), 1088: profile(2, 32, 2**22, 1)}
    for name, state in {
        "sequence": BASE.forge(sequence=2**63 - 1, iv_offset=8),
        "tie": BASE.forge(iv_offset=8),
        "version": BASE.forge(version=2, sequence=2),
        "feature": BASE.forge(incompatible=1, sequence=2),
        "volume-size": BASE.forge(volume_size=2**62, sequence=2),
        "volume-id": STRANGER,
        "erased": ERASED,
        "costs": replace(BASE, forged=costly),
    }.items():
        refusal = f"unsupported-{name}" if name in ("version", "feature") else None
        image = mixed(state, BASE, BASE, BASE)
        yield Vector(f"band-0-forged-{name}", "success", image, write_result=refusal)
    image = bands(replace(BASE, forged=costly), BASE, BASE, BASE)
    yield Vector("band-0-forged-costs-and-a-wrong-secret", "wrong-secret", image, key=OTHER)
    heads = mixed(BASE, BASE, STRANGER, STRANGER)
    health = "good good damaged damaged"
    yield Vector("tail-of-an-earlier-volume", "success", heads, health=health)
    yield Vector("key-of-an-earlier-volume", "wrong-secret", heads, key=OTHER)
    for name, states, key in (
        ("first-band-names-the-volume", (STRANGER, None, BASE, BASE), PASSPHRASE),
        ("first-band-wins-a-draw", (BASE, STRANGER, STRANGER, BASE), OTHER),
    ):
        yield Vector(name, "wrong-secret", bands(*states), key=key)

    newer, unsupported, invalid = BASE.but(version=2), BASE.but(incompatible=1), BASE.but(kind=4)
    for result, image in (
        ("unsupported-version", bands(BASE, invalid, unsupported, newer)),
        ("unsupported-feature", bands(BASE, invalid, unsupported, None)),
        ("invalid-header", bands(BASE, invalid, None, None)),
    ):
        yield Vector(f"{result}-takes-precedence", result, image.flip(200, [0]))


def vectors() -> Iterator[Vector]:
    for group in (losses, sizes, changes, endings, strangers):
        yield from group()
