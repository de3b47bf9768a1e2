# SPDX-License-Identifier: GPL-2.0-or-later
"""check and repair: lost, stale and forged bands, salvage, reuse and scanning."""

import itertools
import shlex

import pytest

from guests import shell
from tests.volume.support import HEADER, LOCK, MIB, SEQUENCE, Volume, noise, number, put

OFFSETS = (0, MIB, 4 * MIB, 5 * MIB)
GOOD = ["good"] * 4
LOSSES = [lost for count in (1, 2, 3) for lost in itertools.combinations(range(4), count)]


def test_each_of_the_14_losses_opens_and_repairs(volume):
    volume.add("two")
    key, data = volume.unlocked()["volume_key"], volume.path.read_bytes()[2 * MIB : 4 * MIB]
    assert len(LOSSES) == 14
    for lost in LOSSES:
        for band in lost:
            volume.write(OFFSETS[band], bytes(MIB))
        bands = volume.json("check", code=4)["bands"]
        assert tuple(band["band"] for band in bands if band["state"] == "damaged") == lost
        opened = volume("dump", "--dump-volume-key", keys=["two"])
        assert key in opened.out and f"band {lost[0]} is damaged" in opened.err
        assert ("may be incomplete" in opened.err) == (lost == (2, 3))
        volume("repair")
        volume("check")
    assert volume.slot_of("two") == 1
    assert volume.path.read_bytes()[2 * MIB : 4 * MIB] == data


def test_healthy_volume_is_not_written(volume):
    before = volume.digest()
    assert volume("repair").out == "all 4 bands are good\n"
    assert volume.digest() == before


def test_stale_bands_revive_no_key(volume):
    volume.add("two")
    old = [volume.band(offset) for offset in OFFSETS]
    volume("remove-key", keys=["two"])
    for band in (0, 1, 2):
        volume.write(OFFSETS[band], old[band])
    assert volume.health() == ["stale", "stale", "stale", "good"]
    assert "(removed-key)" in volume("repair", keys=["two"], code=2).err
    volume("repair")
    assert volume.health() == GOOD
    assert "(wrong-secret)" in volume("list-keys", keys=["two"], code=2).err


def test_salvaged_header_outranks_an_intact_stale_one(volume):
    volume.add("two")
    old = volume.band(0)
    volume("remove-key", keys=["two"])
    volume.write(0, old)
    for band in (1, 2, 3):
        volume.flip(OFFSETS[band] + 1000 * band)
    volume("repair")
    assert (volume.health(), volume.slot_of("two")) == (GOOD, None)


@pytest.mark.parametrize(
    "change",
    [
        put(SEQUENCE, number(2**63 - 1)),
        put(112, noise(16)),
        put(88, number(1)),
        put(1028, number(2**27, 4)),
        put(136, number(64 * MIB)),
        lambda header: [put(SEQUENCE, number(9))(header), put(88, number(1))(header)],
    ],
    ids=["sequence", "volume-id", "compatible", "cost", "size", "newest-feature"],
)
def test_one_forged_band_locks_nobody_out(volume, change):
    volume.forge(change, offsets=[0])
    assert "band 0 is damaged" in volume("list-keys").err
    volume("repair")
    assert volume.health() == GOOD


def test_unreadable_sector_is_damage(volume):
    env = volume.trap(bad_read=f"{HEADER} {HEADER + 512}")
    (band, *others) = volume.json("check", env=env, code=4)["bands"]
    assert (band["state"], band["problem"]) == ("damaged", "it cannot all be read")
    assert [band["state"] for band in others] == GOOD[1:]
    assert "band 0 is damaged" in volume("list-keys", env=env).err
    assert "does not read back" in volume("repair", env=env, code=1).err


@pytest.mark.parametrize("how", ["bytes", "zeroed sectors", "overwritten sectors", "three alike"])
def test_four_damaged_headers_are_salvaged(volume, how):
    volume.add("two")
    for band, offset in enumerate(OFFSETS):
        if how == "bytes":
            volume.flip(offset + 100 + band)
        elif how == "three alike":
            volume.write(offset + (4096 if band else 2048), bytes(1024))
        else:
            size = 2048
            fill = bytes(size) if how == "zeroed sectors" else noise(size, seed=band)
            volume.write(offset + band * size, fill)
    assert "(damaged-header)" in volume("list-keys", code=4).err
    volume("repair")
    assert (volume.health(), volume.slot_of("two")) == (GOOD, 1)


def test_four_damaged_lock_fields_open_and_are_gathered(volume):
    volume.add("two")
    for band, offset in enumerate(OFFSETS):
        volume.write(offset + HEADER + band * 16 * LOCK, bytes(16 * LOCK))
    assert volume.health() == ["damaged"] * 4
    assert volume.slot_of("two") == 1
    volume("repair")
    assert (volume.health(), volume.slot_of("two")) == (GOOD, 1)


def test_one_lock_damaged_in_every_band_is_no_wrong_passphrase(volume):
    lock = volume.add_and_locate("two")
    for band, offset in enumerate(OFFSETS):
        volume.flip(offset + lock + 50 + band)
    assert "(damaged-lock)" in volume("list-keys", keys=["two"], code=4).err
    volume("repair", keys=["two"])
    assert (volume.health(), volume.slot_of("two")) == (GOOD, 1)


@pytest.mark.parametrize(
    ("start", "slot", "message"), [(0, None, "is lost"), (512, 1, "test that")]
)
def test_lock_beyond_salvage_is_reported(volume, start, slot, message):
    lock = volume.add_and_locate("two")
    for offset in OFFSETS:
        volume.write(offset + lock + start, bytes(512))
    assert message in volume("repair").err
    assert (volume.health(), volume.slot_of("two")) == (GOOD, slot)


def test_conflict_keeps_only_the_keys_that_both_sides_list(volume):
    volume.split(0)
    assert "(conflict)" in volume("list-keys", code=4).err
    for disputed in ("two", "three"):
        assert "disagree" in volume("repair", keys=[disputed], code=5).err
    volume("repair")
    assert [volume.slot_of(key) for key in ("one", "two", "three")] == [0, None, None]


def test_salvaged_side_of_a_conflict_revives_no_key(volume):
    volume.split(0)
    for band in (1, 2, 3):
        volume.flip(OFFSETS[band] + 1000 * band)
    assert "disagree" in volume("repair", keys=["two"], code=5).err
    volume("repair", "--force", keys=["two"])
    assert [volume.slot_of(key) for key in ("one", "two", "three")] == [0, 1, None]


def test_reused_device_is_read_but_written_only_with_force(volume, tmp_path):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    shell.run("/sbin/mkfs.ext4", "-qF", "-E", "nodiscard", volume.path, "3M")
    before = volume.digest()
    assert volume.slot_of("one") == 0
    for command in (["repair"], ["add-key"], ["header-restore", "--header-backup-file", backup]):
        assert "ext4" in volume(*command, "-q", code=5).err
    assert volume.digest() == before
    volume("repair", "--force")
    assert volume.health() == GOOD


def test_scan_finds_the_tail_of_a_grown_device(volume):
    volume.grow(9 * MIB + 777)
    volume.write(0, bytes(2 * MIB))
    assert "repair --scan" in volume("repair", code=4).err
    volume("repair", "--scan")
    assert (volume.health(), volume.offsets()) == (GOOD, list(OFFSETS))


@pytest.mark.parametrize("start", [MIB, 63 * 512])
def test_scan_finds_a_lost_partition_and_writes_nothing(cli, volume, tmp_path, start):
    cleartext = noise(2 * MIB)
    (tmp_path / "clear").write_bytes(cleartext)
    cli("import", tmp_path / "clear", volume.path, "-q", stdin=b"one\n")
    disk = Volume(cli, tmp_path / ("disk" if start == MIB else "Ann's disk"))
    disk.path.write_bytes(bytes(start) + volume.path.read_bytes() + bytes(3 * MIB))
    disk.write(0, noise(start + 3 * MIB, seed=1))
    before = disk.digest()

    report = disk.json("repair", "--scan")
    assert report["healthy"] is False
    (found,) = report["found"]
    assert (found["start_bytes"], found["length_bytes"]) == (start, 6 * MIB)
    assert found["next"] in disk("repair", "--scan", keys=[]).out
    cli(*shlex.split(found["next"])[1:], stdin=b"one\n", cwd=tmp_path)
    assert (tmp_path / "rescued.img").read_bytes()[MIB:] == cleartext[MIB:]
    assert disk.digest() == before


def test_scan_refuses_a_header_file(cli, blank, tmp_path):
    header = Volume(cli, tmp_path / "header")
    blank.format("--header", header.path)
    header.write(0, bytes(MIB))
    before = header.digest()
    assert "--header" in blank("repair", "--scan", "--header", header.path, code=1).err
    assert header.digest() == before


def test_scan_repairs_no_other_volume_than_the_one_chosen(cli, blank, tmp_path):
    chosen = blank.format(size="4M")("uuid").out.strip()
    blank.write(0, Volume(cli, tmp_path / "later").format().path.read_bytes()[: 2 * MIB])
    before = blank.digest()
    assert "another volume" in blank("repair", "--scan", "--uuid", chosen, code=5).err
    assert blank.digest() == before


@pytest.mark.parametrize("more", [2 * MIB, 9 * MIB + 777, 1 << 40])
@pytest.mark.parametrize("lost", [(), (4 * MIB,), (5 * MIB,)])
def test_probe_finds_the_tail_of_a_grown_device(volume, more, lost):
    uuid = volume("uuid").out.strip()
    volume.grow(more)
    for offset in (0, MIB, *lost):
        volume.write(offset, bytes(MIB))
    assert volume.json("probe")["uuid"] == uuid
    assert "repair --scan" in volume("probe").err
    assert "dm-bcrypt volume" in volume("format", "-q", code=5).err


def test_probe_gives_4_only_if_it_could_read_the_middle(blank):
    blank.path.write_bytes(noise(9 * MIB))
    blank("probe", code=4)
    blank("probe", env=blank.trap(bad_read=f"{4 * MIB} {5 * MIB}"), code=1)


@pytest.mark.parametrize("verb", ["check", "dump"])
def test_a_key_option_that_is_not_used_is_named(volume, verb):
    assert "--key-slot has no effect" in volume(verb, "--key-slot", 1).err


def test_only_a_band_that_may_keep_a_key_is_said_to(volume):
    volume.add("two")
    volume.grow(4 * MIB)
    error = volume("remove-key", env=volume.trap(bad_write=f"0 {MIB}"), code=1).err
    assert "band 0 could not be written, and may still hold the earlier keys" in error
    env = volume.trap(bad_write=f"0 {MIB}")
    assert "earlier keys" in volume("repair", keys=["two"], env=env, code=1).err
    volume("repair", keys=["two"])
    env = volume.trap(bad_write=f"{8 * MIB} {10 * MIB}")
    error = volume("resize", keys=["two"], env=env, code=1).err
    assert "band 2, band 3 could not be written" in error and "keys" not in error.split(";", 1)[1]


def test_scan_of_nothing(blank):
    blank.path.write_bytes(noise(6 * MIB))
    assert "no band anywhere" in blank("repair", "--scan", code=4).err


def test_one_erased_band_is_no_reason_to_erase_the_rest(volume):
    live = volume.path.read_bytes()[MIB:]
    volume("erase", "-q", "--force")
    volume.write(MIB, live)
    assert "bcryptsetup repair" in volume("check", code=4).err
    assert volume.json("probe")["state"] == "live"
    volume("repair")
    assert volume.health() == GOOD
