# SPDX-License-Identifier: GPL-2.0-or-later
"""dm-crypt writes what we read and reads what we write, under seeded random I/O."""

import re
import shutil

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from guests.module import MODULE_SOURCE, Module
from tests.engine.cpu import host_engines
from tests.target.tables import (
    MIB,
    Table,
    create_all,
    make_key,
    mix,
    parse_status,
    scaled,
    scsi_disk,
    status,
)

LARGE = "sector_size:4096 iv_large_sectors"

# Cipher, key size, options. The IV offset makes each cross sector 2^32.
ON_THE_ENGINE = [
    ("aes-cbc-essiv:sha256", 16, ""),
    ("aes-cbc-essiv:sha256", 24, ""),
    ("aes-cbc-essiv:sha256", 32, ""),
    ("aes-cbc-essiv:sha256", 32, "sector_size:4096"),
    ("aes-cbc-essiv:md5", 32, "sector_size:1024 iv_large_sectors"),
    ("aes", 16, ""),
    ("aes-cbc-plain64", 32, "sector_size:2048"),
    ("aes-cbc-plain64be", 32, LARGE),
    ("aes-cbc-benbi", 32, ""),
    ("aes-cbc-null", 32, ""),
    ("aes-cbc-eboiv", 32, "sector_size:4096"),
    ("aes-cbc-eboiv", 16, LARGE),
    ("aes-xts-plain64", 32, ""),
    ("aes-xts-plain64", 48, "sector_size:1024"),
    ("aes-xts-plain64", 64, LARGE),
    ("aes-xts-plain", 64, ""),
    ("aes-xts-essiv:sha256", 64, ""),
]
ON_THE_CRYPTO_API = [
    ("capi:cbc(aes)-essiv:sha256", 32, ""),
    ("capi:xts(aes)-plain64", 64, LARGE),
    ("capi:cbc(aes)-eboiv", 32, "sector_size:2048"),
    ("aes-xts-eboiv", 32, ""),
    ("aes-ecb", 24, ""),
    ("aes-lrw-benbi", 48, ""),
    ("serpent-xts-plain64", 64, ""),
    ("twofish-cbc-essiv:sha256", 32, "sector_size:1024"),
    ("blowfish-cbc-benbi", 56, ""),
    ("des3_ede-cbc-plain64be", 24, ""),
    ("xchacha12,aes-adiantum-plain64", 32, LARGE),
    ("cipher_null-ecb", 0, ""),
]


def compare(guest, ciphers):
    """Run all of `ciphers` side by side on one ramdisk, and return our status for each."""
    (ram,) = guest.ram_disks()
    lines, script = {}, ""
    for index, (cipher, key, options) in enumerate(ciphers):
        table = Table(ram, cipher, key, MIB // 4, 2**32 - 256, index * (MIB + 8), options)
        lines |= {f"ours{index:02}": table.line(), f"oracle{index}": table.oracle_line()}
        script += mix(f"ours{index:02}", f"oracle{index}", index, requests=60, most=32 << 10)
    counts = guest.run(create_all(lines) + script).out.splitlines()
    report = sorted(guest.run("dmsetup status --target bcrypt").out.splitlines())
    states = [parse_status(line) for line in report if line.startswith("ours")]
    for count, state in zip(counts, states, strict=True):
        # Only the sectors asked for, each once.
        assert count == f"{state['encrypted']} {state['decrypted']} {state['errors']}"
    return states


@pytest.mark.slow_on("6.12")
def test_ciphers_on_the_engine(stock):
    assert {state["engine"] for state in compare(stock, ON_THE_ENGINE)} == {"aesni"}


@pytest.mark.guests("arm64")
def test_ciphers_on_the_arm64_engine(guest):
    assert {state["engine"] for state in compare(guest, ON_THE_ENGINE)} == {"armv8-aes"}


@pytest.mark.guests("arm64")
def test_arm64_under_hard_interrupts_and_beside_the_kernels_own_neon(guest):
    disk = guest.disk().path
    engine = Table(disk, sectors=8 * MIB)
    api = Table(disk, "capi:xts(aes)-plain64", 64, 2 * MIB, offset=20 * MIB)
    guest.run(
        engine.create_both()
        + api.create_both("api", "api-oracle")
        + mix("api", "api-oracle", depth=256, most=16 << 10).strip()
        + " & api=$!\n"
        + mix(requests=400, depth=256, most=1 << 20)
        + "wait $api"
    )


@pytest.mark.guests("arm64")
def test_the_command_on_arm64_writes_what_dm_crypt_reads(guest):
    (ram,) = guest.ram_disks()
    for cipher in ("aes-cbc-essiv:sha256", "aes-xts-plain64"):
        guest.run(
            f"""
            printf secret >key; head -c 1M /dev/urandom >data
            bcryptsetup format -q --force -c {cipher} --pbkdf-force-iterations 1000 -d key {ram}
            bcryptsetup import -q -d key data {ram}
            bcryptsetup open --backend crypt -d key {ram} vault
            cmp -n 1M data /dev/mapper/vault
            bcryptsetup close vault
            """
        )
    assert "armv8-aes" in guest.run("bcryptsetup benchmark -c aes-xts-plain64").out


@pytest.mark.slow_on("6.1", "6.12")
def test_ciphers_on_the_crypto_api(guest):
    assert all(state["engine"].startswith("capi:") for state in compare(guest, ON_THE_CRYPTO_API))


@pytest.mark.parametrize("engine", [*host_engines(), "none"])
def test_each_engine_of_this_cpu(native, engine):
    native.run(f"modprobe dm-bcrypt engine={engine}")
    names = {state["engine"].split(":")[0] for state in compare(native, ON_THE_ENGINE)}
    assert names == {"capi" if engine == "none" else engine}


def test_the_best_engine_is_the_default_and_an_unknown_one_is_refused(native):
    assert native.run("modprobe dm-bcrypt engine=abacus", check=False).code != 0
    assert "has no engine 'abacus'" in native.dmesg()
    native.run(Table(native.ram_disks()[0]).create())
    assert status(native)["engine"] == host_engines()[0]


def test_an_engine_that_computes_wrongly_is_rejected(native, tmp_path):
    source = shutil.copytree(MODULE_SOURCE, tmp_path / "miswired")
    for file, old, new in (
        ("engine/x86_64.c", "bcrypt_##width##_cbc_decrypt", "bcrypt_##width##_xts_decrypt"),
        ("Kbuild", "dm-bcrypt", "miswired"),
    ):
        (source / file).write_text((source / file).read_text().replace(old, new))
    native.run(f"insmod {Module(native.kernel.folder, source).build()}")
    native.run(Table(native.ram_disks()[0], sectors=MIB).create_both() + mix())
    engine = status(native)["engine"]
    native.run("dmsetup remove ours; rmmod miswired")
    assert engine.startswith("capi:")
    assert (
        re.findall(r"engine (\S+) failed its known-answer test", native.dmesg()) == host_engines()
    )


@pytest.mark.guests("6.1", "6.12", "smp")  # Debian builds the newest kernel without cryptd
@pytest.mark.slow_on("6.12", "smp")
def test_an_asynchronous_driver(guest):
    table = Table(guest.disk().path, "capi:cryptd(cbc(blowfish-generic))-plain64", sectors=MIB)
    guest.run("modprobe cryptd\n" + table.create_both() + mix(requests=100, depth=256))
    state = status(guest)
    assert "cryptd" in state["engine"]
    assert state["handed_over"] >= scaled(100)


def test_an_asynchronous_driver_whose_queue_is_full(boot):
    guest = boot("native", append="cryptd.cryptd_max_cpu_qlen=1")
    table = Table(guest.ram_disks()[0], "capi:cryptd(cbc(blowfish-generic))-plain64", sectors=MIB)
    written, read, _ = guest.run(table.create_both() + mix(depth=256)).out.split()
    # A step takes 2 to 4 sectors, as the scheduler has it. With room in the queue, 14 to 32.
    assert status(guest)["handed_over"] > (int(written) + int(read)) / 8


@pytest.mark.guests("native", "6.1", "newest")
def test_buffers_that_would_split_a_sector_are_refused_as_by_dm_crypt(guest):
    guest.run(Table(guest.ram_disks()[0], sectors=MIB).create_both())
    program = """
import errno, mmap, os
for name in ("ours", "oracle"):
    device = os.open("/dev/mapper/" + name, os.O_RDWR | os.O_DIRECT)
    memory = memoryview(mmap.mmap(-1, 16384))
    for pieces in ([memory[3840:4352]], [memory[4:4100]], [memory[:256], memory[4096:4352]]):
        for call in (os.pwritev, os.preadv):
            try:
                print(call(device, pieces, 0))
            except OSError as error:
                print(errno.errorcode[error.errno])
"""
    assert guest.run("python3 -IS", stdin=program.encode()).out.split() == ["EINVAL"] * 12
    assert status(guest)["encrypted"] == 0


@pytest.mark.parametrize("backing", ["brd", "virtio", "scsi_debug", "loop"])
@pytest.mark.slow_on("6.12")
def test_each_kind_of_completion(stock, backing):
    """From the submitter, a hard interrupt, a soft interrupt and a worker."""
    device = {
        "brd": lambda: stock.ram_disks()[0],
        "virtio": lambda: stock.disk().path,
        "scsi_debug": lambda: scsi_disk(stock),
        "loop": lambda: stock.run("truncate -s 32M file; losetup --show -f file").out.strip(),
    }[backing]()
    engine = Table(device, sectors=17 * MIB + 3, offset=5)
    api = Table(device, "capi:xts(aes)-plain64", 64, 2 * MIB, offset=20 * MIB)
    stock.run(
        engine.create_both()
        + api.create_both("api", "api-oracle")
        + mix("api", "api-oracle", requests=200, depth=256, most=16 << 10).strip()
        + " & api=$!\n"
        + mix(requests=400, depth=256, most=16 << 20 if backing == "virtio" else 1 << 20)
        + "wait $api"
    )


def test_a_long_mix(native):
    table = Table(native.ram_disks(mib=128)[0], sectors=100 * MIB + 1)
    native.run(table.create_both() + mix(requests=10000, depth=256, most=16 << 20))


@pytest.mark.slow_on("6.12", "newest")
def test_sectors_past_two_to_the_32(guest):
    """On the device and in the mapping, where the other tests have only the IV there."""
    (ram,) = guest.ram_disks()
    far = 2**32 - MIB // 2
    table = Table("/dev/mapper/huge", sectors=far + MIB, offset=8)
    guest.run(
        f"dmsetup create huge <<<$'0 {far} zero\\n{far} {2 * MIB} linear {ram} 0'\n"
        + table.create_both("all", "all-oracle")
        + create_all(
            {
                "ours": f"0 {MIB} linear /dev/mapper/all {far}",
                "oracle": f"0 {MIB} linear /dev/mapper/all-oracle {far}",
            }
        )
        + mix(requests=60)
    )


@pytest.mark.slow_on("6.12")
def test_small_sectors_over_a_device_with_large_blocks(stock):
    """A volume written with 512-byte blocks reads the same after moving to 4096, and back."""
    stock.run("truncate -s 4M file; losetup /dev/loop0 file; losetup -b 4096 /dev/loop1 file")
    small = Table("/dev/loop0", sectors=MIB, offset=8)
    lines = {"ours": small.but(device="/dev/loop1").line(), "oracle": small.oracle_line()}
    stock.run(create_all(lines) + mix(requests=60))
    assert stock.run("blockdev --getss /dev/mapper/{ours,oracle}").out.split() == ["4096", "512"]


def encrypt_through(guest, table, plaintext):
    return guest.run(
        table.create()
        + f"""
        dd of=/dev/mapper/ours bs={len(plaintext)} iflag=fullblock oflag=direct
        dmsetup remove ours
        dd if={table.device} bs={len(plaintext)} count=1 iflag=direct
        """,
        stdin=plaintext,
    ).raw


@pytest.mark.guests("native", "6.1")
def test_netbsd_iv_methods(guest):
    """dm-crypt lacks them, so the answers come from NetBSD's cgd tests and from OpenSSL."""
    (ram,) = guest.ram_disks()
    plaintext = (b" " * 16 + b"abcdefghijklmnop") * 32
    table = Table(ram, "blowfish-cbc-encblkno1", b"0123456789ABCDEF".hex())
    ciphertext = encrypt_through(guest, table, plaintext)
    assert (ciphertext[:8].hex(), ciphertext[512:520].hex()) == (
        "7853432a08e7843f",
        "87ae0152e8e9d9ba",
    )

    aes, expected = algorithms.AES(make_key(32)), b""
    for sector in range(2):
        iv = (sector + 2**40).to_bytes(16, "little")
        for _ in range(8):
            iv = Cipher(aes, modes.ECB()).encryptor().update(iv)
        expected += Cipher(aes, modes.CBC(iv)).encryptor().update(plaintext[:512])
    for cipher in ("aes-cbc-encblkno8", "capi:cbc(aes)-encblkno8"):
        assert encrypt_through(guest, Table(ram, cipher, iv_offset=2**40), plaintext) == expected
