# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian 13 with the newest kernel and dracut, booted from a root on LVM on one of our volumes."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

import guests
from guests import build
from guests.debian import once, remove
from guests.shell import run
from tests.boot import disks
from tests.boot.machine import Machine
from tests.packaging.systems import NEWEST

pytestmark = pytest.mark.lengthy

BCRYPTTAB = f"""
system UUID={disks.ROOT_UUID}  none              noauto,_netdev,tpm2-device=auto
extra  LABEL=extra             /etc/extra.key    initramfs,initramfs-key
spare  LABEL=spare             /etc/extra.key    noauto
early  /dev/vde                {disks.EARLY}
"""
APPEND = "root=/dev/mapper/vg-root rd.lvm.lv=vg/root rd.retry=3600"
DISKS = ("system", "extra", "lvm", "keys", "early")
DRACUT = "dracut --no-compress --no-hostonly --nostrip --no-early-microcode --add lvm"
# Slow to make and to load, and of no concern to us.
OMITTED = "kernel-modules kernel-modules-extra qemu i18n terminfo hwdb nvdimm virtiofs virtfs"
FLAVOURS = {"systemd": "", "scripts": "systemd"}


def dracut(root, flavour, code=0):
    omit = f"--omit '{OMITTED} {FLAVOURS[flavour]}' --add-drivers 'virtio_blk ext4'"
    return root.run(f"{DRACUT} {omit} --force /boot/{flavour} {root.release}", code=code)


def make_lvm(folder, root_image):
    """The cleartext of the volume: a volume group whose one logical volume is `root_image`."""
    mib = root_image.stat().st_size // disks.MIB
    with guests.boot("native") as guest:
        group = disks.blank(guest.shared / "group", mib + 4)
        start = guest.run(
            f"""
            device=$(losetup --find --show {group})
            vgcreate -qq --physicalextentsize 1M vg $device
            lvcreate -qq --activate n --zero n --size {mib}M --name root vg
            pvs --noheadings --nosuffix --units b -o pe_start $device
            sync
            """
        ).out.strip()
        run("cp", "--sparse=always", group, folder)
    options = ("bs=1M", "conv=notrunc,sparse", "oflag=seek_bytes", f"seek={start}")
    run("dd", f"if={root_image}", f"of={folder}/group", *options)
    root_image.unlink()
    return folder / "group"


def make_all(folder):
    folder.mkdir()
    root = NEWEST.installed().copy(folder / "root")
    root.write("/etc/bcrypttab", BCRYPTTAB)
    # Here the root is not mounted, so only this can tell the module which volume it is on.
    root.write("/etc/fstab", "/dev/mapper/system / ext4 defaults 0 0\n")
    root.write("/etc/extra.key", disks.KEY, 0o600)
    disks.quieten(root)
    for flavour in FLAVOURS:
        assert re.search("cannot use tpm2 keys.*libtss2-", dracut(root, flavour).err)
        shutil.copy(root.path / "boot" / flavour, folder)
    root.write("/etc/fstab", "/dev/mapper/vg-root / ext4 defaults 0 0\n")
    (folder / "release").write_text(root.release)
    shutil.copy(root.path / f"boot/vmlinuz-{root.release}", folder / "kernel")

    root.run(f"rm -rf {disks.NOT_NEEDED_TO_BOOT}")
    group = make_lvm(folder, disks.file_system(folder, 700, root.path))
    disks.volume(folder / "system", group, b"root secret", "--uuid", disks.ROOT_UUID)
    disks.volume(folder / "extra", disks.file_system(folder, 8), disks.KEY, "--label=extra")
    disks.make_disk_for_a_mapping(folder)
    disks.make_stick_and_its_volume(folder)
    remove(root.path)


@pytest.fixture(scope="module")
def made():
    recipe = hashlib.sha256(Path(__file__).read_bytes() + disks.recipe()).hexdigest()
    return once(build.BUILD / "debian/dracut", NEWEST.digest() + recipe, make_all)


@pytest.mark.slow
@pytest.mark.parametrize("flavour", ["systemd", "scripts"])
def test_a_root_on_lvm_on_a_volume(made, tmp_path, flavour):
    assert (made / flavour).stat().st_mode & 0o077 == 0, "it holds a key file"
    run("cp", "--sparse=always", *(made / name for name in DISKS), tmp_path)
    images = [tmp_path / name for name in DISKS]
    with Machine(made / "kernel", made / flavour, images, APPEND, memory=512) as machine:
        machine.answer("vda", "a wrong one")
        machine.answer("vda", "root secret")
        before = machine.console.text
        assert ("systemd[1]" in before or "Reached target" in before) == (flavour == "systemd")
        # It has neither a TPM nor the libraries for one.
        machine.expect("the boot goes on, but the TPM")
        assert "sysroot.mount" not in machine.console.text[: machine.console.seen]
        machine.await_shell()
        machine.expect("Reached target multi-user.target")

        assert machine.run("uname -r").strip() == (made / "release").read_text()
        assert machine.run("lsblk -nsr -o NAME $(findmnt -n -o SOURCE /)").split() == [
            *("vg-root", "system", "vda")
        ]
        found = json.loads(machine.run("bcryptsetup list --json"))
        assert {each["name"]: each["backend"] for each in found} == dict.fromkeys(
            ("system", "extra", "early"), "bcrypt"
        )
        assert "engine=aesni" in machine.run("dmsetup status system")
        assert machine.run("ls /run/bcryptsetup-initramfs").split() == ["early", "extra", "system"]
        assert machine.run("systemctl --failed --plain --no-legend") == ""
        assert " secret" not in machine.console.text
        stage = "/usr/libexec/bcryptsetup/initramfs-stage /run/image >/dev/null"
        assert "system /dev/disk/" in machine.run(f"{stage}; cat /run/image/conf/*-volumes")
        if flavour == "scripts":
            disks.check_volume_on_a_mapping(machine, "/dev/vdc")

        start = len(machine.console.text)
        machine.start("echo kept >/kept; systemctl poweroff")
        machine.await_power_off()
        log = machine.console.text[start:]
        # LVM may be holding one of its lock files just then, which systemd does not wait for.
        assert not re.search("FAILED(?!.*run-lock.mount)", log) and "Power down" in log

    cleartext = tmp_path / "cleartext"
    disks.tool("bcryptsetup", "export", images[0], cleartext, stdin=b"root secret")
    inside = tmp_path / "root"
    run("dd", f"if={cleartext}", f"of={inside}", "bs=1M", "skip=1", "conv=sparse")
    assert "needs_recovery" not in disks.tool("dumpe2fs", "-h", inside).out
    assert disks.tool("debugfs", "-R", "cat /kept", inside).out == "kept\n"


@pytest.mark.slow
def test_a_host_only_image_made_on_the_running_system(made, tmp_path):
    """It finds LVM and the volumes by itself, and does not wait to resume from a random key."""
    run("cp", "--sparse=always", *(made / name for name in DISKS), tmp_path)
    images = [*(tmp_path / name for name in DISKS), disks.blank(tmp_path / "swap", 16)]
    images.append(disks.blank(tmp_path / "initramfs", 256))
    with Machine(made / "kernel", made / "scripts", images, APPEND, memory=1024) as machine:
        machine.answer("vda", "root secret")
        machine.await_shell()
        machine.expect("Reached target multi-user.target")
        machine.run(
            """
            bcryptsetup swap /dev/vdf swap
            echo /dev/mapper/swap none swap nofail 0 0 >>/etc/fstab
            dracut --hostonly --hostonly-cmdline --no-compress --nostrip --add resume \\
                --omit 'i18n hwdb' --tmpdir /tmp /tmp/initramfs
            cat /tmp/initramfs >/dev/vdg
            sed -i /swap/d /etc/fstab
            """
        )
        machine.start("systemctl poweroff")
        machine.await_power_off()
    assert b"resume=/dev/mapper/swap" not in images[-1].read_bytes()
    with Machine(made / "kernel", images[-1], images[:-2], "rd.retry=3600", memory=1024) as machine:
        machine.answer("vda", "root secret")
        machine.await_shell()
        machine.expect("Reached target multi-user.target")
        assert "engine=aesni" in machine.run("dmsetup status system")


@pytest.fixture
def root(tmp_path):
    yield NEWEST.installed().copy(tmp_path / "root")
    remove(tmp_path / "root")


@pytest.mark.slow
def test_an_image_that_could_not_open_the_root_does_not_replace_the_old_one(root):
    root.write("/etc/fstab", "/dev/mapper/system / ext4 defaults 0 0\n")
    root.write("/boot/scripts", "the old one")
    for line, cause in {
        "system no/such/device": "has no good line for system",
        "system /dev/absent none header=/etc/absent": "cannot copy /etc/absent",
        "system /dev/absent none key-slot=99": "could not boot with this line",
    }.items():
        root.write("/etc/bcrypttab", line + "\n")
        assert cause in dracut(root, "scripts", code=1).err
        assert (root.path / "boot/scripts").read_text() == "the old one"
