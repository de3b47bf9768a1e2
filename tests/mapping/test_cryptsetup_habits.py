# SPDX-License-Identifier: GPL-2.0-or-later
"""cryptsetup's older verbs, its tuning options, and `refresh`."""

import json

TABLE = "dmsetup table data"


def test_create_and_remove_are_plain_open_and_close(sh):
    sh(
        """
        head -c 1M /dev/urandom >disk; options='-c aes-xts-plain64 -s 256 -h sha256'
        see() { echo words | "$@" $options; sha256sum </dev/mapper/data; }
        see cryptsetup create data disk >theirs; cryptsetup remove data
        see bcryptsetup create data disk | cmp - theirs; bcryptsetup remove data
        see bcryptsetup plainOpen disk data | cmp - theirs; bcryptsetup plainClose data
        """
    )
    assert sh.leftovers() == []
    assert "create NAME DEV" in sh("bcryptsetup create data", code=1).err


def test_tuning_reaches_dm_crypt_and_is_harmless_elsewhere(sh):
    tuned = "--perf-same_cpu_crypt --perf-no_write_workqueue --disable-keyring"
    sh(f"make --size 1M --use-urandom vault; unlock {tuned} --backend crypt vault data")
    assert sh(TABLE).out.split()[-3:] == ["2", "same_cpu_crypt", "no_write_workqueue"]
    for backend in ("bcrypt", "fuse"):
        sh(f"bcryptsetup close data; unlock {tuned} --backend {backend} vault data")
    assert "served by FUSE" in sh("bcryptsetup refresh -d key data", code=1).err


def test_refresh_changes_the_options_of_a_volume_in_use(sh):
    sh("make --size 8M --fs ext4 vault; mkdir mnt")
    for backend in ("crypt", "bcrypt"):
        sh(f"unlock --backend {backend} vault data; mount /dev/mapper/data mnt; date >mnt/file")
        before, content = sh(TABLE).out, sh("cat mnt/file").out
        sh("bcryptsetup refresh --allow-discards data", stdin=b"wrong\n", code=2)
        assert sh(TABLE).out == before
        sh("bcryptsetup refresh -d key --allow-discards --perf-no_read_workqueue data")
        assert sh.status("data")["allow_discards"]
        assert ("no_read_workqueue" in sh(TABLE).out) == (backend == "crypt")
        sh("bcryptsetup refresh -d key data")
        assert sh(TABLE).out == before
        sh("bcryptsetup suspend data")
        assert "resume data" in sh("bcryptsetup refresh -d key data", code=5).err
        sh("bcryptsetup resume -d key data; bcryptsetup umount mnt")
        mounted = json.loads(sh("bcryptsetup mount --json -d key vault mnt").out)
        assert sh("cat mnt/file").out == content
        assert json.loads(sh(f"bcryptsetup umount --json {mounted['name']}").out) == {}


def test_refresh_refuses_another_volumes_key(sh):
    sh("make --size 1M --header a one; make --size 1M --header b two; unlock --header a one data")
    before = sh(TABLE).out
    sh("bcryptsetup refresh -d key --force --allow-discards --header b data", code=2)
    assert sh(TABLE).out == before


def test_a_luks_passphrase_tells_its_slot_even_in_a_rescue_shell(sh):
    script = """
        truncate -s 4M luks
        cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 -S 5 -d key luks
        unlock --test-passphrase --json luks
    """
    assert json.loads(sh(script).out) == {"slot": 5}
    test = "bcryptsetup open -d key --test-passphrase luks"
    for limit in ("ulimit -f 100", "mount -t tmpfs none /proc"):
        assert "slot 5" in sh(f"unshare -m sh -c '{limit}; {test}'").err
