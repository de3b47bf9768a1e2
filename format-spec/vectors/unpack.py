#!/usr/bin/env python3
# SPDX-License-Identifier: CC0-1.0
"""Write the images of vectors.json as sparse files: unpack.py FOLDER [NAME...]"""

import json
import sys
from pathlib import Path
from typing import Any


def load() -> Any:
    return json.loads(Path(__file__).with_name("vectors.json").read_bytes())


def unpack(image: dict[str, Any], parts: dict[str, str], path: Path) -> None:
    with path.open("wb") as file:
        file.truncate(image["size"])
        for bases, writes in image["writes"]:
            for base in bases:
                for offset, data in writes:
                    file.seek(base + offset)
                    file.write(bytes.fromhex(parts.get(data, data)))


def main(folder: Path, names: list[str]) -> None:
    document = load()
    vectors = {vector["name"]: vector for vector in document["vectors"]}
    if unknown := set(names) - vectors.keys():
        sys.exit(f"no such vector: {', '.join(sorted(unknown))}")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or vectors:
        for role in vectors[name].keys() & {"device", "header"}:
            unpack(vectors[name][role], document["parts"], folder / f"{name}.{role}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
