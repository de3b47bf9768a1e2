# SPDX-License-Identifier: GPL-2.0-or-later
"""Other systems' volumes, made in the current folder."""

import hashlib
import json
import random
import struct
import zlib
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from guests import shell

MIB = 1 << 20
DATA = random.Random(0).randbytes(MIB)
FAST = ("--pbkdf", "pbkdf2", "--pbkdf-force-iterations", "1000")
# What VeraCrypt takes at some PIMs, in MiB and passes.
ARGON2_COSTS = {0: (416, 6), 1: (64, 3), 4: (160, 4), 33: (1024, 15)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("key").write_text("secret")
    Path("data").write_bytes(DATA)
    return tmp_path


def cryptsetup(*args, **options):
    return shell.run("cryptsetup", "-q", "--disable-locks", *args, **options)


def luks_format(*options, name="vol", secret=b"secret"):
    """The data starts at 2 MiB. In a new file it is as long as DATA."""
    if not Path(name).exists():
        Path(name).write_bytes(bytes(3 * MIB))
    Path("first").write_bytes(secret)
    cryptsetup("luksFormat", name, "-d", "first", "--offset", 4096, *FAST, *options)


def edit_luks2(change, name="vol"):
    """Let `change` alter the JSON in both copies of a header, and mend the checksums."""
    with open(name, "r+b") as file:
        for offset in (0, 16384):
            file.seek(offset)
            copy = bytearray(file.read(16384))
            metadata = json.loads(copy[4096:].rstrip(b"\0"))
            change(metadata)
            copy[4096:] = json.dumps(metadata).encode().ljust(12288, b"\0")
            copy[448:512] = bytes(64)
            copy[448:480] = hashlib.sha256(copy).digest()
            file.seek(offset)
            file.write(copy)


def xts(key, number, data):
    return (
        Cipher(algorithms.AES(key), modes.XTS(number.to_bytes(16, "little")))
        .encryptor()
        .update(data)
    )


def tcrypt_header(key, version=5, size=MIB, offset=131072, encrypted=MIB, flags=0):
    keys = key.ljust(256, b"\0")
    fields = (b"VERA", version, 0x10B, zlib.crc32(keys), 0, size, offset, encrypted, flags, 512)
    head = struct.pack(">4sHHI16xQQQQII120x", *fields)
    return head + struct.pack(">I", zlib.crc32(head)) + keys


def with_key_files(passphrase, key_files):
    pool = bytearray(passphrase.ljust(64 if len(passphrase) <= 64 else 128, b"\0"))
    for content in key_files:
        states = (zlib.crc32(content[: at + 1]) ^ 0xFFFFFFFF for at in range(len(content)))
        for at, byte in enumerate(b"".join(state.to_bytes(4, "big") for state in states)):
            pool[at % len(pool)] = (pool[at % len(pool)] + byte) % 256
    return bytes(pool) if key_files else passphrase


def header_key(password, salt, hash, pim):
    if hash != "argon2id":
        return hashlib.pbkdf2_hmac(hash, password, salt, 15000 + 1000 * pim if pim else 500000, 64)
    # OpenSSL's Argon2id, where the product has the reference library's.
    mib, passes = ARGON2_COSTS[pim]
    kdf = Argon2id(salt=salt, length=192, iterations=passes, lanes=1, memory_cost=mib * 1024)
    return kdf.derive(password)[:64]


def veracrypt(passphrase=b"secret", hash="sha512", pim=1, key_files=(), **fields):
    """A volume that holds DATA. No packaged program makes VeraCrypt's; cryptsetup checks these."""
    key, salt = random.randbytes(64), random.randbytes(64)
    outer_key = header_key(with_key_files(passphrase, key_files), salt, hash, pim)
    area = (salt + xts(outer_key, 0, tcrypt_header(key, **fields))).ljust(131072, b"\0")
    sectors = (xts(key, 256 + at // 512, DATA[at : at + 512]) for at in range(0, MIB, 512))
    return area + b"".join(sectors) + area
