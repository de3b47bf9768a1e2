# SPDX-License-Identifier: GPL-2.0-or-later
"""The life of a volume that libcryptsetup maps for us, and the guards around it."""

import json

import pytest

TAGGED = """
    tagged() {
        [ -e $1 ] || truncate -s 8M $1
        cryptsetup luksFormat -q $1 -d key --offset 4096 --integrity hmac-sha256 \
            --pbkdf pbkdf2 --pbkdf-force-iterations 1000 >/dev/null
    }
"""
KEYS = "head -c 2925 /dev/urandom | base64 -w 60 >keys; truncate -s 8M vol;"


def test_it_is_listed_found_and_not_opened_twice(sh):
    [disk] = sh.guest.ram_disks(1, 8)
    sh(f"{TAGGED} tagged {disk}; dmsetup create data_dif --table '0 1 zero'; unlock {disk} data")
    status = sh.status(disk)
    expected = {"name": "data", "type": "luks2", "integrity": "hmac(sha256)", "device": disk}
    assert status.items() >= expected.items() and status["data_offset_bytes"] == 2 << 20
    assert [row["name"] for row in json.loads(sh("bcryptsetup list --json").out)] == ["data"]
    assert "in use by /dev/mapper/data" in sh(f"unlock {disk} again", code=5).err
    sh(f"bcryptsetup open --test-passphrase -d key {disk}")
    sh("bcryptsetup close data; dmsetup remove data_dif")
    assert sh.leftovers() == []


@pytest.mark.parametrize("how", ["--deferred", "--force"])
def test_closing_in_use_takes_the_layers_too(sh, how):
    sh(
        f"""{TAGGED} tagged vol; unlock vol data; mkfs.ext2 -q /dev/mapper/data
        mkdir mnt; mount /dev/mapper/data mnt
        """
    )
    assert "mounted at" in sh("bcryptsetup close data", code=5).err
    assert "in use by /dev/mapper/data" in sh("unlock vol again", code=5).err
    sh(f"bcryptsetup close {how} data; ! mountpoint -q mnt || umount mnt")
    sh("await '! compgen -G \"/sys/block/loop*/loop\"'")
    assert sh.leftovers() == []


def test_only_one_device_shows_the_cleartext(sh):
    """LVM activates nothing on a physical volume that it sees twice."""
    sh(
        f"""{TAGGED} truncate -s 16M vol; tagged vol; unlock vol data
        export LVM_SYSTEM_DIR=$PWD
        vgcreate -s 1M group /dev/mapper/data; lvcreate -an -Zn -l 1 -n part group
        vgchange -ay group; vgchange -an group
        [ $(blkid -c /dev/null -t TYPE=LVM2_member -o device /dev/dm-* | wc -l) = 1 ]
        bcryptsetup close data
        """
    )
    assert sh.leftovers() == []


@pytest.mark.parametrize(
    "then", ["unlock vol data; bcryptsetup close data", "! bcryptsetup close data"]
)
def test_what_a_killed_open_left_is_removed(sh, then):
    sh(f"{TAGGED} tagged vol; cryptsetup open -d key vol bcrypt-inner-0123456789abcdef; {then}")
    assert sh.leftovers() == []


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("truncate -s 6M vol", "that it is complete"),
        ("dd if=/dev/zero of=vol bs=4K seek=512 count=1 conv=notrunc status=none", "superblock"),
    ],
)
def test_damage_is_named(sh, damage, words):
    assert words in sh(f"{TAGGED} tagged vol; {damage}; unlock vol data", code=1).err
    assert sh.leftovers() == []


def test_read_only_writes_nothing_and_tampering_shows(sh):
    sh(
        f"""{TAGGED} tagged vol; sum=$(cksum <vol)
        unlock -r vol data; cat /dev/mapper/data >/dev/null; bcryptsetup close data
        [ "$sum" = "$(cksum <vol)" ]
        dd if=/dev/urandom of=vol bs=4K seek=1500 count=1 conv=notrunc status=none
        unlock -r vol data
        """
    )
    sh("cat /dev/mapper/data >/dev/null", code=1)


def test_what_it_cannot_do_is_refused_by_name(sh):
    sh(f"{TAGGED} tagged vol")
    for options, code, words in [
        ("--backend fuse", 4, "integrity (hmac(sha256)), which the fuse back end cannot"),
        ("--backend bcrypt", 4, "which the bcrypt back end cannot"),
        ("--key-timeout 1h", 1, "cannot enforce a timeout"),
        ("--allow-discards", 1, "takes no discards"),
    ]:
        assert words in sh(f"unlock {options} vol data", code=code).err
        assert sh.leftovers() == []
    sh("unlock vol data")
    for command in ("suspend data", "resize -d key data"):
        assert "with integrity, which cannot be" in sh(f"bcryptsetup {command}", code=4).err
    sh("state data active; cksum /dev/mapper/data")


def test_loop_aes_is_guarded_as_plain_is(sh):
    sh(f"{KEYS} mkfs.ext2 -q vol")
    command = "bcryptsetup loopaesOpen vol data"
    assert "--force" in sh(f"{command} -d keys", code=5).err
    assert "none can be tested" in sh(f"{command} -d keys --test-passphrase", code=1).err
    assert "needs --key-file" in sh(command, code=1).err
    assert "1, 64 or 65" in sh(f"head -n 3 keys | {command} -d -", code=1).err
    dump = json.loads(sh("bcryptsetup dump -M loopaes --json -d keys vol").out)
    sh(f"{command} -r -d - <keys")
    status = sh.status("data")
    assert dump["cipher"] == status["cipher"] == "aes:64-cbc-lmk"
    assert dump["key_bits"] == status["key_bits"] == 65 * 256


@pytest.mark.slow
def test_with_udev_only_the_volume_gets_links(stock612, machine):
    done = machine(stock612)(
        f"""{TAGGED} tagged vol
        unset DM_DISABLE_UDEV; /lib/systemd/systemd-udevd --daemon 2>/dev/null
        trap 'rm -rf /run/udev /dev/disk' EXIT
        unlock vol data; mkfs.ext2 -q -L inside /dev/mapper/data; bcryptsetup close data
        unlock vol data; udevadm settle; [ /dev/disk/by-label/inside -ef /dev/mapper/data ]
        bcryptsetup close data; udevadm settle; ls /dev/mapper; tail -n +2 /proc/sysvipc/sem
        """
    )
    assert (done.out, done.err) == ("control\n", "")
