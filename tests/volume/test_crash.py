# SPDX-License-Identifier: GPL-2.0-or-later
"""Power cuts. Each change is recorded once, then replayed to every state that a cut could leave."""

import itertools
import json
import struct

import pytest

from guests import build
from tests.volume.support import FAST, HEADER, LOCK, MIB, WIPES, Volume, noise, read

pytestmark = pytest.mark.slow_on("asan")

OFFSETS = (0, MIB, 4 * MIB, 5 * MIB)


def epochs(log):
    """The writes between flushes, as (offset, bytes); (size, None) is a truncation."""
    epoch, at = [], 0
    while at < len(log):
        kind, offset, size = struct.unpack_from("=QQQ", log, at)
        at += 24 + size
        if kind != ord("F"):
            epoch.append((offset, log[at - size : at] if kind == ord("W") else None))
        elif epoch:
            yield epoch
            epoch = []
    assert all(data is None for _, data in epoch), "the last writes were never flushed"
    yield epoch


def torn(offset, data):
    """The start alone, the end alone, and garbage where it was being written."""
    if data is not None:
        half = len(data) // 1024 * 512
        yield offset, data[:half]
        yield offset + half, data[half:]
        yield offset, noise(len(data))


def cuts(epoch):
    """Any subset of the unflushed writes may have landed, and any one of them in part."""
    # Of many writes: each alone, all but each, and all.
    counts = range(1, len(epoch) + 1) if len(epoch) < 4 else (1, len(epoch) - 1, len(epoch))
    for count in counts:
        yield from itertools.combinations(epoch, count)
    for write in epoch:
        others = [other for other in epoch if other is not write]
        for part in torn(*write):
            yield [*others, part]


def apply(image, writes):
    image = bytearray(image)
    for offset, data in writes:
        if data is None:
            image = image[:offset].ljust(offset, b"\0")
        else:
            image[offset : offset + len(data)] = data
    return image


def crashes(volume, *command, keys, flushes=None):
    """Run the command, then leave the volume in each state in turn."""
    image, log = volume.path.read_bytes(), volume.path.with_suffix(".log")
    volume(*command, keys=keys, env=volume.trap(log=log))
    return replay(volume, image, log, flushes)


def replay(volume, image, log, flushes=None):
    """The states on the way from `image` to what the volume is now."""
    final, recorded = volume.path.read_bytes(), list(epochs(log.read_bytes()))
    assert apply(image, itertools.chain(*recorded)) == final != image, "a write went unrecorded"
    for epoch in recorded[:flushes]:
        for cut in cuts(epoch):
            volume.path.write_bytes(apply(image, cut))
            yield
        image = apply(image, epoch)


def survivor(volume, keys, *args):
    """The first of `keys` that unlocks, and what it finds."""
    for key in keys:
        result = volume("dump", "--json", "--dump-volume-key", *args, keys=[key], code=None)
        if result.code == 0:
            return key, json.loads(result.out)
    pytest.fail(f"no key opens the volume: {result.err}")


def lose_three_bands(volume):
    for offset in OFFSETS[1:]:
        volume.write(offset, bytes(MIB))


def damage_every_lock_field(volume):
    for band, offset in enumerate(OFFSETS):
        volume.write(offset + HEADER + band * LOCK, bytes(LOCK))


def leave_two_bands_stale(volume):
    old = read(volume.path, 4 * MIB, 2 * MIB)
    volume("config", "--label", "newer")
    volume.write(4 * MIB, old)


CHANGE_KEY = (("change-key", *FAST), ["one", "new"])
# What is done first; the command and its input; the keys of which one must open afterwards.
CASES = {
    "add-key": (None, ("add-key", *FAST), ["one", "new"], ["one"]),
    "change-key": (None, *CHANGE_KEY, ["one", "new"]),
    "change-key, one band": (lose_three_bands, *CHANGE_KEY, ["one", "new"]),
    "change-key, stale bands": (leave_two_bands_stale, *CHANGE_KEY, ["one", "new"]),
    "remove-key": (lambda volume: volume.add("two"), ("remove-key",), ["one"], ["two"]),
    "kill-slot": (lambda volume: volume.add("two"), ("kill-slot", 1), ["one"], ["one"]),
    "uuid": (None, ("uuid", "--set", "random"), ["one"], ["one"]),
    "repair": (lose_three_bands, ("repair",), ["one"], ["one"]),
}


@pytest.mark.parametrize("case", CASES)
def test_cut_change_leaves_the_old_key_or_the_new(volume, case):
    prepare, command, keys, wanted = CASES[case]
    volume_key, data = volume.unlocked()["volume_key"], read(volume.path, 2 * MIB, 2 * MIB)
    if prepare:
        prepare(volume)
    seen = set()
    for _ in crashes(volume, *command, keys=keys):
        key, dump = survivor(volume, wanted)
        assert dump["volume_key"] == volume_key
        assert any(band["state"] != "damaged" for band in dump["bands"])
        assert read(volume.path, 2 * MIB, 2 * MIB) == data
        seen.add(key)
    assert seen == set(wanted)


def leave_one_damaged_band(volume):
    lose_three_bands(volume)
    volume.flip(20000)


def split_header_and_locks(volume):
    volume.write(4 * MIB, bytes(2 * MIB))
    volume.write(0, bytes(HEADER))
    volume.write(MIB + HEADER, bytes(64 * LOCK))


def leave_two_halves(volume):
    volume.write(4 * MIB, bytes(2 * MIB))
    volume.write(4096, bytes(512))
    volume.write(MIB + 8192, bytes(512))


def need_all_four(volume):
    """Each band alone has a quarter of the locks, and a sector of the header."""
    for band, offset in enumerate(OFFSETS):
        for other in {0, 1, 2, 3} - {band}:
            volume.write(offset + HEADER + other * 16 * LOCK, bytes(16 * LOCK))
            volume.write(offset + 5120 + other * 512, bytes(512))


def need_salvage_and_lose_a_lock(volume):
    lock = volume.add_and_locate("two")
    for offset in OFFSETS:
        volume.write(offset + lock, bytes(LOCK))
    leave_two_halves(volume)


@pytest.mark.parametrize(
    "damage",
    [
        damage_every_lock_field,
        leave_one_damaged_band,
        split_header_and_locks,
        leave_two_halves,
        need_all_four,
        need_salvage_and_lose_a_lock,
    ],
    ids=lambda damage: damage.__name__,
)
def test_cut_repair_with_no_whole_band_can_be_run_again(volume, damage):
    damage(volume)
    # Past the first band there is a whole one, and the cases above apply.
    for _ in crashes(
        volume, "repair", keys=["one"], flushes=10 if "lose" in damage.__name__ else 2
    ):
        volume("repair")


@pytest.mark.parametrize("lone", [0, 5 * MIB])
def test_cut_repair_of_a_conflict_revives_no_key(volume, lone):
    volume.split(lone)
    # Past the first band the new header decides, and the cases above apply.
    for _ in crashes(volume, "repair", keys=["one"], flushes=3):
        volume("repair")
        assert [row["slot"] for row in volume.json("list-keys")] == [0]


def test_cut_storing_of_discards(cli, native):
    volume = Volume(cli, native.shared / "volume").format()
    image, log, seen = volume.path.read_bytes(), native.shared / "log", set()
    trap = f"LD_PRELOAD={build.userspace()}/iotrap.so IOTRAP_FILE=copy IOTRAP_LOG={log}"
    script = f"""
        cp {volume.path} copy
        {trap} bcryptsetup open copy clear --allow-discards --persistent
        bcryptsetup close clear; cp copy {volume.path}"""
    native.run(script, stdin=b"one\n")
    for _ in replay(volume, image, log):
        seen.add(tuple(survivor(volume, ["one"])[1]["flags"]))
        assert read(volume.path, 2 * MIB, 2 * MIB) == image[2 * MIB : 4 * MIB]
    assert seen == {(), ("discards",)}


@pytest.mark.parametrize("before", ["changed", "erased"])
def test_cut_restore(volume, tmp_path, before):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    if before == "erased":
        volume("erase", "-q", "--force")
    else:
        volume("change-key", *FAST, keys=["one", "two"])
    data = read(volume.path, 2 * MIB, 2 * MIB)
    command = ("header-restore", "--header-backup-file", backup, "-q")
    for _ in crashes(volume, *command, keys=["one"]):
        if before == "erased":
            volume(*command)
        survivor(volume, ["one", "two"])
        assert read(volume.path, 2 * MIB, 2 * MIB) == data


def test_cut_change_of_a_detached_header(cli, blank, tmp_path):
    blank.format("--header", tmp_path / "header")
    header = Volume(cli, tmp_path / "header")
    for _ in crashes(header, *CHANGE_KEY[0], keys=CHANGE_KEY[1]):
        survivor(header, ["new", "one"])


@pytest.mark.parametrize(("old", "new"), [(1, 2), (1, 3), (3, 1)])
def test_cut_resize_keeps_the_data_and_can_be_finished(blank, old, new):
    volume = blank.format(size=f"{old}M")
    volume.grow(max(new - old, 0) * MIB)
    data, lock = read(volume.path, 2 * MIB, MIB), volume.locks()[0]
    command = ("resize", "--size", f"{new}M", "-q")
    for count, _ in enumerate(crashes(volume, *command, keys=["one"])):
        _, dump = survivor(volume, ["one"])
        assert dump["data_size_bytes"] in (old * MIB, new * MIB)
        assert read(volume.path, 2 * MIB, MIB) == data
        if new > old and dump["data_size_bytes"] == new * MIB:
            # Whichever band is left to decide, it must not want the new data wiped.
            for band in dump["bands"]:
                wipes = read(volume.path, band["offset_bytes"] + WIPES, 64)
                assert band["state"] == "damaged" or wipes == bytes(64)
        if count % 5 == 0:
            volume(*command)
            volume("repair")
            assert volume.json("dump")["data_size_bytes"] == new * MIB
            assert volume.path.read_bytes().count(lock) == 4
