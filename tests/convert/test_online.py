# SPDX-License-Identifier: GPL-2.0-or-later
"""Re-encrypting a volume that is open and in use."""

import pytest

from tests.convert.guest_shell import MIB, run, slow

XTS = "aes-xts-plain64"

MOUNT = """
    mkfs.ext4 -q -b 4096 -O ^has_journal $v; mkdir root; mount $v root
    dd if=/dev/zero of=root/file bs=1M count=3 conv=fsync status=none
"""


@pytest.mark.parametrize(
    ("backend", "device", "name", "header", "cipher"),
    [
        ("bcrypt", "/dev/mapper/disk", "v", "", XTS),
        ("crypt", "file", "file", "--header header", ""),
        slow("crypt", "/dev/mapper/disk", "/dev/mapper/disk", "--header header", XTS),
        slow("bcrypt", "file", "v", "", ""),
    ],
    ids=["bcrypt-device", "crypt-file-detached", "crypt-device-detached", "bcrypt-file"],
)
def test_a_mounted_volume_gets_a_new_key_under_load(native, backend, device, name, header, cipher):
    native.ram_disks(mib=8)
    run(
        native,
        f"""
        {"truncate -s 8M file" if device == "file" else "make_slow_disk"}
        new {device} {header}; unlock {device} {header} --backend {backend} --allow-discards
        {MOUNT}
        read -ra before < <(dmsetup table v)
        start_scribe root/file
        reencrypt {name} {header} {cipher and f"--cipher {cipher}"} --max-rate 4M
        stop_scribe; check_scribe root/file

        read -ra after < <(dmsetup table v)
        is "$(targets v)" {backend}
        [ "${{after[4]}}" != "${{before[4]}}" ]
        before[3]={cipher or "${before[3]}"} before[4]=${{after[4]}}
        is "${{after[*]}}" "${{before[*]}}"
        is "$(field v conversion)$(dumped conversion {device} {header})" ''
        umount root; e2fsck -fn $v; cp $v clear
        closes_intact {device} {header}
        """,
    )


@pytest.mark.slow_on("6.1", "6.12")
@pytest.mark.lengthy
def test_with_two_cpus(stock):
    stock.ram_disks(mib=8)
    run(
        stock,
        f"""
        new /dev/ram0 --sector-size 4096; unlock /dev/ram0 --backend bcrypt
        dd if=/dev/zero of=$v bs=4M count=1 oflag=direct status=none
        start_scribe $v
        reencrypt v --cipher {XTS} --max-rate 2M
        stop_scribe
        bcryptsetup close v; unlock /dev/ram0; check_scribe $v
        """,
    )


@pytest.mark.parametrize(("backend", "signal"), [("crypt", "INT"), slow("bcrypt", "TERM")])
def test_it_is_stopped_closed_opened_and_resumed(native, backend, signal):
    native.ram_disks(mib=8)
    run(
        native,
        f"""
        new /dev/ram0; unlock /dev/ram0 --backend {backend}; fill
        start_slowly --cipher {XTS}
        kill -{signal} $job; job_ends 1 'stopped; /dev/ram0 is partly re-encrypted'
        is "$(dmsetup ls | cut -f 1) $(targets v)" 'v {backend} {backend}'
        done=$(dumped done_bytes /dev/ram0)
        ((0 < done && done < {4 * MIB}))
        is "$(field v done_bytes)" $done
        intact

        bcryptsetup close v; all_gone; unlock /dev/ram0 --backend {backend}
        is "$(field v done_bytes)" $done
        reencrypt v --progress-json >progress
        grep -q "done_bytes.: $done," progress
        is "$(field v cipher)" {XTS}
        intact; closes_intact /dev/ram0
        """,
    )


def test_sectors_can_shrink_and_a_locked_volume_takes_the_new_key(native):
    run(
        native,
        """
        new file --size 2M --sector-size 4096; unlock file; fill
        mkdir v  # as /root and /home stand beside the volumes of those names
        reencrypt v --sector-size 512
        is "$(field v sector_size)" 512
        bcryptsetup suspend v; bcryptsetup resume -d key v
        intact; closes_intact file
        """,
    )


@pytest.mark.slow
def test_other_commands_meanwhile(native):
    native.ram_disks(mib=20)
    run(
        native,
        """
        new /dev/ram0; unlock /dev/ram0; echo other >other
        start_slowly
        fails 5 'being converted by another process' reencrypt v
        fails 5 'being converted by another process' bcryptsetup decrypt -q -d key /dev/ram0
        fails 5 'partly re-encrypted' bcryptsetup suspend v
        fails 5 'partly re-encrypted' bcryptsetup resize -d key v --size 8M
        fails 5 'partly re-encrypted' bcryptsetup refresh -d key v --allow-discards
        fails 5 'partly re-encrypted' bcryptsetup add-key "${new_key[@]}" /dev/ram0 other
        fails 5 'in use by /dev/mapper/' bcryptsetup open -d key /dev/ram0 twin
        fails 5 'being converted by another process' bcryptsetup repair -q -d key /dev/ram0
        is "$(bcryptsetup list --json | grep -c '"name"')" 1
        is "$(field v state)" active
        kill $job; job_ends 1 stopped
        bcryptsetup close v; all_gone
        """,
    )


@pytest.mark.slow
def test_a_close_is_refused_and_a_deferred_one_waits_for_the_job(native):
    run(
        native,
        """
        new file --size 16M; unlock file; fill
        start_slowly
        fails 5 'release it first' bcryptsetup close v
        bcryptsetup close --deferred v
        kill $job; job_ends 1 stopped
        all_gone
        bcryptsetup export -d key file found; cmp found clear
        """,
    )


def test_volumes_that_must_be_closed_first(native):
    run(
        native,
        """
        new file --size 2M; cp file before
        refused() { fails 5 "$1" reencrypt v "${@:2}"; bcryptsetup close v; cmp file before; }
        unlock file --backend fuse; refused 'served by FUSE'
        unlock file --readonly; refused read-only
        unlock file --key-timeout 1h; refused 'has a timeout'
        unlock file; bcryptsetup suspend v; refused locked
        unlock file; refused 'cannot grow while it is open' --sector-size 4096
        all_gone
        """,
    )


def test_headers_that_will_not_do(native):
    run(
        native,
        """
        truncate -s 6M file other
        new file --header header; new other --header wrong; cp wrong before
        unlock file --header header
        mkfs.ext4 -q -O ^has_journal $v; mkdir root; mount $v root; cp header root
        fails 5 'holds its own header file' reencrypt v --header root/header
        fails 5 'not open as this header describes' reencrypt v --header wrong --force
        fails 4 -header reencrypt v
        cmp header root/header; cmp wrong before
        umount root; bcryptsetup close v; all_gone
        """,
    )


def test_an_integrity_volume_is_refused_by_name(native):
    run(
        native,
        """
        new file --size 2M --integrity hmac-sha256; unlock file
        fails 1 'has integrity' reencrypt v
        is "$(dumped conversion file)" ''
        bcryptsetup close v; all_gone
        """,
    )


def test_the_job_has_no_memory_that_could_be_swapped_to_the_volume(native):
    """It would wait for a page behind the I/O that it holds. Its threads start after it does."""
    unlocked = r"""/^[0-9a-f]+-/ { range = $0; own = $2 == "rw-p" } own && /^VmFlags/ && !/ lo/"""
    run(
        native,
        f"""
        new file --size 8M; unlock file
        start_slowly --progress-json >progress
        await "grep -q 'done_bytes.: [1-9][0-9]\\{{5\\}}' progress"
        is "$(awk '{unlocked} {{ print range }}' /proc/$job/smaps)" ''
        """,
    )
