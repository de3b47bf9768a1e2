# SPDX-License-Identifier: GPL-2.0-or-later
"""Each kind of initramfs, booted with a TPM and a Tang server."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest

from guests.debian import remove
from guests.shell import run
from tests.boot import disks, token_system, tpm
from tests.boot.machine import Machine
from tests.boot.test_dracut import OMITTED
from tests.tokens.swtpm import Swtpm
from tests.tokens.tangd import Tangd

pytestmark = pytest.mark.slow

# No option names the TPM or the server, so the image must go by the headers.
BCRYPTTAB = """
root    /dev/vda  none
second  /dev/vdb  none  initramfs,fido2-device=auto
remote  /dev/vdc  none  initramfs
data    /dev/vdd  none  headless
"""
DISKS = ("root", "second", "remote", "data")
DRACUT = "dracut --no-compress --no-hostonly --nostrip --no-early-microcode --force"
DRACUT += " --add-drivers 'virtio_pci virtio_blk ext4'"
# On Debian 12, ifcfg would bring in the network, which our module must do by itself.
MAKERS = {
    "initramfs-tools": "mkinitramfs -o",
    "dracut": f"{DRACUT} --omit '{OMITTED} ifcfg'",
    "dracut-scripts": f"{DRACUT} --omit '{OMITTED} ifcfg systemd'",
}
# It is up much sooner than systemd.
BARE = "init=/bare"
BARE_INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin
exec <>/dev/ttyS1 >&0 2>&1
stty -echo -icanon; echo ready; exec sh
"""
SERVER = "10.0.2.100"


def with_disks(folder, script):
    """A script for the system's folder, during which /dev has the disks' images."""
    links = "; ".join(f"ln -s {folder}/{n} /dev/vd{x}" for n, x in zip(DISKS, "abcd", strict=True))
    return f"""
        mkdir -p /run/dev; mount --rbind /dev /run/dev; mount -t tmpfs none /dev
        ln -s /run/dev/{{null,zero,random,urandom}} /proc/self/fd /dev
        ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
        {links}
        {script}
    """


def make_disks(folder, root, server):
    root.run(f"cp -a /boot /var/tmp/boot; rm -rf {disks.NOT_NEEDED_TO_BOOT}")
    for name in ("root", "impostor"):
        disks.volume(folder / name, disks.file_system(folder, 600, root.path), name.encode())
    root.run("cp -a /var/tmp/boot /")
    for name in DISKS[1:]:
        disks.volume(folder / name, disks.file_system(folder, 8), name.encode())

    # The firmware leaves PCR 14 at zero, as it is here.
    with Swtpm() as chip:
        for name in ("root", "second"):
            options = ("--tpm2-device", chip.tcti, "--tpm2-pcrs", "14", *disks.QUICK)
            disks.tool("bcryptsetup", "add-key", folder / name, *options, stdin=name.encode())
        (folder / "chip").mkdir()
        shutil.copy(chip.folder / "tpm2-00.permall", folder / "chip")
    root.write("/etc/hosts", "127.0.0.1 tang.test\n")
    options = f"--tang http://tang.test:{server.port} --tang-thumbprint {server.thumbprint}"
    enrol = f"echo remote | no_proxy='*' bcryptsetup add-key {folder}/remote {options}"
    root.call("sh", "-c", f"{enrol} {' '.join(disks.QUICK)}", shared=[folder])
    root.write("/etc/hosts", f"{SERVER} tang.test\n")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Tangd(tmp_path_factory.mktemp("tang")) as tangd:
        yield tangd


@pytest.fixture(scope="module")
def system(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("system")
    root = token_system.install(folder / "tree")
    try:
        root.write("/etc/bcrypttab", BCRYPTTAB)
        root.write("/etc/fstab", "/dev/mapper/root / ext4 defaults 0 0\n")
        root.write("/bare", BARE_INIT, 0o755)
        disks.quieten(root)
        shutil.copy(root.path / f"boot/vmlinuz-{root.release}", folder / "kernel")
        make_disks(folder, root, server)
        yield root
    finally:
        remove(root.path)


class Computer:
    """Copies of the disks and of the TPM, which last from boot to boot."""

    def __init__(self, folder, system, server):
        self.folder, self.system, self.server = folder, system, server
        made = (system.path.parent / name for name in (*DISKS, "impostor", "kernel", "chip"))
        run("cp", "-r", "--sparse=always", *made, folder)

    def make_initramfs(self, flavour, prepare=""):
        """Gives the messages."""
        command = f"{prepare}\n{MAKERS[flavour]} {self.folder}/initramfs {self.system.release}"
        script = with_disks(self.folder, command)
        made = self.system.call("bash", "-ec", script, shared=[self.folder])
        return made.out + made.err

    @contextmanager
    def boot(self, append="", images=DISKS, network=True):
        # The guest reaches nothing but the server.
        port = self.server.port
        forward = f"guestfwd=tcp:{SERVER}:{port}-cmd:busybox nc 127.0.0.1 {port}"
        card = ("-nic", f"user,model=virtio-net-pci,restrict=on,{forward}") if network else ()
        files = (self.folder / "kernel", self.folder / "initramfs")
        append = f"root=/dev/mapper/root {append}"
        images = [self.folder / name for name in images]
        with (
            tpm.plugged_in(self.folder / "chip") as chip,
            Machine(*files, images, append, 768, (*chip, *card)) as machine,
        ):
            yield machine

    @contextmanager
    def boot_impostor(self):
        """Someone has put a root of their own in the place of the real one, which is /dev/vde."""
        with self.boot(BARE, ("impostor", *DISKS[1:], "root")) as machine:
            machine.answer("vda", "impostor")
            machine.await_shell()
            yield machine


@pytest.fixture
def computer(tmp_path, system, server):
    return Computer(tmp_path, system, server)


def asked_for(machine):
    return set(re.findall(r"(?i)passphrase for /dev/(vd.)", machine.console.text))


@pytest.mark.parametrize("flavour", MAKERS)
def test_tokens_open_the_real_system_and_no_other(computer, flavour):
    assert "bcryptsetup: the initramfs cannot" not in computer.make_initramfs(flavour)
    lister = "lsinitramfs" if flavour == "initramfs-tools" else "lsinitrd"
    listing = computer.system.call(lister, computer.folder / "initramfs", shared=[computer.folder])
    for name in ("token-fido2", "libfido2.so", "usbhid.ko", "fido_id", "ca-certificates.crt"):
        assert name in listing.out

    with computer.boot(BARE, network=False) as machine:
        machine.expect(r"vdc[^\n]*tang\.test")
        machine.answer("vdc", "remote")
        machine.await_shell()
        assert asked_for(machine) == {"vdc"}
        for device, secret in (("vda", "root"), ("vdd", "data")):
            options = f"--tpm2-device auto {' '.join(disks.QUICK)}"
            machine.run(f"echo {secret} | bcryptsetup add-key /dev/{device} {options}")
        # What `add-key` predicts before the first such boot: one extension, with all the volumes.
        tpm.check_measured_once(machine, DISKS[:3])

    with computer.boot() as machine:
        machine.await_shell()
        machine.expect("Reached target multi-user.target")
        assert not asked_for(machine)
        found = json.loads(machine.run("bcryptsetup list --json"))
        assert {mapping["name"] for mapping in found} == set(DISKS)
        assert machine.run("systemctl --failed --plain --no-legend") == ""
        assert "ordering cycle" not in machine.run("journalctl -b -o cat -p warning")
        tpm.check_opens(machine, "/dev/vda")
        if flavour == "initramfs-tools":
            assert machine.run("ip -4 -brief address show scope global") == ""

    with computer.boot_impostor() as machine:
        for device in ("/dev/vde", "/dev/vdd"):
            assert "PCR 15" in tpm.check_opens(machine, device, code=2)


def test_without_the_libraries_it_boots_but_an_impostor_gets_the_key(computer):
    """Which shows that it is the measurement that stops one."""
    hide = """
        library=$(readlink -e /usr/lib/*/libtss2-esys.so.0)
        mv $library /var/tmp/hidden; trap 'mv /var/tmp/hidden $library' EXIT
    """
    messages = computer.make_initramfs("initramfs-tools", hide)
    assert re.search("cannot use tpm2 keys.*libtss2-esys", messages)
    with computer.boot(BARE, ("impostor", *DISKS[1:], "root")) as machine:
        machine.answer("vda", "impostor")
        machine.answer("vdb", "second")
        machine.expect("the TPM cannot tell this system from another")
        machine.await_shell()
        tpm.check_opens(machine, "/dev/vde")


@pytest.mark.parametrize(
    ("flavour", "append", "prompt"),
    [
        ("initramfs-tools", "break=mount panic=", r"\(initramfs\) "),
        ("dracut-scripts", "rd.break=initqueue", "initqueue:/# "),
    ],
    ids=["initramfs-tools", "dracut-scripts"],
)
def test_a_shell_in_the_initramfs_gets_no_key(computer, flavour, append, prompt):
    """One volume's disk is missing too, and must not stop the boot."""
    computer.make_initramfs(flavour)
    with computer.boot(f"{BARE} {append}", DISKS[:2]) as machine:
        machine.expect(prompt)
        machine.type(
            f"bcryptsetup open --test-passphrase --token-only /dev/vda; cat {tpm.pcr_file(15)}"
        )
        at_the_shell = machine.expect(r"PCR 15.*?\n([0-9A-F]{64})\n")[1]
        machine.type("exit")
        machine.answer("vda", "root")
        machine.answer("vdb", "second")
        machine.await_shell()
        assert tpm.read_pcr(machine, 15) != at_the_shell, "the volumes are measured afterwards"
