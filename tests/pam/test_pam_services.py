# SPDX-License-Identifier: GPL-2.0-or-later
"""The guide as written, and Debian's own sshd and sudo."""

import re

import pytest

from guests.build import ROOT
from guests.debian import host_release
from guests.shell import run
from tests.docs.test_guides import SHELL, commands
from tests.pam.logins import (
    AS_ALICE,
    AS_BOB,
    BOBS,
    CHEAP,
    HOME,
    PASSWORD,
    VOLUME,
    Logins,
    install,
    lines,
)

SHOW = f"findmnt -no SOURCE {HOME} || echo nothing"


def test_the_guide_works_as_written(native):
    install(native, ["/usr", "/var/lib/pam", "/var/cache/debconf"])
    native.run(
        f"""
        cp {ROOT}/userspace/pam/profile /usr/share/pam-configs/bcryptsetup
        echo 'alice:correct horse' | chpasswd
        echo mine >{HOME}/note
        cat >guide.sh
        DEBIAN_FRONTEND=noninteractive python3 {ROOT}/tests/docs/typist.py guide.sh
        rm {HOME}/note
        """,
        stdin=(SHELL + commands(ROOT / "docs/login.md")).encode(),
    )
    su = f"{AS_BOB} su - alice -c 'cat note; touch new'"
    assert native.run(su, stdin=lines("correct horse")).out == "mine\n"
    stacks = native.run("cd /etc/pam.d; grep -l pam_bcryptsetup common-*").out.split()
    assert stacks == ["common-auth", "common-password", "common-session"]
    order = re.findall(r"(?m)^session.*pam_(\w+)", native.run("cat /etc/pam.d/common-session").out)
    assert order.index("unix") < order.index("bcryptsetup") < order.index("systemd")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """Not installed, since that would start a server and change this machine's PAM."""
    folder = tmp_path_factory.mktemp("services")
    names = ("openssh-server", "openssh-client", "libwrap0", "sudo")
    run(ROOT / "scripts/archive", "download", host_release(), *names, cwd=folder)
    for deb in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", deb, folder / "root")
    return folder / "root"


@pytest.fixture
def services(native, unpacked):
    install(native, ["/usr"])
    native.run(f"tar -C {unpacked} -c usr etc/pam.d | tar -C / -xp --no-same-owner")
    return Logins(native)


@pytest.mark.slow
def test_sshd_opens_it_only_for_a_password(services):
    services.run(
        f"""
        grep -q ^sshd: /etc/passwd || echo sshd:x:5003:65534::/run/sshd:/bin/false >>/etc/passwd
        mkdir -p /run/sshd
        busybox ip link set lo up
        for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        cp user.pub /etc/alice.keys
        printf '#!/bin/sh\\necho {PASSWORD}\\n' >ask
        chmod +x ask
        /usr/sbin/sshd -f /dev/null -h /scratch/host -o UsePAM=yes -o ListenAddress=127.0.0.1 \\
            -o AuthorizedKeysFile=/etc/%u.keys
        """
    )
    services.until("grep -q ':0016 00000000:0000 0A' /proc/net/tcp")

    def ssh(method):
        result = services.run(
            "SSH_ASKPASS=/scratch/ask SSH_ASKPASS_REQUIRE=force ssh -F /dev/null -i user "
            "-o StrictHostKeyChecking=no -o UserKnownHostsFile=known "
            f"-o PreferredAuthentications={method} alice@127.0.0.1 '{SHOW}'"
        )
        return result.out.strip()

    assert ssh("password") == "/dev/mapper/login-5001"
    services.until_all_is_closed()
    assert ssh("publickey") == ssh("keyboard-interactive") == "nothing"
    session = services.start()
    assert ssh("publickey") == "/dev/mapper/login-5001"
    services.until("[ $(pgrep -c -r D,R,S -x pam-helper) = 1 ]")
    assert services.state() == "mounted"
    services.end(session)


@pytest.mark.slow
def test_sudo_does_not_try_one_users_password_on_anothers_volume(services):
    services.run(f"bcryptsetup add-key {CHEAP} {VOLUME}", stdin=lines(PASSWORD, BOBS))
    rules = "Defaults !fqdn, !use_pty, timestamp_timeout=0\nALL ALL=(ALL) ALL\n"
    services.run("rm -f /etc/sudoers; cat >/etc/sudoers", stdin=rules.encode())
    for caller, password, options in ((AS_BOB, BOBS, "-i"), (AS_ALICE, PASSWORD, "")):
        command = f"{caller} sudo -S {options} -u alice sh -c '{SHOW}'"
        assert services.run(command, stdin=lines(password)).out == "nothing\n"
