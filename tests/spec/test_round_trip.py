# SPDX-License-Identifier: GPL-2.0-or-later
"""On volumes that bcryptsetup made, what one program writes the other reads."""

import json
import random
import tracemalloc

import pytest

from tests.spec.support import MIB, sha256, write

FAST = ["--pbkdf-force-iterations", 1000]


@pytest.fixture
def key(tmp_path):
    return ["--key-file", write(tmp_path / "key", b"a key\n")]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--key-size 128 --sector-size 4096",
        "--cipher aes-xts-plain64 --sector-size 2048",
        "--cipher blowfish-cbc-encblkno8",
        "--header HEADER --offset 3",
    ],
)
def test_each_reads_what_the_other_wrote(cli, reader, key, tmp_path, options):
    device, header, out = tmp_path / "device", tmp_path / "header", tmp_path / "out"
    options = options.replace("HEADER", str(header)).split()
    cli("format", device, "--size", "3M", "--sparse", *key, *FAST, *options, "-q")
    volume = [device, *key, *(["--header", header] if header.exists() else [])]

    ours, theirs = (json.loads(p("dump", *volume, "--json").out) for p in (reader, cli))
    del ours["bands"]
    assert ours == {name: theirs[name] for name in ours}

    # Each write is shorter than the last, and ends within a sector.
    expected = bytearray(3 * MIB)
    for size, writer, other in (
        (3 * MIB, reader, cli),
        (2 * MIB + 777, cli, reader),
        (MIB + 4097, reader, cli),
    ):
        expected[:size] = data = random.Random(size).randbytes(size)
        writer("import", write(tmp_path / "source", data), *volume, "-q")
        other("export", *volume[:1], out, *volume[1:], "--force")
        assert sha256(out) == sha256(write(tmp_path / "expected", expected))
    cli("check", *volume)


def test_the_reader_streams(cli, reader, key, tmp_path):
    device, out = tmp_path / "device", tmp_path / "out"
    cli("format", device, "--size", "32M", "--sparse", *key, *FAST, "-q")
    tracemalloc.start()
    try:
        reader("export", device, out, *key)
        reader("import", out, device, *key, "-q")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert out.stat().st_size == 32 * MIB and peak < 16 * MIB
