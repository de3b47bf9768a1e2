# SPDX-License-Identifier: GPL-2.0-or-later
"""Atomic writes, which device-mapper passes down only on new kernels."""

import pytest

from tests.target.crypt_name import side_by_side
from tests.target.tables import Table, scsi_disk

pytestmark = pytest.mark.newest_only

KIB = 1024
RWF_ATOMIC = 0x40

# Prints, for each size, the error or whether dm-crypt reads the data back.
WRITER = f"""
import errno, mmap, os, sys
ours, oracle = (os.open("/dev/mapper/" + n, os.O_RDWR | os.O_DIRECT) for n in ("ours", "oracle"))
for size in map(int, sys.argv[1:]):
    data, back = mmap.mmap(-1, size), mmap.mmap(-1, size)
    data[:] = os.urandom(size)
    try:
        os.pwritev(ours, [data], size, {RWF_ATOMIC})
        os.preadv(oracle, [back], size)
        print(data[:] == back[:])
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


def atomic_disk(guest, least, most):
    sizes = f"atomic_wr_gran={least // 512} atomic_wr_align={least // 512}"
    return scsi_disk(guest, f"atomic_wr=1 {sizes} atomic_wr_max_length={most // 512}")


def offered(guest):
    queue = "/sys/block/$(dmsetup info -c --noheadings -o blkdevname ours)/queue"
    return [
        int(n) for n in guest.run(f"cat {queue}/atomic_write_unit_m{{in,ax}}_bytes").out.split()
    ]


def write(guest, *sizes):
    return guest.run(
        f"python3 -IS - {' '.join(map(str, sizes))}", stdin=WRITER.encode()
    ).out.split()


@pytest.mark.parametrize(
    ("target", "cipher"),
    [
        ("bcrypt", "aes-xts-plain64"),
        ("bcrypt", "capi:xts(aes)-plain64"),
        ("crypt", "aes-xts-plain64"),
        ("crypt", "aes:2-xts-plain64"),
    ],
)
def test_an_atomic_write_reaches_the_disk_as_one(newest, target, cipher):
    disk = atomic_disk(newest, KIB, 1024 * KIB)
    table = Table(disk, cipher, 64, options="sector_size:4096")
    newest.run(table.create_both() if target == "bcrypt" else side_by_side({"": table}))
    assert offered(newest) == [4 * KIB, 256 * KIB]
    newest.run("echo 1 >/sys/bus/pseudo/drivers/scsi_debug/opts")  # log each command
    assert write(newest, 4 * KIB, 256 * KIB, 512 * KIB) == ["True", "True", "EINVAL"]
    commands = [
        line.split("cmd ")[1].split() for line in newest.dmesg().splitlines() if " cmd " in line
    ]
    # WRITE ATOMIC (16) has its length in bytes 12 and 13, and there was no other kind of write.
    writes = [each for each in commands if each[0] in ("9c", "0a", "2a", "8a")]
    assert [(each[0], int(each[12] + each[13], 16)) for each in writes] == [("9c", 8), ("9c", 512)]


@pytest.mark.parametrize(
    ("least", "most"), [(KIB, 2 * KIB), (512 * KIB, 1024 * KIB)], ids=["small", "large"]
)
def test_none_is_offered_if_no_size_suits_both(newest, least, most):
    newest.run(Table(atomic_disk(newest, least, most), options="sector_size:4096").create_both())
    assert offered(newest) == [0, 0]
    assert write(newest, 4 * KIB) == ["ENOTSUP"]
