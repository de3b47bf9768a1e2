# SPDX-License-Identifier: GPL-2.0-or-later
"""Headers changed without a key, and input that could cost time or memory."""

import os
import resource

import pytest

from guests import build, shell
from tests.spec.support import change_headers
from tests.volume.support import FAST, MIB, PLAUSIBLE, number, put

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


def test_one_newer_band_stops_writers(volume):
    volume.forge(put(80, number(2, 4)), offsets=[MIB])
    assert volume.slot_of("one") == 0
    assert "format version 2" in volume.add("two", code=4).err
    volume("repair", "--force")
    volume("check")


def argon2(passes, memory):
    return put(1024, b"".join(number(value, 4) for value in (2, passes, memory, 1)))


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
    for odd in (tmp_path, tmp_path / "fifo", "/dev/zero"):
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
