# SPDX-License-Identifier: GPL-2.0-or-later
"""Volumes that the first release made open for ever."""

import hmac
import json
import lzma
from pathlib import Path

import pytest

from tests.spec.support import MIB, assert_result, bcrypt_reader, secret_options, sha256, write

FROZEN = Path(__file__).with_name("frozen")
VOLUMES = json.loads((FROZEN / "volumes.json").read_text())


def thaw(name, folder):
    """The device, and the options that open it."""
    entry = VOLUMES[name]
    files = {
        role: write(folder / role, lzma.decompress((FROZEN / entry[role]).read_bytes()))
        for role in entry.keys() & {"device", "header"}
    }
    header = ["--header", files["header"]] if "header" in files else []
    return files["device"], header + secret_options(entry, folder)


@pytest.mark.parametrize("name", VOLUMES)
def test_both_readers_open_it(cli, reader, name, tmp_path):
    entry, (device, options) = VOLUMES[name], thaw(name, tmp_path)
    for program, out in ((cli, tmp_path / "theirs"), (reader, tmp_path / "ours")):
        assert_result(program("export", device, out, *options, code=None), entry["result"])
        if entry["result"] == "success":
            assert sha256(out) == entry["cleartext_sha256"]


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
