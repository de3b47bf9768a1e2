# SPDX-License-Identifier: CC0-1.0
"""Vectors for header.md. Unless a header is called forged, its MAC holds."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from model import (
    BASE,
    DESTROYED,
    DETACHED,
    ERASED,
    OTHER,
    SWAP,
    Image,
    Vector,
    backup,
    bands,
    marked,
    opens,
    sized,
    volume,
)
from writer import MIB, State, patched, profile

WIDE = BASE.but(volume_size=9 * MIB)


def wipes(*ranges: tuple[float, float], state: State = WIDE) -> State:
    """Ranges in MiB."""
    entries = (struct.pack("<QQ", int(at * MIB), int(length * MIB)) for at, length in ranges)
    return state.but(wipes=b"".join(entries))


def second_profile(entry: bytes) -> State:
    return replace(BASE, profiles={**BASE.profiles, 1: entry})


# Invalid, unless an unknown feature bit relaxes the rules.
RELAXABLE = {
    "flag-3": BASE.but(flags=8),
    "reserved-248": BASE.with_bytes({248: b"\1"}),
    "reserved-384": BASE.with_bytes({384: b"\1"}),
    "reserved-1023": BASE.with_bytes({1023: b"\1"}),
    "reserved-3072": BASE.with_bytes({3072: b"\1"}),
    "reserved-4095": BASE.with_bytes({4095: b"\1"}),
    "reserved-4127": BASE.with_bytes({4127: b"\1"}),
    "profile-reserved": second_profile(patched(profile(1, 1001), {31: b"\1"})),
    "profile-algorithm-3": second_profile(profile(3, 1000)),
}

INVALID = {
    "kind-0": BASE.but(kind=0),
    "kind-4": BASE.but(kind=4),
    "state-0": BASE.but(state=0),
    "state-4": BASE.but(state=4),
    "integrity-2": BASE.but(integrity=2),
    "label-overlong-utf8": BASE.but(label=b"\xc0\xaf"),
    "label-surrogate": BASE.but(label=b"\xed\xa0\x80"),
    "label-cut-at-the-end": BASE.but(label=b"a" * 63 + b"\xc3"),
    "label-after-its-end": BASE.but(label=b"a\0b"),
    "sequence-0": BASE.but(sequence=0),
    "sequence-2^63": BASE.but(sequence=2**63),
    "volume-size-odd": BASE.but(volume_size=5 * MIB + 4096),
    "volume-size-1-mib": BASE.but(volume_size=MIB),
    "volume-size-above-2^62": BASE.but(volume_size=2**62 + MIB),
    "sector-size-0": BASE.but(sector_size=0),
    "sector-size-256": BASE.but(sector_size=256),
    "sector-size-1536": sized(BASE, 1536).but(sector_size=1536),
    "sector-size-8192": sized(BASE, 8192).but(sector_size=8192),
    "iv-unit-0": BASE.but(iv_unit=0),
    "iv-unit-1024": sized(BASE, 4096).but(sector_size=4096, iv_unit=1024),
    "iv-offset-within-a-sector": BASE.but(sector_size=1024, iv_offset=1),
    "data-offset-unaligned": BASE.but(data_offset=2 * MIB + 256),
    "data-over-band-1": BASE.but(data_offset=2 * MIB - 512),
    "data-over-band-2": sized(BASE, MIB + 512),
    "data-end-wraps": sized(BASE, 2**64 - MIB),
    "data-size-0": sized(BASE, 0),
    "data-size-within-a-sector": sized(BASE, 1536).but(sector_size=1024),
    "cleartext-size-differs": BASE.but(cleartext_size=512),
    "unfinished-without-integrity": BASE.but(flags=2),
    "integrity-with-discards": BASE.but(integrity=1, flags=1),
    "integrity-cleartext-too-large": BASE.but(integrity=1, cleartext_size=1536),
    "adopted-when-attached": BASE.but(flags=4),
    "wipe-after-an-unused-entry": wipes((0, 0), (3, 1)),
    "wipe-unaligned": wipes((3.5, 1)),
    "wipe-length-0": wipes((3, 0)),
    "wipe-length-3-mib": wipes((3, 3)),
    "wipe-over-data": wipes((2, 1)),
    "wipe-over-band-2": wipes((6, 2)),
    "wipe-above-2^62": wipes((2**42 + 1, 1)),
    "wipes-overlap": wipes((3, 2), (4, 1)),
    "wipes-out-of-order": wipes((4, 1), (3, 1)),
    "no-profile": BASE.with_bytes({1024: bytes(64)}),
    "profile-algorithm-0": second_profile(profile(0, 0)),
    "pbkdf2-999-iterations": second_profile(profile(1, 999)),
    "pbkdf2-too-many-iterations": second_profile(profile(1, 2**27 + 1)),
    "pbkdf2-with-memory": second_profile(profile(1, 1000, 8)),
    "pbkdf2-with-lanes": second_profile(profile(1, 1000, 0, 1)),
    "argon2id-0-passes": second_profile(profile(2, 0, 8, 1)),
    "argon2id-0-lanes": second_profile(profile(2, 1, 8, 0)),
    "argon2id-17-lanes": second_profile(profile(2, 1, 1024, 17)),
    "argon2id-too-little-memory": second_profile(profile(2, 1, 31, 4)),
    "argon2id-too-much-memory": second_profile(profile(2, 1, 2**22 + 1, 1)),
    "argon2id-too-much-work": second_profile(profile(2, 33, 2**22, 1)),
    "argon2id-work-wraps": second_profile(profile(2, 2**22, 1024, 1)),
    "erased-with-a-mac": replace(ERASED, forged={79: b"\1"}),
    "erased-with-a-challenge": ERASED.but(challenge=1),
    "erased-with-a-profile": ERASED.with_bytes({1024: profile(1, 1000)}),
    "erased-with-a-seal": ERASED.with_bytes({12287: b"\1"}),
    "swap-erased": SWAP.but(state=2),
    "swap-with-a-cipher": SWAP.but(cipher=1),
    "swap-with-discards": SWAP.but(flags=1),
    "swap-with-an-iv-offset": SWAP.but(iv_offset=8),
    "swap-sector-size-4096": SWAP.but(sector_size=4096),
    "swap-short": sized(SWAP, MIB - 4096),
    "relaxed-kind-4": BASE.but(compatible=1, kind=4),
    "relaxed-cipher-15": BASE.but(compatible=1, cipher=15),
    "relaxed-profile-algorithm-0": second_profile(profile(0, 0)).but(compatible=1),
    "relaxed-unused-profile-reserved": BASE.with_bytes({1088 + 16: b"\1"}).but(compatible=1),
    "relaxed-erased-reserved-4127": ERASED.with_bytes({4127: b"\1"}).but(compatible=1),
    "relaxed-swap-flag-3": SWAP.but(compatible=1, flags=8),
}

INVALID_FILES = {
    "file-volume-size-5-mib": DETACHED.but(volume_size=5 * MIB),
    "file-data-above-2^62": DETACHED.but(data_offset=2**62),
    "file-with-a-wipe": wipes((8, 1), state=DETACHED),
}

# Changed without a key, within the rules.
FORGED = {
    "cipher": BASE.forge(mode=3, iv_method=0, iv_hash=0),
    "key-size": BASE.forge(key_size=16),
    "data-offset": BASE.forge(data_offset=2 * MIB + 512),
    "discards": BASE.forge(flags=1),
    "label": BASE.forge(label=b"forged"),
    "destroyed": BASE.forge(state=3),
    "integrity-off": BASE.but(integrity=1).forge(integrity=0),
    "feature-off": BASE.but(incompatible=1).forge(incompatible=0),
    "seal": replace(BASE, forged={12287: b"?"}),
    "mac": replace(BASE, forged={48: bytes(32)}),
}


def kinds() -> Iterator[Vector]:
    files = {"detached": DETACHED, "adopted": DETACHED.but(flags=4, data_offset=512, iv_offset=1)}
    for name, state in files.items():
        data = Image(state.number("data_offset") + 1024).put_data(state)
        yield Vector(name, "success", data, bands(state, like=state))
    detached = bands(DETACHED, like=DETACHED)
    yield Vector("detached-data-is-short", "truncated", Image(512), detached)
    yield Vector("detached-without-its-header", "not-a-volume", Image(MIB).put_data(DETACHED))
    yield Vector("header-file-without-data", "wrong-kind", detached)
    yield Vector("attached-as-a-header-file", "wrong-kind", Image(5 * MIB), bands(BASE))
    yield Vector("swap", "keyless", bands(SWAP), health="good good good good")
    yield Vector("erased", "erased", bands(ERASED), health="good good good good")
    yield Vector("destroyed", "destroyed", bands(DESTROYED))
    yield Vector("destroyed-to-a-stranger", "wrong-secret", bands(DESTROYED), key=OTHER)


def backups() -> Iterator[Vector]:
    yield Vector("backup", "success", volume(), backup(), health="good good good good")
    yield Vector("backup-of-an-erased-volume", "success", bands(ERASED).put_data(BASE), backup())
    yield Vector("backup-with-a-wipe", "success", volume(), backup(wipes((3, 2))))
    partly = marked(bands(BASE, like=DETACHED), 2 * MIB, 3 * MIB)
    yield Vector("backup-partly-marked", "success", volume(), partly, health="good good good good")
    yield Vector("backup-without-data", "wrong-kind", backup())
    yield Vector("backup-partly-marked-without-data", "wrong-kind", partly)
    for name, file in {
        "on-a-large-device": backup().resized(5 * MIB),
        "of-a-header-file-is-marked": backup(DETACHED),
        "of-swap": backup(SWAP),
        "data-over-band-2": backup(sized(BASE, MIB + 512)),
        "wipe-over-band-2": backup(wipes((7, 1))),
    }.items():
        yield Vector(f"backup-{name}", "invalid-header", Image(5 * MIB), file)
    health = "damaged good good good"
    yield Vector("mark-on-a-volume", "success", marked(volume(), 0), health=health)


def vectors() -> Iterator[Vector]:
    yield from kinds()
    yield from backups()
    yield opens("discards", BASE.but(flags=1))
    yield opens("label-with-controls", BASE.but(label='\x1b[2J\n"\\\u009b\u202e\u00e9'.encode()))
    yield opens("label-fills-its-field", BASE.but(label="\U0001f511".encode() * 16))
    yield opens("highest-sequence", BASE.but(sequence=2**63 - 1))
    yield opens("pending-wipes", wipes((3, 2), (5, 1), (6, 1), (2**42, 2)))

    for version in (0, 2):
        yield Vector(f"version-{version}", "unsupported-version", bands(BASE.but(version=version)))
    yield Vector("incompatible-bit", "unsupported-feature", bands(BASE.but(incompatible=2**63)))
    lawless = BASE.but(incompatible=1, kind=4, volume_size=1)
    yield Vector("incompatible-bit-hides-the-rules", "unsupported-feature", bands(lawless))
    yield opens("compatible-bit", BASE.but(compatible=2**63))
    read_only = opens("read-only-bit", BASE.but(read_only=2**63, flags=8))
    yield replace(read_only, write_result="unsupported-feature")

    for name, state in (RELAXABLE | INVALID).items():
        like = WIDE if name.startswith("wipe") else BASE
        yield Vector(name, "invalid-header", bands(state, like=like))
    for name, state in RELAXABLE.items():
        yield opens(f"relaxed-{name}", state.but(compatible=1))
    later_kdf = bands(RELAXABLE["profile-algorithm-3"].but(compatible=1))
    yield Vector("key-may-be-of-a-later-kdf", "unsupported-feature", later_kdf, key=OTHER)
    for name, state in INVALID_FILES.items():
        yield Vector(name, "invalid-header", Image(5 * MIB), bands(state, like=DETACHED))
    astray = bands(None, None, WIDE, WIDE)
    yield Vector("band-offset-is-none-of-the-four", "invalid-header", astray)
    for name, state in FORGED.items():
        yield Vector(f"forged-{name}", "bad-mac", bands(state))
    # These two feed the locks, so it is they that fail.
    yield Vector("forged-volume-id", "wrong-secret", bands(BASE.forge(volume_id=1)))
    yield Vector("forged-salt", "wrong-secret", bands(replace(BASE, forged={1056: bytes(4)})))
