# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's reader gives the stated result for the format's vectors and the frozen volumes."""

import json
import lzma
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

from tests.page.volume_driver import DRIVER, image, open_in_browser, open_in_node
from tests.spec.support import DOCUMENT, VECTORS, bcrypt_reader

FROZEN = Path(__file__).parents[1] / "spec/frozen"
CIPHERS = re.compile(r"aes-ecb|aes-(cbc|xts)-(essiv:sha256|\w+)")


class Device:
    """An image, for the specification's reader."""

    name = "image"

    def __init__(self, image):
        self.size = image["size"]
        self.extents = [
            (base + at, bytes.fromhex(DOCUMENT["parts"].get(data, data)))
            for bases, writes in image["writes"]
            for base in bases
            for at, data in writes
        ]

    def read(self, offset, size):
        result = bytearray(max(0, min(size, self.size - offset)))
        for at, data in self.extents:
            start, end = max(at, offset), min(at + len(data), offset + len(result))
            if start < end:
                result[start - offset : end - offset] = data[start - at : end - at]
        return bytes(result)


def named_refusal(vector):
    """What the page says, without a key, of the classes of volume that it cannot read."""
    with suppress(bcrypt_reader.Failure):
        volume = bcrypt_reader.Volume(Device(vector.get("header", vector["device"])))
        volume.require_keys()
        live = [header for header in volume.valid if header.has_keys]
        attached = not volume.backup and volume.header.kind == bcrypt_reader.ATTACHED
        for result, applies in {
            "converting": lambda h: h.converting,
            "unfinished": lambda h: h.flags & bcrypt_reader.UNFINISHED,
            "truncated": lambda h: attached and volume.device.size < h.data_end,
            "unsupported-cipher": lambda h: h.integrity or not CIPHERS.fullmatch(h.cipher_string()),
        }.items():
            if live and all(map(applies, live)):
                return result
    return None


def expectation(vector):
    """The result, the cleartext's hash, and whether the refusal must come before any key."""
    if refusal := named_refusal(vector):
        return refusal, None, True
    if vector.get("needs_override"):
        return "outdated-backup", None, False
    keyless = ("not-a-volume", "damaged-header", "invalid-header", "keyless", "erased")
    early = vector["result"] in (*keyless, "partly-erased", "unsupported-version")
    return vector["result"], vector.get("cleartext_sha256"), early


def case_of(vector, typed):
    """With `typed`, a key that is a line of text is given as a passphrase, and not as a file."""
    case = {name: vector[name] for name in vector.keys() & {"device", "header", "factor", "shares"}}
    # The page runs no key command, but takes its answer: that to the genuine challenge is last.
    *_, case["key"] = vector.get("answers", {}).values() or [vector.get("key", "")]
    with suppress(UnicodeDecodeError):
        key = bytes.fromhex(case["key"])
        if typed and len(key) <= 4096:
            case["passphrase"] = key.decode()
    return case


@cache
def frozen():
    def thaw(name):
        data = lzma.decompress((FROZEN / name).read_bytes())
        blocks = {at: data[at : at + 4096] for at in range(0, len(data), 4096)}
        return image(len(data), {at: b for at, b in blocks.items() if b.count(0) < len(b)})

    return {
        f"frozen {name}": entry
        | {role: thaw(entry[role]) for role in entry.keys() & {"device", "header"}}
        for path in sorted(FROZEN.glob("*.json"))
        for name, entry in json.loads(path.read_text()).items()
    }


@cache
def expectations():
    return {name: expectation(vector) for name, vector in (VECTORS | frozen()).items()}


def check(open_all, vectors, typed):
    outcomes = open_all([case_of(vector, typed) for vector in vectors.values()])
    wrong = {}
    for (name, vector), outcome in zip(vectors.items(), outcomes, strict=True):
        result, cleartext, early = expectations()[name]
        facts = [outcome["result"] == result, outcome.get("hashes", [None]) == [cleartext]]
        facts.append(not (early and outcome["found"]))
        if outcome["result"] == "success":
            facts.append(outcome["detached"] == ("header" in vector))
            if "health" in vector:
                facts.append(bool(outcome["warnings"]) == (set(vector["health"]) != {"good"}))
        if not all(facts):
            wrong[name] = result, outcome
    assert not wrong


@pytest.mark.slow
def test_in_node(bundle):
    script = bundle(DRIVER)
    check(lambda cases: open_in_node(script, cases), VECTORS | frozen(), typed=True)


def test_each_distinct_key_as_a_key_file(bundle):
    script = bundle(DRIVER)
    vectors = {vector["key"]: name for name, vector in VECTORS.items() if "key" in vector}
    chosen = {name: VECTORS[name] for name in vectors.values()}
    check(lambda cases: open_in_node(script, cases), chosen, typed=False)


def test_the_page_reads_every_cipher_that_a_reader_must():
    required = re.compile(r"aes-(ecb|cbc|xts)(?!-essiv:(?!sha256))")
    names = [name for name, v in VECTORS.items() if required.match(v.get("cipher", ""))]
    assert len(names) > 15
    assert {expectations()[name][0] for name in names} == {"success"}


def test_what_differs_between_browsers(browser, bundle):
    """Their WebCrypto, WebAssembly and text decoders, that is."""
    script = bundle(DRIVER, "browser")
    pattern = re.compile("^aes|argon2|^passphrase|^carried$")
    chosen = {name: vector for name, vector in VECTORS.items() if pattern.search(name)}
    check(lambda cases: open_in_browser(browser, script, cases), chosen, typed=True)


@pytest.mark.parametrize(
    "engine",
    ["chromium", *(pytest.param(name, marks=pytest.mark.slow) for name in ("firefox", "webkit"))],
)
@pytest.mark.lengthy
def test_all_in_a_browser(lend_browser, engine, bundle):
    browser, script = lend_browser(engine), bundle(DRIVER, "browser")
    check(lambda cases: open_in_browser(browser, script, cases), VECTORS | frozen(), typed=True)
