# SPDX-License-Identifier: GPL-2.0-or-later
"""exFAT and FAT, mounted by an ordinary user, and judged by the kernel's drivers and fsck."""

from pathlib import Path

import pytest

from tests.fuse.drivers import drivers
from tests.fuse.guest_shell import run

FUNCTIONS = f"""
work() {{ /usr/bin/python3 {Path(__file__).with_name("fat_workload.py")} "$@"; }}
mounting() {{ bcryptsetup mount -d key --backend fuse "$@" v.img m 2>said >/dev/null ||
    {{ cat said >&2; false; }}; }}
in_kernel() {{
    fuse_open v.img v; mount "${{@:2}}" /dev/mapper/v m; eval "$1"; bcryptsetup umount m
}}
checked() {{ fuse_open v.img v; "$@" "$(field v path)" >&2; bcryptsetup close v; }}
"""
EXFAT = "new --size 16M --fs exfat v.img; mkdir m; mounting\n"


def as_user(guest, script, release="trixie", **options):
    __tracebackhide__ = True
    path = f"PATH={drivers(release)}:$PATH"
    return run(guest, f"{path}\n{FUNCTIONS}\n{script}", user=True, **options)


def as_root(guest, script, **options):
    __tracebackhide__ = True
    return run(guest, FUNCTIONS + script, **options)


@pytest.mark.parametrize("steps", [60, pytest.param(5000, marks=pytest.mark.slow)])
def test_a_user_and_the_kernel_take_turns_at_writing_exfat(native, steps):
    as_user(
        native,
        f"""{EXFAT}
        is "$(<said)" ''
        is "$(stat -c '%U %a' m)" 'tester 700'
        [[ $(findmnt -no OPTIONS m) = rw,nosuid,nodev* ]]
        work m 1 {steps}; work model 1 {steps}; diff -r model m
        fails 5 'mounted at /scratch/m' bcryptsetup close v.img
        fails 5 'is in use' env -C m bcryptsetup umount .
        bcryptsetup umount m
        # No waiting: everything is over when it returns.
        fails 1 '' pgrep -r RSD '^mount.exfat'
        checked fsck.exfat -n; nothing_left
        """,
        timeout=900,
    )
    as_root(native, f"in_kernel 'diff -r model m; work m 2 {steps}'", timeout=900)
    as_user(
        native,
        f"""
        mounting; work model 2 {steps}; diff -r model m
        work m 3 {steps}; work model 3 {steps}; bcryptsetup umount m
        """,
        timeout=900,
    )
    as_root(native, "checked fsck.exfat -n; in_kernel 'diff -r model m'")


@pytest.mark.parametrize(
    ("release", "mkfs", "size"),
    [
        ("bookworm", "exfat", "16M"),
        ("trixie", "vfat", "16M"),
        *(
            pytest.param(release, f"vfat -F {bits} -S {sector}", size, marks=pytest.mark.slow)
            for release in ("bookworm", "trixie")
            for bits, size in ((12, "15M"), (16, "80M"), (32, "300M"))
            for sector in (512, 4096)
        ),
    ],
)
def test_what_no_driver_writes_safely_is_read_only(native, release, mkfs, size):
    fs, _, options = mkfs.partition(" ")
    as_user(native, f"new --size {size} --sparse --fs {fs} v.img; mkdir m; work model 1 100")
    if options:
        as_user(native, f"checked mkfs.{mkfs} -I")
    as_root(native, f"in_kernel 'work m 1 100' {'-o utf8' * (fs == 'vfat')}")
    as_user(
        native,
        """
        cp --sparse=always v.img before
        mounting --options rw; grep -q 'is mounted read-only: writing .*FAT needs root' said
        diff -r model m
        fails 1 'Read-only' touch m/new
        bcryptsetup suspend v.img 2>said; is "$(grep -v 'stay readable' said)" ''
        bcryptsetup resume -d key v.img
        bcryptsetup umount m; cmp before v.img; nothing_left
        mounting --readonly; fails 1 '' grep 'needs root' said
        bcryptsetup umount --force m 2>said; is "$(<said)" ''; nothing_left
        """,
        release,
    )


def test_a_missing_driver_is_named(native):
    run(native, "new --size 8M --fs exfat e.img; new --size 8M --fs vfat f.img; mkdir m", user=True)
    as_root(
        native,
        f"""
        mkdir old; ln -s {drivers("bookworm")}/mount.exfat-fuse old
        [ ! -e /usr/bin/grub-mount ] || mount --bind /dev/null /usr/bin/grub-mount
        """,
    )
    run(
        native,
        """
        PATH=$PWD/old:$PATH
        fails 2 'holds exfat; run as root.*exfat-fuse 1.4' bcryptsetup mount -d key e.img m
        fails 2 'holds vfat; run as root.*grub-common' bcryptsetup mount -d key f.img m
        nothing_left
        """,
        user=True,
    )


@pytest.mark.slow
def test_options_reach_the_mount_and_a_failure_leaves_nothing_open(native):
    as_user(
        native,
        f"""{EXFAT}
        echo kept >m/file; bcryptsetup umount m; cp v.img before
        for how in --readonly '--options ro' '--readonly --options rw'; do
            mounting $how; is "$(<m/file)" kept
            fails 1 'Read-only' touch m/new
            bcryptsetup umount m; cmp before v.img
        done
        mounting --options noexec,umask=027
        [[ $(findmnt -no OPTIONS m) = *noexec* ]]; is "$(stat -c %a m/file)" 750
        bcryptsetup umount m

        # The checksum of the boot region.
        path=$(bcryptsetup open -d key v.img v 2>/dev/null)
        printf XXXX | dd of=$path bs=1 seek=$((11 * 4096 + 100)) conv=notrunc status=none
        bcryptsetup close v
        fails 1 'cannot mount.*checksum' mounting; nothing_left
        """,
    )


def test_an_option_that_cannot_work_is_refused(native):
    as_user(
        native,
        """
        new --size 4M --fs exfat v.img; mkdir m
        with() { timeout -s KILL 60 bcryptsetup mount -d key v.img m --options $1; }
        fails 1 'does not take auto_unmount' with auto_unmount
        fails 1 "v.img: fusermount3: unknown option 'nonsense'" with nonsense
        nothing_left
        """,
    )


@pytest.mark.parametrize(("option", "code"), [("", 1), ("--force", 0)], ids=["plain", "forced"])
def test_failed_writes_are_told_to_the_program_and_by_umount(native, option, code):
    as_user(
        native,
        f"""{EXFAT}
        prlimit --pid $(server '.*') --fsize=1000
        fails 1 'Input/output' mkdir m/d
        fails {code} 'may be lost.*fsck' bcryptsetup umount {option} m
        nothing_left
        """,
    )


@pytest.mark.slow
def test_a_full_volume_stays_sound(native):
    as_user(
        native,
        f"""{EXFAT}
        head -c 1M /dev/urandom >data; cp data m
        fails 1 'No space' dd if=/dev/zero of=m/film bs=1M
        bcryptsetup umount m; checked fsck.exfat -n
        mounting; rm m/film; bcryptsetup umount m
        """,
    )
    as_root(native, "in_kernel 'cmp data m/data'")


def test_suspend_and_forced_umount_flush_the_driver(native):
    as_user(
        native,
        f"""{EXFAT}
        bcryptsetup suspend v.img 2>said; is "$(grep -v 'stay readable' said)" ''
        bcryptsetup resume -d key v.img
        # Closing a descriptor would flush the file.
        hold() {{ /usr/bin/python3 -c "
import os, time
os.write(os.open('m/$1', os.O_WRONLY | os.O_CREAT), b'kept'); time.sleep(1000)" &
            await "[ -s m/$1 ]"; }}
        hold first
        bcryptsetup suspend v.img 2>said; grep -q 'stay readable' said
        is "$(field v.img state)" locked; cp v.img copy.img
        fails 5 'is locked' bcryptsetup umount m
        bcryptsetup resume -d key v.img
        hold second
        bcryptsetup umount --force m 2>said; is "$(<said)" ''
        kill $(jobs -p); nothing_left
        mounting --readonly; is "$(cat m/first m/second)" keptkept; bcryptsetup umount m
        checked fsck.exfat -n
        mv copy.img v.img; mounting --readonly; is "$(<m/first)" kept; bcryptsetup umount m
        checked fsck.exfat -n
        """,
    )


def test_after_a_crash_nothing_is_written_until_fsck_has_run(native):
    as_user(
        native,
        f"""{EXFAT}
        head -c 1M /dev/urandom >data; cp data m
        kill -KILL $(pgrep '^mount.exfat') $(server '.*')
        await '[ $(field v.img state) = disconnected ]'
        bcryptsetup umount --force m 2>/dev/null; nothing_left
        mounting; grep -q 'read-only: it was not unmounted cleanly.*fsck.exfat' said
        cmp data m/data; fails 1 'Read-only' touch m/new; bcryptsetup umount m
        """,
    )
    as_root(native, "mounting; grep -q 'not unmounted cleanly' said; bcryptsetup umount m")
    as_user(
        native,
        """
        repair() { fsck.exfat -p "$1" || [ $? = 1 ]; }; checked repair
        mounting; is "$(<said)" ''
        head -c 2M /dev/urandom >m/other; bcryptsetup umount m
        """,
    )
    as_root(native, "checked fsck.exfat -n; in_kernel 'cmp data m/data'")


def test_a_file_whose_end_was_never_written_is_kept_from_exfat_fuse(native):
    as_user(
        native, "new --size 8M --fs exfat v.img; mkdir m; echo start >data; truncate -s 99K data"
    )
    as_root(
        native,
        """
        # Each folder has several clusters: the first in a chain, and the second in a row.
        in_kernel 'mkdir -p m/a/b; touch m/a/{1..99}; mkdir m/a/z; touch m/a/z/{1..99}
            echo start >m/a/z/образ-диска-для-qemu; truncate -s 99K m/a/z/о*'
        """,
    )
    as_user(
        native,
        """
        mounting; grep -q 'read-only: the end of "образ-диска-для-qemu".*sparse=never' said
        cmp data m/a/z/о*; fails 1 'Read-only' touch m/new; bcryptsetup umount m
        """,
    )
    as_user(native, "mounting; grep -q 'образ.*noise' said; bcryptsetup umount m", "bookworm")
    as_root(native, "in_kernel 'cp --sparse=never m/a/z/о* m/copy; rm m/a/z/о*'")
    as_user(native, """mounting; is "$(<said)" ''; cmp data m/copy; bcryptsetup umount m""")


@pytest.mark.slow
def test_folders_that_loop_are_not_written(native):
    as_user(
        native,
        f"""{EXFAT}
        mkdir m/d; bcryptsetup umount m
        loop() {{ /usr/bin/python3 {Path(__file__).with_name("exfat_loop.py")} "$1"; }}
        checked loop
        mounting; grep -q 'read-only: its folders are damaged' said
        """,
    )


@pytest.mark.slow
def test_a_file_past_4_gib(native):
    volume = native.shared / "v.img"
    as_root(native, f"new --size 4200M --sparse --fs exfat {volume}; chmod 666 {volume}")
    as_root(native, f"ln -s {volume} v.img; rm key")
    as_user(
        native,
        """
        mkdir m; mounting
        head -c 2M /dev/urandom >data
        dd if=data of=m/huge bs=1M seek=4095 status=none; bcryptsetup umount m
        checked fsck.exfat -n
        """,
        timeout=1800,
    )
    as_user(native, "mounting; cmp -i 4095M:0 m/huge data; bcryptsetup umount m", "bookworm")
    as_root(native, "in_kernel 'cmp -i 4095M:0 m/huge data'")
    volume.unlink()
