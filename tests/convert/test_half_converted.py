# SPDX-License-Identifier: GPL-2.0-or-later
"""Stopping a conversion, and what the other verbs do meanwhile."""

import json
import signal
import time

import pytest

from tests.convert.support import SIZE, XTS, Subject
from tests.volume.support import BAND_USED, FAST, MIB, noise

VERBS = ["encrypt", "reencrypt", "decrypt"]


def halfway(subject, verb):
    if verb != "encrypt":
        subject.encrypt()
    return subject.interrupt(verb, *(FAST if verb == "encrypt" else ()))


def finished(subject, verb):
    subject(verb, "-q")
    return subject.path.read_bytes() if verb == "decrypt" else subject.export()


@pytest.mark.parametrize("detached", [False, True], ids=["attached", "detached"])
@pytest.mark.parametrize("verb", VERBS)
def test_it_can_be_stopped_written_to_and_finished(cli, memory, verb, detached):
    subject = Subject(cli, memory, detached=detached)
    assert f"run `bcryptsetup {verb}` again" in halfway(subject, verb)
    progress = subject.progress()
    assert progress["operation"] == verb and 0 < progress["done_bytes"] < SIZE
    assert subject.export() == subject.clear
    changed = subject.clear[:4096] + noise(SIZE - 4096, seed=1)
    assert "to finish that" in subject.fill(changed).err
    assert finished(subject, verb) == changed


@pytest.mark.parametrize("verb", VERBS)
def test_the_released_program_refuses_it(quick_cli, memory, released, verb):
    subject = Subject(quick_cli, memory)
    halfway(subject, verb)
    before, subject.cli = subject.digest(), released
    for command in (("export", "-"), ("repair",), ("erase", "-q", "--force")):
        assert "upgrade bcryptsetup" in subject(*command, code=4).err
    assert "newer" in subject("format", "-q", code=5).err and subject.digest() == before


@pytest.mark.parametrize("detached", [False, True], ids=["attached", "detached"])
def test_the_released_program_opens_and_changes_the_result(quick_cli, memory, released, detached):
    subject = Subject(quick_cli, memory, detached=detached).encrypt()
    for new_key in ("two", "three"):
        subject.cli = released
        assert subject.export() == subject.clear
        subject.add(new_key)
        subject.cli = quick_cli
        subject("reencrypt", "-q", "--only-given-keys")


def test_nothing_else_changes_the_header_meanwhile(volume, memory):
    volume("header-backup", "--header-backup-file", "old")
    volume.interrupt("reencrypt")
    before = volume.digest()
    for command in (
        ("add-key", *FAST),
        ("config", "--label", "new"),
        ("resize", "--size", "+1M"),
        ("header-backup", "--header-backup-file", "new"),
        ("header-restore", "--header-backup-file", "old", "-q", "--force"),
        ("destroy", "-q", "--force"),
        ("decrypt", "-q"),
        ("encrypt", "-q"),
        ("convert", "--to", "luks2", "-q"),
    ):
        assert "`bcryptsetup reencrypt` (converting)" in volume(*command, code=5).err
    assert "(converting)" in volume("export", "-", "--header", "old", code=5).err
    assert "unfinished conversion" in volume("to-luks", "--luks-header", "luks", code=1).err
    assert "finish it without --cipher" in volume("reencrypt", "-q", "-c", XTS, code=1).err
    assert volume.digest() == before and not (memory / "new").exists()


def test_while_it_runs_it_can_only_be_looked_at(volume):
    process = volume.start("reencrypt")
    process.send_signal(signal.SIGSTOP)
    assert volume.progress()["done_bytes"] > 0
    volume.cli("open", "--test-passphrase", volume.path, stdin=b"one\n")
    for command in (("reencrypt", "-q"), ("repair",), ("export", "-"), ("erase", "-q", "--force")):
        volume(*command, code=5)
    process.kill()
    process.communicate()
    assert finished(volume, "reencrypt") == volume.clear


def test_repair_gives_each_band_the_record(volume):
    volume.interrupt("reencrypt")
    offsets = volume.offsets()
    for kept in (0, 3):
        for offset in set(offsets) - {offsets[kept]}:
            volume.write(offset, noise(MIB))
        volume("repair")
    assert volume.health() == ["good"] * 4 and finished(volume, "reencrypt") == volume.clear


def test_with_no_record_nothing_is_guessed(volume):
    volume.interrupt("reencrypt")
    for offset in volume.offsets():
        volume.write(offset + BAND_USED, bytes(MIB - BAND_USED))
    before = volume.digest()
    for command in (("export", "-"), ("reencrypt", "-q", "--force")):
        assert "(damaged-record)" in volume(*command, code=4).err
    assert volume.digest() == before


@pytest.mark.parametrize("verb", VERBS)
def test_a_bad_sector_is_named_and_stops_it(plain, verb):
    options, bad = FAST if verb == "encrypt" else (), 3 * MIB + 600 * 1024
    if verb != "encrypt":
        plain.encrypt()
    errors = plain(verb, "-q", *options, env=plain.trap(bad_read=f"{bad} {bad + 1}"), code=1).err
    assert f"bad sector at byte {bad};" in errors
    assert finished(plain, verb) == plain.clear


def test_a_band_that_cannot_be_written_stops_it_and_leaves_it_readable(volume):
    volume.interrupt("reencrypt")
    trap, done = volume.trap(bad_write=f"{MIB} {2 * MIB}"), volume.progress()["done_bytes"]
    assert "in band 1" in volume("reencrypt", "-q", env=trap, code=1).err
    assert volume.progress()["done_bytes"] == done
    assert "can only be read" in volume.fill(b"more", env=trap, code=1).err
    assert volume.export() == volume.clear == finished(volume, "reencrypt")


def test_erasing_an_encryption_that_has_moved_nothing_keeps_the_cleartext(plain):
    plain("encrypt", "-q", *FAST, env=plain.trap(bad_write="0 512"), code=1)
    assert "stays readable" in plain("erase", "-q", "--force").err
    assert plain.path.read_bytes().startswith(plain.clear) and plain("probe", code=4)


def test_the_rate_is_kept_and_reported(volume):
    start = time.monotonic()
    out = volume("reencrypt", "-q", "--max-rate", "8M/s", "--progress-json").out
    assert time.monotonic() - start > 0.6
    first, *_, last = map(json.loads, out.splitlines())
    same = {"step": "re-encrypting", "size_bytes": SIZE}
    assert first == same | {"done_bytes": 0, "bytes_per_second": 0, "left_seconds": None}
    assert 0 < last.pop("bytes_per_second") <= 8 * MIB
    assert last == same | {"done_bytes": SIZE, "left_seconds": 0}
