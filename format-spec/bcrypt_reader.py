#!/usr/bin/env python3
# SPDX-License-Identifier: CC0-1.0
"""Read and write the data of a dm-bcrypt volume, with no kernel help.

Needs Python 3.9 and `pip install cryptography`. It never changes a volume's bands.
It asks no TPM, security key or Tang server: give it one of the volume's other keys.
"""

# This is one file so that it can travel beside a volume. It follows the specification, page by
# page: header.md, keys.md, reading.md, data.md, conversion.md. The command line comes last.

from __future__ import annotations

import argparse
import contextlib
import errno
import getpass
import hashlib
import hmac
import importlib
import io
import json
import os
import re
import stat
import struct
import subprocess
import sys
import time
import unicodedata
import warnings
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, NoReturn, Union
from uuid import UUID

try:
    from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import ciphers, hashes
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
    from cryptography.hazmat.primitives.ciphers import modes
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF
    from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
except ImportError:
    sys.exit("bcrypt_reader: the package cryptography is missing; run: pip install cryptography")

MIB = 1 << 20
HEADER_SIZE, LOCK_SIZE, POSITIONS = 12288, 4096, 64
MAX_LINE, MAX_FACTOR = 4096, 8 * MIB
BATCH = MIB // 2
DOUBTFUL_WORK, DOUBTFUL_MEMORY, MAX_CHALLENGES = 2**23, 2**20, 2

# For each result of reading.md: the exit code, the cause and the next step.
RESULTS = {
    "wrong-secret": (2, "no key matches this secret; check it and try again"),
    "removed-key": (2, "this key was removed; use another"),
    "mistyped-recovery-key": (2, "the recovery key has a typo; check each group"),
    "mistyped-share": (2, "this share has a typo; check each group"),
    "foreign-share": (2, "this share is of another volume or key; use another"),
    "repeated-share": (2, "this share was given already; use another"),
    "too-few-shares": (2, "the key needs more shares; give each with --share-file"),
    "not-a-volume": (4, "not a dm-bcrypt volume; if its header is detached, use --header"),
    "damaged-header": (4, "every header is damaged; run bcryptsetup repair"),
    "invalid-header": (4, "the header breaks the format's rules; use a backup with --header"),
    "invalid-seal": (4, "the sealed keys break the format's rules; use a backup with --header"),
    "unsupported-version": (4, "the format version is unknown; use a later release"),
    "unsupported-feature": (4, "the volume uses an unknown feature; use a later release"),
    "bad-mac": (4, "the header was changed without a key; use a backup with --header"),
    "damaged-lock": (4, "the secret is wrong or its lock is damaged; run bcryptsetup repair"),
    "damaged-record": (4, "no band says how far the conversion has got; restore the data"),
    "conflict": (4, "the bands disagree; run bcryptsetup repair"),
    "keyless": (4, "this is swap under a random key; there is nothing to unlock"),
    "erased": (4, "the keys were erased; only a header backup can open it"),
    "destroyed": (4, "this volume was destroyed; only a header backup can open it"),
    "partly-erased": (5, "erased or destroyed, but an older band has keys; --force uses them"),
    "wrong-kind": (4, "--header takes a header file, and DEVICE the data; check the arguments"),
    "unfinished": (4, "formatting was interrupted; format it again"),
    "truncated": (4, "the device is shorter than the volume; copy the whole of it"),
    "unsupported-cipher": (1, "this reader lacks the cipher or the integrity check; use Linux"),
}


class Failure(Exception):
    """Why the program stops: one line, an exit code and perhaps a result of reading.md."""

    def __init__(self, message: str, code: int = 1, result: str | None = None) -> None:
        super().__init__(message)
        self.code, self.result = code, result


def fail(subject: str, result: str) -> NoReturn:
    code, message = RESULTS[result]
    raise Failure(f"{subject}: {message} ({result})", code, result)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def text_field(raw: bytes) -> str | None:
    with contextlib.suppress(UnicodeDecodeError):
        text = raw.rstrip(b"\0").decode()
        return None if "\0" in text else text
    return None


def find_in(name: str, *modules: str) -> Any:
    """What the first of these modules that has it calls `name`, or None."""
    for module in modules:
        with contextlib.suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(module), name)
    return None


# The header

ATTACHED, HEADER_FILE, SWAP = 1, 2, 3
LIVE, ERASED, DESTROYED = 1, 2, 3
DISCARDS, UNFINISHED, ADOPTED = 1, 2, 4
CARRIED = CONVERTING = 256  # of `compatible`, and of `incompatible`
TOKENS = 512  # of `compatible`
ENCRYPT, REENCRYPT, DECRYPT, TAKE_OVER, HAND_OVER = 1, 2, 3, 4, 5
ANNOUNCED, REKEYED, MOVING = 1, 2, 3
TAIL_ONLY, PATTERNED = 1, 2
PBKDF2, ARGON2ID = 1, 2
AES_KEYS = (16, 24, 32)

# The name, the block size, the key sizes, and the class in `cryptography`.
CIPHERS: dict[int, tuple[str, int, Sequence[int], str]] = {
    1: ("aes", 16, AES_KEYS, "AES"),
    2: ("serpent", 16, AES_KEYS, ""),
    3: ("twofish", 16, AES_KEYS, ""),
    4: ("camellia", 16, AES_KEYS, "Camellia"),
    5: ("cast6", 16, range(16, 33, 4), ""),
    6: ("aria", 16, AES_KEYS, ""),
    7: ("sm4", 16, (16,), "SM4"),
    8: ("kuznyechik", 16, (32,), ""),
    9: ("blowfish", 8, range(4, 57), "Blowfish"),
    10: ("des3_ede", 8, (24,), "TripleDES"),
    11: ("cast5", 8, range(5, 17), "CAST5"),
    12: ("des", 8, (8,), "TripleDES"),
    13: ("xchacha12,aes", 16, (32,), ""),
    14: ("xchacha20,aes", 16, (32,), ""),
}
MODES = {1: "cbc", 2: "xts", 3: "ecb", 4: "adiantum", 5: "lrw"}
IV_METHODS = dict(
    enumerate(("", "plain", "plain64", "plain64be", "essiv", "benbi", "eboiv", "null"))
) | {8: "encblkno1", 9: "encblkno8"}
# The name, the digest size, and the name in hashlib.
HASHES = {
    1: ("sha256", 32, "sha256"),
    2: ("sha1", 20, "sha1"),
    3: ("sha224", 28, "sha224"),
    4: ("sha384", 48, "sha384"),
    5: ("blake2b-256", 32, "blake2b"),
    6: ("md5", 16, "md5"),
    7: ("rmd160", 20, "ripemd160"),
    8: ("sha3-256", 32, "sha3_256"),
    9: ("sm3", 32, "sm3"),
    10: ("wp256", 32, "whirlpool"),
    11: ("streebog256", 32, "streebog256"),
}
# What a header with `converting` may say: its kind, operation and step, and if it is tail only.
STEPS = {
    (ATTACHED, ENCRYPT, ANNOUNCED, True),
    (ATTACHED, ENCRYPT, MOVING, False),
    (ATTACHED, DECRYPT, ANNOUNCED, False),
    (ATTACHED, DECRYPT, MOVING, True),
    (ATTACHED, TAKE_OVER, ANNOUNCED, True),
    *product([ATTACHED], [HAND_OVER], [ANNOUNCED], [False, True]),
    *product([HEADER_FILE], [ENCRYPT, DECRYPT], [ANNOUNCED, MOVING], [False]),
    *product([ATTACHED, HEADER_FILE], [REENCRYPT], [ANNOUNCED, REKEYED, MOVING], [False]),
}


class Profile(NamedTuple):
    algorithm: int
    iterations: int
    memory: int
    lanes: int
    reserved: bytes
    salt: bytes

    def valid(self, relaxed: bool) -> bool:
        if self.algorithm == PBKDF2:
            bounded = 1000 <= self.iterations <= 2**27 and self.memory == self.lanes == 0
        elif self.algorithm == ARGON2ID:
            bounded = 1 <= self.lanes <= 16 and 8 * self.lanes <= self.memory <= 2**22
            bounded &= 1 <= self.iterations * self.memory <= 2**27
        else:
            return relaxed and self.algorithm != 0
        return bounded and (relaxed or not any(self.reserved))

    def cost(self) -> tuple[int, int]:
        """The work, and the memory in KiB. An unlisted algorithm is never computed."""
        listed = self.algorithm in (PBKDF2, ARGON2ID)
        work = self.iterations * max(1, self.memory, 256 * self.lanes)
        return (work, self.memory) if listed else (0, 0)


class Header:
    def __init__(self, raw: bytes) -> None:
        def number(offset: int, size: int) -> int:
            return int.from_bytes(raw[offset : offset + size], "little")

        self.raw, self.version = raw, number(80, 4)
        self.marked, self.band_offset = divmod(number(8, 8), 2**63)
        self.kind, self.state = number(84, 2), number(86, 2)
        compatible, self.read_only, incompatible = number(88, 8), number(96, 8), number(104, 8)
        self.carried, self.converting = bool(compatible & CARRIED), bool(incompatible & CONVERTING)
        self.tokens = bool(compatible & TOKENS)
        self.relaxed = bool(compatible & ~(CARRIED | TOKENS) or self.read_only)
        self.unsupported = bool(incompatible & ~CONVERTING)
        self.volume_id, self.uuid, self.label = raw[112:128], raw[144:160], text_field(raw[160:224])
        self.sequence, self.volume_size = number(128, 8), number(136, 8)
        self.data_offset, self.data_size = number(224, 8), number(232, 8)
        self.cleartext_size = number(240, 8)
        self.iv_offset, self.iv_unit = number(256, 8), number(268, 4)
        self.sector_size, self.cipher, self.mode = number(264, 4), number(272, 2), number(274, 2)
        self.iv_method, self.iv_hash, self.key_size = number(276, 2), number(278, 2), number(280, 2)
        self.integrity, self.flags, self.challenge = number(282, 2), number(284, 4), raw[288:320]
        self.wipes = [(number(at, 8), number(at + 8, 8)) for at in range(320, 384, 16)]
        conversion = raw[384:412] if self.converting else bytes(28)
        self.run_id, self.operation, self.step, self.conversion_flags, self.new_sector_size = (
            struct.unpack("<16s2H2I", conversion)
        )
        self.tail_only = bool(self.conversion_flags & TAIL_ONLY)
        self.profiles = {
            index: Profile(*struct.unpack("<4I16s32s", entry))
            for index, entry in enumerate(pieces(raw[1024:2048], 64))
            if any(entry)
        }
        self.lock_digests = pieces(raw[2048:3072], 16)
        self.keyless = self.kind == SWAP or self.state == ERASED
        self.has_keys = self.state == LIVE and not self.keyless
        self.data_end = self.data_offset + self.data_size
        self.band_offsets = band_offsets(4 * MIB if self.marked else self.volume_size)

    def classify(self, offset: int, device_size: int) -> str:
        if self.raw[:8] != b"dmbcrypt" or self.band_offset != offset:
            return "absent"
        if self.raw[16:48] != sha256(self.raw[48:]):
            return "damaged"
        if self.version != 1:
            return "newer"
        if self.unsupported:
            return "unsupported"
        return "valid" if all(self.rules(device_size)) else "invalid"

    def rules(self, device_size: int) -> Iterator[bool]:
        """Whether each rule holds. Each takes those before it for granted."""
        raw, size, sector = self.raw, self.volume_size, self.sector_size
        in_file = self.kind == HEADER_FILE
        yield self.kind in (1, 2, 3) and self.state in (1, 2, 3) and self.integrity in (0, 1)
        reserved = raw[248:256] + raw[422 if self.converting else 384 : 1024]
        reserved += raw[3072:4096] + raw[4124:4128]
        yield self.relaxed or not (self.flags >> 3 or any(reserved))
        yield self.label is not None and 1 <= self.sequence < 2**63
        yield size == 4 * MIB if in_file else size % MIB == 0 and 5 * MIB <= size <= 2**62
        yield self.band_offset in self.band_offsets
        yield not self.marked or (self.kind == ATTACHED and device_size < 5 * MIB)
        yield sector in (512, 1024, 2048, 4096) and self.iv_unit in (512, sector)
        yield self.iv_offset * 512 % sector == 0
        yield self.data_offset % 512 == 0 and self.data_end <= 2**62
        yield all(n and n % sector == 0 for n in (self.data_size, self.cleartext_size))
        yield in_file or (self.data_offset >= 2 * MIB and self.data_end <= size - 2 * MIB)
        if self.integrity:
            yield self.cleartext_size <= self.data_size and not self.flags & DISCARDS
        else:
            yield self.cleartext_size == self.data_size and not self.flags & UNFINISHED
        yield not self.flags & ADOPTED or in_file
        wipes = [wipe for wipe in self.wipes if any(wipe)]
        yield wipes == self.wipes[: len(wipes)] and (self.kind == ATTACHED or not wipes)
        floor = self.data_end
        for start, length in wipes:
            yield start % MIB == 0 and length in (MIB, 2 * MIB) and floor <= start <= 2**62
            floor = start + length
            yield not any(start <= band < floor for band in band_offsets(size))
        yield all(profile.valid(self.relaxed) for profile in self.profiles.values())
        if self.keyless:
            yield not (self.carried or self.tokens or self.profiles)
            yield not any(raw[48:80] + self.challenge + raw[4096:])
        else:
            yield bool(self.profiles)
        if self.kind == SWAP:
            yield self.state == LIVE and not any(raw[256:264] + raw[272:288]) and sector == 512
            yield (self.data_offset, self.data_end) == (2 * MIB, size - 2 * MIB)
        else:
            yield from self.cipher_rules()
        if self.converting:
            yield from self.conversion_rules()

    def conversion_rules(self) -> Iterator[bool]:
        yield self.state == LIVE and not (self.integrity or self.flags & ADOPTED or self.marked)
        yield not (any(self.raw[320:384]) or self.conversion_flags & ~(TAIL_ONLY | PATTERNED))
        yield (self.kind, self.operation, self.step, self.tail_only) in STEPS
        if self.operation == REENCRYPT:
            new = self.second_form()
            yield new.sector_size in (512, 1024, 2048, 4096)
            yield self.cleartext_size % new.sector_size == 0
            yield from new.cipher_rules()
            yield MODES[new.mode] != "adiantum"
        else:
            yield not any(self.raw[408:422])
        if self.kind == HEADER_FILE:
            yield self.operation == REENCRYPT or self.data_offset == 0
        elif self.operation == ENCRYPT:
            yield self.data_offset == 2 * MIB and self.data_end <= self.volume_size - 4 * MIB
        yield self.operation in (TAKE_OVER, HAND_OVER) or MODES[self.mode] != "adiantum"

    def second_form(self) -> Header:
        """This header with the `new_` fields of a re-encryption in place of the ordinary ones."""
        fields = struct.pack("<Q2I", 0, self.new_sector_size, 512) + self.raw[412:422]
        return Header(self.raw[:256] + fields + self.raw[282:])

    def follows(self, earlier: Header) -> bool:
        """Whether it is live and later, with every lock sector made anew, as by a re-encryption."""
        renewed = all(map(bytes.__ne__, self.lock_digests, earlier.lock_digests))
        return renewed and self.has_keys and self.sequence > earlier.sequence

    def cipher_rules(self) -> Iterator[bool]:
        yield self.cipher in CIPHERS and self.mode in MODES and self.iv_method in IV_METHODS
        _, block, keys, _ = CIPHERS[self.cipher]
        mode, method = MODES[self.mode], IV_METHODS[self.iv_method]
        yield {"xts": self.key_size / 2, "lrw": self.key_size - 16}.get(mode, self.key_size) in keys
        yield (mode == "adiantum") == (self.cipher in (13, 14))
        yield block == 16 or mode not in ("xts", "lrw")
        yield (mode == "ecb") == (not method)
        yield mode == "cbc" or method not in ("eboiv", "encblkno1", "encblkno8")
        if method == "essiv":
            yield mode != "adiantum" and self.iv_hash in HASHES and HASHES[self.iv_hash][1] in keys
        else:
            yield not self.iv_hash

    def cipher_string(self) -> str | None:
        if self.kind == SWAP:
            return None
        text = f"{CIPHERS[self.cipher][0]}-{MODES[self.mode]}-{IV_METHODS[self.iv_method]}"
        return f"{text}:{HASHES[self.iv_hash][0]}" if self.iv_hash else text.rstrip("-")


def band_offsets(size: int) -> list[int]:
    return [0, MIB, size - 2 * MIB, size - MIB]


# Keys

ALPHABET = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ"
IGNORED = re.compile(rb"[ \t\r\n-]|\xc2\xa0|\xe2\x80[\x90-\x95]|\xe2\x88\x92|\xef\xbb\xbf")


def derive(profile: Profile, factors: Sequence[bytes]) -> bytes:
    password = hashlib.sha512(b"".join(struct.pack("<Q", len(f)) + f for f in factors)).digest()
    algorithm, passes, memory, lanes, _, salt = profile
    if algorithm == PBKDF2:
        return PBKDF2HMAC(hashes.SHA512(), 64, salt, passes).derive(password)
    if algorithm != ARGON2ID:
        fail("a key's KDF", "unsupported-feature")
    if argon2id := find_in("Argon2id", "cryptography.hazmat.primitives.kdf.argon2"):
        with contextlib.suppress(UnsupportedAlgorithm):
            kdf = argon2id(salt=salt, length=64, iterations=passes, lanes=lanes, memory_cost=memory)
            return bytes(kdf.derive(password))
    if cffi := find_in("low_level", "argon2"):
        try:
            return bytes(
                cffi.hash_secret_raw(password, salt, passes, memory, lanes, 64, cffi.Type.ID)
            )
        except cffi.HashingError:  # the costs are within bounds, so only memory can be lacking
            raise MemoryError from None
    raise Failure("a key needs Argon2id; run: pip install --upgrade cryptography argon2-cffi")


def gcm_open(key: bytes, nonce: bytes, box: bytes, associated: bytes) -> bytes | None:
    try:
        return AESGCM(key).decrypt(nonce, box, associated)
    except InvalidTag:
        return None


def open_lock(k: bytes, lock: bytes, position: int, volume_id: bytes) -> bytes | None:
    """The master key, if the lock opens."""
    check = hmac.digest(k[32:63], b"dm-bcrypt v1 lock check" + lock[:12], "sha256")
    if not hmac.compare_digest(check[:16], lock[12:28]):
        return None
    associated = b"dm-bcrypt v1 lock" + volume_id + bytes([position])
    return gcm_open(k[:32], lock[:12], lock[28:300], associated)


def hkdf(material: bytes, volume_id: bytes, label: bytes, size: int) -> bytes:
    return HKDF(hashes.SHA512(), size, volume_id, b"dm-bcrypt v1 " + label).derive(material)


def open_carried_lock(k: bytes, lock: bytes, position: int, volume_id: bytes) -> bytes | None:
    private = X25519PrivateKey.from_private_bytes(hkdf(k, volume_id, b"key pair", 32))
    public = private.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)
    mask = hmac.digest(public, b"dm-bcrypt v1 carried mask" + lock[:12], "sha256")
    ephemeral = xor(lock[392:424], mask)
    try:
        shared = private.exchange(X25519PublicKey.from_public_bytes(ephemeral))
    except ValueError:  # it is all zero
        return None
    carried_k = hkdf(shared + ephemeral + public, volume_id, b"carried lock", 64)
    return open_lock(carried_k, lock, position, volume_id)


def subkey(master: bytes, header: Header, label: bytes) -> bytes:
    return hkdf(master, header.volume_id, label, 32)


def authentic(header: Header, master: bytes) -> bool:
    mac = hmac.digest(subkey(master, header, b"header mac"), header.raw[80:], "sha256")
    return hmac.compare_digest(mac, header.raw[48:80])


class Sealed(NamedTuple):
    key: bytes
    new_key: bytes  # empty, except in a re-encryption that is moving
    listed: dict[int, bytes]  # the nonce of the lock at each position


def unseal(header: Header, master: bytes) -> Sealed | None:
    """The sealed area, or None if it is invalid."""
    raw, associated = header.raw, b"dm-bcrypt v1 sealed" + header.volume_id
    box = raw[4128:] + raw[4108:4124]
    clear = gcm_open(subkey(master, header, b"seal"), raw[4096:4108], box, associated)
    if clear is None or any(clear[0 if header.state == DESTROYED else header.key_size : 128]):
        return None
    listed, carried, new_key, reserved = {}, set(), b"", clear[6272:]
    if (header.operation, header.step) == (REENCRYPT, MOVING):
        end = 6272 + header.second_form().key_size
        new_key, reserved = clear[6272:end], clear[6400:]
        if any(clear[end:6400]):
            return None
    slots = list(filter(any, pieces(clear[128:6272], 96)))
    for slot in slots:
        kind, position, profile, threshold, count = slot[:5]
        if kind == 5:
            valid = 2 <= threshold <= count
        elif 1 <= kind <= 4 or (kind == 6 and header.tokens):
            valid = not any(slot[3:5] + slot[20:24])
        else:
            valid = kind != 0 and header.relaxed
        valid &= position < POSITIONS and position not in listed and profile in header.profiles
        if not valid or text_field(slot[32:]) is None:
            return None
        listed[position] = slot[8:20]
        carried.add(slot[5])
        reserved += slot[6 if header.carried else 5 : 8] + slot[24:32]
    valid = bool(listed) and (header.relaxed or not any(reserved))
    valid &= not header.carried or carried - {0} == {1}
    valid &= not header.tokens or any(slot[0] == 6 for slot in slots)
    return Sealed(clear[: header.key_size], new_key, listed) if valid else None


def clean(x: bytes) -> bytes:
    x = x.removeprefix(b"\xef\xbb\xbf")
    x = x[:-2] if x.endswith(b"\r\n") else x.removesuffix(b"\n")
    with contextlib.suppress(UnicodeDecodeError):
        return unicodedata.normalize("NFC", x.decode()).encode() if len(x) <= MAX_LINE else x
    return x


def read_key_text(x: bytes, prefix: bytes, size: int) -> tuple[bytes | None, bool]:
    """The payload if `x` is the text of such a key, and whether it is a mistyped one."""
    if len(x) > MAX_LINE:
        return None, False
    folded = IGNORED.sub(b"", x).upper().translate(bytes.maketrans(b"OIL", b"011"))
    count = (size + 5) * 8 // 5
    symbols = folded[-count:]
    if len(symbols) == count and all(symbol in ALPHABET for symbol in symbols):
        bits = "".join(f"{ALPHABET.index(symbol):05b}" for symbol in symbols)
        decoded = int(bits, 2).to_bytes(size + 5, "big")
        if decoded[size:] == sha256(prefix + decoded[:size])[:5]:
            return (decoded[:size], False) if folded == prefix + symbols else (None, True)
    return None, folded.startswith(prefix) and len(folded) >= 24


def share_lines(name: str, text: bytes) -> Iterator[tuple[str, bytes]]:
    """The shares in a share file, each with a name for messages."""
    if read_key_text(text, b"BCSH", 30)[0]:
        yield name, text
        return
    for number, line in enumerate(text.splitlines(), 1):
        if IGNORED.sub(b"", line)[:1] not in (b"", b"#"):
            yield f"{name}: line {number}", line


def gf_multiply(a: int, b: int) -> int:
    result = 0
    for bit in range(7, -1, -1):
        result = (result << 1) ^ (result >> 7) * 0x11B ^ (b >> bit & 1) * a
    return result


def share_sets(texts: Iterable[tuple[str, bytes]], volume_id: bytes) -> list[list[bytes]]:
    """The sets of which enough good shares are given, each with a name for messages."""
    sets: dict[bytes, dict[bytes, None]] = {}
    faults, name = [], "shares"
    for name, text in texts:
        share, _ = read_key_text(text, b"BCSH", 30)
        if not share or share[8] < 2 or not share[9]:
            faults.append((name, "mistyped-share"))
        elif share[:4] != volume_id[:4]:
            faults.append((name, "foreign-share"))
        else:
            members = sets.setdefault(share[4:9], {})
            if share[4:9] != next(iter(sets)):
                faults.append((name, "foreign-share"))
            elif any(share[9] == earlier[9] for earlier in members):
                faults.append((name, "repeated-share"))
            members[share] = None
    enough = [list(s) for key, s in sets.items() if len({share[9] for share in s}) >= key[4]]
    return enough or fail(*(faults[0] if faults else (name, "too-few-shares")))


def share_secrets(texts: Iterable[tuple[str, bytes]], volume_id: bytes) -> list[bytes]:
    """What these shares may stand for, if one of them was altered."""
    secrets: list[bytes] = []
    for shares in share_sets(texts, volume_id):
        threshold = shares[0][8]
        # From the end, so that all choices among the first threshold + 1 come first.
        spares = combinations(reversed(range(len(shares))), len(shares) - threshold)
        for left_out in islice(spares, threshold + 32):
            points = {s[9]: s[10:] for at, s in enumerate(shares) if at not in left_out}
            if len(points) == threshold:
                secrets.append(interpolate(points))
    return list(dict.fromkeys(secrets))


def interpolate(points: dict[int, bytes]) -> bytes:
    secret = bytes(20)
    for x, y in points.items():
        above = below = 1
        for other in points.keys() - {x}:
            above, below = gf_multiply(above, other), gf_multiply(below, other ^ x)
        weight = next(w for w in range(256) if gf_multiply(w, below) == above)
        secret = xor(secret, bytes(gf_multiply(weight, byte) for byte in y))
    return secret


class Secret(NamedTuple):
    """The candidates for the first factor, and the second factor if there is one."""

    candidates: list[bytes]
    factor: bytes | None = None
    mistyped: bool = False

    @staticmethod
    def given(x: bytes, factor: bytes | None = None) -> Secret:
        recovery, mistyped = (None, False) if factor else read_key_text(x, b"BCRK", 20)
        return Secret([c for c in dict.fromkeys((recovery, x, clean(x))) if c], factor, mistyped)


# Reading a volume


class Device:
    """A file or a disk. With `claim`, the flags to open it with, it must not be in use."""

    def __init__(self, name: str, claim: int | None = None) -> None:
        self.name = name
        try:
            mode = os.stat(name).st_mode
            raw_disk = stat.S_ISCHR(mode) and sys.platform != "linux"
            if not (stat.S_ISREG(mode) or stat.S_ISBLK(mode) or raw_disk):
                raise Failure(f"{name}: not a file or a disk; name the volume", 4)
            self.file = io.FileIO(name) if claim is None else open_unused(name, claim)
        except FileNotFoundError:
            raise Failure(f"{name}: no such file or device; check the name", 4) from None
        self.size = 0
        with contextlib.suppress(OSError):
            self.size = self.file.seek(0, os.SEEK_END)
        if not self.size:  # the disks of macOS and Windows do not tell: find where reads end
            for bit in range(62, 8, -1):
                block = min(1 << bit, 4096)  # some take only whole blocks of that size
                if len(self.read(self.size + (1 << bit) - block, block)) == block:
                    self.size += 1 << bit

    def read(self, offset: int, size: int) -> bytes:
        """Fewer than `size` bytes if there is an error or an end."""
        data = b""
        with contextlib.suppress(OSError):
            self.file.seek(offset)
            while len(data) < size and (more := self.file.read(size - len(data))):
                data += more
        return data

    def read_all(self, offset: int, size: int) -> bytes:
        if len(data := self.read(offset, size)) < size:
            raise OSError(errno.EIO, "cannot be read", self.name)
        return data


class Band:
    def __init__(self, device: Device, offset: int) -> None:
        size = HEADER_SIZE + POSITIONS * LOCK_SIZE
        raw = device.read(offset, size)
        self.readable = len(raw) == size
        if not self.readable:  # save what lies beyond a bad sector
            sectors = (device.read(offset + at, 4096) for at in range(0, size, 4096))
            raw = b"".join(sector.ljust(4096, b"\0") for sector in sectors)
        self.header, self.locks = Header(raw[:HEADER_SIZE]), pieces(raw[HEADER_SIZE:], LOCK_SIZE)
        self.digests = [sha256(lock)[:16] for lock in self.locks]
        self.status = self.header.classify(offset, device.size)
        self.intact = self.readable and self.digests == self.header.lock_digests

    def is_later(self) -> bool:
        """Whether only a later release can have written it, and that stops a writer."""
        read_only = self.status == "valid" and self.header.read_only != 0
        return read_only or self.status in ("newer", "unsupported")


def find_bands(device: Device) -> dict[int, Band]:
    first = dict.fromkeys(at for at in band_offsets(device.size // MIB * MIB) if at >= 0)
    bands = {offset: Band(device, offset) for offset in first}
    for band in [band for band in bands.values() if band.status == "valid"]:
        bands.update({at: Band(device, at) for at in band.header.band_offsets if at not in bands})
    return bands


def may_bear_signature(device: Device, offset: int) -> bool:
    """Ciphertext is random, and unwritten space is blank. Other formats are neither."""
    sectors = pieces(device.read(offset, MIB // 8), 512)
    return any(any(sector) and len(set(sector)) < 160 for sector in sectors)


class Volume:
    """The bands on a device. `header` is the reference header, and authentic once unlocked."""

    def __init__(self, device: Device, force: bool = False) -> None:
        self.device, self.name = device, device.name
        self.bands, self.force = find_bands(device), force
        valid = {at: band.header for at, band in self.bands.items() if band.status == "valid"}
        if not valid:
            found = {band.status for band in self.bands.values()}
            for status, result in (
                ("newer", "unsupported-version"),
                ("unsupported", "unsupported-feature"),
                ("invalid", "invalid-header"),
                ("damaged", "damaged-header"),
            ):
                if status in found:
                    fail(self.name, result)
            fail(self.name, "not-a-volume")
        ids = [header.volume_id for header in valid.values()]
        outvoted = 0 in valid and MIB in valid and ids.count(ids[1]) > ids.count(ids[0])
        self.id = ids[1] if outvoted else ids[0]
        ours = [band for band in self.bands.values() if band.header.volume_id == self.id]
        self.valid = [band.header for band in ours if band.status == "valid"]
        self.unsupported = [band.header for band in ours if band.status == "unsupported"]
        self.backup = any(header.marked for header in self.valid)
        copies = Counter(header.raw[16:] for header in self.valid)
        self.header = max(self.valid, key=lambda header: (header.sequence, copies[header.raw[16:]]))
        self.master = self.key = self.new_key = b""

    def partly_erased(self) -> bool:
        live = [h.sequence for h in self.valid if h.has_keys]
        ended = [h.sequence for h in self.valid if h.state != LIVE]
        return bool(live) and sum(sequence >= max(live) for sequence in ended) >= len(live)

    def require_keys(self) -> None:
        if self.partly_erased() and not self.force:
            fail(self.name, "partly-erased")
        if all(header.keyless for header in self.valid):
            fail(self.name, "keyless" if all(h.kind == SWAP for h in self.valid) else "erased")

    def challenges(self) -> list[bytes]:
        counts = Counter(header.challenge for header in self.valid if not header.keyless)
        return [
            challenge for challenge, _ in counts.most_common(None if self.force else MAX_CHALLENGES)
        ]

    def profile_groups(self) -> list[list[Profile]]:
        """The profiles to try, grouped by how many headers hold them. A forged band gets little."""
        voters = [header for header in self.valid if not header.keyless]
        votes = Counter(p for header in voters for p in set(header.profiles.values()))
        agreed = [
            p for p in votes if 2 * votes[p] >= len(voters) and votes[p] >= min(2, len(voters))
        ]
        allowance = max(DOUBTFUL_WORK, 2 * sum(p.cost()[0] for p in agreed))
        most_memory = max([DOUBTFUL_MEMORY, *(p.cost()[1] for p in agreed)])
        groups: dict[int, list[Profile]] = {}
        for profile in sorted(votes, key=lambda p: (-votes[p], p.cost(), p)):
            if profile not in agreed and not self.force:
                work, memory = profile.cost()
                if work > allowance or memory > most_memory:
                    say(
                        f"warning: {self.name}: only --force tries a costly KDF that few bands list"
                    )
                    continue
                allowance -= work
            groups.setdefault(votes[profile], []).append(profile)
        return list(groups.values())

    def unlock(self, secret: Secret) -> None:
        self.require_keys()
        groups, bands = self.profile_groups(), self.bands.values()
        noted, skipped = {"mistyped-recovery-key"} if secret.mistyped else set(), None
        for candidate, profile in ((c, p) for g in groups for c in secret.candidates for p in g):
            try:
                k = derive(profile, [candidate, secret.factor] if secret.factor else [candidate])
            except (Failure, MemoryError) as error:
                skipped = error
                continue
            opened = list(self.open_locks(k))
            masters = {master for master, _, _ in opened}
            for master, position, nonce in opened:
                noted.add(self.decide(master, position, nonce, masters))
                if self.key:
                    return
        for result in ("destroyed", "removed-key", "bad-mac", "mistyped-recovery-key"):
            if result in noted:
                fail(self.name, result)
        if skipped:
            raise skipped
        digests = enumerate(self.header.lock_digests)
        lost = any(all(band.digests[at] != digest for band in bands) for at, digest in digests)
        fail(self.name, "damaged-lock" if lost else "wrong-secret")

    def open_locks(self, k: bytes) -> Iterator[tuple[bytes, int, bytes]]:
        """The master key, the position and the nonce of each lock that opens."""
        carried = any(header.carried for header in self.valid)
        ways = (open_lock, open_carried_lock) if carried else (open_lock,)
        sectors = (pair for band in self.bands.values() for pair in enumerate(band.locks))
        locks = dict.fromkeys((position, sector[:424]) for position, sector in sectors)
        for (position, lock), way in product(locks, ways):
            if master := way(k, lock, position, self.id):
                yield master, position, lock[:12]

    def superseded(self, newest: Header, count: int, masters: set[bytes]) -> bool:
        """Whether a master key was replaced, given its newest authentic header and their count."""
        successors = [h for h in self.valid if h.has_keys and h.sequence > newest.sequence]
        if any(authentic(header, master) for header, master in product(successors, masters)):
            return True
        whole = [b.header for b in self.bands.values() if b.intact and b.header in successors]
        return not self.force and sum(header.follows(newest) for header in whole) >= count

    def decide(self, master: bytes, position: int, nonce: bytes, masters: set[bytes]) -> str:
        """What comes of a lock that opened. `masters` come from all that the same `k` opens."""
        headers = [h for h in self.valid + self.unsupported if authentic(h, master)]
        if not headers:
            return "bad-mac"
        header = max(headers, key=lambda h: h.sequence)
        if self.superseded(header, len(headers), masters):
            return "removed-key"
        if any(h.sequence == header.sequence and h.raw[16:] != header.raw[16:] for h in headers):
            fail(self.name, "conflict")
        if header.unsupported:
            fail(self.name, "unsupported-feature")
        key, new_key, listed = unseal(header, master) or fail(self.name, "invalid-seal")
        if listed.get(position) != nonce:
            return "removed-key"
        if header.state == DESTROYED:
            return "destroyed"
        self.header, self.master, self.key, self.new_key = header, master, key, new_key
        return "success"

    def health(self) -> list[str]:
        def judge(band: Band | None) -> str:
            if not band or band.header not in self.valid or not band.intact:
                return "damaged"
            if band.header.raw[16:] == self.header.raw[16:]:
                return "good"
            if not self.key or (band.header.state != LIVE and self.partly_erased()):
                return "stale"
            return "stale" if authentic(band.header, self.master) else "damaged"

        offsets = band_offsets(4 * MIB if self.backup else self.header.volume_size)
        unused = 2 if self.header.tail_only else 0
        return ["unused"] * unused + [judge(self.bands.get(at)) for at in offsets[unused:]]

    def require_no_later_band(self) -> None:
        for at, band in self.bands.items():
            ours = band.status != "newer" and band.header.volume_id == self.id
            if band.is_later() and (ours or at in self.header.band_offsets):
                newer = band.status == "newer"
                fail(self.name, "unsupported-version" if newer else "unsupported-feature")

    def contradicts(self, other: Header) -> bool:
        """Whether a live header on the data device has other keys or another cipher than this."""
        ours, theirs = self.header.raw, other.raw
        alike = ours[224:232] + ours[256:284] == theirs[224:232] + theirs[256:284]
        sealed = authentic(other, self.master) and unseal(other, self.master)
        return not (alike and sealed and sealed.key == self.key)

    def require_usable(self, data: Device, separate: bool, write: bool) -> None:
        header = self.header
        if (header.kind == HEADER_FILE or self.backup) != separate:
            fail(self.name, "wrong-kind")
        if header.flags & UNFINISHED:
            fail(self.name, "unfinished")
        if data.size < header.data_end:
            fail(data.name, "truncated")
        if write and header.read_only:
            fail(self.name, "unsupported-feature")
        if write and not self.force:
            self.require_no_later_band()

    def sectors(self, second: bool = False) -> Sectors:
        """The cipher of the main form, or of a re-encryption's second one."""
        header = self.header.second_form() if second else self.header
        if not header.integrity:
            with contextlib.suppress(UnsupportedAlgorithm):
                return Sectors(header, self.new_key if second else self.key)
        fail(f"{self.name}: {header.cipher_string()}", "unsupported-cipher")

    def converted_since(self, data: Device) -> bool:
        """Whether the data device shows a conversion that began after this backup was made."""
        bands = [b for b in find_bands(data).values() if b.header.volume_id == self.id]
        if any(b.header.converting for b in bands if b.status in ("valid", "unsupported")):
            return True
        if not any(band.status == "valid" for band in bands):
            return False
        there = Volume(data)
        renewed = there.id == self.id and there.header.follows(self.header)
        return renewed and not authentic(there.header, self.master)

    def doubt(self, data: Device) -> str | None:
        """Why someone may have reused the data device. This reader assumes a signature."""
        if self.header.kind == ATTACHED and not self.backup:
            return "a band is damaged" if "damaged" in self.health() else None
        if self.header.flags & ADOPTED:
            return "it is another system's volume, whose key this reader cannot check"
        bands = find_bands(data)
        if any(band.is_later() for band in bands.values()):
            return "it has a band of a later release"
        found = [band.header for band in bands.values() if band.status == "valid"]
        taken = [at for at, band in bands.items() if band.status != "absent"]
        taken += [at for header in found for at in header.band_offsets]
        start, end = self.header.data_offset, self.header.data_end
        if any(start - MIB < at < end for at in taken):
            return "it has a band where the header file has data"
        if not self.backup:
            hosted = any(h.state == LIVE and start < h.data_end for h in found)
            signed = any(may_bear_signature(data, at) for at in {0, start})
            return "it holds something else too" if hosted or signed else None
        if not (found and (there := Volume(data)).id == self.id):
            return "it does not hold the backup's volume"
        if any(h.has_keys and self.contradicts(h) for h in there.valid):
            return "its header has other keys than the backup"
        if self.converted_since(data):
            return "it is being converted"
        return "a band is damaged" if "damaged" in there.health() else None


# The data

Blocks = Callable[[bytes], bytes]


def xor(a: bytes, b: bytes) -> bytes:
    return (int.from_bytes(a, "little") ^ int.from_bytes(b, "little")).to_bytes(len(a), "little")


class Sectors:
    """The cipher, over many sectors at once.

    A call into `cryptography` costs more than a sector does. So the modes are built on whole
    batches, and on columns: the blocks that have the same place in each sector of a batch.
    """

    def __init__(self, header: Header, key: bytes) -> None:
        self.header, self.size = header, header.sector_size
        _, self.block, _, self.algorithm = CIPHERS[header.cipher]
        self.mode, self.method = MODES[header.mode], IV_METHODS[header.iv_method]
        split = {"xts": len(key) // 2, "lrw": len(key) - 16}.get(self.mode, len(key))
        self.key, self.tweak_key = key[:split], key[split:]
        self.forward: Blocks = self.bare(self.key).encryptor().update
        self.backward: Blocks = self.bare(self.key).decryptor().update
        self.iv_cipher = self.forward
        if self.method == "essiv":
            _, size, name = HASHES[header.iv_hash]
            options: dict[str, Any] = {"digest_size": size} if name == "blake2b" else {}
            try:
                salt = hashlib.new(name, key, **options)
            except ValueError:
                raise UnsupportedAlgorithm(name) from None
            self.iv_cipher = self.bare(salt.digest()[:size]).encryptor().update

    def bare(self, key: bytes, mode: modes.Mode | None = None) -> ciphers.Cipher[Any]:
        homes = (f"cryptography.hazmat.{p}.ciphers.algorithms" for p in ("decrepit", "primitives"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old ciphers are deprecated, but old volumes remain
            if not (algorithm := find_in(self.algorithm, *homes)):
                raise UnsupportedAlgorithm(self.algorithm)
            if self.algorithm == "TripleDES" and len(key) == 8:
                key *= 3  # which is DES
            return ciphers.Cipher(algorithm(key), mode or modes.ECB())

    def ivs(self, offset: int, length: int) -> bytes:
        block, unit, first = self.block, self.header.iv_unit // 512, self.header.iv_offset
        numbers = [
            (p // 512 + first) % 2**64 // unit for p in range(offset, offset + length, self.size)
        ]
        scale = {"benbi": 512 // block, "eboiv": self.size, "null": 0}.get(self.method, 1)
        add, limit = self.method == "benbi", 2**32 if self.method == "plain" else 2**64
        order: Any = "big" if self.method in ("plain64be", "benbi") else "little"
        ivs = b"".join([((n * scale + add) % limit).to_bytes(block, order) for n in numbers])
        for _ in range(
            {"essiv": 1, "eboiv": 1, "encblkno1": 1, "encblkno8": 8}.get(self.method, 0)
        ):
            ivs = self.iv_cipher(ivs)
        return ivs

    def column(self, words: array[int], at: int) -> bytes:
        """The block at byte `at` of every sector."""
        width, stride = self.block // 8, self.size // 8
        column = array("Q", bytes(len(words) // stride * self.block))
        for word in range(width):
            column[word::width] = words[at // 8 + word :: stride]
        return column.tobytes()

    def set_column(self, words: array[int], at: int, blocks: bytes) -> None:
        width, column = self.block // 8, array("Q", blocks)
        for word in range(width):
            words[at // 8 + word :: self.size // 8] = column[word::width]

    def cbc_encrypt(self, data: bytes, chain: bytes) -> bytes:
        words = array("Q", data)
        for at in range(0, self.size, self.block):
            chain = self.forward(xor(self.column(words, at), chain))
            self.set_column(words, at, chain)
        return words.tobytes()

    def cbc_decrypt(self, data: bytes, ivs: bytes) -> bytes:
        # As one long message, only the first block of each sector is wrong: it gets the end of the
        # sector before in place of its IV.
        zeros = bytes(self.block)
        words = array("Q", self.bare(self.key, modes.CBC(zeros)).decryptor().update(data))
        ends = zeros + self.column(array("Q", data), self.size - self.block)[: -self.block]
        self.set_column(words, 0, xor(self.column(words, 0), xor(ends, ivs)))
        return words.tobytes()

    def xts_masks(self, ivs: bytes) -> bytes:
        # OpenSSL's own XTS takes only AES-128 and AES-256, and refuses keys with equal halves.
        tweaks = int.from_bytes(self.bare(self.tweak_key).encryptor().update(ivs), "little")
        tops = int.from_bytes((bytes(15) + b"\x80") * (len(ivs) // 16), "little")
        words = array("Q", bytes(len(ivs) // 16 * self.size))
        for at in range(0, self.size, 16):
            self.set_column(words, at, tweaks.to_bytes(len(ivs), "little"))
            carries = tweaks & tops
            tweaks = (tweaks ^ carries) << 1 ^ (carries >> 127) * 0x87
        return words.tobytes()

    def lrw_masks(self, ivs: bytes) -> bytes:
        # steps[n] is the tweak key times 2^n - 1: what changes when an index changes in n low bits.
        power, steps, masks = int.from_bytes(self.tweak_key, "big"), [0], []
        for _ in range(128):
            steps.append(steps[-1] ^ power)
            power = power << 1 ^ (power >> 127) * (2**128 + 0x87)
        for iv in pieces(ivs, 16):
            index, mask = int.from_bytes(iv, "big"), 0
            for bit in range(index.bit_length()):
                mask ^= (index >> bit & 1) * (steps[bit] ^ steps[bit + 1])
            for _ in range(self.size // 16):
                masks.append(mask.to_bytes(16, "big"))
                following = (index + 1) % 2**128
                index, mask = following, mask ^ steps[(index ^ following).bit_length()]
        return b"".join(masks)

    def crypt(self, offset: int, data: bytes, encrypt: bool) -> bytes:
        """Encrypt or decrypt whole sectors that start at this offset of the cleartext."""
        blocks = self.forward if encrypt else self.backward
        if self.mode == "ecb":
            return blocks(data)
        ivs = self.ivs(offset, len(data))
        if self.mode == "cbc":
            return self.cbc_encrypt(data, ivs) if encrypt else self.cbc_decrypt(data, ivs)
        masks = self.xts_masks(ivs) if self.mode == "xts" else self.lrw_masks(ivs)
        return xor(blocks(xor(data, masks)), masks)

    def read(self, device: Device, offset: int, length: int) -> bytes:
        data = device.read_all(self.header.data_offset + offset, length)
        return self.crypt(offset, data, encrypt=False)

    def write(self, device: Device, offset: int, data: bytes) -> None:
        if part := len(data) % self.size:  # keep the rest of the last sector
            data += self.read(device, offset + len(data) - part, self.size)[part:]
        device.file.seek(self.header.data_offset + offset)
        write_all(device.file, self.crypt(offset, data, encrypt=True))


# Converting in place

RECORD_AREAS, MAX_ZONE, PIECE = (274432, 659456), 24608768, 512
OPERATIONS = ("encrypt", "re-encrypt", "decrypt", "take-over", "hand-over")


class Record(NamedTuple):
    """How far a conversion has got. By default, all data is in the old form."""

    counter: int = 0
    done_start: int = 0
    done_end: int = 0
    zone_start: int = 0
    zone_size: int = 0
    sample_at: int = 0
    aside: int = 0
    opened: int = 0
    reserved: bytes = b""
    samples: bytes = b""

    @property
    def zone_end(self) -> int:
        return self.zone_start + self.zone_size

    def rules(self, header: Header) -> Iterator[bool]:
        size, unit = header.cleartext_size, max(header.sector_size, header.new_sector_size)
        shifted = header.kind == ATTACHED and header.operation in (ENCRYPT, DECRYPT)
        head = min(size, 2 * MIB)
        yield not any(self.reserved) and self.sample_at <= PIECE - 8
        yield self.aside <= 1 and self.opened <= 1
        edges = (self.done_start, self.done_end, self.zone_start, self.zone_end)
        yield all(edge % unit == 0 and edge <= size for edge in edges)
        yield self.done_start <= self.done_end
        yield max(self.done_start, self.zone_start) >= min(self.done_end, self.zone_end)
        yield not self.aside or (shifted and self.done_start >= head)
        if shifted and self.zone_size:
            yield header.operation == DECRYPT and self.aside == 1 and self.zone_end <= head


def read_record(volume: Volume, band: int, area: int) -> Record | None:
    """The record in an area, if it counts. While the volume is locked, its MAC is not checked."""
    header, offset = volume.header, band + RECORD_AREAS[area]
    raw = volume.device.read(offset, 4096).ljust(4096, b"\0")
    record = Record(*struct.unpack_from("<5Q2I16xI396s", raw, 48))
    if raw[32:48] != header.run_id or record.counter % 2 != area:
        return None
    if record.zone_size % PIECE or record.zone_size > MAX_ZONE:
        return None
    size = 512 + record.zone_size // 64
    raw += volume.device.read(offset + 4096, (size - 1) // 4096 * 4096)  # in whole blocks
    if volume.master:
        key = subkey(volume.master, header, b"conversion record")
        if not hmac.compare_digest(hmac.digest(key, raw[32:size], "sha256"), raw[:32]):
            return None
    return record._replace(samples=raw[512:size])


def current_record(volume: Volume) -> Record | None:
    bands = volume.header.band_offsets[2 if volume.header.tail_only else 0 :]
    records = (read_record(volume, band, area) for band, area in product(bands, (0, 1)))
    return max(filter(None, records), key=lambda record: record.counter, default=None)


def recorded_state(volume: Volume) -> Record | None:
    """The current record at step 3, or None if that is missing or invalid."""
    if volume.header.step != MOVING:
        return Record()
    record = current_record(volume)
    return record if record and all(record.rules(volume.header)) else None


class Plain:
    """The form that has no cipher."""

    def crypt(self, offset: int, data: bytes, encrypt: bool) -> bytes:
        return data


Form = Union[Sectors, Plain]  # noqa: UP007 (Python 3.9)


class Conversion:
    """The cleartext of an unlocked volume that is being converted."""

    def __init__(self, volume: Volume, data: Device) -> None:
        header = volume.header
        self.state = recorded_state(volume) or fail(volume.name, "damaged-record")
        self.operation, self.head = header.operation, min(header.cleartext_size, 2 * MIB)
        self.unit = max(header.sector_size, header.new_sector_size)

        # Each is a cipher, and the device offset of the cleartext's start.
        main = volume.sectors()
        self.old: tuple[Form, int] = (main, header.data_offset)
        self.new: tuple[Form, int] = self.old
        self.aside: tuple[Form, int] = (main, 0)
        if header.operation == ENCRYPT:
            self.old, self.aside = (Plain(), 0), (main, header.volume_size - 4 * MIB)
        elif header.operation == DECRYPT:
            self.new = (Plain(), 0)
        elif volume.new_key:
            self.new = (volume.sectors(second=True), header.data_offset)

        if header.operation == ENCRYPT and header.tail_only and current_record(volume):
            self.state = Record(aside=self.covered(data))
        if self.state.aside and data.size < self.aside[1] + self.head:
            fail(data.name, "truncated")

    def covered(self, data: Device) -> bool:
        start, aside = (pieces(data.read_all(at, 2 * MIB), PIECE) for at in (0, self.aside[1]))
        return any(one == other and any(one) for one, other in zip(start, aside, strict=True))

    def read(self, device: Device, offset: int, length: int) -> bytes:
        state, end, parts = self.state, offset + length, []
        edges = (state.zone_start, state.zone_end, state.done_start, state.done_end, self.head)
        for stop in sorted({end, *(edge for edge in edges if offset < edge < end)}):
            parts.append(self.read_part(device, offset, stop - offset))
            offset = stop
        return b"".join(parts)

    def read_part(self, device: Device, offset: int, length: int) -> bytes:
        """Units that are all stored in the same way."""
        state = self.state
        if state.zone_start <= offset < state.zone_end:
            return self.recover(offset, device.read_all(self.new[1] + offset, length))
        if state.done_start <= offset < state.done_end:
            cipher, start = self.new
        else:
            cipher, start = self.aside if state.aside and offset < self.head else self.old
        return cipher.crypt(offset, device.read_all(start + offset, length), encrypt=False)

    def recover(self, offset: int, stored: bytes) -> bytes:
        """The cleartext of units of the zone. Each pass finds the same piece of every unit."""
        state, old, new = self.state, self.old[0], self.new[0]
        sampled, other = (old, new) if self.operation == DECRYPT else (new, old)

        def form_of(at: int) -> Form:
            index = (offset + at - state.zone_start) // PIECE * 8
            matches = stored.startswith(state.samples[index : index + 8], at + state.sample_at)
            return sampled if matches else other

        clear = bytearray(len(stored))
        for first, form in product(range(0, self.unit, PIECE), (sampled, other)):
            starts = [at for at in range(first, len(stored), self.unit) if form_of(at) is form]
            if not starts:
                continue
            x = bytearray(form.crypt(offset, bytes(clear), encrypt=True) if first else stored)
            for at in starts:
                x[at : at + PIECE] = stored[at : at + PIECE]
            decrypted = form.crypt(offset, bytes(x), encrypt=False)
            for at in starts:
                clear[at : at + PIECE] = decrypted[at : at + PIECE]
        return bytes(clear)


# The command line


def say(message: str) -> None:
    print(f"bcrypt_reader: {printable(message)}", file=sys.stderr)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def read_up_to(file: BinaryIO, size: int) -> bytes:
    """Short only at the end, even from a terminal or from a pipe that was left non-blocking."""
    data = bytearray()
    while len(data) < size and (more := file.read(size - len(data))) != b"":
        data += more or b""
        if not more:
            time.sleep(0.01)
    return bytes(data)


def write_all(file: io.FileIO, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(file.fileno(), view) :]


def same_file(a: str | int, b: str | None) -> bool:
    with contextlib.suppress(OSError):
        one, other = os.stat(a), os.stat(b or "")
        if stat.S_IFMT(one.st_mode) == stat.S_IFMT(other.st_mode) == stat.S_IFBLK and one.st_ino:
            return one.st_rdev == other.st_rdev
        # The disks and pipes of Windows all have the number 0.
        return os.path.samestat(one, other) if one.st_ino else a == b
    return False


def open_unused(name: str, flags: int) -> io.FileIO:
    """Open something unless it is mounted, mapped or locked, as far as the system tells."""
    busy = Failure(f"{name}: in use; close or unmount it first", 5)
    for loop in Path("/sys/block").glob("loop*/loop/backing_file"):
        with contextlib.suppress(OSError):
            if same_file(name, os.fsdecode(loop.read_bytes()[:-1])):
                raise busy
    if sys.platform == "linux" and Path(name).is_block_device():
        flags |= os.O_EXCL
    try:
        file = io.FileIO(os.open(name, flags | getattr(os, "O_BINARY", 0), 0o600), "w+")
    except OSError as error:
        raise busy if error.errno == errno.EBUSY else error from None
    # bcryptsetup locks byte 1 of a file whose data is in use, and byte 2 while it converts the
    # data. Windows has no such locks.
    if lockf := find_in("lockf", "fcntl"):
        kind = find_in("LOCK_EX" if flags & (os.O_WRONLY | os.O_RDWR) else "LOCK_SH", "fcntl")
        try:
            lockf(file, kind | find_in("LOCK_NB", "fcntl"), 2, 1)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                file.close()
                raise busy from None
    return file


def bounded(name: str, secret: bytes, limit: int) -> bytes:
    if not 0 < len(secret) <= limit:
        raise Failure(f"{name}: empty or too long; a secret has 1 to {limit} bytes")
    return secret


def read_secret_file(name: str, offset: int = 0, size: int = 0) -> bytes:
    with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
        if offset and file.seekable():
            file.seek(offset, os.SEEK_CUR)
        else:
            while offset and (skipped := read_up_to(file, min(offset, MIB))):
                offset -= len(skipped)
        secret = read_up_to(file, min(size or MAX_FACTOR + 1, MAX_FACTOR + 1))
    if len(secret) < size <= MAX_FACTOR:
        raise Failure(f"{name}: shorter than --keyfile-size; check the options")
    return bounded(name, secret, MAX_FACTOR)


def run_key_command(program: str, challenge: bytes) -> bytes:
    with subprocess.Popen([program], 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        with contextlib.suppress(OSError), child.stdin:  # it need not read the challenge
            child.stdin.write(challenge.hex().encode() + b"\n")
        answer = b""
        while len(answer) <= MAX_FACTOR and (more := child.stdout.read(MIB)):
            answer += more
        if len(answer) > MAX_FACTOR:
            child.kill()
        elif child.wait():
            raise Failure(f"{program}: failed with status {child.returncode}; check the program")
    return bounded(program, answer, MAX_FACTOR)


def ask(prompt: str, stdin_taken: bool) -> bytes:
    """A line from the terminal, without echo, or else from standard input."""
    if not stdin_taken and not os.isatty(0):
        line = io.FileIO(0, closefd=False).readline(MAX_LINE + 2)
        return line[:-2] if line.endswith(b"\r\n") else line.removesuffix(b"\n")
    with warnings.catch_warnings():
        warnings.simplefilter("error", getpass.GetPassWarning)  # it would fall back to stdin
        try:
            return getpass.getpass(prompt).encode(errors="surrogateescape")
        except (getpass.GetPassWarning, EOFError, UnicodeError):
            raise Failure("no passphrase could be read from a terminal; use --key-file") from None


def unlock_by_asking(volume: Volume, factor: bytes | None, stdin_taken: bool) -> None:
    line = bounded("passphrase", ask(f"Passphrase for {volume.name}: ", stdin_taken), MAX_LINE)
    first, mistyped = (None, False) if factor else read_key_text(line, b"BCSH", 30)
    if not first:
        try:
            return volume.unlock(Secret.given(line, factor))
        except Failure as failure:
            if mistyped and failure.code == 2:
                fail("share 1", "mistyped-share")
            raise

    def shares() -> Iterator[tuple[str, bytes]]:
        yield "share 1", line
        for number in range(2, first[8] + 1):
            if not (text := ask(f"Share {number} of {first[8]}: ", stdin_taken)):
                return
            yield f"share {number}", text

    return volume.unlock(Secret(share_secrets(shares(), volume.id)))


def unlock_by_command(volume: Volume, program: str, factor: bytes | None) -> None:
    failures = []
    for challenge in volume.challenges():
        answer = None
        try:
            answer = run_key_command(program, challenge)
            return volume.unlock(Secret.given(answer, factor))
        except Failure as failure:
            failures.append(failure)
        if not answer:
            break
    raise min(failures, key=lambda failure: failure.result == "wrong-secret")


def unlock(volume: Volume, args: argparse.Namespace) -> None:
    volume.require_keys()
    factor = read_secret_file(args.factor_file) if args.factor_file else None
    if args.share_file:
        texts = (s for name in args.share_file for s in share_lines(name, read_secret_file(name)))
        volume.unlock(Secret(share_secrets(texts, volume.id)))
    elif args.key_command:
        unlock_by_command(volume, args.key_command, factor)
    elif args.key_file:
        key = read_secret_file(args.key_file, args.keyfile_offset, args.keyfile_size)
        volume.unlock(Secret.given(key, factor))
    else:
        for left in reversed(range((args.tries or sys.maxsize) if os.isatty(0) else 1)):
            try:
                unlock_by_asking(volume, factor, "-" in inputs(args))
                break
            except Failure as failure:
                if not left or failure.code != 2:
                    raise
                say(str(failure))
    if volume.partly_erased():
        say(f"warning: {volume.name}: erased or destroyed; --force uses an older band's keys")
    elif set(health := volume.health()) - {"good", "unused"}:
        say(f"warning: {volume.name}: the bands are {', '.join(health)}; run bcryptsetup repair")


def inputs(args: argparse.Namespace) -> list[str]:
    source = args.file if args.verb == "import" else None
    return [name for name in (source, args.key_file, args.factor_file, *args.share_file) if name]


@contextlib.contextmanager
def progress(name: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show how far a copy is on a terminal, and say how far it got if it fails."""
    done, start, shown = 0, time.monotonic(), 0.0

    def advance(count: int) -> None:
        nonlocal done, shown
        done, elapsed = done + count, time.monotonic() - start
        if elapsed > shown + 0.5 and sys.stderr.isatty():
            shown = elapsed
            left = f" of {total // MIB}, {elapsed * (total / done - 1):.0f} s left" if total else ""
            print(f"\r{done // MIB} MiB{left}    ", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    except OSError as error:
        cause = f"{error.filename or name}: {error.strerror}"
        raise Failure(f"{cause} after {done} bytes; the copy is incomplete") from None
    except KeyboardInterrupt:
        raise Failure(f"interrupted after {done} bytes; the copy is incomplete", 130) from None
    finally:
        if shown:
            print(file=sys.stderr)


def flush(file: io.FileIO) -> None:
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # as on a pipe or a raw disk
            raise


def conversion_report(volume: Volume) -> dict[str, Any]:
    header, state = volume.header, recorded_state(volume)
    report = {
        "operation": OPERATIONS[header.operation - 1],
        "step": ("announced", "rekeyed", "moving")[header.step - 1],
        "done_bytes": state.done_end - state.done_start if state else None,
    }
    if header.operation == REENCRYPT:
        new = header.second_form()
        report["new_cipher"], report["new_key_bits"] = new.cipher_string(), new.key_size * 8
        report["new_sector_size"] = new.sector_size
    return report


def conversion_summary(volume: Volume) -> str:
    report, size = conversion_report(volume), volume.header.cleartext_size
    text, done = "{operation}", report["done_bytes"]
    if "new_cipher" in report:
        text += " to {new_cipher} ({new_key_bits} bits, {new_sector_size}-byte sectors)"
    text = (text + ", {step}").format_map(report)
    if volume.header.operation in (TAKE_OVER, HAND_OVER):
        return text  # no data moves
    if done is None:
        return f"{text}, no valid record of how far"
    return f"{text}, {done} of {size} bytes done ({100 * done // size}%)"


def do_dump(args: argparse.Namespace, volume: Volume, data: Device) -> None:
    if args.dump_volume_key:
        unlock(volume, args)
    header = volume.header
    report: dict[str, Any] = {
        "uuid": str(UUID(bytes=header.uuid)),
        "label": header.label,
        "kind": ("attached", "header-file", "swap")[header.kind - 1],
        "state": ("live", "erased", "destroyed")[header.state - 1],
        "sequence": header.sequence,
        "cipher": header.cipher_string(),
        "key_bits": header.key_size * 8,
        "sector_size": header.sector_size,
        "data_offset_bytes": header.data_offset,
        "data_size_bytes": header.cleartext_size,
        "data_area_bytes": header.data_size,
        "size_bytes": header.cleartext_size,
    } | ({"volume_key": volume.key.hex()} if volume.key else {})
    if volume.new_key:
        report["new_volume_key"] = volume.new_key.hex()
    if header.converting:
        report["conversion"] = (conversion_report if args.json else conversion_summary)(volume)
    if args.json:
        bands = [{"band": index, "state": state} for index, state in enumerate(volume.health())]
        print(json.dumps({**report, "bands": bands}, indent=2))
        return
    for name, value in {**report, "bands": ", ".join(volume.health())}.items():
        print(f"{name + ':':19}{'' if value is None else printable(str(value))}".rstrip())


def do_export(args: argparse.Namespace, volume: Volume, data: Device) -> None:
    name, piped = args.file, args.file == "-"
    exists = not piped and os.path.lexists(name)
    if piped and os.isatty(1):
        raise Failure("standard output is a terminal; name a file or use a pipe")
    if any(same_file(1 if piped else name, f) for f in (args.device, args.header, *inputs(args))):
        raise Failure(f"{name}: this is the volume or its key; name another file")
    if exists and not args.force:
        raise Failure(f"{name}: exists; use --force to overwrite it", 5)
    unlock(volume, args)
    volume.require_usable(data, bool(args.header), write=False)
    size, converting = volume.header.cleartext_size, volume.header.converting
    sectors = Conversion(volume, data) if converting else volume.sectors()
    if converting:
        say(f"{volume.name}: a conversion is under way: {conversion_summary(volume)}")
    if volume.backup and not args.force and volume.converted_since(data):
        cause = "converted since the backup was made, which may now decrypt it to garbage"
        raise Failure(f"{data.name}: {cause}; leave out --header, or use --force", 5)
    flags = os.O_WRONLY if exists else os.O_WRONLY | os.O_CREAT | os.O_EXCL
    out = io.FileIO(1, "w", closefd=False) if piped else open_unused(name, flags)
    with out, progress("standard output" if piped else name, size) as advance:
        if exists and os.path.isfile(name):
            with contextlib.suppress(OSError):  # FAT has no modes
                os.chmod(name, 0o600)
            out.truncate(0)
        for offset in range(0, size, BATCH):
            cleartext = sectors.read(data, offset, min(BATCH, size - offset))
            write_all(out, cleartext)
            advance(len(cleartext))
        if not piped:
            flush(out)


def confirm(args: argparse.Namespace, question: str) -> None:
    if args.batch_mode:
        return
    if not os.isatty(0) or "-" in inputs(args):
        raise Failure(f"{question}, and there is no terminal to ask at; use -q")
    print(f"{printable(question)}. Type YES to go on: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip() != "YES":
        raise Failure("not confirmed; nothing was changed")


def do_import(args: argparse.Namespace, volume: Volume, data: Device) -> None:
    name, piped = args.file, args.file == "-"
    if same_file(0 if piped else name, args.device):
        raise Failure(f"{name}: this is the volume itself; name another file")
    with open(0 if piped else name, "rb", closefd=not piped) as source:
        length = None
        if source.seekable():
            start = source.tell()
            length = source.seek(0, os.SEEK_END) - source.seek(start)
        unlock(volume, args)
        volume.require_usable(data, bool(args.header), write=True)
        if volume.header.converting:  # a writer must settle it first, and that changes the bands
            cause = f"a conversion is under way: {conversion_summary(volume)}"
            raise Failure(f"{volume.name}: {cause}; finish it with bcryptsetup first", 5)
        sectors, size = volume.sectors(), volume.header.cleartext_size
        if length and length > size:
            raise Failure(f"{name}: {length} bytes do not fit in {size}; nothing was written")
        if (doubt := volume.doubt(data)) and not args.force:
            raise Failure(f"{data.name}: {doubt}, so it may have been reused; check, or --force", 5)
        confirm(args, f"This overwrites the data in {data.name}")
        offset = 0
        with progress(data.name, length) as advance:
            # After a short batch the input has ended, and `offset` is within a sector.
            while offset % BATCH == 0 and (
                cleartext := read_up_to(source, min(BATCH, size - offset))
            ):
                sectors.write(data, offset, cleartext)
                offset += len(cleartext)
                advance(len(cleartext))
            flush(data.file)
        if offset == size and read_up_to(source, 1):
            raise Failure(f"{name}: too large for the volume; its first {size} bytes were written")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Failure(f"{message}; see --help")  # argparse's exit code 2 means a wrong secret


def count(text: str) -> int:
    if not 0 <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="bcrypt_reader.py", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, action, operands, summary in (
        ("dump", do_dump, ("device",), "show the header"),
        ("export", do_export, ("device", "file"), "decrypt the volume to a file, or - for a pipe"),
        ("import", do_import, ("file", "device"), "overwrite the volume's data with a file, or -"),
    ):
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        verb.set_defaults(action=action)
        for operand in operands:
            verb.add_argument(operand, metavar=operand.upper())
        add, key = verb.add_argument, verb.add_mutually_exclusive_group().add_argument
        add("--header", metavar="FILE", help="a detached header or a backup")
        key("-d", "--key-file", metavar="FILE", help="the exact bytes of a file, or of -")
        key("--key-command", metavar="PROGRAM", help="a program that answers the challenge")
        key("--share-file", metavar="FILE", action="append", default=[], help="shares, one a line")
        add("--factor-file", metavar="FILE", help="the second factor")
        add("--keyfile-offset", metavar="BYTES", type=count, default=0, help="skip this many")
        add("-l", "--keyfile-size", metavar="BYTES", type=count, default=0, help="use this many")
        add("-T", "--tries", metavar="N", type=count, default=3, help="ask so often; 0 for ever")
        add("-q", "--batch-mode", action="store_true", help="do not ask for YES")
        add("--force", action="store_true", help="overwrite a file, or use a volume in doubt")
        if name == "dump":
            add("--dump-volume-key", action="store_true", help="unlock, and show the volume key")
            add("--json", action="store_true", help="report in JSON")
    return parser.parse_args(argv)


def run(argv: Sequence[str]) -> None:
    args = parse(argv)
    if inputs(args).count("-") > 1:
        raise Failure("standard input can serve only once; name a file for the rest")
    if args.share_file and args.factor_file:
        raise Failure("shares take no --factor-file")
    if (args.keyfile_offset or args.keyfile_size) and not args.key_file:
        raise Failure("--keyfile-offset and --keyfile-size need --key-file")
    data = Device(args.device, {"export": os.O_RDONLY, "import": os.O_RDWR}.get(args.verb))
    with contextlib.ExitStack() as files:
        files.enter_context(data.file)
        bands = Device(args.header) if args.header else data
        files.enter_context(bands.file)
        if same_file(args.device, args.header):
            args.header = None  # a header file is never its own data device
        args.action(args, Volume(bands, args.force), data)


def main(argv: Sequence[str]) -> int:
    try:
        run(argv)
    except Failure as failure:
        say(str(failure))
        return failure.code
    except OSError as error:
        say(f"{error.filename or 'error'}: {error.strerror}")
        return {errno.EACCES: 2, errno.EPERM: 2, errno.EEXIST: 5}.get(error.errno or 0, 1)
    except MemoryError:
        say("out of memory; close other programs, or use a key with a cheaper KDF")
        return 3
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the code page
    sys.exit(main(sys.argv[1:]))
