# SPDX-License-Identifier: GPL-2.0-or-later
"""Which keys work after `reencrypt`, and that nothing from before it reads the data."""

import os
import pty
import subprocess

import pytest

from tests.convert.support import XTS, Subject
from tests.volume.support import FAST, MIB


def volume_key(volume, key="one"):
    return volume.unlocked(key=key)["volume_key"]


def test_every_kind_of_key_is_carried_over_twice(volume, memory):
    (memory / "factor").write_text("factor")
    (memory / "program").write_text("#!/bin/sh\nsha256sum\n")
    (memory / "program").chmod(0o700)
    volume.add("two", "--key-label", "Ann")
    volume.add("three", "--new-factor-file", "factor")
    volume("add-key", *FAST, "--new-key-command", "./program")
    recovery = volume("add-key", *FAST, "--recovery").out.strip()
    shares = volume("add-key", *FAST, "--shares", "2/3").out.split()
    keys = {volume_key(volume)}
    for given in ("one", "two"):
        errors = volume("reencrypt", "-q", keys=[given]).err
        assert errors.count("carried over without its secret") == 5 and "trusts everyone" in errors
        keys.add(volume_key(volume))
    assert len(keys) == 3 and 'key slot 1 (passphrase "Ann") is kept' in errors
    assert [volume.slot_of(key) for key in ("one", "two", recovery, "wrong")] == [0, 1, 4, None]
    assert volume.slot_of("three", "--factor-file", "factor") == 2
    assert volume.slot_of("", "--key-command", "./program") == 3
    assert volume("export", "-", keys=[s for s in shares if "BCSH" in s][1:]).raw == volume.clear


def test_a_carried_key_does_all_that_another_does(volume, released):
    volume.add("two")
    volume("reencrypt", "-q")
    assert "already enrolled" in volume.add("two", code=5).err
    released("export", volume.path, "-", stdin=b"two\n", code=2)
    released("add-key", volume.path, *FAST, stdin=b"one\nnew\n", code=4)
    assert released("export", volume.path, "-", stdin=b"one\n").raw == volume.clear
    for offset in volume.offsets()[1:]:
        volume.write(offset, bytes(MIB))
    volume("repair", keys=["two"])
    start = volume.path.read_bytes()
    volume("change-key", *FAST, keys=["two", "two"])
    released("add-key", volume.path, *FAST, stdin=b"two\nnew\n")
    volume.path.write_bytes(start)
    volume("destroy", "-q", "--force", keys=["two"])
    assert "(destroyed)" in volume("export", "-", keys=["two"], code=4).err


def test_nothing_from_before_reads_the_data(volume, memory):
    volume.add("leaver")
    volume("header-backup", "--header-backup-file", "backup")
    (memory / "old-key").write_text(volume_key(volume))
    assert volume.json("reencrypt", "-q", "--drop", 1)["dropped_slots"] == [1]
    assert volume.slot_of("leaver") is None
    before = volume.digest()
    for command in (
        ("export", "-", "--header", "backup"),
        ("header-restore", "--header-backup-file", "backup", "-q"),
    ):
        assert "was re-encrypted after" in volume(*command, keys=["leaver"], code=5).err
    volume("export", "-", "--volume-key-file", "old-key", code=2)
    forced = volume("export", "-", "--header", "backup", "--force", keys=["leaver"]).raw
    assert forced[:64] != volume.clear[:64] and volume.digest() == before
    (memory / "new-key").write_text(volume_key(volume))
    assert volume("export", "-", "--volume-key-file", "new-key").raw == volume.clear


def test_the_old_volume_key_never_gives_the_new_master_key(volume, memory):
    (memory / "old-key").write_text(volume_key(volume))
    volume.interrupt("reencrypt")
    for command in (("list-keys",), ("export", "-", "--force")):
        volume(*command, "--volume-key-file", "old-key", code=2)


@pytest.mark.parametrize("stale", [[0], [3], [0, 1, 2]], ids=str)
def test_a_band_from_before_is_never_used(volume, stale):
    volume.add("two")
    volume.add("leaver")
    offsets = volume.offsets()
    old = [volume.band(offset) for offset in offsets]
    volume("reencrypt", "-q", "--drop", 2)
    for band in stale:
        volume.write(offsets[band], old[band])
    assert volume.export("one") == volume.export("two") == volume.clear
    if len(stale) == 1:
        assert "(removed-key)" in volume("export", "-", keys=["leaver"], code=2).err
    volume("repair", keys=["two"])
    assert volume.health() == ["good"] * 4 and volume.slot_of("leaver") is None


def test_only_given_keys(volume, memory):
    volume.add("two")
    volume.add("three")
    (memory / "three").write_text("three")
    volume("reencrypt", "-q", "--only-given-keys", "--keep-key-file", "three")
    assert [volume.slot_of(key) for key in ("one", "two", "three")] == [0, None, 2]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--drop", 0), 1, "unlock with a key that stays"),
        (("--drop", 5), 1, "slot 5 is not in use"),
        (("--drop", "1,2"), 1, "one key slot"),
        (("--keep-key-file", "/etc/os-release"), 2, "wrong passphrase"),
        (("--sector-size", 4096, "-c", "twofish-xts-plain64"), 1, "choose another --cipher"),
    ],
)
def test_a_refusal_changes_nothing(volume, options, code, message):
    before = volume.digest()
    assert message in volume("reencrypt", "-q", *options, code=code).err
    assert volume.digest() == before


@pytest.fixture
def old_keys(volume, released):
    """Slots 1 and 2 have keys of release 1.0.0, with no public half."""
    for key in (b"two", b"three"):
        released("add-key", volume.path, *FAST, stdin=b"one\n" + key + b"\n")
    return volume


def test_a_key_of_the_released_program_is_never_dropped_unnamed(old_keys):
    before = old_keys.digest()
    for keys in (["one"], ["one", "", ""]):
        errors = old_keys("reencrypt", "-q", "--force", keys=keys, code=5).err
        assert "key slot 1 (passphrase) cannot be kept without its secret" in errors
    old_keys("reencrypt", "-q", keys=["one", "three"], code=2)
    assert old_keys.digest() == before
    old_keys("reencrypt", "-q", "--drop", 2, keys=["one", "two"])
    old_keys("reencrypt", "-q")
    assert [old_keys.slot_of(key) for key in ("one", "two", "three")] == [0, 1, None]


def test_a_person_gives_or_drops_each_such_key_and_then_confirms(old_keys):
    ours, theirs = pty.openpty()
    command = [old_keys.cli.path, "reencrypt", old_keys.path]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    for expected, answer in (
        (b"Passphrase for", b"one"),
        (b"key slot 1 (passphrase) can be kept only", b"wrong"),
        (b"wrong passphrase", b"two"),
        (b"key slot 2 (passphrase) can be kept only", b""),
        (b"key slot 2 (passphrase) is dropped", b"YES"),
    ):
        shown = b""
        while expected not in shown or not shown.endswith((b"data: ", b"go on: ")):
            shown += os.read(ours, 4096)
        os.write(ours, answer + b"\n")
    assert process.wait() == 0
    os.close(ours)
    assert [old_keys.slot_of(key) for key in ("one", "two", "three")] == [0, 1, None]


def test_the_cipher_changes_only_as_far_as_is_asked(volume):
    for options, expected in (
        (("-c", XTS), (XTS, 512, 512)),
        (("--key-size", 256), (XTS, 256, 512)),
        (("--sector-size", 4096), (XTS, 256, 4096)),
        (("-c", "camellia-cbc-essiv:sha256"), ("camellia-cbc-essiv:sha256", 256, 4096)),
    ):
        volume("reencrypt", "-q", *options)
        report = volume.json("dump")
        assert (report["cipher"], report["key_bits"], report["sector_size"]) == expected
        assert volume.export() == volume.clear


def test_an_adopted_volume_is_refused(cli, memory):
    subject = Subject(cli, memory).make_luks()
    subject.header = memory / "adopted"
    subject("adopt", *FAST, keys=["one", "one"])
    assert "was adopted" in subject("reencrypt", "-q", code=1).err
