# SPDX-License-Identifier: GPL-2.0-or-later
"""Print what the Python package offers, as JSON: each name with its members or its arguments."""

import enum
import inspect
import json
import typing

import bcryptsetup


def arguments(function):
    """One that may be given by position has that before it."""
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            (options,) = typing.get_args(parameter.annotation)
            yield from options.__annotations__
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield parameter.name
        elif position:
            yield f"{position}:{parameter.name}"


def names():
    for name in bcryptsetup.__all__:
        kind = getattr(bcryptsetup, name)
        if issubclass(kind, enum.Enum):
            yield name, [f"{member.name}={member.value}" for member in kind]
        elif issubclass(kind, tuple):
            yield name, [f"{position}:{field}" for position, field in enumerate(kind._fields, 1)]
        else:
            ours = [base for base in kind.__mro__ if base.__module__.startswith("bcryptsetup")]
            members = {key: value for base in ours[::-1] for key, value in vars(base).items()}
            yield name, list(arguments(members["__init__"])) if "__init__" in members else []
            for key in inspect.get_annotations(kind):
                members.setdefault(key, None)
            for key, value in members.items():
                if not key.startswith("_"):
                    yield f"{name}.{key}", list(arguments(value)) if callable(value) else []


if __name__ == "__main__":
    print(json.dumps(dict(names())))
