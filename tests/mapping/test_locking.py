# SPDX-License-Identifier: GPL-2.0-or-later
"""suspend, resume and the timeouts, as the command line offers them."""

import pytest

MOUNTED = """
make --size 16M vault; unlock {} vault data; mkfs.ext4 -q /dev/mapper/data
mkdir mnt; mount /dev/mapper/data mnt
"""
READ = "dd if=/dev/mapper/data of=/dev/null count=1 iflag=direct"
both_targets = pytest.mark.parametrize("backend", ["--backend bcrypt", "--backend crypt"])


@both_targets
@pytest.mark.guests("native", "6.12")
def test_suspend_flushes_drops_the_cache_and_holds_io(anywhere, backend):
    anywhere(
        MOUNTED.format(backend)
        + """
        echo precious >mnt/file; printf other >key2
        bcryptsetup add-key -d key --new-keyfile key2 --pbkdf-force-iterations 1000 vault
        bcryptsetup suspend data; state data locked
        cp vault copy; unlock copy copy; debugfs -R 'cat file' /dev/mapper/copy | grep -q precious
        cat mnt/file >read & reader=$!
        await "grep -q 'State:.D' /proc/$reader/status"; sleep 0.5; [ ! -s read ]
        bcryptsetup resume -d key2 data; state data active
        wait $reader; [ "$(<read)" = precious ]
        """
    )


@both_targets
def test_resume_takes_no_other_key(sh, backend):
    sh(f"make --size 1M vault; unlock {backend} vault data")
    assert "not locked" in sh("bcryptsetup resume -d key data", code=1).err
    sh("bcryptsetup suspend data; bcryptsetup suspend data")
    sh("bcryptsetup resume data", stdin=b"wrong\n", code=2)
    sh("truncate -s 1M other; make --header head other")
    assert "volume key" in sh("bcryptsetup resume -d key --force --header head data", code=2).err
    sh("state data locked; bcryptsetup close data")
    assert sh.leftovers() == []


@both_targets
def test_resume_wakes_a_volume_that_dmsetup_suspended(sh, backend):
    sh(f"make --size 1M vault; unlock {backend} vault data; dmsetup suspend data")
    sh(f"bcryptsetup resume -d key data; {READ}")


@both_targets
def test_a_suspended_volume_in_use_closes_by_force(sh, backend):
    sh(MOUNTED.format(backend) + "bcryptsetup suspend data")
    sh("bcryptsetup close data", code=5)
    sh("bcryptsetup close --force data; unlock vault data; fsck.ext4 -fn /dev/mapper/data")


def test_suspend_drops_the_key_of_a_waiting_table(sh):
    sh("make --size 1M vault; unlock vault data")
    line = f"0 8 bcrypt aes-cbc-plain {'ab' * 16} 0 {sh.status('data')['loop']} 0"
    sh(f"dmsetup reload data --table '{line}'; bcryptsetup suspend data")
    assert sh("dmsetup table --inactive data").out.strip() == ""


def test_suspend_flushes_a_file_system_higher_up(sh):
    sh(
        """
        make --size 16M vault; unlock vault data
        dmsetup create lv --table '0 32768 linear /dev/mapper/data 0'; mkfs.ext4 -q /dev/mapper/lv
        mkdir mnt; mount /dev/mapper/lv mnt; echo precious >mnt/file; bcryptsetup suspend data
        cp vault copy; unlock copy copy; grep -q precious /dev/mapper/copy
        bcryptsetup resume -d key data
        """
    )


@pytest.mark.parametrize("backend", ["bcrypt", "fuse"])
def test_a_search_by_label_passes_locked_volumes_by(sh, backend):
    sh(MOUNTED.format(f"--backend {backend}"))
    sh("head -c 5M /dev/zero >mnt/file; losetup -f mnt/file; bcryptsetup suspend data")
    assert "no device" in sh("unlock LABEL=none other", code=4, timeout=120).err
    sh("bcryptsetup resume -d key data")


def test_a_search_by_label_ends_where_a_mount_names_its_own_loop_device(sh):
    sh("mkdir mnt; mount -t tmpfs /dev/loop0 mnt; truncate -s 1M mnt/file")
    assert "no device" in sh("losetup /dev/loop0 mnt/file; unlock LABEL=none data", code=4).err


def test_resize_does_not_wake_a_volume_that_was_suspended_at_its_prompt(sh):
    sh(
        """
        make --size 1M vault; unlock vault data; mkfifo typed; exec 3<>typed
        strace -o trace -e trace=ppoll bcryptsetup resize --size 2M data <typed 2>err &
        await 'grep -qs ppoll trace'; bcryptsetup suspend data; echo secret >&3
        code=0; wait $! || code=$?
        [ $code = 5 ]; grep -q 'data is locked' err; state data locked
        [ $(stat -c %s vault) = $((5 << 20)) ]
        """
    )


@pytest.mark.parametrize("size", [15, 32])
def test_resize_ends_though_the_key_expires_under_it(sh, size):
    """It is stopped after its checks, as it hands the key to the kernel for the new table."""
    sh(
        f"""
        make --size 16M vault; unlock vault data; mkfs.ext4 -q /dev/mapper/data 12M
        mkdir mnt; mount /dev/mapper/data mnt
        strace -o trace -e trace=add_key -e inject=add_key:signal=STOP \\
            bcryptsetup resize -d key -q --force --size {size}M data &
        resize=$!; await 'grep -qs "stopped by SIGSTOP" trace'
        echo precious >mnt/file; dmsetup message data 0 key wipe
        sync mnt/file & writer=$!; await "grep -q 'State:.D' /proc/$writer/status"
        pkill -CONT -x bcryptsetup; await "! kill -0 $resize"; wait $resize; wait $writer
        umount mnt; bcryptsetup close data; unlock vault data; fsck.ext4 -fn /dev/mapper/data
        debugfs -R 'cat file' /dev/mapper/data | grep -q precious
        """
    )
    assert sh.status("data")["size_bytes"] == size << 20


def test_a_shrink_writes_out_what_is_cached_first(sh):
    sh(
        """
        make --size 2M vault; unlock vault data; exec 3<>/dev/mapper/data; echo precious >&3
        bcryptsetup resize -d key -q --force --size 1M data
        cp vault copy; unlock copy copy; grep -q precious /dev/mapper/copy
        """
    )


def test_lvm_takes_a_timeout_only_by_force(sh):
    sh("make --size 8M vault; unlock vault data; pvcreate /dev/mapper/data; bcryptsetup close data")
    assert "LVM" in sh("unlock --key-timeout 1h vault data", code=5).err
    sh("unlock --key-timeout 1h --force vault data")


def test_swap_never_locks(sh):
    sh("make --size 8M vault; unlock vault data")
    sh("dmsetup create lv --table '0 8192 linear /dev/mapper/data 0'")
    sh("mkswap -q /dev/mapper/lv; swapon /dev/mapper/lv")
    assert "swap" in sh("bcryptsetup suspend --force data", code=5).err
    assert "swap" in sh("bcryptsetup close --force data", code=5).err
    sh("swapoff /dev/mapper/lv; dmsetup remove lv; bcryptsetup close data")
    assert "swap" in sh("unlock --force --key-timeout 1h vault data", code=5).err
    assert sh.leftovers() == []


@pytest.mark.parametrize("file", ["/dev/mapper/data", "mnt/file"])
def test_swap_is_seen_through_a_loop_device(sh, file):
    """Like btrfs, this tmpfs has a number of its own, and names the volume only as its source."""
    sh(
        f"""
        make --size 1M vault; unlock vault data
        mkdir mnt; mount -t tmpfs /dev/mapper/data mnt; head -c 1M /dev/zero >mnt/file
        loop=$(losetup -f --show {file}); mkswap -q $loop; swapon $loop
        """
    )
    assert "holds swap" in sh("bcryptsetup suspend data", code=5).err
    assert "active swap" in sh("bcryptsetup close --force data", code=5).err


def test_the_root_file_system_needs_force(sh):
    sh(MOUNTED.format(""))
    sh(
        """
        binary=$(command -v bcryptsetup); mkdir mnt/{dev,proc,sys,usr,host}
        for name in dev proc sys usr; do mount --bind /$name mnt/$name; done
        mount --bind ${binary%/*/*} mnt/host; ln -s usr/lib usr/lib64 mnt
        """
    )
    inside = "LD_LIBRARY_PATH=/host/lib chroot mnt /host/bin/bcryptsetup"
    assert "root file system" in sh(f"{inside} suspend data", code=5).err
    sh(f"{inside} suspend --force data")
    assert "root file system" in sh(f"{inside} close --force data", code=5).err
    sh("bcryptsetup resume -d key data")


def test_the_root_of_this_boot_takes_a_timeout_only_by_force(boot, machine):
    sh = machine(boot("native", append="root=/dev/mapper/data"))
    sh("make --size 1M vault")
    assert "root file system" in sh("unlock --idle-timeout 1h vault data", code=5).err
    sh("unlock --idle-timeout 1h --force vault data")


@pytest.mark.guests("native", "6.12")
def test_expiry_runs_the_hook_each_time_and_a_writer_sleeps_through_it(anywhere):
    sh = anywhere
    sh(
        """
        printf '#!/bin/sh\\necho "$@" >>/scratch/calls\\n' >'my hook;'; chmod +x my*; touch calls
        make --size 1M vault; unlock --idle-timeout 4 --timeout-hook './my hook;' vault data
        await '[ -s calls ]'; state data locked
        head -c 1M /dev/urandom >clear; dd if=clear of=/dev/mapper/data bs=1M oflag=direct &
        await "grep -q 'State:.D' /proc/$!/status"
        bcryptsetup resume -d key data; wait $!
        await '[ $(wc -l <calls) = 2 ]'; bcryptsetup close data
        await '! pgrep -r S,R,D -f "^bcryptsetup watch"'
        unlock vault data; cmp clear /dev/mapper/data
        """
    )
    assert sh("cat calls").out == "data\ndata\n"


def test_the_watcher_drops_cached_cleartext(sh):
    sh(
        """
        make --size 1M vault; unlock --key-timeout 3 --on-timeout fail vault data
        exec 3</dev/mapper/data; cat /dev/mapper/data >/dev/null
        await 'state data locked'; await '! head -c 1 /dev/mapper/data >/dev/null'
        """
    )


@pytest.mark.parametrize("options", ["--on-timeout fail", "--max-sleep 1"])
def test_the_key_expires_without_the_watcher(sh, options):
    sh(f"make --size 1M vault; unlock --key-timeout 3 {options} vault data")
    sh("pkill -KILL -f '^bcryptsetup watch'; await 'state data locked'")
    assert "Input/output error" in sh(READ, code=1).err
    sh("bcryptsetup resume -d key data; " + READ)


def test_status_shows_the_time_left_and_resize_keeps_it(sh):
    sh("make --size 1M vault; unlock --key-timeout 8h --idle-timeout 15m vault data")
    sh("truncate -s 8M vault; bcryptsetup resize -d key data")
    status = sh.status("data")
    assert (status["size_bytes"], status["on_timeout"]) == (4 << 20, "sleep")
    assert 8 * 3600 - 300 < status["key_left_seconds"] <= status["key_timeout_seconds"] == 8 * 3600
    assert 600 < status["idle_left_seconds"] <= status["idle_timeout_seconds"] == 900


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--backend crypt --key-timeout 1h", "crypt target cannot enforce a timeout"),
        ("--on-timeout fail", "need --key-timeout"),
        ("--key-timeout 1h --on-timeout fail --max-sleep 1", "--max-sleep"),
        ("--key-timeout 1h --timeout-hook nowhere", "nowhere"),
        ("--key-timeout 0", "too small"),
    ],
)
def test_a_timeout_is_never_ignored(sh, options, message):
    assert message in sh(f"make --size 1M vault; unlock {options} vault data", code=1).err
    assert sh.leftovers() == []
