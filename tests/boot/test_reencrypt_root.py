# SPDX-License-Identifier: GPL-2.0-or-later
"""A running system re-encrypts its own root, loses power, and boots from what that left."""

import json
import shlex

import pytest

from tests.boot import disks
from tests.boot.machine import Machine

pytestmark = [pytest.mark.lengthy, pytest.mark.slow]

XTS = "aes-xts-plain64"
# The watcher hears every event that udev has handled.
WATCH = """
    udevadm settle
    printf 'root secret' >/run/key
    systemd-run --quiet --unit=watcher -p StandardOutput=file:/run/events \
        udevadm monitor --udev --property --subsystem-match=block
    until grep -qs 'UDEV - ' /run/events; do sleep 1; done
"""
# The serial line is slow, so only the lines that matter cross it. The last may be incomplete.
EVENTS = r"""
    awk -v RS= -F '\n' '{
        if (last) print last
        last = ""
        for (i = 1; i <= NF; i++)
            if ($i ~ /^(ACTION|DEVNAME|DEVLINKS|DM_NAME|SYSTEMD_READY)=/) last = last ";" $i
    }' /run/events | sort | uniq -c
"""
LOAD = """
    systemd-run --quiet --unit=load sh -ec '
        while :; do
            cp -r /usr/share/common-licenses /var/tmp/load; sync
            echo 3 >/proc/sys/vm/drop_caches
            diff -r /usr/share/common-licenses /var/tmp/load; rm -r /var/tmp/load
        done'
"""


def start(machine):
    machine.answer("vda", "root secret")
    machine.answer("vdb", "sleep secret")
    machine.await_shell()
    machine.answer("vdc1", "data secret")
    machine.expect("Reached target multi-user.target")
    machine.run(f"rm -rf /var/tmp/load {WATCH} {LOAD}")
    return {path: properties(machine, path) for path in ("/dev/mapper/root", "/dev/vda")}


def parse(lines):
    return dict(line.split("=", 1) for line in lines.splitlines() if "=" in line)


def properties(machine, path):
    return parse(machine.run(f"udevadm info --query=property {path}"))


def status(machine):
    return json.loads(machine.run("bcryptsetup status --json root"))


def check_udev_and_systemd(machine, before):
    """No event may drop a link, or make systemd think that the device has gone."""
    lines = machine.run(EVENTS).splitlines()
    events = [parse("count=" + line.replace(";", "\n")) for line in lines]
    root = before["/dev/mapper/root"]
    assert "by-uuid" in root["DEVLINKS"]
    assert sum(int(event["count"]) for event in events if event["DEVNAME"] == root["DEVNAME"]) > 3
    for event in events:
        for device in before.values():
            if event["DEVNAME"] == device["DEVNAME"]:
                assert set(event["DEVLINKS"].split()) == set(device["DEVLINKS"].split()), event
                assert event.get("SYSTEMD_READY") != "0", event
        # The hidden device shows the same file system, and must not take its links.
        if event.get("DM_NAME", "").startswith("bcrypt-inner-"):
            assert "/dev/disk/" not in event.get("DEVLINKS", ""), event
    units = "load dev-mapper-root.device bcryptsetup@root.service data.mount"
    assert machine.run(f"systemctl is-active {units}").split() == ["active"] * 4


def test_the_root_is_re_encrypted_across_a_power_cut(tmp_path):
    made, images = disks.prepared(), disks.copy_disks(tmp_path)
    system = (made / "kernel", made / "initramfs", images, "root=/dev/mapper/root")

    with Machine(*system) as machine:
        before = start(machine)
        machine.run(
            f"""
            systemd-run --quiet --unit=job \
                bcryptsetup reencrypt -q -d /run/key root --cipher {XTS} --max-rate 2M
            until bcryptsetup status --json root | grep -q 'percent": [1-9][0-9]'; do
                systemctl is-active --quiet job || {{ journalctl -u job; false; }}
                sleep 1
            done
            echo flushed >/kept; sync /kept /
            """
        )
        check_udev_and_systemd(machine, before)
        machine.run("until grep -qsx 1 /sys/block/dm-*/dm/suspended; do :; done")

    with Machine(*system) as machine:
        before = start(machine)
        assert "partly re-encrypted" in machine.console.text
        assert 10 <= status(machine)["conversion"]["percent"] < 100
        machine.run("bcryptsetup reencrypt -q -d /run/key /dev/vda; udevadm settle")
        check_udev_and_systemd(machine, before)
        after = status(machine)
        assert after["cipher"] == XTS and "conversion" not in after
        for device in before.values():
            targets = machine.run(f"readlink -e {shlex.join(device['DEVLINKS'].split())}")
            assert set(targets.split()) == {device["DEVNAME"]}
        assert "bcrypt-inner" not in machine.run("dmsetup ls; ls /dev/mapper")
        machine.start("systemctl poweroff")
        machine.await_power_off()

    cleartext = tmp_path / "cleartext"
    disks.tool("bcryptsetup", "export", images[0], cleartext, stdin=b"root secret")
    disks.tool("e2fsck", "-fn", cleartext)
    assert disks.tool("debugfs", "-R", "cat /kept", cleartext).out == "flushed\n"
