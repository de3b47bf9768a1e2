# SPDX-License-Identifier: GPL-2.0-or-later
"""Who holds the name `crypt`, and what stays as it was under the name `bcrypt`."""

import re

import pytest

from tests.target.crypt_name import PARAMETER, TO_DM_CRYPT, TO_US
from tests.target.tables import MIB, STOP, Table, create_all, in_background, mix

NO_DM_CRYPT = "[ ! -e /sys/module/dm_crypt ] || rmmod dm-crypt\n"


def holds_the_name(guest):
    held = guest.run(f"cat {PARAMETER}").out == "Y\n"
    listed = "\ncrypt " in "\n" + guest.run("dmsetup targets").out
    assert listed == (held or guest.run("test -e /sys/module/dm_crypt", check=False).code == 0)
    return held


def is_ours(guest, name):
    return "engine=" in guest.run(f"dmsetup status {name}").out


def test_the_name_is_taken_only_on_request(native):
    native.run(NO_DM_CRYPT + "modprobe dm-bcrypt")
    assert not holds_the_name(native)
    native.run(f"echo maybe >{PARAMETER}", code=1)
    native.run(f"echo 1 >{PARAMETER}; echo 1 >{PARAMETER}")
    assert holds_the_name(native)
    native.run("modprobe dm-crypt", code=1)
    native.run("rmmod dm-bcrypt; modprobe dm-bcrypt crypt=1")
    assert holds_the_name(native)
    native.run("rmmod dm-bcrypt; modprobe dm-crypt")


def test_a_name_that_dm_crypt_has_stays_with_it(native):
    table = Table(native.ram_disks()[0])
    native.run("modprobe dm-crypt; modprobe dm-bcrypt crypt=1")
    assert "dm-crypt already has the name" in native.dmesg()
    assert "busy" in native.run(f"echo 1 >{PARAMETER}", code=1).err
    assert not holds_the_name(native)
    native.run(f"echo 0 >{PARAMETER}\n" + table.create_both() + mix())
    assert not is_ours(native, "oracle")


def test_a_mapping_changes_hands_at_a_reload_under_io(stock612):
    """The name is given back while it is in use, which must not let the module go."""
    guest = stock612
    line = Table(guest.ram_disks()[0], "aes-xts-plain64", 64, MIB).line("crypt")
    reload = f"dmsetup reload ours --table '{line}'; dmsetup resume ours\n"
    out = guest.run(
        TO_US
        + create_all({"ours": line})
        + in_background(mix(oracle="-", requests=0, most=32 << 10))
        + TO_DM_CRYPT
        + "rmmod dm-bcrypt || echo held\ndmsetup status ours\n"
        + reload
        + "rmmod dm-bcrypt; dmsetup status ours\n"
        + STOP
    ).out.splitlines()
    assert out[0] == "held"
    assert "engine=aesni" in out[1]
    assert out[2].split()[2:] == ["crypt"]


def test_nothing_changes_under_our_own_name(native):
    table = Table(native.ram_disks()[0])
    native.run(TO_US + create_all({"ours": table.line(), "other": table.line("crypt")}))
    assert table.key_text not in native.run("dmsetup table --showkeys ours").out
    assert table.key_text in native.run("dmsetup table --showkeys other").out
    for refused in (table.but(cipher="aes-cbc-tcw", key=64), table.but(cipher="aes:2-cbc-plain")):
        native.run(refused.create("refused"), code=1)
    timed = table.but(options="key_timeout:5")
    native.run(create_all({"refused": timed.line("crypt")}), code=1)


@pytest.mark.slow
def test_the_audit_log_gets_dm_crypts_records(boot):
    guest = boot("6.12", append="audit=1")
    good = Table(guest.ram_disks()[0]).line("crypt")
    script = f"""
        dmsetup create one --table '{good}'; dmsetup remove one
        dmsetup create one --table '{good} 1 nonsense' || true
        """
    # Without auditd the records go to the kernel's log, at a limited rate.
    guest.run("echo 0 >/proc/sys/kernel/printk_ratelimit" + TO_DM_CRYPT + script + TO_US + script)
    guest.run("until [ $(dmesg | grep -c module=crypt) = 7 ]; do sleep 0.1; done")
    records = [line for line in guest.dmesg().splitlines() if "module=crypt" in line]
    shapes = [re.sub(r"^.*?type|\(.*?\)| p?pid=\d+|'(?!success).*?'", "", each) for each in records]
    # dm-crypt also records the removal of a table that it has refused.
    assert shapes[4:] == shapes[:3]
