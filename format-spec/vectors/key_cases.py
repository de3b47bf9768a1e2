# SPDX-License-Identifier: CC0-1.0
"""Vectors for keys.md."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from model import BASE, KEY, OTHER, OTHER_KEY, PASSPHRASE, VOLUME_ID, Vector, bands, opens, volume
from writer import Key, State, fixed, key_text, profile, share

RECOVERY = b"\0\x42" + fixed("recovery key", 18)  # so that its text has a 0 and a 1
SHARED, SHARE_SET = fixed("shared secret", 20), fixed("share set", 4)
BOM, NFC, NFD = (
    b"\xef\xbb\xbf",
    "caf\u00e9 \ud55c".encode(),
    "cafe\u0301 \u1112\u1161\u11ab".encode(),
)


def enrolled(*factors: bytes, kind: int = 1) -> State:
    return BASE.with_keys(Key(factors, kind))


def mistyped(text: str) -> str:
    return text[:7] + ("2" if text[7] != "2" else "3") + text[8:]


def nth_share(x: int, threshold: int = 3, share_set: bytes = SHARE_SET) -> str:
    return share(SHARED, VOLUME_ID, share_set, threshold, x)


def passphrases() -> Iterator[Vector]:
    yield replace(opens("passphrase"), health="good good good good")
    yield opens("passphrase-with-lf", key=PASSPHRASE + b"\n")
    yield opens("passphrase-with-bom-and-crlf", key=BOM + PASSPHRASE + b"\r\n")
    yield opens("passphrase-in-nfd", enrolled(NFC), NFD)
    yield opens("passphrase-in-nfd-with-nul", enrolled(b"\0" + NFC), b"\0" + NFD)
    jamo = "\u11a7".encode()  # just below the finals, so it composes with nothing
    yield opens(
        "passphrase-with-u11a7", enrolled(NFC[:-3] + "\ud558".encode() + jamo), NFD[:-3] + jamo
    )
    yield opens("passphrase-not-utf8", enrolled(NFD + b"\xff"), NFD + b"\xff\n")
    yield opens("key-file-is-exact", enrolled(b"\0\r\n\xff\n"), b"\0\r\n\xff\n")
    yield opens("key-file-in-nfd", enrolled(NFD), NFD)
    for name, stored, given in (
        ("another-passphrase", PASSPHRASE, OTHER),
        ("passphrase-with-nul", PASSPHRASE, PASSPHRASE + b"\0"),
        ("passphrase-with-two-lf", PASSPHRASE, PASSPHRASE + b"\n\n"),
        ("passphrase-with-cr", PASSPHRASE, PASSPHRASE + b"\r"),
        ("passphrase-with-two-boms", PASSPHRASE, BOM * 2 + PASSPHRASE),
        ("passphrase-in-nfkc", b"fish", "\ufb01sh".encode()),
        ("not-utf8-is-not-normalised", NFC + b"\xed\xa0\x80", NFD + b"\xed\xa0\x80"),
        ("long-key-is-not-normalised", NFC.rjust(4090), NFD.rjust(4090 + len(NFD) - len(NFC))),
        ("key-file-without-its-lf", PASSPHRASE + b"\n", PASSPHRASE),
        ("key-file-in-nfd-given-nfc", NFD, NFC),
    ):
        yield Vector(name, "wrong-secret", bands(enrolled(stored)), key=given)


def profiles_and_locks() -> Iterator[Vector]:
    yield opens("argon2id", replace(BASE, profiles={0: profile(2, 2, 70, 4)}))
    mixed = replace(BASE, profiles={3: profile(1, 1000), 15: profile(2, 1, 8, 1)})
    yield opens("last-profile", mixed.with_keys(Key((OTHER,), profile=3), replace(KEY, profile=15)))
    yield opens("last-slot", BASE.with_keys(OTHER_KEY, *[None] * 62, KEY))
    before = (next(iter(BASE.positions())) - 1) % 64
    yield opens("lock-just-before-its-start", BASE.with_keys(replace(KEY, position=before)))
    yield opens("slot-label-fills-its-field", BASE.with_keys(replace(KEY, label=b"\xc3\xa9" * 32)))


def recovery_keys() -> Iterator[Vector]:
    state, text = enrolled(RECOVERY, kind=2), key_text("BCRK", RECOVERY)
    yield opens("recovery-key", state, text.encode())
    sloppy = text.lower().replace("0", "o").replace("1", "l").replace("-", " \t")
    yield opens("recovery-key-copied-by-hand", state, f" {sloppy}\r\n".encode())
    typeset = text.replace("1", "I").replace("-", "\u00a0\u2010\u2015\u2212")
    yield opens("recovery-key-typeset", state, BOM + typeset.encode())
    yield opens("passphrase-like-a-recovery-key", enrolled(text.encode()), text.encode())
    typo = mistyped(text).encode()
    yield opens("passphrase-like-a-mistyped-recovery-key", enrolled(typo), typo)
    for name, result, given in (
        ("wrong-symbol", "mistyped-recovery-key", mistyped(text)),
        ("not-a-symbol", "mistyped-recovery-key", text[:-1] + "U"),
        ("symbol-missing", "mistyped-recovery-key", text[:-1]),
        ("symbol-added", "mistyped-recovery-key", text + "0"),
        ("prefix-missing", "mistyped-recovery-key", text[5:]),
        ("prefix-wrong", "mistyped-recovery-key", "BRCK" + text[4:]),
        ("24-symbols", "mistyped-recovery-key", "BCRK" + "2" * 20),
        ("23-symbols", "wrong-secret", "BCRK" + "2" * 19),
        ("of-another-volume", "wrong-secret", key_text("BCRK", SHARED)),
    ):
        yield Vector(f"recovery-key-{name}", result, bands(state), key=given.encode())


def two_factors() -> Iterator[Vector]:
    factor = b"second\0factor\n"
    state = enrolled(PASSPHRASE, factor, kind=3)
    yield replace(opens("two-factors", state), factor=factor)
    yield replace(opens("two-factors-first-with-lf", state, PASSPHRASE + b"\n"), factor=factor)
    for name, first, second in (
        ("first-alone", PASSPHRASE, None),
        ("second-alone", factor, None),
        ("swapped", factor, PASSPHRASE),
        ("joined", PASSPHRASE + factor, None),
        ("split-elsewhere", PASSPHRASE + factor[:1], factor[1:]),
        ("second-is-not-cleaned", PASSPHRASE, factor + b"\n"),
        ("first-is-no-recovery-key", b"BCRK" + b"2" * 40, factor),
    ):
        yield Vector(f"two-factors-{name}", "wrong-secret", bands(state), key=first, factor=second)
    yield Vector("factor-not-needed", "wrong-secret", bands(BASE), factor=factor)


def commands() -> Iterator[Vector]:
    answer, challenge, other = b"0f1e2d3c", BASE.raw("challenge"), fixed("other challenge", 32)
    state = enrolled(answer, kind=4)
    yield replace(opens("command", state), answers={challenge: answer + b"\n"})
    yield Vector("command-wrong-answer", "wrong-secret", bands(state), answers={challenge: OTHER})
    forged = volume(state).put_band(0, state.forge(challenge=other, sequence=9))
    answers = {other: OTHER, challenge: answer}
    yield Vector("command-with-a-forged-challenge", "success", forged, answers=answers)
    tied = BASE.with_keys(KEY).but(challenge=other)
    image = bands(state, state, state, tied)
    yield Vector("command-conflict-outranks-a-wrong-answer", "conflict", image, answers=answers)
    both = opens("command-with-a-factor", enrolled(answer, b"factor", kind=4))
    yield replace(both, answers={challenge: answer + b"\n"}, factor=b"factor")


def shares() -> Iterator[Vector]:
    key = Key((SHARED,), kind=5, threshold=3, share_count=255, share_set=SHARE_SET)
    state = BASE.with_keys(key)
    for numbers in (*combinations((1, 2, 3, 4), 3), (255, 128, 2), (5, 4, 3, 2)):
        name = "shares-" + "-".join(map(str, numbers))
        yield replace(opens(name, state), shares=[nth_share(x) for x in numbers])
    one, two, three = (nth_share(x) for x in (1, 2, 3))
    for name, spare in (
        ("mistyped", mistyped(nth_share(4))),
        ("foreign", nth_share(4, share_set=b"else")),
        ("altered", share(RECOVERY, VOLUME_ID, SHARE_SET, 3, 4)),
    ):
        yield replace(opens(f"shares-{name}-spare", state), shares=[spare, one, two, three])
    for name, result, texts in (
        ("too-few", "too-few-shares", [one, two]),
        ("repeated", "repeated-share", [one, two, one.lower()]),
        ("mistyped", "mistyped-share", [one, mistyped(two), three]),
        ("recovery-key", "mistyped-share", [key_text("BCRK", SHARED)]),
        ("number-zero", "mistyped-share", [nth_share(0), one, two]),
        ("threshold-one", "mistyped-share", [nth_share(1, threshold=1)]),
        ("other-volume", "foreign-share", [one, two, share(SHARED, bytes(4), SHARE_SET, 3, 3)]),
        ("other-set", "foreign-share", [one, two, nth_share(3, share_set=b"else")]),
        ("other-threshold", "foreign-share", [one, two, nth_share(3, threshold=2)]),
        ("of-no-key", "wrong-secret", [share(RECOVERY, VOLUME_ID, b"else", 2, x) for x in (1, 2)]),
    ):
        yield Vector(f"shares-{name}", result, bands(state), shares=texts)


def seals() -> Iterator[Vector]:
    two = BASE.with_keys(KEY, OTHER_KEY)
    slot = 128 + 96  # the fault is in a slot other than the one that is used
    faults = {
        "key-padding": {32: b"\1"},
        "no-slot": {128: bytes(192)},
        "kind-zero": {slot: b"\0"},
        "position-64": {slot + 1: b"\x40"},
        "position-twice": {slot + 1: bytes(BASE.positions())},
        "profile-unused": {slot + 2: b"\1"},
        "profile-16": {slot + 2: b"\x10"},
        "threshold-without-shares": {slot + 3: b"\2"},
        "share-count-without-shares": {slot + 4: b"\2"},
        "share-set-without-shares": {slot + 23: b"\1"},
        "threshold-one": {slot: b"\5", slot + 3: b"\1\2"},
        "threshold-above-count": {slot: b"\5", slot + 3: b"\3\2"},
        "label-not-utf8": {slot + 32: b"\xff"},
        "label-after-its-end": {slot + 95: b"x"},
    }
    relaxable = {
        "kind-6": {slot: b"\6"},
        "reserved-in-slot-5": {slot + 5: b"\1"},
        "reserved-in-slot-31": {slot + 31: b"\1"},
        "reserved-at-the-end": {8159: b"\1"},
    }
    for name, patches in (faults | relaxable).items():
        yield Vector(f"seal-{name}", "invalid-seal", bands(replace(two, sealed=patches)))
    for name, patches in relaxable.items():
        yield opens(f"relaxed-seal-{name}", replace(two, sealed=patches).but(compatible=1))
    yield opens("relaxed-seal-own-kind-6", BASE.with_keys(replace(KEY, kind=6)).but(compatible=1))
    for name in ("position-64", "kind-zero", "label-not-utf8"):
        strict = replace(two, sealed=faults[name]).but(compatible=1)
        yield Vector(f"relaxed-seal-{name}", "invalid-seal", bands(strict))
    yield Vector("seal-tag", "invalid-seal", bands(BASE.with_bytes({4108: bytes(16)})))
    destroyed = replace(BASE, sealed={31: b"\1"}).but(state=3)
    yield Vector("seal-destroyed-with-a-key", "invalid-seal", bands(destroyed))
    renewed = replace(BASE, sealed={128 + 8: bytes(12)})
    yield Vector("slot-has-another-nonce", "removed-key", bands(renewed))


def vectors() -> Iterator[Vector]:
    for group in (passphrases, profiles_and_locks, recovery_keys, two_factors, commands, shares):
        yield from group()
    yield from seals()
