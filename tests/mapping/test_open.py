# SPDX-License-Identifier: GPL-2.0-or-later
"""open, close, status and list, on the real targets."""

import json
import re

import pytest


@pytest.mark.slow_on("6.12", "newest")
def test_a_file_holds_a_file_system_and_no_cleartext(anywhere):
    sh = anywhere
    opened = sh("make --size 16M vault; unlock vault data")
    assert (opened.out, opened.err) == ("", "")
    sh(
        """
        mkfs.ext4 -q /dev/mapper/data; mkdir mnt; mount /dev/mapper/data mnt
        cp /usr/share/common-licenses/GPL-2 mnt; umount mnt; bcryptsetup close data
        """
    )
    assert sh.leftovers() == []
    sh("grep -q 'Free Software Foundation' vault", code=1)
    sh(
        """
        unlock --backend crypt vault data; mount /dev/mapper/data mnt
        cmp /usr/share/common-licenses/GPL-2 mnt/GPL-2
        """
    )


def test_a_whole_disk_opens_with_no_name(sh):
    disk = sh.guest.disk()
    uuid = sh(f"make {disk}; bcryptsetup uuid {disk}").out.strip()
    assert sh(f"bcryptsetup open {disk}", stdin=b"secret\n").out == f"/dev/mapper/bcrypt-{uuid}\n"
    status = sh.status(disk)
    assert status == sh.status(f"bcrypt-{uuid}") == sh.status(f"UUID={uuid}")
    assert status == sh.status(f"/dev/mapper/bcrypt-{uuid}")
    expected = {
        "name": f"bcrypt-{uuid}",
        "path": f"/dev/mapper/bcrypt-{uuid}",
        "backend": "bcrypt",
        "cipher": "aes-cbc-essiv:sha256",
        "device": str(disk),
        "loop": None,
        "size_bytes": 1020 << 20,
        "data_offset_bytes": 2 << 20,
        "key_bits": 256,
        "state": "active",
        "type": "bcrypt",
        "uuid": uuid,
        "read_only": False,
    }
    assert {key: status[key] for key in expected} == expected
    assert f"engine={status['engine']} " in sh("dmsetup status").out
    sh(f"bcryptsetup close {disk}")
    assert sh.leftovers() == []


def test_a_partition_is_found_by_uuid_and_label(stock612, machine):
    sh, disk = machine(stock612), stock612.disk()
    uuid = "0f0e0d0c-0b0a-4908-8706-050403020100"
    sh(
        f"""
        printf 'label: gpt\\n,16M\\nname=second' | sfdisk -q {disk}
        make --uuid {uuid} --label 'my disk' {disk}2
        """
    )
    for name in (f"UUID={uuid}", "'LABEL=my disk'", "PARTLABEL=second"):
        sh(f"unlock {name} data")
        assert sh.status("data")["device"] == f"{disk}2"
        sh("bcryptsetup close data")
    sh(f"unlock {disk}2 data")
    assert f"its partition {disk}2" in sh(f"unlock {disk} whole", code=5).err
    sh("bcryptsetup close data")
    assert f"{disk}2" in sh(f"unlock {disk} whole", code=4).err
    assert "no device" in sh(f"unlock UUID={uuid[::-1]} data", code=4).err


def test_clones_are_not_chosen_between(sh):
    a, b = sh.guest.ram_disks(2, 8)
    uuid = sh(f"make {a}; cat {a} >{b}; bcryptsetup uuid {a}").out.strip()
    refusal = sh(f"unlock UUID={uuid} data", code=4).err
    assert a in refusal and b in refusal
    sh(f"unlock {a} a; unlock {b} b")


def test_the_key_is_never_shown(sh):
    sh("make --size 1M vault; unlock vault data")
    key = json.loads(sh("bcryptsetup dump -q --json --dump-volume-key -d key vault").out)
    table = sh("dmsetup table --showkeys data").out
    assert re.search(r" :32:logon:bcryptsetup:\w+ ", table)
    assert key["volume_key"] not in table + sh("bcryptsetup status data").out + sh.guest.dmesg()
    assert not [word for word in sh.leftovers() if "bcryptsetup:" in word]


def test_readonly(sh):
    before = sh("make --size 1M vault; sha256sum vault").out
    sh("unlock -r vault data")
    assert sh.status("data")["read_only"]
    sh("dd if=/dev/zero of=/dev/mapper/data count=1 oflag=direct", code=1)
    assert sh("bcryptsetup close data; sha256sum vault").out == before


def test_a_write_protected_device_opens_read_only(sh):
    (disk,) = sh.guest.ram_disks(1, 8)
    assert "read-only" in sh(f"make {disk}; blockdev --setro {disk}; unlock {disk} data").err
    assert sh.status("data")["read_only"]


def test_a_detached_header_leaves_the_whole_device_to_data(sh):
    (disk,) = sh.guest.ram_disks(1, 8)
    sh(f"make --header head {disk}; cmp -n 8M {disk} /dev/zero")
    sh(f"unlock {disk} data", code=4)
    sh(f"unlock --header head {disk} data")
    status = sh.status("data")
    assert (status["size_bytes"], status["data_offset_bytes"]) == (8 << 20, 0)


def test_test_passphrase_maps_nothing_and_works_while_open(sh):
    sh("make --size 1M vault; unlock --test-passphrase vault")
    assert sh.leftovers() == []
    sh("unlock vault data; unlock --test-passphrase vault")
    sh("bcryptsetup open --test-passphrase vault", stdin=b"wrong\n", code=2)


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("echo wrong | bcryptsetup open vault data", 2, "vault"),
        ("unlock missing data", 4, "missing: no such device"),
        ("unlock key data", 4, "key"),
        ("truncate -s 8M blank; unlock blank data", 4, "blank"),
        ("head -c 3M vault >short; unlock short data", 4, "short"),
        ("unlock vault a/b", 1, "cannot name a volume"),
        ("unlock vault control", 1, "cannot name a volume"),
        ("bcryptsetup close data", 4, "data is not open"),
        ("bcryptsetup status vault", 4, "vault is not open"),
    ],
)
def test_a_failure_says_why_and_leaves_nothing(sh, command, code, message):
    before = sh("make --size 4M vault; sha256sum vault").out
    failure = sh(command, code=code)
    assert message in failure.err and failure.out == ""
    assert sh.leftovers() == []
    assert sh("sha256sum vault").out == before


def test_a_table_that_the_kernel_refuses_leaves_nothing(sh):
    sh("truncate -s 1M raw")
    for backend in ("bcrypt", "crypt"):
        options = f"--type plain -c nosuch-cbc-plain64 -s 256 --backend {backend}"
        failure = sh(f"head -c 32 /dev/urandom >key; unlock {options} raw data", code=1)
        assert "nosuch-cbc-plain64" in failure.err
        assert sh.leftovers() == []


@pytest.mark.parametrize("readonly", ["", "-r"])
def test_an_open_file_is_busy_by_every_path(sh, readonly):
    sh(f"make --size 1M vault; unlock {readonly} vault data; ln vault hard; ln -s vault soft")
    loop = sh.status("data")["loop"]
    second = sh("losetup -f --show vault").out.strip()
    for path in ("vault", "hard", "soft", loop, second):
        sh(f"unlock {readonly} {path} other", code=5)
        # Our loop device under a read-only volume is write-protected, which is found first.
        sh(f"make --force {path}", code=1 if readonly and path == loop else 5)
    assert sh.status("hard")["name"] == sh.status(loop)["name"] == "data"


def test_an_open_or_mounted_device_is_busy(sh):
    a, b = sh.guest.ram_disks(2, 8)
    sh(f"make {a}; unlock {a} data; ln -s {a} link; cp -a {a} /dev/node")
    for path in (a, "link", "/dev/node"):
        assert "in use by /dev/mapper/data" in sh(f"unlock {path} other", code=5).err
    sh(f"mkfs.ext4 -q {b}; mkdir mnt; mount {b} mnt")
    assert "mounted at /scratch/mnt" in sh(f"unlock {b} other", code=5).err
    assert "mounted at /scratch/mnt" in sh(f"make --force {b}", code=5).err


def test_a_device_under_a_loop_device_is_busy(sh):
    """The loop driver claims nothing, so O_EXCL succeeds on such a device."""
    (disk,) = sh.guest.ram_disks(1, 8)
    loop = sh(f"losetup -f --show -o 1M {disk}").out.strip()
    sh(f"mkfs.ext4 -q {loop}; mkdir mnt; mount {loop} mnt")
    assert f"through {loop}, which is mounted" in sh(f"make --force {disk}", code=5).err
    sh(f"umount mnt; fsck.ext4 -fn {loop}; losetup -d {loop}; make --force {disk}")


def test_a_loop_device_is_seen_from_a_partition_and_from_its_disk(sh):
    disk = sh(
        """
        truncate -s 20M image; printf ',8M\\n,8M\\n' | sfdisk -q image
        disk=$(losetup -f --show image); partx -a $disk; echo $disk
        """
    ).out.strip()
    loop = sh(f"losetup -f --show {disk}p1").out.strip()
    assert f"through {loop}" in sh(f"make --force {disk}", code=5).err
    sh(f"losetup -d {loop}; losetup -o 1M --sizelimit 8M {loop} {disk}")
    assert f"through {loop}" in sh(f"make {disk}p1", code=5).err
    sh(f"make {disk}p2; losetup -d {loop}; partx -d {disk}")


def test_a_device_under_our_own_loop_device_is_busy_for_other_tools(sh):
    (disk,) = sh.guest.ram_disks(1, 8)
    sh(f"make --integrity hmac-sha256 {disk}; unlock -r {disk} data")
    assert sh.status("data")["loop"]
    assert "in use" in sh(f"mkfs.ext4 -q {disk}", code=1).err
    sh(f"bcryptsetup close {disk}; unlock {disk} data")


def test_a_name_in_use_is_refused_before_the_passphrase(sh):
    sh("make --size 1M a; make --size 1M b; unlock a data; dmsetup create lvm --table '0 8 zero'")
    assert "/scratch/a" in sh("bcryptsetup open b data", code=5).err
    sh("bcryptsetup open b lvm", code=5)
    sh("bcryptsetup close lvm", code=4)


def test_of_racing_opens_one_wins(sh):
    (disk,) = sh.guest.ram_disks(1, 8)
    sh(f"make {disk}; make --size 1M vault")
    sh(f"for i in 1 2 3 4; do unlock {disk} d$i & unlock vault f$i & done; wait")
    devices = [entry["device"] for entry in json.loads(sh("bcryptsetup list --json").out)]
    assert sorted(devices) == [disk, "/scratch/vault"]


def test_list(sh):
    assert sh("bcryptsetup list").out == ""
    assert json.loads(sh("bcryptsetup list --json").out) == []
    sh("make --size 1M a; make --size 2M b; unlock a one; unlock --backend crypt b two")
    assert [line.split() for line in sh("bcryptsetup list").out.splitlines()] == [
        ["NAME", "STATE", "BACKEND", "CIPHER", "SIZE", "DEVICE"],
        ["one", "active", "bcrypt", "aes-cbc-essiv:sha256", "1", "MiB", "/scratch/a"],
        ["two", "active", "crypt", "aes-cbc-essiv:sha256", "2", "MiB", "/scratch/b"],
    ]
    assert json.loads(sh("bcryptsetup list --json").out) == [sh.status("one"), sh.status("two")]
    assert "root" in sh.guest.run("bcryptsetup status one", user=True, code=2).err


def test_counters(sh):
    sh(
        """
        make --size 1M vault; unlock vault data
        dd if=/dev/zero of=/dev/mapper/data bs=512 count=7 oflag=direct
        dd of=/dev/null if=/dev/mapper/data bs=512 count=3 iflag=direct
        """
    )
    status = sh.status("data")
    assert (status["sectors_encrypted"], status["sectors_decrypted"], status["errors"]) == (7, 3, 0)


def test_discards_are_off_unless_allowed_or_stored(sh):
    sh("make --size 1M vault")
    for options, allowed in [
        ("", False),
        ("--allow-discards", True),
        ("", False),
        ("--allow-discards --persistent", True),
        ("", True),
        ("--persistent", False),
        ("", False),
    ]:
        sh(f"unlock {options} vault data")
        assert sh.status("data")["allow_discards"] == allowed
        discard = sh("blkdiscard /dev/mapper/data", check=allowed)
        assert ("not supported" in discard.err) != allowed
        sh("bcryptsetup close data")


def test_a_busy_close_names_the_holder(sh):
    sh("make --size 8M vault; unlock vault data; mkfs.ext4 -q /dev/mapper/data; mkdir mnt")
    sh("mount /dev/mapper/data mnt")
    assert "mounted at /scratch/mnt" in sh("bcryptsetup close data", code=5).err
    sh("umount mnt; dmsetup create top --table '0 8 linear /dev/mapper/data 0'")
    assert "in use by /dev/mapper/top" in sh("bcryptsetup close data", code=5).err
    sh("dmsetup remove top; exec 3</dev/mapper/data; sleep 600 & echo $! >pid")
    assert "(sleep)" in sh("bcryptsetup close data", code=5).err
    sh("bcryptsetup close --deferred data; state data active; kill $(<pid)")
    sh("await '! [ -e /sys/block/loop0/loop ]'; unlock vault data")


def test_a_forced_close_keeps_what_was_written(sh):
    sh(
        """
        make --size 8M vault; unlock vault data; mkfs.ext4 -q /dev/mapper/data
        mkdir mnt; mount /dev/mapper/data mnt
        exec 3>mnt/file; echo precious >&3
        bcryptsetup close --force data
        unlock vault data; mount /dev/mapper/data mnt
        [ "$(<mnt/file)" = precious ]
        """
    )


@pytest.mark.parametrize("size", ["", "--size 2049"])
def test_a_disk_moves_to_an_enclosure_with_large_blocks(sh, size):
    sh(
        f"""
        truncate -s 8M disk; loop=$(losetup -f --show disk); make {size} $loop; unlock $loop data
        head -c $(blockdev --getsize64 /dev/mapper/data) /dev/urandom >/dev/mapper/data
        cat /dev/mapper/data >before
        bcryptsetup close data; losetup -d $loop; loop=$(losetup -f --show -b 4096 disk)
        for backend in bcrypt crypt; do
            unlock --backend $backend $loop data; cmp before /dev/mapper/data
            bcryptsetup close data
        done
        """
    )


def test_a_sparse_file_that_could_fill_its_disk_is_pointed_out(sh):
    sh("mkdir small; mount -t tmpfs -o size=16M none small")
    sh("make --size 64M --sparse small/large; make --size 4M --sparse small/fits")
    assert "can grow by 64 MiB, but only 8 MiB is free" in sh("unlock small/large large").err
    assert (
        sh("bcryptsetup close large; unlock -r small/large large; unlock small/fits fits").err == ""
    )


@pytest.mark.slow_on("6.12")
def test_a_file_gets_direct_io_and_the_volumes_block_size(stock, machine):
    sh, disk = machine(stock), stock.disk()
    sh(f"mkfs.ext4 -q {disk} 32M; mkdir mnt; mount {disk} mnt")
    for sector_size in (512, 4096):
        sh(f"make --size 1M --sector-size {sector_size} mnt/{sector_size}")
        status = json.loads(sh(f"unlock --json mnt/{sector_size}").out)
        assert status["direct_io"]
        assert sh(f"blockdev --getss {status['loop']}").out == f"{sector_size}\n"


def test_the_key_verbs_find_a_header_on_a_device_by_its_label(sh):
    data, header = sh.guest.ram_disks(2, 8)
    sh(f"make --label carried --header {header} {data}")
    sh(f"bcryptsetup list-keys -d key --header LABEL=carried {data}")
