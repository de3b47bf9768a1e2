# SPDX-License-Identifier: GPL-2.0-or-later
"""Opening at login and closing at logout, through the real pamtester and su."""

import pytest

from tests.pam.logins import AS_ALICE, BOBS, CHEAP, HOME, NEW, PASSWORD, VOLUME, lines

LOGIN = "authenticate acct_mgmt open_session close_session"
SHOW = f"findmnt -no SOURCE,OPTIONS {HOME} || echo nothing"
# Prints what is mounted while pamtester's session is open.
WITNESS = f"session optional pam_exec.so type=open_session stdout /bin/sh -c [{SHOW}]"


def test_a_login_mounts_the_volume_and_the_logout_closes_it(logins):
    result = logins.su(f"echo kept >{HOME}/note; {SHOW}")
    assert result.out.startswith("/dev/mapper/login-5001 rw,nosuid,nodev")
    assert result.err == "Password: "
    assert logins.state() == "closed"
    logins.run(f"test ! -e {HOME}/note")
    assert logins.su(f"cat {HOME}/note").out == "kept\n"
    logins.until_all_is_closed()


def test_the_module_neither_grants_nor_asks(logins):
    logins.pamtester(LOGIN, "wrong", code=1)
    assert "pam_bcryptsetup" not in logins.pamtester(LOGIN, BOBS, user="bob").err
    # The volume's passphrase is no way in, even where the module is trusted to decide.
    logins.run("chpasswd", stdin=lines(f"alice:{NEW}"))
    for kind, step in (("auth", "authenticate"), ("password", "chauthtok")):
        ours = (f"{kind} sufficient pam_bcryptsetup.so", f"{kind} required pam_deny.so")
        logins.stack("test", "auth optional pam_unix.so nodelay", *ours)
        logins.pamtester(step, PASSWORD, service="test", code=1)
    logins.stack("test", "auth required pam_bcryptsetup.so")
    assert "Password" not in logins.pamtester("authenticate", service="test", code=1).err
    assert logins.state() == "closed"


def test_only_the_last_session_closes_it(logins):
    first, second = logins.start(wait=False), logins.start(wait=False)
    logins.until(f"[ -e {first}.up -a -e {second}.up ]")
    assert logins.end(first) == "Password: \n"
    assert logins.state() == "mounted"
    assert logins.end(second) == "Password: \n"
    assert logins.state() == "closed"


def test_roots_su_opens_nothing_and_closes_nothing(logins):
    result = logins.run(f"su alice -c '{SHOW}'")
    assert result.out == "nothing\n"
    assert f"{VOLUME} is not unlocked: this login passed on no password" in result.err
    own = logins.start()
    assert logins.run("su alice -c true").err == ""
    assert logins.state() == "mounted"
    # Like a login with an SSH key, it does not lose the home that it is using.
    other = logins.start(password="")
    logins.end(own)
    assert logins.state() == "mounted"
    logins.end(other)
    assert logins.state() == "closed"


@pytest.mark.slow
def test_a_password_serves_one_session_of_the_user_who_gave_it(logins):
    logins.stack(
        "test",
        "@include common-auth",
        "@include common-password",
        "@include common-session",
        WITNESS,
    )

    def mounts(steps, *answers):
        return logins.pamtester(steps, *answers, service="test").out.count("/dev/mapper/login")

    assert mounts("authenticate open_session close_session open_session", PASSWORD) == 1
    assert mounts("authenticate 'setcred(PAM_ESTABLISH_CRED)' open_session", PASSWORD) == 1
    assert mounts("authenticate 'setcred(PAM_REINITIALIZE_CRED)' open_session", PASSWORD) == 0
    logins.until_all_is_closed()


@pytest.mark.slow
def test_the_users_service_manager_is_no_session(logins):
    logins.stack("systemd-user", "@include common-auth", "@include common-session", WITNESS)
    result = logins.pamtester("authenticate open_session", PASSWORD, service="systemd-user")
    assert "nothing" in result.out


def test_a_killed_session_ends_like_any_other(logins):
    logins.run("mount -t cgroup2 none /sys/fs/cgroup; mkdir /sys/fs/cgroup/login")
    first, second = logins.start(), logins.start(before="echo 0 >/sys/fs/cgroup/login/cgroup.procs")
    logins.run(f"kill -KILL $(cat {first}.pid)")
    logins.until("[ $(pgrep -c -r D,R,S -x pam-helper) = 1 ]")
    assert logins.state() == "mounted"
    logins.run(f"test -e {second}.up; echo 1 >/sys/fs/cgroup/login/cgroup.kill")
    logins.until_all_is_closed()
    logins.until("rmdir /sys/fs/cgroup/login")


@pytest.mark.slow
def test_a_logout_closes_it_though_the_helper_was_killed(logins):
    session = logins.start()
    logins.run("kill -KILL $(pgrep -x pam-helper)")
    logins.until("! pgrep -r D,R,S -x pam-helper")
    assert logins.end(session) == "Password: \n"
    assert logins.state() == "closed"


def test_a_busy_volume_closes_once_it_is_idle(logins):
    logins.run("mkfifo -m 666 go")
    late = f"cd {HOME}; (cat /scratch/go; echo late >note) >/dev/null 2>&1 &"
    assert f"{VOLUME} is still in use" in logins.su(late).err
    # Further logins use it meanwhile, and leave no more helpers waiting.
    for _ in range(2):
        assert "login-5001" in logins.su(SHOW).out
    logins.until("[ $(pgrep -c -r D,R,S -x pam-helper) = 1 ]")
    logins.run("echo >go")
    logins.until_all_is_closed()
    assert logins.su(f"cat {HOME}/note").out == "late\n"


def test_a_volume_that_a_container_has_kept_is_mounted_again(logins):
    session = logins.start()
    logins.run(
        "mkfifo go; unshare -m sh -c 'touch held; cat go' >/dev/null 2>&1 &"
        "until [ -e held ]; do sleep .1; done"
    )
    logins.end(session)
    assert "login-5001" in logins.su(SHOW).out
    logins.run("echo >go")
    logins.until_all_is_closed()


@pytest.mark.slow
def test_a_waiting_helper_leaves_a_new_session_alone(logins):
    logins.run("mkfifo -m 666 go")
    logins.su(f"cd {HOME}; cat /scratch/go >/dev/null 2>&1 &")
    session = logins.start()
    logins.run("echo >go")
    logins.until("[ $(pgrep -c -r D,R,S -x pam-helper) = 1 ]")
    assert logins.state() == "mounted"
    logins.end(session)
    logins.until_all_is_closed()


@pytest.mark.slow
def test_a_login_mends_a_locked_or_unmounted_volume(logins):
    session = logins.start()
    logins.run("bcryptsetup suspend login-5001")
    assert "no password" in logins.run("su alice -c true").err
    assert logins.su(f"echo a >{HOME}/note; sync {HOME}/note").err == "Password: "
    logins.run(f"umount {HOME}")
    assert logins.su(f"cat {HOME}/note").out == "a\n"
    logins.end(session)
    assert logins.state() == "closed"


@pytest.mark.slow
def test_a_volume_that_root_mounted_is_left_alone(logins):
    logins.run(f"bcryptsetup mount {VOLUME} /mnt", stdin=lines(PASSWORD))
    assert f"{VOLUME} is not unlocked" in logins.su("true").err
    logins.run("mountpoint /mnt")


def test_no_failure_blocks_the_login(logins):
    def complaint(arguments=""):
        logins.configure(arguments, control="requisite")
        result = logins.su(SHOW)
        assert (result.out, logins.state()) == ("nothing\n", "closed")
        (line,) = result.err.removeprefix("Password: ").splitlines()
        return line

    assert "volme=x: the arguments are volume=" in complaint("volme=x")
    assert "must start with /" in complaint("volume=%u")
    assert "only %u and %%" in complaint("volume=/%")
    assert "from 1 to 3600" in complaint("timeout=1m")
    assert "/none: No such file" in complaint("directory=/none")
    assert "mount failed" in complaint("options=nonsense")
    assert "would hide it" in complaint("directory=/home")
    logins.run("ln -s /dev/unplugged /home/gone; ln -s loop /home/loop; truncate -s 8M /home/blank")
    assert "/dev/unplugged: No such file" in complaint("volume=/home/gone")
    assert "symbolic links" in complaint("volume=/home/loop")
    assert "/home/blank is not unlocked" in complaint("volume=/home/blank")
    logins.run(f"bcryptsetup change-key {CHEAP} {VOLUME}", stdin=lines(PASSWORD, NEW))
    assert "the login password is not one of its keys" in complaint()
    logins.run("ln -sf /bin/false /usr/local/lib/bcryptsetup/pam-helper")
    assert "ended early" in complaint()
    logins.run("rm /usr/local/lib/bcryptsetup/pam-helper")
    assert "cannot run" in complaint()


@pytest.mark.slow
def test_a_stalled_volume_delays_the_login_only_until_the_timeout(logins):
    logins.configure("timeout=1")
    hold = f"import fcntl; f = open('{VOLUME}', 'r+'); fcntl.lockf(f, fcntl.LOCK_EX, 1);"
    hold += "open('held', 'w'); open('go').read()"
    logins.run(f'mkfifo go; python3 -c "{hold}" &')
    logins.until("[ -e held ]")
    session = logins.start()
    assert logins.state() == "closed"
    logins.run("echo >go")
    logins.until(f"mountpoint {HOME}")
    assert "not ready after 1 s" in logins.end(session)
    logins.until_all_is_closed()


@pytest.mark.slow
def test_a_partition_through_a_link_on_another_folder(logins):
    [disk] = logins.guest.ram_disks()
    logins.run(
        f"""
        bcryptsetup format -q --fs vfat {CHEAP} {disk}
        mkdir -p /home/volumes /home/private/alice
        ln -s ../..{disk} /home/volumes/alice%
        """,
        stdin=lines(PASSWORD),
    )
    logins.configure("volume=/home/volumes/%u%% directory=/home/./private/%u/ options=noexec")
    shown = logins.su("findmnt -no OPTIONS /home/private/alice; touch /home/private/alice/a").out
    assert "nosuid,nodev,noexec" in shown and "uid=5001" in shown
    assert logins.state() == "closed"


@pytest.mark.parametrize("setting", [pytest.param("volume", marks=pytest.mark.slow), "directory"])
def test_a_path_that_a_user_could_change_is_refused(logins, setting):
    target = {"volume": VOLUME, "directory": "/mnt"}[setting]
    logins.run(
        f"""
        {AS_ALICE} ln -s {target} {HOME}/link
        ln -s alice/link /home/indirect
        install -d -m 775 -g alice /home/group
        ln -s {target} /home/group/link
        """
    )
    for path, folder in (
        ("~/link", HOME),
        ("/home/indirect", HOME),
        ("/home/group/link", "/group"),
    ):
        logins.configure(f"{setting}={path}")
        result = logins.su("ls /dev/mapper")
        assert f"{folder}: others than root can change this folder" in result.err
        assert result.out == "control\n"


@pytest.mark.slow
def test_the_callers_environment_and_limits_do_not_reach_the_helper(logins):
    session = logins.start(before="export LIBMOUNT_DEBUG=all; ulimit -Sf 100; umask 0")
    assert logins.state() == "mounted"
    helper = logins.run("cd /proc/$(pgrep -x pam-helper); cat environ status limits").out
    assert "LIBMOUNT" not in helper and "Uid:\t0\t0\t0\t0" in helper
    assert "Max file size unlimited" in " ".join(helper.split())
    logins.end(session)


SEARCH = """
import sys
for pid in sys.argv[2:]:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, mode, *_ in map(str.split, open(f"/proc/{pid}/maps")):
            start, end = (int(number, 16) for number in span.split("-"))
            if mode.startswith("rw"):
                memory.seek(start)
                if sys.argv[1].encode() in memory.read(end - start):
                    print(open(f"/proc/{pid}/comm").read(), end="")
                    break
"""


@pytest.mark.slow
def test_the_password_is_wiped_once_the_session_is_open(logins):
    session = logins.start()

    def holders(text):
        command = f"python3 - '{text}' $(cat {session}.pid) $(pgrep -x pam-helper)"
        return logins.run(command, stdin=SEARCH.encode()).out.split()

    assert holders(HOME) == ["su", "pam-helper"]
    assert holders(PASSWORD) == []
    logins.end(session)
