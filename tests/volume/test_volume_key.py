# SPDX-License-Identifier: GPL-2.0-or-later
"""The volume key in the place of a key: with a second lock, and on volumes that have none."""

import hashlib
import hmac
import json

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from guests import shell
from tests.spec.test_frozen import VOLUMES, thaw
from tests.volume.support import (
    FAST,
    HEADER,
    LOCK,
    MIB,
    PLAUSIBLE,
    SEQUENCE,
    Volume,
    noise,
    number,
    put,
)


@pytest.fixture
def given(file):
    return lambda content: ("--volume-key-file", file("volume-key", content))


def key_of(volume, *args):
    return bytes.fromhex(volume.unlocked(*args)["volume_key"])


def second_locks(volume, key):
    """The master key from each second lock, by the text of the specification."""
    salt = bytes.fromhex(volume.json("dump")["volume_id"])
    k = HKDF(hashes.SHA512(), 64, salt, b"dm-bcrypt v1 volume key lock").derive(key)
    found = []
    for position, lock in enumerate(sector[3796:] for sector in volume.locks()):
        if (
            hmac.digest(k[32:63], b"dm-bcrypt v1 lock check" + lock[:12], "sha256")[:16]
            == lock[12:28]
        ):
            associated = b"dm-bcrypt v1 lock" + salt + bytes([position])
            found.append(AESGCM(k[:32]).decrypt(lock[:12], lock[28:], associated))
    return found


def test_each_key_has_a_second_lock_until_the_volume_is_destroyed(volume):
    key = key_of(volume)
    volume.add("two")
    first, second = second_locks(volume, key)
    assert first == second and len(first) == 256
    volume("destroy", "-q", "--force")
    assert second_locks(volume, key) == second_locks(volume, bytes(32)) == []


def test_volume_key_as_people_save_it(blank, given):
    volume = blank.format("--key-size", 128)  # as long as the UUID that `dump` prints too
    key = key_of(volume)
    for content in (
        key,
        key + b"\n",
        key.hex(),
        f"\ufeff# laptop\r\n0x{key.hex().upper()} \r\n",
        f"MK dump:\t{key[:8].hex(' ')}\n\t\t{key[8:].hex(' ')}\n",
        f"\ufeff{key.hex()}\r\n".encode("utf-16-le"),
        volume("dump", "--dump-volume-key").out,
        volume("dump", "--dump-volume-key", "--json").out,
    ):
        assert not volume("open", "--test-passphrase", *given(content), keys=[]).err
    assert "only 15 bytes" in volume("list-keys", *given(key[1:]), code=1).err


def test_luks_takes_its_dumped_key_too(cli, file, given):
    luks, key = file("luks", bytes(4 * MIB)), file("key", "one")
    shell.run("cryptsetup", "luksFormat", "-q", "--type", "luks1", *FAST, luks, key)
    dumped = shell.run("cryptsetup", "luksDump", "-q", "--dump-volume-key", "-d", key, luks).out
    cli("open", "--test-passphrase", luks, *given(dumped))


def test_dump_writes_the_raw_key_to_a_new_file_alone(cli, volume, file, tmp_path):
    luks = Volume(cli, file("luks", bytes(4 * MIB)))
    command = ("/sbin/cryptsetup", "luksFormat", "-q", "--type", "luks1", *FAST, luks.path)
    shell.run(*command, stdin=b"one\n")
    for device in (volume, luks):
        saved = tmp_path / f"{device.path.name}.key"
        dump = ("dump", "--dump-volume-key", "--volume-key-file", saved)
        device(*dump, keys=["wrong"], code=2)
        assert not saved.exists()
        shown, key = device(*dump).out, key_of(device)
        assert (saved.read_bytes(), saved.stat().st_mode & 0o777) == (key, 0o400)
        assert key.hex() not in shown
    again = volume(
        "dump", "--dump-volume-key", "--volume-key-file", tmp_path / "volume.key", code=5
    )
    assert "already exists" in again.err and not again.out


def test_it_manages_keys_and_keeps_the_others(cli, volume, given):
    key = key_of(volume)
    cli("add-key", volume.path, "--volume-key-file", "-", *FAST, stdin=key + b"two\n")
    assert (volume.slot_of("one"), volume.slot_of("two")) == (0, 1)
    volume("kill-slot", 0, *given(key))
    rows = volume.json("list-keys", *given(key))
    assert [(row["slot"], row["given"]) for row in rows] == [(1, False)]
    assert "does not apply" in volume("list-keys", *given(key), "-S", 1, code=1).err


@pytest.mark.parametrize("data", [None, bytes(4096), b"old cleartext\n" * 300, noise(16) * 256])
def test_wrong_key_is_refused_whatever_the_device_holds(volume, given, data):
    if data:
        volume.write(2 * MIB, data)
    before, wrong = volume.digest(), given(noise(32))
    for verb in (["export", "-"], ["list-keys"], ["add-key", "-q", "--force", *FAST]):
        assert "(wrong-secret)" in volume(*verb, *wrong, code=2).err
    assert volume.digest() == before


def test_forced_key_warns_and_changes_no_header(volume, given, file):
    before, wrong = volume.digest(), given(noise(32))
    assert "nothing shows" in volume("export", "-", "--force", *wrong).err
    volume("kill-slot", 0, "-q", "--force", *wrong, code=2)
    precious = file("precious", "text")
    assert "new output file" in volume("export", precious, "--force", *wrong, code=2).err
    assert precious.read_text() == "text"
    assert volume.digest() == before


def test_it_authenticates_the_header(volume, given):
    key = given(key_of(volume))
    volume.forge(PLAUSIBLE[1])
    assert "(bad-mac)" in volume("export", "-", "--force", *key, code=4).err


def test_repair_keeps_the_second_lock(volume):
    key, at = key_of(volume), volume.add_and_locate("two")
    for offset in volume.offsets():
        volume.write(offset + at + 512, noise(LOCK - 512))
    volume("repair")
    assert len(second_locks(volume, key)) == 2


def test_it_replaces_the_only_key_when_that_is_lost(volume, given):
    key = given(key_of(volume))
    for offset in volume.offsets():
        for at in range(offset + HEADER, offset + HEADER + 64 * LOCK, LOCK):
            volume.write(at, bytes(512))
    volume("add-key", *key, *FAST, keys=["two"])
    assert volume.slot_of("two") == 0 and volume.health() == ["good"] * 4


def released(cli, tmp_path, name):
    """A volume with no second lock, the options that unlock it, and a check of its data."""
    device, options = thaw(name, tmp_path)
    volume = Volume(cli, device)

    def check_data(*args, **keys):
        result = volume("export", "-", *args, **keys)
        assert hashlib.sha256(result.raw).hexdigest() == VOLUMES[name]["cleartext_sha256"]
        return result.err

    return volume, options, check_data


def test_volume_without_a_second_lock(cli, tmp_path, given):
    volume, options, check_data = released(cli, tmp_path, "passphrase")
    key = given(key_of(volume, *options))
    assert "not authenticated" in check_data(*key)
    volume("list-keys", *key, code=2)
    assert "replace all" in volume("add-key", *key, "-q", *FAST, code=5).err
    check_data(*options)
    volume("add-key", *key, "-q", "--force", *FAST, keys=["new"])
    assert not check_data(keys=["new"]) and not check_data(*key)
    volume("list-keys", *options, code=2)
    assert len(json.loads(volume("list-keys", "--json", *key).out)) == 1


def test_a_header_file_without_a_second_lock_is_not_rewritten(cli, tmp_path, given):
    volume, options, check_data = released(cli, tmp_path, "detached")
    header, key = options[:-2], given(key_of(volume, *options))
    assert "not authenticated" in check_data(*header, *key)
    assert "adopt --type plain" in volume("add-key", *header, *key, "-q", "--force", code=2).err
    check_data(*options)

    shown, new = volume.json("dump", *header), ("--header", tmp_path / "new")
    plain = ["--type", "plain", "-c", shown["cipher"], "--sector-size", shown["sector_size"]]
    plain += ["-o", shown["data_offset_bytes"] // 512, "-b", shown["size_bytes"] // 512]
    volume("adopt", *new, *plain, *key, *FAST, keys=["new"])
    check_data(*new, keys=["new"])


@pytest.mark.parametrize("change", PLAUSIBLE[1:3])
def test_no_key_is_assumed_beside_a_forged_band(cli, tmp_path, given, change):
    volume, options, _ = released(cli, tmp_path, "passphrase")
    key = given(key_of(volume, *options))
    volume.forge(lambda header: (change(header), put(SEQUENCE, number(99))(header)), [MIB])
    for verb in (["export", "-"], ["add-key", "-q", "--force", *FAST]):
        assert "bands differ" in volume(*verb, *key, code=2).err


def test_no_key_is_assumed_for_integrity_or_after_destroy(cli, tmp_path, given):
    device, options = thaw("integrity", tmp_path)
    volume = Volume(cli, device)
    key = given(key_of(volume, *options))
    assert "integrity" in volume("open", "--test-passphrase", "--force", *key, code=2).err
    thaw("destroyed", tmp_path)
    assert "(destroyed)" in volume("export", "-", "--force", *key, code=4).err


def test_it_opens_and_resumes_a_volume_with_integrity(native):
    native.run("""
        modprobe dm-bcrypt
        printf one >key
        bcryptsetup format -d key --pbkdf-force-iterations 1000 --size 1M -I hmac-sha256 volume
        bcryptsetup dump -d key --dump-volume-key volume >saved
        bcryptsetup open --volume-key-file saved volume data
        bcryptsetup suspend data
        bcryptsetup resume --volume-key-file saved data
        dd if=/dev/mapper/data of=/dev/null bs=64k iflag=direct""")
