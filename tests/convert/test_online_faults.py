# SPDX-License-Identifier: GPL-2.0-or-later
"""An online re-encryption is killed, or its disk fails."""

import pytest

from tests.convert.guest_shell import MIB, run, slow

# A run that resumes from a clean stop writes four records, the zone, and four more records.
ZONE_WRITE = 5
BY_MIB = "--max-rate 4M"  # makes each zone 1 MiB


def half_done(backend="bcrypt", device="/dev/ram0"):
    return f"""
        new {device}; unlock {device} --backend {backend}; fill
        start_slowly; kill $job; job_ends 1 stopped
        done=$(field v done_bytes)
    """


def killed_at(write):
    return f"fails 137 '' tripped pwrite64 signal=KILL:when={write} reencrypt v {BY_MIB}; is_held"


@pytest.mark.parametrize("backend", ["bcrypt", slow("crypt")])
def test_after_a_kill_only_the_zone_waits_until_the_next_run(native, backend):
    native.ram_disks(mib=8)
    run(
        native,
        f"""
        {half_done(backend)}
        {killed_at(ZONE_WRITE + 1)}
        is "$(targets v)" '{backend} linear {backend}'
        is "$(field v done_bytes)" $done
        head -c 4096 /dev/urandom >block
        put() {{ dd if=block bs=4096 seek=$(($1 / 4096)) conv=notrunc status=none "${{@:2}}"; }}
        for at in 0 $done {3 * MIB}; do put $at of=clear; done
        put $done of=$v oflag=direct & waiter=$!
        put 0 of=$v oflag=direct; put {3 * MIB} of=$v oflag=direct
        blocks $waiter
        reencrypt v; wait $waiter
        intact; closes_intact /dev/ram0
        """,
    )


@pytest.mark.parametrize("force", ["", "--force"], ids=["idle", "forced"])
@pytest.mark.slow
def test_after_a_kill_it_can_be_closed(native, force):
    waiter = "dd if=$v of=/dev/null bs=1M iflag=direct 2>waiter.err & waiter=$!; blocks $waiter"
    run(
        native,
        f"""
        truncate -s 8M file
        {half_done(device="file")}
        {killed_at(ZONE_WRITE + 1)}
        {force and waiter}
        bcryptsetup close {force} v
        {force and "fails 1 '' wait $waiter; grep -q 'Input/output error' waiter.err"}
        all_gone; unlock file; intact
        closes_intact file
        """,
    )


@pytest.mark.slow
def test_a_forced_close_ends_the_job(native):
    native.ram_disks(mib=8)
    run(
        native,
        """
        new /dev/ram0; unlock /dev/ram0; fill
        start_slowly
        bcryptsetup close --force v
        job_ends 4 'closed meanwhile'
        all_gone; unlock /dev/ram0; intact
        """,
    )


@pytest.mark.parametrize(
    ("call", "points"),
    [
        ("pwrite64", "{45..1}"),
        ("ioctl", "{60..1}"),
    ],
    ids=["writes", "ioctls"],
)
@pytest.mark.slow
def test_kills_one_after_another_under_load(native, call, points):
    """Each run finds what the last one left. Those that get to the end begin again."""
    native.ram_disks(mib=8)
    run(
        native,
        f"""
        make_slow_disk; new /dev/mapper/disk; unlock /dev/mapper/disk
        dd if=/dev/zero of=$v bs=4M count=1 oflag=direct status=none
        start_slowly; kill $job; job_ends 1 stopped
        start_scribe $v
        for point in {points}; do
            tripped {call} signal=KILL:when=$point reencrypt v {BY_MIB} || is $? 137
        done
        reencrypt v; stop_scribe; check_scribe $v
        cp $v clear; closes_intact /dev/mapper/disk
        """,
        timeout=1800,
    )


def test_a_sector_that_cannot_be_read(native):
    native.ram_disks(mib=8)
    bad = 4 * MIB + 3 * 512
    run(
        native,
        f"""
        make_disk; new /dev/mapper/disk; unlock /dev/mapper/disk; fill
        spoil all {bad // 512} 1
        fails 1 'bad sector at byte {bad};.*to go on' reencrypt v {BY_MIB}
        is "$(targets v)" 'bcrypt bcrypt'
        cmp -n {2 * MIB} $v clear; cmp -i {3 * MIB} $v clear
        mend; reencrypt v; closes_intact /dev/mapper/disk
        """,
    )


@pytest.mark.parametrize("reopen", [False, True], ids=["open", "reopened"])
@pytest.mark.slow
def test_a_sector_that_cannot_be_written(native, reopen):
    """Its zone is in both forms, so I/O to that fails, rather than give or take wrong data."""
    native.ram_disks(mib=8)
    run(
        native,
        f"""
        make_disk; new /dev/mapper/disk; unlock /dev/mapper/disk; fill
        spoil writes {2 * MIB // 512 + 1000} 1
        fails 1 'I/O to a part of v fails' reencrypt v {BY_MIB}
        fails 1 'Input/output error' dd if=$v of=/dev/null count=1 iflag=direct
        cmp -i {MIB} $v clear
        is "$(field v done_bytes)" 0
        fails 1 'to go on' reencrypt v
        cmp -i {MIB} $v clear
        mend
        {"bcryptsetup close v; all_gone; unlock /dev/mapper/disk; intact" if reopen else ""}
        reencrypt v; intact; closes_intact /dev/mapper/disk
        """,
    )


@pytest.mark.slow
def test_a_volume_that_would_fit_in_one_zone_is_still_found_after_that_fails(native):
    native.ram_disks(mib=6)
    run(
        native,
        f"""
        make_disk; new /dev/mapper/disk; unlock /dev/mapper/disk; fill
        spoil writes {2 * MIB // 512} 1
        fails 1 'I/O to a part of v fails' reencrypt v
        is "$(field v device)" /dev/mapper/disk
        mend; reencrypt v; intact; closes_intact /dev/mapper/disk
        """,
    )


@pytest.mark.slow
def test_a_band_that_cannot_be_written_stops_the_job_and_not_the_volume(native):
    native.ram_disks(mib=8)
    run(
        native,
        """
        make_disk; new /dev/mapper/disk; unlock /dev/mapper/disk
        start_slowly
        spoil writes 2048 2048
        job_ends 1 'band.*to go on'
        is "$(targets v)" 'bcrypt bcrypt'
        fill
        fails 1 band reencrypt v
        intact
        mend; reencrypt v; closes_intact /dev/mapper/disk
        """,
    )


@pytest.mark.parametrize(("copies", "usable"), [(1, False), (2, True)])
@pytest.mark.slow
def test_a_zone_is_used_again_once_two_bands_say_that_it_is_done(native, copies, usable):
    native.ram_disks(mib=8)
    run(
        native,
        f"""
        {half_done()}
        fails 1 'to go on' tripped pwrite64 error=EIO:when={ZONE_WRITE + copies + 1}+ reencrypt v
        {"fill" if usable else "fails 1 'Input/output error' intact"}
        reencrypt v; intact; closes_intact /dev/ram0
        """,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "crypt"])
@pytest.mark.slow
def test_with_only_the_header_left_to_do_it_can_be_locked_and_unlocked(native, backend):
    """The table then has the new key alone, and the header still calls the old one its own."""
    native.ram_disks(mib=5)
    run(
        native,
        f"""
        {half_done(backend)}
        fails 1 'cannot write' tripped pwrite64 error=EIO:when={ZONE_WRITE + 5}+ reencrypt v
        is "$(dumped percent /dev/ram0)" 100
        bcryptsetup suspend v; bcryptsetup resume -d key v
        intact; reencrypt v; closes_intact /dev/ram0
        """,
    )
