# SPDX-License-Identifier: GPL-2.0-or-later
"""A Debian with the tokens' libraries, a network, and both tools that make an initramfs."""

import re

from guests import debian
from guests.shell import run
from tests.packaging.systems import PRUNED, USUAL, package

OURS = ("libbcryptsetup1", "bcryptsetup")
PACKAGES = (
    "systemd-sysv udev mount linux-image-amd64 initramfs-tools dracut-core dracut-network "
    "dbus-daemon isc-dhcp-client iproute2 procps ca-certificates libcurl4 libjose0 libfido2-1 "
    "libtss2-esys-3.0.2-0 libtss2-rc0 libtss2-tctildr0"
)
DRIVERS = ("drivers/net/virtio_net", "drivers/net/net_failover", "net/core/", "drivers/hid/")


def fresh():
    """Without our packages. It is cached: change only a copy."""
    debs = [package(debian.host_release(), name) for name in OURS]
    fields = " ".join(run("dpkg-deb", "--field", deb, "Depends").out for deb in debs)
    needs = set(re.sub(r"\(.*?\)|,", "", fields).split()) - set(OURS)
    kept = (f"path-include=*/lib/modules/*/kernel/{driver}*" for driver in DRIVERS)
    wanted = f"{PACKAGES} {' '.join(sorted(needs))}"
    return debian.cached_root(USUAL.suites, wanted, (*PRUNED, *kept), USUAL.kernel_version())


def install(folder):
    """It lacks our module, so its volumes open on dm-crypt."""
    root = fresh().copy(folder)
    for name in OURS:
        root.write(f"/var/tmp/{name}.deb", package(debian.host_release(), name).read_bytes())
    root.write("/etc/initramfs-tools/conf.d/small", "MODULES=list\nCOMPRESS=gzip\n")
    root.write("/etc/initramfs-tools/modules", "virtio_pci\nvirtio_blk\next4\n")
    root.run("INITRD=No dpkg --install /var/tmp/*.deb")
    return root
