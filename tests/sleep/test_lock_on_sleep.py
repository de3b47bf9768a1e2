# SPDX-License-Identifier: GPL-2.0-or-later
"""What is locked, refused and asked for around a sleep. The kernel does not sleep in these."""

import json

import pytest

SLOW = pytest.mark.slow
OPEN = "make vault; unlock vault data\n"


def locks_on_sleep(sh, name):
    return json.loads(sh(f"bcryptsetup status --json {name}").out)["lock_on_sleep"]


@pytest.mark.parametrize("backend", ["bcrypt", "crypt"])
def test_a_marked_volume_is_flushed_locked_and_asked_for(sh, backend):
    sh(
        f"""
        make vault; make other; bcryptsetup open -d key other other
        unlock --backend {backend} vault data; mounted /dev/mapper/data mnt; echo precious >mnt/file
        before; state data locked; state other active
        cp vault copy; bcryptsetup export -d key copy clear; grep -q precious clear
        after; answer data wrong; answer data secret; unlocker_ends; state data active
        [ "$(<mnt/file)" = precious ]
        """
    )
    assert locks_on_sleep(sh, "data")
    assert not locks_on_sleep(sh, "other")


def test_mount_takes_it_and_a_header_by_a_relative_path(sh):
    sh(
        """
        truncate -s 8M vault; echo second >factor; mkdir mnt
        set -- -d key --header 'the head' --factor-file factor
        bcryptsetup format -q --pbkdf-force-iterations 1000 "$@" vault
        bcryptsetup open "$@" vault data; mkfs.ext4 -q /dev/mapper/data; bcryptsetup close data
        name=$(bcryptsetup mount --json --lock-on-sleep "$@" vault mnt | grep -om1 'bcrypt-[^"]*')
        before; state $name locked; after; answer $name secret; unlocker_ends; state $name active
        """
    )


@pytest.mark.slow
def test_a_plain_volume_is_unlocked_with_its_settings(sh):
    sh(
        """
        truncate -s 2M vault
        bcryptsetup open --lock-on-sleep --type plain -c aes-xts-plain64 -s 512 --hash sha512 \\
            --offset 8 --skip 16 vault data <<<secret
        before; after; answer data secret; unlocker_ends; state data active
        """
    )


@pytest.mark.slow
def test_a_token_does_not_wait_behind_a_passphrase(sh):
    sh(
        """
        make vault; enrol_tpm vault; make first; make last; unlock first first
        bcryptsetup open --lock-on-sleep --token-only --tpm2-device $TPM vault data
        unlock last last; before; state data locked
        after; await 'state data active'; await 'question first'; await 'question last'
        """
    )


def test_wrong_answers_leave_it_locked_for_resume(sh):
    sh(
        OPEN
        + """
        before; after; for try in 1 2 3; do answer data wrong$try; done
        await 'grep -q "data stays locked; run .bcryptsetup resume data" log'; state data locked
        bcryptsetup resume -d key data; unlocker_ends
        """
    )


@pytest.mark.parametrize("way_out", ["resume -d key", pytest.param("close", marks=SLOW)])
def test_the_question_is_withdrawn(sh, way_out):
    sh(f"{OPEN} before; after; await 'question data'; bcryptsetup {way_out} data; unlocker_ends")
    sh("await '! question data'")


def test_a_second_sleep_asks_again_and_forgets_what_was_typed(sh):
    sh(
        OPEN
        + """
        before; after; await 'question data'
        before; unlocker_ends; await '! question data'
        after; answer data secret; unlocker_ends; keyctl search @u user cryptsetup
        before; if keyctl search @u user cryptsetup; then false; fi
        """
    )


@pytest.mark.slow
def test_one_that_its_user_locked_is_not_asked_for(sh):
    sh(
        OPEN
        + """
        before; after; bcryptsetup resume -d key data; unlocker_ends
        bcryptsetup suspend data; before; after; unlocker_ends; state data locked
        """
    )


def test_the_mark_follows_a_rename_and_not_a_name(sh):
    sh(OPEN + "dmsetup rename data renamed; before; state renamed locked; after")
    sh("bcryptsetup close renamed; bcryptsetup open -d key vault data; before; state data active")
    assert not locks_on_sleep(sh, "data")


@pytest.mark.slow
def test_stacked_volumes_lock_from_the_top_and_unlock_from_the_bottom(sh):
    sh(
        """
        make vault 48M; unlock vault lower; mounted /dev/mapper/lower mnt
        make mnt/vault; unlock mnt/vault upper; mounted /dev/mapper/upper top; echo kept >top/file
        before; state lower locked; state upper locked; timeout 60 sync
        after; await 'question lower'; [ -z "$(pgrep -f 'resume.*[u]pper')" ]
        answer lower secret; unlocker_ends; state upper active; [ "$(<top/file)" = kept ]
        """
    )


@pytest.mark.slow
def test_a_header_on_another_locked_volume_is_waited_for(sh):
    sh(
        OPEN
        + """
        mounted /dev/mapper/data mnt; truncate -s 2M second
        bcryptsetup format -q --pbkdf-force-iterations 1000 -d key --header mnt/head second
        unlock --header mnt/head second second
        before; after; await 'question data'; [ -z "$(pgrep -f 'resume.*[s]econd')" ]
        answer data secret; unlocker_ends; state second active
        """
    )


@pytest.mark.parametrize("ending", ["after", "bcryptsetup resume -d key data"])
def test_flushes_are_skipped_only_while_it_sleeps(sh, ending):
    sh(
        f"""
        {OPEN} mounted /dev/mapper/data mnt; cache=/sys/block/dm-0/queue/write_cache
        grep back $cache; before hibernate; grep through $cache; {ending}; grep back $cache
        """
    )


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("mkswap -q /dev/mapper/data; swapon /dev/mapper/data", "data holds swap"),
        pytest.param("mounted /dev/mapper/data /var/log", "data holds /var/log", marks=SLOW),
    ],
)
def test_a_key_that_must_stay_lets_it_suspend_but_not_hibernate(sh, use, cause):
    said = sh(f"{OPEN} make other; unlock other other; {use}; before").err
    assert f"the key of data STAYS IN MEMORY: {cause}" in said
    sh("state data active; state other locked; after; answer other secret; unlocker_ends")
    assert "hibernate is refused" in sh("before hibernate", code=1).err
    sh("answer other secret; unlocker_ends; state other active")


def test_the_root_is_not_locked_whatever_open_could_know(sh):
    said = sh(
        f"""
        {OPEN} mounted /dev/mapper/data mnt; cd mnt
        for folder in usr etc var dev proc sys run; do
            mkdir $folder; mount --rbind /$folder $folder
        done
        cp -a /bin /lib /lib64 "$(command -v bcryptsetup-sleep)" .
        chroot . /bcryptsetup-sleep pre suspend; state data active
        """
    ).err
    assert "STAYS IN MEMORY: data holds the root file system" in said


@pytest.mark.slow
def test_one_on_a_locked_volume_does_not_hang_the_sleep(sh):
    said = sh(
        """
        make vault 48M; bcryptsetup open -d key vault lower; make /dev/mapper/lower
        unlock /dev/mapper/lower upper; mounted /dev/mapper/upper mnt; bcryptsetup suspend lower
        before; after; bcryptsetup resume -d key lower
        """
    ).err
    assert "upper STAYS IN MEMORY: upper cannot flush" in said


@pytest.mark.slow
def test_a_running_reencryption_is_named_and_goes_on(sh):
    said = sh(
        OPEN
        + """
        bcryptsetup reencrypt -q -d key --max-rate 64K data >/dev/null 2>&1 &
        await '[[ $(bcryptsetup status --json data) = *reencrypt* ]]'
        before; after; kill $!; wait $! || true
        bcryptsetup reencrypt -q -d key data; before; state data locked
        after; answer data secret; unlocker_ends; state data active
        """
    ).err
    assert said.count("STAYS IN MEMORY") == 1
    assert "finish that first" in said


@pytest.mark.parametrize(
    ("content", "command", "cause"),
    [
        ("mkswap -q", "unlock vault data", "swap"),
        ("mkfs.ext4 -qL top", "unlock --force vault data", "the root file system"),
        ("mkfs.ext4 -qL programs", "unlock vault data", "/usr"),
        ("mkfs.ext4 -qL kernels", "unlock vault data", "the root file system"),
        ("mkfs.ext4 -q", "bcryptsetup mount --lock-on-sleep vault /etc", "/etc"),
    ],
)
def test_open_refuses_what_waking_needs(sh, content, command, cause):
    sh(
        f"""
        make vault; bcryptsetup open -d key vault data; {content} /dev/mapper/data
        bcryptsetup close data; echo 'quiet root=LABEL=kernels ro' >cmdline
        printf 'LABEL=top / ext4 defaults\\nLABEL=programs /usr ext4 defaults\\n' >fstab
        touch /etc/fstab; mount --bind fstab /etc/fstab; mount --bind cmdline /proc/cmdline
        """
    )
    said = sh(command, code=5).err
    assert f"holds {cause}, which the machine needs to wake" in said
    assert "--lock-on-sleep" in said
    assert json.loads(sh("bcryptsetup list --json").out) == []


def test_fuse_is_refused_before_a_passphrase_is_asked_for(sh):
    sh("make vault; chmod a+rw vault")
    for options, user in (("--backend fuse", False), ("", True)):
        said = sh(f"bcryptsetup open --lock-on-sleep {options} vault data", code=1, user=user).err
        assert "cannot lock on sleep on the fuse back end" in said
