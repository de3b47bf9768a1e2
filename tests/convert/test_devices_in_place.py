# SPDX-License-Identifier: GPL-2.0-or-later
"""Encrypting, decrypting and converting block devices, which cannot grow as files do."""

import re

import pytest

from tests.convert.guest_shell import MIB, run, slow

DISK = "/dev/ram0"
ENCRYPT = 'bcryptsetup encrypt "${new_key[@]}"'
DECRYPT = 'bcryptsetup decrypt "${keyed[@]}"'
TAKE_OVER = 'bcryptsetup convert "${new_key[@]}" --to bcrypt'
LUKS = "cryptsetup luksFormat -q -d key --pbkdf pbkdf2 --pbkdf-force-iterations 1000"
WORDS = "words in the clear"

FILES = f"""
    mkdir -p root
    put_files() {{
        head -c 1M /dev/urandom >data
        mount $1 root; cp data root; echo {WORDS} >root/note; umount root
    }}
    has_files() {{ mount -r $1 root; cmp data root/data; umount root; }}
"""


def litter(guest, size):
    """A file with WORDS in each of its sectors."""
    (path := guest.shared / "litter").write_bytes(f"{WORDS:511}\n".encode() * (size // 512))
    return path


def advice(guest, command, device=DISK):
    """`command` must be refused with nothing written. Returns the message."""
    return run(
        guest,
        f"cp {device} before; fails 1 'no room' {command}; cmp {device} before; cat fails.err",
    ).out


def shrink(guest, message):
    """At a terminal, since e2fsck wants one and pvresize asks."""
    (command,) = re.findall(r"shrink it with `(.*)`", message)
    (guest.shared / "shrink").write_text(
        command.replace("cryptsetup open", "cryptsetup open -d key")
    )
    run(guest, f"script -qec 'sh {guest.shared}/shrink' /dev/null <<<y")


def test_a_full_ext4_is_shrunk_encrypted_and_decrypted(native):
    native.ram_disks(mib=12)
    run(
        native,
        f"""
        {FILES}
        cp {litter(native, 12 * MIB)} {DISK}
        mkfs.ext4 -q -E nodiscard {DISK}; put_files {DISK}
        """,
    )
    shrink(native, advice(native, f"{ENCRYPT} {DISK}"))
    run(
        native,
        f"""
        {FILES}
        {ENCRYPT} {DISK}
        is "$(grep -ac '{WORDS}' {DISK})" 0
        is "$(blkid -p {DISK})" ''
        unlock {DISK}; e2fsck -fn $v; has_files $v; bcryptsetup close v
        {DECRYPT} {DISK}
        e2fsck -fn {DISK}; has_files {DISK}
        fails 4 '' bcryptsetup dump {DISK}
        """,
    )


@pytest.mark.parametrize("luks", [slow("--type luks1"), "--type luks2 --offset 8192"])
def test_luks_is_shrunk_taken_over_and_handed_back_to_cryptsetup(native, luks):
    native.ram_disks(mib=16)
    run(
        native,
        f"""
        {FILES}
        {LUKS} {luks} {DISK}; cryptsetup open -d key {DISK} v
        mkfs.ext4 -q $v; put_files $v
        fails 5 'in use by /dev/mapper/v' {TAKE_OVER} {DISK}
        cryptsetup close v
        """,
    )
    shrink(native, advice(native, f"{TAKE_OVER} {DISK}"))
    run(
        native,
        f"""
        {FILES}
        uuid=$(cryptsetup luksUUID {DISK})
        {TAKE_OVER} {DISK}
        fails 1 '' cryptsetup isLuks {DISK}
        unlock {DISK}; e2fsck -fn $v; has_files $v; bcryptsetup close v
        bcryptsetup convert "${{new_key[@]}}" --to luks2 {DISK}
        rmmod dm-bcrypt
        is "$(cryptsetup luksUUID --type luks2 {DISK})" $uuid
        cryptsetup open -d key {DISK} v; is "$(targets v)" crypt
        e2fsck -fn $v; has_files $v; cryptsetup close v
        """,
    )


@pytest.mark.parametrize("options", ["", "-c aes-xts-plain64 -s 512 --sector-size 4096"])
@pytest.mark.slow
def test_cryptsetup_reads_what_was_made_here(native, options):
    run(
        native,
        f"""
        new file --size 2M {options}; unlock file; fill; bcryptsetup close v; rmmod dm-bcrypt
        bcryptsetup convert "${{new_key[@]}}" --to luks2 file
        cryptsetup open -d key file v; intact; cryptsetup close v
        """,
    )


@pytest.mark.parametrize(
    ("make", "check"),
    [
        ("""mkswap -q -L "it's mine" """, """swapon -L "it's mine"; swapoff $v"""),
        ("pvcreate -q", "pvck $v; is $(pvs --noheadings --units m -o pv_size $v) 14.00m"),
    ],
    ids=["swap", "lvm"],
)
@pytest.mark.slow
def test_other_content_is_shrunk_as_advised(native, make, check):
    native.ram_disks(mib=20)
    run(native, f"{make} {DISK}; blkid -p -o value -s UUID {DISK} >uuid")
    shrink(native, advice(native, f"{ENCRYPT} {DISK}"))
    run(
        native,
        f"""
        {ENCRYPT} {DISK}; unlock {DISK}; {check}
        is "$(blkid -p -o value -s UUID $v)" "$(<uuid)"
        """,
    )


@pytest.mark.parametrize("make", ["mkfs.vfat", "mkfs.exfat"])
@pytest.mark.slow
def test_the_size_of_a_fat_is_read(native, make):
    """It fits exactly once the device has 6 MiB more."""
    native.ram_disks(mib=14)
    run(
        native,
        f"""
        {FILES}
        grow() {{ swap_table <<<"0 $(($1 * 2048)) linear {DISK} 0"; }}
        make_disk; grow 8; {make} /dev/mapper/disk; put_files /dev/mapper/disk
        fails 1 'enlarge the device by 6 MiB' {ENCRYPT} /dev/mapper/disk
        grow 13; fails 1 'no room' {ENCRYPT} /dev/mapper/disk --reduce-device-size 6M
        grow 14; {ENCRYPT} /dev/mapper/disk
        unlock /dev/mapper/disk; has_files $v
        """,
    )


def test_unknown_content_needs_a_promise_and_leaves_no_cleartext(native):
    """The device ends with a part of a MiB, which no band covers."""
    native.ram_disks(mib=13)
    run(
        native,
        f"""
        make_disk; swap_table <<<"0 {12 * 2048 + 1001} linear {DISK} 0"; disk=/dev/mapper/disk
        cp {litter(native, 12 * MIB + 1001 * 512)} before; cp before $disk
        fails 1 'reduce-device-size 7M' {ENCRYPT} $disk
        fails 1 'reduce-device-size 7M' {ENCRYPT} $disk --reduce-device-size 6M
        cmp $disk before
        {ENCRYPT} $disk --reduce-device-size 7M
        is "$(grep -ac '{WORDS}' $disk)" 0
        head -c 6M before >clear; unlock $disk; intact
        """,
    )


def test_devices_in_use_are_refused(native):
    native.ram_disks(2, mib=12)
    run(
        native,
        f"""
        mkdir root; mkfs.ext4 -q {DISK} 4M; mount -r {DISK} root; cp {DISK} before
        fails 5 'mounted' {ENCRYPT} {DISK}
        fails 5 'mounted' {ENCRYPT} {DISK} --header header
        [ ! -e header ]; cmp {DISK} before; umount root
        cp before file; loop=$(losetup --find --show file)
        fails 5 $loop {ENCRYPT} file
        losetup -d $loop; cmp file before

        new /dev/ram1; unlock /dev/ram1; cp /dev/ram1 before
        fails 5 'in use by /dev/mapper/v' {DECRYPT} /dev/ram1
        fails 5 'in use by /dev/mapper/v' bcryptsetup convert "${{new_key[@]}}" --to luks2 /dev/ram1
        cmp /dev/ram1 before
        """,
    )


@pytest.mark.parametrize("header", ["", "--header header"], ids=["attached", "detached"])
@pytest.mark.slow
def test_a_device_with_4096_byte_blocks(native, header):
    run(
        native,
        f"""
        {FILES}
        truncate -s 14M file; disk=$(losetup --find --show --sector-size 4096 file)
        mkfs.ext4 -q -b 4096 -O ^has_journal $disk 8M; put_files $disk
        {ENCRYPT} $disk {header}
        is "$(grep -ac '{WORDS}' $disk)" 0
        unlock $disk {header}; mount $v root
        reencrypt v {header} --sector-size 4096
        umount root; has_files $v; bcryptsetup close v
        {DECRYPT} $disk {header}
        e2fsck -fn $disk; has_files $disk
        """,
    )


@pytest.mark.slow
def test_a_device_that_has_grown_is_decrypted_across_an_interruption(native):
    """With bands 0 and 1 gone, only bands at the new end could be found."""
    native.ram_disks(mib=16)
    run(
        native,
        f"""
        make_disk; swap_table <<<"0 {12 * 2048} linear {DISK} 0"; disk=/dev/mapper/disk
        new $disk; unlock $disk; fill; bcryptsetup close v
        spoil writes {7 * 2048} 1
        fails 1 'partly decrypted' {DECRYPT} $disk
        mend; unlock $disk; intact; bcryptsetup close v
        {DECRYPT} $disk
        cmp -n {8 * MIB} $disk clear
        fails 4 '' bcryptsetup dump $disk
        swap_table <<<"0 {12 * 2048} linear {DISK} 0"
        fails 4 '' bcryptsetup dump $disk
        """,
    )
