# SPDX-License-Identifier: GPL-2.0-or-later
"""The volume verbs on block devices and on open volumes, in a real kernel."""

import json

import pytest

from tests.spec.support import change_headers
from tests.volume.support import MIB, PLAUSIBLE, unexpected

START = """
printf one >key; modprobe dm-bcrypt
b() { bcryptsetup "$@" -d key; }
make() { b format -q --pbkdf-force-iterations 1000 "$@" 2>/dev/null; }
"""
# A partition that can grow or get bad sectors, by a new table.
PARTITION = """
echo "0 32768 linear /dev/ram0 0" | dmsetup create part
dmsetup mknodes
make /dev/mapper/part
"""


@pytest.fixture
def run(native):
    native.ram_disks(count=1, mib=64)
    return lambda script, **options: native.run(START + script, **options)


def test_mounted_volume_follows_its_grown_device(run):
    run(PARTITION)
    result = run("""
        b open /dev/mapper/part clear; mkfs.ext4 -q /dev/mapper/clear
        mkdir m; mount /dev/mapper/clear m; head -c 4M /dev/urandom | tee m/file >copy
        echo "0 98304 linear /dev/ram0 0" | dmsetup reload part; dmsetup resume part
        b resize clear
        blockdev --getsize64 /dev/mapper/clear
        resize2fs /dev/mapper/clear >/dev/null; head -c 25M /dev/zero >m/more
        umount m; bcryptsetup close clear; bcryptsetup check /dev/mapper/part >/dev/null
        b open /dev/mapper/part clear; e2fsck -fn /dev/mapper/clear >/dev/null
        mount /dev/mapper/clear m; cmp m/file copy
    """)
    assert int(result.out) == 44 * MIB


@pytest.mark.parametrize("backend", ["bcrypt", "crypt", "fuse"])
def test_open_file_grows_and_shrinks(run, backend):
    result = run(f"""
        make file --size 4M; b open file clear --backend {backend}
        b resize file --size 12M; blockdev --getsize64 /dev/mapper/clear
        head -c 12M /dev/urandom >copy; dd if=copy of=/dev/mapper/clear bs=1M conv=fsync status=none
        b resize clear --size 6M -q 2>/dev/null || echo $?
        b resize clear --size 6M -q --force; blockdev --getsize64 /dev/mapper/clear
        bcryptsetup close clear; bcryptsetup check file >/dev/null
        b export file - | cmp - <(head -c 6M copy)
    """)
    assert result.out.split() == [str(12 * MIB), "5", str(6 * MIB)]


def test_open_volume_takes_new_keys_but_is_never_overwritten(run):
    run("""
        make /dev/ram0; b open /dev/ram0 clear; b header-backup /dev/ram0 --header-backup-file h
        printf two >new; b add-key /dev/ram0 new --pbkdf-force-iterations 1000
    """)
    for command in ("b format", "bcryptsetup erase", "b destroy"):
        run(f"{command} /dev/ram0 -q --force", code=5)
    run("b header-restore /dev/ram0 --header-backup-file h -q --force", code=5)
    run("bcryptsetup open --test-passphrase /dev/ram0 -d new")


def test_bad_sector_in_a_band(run):
    run(PARTITION)
    run("""
        printf '0 8 linear /dev/ram0 0\\n8 1 error\\n9 32759 linear /dev/ram0 9\\n' |
            dmsetup reload part
        dmsetup resume part
    """)
    bands = json.loads(run("bcryptsetup check --json /dev/mapper/part", code=4).out)["bands"]
    assert [band["state"] for band in bands] == ["damaged", "good", "good", "good"]
    assert "band 0 is damaged" in run("b open /dev/mapper/part c; bcryptsetup close c").err
    assert "band 0 could not" in run("bcryptsetup erase /dev/mapper/part -q --force", code=1).err


def test_reused_device_opens_only_for_reading(run):
    run("make /dev/ram0; mkfs.ext4 -qF -E nodiscard /dev/ram0 16M")
    assert "may have been reused" in run("b open /dev/ram0 clear", code=5).err
    run("b open /dev/ram0 clear --readonly; bcryptsetup close clear")
    run("mkdir m; mount /dev/ram0 m")
    assert "mounted" in run("b repair /dev/ram0 --force", code=5).err


def test_lost_partition_opens_only_for_reading(run):
    result = run("""
        make part --size 2M; head -c 2M /dev/urandom >copy; b import copy part -q
        dd if=part of=/dev/ram0 bs=1M skip=2 seek=3 conv=fsync status=none
        place=$(bcryptsetup repair --scan /dev/ram0 | sed -n 's/^partition: *//p')
        for option in --readonly ""; do
            b open /dev/ram0 clear --partition $place $option
            cmp /dev/mapper/clear copy; blockdev --getro /dev/mapper/clear; bcryptsetup close clear
        done
    """)
    assert result.out.split() == ["1", "1"]


def test_detached_header_maps_its_own_integrity_data_but_no_file_system(run):
    run("""
        truncate -s 24M file; make file --header h --integrity hmac-sha256
        b open file clear --header h; bcryptsetup close clear; mkfs.ext4 -q /dev/ram0; mkdir m
    """)
    for command in ("open /dev/ram0 clear", "mount /dev/ram0 m"):
        assert "(ext4)" in run(f"b {command} --header h", code=5).err


def test_bands_on_4096_byte_blocks(run):
    run("""
        truncate -s 9M file; disk=$(losetup -f --show -b 4096 file); make $disk
        dd if=/dev/zero of=$disk bs=1M count=2 conv=fsync status=none
        b repair $disk --scan; bcryptsetup check $disk
    """)


def test_mistyped_device_is_not_created(run):
    run("b format /dev/sdz9 --size 1M", code=4)
    run("[ ! -e /dev/sdz9 ]")


def test_ordinary_user_needs_no_root(native):
    script = """
        make file --size 1M; b add-key file --recovery --pbkdf-force-iterations 1000 >recovery
        dd if=/dev/zero of=file bs=1M count=2 conv=notrunc status=none
        bcryptsetup repair file -d recovery; b resize file --size 2M; bcryptsetup check file
    """
    result = native.run(START.replace("; modprobe dm-bcrypt", "") + script, user=True)
    assert unexpected(result.err) == ""


def test_two_resizes_of_an_open_volume_lose_nothing(run):
    run("""
        make file --size 4M; b open file clear; mkfifo answer
        strace -e trace=ppoll -o trace bcryptsetup resize file --size 8M 0<>answer 2>error &
        until grep -qs ppoll trace; do sleep 0.1; done
        b resize file --size 16M
        head -c 16M /dev/urandom >copy; dd if=copy of=/dev/mapper/clear bs=1M conv=fsync status=none
        echo one >answer; if wait $!; then false; fi; grep -q meanwhile error
        bcryptsetup close clear; b export file - | cmp - copy
    """)


def test_forged_header_activates_nothing(native, run):
    path = native.shared / "file"
    run(f"make {path} --size 2M")
    original = path.read_bytes()
    for change in PLAUSIBLE:
        path.write_bytes(original)
        change_headers(path, change, (0, MIB, 4 * MIB, 5 * MIB))
        forged = f"cp {path} forged; b open forged clear"
        assert "(bad-mac)" in run(forged, code=4).err
    assert run("dmsetup ls; losetup -a").out == "No devices found\n"
