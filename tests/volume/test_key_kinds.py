# SPDX-License-Identifier: GPL-2.0-or-later
"""Recovery keys, two factors, key commands and shares."""

import hashlib
import itertools
import re

import pytest

from guests import shell
from tests.spec.support import bcrypt_reader
from tests.volume.support import FAST, Volume, noise, put, unexpected

TOKEN = (
    '#!/bin/sh\nread -r challenge\necho "$challenge" >>"$0.log"\necho "s $challenge" | sha256sum\n'
)


def typo(text, at):
    return text[:at] + ("3" if text[at] != "3" else "4") + text[at + 1 :]


def test_recovery_key_as_people_type_it(volume, file):
    result = volume("add-key", "--recovery", *FAST)
    key = result.out.strip()
    assert re.fullmatch(r"BCRK(-[0-9A-HJKMNP-TV-Z]{5}){8}\n", result.out)
    assert unexpected(result.err) == ""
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
def test_utf16_is_read_or_named_as_the_cause(volume, file, encoding):
    def saved(text):
        return file("saved", f"\ufeff{text}\r\n".encode(encoding))

    assert volume.slot_of("", "--share-file", saved("\r\n".join(make_shares(volume)))) == 1
    assert volume.slot_of("", "-d", saved(volume("add-key", "--recovery", *FAST).out)) == 2
    assert "save it as UTF-8" in volume("list-keys", "-d", saved("one"), code=2).err


def test_largest_split(volume, file):
    shares = make_shares(volume, "255/255")
    assert volume.slot_of("", "--share-file", file("all", "\n".join(shares))) == 1


def altered(share, at=20):
    """With another byte in its payload, and a check sum that holds."""
    payload = bytearray(bcrypt_reader.read_key_text(share.encode(), b"BCSH", 30)[0])
    payload[at] ^= 3
    number = int.from_bytes(payload + hashlib.sha256(b"BCSH" + payload).digest()[:5], "big")
    return "BCSH" + "".join(
        chr(bcrypt_reader.ALPHABET[number >> 5 * i & 31]) for i in range(55, -1, -1)
    )


def test_one_bad_share_blocks_nothing_and_is_named(volume, file):
    shares, other_set = make_shares(volume), make_shares(volume)
    for bad, message in (
        (altered(shares[0]), "was altered"),
        (altered(shares[0], at=9), "was altered"),  # it now has the number of a good one
        (altered(shares[0], at=0), "another volume"),
        (typo(shares[0], 30), "has a typo"),
        (other_set[0], "another set"),
    ):
        for at in range(4):
            given = shares[1:4]
            given.insert(at, bad)
            err = volume("list-keys", "--share-file", file("all", "\n".join(given))).err
            assert re.fullmatch(f".*warning: .*all, line {at + 1}, .*{message}.*\n", err)
        assert message in volume("list-keys", keys=[bad, *shares[1:4]]).err
    assert "repeats" in volume("list-keys", keys=[shares[0], *shares[:3]]).err
    assert (
        "one was altered"
        in volume("list-keys", keys=[altered(shares[0]), *shares[1:3]], code=2).err
    )


def test_search_among_shares_is_bounded(volume, file, tmp_path):
    def derivations(given, code):
        env = volume.preload("kdftrap", log=(log := tmp_path / f"log{len(given)}"))
        volume("list-keys", "--share-file", file("all", "\n".join(given)), env=env, code=code)
        return len(log.read_text().split())

    shares = make_shares(volume, "4/20")
    assert derivations([altered(shares[0]), *shares[1:6]], code=0) == 1
    assert derivations([altered(s, at=10 + i) for i, s in enumerate(shares)], code=2) == 36
    shares = make_shares(volume, "40/41")
    assert derivations([altered(shares[0]), *shares[1:]], code=0) <= 41


def wrapped(text):
    return text[:30] + "\n   " + text[30:]


@pytest.mark.parametrize(
    "sheet",
    [
        lambda keys: "# laptop\n\n" + "".join(f"{key}  \n\n" for key in keys) + "# end",
        lambda keys: "\ufeffKeys of Zo\u00eb\r\n=====\r\n" + "\r\n".join(keys) + "\r\nKeep safe",
        lambda keys: "".join(f"Share {i}: {key} (Bob)\n" for i, key in enumerate(keys)),
        lambda keys: "".join(f"> {wrapped(key.lower())}\n" for key in keys),
        lambda keys: ",".join(f'"{key}"' for key in keys) + "\nbcryptsetup: this is key slot 1",
    ],
    ids=["comments", "title", "labels", "wrapped", "quoted"],
)
def test_keys_are_found_among_what_people_add(volume, file, sheet):
    shares, key = make_shares(volume)[:3], volume("add-key", "--recovery", *FAST).out.strip()
    for option, keys in (("--share-file", shares), ("--key-file", [key])):
        assert not volume("list-keys", option, file("sheet", sheet(keys))).err
        slip = file("sheet", sheet([typo(keys[0], 12), *keys[1:]]))
        assert "has a typo" in volume("list-keys", option, slip, code=2).err


def test_key_file_that_holds_a_recovery_key_is_still_its_exact_bytes(volume, file):
    sheet = file("sheet", "# ours\n" + volume("add-key", "--recovery", *FAST).out)
    volume("add-key", sheet, *FAST)
    assert volume.slot_of("", "-d", sheet) == 2


def test_key_of_another_kind_is_sent_to_its_option(volume, file):
    shares = file("shares", "\n".join(make_shares(volume)))
    key = file("key", volume("add-key", "--recovery", *FAST).out)
    assert "with --share-file" in volume("list-keys", "-d", shares, code=2).err
    for wrong in (key, file("passphrase", "one")):
        assert "with --key-file" in volume("list-keys", "--share-file", wrong, code=2).err


@pytest.mark.parametrize("kind", ["--recovery", "--shares 2/3"])
@pytest.mark.parametrize(
    "script",
    ["{} >&-", "{} >/dev/full", "{} >/dev/null", "{} | read -r -n 9", "ulimit -f 0; {} >out"],
)
def test_key_that_reaches_nobody_is_not_enrolled(cli, volume, tmp_path, kind, script):
    before = volume.digest()
    command = script.format(f'"$0" add-key volume {kind} {" ".join(FAST)}')
    result = shell.run(
        "bash", "-o", "pipefail", "-c", command, cli.path, stdin=b"one\n", code=1, cwd=tmp_path
    )
    assert "no key was added" in result.err and volume.digest() == before


def test_closed_output_fails_only_what_prints(cli, volume):
    def closed(*args, code):
        shell.run("bash", "-c", '"$@" >&-', "-", cli.path, *args, stdin=b"one\n", code=code)

    closed("dump", volume.path, code=1)
    closed("export", volume.path, "-", code=1)
    closed("config", volume.path, "--label", "x", code=0)
    closed("probe", volume.path, code=0)


@pytest.mark.parametrize("split", ["1/3", "4/3", "2/256", "3", "a/b"])
def test_bad_split(volume, split):
    assert "K/N" in volume("add-key", "--shares", split, code=1).err


def test_changing_the_passphrase_keeps_the_second_factor(blank, file):
    factor = ("--factor-file", file("factor", "f"))
    blank.format(*factor)("change-key", *factor, *FAST, keys=["one", "two"])
    assert (blank.slot_of("two"), blank.slot_of("two", *factor)) == (None, 0)
