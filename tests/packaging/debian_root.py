# SPDX-License-Identifier: GPL-2.0-or-later
"""Our Debian packages, and fresh Debian roots to install them in. The host gets none of them."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from guests.build import BUILD, JOBS, ROOT, locked
from guests.shell import run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dm-bcrypt"
PACKAGED = ("CMakeLists.txt", "LICENSE", "debian", "kernel", "system", "userspace", "docs/table.md")

# A bootable system, and what our packages depend on.
SYSTEM = (
    "systemd-sysv udev initramfs-tools linux-image-amd64 linux-headers-amd64 dkms dmsetup mount "
    "libargon2-1 libcryptsetup12 libfuse3-3 libjson-c5 libkeyutils1 libutf8proc2 eatmydata"
)
# Left out while unpacking: most of the kernel's 400 MB of modules, and the documentation.
PRUNED = (
    "path-exclude=/lib/modules/*/kernel/*.ko*",
    *(
        f"path-include=/lib/modules/*/kernel/{kept}*"
        for kept in (
            *("arch/x86/crypto/", "crypto/", "lib/", "fs/ext4/", "fs/jbd2/", "fs/mbcache"),
            *("drivers/md/", "drivers/virtio/", "drivers/block/virtio_blk", "drivers/block/loop"),
            *("drivers/dax/", "fs/autofs/"),
        )
    ),
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/locale/*",
    "force-unsafe-io",
)

# An ordinary user stands in for root through a user namespace.
AS_ROOT = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
if os.geteuid() != 0:
    AS_ROOT += ["--map-root-user", "--map-auto"]

ENTER = """
    root=$1; shift
    mount --rbind "$root" "$root"
    mount -t proc proc "$root/proc"
    mount --rbind /dev "$root/dev"
    exec env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \\
        ${http_proxy:+"http_proxy=$http_proxy"} chroot "$root" eatmydata "$@"
"""


def remove(path):
    run(*AS_ROOT, "rm", "-rf", "--one-file-system", path)


@dataclass(frozen=True)
class Root:
    path: Path

    def run(self, script, code=0):
        """Run `script` inside under `bash -e`. Its mounts and processes end with it."""
        __tracebackhide__ = True
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        return run(*AS_ROOT, "sh", "-ec", ENTER, "sh", self.path, *command, code=code)

    def copy(self, destination):
        run(*AS_ROOT, "cp", "-a", "--reflink=auto", self.path, destination)
        return Root(destination)

    def write(self, name, content, mode=0o644):
        file = self.path / name.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(mode)

    @property
    def release(self):
        (modules,) = (self.path / "usr/lib/modules").iterdir()
        return modules.name


def once(folder, key, make):
    """Fill `folder` by calling `make` on it, unless a worker or an earlier run did for `key`."""
    stamp = folder / ".key"
    with locked(folder):
        content = folder / "content"
        if not stamp.exists() or stamp.read_text() != key:
            stamp.unlink(missing_ok=True)
            remove(content)
            make(content)
            stamp.write_text(key)
    return content


def bootstrap(destination, packages, options=()):
    """Make a Debian 12 from the mirrors, and with the proxy, that the host's apt uses."""
    listing = run(
        *("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"),
        *("Origin: Debian", "Created-By: Packages", "Component: main"),
    )
    settings = re.findall(
        r"(?mi)^Acquire::(?:https?::|Check-|Retries).*", run("apt-config", "dump").out
    )
    run(
        *(*AS_ROOT, "--mount-proc", "mmdebstrap", "--mode=root", "--variant=essential"),
        f"--include={packages}",
        *(f"--aptopt={line}" for line in [*settings, 'APT::Sandbox::User "root";']),
        *(f"--dpkgopt={line}" for line in options),
        *("bookworm", destination, *sorted(set(listing.out.splitlines()))),
        # The kernel's hook heeds INITRD; the tests make their own initramfs.
        env=os.environ | {"INITRD": "No"},
    )
    return Root(destination)


def fresh_system():
    """SYSTEM, without our packages. It is cached: change only a copy."""
    key = hashlib.sha256(repr((SYSTEM, PRUNED)).encode()).hexdigest()[:8]
    return Root(once(CACHE / f"root-{key}", key, lambda path: bootstrap(path, SYSTEM, PRUNED)))


def source_digest():
    digest = hashlib.sha256()
    for top in (ROOT / name for name in (*PACKAGED, "scripts/install", __file__)):
        for file in sorted(path for path in (top, *top.rglob("*")) if path.is_file()):
            digest.update(bytes(file) + file.read_bytes())
    return digest.hexdigest()


def packages():
    """The folder with the .deb and .changes files, as scripts/install builds them."""
    env = os.environ | {"DEB_BUILD_OPTIONS": f"parallel={JOBS} noautodbgsym"}

    def make(folder):
        run(ROOT / "scripts/install", "--build-only", folder, env=env)

    return once(BUILD / "debian/packages", source_digest(), make)


def installed_system():
    """SYSTEM with our packages, and the module built by DKMS. Change only a copy."""
    fresh, debs = fresh_system(), packages()

    def make(folder):
        root = fresh.copy(folder)
        for deb in debs.glob("*.deb"):
            root.write(f"/var/tmp/{deb.name}", deb.read_bytes())
        root.write("/etc/initramfs-tools/conf.d/small", "MODULES=list\nCOMPRESS=gzip\n")
        root.write("/etc/initramfs-tools/modules", "virtio_pci\nvirtio_blk\next4\n")
        root.run("dpkg --install /var/tmp/*.deb")

    return Root(once(BUILD / "debian/installed", source_digest(), make))
