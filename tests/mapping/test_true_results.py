# SPDX-License-Identifier: GPL-2.0-or-later
"""Success means that it was done, no guard passes unseen, and a refusal names its cause."""

import pytest

from tests.fuse.guest_shell import run

BLIND = 'blind() { unshare -m sh -c "$1"\' && exec bcryptsetup "$@"\' - "${@:2}"; }\n'
LUKS = "cryptsetup luksFormat -q -d key --pbkdf pbkdf2 --pbkdf-force-iterations 1000"


@pytest.mark.guests("native", "6.1", "newest")
def test_a_file_on_an_overlay_without_direct_io_can_be_read(guest):
    run(
        guest,
        """
        mkdir ram o; mount -t ramfs none ram; mkdir ram/{lower,upper,work}
        mount -t overlay -o lowerdir=ram/lower,upperdir=ram/upper,workdir=ram/work none o
        new --size 1M o/v; bcryptsetup open -d key o/v data
        echo kept | dd of=/dev/mapper/data conv=fsync status=none
        is "$(head -1 /dev/mapper/data)" kept; is $(field data direct_io) false
        """,
    )


@pytest.mark.parametrize(
    ("backend", "blindfold"),
    [
        ("fuse", "mount --bind /dev/null /proc/$$/mountinfo"),
        ("fuse", "mount -t tmpfs none /sys"),
        ("bcrypt", "mount --bind /dev/null /proc/swaps"),
        ("bcrypt", "mount -t tmpfs none /sys"),
    ],
)
def test_the_swap_guard_refuses_when_it_cannot_look(native, backend, blindfold):
    run(
        native,
        f"""{BLIND}
        new --size 4M v; bcryptsetup open -d key --backend {backend} v data
        mkswap -q /dev/mapper/data; swapon /dev/mapper/data
        for verb in suspend close; do
            fails 5 'cannot tell\\|holds.* swap' blind '{blindfold}' $verb --force data
        done
        fails 5 '' blind '{blindfold}' detach data
        is $(field data state) active; swapoff /dev/mapper/data
        """,
    )


def test_the_root_guard_takes_force_when_it_cannot_look(native):
    run(
        native,
        f"""{BLIND}
        new --size 1M v
        fails 5 'cmdline cannot be read' blind 'mount --bind /dev/null /proc/cmdline' \\
            open -d key --key-timeout 1h v data
        bcryptsetup open -d key v data; no_table='mount --bind /dev/null /proc/$$/mountinfo'
        fails 5 'mountinfo cannot be read; give --force' blind "$no_table" suspend data
        blind "$no_table" suspend --force data; is $(field data state) locked
        """,
    )


def test_without_sysfs_a_file_under_a_loop_device_is_still_busy(native):
    run(
        native,
        f"""{BLIND}
        no_sys='mount -t tmpfs none /sys'
        new --size 1M v; blind "$no_sys" export -d key v clear; losetup -f v
        fails 5 '/sys cannot be read' blind "$no_sys" import -q -d key clear v
        """,
    )


def test_a_user_hears_of_a_full_disk_before_and_after(native):
    run(native, "mkdir small; mount -t tmpfs -o size=12M,mode=777 none small; chmod 777 .")
    run(
        native,
        """
        new --size 64M --sparse --fs ext4 small/v; grep -q 'is sparse' format.err
        mkdir m; fails 0 'is sparse' bcryptsetup mount -d key small/v m
        fails 1 'Input/output\\|Read-only' dd if=/dev/zero of=m/file bs=1M count=20 conv=fsync
        fails 1 'no space is left' bcryptsetup umount m
        """,
        user=True,
    )


def test_resize_names_a_full_disk(native):
    run(
        native,
        """
        mkdir small; mount -t tmpfs -o size=7M none small; new --size 2M small/v
        fails 1 'no space' bcryptsetup resize -d key --size 16M small/v
        bcryptsetup check small/v
        """,
    )


@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
def test_an_unclean_ext4_mounts_read_only_and_says_so(native, user):
    run(
        native,
        """
        mkdir m; new --size 16M --fs ext4 v; bcryptsetup mount -d key v m
        echo old >m/file; bcryptsetup umount m; bcryptsetup mount -d key v m
        echo new >m/late; sync m/late; cp v crashed; chmod -R a+rwX . 2>/dev/null || true
        """,
    )
    run(
        native,
        """
        mkdir n; sum=$(sha256sum crashed)
        fails 0 'journal' bcryptsetup mount -r -d key crashed n; is "$(<n/file)" old
        bcryptsetup umount n; is "$(sha256sum crashed)" "$sum"
        """,
        user=user,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "fuse"])
def test_a_busy_umount_names_the_process(native, backend):
    run(
        native,
        f"""
        mkdir m; new --size 4M --fs ext4 v; bcryptsetup mount -d key --backend {backend} v m
        env -C m sleep 600 & await "[ /proc/$!/cwd -ef m ]"
        fails 5 "process $! " bcryptsetup umount m; kill $!; wait $! || true
        unshare -m sleep 600 & await "grep -q sleep /proc/$!/comm"
        fails 5 "mount namespace of process $! (sleep).*close --deferred" bcryptsetup umount m
        """,
    )


def test_a_name_that_another_tool_opened_is_called_that(native):
    [disk] = native.ram_disks(1, 20)
    run(
        native,
        f"""
        {LUKS} {disk}; cryptsetup open -d key {disk} data
        for name in data /dev/mapper/data {disk}; do
            fails 4 'data was opened by cryptsetup' bcryptsetup status $name
        done
        for verb in close suspend resize umount; do
            fails 4 'opened by cryptsetup' bcryptsetup $verb data
        done
        fails 5 'opened by cryptsetup' bcryptsetup detach data
        dmsetup create bare --table '0 8 zero'; fails 4 'another tool' bcryptsetup status bare
        """,
    )


def test_dm_crypt_gets_the_flags_that_luks2_stores_and_keeps_them_on_resize(native):
    run(
        native,
        f"""
        truncate -s 20M l; {LUKS} l
        cryptsetup open -d key --persistent --perf-same_cpu_crypt --perf-no_read_workqueue \\
            --perf-no_write_workqueue --perf-submit_from_crypt_cpus --allow-discards l data
        options() {{ dmsetup table data | cut -d' ' -f9-; }}
        theirs=$(options); [[ $theirs = *no_read_workqueue* ]]; cryptsetup close data
        bcryptsetup open -d key --backend crypt l data; is "$(options)" "$theirs"
        truncate -s 21M l; bcryptsetup resize -d key data; is "$(options)" "$theirs"
        bcryptsetup close data; bcryptsetup open -d key --backend bcrypt l data
        """,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "crypt", "fuse"])
@pytest.mark.parametrize("version", ["luks1", "luks2"])
def test_an_open_luks_volume_follows_its_file(native, backend, version):
    run(
        native,
        f"""
        mib() {{ echo $(($(blockdev --getsize64 /dev/mapper/data) >> 20)); }}
        truncate -s 8M l; {LUKS} -M {version} --offset 8192 l; head -c 4M l >header
        bcryptsetup open -d key --backend {backend} l data; truncate -s 12M l
        fails 2 '' bcryptsetup resize -d header data
        fails 4 'enlarge it first' bcryptsetup resize -d key --size 9M data; is $(mib) 4
        bcryptsetup resize -d key --size +1M data; is $(mib) 5
        bcryptsetup resize -d key l; is $(mib) 8
        echo far | dd of=/dev/mapper/data bs=1M seek=7 conv=fsync status=none
        fails 5 force bcryptsetup resize -q -d key --size 2M data
        bcryptsetup resize -q --force -d key --size 2M data; is $(mib) 2
        bcryptsetup close data; cmp -n 4M l header
        fails 4 'only while' bcryptsetup resize -d key l
        cryptsetup open -d key l data
        is "$(dd if=/dev/mapper/data bs=1 skip=7M count=3 status=none)" far
        """,
    )


def test_an_open_plain_volume_grows_under_its_own_key_alone(native):
    run(
        native,
        """
        head -c 32 /dev/urandom >raw; head -c 32 /dev/urandom >wrong; truncate -s 1M p
        bcryptsetup open -M plain -c aes-cbc-essiv:sha256 -d raw p data; truncate -s 2M p
        fails 2 'volume key' bcryptsetup resize -d wrong data
        bcryptsetup resize -d raw data; is $(field data size_bytes) $((2 << 20))
        """,
    )


def test_swap_that_cannot_be_located_holds_back_only_a_volume_that_could_carry_it(native):
    run(
        native,
        f"""{BLIND}
        echo '/gone/swapfile file 1024 0 -2' >swaps; lost='mount --bind swaps /proc/swaps'
        mkdir m; new --size 4M --fs ext4 v; bcryptsetup open -d key v data
        blind "$lost" suspend data; bcryptsetup resume -d key data; mount /dev/mapper/data m
        fails 5 '/gone/swapfile' blind "$lost" suspend data
        fails 5 '/gone/swapfile' blind "$lost" close --force data
        blind "$lost" suspend --force data; blind "$lost" close --force data
        """,
    )


def test_format_takes_a_file_whose_space_is_reserved(native):
    run(
        native,
        """
        mkdir small; mount -t tmpfs -o size=12M none small; fallocate -l 8M small/v
        new --size 4M small/v; is $(tr -d '\\0' <small/v | wc -c | cut -c1-2) 83
        """,
    )


@pytest.mark.parametrize("command", ["remove-key -q --force v", "import -q key v", "open v data"])
def test_a_file_that_is_replaced_at_the_prompt_is_not_written(native, command):
    run(
        native,
        f"""
        new --size 1M v; cp v copy; mkfifo pipe
        {{ exec 3>pipe; mv copy v; printf secret >&3; }} &
        fails 4 'deleted or replaced' bcryptsetup {command} -d pipe
        nothing_left
        """,
    )


@pytest.mark.parametrize("backend", ["bcrypt", "fuse"])
def test_close_tells_of_writes_that_found_the_disk_full(native, backend):
    run(
        native,
        f"""
        mkdir small; mount -t tmpfs -o size=6M none small
        new --size 16M --sparse small/v; bcryptsetup open -d key --backend {backend} small/v data
        head -c 8M /dev/zero >/dev/mapper/data; sync
        fails 0 'no space is left.*may be lost' bcryptsetup close data
        fails 1 'No space' bcryptsetup to-luks -d key --new-keyfile key \\
            --luks-header small/l small/v
        """,
    )


def test_resume_refuses_a_key_that_lies_on_the_locked_volume(native):
    run(
        native,
        """
        new --size 8M --fs ext4 v; bcryptsetup open -d key v data
        mkdir m; mount /dev/mapper/data m; cp key m; bcryptsetup suspend data
        for path in m/key ./m/key "$PWD/m/key"; do
            fails 1 'lies on data itself' bcryptsetup resume -d "$path" data
        done
        (cd m; bcryptsetup resume -d ../key data)
        mkdir m/sub; mount -t tmpfs none m/sub
        fails 5 'mount at /scratch/m/sub' bcryptsetup umount m
        """,
    )


def test_a_forgotten_header_or_a_wrong_type_is_named(native):
    run(
        native,
        """
        new --size 1M --header h d; bcryptsetup open -d key --header h d data
        fails 4 'data was opened with' bcryptsetup resize -d key data
        bcryptsetup suspend data; fails 4 'data was opened with' bcryptsetup resume -d key data
        bcryptsetup resume -d key --header h data

        new --size 1M v; printf other >other
        fails 4 'dm-bcrypt volume, not LUKS' bcryptsetup open --type luks2 -d key v
        bcryptsetup to-luks -d key --new-keyfile other --pbkdf-force-iterations 1000 \\
            --luks-header l v
        bcryptsetup open -d other --header l v luks
        fails 2 'repeat --header' bcryptsetup resize -d other luks
        """,
    )


def test_a_user_is_told_the_true_obstacle(native):
    run(
        native,
        """
        new --size 8M --fs ext4 v; mkdir full; touch full/file
        fails 1 'empty folder' bcryptsetup mount -d key v full
        fails 1 'standard output' sh -c 'exec bcryptsetup open -d key v >&-'
        nothing_left
        chmod 400 v; fails 2 'chmod u+w' bcryptsetup repair -d key v
        printf %064d 1 >hex; fails 0 'decodes no hex' bcryptsetup format -q -d key --size 1M \\
            --pbkdf-force-iterations 1000 -c aes-xts-plain64 --volume-key-file hex w
        """,
        user=True,
    )
