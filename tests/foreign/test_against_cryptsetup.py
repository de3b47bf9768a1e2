# SPDX-License-Identifier: GPL-2.0-or-later
"""Other systems' volumes on dm-bcrypt, with cryptsetup and dm-crypt as the oracle."""

import json
from pathlib import Path

import pytest
from foreign_volumes import DATA, veracrypt

FAST = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000"
SETUP = """
    modprobe dm-crypt; printf secret >key; head -c 100 /dev/urandom >long; truncate -s 4M vol
"""
TCPLAY = f"""{SETUP}
    create() {{
        disk=$(losetup -f --show vol)
        python3 {Path(__file__).with_name("answer.py")} $1 y -- tcplay -c -d $disk -z -w "${{@:2}}"
        losetup -d $disk
    }}
"""


def compare(guest, options, secret="secret", hint="", backend="bcrypt"):
    """Under the same options, each reads what the other wrote, over the same range.

    A `hint` is for cryptsetup alone: it spares it the slow search for a tcrypt volume's cipher.
    """
    status = guest.run(
        f"""
        unlock() {{ printf '{secret}\\n' | $1 open -q vol v {options} $2; }}
        fill() {{
            head -c $(blockdev --getsize64 /dev/mapper/v) /dev/urandom >data
            dd if=data of=/dev/mapper/v bs=1M conv=fsync status=none
        }}
        unlock cryptsetup "{hint}" >&2; fill; cryptsetup close v
        unlock bcryptsetup; cmp data /dev/mapper/v; fill
        bcryptsetup status --json v; bcryptsetup close v
        unlock cryptsetup "{hint}" >&2; cmp data /dev/mapper/v; cryptsetup close v
        """
    )
    assert json.loads(status.out)["backend"] == backend


@pytest.mark.parametrize(
    "options",
    [
        "--type luks1 -c aes-cbc-essiv:sha256",
        "--type luks1 -c serpent-xts-plain64",
        "--type luks2 --sector-size 512",
        "--type luks2 --sector-size 4096 -c aes-cbc-essiv:sha256",
        "--type luks2 -c xchacha12,aes-adiantum-plain64 -s 256",
        "--type luks2 --header h",
    ],
)
def test_luks(native, options):
    native.run(f"{SETUP} cryptsetup luksFormat -q vol -d key --offset 4096 {FAST} {options}")
    compare(native, "--header h" if "--header" in options else "")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-c aes-cbc-plain -s 128 -h ripemd160",
        "-c aes-xts-plain64 -s 512 -h sha1 --offset 3 --skip 4294967290 --size 1000",
        "-c blowfish -h md5:8 -s 128",
        "-c aes-xts-plain64 -h sha256 --sector-size 4096 --iv-large-sectors --skip 16",
        "-h plain",
        "-h sha256 -d -",
        "-h sha256 -d long --keyfile-offset 7",
    ],
)
def test_plain(native, options):
    native.run(SETUP)
    # Our defaults are cryptsetup 2.6's, which later versions must be told.
    defaults = {"-c": "aes-cbc-essiv:sha256", "-h": "ripemd160"}
    hint = " ".join(f"{name} {value}" for name, value in defaults.items() if name not in options)
    compare(native, f"--type plain {options}", hint=hint)


def test_truecrypt_with_key_files_and_a_hidden_volume(native):
    native.run(
        f"""{TCPLAY}
        head -c 1100000 /dev/urandom >huge
        create "outer outer inner inner 1M" -g -a SHA512 -b AES-256-XTS -k long -k huge \
            -x whirlpool -y SERPENT-256-XTS
        """
    )
    compare(native, "--type tcrypt -d long -d huge", "outer", "-h sha512 -c aes")
    compare(native, "--type tcrypt --tcrypt-hidden", "inner", "-h whirlpool -c serpent")
    compare(
        native, "--type tcrypt --tcrypt-hidden --tcrypt-backup", "inner", "-h whirlpool -c serpent"
    )


def test_truecrypt_with_ripemd_and_twofish(native):
    native.run(f'{TCPLAY} create "secret secret" -a RIPEMD160 -b TWOFISH-256-XTS')
    compare(native, "--type tcrypt", hint="-h ripemd160 -c twofish")


def test_a_cascade_with_a_key_file(native):
    native.run(f'{TCPLAY} create "secret secret" -a SHA512 -b TWOFISH-256-XTS,AES-256-XTS -k long')
    compare(native, "--type tcrypt -h sha512 -c twofish -d long", backend="crypt")
    command = "echo secret | bcryptsetup export --type tcrypt -h sha512 -c twofish vol -"
    assert "cipher cascade" in native.run(f"{command} -d long", code=4).err
    native.run(f"{command} --veracrypt-pim 1", code=2)


@pytest.mark.parametrize(
    "options",
    [
        "--integrity hmac-sha256",
        "--integrity aead -c aes-gcm-random -s 256 --sector-size 512",
        "--integrity poly1305 -c chacha20-random",
    ],
)
def test_luks2_with_integrity(native, options):
    native.run(f"{SETUP} cryptsetup luksFormat -q vol -d key --offset 4096 {FAST} {options}")
    compare(native, "", backend="crypt")


@pytest.mark.parametrize(
    ("lines", "options"),
    [(1, "-s 128"), (64, "--offset 8 -h sha512"), (65, "--offset 8 --skip 3"), (65, "-c serpent")],
)
def test_loop_aes(native, lines, options):
    native.run(f"{SETUP} head -c {45 * lines} /dev/urandom | base64 -w 60 >keys")
    compare(native, f"--type loopaes -d keys {options}", backend="crypt")


def test_veracrypt_with_a_pim_and_a_long_passphrase(native):
    native.run(f"{SETUP} cat >vol", stdin=veracrypt(b"x" * 100, "sha256", 2))
    options = "--type tcrypt --veracrypt-pim 2 -h sha256"
    script = f"echo {'x' * 100} | cryptsetup open {options} vol v; cat /dev/mapper/v"
    assert native.run(f"{script}; cryptsetup close v").raw == DATA
    compare(native, options, "x" * 100)


@pytest.mark.guests("native", "6.12")
def test_luks_mounts_suspends_and_resumes(guest):
    guest.run(
        f"""{SETUP}
        truncate -s 12M vol; mkdir tree mnt; echo hello >tree/note
        cryptsetup luksFormat -q vol -d key --offset 4096 {FAST}
        cryptsetup open vol v -d key --allow-discards --persistent
        mkfs.ext4 -q -d tree /dev/mapper/v; cryptsetup close v
        bcryptsetup mount -d key vol mnt; grep hello mnt/note
        dmsetup table --target bcrypt | grep allow_discards
        bcryptsetup suspend vol; bcryptsetup resume -d key vol
        echo again >mnt/note; bcryptsetup umount mnt
        cryptsetup open vol v -d key; mount /dev/mapper/v mnt; grep again mnt/note
        """
    )


def test_a_plain_volume_resumes_under_its_own_key_alone(native):
    resume = "bcryptsetup resume v --type plain -d long"
    native.run(f"{SETUP} bcryptsetup open vol v --type plain -d long; bcryptsetup suspend v")
    native.run(f"{resume} --keyfile-offset 1", code=2)
    native.run(f"{resume}; cksum /dev/mapper/v")


def test_an_ordinary_user_reads_luks_from_a_block_device(native):
    (disk,) = native.ram_disks(1, 4)
    native.run(
        f"""{SETUP}
        cryptsetup luksFormat -q {disk} -d key --offset 4096 {FAST}
        cryptsetup open {disk} v -d key; cat /dev/mapper/v >data; cryptsetup close v
        mknod -m 644 /dev/readable b $(stat -c '%Hr %Lr' {disk})
        """
    )
    try:
        exported = native.run("echo secret | bcryptsetup export /dev/readable -", user=True)
    finally:
        native.run("rm /dev/readable")
    assert exported.raw == native.run("cat data").raw


@pytest.mark.parametrize("options", ["", "-c aes-xts-plain64 --sector-size 4096", "--header ours"])
def test_cryptsetup_opens_our_volume_through_to_luks(native, options):
    header = options if "--header" in options else ""
    native.run(
        f"""{SETUP}
        rm vol; head -c 4M /dev/urandom >data
        bcryptsetup format -q vol --size 4M -d key {FAST} {options}
        bcryptsetup import -q -d key data vol {header}
        bcryptsetup to-luks vol -d key --luks-header h --new-keyfile long {FAST} {header}
        cryptsetup open vol v --header h -d long
        [[ $(cryptsetup --version) != *' 2.6.'* ]] ||
            cryptsetup resize v --header h -d long --size 8192
        cmp data /dev/mapper/v
        dd if=/dev/zero of=/dev/mapper/v bs=1M count=4 conv=fsync; cryptsetup close v
        bcryptsetup check vol {header}
        bcryptsetup export -d key vol - {header} | cmp - <(head -c 4M /dev/zero)
        """
    )
