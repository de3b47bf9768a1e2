# SPDX-License-Identifier: GPL-2.0-or-later
"""An old band beside those of an erase or a destroy."""

import json

import pytest

from tests.volume.support import FAST, MIB


@pytest.fixture(params=["erase", "destroy", "remove-key"])
def ending(request, volume):
    """The word for what was done, after which band 0 was put back."""
    old = volume.band(0)
    volume(request.param, "-q", "--force")
    volume.write(0, old)
    return "was destroyed" if request.param == "destroy" else "was erased"


def test_every_verb_says_so_and_none_uses_the_old_keys(volume, ending, tmp_path):
    before, out = volume.digest(), tmp_path / "out"
    for command, code in (
        (["open", "--test-passphrase"], 5),
        (["export", out], 5),
        (["list-keys"], 5),
        (["add-key", *FAST], 5),
        (["repair"], 5),
        (["repair", "--scan"], 5),
        (["header-backup", "--header-backup-file", out], 5),
        (["to-luks", "--luks-header", out], 5),
        (["dump", "--dump-volume-key"], 5),
        (["dump"], 0),
        (["check"], 4),
    ):
        error = volume(*command, code=code).err
        assert ending in error and "--force" in error and "damaged" not in error
    assert volume.digest() == before and not out.exists()
    assert volume.health() == ["stale", "good", "good", "good"]


def test_force_uses_them_with_a_warning(volume, ending):
    dump = volume("dump", "--json", "--dump-volume-key", "--force")
    assert ending in dump.err and "damaged" not in dump.err and "repair" not in dump.err
    assert [band["state"] for band in json.loads(dump.out)["bands"]] == ["good"] + ["stale"] * 3
    assert ending in volume("export", "-", "--force").err
    assert ending in volume("repair", "--force").err
    assert (volume.health(), volume.slot_of("one")) == (["good"] * 4, 0)


@pytest.mark.parametrize("verb", ["erase", "destroy"])
def test_the_job_can_be_finished(volume, ending, verb):
    # Without --force it gets as far as the question, which a terminal would ask.
    assert "lost for ever" in volume(verb, "-q", code=5).err
    lock = volume.locks()[0]
    volume(verb, "-q", "--force")
    assert lock not in volume.path.read_bytes()
    volume("list-keys", code=4)


def test_salvage_does_not_revive_it(volume, ending):
    for band, offset in enumerate((MIB, 4 * MIB, 5 * MIB)):
        volume.flip(offset + 200 + 1000 * band)
    assert ending in volume("repair", code=5).err
