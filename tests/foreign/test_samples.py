# SPDX-License-Identifier: GPL-2.0-or-later
"""Volumes made by Windows, macOS and old TrueCrypt: the samples in cryptsetup's source."""

import configparser
import json
import re

import pytest

from guests import cryptsetup, debian, shell
from tests.target.crypt_name import TO_US

KINDS = ("bitlk", "fvault2", "tcrypt")
OUTER, HIDDEN, MAC = "a" * 12, "b" * 12, "heslo123"
# Reading all of each would take most of the tests' time. BitLocker's metadata starts at 33 MiB.
DIGEST = """
    digest() {
        blockdev --getsize64 --getro $1
        head -c 1M $1 | cksum
        [ $(blockdev --getsz $1) -lt 81920 ] || dd if=$1 bs=1M skip=33 count=2 status=none | cksum
    }
"""
NOTHING_LEFT = "shopt -s nullglob; echo /sys/block/dm-* /sys/block/loop*/loop /dev/mapper/[!c]*"


@pytest.fixture(scope="session")
def samples():
    """Unpacked in the cache, where a guest can see them. The files are sparse."""
    archives = [cryptsetup.source() / f"tests/{kind}-images.tar.xz" for kind in KINDS]

    def unpack(folder):
        folder.mkdir()
        for archive in archives:
            shell.run("tar", "-xSf", archive, "--no-same-owner", "-C", folder)

    key = shell.run("cksum", *archives).out
    return debian.once(debian.CACHE / f"samples-{debian.host_release()}", key, unpack)


def bitlocker(samples, name):
    facts = configparser.ConfigParser()
    facts.read(samples / "bitlk-images/images.conf")
    return samples / f"bitlk-images/bitlk-{name}.img", facts[f"bitlk-{name}"]


def compare(guest, image, options, secret, hint=""):
    """Both read the same from a sample, and closing leaves nothing. Gives our status."""
    status = guest.run(
        f"""{DIGEST}
        echo '{secret}' | cryptsetup open -r {options} {hint} {image} v
        digest /dev/mapper/v >theirs; cryptsetup close v
        echo '{secret}' | bcryptsetup open -r {options} {image} v
        digest /dev/mapper/v | cmp - theirs; bcryptsetup status --json v; bcryptsetup close v
        """
    )
    assert status.err == "" and guest.run(NOTHING_LEFT).out.split() == []
    return json.loads(status.out)


@pytest.mark.parametrize("name", ["aes-xts-128", "aes-cbc-128-4k", "aes-cbc-elephant-256"])
def test_bitlocker_reads_as_under_cryptsetup(native, samples, name):
    image, facts = bitlocker(samples, name)
    status = compare(native, image, "--type bitlk", facts["PW"])
    expected = {"type": "bitlk", "uuid": facts["GUID"], "cipher": facts["CIPHER"]}
    assert status.items() >= expected.items() and status["device"] == str(image)


def test_bitlocker_is_written_and_keeps_its_metadata(native, samples):
    image, facts = bitlocker(samples, "togo-aes-xts-128")
    native.run(
        f"""
        cp --sparse=always {image} vol; printf {facts["PW"]} >key; head -c 1M /dev/urandom >data
        echo "v $PWD/vol $PWD/key bitlk" >tab; export BCRYPTTAB=tab
        bcryptsetup check-tab; bcryptsetup attach v; bcryptsetup attach v; cat data >/dev/mapper/v
        dd if=/dev/zero of=/dev/mapper/v bs=1M seek=32 count=68 status=none; bcryptsetup detach v
        cryptsetup bitlkOpen -d key vol v; cmp -n 1M data /dev/mapper/v
        """
    )


def test_each_kind_of_bitlocker_key_and_its_dump(cli, samples):
    image, facts = bitlocker(samples, "aes-xts-128-startup-key")
    test = ("bitlkOpen", "--test-passphrase", image)
    cli(*test, stdin=facts["RP"].encode())
    cli(*test, "-d", next(image.parent.glob("4381*.BEK")))
    assert "no BitLocker key" in cli(*test, stdin=b"wrong\n", code=2).err

    theirs = shell.run("cryptsetup", "bitlkDump", image).out
    report = json.loads(cli("bitlkDump", "--json", image).out)
    assert report["label"] == re.search(r"Description:\s+(.*)", theirs)[1]
    assert (report["uuid"], report["key_bits"]) == (facts["GUID"], 256)


def test_what_bitlocker_cannot_do_is_refused_by_name(cli, samples, tmp_path):
    image, _ = bitlocker(samples, "aes-xts-128")
    for command in (("export", image, "-"), ("adopt", image, "--header", tmp_path / "new")):
        assert "BitLocker volume, which only the kernel" in cli(*command, "-M", "bitlk", code=4).err
    assert "bcryptsetup open --type bitlk" in cli("dump", image, code=4).err
    for other in ("fvault2", "luks"):
        assert "it is a BitLocker volume" in cli("dump", "-M", other, image, code=4).err
    assert "does not apply" in cli("bitlkOpen", image, "--volume-key-file", image, code=1).err
    assert "given twice" in cli("bitlkOpen", image, "--type", "luks", code=1).err


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("bitlk-images/bitlk-aes-xts-128-eow.img", "-M bitlk", "only used space"),
        (
            "tcrypt-images/tc_2-ripemd160-cbc-aes-twofish",
            "-M tcrypt -h ripemd160 -c twofish",
            "legacy mode",
        ),
    ],
)
def test_what_libcryptsetup_cannot_map_leaves_nothing(native, samples, name, options, words):
    secret = b"anaconda" if "bitlk" in name else OUTER.encode()
    error = native.run(f"bcryptsetup open -r {options} {samples / name} v", stdin=secret, code=4)
    assert words in error.err and native.run(NOTHING_LEFT).out.split() == []


def test_our_module_serves_them_where_it_holds_the_name(native, samples):
    image, facts = bitlocker(samples, "aes-xts-128")
    cascade = samples / "tcrypt-images/tc_5-sha512-xts-aes-twofish"
    out = native.run(
        f"""
        {TO_US}
        echo {facts["PW"]} | bcryptsetup bitlkOpen -r {image} windows
        echo {OUTER} | bcryptsetup tcryptOpen -r -h sha512 -c twofish {cascade} cascade
        blkid -p -o value -s UUID /dev/mapper/{{windows,cascade}} | xargs; bcryptsetup list --json
        """
    ).out
    uuids, listing = out.split("\n", 1)
    assert uuids == f"{facts['UUID']} DEAD-BABE"
    assert [row["module"] for row in json.loads(listing)] == ["dm-bcrypt"] * 2


def test_filevault_is_served_by_our_own_target(native, samples):
    image = samples / "fvault2-images/small"
    status = compare(native, image, "--type fvault2", MAC)
    assert (status["backend"], status["type"]) == ("bcrypt", "fvault2")
    native.run(
        f"""
        printf {MAC} >key; bcryptsetup fvault2Open -r -d key {image} v
        bcryptsetup suspend v; bcryptsetup resume -d key v
        blkid -p /dev/mapper/v | grep hfsplus; bcryptsetup fvault2Close v
        """
    )
    native.run(f"bcryptsetup fvault2Open --test-passphrase {image}", stdin=b"wrong", code=2)


@pytest.mark.parametrize(
    ("name", "cipher"),
    [
        ("tc_1-sha1-cbc-cast5", "cast5-cbc-tcw"),
        ("tc_2-ripemd160-cbc-aes-hidden", "aes-cbc-tcw"),
        ("tc_2-ripemd160-lrw-serpent-aes", "aes-serpent-lrw-benbi"),
        ("tc_3-ripemd160-xts-aes", "aes-xts-plain64"),
        ("tc_3-sha512-xts-aes-hidden", "aes-xts-plain64"),
        ("tc_5-sha512-xts-serpent-twofish-aes-hidden", "aes-twofish-serpent-xts-plain64"),
    ],
)
def test_old_truecrypt_and_cascades(native, samples, name, cipher):
    image, hidden = samples / "tcrypt-images" / name, name.endswith("hidden")
    options = f"--type tcrypt -h {name.split('-')[1]} -c {cipher.split('-')[0]}"
    options += " --tcrypt-hidden" * hidden
    secret = HIDDEN if hidden else OUTER
    status = compare(native, image, options, secret, "--disable-veracrypt")
    dump = native.run(f"bcryptsetup dump --json {options} {image}", stdin=secret.encode())
    for field in ("cipher", "key_bits", "data_offset_bytes"):
        assert json.loads(dump.out)[field] == status[field]
    assert status["cipher"] == cipher


@pytest.mark.slow
def test_every_sample_reads_whole_on_our_module(native, samples):
    native.run(TO_US)
    for image in sorted(samples.glob("bitlk-images/*.img")):
        _, facts = bitlocker(samples, image.stem.removeprefix("bitlk-"))
        if facts["SHA256SUM"]:
            script = f"bcryptsetup bitlkOpen -r {image} v; sha256sum /dev/mapper/v"
            read = native.run(f"{script}; bcryptsetup close v", stdin=facts["RP"].encode())
            assert read.out.split()[0] == facts["SHA256SUM"], image
    for image in sorted(samples.glob("tcrypt-images/tc_*")):
        _, hash, mode, *ciphers = image.name.removesuffix("-hidden").split("-")
        if mode == "cbc" and (len(ciphers) > 1 or ciphers == ["blowfish"]):
            continue
        script = f"""
            bcryptsetup tcryptOpen -r -h {hash} {image} v
            blkid -p -o value -s UUID /dev/mapper/v; bcryptsetup close v
        """
        assert native.run(script, stdin=OUTER.encode()).out == "DEAD-BABE\n", image
