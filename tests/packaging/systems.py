# SPDX-License-Identifier: GPL-2.0-or-later
"""Our Debian packages, and fresh systems to install them in. The host gets none of them."""

import hashlib
import re
import shlex
from dataclasses import dataclass

from guests import debian
from guests.build import BUILD, JOBS, ROOT, page
from guests.debian import Root, host_release, once
from guests.shell import run

# A change to these builds the packages again. The other guides are left out, to save that time.
PACKAGED = (
    *("CMakeLists.txt", "LICENSE", "debian", "examples", "kernel", "python", "system", "userspace"),
    *("docs/library.md", "docs/login.md", "docs/table.md"),
)
# What a system needs to use volumes. The other packages are for programmers.
RUN_TIME = ("libbcryptsetup1", "bcryptsetup", "dm-bcrypt-dkms")

# Left out while unpacking: most of the kernel's 400 MB of modules.
PRUNED = (
    "path-exclude=*/lib/modules/*/kernel/*.ko*",
    *(
        f"path-include=*/lib/modules/*/kernel/{kept}*"
        for kept in (
            *("arch/x86/crypto/", "crypto/", "lib/", "fs/ext4/", "fs/jbd2/", "fs/mbcache"),
            *("drivers/md/", "drivers/virtio/", "drivers/block/virtio_blk", "drivers/block/loop"),
            *("drivers/dax/", "fs/autofs/", "security/keys/", "drivers/tee/tee"),
            *("fs/fat/", "fs/nls/nls_ascii", "fs/nls/nls_cp437"),
        )
    ),
    *debian.LEAN,
)


@dataclass(frozen=True)
class System:
    """A bootable Debian, with what our packages depend on."""

    suites: tuple[str, ...]
    packages: str

    def kernel_version(self):
        field = ("field", self.suites[-1], "linux-image-amd64", "Version")
        return run(ROOT / "scripts/archive", *field).out.strip()

    def digest(self):
        """It changes whenever installed() does."""
        return source_digest() + self.kernel_version()

    def fresh(self):
        """Without our packages. It is cached: change only a copy."""
        fields = " ".join(
            run("dpkg-deb", "--field", package(self.suites[0], name), "Depends").out
            for name in RUN_TIME
        )
        needs = set(re.sub(r"\(.*?\)|,", "", fields).split()) - set(RUN_TIME)
        wanted = f"systemd-sysv udev mount dkms {self.packages} {' '.join(sorted(needs))}"
        return debian.cached_root(self.suites, wanted, PRUNED, self.kernel_version())

    def installed(self):
        """With our packages, and the module built by DKMS. Change only a copy."""
        fresh, debs = self.fresh(), [package(self.suites[0], name) for name in RUN_TIME]

        def make(folder):
            root = fresh.copy(folder)
            for deb in debs:
                root.write(f"/var/tmp/{deb.name}", deb.read_bytes())
            root.write("/etc/initramfs-tools/conf.d/small", "MODULES=list\nCOMPRESS=gzip\n")
            root.write("/etc/initramfs-tools/modules", "virtio_pci\nvirtio_blk\next4\n")
            root.run("INITRD=No dpkg --install /var/tmp/*.deb")

        return Root(once(BUILD / "debian" / fresh.path.parent.name, self.digest(), make))


# This machine's release with its own kernel, and Debian 13 with the newest.
USUAL = System((host_release(),), "initramfs-tools linux-image-amd64 linux-headers-amd64")
NEWEST = System(
    ("trixie", "trixie-backports"),
    "dracut lvm2 "
    + " ".join(
        f"linux-{part}/trixie-backports"
        for part in ("base", "base-amd64", "image-amd64", "modules-amd64", "headers-amd64")
    ),
)
# Debian 13 as it opens a LUKS root without us, by either tool. Only slow tests use it.
STOCK_LUKS = System(
    ("trixie",),
    "initramfs-tools cryptsetup-initramfs dracut-core systemd-cryptsetup tpm2-tools "
    "libtss2-rc0t64 linux-image-amd64 linux-headers-amd64",
)


def source_digest():
    digest = hashlib.sha256(page().read_bytes())
    for top in (ROOT / name for name in (*PACKAGED, "scripts/install", __file__)):
        for file in sorted(path for path in (top, *top.rglob("*")) if path.is_file()):
            if file.suffix != ".pyc":
                digest.update(bytes(file) + file.read_bytes())
    return digest.hexdigest()


def packages(release):
    """The folder with the .deb and .changes files, as scripts/install builds them there."""
    env = {"DEB_BUILD_OPTIONS": f"parallel={JOBS} noautodbgsym"}

    def make(folder):
        folder.mkdir()
        command = (ROOT / "scripts/install", "--build-only", folder)
        debian.run_on(release, *command, shared=[ROOT], env=env)

    return once(BUILD / f"debian/packages-{release}", source_digest(), make)


def package(release, name):
    (deb,) = packages(release).glob(f"{name}_*.deb")
    return deb


def unpack(release, folder, *names):
    for name in names:
        run("dpkg-deb", "--extract", package(release, name), folder)


def packaged_program(release, folder):
    """A script that runs the other release's bcryptsetup, with that release's libraries."""
    unpack(release, folder, "bcryptsetup", "libbcryptsetup1")
    root = debian.tools_root(release).path
    libraries = root / "usr/lib/x86_64-linux-gnu"
    command = [
        *("env", f"OPENSSL_MODULES={libraries}/ossl-modules"),
        f"OPENSSL_CONF={root}/etc/ssl/openssl.cnf",
        *(libraries / "ld-linux-x86-64.so.2", "--library-path"),
        f"{folder}/usr/lib/x86_64-linux-gnu:{libraries}",
        folder / "usr/sbin/bcryptsetup",
    ]
    script = folder / "bcryptsetup"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return script
