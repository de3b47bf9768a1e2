# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's reader, beyond the vectors: large volumes, keys as people keep them, and messages."""

import hashlib
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from guests.browsers import PATIENCE
from tests.page.volume_driver import DRIVER, image, open_in_browser, open_in_node
from tests.spec.support import MIB, SPEC

sys.path.append(str(SPEC / "vectors"))
import model
import sectors
import writer

PASSPHRASE = model.PASSPHRASE.decode()
SECRET = bytes(range(20))
RECOVERY = writer.key_text("BCRK", SECRET)
SHARES = [writer.share(SECRET, model.VOLUME_ID, b"set1", 2, x) for x in (1, 2, 3)]
SPLIT = model.volume(model.BASE.with_keys(writer.Key((SECRET,))))


@pytest.fixture(scope="module")
def open_all(bundle):
    script = bundle(DRIVER)
    return lambda *cases: open_in_node(script, cases)


def case(volume=None, **members):
    volume = volume or model.volume()
    secret = {} if members.keys() & {"key", "shares"} else {"passphrase": PASSPHRASE}
    return {"device": image(volume.size, volume.pieces)} | secret | members


def typo(text, at):
    return text[:at] + ("A" if text[at] != "A" else "B") + text[at + 1 :]


def assert_outcomes(open_all, *rows):
    """Each row is a case, its result, and words of its message or warnings."""
    outcomes = open_all(*(row[0] for row in rows))
    for number, ((_, result, *words), outcome) in enumerate(zip(rows, outcomes, strict=True)):
        said = outcome.get("message") or " ".join(outcome["warnings"])
        assert outcome["result"] == result, (number, said)
        assert all(word in said for word in words), (number, said)
        assert result != "success" or bool(said) == bool(words), (number, said)


def test_any_range_of_a_volume_of_four_terabytes_is_read_at_once(open_all):
    size, span, rng = 4 << 40, 16384, random.Random(1)
    cases, wanted = [], []
    for cipher, key_size, sector, unit in (
        ("aes-cbc-essiv:sha256", 32, 512, 512),
        ("aes-cbc-plain", 24, 1024, 512),
        ("aes-xts-plain64", 64, 512, 512),
        ("aes-xts-plain64", 32, 4096, 4096),
    ):
        state = model.sized(sectors.with_cipher(model.BASE, cipher, key_size), size - 4 * MIB)
        state = state.but(volume_size=size, sector_size=sector, iv_unit=unit)
        volume, ranges, hashes = model.bands(state, like=state), [], []
        # Across 2^32 bytes, across 2^32 sectors, and at both ends.
        for start in (0, 2**32 - span // 2, 2**41 - span // 2, size - 4 * MIB - span):
            clear = rng.randbytes(span)
            stored = sectors.encrypt(state.but(iv_offset=start // 512), clear)
            volume = volume.put(2 * MIB + start, stored)
            for at, length in ((0, span), (1, 1), (511, 2), (700, 9000), (span - 5, 5), (span, 0)):
                ranges.append([start + at, length])
                hashes.append(hashlib.sha256(clear[at : at + length]).hexdigest())
        cases.append(case(volume, ranges=ranges))
        wanted.append(hashes)
    outcomes = open_all(*cases)
    assert [outcome.get("hashes") for outcome in outcomes] == wanted
    assert all(outcome["bytesRead"] < 1.5 * MIB for outcome in outcomes)


def test_nothing_is_read_outside_the_cleartext(open_all):
    rows = ((case(ranges=[bad]), "truncated", "damaged") for bad in ([1024, 1], [-1, 2], [5, -1]))
    assert_outcomes(open_all, *rows)


def test_a_recovery_key_is_found_in_a_note(open_all):
    def note(text, encoding="utf-8"):
        return case(SPLIT, key=text.encode(encoding).hex())

    titled = f"My stick, café\r\n\r\nRecovery key: {RECOVERY}\r\nKeep it safe.\r\n"
    assert_outcomes(
        open_all,
        *((note(titled, name), "success") for name in ("utf-8-sig", "utf-16", "cp1252")),
        (note(f"old: {writer.key_text('BCRK', bytes(20))}\nnew: {RECOVERY.lower()}"), "success"),
        (note(f"Key\n{RECOVERY[:17]}\n{RECOVERY[17:]}\nEnd"), "success"),
        (note(f"Key\n# {RECOVERY}\nEnd"), "wrong-secret"),
        (note(f"Key: {typo(RECOVERY, 20)}\n"), "mistyped-recovery-key"),
        (note(f"Key: {RECOVERY[:-1]}\n"), "mistyped-recovery-key"),
        (note(f"Key\n{typo(RECOVERY, 1)}\n"), "mistyped-recovery-key"),
        (case(passphrase=RECOVERY), "wrong-secret", "typed correctly"),
    )


def test_shares_are_found_in_notes_and_bad_ones_are_named(open_all):
    def given(*texts):
        return case(SPLIT, shares=texts)

    one, two, three = SHARES
    altered = writer.share(bytes(20), model.VOLUME_ID, b"set1", 2, 1)
    assert_outcomes(
        open_all,
        (given(f"\ufeffShares\r\nShare 1: {one}\r\n\r\nShare 3: {three}\r\n"), "success"),
        (given(f"{one[:20]}\r{one[20:]}\r{two.lower()}", " "), "success"),
        (given(f"{one} {two}".encode("utf-16").decode(errors="replace")), "success"),
        (given(typo(one, 9), two, three), "success", "Share 1", "typing mistake"),
        (given(altered, two, three), "success", "Share 1", "altered"),
        (given(f"{one}\n{two[:-1]}"), "mistyped-share", "Share 2"),
        (given(f"{one}\n{typo(two, 0)}"), "mistyped-share", "Share 2"),
        (given(f"{one}\n# {two}"), "too-few-shares", "needs 2", "gave 1"),
        (given(altered, two), "wrong-secret", "altered"),
        (given(""), "too-few-shares"),
        (given("x" * 70000), "bad-secret", "too long"),
        (case(SPLIT, passphrase=one), "too-few-shares", "not a passphrase"),
        (case(SPLIT, passphrase=typo(one, 9)), "mistyped-share"),
        (case(SPLIT, key=f"{one}\n{two}\n".encode().hex()), "wrong-secret", "as shares"),
    )


def test_a_refused_secret_gets_its_likely_cause(open_all):
    token = writer.Key((b"T",), kind=6)
    with_token = model.volume(model.BASE.with_keys(model.KEY, token).but(compatible=512))
    assert_outcomes(
        open_all,
        (case(passphrase=""), "bad-secret", "empty"),
        (case(passphrase="é" * 2049), "bad-secret", "4096 bytes"),
        (case(key=""), "bad-secret", "key file is empty"),
        (case(factor=""), "bad-secret", "second file is empty"),
        (case(passphrase=f"{PASSPHRASE} "), "wrong-secret", "space"),
        (case(key=PASSPHRASE.encode("utf-16").hex()), "wrong-secret", "UTF-16"),
        (case(with_token), "success"),
        (case(with_token, passphrase="1234"), "wrong-secret", "TPM", "cannot use"),
    )


def test_damage_is_reported_and_one_forged_band_refuses_nothing(open_all):
    def with_bad(*ranges):
        given = case()
        given["device"]["bad"] = ranges
        return given

    def beside(odd, usual=model.BASE):
        return case(model.bands(odd, usual, usual, usual).put_data(usual))

    sector_after_each_header = [[band + 12288, band + 12289] for band in model.BASE.band_offsets]
    assert_outcomes(
        open_all,
        (with_bad([0, MIB + 1], [3 * MIB, 4 * MIB]), "success", "3 of the 4", "are damaged"),
        (with_bad(*sector_after_each_header), "success", "4 of the 4"),
        (with_bad([0, 5 * MIB]), "unreadable"),
        (beside(model.BASE, model.BASE.but(sequence=2)), "success", "1 of", "is out of date"),
        (beside(model.BASE.forge(sequence=9, cipher=2)), "success", "1 of", "is damaged"),
        (beside(model.BASE.but(sequence=2, cipher=2)), "unsupported-cipher", "serpent-cbc-essiv"),
    )


def test_other_formats_are_named(open_all, tmp_path):
    def start_of(*command):
        path = tmp_path / "image"
        path.write_bytes(b"")
        with path.open("r+b") as file:
            file.truncate(40 * MIB)
            subprocess.run([*command, path], input=b"secret", capture_output=True, check=True)
            return case(model.Image(40 * MIB, {0: file.read(4096)}))

    luks = ("cryptsetup", "luksFormat", "--type=luks1", "--pbkdf-force-iterations=1000")
    assert_outcomes(
        open_all,
        (start_of(*luks), "not-a-volume", "LUKS"),
        (start_of("mkfs.ext4"), "not-a-volume", "not encrypted (ext4)"),
        (start_of("mkfs.exfat"), "not-a-volume", "not encrypted (exFAT)"),
        (start_of("mkfs.vfat", "-F16"), "not-a-volume", "not encrypted (FAT)"),
        (start_of("mkfs.vfat", "-F32"), "not-a-volume", "not encrypted (FAT)"),
        (case(model.Image(MIB, {3: b"-FVE-FS-"})), "not-a-volume", "BitLocker"),
        (case(model.Image(0)), "not-a-volume", "not a dm-bcrypt volume"),
    )


def test_progress_counts_the_derivations(open_all):
    state = replace(model.BASE, profiles={0: writer.profile(1, 1000), 1: writer.profile(1, 1001)})
    [outcome] = open_all(case(model.volume(state), passphrase="wrong\n"))
    assert outcome["progress"] == [[0, 4], [1, 4], [2, 4], [3, 4]]


def argon2id_rows(mib, *refusal):
    """A key that cannot be computed is named, and stops no other. The LF makes it come first."""
    profiles = {0: writer.profile(1, 1000), 1: writer.profile(2, 1, mib << 10, 1)}
    volume = model.volume(replace(model.BASE, profiles=profiles))
    return (
        (case(volume, passphrase="that key's"), *refusal),
        (case(volume, passphrase=f"{PASSPHRASE}\n"), "success"),
    )


@pytest.mark.parametrize(
    ("option", "refusal"),
    [
        ("--wasm-max-mem-pages=1024", ("no-memory", "128 MiB", "close other programs")),
        ("--jitless", ("no-webassembly", "another browser")),
    ],
)
def test_an_engine_that_cannot_run_argon2id(bundle, option, refusal):
    script = bundle(DRIVER)
    rows = argon2id_rows(128, *refusal)
    assert_outcomes(lambda *cases: open_in_node(script, cases, option), *rows)


def test_argon2id_beyond_the_page_s_limit(browser, bundle):
    script = bundle(DRIVER, "browser")
    rows = [row for mib in (2048, 4096) for row in argon2id_rows(mib, "no-memory", "any browser")]
    assert_outcomes(lambda *cases: open_in_browser(browser, script, cases), *rows)


@pytest.mark.slow
def test_argon2id_with_the_most_memory_that_the_command_picks(browser, bundle):
    state = replace(model.BASE, profiles={0: writer.profile(2, 1, 1 << 20, 4)})
    script = bundle(DRIVER, "browser")
    browser.set_script_timeout(300)
    try:
        [outcome] = open_in_browser(browser, script, [case(model.volume(state))])
    finally:
        browser.set_script_timeout(PATIENCE)
    assert outcome["hashes"] == [hashlib.sha256(model.cleartext(state)).hexdigest()]
