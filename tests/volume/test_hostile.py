# SPDX-License-Identifier: GPL-2.0-or-later
"""Headers changed without a key, and input that could cost time or memory."""

import os
import resource

import pytest

from guests import build, shell
from tests.spec.support import change_headers
from tests.volume.support import FAST, MIB, PLAUSIBLE, noise, number, put

# The first byte of every field and of every reserved range.
FIELDS = [48, 80, 84, 86, 88, 96, 104, 112, 128, 136, 144, 160, 224, 232, 240, 248, 256, 264, 268]
FIELDS += [272, 274, 276, 278, 280, 282, 284, 288, 320, 328, 384, 1024, 1028, 1032, 1036, 1040]
FIELDS += [1056, 1088, 2048, 3072, 4096, 4108, 4124, 4128, 12287]


def test_no_changed_field_unlocks(volume):
    original, offsets = volume.path.read_bytes(), volume.offsets()
    flips = [lambda header, at=at: header.__setitem__(at, header[at] ^ 1) for at in FIELDS]
    for change in flips + PLAUSIBLE:
        volume.forge(change, offsets)
        result = volume("open", "--test-passphrase", code=None)
        assert result.code in (2, 4)
        assert change in flips or "(bad-mac)" in result.err
        for offset in offsets:
            volume.write(offset, original[offset : offset + 12288])
    volume("open", "--test-passphrase")


@pytest.mark.parametrize(
    ("change", "message"),
    [(put(80, number(2, 4)), "format version 2"), (put(104, number(4)), "a feature")],
)
def test_later_formats_are_named_and_left_alone(volume, change, message):
    volume.forge(change)
    before = volume.digest()
    for command in (["dump"], ["add-key"], ["repair", "--force"], ["erase", "-q", "--force"]):
        assert message in volume(*command, code=4).err
    assert volume.digest() == before


@pytest.mark.parametrize("field", [80, 96, 104], ids=["version", "read_only", "incompatible"])
@pytest.mark.parametrize("offsets", [[MIB], [0, MIB, 4 * MIB]], ids=["one", "three"])
def test_a_later_band_stops_every_writer(cli, volume, file, tmp_path, field, offsets):
    volume("header-backup", "--header-backup-file", backup := tmp_path / "backup")
    volume.forge(put(field, number(2, 4)), offsets)
    before, write = volume.digest(), ("import", "-q", file("clear", bytes(512)), volume.path)
    for command in (
        ["repair"],
        ["add-key", *FAST],
        ["config", "--label", "new"],
        ["resize", "--size", "3M"],
        ["erase", "-q"],
        ["header-restore", "-q", "--header-backup-file", backup],
    ):
        assert "--force" in volume(*command, keys=["one", "two"], code=4).err
    assert "--force" in cli(*write, stdin=b"one\n", code=4).err
    assert "later release" in cli(*write, "--header", backup, stdin=b"one\n", code=5).err
    volume("export", "-")
    assert volume.digest() == before
    cli(*write, "--force", stdin=b"one\n")
    volume("repair", "--force")
    volume("check")


def derivations(volume, *command, **options):
    """The iterations of each PBKDF2 that a command asks for. None is carried out."""
    log = volume.path.with_suffix(".log")
    log.write_text("")
    result = volume(*command, env=volume.preload("kdftrap", log=log, slow=1), code=2, **options)
    assert result.err.endswith("(wrong-secret)\n")
    return [int(line) for line in log.read_text().split()], result.err


@pytest.mark.parametrize("cost", [2**20, 2**27])
@pytest.mark.parametrize("lost", [(), (MIB, 4 * MIB)], ids=["outvoted", "tied"])
def test_forged_profiles_get_limited_work(volume, cost, lost):
    entries = (number(1, 4) + number(cost, 4) + bytes(24) + noise(32, n) for n in range(16))
    volume.forge(put(1024, b"".join(entries)), offsets=[0])
    for offset in lost:
        volume.write(offset, bytes(MIB))
    work, error = derivations(volume, "dump", "--dump-volume-key")
    assert work[0] == 1000 and sum(work[1:]) <= 2**23 and "repair --force" in error
    assert derivations(volume, "repair", "--force")[0] == [1000] + [cost] * 16


@pytest.mark.parametrize("cost", [(1, 2**22), (2**16, 128, 16)], ids=["memory", "threads"])
def test_forged_argon2id_profile_is_left_out(volume, cost):
    volume.forge(argon2(*cost), offsets=[0])
    assert "only some bands list" in volume("list-keys", keys=["wrong"], code=2).err


def test_a_sole_band_is_tried_whatever_it_costs(volume):
    volume.forge(put(1028, number(2**27, 4)), offsets=[0])
    volume.write(MIB, bytes(5 * MIB))
    assert derivations(volume, "list-keys")[0] == [2**27]


def test_a_change_of_a_costly_key_that_stops_half_way_needs_no_force(volume):
    env = volume.preload("kdftrap", slow=1)
    volume("format", "-q", "--force", "--pbkdf-force-iterations", 2**24, env=env)
    stale = volume.path.read_bytes()[2 * MIB :]
    volume("change-key", "--pbkdf-force-iterations", 2**25, keys=["one", "two"], env=env)
    volume.write(2 * MIB, stale)
    volume("list-keys", keys=["two"], env=env)


def test_a_costly_key_in_the_newest_band_alone_is_not_lost(volume):
    env = volume.preload("kdftrap", slow=1)
    volume("format", "-q", "--force", *FAST, env=env)
    stale = volume.path.read_bytes()[MIB:]
    volume("add-key", "--pbkdf-force-iterations", 2**24, keys=["one", "two"], env=env)
    volume.write(MIB, stale)
    assert "repair --force" in volume("list-keys", keys=["two"], env=env, code=2).err
    volume("repair", "--force", keys=["two"], env=env)
    volume("list-keys", keys=["two"], env=env)


def test_forged_challenges_get_limited_answers(volume, file):
    for seed, offset in enumerate((0, MIB)):
        volume.forge(put(288, noise(32, seed)), offsets=[offset])
    log = file("log", "")
    program = ("--key-command", file("program", f"#!/bin/sh\ncat >>{log}; echo no\n", 0o700))
    assert "3 different challenges" in volume("repair", *program, code=2).err
    assert len(log.read_text().split()) == 2
    volume("repair", "--force", *program, code=2)
    assert len(log.read_text().split()) == 2 + 3


def argon2(passes, memory, lanes=1):
    return put(1024, b"".join(number(value, 4) for value in (2, passes, memory, lanes)))


def test_absurd_input_is_refused_cheaply(tmp_path):
    """By CPU time, which a busy machine does not stretch; and without the sanitizers' memory."""
    program, path = build.userspace() / "bcryptsetup", tmp_path / "volume"
    shell.run(program, "format", path, "--size", "1M", *FAST, stdin=b"one\n")
    original = path.read_bytes()

    def refused(*args, code):
        # A limit set by the shell: the memory that a child reports includes its parent's.
        script = 'ulimit -v 65536 -t 1; exec "$@"'
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = shell.run("bash", "-c", script, "-", program, *args, stdin=b"one\n", code=code)
        assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before.ru_utime < 1
        assert "memory" not in result.err.replace("lock memory", "")

    os.mkfifo(tmp_path / "fifo")
    refused("list-keys", tmp_path / "fifo", code=4)
    for odd in (tmp_path, "/dev/zero"):
        refused("list-keys", path, "-d", odd, code=1)
        refused("list-keys", odd, code=4)
    for change in (
        put(1028, number(2**32 - 1, 4)),
        argon2(1, 2**32 - 1),
        argon2(2**31, 64),
        put(136, number(2**63)),
        put(232, number(2**64 - 512) * 2),
    ):
        change_headers(path, change)
        refused("list-keys", path, code=4)
        path.write_bytes(original)
    for size in (0, 100, 12288, 2 * MIB + 512):
        path.write_bytes(original[:size])
        refused("export", path, tmp_path / "out", code=4)
