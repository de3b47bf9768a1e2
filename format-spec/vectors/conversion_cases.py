# SPDX-License-Identifier: CC0-1.0
"""Vectors for conversion.md."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from converter import (
    DECRYPT,
    ENCRYPT,
    HAND_OVER,
    HEAD,
    REENCRYPT,
    TAKE_OVER,
    Record,
    case,
    converting,
    piece,
    put_record,
    reencrypting,
    with_records,
)
from model import BASE, DETACHED, ERASED, SWAP, Image, Vector, backup, bands, sized, volume
from sectors import with_cipher
from writer import MIB, State, fixed

GOOD, TAIL = "good good good good", "unused unused good good"
XTS, ADIANTUM = "aes-xts-plain64", "xchacha12,aes-adiantum-plain64"
MAX_ZONE = 24608768

ROOMY = BASE.but(volume_size=7 * MIB)  # with room to put the head aside
LONG = sized(BASE, HEAD + 1024).but(volume_size=9 * MIB)  # with two pieces after the head
END = HEAD + 1024

TO_ENCRYPT, ENCRYPTING = converting(ROOMY, ENCRYPT, 1, True), converting(ROOMY, ENCRYPT, 3)
TO_DECRYPT, DECRYPTING = converting(BASE, DECRYPT, 1), converting(BASE, DECRYPT, 3, True)
LONG_ENCRYPTING = converting(LONG, ENCRYPT, 3)
LONG_DECRYPTING = converting(LONG, DECRYPT, 3, True)
FILE_ENCRYPTING = converting(DETACHED, ENCRYPT, 3)
FILE_DECRYPTING = converting(DETACHED, DECRYPT, 3)
REENCRYPTING = reencrypting(BASE, 3)

HALF = Record(2, done=(0, 512))
ALL = Record(3, done=(0, 1024))
ASIDE = Record(2, done=(1024, 1024), aside=1)


def steps() -> Iterator[Vector]:
    """Each row of the table of steps."""
    for name, made, health in (
        ("encrypt-step-1", case(TO_ENCRYPT, "oo"), TAIL),
        ("encrypt-step-3", case(ENCRYPTING, "aa", ASIDE), GOOD),
        ("decrypt-step-1", case(TO_DECRYPT, "oo"), GOOD),
        ("decrypt-step-3", case(DECRYPTING, "aa", ASIDE), TAIL),
        ("take-over", case(converting(BASE, TAKE_OVER, 1, True), "oo"), TAIL),
        ("hand-over", case(converting(BASE, HAND_OVER, 1), "oo"), GOOD),
        ("hand-over-tail-only", case(converting(BASE, HAND_OVER, 1, True), "oo"), TAIL),
        ("file-encrypt-step-1", case(converting(DETACHED, ENCRYPT, 1), "oo"), GOOD),
        ("file-encrypt-step-3", case(FILE_ENCRYPTING, "no", HALF), GOOD),
        ("file-decrypt-step-1", case(converting(DETACHED, DECRYPT, 1), "oo"), GOOD),
        ("file-decrypt-step-3", case(FILE_DECRYPTING, "on", Record(done=(512, 1024))), GOOD),
    ):
        yield made.vector(name, health=health)
    for name, state in (("reencrypt", BASE), ("file-reencrypt", DETACHED.but(data_offset=512))):
        yield case(reencrypting(state, 1), "oo").vector(f"{name}-step-1")
        yield case(reencrypting(state, 2), "oo").vector(f"{name}-step-2")
        yield case(reencrypting(state, 3), "no", HALF).vector(f"{name}-step-3")
    yield case(reencrypting(BASE, 2), "oo", HALF).vector("record-is-ignored-before-step-3")
    yield case(FILE_ENCRYPTING.but(conversion_flags=2), "no", HALF).vector("patterned")
    announced = case(reencrypting(BASE, 1), "oo").vector("backup-of-a-volume-being-converted")
    yield replace(announced, header=backup(), needs_override=True)
    one_band = volume().put_band(4 * MIB, TO_DECRYPT.but(sequence=2))
    yield Vector(
        "backup-with-one-band-converting", "success", one_band, backup(), needs_override=True
    )


def encrypting() -> Iterator[Vector]:
    """An attached volume. At step 1 the record does not say where the head is."""
    for name, record, start in (
        ("head-aside-but-not-covered", ASIDE, "oo"),
        ("head-covered", ASIDE, "aa"),
        ("head-covered-at-its-start", ASIDE, "ao"),
        ("head-covered-at-its-end", ASIDE, "oa"),
        ("head-covered-with-an-invalid-record", Record(aside=2), "aa"),
    ):
        vector = case(TO_ENCRYPT, "aa", record).vector(name)
        for offset, letter in zip((0, 512), start, strict=True):
            vector = put(vector, offset, piece(TO_ENCRYPT, letter, offset))
        yield vector
    changed = case(TO_ENCRYPT, "oo", ASIDE).vector("head-changed-since-it-was-put-aside")
    yield put(changed, 3 * MIB, fixed("an earlier head", 16))
    padded = case(TO_ENCRYPT, "aa", ASIDE).vector("head-covered-only-in-its-padding")
    padding = fixed("padding", 512)
    yield put(put(padded, MIB + 512, padding), 4 * MIB + 512, padding)
    unrecorded = case(TO_ENCRYPT, "oo").vector("head-is-not-covered-without-a-record")
    yield put(unrecorded, 3 * MIB, piece(TO_ENCRYPT, "o", 0))

    long, aside = converting(LONG, ENCRYPT, 1, True), Record(2, done=(END, END), aside=1)
    covered = case(long, "aaoo", aside).vector("head-covered-before-a-body")
    yield put(covered, 0, piece(long, "a", 0))
    tail = case(LONG_ENCRYPTING, "aaoo", aside)
    tail = tail.with_bands(tail.bands.put_band(0, None).put_band(MIB, None))
    yield tail.vector("encrypt-step-3-in-the-tail-bands", health="damaged damaged good good")
    for name, layout, done in (("half-moved", "aaon", HEAD + 512), ("moved", "aann", HEAD)):
        record = Record(3, done=(done, END), aside=1)
        yield case(LONG_ENCRYPTING, layout, aside, record).vector(f"encrypt-body-{name}")
    yield case(ENCRYPTING, "nn", ASIDE, ALL).vector("encrypt-all-done")
    cut = case(ENCRYPTING, "aa", ASIDE).vector("device-ends-in-the-head-put-aside", "truncated")
    yield replace(cut, device=cut.device.resized(3 * MIB + 512))


def put(vector: Vector, offset: int, data: bytes) -> Vector:
    return replace(vector, device=vector.device.put(offset, data))


def decrypting() -> Iterator[Vector]:
    """An attached volume."""
    later = DECRYPTING.but(sequence=2)
    headers = bands(TO_DECRYPT, TO_DECRYPT, later, later)
    first = case(later, "oo").with_bands(with_records(headers, later, Record()))
    yield first.vector("decrypt-step-3-beside-bands-0-and-1", health=TAIL)
    left = put_record(headers, Record().encode(later), 1, [0, MIB])
    yield first.with_bands(left).vector("record-only-in-unused-bands", "damaged-record")
    one = case(DECRYPTING, "aa", ASIDE)
    one = one.with_bands(one.bands.put_band(4 * MIB, None))
    yield one.vector("decrypt-with-one-tail-band", health="unused unused good damaged")

    half = Record(done=(HEAD, HEAD + 512), aside=1)
    yield case(LONG_DECRYPTING, "aano", half).vector("decrypt-body-half-moved")
    further = LONG_DECRYPTING.but(data_offset=3 * MIB + 512)
    yield case(further, "aano", half).vector("decrypt-from-another-data-offset")
    zone = Record(done=(HEAD, END), zone=(0, HEAD), sample_at=100, aside=1)
    yield case(LONG_DECRYPTING, "annn", zone).vector("decrypt-head-as-a-zone")
    yield case(DECRYPTING, "na", replace(ASIDE, zone=(0, 1024))).vector(
        "decrypt-short-head-as-a-zone"
    )
    yield case(DECRYPTING, "nn", ASIDE, ALL).vector("decrypt-all-done")


def zones() -> Iterator[Vector]:
    middle = Record(done=(0, 512), zone=(512, 1024), sample_at=504)
    for layout in ("nooo", "nnoo", "nono", "nnno"):
        yield case(sized(REENCRYPTING, 2048), layout, middle).vector(f"zone-{layout}")
    yield case(sized(FILE_ENCRYPTING, 2048), "nono", middle).vector("zone-when-encrypting")
    backwards = Record(done=(1536, 2048), zone=(512, 1024), sample_at=3)
    yield case(sized(FILE_DECRYPTING, 2048), "onon", backwards).vector("zone-when-decrypting")
    yield case(REENCRYPTING, "nn", replace(ALL, zone=(512, 0))).vector(
        "empty-zone-in-the-done-range"
    )
    empty = Record(done=(512, 512), zone=(0, 1024))
    yield case(REENCRYPTING, "on", empty).vector("empty-done-range-in-the-zone")

    small = sized(BASE, 4096)
    large = small.but(sector_size=4096)
    in_file = large.but(kind=2, volume_size=4 * MIB, data_offset=0)
    for name, state in {
        "cbc-to-cbc": reencrypting(large, 3, sector=4096),
        "cbc-to-xts": reencrypting(large, 3, XTS, 64, 4096),
        "xts-to-cbc": reencrypting(with_cipher(large, XTS, 64), 3, sector=4096),
        "512-to-4096": reencrypting(small, 3, sector=4096),
        "4096-to-512": reencrypting(large, 3),
        "plain-to-cbc": converting(in_file, ENCRYPT, 3),
        "cbc-to-plain": converting(in_file, DECRYPT, 3),
        "plain-to-xts": converting(with_cipher(in_file, XTS, 64), ENCRYPT, 3),
    }.items():
        record = Record(zone=(0, 4096), sample_at=8)
        yield case(state, "onnoonon", record).vector(f"torn-{name}")
    state = reencrypting(sized(BASE, 3072).but(sector_size=1024), 3, sector=1024)
    record = Record(done=(0, 1024), zone=(1024, 2048))
    yield case(state, "nnnoon", record).vector("torn-in-two-sectors")

    shifted = BASE.but(sector_size=1024, iv_unit=1024, iv_offset=8)
    state = reencrypting(sized(shifted, 2048), 3, sector=1024)
    yield case(state, "nnno", Record(done=(0, 1024), zone=(1024, 1024))).vector(
        "new-iv-offset-is-0"
    )
    yield case(reencrypting(BASE, 3, size=16), "no", HALF).vector("new-key-size")
    yield case(reencrypting(BASE, 3, "aes-ecb"), "no", HALF).vector("new-mode-has-no-iv")


def choice_of_record() -> Iterator[Vector]:
    """HALF is true of the data. Any other record gives a wrong cleartext, or is invalid."""
    state, everywhere = REENCRYPTING, REENCRYPTING.band_offsets
    before, half = case(state, "no", Record()), case(state, "no", HALF)
    yield case(state, "no", Record(), HALF).vector("newest-record-in-area-0")
    yield case(state, "no", Record(2), replace(HALF, counter=3)).vector("newest-record-in-area-1")
    huge = replace(HALF, counter=2**64 - 2)
    yield case(state, "no", Record(2**32 - 1), huge).vector("record-counter-has-64-bits")
    yield case(state, "no", replace(HALF, counter=0)).vector("record-counter-0")
    for index in (0, 3):
        image = put_record(before.bands, HALF.encode(state), 0, [everywhere[index]])
        yield before.with_bands(image).vector(f"newest-record-only-in-band-{index}", health=GOOD)
    image = put_record(bands(state, None, state, state), HALF.encode(state), 0, [MIB])
    yield half.with_bands(image).vector("record-only-in-a-band-without-a-header")

    zone = Record(3, zone=(0, 1024), sample_at=16)
    for name, raw in (
        ("torn-before-its-samples", zone.encode(state)[:512]),
        ("with-a-wrong-mac", bytes(32) + ALL.encode(state)[32:]),
        ("of-another-run", ALL.encode(state.but(run_id=fixed("other run id", 16)))),
        ("under-another-key", ALL.encode(replace(state, master=fixed("other", 256)))),
        ("in-the-wrong-area", replace(ALL, counter=4).encode(state)),
        ("with-a-zone-within-a-piece", replace(zone, zone=(0, 768)).encode(state)),
        ("with-too-large-a-zone", replace(zone, zone=(0, MAX_ZONE + 512)).encode(state)),
    ):
        image = put_record(half.bands, raw, 1, everywhere)
        yield half.with_bands(image).vector(f"newest-record-{name}")

    none = case(state, "")
    yield none.vector("no-record", "damaged-record", GOOD)
    for name, raw, area in (
        ("of-another-run", HALF.encode(state.but(run_id=fixed("other run id", 16))), 0),
        ("in-the-wrong-area", HALF.encode(state), 1),
    ):
        image = put_record(none.bands, raw, area, everywhere)
        yield none.with_bands(image).vector(f"only-record-{name}", "damaged-record")


def record_rules() -> Iterator[Vector]:
    # The largest zone counts, and an invalid record that counts hides a valid one before it.
    hidden = case(REENCRYPTING, "", HALF, Record(3, zone=(0, MAX_ZONE)))
    yield hidden.vector("invalid-record-after-a-valid-one", "damaged-record")
    wide = reencrypting(sized(BASE, 2048), 3, sector=1024)
    narrow = reencrypting(sized(BASE, 2048).but(sector_size=1024), 3)
    for name, state, record in (
        ("opened-2", REENCRYPTING, Record(patches={112: b"\2"})),
        ("reserved-116", REENCRYPTING, Record(patches={116: b"\1"})),
        ("reserved-511-relaxed", REENCRYPTING.but(compatible=1), Record(patches={511: b"\1"})),
        ("sample-at-505", REENCRYPTING, Record(sample_at=505)),
        ("aside-2", ENCRYPTING, replace(ASIDE, aside=2)),
        ("done-start-within-a-unit", wide, Record(done=(512, 1024))),
        ("done-end-within-a-unit", narrow, Record(done=(0, 512))),
        ("zone-start-within-a-unit", wide, Record(zone=(512, 1024))),
        ("zone-size-within-a-unit", wide, Record(zone=(0, 512))),
        ("done-range-backwards", REENCRYPTING, Record(done=(1024, 512))),
        ("done-past-the-end", REENCRYPTING, Record(done=(0, 1536))),
        ("zone-past-the-end", REENCRYPTING, Record(zone=(512, 1024))),
        ("zone-end-wraps", REENCRYPTING, Record(zone=(2**64 - 512, 1024))),
        ("zone-overlaps-the-done-range", REENCRYPTING, Record(done=(0, 1024), zone=(512, 512))),
        ("aside-when-reencrypting", REENCRYPTING, ASIDE),
        ("aside-with-a-header-file", FILE_ENCRYPTING, ASIDE),
        ("aside-and-done", ENCRYPTING, Record(done=(512, 1024), aside=1)),
        ("zone-when-encrypting-attached", ENCRYPTING, replace(ASIDE, zone=(0, 1024))),
        ("zone-without-aside", DECRYPTING, Record(zone=(0, 1024))),
        ("zone-past-the-head", LONG_DECRYPTING, Record(1, (END, END), (HEAD, 512), aside=1)),
    ):
        yield case(state, "", record).vector(f"record-{name}", "damaged-record")


def header_rules() -> Iterator[Vector]:
    announced = reencrypting(BASE, 1)
    invalid: dict[str, State] = {
        "erased": converting(ERASED, DECRYPT, 1),
        "destroyed": TO_DECRYPT.but(state=3),
        "swap": converting(SWAP, HAND_OVER, 1),
        "with-integrity": TO_DECRYPT.but(integrity=1),
        "adopted": FILE_DECRYPTING.but(flags=4),
        "with-a-wipe": TO_DECRYPT.but(wipes=struct.pack("<QQ", 8 * MIB, MIB)),
        "flag-2": TO_DECRYPT.but(conversion_flags=4),
        "flag-31-relaxed": TO_DECRYPT.but(conversion_flags=2**31, compatible=1),
        "reserved-422": TO_DECRYPT.with_bytes({422: b"\1"}),
        "fields-without-the-bit": TO_DECRYPT.but(incompatible=0),
        "operation-0": converting(BASE, 0, 1),
        "operation-6": converting(BASE, 6, 1),
        "step-0": reencrypting(BASE, 0),
        "step-4": reencrypting(BASE, 4),
        "encrypt-step-1-in-all-bands": converting(ROOMY, ENCRYPT, 1),
        "encrypt-step-2": converting(ROOMY, ENCRYPT, 2),
        "encrypt-step-3-tail-only": converting(ROOMY, ENCRYPT, 3, True),
        "decrypt-step-1-tail-only": converting(BASE, DECRYPT, 1, True),
        "decrypt-step-3-in-all-bands": converting(BASE, DECRYPT, 3),
        "take-over-in-all-bands": converting(BASE, TAKE_OVER, 1),
        "hand-over-step-3": converting(BASE, HAND_OVER, 3),
        "reencrypt-tail-only": announced.but(conversion_flags=1),
        "file-tail-only": converting(DETACHED, ENCRYPT, 1, True),
        "file-decrypt-step-2": converting(DETACHED, DECRYPT, 2),
        "file-hand-over": converting(DETACHED, HAND_OVER, 1),
        "new-sector-size-0": announced.but(new_sector_size=0),
        "new-sector-size-8192": sized(announced, 8192).but(new_sector_size=8192),
        "new-sector-size-does-not-divide": announced.but(new_sector_size=2048),
        "new-key-size-20": announced.but(new_key_size=20),
        "without-a-new-cipher": converting(BASE, REENCRYPT, 1).but(new_sector_size=512),
        "decrypt-with-a-new-sector-size": TO_DECRYPT.but(new_sector_size=512),
        "decrypt-with-a-new-key-size-relaxed": TO_DECRYPT.but(new_key_size=32, compatible=1),
        "file-encrypt-at-an-offset": FILE_ENCRYPTING.but(data_offset=512),
        "file-decrypt-at-an-offset": FILE_DECRYPTING.but(data_offset=512),
        "encrypt-at-another-offset": ENCRYPTING.but(data_offset=2 * MIB + 512),
        "encrypt-without-room": sized(ENCRYPTING, MIB + 512),
        "from-adiantum": with_cipher(TO_DECRYPT, ADIANTUM, 32),
        "to-adiantum": reencrypting(BASE, 1, ADIANTUM),
    }
    for name, state in invalid.items():
        image, name = bands(state, like=state), f"converting-{name}"
        if state.number("kind") == 2:
            yield Vector(name, "invalid-header", Image(MIB), image)
        else:
            yield Vector(name, "invalid-header", image)
    yield Vector("converting-in-a-backup", "invalid-header", Image(5 * MIB), backup(TO_DECRYPT))
    unknown = bands(TO_DECRYPT.but(incompatible=260))
    yield Vector("converting-with-an-unknown-bit", "unsupported-feature", unknown)
    forged = bands(REENCRYPTING.forge(step=2))
    yield Vector("converting-forged-step", "bad-mac", forged)
    relaxed = volume(TO_DECRYPT.but(incompatible=0, compatible=1, conversion_flags=1))
    yield Vector("conversion-fields-ignored-without-the-bit", "success", relaxed, health=GOOD)

    for name, state in {
        "at-step-2": replace(reencrypting(BASE, 2), sealed={6272: b"\1"}),
        "when-decrypting": replace(FILE_DECRYPTING, sealed={6399: b"\1"}),
        "padding": replace(REENCRYPTING, sealed={6304: b"\1"}),
        "padding-relaxed": replace(REENCRYPTING, sealed={6399: b"\1"}).but(compatible=1),
        "reserved-6400": replace(REENCRYPTING, sealed={6400: b"\1"}),
    }.items():
        yield case(state, "").vector(f"seal-new-key-{name}", "invalid-seal")


def vectors() -> Iterator[Vector]:
    for group in (steps, encrypting, decrypting, zones, choice_of_record, record_rules):
        yield from group()
    yield from header_rules()
