# SPDX-License-Identifier: CC0-1.0
"""data.md, one block at a time: written to be read, not to be quick."""

import hashlib
from collections.abc import Callable

from cryptography.hazmat.decrepit.ciphers import algorithms as old
from cryptography.hazmat.primitives.ciphers import BlockCipherAlgorithm, Cipher, algorithms, modes
from writer import State, times, xor

CIPHERS = ["", "aes", "serpent", "twofish", "camellia", "cast6", "aria", "sm4", "kuznyechik"]
CIPHERS += ["blowfish", "des3_ede", "cast5", "des", "xchacha12,aes", "xchacha20,aes"]
MODES = ["", "cbc", "xts", "ecb", "adiantum", "lrw"]
IV_METHODS = ["", "plain", "plain64", "plain64be", "essiv", "benbi", "eboiv", "null"]
IV_METHODS += ["encblkno1", "encblkno8"]
HASHES = ["", "sha256", "sha1", "sha224", "sha384", "blake2b-256", "md5", "rmd160", "sha3-256"]
HASHES += ["sm3", "wp256", "streebog256"]

ALGORITHMS: dict[str, Callable[[bytes], BlockCipherAlgorithm]] = {
    "aes": algorithms.AES,
    "camellia": old.Camellia,
    "sm4": algorithms.SM4,
    "blowfish": old.Blowfish,
    "des3_ede": old.TripleDES,
    "cast5": old.CAST5,
    "des": lambda key: old.TripleDES(key * 3),
}


def with_cipher(state: State, text: str, key_size: int) -> State:
    """Fill in the fields for a cipher string."""
    cipher, mode, iv = f"{text}-".split("-", 2)
    method, _, digest = iv.rstrip("-").partition(":")
    return state.but(
        cipher=CIPHERS.index(cipher),
        mode=MODES.index(mode),
        iv_method=IV_METHODS.index(method),
        iv_hash=HASHES.index(digest),
        key_size=key_size,
    )


def digest(name: str, data: bytes) -> bytes:
    if name == "blake2b-256":
        return hashlib.blake2b(data, digest_size=32).digest()
    return hashlib.new(
        {"rmd160": "ripemd160", "sha3-256": "sha3_256"}.get(name, name), data
    ).digest()


def encrypt_sector(state: State, offset: int, cleartext: bytes) -> bytes:
    cipher, mode = CIPHERS[state.number("cipher")], MODES[state.number("mode")]
    method, key = IV_METHODS[state.number("iv_method")], state.volume_key
    size = 8 if cipher in ("blowfish", "des3_ede", "cast5", "des") else 16

    def e(key: bytes, block: bytes) -> bytes:
        return Cipher(ALGORITHMS[cipher](key), modes.ECB()).encryptor().update(block)

    def le(x: int) -> bytes:
        return (x % 2**64).to_bytes(size, "little")

    n = (offset // 512 + state.number("iv_offset")) % 2**64 // (state.number("iv_unit") // 512)
    iv = le(n)
    if method == "plain":
        iv = le(n % 2**32)
    elif method == "plain64be":
        iv = le(n)[::-1]
    elif method == "essiv":
        iv = e(digest(HASHES[state.number("iv_hash")], key), le(n))
    elif method == "benbi":
        iv = le(n * (512 // size) + 1)[::-1]
    elif method == "eboiv":
        iv = e(key, le(n * len(cleartext)))
    elif method == "null":
        iv = le(0)
    elif method.startswith("encblkno"):
        for _ in range(int(method[-1])):
            iv = e(key, iv)

    ciphertext = b""
    for index in range(len(cleartext) // size):
        block = cleartext[index * size : (index + 1) * size]
        if mode == "ecb":
            ciphertext += e(key, block)
        elif mode == "cbc":
            ciphertext += e(key, xor(block, ciphertext[-size:] or iv))
        elif mode == "xts":
            first = int.from_bytes(e(key[len(key) // 2 :], iv), "little")
            mask = times(first, 1 << index, 128, 0x87).to_bytes(16, "little")
            ciphertext += xor(e(key[: len(key) // 2], xor(block, mask)), mask)
        else:
            place = (int.from_bytes(iv, "big") + index) % 2**128
            mask = times(int.from_bytes(key[-16:], "big"), place, 128, 0x87).to_bytes(16, "big")
            ciphertext += xor(e(key[:-16], xor(block, mask)), mask)
    return ciphertext


def cleartext_of_zeros(key: bytes, start: int, end: int) -> bytes:
    """What encrypts to zeros in this range, in aes-cbc-essiv:sha256 with 512-byte sectors."""
    block = Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(bytes(16))
    essiv = Cipher(algorithms.AES(digest("sha256", key)), modes.ECB()).encryptor()
    ivs = (essiv.update(n.to_bytes(16, "little")) for n in range(start // 512, end // 512))
    return b"".join(xor(block, iv) + block * 31 for iv in ivs)


def encrypt(state: State, cleartext: bytes) -> bytes:
    size = state.number("sector_size")
    starts = range(0, len(cleartext), size)
    return b"".join(encrypt_sector(state, at, cleartext[at : at + size]) for at in starts)
