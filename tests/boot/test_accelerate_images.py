# SPDX-License-Identifier: GPL-2.0-or-later
"""The images that `accelerate` and the packages have the real tools make, in a root in a folder."""

import re

import pytest

from guests.debian import remove
from tests.boot.accelerated import RULE, servers, status
from tests.packaging.systems import NEWEST, USUAL

pytestmark = pytest.mark.lengthy

ON, OFF = "bcryptsetup accelerate on --force", "bcryptsetup accelerate off"
ALL = {"bcryptsetup-accelerate.conf", "dm-bcrypt.ko", "dm-crypt.ko"}
OLDER = "5.9-older"
DRACUT = "dracut -q --no-compress --nostrip --no-early-microcode --modules 'base bcryptsetup'"
TROUBLE = '#!/bin/sh\n[ "$version" != {} ] || [ "$1" = prereqs ] || {}\n'

# Compiling the module again would take longer than all the rest.
KEEP_THE_BUILD = """
    cp $(modinfo -k {0} -n dm-bcrypt) /built.ko
    echo 'MAKE="cp /built.ko dm-bcrypt.ko; true"; CLEAN=true' >/etc/dkms/dm-bcrypt.conf
"""


@pytest.fixture
def root_of(tmp_path):
    def copy(system):
        root = system.installed().copy(tmp_path / "root")
        # Copying the ciphers is most of the time that an image takes.
        root.run(
            f"""
            cd /lib/modules/{root.release}/kernel
            find crypto arch/x86/crypto -name '*.ko*' ! -name 'xts.*' ! -name 'cbc.*' -delete
            depmod {root.release}
            echo COMPRESSLEVEL=1 >>/etc/initramfs-tools/conf.d/small
            """
        )
        root.write("/etc/initramfs/post-update.d/note", '#!/bin/sh\necho "$*" >>/noted\n', 0o755)
        return root

    yield copy
    remove(tmp_path / "root")


def held(root, release, lister="lsinitramfs"):
    """Which of the rule and the two modules that kernel's image holds."""
    files = root.run(f"{lister} /boot/initrd.img-{release}").out
    return {name for name in ALL if f"/{name}" in files}


def check_failure_changes_nothing(root, cause, prepare):
    """`prepare` runs in the same mount namespace as the command."""
    look = "ls -A /boot /etc/modprobe.d; cat /boot/initrd.img-* | cksum"
    script = f"{prepare}; {{ {look}; }} >/before; ! {ON}; {{ {look}; }} | diff /before -"
    assert re.search(f"cannot rebuild .*{cause}.*stays off\n$", root.run(script).err)


def check_a_full_boot(root):
    check_failure_changes_nothing(
        root,
        "No space left",
        """
        mkdir -p /real; mount --bind /boot /real; mount -t tmpfs boot /boot; cp -a /real/. /boot
        mount -o remount,size=$(($(du -sk /boot | cut -f 1) + 100))k /boot""",
    )


@pytest.mark.slow
def test_an_image_that_would_unlock_less_is_refused(root_of):
    root = root_of(USUAL)
    image = f"/boot/initrd.img-{root.release}"
    hook = """#!/bin/sh
        [ "$1" != prereqs ] || exit 0
        mkdir $DESTDIR/cryptroot
        cp /crypttab $DESTDIR/cryptroot
        [ -e /no-cryptsetup ] || touch $DESTDIR/usr/sbin/cryptsetup
        """
    root.write("/etc/initramfs-tools/hooks/unlock", hook, 0o755)
    root.write("/crypttab", "swap /dev/vda2\nroot /dev/vda3\n")
    root.run(f"mkinitramfs -o /boot/real {root.release}; chmod 600 /boot/real; ln -sf real {image}")
    lost_root = "echo swap /dev/vda2 >/less; mount --bind /less /crypttab"
    check_failure_changes_nothing(root, "would not unlock root", lost_root)
    check_failure_changes_nothing(root, "lacks cryptsetup", "touch /no-cryptsetup")

    root.run(f"rm /no-cryptsetup; {ON}")
    assert held(root, root.release) == ALL
    assert root.run(f"readlink {image}; stat -c %a /boot/real").out == "real\n600\n"

    # The boot loader's copy keeps the rule until its hook has succeeded.
    root.write("/etc/initramfs/post-update.d/full", "#!/bin/sh\nexit 1\n", 0o755)
    root.run(OFF, code=1)
    root.run(f"rm /etc/initramfs/post-update.d/full /noted; {OFF}; test -s /noted")


@pytest.mark.slow
def test_initramfs_tools_with_two_kernels(root_of):
    root = root_of(USUAL)
    release = root.release
    root.run(
        f"""
        mkinitramfs -o /boot/initrd.img-{release} {release}
        cp -a /lib/modules/{release} /lib/modules/{OLDER}
        for file in config initrd.img; do cp /boot/$file-{release} /boot/$file-{OLDER}; done
        """
    )
    assert not status(root)["switched_on"] and held(root, release) == set()

    check_a_full_boot(root)
    check_failure_changes_nothing(root, "read-only", "mount --bind -o ro /boot /boot")
    settings = "/etc/initramfs-tools/update-initramfs.conf"
    prepare = f"echo update_initramfs=no >/no; mount --bind /no {settings}"
    check_failure_changes_nothing(root, "update_initramfs=no", prepare)

    # The first image is made, and then the second fails.
    root.write("/etc/initramfs-tools/hooks/trouble", TROUBLE.format(release, "exit 1"), 0o755)
    assert root.run(ON, code=1).err.endswith("acceleration stays off\n")
    assert not (root.path / RULE[1:]).exists() and held(root, OLDER) == set()

    # Now it is interrupted there.
    root.write("/etc/initramfs-tools/hooks/trouble", TROUBLE.format(release, "kill 0"), 0o755)
    root.run(f"! setsid --wait {ON}; flock /run/bcryptsetup-accelerate.lock true")
    report = status(root)
    assert report["switched_on"] and (held(root, OLDER), held(root, release)) == (ALL, set())
    assert root.run("ls -A /boot | grep -c '^[.]'", code=1).out == "0\n"

    root.run(f"rm /etc/initramfs-tools/hooks/trouble /noted; {ON}")
    assert held(root, release) == ALL
    assert servers(status(root)["kernels"]) == {OLDER: "dm-bcrypt", release: "dm-bcrypt"}
    noted = "".join(f"{each} /boot/initrd.img-{each}\n" for each in (OLDER, release))
    assert (root.path / "noted").read_text() == noted

    root.run("INITRD=No dpkg --no-triggers --remove bcryptsetup")
    assert not (root.path / RULE[1:]).exists()
    assert held(root, OLDER) == held(root, release) == set()


def test_upgrades_keep_it_and_the_rule_stands_alone(root_of):
    root = root_of(USUAL)
    release = root.release
    root.run(
        KEEP_THE_BUILD.format(release)
        + f"""
        dkms remove -m dm-bcrypt/$(dpkg-query -Wf '${{Version}}' dm-bcrypt-dkms) --all
        echo dm-crypt >>/etc/initramfs-tools/modules
        mkinitramfs -o /boot/initrd.img-{release} {release}
        """
    )
    assert f"Linux {release} will use dm-crypt" in root.run(ON).err
    root.run(f"/etc/kernel/header_postinst.d/dm-bcrypt {release}")
    assert held(root, release) == ALL

    root.run("rm /noted; dpkg --no-triggers --install /var/tmp/*.deb; test -s /noted")
    assert status(root)["after_reboot"] == "dm-bcrypt" and held(root, release) == ALL

    # An image that cannot be made again does not keep a package from being removed.
    root.run(
        f"""
        cp {RULE} /rule
        mount --bind -o ro /boot /boot
        dpkg --no-triggers --remove dm-bcrypt-dkms
        """
    )
    report = status(root)
    assert not report["switched_on"] and report["after_reboot"] == "dm-bcrypt"
    assert "accelerate off" in report["kernels"][0]["reason"]

    root.run(
        f"""
        dpkg --no-triggers --purge bcryptsetup
        cp /rule {RULE}
        update-initramfs -u -k {release}
        """
    )
    assert held(root, release) == ALL - {"dm-bcrypt.ko"}


@pytest.mark.slow
def test_dracut(root_of):
    root = root_of(NEWEST)
    release = root.release
    root.write("/etc/only-by-option", "")
    root.write("/etc/crypttab", "root /dev/vda3\n")
    extras = "--install '/etc/only-by-option /etc/crypttab'"
    root.run(f"{DRACUT} {extras} /boot/initrd.img-{release} {release}")

    check_a_full_boot(root)
    lost_root = "touch /less; mount --bind /less /etc/crypttab"
    check_failure_changes_nothing(root, "would not unlock root", lost_root)
    omit = "echo 'omit_drivers+=\" dm-crypt \"' >/etc/dracut.conf.d/omit.conf"
    check_failure_changes_nothing(root, "dm-crypt is omitted", omit)

    root.run(f"rm /etc/dracut.conf.d/omit.conf /noted; {ON}")
    assert held(root, release, "lsinitrd") == ALL
    assert "etc/only-by-option" in root.run(f"lsinitrd /boot/initrd.img-{release}").out
    assert (root.path / "noted").read_text() == f"{release} /boot/initrd.img-{release}\n"
    assert status(root)["after_reboot"] == "dm-bcrypt"

    root.run(OFF)
    assert held(root, release, "lsinitrd") == {"dm-crypt.ko"}, "dracut's own `dm` brings that"
