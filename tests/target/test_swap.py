# SPDX-License-Identifier: GPL-2.0-or-later
"""Swap is the hard case: the target must write pages out when there are none to be had."""

import re

import pytest

from tests.target.crypt_name import TO_US
from tests.target.tables import MIB, Table, create_all, mix, status

MEMORY = 256


@pytest.mark.slow_on("6.1", "6.12")
def test_twice_the_memory_goes_through_beside_large_writes(boot, stock_name):
    swap_through(boot(stock_name, memory=MEMORY), "bcrypt", "aes-cbc-essiv:sha256", 16)


@pytest.mark.slow
def test_the_same_in_one_of_dm_crypts_rare_modes(boot):
    guest = boot("newest", memory=MEMORY)
    guest.run(TO_US)
    swap_through(guest, "crypt", "aes:2-cbc-plain64", 32)


def swap_through(guest, target, cipher, key):
    disk, swap, data = guest.disk(), 1000 * MIB, 18 * MIB
    # One target carries both. The large writes linger below it, and so empty its pool.
    guest.run(
        f"dmsetup create lower <<<$'0 {swap} linear {disk} 0\\n"
        f"{swap} {data} delay {disk} {swap} 0 {disk} {swap} 700'\n"
        + create_all(
            {
                "ours": Table("/dev/mapper/lower", cipher, key, swap + data).line(target),
                "swap": f"0 {swap} linear /dev/mapper/ours 0",
                "data": f"0 {data} linear /dev/mapper/ours {swap}",
            }
        )
        + "mkswap -q /dev/mapper/swap; swapon /dev/mapper/swap\n"
        # Interrupts are slow under emulation, so read ahead more.
        + "echo 6 >/proc/sys/vm/page-cluster; echo 0 >/sys/kernel/mm/swap/vma_ra_enabled"
    )
    counters = guest.run(
        f"""
        bcrypt-stress hog {guest.memory + MEMORY + 16} & hog=$!
        until grep -q '^pswpout [1-9]' /proc/vmstat; do sleep 0.5; done
        {mix("data", "-", requests=40, depth=4, most=16 << 20)}
        wait $hog
        cat /proc/vmstat
        """,
        timeout=3000,
    ).out
    vmstat = {name: int(count) for name, count in re.findall(r"(?m)^(\w+) (\d+)$", counters)}
    assert vmstat["pswpout"] / 256 >= 2 * MEMORY
    assert vmstat["oom_kill"] == 0
    # New kernels allocate swap's own tables while they reclaim, and carry on if that fails.
    for report in guest.dmesg().split("page allocation failure")[1:]:
        assert "swap_cluster_alloc_table" in report.split("</TASK>")[0], report
    state = status(guest)
    assert state["pool_waits"] > 0
    assert state["errors"] == 0
