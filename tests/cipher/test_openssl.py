# SPDX-License-Identifier: GPL-2.0-or-later
"""A cipher of OpenSSL's is used only if it gives dm-crypt's answer."""

import hashlib
import os
import re

import pytest

from guests.build import ROOT
from guests.debian import RELEASES, host_release
from tests.conftest import Cli
from tests.packaging.systems import packaged_program

TABLE = (ROOT / "userspace/bcryptsetup/lib/cipher/known_answers.c").read_text()
ROWS = re.findall(r'\{ "(\w+)", "(\w+)", (\d+), (\d+), \w+, "[\w-]+", "(\w+)" \}', TABLE)
CLEAR = bytes(n % 251 for n in range(512))
SECTOR = 0x0123456789ABCDEF


def spec(cipher, mode):
    return f"{cipher}-{mode}" + "-plain64" * (mode != "ecb")


def key_of(size):
    return CLEAR[::3][: int(size)]


def through_dm_crypt(guest, questions, sector):
    """The ciphertext of CLEAR for each (cipher string, key)."""
    (ram,) = guest.ram_disks()
    script = "cat >clear\n" + "".join(
        f"dmsetup create v --table '0 1 crypt {cipher} {key.hex()} {sector} {ram} {index}'\n"
        "dd if=clear of=/dev/mapper/v oflag=direct status=none; dmsetup remove v\n"
        for index, (cipher, key) in enumerate(questions)
    )
    raw = guest.run(f"{script}head -c {512 * len(questions)} {ram}", stdin=CLEAR).raw
    return [raw[start : start + 512] for start in range(0, len(raw), 512)]


def test_the_known_answers_are_dm_crypts(native):
    assert len(ROWS) == TABLE.count('{ "') > 30
    questions = [(spec(cipher, mode), key_of(most)) for cipher, mode, _, most, _ in ROWS]
    sectors = through_dm_crypt(native, questions, SECTOR)
    assert [hashlib.sha256(each).hexdigest()[:16] for each in sectors] == [r[-1] for r in ROWS]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.lengthy
def test_each_cipher_reads_what_dm_crypt_wrote(native, cli, release, tmp_path):
    """With the shortest keys and at another sector, so not the question that was checked."""
    if release != host_release():
        cli = Cli(packaged_program(release, tmp_path / "package"))
    questions = [(spec(cipher, mode), key_of(least)[::-1]) for cipher, mode, least, *_ in ROWS]
    refused = []
    for (cipher, key), sector in zip(
        questions, through_dm_crypt(native, questions, 0), strict=True
    ):
        (tmp_path / "key").write_bytes(key)
        (tmp_path / "volume").write_bytes(sector)
        options = ("--type=plain", "-c", cipher, "-s", 8 * len(key), "--volume-key-file", "key")
        result = cli("export", *options, "volume", "-", code=None, cwd=tmp_path)
        if result.code:
            assert "not available without the kernel" in result.err
            refused.append(cipher)
        else:
            assert result.raw == CLEAR, cipher
    assert refused == {"bookworm": ["sm4-xts-plain64"], "trixie": []}[release]


def spoiling(cli, name):
    return {
        "LD_PRELOAD": cli.path.parent / "ciphertrap.so",
        "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        "CIPHERTRAP_NAME": name,
    }


@pytest.mark.parametrize("name", ["CAMELLIA-256-CBC", "CAMELLIA-256-ECB", "AES-256-GCM"])
def test_a_wrong_cipher_neither_reads_nor_writes(cli, tmp_path, name):
    """Those of the data, of its IVs, and of the keys in the header."""
    volume, out, key = tmp_path / "volume", tmp_path / "out", ("-d", tmp_path / "key")
    (tmp_path / "key").write_text("secret")
    options = ("--size=1M", "--pbkdf-force-iterations=1000", "-c", "camellia-cbc-essiv:sha256")
    cli("format", "-q", *options, *key, volume)
    before, env = volume.read_bytes(), spoiling(cli, name)
    for arguments in (("export", volume, out), ("import", "-q", "-", volume)):
        result = cli(*arguments, *key, stdin=CLEAR, env=env, code=1)
        assert f"OpenSSL's {name} does not give the known answer" in result.err
    assert volume.read_bytes() == before and not out.exists()


def test_a_wrong_gcm_seals_no_key(cli, tmp_path):
    options = ("--size=1M", "--pbkdf-force-iterations=1000", tmp_path / "volume")
    result = cli("format", "-q", *options, stdin=b"x", env=spoiling(cli, "AES-256-GCM"), code=1)
    assert "does not give the known answer" in result.err
    assert not (tmp_path / "volume").exists()
