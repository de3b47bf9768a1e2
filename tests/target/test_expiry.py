# SPDX-License-Identifier: GPL-2.0-or-later
"""Wiping the key, by message or by timeout, and giving it back."""

import random
import re

import pytest

from tests.target.tables import (
    MIB,
    STOP,
    Table,
    create_all,
    in_background,
    make_key,
    mix,
    scaled,
    scsi_disk,
    status,
    until_status,
)

KEY = make_key(32).hex()
WIPE = "dmsetup message ours 0 key wipe\n"
SET = f"dmsetup message ours 0 key set {KEY}\n"
READ = "dd if=/dev/mapper/ours of=/dev/null count=1 iflag=direct\n"
DATA = random.Random(1).randbytes(1 << 20)


def start_writer(guest):
    """Start writing DATA to the locked mapping, and wait until the write is asleep in it."""
    (guest.shared / "data").write_bytes(DATA)
    guest.run(
        f"""
        {{ dd if={guest.shared}/data of=/dev/mapper/ours bs=1M oflag=direct || code=$?
           echo ${{code:-0}} >code; }} &>/dev/null &
        until grep -qs '^State:.D' /proc/$(pidof dd)/status &&
            [ /proc/$(pidof dd)/fd/1 -ef /dev/mapper/ours ] &&
            grep -q '^pos:.[1-9]' /proc/$(pidof dd)/fdinfo/0
        do sleep 0.1; done
        """
    )


def writers_verdict(guest):
    return int(guest.run("until [ -s code ]; do sleep 0.1; done; cat code").out)


def untouched(guest):
    return guest.run("dd if=/dev/ram0 bs=1M count=1 iflag=direct").raw == bytes(1 << 20)


def written(guest):
    return guest.run("dd if=/dev/mapper/oracle bs=1M count=1 iflag=direct").raw == DATA


@pytest.mark.parametrize("cipher", ["aes-cbc-essiv:sha256", "capi:cbc(aes)-eboiv"])
@pytest.mark.slow_on("6.1", "6.12")
def test_a_writer_sleeps_through_a_wipe_and_only_the_same_key_wakes_it(guest, cipher):
    guest.run(Table(guest.ram_disks()[0], cipher).create_both() + WIPE + WIPE)
    start_writer(guest)
    for wrong in (make_key(32, seed=1).hex(), KEY[:32], KEY + "00", "-"):
        refusal = guest.run(f"dmsetup message ours 0 key set {wrong}", code=1)
        assert "Key was rejected" in refusal.err
    assert status(guest)["state"] == "locked"
    assert untouched(guest)

    guest.run("keyctl padd logon test:key @u", stdin=make_key(32))
    guest.run("dmsetup message ours 0 key set :32:logon:test:key")
    assert writers_verdict(guest) == 0
    assert written(guest)
    assert status(guest)["state"] == "active"


@pytest.mark.slow_on("6.12", "newest")
def test_a_writer_sleeps_through_an_expiry_which_raises_an_event(guest):
    guest.run(
        Table(guest.ram_disks()[0], options="key_timeout:1").create_both()
        + f"""
        dmsetup wait ours 0
        {in_background(mix(requests=0, depth=8))}
        for round in 1 2; do
            [[ $(dmsetup status ours) = *state=locked* ]]
            {SET}
            dmsetup wait ours $round
        done
        kill $mixer
        while kill -0 $mixer 2>/dev/null; do {SET.strip()}; sleep 0.1; done
        wait $mixer
        """
    )


def test_malformed_messages_change_nothing(native):
    native.run(Table(native.ram_disks()[0]).create())
    for message in (
        "key",
        "wipe",
        "key wipe now",
        "key set",
        "key set xyz",
        "key set :32:logon:a:b",
        r"key set ':32:user:a\ b'",
    ):
        native.run(f"dmsetup message ours 0 {message}", code=1)
    assert "Key description contains white space" in native.dmesg()
    assert status(native)["state"] == "active"


def test_the_time_left_is_shown_and_key_set_restarts_it(native):
    native.run(Table(native.ram_disks()[0], options="key_timeout:1000 idle_timeout:500").create())
    native.run(until_status("idle_left=49[0-7]"))
    before = status(native)
    assert before["key_left"] - before["idle_left"] in (499, 500, 501)
    native.run(READ)
    used = status(native)
    assert used["key_left"] <= before["key_left"]
    assert used["key_left"] - used["idle_left"] <= 498
    native.run(SET)
    keyed = status(native)
    assert keyed["key_left"] - keyed["idle_left"] in (499, 500, 501)
    native.run(WIPE)
    assert not {"key_left", "idle_left"} & status(native).keys()


def test_use_puts_off_the_idle_timeout(native):
    native.run(
        Table(native.ram_disks()[0], options="idle_timeout:3 on_timeout:fail").create()
        + in_background(mix(oracle="-", requests=0, depth=1))
        + "sleep 4\n"
        + STOP
        + until_status("state=locked")
    )


@pytest.mark.slow_on("6.1", "6.12")
def test_on_timeout_fail(guest):
    table = Table(guest.ram_disks()[0], options="on_timeout:fail")
    guest.run(table.create() + WIPE)
    assert "Input/output error" in guest.run(READ, code=1).err
    guest.run("dd if=/dev/zero of=/dev/mapper/ours count=1 oflag=direct", code=1)
    assert untouched(guest)
    assert status(guest)["errors"] == 2
    guest.run("sync /dev/mapper/ours\n" + SET + READ)


def test_a_locked_mapping_lets_no_discard_through(native):
    disk = scsi_disk(native, "lbpu=1")
    table = Table(disk, options="on_timeout:fail allow_discards")
    native.run(table.create() + "dd of=/dev/mapper/ours conv=fsync\n" + WIPE, stdin=b"kept")
    assert "Input/output error" in native.run("blkdiscard -f /dev/mapper/ours", code=1).err
    assert native.run(SET + "dd if=/dev/mapper/ours count=1 iflag=direct").raw.startswith(b"kept")


@pytest.mark.slow_on("6.12", "newest")
def test_max_sleep_fails_each_request_after_its_own_wait(guest):
    guest.run(Table(guest.ram_disks()[0], options="max_sleep:2").create() + WIPE)
    waits = guest.run(
        f"""
        fail() {{
            local start=$EPOCHREALTIME
            {READ.strip()} || echo $start $EPOCHREALTIME
        }}
        fail & sleep 1; fail; wait
        """
    ).out.splitlines()
    assert [float(wait.split()[1]) - float(wait.split()[0]) >= 2 for wait in waits] == [True] * 2
    guest.run(SET + READ)


@pytest.mark.slow_on("6.1", "6.12")
def test_held_writes_survive_a_noflush_suspend_and_a_reload(guest):
    table = Table(guest.ram_disks()[0])
    guest.run(table.create_both() + WIPE)
    start_writer(guest)
    guest.run("dmsetup suspend --noflush --nolockfs ours; dmsetup resume ours")
    assert status(guest)["state"] == "locked"
    assert untouched(guest)
    guest.run(f"dmsetup reload ours --table '{table.line()}'")
    guest.run("dmsetup resume --noflush --nolockfs ours")
    assert writers_verdict(guest) == 0
    assert written(guest)


def test_a_flushing_suspend_waits_for_the_key_and_loses_nothing(native):
    native.run(Table(native.ram_disks()[0]).create_both() + WIPE)
    start_writer(native)
    native.run("timeout 1 dmsetup suspend --nolockfs ours", code=124)
    native.run(f"dmsetup suspend --nolockfs ours & sleep 0.5\n{SET}wait $!")
    assert writers_verdict(native) == 0
    assert written(native)


def test_the_messages_work_while_suspended(native):
    native.run(Table(native.ram_disks()[0]).create_both() + "dmsetup suspend ours\n" + WIPE)
    assert status(native)["state"] == "locked"
    native.run(SET + "dmsetup resume ours\n" + mix(requests=20))


@pytest.mark.slow_on("6.12", "newest")
def test_a_locked_mapping_can_be_removed(guest):
    table = Table(guest.ram_disks()[0])
    guest.run(table.create() + WIPE + "dmsetup remove ours\n" + table.create() + WIPE)
    start_writer(guest)
    guest.run("dmsetup wipe_table --noflush --nolockfs ours")
    assert writers_verdict(guest) == 1
    guest.run("dmsetup remove ours")
    assert untouched(guest)


def test_a_wipe_waits_for_requests_in_flight(native):
    (ram,) = native.ram_disks()
    table = Table("/dev/mapper/stalled")
    native.run(create_all({"stalled": f"0 {4 * MIB} linear {ram} 0", "ours": table.line()}))
    first = native.run(
        f"""
        echo -n cleartext | dd of=/dev/mapper/ours conv=fsync
        dmsetup suspend stalled
        dd if=/dev/mapper/ours count=1 iflag=direct & reader=$!
        until grep -q '^ *1 ' /sys/block/dm-1/inflight; do sleep 0.1; done
        {WIPE.strip()} & wipe=$!
        sleep 0.5
        [[ $(dmsetup status ours) = *state=active* ]]
        kill -0 $wipe
        dmsetup resume stalled
        wait $reader; wait $wipe
        """
    ).raw
    assert first.startswith(b"cleartext")
    assert status(native)["state"] == "locked"


@pytest.mark.guests("native", "6.12", "newest")
@pytest.mark.slow_on("6.12")
def test_a_stalled_device_does_not_keep_the_key_alive(guest):
    """A read is below, one write has its pages and another waits for some, when the key goes."""
    (ram,) = guest.ram_disks()
    table = Table("/dev/mapper/stalled", sectors=64 * MIB)
    size = 44 if guest.kernel.name in ("native", "debug") else 24  # past the bound on ciphertext
    guest.run(
        create_all({"stalled": f"0 {64 * MIB} linear {ram} 0", "ours": table.line()})
        + f"""
        echo -n cleartext | dd of=/dev/mapper/ours bs=1M seek=60 conv=fsync
        head -c {size}M <(yes) >data
        dmsetup suspend stalled
        dd if=/dev/mapper/ours of=read bs=512 skip={60 * MIB} count=1 iflag=direct & reader=$!
        until grep -q '^ *1 ' /sys/block/dm-1/inflight; do sleep 0.1; done
        dd if=data of=/dev/mapper/ours bs={size}M oflag=direct & writer=$!
        {until_status("pool_waits=[1-9]")}
        {WIPE}
        [[ $(dmsetup status ours) = *state=locked* ]]
        dmsetup resume stalled
        sleep 1
        kill -0 $reader; kill -0 $writer
        {SET}
        wait $reader; wait $writer
        grep -q ^cleartext read
        dd if=/dev/mapper/ours bs={size}M count=1 iflag=direct | cmp data
        {WIPE}
        """
    )
    assert guest.dmesg().count("the device below is not answering") == 1


def test_requests_that_miss_the_key_fail_or_move_to_the_next_table(native):
    """Two mappings, so that one wait for the stalled device serves both outcomes."""
    (ram,) = native.ram_disks()
    table = Table("/dev/mapper/stalled", "capi:cbc(aes)-plain64")
    lines = {"stalled": f"0 {4 * MIB} linear {ram} 0", "ours": table.line()}
    lines["failing"] = table.but(options="on_timeout:fail").line()
    native.run(
        create_all(lines)
        + f"""
        echo -n cleartext | dd of=/dev/mapper/ours conv=fsync
        dmsetup suspend stalled
        dd if=/dev/mapper/ours of=read count=1 iflag=direct & moved=$!
        dd if=/dev/mapper/failing of=unread count=1 iflag=direct & failed=$!
        until cat /sys/block/dm-[12]/inflight | grep -c '^ *1 ' | grep -q 2; do sleep 0.1; done
        dmsetup message failing 0 key wipe & wipe=$!
        {WIPE}
        wait $wipe
        dmsetup reload ours --table '{table.but(device=ram).line()}'
        dmsetup resume --noflush --nolockfs ours & swap=$!
        sleep 0.5
        dmsetup resume stalled
        wait $swap; wait $moved
        grep -q ^cleartext read
        if wait $failed || [ -s unread ]; then exit 1; fi
        """
    )
    assert status(native, "failing")["errors"] == 1


def test_a_blocked_submission_does_not_keep_an_asynchronous_drivers_key_alive(native):
    """The loop device runs out of tags, so the encrypt queue sleeps with jobs still to finish."""
    (ram,) = native.ram_disks()
    table = Table("/dev/loop0", "capi:cryptd(cbc(blowfish-generic))-plain64")
    native.run(
        create_all({"stalled": f"0 {4 * MIB} linear {ram} 0"})
        + f"""
        losetup --direct-io=on /dev/loop0 /dev/mapper/stalled
        echo 4 >/sys/block/loop0/queue/nr_requests
        echo 2 >/sys/block/loop0/queue/nomerges
        {table.create_both()}
        head -c 4M <(yes) >data
        dmsetup suspend stalled
        dd if=data of=/dev/mapper/ours bs=4M oflag=direct & writer=$!
        until grep -q ' [1-9][0-9]*$' /sys/block/loop0/inflight; do sleep 0.1; done
        {WIPE}
        dmsetup resume stalled
        {SET}
        wait $writer
        dd if=/dev/mapper/oracle bs=4M iflag=direct | cmp data
        """,
        timeout=120,
    )


@pytest.mark.parametrize(("cause", "mappings", "rounds"), [("timer", 16, 8), ("message", 4, 72)])
@pytest.mark.slow_on("6.1", "6.12", "message")
def test_expiry_races_with_io_reload_and_removal(stock, cause, mappings, rounds):
    """After each round, dm-crypt checks every sector: see stress/lifecycle.c."""
    disk, lines, script = stock.disk().path, {}, ""
    ciphers = ["aes-cbc-essiv:sha256", "aes-xts-plain64", "capi:cbc(aes)-plain64"]
    for i in range(mappings):
        options = ("key_timeout:1", "idle_timeout:1 key_timeout:1")[i % 2] * (cause == "timer")
        table = Table(disk, ciphers[i % 3], 32, 256, offset=i * MIB, options=options)
        lines[f"oracle{i}"] = table.oracle_line()
        script += (
            f"bcrypt-stress race ours{i} '{table.sectors} {table.params}' /dev/mapper/oracle{i} "
            f"{scaled(rounds)} {KEY} {cause} & jobs+=($!)\n"
        )
    lockings = stock.run(
        "modprobe dm-bcrypt\n"
        + create_all(lines)
        + script
        + 'for job in "${jobs[@]}"; do wait $job; done',
        timeout=3000,
    ).out.split()
    # A quarter of the rounds race a removal, and a timer can lose to a reload or a new key.
    share = 0.7 if cause == "message" else 0.1
    assert sum(map(int, lockings)) >= share * mappings * scaled(rounds)


def test_the_timer_is_on_the_clock_that_counts_system_sleep(stock):
    """The guests do not wake from a real suspend, so this asks the kernel where the timer is."""
    stock.run(Table(stock.ram_disks()[0], options="key_timeout:1000").create())
    clocks = stock.run("cat /proc/timer_list").out.split(" clock ")
    (ours,) = (clock for clock in clocks if "expiry_due" in clock)
    assert re.search(r"\.index: +2\n", ours)  # HRTIMER_BASE_BOOTTIME
