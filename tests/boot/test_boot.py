# SPDX-License-Identifier: GPL-2.0-or-later
"""Real boots of Debian with our packages. They are slow, so each checks many things."""

import json
import re

import pytest

from guests import build
from guests.debian import remove
from guests.shell import run
from tests.boot import disks, tpm
from tests.boot.machine import Machine
from tests.packaging.systems import USUAL

pytestmark = pytest.mark.lengthy

OPENED_EARLY = {"root", "sleep", "early"}
OPEN_AFTER_BOOT = OPENED_EARLY | {"data", "vault", "detached", "plain", "remote", "swap"}
ROOT = "root=/dev/mapper/root"


def enrol_the_tpm(machine):
    """At the next boot the root's PCR will be as it is now, but one of the swap's will not."""
    tpm.extend_pcr(machine, 14)
    for device, secret, pcrs in (("vda", "root", "7"), ("vdb", "sleep", "7+14")):
        options = f"--tpm2-device auto --tpm2-pcrs {pcrs} {' '.join(disks.QUICK)}"
        machine.run(f"echo {secret} secret | bcryptsetup add-key /dev/{device} {options}")


def await_multi_user(machine):
    machine.expect("Reached target multi-user.target")


def mappings(machine):
    return {found["name"]: found for found in json.loads(machine.run("bcryptsetup list --json"))}


def check_volumes(machine):
    found = mappings(machine)
    assert set(found) == OPEN_AFTER_BOOT
    assert {mapping["backend"] for mapping in found.values()} == {"bcrypt"}
    assert found["swap"]["cipher"] == found["plain"]["cipher"] == "aes-xts-plain64"
    assert [name for name in found if found[name]["read_only"]] == ["detached"]
    tables = machine.run("dmsetup table").splitlines()
    assert [table.split(":")[0] for table in tables if "allow_discards" in table] == ["root"]

    mounts = machine.run("findmnt -rn -t ext4 -o SOURCE,TARGET").splitlines()
    assert mounts == ["/dev/mapper/root /", "/dev/mapper/data /data", "/dev/mapper/vault /vault"]
    labels = machine.run("lsblk -n -o LABEL /dev/mapper/detached /dev/mapper/plain")
    assert sorted(labels.split()) == ["detached", "plain"]
    swaps = machine.run("lsblk -rn -o NAME,MOUNTPOINT | grep SWAP").splitlines()
    assert sorted(swaps) == ["sleep [SWAP]", "swap [SWAP]"]


def check_what_did_not_open(machine):
    # The boot is over while the job for the absent stick still waits.
    assert re.search(
        r"bcryptsetup@stick.service +start +waiting", machine.run("systemctl list-jobs")
    )
    failed = machine.run(
        """
        while systemctl list-jobs | grep -q old; do sleep 1; done
        systemctl --failed --plain --no-legend | cut -d ' ' -f 1
        """
    )
    assert failed.split() == ["bcryptsetup@old\\x2dswap.service"]
    log = machine.run("journalctl -b -o cat | grep -E 'bcrypt(setup:|tab)|ordering|secret'")
    assert re.search(r"/dev/vde .*bcryptsetup swap", log)
    assert '/etc/bcrypttab:5: the device "no/such/device"' in log
    assert '/etc/bcrypttab:4: unknown option "sparkle"' in log
    assert re.search("no device has LABEL=lost.*asking for a passphrase instead", log)
    assert "ordering cycle" not in log
    assert " secret" not in log


def check_udev(machine):
    listing = json.loads(machine.run("lsblk --json --list --fs"))["blockdevices"]
    seen = {row["name"]: (row["fstype"], row["label"]) for row in listing}
    assert seen["vda"] == ("crypto_bcrypt", "the/root")
    assert seen["vdb"] == ("crypto_bcrypt", "deep sleep")
    assert seen["vdc"] == seen["vdc2"] == (None, None)
    assert seen["vdc1"] == seen["vdd"] == ("crypto_bcrypt", None)
    assert seen["vdg"] == ("ext4", "reused")
    assert [row["uuid"] for row in listing if row["name"] == "vda"] == [disks.ROOT_UUID]
    links = machine.run(
        rf"cd /dev/disk; readlink -e by-uuid/{disks.ROOT_UUID} 'by-label/the\x2froot'"
    )
    assert links.split() == ["/dev/vda", "/dev/vda"]


def check_hooks_on_the_running_system(machine):
    """The root is found under another name, and the random-key swap, the larger, is passed over."""
    output = machine.run(
        f"""
        printf '%s\\n' 'other UUID={disks.ROOT_UUID}' 'data /dev/vdc1' >/run/tab
        BCRYPTTAB=/run/tab /usr/libexec/bcryptsetup/initramfs-plan $(readlink -e /dev/mapper/root)
        mkdir -p /run/image/conf/conf.d
        echo RESUME=/dev/mapper/swap >/run/image/conf/conf.d/zz-resume-auto
        DESTDIR=/run/image /usr/share/initramfs-tools/hooks/bcryptsetup-resume >/dev/null
        cat /run/image/conf/conf.d/zz-resume-auto
        """
    )
    assert output.splitlines() == [
        f"line other UUID={disks.ROOT_UUID} none",
        f"vital other UUID={disks.ROOT_UUID} none",
        f"volume other /dev/disk/by-uuid/{disks.ROOT_UUID}",
        *("token tpm2 auto", "token tpm2 auto", "measure auto"),
        "RESUME=/dev/mapper/sleep",
    ]
    refusal = machine.run(
        "BCRYPTTAB=/absent DESTDIR=/run/image /usr/share/initramfs-tools/hooks/bcryptsetup",
        code=123,
    )
    assert "could not boot, since /absent has no good line for root" in refusal
    refusal = machine.run("/var/lib/dpkg/info/bcryptsetup.prerm remove", code=1)
    assert "the boot needs this package" in refusal


def check_the_guide(machine):
    (shown,) = re.findall(r"(?s)```sh\n(.*?)```", (build.ROOT / "docs/boot.md").read_text())
    machine.run(
        f"""
        sed -i '/^broken/d' /etc/bcrypttab
        cp /etc/keys/100* /etc/backup.key
        ln -s $(losetup --find --show --offset 1M /dev/vdh) /dev/sdb1
        {shown}
        test -d /backup/lost+found
        """
    )


def check_clean_shutdown(machine, root_disk):
    start = len(machine.console.text)
    machine.start("echo kept >/kept; systemctl poweroff")
    machine.await_power_off()
    log = machine.console.text[start:]
    stopped = re.findall(r"Stopped .*Encrypted volume (\S+?)\.", log)
    assert set(stopped) == OPEN_AFTER_BOOT - OPENED_EARLY
    assert stopped.index("vault") < stopped.index("data")
    assert "FAILED" not in log and "Power down" in log

    cleartext = root_disk.with_name("cleartext")
    disks.tool("bcryptsetup", "export", root_disk, cleartext, stdin=b"root secret")
    assert "needs_recovery" not in disks.tool("dumpe2fs", "-h", cleartext).out
    assert disks.tool("debugfs", "-R", "cat /kept", cleartext).out == "kept\n"


def test_boot_hibernate_resume_and_shut_down(tmp_path):
    made, images = disks.prepared(), disks.copy_disks(tmp_path)
    assert "sleep: its key file stays out of the initramfs" in (made / "initramfs.log").read_text()
    assert disks.KEY not in (made / "initramfs").read_bytes()

    system = (made / "kernel", made / "initramfs", images, ROOT)
    with tpm.plugged_in(tmp_path) as chip, Machine(*system, qemu_args=chip) as machine:
        machine.answer("vda", "a wrong one")
        machine.answer("vda", "root secret")
        machine.answer("vdb", "sleep secret")
        machine.await_shell()
        machine.await_question("vdc1")
        patience = machine.run("systemctl show -P JobRunningTimeoutUSec dev-mapper-data.device")
        assert patience == "infinity\n"
        machine.type("a wrong one")
        machine.expect("That was not right")
        # The volume in /data has the same passphrase, and must not ask.
        machine.answer("vdc1", "data secret")
        await_multi_user(machine)

        check_what_did_not_open(machine)
        check_volumes(machine)
        check_udev(machine)
        disks.check_volume_on_a_mapping(machine, "/dev/vdh")
        enrol_the_tpm(machine)
        measured = tpm.read_pcr(machine, 15)
        check_hooks_on_the_running_system(machine)
        assert " secret" not in machine.console.text

        machine.start(
            """
            echo only in memory >/run/note
            echo shutdown >/sys/power/disk
            echo 0 >/sys/power/image_size
            echo disk >/sys/power/state
            cat /run/note
            """
        )
        machine.await_power_off()
    assert b"S1SUSPEND" not in (tmp_path / "sleep").read_bytes()

    with tpm.plugged_in(tmp_path) as chip, Machine(*system, qemu_args=chip) as machine:
        machine.expect(r"vdb[^\n]*PCR 14 ")
        machine.answer("vdb", "sleep secret")
        assert machine.finish() == "only in memory\n"
        assert not re.search(r"(?i)passphrase for \S*vda", machine.console.text)
        # So the initramfs measured both volumes, once, and before it resumed.
        assert tpm.read_pcr(machine, 15) == measured != tpm.ZERO
        tpm.check_opens(machine, "/dev/vda")
        check_clean_shutdown(machine, tmp_path / "root")
    run("cmp", tmp_path / "old-swap", made / "old-swap")
    run("cmp", tmp_path / "keys", made / "keys")


@pytest.mark.slow
def test_boot_after_a_failed_build_and_with_the_module_rejected(tmp_path):
    """The initramfs lacks the module, and the kernel refuses the copy on the root as unsigned."""
    made, images = disks.prepared(), disks.copy_disks(tmp_path)
    root = USUAL.installed().copy(tmp_path / "system")
    try:
        disks.configure(root)
        upgrade = root.run(
            f"""
            dkms remove -m dm-bcrypt/$(dpkg-query -Wf '${{Version}}' dm-bcrypt-dkms) --all
            sed -i '1i #error this kernel is too new' /usr/src/dm-bcrypt-*/target.c
            dpkg-reconfigure linux-image-{root.release}
            """
        )
        assert f"the module does not build for Linux {root.release}" in upgrade.err
        assert "has no dm-bcrypt module" in upgrade.err
        disks.take_initramfs(root, tmp_path / "initramfs")
    finally:
        remove(root.path)

    append = f"{ROOT} module.sig_enforce=1"
    with Machine(made / "kernel", tmp_path / "initramfs", images, append) as machine:
        machine.answer("vda", "root secret")
        machine.expect(r"module is missing for this kernel \(install dm-bcrypt-dkms and linux-h")
        machine.answer("vdb", "sleep secret")
        machine.expect("were not measured.*the boot goes on")  # it has none
        machine.await_shell()
        machine.answer("vdc1", "data secret")
        await_multi_user(machine)
        found = mappings(machine)
        assert set(found) == OPEN_AFTER_BOOT
        assert {mapping["backend"] for mapping in found.values()} == {"crypt"}
        log = machine.run("journalctl -b -o cat -u bcryptsetup@data.service")
        assert "the kernel rejects the dm-bcrypt module" in log and "mokutil --import" in log
        check_the_guide(machine)
