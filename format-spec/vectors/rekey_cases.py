# SPDX-License-Identifier: CC0-1.0
"""Vectors for what a new master key leaves behind: carried locks, stale bands and old backups."""

from collections.abc import Iterator
from dataclasses import replace

from model import (
    BASE,
    ERASED,
    KEY,
    LOCK,
    OTHER,
    OTHER_KEY,
    Image,
    Vector,
    backup,
    bands,
    opens,
    volume,
)
from writer import MIB, State, fixed

CARRIED_KEY = replace(KEY, public_half=True, carried=True)
CARRIED = BASE.with_keys(CARRIED_KEY).but(compatible=256, sequence=5)
ONE_OF_TWO = CARRIED.with_keys(CARRIED_KEY, OTHER_KEY)

# A re-encryption led from EARLIER to REKEYED or to CARRIED. It kept KEY, and removed OTHER_KEY.
EARLIER = replace(
    BASE.with_volume_key(fixed("earlier volume key", 32)),
    keys=(replace(KEY, era="earlier"), replace(OTHER_KEY, era="earlier")),
    master=fixed("earlier master key", 256),
    filled=range(64),
)
REKEYED = BASE.but(sequence=5)
# It has one lock sector in common with EARLIER, so no re-encryption made it.
ALIKE = replace(REKEYED, filled=[min(set(range(64)) - EARLIER.positions().keys())])


def carried_locks() -> Iterator[Vector]:
    yield opens("public-half", BASE.with_keys(replace(KEY, public_half=True)))
    yield replace(opens("carried", CARRIED), health="good good good good")
    yield opens("carried-beside-an-ordinary-key", ONE_OF_TWO)
    yield opens("ordinary-beside-a-carried-key", ONE_OF_TWO, OTHER)
    yield Vector("carried-wrong-secret", "wrong-secret", bands(CARRIED), key=OTHER)
    yield Vector("carried-bit-in-every-ephemeral-key", "damaged-lock", flipped(423))
    yield Vector("carried-bit-in-every-public-half", "success", flipped(391))
    for name, point in (("0", bytes(32)), ("1", b"\1" + bytes(31))):
        state = CARRIED.with_keys(replace(CARRIED_KEY, small_point=point))
        yield Vector(f"carried-zero-shared-secret-from-{name}", "wrong-secret", bands(state))

    no_bit, second_slot = ONE_OF_TWO.but(compatible=0), 128 + 96
    yield Vector("carried-lock-without-the-bit", "wrong-secret", bands(no_bit))
    for name, state in {
        "slot-without-the-bit": no_bit,
        "bit-without-a-slot": CARRIED.with_keys(OTHER_KEY),
        "bit-without-a-slot-relaxed": CARRIED.with_keys(OTHER_KEY).but(compatible=257),
        "field-2": replace(ONE_OF_TWO, sealed={second_slot + 5: b"\2"}),
        "reserved-in-slot-6": replace(ONE_OF_TWO, sealed={second_slot + 6: b"\1"}),
    }.items():
        yield Vector(f"carried-{name}", "invalid-seal", bands(state), key=OTHER)
    yield Vector("carried-bit-does-not-relax", "invalid-header", bands(CARRIED.but(flags=8)))
    yield Vector("carried-bit-when-erased", "invalid-header", bands(ERASED.but(compatible=256)))
    removed = BASE.with_keys(None, OTHER_KEY).but(sequence=6)
    yield Vector("carried-key-removed", "removed-key", bands(removed, removed, removed, ONE_OF_TWO))


def flipped(offset: int) -> Image:
    return volume(CARRIED).flip(LOCK + offset)


def stale(current: State, *which: int) -> Image:
    """The data is in the current form, and these bands are from before."""
    return bands(*(EARLIER if band in which else current for band in range(4))).put_data(current)


def stale_bands() -> Iterator[Vector]:
    for which in ((0,), (0, 1), (0, 1, 2), (1, 2, 3)):
        name = "rekeyed-but-for-bands-" + "".join(map(str, which))
        health = " ".join("stale" if band in which else "good" for band in range(4))
        yield Vector(f"{name}-kept-key", "success", stale(REKEYED, *which), health=health)
    for name, which in (("0", (0,)), ("012", (0, 1, 2))):
        yield Vector(f"rekeyed-but-for-bands-{name}-carried-key", "success", stale(CARRIED, *which))
    for name, which in (("0", (0,)), ("01", (0, 1))):
        image = stale(REKEYED, *which)
        yield Vector(f"rekeyed-but-for-bands-{name}-removed-key", "removed-key", image, key=OTHER)

    # Here the earlier bands decide, so the data is in their form, as it is if step 2 is cut short.
    for name, image in {
        "rekeyed-but-for-bands-012-removed-key": stale(REKEYED, 0, 1, 2),
        "successor-is-not-whole": stale(REKEYED, 0, 1).flip(LOCK + 300, [4 * MIB]),
        "successors-keep-a-lock-sector": stale(ALIKE, 0),
        "successors-need-a-higher-sequence": stale(BASE, 0),
    }.items():
        yield Vector(name, "success", image.put_data(EARLIER), key=OTHER, decides=EARLIER)
    yield Vector("successor-needs-no-new-lock-field", "success", stale(ALIKE, 0, 1, 2))
    image = volume(EARLIER).put_band(0, EARLIER, locks=REKEYED)
    yield Vector("rekeying-cut-before-a-header", "success", image, decides=EARLIER)


def old_backups() -> Iterator[Vector]:
    """The cleartext is what the backup's key makes of the data, whatever the device's key does."""
    for name, state, refused in (
        ("a-rekeyed-volume", REKEYED, True),
        ("a-volume-that-keeps-a-lock-sector", ALIKE, False),
        ("a-volume-that-is-no-later", BASE, False),
    ):
        name, image = f"old-backup-of-{name}", bands(state).put_data(EARLIER)
        yield Vector(
            name, "success", image, backup(EARLIER), decides=EARLIER, needs_override=refused
        )
    refilled = replace(REKEYED, keys=EARLIER.keys, filled=range(64))
    yield Vector("old-backup-under-the-same-master-key", "success", volume(refilled), backup())


def vectors() -> Iterator[Vector]:
    for group in (carried_locks, stale_bands, old_backups):
        yield from group()
