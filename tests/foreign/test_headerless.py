# SPDX-License-Identifier: GPL-2.0-or-later
"""VeraCrypt and plain volumes, which show no header, with no kernel help."""

import hashlib
import json
import os
from pathlib import Path

import foreign_volumes
import pytest
from foreign_volumes import DATA, MIB, veracrypt

folder = foreign_volumes.folder
pytestmark = pytest.mark.usefixtures("folder")

TCRYPT = ("--type", "tcrypt", "--veracrypt-pim", 1)


@pytest.mark.parametrize(("hash", "pim"), [("sha512", 0), ("sha256", 3), ("blake2s256", 1)])
def test_veracrypt_keeps_its_backup_headers_outside(cli, hash, pim):
    volume = veracrypt(hash=hash, pim=pim)
    Path("vol").write_bytes(volume)
    options = ("--type", "tcrypt", "--veracrypt-pim", pim)
    assert cli("export", *options, "vol", "-", stdin=b"secret\n").raw == DATA
    if pim:
        cli("import", "-q", *options, "-d", "-", "data", "vol", stdin=b"secret")
        assert Path("vol").read_bytes() == volume


@pytest.mark.parametrize(
    ("pim", "options"),
    [
        (0, "--hash argon2id"),
        (1, ""),
        (4, "--hash argon2"),
        pytest.param(33, "--hash argon2id", marks=pytest.mark.slow),
    ],
)
def test_veracrypt_with_argon2id(cli, pim, options):
    Path("vol").write_bytes(veracrypt(hash="argon2id", pim=pim))
    options = ("--type", "tcrypt", "--veracrypt-pim", pim, *options.split())
    assert cli("export", *options, "vol", "-", stdin=b"secret\n").raw == DATA


def test_a_hash_narrows_the_search(cli):
    for hash, other in (("argon2id", "sha512"), ("sha512", "argon2id")):
        Path("vol").write_bytes(veracrypt(hash=hash))
        cli("export", *TCRYPT, "--hash", other, "vol", "-", stdin=b"secret\n", code=2)


def test_too_little_memory_for_argon2id_is_no_wrong_passphrase(native):
    (native.shared / "vol").write_bytes(veracrypt(pim=31))
    command = f"bcryptsetup open --test-passphrase -M tcrypt --veracrypt-pim 31 {native.shared}/vol"
    native.run(f"ulimit -v 500000; {command}", stdin=b"secret\n")
    result = native.run(f"ulimit -v 500000; {command} -h argon2id", stdin=b"secret\n", code=3)
    assert "Argon2id needs 1 GiB of memory" in result.err


@pytest.mark.parametrize("passphrase", [b"short", b"long" * 20])
def test_key_files_go_with_a_passphrase_of_any_length(cli, passphrase):
    Path("more").write_bytes(DATA[:100])
    Path("vol").write_bytes(veracrypt(passphrase, key_files=[b"secret", DATA[:100]]))
    files = ("-d", "key", "-d", "-", "-d", "more")
    assert cli("export", *TCRYPT, *files, "vol", "-", stdin=passphrase).raw == DATA


def test_a_key_fifo_without_a_writer_is_waited_for_until_the_timeout(cli):
    os.mkfifo("fifo")
    result = cli("export", *TCRYPT, "-d", "fifo", "-t", 1, "data", "-", stdin=b"secret\n", code=1)
    assert "fifo gave no key in time" in result.err


def test_the_backup_header_opens_when_the_first_is_gone(cli):
    Path("vol").write_bytes(bytes(512) + veracrypt()[512:])
    cli("export", *TCRYPT, "-h", "sha512", "vol", "-", stdin=b"secret\n", code=2)
    assert cli("export", *TCRYPT, "--tcrypt-backup", "vol", "-", stdin=b"secret\n").raw == DATA


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"flags": 1}, "system encryption"),
        ({"flags": 2, "encrypted": 4096}, "under way"),
        ({"version": 3}, "before TrueCrypt 6"),
        ({"version": 6}, "later version"),
        ({"offset": 0}, "impossible"),
        ({"size": 2**64 - 512, "encrypted": 2**64 - 512}, "impossible"),
        ({"size": 2 * MIB, "encrypted": 2 * MIB}, "too small"),
    ],
)
def test_a_header_that_cannot_be_mapped_is_refused_by_name(cli, fields, words):
    Path("vol").write_bytes(veracrypt(**fields))
    assert words in cli("export", *TCRYPT, "vol", "-", stdin=b"secret\n", code=4).err


def test_the_known_answers_of_cgd(cli):
    Path("vol").write_bytes(bytes(1024))
    Path("vk").write_text("0123456789ABCDEF")
    options = ("--type", "plain", "-c", "blowfish-cbc-encblkno1", "--volume-key-file", "vk")
    sectors = (b" " * 16 + b"abcdefghijklmnop") * 32
    cli("import", "-q", *options, "-", "vol", stdin=sectors)
    stored = Path("vol").read_bytes()
    assert (stored[:8].hex(), stored[512:520].hex()) == ("7853432a08e7843f", "87ae0152e8e9d9ba")
    assert cli("export", *options, "vol", "-").raw == sectors


def test_a_plain_key_is_the_hash_and_a_guess_is_owned_up_to(cli):
    dump = ("dump", "--json", "--dump-volume-key", "--type", "plain", "data")
    result = cli(*dump, "-c", "aes-cbc-plain", "-h", "sha256", stdin=b"secret\n")
    assert json.loads(result.out)["volume_key"] == hashlib.sha256(b"secret").hexdigest()
    assert result.err == ""
    assert cli(*dump, stdin=b"secret\n").err.count("assuming") == 2


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--offset 1M", 4),
        ("--size 2M", 4),
        ("--sector-size 4096 --skip 1", 1),
        ("--hash nothing", 1),
        ("--key-size 12", 1),
        ("-d key", 1),
        ("-c aes-cbc-lmk", 4),
        ("--header key", 1),
        ("--key-slot 1", 1),
    ],
)
def test_bad_plain_options(cli, options, code):
    cli("export", "--type", "plain", *options.split(), "data", "out", stdin=b"pw\n", code=code)
    assert not Path("out").exists()
