# SPDX-License-Identifier: GPL-2.0-or-later
"""However a volume is closed or locked, what was written is kept, or the user is told."""

import pytest

from tests.fuse.guest_shell import run

MOUNTED = "new --size 16M --fs ext4 v.img; mkdir m; bcryptsetup mount -d key v.img m\n"


@pytest.mark.parametrize(("option", "code"), [("", 1), ("--force", 0)], ids=["plain", "forced"])
def test_umount_tells_of_the_failed_writes_of_fuse2fs(native, option, code):
    run(
        native,
        f"""{MOUNTED}
        mkdir m/d
        prlimit --pid $(server '.*') --fsize=1000
        fails {code} 'may be lost.*fsck' bcryptsetup umount {option} m
        nothing_left
        """,
        user=True,
    )


def test_forced_umount_keeps_what_fuse2fs_had_cached(native):
    run(
        native,
        f"""{MOUNTED}
        mkdir m/d; exec 7>m/d/file; echo kept >&7
        bcryptsetup umount --force m 2>err
        is "$(<err)" ''
        exec 7>&-
        bcryptsetup mount -d key v.img m
        is "$(<m/d/file)" kept

        # Without a file, there is no way to make it write.
        rm m/d/file; exec 7<m/d
        fails 0 'may be lost' bcryptsetup umount --force m
        """,
        user=True,
    )


def test_suspend_flushes_fuse2fs_and_warns_of_its_cache(native):
    run(
        native,
        f"""{MOUNTED}
        exec 7>m/file; echo kept >&7
        bcryptsetup suspend v.img 2>err
        cp v.img copy.img
        bcryptsetup resume -d key v.img
        exec 7>&-
        bcryptsetup umount m
        bcryptsetup mount -d key --key-timeout 1h copy.img m 2>>err
        is "$(<m/file)" kept
        is "$(grep -c 'stay readable' err)" 2
        """,
        user=True,
    )


def test_close_flushes_for_a_killed_server(native):
    disk = native.disk()
    run(
        native,
        f"""
        mkfs.ext4 -q {disk}; mkdir m; mount {disk} m
        new --size 4M m/v.img
        written() {{ awk '{{ print $7 }}' /sys/block/{disk.path[5:]}/stat; }}
        kill_server() {{ kill -KILL $(server v); await '[ $(field v state) = disconnected ]'; }}
        fuse_open m/v.img v
        before=$(written)
        dd if=/dev/zero of=/dev/mapper/v bs=1M count=4 oflag=direct status=none
        kill_server
        bcryptsetup close v
        (($(written) - before >= 8192))

        fuse_open m/v.img v
        kill_server
        mv m/v.img m/moved.img; touch m/v.img
        fails 0 'run `sync`' bcryptsetup close v
        """,
    )


def test_umount_leaves_a_covering_mount_alone(native):
    run(
        native,
        f"""{MOUNTED}
        mount -t tmpfs cover m; echo kept >m/file
        fails 5 'mounted over' bcryptsetup umount v.img
        is "$(<m/file)" kept
        umount m
        bcryptsetup umount v.img
        """,
    )


def test_a_swap_file_is_seen_on_a_file_system_with_its_own_device_number(native):
    """As btrfs does, this tmpfs names the volume only as its source."""
    run(
        native,
        """
        new --size 1M v.img; fuse_open v.img v
        mkdir m m2; mount -t tmpfs /dev/mapper/v m; touch m/swap m2/swap
        suspend_with_swap_in() {
            echo "$PWD/$1/swap file 1024 0 -2" >swaps
            unshare -m sh -c 'mount --bind swaps /proc/swaps && bcryptsetup suspend v'
        }
        fails 5 'holds swap' suspend_with_swap_in m
        suspend_with_swap_in m2
        bcryptsetup resume -d key v
        umount m
        """,
    )


@pytest.mark.parametrize("defer", ["bcryptsetup close --deferred v", "kill $(server v)"])
def test_the_link_never_outlives_the_loop_device(native, defer):
    run(
        native,
        f"""
        new --size 1M v.img; fuse_open v.img v
        loop=$(readlink /dev/mapper/v)
        exec 7<$loop
        {defer}
        await "grep -q 1 /sys/block/${{loop#/dev/}}/loop/autoclear"
        path=$(field v path)
        kill -KILL $(server v)
        exec 7<&-
        await "[ ! -e /sys/block/${{loop#/dev/}}/loop ]"
        truncate -s 1M other; losetup $loop other
        fails 1 '' test -e /dev/mapper/v
        is $path $loop
        bcryptsetup close v
        losetup -d $loop
        nothing_left
        """,
    )


def test_a_write_that_fails_half_way_is_an_error(native):
    """The kernel cuts this one in two for the server, and only the first part can be written."""
    run(
        native,
        """
        new --size 4M v.img; fuse_open v.img v
        queue=/sys/block/$(basename $(readlink /dev/mapper/v))/queue
        cat $queue/max_hw_sectors_kb >$queue/max_sectors_kb
        prlimit --pid $(server v) --fsize=$((3 << 20))
        fails 1 'Input/output' dd if=/dev/zero of=/dev/mapper/v bs=1280K count=1 oflag=direct
        """,
    )
