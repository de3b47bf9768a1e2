# SPDX-License-Identifier: GPL-2.0-or-later
"""header-backup, header-restore and resize, on files."""

import os

import pytest

from tests.volume.support import MIB, SEQUENCE, WIPES, Volume, noise, number, put, read

GOOD = ["good"] * 4


@pytest.fixture
def backup(volume, tmp_path):
    path = tmp_path / "backup"
    result = volume("header-backup", "--header-backup-file", path, keys=[])
    assert not result.err and path.stat().st_mode & 0o777 == 0o600
    return path


def restore(volume, backup, *args, **options):
    return volume("header-restore", "--header-backup-file", backup, "-q", *args, **options)


def fill(volume):
    """Stand-in ciphertext over the whole data range."""
    data = noise(volume.json("dump")["data_size_bytes"])
    volume.write(2 * MIB, data)
    return data


def test_backup_opens_the_data_of_an_erased_volume(cli, volume, backup, tmp_path):
    (tmp_path / "clear").write_bytes(noise(2 * MIB))
    cli("import", tmp_path / "clear", volume.path, "-q", stdin=b"one\n")
    volume("erase", "-q", "--force")
    assert volume("export", "-", "--header", backup).raw == noise(2 * MIB)
    assert "holds only a header" in cli("export", backup, "-", stdin=b"one\n", code=4).err
    restore(volume, backup)
    assert volume("export", "-").raw == noise(2 * MIB)


def test_backup_overwrites_nothing(volume, backup):
    assert "already exists" in volume("header-backup", "--header-backup-file", backup, code=5).err


def test_backup_of_a_damaged_volume_is_whole(cli, volume, tmp_path):
    volume.write(0, bytes(2 * MIB))
    path = tmp_path / "backup"
    assert "damaged" in volume("header-backup", "--header-backup-file", path).err
    assert Volume(cli, path).health() == GOOD


def test_restore_brings_back_the_backups_keys(volume, backup):
    volume.add("two")
    volume("remove-key")
    sequence, before = volume.json("dump")["sequence"], volume.digest()
    restore(volume, backup, keys=["two"], code=2)
    volume("header-restore", "--header-backup-file", backup, code=1)
    assert volume.digest() == before
    assert "removed since work again" in restore(volume, backup).err
    assert (volume.slot_of("one"), volume.slot_of("two")) == (0, None)
    assert volume.json("dump")["sequence"] == sequence + 1


@pytest.mark.parametrize("bands", ["kept", "erased", "lost"])
@pytest.mark.parametrize("size", [1, 7])
def test_restore_from_before_a_resize_harms_no_data(volume, backup, size, bands):
    volume("resize", "--size", f"{size}M", "-q")
    data, offsets = fill(volume), volume.offsets()
    if bands == "erased":
        volume("erase", "-q", "--force")
    elif bands == "lost":
        for offset in offsets:
            volume.write(offset, bytes(MIB))
    if bands == "lost" and size == 1:
        assert "--size" in restore(volume, backup, "--force", code=4).err
        restore(volume, backup, "--size", "1M")
    else:
        restore(volume, backup)
    assert (volume.offsets(), volume.health()) == (offsets, GOOD)
    assert volume.unlocked()["data_size_bytes"] == size * MIB
    assert read(volume.path, 2 * MIB, size * MIB) == data


def test_old_backup_does_not_write_over_a_shrunk_volumes_bands(cli, volume, backup, file):
    volume("resize", "--size", "1M", "-q")
    volume.grow(MIB)
    result = cli(
        *("import", file("clear", noise(MIB)), volume.path, "--header", backup, "-q"),
        stdin=b"one\n",
        code=5,
    )
    assert "has a band where" in result.err


def test_another_volumes_backup_needs_force(cli, backup, tmp_path):
    other = Volume(cli, tmp_path / "other").format(size="3M", key="theirs")
    data, before = fill(other), other.digest()
    assert "another volume" in restore(other, backup, code=5).err
    assert other.digest() == before
    restore(other, backup, "--force")
    assert (other.slot_of("one"), other.slot_of("theirs")) == (0, None)
    assert read(other.path, 2 * MIB, 3 * MIB) == data


def test_detached_header_is_restored_only_to_a_header_file(blank, tmp_path):
    header, backup = tmp_path / "header", tmp_path / "backup"
    blank.format("--header", header, size="6M")
    blank("header-backup", "--header", header, "--header-backup-file", backup)
    before = blank.digest()
    assert "would overwrite the data" in restore(blank, backup, "--force", code=4).err
    header.unlink()
    restore(blank, backup, "--header", header)
    assert (blank.slot_of("one", "--header", header), blank.digest()) == (0, before)


def test_keys_can_be_removed_from_a_backup(cli, backup):
    copy = Volume(cli, backup)
    copy("change-key", "--pbkdf-force-iterations", 1000, keys=["one", "two"])
    assert (copy.slot_of("one"), copy.slot_of("two"), copy.health()) == (None, 0, GOOD)
    assert copy.json("dump")["kind"] == "backup"


@pytest.mark.parametrize("more", [MIB, 2 * MIB, 7 * MIB + 999])
def test_resize_follows_a_grown_file_and_leaves_no_lock_behind(volume, more):
    data, lock = fill(volume), volume.locks()[0]
    volume.grow(more)
    assert volume("resize").err == ""
    end = 6 * MIB + more // MIB * MIB
    assert volume.offsets() == [0, MIB, end - 2 * MIB, end - MIB]
    assert (volume.unlocked()["data_size_bytes"], volume.health()) == (end - 4 * MIB, GOOD)
    assert read(volume.path, 2 * MIB, 2 * MIB) == data
    assert volume.path.read_bytes().count(lock) == 4


def test_resize_with_nothing_to_do_writes_nothing(volume):
    before = volume.digest()
    volume("resize")
    assert volume.digest() == before


def test_size_extends_and_cuts_a_file(volume):
    data = fill(volume)
    volume("resize", "--size", "8M")
    assert bytes(64) not in read(volume.path, 4 * MIB, 6 * MIB)
    before = volume.digest()
    assert "give -q" in volume("resize", "--size", "1536K", code=1).err
    assert volume.digest() == before
    volume("resize", "--size", "1536K", "-q")
    assert (volume.path.stat().st_size, volume.health()) == (6 * MIB, GOOD)
    assert volume.unlocked()["data_size_bytes"] == 1536 * 1024
    assert read(volume.path, 2 * MIB, MIB) == data[:MIB]


def test_resize_never_shrinks_unasked(volume):
    os.truncate(volume.path, 5 * MIB)
    assert "--size" in volume("resize", "-q", code=4).err
    volume("resize", "--size", "1M", "-q")
    assert volume.health() == GOOD


def test_resize_with_a_detached_header_writes_no_data(blank, tmp_path):
    header = ("--header", tmp_path / "header")
    blank.format(*header)
    blank.grow(MIB + 700)
    before = blank.digest()
    blank("resize", *header)
    assert (blank.unlocked(*header)["data_size_bytes"], blank.digest()) == (3 * MIB + 512, before)


def test_backup_never_holds_a_stale_or_forged_band(cli, volume, tmp_path):
    lock = volume.add_and_locate("two")
    stale = volume.band(MIB)
    volume("remove-key", keys=["two"])
    volume.write(MIB, stale)
    volume.forge(put(SEQUENCE, number(9)), offsets=[0])
    copy = Volume(cli, tmp_path / "backup")
    volume("header-backup", "--header-backup-file", copy.path, keys=[], code=1)
    volume("header-backup", "--header-backup-file", copy.path)
    assert stale[lock : lock + 300] not in copy.path.read_bytes()
    assert (copy.health(), copy.slot_of("one")) == (GOOD, 0)


def test_restore_believes_no_band_older_than_the_backup(volume, tmp_path):
    stale = volume.band(0)
    volume("resize", "--size", "8M")
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    data, offsets = fill(volume), volume.offsets()
    for offset in offsets:
        volume.write(offset, bytes(MIB) if offset else stale)
    restore(volume, backup)
    assert (volume.offsets(), read(volume.path, 2 * MIB, 8 * MIB)) == (offsets, data)


def test_restore_takes_no_geometry_from_a_forged_erased_band(blank, tmp_path):
    volume = blank.format(size="6M")
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    data, offsets = fill(volume), volume.offsets()
    volume("erase", "-q", "--force")
    sizes = [(SEQUENCE, 9), (136, 5 * MIB), (232, MIB), (240, MIB)]
    for at, value in [*sizes, (WIPES, 5 * MIB), (WIPES + 8, 2 * MIB)]:
        volume.forge(put(at, number(value)), offsets=[0])
    restore(volume, backup)
    assert (volume.offsets(), read(volume.path, 2 * MIB, 6 * MIB)) == (offsets, data)


def test_salvageable_other_volume_needs_force_too(cli, backup, tmp_path):
    other = Volume(cli, tmp_path / "other").format()
    for band, offset in enumerate(other.offsets()):
        other.flip(offset + 1000 * (band + 1))
    assert "another volume" in restore(other, backup, code=5).err


@pytest.mark.parametrize("size", ["2M", "6M"])
def test_data_is_never_taken_for_a_header_file(cli, blank, tmp_path, size):
    header, backup = tmp_path / "header", tmp_path / "backup"
    blank.format("--header", header, size=size)
    blank("header-backup", "--header", header, "--header-backup-file", backup)
    before = blank.digest()
    restore(blank, backup, "--header", blank.path, "--force", code=1)
    if size == "6M":
        restore(Volume(cli, header), backup, "--header", blank.path, "--force", code=4)
    assert blank.digest() == before
