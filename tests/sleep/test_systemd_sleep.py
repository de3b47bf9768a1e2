# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian with our packages suspends to RAM and hibernates through systemd, with a volume in use."""

import json
import shutil
import socket

import pytest

from guests.debian import remove
from tests.boot import disks
from tests.boot.machine import Machine
from tests.packaging.systems import NEWEST, USUAL
from tests.sleep.kernel_log import QUIET, faults
from tests.sleep.key_search import KeySearch

pytestmark = [pytest.mark.lengthy, pytest.mark.slow]

MEMORY = 384
APPEND = "root=/dev/vda rw resume=/dev/vdc init_on_alloc=0 hibernate=nocompress"
DRACUT = (
    "dracut --no-compress --no-hostonly --nostrip --no-early-microcode --force "
    "-m 'base rootfs-block resume' --add-drivers 'virtio_pci virtio_blk ext4'"
)
INITRAMFS = {
    USUAL: "echo RESUME=/dev/vdc >/etc/initramfs-tools/conf.d/resume; update-initramfs -c -k {0}",
    NEWEST: DRACUT + " /boot/initrd.img-{0} {0}",
}
START = """
    printf secret >/run/key; bcryptsetup open --lock-on-sleep -d /run/key /dev/vdb data
    mount /dev/mapper/data /mnt; swapon /dev/vdc
    systemd-run --quiet --unit=busy --slice=user.slice sh -ec 'exec 3>>/mnt/numbers
        for n in $(seq 99999); do
            echo $n >&3; sync /mnt/numbers; echo $n >>/run/told; sleep 1
        done'
    systemd-run --quiet --unit=idle sleep inf
    until [ -s /run/told ]; do sleep 1; done
"""
AWAIT_QUESTION = """
    until file=$(grep -lsx Id=bcryptsetup:data /run/systemd/ask-password/ask.*); do sleep 1; done
"""
ANSWER = """
    echo secret | /lib/systemd/systemd-reply-password 1 "$(sed -n s/^Socket=//p $file)"
    while systemctl -q is-active bcryptsetup-wake; do sleep 1; done
    count=$(($(wc -l </run/told) + 2)); until grep -qx $count /run/told; do sleep 1; done
    [ "$(head -n $count /mnt/numbers)" = "$(seq $count)" ]
"""


def make_system(system, folder):
    root = system.installed().copy(folder / "system")
    disks.quieten(root)
    root.run(INITRAMFS[system].format(root.release))
    shutil.copy(root.path / f"boot/initrd.img-{root.release}", folder / "initramfs")
    shutil.copy(root.path / f"boot/vmlinuz-{root.release}", folder / "kernel")
    root.run(f"rm -rf {disks.NOT_NEEDED_TO_BOOT}")
    image = disks.file_system(folder, 900, root.path)
    remove(root.path)
    return image


class Laptop(Machine):
    """Its RAM is the file `memory`, and it can be woken."""

    def __init__(self, folder, images):
        self.memory, self._monitor = folder / "memory", folder / "qmp"
        self.memory.unlink(missing_ok=True)
        ram = f"memory-backend-file,id=ram,size={MEMORY}M,mem-path={self.memory},share=on"
        qemu_args = ("-object", ram, "-machine", "memory-backend=ram")
        qemu_args += ("-qmp", f"unix:{self._monitor},server=on,wait=off")
        super().__init__(folder / "kernel", folder / "initramfs", images, APPEND, MEMORY, qemu_args)

    def qmp(self, command):
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self._monitor))
            for name in ("qmp_capabilities", command):
                monitor.sendall(json.dumps({"execute": name}).encode())
            replies = (r for r in map(json.loads, monitor.makefile()) if {"return", "error"} & {*r})
            next(replies)
            return next(replies)["return"]

    def suspend(self):
        self.start("systemctl start suspend.target")
        for _ in range(self.patience):
            if self.qmp("query-status")["status"] == "suspended":
                return
            assert self._listen()
        pytest.fail("it does not suspend")

    def wake(self):
        self.qmp("system_wakeup")
        self.finish()

    def frozen(self):
        groups = self.run("grep -rls --include=cgroup.freeze 1 /sys/fs/cgroup || :")
        return [path.split("/")[-2] for path in groups.split()]


@pytest.mark.parametrize("system", [USUAL, NEWEST], ids=["usual", "newest"])
def test_the_key_is_in_neither_the_sleeping_ram_nor_the_image(system, tmp_path):
    data, swap = disks.blank(tmp_path / "data", 32), disks.swap_area(tmp_path / "swap", 512)
    key = KeySearch(data)
    content = disks.file_system(tmp_path, 16)
    disks.tool("bcryptsetup", "import", "-q", "-d", "-", content, data, stdin=b"secret")
    images = [make_system(system, tmp_path), data, swap]

    with Laptop(tmp_path, images) as laptop:
        laptop.await_shell()
        laptop.expect("Reached target.*[Mm]ulti-[Uu]ser")
        laptop.run(QUIET + START)
        assert key.is_in(laptop.memory)
        for _ in ("first", "with nobody answering"):
            laptop.suspend()
            assert not key.is_in(laptop.memory)
            laptop.wake()
            laptop.run(AWAIT_QUESTION)
            assert laptop.frozen() == ["busy.service"]
        laptop.run(AWAIT_QUESTION + ANSWER)
        assert key.is_in(laptop.memory)
        laptop.start("systemctl start hibernate.target; echo back from hibernation >/dev/console")
        laptop.await_power_off()
    assert not key.is_in(swap)

    with Laptop(tmp_path, images) as laptop:
        laptop.expect("back from hibernation")
        laptop.finish()
        laptop.run(AWAIT_QUESTION + ANSWER)
        assert laptop.frozen() == []
        assert faults(laptop.run("dmesg --level emerg,alert,crit,err,warn")) == []
        assert laptop.run("systemctl --failed --no-legend | grep -E 'bcrypt|susp|hiber' || :") == ""

        laptop.run("mount --bind /mnt /var/log; systemctl start hibernate.target", code=1)
        said = laptop.run("journalctl --sync; journalctl --priority emerg --output cat --no-pager")
        assert "data holds /var/log" in said
        assert "hibernate is refused" in said
        assert laptop.frozen() == []
