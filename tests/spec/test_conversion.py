# SPDX-License-Identifier: GPL-2.0-or-later
"""The Python reader on half-converted and re-keyed volumes, beyond what a vector can state."""

import fcntl
import hmac
import json
import random
import struct

import pytest

from tests.spec.support import (
    MIB,
    VECTORS,
    Unpacked,
    assert_result,
    bcrypt_reader,
    change_headers,
    set_bytes,
    sha256,
    write,
)

AREA_0 = 274432


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def subkey(files, label):
    device = bcrypt_reader.Device(str(files.device))
    with device.file:
        volume = bcrypt_reader.Volume(device)
    volume.unlock(bcrypt_reader.Secret([b"correct horse"]))
    return bcrypt_reader.subkey(volume.master, volume.header, label)


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("encrypt-step-1", "encrypt, announced, 0 of 1024 bytes done (0%)"),
        ("file-decrypt-step-3", "decrypt, moving, 512 of 1024 bytes done (50%)"),
        ("take-over", "take-over, announced\n"),
        ("new-key-size", "re-encrypt to aes-cbc-essiv:sha256 (128 bits, 512-byte sectors), moving"),
    ],
)
def test_dump_and_export_say_how_far_it_is(reader, tmp_path, out, name, summary):
    files = Unpacked(name, tmp_path)
    assert summary in reader("dump", *files.volume).out
    assert summary in reader("export", *files.volume, out, *files.secret).err


def test_dump_says_when_no_record_is_valid(reader, tmp_path):
    device = Unpacked("no-record", tmp_path).device
    assert "no valid record" in reader("dump", device).out
    assert json.loads(reader("dump", device, "--json").out)["conversion"]["done_bytes"] is None


def test_dump_checks_the_record_once_it_has_a_key(reader, tmp_path):
    files = Unpacked("newest-record-with-a-wrong-mac", tmp_path)
    locked = json.loads(reader("dump", files.device, "--json").out)
    assert locked["conversion"]["done_bytes"] == 1024 and "new_volume_key" not in locked
    dump = reader("dump", files.device, "--json", "--dump-volume-key", *files.secret)
    unlocked = json.loads(dump.out)
    assert unlocked["conversion"]["done_bytes"] == 512
    assert len(unlocked["new_volume_key"]) == 64
    assert unlocked["new_volume_key"] != unlocked["volume_key"]


@pytest.mark.parametrize("name", ["reencrypt-step-1", "zone-nono", "take-over"])
def test_import_refuses_even_by_force(reader, tmp_path, name):
    files, source = Unpacked(name, tmp_path), write(tmp_path / "source", bytes(512))
    before = sha256(files.device)
    refused = reader("import", source, files.device, *files.secret, "-q", "--force", code=5)
    assert "conversion is under way" in refused.err and sha256(files.device) == before


@pytest.mark.parametrize(
    "name", ["backup-of-a-volume-being-converted", "old-backup-of-a-rekeyed-volume"]
)
def test_import_through_an_old_backup_needs_force(reader, tmp_path, name):
    files, source = Unpacked(name, tmp_path), write(tmp_path / "source", bytes(512))
    before = sha256(files.device)
    assert "--force" in reader("import", source, *files.volume, *files.secret, "-q", code=5).err
    assert sha256(files.device) == before


def test_export_refuses_while_a_program_converts(reader_process, tmp_path, out):
    files = Unpacked("zone-nono", tmp_path)
    with files.device.open("r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, 2)
        assert "in use" in reader_process("export", files.device, out, *files.secret, code=5).err
    reader_process("export", files.device, out, *files.secret)


def test_force_overrides_a_count_of_successors_but_not_a_newer_lock(reader, tmp_path):
    def key(name):
        files = Unpacked(name, tmp_path)
        dump = reader("dump", files.device, "--json", "--dump-volume-key", *files.secret, "--force")
        return json.loads(dump.out)["volume_key"]

    earlier = VECTORS["old-backup-of-a-rekeyed-volume"]["volume_key"]
    assert key("rekeyed-but-for-bands-0-removed-key") == earlier
    assert key("rekeyed-but-for-bands-0-kept-key") == VECTORS["passphrase"]["volume_key"]


def test_it_needs_the_new_cipher_too(reader, tmp_path, out):
    files = Unpacked("reencrypt-step-3", tmp_path)
    key = subkey(files, b"header mac")

    def to_serpent(header):
        header[412] = 2
        header[48:80] = hmac.digest(key, header[80:], "sha256")

    change_headers(files.device, to_serpent)
    refused = reader("export", files.device, out, *files.secret, code=None)
    assert_result(refused, "unsupported-cipher")
    assert "serpent" in refused.err and not out.exists()


def test_any_authentic_record_has_a_result(reader, tmp_path, out):
    files, rng, codes = Unpacked("reencrypt-step-3", tmp_path), random.Random(0), set()
    key, start = subkey(files, b"conversion record"), files.device.read_bytes()[AREA_0:][:56]
    for _ in range(100):
        edges = rng.choices((0, 512, 1024, 1, 2 * MIB, 2**64 - 512), (9, 6, 3, 1, 1, 1), k=4)
        numbers = (*edges, rng.choice((0, 0, 504, 505)), rng.choice((0, 0, 0, 1)))
        rest = (start[32:] + struct.pack("<4Q2I", *numbers)).ljust(480, b"\0")
        rest += bytes(min(edges[3], 2 * MIB) // 64)
        for band in (0, MIB, 3 * MIB, 4 * MIB):
            set_bytes(files.device, band + AREA_0, hmac.digest(key, rest, "sha256") + rest)
        outcome = reader("export", files.device, out, *files.secret, "--force", code=None)
        assert_result(outcome, "damaged-record" if outcome.code else "success")
        assert outcome.code or out.stat().st_size == 1024
        codes.add(outcome.code)
    assert codes == {0, 4}
