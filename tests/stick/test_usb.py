# SPDX-License-Identifier: GPL-2.0-or-later
"""Life on a stick, with QEMU's USB storage."""

import os

import pytest

from guests import build, shell
from tests.fuse.guest_shell import run

MIB = 1 << 20
backends = pytest.mark.parametrize("backend", ["bcrypt", "fuse"])


def format_on_host(image, *options):
    """Emulation is slow, so what needs no stick is done outside."""
    program = build.userspace() / "bcryptsetup"
    cheap = ("-q", "--force", "-d", "-", "--pbkdf-force-iterations", 1000)
    shell.run(program, "format", *cheap, *options, image, stdin=b"secret")


@pytest.fixture
def image(tmp_path):
    """A volume with ext4, on a stick whose size is no multiple of anything."""
    path = tmp_path / "stick.img"
    path.touch()
    os.truncate(path, 21 * MIB + 7 * 512)
    format_on_host(path, "--fs", "ext4")
    return path


@backends
@pytest.mark.slow_on("fuse")
def test_pulled_out_while_mounted(stock612, image, backend):
    guest = stock612
    mount = f"bcryptsetup mount -d key --backend {backend}"
    stick = guest.plug_usb(image)
    name = run(
        guest,
        f"""
        mkdir m; {mount} {stick} m
        echo flushed >m/file; sync m/file m
        fails 5 'mounted at /scratch/m' bcryptsetup close {stick}
        (cd m; exec sleep 1000) &
        await "[ /proc/$!/cwd -ef m ]"
        echo unflushed >m/other
        field {stick} name
        """,
    ).out.strip()
    guest.unplug_usb()
    run(
        guest,
        f"""
        is "$(field {name} state)" disconnected
        fails 5 'close --force {name}' bcryptsetup close {name}
        bcryptsetup close --force {name}
        fails 4 'not open' bcryptsetup status {name}
        fails 1 '' findmnt m
        """,
    )
    # The program that had it open still runs.
    stick = guest.plug_usb(image)
    run(
        guest,
        f"""
        {mount} {stick} m
        is "$(<m/file)" flushed
        kill $(pgrep -f '^sleep 1000')
        echo safe >m/last
        bcryptsetup umount m
        """,
    )
    guest.unplug_usb()

    # umount had put it all on the stick, which is now write-protected.
    before = image.read_bytes()
    stick = guest.plug_usb(image, readonly=True)
    run(
        guest,
        f"""
        {mount} {stick} m 2>err
        grep -q read-only err
        is "$(<m/last) $(field {stick} read_only)" 'safe true'
        fails 1 Read-only touch m/new
        bcryptsetup umount m
        nothing_left
        """,
    )
    assert image.read_bytes() == before


@pytest.mark.slow
def test_copied_to_a_larger_stick_with_larger_blocks(stock61, image):
    os.truncate(image, 40 * MIB + 3 * 4096)
    stick = stock61.plug_usb(image, block_size=4096)
    run(
        stock61,
        f"""
        mkdir m
        for backend in bcrypt fuse; do
            bcryptsetup mount -d key --backend $backend {stick} m
            echo $backend >>m/file
            bcryptsetup umount m
        done
        bcryptsetup resize -d key {stick}
        bcryptsetup check {stick}
        bcryptsetup mount -d key {stick} m
        is "$(field {stick} size_bytes) $(echo $(<m/file))" '{36 * MIB} bcrypt fuse'
        """,
    )


@backends
def test_a_file_on_a_stick_that_is_pulled_out(stock612, image, tmp_path, backend):
    guest, outer = stock612, tmp_path / "exfat.img"
    outer.touch()
    os.truncate(outer, 40 * MIB)
    shell.run("/sbin/mkfs.exfat", outer)
    stick = guest.plug_usb(outer)
    run(
        guest,
        f"""
        mkdir stick m; mount {stick} stick
        cp {image} stick/v.img
        bcryptsetup mount -d key --backend {backend} stick/v.img m
        echo flushed >m/file; sync m/file m
        """,
    )
    guest.unplug_usb()
    run(
        guest,
        """
        bcryptsetup list | grep -q disconnected
        bcryptsetup umount --force m
        umount stick
        nothing_left
        """,
    )
    stick = guest.plug_usb(outer)
    run(
        guest,
        f"""
        mount {stick} stick
        bcryptsetup mount -d key --backend {backend} stick/v.img m
        is "$(<m/file)" flushed
        """,
    )


@pytest.mark.parametrize("fs", ["vfat", "exfat"])
def test_a_volume_as_a_file_on_fat(native, fs):
    disk = native.disk()
    native.run(f"mkfs.{fs} {disk}; mkdir stick; mount -o uid=4242,gid=4242 {disk} stick")
    run(
        native,
        """
        new --size 9M --fs ext4 stick/v.img
        mkdir m
        bcryptsetup mount -d key stick/v.img m
        echo user >m/file
        bcryptsetup umount m
        """,
        user=True,
    )
    run(
        native,
        f"""
        for backend in bcrypt fuse; do
            umount stick; mount {disk} stick
            bcryptsetup mount -d key --backend $backend stick/v.img m
            fails 5 'open\\|in use' bcryptsetup open -d key stick/V.IMG again
            echo $backend >>m/file
            bcryptsetup umount m
        done
        bcryptsetup mount -d key stick/v.img m
        is "$(echo $(<m/file))" 'user bcrypt fuse'
        """,
    )
