# SPDX-License-Identifier: GPL-2.0-or-later
"""Suspending, reloading and removing under I/O, and what a mapping costs."""

import re

import pytest

from tests.target.tables import MIB, STOP, Table, create_all, in_background, mix, scaled, status


def memory_in_use(guest):
    """KiB outside processes, caches and free lists: what a leak in the kernel would grow."""
    report = guest.run(
        "echo 3 >/proc/sys/vm/drop_caches; echo 1 >/proc/sys/vm/stat_refresh || true\n"
        "cat /proc/meminfo /proc/zoneinfo"
    ).out
    size = {name: int(kib) for name, kib in re.findall(r"(?m)^(\S+): +(\d+) kB", report)}
    per_cpu_free = 4 * sum(map(int, re.findall(r"(?m)^ +count: +(\d+)", report)))
    elsewhere = ("MemFree", "Active", "Inactive", "Unevictable", "SReclaimable")
    return size["MemTotal"] - per_cpu_free - sum(size[name] for name in elsewhere)


def rescuers(guest):
    """Each queue has a thread named after it. Pooled workers only show what they last ran."""
    names = guest.run("cat /proc/[0-9]*/comm || true").out
    return re.findall(r"(?m)^(?:kworker/R-)?bcry.*", names)


@pytest.mark.slow_on("6.12", "newest")
def test_suspend_resume_and_reload_under_io(guest):
    table = Table(guest.disk().path)
    api = table.but(cipher="capi:cbc(aes)-essiv:sha256")
    guest.run(
        table.create_both()
        + in_background(mix(requests=0, depth=64, most=1 << 20))
        + f"""
        for flags in '' --noflush; do
            dmsetup suspend $flags ours; dmsetup resume ours
            for line in '{api.line()}' '{table.oracle_line()}' '{table.line()}'; do
                dmsetup reload ours --table "$line"; dmsetup resume $flags ours
            done
        done
        """
        + STOP
    )


@pytest.mark.slow
def test_a_thousand_cycles_and_an_unload_leak_nothing(stock):
    disk = stock.disk().path
    ciphers = ["aes-cbc-essiv:sha256", "aes-xts-plain64", "capi:cbc(aes)-eboiv", "aes-cbc-plain"]
    tables = [Table(disk, name, 32, 256, offset=i * MIB) for i, name in enumerate(ciphers)]
    stock.run(create_all({f"oracle{i}": table.oracle_line() for i, table in enumerate(tables)}))

    def churn(cycles):
        script = "modprobe dm-bcrypt\n"
        for i, table in enumerate(tables):
            script += (
                f"bcrypt-stress churn ours{i} '{table.sectors} {table.params}' "
                f"/dev/mapper/oracle{i} {cycles // len(tables)} & jobs+=($!)\n"
            )
        stock.run(
            script + 'for job in "${jobs[@]}"; do wait $job; done; rmmod dm-bcrypt', timeout=3000
        )
        return memory_in_use(stock)

    stock.run(tables[0].create())
    assert len(rescuers(stock)) == 3
    stock.run("dmsetup remove ours")
    before = churn(8)
    after = churn(scaled(1000))
    assert not rescuers(stock)
    # One page for each of the 2,000 tables would be 8,000 KiB.
    if stock.kernel.name != "debug":  # KASAN holds freed memory back, and kmemleak looks instead
        assert after - before < 4000


def test_an_idle_mapping_holds_less_than_1_5_mib(native):
    """Also after a burst of writes, for which it borrows pages."""
    (ram,) = native.ram_disks()
    slow = Table("/dev/mapper/slow")
    native.run(create_all({"slow": f"0 {4 * MIB} delay {ram} 0 20"}) + "modprobe dm-bcrypt")
    native.run("dd if=/dev/zero of=/dev/mapper/slow bs=4M count=1 oflag=direct")
    before = memory_in_use(native)

    def held():
        return (memory_in_use(native) - before) / 16

    native.run(create_all({f"ours{i}": slow.line() for i in range(16)}))
    assert 1024 <= held() < 1536
    native.run(
        "for m in /dev/mapper/ours*; do dd if=/dev/zero of=$m bs=4M count=1 oflag=direct; done"
    )
    assert any(native.run("sleep 0.5") and held() < 1536 for _ in range(60))


def test_ciphertext_in_flight_is_bounded(native):
    """With the device below stalled, encryption stops at the bound and goes on afterwards."""
    (ram,) = native.ram_disks(mib=128)
    table = Table("/dev/mapper/stalled", sectors=128 * MIB)
    native.run(create_all({"stalled": f"0 {128 * MIB} linear {ram} 0", "ours": table.line()}))
    native.run(
        """
        head -c 100M /dev/urandom >data
        dmsetup suspend stalled
        dd if=data of=/dev/mapper/ours bs=100M oflag=direct 2>/dev/null && touch done &
        until [[ $(dmsetup status ours) =~ pool_waits=[1-9][0-9] ]]; do sleep 0.1; done
        """
    )
    memory_mib = int(native.run("grep MemTotal /proc/meminfo").out.split()[1]) / 1024
    bound = 1 + min(60, memory_mib / 64)
    assert bound - 1 < status(native)["encrypted"] / MIB <= bound
    native.run(
        """
        dmsetup resume stalled
        until [ -e done ]; do sleep 0.1; done
        cmp -n 100M data /dev/mapper/ours
        """
    )


def test_the_guests_have_two_cpus(stock):
    """Otherwise the tests here would miss most races."""
    assert stock.run("nproc").out == "2\n"


def test_the_guests_check_what_the_module_allocates(stock):
    """Otherwise the tests here would miss an overrun or a use after free."""
    stock.run(Table(stock.ram_disks()[0]).create())
    if stock.kernel.name == "debug":
        stock.run("test -e /sys/module/kmemleak; grep -q kasan_report /proc/kallsyms")
    else:
        flags = stock.run("cat /sys/kernel/slab/{kmalloc-1k,bio-*}/{poison,red_zone}").out
        assert set(flags.split()) == {"1"}
