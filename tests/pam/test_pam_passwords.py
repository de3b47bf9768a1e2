# SPDX-License-Identifier: GPL-2.0-or-later
"""Following a password change, through the real passwd, chpasswd and su."""

import json

import pytest

from tests.pam.logins import AS_ALICE, AS_BOB, CHEAP, HOME, NEW, PASSWORD, VOLUME, lines

MOUNTED = f"mountpoint -q {HOME}"


def test_the_key_follows_while_closed_and_while_open(logins):
    cost = "--pbkdf argon2id --pbkdf-force-iterations 4 --pbkdf-memory 1024 --pbkdf-parallel 2"
    change = f"bcryptsetup change-key {cost} --key-label login {VOLUME}"
    logins.run(change, stdin=lines(PASSWORD, PASSWORD))
    logins.run(f"bcryptsetup add-key {CHEAP} {VOLUME}", stdin=lines(PASSWORD, "a spare key"))
    listing = f"bcryptsetup list-keys --json {VOLUME}"
    before = json.loads(logins.run(listing, stdin=lines(PASSWORD)).out)

    assert "pam_bcryptsetup" not in logins.passwd(PASSWORD, NEW).err
    assert (logins.keys(), logins.state()) == ({NEW}, "closed")
    assert json.loads(logins.run(listing, stdin=lines(NEW)).out) == before

    session = logins.start(NEW)
    assert "pam_bcryptsetup" not in logins.passwd(NEW, PASSWORD).err
    assert (logins.keys(), logins.state()) == ({PASSWORD}, "mounted")
    logins.end(session)


@pytest.mark.slow
def test_a_refused_change_leaves_the_key(logins):
    logins.passwd("wrong", NEW, code=10)
    logins.run(f"{AS_ALICE} passwd", stdin=lines(PASSWORD, NEW, "mistyped"), code=10)
    # A stack that goes on although pam_unix could not store the password.
    ours = "password optional pam_bcryptsetup.so"
    logins.stack("common-password", "password required pam_unix.so", ours)
    result = logins.passwd(PASSWORD, NEW, code=10, before="mkdir /etc/nshadow")
    assert f"{VOLUME} keeps its keys" in result.err
    assert logins.keys() == {PASSWORD}
    logins.su(MOUNTED)


def test_roots_reset_keeps_the_key_and_going_back_mends_that(logins):
    result = logins.run("chpasswd", stdin=lines(f"alice:{NEW}"))
    assert "the old password was not given" in result.err
    assert f"bcryptsetup change-key {VOLUME}" in result.err
    assert logins.keys() == {PASSWORD}
    logins.su(f"! {MOUNTED}", NEW)
    assert "old password is not one of its keys" in logins.passwd(NEW, "yet another 4").err
    assert "pam_bcryptsetup" not in logins.passwd("yet another 4", PASSWORD).err
    assert "pam_bcryptsetup" not in logins.run("passwd alice", stdin=lines(PASSWORD) * 2).err
    logins.su(MOUNTED)


@pytest.mark.slow
def test_a_volume_that_cannot_be_written_keeps_the_old_password(logins):
    result = logins.passwd(PASSWORD, NEW, before="mount -o remount,ro /home")
    assert f"{VOLUME} has not followed the change" in result.err
    assert "write-protected" in result.err
    assert logins.keys() == {PASSWORD}
    logins.pamtester("authenticate", NEW)


@pytest.mark.slow
def test_a_new_password_that_is_a_key_already_ends_the_old_one(logins):
    logins.run(f"bcryptsetup add-key {CHEAP} {VOLUME}", stdin=lines(PASSWORD, NEW))
    assert "pam_bcryptsetup" not in logins.passwd(PASSWORD, NEW).err
    assert logins.keys() == {NEW}


@pytest.mark.slow
def test_an_expired_password_is_changed_on_the_way_in(logins):
    logins.run("chage -d 0 alice; echo @include common-password >>/etc/pam.d/su")
    logins.run(f"{AS_BOB} su alice -c '{MOUNTED}'", stdin=lines(PASSWORD, PASSWORD, NEW, NEW))
    assert logins.keys() == {NEW}


@pytest.mark.slow
def test_a_link_of_the_users_is_not_followed(logins):
    logins.configure("volume=~/link")
    result = logins.passwd(PASSWORD, NEW, before=f"{AS_ALICE} ln -s {VOLUME} {HOME}/link")
    assert "others than root can change this folder" in result.err
    assert logins.keys() == {PASSWORD}
