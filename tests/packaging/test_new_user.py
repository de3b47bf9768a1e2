# SPDX-License-Identifier: GPL-2.0-or-later
"""Someone with a fresh Debian, a clone and the README. Every command comes from the README."""

import re
import shutil
from pathlib import Path

import pytest

from guests import browsers, build, debian
from guests.debian import RELEASES, remove
from guests.shell import run
from tests.boot import disks, tpm
from tests.boot.machine import Machine
from tests.packaging.systems import PRUNED
from tests.page.user import User

pytestmark = pytest.mark.slow

README = (build.ROOT / "README.md").read_text()
SYSTEM = "apt cryptsetup-bin e2fsprogs git initramfs-tools linux-image-amd64 sudo systemd-sysv udev"
MODULES = ("fs/exfat/", "fs/fuse/", "fs/nls/nls_utf8", "drivers/char/tpm/")
TRUSTED = Path("/etc/ssl/certs/ca-certificates.crt")
AS_USER = "runuser -u user -- env -C /home/user XDG_RUNTIME_DIR= sh -ec"


def shown(words):
    """The README's one command that has these words."""
    blocks = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", README))
    [line] = [line for line in blocks.splitlines() if words in line]
    return line.partition(" #")[0].strip()


def install(root):
    run("git", "clone", "--quiet", "--bare", "--no-local", build.ROOT, root.path / "srv/ours.git")
    # It reaches the package mirrors as this machine does.
    shutil.copy("/etc/hosts", root.path / "etc")
    root.write("/srv/trusted.crt", TRUSTED.read_bytes())
    result = root.run(
        f"""
        export NODE_EXTRA_CA_CERTS=/srv/trusted.crt
        echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes
        git clone --quiet file:///srv/ours.git /root/clone
        cd /root/clone
        {shown("scripts/install")}
        git status --porcelain --ignored | {{ ! grep .; }}
        cd /; rm -r /root/clone
        {shown("apt install")}
        """
    )
    assert "Installed bcryptsetup" in result.out
    assert f"{root.release}, x86_64: installed" in root.run("dkms status dm-bcrypt").out
    root.run("test -s /var/lib/dkms/mok.pub")


def make_bootable(root, folder):
    disks.quieten(root)
    root.run(
        f"""
        useradd --create-home --uid 1000 user
        echo 'user ALL=NOPASSWD: ALL' >/etc/sudoers.d/user
        printf '%s\\n' virtio_pci virtio_blk ext4 >/etc/initramfs-tools/modules
        printf '%s\\n' MODULES=list COMPRESS=gzip COMPRESSLEVEL=1 \\
            >/etc/initramfs-tools/conf.d/small
        mkinitramfs -o /boot/initrd.img-{root.release} {root.release}
        """
    )
    disks.take_initramfs(root, folder / "initramfs")
    return disks.file_system(folder, 3500, root.path).rename(folder / "system")


def make_disks(folder):
    """One with LUKS, a blank one, one with a file system that fills it, and a stick."""
    (folder / "tree").mkdir()
    (folder / "tree/file").write_text("kept\n")
    disks.luks_volume(folder / "luks", disks.file_system(folder, 16, folder / "tree"), b"secret")
    disks.file_system(folder, 64, folder / "tree").rename(folder / "data")
    disks.tool("mkfs.exfat", disks.blank(folder / "stick", 256))
    return [folder / "luks", disks.blank(folder / "blank", 64), folder / "data", folder / "stick"]


def speed_up_luks(machine):
    machine.run(shown("accelerate on"))
    machine.run("echo secret | cryptsetup open /dev/vdb luks; mount /dev/mapper/luks /mnt")
    assert machine.run("cat /mnt/file; umount /mnt") == "kept\n"
    assert " crypt engine=" in machine.run("dmsetup status luks")


def format_a_disk(machine):
    machine.run(f"ln -s vdc /dev/sdb1; echo secret | {shown('format')} -q")  # in place of YES
    machine.run(f"echo secret | {shown('mount /dev/sdb1')}; echo written >/mnt/file")
    machine.run(f"bcryptsetup umount /mnt; echo secret | {shown('mount /dev/sdb1')}")
    assert " bcrypt engine=" in machine.run("dmsetup status")
    assert machine.run("cat /mnt/file; bcryptsetup umount /mnt") == "written\n"


def encrypt_a_disk(machine):
    encrypt = f"echo secret | {shown('encrypt')} -q"
    refusal = machine.run(f"ln -s vdd /dev/sdc1; {encrypt}", code=1)
    [shrink] = re.findall(r"`(e2fsck.*?)`", refusal)
    machine.run(shrink.replace("e2fsck", "e2fsck -y"))  # there is no terminal to answer at
    machine.run(encrypt)


def enrol_the_tpm(machine):
    machine.run(f"echo secret | {shown('--tpm2-device')}")
    machine.run("bcryptsetup mount /dev/sdc1 /mnt")
    assert machine.run("cat /mnt/file; bcryptsetup umount /mnt") == "kept\n"


def prepare_a_stick(machine):
    machine.run("mkdir -p /media/stick; mount -o uid=1000 /dev/vde /media/stick")
    machine.run(
        f"""{AS_USER} 'echo secret | {shown("prepare-stick")}
            {shown("mkdir")}
            sudo=$(! grep -qx VERSION_CODENAME=bookworm /etc/os-release || echo sudo)
            echo secret | $sudo {shown("mount /media/stick")}
            echo carried >vault/note.txt
            $sudo bcryptsetup umount vault'
        """
    )
    machine.run("tar -C /media/stick -cf /dev/vdf .; umount /media/stick; sync")


@pytest.fixture
def fresh_root(tmp_path, release):
    kept = (f"path-include=*/lib/modules/*/kernel/{folder}*" for folder in MODULES)
    yield debian.bootstrap(tmp_path / "root", [release], SYSTEM, (*PRUNED, *kept))
    remove(tmp_path / "root")


@pytest.mark.parametrize("release", RELEASES)
def test_the_readme_alone_does_each_main_job(fresh_root, tmp_path):
    install(fresh_root)
    copy = disks.blank(tmp_path / "copy.tar", 256)
    images = [make_bootable(fresh_root, tmp_path), *make_disks(tmp_path), copy]
    kernel = fresh_root.path / f"boot/vmlinuz-{fresh_root.release}"
    with (
        tpm.plugged_in(tmp_path) as chip,
        Machine(kernel, tmp_path / "initramfs", images, "root=/dev/vda rw", 1024, chip) as machine,
    ):
        machine.await_shell()
        machine.expect("Reached target multi-user.target")
        machine.patience = 3600  # for making an initramfs under emulation
        for job in (speed_up_luks, format_a_disk, encrypt_a_disk, enrol_the_tpm, prepare_a_stick):
            job(machine)

    stick = tmp_path / "elsewhere"
    stick.mkdir()
    run("tar", "-C", stick, "-xf", copy)
    with browsers.start("chromium", stick) as browser:
        user = User(browser, (stick / "open-volume.html").as_uri())
        user.choose(stick / "vault.img")
        user.unlock("secret")
        assert user.preview("note.txt") == "carried\n"
