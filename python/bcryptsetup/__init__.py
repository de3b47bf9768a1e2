# SPDX-License-Identifier: GPL-2.0-or-later
"""Make, unlock and manage encrypted volumes. See libbcryptsetup(3).

Methods, flags and keyword arguments have their names from bcryptsetup.h, which documents them.
Where a key is wanted, a str is a passphrase, bytes are as a key file, and None asks.
"""

import ctypes as c
import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Unpack

from . import _abi as abi
from ._abi import Ask, EnrolOptions, Flag, Level, Loss, Path, number, params, text
from ._context import Context, Error, Handle, Hazard, Question

__all__ = ["Ask", "Context", "Error", "Flag", "Hazard", "Key", "Level", "Loss", "Mapping"]
__all__ += ["Question", "Volume"]

Report = dict[str, Any]


class Key(Handle):
    """Says where a secret comes from: `secret`, one of the options, or else the context's `ask`."""

    def __init__(
        self, context: Context, secret: str | bytes | None = None, **options: Unpack[abi.KeyOptions]
    ) -> None:
        if not isinstance(secret, str | bytes | None):
            raise TypeError("a secret is str or bytes; for a file, use Key(context, key_file=...)")
        data = text(secret.encode()) if isinstance(secret, str) else secret
        given = params(abi.KeyParams, abi.KeyOptions, options)
        if data is not None:
            given[0].secret_size, given[0].secret_is_binary = len(data), data is secret
            given[0].secret = c.cast(c.c_char_p(data), c.c_void_p)
        super().__init__(context, "key", "key_new", context, given)


Secret = Key | str | bytes | None


def _key(context: Context, key: Secret) -> Key | None:
    return key if key is None or isinstance(key, Key) else Key(context, key)


def _flags(flags: int) -> Any:
    return number(flags, c.c_uint)


class Mapping(Handle):
    """An open volume, found by its name, path or device. The end of a `with` closes it."""

    def __init__(self, context: Context, name: Path) -> None:
        super().__init__(context, "mapping", "mapping_find", context, text(name))

    @property
    def name(self) -> str:
        return os.fsdecode(self.context._call("mapping_name", self))

    @property
    def path(self) -> str:
        """Where the cleartext is."""
        return os.fsdecode(self.context._call("mapping_path", self))

    def describe(self) -> Report:
        return dict(self.context._report("mapping_describe", self))

    def suspend(self, flags: int = 0) -> None:
        self.context._call("suspend", self, _flags(flags))

    def resume(self, key: Secret, flags: int = 0, **options: Unpack[abi.VolumeOptions]) -> None:
        given = params(abi.VolumeParams, abi.VolumeOptions, options)
        self.context._call("resume", self, given, _key(self.context, key), _flags(flags))

    def close(self, flags: int = 0) -> None:
        """Close the volume, and free this handle."""
        self.context._call("close", self, _flags(flags))
        self.free()

    def __exit__(self, *_: object) -> None:
        if self._token in self.context._owned:
            self.close()


class Volume(Handle):
    """Names a device or a file, whether or not it is formatted yet."""

    def __init__(
        self, context: Context, device: Path, **options: Unpack[abi.VolumeOptions]
    ) -> None:
        given = params(abi.VolumeParams, abi.VolumeOptions, options, device=device)
        super().__init__(context, "volume", "volume_new", context, given)

    def _make(
        self, call: str, struct: Any, fields: Any, key: Secret, flags: int, options: Any
    ) -> Report:
        chosen, rest = abi.split(options, EnrolOptions)
        given = params(struct, fields, rest)
        enrol = params(abi.EnrolParams, EnrolOptions, chosen)
        new_key = _key(self.context, key)
        return dict(self.context._report(call, self, given, new_key, enrol, _flags(flags)))

    def format(self, key: Secret, flags: int = 0, **options: Unpack[abi.FormatOptions]) -> Report:
        return self._make("format", abi.FormatParams, abi.LayoutOptions, key, flags, options)

    def prepare_stick(
        self, key: Secret, flags: int = 0, **options: Unpack[abi.StickOptions]
    ) -> Report:
        return self._make("prepare_stick", abi.StickParams, abi.StickFields, key, flags, options)

    def add_key(
        self, key: Secret, new_key: Secret, flags: int = 0, **options: Unpack[EnrolOptions]
    ) -> int:
        """Returns the new key's slot, as do the next five methods for their key."""
        enrol = params(abi.EnrolParams, EnrolOptions, options)
        return self._slot("add_key", key, _key(self.context, new_key), enrol, _flags(flags))

    def add_recovery_key(
        self,
        key: Secret,
        deliver: Callable[[str], object],
        flags: int = 0,
        **options: Unpack[EnrolOptions],
    ) -> int:
        """`deliver` must store the new secret for good. If it raises, no key is added."""
        kind = {"generate": abi.Generate.RECOVERY_KEY}
        return self._generate(key, lambda lines: deliver(lines[0]), flags, options, kind)

    def add_shares(
        self,
        key: Secret,
        threshold: int,
        count: int,
        deliver: Callable[[list[str]], object],
        flags: int = 0,
        **options: Unpack[EnrolOptions],
    ) -> int:
        """The same with `count` shares. Any `threshold` of them, a line each, are a passphrase."""
        kind = {"generate": abi.Generate.SHARES, "threshold": threshold, "share_count": count}
        return self._generate(key, deliver, flags, options, kind)

    def add_token_key(
        self,
        key: Secret,
        new_key: Secret = None,
        flags: int = 0,
        *,
        renew_slot: int | None = None,
        **options: Unpack[abi.TokenKeyOptions],
    ) -> int:
        """The key needs all of the tokens that the options name, and `new_key` if that is given."""
        chosen, rest = abi.split(options, EnrolOptions)
        renewal = {"renew": renew_slot is not None, "renew_slot": renew_slot}
        tokens = params(abi.TokenParams, abi.TokenOptions, rest, **renewal)
        enrol = params(abi.EnrolParams, EnrolOptions, chosen)
        also = _key(self.context, new_key)
        return self._slot("add_token_key", key, tokens, also, enrol, _flags(flags))

    def remove_key(self, key: Secret, flags: int = 0) -> int:
        return self._slot("remove_key", key, _flags(flags))

    def test_key(self, key: Secret, flags: int = 0) -> int:
        return self._slot("test_key", key, _flags(flags))

    def kill_slot(self, key: Secret, slot: int, flags: int = 0) -> None:
        self._do("kill_slot", key, number(slot, c.c_int), _flags(flags))

    def list_keys(self, key: Secret, flags: int = 0) -> list[Report]:
        return list(self._report("list_keys", key, _flags(flags)))

    def unlock(self, key: Secret, flags: int = 0) -> AbstractContextManager[object]:
        """Allow read() and write() until lock(), or until the end of a `with` on the result."""
        self._do("unlock", key, _flags(flags))
        stack = ExitStack()
        stack.callback(self.lock)
        return stack

    @property
    def size(self) -> int:
        """That of the cleartext; 0 unless the volume is unlocked."""
        return int(self.context._call("size", self))

    def read(self, size: int, offset: int) -> bytes:
        """The arguments are in the order of os.pread()."""
        count = number(size, c.c_size_t)
        # The library refuses a larger size before it touches the buffer.
        buffer = c.create_string_buffer(size if size <= self.size else 0)
        self.context._call("read", self, buffer if len(buffer) else None, count, number(offset))
        return buffer.raw

    def write(self, data: bytes | bytearray | memoryview, offset: int) -> None:
        raw = data if isinstance(data, bytes) else memoryview(data).tobytes()
        self.context._call("write", self, raw, c.c_size_t(len(raw)), number(offset))

    def flush(self) -> None:
        self.context._call("flush", self)

    def lock(self) -> None:
        self.context._call("lock", self)

    def open(self, key: Secret, flags: int = 0, **options: Unpack[abi.OpenOptions]) -> Mapping:
        given, mapping = params(abi.OpenParams, abi.OpenOptions, options), Mapping.__new__(Mapping)
        args = self, _key(self.context, key), given, _flags(flags)
        Handle.__init__(mapping, self.context, "mapping", "open", *args)
        return mapping

    def probe(self) -> Report:
        return dict(self.context._report("probe", self, None))

    def dump(self, key: Secret = None, flags: int = 0) -> Report:
        return dict(self._report("dump", key, _flags(flags)))

    def check(self, key: Secret = None) -> Report:
        """A damaged band is no exception: the report's "healthy" is then false."""
        return dict(self._report("check", key, despite="damaged"))

    def repair(self, key: Secret, flags: int = 0) -> Report:
        return dict(self._report("repair", key, _flags(flags)))

    def backup(self, key: Secret, path: Path, flags: int = 0) -> None:
        self._do("backup", key, text(path), _flags(flags))

    def restore(self, key: Secret, path: Path, flags: int = 0, *, size: int = 0) -> None:
        self._do("restore", key, text(path), number(size), _flags(flags))

    def resize(self, key: Secret, size: int, flags: int = 0) -> None:
        self._do("resize", key, number(size), _flags(flags))

    def encrypt(
        self, key: Secret, flags: int = 0, **options: Unpack[abi.ConversionOptions]
    ) -> Report:
        """Make a volume of a device that holds cleartext, and keep that."""
        enrol, layout, how = self._conversion(options, EnrolOptions, abi.LayoutOptions)
        new_key = _key(self.context, key)
        report = self.context._report("encrypt", self, layout, new_key, enrol, how, _flags(flags))
        return dict(report)

    def reencrypt(
        self,
        key: Secret,
        flags: int = 0,
        more_keys: Sequence[Secret] = (),
        **options: Unpack[abi.ConversionOptions],
    ) -> Report:
        keys = [_key(self.context, each) for each in more_keys]
        layout, how = self._conversion(options, abi.LayoutOptions, more_keys=keys)
        return dict(self._report("reencrypt", key, layout, how, _flags(flags)))

    def decrypt(self, key: Secret, flags: int = 0, **options: Unpack[abi.PaceOptions]) -> Report:
        return dict(self._report("decrypt", key, *self._conversion(options), _flags(flags)))

    def convert(
        self,
        key: Secret,
        to: str,
        flags: int = 0,
        more_keys: Sequence[Secret] = (),
        **options: Unpack[abi.ConversionOptions],
    ) -> Report:
        keys = [_key(self.context, each) for each in more_keys]
        enrol, how = self._conversion(options, EnrolOptions, more_keys=keys)
        return dict(self._report("convert", key, text(to), enrol, how, _flags(flags)))

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            stack.callback(self.free)
            if self._token in self.context._owned:
                self.lock()  # free() would not tell of a failed flush

    def _do(self, call: str, key: Secret, *args: object) -> None:
        self.context._call(call, self, _key(self.context, key), *args)

    def _report(self, call: str, key: Secret, *args: object, despite: str = "") -> Any:
        return self.context._report(call, self, _key(self.context, key), *args, despite=despite)

    def _conversion(
        self, options: Any, *kinds: Any, more_keys: Sequence[Key | None] = ()
    ) -> list[Any]:
        """A struct for each of `kinds`, and then a bcs_conversion_params with the rest."""
        structs = {EnrolOptions: abi.EnrolParams, abi.LayoutOptions: abi.FormatParams}
        *parts, pace, rest = abi.split(options, *kinds, abi.PaceOptions)
        if None in more_keys:
            raise TypeError("each of more_keys must name its secret")
        pointers: list[Any] = [self.context._resolve(key) for key in more_keys]
        keys = (c.c_void_p * (len(pointers) + 1))(*pointers)
        listed = c.cast(keys, c.c_void_p) if more_keys else None
        how = params(abi.ConversionParams, abi.KeepOptions, rest, more_keys=listed, **pace)
        return [*(params(structs[k], k, part) for k, part in zip(kinds, parts, strict=True)), how]

    def _slot(self, call: str, key: Secret, *args: object) -> int:
        slot = c.c_int()
        self._do(call, key, *args, c.byref(slot))
        return slot.value

    def _generate(
        self, key: Secret, deliver: Any, flags: int, options: EnrolOptions, kind: Any
    ) -> int:
        def hook(address: int, size: int, _slot: int) -> bool:
            result = deliver(c.string_at(address, size).decode().splitlines())
            if inspect.iscoroutine(result):
                result.close()
                raise TypeError("deliver cannot be async: it must have the key when it returns")
            return result is not False

        callback = self.context._callback("deliver", hook)
        enrol = params(abi.EnrolParams, EnrolOptions, options, deliver=callback, **kind)
        return self._slot("add_key", key, None, enrol, _flags(flags))
