# SPDX-License-Identifier: GPL-2.0-or-later
"""format, dump, uuid, config and probe."""

import os
import zlib

import pytest

from guests import shell
from tests.volume.support import FAST, MIB, Volume, noise, number, put, read, unexpected

UUID = "12345678-9abc-4def-8123-456789abcdef"


def looks_random(data):
    return all(
        len(zlib.compress(data[at : at + 65536], 1)) > len(data[at : at + 65536])
        for at in range(0, len(data), 65536)
    )


def test_defaults(blank):
    result = blank("format", "--size", "3M", "--label", "photos", "--uuid", UUID.upper(), *FAST)
    assert (result.out, unexpected(result.err)) == ("", "")
    wanted = {
        "uuid": UUID,
        "label": "photos",
        "cipher": "aes-cbc-essiv:sha256",
        "key_bits": 256,
        "sector_size": 512,
        "data_offset_bytes": 2 * MIB,
        "data_size_bytes": 3 * MIB,
        "authenticated": False,
    }
    dump = blank.json("dump")
    assert {name: dump[name] for name in wanted} == wanted
    assert "volume_key" not in dump
    assert blank.offsets() == [0, MIB, 5 * MIB, 6 * MIB]
    assert blank.path.stat().st_mode & 0o777 == 0o600
    assert looks_random(read(blank.path, 2 * MIB, 3 * MIB))
    assert blank("uuid").out == UUID + "\n"


def test_default_cost_has_a_floor_and_is_shared(blank):
    blank("format", "--size", "1M", "--iter-time", "1")
    blank("add-key", "--iter-time", "1", keys=["one", "two"])
    (profile,) = blank.json("dump")["profiles"]
    assert (profile["pbkdf"], profile["iterations"]) == ("pbkdf2", 210000)


def test_huge_sparse_volume_writes_only_its_bands(blank):
    blank.format("--sparse", size="8T")
    assert blank.unlocked()["data_size_bytes"] == 8 << 40
    assert blank.path.stat().st_blocks * 512 < 5 * MIB


def test_existing_file_of_odd_size_keeps_its_data_and_warns(blank):
    old = noise(7 * MIB + 12345)
    blank.path.write_bytes(old)
    assert "give -q" in blank("format", *FAST, code=1).err
    assert blank.path.read_bytes() == old
    assert "old cleartext remains" in blank("format", "-q", *FAST).err
    assert blank.offsets() == [0, MIB, 5 * MIB, 6 * MIB]
    assert read(blank.path, 2 * MIB, 3 * MIB) == old[2 * MIB : 5 * MIB]
    assert blank.path.stat().st_size == len(old)


def test_wipe_leaves_no_old_cleartext(blank):
    blank.path.write_bytes(b"secret!!" * MIB + b"secret!!")
    assert unexpected(blank("format", "-q", "--wipe", *FAST).err) == ""
    assert b"secret!!" not in blank.path.read_bytes()


@pytest.mark.parametrize("content", ["ext4", "volume", "tail", "damaged", "newer", "feature"])
def test_what_is_not_blank_needs_force(volume, content):
    if content == "ext4":
        volume.path.write_bytes(bytes(8 * MIB))
        shell.run("/sbin/mkfs.ext4", "-q", volume.path)
    elif content == "tail":
        volume.write(0, bytes(5 * MIB))
    elif content == "damaged":
        for offset in volume.offsets():
            volume.flip(offset + 200)
    elif content != "volume":
        volume.forge(put(80, number(2, 4)) if content == "newer" else put(104, number(1)))
    before = volume.digest()
    assert "--force" in volume("format", "-q", *FAST, code=5).err
    assert volume.digest() == before
    volume("probe", code=4 if content == "ext4" else 0)
    volume("format", "-q", "--force", *FAST, keys=["new"])
    assert volume.slot_of("new") == 0


def test_format_leaves_no_old_lock_on_a_grown_device(volume):
    old = volume.locks()
    volume.grow(4 * MIB)
    volume("format", "-q", "--force", *FAST, keys=["new"])
    image = volume.path.read_bytes()
    assert not any(lock[:300] in image for lock in old)


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        ([], 4, "give --size"),
        (["--size", "1M", "-c", "null"], 1, "cannot describe"),
        (["--size", "1M", "-c", "capi:cbc(aes)-plain"], 1, "cannot describe"),
        (["--size", "1M", "-c", "aes-cbc-essiv:sha1"], 1, "not a key size"),
        (["--size", "1M", "-c", "aes-xts-plain64", "-s", "128"], 1, "key size"),
        (["--size", "1M", "-s", "255"], 1, "multiple of 8"),
        (["--size", "9", "--sector-size", "4096"], 1, "whole 4096-byte sectors"),
        (["--size", "1M", "--offset", "1M"], 1, "at least 2M"),
        (["--size", "1M", "--label", "x" * 65], 1, "too long"),
        (["--size", "1M", "--uuid", "nonsense"], 1, "not a UUID"),
        (["--size", "1M", "--type", "luks2"], 1, "use cryptsetup"),
        (["--size", "1M", "--sparse", "--wipe"], 1, "--sparse"),
        (["--size", "1M", "--pbkdf-memory", "64"], 1, "--pbkdf argon2id"),
        (["--size", "1M", "-d", "/nonexistent"], 1, "cannot open the key file"),
        (["--size", "15T"], 1, "no space"),
    ],
)
def test_refusals_leave_no_file(blank, args, code, message):
    result = blank("format", *args, *FAST, code=code)
    assert message in result.err and result.err.count("\n") == 1
    assert not blank.path.exists()


def test_too_small(blank):
    blank.path.write_bytes(bytes(5 * MIB - 1))
    assert "too small" in blank("format", "-q", *FAST, code=4).err


@pytest.mark.parametrize(
    ("cipher", "stored", "bits", "warning"),
    [
        ("aes-xts-plain64", "aes-xts-plain64", 512, ""),
        ("aes", "aes-cbc-plain", 256, "is weak"),
        ("aes-ecb", "aes-ecb", 256, "is weak"),
        ("blowfish-cbc-essiv:sha256", "blowfish-cbc-essiv:sha256", 256, "64-bit blocks"),
        ("aes-cbc-encblkno", "aes-cbc-encblkno8", 256, "the crypt back end cannot"),
    ],
)
def test_ciphers(blank, cipher, stored, bits, warning):
    result = blank("format", "--size", "1M", "--sparse", "-c", cipher, *FAST)
    assert warning in result.err and bool(warning) == bool(unexpected(result.err))
    dump = blank.json("dump")
    assert (dump["cipher"], dump["key_bits"]) == (stored, bits)


def test_given_volume_key(blank, file):
    blank.format("--volume-key-file", file("key", noise(24)))
    assert blank.unlocked()["volume_key"] == noise(24).hex()


def test_luks_alias_says_what_it_made(blank):
    assert "not LUKS" in blank("luksFormat", "--size", "1M", *FAST).err


def test_detached_header_shows_nothing_and_can_hide_a_second(blank, tmp_path):
    outer, inner = tmp_path / "outer", tmp_path / "inner"
    blank.path.write_bytes(bytes(8 * MIB))
    shell.run("/sbin/mkfs.ext4", "-q", blank.path)
    blank("format", "--header", outer, "--wipe", "-q", "--force", *FAST)
    before = blank.path.read_bytes()
    assert looks_random(before)
    blank("probe", code=4)
    assert blank.unlocked("--header", outer)["data_size_bytes"] == 8 * MIB

    place = ("--offset", "5M", "--size", "2M", "--wipe", "-q", "--force")
    blank("format", "--header", inner, *place, *FAST, keys=["hidden"])
    dump = blank.unlocked("--header", inner, key="hidden")
    assert (dump["data_offset_bytes"], dump["data_size_bytes"]) == (5 * MIB, 2 * MIB)
    after = blank.path.read_bytes()
    assert (after[: 5 * MIB], after[7 * MIB :]) == (before[: 5 * MIB], before[7 * MIB :])
    assert inner.stat().st_size == 4 * MIB


def test_detached_format_ends_the_attached_volume_under_it(volume, tmp_path):
    volume("format", "--header", tmp_path / "header", "-q", "--force", *FAST)
    volume("probe", code=4)


def test_device_cannot_be_its_own_header(volume):
    assert "its own" in volume("format", "--header", volume.path, "-q", "--force", code=1).err


def test_new_uuid_and_label_take_one_key_and_keep_the_others(volume):
    volume.add("two")
    volume("uuid", "--set", UUID, keys=["wrong"], code=2)
    assert volume("uuid", "--set", UUID).out == UUID + "\n"
    volume("config", "--label", "é\x1b[31m\n")
    dump = volume.unlocked(key="two")
    assert (dump["uuid"], dump["label"]) == (UUID, "é\x1b[31m\n")
    assert "\x1b" not in volume("dump").out
    assert volume("uuid", "--set", "random").out not in (UUID + "\n", "")


def test_probe_never_says_blank_of_what_it_cannot_read(cli, volume, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path / "missing", tmp_path, tmp_path / "fifo"):
        cli("probe", path, code=1)
    volume("probe", env=volume.trap(bad_read=f"0 {9 * MIB}"), code=1)


def test_disk_is_not_taken_for_its_partition(cli, volume, tmp_path):
    disk = Volume(cli, tmp_path / "disk")
    disk.path.write_bytes(bytes(MIB) + volume.path.read_bytes())
    disk("probe", code=4)
    disk("repair", code=4)


def test_key_verbs_send_luks_to_cryptsetup(blank, file):
    blank.path.write_bytes(bytes(4 * MIB))
    shell.run(
        *("/sbin/cryptsetup", "luksFormat", "-q", "--type", "luks1", *FAST),
        *(blank.path, file("key", "one")),
    )
    for verb in ("add-key", "remove-key", "list-keys", "erase", "repair"):
        assert "cryptsetup" in blank(verb, code=4).err.replace("bcryptsetup", "")


def test_refused_format_leaves_the_old_volume(volume):
    before = volume.digest()
    assert "no space" in volume("format", "--size", "15T", "-q", "--force", *FAST, code=1).err
    assert volume.digest() == before
