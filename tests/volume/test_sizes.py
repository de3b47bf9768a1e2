# SPDX-License-Identifier: GPL-2.0-or-later
"""Sizes as people type them, and files that are filled to the end."""

import os

import pytest

from tests.volume.support import FAST, MIB


def has_holes(path):
    with path.open("rb") as file:
        return os.lseek(file.fileno(), 0, os.SEEK_HOLE) < path.stat().st_size


@pytest.mark.parametrize(
    ("text", "size"),
    [("1.5G", 1536 * MIB), ("0.5MiB", MIB // 2), ("1.1m", 282 * 4096), ("1.5K", 1536)],
)
def test_a_size_may_have_a_fraction(blank, text, size):
    assert blank.format("--sparse", size=text).json("dump")["size_bytes"] == size


@pytest.mark.parametrize("text", ["1.5", "1,5G", "1.G", ".5G", "1.5B", "+1M", "9999999.5P", "1e3M"])
def test_a_doubtful_size_is_refused(blank, text):
    assert "--size" in blank("format", "--size", text, *FAST, code=1).err
    assert not blank.path.exists()


def test_resize_adds_to_the_size(volume):
    volume("resize", "--size", "+1.5M")
    assert volume.json("dump")["size_bytes"] == 7 * MIB // 2


def test_a_fill_that_was_cut_short_is_finished_by_the_next_run(volume):
    os.truncate(volume.path, 12 * MIB)
    volume.write(6 * MIB, os.urandom(MIB))
    volume("resize", "--size", "16M")
    assert not has_holes(volume.path)


def test_format_fills_what_an_earlier_run_left_empty(blank):
    blank.path.write_bytes(os.urandom(MIB))
    os.truncate(blank.path, 12 * MIB)
    blank.format("-q", size="8M")
    assert not has_holes(blank.path)


def test_a_file_that_its_owner_grew_stays_sparse(volume):
    volume.grow(8 * MIB)
    volume("resize")
    assert has_holes(volume.path) and volume.json("dump")["size_bytes"] == 10 * MIB


def test_nothing_overwrites_the_source_of_its_own_key(cli, volume, file, tmp_path):
    program = file("answer", "#!/bin/sh\nprintf one\n", 0o700)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for name in (program, "answer"):
        refusal = volume("export", program, "--force", "--key-command", name, env=path, code=1)
        assert "--key-command" in refusal.err
    key = file("key", "one")
    for target in ([key], [tmp_path / "new", "--header", key]):
        refusal = cli("format", "-q", "--force", "--size", "1M", "-d", key, *target, code=1)
        assert "--key-file" in refusal.err
    assert (program.read_text(), key.read_text()) == ("#!/bin/sh\nprintf one\n", "one")


def test_a_test_of_the_passphrase_passes_over_no_option_in_silence(volume):
    test = ("open", "--test-passphrase")
    assert "--persistent" in volume(*test, "--persistent", "--allow-discards", code=1).err
    assert "--key-timeout has no effect" in volume(*test, "--key-timeout", "1h").err
    assert "any passphrase" in volume(*test, "--type", "plain", code=1).err
