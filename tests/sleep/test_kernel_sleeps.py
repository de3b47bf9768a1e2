# SPDX-License-Identifier: GPL-2.0-or-later
"""The kernel's own sync and freezer, with programs that keep using the volume.

A guest's files come through 9p, which survives no sleep, so pm_test turns back after the freezer.
test_systemd_sleep.py goes all the way.
"""

import pytest

from tests.sleep.kernel_log import LOUD, QUIET, faults
from tests.sleep.key_search import KeySearch

pytestmark = pytest.mark.lengthy

# The other guests poison what is freed, which would hide a missing wipe.
PLAIN_MEMORY = "slub_debug=- init_on_alloc=0 init_on_free=0"
SET_UP = """
    mount -t cgroup2 none /sys/fs/cgroup; mkdir /sys/fs/cgroup/{busy,idle,paused}
    echo freezer >/sys/power/pm_test; echo 0 >/sys/module/suspend/parameters/pm_test_delay
    mkfs.ext4 -q -E lazy_itable_init=0 /dev/mapper/$top 16M; mkdir mnt; mount /dev/mapper/$top mnt
    (
        echo 0 >/sys/fs/cgroup/busy/cgroup.procs; exec 3>>mnt/numbers
        for ((n = 1; ; n++)); do echo $n >&3; read -r <mnt/numbers; echo $n >>told; sleep 0.1; done
    ) &
    for group in idle paused; do
        (echo 0 >/sys/fs/cgroup/$group/cgroup.procs; exec sleep inf) &
    done
    echo 1 >/sys/fs/cgroup/paused/cgroup.freeze; await '[ -s told ]'
"""
SUSPEND = f"{QUIET}echo freeze >/sys/power/state\n{LOUD}"
HIBERNATE = f"{QUIET}echo disk >/sys/power/state\n{LOUD}"


def frozen(sh):
    return sh("cd /sys/fs/cgroup; grep -l 1 */cgroup.freeze").out.replace("/cgroup.freeze", "")


@pytest.fixture
def sleeper(boot, stock_name):
    guest = boot(stock_name, memory=192, append=PLAIN_MEMORY)
    yield guest
    assert faults(guest.run("dmesg").out) == []


@pytest.mark.slow_on("6.1", "6.12")
def test_it_sleeps_twice_without_the_key_and_loses_nothing(sleeper, shell_of):
    sh, disk = shell_of(sleeper), sleeper.disk()
    key = KeySearch(disk.image)
    sh(f"blockdev --flushbufs {disk}; unlock {disk} data; top=data {SET_UP}")
    assert key.is_in(sleeper.dump_memory())

    sh("before;" + SUSPEND)
    assert frozen(sh).split() == ["busy", "idle", "paused"]
    assert not key.is_in(sleeper.dump_memory())

    sh("after; await 'question data'; grep 1 /sys/power/sync_on_suspend")
    assert frozen(sh).split() == ["busy", "paused"]
    sh(f"before; {SUSPEND} after; answer data secret; unlocker_ends")
    assert frozen(sh).split() == ["paused"]
    sh(
        """
        count=$(($(wc -l <told) + 2)); await "grep -qx $count told"
        cmp <(seq $count) <(head -n $count mnt/numbers)
        """
    )


@pytest.mark.slow
def test_dm_crypt_under_a_device_that_is_written_while_locked(sleeper, shell_of):
    """A device higher up still takes writes into its cache, which no sync can finish."""
    sh, disk = shell_of(sleeper), sleeper.disk()
    key = KeySearch(disk.image)
    sh(
        f"""
        blockdev --flushbufs {disk}; unlock --backend crypt {disk} data
        dmsetup create lv --table '0 32768 linear /dev/mapper/data 0'; top=lv {SET_UP}
        """
    )
    assert key.is_in(sleeper.dump_memory())
    sh(f"before hibernate; {HIBERNATE}")
    assert not key.is_in(sleeper.dump_memory())
    sh("after; exec 3>/dev/mapper/lv; dd if=/dev/zero bs=4K seek=4095 count=1 >&3")
    sh(f"before; {SUSPEND} after")
    assert "it would wait to write" in sh("before hibernate", code=1).err
    sh("answer data secret; unlocker_ends")
    assert frozen(sh).split() == ["paused"]


@pytest.mark.slow
def test_a_program_that_waits_for_the_locked_volume_is_named(boot, shell_of):
    guest = boot("newest")
    sh = shell_of(guest)
    said = sh(
        f"""
        make vault; unlock vault data; top=data {SET_UP}
        before; after; mkdir /sys/fs/cgroup/late
        (
            echo 0 >/sys/fs/cgroup/late/cgroup.procs
            exec dd if=/dev/mapper/data of=/dev/null count=1 iflag=direct
        ) &
        await "grep -q '(dd) D' /proc/$!/stat"
        before; after; answer data secret; wait $!
        """
    ).err
    assert "a program in /sys/fs/cgroup/late does not stop" in said
