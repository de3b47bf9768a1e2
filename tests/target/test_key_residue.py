# SPDX-License-Identifier: GPL-2.0-or-later
"""Dump the guest's RAM, and look for keys and round keys in it."""

import hashlib
import json
from functools import reduce
from operator import xor

import pytest

from guests import build, shell
from tests.target.crypt_name import TO_US
from tests.target.tables import Table, create_all, mix, until_status

CIPHERS = {
    "aes-cbc-essiv:sha256": 32,
    "aes-xts-plain64": 64,
    "capi:cbc(aes)-essiv:sha256": 32,
    "capi:xts(aes)-plain64": 64,
    "capi:cbc(aes)-eboiv": 16,
    "aes-xts-plain": 64,
    "aes-cbc-elephant": 64,
    "aes-cbc-tcw": 64,
}
UNDER_DM_CRYPTS_NAME = ("aes-xts-plain", "aes-cbc-elephant", "aes-cbc-tcw")


def times(a, b):
    """Multiplication in AES's field."""
    return 0 if not b else (a * (b & 1)) ^ times(a << 1 ^ (a >> 7) * 0x11B, b >> 1)


def substitute(byte):
    inverse = next((other for other in range(256) if times(byte, other) == 1), 0)
    return reduce(xor, (inverse * 0x101 >> 8 - turn & 0xFF for turn in range(5)), 0x63)


def unmix(block):
    """InvMixColumns, which makes a decryption round key of an encryption one."""
    factors = (14, 11, 13, 9)
    return bytes(
        reduce(xor, (times(block[at // 4 * 4 + (at + i) % 4], factors[i]) for i in range(4)))
        for at in range(16)
    )


def round_keys(key):
    schedule, constant = bytearray(key), 1
    while len(schedule) < 4 * len(key) + 112:
        word, place = schedule[-4:], len(schedule) % len(key)
        if place == 0:
            word = [substitute(byte) for byte in word[1:] + word[:1]]
            word[0] ^= constant
            constant = times(constant, 2)
        elif place == 16 and len(key) == 32:
            word = [substitute(byte) for byte in word]
        schedule += bytes(map(xor, word, schedule[-len(key) :]))
    forward = [bytes(schedule[at : at + 16]) for at in range(0, len(schedule), 16)]
    return forward + [unmix(block) for block in forward[1:-1]]


def secrets_of(cipher, key):
    """The round keys that an open mapping must hold, and other forms that nothing may."""
    keys = [key[:32], key[32:]] if len(key) == 64 else [key]
    needed = round_keys(keys[0])
    if "essiv" in cipher:
        keys.append(hashlib.sha256(key).digest())
    others = [block for extra in keys[1:] for block in round_keys(extra)]
    for each in keys:
        # SHA-256 keeps its input and its state as big-endian words.
        swapped = b"".join(each[at : at + 4][::-1] for at in range(0, len(each), 4))
        others += [swapped[:16], swapped[-16:]]
    return needed, others


@pytest.mark.slow_on("6.1", "6.12")
def test_no_key_outlives_a_wipe_a_removal_an_expiry_or_a_close(boot, stock_name):
    # The other guests poison what is freed, which would hide a missing wipe.
    guest = boot(stock_name, memory=256, append="slub_debug=- init_on_alloc=0 init_on_free=0")
    assert set(guest.run("cat /sys/kernel/slab/kmalloc-*/poison").out.split()) == {"0"}
    program = build.userspace() / "bcrypt-stress"
    (ram,) = guest.ram_disks()
    tables, needed, patterns = {}, set(), {}
    add_keys = use = ""
    for seed, (cipher, size) in enumerate(CIPHERS.items()):
        key = bytes.fromhex(shell.run(program, "key", seed, size).out)
        held, others = secrets_of(cipher, key)
        needed |= set(held)
        patterns |= dict.fromkeys(held + others, cipher)
        tables[f"ours{seed}"] = Table(
            ram, cipher, f":{size}:logon:test:{seed}", 256, offset=seed * 256
        )
        add_keys += f"keys+=($(bcrypt-stress key {seed} {size} test:{seed}))\n"
        use += mix(f"ours{seed}", "-", requests=20, most=32 << 10)
    names = " ".join(tables)
    forget_keys = """
        for key in "${keys[@]}"; do keyctl invalidate $key; done
        while grep -q test: /proc/keys; do sleep 0.1; done
        """

    def with_keys(script):
        guest.run(add_keys + script + forget_keys)

    def found():
        blocks = list(patterns)
        hits = shell.run(program, "search", guest.dump_memory(), stdin=b"".join(blocks)).out
        return {blocks[int(index)]: patterns[blocks[int(index)]] for index in hits.split()}

    def each(command):
        return "".join(command.format(name=name, key=t.key) + "\n" for name, t in tables.items())

    def line(table):
        return table.line("crypt" if table.cipher in UNDER_DM_CRYPTS_NAME else "bcrypt")

    with_keys(TO_US + create_all({name: line(table) for name, table in tables.items()}) + use)
    assert needed <= found().keys()

    guest.run(f"dmsetup suspend {names}\n" + each("dmsetup message {name} 0 key wipe"))
    assert found() == {}

    set_keys = each("dmsetup message {name} 0 key set {key}")
    with_keys(f"{set_keys}dmsetup resume {names}\n{use}dmsetup remove {names}")
    assert found() == {}

    brief = {
        name: table.but(options="key_timeout:1").line()
        for name, table in tables.items()
        if table.cipher not in UNDER_DM_CRYPTS_NAME
    }
    with_keys(create_all(brief))
    guest.run("".join(until_status("state=locked", name) for name in brief))
    assert found() == {}

    # The host makes this volume, so its key enters the guest only through `open`.
    volume, passphrase = guest.disk(), guest.shared / "passphrase"
    passphrase.write_text("residue")
    cli, args = build.userspace() / "bcryptsetup", ("-q", "-d", passphrase, volume.image)
    shell.run(cli, "format", "--pbkdf-force-iterations", 1000, *args)
    dump = shell.run(cli, "dump", "--json", "--dump-volume-key", *args)
    held, others = secrets_of("essiv", bytes.fromhex(json.loads(dump.out)["volume_key"]))
    patterns = dict.fromkeys(held + others, "the volume")
    open_volume = f"bcryptsetup open --backend bcrypt -d {passphrase} {volume} volume"
    write = "dd if=/dev/zero of=/dev/mapper/volume bs=64K count=1 oflag=direct"
    guest.run(f"blockdev --flushbufs {volume}; {open_volume}; {write}")
    assert set(held) <= found().keys()
    guest.run("bcryptsetup suspend volume")
    assert found() == {}
    guest.run(f"bcryptsetup resume -d {passphrase} volume; {write}; bcryptsetup close volume")
    assert found() == {}

    # Its watcher is still running, and must not have inherited the key.
    guest.run(f"{open_volume} --key-timeout 1s\n" + until_status("state=locked", "volume"))
    assert found() == {}
