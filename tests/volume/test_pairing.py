# SPDX-License-Identifier: GPL-2.0-or-later
"""A header file or a backup of ours, used on data that it does not belong to."""

import hmac

import pytest

from guests import shell
from tests.spec.support import bcrypt_reader
from tests.volume.support import BAND_USED, FAST, HEADER, LOCK, MIB, Volume, noise, number, put


def ext4(device, *options):
    shell.run("/sbin/mkfs.ext4", "-qF", *options, device.path, "4M")


def luks(device):
    command = ("/sbin/cryptsetup", "luksFormat", "-q", "--type", "luks1", *FAST)
    shell.run(*command, device.path, stdin=b"theirs\n")


def table(device):
    shell.run("/sbin/sfdisk", "-q", device.path, stdin=b"6144,\n")


def partition(device):
    table(device)
    ext4(device, "-E", f"offset={3 * MIB}")


def ours(device):
    device("format", "-q", *FAST)


def empty(cli, path):
    path.write_bytes(bytes(12 * MIB))
    return Volume(cli, path)


def write(device, header, *options, code=0, **more):
    before, clear = device.digest(), device.path.with_name("clear")
    clear.write_bytes(noise(512))
    command = ("import", "-q", clear, device.path, "--header", header, *options)
    error = device.cli(*command, stdin=b"one\n", code=code, **more).err
    assert not code or ("--force" in error and device.digest() == before)
    return error


@pytest.mark.parametrize(
    ("make", "offset", "words"),
    [
        (ext4, "0", "ext4"),
        (ext4, "3M", "ext4"),
        (luks, "0", "LUKS"),
        (luks, "3M", "LUKS"),
        (table, "0", "partition table"),
        (partition, "3M", "ext4"),
        (ours, "3M", "another dm-bcrypt volume"),
    ],
)
def test_a_header_file_writes_over_nothing_else(cli, blank, tmp_path, make, offset, words):
    blank.format("--header", header := tmp_path / "header", "--offset", offset)
    write(blank, header)
    make(other := empty(cli, tmp_path / "other"))
    assert words in write(other, header, code=5).replace(str(tmp_path), "")
    other("export", "-", "--header", header)
    write(other, header, "--force")


@pytest.mark.parametrize(
    ("make", "place"),
    [(ext4, ""), (luks, ""), (table, ""), (ext4, "--size 2M"), (table, "--offset 3M")],
)
def test_a_header_file_writes_where_format_put_it(cli, tmp_path, make, place):
    make(device := empty(cli, tmp_path / "device"))
    header = tmp_path / "header"
    device("format", "-q", "--force", *FAST, "--header", header, *place.split())
    write(device, header)


def test_a_backup_does_not_write_over_a_partition_table(cli, volume, tmp_path):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    table(other := empty(cli, tmp_path / "other"))
    assert "partition table" in write(other, backup, code=5)


def test_a_search_for_signatures_that_fails_stops_writers(cli, volume, tmp_path):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    volume.write(MIB, bytes(MIB))
    env = volume.trap(bad_search=1)
    assert "--force" in volume("repair", env=env, code=5).err
    write(volume, backup, env=env, code=5)
    volume.path.write_bytes(bytes(6 * MIB))
    write(volume, backup, env=env, code=5)
    restore = ("header-restore", "-q", "--header-backup-file", backup)
    assert "--force" in volume(*restore, env=env, code=5).err
    volume(*restore, "--force", env=env)


def resign(volume, change):
    """Change every header as a holder of its key could."""
    device = bcrypt_reader.Device(str(volume.path))
    with device.file:
        unlocked = bcrypt_reader.Volume(device)
    unlocked.unlock(bcrypt_reader.Secret([b"one"]))

    def key(label):
        return bcrypt_reader.subkey(unlocked.master, unlocked.header, label)

    def edit(header):
        change(header, bcrypt_reader.AESGCM(key(b"seal")))
        header[48:80] = hmac.digest(key(b"header mac"), header[80:], "sha256")

    volume.forge(edit)


def new_volume_key(header, seal):
    nonce, associated = bytes(header[4096:4108]), b"dm-bcrypt v1 sealed" + header[112:128]
    clear = seal.decrypt(nonce, bytes(header[4128:] + header[4108:4124]), associated)
    box = seal.encrypt(nonce, noise(32) + clear[32:], associated)
    header[4108:4124], header[4128:HEADER] = box[-16:], box[:-16]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda v: resign(v, new_volume_key), "another volume key"),
        (lambda v: resign(v, lambda h, _: put(256, number(8))(h)), "encrypted in another way"),
        (lambda v: v.forge(put(48, noise(32))), "does not authenticate"),
        (lambda v: v.forge(put(48, noise(32)), [0, MIB, 4 * MIB]), "does not authenticate"),
    ],
    ids=["volume-key", "cipher", "master-key", "master-key-and-a-stale-band"],
)
def test_a_backup_with_other_keys_needs_force(volume, tmp_path, change, words):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    key = volume.unlocked()["volume_key"]
    change(volume)
    before, restore = volume.digest(), ("header-restore", "-q", "--header-backup-file", backup)
    assert words in write(volume, backup, code=5)
    assert words in volume(*restore, code=5).err
    assert volume.digest() == before
    volume(*restore, "--force")
    assert volume.unlocked()["volume_key"] == key


def test_a_backup_is_restored_over_a_destroyed_volume_without_force(volume, tmp_path):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    volume("destroy", "-q", "--force")
    volume("header-restore", "-q", "--header-backup-file", backup)
    assert volume.slot_of("one") == 0


def test_a_backup_keeps_the_spare_space(cli, volume, tmp_path):
    spares = [volume.band(offset)[BAND_USED:] for offset in volume.offsets()]
    volume.write(MIB, bytes(MIB))
    backup = Volume(cli, tmp_path / "backup")
    volume("header-backup", "--header-backup-file", backup.path)
    kept = [backup.band(offset)[BAND_USED:] for offset in backup.offsets()]
    assert kept == [spares[0], spares[0], *spares[2:]]


@pytest.mark.parametrize("make", [ext4, luks, ours])
def test_a_second_volume_stays_writable_beside_what_format_found(cli, tmp_path, make):
    make(device := empty(cli, tmp_path / "device"))
    place = ("--header", header := tmp_path / "header", "--offset", "6M", "--size", "2M")
    device("format", "-q", "--force", *FAST, *place)
    device.add("two", "--header", header)
    write(device, header)
    make(other := empty(cli, tmp_path / "other"))
    write(other, header, code=5)


def test_a_header_file_resizes_nothing_else(cli, blank, tmp_path):
    blank.format("--header", header := tmp_path / "header")
    ext4(other := empty(cli, tmp_path / "other"))
    before = header.read_bytes(), other.digest()
    assert "ext4" in other("resize", "--header", header, "--size", "16M", code=5).err
    assert (header.read_bytes(), other.digest()) == before


def test_a_second_volume_does_not_grow_over_the_bands_of_its_host(cli, tmp_path):
    ours(device := empty(cli, tmp_path / "device"))
    header = ("--header", tmp_path / "header")
    device("format", "-q", "--force", *FAST, *header, "--offset", "6M", "--size", "2M")
    device("resize", *header, "--size", "4M")
    assert "has a band" in device("resize", *header, "--size", "5M", code=5).err


def notes(header):
    return [sector[300:332] for sector in header.locks()]


def test_no_change_of_keys_wears_a_note_away(cli, blank, tmp_path):
    blank.format("--header", path := tmp_path / "header")
    before = notes(header := Volume(cli, path))
    header("change-key", *FAST, keys=["one", "two"])
    assert notes(header) == before


@pytest.mark.parametrize("make", [ext4, ours])
def test_a_header_from_before_the_notes_is_known_by_its_data(cli, tmp_path, make):
    make(device := empty(cli, tmp_path / "device"))
    path = tmp_path / "header"
    device("format", "-q", "--force", *FAST, "--header", path, "--offset", "6M", "--size", "2M")
    (tmp_path / "zeros").write_bytes(bytes(4096))
    cli("import", "-q", tmp_path / "zeros", device.path, "--header", path, stdin=b"one\n")
    reused = Volume(cli, tmp_path / "reused")
    reused.path.write_bytes(device.path.read_bytes())
    make(other := empty(cli, tmp_path / "other"))
    reused.write(0, other.path.read_bytes()[: 6 * MIB])
    reused.write(10 * MIB, other.path.read_bytes()[10 * MIB :])
    write(reused, path, code=5)

    header = Volume(cli, path)
    field = b"".join(s[:300] + noise(LOCK - 300, n) for n, s in enumerate(header.locks()))
    for offset in header.offsets():
        header.write(offset + HEADER, field)
    header("repair")
    assert "do not overlap" in write(device, path)
    write(other, path, code=5)


@pytest.mark.parametrize("magic", [(1024, b"H+"), (1080, b"\x53\xef")], ids=["hfs", "jbd"])
def test_ciphertext_that_happens_to_hold_a_magic_number_is_no_signature(blank, tmp_path, magic):
    blank.format("--header", header := tmp_path / "header")
    for seed in range(200):
        blank.write(0, noise(4096, seed))
        blank.write(*magic)
        if shell.run("/sbin/blkid", "-p", blank.path, code=None).code == 0:
            break
    else:
        pytest.fail("libblkid took none of them for anything")
    write(blank, header)


def test_a_partition_table_in_a_random_sector_is_one_all_the_same(cli, blank, tmp_path):
    blank.format("--header", header := tmp_path / "header")
    table(other := empty(cli, tmp_path / "other"))
    other.write(0, noise(446))
    assert "partition table" in write(other, header, code=5)


@pytest.mark.parametrize("size", [100, 12 * MIB])
def test_a_file_of_data_becomes_no_header_without_force(cli, tmp_path, file, size):
    data, other = empty(cli, tmp_path / "data"), file("other", noise(size))
    error = data("format", "-q", *FAST, "--header", other, code=5).err
    assert "data, and no header" in error and other.read_bytes() == noise(size)
    data("format", "-q", *FAST, "--header", other, "--force")
    data("format", "-q", *FAST, "--header", file("blank", bytes(size)))


def test_a_detached_header_is_restored_over_no_key_and_no_document(cli, tmp_path, file):
    data, key, notes = empty(cli, tmp_path / "data"), file("key", "one"), file("notes", "mine")
    header, backup = tmp_path / "header", ("--header-backup-file", tmp_path / "backup")
    data("format", "-q", *FAST, "--header", header)
    data("header-backup", "--header", header, *backup)
    restore = ("header-restore", "-q", "-d", key, *backup, "--header")
    assert "file of --key-file" in data(*restore, key, "--force", code=1).err
    assert "--force" in data(*restore, notes, code=5).err
    assert (key.read_text(), notes.read_text()) == ("one", "mine")
    header.write_bytes(noise(4 * MIB))
    data(*restore, header)


def test_restoring_warns_where_only_the_data_could_tell_and_does_not(cli, volume, tmp_path, file):
    backup = ("--header-backup-file", tmp_path / "backup")
    cli("import", "-q", file("clear", bytes(4096)), volume.path, stdin=b"one\n")
    volume("header-backup", *backup)
    kept = volume.path.read_bytes()[2 * MIB : 4 * MIB]
    for data, doubtful in ((kept, False), (noise(2 * MIB), True)):
        volume.path.write_bytes(bytes(2 * MIB) + data + bytes(2 * MIB))
        assert ("right device" in volume("header-restore", "-q", *backup).err) == doubtful


@pytest.mark.parametrize("verb", ["repair", "erase", "destroy", "remove-key"])
def test_a_change_to_a_backup_says_that_the_volume_is_untouched(volume, tmp_path, verb):
    volume("header-backup", "--header-backup-file", tmp_path / "backup")
    before = volume.digest()
    error = volume(verb, "-q", "--force", "--header", tmp_path / "backup").err
    assert "only that is changed" in error and volume.digest() == before
