# SPDX-License-Identifier: GPL-2.0-or-later
"""dm-log-writes records what would have survived a power cut. Replaying it, the host decrypts."""

import hashlib
import random
import shutil
import struct

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from guests import build, shell
from tests.target.tables import MIB, Table, make_key

FLUSH, FUA, DISCARD, MARK = 1, 2, 4, 8
KEY = make_key(32)
BLOCK = 4096


def decrypt(data, sector, key=KEY):
    essiv = Cipher(algorithms.AES(hashlib.sha256(key).digest()), modes.ECB()).encryptor()
    plaintext = bytearray()
    for at in range(0, len(data), 512):
        iv = essiv.update((sector + at // 512).to_bytes(16, "little"))
        plaintext += (
            Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor().update(data[at : at + 512])
        )
    return plaintext


def start_log(guest, mib):
    data, log = guest.disk(), guest.disk()
    guest.run(f"dmsetup create log --table '0 {mib * MIB} log-writes {data} {log}'")
    return log


def replay(log, image, mib, convert=lambda data, sector: data):
    """Build `image` entry by entry. At each mark, flush and FUA write, yield the marks so far."""
    marks = []
    with log.image.open("rb") as entries, image.open("wb", buffering=0) as disk:
        disk.truncate(mib << 20)
        _, _, count, size = struct.unpack_from("<QQQI", entries.read(512))
        assert size == 512
        for _ in range(count):
            header = entries.read(512)
            sector, sectors, flags, length = struct.unpack_from("<QQQQ", header)
            if flags & MARK:
                marks.append(header[32 : 32 + length].decode())
            elif not flags & DISCARD:
                disk.seek(sector * 512)
                disk.write(convert(entries.read(sectors * 512), sector))
            if flags & (MARK | FLUSH | FUA):
                yield marks


def recovered(image):
    """A copy of the ext4 `image` after its journal is replayed. It must then be faultless."""
    copy = image.with_suffix(".recovered")
    shutil.copy(image, copy)
    shell.run("/sbin/e2fsck", "-y", "-E", "journal_only", copy)
    shell.run("/sbin/e2fsck", "-fn", copy)
    return copy


def read_file(image, name):
    return shell.run("/sbin/debugfs", "-R", f"cat {name}", image).raw


@pytest.mark.slow_on("6.12", "newest")
def test_flushed_and_fua_writes_are_there_at_every_later_point(guest, tmp_path):
    log = start_log(guest, 4)
    data = random.Random(1).randbytes(6 * BLOCK)
    (guest.shared / "data").write_bytes(data)
    script = Table("/dev/mapper/log").create()
    for index in range(6):
        read = f"dd if={guest.shared}/data bs={BLOCK} count=1 skip={index}"
        write = f"{read} of=/dev/mapper/ours seek={index} oflag=direct"
        fua = f"{read} | bcrypt-stress fua /dev/mapper/ours {index * BLOCK}"
        script += (fua, f"{write} conv=fsync", write)[index % 3]
        script += f"\ndmsetup message log 0 mark {index}\n"
    guest.run(script + "dmsetup remove ours log")

    image, seen = tmp_path / "image", {}
    for marks in replay(log, image, 4, decrypt):
        content = image.read_bytes()[: len(data)]
        there = {i for i in range(6) if content[i * BLOCK :][:BLOCK] == data[i * BLOCK :][:BLOCK]}
        promised = {int(mark) for mark in marks if mark in "0134"}
        assert promised <= there
        seen.setdefault(len(marks), there)
    # The log does hold back what nothing has flushed, and an FUA write does not flush it.
    assert 2 not in seen[3] | seen[4]
    assert 2 in seen[5]


@pytest.mark.slow_on("6.1", "6.12")
def test_ext4_survives_a_cut_at_every_point(guest, tmp_path):
    log = start_log(guest, 8)
    files = {f"file{i}": random.Random(i).randbytes(3000 * 4**i) for i in range(5)}
    for name, content in files.items():
        (guest.shared / name).write_bytes(content)
    guest.run(
        Table("/dev/mapper/log", sectors=8 * MIB).create()
        + f"""
        mkfs.ext4 -q -E lazy_itable_init=0 /dev/mapper/ours
        dmsetup message log 0 mark made
        mkdir root; mount /dev/mapper/ours root
        for name in {" ".join(files)}; do
            cp {guest.shared}/$name root/new; sync root/new
            mv root/new root/$name; sync root
            dmsetup message log 0 mark $name
        done
        umount root; dmsetup remove ours log
        """
    )
    image, points = tmp_path / "image", 0
    for marks in replay(log, image, 8, decrypt):
        if "made" in marks:
            points += 1
            copy = recovered(image)
            for name in files.keys() & set(marks):
                assert read_file(copy, name) == files[name]
    assert points > 3 * len(files) and files.keys() <= set(marks)


@pytest.mark.slow_on("6.1", "6.12")
def test_fsync_in_a_container_file_reaches_the_disk_below_it(guest, tmp_path):
    log = start_log(guest, 32)
    content = random.Random(2).randbytes(300_000)
    (guest.shared / "data").write_bytes(content)
    (key := guest.shared / "key").write_bytes(KEY)
    cached = guest.run(
        f"""
        mkdir outer inner
        mkfs.ext4 -q -b 4096 /dev/mapper/log; mount -o commit=600 /dev/mapper/log outer
        bcryptsetup format -q outer/volume --size 8M -d {key} --pbkdf-force-iterations 1000 >&2
        bcryptsetup open --backend bcrypt -d {key} outer/volume ours >&2
        sync -f outer; echo 1 >/proc/sys/vm/drop_caches
        mkfs.ext4 -q /dev/mapper/ours; mount /dev/mapper/ours inner
        cp {guest.shared}/data inner/data; sync inner/data inner
        dmsetup message log 0 mark synced
        cat /dev/mapper/ours >/dev/null
        fincore -nbo RES outer/volume
        umount inner; bcryptsetup close ours; umount outer; dmsetup remove --retry log
        """
    ).out
    assert int(cached) == 0  # the data bypasses the file's page cache

    outer, volume, inner = (tmp_path / name for name in ("outer", "volume", "inner"))
    assert any(replay(log, outer, 32))  # stops at the mark
    volume.write_bytes(read_file(recovered(outer), "volume"))
    shell.run(build.userspace() / "bcryptsetup", "export", "-d", key, volume, inner)
    assert read_file(recovered(inner), "data") == content
