# SPDX-License-Identifier: GPL-2.0-or-later
"""Adding, changing and removing keys; erase and destroy."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.volume.support import FAST, MIB, noise

ARGON2 = ("--pbkdf", "argon2id", "--pbkdf-force-iterations", "1", "--pbkdf-memory", "64")


def test_slots_and_labels_stay_put(volume):
    volume.add("two", "--key-label", "Zoë")
    volume.add("three", "--label", "spare", "-S", "40")
    volume("remove-key")
    volume("change-key", *FAST, keys=["two", "2"])
    rows = volume.json("list-keys", key="three")
    assert [(row["slot"], row["label"]) for row in rows] == [(1, "Zoë"), (40, "spare")]
    assert [volume.slot_of(key) for key in ("one", "two", "2")] == [None, None, 1]
    assert b"spare" not in volume.path.read_bytes()
    volume("kill-slot", 40, keys=["2"])
    assert volume.slot_of("three") is None


def test_key_slot_limits_unlocking(volume):
    volume.add("two")
    assert (volume.slot_of("two", "-S", 1), volume.slot_of("two", "-S", 0)) == (1, None)


def test_refusals_change_nothing(volume):
    volume.add("two")
    before = volume.digest()
    assert "wrong passphrase" in volume.add("x", key="wrong", code=2).err
    assert "already enrolled, in key slot 1" in volume.add("two", code=5).err
    assert "already enrolled" in volume("add-key", *ARGON2, keys=["one", "two"], code=5).err
    assert "already enrolled" in volume("change-key", *FAST, keys=["one", "two"], code=5).err
    assert "slot 1 is in use" in volume.add("x", "-S", 1, code=5).err
    assert "not in use" in volume("kill-slot", 7, code=1).err
    assert "not a key slot" in volume("kill-slot", 64, code=1).err
    assert volume.digest() == before


def test_all_slots_share_one_derivation(volume, tmp_path):
    for slot in range(1, 64):
        volume.add(f"key {slot}")
    assert "all 64 key slots" in volume.add("more", code=1).err
    assert len(volume.json("dump")["profiles"]) == 1
    volume("change-key", *FAST, keys=["key 63", "last"])
    assert [volume.slot_of(key) for key in ("one", "key 31", "last")] == [0, 31, 63]
    for key, code in (("one", 0), ("last", 0), ("wrong", 2)):
        env = volume.preload("kdftrap", log=(log := tmp_path / key))
        volume("open", "--test-passphrase", keys=[key], env=env, code=code)
        assert log.read_text() == "1000\n"


def test_slow_start_makes_no_key_weaker_and_splits_no_profile(blank):
    blank("format", "--size", "1M", env=blank.preload("kdftrap", slow=250000))
    blank("add-key", keys=["one", "two"], env=blank.preload("kdftrap", slow=0))
    (profile,) = blank.json("dump")["profiles"]
    assert profile["iterations"] == pytest.approx(2000000, abs=1)


def test_costs_are_listed_and_unused_profiles_go(volume):
    volume("add-key", *ARGON2, "--pbkdf-parallel", 2, keys=["one", "two"])
    costs = [
        (row["pbkdf"], row["iterations"], row["memory_bytes"], row["lanes"])
        for row in volume.json("list-keys", key="two")
    ]
    assert costs == [("pbkdf2", 1000, None, None), ("argon2id", 1, 65536, 2)]
    volume("change-key", "--pbkdf-force-iterations", 1234, keys=["one", "one"])
    volume("remove-key", keys=["two"])
    assert [profile["iterations"] for profile in volume.json("dump")["profiles"]] == [1234]


def test_weak_profile_is_not_inherited(volume):
    volume("add-key", "--iter-time", 1, keys=["one", "two"])
    assert [row["iterations"] for row in volume.json("list-keys")] == [1000, 210000]


def test_profiles_run_out_with_a_way_on(volume):
    for extra in range(1, 16):
        volume("add-key", "--pbkdf-force-iterations", 1000 + extra, keys=["one", f"k{extra}"])
    result = volume("add-key", "--pbkdf-force-iterations", 2000, keys=["one", "x"], code=1)
    assert "16 different KDF costs" in result.err
    volume.add("x")


def test_concurrent_adds_lose_no_key(volume):
    keys = [f"key {i}" for i in range(12)]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(volume.add, keys))
    assert sorted(volume.slot_of(key) for key in keys) == list(range(1, 13))
    assert volume.health() == ["good"] * 4


def test_removal_overwrites_the_lock_everywhere(volume):
    at = volume.add_and_locate("two")
    lock = volume.band(0)[at : at + 300]
    assert volume.path.read_bytes().count(lock) == 4
    volume("remove-key", keys=["two"])
    assert lock[28:60] not in volume.path.read_bytes()


def test_last_key_needs_force_and_erases(volume):
    assert "last key" in volume("remove-key", "-q", code=5).err
    assert "last key" in volume("kill-slot", 0, "--force", code=1).err
    volume("remove-key", "-q", "--force")
    assert "(erased)" in volume("list-keys", code=4).err


@pytest.mark.parametrize("verb", ["erase", "destroy"])
def test_ends_leave_no_lock_and_no_sealed_key(volume, verb):
    volume.add("two")
    volume.write(MIB, bytes(4096))  # a band without its header still holds locks
    old = volume.path.read_bytes()
    volume(verb, "-q", code=5)
    assert volume.path.read_bytes() == old
    volume(verb, "-q", "--force")
    new = volume.path.read_bytes()
    assert not any(old[at : at + 32] in new for at in (4128, *range(12288, 274432, 4096)))
    assert new[2 * MIB : 4 * MIB] == old[2 * MIB : 4 * MIB]
    assert volume.health() == ["good"] * 4
    volume("probe")
    if verb == "erase":
        assert "was erased" in volume("list-keys", keys=[], code=4).err
    else:
        assert "this volume was destroyed" in volume("list-keys", code=4).err
        assert "destroyed" not in volume("list-keys", keys=["two"], code=2).err.split(":")[-1]


def test_erase_works_when_no_header_is_intact(volume):
    lock = volume.locks()[0]
    for offset in volume.offsets():
        volume.write(offset + 512, noise(4096, seed=offset))
    volume("erase", "-q", "--force")
    assert lock not in volume.path.read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        ("erase", "-q", "--force"),
        ("destroy", "-q", "--force"),
        ("remove-key",),
        ("kill-slot", 1),
        ("change-key", *FAST),
    ],
    ids=lambda command: command[0],
)
def test_unwritable_band_fails_a_removal_by_name(volume, command):
    volume.add("two")
    before = [volume.locks(offset) for offset in (0, MIB, 5 * MIB)]
    env = volume.trap(bad_write=f"{4 * MIB} {5 * MIB}")
    assert "band 2 could not be written" in volume(*command, keys=["one", "x"], env=env, code=1).err
    after = [volume.locks(offset) for offset in (0, MIB, 5 * MIB)]
    assert all(old != new for old, new in zip(before, after, strict=True))


def test_unwritable_band_only_warns_an_addition(volume):
    result = volume.add("two", env=volume.trap(bad_write=f"0 {MIB}"))
    assert "warning" in result.err and "band 0" in result.err
    assert volume.slot_of("two") == 1
    assert volume.health() == ["stale", "good", "good", "good"]


def test_last_whole_band_is_never_overwritten(volume):
    before = volume.band(5 * MIB)
    volume.add("two", env=volume.trap(bad_write=f"0 {5 * MIB}"), code=1)
    assert volume.band(5 * MIB) == before


def test_argon2id_volume_does_not_fall_back_to_pbkdf2(blank):
    blank("format", "--size", "1M", *ARGON2)
    blank("change-key", "--iter-time", 1, keys=["one", "two"])
    (profile,) = blank.json("dump")["profiles"]
    assert (profile["pbkdf"], profile["memory_bytes"]) == ("argon2id", 64 * MIB)
