# SPDX-License-Identifier: GPL-2.0-or-later
"""Argon2 runs in one process at a time. In a guest, where nobody else wants the lock."""

import pytest

SETUP = """
    printf one >key
    cost='--pbkdf argon2id --pbkdf-force-iterations 4 --pbkdf-memory 64 --pbkdf-parallel 1'
    bcryptsetup format --size 1M -d key $cost ours
    lock=/run/cryptsetup/LN_memory-hard-access
    unlock() { exec bcryptsetup open --test-passphrase -d key "$@" 8<&- 9<&-; }
    # Fails if the process ends first.
    is_waiting() {
        until [ "$(ls -lL /proc/$1/fd/ -i | grep -c "^ *$(stat -c %i "$2") ")" != 0 ]; do
            kill -0 $1
        done
        sleep 0.5
        kill -0 $1
    }
"""


@pytest.mark.parametrize("volume", ["ours", "luks"])
def test_root_takes_turns_by_the_lock_of_cryptsetup(native, volume):
    native.run(f"""{SETUP}
        truncate -s 3M luks
        cryptsetup luksFormat -q --luks2-keyslots-size 1M --offset 4096 $cost luks key
        exec 8>$lock; flock 8
        unlock {volume} &
        is_waiting $! $lock
        # As cryptsetup hands it on: the file goes, and the next holder makes another.
        exec 9>$lock.next; flock 9; mv $lock.next $lock; exec 8>&-
        is_waiting $! $lock
        exec 9>&-
        wait $!
        test ! -e $lock""")


def test_to_luks_takes_its_turn(native):
    native.run(f"""{SETUP}
        bcryptsetup format --size 1M -d key --pbkdf-force-iterations 1000 cheap
        exec 8>$lock; flock 8
        bcryptsetup to-luks -d key --new-keyfile key $cost --luks-header h cheap 8<&- &
        is_waiting $! $lock
        exec 8>&-
        wait $!""")


def test_users_take_turns_too(native):
    native.run(f"""{SETUP}
        chmod a+r ours key
        exec 8</proc/meminfo; flock 8
        setpriv --reuid 65534 bcryptsetup open --test-passphrase -d key ours 8<&- &
        is_waiting $! /proc/meminfo
        exec 8<&-
        wait $!""")


@pytest.mark.slow
def test_stuck_holder_is_passed(native):
    result = native.run(f"{SETUP} exec 8>$lock; flock 8; (unlock ours)")
    assert "going on without it" in result.err
