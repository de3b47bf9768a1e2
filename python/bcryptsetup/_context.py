# SPDX-License-Identifier: GPL-2.0-or-later
"""The context: its callbacks, the calls that go through it, and the handles that it owns."""

import ctypes as c
import json
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Self

from . import _abi as abi
from ._abi import lib


class Error(OSError):
    """A call failed. `status` is its stable name, such as "wrong-secret"."""

    status: str


class Question(NamedTuple):
    kind: abi.Ask
    prompt: str
    timeout: int
    last_was_wrong: bool


class Hazard(NamedTuple):
    kind: abi.Loss
    certain: bool
    text: str


class Context:
    """Holds the callbacks. Threads that share a context take turns.

    `ask` returns a secret, or None to give up. `confirm` returns True to allow a loss.
    `progress(step, done, total)` returns False to cancel. An exception in a callback stops the
    call and is raised again; after one in `log`, the call runs on until its next callback.
    """

    def __init__(
        self,
        *,
        ask: Callable[[Question], str | bytes | None] | None = None,
        confirm: Callable[[Hazard], bool] | None = None,
        progress: Callable[[str, int, int], bool | None] | None = None,
        log: Callable[[abi.Level, str], object] | None = None,
    ) -> None:
        self._pointer, self._turn = c.c_void_p(), threading.Lock()
        self._owned: dict[object, tuple[str, c.c_void_p]] = {}
        self._dropped: list[object] = []
        self._in_callback: set[int] = set()
        self._raised: list[BaseException] = []
        hooks: dict[str, Any] = {
            "ask": ask and partial(_answer, ask),
            "confirm": confirm and partial(_confirm, confirm),
            "progress": progress and partial(_progress, progress),
            "log": log and partial(_log, log),
        }
        self._hooks = {name: self._callback(name, hook) for name, hook in hooks.items() if hook}
        params = abi.params(abi.ContextParams, None, {}, **self._hooks)
        if status := lib.bcs_context_new(params, c.byref(self._pointer)):
            raise _error(status, b"cannot make a context")

    def list(self) -> list[dict[str, Any]]:
        """The state of every open volume."""
        return [*self._report("list", self)]

    def free(self) -> None:
        """Free the context and its handles. Mappings stay open."""
        with self._take_turn():
            self._dropped += self._owned
            self._collect()
            lib.bcs_context_free(self._pointer)
            self._pointer = c.c_void_p()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.free()

    def _callback(self, name: str, hook: Callable[..., object]) -> c.c_void_p:
        function = abi.CALLBACKS[name](lambda *args: self._guard(hook, *args[:-1]))
        return c.cast(function, c.c_void_p)

    def _guard(self, hook: Callable[..., object], *args: object) -> object:
        """No exception may reach ctypes, which would print it and give C any result at all."""
        try:
            try:
                self._in_callback.add(threading.get_ident())
                return False if self._raised else hook(*args)
            finally:
                self._in_callback.discard(threading.get_ident())
        except BaseException as error:
            self._raised.append(error)
            return False

    @contextmanager
    def _take_turn(self) -> Iterator[None]:
        if threading.get_ident() in self._in_callback:
            raise RuntimeError("a callback cannot use its own context")
        with self._turn:
            yield

    @contextmanager
    def _guarding_interrupts(self) -> Iterator[None]:
        """Ctrl-C during C code would be raised on entry to a callback, ahead of _guard()."""
        usual = signal.getsignal(signal.SIGINT)
        if not callable(usual) or threading.current_thread() is not threading.main_thread():
            yield
            return

        def handle(*args: Any) -> object:
            inside = threading.get_ident() in self._in_callback
            return usual(*args) if inside else self._guard(usual, *args)

        signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

    def _call(self, name: str, *args: object) -> Any:
        with self._take_turn():
            with self._guarding_interrupts():
                function = getattr(lib, f"bcs_{name}")
                result = function(*map(self._resolve, args))
                message = lib.bcs_message(self._pointer)
                self._collect()
            raised, self._raised = self._raised, []
        if raised:
            raise raised[0]
        if function.restype is c.c_int and result:
            raise _error(result, message)
        return result

    def _report(self, name: str, *args: object, despite: str = "") -> Any:
        text = c.c_char_p()
        try:
            try:
                self._call(name, *args, c.byref(text))
            except Error as error:
                if error.status != despite or not text.value:
                    raise
            return json.loads(os.fsdecode(text.value or b"null"))
        finally:
            c.CDLL(None).free(text)

    def _resolve(self, value: object) -> object:
        if value is self and self._pointer:
            return self._pointer
        if isinstance(value, Handle) and value._token in self._owned:
            return self._owned[value._token][1]
        if isinstance(value, Context | Handle):
            raise ValueError(f"the {type(value).__name__} is freed, or of another context")
        return value

    def _collect(self) -> None:
        while self._dropped:
            if owned := self._owned.pop(self._dropped.pop(), None):
                getattr(lib, f"bcs_{owned[0]}_free")(owned[1])

    def __del__(self) -> None:
        if hasattr(self, "_hooks"):
            self.free()


class Handle:
    """Freed by free(), at the end of a `with`, with its context, or once nothing refers to it."""

    def __init__(self, context: Context, kind: str, call: str, *args: object) -> None:
        self.context, self._token, pointer = context, object(), c.c_void_p()
        try:
            context._call(call, *args, c.byref(pointer))
        finally:
            context._owned[self._token] = kind, pointer

    def free(self) -> None:
        self.context._dropped.append(self._token)
        # The garbage collector may run during a call, which then does this as it ends.
        if self.context._turn.acquire(blocking=False):
            try:
                self.context._collect()
            finally:
                self.context._turn.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.free()

    def __del__(self) -> None:
        if hasattr(self, "_token"):
            self.free()


def _error(status: int, message: bytes) -> Error:
    error = Error(lib.bcs_status_errno(status), os.fsdecode(message))
    error.status = lib.bcs_status_name(status).decode()
    return error


def _log(log: Any, level: int, message: bytes) -> None:
    log(abi.Level(level), os.fsdecode(message))


def _progress(progress: Any, step: bytes, done: int, total: int) -> bool:
    return progress(os.fsdecode(step), done, total) is not False


def _confirm(confirm: Any, hazard: Any) -> bool:
    raw = hazard.contents
    return confirm(Hazard(abi.Loss(raw.kind), raw.certain, os.fsdecode(raw.text))) is True


def _answer(ask: Any, question: Any) -> bool:
    raw = question.contents
    got = ask(Question(abi.Ask(raw.kind), os.fsdecode(raw.prompt), raw.timeout, raw.last_was_wrong))
    if got is None:
        return False
    answer = abi.text(got.encode() if isinstance(got, str) else got)
    if len(answer) > abi.PASSPHRASE_MAX:
        raise ValueError(f"a passphrase has at most {abi.PASSPHRASE_MAX} bytes")
    c.memmove(raw.answer, answer, len(answer))
    raw.answer_size = len(answer)
    return True
