# SPDX-License-Identifier: GPL-2.0-or-later
"""An open volume is its device, whatever has become of the path that it was opened by."""

import pytest

from tests.fuse.guest_shell import run

backends = pytest.mark.parametrize("backend", ["bcrypt", "fuse"])
FATES = {
    "moved": "mv d/v d/old; new --size 8M d/v",
    "deleted": "rm d/v",
    "covered": "mount -t tmpfs cover d; new --size 8M d/v",
    "covered by itself": "mount /dev/mapper/data d",
}
# Give the cleartext of an open volume in a copy of its file.
PEEK = "peek() { cp $1 peek.img; bcryptsetup export -d key --force peek.img peek.out; }\n"


@backends
@pytest.mark.parametrize("fate", FATES)
def test_resume_needs_no_path(native, backend, fate):
    run(
        native,
        f"""
        mkdir d; new --size 4M --fs ext4 d/v; bcryptsetup open -d key --backend {backend} d/v data
        {FATES[fate]}
        bcryptsetup suspend data; is $(field data state) locked
        bcryptsetup resume -d key data 2>err; is "$(<err)" ''
        head -c 2K /dev/mapper/data >start; is $(od -An -tx2 -j1080 -N2 start) ef53
        """,
    )


@backends
def test_a_deleted_luks_file_resumes(native, backend):
    run(
        native,
        f"""
        truncate -s 4M l; cryptsetup luksFormat -q -d key -M luks1 --pbkdf-force-iterations 1000 l
        bcryptsetup open -d key --backend {backend} l data; rm l
        bcryptsetup suspend data; bcryptsetup resume -d key data; is $(field data state) active
        """,
    )


@backends
@pytest.mark.parametrize("fate", ["moved", "covered"])
def test_resize_changes_no_other_file(native, backend, fate):
    refused = (backend, fate) == ("bcrypt", "covered")
    resize = "bcryptsetup resize -q --force -d key --size 2M data"
    run(
        native,
        f"""
        mkdir d; new --size 4M d/v; bcryptsetup open -d key --backend {backend} d/v data
        {FATES[fate]}; cp d/v before
        {f"fails 1 'hidden by a mount' {resize}" if refused else resize}
        cmp d/v before
        is $(blockdev --getsize64 /dev/mapper/data) {(4 if refused else 2) << 20}
        """,
    )
    if fate == "moved":
        run(native, "is $(stat -c %s d/old) $((6 << 20)); is $(field data device) $PWD/d/old")


def test_a_user_resumes_and_resizes_a_renamed_file(native):
    run(
        native,
        """
        new --size 1M v; fuse_open v data; mv v w
        bcryptsetup suspend data; bcryptsetup resume -d key data
        bcryptsetup resize -d key --size +1M data; is $(stat -c %s w) $((6 << 20))
        """,
        user=True,
    )


def test_a_name_that_is_also_another_volume_s_file_is_not_guessed_at(native):
    run(
        native,
        """
        new --size 1M v; new --size 1M data; bcryptsetup open -d key v data
        fails 1 'give ./data or /dev/mapper/data' bcryptsetup resize -d key --size 2M data
        bcryptsetup resize -d key --size 2M /dev/mapper/data
        bcryptsetup resize -d key --size 3M ./data
        is "$(stat -c %s v data | xargs)" "$((6 << 20)) $((7 << 20))"
        """,
    )


def test_another_header_changes_nothing_of_an_open_volume(native):
    run(
        native,
        """
        new --size 1M --header h v; new --size 1M --header h2 v2
        bcryptsetup open -d key --header h v data; sha256sum v h2 >sums
        fails 2 'volume key' bcryptsetup resize -d key --header h2 --size 2M data
        sha256sum -c sums
        """,
    )


HIDINGS = {
    "covered": "mount -t tmpfs cover d/m",
    "under a covered folder": "mount -t tmpfs cover d; mkdir d/m; mount -t tmpfs cover d/m",
    "detached": "umount -l d/m",
}


@pytest.mark.parametrize("hiding", HIDINGS)
@pytest.mark.guests("native", "6.1", "newest")
@pytest.mark.slow_on("6.1")
def test_a_shrink_flushes_a_file_system_that_no_path_leads_to(guest, hiding):
    run(
        guest,
        f"""{PEEK}
        mkdir -p d/m; new --size 8M v; bcryptsetup open -d key v data
        mkfs.ext4 -q /dev/mapper/data 4M; mount /dev/mapper/data d/m
        exec 7>d/m/file; echo precious >&7
        {HIDINGS[hiding]}
        bcryptsetup resize -q --force -d key --size 6M data
        peek v; grep -q precious peek.out
        """,
    )


def test_a_user_s_shrink_flushes_fuse2fs(native):
    run(
        native,
        f"""{PEEK}
        new --size 4M --fs ext4 v; bcryptsetup resize -d key --size 8M v
        mkdir m; bcryptsetup mount -d key v m; exec 7>m/file; echo precious >&7
        bcryptsetup resize -q --force -d key --size 6M v
        peek v; is "$(/sbin/debugfs -R 'cat file' peek.out)" precious
        """,
        user=True,
    )


@backends
def test_a_forced_close_unmounts_no_other_file_system(native, backend):
    run(
        native,
        f"""
        mkdir m; new --size 4M --fs ext4 v; bcryptsetup mount -d key --backend {backend} v m
        echo precious >m/file; mount -t tmpfs cover m; echo kept >m/other
        fails 0 'under another file system' bcryptsetup close --force v
        is "$(<m/other)" kept
        bcryptsetup export -d key v clear; grep -q precious clear
        """,
    )


@pytest.mark.parametrize(
    ("killed", "next_user"),
    [("serve", "losetup $loop other"), ("(serve|watch)", "bcryptsetup open -d key other other")],
)
def test_the_link_of_a_killed_server_leads_nowhere(native, killed, next_user):
    run(
        native,
        f"""
        new --size 1M v; new --size 1M other; cp other before; fuse_open v data
        loop=$(readlink /dev/mapper/data)
        await 'pgrep -f "^bcryptsetup watch data" >/dev/null'
        pkill -STOP -f '^bcryptsetup {killed} data'; pkill -KILL -f '^bcryptsetup {killed} data'
        await '[ $(field data state) = disconnected ]'
        losetup -d $loop; await "[ ! -e /sys/block/${{loop#/dev/}}/loop ]"
        {next_user}; losetup $loop | grep -q other
        await '[ ! -e /dev/mapper/data ]'
        fails 1 '' dd if=key of=/dev/mapper/data conv=fsync; cmp other before
        bcryptsetup close data; [ ! -L /dev/mapper/data ]
        """,
    )


def test_an_open_that_is_closed_by_force_half_way_leaves_no_link(native):
    run(
        native,
        """
        new --size 1M v
        strace -o trace -e trace=mkdir -P /dev/mapper -e inject=mkdir:signal=STOP \\
            bcryptsetup open -d key --backend fuse v data 2>err &
        await 'grep -qs "stopped by SIGSTOP" trace'
        bcryptsetup close --force data
        pkill -CONT -f '^bcryptsetup open'
        fails 4 '' wait $!; grep -q 'closed at once' err
        nothing_left
        """,
    )


def test_without_udev_a_deferred_close_keeps_the_node_just_as_long_as_the_device(native):
    run(
        native,
        """
        new --size 1M v; new --size 1M other
        for fate in lives dies; do
            bcryptsetup open -d key v data; exec 7</dev/mapper/data
            bcryptsetup close --deferred data 7<&-; head -c 512 /dev/mapper/data >/dev/null
            [ $fate = lives ] || pkill -KILL -f '^bcryptsetup watch data'
            exec 7<&-; await '[ ! -e /sys/block/dm-0 ]'
            [ $fate = lives ] || bcryptsetup open -d key other other
            await '[ ! -e /dev/mapper/data ]'
        done
        """,
    )


def test_a_uuid_that_two_open_copies_share_closes_neither(native):
    run(
        native,
        """
        mkdir m n; new --size 4M --fs ext4 v; cp v copy; uuid=$(bcryptsetup uuid v)
        bcryptsetup mount -d key v m; bcryptsetup mount -d key copy n; echo x >m/file
        [ ! -e n/file ]; is $(field copy name) bcrypt-$uuid-2
        fails 1 'fits both' bcryptsetup close --force UUID=$uuid
        bcryptsetup umount n; is "$(<m/file)" x; bcryptsetup umount m
        """,
    )


def test_a_file_renamed_at_the_prompt_is_still_the_one_that_opens(native):
    run(
        native,
        """
        new --size 1M v; mkfifo typed; exec 7<>typed
        strace -o trace -e trace=ppoll bcryptsetup open --backend fuse v data <typed &
        await 'grep -qs ppoll trace'
        mv v w; echo secret >&7; wait $!
        is $(field data device) $PWD/w
        """,
    )


def test_a_resize_that_waited_at_its_prompt_undoes_no_later_one(native):
    run(
        native,
        """
        truncate -s 4M l; cryptsetup luksFormat -q -d key -M luks1 --pbkdf-force-iterations 1000 l
        bcryptsetup open -d key l data; truncate -s 12M l; mkfifo typed; exec 7<>typed
        strace -o trace -e trace=read bcryptsetup resize --size +1M data <typed 2>err &
        await 'grep -qs "^read(0" trace'; bcryptsetup resize -d key data; echo secret >&7
        fails 5 '' wait $!; grep -q 'resized meanwhile' err
        is $(field data size_bytes) $((10 << 20))
        """,
    )


def test_no_shrink_goes_on_over_a_driver_that_cannot_be_flushed(native):
    run(
        native,
        """
        new --size 4M --fs ext4 v; bcryptsetup resize -d key --size 8M v
        mkdir m; bcryptsetup mount -d key v m; exec 7>m/file; fusermount3 -uz m
        fails 5 'cannot flush' bcryptsetup resize -q --force -d key --size 6M v
        """,
        user=True,
    )


def test_no_shrink_goes_on_over_the_like_of_btrfs_in_another_namespace(native):
    run(
        native,
        """
        mkdir m; new --size 2M v; bcryptsetup open -d key v data
        unshare -m sh -c 'mount -t tmpfs /dev/mapper/data m; exec sleep 600' &
        await "grep -q sleep /proc/$!/comm"
        fails 5 "process $! " bcryptsetup resize -q --force -d key --size 1M data
        """,
    )


def test_a_shrunk_and_deleted_file_resumes_from_its_tail_bands(native):
    run(
        native,
        """
        new --size 16M v; bcryptsetup open -d key v data
        bcryptsetup resize -q --force -d key --size 4M data
        dd if=/dev/zero of=v bs=1M count=2 conv=notrunc,fsync status=none; rm v
        bcryptsetup suspend data; bcryptsetup resume -d key data
        """,
    )
