# SPDX-License-Identifier: GPL-2.0-or-later
"""bcryptsetup swap."""

import json

import pytest


def swaps(sh):
    return [line.split()[0] for line in sh("cat /proc/swaps").out.splitlines()[1:]]


@pytest.mark.slow_on("6.1", "6.12")
def test_each_use_has_a_fresh_key_and_the_same_uuid(anywhere):
    sh, (disk,) = anywhere, anywhere.guest.ram_disks(1, 16)
    sh(f"bcryptsetup swap --label spare {disk} swap")
    header = json.loads(sh(f"bcryptsetup dump --json {disk}").out)
    first = sh(f"dd if={disk} bs=4096 skip=512 count=1 iflag=direct").raw
    assert (header["type"], header["label"]) == ("swap", "spare") and b"SWAPSPACE" not in first
    assert swaps(sh) == ["/dev/mapper/swap"] and sh.status("swap")["type"] == "swap"
    sh("bcryptsetup close swap")
    assert swaps(sh) == [] and sh.leftovers() == []

    assert sh(f"bcryptsetup swap UUID={header['uuid']} swap").err == ""
    assert sh(f"dd if={disk} bs=4096 skip=512 count=1 iflag=direct").raw != first
    assert json.loads(sh(f"bcryptsetup dump --json {disk}").out)["uuid"] == header["uuid"]


def test_an_old_swap_area_is_taken_with_a_warning(sh):
    (disk,) = sh.guest.ram_disks(1, 16)
    uuid = "0f0e0d0c-0b0a-4908-8706-050403020100"
    warning = sh(f"mkswap -q -U {uuid} {disk}; bcryptsetup swap {disk} swap").err
    assert uuid in warning and "hibernation" in warning
    assert swaps(sh) == ["/dev/mapper/swap"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("mkfs.ext4 -q {}", "ext4"),
        ("mkswap -q {0}; printf 'S1SUSPEND\\0' | dd of={0} bs=1 seek=4086", "hibernation"),
        ("printf x | dd of={} bs=1 seek=$((2 * 1048576 - 1))", "not blank"),
        ("printf x | dd of={} bs=1 seek=$((14 * 1048576))", "not blank"),
    ],
)
def test_anything_else_needs_force(sh, content, named):
    (disk,) = sh.guest.ram_disks(1, 16)
    before = sh(f"{content.format(disk)}; sha256sum {disk}").out
    assert named in sh(f"bcryptsetup swap -q {disk} swap", code=5).err
    assert sh(f"sha256sum {disk}").out == before
    sh(f"bcryptsetup swap --force {disk} swap")
    assert swaps(sh) == ["/dev/mapper/swap"]


@pytest.mark.parametrize("damage", ["true", "head -c 2M /dev/zero >{0}; mkswap -q {0}"])
def test_a_volume_with_keys_is_refused_even_with_force(sh, damage):
    (disk,) = sh.guest.ram_disks(1, 16)
    before = sh(f"make {disk}; {damage.format(disk)}; sha256sum {disk}").out
    assert "mkswap" in sh(f"bcryptsetup swap --force {disk} swap", code=5).err
    assert sh(f"sha256sum {disk}").out == before


def test_a_swap_partition_that_was_reused_is_left_alone(sh):
    (disk,) = sh.guest.ram_disks(1, 16)
    sh(f"bcryptsetup swap {disk} swap; bcryptsetup close swap")
    before = sh(f"mkfs.vfat {disk} >/dev/null; sha256sum {disk}").out
    assert "vfat" in sh(f"bcryptsetup swap {disk} swap", code=5).err
    assert sh(f"sha256sum {disk}").out == before


@pytest.mark.parametrize(("band", "force"), [(0, "--force"), (1, ""), (15, "")])
def test_unattended_swap_needs_four_good_bands(sh, band, force):
    (disk,) = sh.guest.ram_disks(1, 16)
    sh(f"bcryptsetup swap --label spare {disk} swap; bcryptsetup close swap")
    before = sh(f"dd if=/dev/zero of={disk} bs=1M seek={band} count=1; sha256sum {disk}").out
    attach = f"echo swap {disk} /dev/urandom swap >tab; BCRYPTTAB=tab bcryptsetup attach swap"
    assert "by hand" in sh(attach, code=5).err
    assert sh(f"sha256sum {disk}").out == before and swaps(sh) == []
    sh(f"bcryptsetup swap {force} {disk} swap; bcryptsetup close swap")
    assert json.loads(sh(f"bcryptsetup dump --json {disk}").out)["label"] == "spare"
    sh(attach)
    assert swaps(sh) == ["/dev/mapper/swap"]


def test_blank_ends_around_a_volume_need_force(sh):
    (disk,) = sh.guest.ram_disks(1, 16)
    sh(f"make small --size 2M; dd if=small of={disk} bs=1M skip=2 seek=2")
    assert "may hold a volume" in sh(f"bcryptsetup swap {disk} swap", code=5).err


@pytest.mark.parametrize(
    ("options", "message"),
    [("--backend fuse", "FUSE"), ("-c null", "null"), ("-c nosuch-xts-plain64", "nosuch")],
)
def test_what_cannot_work_is_refused_before_writing(sh, options, message):
    (disk,) = sh.guest.ram_disks(1, 16)
    assert message in sh(f"bcryptsetup swap {options} {disk} swap", code=1).err
    sh(f"cmp -n 16M {disk} /dev/zero")


def test_swap_in_use_is_busy_and_has_nothing_to_open(sh):
    (disk,) = sh.guest.ram_disks(1, 16)
    sh(f"mkswap -q {disk}; swapon {disk}")
    assert "in use as swap" in sh(f"bcryptsetup swap {disk} swap", code=5).err
    sh(f"swapoff {disk}; bcryptsetup swap --backend crypt {disk} swap; bcryptsetup close swap")
    assert "swap" in sh(f"unlock {disk} data", code=4).err
