# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the cipher runs: which requests are shared, and what happens to those that are gathered."""

import pytest

from tests.target.tables import MIB, Table, create_all, status

REQUESTS = 512


@pytest.mark.parametrize("backing", ["brd", "virtio"])
@pytest.mark.slow_on("6.1", "6.12")
def test_one_writer_spreads_over_cpus_only_with_a_deep_queue(stock, backing):
    """Under emulation the cipher is always the bottleneck. virtio-blk claims to rotate."""
    device = stock.ram_disks()[0] if backing == "brd" else stock.disk().path
    stock.run(Table(device, sectors=8 * MIB).create())

    def write(depth):
        """The writer stays on CPU 0. Returns the hand-overs, and CPU 1's share of system time."""
        handed_over = status(stock)["handed_over"]
        times = stock.run(
            f"""
            grep '^cpu[01]' /proc/stat
            taskset 1 bcrypt-stress flood /dev/mapper/ours {REQUESTS} {depth}
            grep '^cpu[01]' /proc/stat
            """
        ).out.splitlines()
        before0, before1, after0, after1 = (int(line.split()[3]) for line in times)
        share = (after1 - before1) / (after0 - before0 + after1 - before1)
        return status(stock)["handed_over"] - handed_over, share

    assert write(depth=1)[0] <= REQUESTS // 32
    # A busy host can keep the writer off its CPU through all the trials of one run.
    runs = (write(depth=32) for _ in range(10))
    assert any(handed_over > REQUESTS // 8 and share > 0.1 for handed_over, share in runs)


@pytest.mark.guests("6.1", "newest")
def test_shared_requests_keep_their_data(guest):
    """The mixed loads elsewhere have small reads, beside which two CPUs share nothing."""
    guest.run(Table(guest.disk().path, sectors=16 * MIB).create_both())
    fio = "taskset 1 fio --name=x --rw=randwrite --bs=128K --direct=1 --ioengine=libaio "
    fio += "--iodepth=32 --verify=crc32c --filename=/dev/mapper/"
    handed_over = 0
    for step in ("ours --do_verify=0", "ours --verify_only"):
        guest.run(fio + step)
        before, handed_over = handed_over, status(guest)["handed_over"]
        assert handed_over > before
    guest.run(fio + "oracle --verify_only")


@pytest.mark.guests("6.1", "newest", "arm64")
def test_small_reads_from_a_hard_interrupt_need_no_worker(guest):
    """They wait only for the soft interrupt, on each kernel's kind of it, and on arm64 too."""
    guest.run(
        Table(guest.disk().path).create()
        + "dd if=/dev/mapper/ours of=/dev/null bs=4K count=200 iflag=direct"
    )
    state = status(guest)
    assert (state["decrypted"], state["handed_over"]) == (200 * 8, 0)


def burst(requests, size, *names, last_from="-"):
    """Verified writes under one plug, dealt out to `names` in turn: see stress/burst.c."""
    devices = " ".join(f"/dev/mapper/{name} /dev/mapper/{name}-oracle" for name in names)
    return f"bcrypt-stress burst {requests} {size} {last_from} {devices}\n"


@pytest.mark.guests("native", "6.1", "newest", "arm64")
def test_writes_under_one_plug_keep_their_own_sectors_and_keys(guest):
    (ram,) = guest.ram_disks()
    cbc = Table(ram, sectors=2 * MIB, iv_offset=2**32 - 800)
    tables = {
        "cbc": cbc,
        "large": cbc.but(offset=2 * MIB, options="sector_size:4096"),
        "xts": cbc.but(offset=4 * MIB, cipher="aes-xts-plain64", key=64),
    }
    lines = {name: table.line() for name, table in tables.items()}
    lines |= {f"{name}-oracle": table.oracle_line() for name, table in tables.items()}
    runs = [(5, 512, "cbc"), (70, 1536, "cbc"), (70, 1536, "xts"), (43, 4096, "large")]
    runs += [(9, 12288, "large"), (50, 4096, *tables)]
    guest.run(create_all(lines) + "".join(burst(*run) for run in runs))


@pytest.mark.guests("native", "newest")
def test_gathered_writes_go_on_when_their_task_sleeps(guest):
    """The first writes wait in the plug while the task faults in the buffer of the last."""
    (ram,) = guest.ram_disks()
    guest.run(
        create_all({"slow": f"0 {MIB} delay {ram} {8 * MIB} 200"})
        + Table(ram).create_both("ours", "ours-oracle")
        + burst(4, 4096, "ours", last_from="/dev/mapper/slow")
    )
    assert status(guest)["handed_over"] == 3


def test_stacked_mappings_share_a_plug(native):
    """The lower one gets its writes from the upper one's callback."""
    (ram,) = native.ram_disks()
    lower, upper = Table(ram), Table("/dev/mapper/lower", key=16)
    native.run(
        lower.create_both("lower", "lower-oracle")
        + upper.create("upper")
        + create_all({"upper-oracle": upper.but(device="/dev/mapper/lower-oracle").oracle_line()})
        + burst(101, 1024, "upper")
    )


def test_gathered_writes_do_not_hide_a_raid_below_from_the_scheduler(stock61):
    """The RAID is on the plug first. With 41 writes, those that are left to the plug's end are
    the first to find none of the RAID's stripes free."""
    disks = stock61.ram_disks(3)
    members = " ".join(f"- {disk}" for disk in disks)
    raid = f"0 {16 * MIB} raid raid5_ls 4 64 nosync stripe_cache 32 3 {members}"
    stock61.run(
        create_all({"raid": raid})
        + "ln -s raid /dev/mapper/raid-oracle\n"
        + Table("/dev/mapper/raid").create_both("ours", "ours-oracle")
        + burst(41, 4096, "raid", "ours", "ours")
        + "rm /dev/mapper/raid-oracle"
    )


def test_a_worker_takes_gathered_writes_that_another_callback_holds_up(newest):
    """The plug's first callback sleeps, because its device takes one request at a time."""
    (ram,) = newest.ram_disks()
    slow = "irqmode=2 completion_nsec=400000000 hw_queue_depth=1 memory_backed=1 no_sched=1 gb=1"
    newest.run(
        f"modprobe null_blk {slow}\n"
        + Table("/dev/nullb0").create_both("slow", "slow-oracle")
        + Table(ram).create_both("ours", "ours-oracle")
        + burst(3, 4096, "slow", "ours")
    )
    assert status(newest)["handed_over"] == 1
