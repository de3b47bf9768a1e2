# SPDX-License-Identifier: GPL-2.0-or-later
"""`convert`, with the real cryptsetup on the other side."""

import json

import pytest

from guests.shell import run
from tests.convert.support import CBC, SIZE, XTS
from tests.volume.support import FAST, MIB

TO_OURS, TO_LUKS = (("convert", "--to", kind, "-q", *FAST) for kind in ("bcrypt", "luks2"))


def cryptsetup(verb, subject, *args, keys=("one",), **options):
    stdin = "".join(f"{key}\n" for key in keys).encode()
    return run("cryptsetup", verb, subject.path, *args, stdin=stdin, **options)


def opens(subject, key):
    return cryptsetup("open", subject, "--test-passphrase", keys=[key], code=None).code == 0


@pytest.mark.parametrize(
    "options",
    [
        ("--type", "luks1", "-c", CBC, "-s", 256),
        ("--type", "luks2", "--sector-size", 4096, "--label", "home"),
    ],
    ids=["luks1", "luks2"],
)
def test_there_and_back_without_moving_data(plain, memory, options):
    luks = plain.make_luks(*options)
    cryptsetup("luksAddKey", luks, "-S", 5, "--pbkdf", "pbkdf2", *FAST, keys=["one", "two"])
    old, before = luks.path.read_bytes(), luks.json("dump")
    result = luks(*TO_OURS, "--json", keys=["one", "two"])
    assert "/etc/crypttab" in result.err and "still open the data" in result.err
    new, after = luks.path.read_bytes(), luks.json("dump")
    assert new[2 * MIB : len(old)] == old[2 * MIB :] and len(new) == 10 * MIB
    assert not any(old[at : at + 512] in new for at in (0, 16384, 32768, 100000))
    same = ("uuid", "label", "cipher", "key_bits", "sector_size", "size_bytes")
    assert [after[name] for name in same] == [before[name] for name in same]
    assert (luks.slot_of("one"), luks.slot_of("two"), luks.health()) == (0, 5, ["good"] * 4)
    backup = memory / json.loads(result.out)["backup"]
    assert cryptsetup("open", luks, "--test-passphrase", "--header", backup, keys=["two"])
    assert "nothing was changed" in luks(*TO_OURS, keys=[]).err

    luks(*TO_LUKS, keys=["two", "one"])
    assert luks.path.read_bytes()[2 * MIB :] == old[2 * MIB :]
    assert opens(luks, "one") and opens(luks, "two") and not opens(luks, "three")
    assert [luks.json("dump")[name] for name in same] == [before[name] for name in same]
    assert "nothing was changed" in luks(*TO_LUKS, keys=[]).err


def test_cryptsetup_can_do_its_own_work_on_the_result(plain):
    volume = plain.encrypt("-c", XTS)
    volume(*TO_LUKS)
    quick = ("--pbkdf", "pbkdf2", *FAST)
    cryptsetup("reencrypt", volume, "-q", "--force-offline-reencrypt", *quick)
    cryptsetup("luksAddKey", volume, *quick, keys=["one", "two"])
    assert volume.export("two") == volume.clear and volume.path.stat().st_size == 2 * MIB + SIZE


def test_keys_and_tokens_of_luks_are_listed_and_never_dropped_unnamed(plain):
    luks = plain.make_luks()
    cryptsetup("luksAddKey", luks, "--pbkdf", "pbkdf2", *FAST, keys=["one", "sealed"])
    token = b'{"type": "systemd-tpm3", "keyslots": ["1"]}'
    run("cryptsetup", "token", "import", luks.path, stdin=token)
    before = luks.digest()
    errors = luks(*TO_OURS, "--force", code=5).err
    assert "key slot 1 (of the systemd-tpm3 token) cannot be kept without" in errors
    assert luks.digest() == before
    assert "token 0 (systemd-tpm3) is dropped" in luks(*TO_OURS, "--drop", 1).err
    assert luks.slot_of("sealed") is None


def test_a_key_keeps_its_memory_hard_kdf(plain):
    luks = plain.make_luks()
    costs = ("--pbkdf-memory", 32, "--pbkdf-parallel", 1)
    cryptsetup("luksConvertKey", luks, "--pbkdf", "argon2id", "--pbkdf-force-iterations", 4, *costs)
    luks("convert", "--to", "bcrypt", "-q", "--iter-time", 1)
    assert luks.json("list-keys")[0]["pbkdf"] == "argon2id"


def test_keys_that_luks_cannot_have_must_be_dropped_by_name(volume, memory):
    recovery = volume("add-key", *FAST, "--recovery").out.strip()
    volume("add-key", *FAST, "--shares", "2/3")
    assert "slot 2 (shares) cannot be kept" in volume(*TO_LUKS, keys=["one", recovery], code=5).err
    (memory / "saved").write_text("in use")
    volume(*TO_LUKS, "--drop", 2, "--header-backup-file", "saved", keys=["one", recovery])
    assert opens(volume, recovery) and (memory / "saved").read_text() == "in use"
    assert volume.export("one", "--header", "saved.2") == volume.clear


def test_without_a_backup_nothing_is_written(plain):
    for command in (TO_OURS, TO_LUKS):
        subject = plain.make_luks() if command == TO_OURS else plain
        before = subject.digest()
        errors = subject(*command, "--header-backup-file", "missing/backup", code=1).err
        assert "saved first" in errors and subject.digest() == before
        subject(*command)


def test_what_cannot_be_converted_is_named(plain):
    assert "use `bcryptsetup encrypt`" in plain(*TO_OURS, code=4).err
    assert "--to bcrypt or --to luks2" in plain("convert", code=1).err
    cryptsetup("luksFormat", plain, "-q", "--type", "luks1", "-c", CBC, "-s", 128, *FAST)
    assert "`bcryptsetup adopt`" in plain(*TO_OURS, code=1).err
    assert "is LUKS1" in plain(*TO_LUKS, code=4).err
