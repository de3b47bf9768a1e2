# SPDX-License-Identifier: GPL-2.0-or-later
"""`attach` and `detach` on a real kernel. A script stands in for the password agent."""

import pytest

# The agent gives the next line of `answers`, where | parts passphrases that come together.
SETUP = r"""
    export BCRYPTTAB=$PWD/tab PATH=$PWD:$PATH
    cat >systemd-ask-password <<-'END'
		#!/bin/sh
		echo "$*" >>asked
		sed -n "$(wc -l <asked)p" answers | tr '|' '\n' | grep ''
	END
    chmod +x systemd-ask-password
    cp systemd-ask-password plymouth
    touch asked answers
    printf right >key
    printf wrong >bad-key
    bcryptsetup format -q -d key --pbkdf-force-iterations 1000 /dev/ram0 2>/dev/null
"""


@pytest.fixture
def run(native):
    native.ram_disks(2, 16)
    return lambda script, **options: native.run(SETUP + script, **options)


@pytest.mark.parametrize(
    ("line", "answers", "code", "questions"),
    [
        ("none", "a;;right", 0, 3),
        ("none", "a;b;c;right", 2, 3),
        ("none tries=1", "a;right", 2, 1),
        ("none tries=0", "a;b;c;d;right", 0, 5),
        ("none tries=2", "a|b|c|d;right", 0, 2),
        ("none", "a|right|c", 0, 1),
        ("/scratch/key", "", 0, 0),
        ("/scratch/bad-key keyfile-size=2", "right", 0, 1),
        ("/scratch/lost-key", "right", 0, 1),
        ("none key-command=/bin/false", "right", 0, 1),
        ("/scratch/lost-key plain", "right", 1, 0),
    ],
)
def test_asking(native, run, line, answers, code, questions):
    run(
        f"""
        echo 'a /dev/ram0 {line}' >tab
        echo '{answers}' | tr ';' '\\n' >answers
        bcryptsetup attach --ask systemd a
        """,
        code=code,
    )
    asked = native.run("cat asked").out.splitlines()
    assert len(asked) == questions
    may_share = [("--accept-cached" in question) for question in asked]
    assert may_share == [index == 0 and "tries=1" not in line for index in range(questions)]
    native.run("bcryptsetup status a", code=4 if code else 0)


def test_an_agent_that_gives_up_ends_the_tries(native, run):
    result = run(
        "echo 'a /dev/ram0 none tries=0,timeout=1min' >tab; bcryptsetup attach --ask systemd a",
        code=1,
    )
    assert "no passphrase came for a" in result.err
    assert native.run("grep -c -e --timeout=60 asked").out == "1\n"


def test_a_truecrypt_key_file_goes_with_a_passphrase(run):
    script = "echo 'a /dev/ram1 /scratch/key tcrypt' >tab; bcryptsetup attach --ask systemd a"
    assert "no passphrase came for a" in run(script, code=1).err


def test_plymouth_asks(run):
    result = run(
        """
        echo 'a /dev/ram0' >tab
        echo right >answers
        bcryptsetup attach --ask plymouth a
        cat asked
        """
    )
    assert result.out.startswith("ask-for-password --prompt ") and "/dev/ram0" in result.out


def test_twice_is_no_error_but_another_volume_of_that_name_is(run):
    result = run(
        """
        echo 'a /dev/ram0 /scratch/key' >tab
        bcryptsetup attach a; bcryptsetup attach a; test -e /dev/mapper/a
        bcryptsetup detach a; bcryptsetup detach a; test ! -e /dev/mapper/a
        bcryptsetup swap /dev/ram1 a
        bcryptsetup attach a
        """,
        code=5,
    )
    assert "the name a is in use for /dev/ram1" in result.err


def test_a_bad_or_missing_line_is_named(native, run):
    assert "tab:2: the device" in run("echo -e '\\na sda' >tab; bcryptsetup attach a", code=1).err
    assert "has no line for b" in native.run("BCRYPTTAB=tab bcryptsetup attach b", code=4).err


@pytest.mark.parametrize(
    "prepare", ["true", "mkswap /dev/ram1", "mkfs.ext4 -q /dev/ram1", "cp /dev/ram0 /dev/ram1"]
)
def test_swap_takes_no_device_without_our_swap_header(run, prepare):
    run(
        f"""
        {prepare}
        cp /dev/ram1 before
        echo 'a /dev/ram1 /dev/urandom swap' >tab
        if bcryptsetup attach -q a; then exit 1; fi
        cmp before /dev/ram1
        test ! -e /dev/mapper/a
        """
    )
