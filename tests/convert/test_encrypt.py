# SPDX-License-Identifier: GPL-2.0-or-later
"""`encrypt` and `decrypt` on files."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from guests.shell import run
from tests.convert.support import SIZE, XTS, Subject, cleartext
from tests.volume.support import FAST, MIB, noise, read


@pytest.mark.parametrize("detached", [False, True], ids=["attached", "detached"])
@pytest.mark.parametrize("size", [512, MIB + 512, 2 * MIB, 2 * MIB + 512, 23 * MIB + 1024])
def test_there_and_back(cli, memory, size, detached):
    subject = Subject(cli, memory, cleartext(size), detached).encrypt()
    stored = subject.path.read_bytes()
    assert len(stored) == (size if detached else -(-size // MIB) * MIB + 4 * MIB)
    assert subject.export() == subject.clear and subject.health() == ["good"] * 4
    everything = stored + (subject.header.read_bytes() if detached else b"")
    assert not any(subject.clear[at : at + 16] in everything for at in (0, size // 2, size - 16))
    assert b"dmbcrypt length" not in everything
    subject("decrypt", "-q")
    assert subject.path.read_bytes() == subject.clear
    subject("export", "-", code=4)


def test_a_second_run_changes_nothing(volume):
    before = volume.digest()
    assert "encrypted already" in volume("encrypt", "-q", keys=[]).err
    assert volume.json("encrypt", "-q")["changed"] is False
    assert "leave --header out" in volume("encrypt", "-q", "--header", "new", code=5).err
    assert volume.digest() == before


def test_a_finished_header_is_not_taken_for_that_of_other_cleartext(cli, memory):
    subject = Subject(cli, memory, detached=True).encrypt()
    assert "encrypted already" in subject("encrypt", "-q").err
    subject.path.write_bytes(subject.clear)
    assert "another volume" in subject("encrypt", "-q", "--force", code=5).err


def test_the_header_that_decrypt_has_erased_can_be_used_again(cli, memory):
    subject = Subject(cli, memory, detached=True).encrypt()
    subject("decrypt", "-q")
    assert subject.encrypt().export() == subject.clear


@pytest.mark.parametrize("verb", ["encrypt", "reencrypt", "decrypt"])
def test_resuming_on_another_device_is_refused(cli, memory, verb):
    subject = Subject(cli, memory, detached=True)
    options = FAST if verb == "encrypt" else ()
    if verb != "encrypt":
        subject.encrypt()
    subject.interrupt(verb, *options)
    right = subject.path.read_bytes()
    for wrong in (subject.clear, noise(SIZE)):
        subject.path.write_bytes(wrong)
        assert "may not be its header" in subject(verb, "-q", code=5).err
        assert subject.path.read_bytes() == wrong
    subject.path.write_bytes(right)
    subject(verb, "-q")


@pytest.mark.parametrize("verb", ["reencrypt", "decrypt"])
def test_another_volumes_header_is_refused_even_if_the_data_is_random(cli, memory, verb):
    subject = Subject(cli, memory, noise(MIB), detached=True).encrypt()
    subject("reencrypt", "-q")
    right = subject.path.read_bytes()
    subject.path.write_bytes(wrong := noise(MIB, seed=1))
    assert "may be another volume's" in subject(verb, "-q", code=5).err
    assert subject.path.read_bytes() == wrong
    subject.path.write_bytes(right)
    subject(verb, "-q")


@pytest.mark.parametrize("verb", ["encrypt", "reencrypt", "decrypt"])
def test_an_older_copy_of_the_header_or_the_data_is_refused(cli, memory, verb):
    subject = Subject(cli, memory, noise(SIZE), detached=True)
    if verb != "encrypt":
        subject.encrypt()
    subject.interrupt(verb, *(FAST if verb == "encrypt" else ()))
    older = {path: path.read_bytes() for path in (subject.path, subject.header)}
    done = subject.progress()["done_bytes"]
    subject.interrupt(verb, past=done)
    for path, old in older.items():
        newer = path.read_bytes()
        path.write_bytes(old)
        for command in ((verb, "-q"), ("export", "-")):
            assert "an older copy" in subject(*command, code=5).err
        path.write_bytes(newer)
    subject.fill(subject.clear)
    subject(verb, "-q")


def test_a_header_that_is_moved_away_meanwhile_is_put_back(cli, memory):
    subject = Subject(cli, memory, detached=True)
    process = subject.start("encrypt", *FAST)
    subject.header.unlink()
    assert b"has been put back" in process.communicate()[1] and process.returncode == 5
    assert subject.encrypt().export() == subject.clear


def test_a_file_that_is_cut_meanwhile_is_no_success(volume):
    process = volume.start("decrypt")
    process.send_signal(signal.SIGSTOP)
    os.truncate(volume.path, 6 * MIB)
    process.send_signal(signal.SIGCONT)
    assert b"was cut short" in process.communicate()[1] and process.returncode == 4


def test_a_file_that_grows_during_the_prompt_is_refused(plain):
    command = [plain.cli.path, *plain.command("encrypt", "-q", "--debug", *FAST)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    assert any(b"asking" in line for line in process.stderr)
    plain.grow(8 * MIB)
    assert b"has just changed" in process.communicate(b"one\n")[1]
    assert plain.path.read_bytes() == plain.clear + bytes(8 * MIB)


@pytest.mark.parametrize("start", [b"a tar file " * 400, None], ids=["data", "swap"])
def test_cleartext_over_an_earlier_volume_is_not_called_encrypted(volume, start):
    volume.write(0, start or bytes(4096))
    if not start:
        assert "encrypted already" in volume("encrypt", "-q").err
        run("mkswap", volume.path)
    volume.clear = volume.path.read_bytes()
    assert "bands of an earlier volume" in volume("encrypt", "-q", code=5).err
    assert volume.encrypt("--force").export()[:MIB] == volume.clear[:MIB]


@pytest.mark.parametrize("covered", [False, True])
def test_a_device_that_was_reused_after_a_cut_is_left_alone(plain, covered):
    bad = f"{MIB} {MIB + 1}" if covered else "0 1"
    run("mkswap", plain.path)
    plain("encrypt", "-q", *FAST, env=plain.trap(bad_write=bad), code=1)
    if covered:
        plain.write(MIB, read(plain.path, 9 * MIB, 512))
        run("mkswap", "-f", plain.path, 4096)
    else:
        plain.write(0, bytes(4096))
        run("cryptsetup", "luksFormat", "-q", "--type=luks1", *FAST, plain.path, stdin=b"luks")
    before = plain.digest()
    assert ("reused" if covered else "LUKS") in plain("encrypt", "-q", code=5).err
    assert plain.digest() == before


def test_a_bad_sector_where_a_band_would_be_is_named_too(plain):
    trap = plain.trap(bad_read=f"{4 * MIB + 512} {4 * MIB + 513}")
    assert f"at byte {4 * MIB + 512};" in plain("encrypt", "-q", env=trap, code=1).err


def test_a_file_of_any_length_is_padded_to_a_sector(cli, memory):
    subject = Subject(cli, memory, b"text" * 1000)
    assert "zeros are added" in subject("encrypt", "-q", *FAST).err
    assert subject.export() == subject.clear + bytes(96)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ((), 1, "give -q"),
        (("-q", "--max-rate", "100"), 1, "at least 64K"),
        (("-q", "--max-rate", "fast"), 1, "such as 50M"),
        (("-q", "-c", "serpent-xts-plain64"), 1, "choose another --cipher"),
        (("-q", "--header", "data"), 1, "its own --header"),
        (("-q", "--key-file", "data"), 1, "which this would destroy"),
        (("-q", "--header", "missing/header"), 1, "cannot create"),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(plain, options, code, message):
    assert message in plain("encrypt", *FAST, *options, code=code).err
    assert plain.path.read_bytes() == plain.clear


def test_a_header_never_overwrites_another_file(plain):
    plain.header = plain.path.with_name("thesis")
    plain.header.write_text("chapter 1")
    assert "name a new file" in plain("encrypt", "-q", *FAST, code=5).err
    assert plain.header.read_text() == "chapter 1"


def test_a_file_that_another_program_writes_to_is_refused(plain):
    with plain.path.open("r+b"):
        assert "open for writing in another program" in plain("encrypt", "-q", code=5).err
    with plain.path.open("rb"):
        plain.encrypt()


def test_luks_is_not_encrypted_twice(plain):
    assert "convert --to bcrypt" in plain.make_luks()("encrypt", "-q", code=5).err


def test_a_volume_inside_a_volume_is_not_decrypted_in_place(volume, cli, memory):
    inner = memory / "inner"
    cli("format", inner, "--size", "1M", *FAST, stdin=b"other\n")
    volume.fill(inner.read_bytes())
    assert "another dm-bcrypt volume" in volume("decrypt", "-q", code=1).err


def test_sectors_larger_than_the_file_systems_blocks_are_refused(plain):
    run("mkfs.ext4", "-qF", "-b", "1024", plain.path)
    assert "would not mount" in plain("encrypt", "-q", "--sector-size", 4096, code=1).err
    plain.encrypt()
    assert "would not mount" in plain("reencrypt", "-q", "--sector-size", 4096, code=1).err


def test_data_that_is_its_own_sample_is_sampled_elsewhere(cli, memory):
    """With the key, one can make a sector whose last block is the same in both forms."""
    key = noise(32)
    (memory / "key").write_bytes(key)
    decrypt = Cipher(algorithms.AES(key), modes.ECB()).decryptor().update
    last = b"its own sample!!"
    before_last = bytes(a ^ b for a, b in zip(decrypt(last), last, strict=True))
    stored = noise(480) + before_last + last
    clear = Cipher(algorithms.AES(key), modes.CBC(bytes(16))).decryptor().update(stored)
    assert clear.endswith(last)
    subject = Subject(cli, memory, clear + noise(4096 - 512), detached=True)
    options = ("-q", *FAST, "-c", "aes-cbc-plain64", "--volume-key-file", "key")
    subject("encrypt", *options, env=subject.trap(bad_write="0 512"), code=1)
    assert subject.export() == subject.clear
    subject("encrypt", *options)
    assert subject.path.read_bytes().startswith(stored)


@pytest.mark.parametrize("verb", ["reencrypt", "decrypt"])
def test_holes_stay_only_if_that_is_asked_for(cli, memory, verb):
    """Without --sparse, even what was never written reads the same afterwards."""
    subject = Subject(cli, memory, cleartext(MIB))
    subject.path.unlink()
    subject.format("--sparse", size="32M").fill(subject.clear)
    whole, copy = subject.export(), memory / "copy"
    run("cp", "--sparse=always", subject.path, copy)
    result = subject.export if verb == "reencrypt" else subject.path.read_bytes
    subject(verb, "-q")
    assert result() == whole
    copy.rename(subject.path)
    subject(verb, "-q", "--sparse")
    assert subject.path.stat().st_blocks * 512 <= 5 * MIB
    assert result()[:MIB] == subject.clear and len(result()) == 32 * MIB


def test_a_sparse_file_that_would_fill_its_disk_is_refused(plain):
    os.truncate(plain.path, shutil.disk_usage(plain.path).total * 2 // MIB * MIB)
    assert "is sparse, and would take" in plain("encrypt", "-q", code=1).err
    assert plain.path.stat().st_blocks * 512 < 2 * SIZE


def test_data_far_from_the_start_and_a_file_that_has_grown(cli, memory):
    subject = Subject(cli, memory, cleartext(8 * MIB))
    subject.path.unlink()
    subject.format("--offset", "5M", "-c", XTS, size="8M").fill(subject.clear)
    subject.grow(3 * MIB + 100)
    subject.interrupt("decrypt")
    assert subject.health() == ["unused", "unused", "good", "good"]
    subject("decrypt", "-q")
    assert subject.path.read_bytes() == subject.clear


def test_an_ordinary_user_needs_no_help(native):
    script = f"""
        head -c 3M /dev/urandom | tee file | sha256sum; printf secret >key; chmod 600 key
        bcryptsetup encrypt file -q -d key {" ".join(FAST)}
        bcryptsetup reencrypt file -q -d key
        bcryptsetup convert file --to luks2 -q -d key {" ".join(FAST)}
        bcryptsetup convert file --to bcrypt -q -d key {" ".join(FAST)}
        bcryptsetup decrypt file -q -d key; sha256sum <file
    """
    before, after = native.run(script, user="nobody").out.splitlines()
    assert before == after


def test_memory_does_not_grow_with_the_volume(quick_cli, memory):
    subject = Subject(quick_cli, memory, b"")
    os.truncate(subject.path, 400 * MIB)
    (memory / "key").write_text("secret")
    for command in (("encrypt", *FAST), ("reencrypt",), ("decrypt",)):
        arguments = subject.command(*command, "-q", "-d", memory / "key", "--json")
        timed = ["/usr/bin/time", "-f", "%M", quick_cli.path, *arguments]
        result = subprocess.run(timed, capture_output=True, check=True, text=True)
        assert json.loads(result.stdout)["size_bytes"] == 400 * MIB
        assert int(result.stderr.split()[-1]) < 128 * 1024
