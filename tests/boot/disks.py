# SPDX-License-Identifier: GPL-2.0-or-later
"""The disks of the system that test_boot.py starts, and the /etc/bcrypttab that describes them."""

import gzip
import hashlib
import os
import re
import shutil
from pathlib import Path

import guests
from guests import build
from guests.debian import AS_ROOT, once, remove
from guests.shell import run
from tests.boot.machine import SHELL_SERVICE
from tests.packaging.systems import USUAL

MIB = 1 << 20
ROOT_UUID = "5d1f0c52-7b0e-4a43-9c37-2f6e8a1b9d04"
SWAP_UUID = "0a6c1e0e-91d5-4c59-8d0b-5f7d2f1c3a77"
KEY = b"a key file\n\0with odd bytes"
QUICK = ("--pbkdf-force-iterations", "1000")

# In this order they are /dev/vda, /dev/vdb, ...
DISKS = ("root", "sleep", "parts", "swap", "old-swap", "luks", "reused", "lvm", "keys", "early")
# The initramfs opens this one with a key and a header that lie on the disk `keys`.
EARLY = r"odd\0040name.key:LABEL=KEYS initramfs,header=/early.hdr:UUID=1a2b-3c4d"

BCRYPTTAB = f"""\ufeff# As an editor on Windows leaves it.
root\tUUID="{ROOT_UUID.upper()}"\tnone\tdiscard,tpm2-device=auto
sleep    LABEL="deep sleep"    /etc/keys/100%\\040odd.key
data     PARTUUID=0C9A7E11-01  none  tries=2,timeout=10min,sparkle
broken   no/such/device
vault    /data/vault.img  /vault.key:LABEL=lost  keyfile-timeout=1
detached PARTUUID=0c9a7e11-02  /etc/keys/100%\\040odd.key  header=/etc/keys/header,readonly
plain    /dev/vdc3  /etc/keys/plain.key  plain,cipher=aes-xts-plain64,size=512
remote   /dev/vdf   /odd\\040name.key:/dev/vdi  luks,_netdev
swap     UUID={SWAP_UUID}  /dev/urandom  swap,cipher=aes-xts-plain64,size=512
old-swap /dev/vde   /dev/urandom  swap,nofail
stick    UUID=99999999-9999-4999-8999-999999999999  none  nofail
spare    LABEL=spare  /etc/keys/100%\\040odd.key  noauto
early    /dev/vdj   {EARLY}
""".replace("\n", "\r\n")

FSTAB = """
/dev/mapper/root   /       ext4  defaults  0 0
/dev/mapper/data   /data   ext4  defaults  0 0
/dev/mapper/vault  /vault  ext4  defaults  0 0
/dev/mapper/stick  /stick  ext4  nofail    0 0
/dev/mapper/sleep  none    swap  sw        0 0
/dev/mapper/swap   none    swap  sw        0 0
"""

PATIENT = "[Manager]\nDefaultTimeoutStartSec=1h\nDefaultDeviceTimeoutSec=1h\n"

# Slow under emulation, and of no concern to us.
MASKED = (
    *("serial-getty@ttyS0.service", "getty.target", "ldconfig.service", "timers.target"),
    *("systemd-logind.service", "systemd-journal-catalog-update.service", "e2scrub_reap.service"),
    *("systemd-hwdb-update.service", "systemd-sysusers.service", "systemd-firstboot.service"),
    *("modprobe@.service", "systemd-update-utmp.service", "systemd-journal-flush.service"),
    *(
        "dev-hugepages.mount",
        "dev-mqueue.mount",
        "sys-kernel-debug.mount",
        "systemd-sysctl.service",
    ),
    *("sys-kernel-tracing.mount", "systemd-modules-load.service", "systemd-binfmt.service"),
)
NOT_NEEDED_TO_BOOT = "/boot/* /usr/src /usr/lib/gcc /usr/include /usr/share/perl /var/lib/dkms"


def tool(*args, stdin=b""):
    env = os.environ | {"PATH": f"{build.userspace()}:/usr/sbin:/usr/bin:/sbin:/bin"}
    return run(*args, stdin=stdin, env=env)


def blank(path, mib):
    with path.open("wb") as file:
        file.truncate(mib * MIB)
    return path


def volume(path, content, secret, *options):
    """Encrypt the image `content`, which is then deleted."""
    key = path.with_suffix(".key")
    key.write_bytes(secret)
    size = f"{content.stat().st_size // MIB}M"
    if "--header" in options:
        shutil.copy(content, path)
        tool("bcryptsetup", "format", "-q", "--force", "-d", key, path, *QUICK, *options)
    else:
        format_options = ("--sparse", "--size", size, *QUICK, *options)
        tool("bcryptsetup", "format", "-q", "-d", key, path, *format_options)
        options = ()
    tool("bcryptsetup", "import", "-q", "-d", key, content, path, *options)
    content.unlink()
    key.unlink()
    return path


def luks_volume(path, content, secret, *options):
    """As volume(), but LUKS2 as cryptsetup makes it."""
    blank(path, content.stat().st_size // MIB + 16)
    quick = ("--pbkdf", "pbkdf2", *QUICK)
    tool("cryptsetup", "luksFormat", "-q", "-d", "-", *quick, *options, path, stdin=secret)
    tool("bcryptsetup", "import", "-q", "-d", "-", content, path, stdin=secret)
    content.unlink()


def file_system(folder, mib, tree=None, label="inner"):
    image = blank(folder / "content", mib)
    source = ("-d", tree) if tree else ()
    tool(*AS_ROOT, "mkfs.ext4", "-q", "-b", 4096, "-L", label, *source, image)
    return image


def swap_area(path, mib):
    blank(path, mib).chmod(0o600)
    tool("mkswap", path)
    return path


def make_partitioned_disk(folder, header):
    """The data volume with a container file in it, one with a detached header, and a plain one."""
    tree = folder / "tree"
    tree.mkdir()
    volume(tree / "vault.img", file_system(folder, 8), b"data secret")
    data = volume(folder / "part1", file_system(folder, 28, tree), b"data secret")
    content = file_system(folder, 8, label="detached")
    detached = volume(folder / "part2", content, KEY, "--header", header)
    plain = blank(folder / "part3", 8)
    (tree / "key").write_bytes(bytes(range(64)))
    tool(
        *("bcryptsetup", "import", "-q", "--type", "plain", "-c", "aes-xts-plain64", "-s", 512),
        *("-d", tree / "key", file_system(folder, 8, label="plain"), plain),
    )
    parts = [part.read_bytes() for part in (data, detached, plain)]
    (folder / "parts").write_bytes(bytes(MIB) + b"".join(parts))
    table = "label: dos\nlabel-id: 0x0c9a7e11\n" + "".join(f",{len(p) // 512}\n" for p in parts)
    tool("sfdisk", "--wipe=never", "--no-tell-kernel", folder / "parts", stdin=table.encode())
    shutil.rmtree(tree)


def make_other_disks(folder):
    volume(
        folder / "sleep", swap_area(folder / "content", 256), b"sleep secret", "--label=deep sleep"
    )
    swap_area(folder / "old-swap", 8)

    with guests.boot("native") as guest:
        blank(guest.shared / "swap", 300)
        guest.run(f"bcryptsetup swap {guest.shared}/swap swap --uuid {SWAP_UUID}")
        guest.run("bcryptsetup close swap; sync")
        run("cp", "--sparse=always", guest.shared / "swap", folder)

    luks = blank(folder / "luks", 8)
    tool("cryptsetup", "luksFormat", "-q", "--type=luks1", *QUICK, "-d", "-", luks, stdin=KEY)

    # A volume's tail bands outlive a small file system made over its start.
    reused = volume(folder / "reused", blank(folder / "content", 16), KEY)
    tool("mkfs.ext4", "-qF", "-E", "nodiscard", "-L", "reused", reused, "8M")

    make_disk_for_a_mapping(folder)
    make_stick_and_its_volume(folder)


def make_stick_and_its_volume(folder):
    """FAT, since nothing else would bring its modules into an initramfs."""
    with guests.boot("native") as guest:
        volume(folder / "early", file_system(folder, 8), KEY, "--header", guest.shared / "header")
        stick = blank(guest.shared / "keys", 8)
        tool("mkfs.vfat", "-n", "KEYS", "-i", "1a2b3c4d", stick)
        guest.run(
            f"""
            mkdir stick; mount -o loop {stick} stick
            cat >'stick/odd name.key'; cp {guest.shared}/header stick/early.hdr
            umount stick; sync
            """,
            stdin=KEY,
        )
        run("cp", "--sparse=always", stick, folder)


def make_disk_for_a_mapping(folder):
    """As under LVM, the volume `spare` shows only through a mapping."""
    spare = volume(folder / "spare", file_system(folder, 8), KEY, "--label=spare")
    (folder / "lvm").write_bytes(bytes(MIB) + spare.read_bytes())


def check_volume_on_a_mapping(machine, disk):
    """Also a noauto line, and that a suspended device is not probed and keeps its link."""
    machine.run(
        f"""
        sectors=$(($(blockdev --getsz {disk}) - 2048))
        dmsetup create lower --table "0 $sectors linear {disk} 2048"
        systemctl start bcryptsetup@spare.service
        udevadm settle  # or a probe that has begun would be caught by the suspend
        dmsetup suspend --nolockfs lower
        timeout 120 udevadm trigger --settle --action=change /dev/mapper/lower ||
            {{ grep -H . /proc/[0-9]*/stat | grep ') D '; false; }}
        test -e /dev/disk/by-label/spare
        dmsetup resume lower
        test -e /dev/mapper/spare
        systemctl stop bcryptsetup@spare.service
        dmsetup remove --retry lower
        """
    )


def add_tpm_libraries(root):
    """Our packages do not depend on them. The system is of this machine's release."""
    program = build.userspace().parent / "lib/bcryptsetup/token-tpm2"
    libraries = [Path(path) for path in re.findall(r"=> (\S*/libtss2\S*)", run("ldd", program).out)]
    for library in (*libraries, libraries[0].with_name("libtss2-tcti-device.so.0")):
        root.write(str(library.parent.resolve() / library.name), library.read_bytes())


def configure(root):
    add_tpm_libraries(root)
    root.write("/etc/bcrypttab", BCRYPTTAB)
    root.write("/etc/fstab", FSTAB)
    root.write("/etc/keys/100% odd.key", KEY, 0o600)
    root.write("/etc/keys/plain.key", bytes(range(64)), 0o600)
    root.write("/etc/initramfs-tools/conf.d/resume", "RESUME=/dev/mapper/sleep\n")
    root.run("echo COMPRESSLEVEL=1 >>/etc/initramfs-tools/conf.d/small")
    quieten(root)


def quieten(root):
    """Fit a system for an emulated machine, which the tests reach through a shell."""
    root.write("/etc/systemd/system.conf.d/patient.conf", PATIENT)
    root.write("/etc/systemd/system/shell.service", SHELL_SERVICE)
    root.run(
        f"""
        cd /etc/systemd/system
        mkdir -p sysinit.target.wants
        ln -s ../shell.service sysinit.target.wants
        for unit in {" ".join(MASKED)}; do ln -sf /dev/null $unit; done
        """
    )


def take_initramfs(root, destination):
    """Unpacked, since the emulated CPU would be slow at it."""
    image = (root.path / f"boot/initrd.img-{root.release}").read_bytes()
    # Modules that are compressed already come first, in an archive that is not.
    skip = image.rindex(b"TRAILER!!!") if image.startswith(b"0707") else 0
    start = image.index(b"\x1f\x8b", skip)
    destination.write_bytes(image[:start] + gzip.decompress(image[start:]))


def make_all(folder):
    folder.mkdir()
    root = USUAL.installed().copy(folder / "system")
    configure(root)
    make_partitioned_disk(folder, root.path / "etc/keys/header")
    make_other_disks(folder)

    made = root.run(f"update-initramfs -c -k {root.release}")
    (folder / "initramfs.log").write_text(made.out + made.err)
    take_initramfs(root, folder / "initramfs")
    shutil.copy(root.path / f"boot/vmlinuz-{root.release}", folder / "kernel")

    root.run(f"rm -rf {NOT_NEEDED_TO_BOOT}")
    content = file_system(folder, 500, root.path)
    volume(folder / "root", content, b"root secret", "--uuid", ROOT_UUID, "--label", "the/root")
    remove(root.path)


def recipe():
    return Path(__file__).read_bytes() + SHELL_SERVICE.encode()


def prepared():
    """A folder with DISKS, `kernel` and `initramfs`. Boot only copies of the disks."""
    key = USUAL.digest() + hashlib.sha256(recipe()).hexdigest()
    return once(build.BUILD / "debian/disks", key, make_all)


def copy_disks(destination):
    run("cp", "--sparse=always", *(prepared() / name for name in DISKS), destination)
    return [destination / name for name in DISKS]
