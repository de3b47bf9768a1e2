# SPDX-License-Identifier: GPL-2.0-or-later
"""mount, umount and format --fs."""

import pytest

from tests.fuse.guest_shell import run

both = pytest.mark.parametrize("user", [False, True], ids=["root", "user"])


def test_an_ordinary_user_formats_mounts_and_reads_back(native):
    run(
        native,
        """
        new --size 32M --fs ext4 v.img
        mkdir 'my vault'
        head -c 3M /dev/urandom >data
        bcryptsetup mount -d key v.img 'my vault'
        is "$(stat -c %U 'my vault')" tester
        cp data 'my vault'
        echo 'a sentence to look for' >'my vault/note'
        fails 5 'mounted at /scratch/my vault' bcryptsetup close v.img
        bcryptsetup umount 'my vault/'
        # No waiting: everything is over when it returns.
        fails 1 '' pgrep -f '^bcryptsetup serve' -r RSD; is "$(ls -a 'my vault' | xargs)" '. ..'
        fails 1 '' grep 'a sentence' v.img

        bcryptsetup mount -d key --readonly v.img 'my vault'
        cmp data 'my vault/data'
        fails 1 'Read-only' touch 'my vault/new'
        bcryptsetup umount v.img
        fuse_open v.img v
        e2fsck -fn $(field v path) >/dev/null
        bcryptsetup close v
        nothing_left
        """,
        user=True,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "crypt", "fuse"])
def test_root_mounts_on_any_back_end(native, backend):
    run(
        native,
        f"""
        SUDO_UID=4242 SUDO_GID=4242 new --size 16M --fs ext4 v.img
        mkdir m
        bcryptsetup mount -d key --backend {backend} v.img m
        is "$(field v.img backend) $(stat -c %U m)" '{backend} tester'
        [[ $(findmnt -no OPTIONS m) = *nosuid,nodev* ]]
        echo kept >m/file
        (cd m; fails 5 'is in use' bcryptsetup umount .)
        is "$(field v.img state)" active
        mkdir again; mount --bind m again
        bcryptsetup umount m
        nothing_left

        bcryptsetup mount -d key --backend {backend} --options noatime,dev v.img m
        [[ $(findmnt -no OPTIONS m) = *nosuid,noatime* ]]
        is "$(<m/file)" kept
        bcryptsetup umount m
        """,
    )


@both
@pytest.mark.parametrize("fs", ["ext4", "exfat", "vfat"])
def test_the_file_system_mounts_in_any_enclosure(native, fs, user):
    run(native, f"new --size 33M --fs {fs} v.img; rm format.err; nothing_left", user=user)
    run(
        native,
        f"""
        mkdir m
        for block in 4096 512; do
            loop=$(losetup -f --show -b $block v.img)
            SUDO_UID=4242 SUDO_GID=4242 bcryptsetup mount -d key $loop m
            is "$(findmnt -no FSTYPE m)" {fs}
            [ {fs} = ext4 ] || is "$(stat -c %U m)" tester
            echo $block >>m/file
            bcryptsetup umount m
            losetup -d $loop
        done
        fuse_open v.img v
        fsck.{fs} -n /dev/mapper/v >/dev/null
        mount /dev/mapper/v m
        is "$(echo $(<m/file))" '4096 512'
        """,
    )


@both
def test_a_failed_mount_leaves_nothing_open(native, user):
    run(
        native,
        """
        new --size 8M blank.img
        new --size 8M --fs ext4 v.img
        mkdir m
        mounting() { bcryptsetup mount -d key "$@"; }
        fails 4 'no file system' mounting blank.img m
        fails 1 'cannot mount' mounting --options nonsense v.img m
        fails 1 'folder that exists' mounting v.img missing
        fails 1 'not a folder' mounting v.img key
        fails 4 'no volume is mounted' bcryptsetup umount m
        fails 4 'no open volume' bcryptsetup umount /scratch
        nothing_left
        mounting v.img m
        fails 5 'is mounted at m' mounting blank.img m
        """,
        user=user,
    )


def test_another_file_system_needs_root_and_says_so(native):
    run(
        native,
        """
        new --size 8M v.img
        fuse_open v.img v; mkfs.minix $(field v path) >/dev/null; bcryptsetup close v
        mkdir m
        fails 2 'holds minix.*run as root' bcryptsetup mount -d key v.img m
        nothing_left
        """,
        user=True,
    )


@both
def test_umount_after_the_server_was_killed(native, user):
    run(
        native,
        """
        new --size 8M --fs ext4 v.img
        mkdir m
        bcryptsetup mount -d key --backend fuse v.img m
        kill -KILL $(server '.*')
        await '[ $(field v.img state) = disconnected ]'
        bcryptsetup umount --force m
        nothing_left
        """,
        user=user,
    )


def test_format_checks_before_it_writes(native):
    run(
        native,
        """
        formatting() { bcryptsetup format -q -d key --pbkdf-force-iterations 1000 "$@"; }
        fails 1 'at least' formatting --size 1M --fs exfat v.img
        fails 1 'ext4' formatting --size 8M --fs btrfs v.img
        mount --bind /dev/null /usr/sbin/mke2fs
        fails 1 'install e2fsprogs' formatting --size 8M --fs ext4 v.img
        [ ! -e v.img ]
        """,
    )


def test_ignoring_sigchld_does_not_hide_a_failed_mkfs(native):
    run(
        native,
        """
        mkdir bin; ln -s /bin/false bin/mkfs.ext4
        PATH=$PWD/bin:$PATH fails 1 'cannot tell whether mkfs' env --ignore-signal=CHLD \\
            bcryptsetup format -q -d key --pbkdf-force-iterations 1000 --size 8M --fs ext4 v.img
        nothing_left
        """,
        user=True,
    )


def test_an_interrupted_mkfs_leaves_nothing_open(native):
    run(
        native,
        """
        mkdir bin
        printf '#!/bin/sh\\nkill -INT $PPID $$\\n' >bin/mkfs.ext4; chmod +x bin/mkfs.ext4
        PATH=$PWD/bin:$PATH fails 1 'not finished' env --default-signal bcryptsetup format -q \\
            -d key --pbkdf-force-iterations 1000 --size 8M --fs ext4 v.img
        nothing_left
        """,
        user=True,
    )
