# SPDX-License-Identifier: GPL-2.0-or-later
"""The suites, in the order that they run. Each is a function from a lab to cells."""

from collections.abc import Callable
from dataclasses import dataclass

from ..lab import Lab
from ..results import Cells
from . import (
    arm64,
    backing,
    browser,
    emulated,
    engine,
    files,
    headline,
    luks,
    protection,
    reencrypt,
    userspace,
    workloads,
)


@dataclass(frozen=True)
class Suite:
    measure: Callable[[Lab], Cells]
    needs_module: bool  # the others get a lab on this machine, with no disk
    quick: bool  # whether --quick runs it unasked
    about: str
    ranks: bool = True  # whether its ratios count as wins and losses
    keeps_data: bool = False  # whether it must read back what it wrote


SUITES = {
    "headline": Suite(
        headline.measure,
        needs_module=True,
        quick=True,
        about="Direct I/O with 32 requests in flight for each job, sequential at 128 KiB and "
        "random at 4 KiB. 256-bit AES; CBC has ESSIV; sectors are 512 bytes unless marked 4K.",
    ),
    "copying": Suite(
        headline.with_copy,
        needs_module=True,
        keeps_data=True,
        quick=False,
        about="The same with one job, on a disk that keeps its data. In a guest that costs the "
        "CPU a copy.",
    ),
    "workloads": Suite(
        workloads.measure,
        needs_module=True,
        quick=True,
        about="Direct I/O on the mapping. Unless a row says otherwise: CBC-ESSIV with 256-bit "
        "AES, 512-byte sectors, one job, 32 requests in flight.",
    ),
    "backing": Suite(
        backing.measure,
        needs_module=True,
        keeps_data=True,
        quick=False,
        about="Sequential direct I/O of 128 KiB on the disk itself (LOOPDEV), on a filled file in "
        "ext4 on it (LOOPDD), and on a file that is all holes at the start of each turn.",
    ),
    "file-server": Suite(
        files.file_server,
        needs_module=True,
        keeps_data=True,
        quick=False,
        about="Random buffered I/O, 80% reads, on a file in ext4 that is three times the memory "
        "that its cgroup allows. A turn starts with a cold cache and ends with fsync.",
    ),
    "postmark": Suite(
        files.postmark,
        needs_module=True,
        keeps_data=True,
        quick=False,
        about="PostMark on a new ext4: 20,000 files, 200,000 transactions and 200 directories, "
        "split between the processes. The time includes unmounting. Most of its files are "
        "deleted before they are written back, so little of the work reaches the cipher.",
    ),
    "everyday": Suite(
        files.everyday,
        needs_module=True,
        keeps_data=True,
        quick=False,
        about="On ext4. Each timed step starts with a cold cache and includes unmounting. The "
        "source tree is /usr/include; the compile is of this project's engine and base library.",
    ),
    "protection": Suite(
        protection.measure,
        needs_module=True,
        keeps_data=True,
        quick=False,
        about="The headline's workloads on volumes that `bcryptsetup` opened: plain, with both key "
        "timeouts running, and with integrity at 512- and 4096-byte sectors.",
    ),
    "luks": Suite(
        luks.measure,
        needs_module=False,
        quick=False,
        about="The headline's ciphers and workloads with one job, on LUKS2 volumes that stock "
        "`cryptsetup open` mapped: on our module under the name `crypt`, and on dm-crypt. Our own "
        "table, under the name `bcrypt`, takes turns with them. Each stands on a dm-linear.",
    ),
    "engine": Suite(
        engine.measure,
        needs_module=False,
        quick=True,
        about="The AES engines alone, in userspace, on one core. ECB with the same instructions "
        "is their ceiling. OpenSSL's time includes setting an IV for each sector.",
    ),
    "userspace": Suite(
        userspace.measure,
        needs_module=False,
        quick=False,
        about="LUKS1 images in memory: CBC-ESSIV for export and import, and XTS for the servers, "
        "since nbdkit has no ESSIV. fio speaks NBD to nbdkit directly.",
    ),
    "reencrypt": Suite(
        reencrypt.measure,
        needs_module=False,
        quick=False,
        about="A new key for a file of 2 GiB, with the same cipher before and after, from the "
        "command's start to its end. cryptsetup has the best of three settings that survive a "
        "power cut, and then `--resilience none`, which does not. An open volume is idle, in a "
        "guest, and on dm-bcrypt for us and dm-crypt for cryptsetup. The rewrite is `dd`.",
    ),
    "browser": Suite(
        browser.measure,
        needs_module=False,
        quick=False,
        about="open-volume.html and a file of 256 MiB in ext4, with the container and the copy in "
        "memory. *Saving* lasts until the copy is complete: through its save dialog in Chromium, "
        "and as a download elsewhere. *Browser's writing* saves as many bytes that are already at "
        "hand, in the same way. *Decrypting* is the page's save with the bytes thrown away. "
        "*WebCrypto* is bare AES-256-CBC decryption in calls of 4 MiB, and *its best* the fastest "
        "of 256 KiB, 1 MiB and 4 MiB.",
        ranks=False,  # WebCrypto is a ceiling, and no rival
    ),
    "instructions": Suite(
        emulated.instructions,
        needs_module=False,
        quick=False,
        about="Debian's 6.12 for x86-64 and its newest kernel for arm64 under QEMU's `-icount`, "
        "one request at a time, from `dd` to a ramdisk. The x86 CPU has AES-NI and no VAES.",
        ranks=False,  # fewer instructions need not be faster
    ),
    "arm64": Suite(
        arm64.measure,
        needs_module=False,
        quick=False,
        about="The arm64 engine alone: AES-256 on 32 sectors of 512 bytes, IVs included. qemu-user "
        "traces the instructions, and `llvm-mca` estimates their cycles, with all data in the "
        "cache. No real arm64 CPU has run this engine.",
    ),
    "spread": Suite(
        emulated.spread,
        needs_module=False,
        quick=False,
        about="How many of two emulated CPUs one writer with a deep queue keeps busy, on Debian's "
        "6.12. Emulated AES is slow, so the cipher is the bottleneck.",
        ranks=False,  # busier is not faster
    ),
}
