# SPDX-License-Identifier: GPL-2.0-or-later
"""A volume opens when our module, or udev, lets us down."""

import pytest

WITHOUT_MODULE = """
mkdir -p /run/modprobe.d; echo "install dm-bcrypt {}" >/run/modprobe.d/refuse.conf
trap 'rm /run/modprobe.d/refuse.conf' EXIT
"""
UDEV = """
unset DM_DISABLE_UDEV; /lib/systemd/systemd-udevd --daemon 2>/dev/null
trap 'rm -rf /run/udev /dev/disk' EXIT
"""


@pytest.mark.parametrize(
    ("modprobe", "remedy"),
    [
        ("/bin/false", "/etc/modprobe.d"),
        ("modprobe -i dm-bcrypt engine=abacus", "could not insert"),
    ],
)
def test_without_the_module_dm_crypt_serves(stock612, machine, modprobe, remedy):
    sh = machine(stock612)
    sh(
        """
        make --size 1M vault; unlock vault data; head -c 1M /dev/urandom >clear
        cat clear >/dev/mapper/data; bcryptsetup close data; rmmod dm_bcrypt
        """
    )
    refuse = WITHOUT_MODULE.format(modprobe)
    assert remedy in sh(refuse + "unlock --backend bcrypt vault data", code=1).err
    warning = sh(refuse + "unlock vault data; cmp clear /dev/mapper/data").err
    assert "using the crypt back end" in warning and remedy in warning
    assert sh.status("data")["backend"] == "crypt"


@pytest.mark.parametrize(
    ("option", "remedy"),
    [("module_blacklist=dm_bcrypt", "mokutil"), ("dm_bcrypt.engine=abacus", "does not load")],
)
def test_the_kernels_reason_for_refusing_the_module_decides_the_advice(boot, option, remedy):
    result = boot("native", append=option).run(
        """
        printf secret >key; bcryptsetup format -d key --pbkdf-force-iterations 1000 --size 1M vault
        bcryptsetup open -d key vault data
        """
    )
    assert "using the crypt back end" in result.err and remedy in result.err


def test_a_zoned_device_goes_to_dm_crypt(stock612, machine):
    sh = machine(stock612)
    sh("modprobe null_blk zoned=1 zone_size=1 gb=1; head -c 32 /dev/urandom >volume-key")
    plain = "--type plain -c aes-cbc-essiv:sha256 -s 256 --volume-key-file volume-key"
    warning = sh(f"bcryptsetup open {plain} /dev/nullb0 data").err
    assert "does not support zoned devices" in warning
    assert sh.status("data")["backend"] == "crypt"
    sh("bcryptsetup close data; rmmod null_blk")


def test_dm_crypt_is_not_given_an_iv_method_that_it_lacks(sh):
    sh("make --size 1M -c aes-cbc-encblkno1 vault")
    assert "encblkno1" in sh("unlock --backend crypt vault data", code=1).err
    sh("unlock vault data")


def test_with_udev(stock612, machine):
    done = machine(stock612)(
        UDEV
        + """
        make --size 1M vault
        for _ in 1 2; do
            unlock vault data; [ -L /dev/mapper/data ]; [ -b /dev/mapper/data ]
            echo x >/dev/mapper/data
            bcryptsetup close data; [ ! -L /dev/mapper/data ]
        done
        unlock vault data; exec 7</dev/mapper/data; bcryptsetup close --deferred data
        udevadm settle; [ -b /dev/mapper/data ]; exec 7<&-; await '[ ! -L /dev/mapper/data ]'
        tail -n +2 /proc/sysvipc/sem
        """
    )
    assert (done.out, done.err) == ("", "")


def test_a_stuck_udev_is_not_waited_for_for_ever(stock612, machine):
    done = machine(stock612)(
        UDEV
        + """
        make --size 1M --integrity hmac-sha256 vault; udevadm control --stop-exec-queue
        unlock vault data; [ -b /dev/mapper/data ]
        tail -n +2 /proc/sysvipc/sem
        """
    )
    assert "udev did not answer" in done.err and done.out == ""
