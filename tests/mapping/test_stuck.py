# SPDX-License-Identifier: GPL-2.0-or-later
"""One stuck volume holds up nothing else."""

import pytest

from tests.fuse.guest_shell import run


def test_suspend_and_hooks_go_on_beside_an_unmount_that_waits(native):
    run(
        native,
        """
        mkdir m; new --size 4M --fs ext4 stuck; new --size 1M a; new --size 1M b
        bcryptsetup open -d key stuck stuck; mount /dev/mapper/stuck m; echo x >m/file
        dmsetup message stuck 0 key wipe
        umount m & waiting=$!; blocks $waiting
        printf '#!/bin/sh\\necho $1 >%s/ran\\n' $PWD >hook; chmod +x hook
        bcryptsetup open -d key --key-timeout 1 --timeout-hook ./hook b b
        bcryptsetup open -d key a a
        said=$(bcryptsetup suspend a 2>&1); [[ $said = *'may remain in the page cache'* ]]
        is $(field a state) locked
        await '[ -s ran ]'
        kill -0 $waiting; bcryptsetup resume -d key stuck; wait $waiting
        """,
    )


@pytest.mark.guests("native", "6.1")
def test_a_writer_that_waits_for_the_key_leaves_dirty_pages_for_other_disks(guest):
    run(
        guest,
        """
        new --size 128M --sparse v; bcryptsetup open -d key --key-timeout 1h v data
        trap "sysctl -q $(sysctl vm.dirty_ratio vm.dirty_background_ratio | tr -d ' ' | xargs)" EXIT
        sysctl -q vm.dirty_bytes=$((32 << 20)) vm.dirty_background_bytes=$((16 << 20))
        exec 7>/dev/mapper/data; dmsetup message data 0 key wipe
        dd if=/dev/zero bs=64K count=1536 >&7 & writer=$!
        written() { sed -n 's/^pos:\\s*//p' /proc/$$/fdinfo/7; }
        blocks $writer
        await 'before=$(written); sleep 2; (($(written) - before < 1 << 19))'
        (($(written) < 12 << 20))
        bcryptsetup resume -d key data; wait $writer
        """,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "fuse"])
def test_the_limit_on_dirty_pages_ends_with_its_reason(native, backend):
    run(
        native,
        f"""
        new --size 1M v; bcryptsetup open -d key --backend {backend} v data
        bdi=/sys/class/bdi/$(stat -Lc %Hr:%Lr /dev/mapper/data)
        limit() {{ cat $bdi/max_ratio $bdi/strict_limit | xargs; }}
        bcryptsetup suspend data; is "$(limit)" '9 1'
        bcryptsetup resume -d key data; is "$(limit)" '100 0'
        echo 50 >$bdi/max_ratio
        bcryptsetup suspend data; bcryptsetup resume -d key data; is "$(limit)" '50 0'
        echo 100 >$bdi/max_ratio
        bcryptsetup suspend data; bcryptsetup close data
        [ ! -e $bdi ] || is "$(limit)" '100 0'
        """,
    )


def test_the_fuse_server_wipes_its_key_though_its_disk_stalls(native):
    [disk] = native.ram_disks(1, 8)
    run(
        native,
        f"""
        dmsetup create slow --table '0 16384 linear {disk} 0'; new /dev/mapper/slow
        new --size 1M other
        fuse_open --idle-timeout 3 /dev/mapper/slow data
        echo precious | dd of=/dev/mapper/data conv=fsync status=none
        dmsetup suspend slow
        dd if=/dev/mapper/data of=read count=1 iflag=direct & reader=$!
        await '[ $(field data state) = locked ]'
        bcryptsetup open -d key other other; bcryptsetup suspend other
        dmsetup resume slow; blocks $reader; [ ! -s read ]
        bcryptsetup resume -d key data; wait $reader; is "$(head -1 read)" precious
        """,
    )


def slow_volume(guest, options=""):
    """A volume on /dev/mapper/slow, where each request takes 150 ms."""
    [disk] = guest.ram_disks(1, 8)
    table = f"0 16384 delay {disk} 0 150"
    run(guest, f"new {options} {disk}; dmsetup create slow --table '{table}'")


@pytest.mark.parametrize(
    "options", ["", "--on-timeout fail", "--lock-on-sleep", "--backend fuse --on-timeout fail"]
)
def test_open_outlasts_its_own_timeout_on_a_slow_disk(native, options):
    """It reads the cleartext to look for swap, which here takes longer than the key lives."""
    slow_volume(native, options="--fs ext4")
    run(
        native,
        f"""
        bcryptsetup open -d key --key-timeout 1 {options} /dev/mapper/slow data & opening=$!
        await "! kill -0 $opening"; wait $opening
        await '[ $(field data state) = locked ]'
        bcryptsetup close data
        """,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "fuse"])
def test_a_suspend_holds_against_an_open_that_is_still_reading(native, backend):
    slow_volume(native)
    run(
        native,
        f"""
        bcryptsetup open -d key --key-timeout 1h --backend {backend} /dev/mapper/slow data 2>said &
        opening=$!; await '(($(ls /proc/$opening/task | wc -l) > 1))'
        bcryptsetup suspend data; await 'grep -q "still reading" said'
        is $(field data state) locked
        bcryptsetup resume -d key data; wait $opening
        """,
    )


def test_an_open_that_has_no_key_to_renew_holds_none_while_it_reads(native):
    slow_volume(native)
    run(
        native,
        """
        key=$(bcryptsetup dump -q -d key --json --dump-volume-key /dev/mapper/slow |
            grep volume_key | grep -Eo '[0-9a-f]{64}' | head -n 1); is ${#key} 64
        bcryptsetup open -d key --lock-on-sleep /dev/mapper/slow data & opening=$!
        await 'ls -l /proc/$opening/fd | grep -q "$(readlink -f /dev/mapper/data)$"'
        bcryptsetup suspend data; blocks $opening
        is $(in_memory $opening $key) 0
        bcryptsetup resume -d key data; wait $opening
        """,
    )


def test_a_failing_open_leaves_alone_the_next_volume_of_its_name(native):
    slow_volume(native)
    run(
        native,
        """
        new --size 4M --fs ext4 other; mkdir m
        bcryptsetup open -d key --key-timeout 1h /dev/mapper/slow data 2>said & opening=$!
        await '(($(ls /proc/$opening/task | wc -l) > 1))'; kill -STOP $opening
        bcryptsetup close --force data
        bcryptsetup open -d key other data; mount /dev/mapper/data m; echo cached >m/file
        kill -CONT $opening; if wait $opening; then exit 1; fi; grep -q 'closed meanwhile' said
        is $(field data state) active; sync m/file; is $(<m/file) cached
        """,
    )


def test_a_stopped_server_delays_no_other_volume(native):
    run(
        native,
        """
        new --size 1M v; fuse_open v data; kill -STOP $(server data)
        new --size 1M other; bcryptsetup open -d key other other; bcryptsetup suspend other
        is "$(bcryptsetup list | wc -l)" 3
        kill -CONT $(server data)
        """,
    )


def test_suspend_passes_by_a_locked_volume_inside(native):
    run(
        native,
        """
        mkdir m; new --size 8M v; bcryptsetup open -d key v outer
        new --fs ext4 /dev/mapper/outer; bcryptsetup open -d key /dev/mapper/outer inner
        mount /dev/mapper/inner m; echo x >m/file; dmsetup message inner 0 key wipe
        fails 0 'inner while it is locked' bcryptsetup suspend outer
        bcryptsetup resume -d key outer; bcryptsetup resume -d key inner
        """,
    )


def test_list_shows_a_volume_whose_file_lies_in_a_stuck_one(native):
    run(
        native,
        """
        mkdir o; new --size 16M --fs ext4 outer; bcryptsetup mount -d key outer o
        new --size 1M o/file; fuse_open o/file inner; bcryptsetup suspend outer
        dd if=/dev/zero of=o/big bs=1M count=2 conv=fsync & blocks $!
        is "$(bcryptsetup list | wc -l)" 3
        bcryptsetup resume -d key outer; wait $!
        """,
        user=True,
    )


def test_a_hook_runs_though_some_loop_device_is_stuck(native):
    run(
        native,
        """
        new --size 1M v; bcryptsetup open -d key --key-timeout 1h --timeout-hook touch v data
        mkdir m; mkfs.ext4 -q other 4M; fuse2fs other m -o attr_timeout=0
        head -c 1M /dev/zero >m/file; losetup -f m/file; pkill -STOP -x fuse2fs
        dmsetup message data 0 key wipe; await '[ -e /data ]'
        rm /data; pkill -CONT -x fuse2fs
        """,
    )
