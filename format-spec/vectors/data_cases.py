# SPDX-License-Identifier: CC0-1.0
"""Vectors for data.md."""

from collections.abc import Iterator
from dataclasses import replace

from model import BASE, Vector, bands, opens, sized
from sectors import with_cipher
from writer import MIB, fixed

# Two sectors that straddle 2^32, so that the IV methods differ wherever they can.
FAR = BASE.but(iv_offset=2**32 - 1)

WRITTEN_HERE = {
    "aes-cbc-essiv:sha256": (16, 24, 32),
    "aes-cbc-plain": (32,),
    "aes-cbc-plain64": (32,),
    "aes-cbc-plain64be": (32,),
    "aes-cbc-benbi": (32,),
    "aes-cbc-eboiv": (32,),
    "aes-cbc-null": (32,),
    "aes-cbc-encblkno1": (32,),
    "aes-cbc-encblkno8": (32,),
    "aes-cbc-essiv:md5": (32,),
    "aes-cbc-essiv:sha3-256": (32,),
    "aes-cbc-essiv:blake2b-256": (32,),
    "aes-xts-plain64": (32, 48, 64),
    "aes-xts-essiv:sha256": (64,),
    "aes-xts-benbi": (64,),
    "aes-ecb": (32,),
    "aes-lrw-benbi": (48,),
    "aes-lrw-plain64": (32,),
    "camellia-cbc-essiv:sha256": (32,),
    "camellia-xts-plain64": (64,),
    "sm4-xts-plain64": (32,),
    "blowfish-cbc-encblkno1": (16,),
    "blowfish-cbc-essiv:sha1": (56,),
    "des3_ede-cbc-benbi": (24,),
    "cast5-cbc-plain64be": (16,),
    "des-cbc-plain": (8,),
}

# `cryptography` lacks these. The ciphertext is arbitrary, and this is what dm-crypt makes of it.
READ_BY_DM_CRYPT = {
    ("serpent-xts-plain64", 64): (
        "17597f49e0dea7c63679bc0df65abd9f90e78fedf1c973b7733bb6b10ed065e3"
    ),
    ("twofish-cbc-essiv:sha256", 32): (
        "ebfb0a1d1123667a69083522e6f28e69e0df67915c6fad2962821473b4e872ba"
    ),
    ("xchacha12,aes-adiantum-plain64", 32): (
        "991a0f10ef4c08a6ce70141ee052b593115fe46139ddb958282a78edb08c7dca"
    ),
}

INVALID = {
    "key-size-0": ("aes-cbc-plain64", 0),
    "key-size-20": ("aes-cbc-plain64", 20),
    "key-size-64": ("aes-cbc-plain64", 64),
    "key-size-65535": ("aes-cbc-plain64", 65535),
    "xts-with-one-key": ("aes-xts-plain64", 16),
    "xts-with-an-odd-key": ("aes-xts-plain64", 33),
    "lrw-without-a-tweak-key": ("aes-lrw-benbi", 16),
    "blowfish-key-size-57": ("blowfish-cbc-plain", 57),
    "adiantum-with-aes": ("aes-adiantum-plain64", 32),
    "xchacha-in-cbc": ("xchacha12,aes-cbc-plain64", 32),
    "xts-with-a-short-block": ("blowfish-xts-plain64", 32),
    "lrw-with-a-short-block": ("blowfish-lrw-benbi", 32),
    "ecb-with-an-iv": ("aes-ecb-plain64", 32),
    "cbc-without-an-iv": ("aes-cbc", 32),
    "eboiv-in-xts": ("aes-xts-eboiv", 32),
    "encblkno-in-xts": ("aes-xts-encblkno1", 32),
    "essiv-in-adiantum": ("xchacha12,aes-adiantum-essiv:sha256", 32),
    "essiv-without-a-hash": ("aes-cbc-essiv", 32),
    "hash-without-essiv": ("aes-cbc-plain64:sha256", 32),
    "digest-is-no-key": ("aes-cbc-essiv:sha1", 32),
}


def vectors() -> Iterator[Vector]:
    for cipher, key_sizes in WRITTEN_HERE.items():
        for size in key_sizes:
            name = f"{cipher}-{size * 8}".replace(":", "-")
            yield replace(opens(name, with_cipher(FAR, cipher, size)), cipher=cipher)
    for (cipher, size), known in READ_BY_DM_CRYPT.items():
        state, name = with_cipher(FAR, cipher, size), cipher.replace(":", "-").replace(",", "-")
        image = bands(state).put(2 * MIB, fixed("ciphertext", 1024))
        yield Vector(name, "success", image, decides=state, cipher=cipher, known_cleartext=known)

    xts, eboiv = "aes-xts-plain64", "aes-cbc-eboiv"
    for name, cipher, state in (
        ("sector-1024", "aes-cbc-essiv:sha256", sized(BASE, 2048).but(sector_size=1024)),
        ("sector-2048-iv-unit-2048", eboiv, sized(BASE, 2048).but(sector_size=2048, iv_unit=2048)),
        ("sector-4096-iv-unit-4096", xts, sized(BASE, 4096).but(sector_size=4096, iv_unit=4096)),
        ("sector-number-wraps", xts, BASE.but(iv_offset=2**64 - 1)),
        ("data-offset-is-odd", xts, BASE.but(data_offset=2 * MIB + 512)),
        ("xts-with-equal-keys", xts, BASE.with_volume_key(fixed("half", 16) * 2)),
    ):
        if state.number("iv_unit") > 512:
            state = state.but(iv_offset=24)
        yield replace(opens(name, with_cipher(state, cipher, 32)), cipher=cipher)

    for name, (cipher, size) in INVALID.items():
        yield Vector(f"cipher-{name}", "invalid-header", bands(with_cipher(BASE, cipher, size)))
    for field, value in (("cipher", 0), ("cipher", 15), ("mode", 6), ("iv_hash", 12)):
        name = f"{field}-{value}".replace("_", "-")
        yield Vector(name, "invalid-header", bands(BASE.but(**{field: value})))
    yield Vector("iv-method-10", "invalid-header", bands(BASE.but(iv_method=10, iv_hash=0)))

    integrity = BASE.but(integrity=1, data_size=MIB)
    yield Vector("integrity-is-never-skipped", "unsupported-cipher", bands(integrity))
    yield Vector("integrity-unfinished", "unfinished", bands(integrity.but(flags=2)))
