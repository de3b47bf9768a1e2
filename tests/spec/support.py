# SPDX-License-Identifier: GPL-2.0-or-later
"""The specification's reader and vectors, as the tests use them."""

import hashlib
import importlib.util
import re
import sys
from pathlib import Path

SPEC = Path(__file__).parents[2] / "format-spec"
READER = SPEC / "bcrypt_reader.py"
MIB = 1 << 20


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


bcrypt_reader = load(READER)
unpack = load(SPEC / "vectors/unpack.py")
DOCUMENT = unpack.load()
VECTORS = {vector["name"]: vector for vector in DOCUMENT["vectors"]}
READING = (SPEC / "reading.md").read_text()
EXIT_CODES = {
    result: int(code)
    for results, code in re.findall(r"^\| (`.*?`) \|.*\| (\d) \|$", READING, re.MULTILINE)
    for result in re.findall("`(.*?)`", results)
}


def assert_result(outcome, result):
    assert outcome.code == EXIT_CODES[result], outcome.err
    if outcome.code > 1:
        assert outcome.err.endswith(f"({result})\n"), outcome.err
    elif outcome.code:
        assert re.search("unsupported-cipher|kernel", outcome.err), outcome.err


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write(path, data):
    path.write_bytes(data)
    return path


def key_command(path, answers):
    """A program that answers each challenge, and fails unless it comes as one line."""
    script = '#!/bin/sh\nread -r challenge || exit 1\ncase "$challenge" in\n'
    for challenge, answer in answers.items():
        octal = "".join(f"\\{byte:03o}" for byte in bytes.fromhex(answer))
        script += f"{challenge}) printf '{octal}' ;;\n"
    path.write_text(script + "*) exit 1 ;;\nesac\n")
    path.chmod(0o700)
    return path


def secret_options(entry, folder):
    options = []
    for name, option in (("key", "--key-file"), ("factor", "--factor-file")):
        if name in entry:
            options += [option, write(folder / name, bytes.fromhex(entry[name]))]
    for number, share in enumerate(entry.get("shares", ())):
        options += ["--share-file", write(folder / f"share{number}", share.encode() + b"\n")]
    if "answers" in entry:
        options += ["--key-command", key_command(folder / "command", entry["answers"])]
    return options


class Unpacked:
    """A vector's files. `volume` names it on a command line, and `secret` unlocks it."""

    def __init__(self, name, folder):
        vector = VECTORS[name]
        self.device, self.header = folder / "device", folder / "header"
        self.volume = [self.device]
        unpack.unpack(vector["device"], DOCUMENT["parts"], self.device)
        if "header" in vector:
            unpack.unpack(vector["header"], DOCUMENT["parts"], self.header)
            self.volume += ["--header", self.header]
        self.secret = secret_options(vector, folder)


def change_headers(path, change, offsets=(0, MIB, 3 * MIB, 4 * MIB)):
    """Do what anyone can without a key: edit headers, and recompute their checksums."""
    with path.open("r+b") as file:
        for offset in offsets:
            file.seek(offset)
            header = bytearray(file.read(12288))
            change(header)
            header[16:48] = hashlib.sha256(header[48:]).digest()
            file.seek(offset)
            file.write(header)


def set_bytes(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
