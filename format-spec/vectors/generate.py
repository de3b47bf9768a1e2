#!/usr/bin/env python3
# SPDX-License-Identifier: CC0-1.0
"""Write vectors.json and example.md, the same every time: generate.py [FOLDER]"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import band_cases
import conversion_cases
import data_cases
import header_cases
import key_cases
import rekey_cases
import token_cases
from example import example
from model import BASE, ERASED, Image, Vector
from writer import HEADER_SIZE, MIB, sha256, xor

# The results that come after unlocking, so that the vector has a volume key.
UNLOCKED = (
    "success",
    "wrong-kind",
    "unfinished",
    "truncated",
    "damaged-record",
    "unsupported-cipher",
)
# Each edition is written before the next is seen, so that new vectors leave older text as it is.
EDITIONS = (
    (key_cases, data_cases, header_cases, band_cases),
    (rekey_cases, conversion_cases),
    (token_cases,),
)
TEMPLATES = (BASE.header(0), ERASED.header(0).rstrip(b"\0"))


def writes_for(offset: int, piece: bytes) -> Iterator[tuple[int, bytes]]:
    """A piece; or, for a header, a template and then what differs from it."""
    if len(piece) != HEADER_SIZE:
        yield offset, piece
        return
    template = TEMPLATES[piece[4200:].count(0) > 4096]
    yield offset, template
    difference = xor(piece, template.ljust(HEADER_SIZE, b"\0"))
    for run in re.finditer(rb"[^\0](?:\0{0,7}[^\0])*", difference[16:]):
        # Cut where the sealed area starts, so that vectors can share that part.
        start, end = run.start() + 16, run.end() + 16
        cuts = [start, *([4128] if start < 4128 < end else []), end]
        yield from ((offset + a, piece[a:b]) for a, b in pairwise(cuts))
    if any(difference[:8]):
        yield offset, piece[:8]


def encode_image(image: Image) -> dict[str, Any]:
    """Group the writes by MiB, and list once those that several MiB have in common."""
    by_base: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
    own_offsets = []
    for at, piece in sorted(image.pieces.items()):
        by_base[at - at % MIB] += writes_for(at % MIB, piece)
        if len(piece) == HEADER_SIZE and any(piece[8:16]):
            own_offsets.append((at + 8, piece[8:16].rstrip(b"\0")))
    groups: dict[tuple[tuple[int, bytes], ...], list[int]] = defaultdict(list)
    for base, writes in by_base.items():
        groups[tuple(writes)].append(base)
    if own_offsets:
        groups[tuple(own_offsets)].append(0)
    return {"size": image.size, "writes": [[bases, writes] for writes, bases in groups.items()]}


def encode_vector(vector: Vector) -> dict[str, Any]:
    entry = {
        "name": vector.name,
        "result": vector.result,
        "write_result": vector.write_result,
        "needs_override": vector.needs_override,
        "health": vector.health and vector.health.split(),
        "cipher": vector.cipher,
        "key": None if vector.shares or vector.answers else vector.key.hex(),
        "factor": vector.factor and vector.factor.hex(),
        "shares": vector.shares,
        "answers": {challenge.hex(): answer.hex() for challenge, answer in vector.answers.items()},
        "volume_key": vector.result in UNLOCKED and vector.decides.volume_key.hex(),
        "cleartext_sha256": vector.result == "success" and vector.cleartext_sha256,
        "device": encode_image(vector.device),
        "header": vector.header and encode_image(vector.header),
    }
    return {name: value for name, value in entry.items() if value}


def document() -> str:
    uses: Counter[bytes] = Counter()
    parts: dict[bytes, str] = {}
    names, vectors = [], []

    def line(name: str, value: Any) -> str:
        text = json.dumps(value, separators=(",", ":"), default=lambda b: parts.get(b, b.hex()))
        return f'"{name}": {text}'

    for modules in EDITIONS:
        entries = [encode_vector(vector) for module in modules for vector in module.vectors()]
        images = [e[role] for e in entries for role in ("device", "header") if role in e]
        uses.update(data for i in images for _, writes in i["writes"] for _, data in writes)
        parts |= {d: "@" + sha256(d)[:4].hex() for d in uses if uses[d] > 1 and d[32:]}
        names += [entry["name"] for entry in entries]
        vectors += ["{" + ",\n ".join(line(*item) for item in e.items()) + "}" for e in entries]
    assert len(set(names)) == len(names), "names must differ"
    shared = (line(name, data.hex()) for data, name in parts.items())
    return (
        '{"vectors": [\n'
        + ",\n".join(vectors)
        + '\n], "parts": {\n'
        + ",\n".join(shared)
        + "\n}}\n"
    )


if __name__ == "__main__":
    if len(sys.argv) > 2 or (sys.argv[1:] and not Path(sys.argv[1]).is_dir()):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    (folder / "vectors.json").write_bytes(document().encode())
    (folder / "example.md").write_bytes(example().encode())
