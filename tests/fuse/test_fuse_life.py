# SPDX-License-Identifier: GPL-2.0-or-later
"""Opening and closing on the fuse back end, as root and as an ordinary user."""

import pytest

from tests.fuse.guest_shell import run

both = pytest.mark.parametrize("user", [False, True], ids=["root", "user"])


@pytest.mark.guests("native", "6.1")
def test_root_gets_a_block_device(guest):
    run(
        guest,
        """
        new --size 8M v.img
        fuse_open --allow-discards v.img v 2>err
        grep -q 'no discards' err
        is "$(field v allow_discards)" false
        is "$(blockdev --getsize64 /dev/mapper/v)" 8388608
        head -c 8M /dev/urandom >data
        dd if=data of=/dev/mapper/v bs=1M oflag=direct status=none

        # A request for zeroes must give zeroes, and a discard must not punch the file.
        blkdiscard -f -z -o 1M -l 1M /dev/mapper/v 2>/dev/null
        blkdiscard -f -o 2M -l 1M /dev/mapper/v 2>/dev/null || true
        dd if=/dev/zero of=data bs=1M seek=1 count=1 conv=notrunc status=none
        bcryptsetup close /dev/mapper/v
        fuse_open --readonly v.img v
        cmp data /dev/mapper/v
        is "$(blockdev --getro /dev/mapper/v)" 1
        bcryptsetup close v.img
        nothing_left
        """,
    )


def test_only_the_owner_reads_the_cleartext(native):
    run(native, "new --size 1M r.img; fuse_open r.img r; chmod 644 key; rm format.err")
    path = run(
        native,
        """
        fails 1 denied cat /dev/mapper/r
        fails 1 denied cat /run/bcryptsetup/r
        new --size 1M u.img
        path=$(bcryptsetup open -d key u.img u 2>/dev/null)
        is "$(stat -c '%a %U %s' $path)" '600 tester 1048576'
        fails 1 permitted chmod 666 $path
        echo $path
        """,
        user=True,
    ).out.strip()
    assert path == "/run/user/4242/bcryptsetup/u"
    other = f"setpriv --reuid 4343 --regid 4242 --clear-groups cat {path}"
    run(native, f"rm fails.err; chmod 755 /run/user/4242/bcryptsetup; fails 1 denied {other}")


def test_a_folder_that_another_user_made_is_not_used(native):
    run(
        native,
        """
        mkdir -m 777 /tmp/bcryptsetup-4242.000000 planted planted/bcryptsetup
        chown root /run/user/4242
        """,
    )
    try:
        run(
            native,
            """
            new --size 1M v.img
            XDG_RUNTIME_DIR=$PWD/planted fuse_open v.img v
            unset XDG_RUNTIME_DIR
            path=$(field v path)
            [[ $path = /tmp/bcryptsetup-4242.??????/v && $path != *000000* ]]
            is "$(stat -c '%a %U' ${path%/v})" '700 tester'
            bcryptsetup close v
            nothing_left
            """,
            user=True,
        )
    finally:
        native.run("chown 4242 /run/user/4242; rm -rf /tmp/bcryptsetup-4242.*")


@both
def test_the_server_keeps_the_claim_and_nothing_else(native, user):
    run(
        native,
        """
        new --size 1M v.img
        mkdir here
        # The pipe ends, so the server holds none of it; nor the folder or the session.
        (cd here; bcryptsetup open -d ../key --backend fuse ../v.img v 2>&1 7>&1) | cat >/dev/null
        is "$(ps -o sid= -p $(server v) | tr -d ' ')" $(server v)
        kill -HUP $(server v)
        ln v.img other.img
        fails 5 'in use\\|open' fuse_open other.img w
        fails 5 'in use\\|open' bcryptsetup format -q -d key --force v.img
        printf another >key2
        bcryptsetup add-key -d key --new-keyfile key2 --pbkdf-force-iterations 1000 v.img
        new --size 1M w.img
        fails 5 'name v is in use' fuse_open w.img v
        is "$(field v state)" active
        bcryptsetup close v
        nothing_left
        """,
        user=user,
    )


def test_the_server_of_a_block_device_is_safe_in_reclaim(native):
    (ram,) = native.ram_disks()
    run(
        native,
        f"""
        new {ram}; fuse_open {ram} v
        fails 1 'in use' mkfs.ext4 -q {ram}
        is "$(</proc/$(server v)/oom_score_adj)" -1000
        # PF_MEMALLOC_NOIO and PF_LOCAL_THROTTLE, which PR_SET_IO_FLUSHER sets
        for task in /proc/$(server v)/task/*; do
            is $(($(cut -d' ' -f9 $task/stat) & 0x180000)) $((0x180000))
        done
        (($(ls /proc/$(server v)/task | wc -l) > 4))
        """,
    )


def test_writing_more_than_memory_holds(boot):
    """Dirty pages above the server can be cleaned only by dirtying pages below it."""
    guest = boot("native", memory=96)
    disk = guest.disk()
    run(
        guest,
        f"""
        mkdir outer m; mkfs.ext4 -q {disk}; mount {disk} outer
        new --size 256M --sparse --fs ext4 outer/v.img
        bcryptsetup mount -d key --backend fuse outer/v.img m
        dd if=/dev/zero of=m/big bs=1M count=192 status=none
        cmp -n 192M m/big /dev/zero
        bcryptsetup umount m
        """,
    )


@both
def test_close_cleans_up_after_a_killed_server(native, user):
    run(
        native,
        """
        new --size 1M v.img
        fuse_open v.img v
        path=$(field v path)
        echo kept | dd of=$path conv=fsync status=none
        kill -KILL $(server v)
        await '[ $(field v state) = disconnected ]'
        fails 1 '' dd if=$path iflag=direct count=1
        bcryptsetup close v
        nothing_left
        fuse_open v.img v
        is "$(head -c 4 $path)" kept

        exec 7<$path
        kill -KILL $(server v)
        bcryptsetup close --force v
        exec 7<&-
        nothing_left
        """,
        user=user,
    )


@both
def test_an_open_that_was_interrupted_can_be_closed(native, user):
    run(
        native,
        """
        new --size 1M v.img
        # The server has been started, and has no key yet.
        fails 130 '' env --default-signal strace -o /dev/null -e inject=wait4:signal=INT:when=1 \\
            bcryptsetup open -d key --backend fuse v.img v
        await server v
        bcryptsetup close --force v; nothing_left
        fuse_open v.img v; bcryptsetup close v
        """,
        user=user,
    )


@both
def test_busy_deferred_and_forced_close(native, user):
    run(
        native,
        """
        new --size 1M v.img
        fuse_open v.img v
        path=$(field v path)
        exec 7<>$path
        fails 5 "open in process $$ (bash)" eval 'bcryptsetup close v 7<&-'
        bcryptsetup close --deferred v
        echo late >&7
        is "$(field v state)" active
        exec 7<&-
        nothing_left

        fuse_open v.img v
        is "$(head -c 4 $path)" late
        exec 7<>$path
        bcryptsetup close --force v
        fails 1 '' dd if=/dev/zero count=1 conv=fsync of=/dev/fd/7
        fuse_open v.img v
        exec 7<&-
        is "$(head -c 4 $path)" late

        kill -TERM $(server v)
        nothing_left
        """,
        user=user,
    )


def test_detaching_the_loop_device_takes_the_link_away(native):
    run(native, "new --size 1M v.img; fuse_open v.img v; losetup -d /dev/mapper/v; nothing_left")


@both
def test_resize_while_open(native, user):
    run(
        native,
        """
        new --size 4M v.img
        fuse_open v.img v
        path=$(field v path)
        truncate -s +4M v.img
        bcryptsetup resize -d key v >/dev/null
        head -c 8M /dev/urandom | tee data >$path
        bcryptsetup close v
        bcryptsetup check v.img >/dev/null
        fuse_open v.img v
        cmp data $path
        bcryptsetup resize -q --force -d key --size 2M v >/dev/null
        head -c 2M data | cmp - $path
        """,
        user=user,
    )


def test_fsync_reaches_the_disk_and_so_do_its_errors(native):
    disk = native.disk()
    run(
        native,
        f"""
        dmsetup create under --table "0 131072 linear {disk} 0"
        mkfs.ext4 -q /dev/mapper/under
        mkdir m; mount /dev/mapper/under m
        new --size 4M m/v.img
        fuse_open m/v.img v
        written() {{ awk '{{ print $7 }}' /sys/block/{disk.path[5:]}/stat; }}
        before=$(written)
        dd if=/dev/zero of=/dev/mapper/v bs=1M count=4 conv=fsync status=none
        (($(written) - before >= 8192))

        dmsetup wipe_table --nolockfs under >/dev/null
        fails 1 'error' dd if=/dev/zero of=/dev/mapper/v count=1 conv=fsync
        (($(field v errors) > 0))
        fails 1 'could not be flushed' bcryptsetup close v
        fails 4 'not open' bcryptsetup status v
        """,
    )


def test_small_sectors_on_large_blocks(native):
    """Neighbouring sectors share a block of the device, which is rewritten whole."""
    run(
        native,
        """
        new --size 4M v.img
        loop=$(losetup -f --show -b 4096 v.img)
        fuse_open $loop v
        fio --name=parts --filename=/dev/mapper/v --size=1M --ioengine=libaio --direct=1 \\
            --iodepth=64 --iodepth_batch=64 --rw=write --bs=512 --verify=crc32c >/dev/null
        """,
    )


def test_what_it_cannot_do_is_refused_by_name(native):
    run(
        native,
        """
        new --size 8M --integrity hmac-sha256 i.img
        fails 1 'fuse back end cannot check integrity' fuse_open i.img v
        new --size 1M -c serpent-cbc-plain64 s.img
        fails 1 'serpent.*without the kernel' fuse_open s.img v
        fails 1 'started by' bcryptsetup serve v
        new --size 1M v.img
        mount --bind /dev/null /dev/fuse
        fails 1 'FUSE cannot mount' fuse_open v.img v
        umount /dev/fuse
        nothing_left
        """,
    )
