# SPDX-License-Identifier: GPL-2.0-or-later
"""Each libFuzzer target, from seeds, for a fixed number of runs.

For a long run: FUZZ_SECONDS=600 scripts/test tests/fuzz -n 2 -rP
"""

import base64
import json
import os
import re
import struct
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from guests import shell
from tests.spec.support import VECTORS, Unpacked
from tests.tokens.tangd import jose

TARGETS = sorted(["pam_settings", *(source.stem for source in Path(__file__).parent.glob("*.c"))])
RUNS = {"volume": 2000, "header": 10000, "secret": 5000, "shares": 10000, "arguments": 1000}
RUNS |= {"tang_advertisement": 2000, "tang_answer": 2000}
COVERAGE = {"volume": 1000}
COMPATIBLE_AT, TOKENS = 88, 1 << 9
CURVES = {"P-256": ec.SECP256R1(), "P-384": ec.SECP384R1(), "P-521": ec.SECP521R1()}
TABLE = b"aes-cbc-essiv:sha256 :32:logon:bcrypt:1 8 7:0 4096 3 sector_size:4096 key_timeout:60 x"


def headers(folder):
    for name in list(VECTORS)[::4]:
        with Unpacked(name, folder).device.open("rb") as device:
            header = device.read(12288)
        yield header
        yield header[:COMPATIBLE_AT] + struct.pack("<Q", TOKENS) + header[COMPATIBLE_AT + 8 :]


def slot_tables(_):
    slots = bytes([1, 7]).ljust(96, b"\0") + bytes([5, 9, 0, 2, 3]).ljust(32, b"\0") + b"label"
    yield b"\0" + bytes(range(32)).ljust(128, b"\0") + slots
    yield b"\3" + bytes(128) + slots
    yield b"\x10" + bytes(range(32)).ljust(128, b"\0") + b"\6" + slots[1:]


def records(_):
    for header in range(12):
        yield struct.pack("<BQQQQQII", header, 2, 0, 4096, 4096, 8192, 504, 0)
        yield struct.pack("<BQQQQQII", header, 2, 2 << 20, 3 << 20, 0, 0, 0, 1)


def secrets(_):
    for vector in VECTORS.values():
        yield bytes.fromhex(vector.get("key", ""))[:5000]


def share_files(_):
    for vector in VECTORS.values():
        yield "\n".join(vector.get("shares", ())).encode()
    shares = [b"\xff" + bytes(8) + bytes([2, x]) + b"y" * 20 for x in (1, 2, 3)]
    yield b"\xef\xbb\xbf# ours\r\n \n" + b"\r\n".join(shares)


def command_lines(_):
    for line in (
        "format vault --size=2G -qc aes-xts-plain64 -s512 --sector-size 4096 --pbkdf argon2id",
        "--key-timeout 1h30m luksOpen -r --share-file a --share-file b -- -vault name",
        "add-key vault - --new-key-file key --shares 3/5 -S 63",
        "create name device -h sha256",
        "remove name",
        "tcryptDump device",
        "help kill-slot",
        "opne --lable -h",
    ):
        yield line.replace(" ", "\0").encode()


def edits(_):
    """See volume.c for the numbers."""
    write, zero, forge, sign, old_band, old_header, old_locks, plant = range(8)

    def edit(kind, bands, offset=0, data=b"", length=0):
        head = bytes([kind << 4 | bands]) + offset.to_bytes(3, "little")
        return head + bytes([length or len(data)]) + data

    mend = b"\3\2"
    for action in range(10):
        yield bytes([0, action])
        yield bytes([19, action]) + edit(plant, 7, 5, b"\1")
        yield bytes([3, action]) + edit(old_band, 1, length=2) + edit(old_band, 2, length=3)
    yield mend + b"".join(edit(write, 1 << band, 100 + 600 * band, b"x") for band in range(4))
    yield mend + b"".join(edit(write, 1 << band, 12288 + band, b"x") for band in range(4))
    yield mend + edit(write, 15, 12288 + 200, b"x")
    yield mend + edit(zero, 7, length=24)
    yield mend + edit(plant, 15, 5, b"\1")
    for era in range(9):
        yield b"\7\2" + edit(old_band, 3, length=era)
        yield b"\0\1" + edit(old_header, 7, length=era) + edit(old_locks, 8, length=era)
    for offset in (8, 80, 84, 86, 88, 96, 104, 112, 129, 138, 226, 1028, 2048):
        yield mend + edit(forge, 1, offset, b"\2")
        yield mend + edit(sign, 15, offset, b"\2")


def tcrypt_headers(_):
    yield b"VERA" + struct.pack(">H22xQQQQ", 5, 0, 1 << 20, 1 << 17, 1 << 20)


def token_records(_):
    def sized(*fields):
        return b"".join(struct.pack("<H", len(field)) + field for field in fields)

    unbound = bytes(72) + sized(b"public", b"private", b"") + b"\0"
    bound = struct.pack("<II", 1 << 7, 1 << 11) + b"v" * 72 + sized(b"public", b"private", b"RSA")
    pins = [b"\1" + struct.pack("<4I32x", *cost) for cost in ((1, 1000, 0, 0), (2, 4, 65536, 4))]
    fido2 = b"\1\1\0" + bytes(32) + sized(b"credential")
    for tpm2 in (unbound, bound + pins[0], bound + pins[1]):
        yield b"\0\0\1" + tpm2
    yield b"\1\0\x0a" + fido2
    for url, size in ((b"http://tang", 65), (b"https://[::1]:8/a%20", 97), (b"http://a/", 133)):
        tang = sized(url, b"t" * 43, b"\4" * size, b"\4" * size)
        yield b"\x3f\x0f\4" + tang
        yield b"\2\1\x1f" + unbound + fido2 + tang


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def jwk(curve, scalar, **members):
    point = ec.derive_private_key(scalar, CURVES[curve]).public_key().public_numbers()
    x, y = (base64url(n.to_bytes((CURVES[curve].key_size + 7) // 8)) for n in (point.x, point.y))
    return {"kty": "EC", "crv": curve, "x": x, "y": y} | members


def advertisements(_):
    """tang_advertisement.c signs with the private key 1, and trusts no other."""
    trusted, other = (jwk("P-256", n, alg="ES256", key_ops=["verify"]) for n in (1, 2))
    private = json.dumps(jwk("P-256", 2, alg="ES256", d=base64url((2).to_bytes(32))))
    for curve in CURVES:
        exchange = jwk(curve, 3, alg="ECMR", key_ops=["deriveKey"])
        yield b"\1" + json.dumps({"keys": [trusted, exchange]}).encode()
    for signer in (other, trusted, trusted | {"keys": [other]}):
        payload = {"payload": base64url(json.dumps({"keys": [signer, exchange]}).encode())}
        flat = json.loads(jose("jws", "sig", "-i", json.dumps(payload), "-k-", stdin=private))
        yield b"\0" + json.dumps(flat).encode()
        yield b"\0" + json.dumps(payload | {"signatures": [flat, {"header": {}}]}).encode()


def tang_answers(_):
    for number, curve in enumerate(CURVES):
        for members in ({"alg": "ECMR", "key_ops": ["deriveKey"]}, {"d": "Ag"}):
            yield bytes([number]) + json.dumps(jwk(curve, 2, **members)).encode()


def pcr_signatures(_):
    """pcr_signature.c looks for PCR 11, and digests of zeros."""
    entry = {"pcrs": [11], "pkfp": "00" * 32, "pol": "00" * 32}
    for size in (1, 256, 512, 513):
        wanted = entry | {"sig": base64.b64encode(b"s" * size).decode()}
        yield json.dumps({"sha1": [], "sha256": [wanted | {"pcrs": [4, 7]}, wanted]}).encode()


TAB = b"""\xef\xbb\xbf# name device key options\r
home UUID="12345678-9abc-4def-8123-456789abcdef" none discard,tries=3,timeout=1m,nofail
a\\040b\t/dev/sdb1 /etc/k header=/boot/h,readonly,unknown
swap PARTUUID=1234-01 /dev/urandom swap,cipher=aes-xts-plain64,size=512
odd LABEL="%n \\134" /k\\054 tcrypt,veracrypt-pim=1,noauto,_netdev
keys /dev/a k\\0040:UUID=1a-2b header=/h:/dev/b-0:0,tcrypt-keyfile=/1:LABEL=x,tcrypt-keyfile=/2
tpm /dev/c - tpm2-device=auto,tpm2-signature=/s,token-timeout=5s,headless=yes,lock-on-sleep
"""
SEEDS = {
    "arguments": command_lines,
    "bcrypttab": lambda _: [TAB],
    "header": headers,
    "mounts": lambda _: [
        b"36 35 98:0 / /a\\040b rw master:1 - ext4 /dev/sda rw\n",
        b"/swap file 4",
    ],
    "pam_settings": lambda _: [
        b"alice\n/home/alice\nvolume=/v/%u%%\ndirectory=~/p\noptions=ro\ntimeout=5"
    ],
    "pcr_list": lambda _: [b"0+7", b"7:sha256, 11", b"secure-boot-policy+23", b"7:sha1=00"],
    "pcr_signature": pcr_signatures,
    "record": records,
    "sealed": slot_tables,
    "secret": secrets,
    "shares": share_files,
    "volume": edits,
    "tang_advertisement": advertisements,
    "tang_answer": tang_answers,
    "tcrypt": tcrypt_headers,
    "token_record": token_records,
    "table": lambda _: [TABLE, b"engine=aesni state=active encrypted=1", b"BCRYPT-bcrypt-00-1"],
    "words": lambda _: [
        *(b"8GiB", b"1h30m", b"4096", "caf\u00e9\u202e\x1b".encode(), b"capi:xts(aes)-plain64"),
        *(b"aes-cbc-essiv:sha256", b"xchacha12,aes-adiantum-plain64", b"blowfish-cbc-encblkno"),
        b"2048:14G",
    ],
}


@pytest.mark.parametrize("target", TARGETS)
def test_fuzzing_finds_nothing(fuzz_dir, tmp_path, target):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(set(SEEDS[target](tmp_path))):
        (corpus / f"seed{number}").write_bytes(seed)
    if seconds := os.environ.get("FUZZ_SECONDS"):
        limit = [f"-max_total_time={seconds}"]
    else:
        limit = ["-seed=1", f"-runs={RUNS.get(target, 30000)}"]
    result = shell.run(fuzz_dir / f"fuzz-{target}", corpus, "-timeout=120", *limit, cwd=tmp_path)
    (summary,) = re.findall(r"#\d+\s+DONE .*", result.err)
    print(target, summary)
    # A target that turns every input away at its door finds nothing either.
    assert int(re.search(r"cov: (\d+)", summary)[1]) >= COVERAGE.get(target, 20)
