# SPDX-License-Identifier: GPL-2.0-or-later
"""Volumes that a release made open for ever."""

import hmac
import json
import lzma
from pathlib import Path

import pytest

from guests.shell import run
from tests.spec.support import (
    MIB,
    assert_result,
    bcrypt_reader,
    secret_options,
    set_bytes,
    sha256,
    write,
)
from tests.volume.support import FAST

FROZEN = Path(__file__).with_name("frozen")
VOLUMES, LOCKS, CONVERSIONS, TOKENS = (
    json.loads((FROZEN / f"{name}.json").read_text())
    for name in ("volumes", "locks", "conversions", "tokens")
)
EVERY = VOLUMES | LOCKS | CONVERSIONS | TOKENS
RESUME = {"convert-to-bcrypt": "convert --to bcrypt", "convert-to-luks2": "convert --to luks2"}


def thaw(name, folder):
    """The device, and the options that open it."""
    entry = EVERY[name]
    files = {
        role: write(folder / role, lzma.decompress((FROZEN / entry[role]).read_bytes()))
        for role in entry.keys() & {"device", "header"}
    }
    header = ["--header", files["header"]] if "header" in files else []
    return files["device"], header + secret_options(entry, folder)


def assert_holds(program, name, device, *options):
    __tracebackhide__ = True
    out = device.with_name("out")
    out.unlink(missing_ok=True)
    program("export", device, out, *options)
    assert sha256(out) == EVERY[name]["cleartext_sha256"]


def absent_key(name, folder):
    return "--key-file", write(folder / "absent", bytes.fromhex(EVERY[name]["absent_key"]))


@pytest.mark.parametrize("name", EVERY)
def test_both_readers_open_it(cli, reader, name, tmp_path):
    entry, (device, options) = EVERY[name], thaw(name, tmp_path)
    for program, out in ((cli, tmp_path / "theirs"), (reader, tmp_path / "ours")):
        assert_result(program("export", device, out, *options, code=None), entry["result"])
        if entry["result"] == "success":
            assert sha256(out) == entry["cleartext_sha256"]


def test_no_frozen_file_is_left_out():
    named = {entry.get(role) for entry in EVERY.values() for role in ("device", "header")}
    assert {path.name for path in FROZEN.glob("*.xz")} == named - {None}


def test_each_kind_of_key_and_header_is_there_and_keeps_its_name(cli, tmp_path):
    keys, headers = {}, set()
    for name, entry in VOLUMES.items():
        device, options = thaw(name, tmp_path)
        named = options[:2] if "header" in entry else []
        dump = json.loads(cli("dump", device, "--json", *named).out)
        headers |= {dump["kind"], dump["state"], dump["integrity"], *dump["flags"]}
        if entry["result"] == "success":
            rows = json.loads(cli("list-keys", device, "--json", *options).out)
            (keys[name],) = [(row["kind"], row["pbkdf"]) for row in rows if row["given"]]
    assert headers >= {"attached", "header-file", "backup", "swap", "live", "erased", "destroyed"}
    assert headers >= {"adopted", "hmac-sha256"}
    assert keys["argon2id"] == ("passphrase", "argon2id")
    assert [keys[name][0] for name in ("recovery-key", "two-factors", "key-command", "shares")] == [
        *("recovery", "two-factor", "command", "shares")
    ]


def test_its_bands_are_still_good_and_take_a_new_key(cli, reader, tmp_path):
    device, options = thaw("passphrase", tmp_path)
    cli("check", device)
    new = write(tmp_path / "new", b"a later key")
    cli("add-key", device, new, *options, "--pbkdf-force-iterations", 1000)
    assert not reader("export", device, tmp_path / "out", "--key-file", new).err
    assert sha256(tmp_path / "out") == VOLUMES["passphrase"]["cleartext_sha256"]


def test_the_kernel_opens_the_volume_with_integrity(native):
    device, (_, key) = thaw("integrity", native.shared)
    read = native.run(f"""
        cp {device} volume
        bcryptsetup open volume frozen -d {key}
        dd if=/dev/mapper/frozen bs=4096 count=2 iflag=direct | sha256sum""")
    assert read.out.split()[0] == VOLUMES["integrity"]["cleartext_sha256"]


def test_the_integrity_keys_are_those_of_the_specification(tmp_path):
    path, (_, key) = thaw("integrity", tmp_path)
    device = bcrypt_reader.Device(str(path))
    with device.file:
        volume = bcrypt_reader.Volume(device)
    volume.unlock(bcrypt_reader.Secret([key.read_bytes()]))

    def mac(label, data):
        return hmac.digest(
            bcrypt_reader.subkey(volume.master, volume.header, label), data, "sha256"
        )

    # dm-integrity's superblock has a salt at 48, and ends in a MAC. The last blocks left are data.
    data = path.read_bytes()[2 * MIB : 3 * MIB]
    assert data[480:512] == mac(b"integrity journal", data[:480])
    *_, first_block, _ = filter(any, bcrypt_reader.pieces(data, 4096))
    assert mac(b"integrity", data[48:64] + bytes(8) + first_block) in data


@pytest.mark.parametrize("name", ["public-half", "carried"])
def test_a_re_encryption_carries_the_key_that_is_not_given(cli, reader, name, tmp_path):
    device, options = thaw(name, tmp_path)
    for given in (options, absent_key(name, tmp_path)):
        assert "is carried over" in cli("reencrypt", "-q", device, *given).err
        for program in (cli, reader):
            assert_holds(program, name, device, *options)
            assert_holds(program, name, device, *absent_key(name, tmp_path))


def test_the_volume_key_opens_a_second_lock(cli, tmp_path):
    device, _ = thaw("second-lock", tmp_path)
    key = write(tmp_path / "volume-key", bytes.fromhex(LOCKS["second-lock"]["volume_key"]))
    assert json.loads(cli("dump", device, "--json", "--volume-key-file", key).out)["authenticated"]


def test_a_noted_host_is_written_beside_and_no_other(cli, tmp_path):
    device, options = thaw("host-note", tmp_path)
    command = ("import", "-q", write(tmp_path / "clear", bytes(4096)), device, *options)
    assert "warning" not in cli(*command).err
    run("/sbin/mkswap", device, 1024)
    assert "--force" in cli(*command, code=5).err


def test_a_noted_start_vouches_for_data_that_looks_random(cli, tmp_path):
    device, options = thaw("start-note", tmp_path)
    other = write(tmp_path / "other", device.read_bytes()[::-1])
    assert "--force" in cli("reencrypt", "-q", other, *options, code=5).err
    cli("reencrypt", "-q", device, *options)
    assert_holds(cli, "start-note", device, *options)


def test_the_header_from_luks_goes_back(cli, tmp_path):
    device, options = thaw("from-luks", tmp_path)
    cli("check", device)
    cli("convert", "--to", "luks2", "-q", device, *options, *FAST, cwd=tmp_path)
    run("/sbin/cryptsetup", "open", "--test-passphrase", device, *options)
    assert_holds(cli, "from-luks", device, *options)


@pytest.mark.parametrize("name", CONVERSIONS)
def test_a_conversion_goes_on_to_its_end(cli, name, tmp_path):
    entry, (device, options) = CONVERSIONS[name], thaw(name, tmp_path)
    operation, header = entry["operation"], options[:-2]
    state = json.loads(cli("dump", "--json", device, *header).out)["conversion"]
    assert (state["operation"], state["done_bytes"]) == (operation, entry["done_bytes"])

    verb = [*RESUME[operation].split(), *FAST] if operation in RESUME else [operation]
    cli(*verb, "-q", device, *options, cwd=tmp_path)
    if operation == "decrypt":
        assert sha256(device) == entry["cleartext_sha256"]
        return
    dump = json.loads(cli("dump", "--json", device, *header).out)
    assert "conversion" not in dump
    assert dump["type"] == ("luks2" if operation == "convert-to-luks2" else "bcrypt")
    assert_holds(cli, name, device, *options)
    if "absent_key" in entry:
        assert_holds(cli, name, device, *absent_key(name, tmp_path))


def test_the_witness_tells_the_data_device_from_another(cli, tmp_path):
    device, options = thaw("encrypting-detached", tmp_path)
    set_bytes(device, CONVERSIONS["encrypting-detached"]["done_bytes"] - 1, b"?")
    assert "--force" in cli("export", device, tmp_path / "out", *options, code=5).err
