# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways to install. tests/boot boots the installed packages, also after a failed DKMS build."""

import os
import re
import sys
from pathlib import Path

import pytest

from guests import build
from guests.debian import RELEASES, host_release, remove
from guests.shell import run
from tests.packaging.systems import NEWEST, RUN_TIME, USUAL, package, packages, unpack
from tests.pam.logins import MODULES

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


@pytest.mark.lengthy
def test_lintian_finds_nothing():
    (changes,) = packages(host_release()).glob("*.changes")
    result = run("lintian", "--allow-root", "--fail-on=error,warning", changes)
    assert result.out == ""


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.lengthy
def test_the_libraries_of_tokens_are_only_suggested(release):
    libraries = ("libtss2-esys", "libfido2", "libjose", "libjansson", "libcurl")
    for deb in packages(release).glob("*.deb"):
        pulled = run("dpkg-deb", "--field", deb, "Pre-Depends", "Depends", "Recommends").out
        assert not re.search("tss2|fido2|jose|jansson|curl", pulled), deb.name
    deb = package(release, "libbcryptsetup1")
    assert "libcryptsetup12" in run("dpkg-deb", "--field", deb, "Depends").out
    programs = re.findall(r"(?m)^-rwx.*/token-(\w+)$", run("dpkg-deb", "--contents", deb).out)
    assert sorted(programs) == ["fido2", "tang", "tpm2"]
    suggested = run("dpkg-deb", "--field", deb, "Suggests").out
    assert [name for name in libraries if name not in suggested] == []


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """The /usr of all the packages."""
    folder = tmp_path_factory.mktemp("unpacked")
    unpack(host_release(), folder, *RUN_TIME, "libbcryptsetup-dev", "python3-bcryptsetup")
    return folder / "usr"


@pytest.mark.lengthy
def test_the_links_of_the_installed_guides_lead_somewhere(unpacked):
    top = unpacked / "share/doc/bcryptsetup"
    pages = list(top.rglob("*.md"))
    assert {top / "README.md", top / "docs/library.md", top / "format-spec/keys.md"} <= set(pages)
    for page in pages:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            target = (page.parent / link).resolve()
            # Every Debian system has the licences.
            if target.is_relative_to(unpacked / "share/common-licenses"):
                target = "/usr" / target.relative_to(unpacked)
            assert target.exists(), f"{page.relative_to(top)}: {link}"


@pytest.mark.lengthy
def test_the_page_is_shipped(unpacked):
    shipped = unpacked / "share/bcryptsetup/open-volume.html"
    assert shipped.read_bytes() == build.page().read_bytes()


@pytest.mark.lengthy
def test_the_packages_for_programmers_work(unpacked, tmp_path):
    (library,) = unpacked.glob("lib/*/libbcryptsetup.so.1")
    assert os.access(library.parent / "bcryptsetup/helper", os.X_OK)
    assert (unpacked / "share/man/man3/libbcryptsetup.3.gz").exists()
    env = os.environ | {
        "LD_LIBRARY_PATH": str(library.parent),
        "PKG_CONFIG_PATH": str(library.parent / "pkgconfig"),
        "PYTHONPATH": str(unpacked / "lib/python3/dist-packages"),
    }
    flags = run("pkg-config", "--cflags", "--libs", "libbcryptsetup", env=env).out.split()
    example = unpacked / "share/doc/libbcryptsetup-dev/examples/cleartext.c"
    run("cc", "-o", tmp_path / "cleartext", example, *flags)
    script = "from bcryptsetup import *\n"
    script += "Volume(Context(), 'v').format(b'k', size=4096, iterations=1000)"
    run(sys.executable, "-Bc", script, env=env, cwd=tmp_path)
    (tmp_path / "key").write_text("k")
    run("./cleartext", "v", "key", "hello", env=env, cwd=tmp_path)
    assert run("./cleartext", "v", "key", env=env, cwd=tmp_path).out == "hello\n"


def check_the_pam_package(root, system):
    """It is off until it is switched on, its module and helper run, and it goes without a trace."""
    stacks = "cat /etc/pam.d/common-*"
    before = root.run(stacks).out
    root.write("/var/tmp/pam.deb", package(system.suites[0], "libpam-bcryptsetup").read_bytes())
    assert root.run(f"dpkg --install /var/tmp/pam.deb >/dev/null; {stacks}").out == before
    root.run("pam-auth-update --enable bcryptsetup; touch /home/root.bcrypt")
    assert root.run(stacks).out.count("pam_bcryptsetup.so") == 3
    root.write("/var/tmp/pamtester", Path("/usr/bin/pamtester").read_bytes(), 0o755)
    change = root.run("printf 'secret\\nsecret\\n' | /var/tmp/pamtester other root chauthtok")
    assert "/home/root.bcrypt has not followed" in change.err
    assert root.run(f"dpkg --purge libpam-bcryptsetup >/dev/null; {stacks}").out == before


@pytest.mark.parametrize("system", [USUAL, NEWEST], ids=["usual", "newest"])
@pytest.mark.lengthy
@pytest.mark.slow_on(NEWEST)
def test_the_packages_work_in_a_fresh_root_and_leave_nothing_behind(root_folder, system):
    root = system.installed().copy(root_folder)
    assert root.run(ROUND_TRIP).out == "hello\n"
    # The name by which device-mapper asks for the target `bcrypt`.
    module = root.run(f"modprobe --set-version {root.release} --show-depends dm-bcrypt").out
    assert "/updates/dkms/dm-bcrypt.ko" in module

    # A kernel without headers installs, and its user is told.
    hooks = root.run("/etc/kernel/postinst.d/dm-bcrypt 7.7-none")
    assert "for full speed install linux-headers-7.7-none" in hooks.err

    check_the_pam_package(root, system)

    root.run(f"INITRD=No dpkg --purge {' '.join(RUN_TIME)}")
    ours = (
        "-name 'libbcryptsetup*' -o "
        "-name 'bcryptsetup*' -o -name '*[_6]bcryptsetup' -o -name 'dm-bcrypt*' -o -name bcrypt_id"
    )
    assert root.run(f"find /etc /usr /var/lib/dkms {ours}").out == ""


def test_cmake_installs_for_other_distributions(tmp_path):
    folder = build.userspace().parent
    run("cmake", "--install", folder, env=os.environ | {"DESTDIR": str(tmp_path)})
    installed = {str(path.relative_to(tmp_path / "usr")) for path in tmp_path.rglob("*")}
    assert installed >= {
        "local/sbin/bcryptsetup",
        "local/include/bcryptsetup.h",
        "local/share/man/man3/libbcryptsetup.3",
        "local/share/man/man8/bcryptsetup.8",
        "local/share/man/man8/pam_bcryptsetup.8",
        "local/lib/bcryptsetup/pam-helper",
        f"{MODULES.relative_to('/usr')}/pam_bcryptsetup.so",
        "local/share/man/man5/bcrypttab.5",
        "local/share/bash-completion/completions/bcryptsetup",
        "local/share/zsh/site-functions/_bcryptsetup",
        "lib/udev/bcrypt_id",
        "lib/udev/rules.d/66-bcrypt.rules",
        "lib/systemd/system-generators/bcryptsetup-generator",
        "lib/dracut/modules.d/96bcryptsetup/module-setup.sh",
    }
    assert "Usage" in run(tmp_path / "usr/local/sbin/bcryptsetup", "--help").out
    hook = (tmp_path / "usr/share/initramfs-tools/hooks/bcryptsetup").read_text()
    assert "copy_exec /usr/local/sbin/bcryptsetup " in hook
    (source,) = tmp_path.glob("usr/src/dm-bcrypt-*")
    settings = run("bash", "-c", '. ./dkms.conf; echo "$PACKAGE_NAME-$PACKAGE_VERSION"', cwd=source)
    assert settings.out == f"{source.name}\n"


@pytest.mark.slow
def test_a_build_folder_notices_a_tool_that_comes_or_goes(tmp_path):
    tools, folder = tmp_path / "tools", tmp_path / "build"
    tools.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "lowdown":
            (tools / program.name).symlink_to(program)
    env = os.environ | {"PATH": str(tools)}
    run("cmake", "-S", build.ROOT, "-B", folder, "-G", "Ninja", env=env)
    page = ("cmake", "--build", folder, "--target", "share/dm-bcrypt.4")
    assert "unknown target" in run(*page, env=env, code=1).err
    (tools / "lowdown").symlink_to("/usr/bin/lowdown")
    run(*page, env=env)
    assert ".TH DM-BCRYPT 4" in (folder / "share/dm-bcrypt.4").read_text()
    (tools / "lowdown").unlink()
    assert "Without lowdown" in run(*page, env=env, code=1).out
