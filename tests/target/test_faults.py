# SPDX-License-Identifier: GPL-2.0-or-later
"""Errors below the target reach the caller, and cost neither pages nor other sectors."""

import pytest

from tests.target.tables import MIB, STOP, Table, create_all, in_background, mix, scsi_disk, status

CIPHERS = ["aes-cbc-essiv:sha256", "capi:cbc(aes)-plain64"]

# A wipe waits for every request's reference, and a removal warns of any page still borrowed.
NOTHING_IS_LEFT = "dmsetup message ours 0 key wipe; dmsetup remove ours; rmmod dm-bcrypt"


@pytest.mark.parametrize("cipher", CIPHERS)
@pytest.mark.slow_on("6.1", "6.12")
def test_a_bad_stretch_fails_just_the_requests_that_touch_it(guest, cipher):
    (ram,) = guest.ram_disks()
    guest.run(
        f"dmsetup create holed <<<$'0 1000 linear {ram} 0\\n1000 1 error\\n"
        f"1001 1047 linear {ram} 1001'\n" + Table("/dev/mapper/holed", cipher, sectors=MIB).create()
    )
    failures = guest.run(
        """
        for range in '0 1000' '1000 1' '1001 1047' '0 2048'; do
            read -r first count <<<"$range"
            options="bs=$((count * 512)) count=1"
            dd if=/dev/zero of=/dev/mapper/ours $options oflag=direct,seek_bytes \\
                seek=$((first * 512)) || echo write $range
            dd if=/dev/mapper/ours of=/dev/null $options iflag=direct,skip_bytes \\
                skip=$((first * 512)) || echo read $range
        done
        """
    ).out.splitlines()
    assert failures == ["write 1000 1", "read 1000 1", "write 0 2048", "read 0 2048"]
    assert status(guest)["errors"] == 4
    guest.run(NOTHING_IS_LEFT)


@pytest.mark.slow_on("6.12", "newest")
def test_a_device_that_comes_and_goes(guest):
    disk = guest.disk()
    lines = {"flakey": f"0 {4 * MIB} flakey {disk} 0 1 1"}
    lines["ours"] = Table("/dev/mapper/flakey").line()
    guest.run("modprobe dm-flakey || true\n" + create_all(lines))
    counts = guest.run(
        in_background(mix(oracle="lossy", requests=0, depth=64))
        + """
        until [[ $(dmsetup status ours) =~ decrypted=[1-9].*errors=[1-9] ]]; do sleep 0.1; done
        sleep 2
        """
        + STOP
    )
    # No request is large enough to be split, so the two sides count the same errors.
    assert int(counts.out.split()[2]) == status(guest)["errors"] > 0
    guest.run(NOTHING_IS_LEFT)


def test_a_cipher_that_fails(stock612):
    """Key wrap is the one cipher that can: it refuses to decrypt what it did not make."""
    stock612.run(Table(stock612.ram_disks()[0], "capi:kw(aes)-plain64").create())
    read = stock612.run("dd if=/dev/mapper/ours bs=8K count=1 iflag=direct", code=1)
    assert "Input/output error" in read.err and not read.raw
    assert "the cipher failed at sector 0" in stock612.dmesg()
    assert (status(stock612)["errors"], status(stock612)["decrypted"]) == (1, 0)
    stock612.run(NOTHING_IS_LEFT)


@pytest.mark.slow_on("6.1", "6.12")
def test_a_failed_flush_is_reported(guest):
    disk = scsi_disk(guest)
    guest.run(Table(disk).create() + "sync /dev/mapper/ours")
    guest.run(f"echo offline >/sys/block/{disk[5:]}/device/state")
    assert "Input/output error" in guest.run("sync /dev/mapper/ours", code=1).err


@pytest.mark.slow_on("6.12", "newest")
def test_the_device_is_removed_under_load(stock):
    disk = scsi_disk(stock)
    counts = stock.run(
        Table(disk, sectors=16 * MIB).create()
        + in_background(mix(oracle="lossy", requests=0, depth=64))
        + f"""
        echo 1 >/sys/block/{disk[5:]}/device/delete
        until [[ $(dmsetup status ours) =~ errors=[1-9] ]]; do sleep 0.1; done
        """
        + STOP
    )
    assert int(counts.out.split()[2]) == status(stock)["errors"]
    stock.run(NOTHING_IS_LEFT)
