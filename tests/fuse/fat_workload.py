# SPDX-License-Identifier: GPL-2.0-or-later
"""fat_workload.py FOLDER SEED STEPS: make the same awkward files and changes in any folder."""

import os
import random
import sys
from pathlib import Path

NAMES = ["Привет, мир.txt", "日本語のファイル", "smile 😀.txt", "café (1).txt", "MixedCase.Txt"]
NAMES += ["x" * 255, "я" * 127, "y" * 15, "z" * 26, ".hidden"]


def change(rng, path, others):
    action = rng.choice(["append"] * 4 + ["overwrite", "shorten", "replace", "move", "remove"])
    data = rng.randbytes(rng.choice([1, 511, 4096, 5000, 70000]))
    if action == "append" or not path.exists():
        with path.open("ab") as file:
            file.write(data)
    elif action == "overwrite":
        with path.open("r+b") as file:
            file.seek(rng.randrange(path.stat().st_size + 9000))
            file.write(data)
    elif action == "shorten":
        os.truncate(path, rng.randrange(path.stat().st_size + 1))
    elif action == "replace":
        path.write_bytes(data)
    elif action == "move":
        path.replace(rng.choice(others))
    else:
        path.unlink()


def main(folder, seed, steps):
    rng = random.Random(seed)
    folders = [folder, folder / "папка", folder / "папка/a long name for a folder"]
    folders[-1].mkdir(parents=True, exist_ok=True)
    paths = [parent / name for parent in folders for name in NAMES]
    for _ in range(steps):
        change(rng, rng.choice(paths), paths)
    for name in NAMES:
        with (folder / name).open("ab") as file:
            file.write(rng.randbytes(100))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
