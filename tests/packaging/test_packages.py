# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways to install. tests/boot boots the installed packages, also after a failed DKMS build."""

import os
import shutil

import pytest

from guests import build
from guests.shell import run
from tests.packaging import debian_root
from tests.packaging.debian_root import installed_system, packages, remove

ROUND_TRIP = """
    PATH=/usr/bin  # an ordinary user's
    cd /tmp
    printf secret >key
    bcryptsetup format -q -d key --size 1M --pbkdf-force-iterations 1000 volume 2>/dev/null
    echo hello | bcryptsetup import -q -d key - volume
    bcryptsetup export -d key volume cleartext
    head -n 1 cleartext
"""


@pytest.fixture
def root_folder(tmp_path):
    yield tmp_path / "root"
    remove(tmp_path / "root")


def test_lintian_finds_nothing():
    (changes,) = packages().glob("*.changes")
    result = run("lintian", "--allow-root", "--fail-on=error,warning", changes)
    assert result.out == ""


def test_the_packages_work_in_a_fresh_root_and_leave_nothing_behind(root_folder):
    root = installed_system().copy(root_folder)
    assert root.run(ROUND_TRIP).out == "hello\n"
    # The name by which device-mapper asks for the target `bcrypt`.
    module = root.run(f"modprobe --set-version {root.release} --show-depends dm-bcrypt").out
    assert "/updates/dkms/dm-bcrypt.ko" in module

    # A kernel without headers installs, and its user is told.
    hooks = root.run("/etc/kernel/postinst.d/dm-bcrypt 7.7-none")
    assert "for full speed install linux-headers-7.7-none" in hooks.err

    root.run("dpkg --purge bcryptsetup dm-bcrypt-dkms")
    ours = "-name 'bcryptsetup*' -o -name _bcryptsetup -o -name 'dm-bcrypt*' -o -name bcrypt_id"
    assert root.run(f"find /etc /usr /var/lib/dkms {ours}").out == ""


def test_cmake_installs_for_other_distributions(tmp_path):
    folder = build.userspace().parent
    run("cmake", "--install", folder, env=os.environ | {"DESTDIR": str(tmp_path)})
    installed = {str(path.relative_to(tmp_path / "usr")) for path in tmp_path.rglob("*")}
    assert installed >= {
        "local/sbin/bcryptsetup",
        "local/share/man/man8/bcryptsetup.8",
        "local/share/man/man5/bcrypttab.5",
        "local/share/bash-completion/completions/bcryptsetup",
        "local/share/zsh/site-functions/_bcryptsetup",
        "lib/udev/bcrypt_id",
        "lib/udev/rules.d/66-bcrypt.rules",
        "lib/systemd/system-generators/bcryptsetup-generator",
    }
    assert "Usage" in run(tmp_path / "usr/local/sbin/bcryptsetup", "--help").out
    hook = (tmp_path / "usr/share/initramfs-tools/hooks/bcryptsetup").read_text()
    assert "copy_exec /usr/local/sbin/bcryptsetup " in hook
    (source,) = tmp_path.glob("usr/src/dm-bcrypt-*")
    settings = run("bash", "-c", '. ./dkms.conf; echo "$PACKAGE_NAME-$PACKAGE_VERSION"', cwd=source)
    assert settings.out == f"{source.name}\n"


@pytest.mark.slow
def test_install_script_from_a_clone_in_a_fresh_root(root_folder):
    system = "apt git eatmydata linux-image-amd64"
    root = debian_root.bootstrap(root_folder, system, debian_root.PRUNED)
    run("git", "clone", "--quiet", "--bare", "--no-local", build.ROOT, root.path / "srv/ours.git")
    shutil.copy("/etc/hosts", root.path / "etc")
    result = root.run(
        """
        git clone --quiet file:///srv/ours.git /root/clone
        /root/clone/scripts/install
        git -C /root/clone status --porcelain --ignored | { ! grep .; }
        rm -r /root/clone
        """
    )
    assert "Installed bcryptsetup" in result.out
    assert root.run(ROUND_TRIP).out == "hello\n"
    assert f"{root.release}, x86_64: installed" in root.run("dkms status dm-bcrypt").out
    root.run("command -v fuse2fs; test -s /var/lib/dkms/mok.pub")
