# SPDX-License-Identifier: GPL-2.0-or-later
"""Suspend, resume and timeouts in the FUSE server."""

import hashlib
import json
import sys
import time

import pytest

from tests.fuse.guest_shell import run

both = pytest.mark.parametrize("user", [False, True], ids=["root", "user"])

OPEN = """
new --size 4M v.img
write() { dd if=$1 of=$path bs=64k oflag=direct conv=notrunc status=none; }
state() { [ "$(field v state)" = $1 ]; }
head -c 1M /dev/urandom >data
"""

# Prints how many pages of its input are cached, by cachestat(). Mapping it to ask would drop them.
CACHED = """
import ctypes
whole, counts = (ctypes.c_uint64 * 2)(), (ctypes.c_uint64 * 5)()
assert ctypes.CDLL(None).syscall(451, 0, whole, counts, 0) == 0
print(counts[0])
"""


@both
def test_io_waits_until_resume(native, user):
    run(
        native,
        OPEN
        + """
        fuse_open v.img v
        path=$(field v path)
        bcryptsetup suspend v
        state locked
        before=$(cksum <v.img)
        write data & writer=$!
        blocks $writer
        is "$(cksum <v.img)" "$before"
        fails 5 'open in process' bcryptsetup close v

        # The right passphrase of another volume gives another key.
        new --size 4M --header other.hdr other.img
        fails 2 'not the volume key' bcryptsetup resume -d key --header other.hdr v
        state locked
        bcryptsetup resume -d key v
        wait $writer
        cmp -n 1M data $path
        bcryptsetup suspend v
        bcryptsetup close v
        nothing_left
        """,
        user=user,
    )


@both
def test_a_forced_close_fails_what_is_held(native, user):
    run(
        native,
        OPEN
        + """
        fuse_open v.img v
        path=$(field v path)
        bcryptsetup suspend v
        write data 2>/dev/null & writer=$!
        blocks $writer
        bcryptsetup close --force v
        fails 1 '' wait $writer
        nothing_left
        """,
        user=user,
    )


def test_suspend_flushes_a_file_system_and_drops_its_cache(native):
    run(
        native,
        """
        new --size 16M --fs ext4 v.img
        mkdir m; bcryptsetup mount -d key --backend fuse v.img m
        echo unsynced >m/file
        bcryptsetup suspend v.img
        cp v.img copy.img
        cat m/file >got & reader=$!
        blocks $reader
        fails 5 'is locked' bcryptsetup umount m
        bcryptsetup resume -d key v.img
        wait $reader
        bcryptsetup suspend v.img
        bcryptsetup umount --force m
        nothing_left
        bcryptsetup mount -d key --backend fuse copy.img m
        is "$(<got) $(<m/file)" 'unsynced unsynced'
        """,
    )


@pytest.mark.parametrize("cipher", ["aes-cbc-essiv:sha256", "camellia-cbc-essiv:sha256"])
@pytest.mark.parametrize("how", ["suspend", "timeout"])
def test_nothing_secret_stays_in_the_server(native, cipher, how):
    passphrase, cleartext = b"a passphrase to look for", b"some cleartext!\n"
    dump = run(
        native,
        f"""
        printf '{passphrase.decode()}' >key
        new --size 4M -c {cipher} v.img
        bcryptsetup dump -q -d key --json --dump-volume-key v.img
        """,
    )
    key = bytes.fromhex(json.loads(dump.out)["volume_key"])
    # Ciphers and hashes hold their input as words of either byte order.
    pieces = [
        b"".join(whole[at + i : at + i + word][::-1] for i in range(0, 8, word))
        for whole in (key, hashlib.sha256(key).digest())
        for at in range(0, 32, 8)
        for word in (1, 4, 8)
    ]

    def found(*needles):
        words = " ".join(needle.hex() for needle in needles)
        return int(run(native, f"in_memory $(server v) {words}").out)

    use = """
        head -c 1M <(yes 'some cleartext!') >/run/bcryptsetup/v
        head -c 1M /run/bcryptsetup/v >/dev/null
        """
    if how == "suspend":
        run(native, "fuse_open v.img v" + use)
        assert found(*pieces) >= 4 and found(cleartext) and not found(passphrase)
        run(native, "bcryptsetup suspend v; bcryptsetup resume -d key v" + use)
        run(native, "bcryptsetup suspend v")
    else:
        run(native, "fuse_open --idle-timeout 3 v.img v" + use)
        run(native, "await '[ $(field v state) = locked ]'")
    assert found(*pieces, cleartext, passphrase) == 0


@both
def test_a_writer_sleeps_through_expiries(native, user):
    run(
        native,
        OPEN
        + """
        printf '#!/bin/sh\\necho "$1" >>%s/hooked\\n' $PWD >hook; chmod +x hook; : >hooked
        fuse_open --key-timeout 2 --timeout-hook ./hook v.img v
        path=$(field v path)
        is "$(field v key_timeout_seconds)" 2
        (until [ -e enough ]; do write data; cmp -n 1M data $path; done) & writer=$!
        for count in 1 2; do
            await state locked
            await '[ $(grep -cx v hooked) = $count ]'
            kill -0 $writer
            [ $count = 1 ] || touch enough
            bcryptsetup resume -d key v
        done
        # The key expires with no watcher, too.
        kill -KILL $(pgrep -f '^bcryptsetup watch')
        revive() { state locked && bcryptsetup resume -d key v; false; }
        await '! kill -0 $writer 2>/dev/null || revive'
        wait $writer
        await state locked
        is "$(field v errors)" 0
        bcryptsetup close v
        nothing_left
        """,
        user=user,
    )


def test_use_puts_off_the_idle_timeout(native):
    run(
        native,
        OPEN
        + """
        fuse_open --idle-timeout 1h --key-timeout 2h v.img v
        path=$(field v path)
        await '(($(field v idle_left_seconds) <= 3598))'
        write data
        # Were it not put off, the two would run down in step.
        (($(field v key_left_seconds) - $(field v idle_left_seconds) < 3600))
        """,
        user=True,
    )


def test_the_timer_is_on_the_clock_that_counts_sleep(native):
    timers = run(
        native,
        """
        new --size 1M v.img; fuse_open --key-timeout 1h v.img v
        await "grep -q 'it_value: (3[56]' /proc/$(server v)/fdinfo/*"
        grep -h clockid /proc/$(server v)/fdinfo/*
        """,
    )
    assert timers.out == f"clockid: {time.CLOCK_BOOTTIME}\n"


@pytest.mark.parametrize("option", ["--on-timeout fail", "--max-sleep 1"])
def test_io_fails_when_told_to(native, option):
    run(
        native,
        OPEN
        + f"""
        fuse_open --key-timeout 2 {option} v.img v
        path=$(field v path)
        await state locked
        before=$(cksum <v.img)
        fails 1 'Input/output error' write data
        fails 1 'Input/output error' cat $path
        is "$(cksum <v.img) $(field v errors)" "$before 2"
        bcryptsetup resume -d key v
        write data
        """,
        user=True,
    )


def test_suspend_and_resume_race_with_io(native):
    run(
        native,
        """
        new --size 4M v.img
        fuse_open v.img v
        (until [ -e enough ]; do
            fio --name=race --filename=/dev/mapper/v --ioengine=libaio --direct=1 --iodepth=32 \\
                --rw=randwrite --bsrange=512-64k --verify=crc32c >/dev/null
        done) & load=$!
        await '(($(field v sectors_encrypted) > 0))'
        for _ in {1..8}; do bcryptsetup suspend v; bcryptsetup resume -d key v; done
        touch enough
        wait $load
        is "$(field v errors)" 0
        """,
    )


def test_suspend_drops_what_a_private_mapping_has_cached(native):
    """FUSE goes through the page cache for that, even on a file that is otherwise direct."""
    (native.shared / "cached.py").write_text(CACHED)
    run(
        native,
        OPEN
        + f"""
        fuse_open v.img v
        path=$(field v path)
        cached() {{ {sys.executable} -SI {native.shared}/cached.py <$path; }}
        {sys.executable} -SIc 'import mmap; mmap.mmap(0, 1, access=mmap.ACCESS_COPY)[0]' <$path
        (($(cached) > 0))
        bcryptsetup suspend v
        is $(cached) 0
        """,
        user=True,
    )
