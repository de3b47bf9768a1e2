# SPDX-License-Identifier: GPL-2.0-or-later
"""`attach` and `detach` on a real kernel. A script stands in for the password agent."""

import pytest

from tests.foreign.foreign_volumes import veracrypt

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
    native.ram_disks(3, 16)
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
        ("/key:LABEL=absent keyfile-size=2", "right", 0, 1),
        ("/key:/dev/ram1", "right", 0, 1),
        ("/key:LABEL=absent plain", "right", 4, 0),
        ("none header=/h:LABEL=absent", "right", 4, 0),
        ("none keyscript=decrypt_keyctl", "right", 0, 1),
        ("/scratch/lost-key plain", "right", 1, 0),
    ],
)
def test_asking(native, run, line, answers, code, questions):
    result = run(
        f"""
        echo 'a /dev/ram0 {line}' >tab
        echo '{answers}' | tr ';' '\\n' >answers
        bcryptsetup attach --ask systemd a
        """,
        code=code,
    )
    assert result.err.count("keyboard layout") == (code == 2)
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


STICK = """
    mkfs.ext4 -q -L stick /dev/ram1
    mkdir m; mount /dev/ram1 m
    mkdir m/keys; cp key bad-key m/keys; ln -s /keys/key 'm/a link'; ln -s $PWD/key m/outside
    mkfifo m/fifo
    bcryptsetup header-backup /dev/ram0 --header-backup-file m/header
    umount m
"""
# A mount of it anywhere, also one with no mount point, would make this fail.
STICK_IS_FREE = "python3 -c 'import os; os.open(\"/dev/ram1\", os.O_EXCL)'"


@pytest.mark.parametrize("mount", ["true", "mount /dev/ram1 m", "mount -r /dev/ram1 m"])
def test_a_key_and_a_header_on_another_device(run, mount):
    run(
        rf"""{STICK}
        bcryptsetup format -q -d key --pbkdf-force-iterations 1000 --header h /dev/ram2
        mount /dev/ram1 m; cp h m; umount m; rm h
        {mount}
        cp /proc/self/mountinfo mounts
        echo 'a /dev/ram0 a\0040link:LABEL=stick' >tab
        echo 'b /dev/ram2 /keys/key:/dev/ram1 header=/h:LABEL=stick' >>tab
        bcryptsetup attach a; bcryptsetup attach b
        test -b /dev/mapper/a; test -b /dev/mapper/b
        cmp /proc/self/mountinfo mounts
        if mountpoint -q m; then umount m; fi
        {STICK_IS_FREE}
        """
    )


def test_the_journal_of_a_key_device_is_left_alone(run):
    run(
        f"""{STICK}
        debugfs -w -R 'feature needs_recovery' /dev/ram1
        cp /dev/ram1 before
        echo 'a /dev/ram0 /keys/key:LABEL=stick' >tab
        bcryptsetup attach a
        cmp before /dev/ram1
        """
    )


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("/keys/bad-key", "wrong passphrase or key"),
        ("/absent", "/absent:LABEL=stick: cannot open it on that device"),
        ("/outside", "cannot open it on that device"),
        ("/fifo", "not a regular file"),
    ],
)
def test_a_useless_key_on_a_device_gives_way_to_a_passphrase(run, file, cause):
    result = run(
        f"""{STICK}
        echo 'a /dev/ram0 {file}:LABEL=stick' >tab; echo right >answers
        bcryptsetup attach --ask systemd a
        """
    )
    assert cause in result.err and "asking for a passphrase instead" in result.err


def test_no_device_stays_mounted_during_a_question_or_after_a_kill(run):
    run(
        f"""{STICK}
        echo 'a /dev/ram0 /keys/bad-key:LABEL=stick header=/header:LABEL=stick' >tab
        cat >systemd-ask-password <<-'END'
\t\t\t#!/bin/sh -e
\t\t\t{STICK_IS_FREE}
\t\t\tkill -KILL $PPID
\t\tEND
        bcryptsetup attach --ask systemd a
        """,
        code=137,
    )


def test_a_fuse_server_keeps_neither_the_device_nor_the_copy(run):
    result = run(
        f"""{STICK}
        head -c 32 /dev/urandom >raw; mount /dev/ram1 m; cp raw m; umount m
        # Our module is kept out, and dm-crypt lacks this IV method.
        mkdir -p /run/modprobe.d; echo install dm-bcrypt false >/run/modprobe.d/refuse.conf
        trap 'rm /run/modprobe.d/refuse.conf' EXIT
        echo 'a /dev/ram2 /raw:LABEL=stick plain,cipher=aes-cbc-encblkno1' >tab
        bcryptsetup attach a
        bcryptsetup status --json a >&2
        {STICK_IS_FREE}
        stat -L -f -c %T /proc/$(pgrep -x bcryptsetup)/{{cwd,fd/*}}
        bcryptsetup detach a
        """
    )
    assert '"fuse"' in result.err and "ramfs" not in result.out.split()


def test_a_file_with_such_a_name_is_still_a_file(run):
    run("cp key k:LABEL=x; echo 'a /dev/ram0 /scratch/k:LABEL=x' >tab; bcryptsetup attach a")


TOO_LONG = "x" * 129  # a wrong passphrase that takes no time to try


@pytest.mark.parametrize(
    ("passphrase", "key", "answers"),
    [
        (b"secret", "none", f"{TOO_LONG};secret"),
        (b"secret", "/scratch/word", ""),
        (b"secret", "/scratch/bad-word", "secret"),
        (b"", "/dev/null", ""),
    ],
)
def test_tcrypt_key_files_are_read_once(native, run, passphrase, key, answers):
    volume = veracrypt(passphrase, key_files=[b"right", b"piped"])
    (native.shared / "vol").write_bytes(volume)
    result = run(
        rf"""{STICK}
        cat {native.shared}/vol >/dev/ram2
        printf 'secret\r\nmore' >word; echo {TOO_LONG} >bad-word
        echo '{answers}' | tr ';' '\n' >answers
        mkfifo fifo; printf piped >fifo &
        files=tcrypt-keyfile=keys/key:LABEL=stick,tcrypt-keyfile=/scratch/fifo
        echo "a /dev/ram2 {key} $files,veracrypt-pim=1,timeout=1min" >tab
        bcryptsetup attach --ask systemd a
        test -b /dev/mapper/a
        wc -l <asked
        """
    )
    assert int(result.out) == len(answers.replace(";", " ").split())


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
        if bcryptsetup attach -q a 2>said; then exit 1; fi
        grep /dev/ram1 said
        cmp before /dev/ram1
        test ! -e /dev/mapper/a
        """
    )
