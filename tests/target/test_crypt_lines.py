# SPDX-License-Identifier: GPL-2.0-or-later
"""Under the name `crypt`, we and dm-crypt agree on every line and message, good or malformed."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.target.crypt_name import TO_DM_CRYPT, TO_US, integrity_device
from tests.target.tables import make_key, scaled

LOADER = Path(__file__).with_name("load_lines.py")
SECTORS = 32
TAG_SIZES = (16, 28, 32, 48)

# Cipher, key size, and the option that it needs.
GOOD = [
    ("aes", 16, ""),
    ("aes-plain", 24, ""),
    ("aes-ecb", 32, ""),
    ("aes-ecb-nonsense", 32, ""),
    ("aes-cbc-essiv:sha256", 32, ""),
    ("aes-cbc-plain:sha1", 16, ""),
    ("aes-xts-plain64", 64, ""),
    ("aes-xts-eboiv", 32, ""),
    ("aes-cbc-eboiv", 32, ""),
    ("aes-lrw-benbi", 48, ""),
    ("aes-ctr-plain64be", 16, ""),
    ("aes:1-cbc-null", 16, ""),
    ("aes:4-xts-plain64", 128, ""),
    ("aes:2-cbc-essiv:sha256", 33, ""),
    ("aes:2-cbc-eboiv", 32, ""),
    ("aes-cbc-lmk", 32, ""),
    ("aes:64-cbc-lmk", 64 * 16, ""),
    ("aes:64-cbc-lmk", 65 * 32, ""),
    ("capi:cbc(aes)-lmk", 65 * 24, ""),
    ("des3_ede:2-cbc-lmk", 48, ""),
    ("aes-cbc-tcw", 64, ""),
    ("blowfish-cbc-tcw", 80, ""),
    ("aes-cbc-elephant", 32, ""),
    ("aes-cbc-elephant", 64, ""),
    ("twofish-xts-plain", 64, ""),
    ("xchacha12,aes-adiantum-plain64", 32, ""),
    ("cipher_null-ecb", 0, ""),
    ("capi:xts(aes)-plain64", 32, ""),
    ("capi:cbc(aes)-essiv:sha256", 16, ""),
    ("capi:essiv(cbc(aes),sha256)-plain64", 16, ""),
    ("capi:ecb(aes)", 16, ""),
    ("aes-xts-random", 64, "integrity:16:none"),
    ("capi:gcm(aes)-random", 32, "integrity:28:aead"),
    ("capi:gcm(aes)-plain64", 16, "integrity:16:aead"),
    ("capi:aegis128-random", 16, "integrity:32:aead"),
    ("capi:rfc7539(chacha20,poly1305)-random", 32, "integrity:28:aead"),
    ("capi:authenc(hmac(sha256),xts(aes))-plain64", 96, "integrity:32:aead"),
    ("capi:authenc(hmac(sha256),xts(aes))-random", 64, "integrity:48:aead"),
    ("capi:authenc(hmac(sha256),cbc(aes))-essiv:sha256", 64, "integrity:32:aead"),
]
IVS = "plain plain64 plain64be essiv essiv: essiv:sha1 essiv:md5 benbi null eboiv lmk tcw elephant"
IVS += " random encblkno1 PLAIN64 plain64:x plain64-x"
CIPHERS = "capi: - aes- aes-- aes-cbc aes-cbc- aes:0-ecb aes:3-ecb aes:-ecb aes:2x-ecb abacus-ecb"
CIPHERS += (
    " cbc(aes)-plain capi:aes-plain capi:gcm(aes)-plain64 capi:authenc(-plain aes-plain-plain"
)
CIPHERS += f" capi:cbc(aes) capi:xts(aes):x CAPI:ecb(aes) {'a' * 200} capi:{'a' * 200}-plain"
OPTIONS = "allow_discards same_cpu_crypt high_priority submit_from_crypt_cpus no_read_workqueue"
OPTIONS += " no_write_workqueue iv_large_sectors sector_size:512 sector_size:1024 sector_size:4096"
ODD_OPTIONS = [
    *("ALLOW_DISCARDS", "Iv_Large_Sectors", "SECTOR_SIZE:512", "key_timeout:5", "discards", "7"),
    *(f"sector_size:{size}" for size in ("", 0, 256, 513, 8192, 66560, "+512", "512x", "0512")),
    *(f"integrity:{size}:{kind}" for size in (0, 12, 16, "32x", 481) for kind in ("AEAD", "none")),
    *("integrity:32:", "integrity:32:hmac", "integrity::aead", "Integrity:32:aead"),
    *(f"integrity_key_size:{size}" for size in (0, 16, 32, 64, 200, "32x", 2**32 + 32)),
]
NUMBERS = ["0", "1", "8", "08", "+8", "-8", "0x8", "8x", "x", str(2**64 + 8)]
KEYS = ["-", "--", "0", "zz", ":", ":32", ":32:", ":32:logon", ":32:logon:", ":32:user:absent"]
KEYS += [":32:user:k32", ":032:logon:a:k32", ":16:user:k32", ":0:user:k32", ":-1:user:k32"]
KEYS += [":32:encrypted:e32", ":32:hidden:-", ":32:keyring:k32", r":32:user:k\ 32", ":32x:user:k32"]
KEYS += [f":{2**31}:user:k32", ":99999:user:k32"]


def generate(rng, ram):
    """A good line, with up to two of its parts replaced or spoilt."""
    cipher, size, needed = rng.choice(GOOD)
    key, iv_offset, offset = (
        make_key(size).hex() or "-",
        str(rng.choice([0, 2**32 - 8, 2**60])),
        "0",
    )
    options = rng.sample(OPTIONS.split(), rng.choice([0, 0, 1, 2, 5])) + needed.split()
    device = f"/dev/mapper/tags{needed.split(':')[1]}" if needed else ram
    count, rest, sectors, keep = None, [], SECTORS, 99
    for _ in range(rng.choice([0, 1, 1, 2])):
        match rng.randrange(14):
            case 0:
                cipher = rng.choice(CIPHERS.split())
            case 1 | 2:
                cipher = f"{cipher.rsplit('-', 1)[0]}-{rng.choice(IVS.split())}"
            case 3:
                key = make_key(rng.choice([1, 16, 24, 32, 48, 64, 96, 128, 257])).hex()
            case 4:
                key = rng.choice([key.upper(), key + "x", key[1:] or "0", key[:-1] + "g"])
            case 5 | 6:
                key = rng.choice(KEYS)
            case 7:
                iv_offset = rng.choice(NUMBERS)
            case 8:
                offset = rng.choice(NUMBERS)
            case 9 | 10:
                options.insert(rng.randint(0, len(options)), rng.choice(ODD_OPTIONS))
            case 11:
                count, rest = (
                    rng.choice([*NUMBERS, "9", "10"]),
                    ["allow_discards"] * rng.randrange(11),
                )
            case 12:
                device = rng.choice(
                    [ram, "/dev/absent", f"/dev/mapper/tags{rng.choice(TAG_SIZES)}"]
                )
            case 13:
                sectors, keep = rng.choice([(SECTORS + 1, 99), (SECTORS, rng.randrange(7))])
    words = [cipher, key, iv_offset, device, offset]
    if options or count:
        words += [count or str(len(options)), *options, *rest]
    return case(" ".join(words[:keep]), device if is_repeatable(cipher) else None, sectors=sectors)


def is_repeatable(cipher):
    """dm-crypt's IV is random, or memory that it never set, for these."""
    wide_iv = "adiantum" in cipher and re.search("lmk|tcw", cipher)
    return not ("random" in cipher or wide_iv or re.fullmatch("capi:[^-]*", cipher))


def is_safe_for_dm_crypt(line, kernel):
    """It overruns a buffer for authenc() with a key that is too short for tcw.

    It also leaks a string when `integrity:` is given twice, which kmemleak would report.
    """
    leaks = kernel == "debug" and line.count(" integrity:") > 1
    return not (leaks or re.search("authenc.*-tcw", line))


def case(line, device, messages=(), sectors=SECTORS):
    return {"line": line, "sectors": sectors, "device": device, "messages": messages}


def compare(guest, cases, setup=""):
    """Our results, once they have been found equal to dm-crypt's."""
    (guest.shared / "cases").write_text(json.dumps(cases))
    load = f"python3 -IS {LOADER} <{guest.shared}/cases; echo; dmsetup targets | grep ^crypt\n"
    out = guest.run(setup + TO_DM_CRYPT + load + TO_US + load, timeout=900).out.splitlines()
    theirs, ours = json.loads(out[0]), json.loads(out[2])
    assert out[1] == out[3]  # the version
    for each, their, our in zip(cases, theirs, ours, strict=True):
        if their["load"] == our["load"] == "ok":
            assert (their.pop("status"), our.pop("status")[:7]) == ("", "engine=")
            assert our == their, each
        else:
            assert "ok" not in (their["load"], our["load"]), each
    return ours


KEYRING = f"""
keyctl add user k32 {"k" * 32} @u >/dev/null
keyctl add logon a:k32 {"l" * 32} @u >/dev/null
keyctl add encrypted e32 'new user:k32 32' @u >/dev/null
keyctl link @u @s
"""


@pytest.mark.lengthy
@pytest.mark.guests("native", "6.1", "6.12", "newest")
@pytest.mark.slow_on("6.1", "6.12", "newest")
def test_generated_lines(guest):
    ram, *below = guest.ram_disks(1 + len(TAG_SIZES), mib=4)
    setup = KEYRING + "".join(
        integrity_device(f"tags{size}", device, size, 256)
        for size, device in zip(TAG_SIZES, below, strict=True)
    )
    count = scaled(500 if guest.kernel.name == "native" else 100)
    rng = random.Random(guest.kernel.name)
    cases = [generate(rng, ram) for _ in range(count)]
    cases = [each for each in cases if is_safe_for_dm_crypt(each["line"], guest.kernel.name)]
    results = compare(guest, cases, setup)
    taken = Counter(result["load"] == "ok" for result in results)
    assert min(taken[True], taken[False]) > count / 4


@pytest.mark.guests("native", "newest")
@pytest.mark.slow_on("newest")
def test_messages(guest):
    (ram,) = guest.ram_disks()
    cases = []
    for cipher, size in [
        ("aes-xts-plain64", 32),
        ("twofish-cbc-essiv:sha256", 32),
        ("aes-cbc-elephant", 32),
        ("aes-cbc-tcw", 64),
        ("aes:64-cbc-lmk", 65 * 16),
    ]:
        first, other = make_key(size).hex(), make_key(size, 1).hex()
        messages = [
            *("key wipe", f"key set {other}", "suspend", "key", "key wipe now", "lock now"),
            *("key set", f"key set {other}00", f"key set {other}", "KEY Wipe", "key wipe"),
            *("resume", "key set :32:user:absent", "key set :32:logon:a:k32", "key wipe"),
            *(f"key set {'z' * len(first)}", "resume", f"key SET {other}", "resume"),
        ]
        cases.append(case(f"{cipher} {first} 0 {ram} 0", ram, messages))
    for key in (":32:user:k32", ":32:encrypted:e32"):
        messages = ["suspend", "key wipe", f"key set {key}", "resume"]
        cases.append(case(f"aes-xts-plain64 {key} 0 {ram} 0", ram, messages))
    cases.append(case(f"cipher_null-ecb - 0 {ram} 0", ram, ["suspend", "key set -", "resume"]))
    results = compare(guest, cases, KEYRING)
    assert all(result["messages"][-1][0] == "ok" for result in results)
    # A wiped mapping does not resume, and prints zeros for its key.
    assert results[0]["messages"][11] == ["EAGAIN", f"aes-xts-plain64 {'0' * 64} 0 1:0 0"]
