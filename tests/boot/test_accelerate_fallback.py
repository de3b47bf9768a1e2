# SPDX-License-Identifier: GPL-2.0-or-later
"""Whatever becomes of our module, the rule of `accelerate on` lets cryptsetup unlock the root.

The initramfs is as small as can be, so that each case is a real boot and takes seconds.
"""

import re
import shutil
from pathlib import Path

import pytest

import guests
from guests.guest import FAULT
from guests.kernel import find_kernel
from guests.shell import run
from tests.boot import accelerated, disks
from tests.boot.machine import Machine

pytestmark = pytest.mark.lengthy

# Its shell is busybox's, which prefers its own modprobe to the real one.
INIT = """#!/bin/sh -e
export DM_DISABLE_UDEV=1
/bin/busybox mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
/sbin/modprobe -qa dm-mod ext4 virtio_pci virtio_blk $preload || true
/sbin/cryptsetup open --key-file /key /dev/?[bd]*a root
echo "status: $(/sbin/dmsetup status root)."
echo "modules: $(cut -d ' ' -f 1 /proc/modules | grep '^dm_.*crypt' | sort | xargs)."
mount -t ext4 -o ro /dev/mapper/root /root
exec switch_root /root /busybox sh -c 'echo the root is up; /busybox poweroff -f'
"""
MODULES = ("dm-crypt", "dm-bcrypt", "ext4", "crc32c", "virtio_pci", "virtio_blk", "xts", "ecb")


@pytest.fixture(scope="module")
def root_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    (folder / "tree").mkdir()
    shutil.copy("/bin/busybox", folder / "tree")
    disks.luks_volume(folder / "disk", disks.file_system(folder, 16, folder / "tree"), disks.KEY)
    return folder / "disk"


@pytest.fixture(scope="module")
def rule():
    with guests.boot("native") as guest:
        accelerated.install(guest)
        return guest.run(f"bcryptsetup accelerate on; cat {accelerated.RULE}").out


@pytest.fixture
def kernel():
    return find_kernel("native")


def copy_into(tree, file, path=None):
    destination = tree / str(path or file).lstrip("/")
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, destination)


@pytest.fixture
def tree(rule, tmp_path):
    """The files of the initramfs, less its modules."""
    tree = tmp_path / "tree"
    for folder in ("proc", "sys", "dev", "root", "run/cryptsetup", "etc/modprobe.d"):
        (tree / folder).mkdir(parents=True)
    copy_into(tree, "/bin/busybox")
    (tree / "bin/sh").symlink_to("busybox")
    for program in ("/sbin/cryptsetup", "/sbin/dmsetup", "/sbin/modprobe"):
        for file in (program, *re.findall(r"/\S+", run("ldd", program).out)):
            copy_into(tree, file)
    (tree / accelerated.RULE[1:]).write_text(rule)
    (tree / "key").write_bytes(disks.KEY)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    return tree


def add_modules(tree, kernel):
    """Returns the path of ours."""
    options = ("-C", "/dev/null", "-d", kernel.output, "-S", kernel.release, "--show-depends")
    plan = run("/sbin/modprobe", *options, "-qa", *MODULES, code=None).out
    folder = tree / "lib/modules" / kernel.release
    for file in (*re.findall(r"(?m)^insmod (\S+)", plan), *kernel.modules.glob("modules.[bo]*")):
        copy_into(folder, file, Path(file).name)
    run("/sbin/depmod", "-b", tree, kernel.release)
    return folder / "dm-bcrypt.ko"


def pack(tree):
    image = tree.with_name("initramfs")
    image.write_bytes(run("sh", "-c", "find . | cpio -o -H newc -R 0:0", cwd=tree).raw)
    return image


def outcome(console):
    """Who served the root, and which of the two modules were loaded."""
    assert "the root is up" in console and not FAULT.search(console), console
    status = re.search(r"status: 0 \d+ crypt (.*)\.", console)[1]
    loaded = re.search(r"modules: (.*)\.", console)[1]
    return "dm-bcrypt" if status.startswith("engine=") else "dm-crypt", loaded


def boot_native(tree, root_disk, append=""):
    return run(
        *(find_kernel("native").folder / "image", "mem=256M", f"initrd={pack(tree)}"),
        *(f"uml_dir={tree}", "con=null", "con0=null,fd:1", f"ubd0={root_disk}", "panic=-1"),
        *("ssl=null", "loglevel=6"),
        *append.split(),
        code=None,
        timeout=300,
    ).out


@pytest.mark.parametrize("append", ["", "preload=dm-bcrypt"], ids=["on-demand", "loaded-already"])
def test_our_module_takes_the_name(kernel, tree, root_disk, append):
    add_modules(tree, kernel)
    assert outcome(boot_native(tree, root_disk, append)) == ("dm-bcrypt", "dm_bcrypt")


def test_our_module_is_missing(kernel, tree, root_disk):
    add_modules(tree, kernel).unlink()
    run("/sbin/depmod", "-b", tree, kernel.release)
    assert outcome(boot_native(tree, root_disk)) == ("dm-crypt", "dm_crypt")


def test_our_module_is_for_another_kernel(kernel, tree, root_disk):
    other = find_kernel("6.1").modules / "extra/dm-bcrypt.ko"
    shutil.copy(other, add_modules(tree, kernel))
    console = boot_native(tree, root_disk)
    assert re.search("dm_bcrypt: (version magic|.*this_module section size)", console)
    assert outcome(console) == ("dm-crypt", "dm_crypt")


@pytest.mark.parametrize("append", ["", "preload=dm-bcrypt"], ids=["on-demand", "loaded-already"])
def test_our_module_lacks_the_parameter(kernel, tree, root_disk, append):
    shutil.copy(accelerated.released_module(kernel), add_modules(tree, kernel))
    assert outcome(boot_native(tree, root_disk, append)) == ("dm-crypt", "dm_bcrypt dm_crypt")


@pytest.mark.parametrize("option", ["module_blacklist", "modprobe.blacklist"])
def test_the_command_line_keeps_our_module_out(kernel, tree, root_disk, option):
    add_modules(tree, kernel)
    assert outcome(boot_native(tree, root_disk, f"{option}=dm_bcrypt")) == ("dm-crypt", "dm_crypt")


def test_our_module_is_rejected_as_unsigned(tree, root_disk):
    kernel = find_kernel("6.1")
    add_modules(tree, kernel)
    append = "module.sig_enforce=1 loglevel=6"
    with Machine(kernel.folder / "image", pack(tree), [root_disk], append) as machine:
        machine.await_power_off()
    assert "Loading of unsigned module is rejected" in machine.console.text
    assert outcome(machine.console.text) == ("dm-crypt", "dm_crypt")
