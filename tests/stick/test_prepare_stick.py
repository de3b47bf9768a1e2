# SPDX-License-Identifier: GPL-2.0-or-later
"""prepare-stick, run by an ordinary user on a stick that the kernel has mounted."""

import shutil

import pytest

from guests import build, shell
from tests.fuse.guest_shell import run

PREPARE = """
prepare() { "${program:-bcryptsetup}" prepare-stick -d key --pbkdf-force-iterations 1000 "$@"; }
holds() { is "$(LC_ALL=C ls -A "$1" | xargs)" "$2"; }
none_open() { is "$(bcryptsetup list 2>/dev/null)" ''; }
# It has no key, so it would fail otherwise if it came to asking for one.
refuses() { fails "$1" "$2" bcryptsetup prepare-stick "${@:3}" </dev/null; }
"""
PREPARED = "HOW-TO-OPEN.txt open-volume.html vault.img"


@pytest.fixture(autouse=True)
def page():
    return build.page()


def plug(guest, fs="exfat", size="32M", then=""):
    """Mount a stick at `stick`, as the desktop does."""
    run(
        guest,
        f"""
        truncate -s {size} stick.img; mkfs.{fs} stick.img >/dev/null
        mkdir stick; mount -o loop,uid=4242 stick.img stick; chmod a+r key
        {then}
        """,
    )


def as_user(guest, script):
    __tracebackhide__ = True
    return run(guest, PREPARE + script, user=True)


@pytest.mark.parametrize("fs", ["exfat", "vfat"])
def test_a_stick_is_complete_when_the_command_returns(native, page, fs):
    plug(native, fs)
    said = as_user(native, "prepare stick/ --size 8M --label trip; none_open").err
    assert "made stick/vault.img" in said and "no static command" in said
    assert "warning" not in said
    note = run(
        native,
        f"""{PREPARE}
        # As if it were pulled out now.
        cp stick.img pulled.img; mkdir pulled m; mount -o loop pulled.img pulled
        holds pulled '{PREPARED}'
        cmp {page} pulled/open-volume.html
        bcryptsetup check pulled/vault.img >/dev/null
        bcryptsetup dump pulled/vault.img | grep trip >/dev/null
        fuse_open pulled/vault.img v
        is "$(blockdev --getsize64 /dev/mapper/v)" {8 << 20}
        fsck.exfat -n /dev/mapper/v >/dev/null
        mount -t exfat /dev/mapper/v m
        cat pulled/HOW-TO-OPEN.txt
        """,
    ).raw
    assert note.isascii() and note.count(b"\r\n") == note.count(b"\n") == 3
    assert b"open-volume.html" in note


def test_a_second_volume_joins_the_first_and_nothing_is_overwritten(native):
    plug(native)
    as_user(
        native,
        """
        prepare stick --size 4M --json | grep '"uuid"' >/dev/null
        sha256sum stick/* >sums
        refuses 5 'vault.img already exists.*--name' stick --size 4M -q --force
        refuses 5 'already exists' stick --size 4M --name VAULT.IMG
        prepare stick --size 4M --name 'работа 2.img'
        bcryptsetup open --test-passphrase -d key 'stick/работа 2.img'
        rm stick/р*; sha256sum --quiet -c sums

        printf X | dd of=stick/open-volume.html conv=notrunc status=none
        refuses 5 'open-volume.html is in the way' stick --size 4M --name b.img --force
        is "$(head -c1 stick/open-volume.html)" X
        rm stick/open-volume.html; echo mine >stick/HOW-TO-OPEN.txt
        refuses 5 'HOW-TO-OPEN.txt is in the way' stick --size 4M --name b.img
        holds stick 'HOW-TO-OPEN.txt vault.img'; is "$(<stick/HOW-TO-OPEN.txt)" mine
        rm stick/HOW-TO-OPEN.txt; prepare stick --size 4M --name b.img
        holds stick 'HOW-TO-OPEN.txt b.img open-volume.html vault.img'
        """,
    )


def test_mistakes_are_refused_before_a_passphrase_is_asked_for(native):
    plug(
        native,
        then="""
        mkdir locked theirs; mount -t tmpfs -o ro none locked
        mount -t tmpfs -o mode=755 none theirs
        """,
    )
    as_user(
        native,
        """
        mkdir unmounted
        refuses 4 'no such folder' missing --size 4M
        refuses 4 'a file, not a folder' key --size 4M
        refuses 4 'a device, not a folder' /dev/loop0 --size 4M
        refuses 4 'no stick seems to be mounted.*--force' unmounted --size 4M
        refuses 1 'is read-only' locked --size 4M
        refuses 2 'permission denied' theirs --size 4M
        refuses 1 'give the volume a --size' stick
        refuses 1 'give 3M or more' stick --size 2
        refuses 1 'no folder' stick --size 4M --name ../v.img
        refuses 1 'name of a tool' stick --size 4M --name Open-Volume.html
        refuses 1 'control character' stick --size 4M --name $'tab\\t.img'
        for name in 'what?.img' v.img. 'v.img '; do
            refuses 1 'Windows cannot open' stick --size 4M --name "$name"
        done
        for name in CON aux.img Com1.v.img 'nul .img' LPT²; do
            refuses 1 'for a device' stick --size 4M --name "$name"
        done
        refuses 1 'cannot hold that name' stick --size 4M --name $'caf\\xe9.img'
        refuses 1 'label' stick --size 4M --label "$(printf %065d 0)"
        refuses 1 'cipher' stick --size 4M --cipher serpent-xts-plain64
        refuses 1 'passphrase' stick --size 4M
        holds stick ''; holds unmounted ''
        """,
    )
    run(
        native,
        f"""{PREPARE}
        mount --bind /dev/null /usr/sbin/mkfs.exfat
        refuses 1 'install exfatprogs' stick --size 4M
        umount /usr/sbin/mkfs.exfat; holds stick ''
        prepare unmounted --size 4M --force; holds unmounted '{PREPARED}'
        fails 0 'Windows and macOS cannot read' prepare theirs --size 4M --name console.con
        """,
    )


def test_the_size_that_it_advises_fits_with_the_tools(native):
    plug(native)
    as_user(
        native,
        """
        mkdir bin; head -c 5M /dev/urandom >bin/bcryptsetup-static; chmod +x bin/*
        PATH=$PWD/bin:$PATH
        refuses 1 'free, and the volume and its tools need' stick --size 22M
        most=$(grep -o '[0-9]*M or less' fails.err); most=${most%M*}
        refuses 1 'tools need' stick --size $((most + 1))M
        prepare stick --size ${most}M
        cmp bin/bcryptsetup-static stick/bcryptsetup
        (($(df -k --output=avail stick | tail -n 1) < 1100))
        refuses 1 'make room' stick --size 4M --name b.img
        """,
    )


def test_fat_holds_no_file_of_4_gib(native):
    plug(native, "vfat", "5G")
    as_user(
        native,
        """
        refuses 1 'under 4 GiB.*4091M or less' stick --size 4092M
        refuses 1 'under 4 GiB' stick --size 9G
        refuses 1 'passphrase' stick --size 4091M
        holds stick ''
        """,
    )


def test_a_failure_half_way_leaves_the_stick_as_it_was(native):
    plug(native)
    as_user(
        native,
        """
        mkdir bin; printf '#!/bin/sh\\nkill -INT $PPID $$\\n' >bin/mkfs.exfat; chmod +x bin/*
        PATH=$PWD/bin:$PATH fails 1 'not finished' prepare stick --size 4M
        holds stick ''
        # In the page, and then in the volume.
        for kib in 1 3000; do
            (ulimit -f $kib; fails 1 'too large' prepare stick --size 4M)
            holds stick ''
        done

        # While it waits for the key, a second run is kept out, and others may fill the stick.
        mkfifo slow
        waiting() {
            fails "$1" "$2" bcryptsetup prepare-stick stick --size 8M -d slow -i 1 &
            exec 7>slow
        }
        go_on() { echo secret >&7; exec 7>&-; wait $!; }
        waiting 1 'no space'
        (mkdir other; cd other; refuses 5 'another process' ../stick --size 4M) 7>&-
        head -c 22M /dev/zero >stick/film; go_on
        holds stick film; rm stick/film

        waiting 5 'already exists'
        echo theirs >stick/vault.img; go_on
        holds stick vault.img; is "$(<stick/vault.img)" theirs
        none_open
        """,
    )


def test_a_signal_leaves_the_stick_as_it_was(native):
    plug(native)
    as_user(
        native,
        """
        # The first two writes are of the tools, and the next ones fill the volume.
        for moment in INT:when=1 INT:when=5 TERM:when=2 HUP:when=3; do
            fails 1 cancelled env --default-signal strace -o /dev/null \\
                -e inject=pwrite64:signal=$moment \\
                bcryptsetup prepare-stick stick --size 8M -d key -i 1
            holds stick ''
        done
        """,
    )


def test_the_static_command_copies_itself_from_stick_to_stick(native, page):
    program = build.userspace("portable") / "bcryptsetup"
    plug(native, size="64M")
    as_user(
        native,
        f"""
        mkdir stick/one stick/two
        program={program} prepare stick/one --size 4M
        echo '<!-- this very copy -->' >>stick/one/open-volume.html
        program=stick/one/bcryptsetup prepare stick/two --size 4M
        cmp {program} stick/two/bcryptsetup; cmp stick/{{one,two}}/open-volume.html
        stick/two/bcryptsetup prepare-stick stick/two -d key -i 1 --size 4M --name b.img
        stick/two/bcryptsetup open --test-passphrase -d key stick/two/b.img
        """,
    )


def test_the_installed_command_finds_its_page_or_says_so(native, page):
    tree = native.shared / "tree"
    part = build.userspace().parent / "userspace/bcryptsetup"
    shell.run("cmake", "--install", part, "--prefix", tree)
    plug(native)
    as_user(
        native,
        f"""
        program={tree}/sbin/bcryptsetup
        prepare stick --size 4M; cmp {page} stick/open-volume.html; rm stick/*
        """,
    )
    shutil.rmtree(tree / "share")
    as_user(
        native,
        f"""
        program={tree}/sbin/bcryptsetup
        fails 1 'open-volume.html is neither.*scripts/page' prepare stick --size 4M
        holds stick ''
        """,
    )
