# SPDX-License-Identifier: GPL-2.0-or-later
"""adopt and to-luks."""

import json
from pathlib import Path

import foreign_volumes
import pytest
from foreign_volumes import DATA, FAST, MIB, cryptsetup, luks_format, veracrypt

folder = foreign_volumes.folder
pytestmark = pytest.mark.usefixtures("folder")

NEW_KEY = ("--new-keyfile", "key", *FAST)
PLAIN = ("--type", "plain", "-h", "sha256")


@pytest.mark.parametrize("kind", ["luks1", "luks2", "tcrypt", "plain"])
def test_an_adopted_volume_takes_our_keys_and_is_not_written(cli, kind):
    options = ()
    if kind == "tcrypt":
        Path("vol").write_bytes(veracrypt())
        options = ("--type", "tcrypt", "--veracrypt-pim", 1)
    elif kind == "plain":
        Path("vol").write_bytes(bytes(MIB + 1536))
        options = (*PLAIN, "-c", "aes-cbc-encblkno8", "--offset", 3, "--skip", 7)
    else:
        luks_format("--type", kind)
    cli("import", "-q", *options, "data", "vol", stdin=b"secret\n")
    before = Path("vol").read_bytes()

    result = cli("adopt", "vol", "--header", "h", *options, *FAST, stdin=b"secret\nnew\n")
    assert "still unlocks" in result.err
    assert "adopted" in json.loads(cli("dump", "--json", "h").out)["flags"]
    cli("add-key", "vol", "--header", "h", "--new-keyfile", "data", *FAST, stdin=b"new\n")
    assert cli("export", "--header", "h", "-d", "data", "vol", "-").raw == DATA
    assert Path("vol").read_bytes() == before

    cli("import", "-q", "--header", "h", "-d", "data", "-", "vol", stdin=DATA[::-1])
    assert cli("export", *options, "vol", "-", stdin=b"secret\n").raw == DATA[::-1]


def test_adopting_with_a_detached_luks_header(cli):
    cryptsetup("luksFormat", "data", "--header", "luks", "-d", "key", "--type", "luks1", *FAST)
    cli("adopt", "data", "--luks-header", "luks", "--header", "h", "-d", "key", *NEW_KEY)
    ours, theirs = (cli("export", "--header", h, "-d", "key", "data", "-") for h in ("h", "luks"))
    assert ours.raw == theirs.raw


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("adopt vol -d key", 1),
        ("adopt vol -d key --header vol", 5),
        ("adopt vol -d data --header h", 2),
        ("adopt ours -d key --header h", 4),
        ("adopt data -d data --header h --type plain -c null", 1),
        ("adopt data -d data --header h --type plain --luks-header vol", 1),
        ("to-luks ours -d key", 1),
        ("to-luks ours -d key --luks-header ours", 5),
        ("to-luks ours -d data --luks-header h", 2),
        ("to-luks vol -d key --luks-header h", 4),
        ("to-luks ours -d key --luks-header h --pbkdf-memory 1024", 1),
    ],
)
def test_a_refusal_leaves_no_header(cli, folder, command, code):
    luks_format()
    cli("format", "-q", "ours", "--size", "1M", "-d", "key", *FAST)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    cli(*command.split(), *NEW_KEY, code=code)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("kdf", [FAST[2:], ("--pbkdf-force-iterations", 4, "--pbkdf-memory", 64)])
def test_the_luks_header_has_a_fixed_size_and_the_passphrase_as_typed(cli, kdf):
    cli("format", "-q", "vol", "--size", "1M", "--sector-size", 4096, "-d", "key", *FAST)
    before, passphrase = Path("vol").read_bytes(), "e\u0301\n".encode()
    warnings = cli("to-luks", "vol", "-d", "key", "--luks-header", "h", *kdf, stdin=passphrase).err
    assert "still unlocks" in warnings and "--size 2048" in warnings
    assert Path("vol").read_bytes() == before
    assert Path("h").stat().st_mode & 0o777 == 0o600

    cryptsetup("open", "--test-passphrase", "h", stdin=passphrase)
    metadata = json.loads(cryptsetup("luksDump", "--dump-json-metadata", "h").out)
    expected = {"offset": str(2 * MIB), "size": str(MIB), "sector_size": 4096}
    assert metadata["segments"]["0"].items() >= expected.items()
    assert metadata["keyslots"]["0"]["kdf"]["type"] == ("argon2id" if 64 in kdf else "pbkdf2")


@pytest.mark.parametrize("cipher", ["-s 128", "-c aes-xts-plain64 -s 512"])
def test_cryptsetup_cannot_reencrypt_through_the_luks_header(cli, cipher):
    ours = ("vol", "--header", "ours", "-d", "key")
    cli("format", "-q", *ours, "--size", "1M", *cipher.split(), *FAST)
    assert "re-encrypt" in cli("to-luks", *ours, "--luks-header", "h", *NEW_KEY).err
    before = Path("vol").read_bytes()
    command = ("reencrypt", "vol", "--header", "h", "-d", "key", "--force-offline-reencrypt")
    assert "No space for new keyslot" in cryptsetup(*command, *FAST, code=1).err
    assert "Failed to initialize" in cryptsetup(*command, "--decrypt", code=1).err
    assert Path("vol").read_bytes() == before
    cryptsetup("luksChangeKey", "h", "data", "-d", "key", *FAST)
    assert (
        cli("export", "vol", "-", "--header", "h", "-d", "data").raw
        == cli("export", *ours, "-").raw
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-c aes-cbc-encblkno1", "encblkno1"),
        ("--skip 8", "IV offset"),
        ("--sector-size 4096 --iv-large-sectors", "large sectors"),
        ("--offset 8", "data offset"),
    ],
)
def test_what_luks2_cannot_express_is_refused_by_name(cli, options, words):
    cli("adopt", "data", "--header", "h", *PLAIN, *options.split(), *NEW_KEY, stdin=b"pw\n")
    command = ("to-luks", "data", "--header", "h", "-d", "key", "--luks-header", "luks", *NEW_KEY)
    assert words in cli(*command, code=1).err
    assert not Path("luks").exists()
