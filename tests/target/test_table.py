# SPDX-License-Identifier: GPL-2.0-or-later
"""The table line, the status line and the queue limits."""

import re
import shlex

import pytest

from tests.target.tables import MIB, Table, create_all, make_key, mix, scsi_disk, status

KEY = make_key(32).hex()
GOOD = Table("/dev/ram0")
LONG = "x" * 130

REFUSED = {
    f"0 8 bcrypt aes {KEY} 0 /dev/ram0": "Expected <cipher> <key> <iv_offset> <device> <offset>",
    GOOD.but(key=KEY[:-1]): "Key is not an even number of hex digits",
    GOOD.but(key="g" + KEY[1:]): "Key is not an even number of hex digits",
    GOOD.but(key=257): "Key is longer than 256 bytes",
    GOOD.but(key=20): "Cipher does not take this key; check its size",
    GOOD.but(key="-"): "Cipher does not take this key; check its size",
    GOOD.but(key=":32:logon"): "Key reference is not :<bytes>:<type>:<description>",
    GOOD.but(key=":32:logon:"): "Key reference is not :<bytes>:<type>:<description>",
    GOOD.but(key=":0:logon:a:b"): "Key size is not from 1 to 256 bytes",
    GOOD.but(key=":257:logon:a:b"): "Key size is not from 1 to 256 bytes",
    GOOD.but(key=":32:big_key:a"): "Key type is neither logon nor user",
    GOOD.but(key=":32:logon:no:such"): "Key is not in the caller's keyrings",
    GOOD.but(key=":32:user:short"): "Key in the keyring has another size",
    GOOD.but(key=":32:hidden:-"): "Key is the placeholder of a printed table; give the real key",
    GOOD.but(cipher="enigma-cbc-plain"): "Kernel has no such cipher",
    GOOD.but(cipher="aes-cbc"): "Cipher needs an IV method",
    GOOD.but(cipher="capi:cbc(aes)"): "Cipher needs an IV method",
    GOOD.but(cipher="aes-cbc-lmk"): "Unknown IV method",
    GOOD.but(cipher="aes-cbc-essiv"): "IV method needs a hash, as in essiv:sha256",
    GOOD.but(cipher="aes-cbc-essiv:abacus"): "Kernel has no such hash",
    GOOD.but(cipher="aes-cbc-essiv:sha512"): "Kernel cannot use this cipher with this ESSIV hash",
    GOOD.but(cipher="aes:64-cbc-plain"): "Ciphers with several keys are not supported",
    GOOD.but(cipher="cbc(aes)-plain"): "Crypto API names need the capi: prefix",
    GOOD.but(cipher=f"{LONG}-cbc-plain"): "Cipher name is too long",
    GOOD.but(cipher=f"capi:{LONG * 2}-plain"): "Cipher name is too long",
    GOOD.but(cipher="aes-xts-encblkno1"): "IV method works only with CBC",
    GOOD.but(cipher="aes-ctr-eboiv"): "IV method needs a cipher whose IV is one block",
    GOOD.but(iv_offset="-1"): "IV offset is not a number",
    GOOD.but(iv_offset=2**64): "IV offset is not a number",
    GOOD.but(offset="8x"): "Device offset is not a number",
    GOOD.but(offset=2**64 - 8): "Device offset is too large",
    GOOD.but(device="/dev/nothing"): "Cannot open the device",
    f"{GOOD.line()} 2 allow_discards": "Option count does not match the options that follow",
    f"{GOOD.line()} 0 allow_discards": "Option count does not match the options that follow",
    f"{GOOD.line()} allow_discards": "Option count does not match the options that follow",
    GOOD.but(options="turbo"): "Unknown option",
    GOOD.but(options="integrity:28:aead"): "Authenticated modes are not supported; use dm-crypt",
    GOOD.but(options="sector_size:256"): "sector_size is not 512, 1024, 2048 or 4096",
    GOOD.but(options="sector_size:1536"): "sector_size is not 512, 1024, 2048 or 4096",
    GOOD.but(options="sector_size:8192"): "sector_size is not 512, 1024, 2048 or 4096",
    GOOD.but(
        options="sector_size:4096", iv_offset=4
    ): "IV offset is not a multiple of the sector size",
    GOOD.but(
        options="sector_size:4096", sectors=12
    ): "Target length is not a multiple of the sector size",
    "0 4 zero\n"
    + GOOD.but(options="sector_size:4096").line(
        start=4
    ): "Target start is not a multiple of the sector size",
    GOOD.but(
        options="sector_size:4096", offset=63
    ): "Device offset is not a multiple of the sector size",
    GOOD.but(options="key_timeout:0"): "key_timeout is not a positive number of seconds",
    GOOD.but(options="idle_timeout:15m"): "idle_timeout is not a positive number of seconds",
    GOOD.but(options=f"max_sleep:{2**32}"): "max_sleep is not a positive number of seconds",
    GOOD.but(options="on_timeout:panic"): "on_timeout is neither sleep nor fail",
    GOOD.but(options="on_timeout:fail max_sleep:5"): "max_sleep needs on_timeout:sleep",
}


@pytest.mark.slow_on("6.1", "6.12")
def test_each_malformed_line_gets_its_own_message(guest):
    guest.ram_disks()
    lines = [table if isinstance(table, str) else table.line() for table in REFUSED]
    guest.run(
        f"""
        keyctl add user short 0123 @u
        dmsetup create ours --notable
        bcrypt-stress refuse ours {shlex.join(lines)}
        dmsetup remove ours
        """
    )
    log = guest.dmesg()
    assert re.findall(r"table: \S+ bcrypt: (.*) \(-?\w+\)", log) == list(REFUSED.values())
    assert KEY[2:20] not in log
    # None of them kept the device open.
    guest.run("rmmod dm-bcrypt brd")


def test_a_zoned_device_is_refused(stock612):
    stock612.run("modprobe null_blk zoned=1 zone_size=1 gb=1")
    stock612.run(Table("/dev/nullb0").create(), code=1)
    assert "Zoned devices are not supported" in stock612.dmesg()


def test_a_table_larger_than_its_device_is_refused(native):
    native.run(Table(native.ram_disks(mib=4)[0], offset=1).create(), code=1)
    assert "too small for target" in native.dmesg()


def test_a_hex_key_is_never_printed_and_its_placeholder_never_loads(native):
    native.run(Table(native.ram_disks()[0]).create())
    line = native.run("dmsetup table --showkeys ours").out.strip()
    assert line == GOOD.but(key=":32:hidden:-", device="1:0").line()
    native.run(f"dmsetup reload ours --table '{line}'", code=1)


@pytest.mark.parametrize("kind", ["logon", "user"])
def test_a_keyring_table_prints_as_it_was_given(native, kind):
    options = "allow_discards sector_size:1024 iv_large_sectors key_timeout:900 idle_timeout:800"
    native.ram_disks()
    table = Table("1:0", key=f":32:{kind}:test:key", iv_offset=6, offset=8, options=options)
    native.run(f"keyctl padd {kind} test:key @u", stdin=make_key(32))
    for more in ("max_sleep:7", "on_timeout:fail"):
        ours = table.but(options=f"{options} {more}")
        lines = {"ours": ours.line(), "oracle": table.but(key=32).oracle_line()}
        native.run(create_all(lines) + mix(requests=20))
        assert native.run("dmsetup table ours; dmsetup remove_all").out.strip() == ours.line()


def test_scheduling_options_are_accepted_and_ignored(native):
    options = (
        "same_cpu_crypt submit_from_crypt_cpus no_read_workqueue no_write_workqueue high_priority"
    )
    native.run(Table(native.ram_disks()[0], options=options).create() + mix(oracle="-"))
    assert native.run("dmsetup table ours").out.split()[-2:] == ["1:0", "0"]


def test_the_status_line(native):
    native.run(Table(native.ram_disks()[0]).create())
    line = native.run(
        """
        dd if=/dev/zero of=/dev/mapper/ours bs=1536 count=3 oflag=direct
        dd if=/dev/mapper/ours of=/dev/null bs=512 skip=3 count=1 iflag=direct
        dmsetup status ours
        """
    ).out
    assert re.fullmatch(
        r"0 8192 bcrypt engine=[\w-]+ state=active encrypted=9 decrypted=1 errors=0"
        r" handed_over=0 pool_waits=0\n",
        line,
    )


def test_queue_limits(stock):
    disk = scsi_disk(stock, "physblk_exp=2 lbpu=1")
    tables = {
        "small": Table(disk),
        "large": Table(disk, options="sector_size:4096 allow_discards"),
    }
    stock.run(create_all({name: table.line() for name, table in tables.items()}))
    names = "logical_block_size physical_block_size minimum_io_size dma_alignment"
    limits = stock.run(
        f"""
        for queue in /sys/block/dm-[01]/queue; do
            cd $queue; cat {names} write_zeroes_max_bytes write_cache discard_granularity
        done
        """
    ).out.splitlines()
    assert limits[:6] == ["512", "2048", "2048", "511", "0", "write back"]
    assert limits[7:] == ["4096", "4096", "4096", "4095", "0", "write back", "4096"]


@pytest.mark.slow_on("6.12")
def test_discards_are_off_unless_allowed(guest):
    disk = scsi_disk(guest, "lbpu=1")
    table = Table(disk, offset=MIB)
    lines = {"ours": table.line(), "trims": table.but(options="allow_discards").line()}
    guest.run(create_all(lines) + mix(oracle="-", requests=1))
    read = f"dd if={disk} bs=1M count=6 iflag=direct"
    before = guest.run(read).raw
    assert "not supported" in guest.run("blkdiscard -f /dev/mapper/ours", code=1).err
    assert guest.run(read).raw == before
    after = guest.run(f"blkdiscard -f -o 1M -l 2M /dev/mapper/trims; {read}").raw
    assert after == before[: 2 << 20] + bytes(2 << 20) + before[4 << 20 :]


def test_discards_over_a_device_whose_granules_lie_across_our_sectors(native):
    disk = scsi_disk(native, "lbpu=1 unmap_granularity=8 unmap_max_blocks=2048")
    options = "sector_size:4096 allow_discards"
    table = Table("/dev/mapper/shifted", sectors=16 * MIB, options=options)
    native.run(create_all({"shifted": f"0 {16 * MIB} linear {disk} 63", "ours": table.line()}))
    native.run("blkdiscard -f /dev/mapper/ours")


def test_zeroing_writes_encrypted_zeros(native):
    table = Table(scsi_disk(native, "lbpws=1 lbpu=1"), options="allow_discards")
    native.run(table.create_both() + "blkdiscard -f -z /dev/mapper/ours")
    assert native.run("cat /dev/mapper/oracle").raw == bytes(4 << 20)


@pytest.mark.slow_on("6.12", "newest")
def test_a_read_only_table(guest):
    table = Table(guest.ram_disks()[0])
    guest.run(table.create() + "dd of=/dev/mapper/ours; dmsetup remove ours", stdin=b"kept")
    guest.run("blockdev --setro /dev/ram0\n" + table.create(flags="--readonly"))
    guest.run("dd if=/dev/zero of=/dev/mapper/ours count=1 oflag=direct", code=1)
    assert guest.run("head -c 4 /dev/mapper/ours").out == "kept"
    assert status(guest)["encrypted"] == 0


@pytest.mark.slow_on("6.12", "newest")
def test_several_targets_in_one_table(guest):
    (ram,) = guest.ram_disks()
    parts = [
        Table(ram, sectors=1001, offset=9000),
        Table(ram, "aes-xts-plain64", 64, sectors=3, offset=8000, iv_offset=5),
        Table(ram, "twofish-cbc-plain", 16, sectors=1500),
    ]
    for name, target in (("ours", "bcrypt"), ("oracle", "crypt")):
        lines = [
            part.line(target, start) for part, start in zip(parts, (0, 1001, 1004), strict=True)
        ]
        guest.run(f"dmsetup create {name}", stdin="\n".join(lines).encode())
    guest.run(mix(requests=60, most=512 << 10))


@pytest.mark.slow_on("6.1", "6.12")
def test_stacking_above_and_below_lvm(guest):
    first, second = guest.ram_disks(2, mib=16)
    lower = [Table(ram, sectors=16 * MIB) for ram in (first, second)]
    upper = Table("/dev/mapper/group-volume", "aes-xts-plain64", 64, sectors=2 * MIB)
    guest.run(
        create_all({"left": lower[0].line(), "right": lower[1].line()})
        + """
        lvm() { command lvm "$@" --config 'activation { udev_sync=0 udev_rules=0 } backup {
            backup=0 archive=0 } devices { obtain_device_list_from_udev=0 use_devicesfile=0
            filter=["a|/dev/mapper/left|", "a|/dev/mapper/right|", "r|.*|"] }'; }
        lvm vgcreate -s 1m group /dev/mapper/left /dev/mapper/right
        lvm lvcreate -y -Zn -i 2 -I 8k -L 4m -n volume group
        """
        + upper.create_both()
        + mix(requests=60)
    )
    assert status(guest, "left")["encrypted"] > 0 < status(guest, "right")["encrypted"]
