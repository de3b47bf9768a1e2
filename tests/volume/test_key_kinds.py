# SPDX-License-Identifier: GPL-2.0-or-later
"""Recovery keys, two factors, key commands and shares."""

import hashlib
import itertools
import re

import pytest

from tests.spec.support import bcrypt_reader
from tests.volume.support import FAST, Volume, noise, put

TOKEN = (
    '#!/bin/sh\nread -r challenge\necho "$challenge" >>"$0.log"\necho "s $challenge" | sha256sum\n'
)


def typo(text, at):
    return text[:at] + ("3" if text[at] != "3" else "4") + text[at + 1 :]


def test_recovery_key_as_people_type_it(volume, file):
    result = volume("add-key", "--recovery", *FAST)
    key = result.out.strip()
    assert re.fullmatch(r"BCRK(-[0-9A-HJKMNP-TV-Z]{5}){8}\n", result.out) and not result.err
    for form in (
        key.lower(),
        key.replace("-", ""),
        f"  {key.replace('-', ' ')}\t",
        key.replace("-", "\u2013").replace("0", "O").replace("1", "l"),
    ):
        assert volume.slot_of(form) == 1
    assert volume.slot_of("", "-d", file("saved", f"\ufeff{key}\r\n")) == 1
    assert volume.json("list-keys")[1]["kind"] == "recovery"
    assert "already enrolled" in volume.add(key.lower(), code=5).err
    for wrong in (typo(key, 0), typo(key, 7), typo(key, len(key) - 1), key[:-1], key + "7"):
        assert "typo" in volume("list-keys", keys=[wrong], code=2).err


def test_another_volumes_recovery_key_is_wrong_but_no_typo(cli, volume, tmp_path):
    key = Volume(cli, tmp_path / "other").format()("add-key", "--recovery", *FAST).out.strip()
    assert "(wrong-secret)" in volume("list-keys", keys=[key], code=2).err


def test_two_factors_need_both(volume, file):
    factor = file("factor", noise(64))
    volume.add("two", "--new-factor-file", factor)
    assert volume.slot_of("two", "--factor-file", factor) == 1
    assert volume.json("list-keys")[1]["kind"] == "two-factor"
    halves = [
        ("two", []),
        ("", ["-d", factor]),
        ("", ["-d", file("joined", b"two" + noise(64))]),
        ("wrong", ["--factor-file", factor]),
        ("two", ["--factor-file", file("longer", noise(64) + b"\n")]),
        ("one", ["--factor-file", factor]),
    ]
    errors = {volume("list-keys", *args, keys=[key], code=2).err for key, args in halves}
    assert len(errors) == 1


def test_first_key_can_have_two_factors(blank, file):
    blank.format("--factor-file", file("factor", "f"))
    assert blank.slot_of("one") is None
    assert blank.slot_of("one", "--factor-file", file("factor", "f")) == 0


def test_key_command_answers_the_headers_challenge(volume, file):
    token = file("token", TOKEN, 0o700)
    volume("add-key", "--new-key-command", token, *FAST)
    volume.add("two")
    assert volume.slot_of("", "--key-command", token) == 1
    challenge = volume.band(0)[288:320].hex()
    assert set(token.with_suffix(".log").read_text().split()) == {challenge}
    answer = hashlib.sha256(f"s {challenge}\n".encode()).hexdigest() + "  -"
    assert volume.slot_of(answer) == 1

    volume.forge(put(288, noise(32)), offsets=[0])
    assert volume.slot_of("", "--key-command", token) == 1

    # The same token gets a new secret, so one that leaked is of no more use.
    volume("change-key", "--key-command", token, "--new-key-command", token, *FAST)
    assert (volume.slot_of(answer), volume.slot_of("", "--key-command", token)) == (None, 1)


def test_second_command_key_keeps_the_first_working(volume, file):
    tokens = [file(f"token{i}", TOKEN.replace('"s ', f'"{i} '), 0o700) for i in range(2)]
    for token in tokens:
        volume("add-key", "--new-key-command", token, *FAST)
    assert [volume.slot_of("", "--key-command", token) for token in tokens] == [1, 2]


def test_secret_manager_can_print_the_passphrase(volume, file):
    assert volume.slot_of("", "--key-command", file("pass", "#!/bin/sh\necho one\n", 0o700)) == 0


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo one; exit 3", "failed with status 3"),
        ("true", "is empty"),
        ("exec cat /dev/zero", "too long"),
        ("exec sleep 600", "in time"),
        ("head -c 9 /dev/urandom", "two different answers"),
    ],
)
def test_bad_key_commands_enrol_nothing(volume, file, script, message):
    program = file("program", f"#!/bin/sh\n{script}\n", 0o700)
    before, wait = volume.digest(), 1 if "sleep" in script else 100
    assert message in volume("add-key", "--new-key-command", program, "-t", wait, code=1).err
    assert volume.digest() == before


def test_key_command_gets_no_shell(volume, tmp_path):
    result = volume("list-keys", "--key-command", f"touch {tmp_path}/made", code=1)
    assert "cannot run" in result.err and not (tmp_path / "made").exists()


def make_shares(volume, split="3/5"):
    return volume("add-key", "--shares", split, *FAST).out.splitlines()


def test_any_three_of_five_open_and_no_two(volume, file):
    shares = make_shares(volume)
    files = [("--share-file", file(f"s{i}", share + "\n")) for i, share in enumerate(shares)]
    assert len(set(shares)) == 5
    for chosen in itertools.combinations(files, 3):
        assert volume.slot_of("", *itertools.chain(*reversed(chosen))) == 1
    for chosen in itertools.combinations(files, 2):
        assert "takes 3 shares" in volume("list-keys", *itertools.chain(*chosen), code=2).err
    assert volume.json("list-keys")[1]["shares"] == "3/5"


def test_two_shares_do_not_give_the_key(volume):
    """It is the arithmetic that stops two holders, and not only the count of their shares."""
    texts = [share.encode() for share in make_shares(volume)]
    points = [bcrypt_reader.read_key_text(text, b"BCSH", 30)[0][9:] for text in texts]

    def at_zero(chosen):
        secret = bytes(20)
        for point in chosen:
            above = below = 1
            for other in set(chosen) - {point}:
                above, below = times(above, other[0]), times(below, other[0] ^ point[0])
            (weight,) = [w for w in range(256) if times(w, below) == above]
            secret = bcrypt_reader.xor(secret, bytes(times(weight, y) for y in point[1:]))
        return secret

    times = bcrypt_reader.gf_multiply
    (secret,) = {at_zero(chosen) for chosen in itertools.combinations(points, 3)}
    for pair in itertools.combinations(points, 2):
        assert sum(a == b for a, b in zip(at_zero(pair), secret, strict=True)) < 8


def test_shares_at_the_prompt_and_in_one_file(volume, file):
    shares = make_shares(volume)
    volume("list-keys", keys=[shares[4], shares[0].lower(), shares[2].replace("-", " ")])
    assert "takes 3 shares" in volume("list-keys", keys=shares[:2], code=2).err
    sheet = "\ufeff# ours\r\n\r\n" + "\r\n".join(shares)
    assert volume.slot_of("", "--share-file", file("sheet", sheet)) == 1
    assert volume.slot_of("", "--share-file", file("sheet", "\r".join(shares))) == 1
    volume("remove-key", keys=shares[:3])
    assert "(wrong-secret)" in volume("list-keys", keys=shares[:3], code=2).err


def test_bad_share_is_named(cli, volume, file, tmp_path):
    shares, other_set = make_shares(volume), make_shares(volume)
    other_volume = make_shares(Volume(cli, tmp_path / "other").format())
    good = ["--share-file", file("a", shares[0]), "--share-file", file("b", shares[1])]
    for third, message in (
        (typo(shares[2], 30), "has a typo"),
        (shares[1], "repeats share number 2"),
        (other_set[2], "another set"),
        (other_volume[2], "another volume"),
    ):
        err = volume("list-keys", *good, "--share-file", file("third", third), code=2).err
        assert "third" in err and message in err
    assert (
        "share 1, as entered, has a typo"
        in volume("dump", "--dump-volume-key", keys=[typo(shares[0], 9)], code=2).err
    )


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_named_as_the_cause(volume, file, encoding):
    for option, text in (("--share-file", "\n".join(make_shares(volume))), ("--key-file", "one")):
        saved = file("saved", f"\ufeff{text}\r\n".encode(encoding))
        assert "save it as UTF-8" in volume("list-keys", option, saved, code=2).err


def test_largest_split(volume, file):
    shares = make_shares(volume, "255/255")
    assert volume.slot_of("", "--share-file", file("all", "\n".join(shares))) == 1


@pytest.mark.parametrize("split", ["1/3", "4/3", "2/256", "3", "a/b"])
def test_bad_split(volume, split):
    assert "K/N" in volume("add-key", "--shares", split, code=1).err


def test_changing_the_passphrase_keeps_the_second_factor(blank, file):
    factor = ("--factor-file", file("factor", "f"))
    blank.format(*factor)("change-key", *factor, *FAST, keys=["one", "two"])
    assert (blank.slot_of("two"), blank.slot_of("two", *factor)) == (None, 0)
