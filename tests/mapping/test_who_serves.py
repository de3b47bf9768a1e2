# SPDX-License-Identifier: GPL-2.0-or-later
"""The crypt back end, where our module holds that name in place of dm-crypt."""

from tests.target.crypt_name import TO_DM_CRYPT, TO_US

PLAIN = "-M plain -c aes-xts-plain64 -d long"


def test_each_mapping_tells_its_own_module(sh):
    sh(
        TO_US
        + f"""
        for name in ours theirs native; do make --size 1M $name.img; done; truncate -s 1M other.img
        head -c 100 /dev/urandom >long; cryptsetup open {PLAIN} -s 256 other.img other 2>/dev/null
        unlock --backend crypt ours.img ours; unlock native.img native
        {TO_DM_CRYPT}
        unlock --backend crypt theirs.img theirs; head -c 4096 /dev/zero >/dev/mapper/ours
        """
    )
    ours, theirs, native = map(sh.status, ("ours", "theirs", "native"))
    assert (ours["backend"], ours["module"]) == ("crypt", "dm-bcrypt")
    assert (ours["engine"], ours["sectors_encrypted"]) == (native["engine"], 8)
    assert (theirs["module"], theirs["engine"]) == ("dm-crypt", "dm-crypt")
    assert "errors" not in theirs and native["module"] == "dm-bcrypt"
    assert "served by dm-bcrypt" in sh("bcryptsetup status other", code=4).err


def test_it_locks_resumes_under_its_own_key_alone_and_resizes(sh):
    sh(
        TO_US
        + f"""
        head -c 100 /dev/urandom >long; head -c 1M /dev/urandom | tee clear >vol
        bcryptsetup open --backend crypt {PLAIN} vol data; cat clear >/dev/mapper/data
        bcryptsetup suspend data; state data locked
        """
    )
    sh(f"bcryptsetup resume data {PLAIN} --keyfile-offset 1", code=2)
    sh(
        f"""
        state data locked; bcryptsetup resume data {PLAIN}; state data active
        truncate -s 2M vol; bcryptsetup resize data {PLAIN}; cmp -n 1M clear /dev/mapper/data
        """
    )
    assert sh.status("data").items() >= {"module": "dm-bcrypt", "size_bytes": 2 << 20}.items()
    sh("bcryptsetup close data; make --size 1M vault")
    assert "timeout" in sh("unlock --backend crypt --key-timeout 1h vault data", code=1).err
    assert sh.leftovers() == []
