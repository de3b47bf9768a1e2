# SPDX-License-Identifier: GPL-2.0-or-later
"""The types of bcryptsetup.h. Each TypedDict gives both keyword arguments and a struct's fields."""

import ctypes as c
import enum
import operator
import os
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypedDict, get_type_hints

try:
    lib = c.CDLL("libbcryptsetup.so.1")
except OSError as error:
    raise ImportError(f"{error}; install libbcryptsetup first") from error
for _name in ("version", "status_name", "message", "mapping_name", "mapping_path"):
    getattr(lib, f"bcs_{_name}").restype = c.c_char_p
lib.bcs_size.restype = c.c_uint64

PASSPHRASE_MAX = 4096
Flag = enum.IntFlag(
    "Flag",
    "FORCE READ_ONLY ALLOW_DISCARDS PERSISTENT SPARSE WIPE DEFERRED UNIQUE_LABEL ASSUME_VOLUME_KEY "
    "LOCK_ON_SLEEP",
)
Ask = enum.IntEnum(
    "Ask", "PASSPHRASE NEW_PASSPHRASE NEW_PASSPHRASE_AGAIN SHARE PIN NEW_PIN NEW_PIN_AGAIN", start=0
)
Loss = enum.IntEnum(
    "Loss", "OVERWRITE SHRINK REPLACE_KEYS ERASE_KEYS CONVERT TRUST_SERVER", start=0
)
Level = enum.IntEnum("Level", "DEBUG NOTICE WARNING", start=0)
Generate = enum.IntEnum("Generate", "NOTHING RECOVERY_KEY SHARES", start=0)

Bool = Annotated[bool, c.c_bool]
U32 = Annotated[int, c.c_uint32]
U64 = Annotated[int, c.c_uint64]
Index = Annotated[int, c.c_uint32, "has"]  # the struct has a has_ field before it
Text = Annotated[str, c.c_char_p]
Path = Annotated[str | os.PathLike[str], c.c_char_p]
Paths = Annotated[list[Path], c.POINTER(c.c_char_p)]


class VolumeOptions(TypedDict, total=False):
    header: Path
    type: Text
    partition_start: U64
    partition_size: U64
    cipher: Text
    hash: Text
    key_bits: U32
    sector_size: U32
    offset: U64
    size: U64
    skip: U64
    iv_large_sectors: Bool
    tcrypt_hidden: Bool
    tcrypt_backup: Bool
    veracrypt_pim: U32


class KeyOptions(TypedDict, total=False):
    key_file: Path
    key_file_offset: U64
    key_file_size: U64
    key_command: Path
    share_files: Paths
    volume_key_file: Path
    factor_file: Path
    more_key_files: Paths
    slot: Index
    tries: U32
    timeout: U64
    token_only: Bool
    token_id: Index
    token_type: Text
    tpm2_device: Path
    tpm2_signature: Path
    fido2_device: Path
    token_timeout: U64


class EnrolOptions(TypedDict, total=False):
    key_label: Text
    slot: Index
    pbkdf: Text
    milliseconds: U32
    iterations: U32
    memory_kib: U32
    lanes: U32


class TokenOptions(TypedDict, total=False):
    tpm2_device: Path
    tpm2_pcrs: Text
    tpm2_public_key: Path
    tpm2_public_key_pcrs: Text
    tpm2_signature: Path
    tpm2_with_pin: Bool
    fido2_device: Path
    fido2_without_pin: Bool
    fido2_without_touch: Bool
    fido2_with_verification: Bool
    tang_url: Text
    tang_thumbprint: Text
    with_passphrase: Bool
    token_timeout: U64


class TokenKeyOptions(TokenOptions, EnrolOptions):
    pass


class LayoutOptions(TypedDict, total=False):
    size: U64
    offset: U64
    label: Text
    uuid: Text
    cipher: Text
    key_bits: U32
    sector_size: U32
    integrity: Text
    file_system: Text
    volume_key_file: Path


class FormatOptions(LayoutOptions, EnrolOptions):
    pass


class StickFields(TypedDict, total=False):
    size: U64
    label: Text
    page: Path
    command: Path


class StickOptions(StickFields, EnrolOptions):
    pass


class OpenOptions(TypedDict, total=False):
    name: Text
    backend: Text
    tuning: U32
    key_timeout: U64
    idle_timeout: U64
    fail_on_timeout: Bool
    max_sleep: U64
    timeout_hook: Path


class PaceOptions(TypedDict, total=False):
    max_rate: U64
    unused_size: U64


class KeepOptions(TypedDict, total=False):
    drop: U64
    only_given_keys: Bool
    backup: Path


class ConversionOptions(PaceOptions, KeepOptions, FormatOptions):
    pass


def struct(*parts: Any) -> Any:
    """A Structure made of TypedDicts, and of tuples with a C type and the names that have it."""

    def fields() -> Iterator[tuple[str, Any]]:
        for part in parts:
            if isinstance(part, tuple):
                yield from ((name, part[0]) for name in part[1:])
                continue
            for name, hint in get_type_hints(part, include_extras=True).items():
                if hint == Index:
                    yield f"has_{name}", c.c_bool
                yield name, hint.__metadata__[0]

    return type("Struct", (c.Structure,), {"_fields_": list(fields())})


SIZE = (c.c_size_t, "struct_size")
VolumeParams = struct(SIZE, (c.c_char_p, "device"), VolumeOptions)
SECRET = (c.c_void_p, "secret"), (c.c_size_t, "secret_size"), (c.c_bool, "secret_is_binary")
KeyParams = struct(SIZE, *SECRET, KeyOptions)
GENERATE = (c.c_uint32, "generate", "threshold", "share_count")
EnrolParams = struct(SIZE, EnrolOptions, GENERATE, (c.c_void_p, "deliver", "deliver_user"))
TokenParams = struct(SIZE, TokenOptions, (c.c_bool, "renew"), (c.c_uint32, "renew_slot"))
FormatParams = struct(SIZE, LayoutOptions)
StickParams = struct(SIZE, StickFields)
OpenParams = struct(SIZE, OpenOptions)
ConversionParams = struct(SIZE, PaceOptions, (c.c_void_p, "more_keys"), KeepOptions)
ContextParams = struct(
    SIZE,
    *((c.c_void_p, f, f"{f}_user") for f in ("log", "ask", "confirm", "progress", "term")),
    *((c.c_bool, "use_stdin"), (c.c_char_p, "program_path", "helper")),
)
Question = struct(
    *((c.c_uint, "kind"), (c.c_char_p, "prompt"), (c.c_uint64, "timeout")),
    *((c.c_bool, "last_was_wrong", "may_guess"), (c.c_void_p, "answer")),
    *((c.c_size_t, "answer_size"), (c.c_bool, "guessed")),
)
Hazard = struct((c.c_uint, "kind"), (c.c_bool, "certain"), (c.c_char_p, "text"))
CALLBACKS = {
    "log": c.CFUNCTYPE(None, c.c_uint, c.c_char_p, c.c_void_p),
    "ask": c.CFUNCTYPE(c.c_bool, c.POINTER(Question), c.c_void_p),
    "confirm": c.CFUNCTYPE(c.c_bool, c.POINTER(Hazard), c.c_void_p),
    "progress": c.CFUNCTYPE(c.c_bool, c.c_char_p, c.c_uint64, c.c_uint64, c.c_void_p),
    "deliver": c.CFUNCTYPE(c.c_bool, c.c_void_p, c.c_size_t, c.c_int, c.c_void_p),
}


def number(value: int, kind: Any = c.c_uint64) -> Any:
    """ctypes itself would drop the bits that do not fit."""
    if kind(operator.index(value)).value != value:
        raise OverflowError(f"{value} is out of range")
    return kind(value)


def text(value: Path | bytes) -> bytes:
    if b"\0" in (encoded := os.fsencode(value)):
        raise ValueError("a string contains a NUL")
    return encoded


def split(options: Mapping[str, Any], *kinds: Any) -> list[dict[str, Any]]:
    """The options that each TypedDict has, and then the rest."""
    rest = dict(options)
    parts = [{key: rest.pop(key) for key in [*rest] if key in k.__annotations__} for k in kinds]
    return [*parts, rest]


def params(kind: Any, allowed: Any, options: Mapping[str, Any], **more: Any) -> Any:
    """A pointer to a struct that holds `options`, which must be among those `allowed`."""
    if unknown := [name for name in options if name not in allowed.__annotations__]:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    made, types = kind(struct_size=c.sizeof(kind)), dict(kind._fields_)
    for name, value in {**options, **more}.items():
        if value is None:
            continue
        if types[name] is c.c_char_p:
            value = text(value)
        elif types[name] is c.POINTER(c.c_char_p):
            if not isinstance(value, list | tuple):
                raise TypeError(f"{name} takes a list of paths")
            value = (c.c_char_p * (len(value) + 1))(*map(text, value))
        elif types[name] is not c.c_void_p:
            value = number(value, types[name])
        setattr(made, name, value)
        if f"has_{name}" in types:
            setattr(made, f"has_{name}", True)
    return c.pointer(made)
