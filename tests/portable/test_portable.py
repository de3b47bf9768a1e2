# SPDX-License-Identifier: GPL-2.0-or-later
"""The static build, as an ordinary user on a machine with nothing installed."""

import pytest

from guests import build, shell

FAST = "--pbkdf-force-iterations 1000"


@pytest.fixture(scope="module")
def program():
    return build.userspace("portable") / "bcryptsetup"


def test_it_works_alone_in_an_empty_root(native, program):
    native.run(
        f"""
        mkdir -m 777 root; cp {program} root; head -c 2M /dev/urandom >data
        printf secret >root/key
        alone() {{ env -i /usr/sbin/chroot --userspec=1234:1234 root /bcryptsetup "$@"; }}
        echo secret | alone format -q vol --size 2M {FAST}
        alone import -q -d key - vol <data
        printf 'secret\\nsecond\\n' | alone add-key vol --pbkdf argon2id -i 10 --pbkdf-memory 64
        echo second | alone export vol out; cmp root/out data
        alone check vol; [ "$(stat -c %u root/vol)" = 1234 ]
        bcryptsetup open -d root/key root/vol v; cmp /dev/mapper/v data
        """
    )


def test_it_opens_through_fuse_with_no_root(native, program):
    native.run(
        f"""
        cp {program} tool; printf secret >key; head -c 2M /dev/urandom >data
        ./tool format -q vol --size 2M -d key {FAST}
        path=$(./tool open -d key vol v)
        dd if=data of="$path" bs=1M conv=notrunc,fsync; ./tool close v
        bcryptsetup export -d key vol - | cmp - data
        """,
        user=True,
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("export luks out", "portable build cannot read luks"),
        ("dump luks", "portable build cannot read luks"),
        ("export --type tcrypt luks out", "portable build cannot read tcrypt"),
        ("open --type plain luks", "portable build cannot read plain"),
        ("adopt luks --header out", "portable build"),
        ("to-luks vol --luks-header out", "portable build"),
        ("open --backend crypt vol", "crypt"),
        (f"format -q out --size 16M --integrity hmac-sha256 {FAST}", "integrity"),
    ],
)
def test_what_it_lacks_is_refused_by_name(program, tmp_path, command, words):
    (tmp_path / "key").write_text("secret")
    setup = f"""
        truncate -s 3M luks; cryptsetup luksFormat -q --type luks1 luks key {FAST}
        {program} format -q vol --size 1M -d key {FAST}
    """
    shell.run("bash", "-ec", setup, cwd=tmp_path)
    result = shell.run(program, *command.split(), "-d", "key", cwd=tmp_path, code=None)
    assert result.code in (1, 4) and words in result.err
    assert not (tmp_path / "out").exists()
