# SPDX-License-Identifier: GPL-2.0-or-later
"""LUKS volumes of cryptsetup and qemu-img, with no kernel help."""

import json
import os
from pathlib import Path

import foreign_volumes
import pytest
from foreign_volumes import DATA, FAST, MIB, cryptsetup, edit_luks2, luks_format

from guests import shell

folder = foreign_volumes.folder
pytestmark = pytest.mark.usefixtures("folder")

QEMU = ("qemu-img", "convert", "--object", "secret,id=k,file=key")
QEMU_IMAGE = "driver=luks,key-secret=k,file.filename=vol"


def unlock(cli, *args, **options):
    return cli("open", "--test-passphrase", "vol", *args, **options)


@pytest.fixture(scope="module", params=["cipher-mode=xts", "cipher-mode=cbc,ivgen-alg=essiv"])
def qemu_volume(request, tmp_path_factory):
    """Made once, since qemu-img spends seconds on timing its KDF."""
    place = tmp_path_factory.mktemp("qemu")
    (place / "key").write_text("secret")
    (place / "data").write_bytes(DATA)
    options = f"key-secret=k,iter-time=10,{request.param}"
    # On a fast CPU its first trial of the KDF can end within one tick, and then it gives up.
    for _ in range(50):
        made = shell.run(*QEMU, "-O", "luks", "-o", options, "data", "vol", cwd=place, code=None)
        if "accurate CPU usage" not in made.err:
            break
    made.expect(0)
    return (place / "vol").read_bytes()


def test_a_volume_of_qemu_round_trips(cli, qemu_volume):
    Path("vol").write_bytes(qemu_volume)
    assert cli("export", "-d", "key", "vol", "-").raw == DATA
    cli("import", "-q", "-d", "key", "-", "vol", stdin=DATA[::-1])
    shell.run(*QEMU, "--image-opts", QEMU_IMAGE, "out")
    assert Path("out").read_bytes() == DATA[::-1]


@pytest.mark.parametrize("version", ["luks1", "luks2"])
def test_dump_agrees_with_cryptsetup(cli, version):
    luks_format("--type", version, *(["--label", "old disk"] if version == "luks2" else []))
    cryptsetup("luksAddKey", "vol", "data", "-d", "key", "--new-key-slot", 5, *FAST)
    cryptsetup("luksDump", "vol", "-d", "key", "--dump-volume-key", "--volume-key-file", "vk")
    expected = {
        "type": version,
        "uuid": cryptsetup("luksUUID", "vol").out.strip(),
        "label": "old disk" if version == "luks2" else "",
        "cipher": "aes-xts-plain64",
        "data_offset_bytes": 2 * MIB,
        "data_size_bytes": MIB,
        "key_slots": [0, 5],
    }
    report = json.loads(cli("dump", "--json", "vol").out)
    assert report.items() >= expected.items() and "volume_key" not in report
    report = json.loads(cli("dump", "--json", "--dump-volume-key", "-d", "key", "vol").out)
    assert report["volume_key"] == Path("vk").read_bytes().hex()

    unlock(cli, "--volume-key-file", "vk")
    unlock(cli, "--volume-key-file", "data", code=2)
    unlock(cli, "-d", "data", "-S", 5)
    unlock(cli, "-d", "data", "-S", 0, code=2)
    unlock(cli, "-d", "data", "-S", 3, code=1)
    unlock(cli, "-d", "key", "--type", "luks1", code=0 if version == "luks1" else 4)


@pytest.mark.parametrize("secret", [b"pw", b"pw\r", b"pw\n", b"", "e\u0301".encode()])
def test_secrets_mean_what_they_mean_to_cryptsetup(cli, secret):
    luks_format("--type", "luks1", secret=secret)
    ways = [((), line) for line in (b"pw", b"pw\n", b"pw\r\n", b"\n", b"pw\nmore\n")]
    ways += [((), text.encode()) for text in ("e\u0301\n", "\u00e9\n")]
    ways += [(("-d", "-"), b"pw\n"), (("-d", "first"), b"")]
    ways += [(("-d", "-", "--keyfile-offset", 1, "--keyfile-size", 2), b"xpw\n")]
    for args, stdin in ways:
        theirs = cryptsetup("open", "--test-passphrase", "vol", *args, stdin=stdin, code=None)
        unlock(cli, *args, stdin=stdin, code=theirs.code)


def test_piped_data_is_never_taken_for_the_passphrase(cli):
    luks_format()
    assert "--key-file" in cli("import", "-q", "-", "vol", stdin=b"secret\ndata", code=1).err


def test_an_unbound_slot_does_not_pass_for_the_volume_key(cli):
    luks_format()
    cryptsetup("luksAddKey", "vol", "data", "--unbound", "-s", 512, "-S", 1, *FAST)
    unlock(cli, "-d", "data", code=2)
    unlock(cli, "-d", "data", "-S", 1, code=1)


@pytest.mark.parametrize("offset", [0, 16384])
def test_a_damaged_luks2_header_is_read_and_not_repaired(cli, offset):
    luks_format()
    cli("import", "-q", "-d", "key", "data", "vol")
    with open("vol", "r+b") as file:
        file.seek(offset)
        file.write(bytes(4096))
    before = Path("vol").read_bytes()
    cli("dump", "vol")
    cli("import", "-q", "-d", "key", "data", "vol")
    assert cli("export", "-d", "key", "vol", "-").raw == DATA
    assert Path("vol").read_bytes() == before


def segment(**fields):
    return lambda metadata: metadata["segments"]["0"].update(fields)


def two_segments(metadata):
    first = metadata["segments"]["0"]
    metadata["segments"]["1"] = first | {"offset": str(2 * MIB + 4096)}
    metadata["digests"]["0"]["segments"].append("1")
    first["size"] = "4096"


TAGS = {"type": "hmac(sha256)", "journal_encryption": "none", "journal_integrity": "none"}
OBSTACLES = {
    "IV tweak": segment(iv_tweak="8"),
    "integrity": segment(integrity=TAGS),
    "aes-cbc-tcw": segment(encryption="aes-cbc-tcw"),
    "null cipher": segment(encryption="cipher_null-ecb"),
    "several data segments": two_segments,
    "opal": lambda metadata: metadata["config"].update(requirements={"mandatory": ["opal"]}),
    "re-encryption": None,
}


@pytest.mark.parametrize("words", OBSTACLES)
def test_what_cannot_be_mapped_exactly_is_refused_by_name(cli, words):
    luks_format()
    if OBSTACLES[words]:
        edit_luks2(OBSTACLES[words])
    else:
        cryptsetup(
            "reencrypt", "vol", "-d", "key", "--init-only", "--force-offline-reencrypt", *FAST
        )
    before = Path("vol").read_bytes()
    assert words in cli("export", "vol", "out", code=4).err
    assert words in cli("import", "-q", "data", "vol", code=4).err
    assert words in cli("adopt", "vol", "--header", "out", code=4).err
    cli("dump", "vol")
    assert Path("vol").read_bytes() == before and not Path("out").exists()


def test_a_fixed_size_is_kept_to(cli):
    luks_format()
    edit_luks2(segment(size="8192"))
    assert len(cli("export", "-d", "key", "vol", "-").raw) == 8192
    os.truncate("vol", 2 * MIB + 4096)
    assert "too small" in cli("export", "-d", "key", "vol", "-", code=4).err


def test_a_detached_header_is_not_its_own_data(cli):
    cryptsetup("luksFormat", "data", "--header", "header", "-d", "key", "--type", "luks1", *FAST)
    assert len(cli("export", "-d", "key", "--header", "header", "data", "-").raw) == MIB
    assert "detached" in cli("import", "-q", "-d", "key", "key", "header", code=4).err


@pytest.mark.parametrize("version", ["luks1", "luks2"])
def test_the_later_format_wins(cli, version):
    cli("format", "-q", "vol", "--size", "2M", "-d", "key", *FAST)
    luks_format("--type", version)
    assert json.loads(cli("dump", "--json", "vol").out)["type"] == version
    assert len(cli("export", "-d", "key", "vol", "-").raw) == 4 * MIB
    before = Path("vol").read_bytes()
    assert cli("add-key", "vol", "data", "-d", "key", *FAST, code=None).code != 0
    assert Path("vol").read_bytes() == before

    cli("format", "-q", "--force", "vol", "-d", "key", *FAST)
    assert json.loads(cli("dump", "--json", "vol").out)["type"] == "bcrypt"


def test_the_key_verbs_point_to_cryptsetup(cli):
    luks_format()
    before = Path("vol").read_bytes()
    for verb in ("add-key", "change-key", "remove-key", "list-keys", "erase", "destroy", "repair"):
        assert "cryptsetup" in cli(verb, "-q", "vol", code=4).err.removeprefix("bcryptsetup")
    assert Path("vol").read_bytes() == before


def test_options_of_other_formats_are_not_passed_over_in_silence(cli):
    luks_format()
    for option in (("--offset", 8), ("--size", 8), ("--tcrypt-hidden",), ("--persistent",)):
        assert "does not apply" in unlock(cli, "-d", "key", *option, code=1).err
    assert "ignored" in unlock(cli, "-d", "key", "--cipher", "aes").err
    unlock(cli, "-d", "key", "-d", "data", code=1)
