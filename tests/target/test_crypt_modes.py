# SPDX-License-Identifier: GPL-2.0-or-later
"""Under the name `crypt`, dm-crypt writes what we read and reads what we write, in every mode."""

import pytest

from tests.target.crypt_name import TO_US, integrity_device, side_by_side
from tests.target.tables import MIB, Table, mix, parse_status, status

LARGE = "sector_size:4096 iv_large_sectors"
KEY_SIZE_16 = "integrity_key_size:16"

# Cipher, key size, options.
USUAL = [
    ("aes-xts-plain64", 64, "sector_size:4096 no_read_workqueue"),
    ("aes-cbc-essiv:sha256", 32, ""),
    ("capi:xts(aes)-plain64", 32, ""),
    ("aes-cbc-eboiv", 32, LARGE),
]
RARE = [
    ("aes:64-cbc-lmk", 64 * 16, ""),
    ("aes:64-cbc-lmk", 65 * 32, ""),
    ("aes-cbc-tcw", 64, ""),
    ("des3_ede-cbc-tcw", 48, ""),
    ("aes-cbc-elephant", 32, ""),
    ("aes-cbc-elephant", 64, LARGE),
    ("aes:16-xts-plain64", 16 * 32, "sector_size:1024"),
    ("aes:2-cbc-eboiv", 64, ""),
]
# Cipher, key size, bytes of metadata and their use, sector size.
WITH_METADATA = [
    ("capi:authenc(hmac(sha256),xts(aes))-plain64", 96, "32:aead", 512),
    ("capi:authenc(hmac(sha512),xts(aes))-random", 128, "80:aead", 4096),
    ("capi:authenc(hmac(sha256),cbc(aes))-essiv:sha256", 64, "32:aead", 512),
    ("capi:gcm(aes)-random", 32, "28:aead", 512),
    ("capi:aegis128-plain64", 16, "16:aead", 2048),
    ("capi:rfc7539(chacha20,poly1305)-random", 32, "28:aead", 512),
    ("aes-xts-random", 64, "16:none", 512),
]


def compare(guest, tables, setup="", **load):
    """Our status for each of `tables`, after random I/O through both modules."""
    if guest.kernel.name != "native":
        load = {"requests": 25, "most": 16 << 10}
    script = "".join(mix(f"ours{n}", f"oracle{n}", n, **load) for n in range(len(tables)))
    counts = guest.run(setup + side_by_side(dict(enumerate(tables))) + script).out.splitlines()
    report = dict(line.split(": ") for line in guest.run("dmsetup status").out.splitlines())
    states = [parse_status(report[f"ours{n}"]) for n in range(len(tables))]
    for n, (count, state) in enumerate(zip(counts, states, strict=True)):
        assert count == f"{state['encrypted']} {state['decrypted']} {state['errors']}"
        assert report[f"oracle{n}"].split()[2:] == ["crypt"]
    return states


@pytest.mark.guests("native", "6.1", "6.12", "newest")
@pytest.mark.slow_on("6.1", "6.12")
def test_ciphers_without_metadata(guest):
    (ram,) = guest.ram_disks()
    tables = [
        Table(ram, cipher, key, MIB, 2**32 - 256, n * (MIB + 8), options)
        for n, (cipher, key, options) in enumerate(USUAL + RARE)
    ]
    states = compare(guest, tables, depth=64, most=512 << 10)
    on_the_api = [state["engine"].startswith("capi:") for state in states]
    assert on_the_api == [False] * len(USUAL) + [True] * len(RARE)


def over_integrity(name, ram, cipher, key, use, sector_size, room=None, options=""):
    """The command that makes the device below, and the table."""
    room = room or use.split(":")[0]
    options += f" integrity:{use} sector_size:{sector_size}"
    return (
        integrity_device(name, ram, room, MIB + 8, sector_size),
        Table(f"/dev/mapper/{name}", cipher, key, MIB, 2**32 - 256, 8, options),
    )


@pytest.mark.guests("native", "6.1", "6.12", "newest")
@pytest.mark.slow_on("6.12")
def test_ciphers_with_tags_or_random_ivs(guest):
    modes = WITH_METADATA.copy()
    if guest.kernel.name != "6.1":
        modes += [
            ("capi:gcm(aes)-random", 16, "28:aead", 512, 64),
            ("capi:authenc(hmac(sha256),xts(aes))-plain", 48, "16:aead", 512, 16, KEY_SIZE_16),
        ]
    rams = guest.ram_disks(len(modes), mib=4)
    pairs = [over_integrity(f"tags{n}", rams[n], *mode) for n, mode in enumerate(modes)]
    setups, tables = zip(*pairs, strict=True)
    compare(guest, tables, "".join(setups), depth=64, most=512 << 10)


def test_a_forged_sector_fails_and_its_neighbours_do_not(native):
    (ram,) = native.ram_disks(mib=4)
    setup, table = over_integrity("tags", ram, *WITH_METADATA[0])
    read = "dd if=/dev/mapper/ours of=back bs=512 count=1 iflag=direct status=none skip="
    native.run(
        setup
        + side_by_side({"": table})
        + f"""
        head -c 4096 /dev/urandom >data
        dd if=data of=/dev/mapper/ours bs=4096 oflag=direct
        dd if={ram} of=image bs=4M iflag=direct
        dd if=/dev/mapper/tags of=sector bs=512 count=1 skip=11 iflag=direct
        at=$(python3 -IS -c 'print(open("image", "rb").read().index(open("sector", "rb").read()))')
        dd if=/dev/urandom of={ram} bs=512 count=1 seek=$((at / 512)) oflag=direct
        {read}2; cmp -n 512 -i 1024:0 data back
        {read}4; cmp -n 512 -i 2048:0 data back
        """
    )
    ours, theirs = (
        native.run(read.replace("ours", name) + "3", code=1).err.split(": ")[-1]
        for name in ("ours", "oracle")
    )
    assert ours == theirs
    assert native.dmesg().count("INTEGRITY AEAD ERROR, sector 3\n") == 2
    assert status(native)["errors"] == 1


def test_reads_into_one_page_do_not_look_like_forgeries(native):
    """Direct reads may share a buffer, so decrypting in place would fail good sectors."""
    setup, table = over_integrity("tags", native.ram_disks(mib=4)[0], *WITH_METADATA[0])
    native.run(setup + TO_US + f"dmsetup create ours --table '{table.line('crypt')}'")
    program = """
import mmap, os
device = os.open("/dev/mapper/ours", os.O_RDWR | os.O_DIRECT)
data, page = mmap.mmap(-1, 65536), mmap.mmap(-1, 4096)
data[:] = os.urandom(4096) * 16
os.pwritev(device, [data], 0)
print(os.preadv(device, [page] * 16, 0), page[:] == data[:4096])
"""
    assert native.run("python3 -IS", stdin=program.encode()).out == "65536 True\n"


def test_a_rare_mode_whose_pages_run_out_under_an_asynchronous_driver(boot):
    guest = boot("native", memory=128, append="cryptd.cryptd_max_cpu_qlen=1")
    (ram,) = guest.ram_disks(mib=16)
    slow = f"dmsetup create slow --table '0 {16 * MIB} delay {ram} 0 200'\n"
    table = Table("/dev/mapper/slow", "capi:cryptd(cbc(aes-generic))-tcw", 64, 16 * MIB)
    [state] = compare(guest, [table], slow, requests=300, depth=256, most=4 << 20)
    assert "cryptd" in state["engine"]
    assert state["pool_waits"] > 0


def test_a_rare_mode_passes_on_errors_and_discards(native):
    (ram,) = native.ram_disks()
    table = Table("/dev/mapper/half", "aes-cbc-tcw", 64, 2 * MIB)
    whole = Table(ram, "aes-cbc-tcw", 64, MIB, offset=MIB, options="allow_discards")
    native.run(
        f"dmsetup create half <<<$'0 {MIB} linear {ram} 0\\n{MIB} {MIB} error'\n"
        + side_by_side({"": table, "-whole": whole})
    )
    for transfer in ("if=/dev/zero of=$ours oflag=direct", "if=$ours of=/dev/null iflag=direct"):
        result = native.run(f"ours=/dev/mapper/ours; dd {transfer} bs=64K", code=1)
        assert "Input/output error" in result.err and "16+0 records out" in result.err
    assert status(native)["errors"] == 2
    native.run(
        f"""
        dd if=/dev/zero of=/dev/mapper/ours-whole bs=1M count=1 oflag=direct
        blkdiscard -f /dev/mapper/ours-whole
        cmp -n 1M -i 1M:0 {ram} /dev/zero
        """
    )
