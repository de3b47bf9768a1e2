# SPDX-License-Identifier: GPL-2.0-or-later
"""Two implementations that share no code give each vector's named result."""

import json
import re
import struct
import sys

import pytest

from guests import shell
from guests.debian import RELEASES, host_release
from tests.conftest import Cli
from tests.packaging.systems import packaged_program
from tests.spec.support import (
    EXIT_CODES,
    SPEC,
    VECTORS,
    Unpacked,
    assert_result,
    change_headers,
    sha256,
    write,
)

# The optional ciphers that each program lacks. bcryptsetup has them through the kernel.
READER_LACKS = "serpent|twofish|adiantum"
OPENSSL_LACKS = {
    "bookworm": READER_LACKS + "|lrw|blake2b|camellia-xts|sm4-xts",
    "trixie": READER_LACKS + "|lrw|blake2b|camellia-xts",
}
(OTHER_RELEASE,) = set(RELEASES) - {host_release()}


def check_vector(program, name, folder, lacks):
    vector, files, out = VECTORS[name], Unpacked(name, folder), folder / "out"
    result = vector["result"]
    if re.search(lacks, vector.get("cipher", "")):
        result = "unsupported-cipher"

    export = ["export", *files.volume, out, *files.secret]
    if vector.get("needs_override"):
        assert "--force" in program(*export, code=5).err and not out.exists()
        export.append("--force")
    exported = program(*export, code=None)
    assert_result(exported, result)
    if result == "success":
        assert sha256(out) == vector["cleartext_sha256"]
    else:
        assert not out.exists()
    if result == "success" and "health" in vector:
        assert ("repair" in exported.err) == bool(set(vector["health"]) - {"good", "unused"})
    if "volume_key" in vector and result != "success":
        dump = program("dump", *files.volume, *files.secret, "--dump-volume-key", "--json", "-q")
        assert json.loads(dump.out)["volume_key"] == vector["volume_key"]
    if "health" in vector:
        bands = json.loads(program("dump", *files.volume, "--json").out)["bands"]
        assert [band["state"] for band in bands] == vector["health"]

    if "write_result" in vector:
        before, source = sha256(files.device), write(folder / "in", bytes(512))
        imported = program("import", source, *files.volume, *files.secret, "-q", code=None)
        assert_result(imported, vector["write_result"])
        assert sha256(files.device) == before
    elif result == "success" and "cipher" in vector:
        before = sha256(files.device)
        for source in (write(folder / "in", bytes(out.stat().st_size)), out):
            program("import", source, *files.volume, *files.secret, "-q")
            assert (sha256(files.device) == before) == (source == out)


def test_the_generator_reproduces_the_vectors(tmp_path):
    shell.run(sys.executable, SPEC / "vectors/generate.py", tmp_path)
    for name in ("vectors.json", "example.md"):
        assert sha256(tmp_path / name) == sha256(SPEC / "vectors" / name), f"regenerate {name}"


def test_every_result_has_a_vector():
    assert {vector["result"] for vector in VECTORS.values()} == EXIT_CODES.keys()


def test_unpack_writes_images_that_open(reader, tmp_path):
    shell.run(sys.executable, SPEC / "vectors/unpack.py", tmp_path, "detached")
    dump = reader("dump", tmp_path / "detached.device", "--header", tmp_path / "detached.header")
    assert "00112233-4455-4677-8899-aabbccddeeff" in dump.out


@pytest.mark.parametrize("name", VECTORS)
def test_reader(reader, name, tmp_path):
    check_vector(reader, name, tmp_path, READER_LACKS)


@pytest.mark.parametrize("name", VECTORS)
def test_bcryptsetup(cli, name, tmp_path):
    check_vector(cli, name, tmp_path, OPENSSL_LACKS[host_release()])


@pytest.fixture(scope="module")
def other_cli(tmp_path_factory):
    return Cli(packaged_program(OTHER_RELEASE, tmp_path_factory.mktemp("package")))


@pytest.mark.parametrize("name", VECTORS)
@pytest.mark.lengthy
def test_bcryptsetup_on_the_other_release(other_cli, name, tmp_path):
    check_vector(other_cli, name, tmp_path, OPENSSL_LACKS[OTHER_RELEASE])


def assert_no_change_unlocks(program, offsets, folder):
    for offset in offsets:
        files = Unpacked("passphrase", folder)

        def flip(header, offset=offset):
            # The lowest bit of the last byte of `iterations` would only cost time.
            header[offset] ^= 0x80 if offset == 1031 else 1

        change_headers(files.device, flip)
        outcome = program("dump", files.device, *files.secret, "--dump-volume-key", "-q", code=None)
        assert outcome.code in (2, 4), f"byte {offset}: {outcome.err}"
        assert VECTORS["passphrase"]["volume_key"] not in outcome.out


def field_edges():
    """The first and the last byte of each row of the header's table, but for the checksum."""
    table = (SPEC / "header.md").read_text().split("## The header")[1].split("###")[0]
    starts = [int(offset) for offset in re.findall(r"^\| (\d+) \|", table, re.MULTILINE)]
    assert len(starts) > 35
    edges = {*starts, *(start - 1 for start in starts[1:]), 12287, 1028, 1032, 1036, 1040, 1056}
    return sorted(edges - {16, 47})


def test_reader_unlocks_no_changed_header(reader, tmp_path):
    offsets = {*range(16), *range(48, 384), *range(1024, 1088), *field_edges()}
    assert_no_change_unlocks(reader, sorted(offsets), tmp_path)


def kernel_vectors(folder, lacks=None):
    for name, vector in VECTORS.items():
        if "cipher" in vector and not (lacks and lacks in vector["cipher"]):
            (folder / name).mkdir()
            yield name, vector, Unpacked(name, folder / name)


def assert_kernel_reads(guest, openers):
    """Run, for each vector, a command that maps it as `v`, and compare the cleartext."""
    script = "".join(
        f"{command}\necho {name} $(sha256sum </dev/mapper/v)\ndmsetup remove v\n"
        for name, command in openers.items()
    )
    read = dict(line.split()[:2] for line in guest.run(script).out.splitlines())
    assert len(read) > 30
    assert read == {name: VECTORS[name]["cleartext_sha256"] for name in openers}


def test_dm_crypt_agrees_with_the_cipher_vectors(native):
    """This checks the vectors themselves, so bcryptsetup has no part in it."""
    openers = {}
    for name, vector, files in kernel_vectors(native.shared, lacks="encblkno"):
        with files.device.open("rb") as file:
            start, size, iv_offset, sector, iv_unit = struct.unpack("<224x2Q16xQ2I", file.read(272))
        options = [f"sector_size:{sector}"] + ["iv_large_sectors"] * (iv_unit > 512)
        openers[name] = (
            f'dmsetup create -r v --table "0 {size // 512} crypt {vector["cipher"]} '
            f"{vector['volume_key']} {iv_offset} $(losetup -f --show -r {files.device}) "
            f'{start // 512} {len(options)} {" ".join(options)}"'
        )
    native.run("modprobe dm-crypt")
    assert_kernel_reads(native, openers)


def test_dm_bcrypt_reads_the_cipher_vectors(native):
    openers = {
        name: f"bcryptsetup open -r --backend bcrypt {files.device} v -d {files.secret[1]}"
        for name, _, files in kernel_vectors(native.shared)
    }
    assert_kernel_reads(native, openers)


def test_bcryptsetup_unlocks_no_changed_header(cli, tmp_path):
    assert_no_change_unlocks(cli, field_edges(), tmp_path)
