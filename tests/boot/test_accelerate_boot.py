# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian 13 with a stock LUKS2 root and crypttab, booted before and after `accelerate`."""

import shutil
from contextlib import contextmanager

import pytest

from guests.debian import remove
from tests.boot import disks, tpm
from tests.boot.accelerated import servers, status
from tests.boot.machine import Machine
from tests.packaging.systems import STOCK_LUKS

pytestmark = pytest.mark.slow

FSTAB = "/dev/mapper/root / ext4 defaults 0 0\n/dev/vdb /boot ext4 defaults 0 0\n"
DRACUT_SETTINGS = """
add_dracutmodules+=" tpm2-tss "
omit_dracutmodules+=" i18n hwdb terminfo "
compress=cat do_strip=no early_microcode=no
"""
FIRST_HOOK = """#!/bin/sh
[ "$1" != prereqs ] || exit 0
. /usr/share/initramfs-tools/hook-functions
manual_add_modules xts ecb aesni-intel
cp /etc/crypttab "$DESTDIR/cryptroot"
"""


class Computer:
    """Its disks and its TPM, which last from boot to boot."""

    def __init__(self, folder, options, make_initramfs):
        self.folder = folder
        self.crypttab = f"root UUID={disks.ROOT_UUID} none {options}\n"
        root = STOCK_LUKS.installed().copy(folder / "system")
        try:
            self.release = root.release
            root.write("/etc/crypttab", self.crypttab)
            root.write("/etc/fstab", FSTAB)
            disks.quieten(root)
            make_initramfs(root)
            shutil.copy(root.path / f"boot/vmlinuz-{self.release}", folder / "kernel")
            disks.file_system(folder, 400, root.path / "boot").rename(folder / "boot")
            root.run(f"rm -rf {disks.NOT_NEEDED_TO_BOOT}")
            content = disks.file_system(folder, 1200, root.path)
            disks.luks_volume(folder / "root", content, b"root secret", "--uuid", disks.ROOT_UUID)
        finally:
            remove(root.path)

    @contextmanager
    def boot(self, server, question=None, append=""):
        """Boot the image in its /boot. `server` must serve the root; only `question` is asked."""
        initramfs, images = self.folder / "initramfs", [self.folder / "root", self.folder / "boot"]
        disks.tool("debugfs", "-R", f"dump /initrd.img-{self.release} {initramfs}", images[1])
        append = f"root=/dev/mapper/root rd.retry=3600 {append}"
        with (
            tpm.plugged_in(self.folder) as chip,
            Machine(self.folder / "kernel", initramfs, images, append, 1024, chip) as machine,
        ):
            if question:
                machine.expect(question)
                machine.type("root secret")
            machine.await_shell()
            machine.expect("Reached target multi-user.target")
            assert machine.run("cat /etc/crypttab") == self.crypttab
            assert ("engine=" in machine.run("dmsetup status root")) == (server == "dm-bcrypt")
            assert "LUKS2" in machine.run("cryptsetup status root")
            machine.patience = 3600  # for making an initramfs under emulation
            yield machine
            machine.start("systemctl poweroff")
            machine.await_power_off()


def switch_on(machine):
    assert "takes effect at the next boot" in machine.run("bcryptsetup accelerate on")
    report = status(machine)
    assert servers(report["mappings"]) == {"root": "dm-crypt"}
    assert report["after_reboot"] == "dm-bcrypt"


def check_later_boots(computer, question):
    with computer.boot("dm-crypt", question, "module.sig_enforce=1") as machine:
        assert "does not load" in status(machine)["kernels"][0]["reason"]
    with computer.boot("dm-bcrypt", question) as machine:
        # The next image is made while dm-crypt is not among the loaded modules.
        machine.run("test ! -e /sys/module/dm_crypt; echo kept >/kept")
        assert "stay on dm-bcrypt" in machine.run("bcryptsetup accelerate off")
        report = status(machine)
        assert servers(report["mappings"]) == {"root": "dm-bcrypt"}
        assert report["after_reboot"] == "dm-crypt"
    with computer.boot("dm-crypt", question) as machine:
        assert machine.run("test ! -e /sys/module/dm_bcrypt; cat /kept") == "kept\n"


def test_a_tpm_unlocks_the_root_from_a_host_only_image_of_dracuts(tmp_path):
    def make_initramfs(root):
        root.write("/etc/dracut.conf.d/tpm.conf", DRACUT_SETTINGS)
        root.run(f"dracut /boot/initrd.img-{root.release} {root.release}")
        root.write("/etc/dracut.conf.d/host.conf", "hostonly=yes\n")

    computer = Computer(tmp_path, "luks,tpm2-device=auto,x-initrd.attach", make_initramfs)
    # The first image was made in a chroot, and has no crypttab.
    append = f"rd.luks.name={disks.ROOT_UUID}=root"
    with computer.boot("dm-crypt", r"\(press TAB for no echo\)", append) as machine:
        machine.run("PASSWORD='root secret' systemd-cryptenroll --tpm2-device=auto /dev/vda")
        switch_on(machine)
    check_later_boots(computer, question=None)


def test_a_passphrase_unlocks_the_root_from_an_image_of_initramfs_tools(tmp_path):
    def make_initramfs(root):
        # In a chroot, cryptsetup's hook cannot find the root's device for itself.
        hook = "/etc/initramfs-tools/hooks/first"
        root.write(hook, FIRST_HOOK, 0o755)
        root.write("/etc/initramfs-tools/conf.d/quick", "COMPRESSLEVEL=1\n")
        root.run(f"mkinitramfs -o /boot/initrd.img-{root.release} {root.release}; rm {hook}")

    computer = Computer(tmp_path, "luks,discard", make_initramfs)
    question = "Please unlock disk root: "
    with computer.boot("dm-crypt", question) as machine:
        switch_on(machine)
    check_later_boots(computer, question)
