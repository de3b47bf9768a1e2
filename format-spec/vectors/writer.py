# SPDX-License-Identifier: CC0-1.0
"""Bands and keys, as header.md and keys.md give them. It writes faults as readily as it is told.

Nothing here is random, and nonces repeat: never use this for real data.
"""

from __future__ import annotations

import hashlib
import hmac
import struct
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

MIB = 1 << 20
HEADER_SIZE, LOCK_SIZE = 12288, 4096

# The offset and the size of each field of the header that is a plain value.
FIELDS = {
    "version": (80, 4),
    "kind": (84, 2),
    "state": (86, 2),
    "compatible": (88, 8),
    "read_only": (96, 8),
    "incompatible": (104, 8),
    "volume_id": (112, 16),
    "sequence": (128, 8),
    "volume_size": (136, 8),
    "uuid": (144, 16),
    "label": (160, 64),
    "data_offset": (224, 8),
    "data_size": (232, 8),
    "cleartext_size": (240, 8),
    "iv_offset": (256, 8),
    "sector_size": (264, 4),
    "iv_unit": (268, 4),
    "cipher": (272, 2),
    "mode": (274, 2),
    "iv_method": (276, 2),
    "iv_hash": (278, 2),
    "key_size": (280, 2),
    "integrity": (282, 2),
    "flags": (284, 4),
    "challenge": (288, 32),
    "wipes": (320, 64),
    "run_id": (384, 16),
    "operation": (400, 2),
    "step": (402, 2),
    "conversion_flags": (404, 4),
    "new_sector_size": (408, 4),
    "new_cipher": (412, 2),
    "new_mode": (414, 2),
    "new_iv_method": (416, 2),
    "new_iv_hash": (418, 2),
    "new_key_size": (420, 2),
}

Patches = Mapping[int, bytes]


def fixed(name: str, size: int) -> bytes:
    """What stands in for random bytes."""
    return hashlib.shake_256(name.encode()).digest(size)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def xor(a: bytes, b: bytes) -> bytes:
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def patched(data: bytes, patches: Patches) -> bytes:
    result = bytearray(data)
    for offset, value in patches.items():
        result[offset : offset + len(value)] = value
    return bytes(result)


def encoded(**values: int | bytes) -> dict[int, bytes]:
    """Fields by name, as patches to a header."""
    patches = {}
    for name, value in values.items():
        offset, size = FIELDS[name]
        raw = value.to_bytes(size, "little") if isinstance(value, int) else value
        patches[offset] = raw.ljust(size, b"\0")
    return patches


def profile(algorithm: int, iterations: int, memory: int = 0, lanes: int = 0) -> bytes:
    salt = fixed(f"salt {algorithm}", 32)
    return struct.pack("<4I16x", algorithm, iterations, memory, lanes) + salt


def kdf_input(factors: tuple[bytes, ...]) -> bytes:
    return hashlib.sha512(b"".join(struct.pack("<Q", len(f)) + f for f in factors)).digest()


@cache
def derive(factors: tuple[bytes, ...], entry: bytes) -> bytes:
    algorithm, iterations, memory, lanes = struct.unpack_from("<4I", entry)
    if algorithm == 1:
        return hashlib.pbkdf2_hmac("sha512", kdf_input(factors), entry[32:], iterations, 64)
    kdf = Argon2id(
        salt=entry[32:], length=64, iterations=iterations, lanes=lanes, memory_cost=memory
    )
    return kdf.derive(kdf_input(factors))


def x25519(scalar: bytes, point: bytes = bytes([9]) + bytes(31)) -> bytes:
    private = X25519PrivateKey.from_private_bytes(scalar)
    return private.exchange(X25519PublicKey.from_public_bytes(point))


def key_text(prefix: str, payload: bytes) -> str:
    number = int.from_bytes(payload + sha256(prefix.encode() + payload)[:5], "big")
    count = (len(payload) + 5) * 8 // 5
    alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
    symbols = "".join(alphabet[number >> 5 * i & 31] for i in reversed(range(count)))
    group = count // 8
    return "-".join([prefix, *(symbols[at : at + group] for at in range(0, count, group))])


def times(a: int, b: int, bits: int, polynomial: int) -> int:
    """The product in GF(2^bits), where `polynomial` lacks its highest term."""
    product = 0
    while b:
        product ^= a if b & 1 else 0
        a, b = a << 1, b >> 1
        a ^= (1 << bits | polynomial) if a >> bits else 0
    return product


def share(secret: bytes, volume_id: bytes, share_set: bytes, threshold: int, x: int) -> str:
    y = []
    for index, byte in enumerate(secret):
        value = 0
        for coefficient in (*fixed(f"coefficients {index}", max(threshold - 1, 0)), byte):
            value = times(value, x, 8, 0x1B) ^ coefficient
        y.append(value)
    return key_text("BCSH", volume_id[:4] + share_set + bytes([threshold, x, *y]))


@dataclass(frozen=True)
class Key:
    factors: tuple[bytes, ...]
    kind: int = 1
    profile: int = 0
    label: bytes = b""
    threshold: int = 0
    share_count: int = 0
    share_set: bytes = bytes(4)
    position: int | None = None  # in place of the first free one
    era: str = ""  # sets apart the nonces of one secret's locks
    public_half: bool = False  # whether its sector holds that
    carried: bool = False
    small_point: bytes | None = None  # in place of `E`: one that makes the shared secret zero
    token_record: bytes = b""

    @property
    def nonce(self) -> bytes:
        return fixed(f"lock nonce {kdf_input(self.factors).hex()}{self.era}", 12)


@dataclass(frozen=True)
class State:
    """What the bands of a volume hold after one change."""

    fields: Patches  # applied last, so that they can override anything under the MAC
    keys: tuple[Key | None, ...]  # by slot
    profiles: Mapping[int, bytes]
    master: bytes = fixed("master key", 256)
    sealed: Patches = field(default_factory=dict)  # applied before sealing
    forged: Patches = field(default_factory=dict)  # applied after the MAC, before the checksum
    filled: Collection[int] = ()  # positions at which an unused lock sector is not all zeros

    def but(self, **values: int | bytes) -> State:
        return self.with_bytes(encoded(**values))

    def with_bytes(self, patches: Patches) -> State:
        return replace(self, fields={**self.fields, **patches})

    def with_keys(self, *keys: Key | None) -> State:
        return replace(self, keys=keys)

    def with_volume_key(self, key: bytes) -> State:
        return replace(self, sealed={0: key})

    def forge(self, **values: int | bytes) -> State:
        return replace(self, forged=encoded(**values))

    def raw(self, name: str) -> bytes:
        offset, size = FIELDS[name]
        return self.fields.get(offset, bytes(size))

    def number(self, name: str) -> int:
        return int.from_bytes(self.raw(name), "little")

    @property
    def band_offsets(self) -> list[int]:
        size = self.number("volume_size")
        return [0, MIB, size - 2 * MIB, size - MIB]

    @property
    def volume_key(self) -> bytes:
        if self.number("state") == 3:
            return b""
        return self.sealed.get(0, fixed("volume key", min(self.number("key_size"), 128)))

    def hkdf(self, material: bytes, label: str, size: int) -> bytes:
        info = f"dm-bcrypt v1 {label}".encode()
        return HKDF(hashes.SHA512(), size, self.raw("volume_id"), info).derive(material)

    def subkey(self, label: str) -> bytes:
        return self.hkdf(self.master, label, 32)

    def positions(self) -> dict[int, Key]:
        taken: dict[int, Key] = {}
        for key in filter(None, self.keys):
            start = derive(key.factors, self.profiles[key.profile])[63] % 64
            free = (at % 64 for at in range(start, start + 64) if at % 64 not in taken)
            taken[next(free) if key.position is None else key.position] = key
        return taken

    def public_half(self, key: Key) -> bytes:
        return x25519(self.hkdf(derive(key.factors, self.profiles[key.profile]), "key pair", 32))

    def lock(self, position: int, key: Key) -> bytes:
        """The start of a lock sector, as far as it is not zeros."""
        k = derive(key.factors, self.profiles[key.profile])
        place, filler = self.raw("volume_id") + bytes([position]), b""
        if key.public_half:
            nonce = fixed("public half nonce", 12)
            associated = b"dm-bcrypt v1 public half" + place + key.nonce
            cipher = AESGCM(self.subkey("public half"))
            filler = bytes(32) + nonce + cipher.encrypt(nonce, self.public_half(key), associated)
        if key.carried:
            e, public = fixed("ephemeral key", 32), self.public_half(key)
            point = key.small_point or x25519(e)
            shared = bytes(32) if key.small_point else x25519(e, public)
            k = self.hkdf(shared + point + public, "carried lock", 64)
            mask = hmac.digest(public, b"dm-bcrypt v1 carried mask" + key.nonce, "sha256")
            filler = filler.ljust(92, b"\0") + xor(point, mask)
        if key.token_record:
            filler = filler.ljust(124, b"\0") + key.token_record
        check = hmac.digest(k[32:63], b"dm-bcrypt v1 lock check" + key.nonce, "sha256")[:16]
        box = AESGCM(k[:32]).encrypt(key.nonce, self.master, b"dm-bcrypt v1 lock" + place)
        return key.nonce + check + box + filler

    def locks(self) -> dict[int, bytes]:
        """The start of each lock sector that is not all zeros."""
        locks = {position: self.lock(position, key) for position, key in self.positions().items()}
        return dict.fromkeys(self.filled, b"\1") | locks

    def unsealed(self) -> bytes:
        patches = {0: self.volume_key}
        for at, key in self.positions().items():
            start = bytes([key.kind, at, key.profile, key.threshold, key.share_count, key.carried])
            slot = start + bytes(2) + key.nonce + key.share_set + bytes(8) + key.label
            patches[128 + 96 * self.keys.index(key)] = slot
        return patched(patched(bytes(8160), patches), self.sealed)

    def header(self, offset: int) -> bytes:
        """The header of the band at this offset. Without profiles it is keyless."""
        locks = self.locks()
        patches = {1024 + 64 * index: entry for index, entry in self.profiles.items()}
        for at in range(64):
            patches[2048 + 16 * at] = sha256(locks.get(at, b"").ljust(LOCK_SIZE, b"\0"))[:16]
        if self.profiles:
            nonce = fixed("seal nonce", 12)
            associated = b"dm-bcrypt v1 sealed" + self.raw("volume_id")
            box = AESGCM(self.subkey("seal")).encrypt(nonce, self.unsealed(), associated)
            patches |= {4096: nonce, 4108: box[-16:], 4128: box[:-16]}
        header = patched(patched(bytes(HEADER_SIZE), patches), self.fields)
        if self.profiles:
            mac = hmac.digest(self.subkey("header mac"), header[80:], "sha256")
            header = patched(header, {48: mac})
        header = patched(header, self.forged)
        return b"dmbcrypt" + struct.pack("<Q", offset) + sha256(header[48:]) + header[48:]
