# SPDX-License-Identifier: GPL-2.0-or-later
"""export and import on block devices, full disks and faulty ones."""

import re

SETUP = """
    printf secret >key; head -c 12M /dev/urandom >data
    new() { bcryptsetup format -q -d key --pbkdf-force-iterations 1000 "$@"; }
"""
VOLUME = f"{SETUP} new vol --size 12M; bcryptsetup import -q -d key data vol\n"


def test_block_devices_at_both_ends(native):
    source, target = native.ram_disks(2, 16)
    native.run(
        f"""{SETUP}
        new {source}; bcryptsetup import -q -d key data {source}
        bcryptsetup export -d key --force {source} {target}; cmp -n 12M data {target}
        bcryptsetup open -d key {source} v; cmp data /dev/mapper/v; bcryptsetup close v
        new large --size 16M; bcryptsetup import -q -d key {target} large
        bcryptsetup export -d key large - | cmp - {target}
        """
    )
    assert "--force" in native.run(f"bcryptsetup export -d key large {source}", code=5).err


def test_small_sectors_on_a_disk_with_large_blocks(native):
    native.run(
        f"""{VOLUME}
        disk=$(losetup -f --show -b 4096 vol)
        head -c 5000001 /dev/urandom | tee new | bcryptsetup import -q -d key - $disk
        dd if=new of=data conv=notrunc status=none
        bcryptsetup export -d key $disk - | cmp - data
        """
    )


def test_a_device_in_use_or_too_small_is_left_alone(native):
    small, mounted = native.ram_disks(2, 8)
    native.run(f"{VOLUME} mkfs.ext4 -q {mounted}; mkdir mnt; mount {mounted} mnt")
    export = "bcryptsetup export -d key --force vol"
    assert "mounted" in native.run(f"{export} {mounted}", code=5).err
    assert "nothing was written" in native.run(f"{export} {small}", code=1).err
    native.run(f"cmp -n 8M {small} /dev/zero; cp vol other; bcryptsetup open -d key other v")
    native.run(f"{export} other", code=5)
    native.run("bcryptsetup import -q -d key data other", code=5)
    native.run("bcryptsetup export -d key other out", code=5)
    native.run("bcryptsetup close v; cmp vol other")


def test_a_full_disk_says_how_far_each_got(native):
    native.run(f"{VOLUME} mkdir small; mount -t tmpfs -o size=9M none small")
    error = native.run("bcryptsetup export -d key vol small/out", code=1).err
    assert "No space left" in error and f"first {9 << 20} of {12 << 20} bytes" in error
    native.run(f"cmp -n 9M small/out data; rm small/out; {SETUP} new small/vol --size 12M --sparse")

    error = native.run("bcryptsetup import -q -d key data small/vol", code=1).err
    done = int(re.search(r"No space left.*first (\d+) bytes", error)[1])
    assert done >= 4 << 20
    native.run(f"bcryptsetup export -d key small/vol out; cmp -n {done} out data")


def test_an_unreadable_sector_ends_the_export_with_no_gap(native):
    native.run(
        f"""{VOLUME}
        disk=$(losetup -f --show vol)
        printf '%s\\n' "0 14336 linear $disk 0" "14336 8 error" "14344 18424 linear $disk 14344" |
            dmsetup create bad
        """
    )
    error = native.run("bcryptsetup export -d key /dev/mapper/bad out", code=1).err
    done = int(re.search(r"Input/output error.*first (\d+) of", error)[1])
    assert 0 < done <= 5 << 20
    native.run(f"head -c {done} data | cmp - out")


def test_what_only_the_kernel_can_decrypt_is_refused_by_name(native):
    native.run(f"{SETUP} new tagged --size 16M --integrity hmac-sha256")
    native.run(f"{SETUP} new serpent --size 16M -c serpent-xts-plain64")
    for name, word in (("tagged", "integrity"), ("serpent", "serpent-xts")):
        assert word in native.run(f"bcryptsetup export -d key {name} out", code=1).err
        assert word in native.run(f"bcryptsetup import -q -d key data {name}", code=1).err
    to_luks = "bcryptsetup to-luks -d key tagged --luks-header out --new-keyfile key"
    assert "integrity" in native.run(to_luks, code=1).err
    native.run("[ ! -e out ]")
