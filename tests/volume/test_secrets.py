# SPDX-License-Identifier: GPL-2.0-or-later
"""Secrets as people give them: pipes, key files and the terminal."""

import os
import signal
import subprocess

import pytest

from guests import build, shell
from tests.volume.support import FAST, MIB, noise, unexpected
from tests.volume.test_key_kinds import altered

NFC, NFD = "caf\u00e9 \ud55c", "cafe\u0301 \u1112\u1161\u11ab"


def test_one_passphrase_in_every_spelling(cli, blank, file):
    blank.format(key=NFD)
    for text in (NFC, NFD, f"{NFC}\n", f"{NFD}\r\n", f"\ufeff{NFD}\r\n"):
        cli("list-keys", blank.path, stdin=text.encode())
        cli("list-keys", blank.path, "-d", file("key", text))
    for text in (f"{NFC} ", f" {NFC}", f"{NFC}\0", NFC.upper()):
        assert blank.slot_of(text) is None
    assert "already enrolled" in blank.add(NFC, key=NFD, code=5).err


def test_passphrase_that_is_not_utf8_is_its_bytes(blank, file):
    blank.format(key=b"caf\xe9")
    assert blank.slot_of("", "-d", file("key", b"caf\xe9\n")) == 0
    assert blank.slot_of("café") is None


def test_key_file_is_its_exact_bytes(cli, blank, file):
    key = b"\xffab\0cd\nef\r\n"
    assert unexpected(blank("format", file("key", key), "--size", "1M", *FAST).err) == ""
    cli("list-keys", blank.path, "-d", "-", stdin=key)
    for part in (b"\xffab", b"\xffab\0cd", key[:-2], key + b"\0"):
        assert blank.slot_of("", "-d", file("part", part)) is None


def test_text_key_file_with_a_newline_warns_and_removal_sees_its_twin(volume, file):
    key = file("key", "two\n")
    assert "ends in a newline" in volume("add-key", key, *FAST).err
    assert volume.slot_of("two") is None
    volume.add("two")
    assert "still opens key slot 2" in volume("remove-key", key).err


def test_part_of_a_key_file(cli, volume, file):
    part = ("--keyfile-offset", 5000, "--keyfile-size", 3)
    content = noise(5000) + b"one" + noise(9)
    assert volume.slot_of("", "-d", file("key", content), *part) == 0
    cli("list-keys", volume.path, "-d", "-", *part, stdin=content)
    assert (
        "only 2 of the 3" in volume("list-keys", "-d", file("k", content[:5002]), *part, code=1).err
    )


def test_limits_refuse_and_never_cut(volume, file):
    volume.add("x" * 4096)
    assert volume.slot_of("x" * 4096 + "\r") == 1
    assert "longer than 4096" in volume("list-keys", keys=["x" * 4097], code=1).err
    largest = noise(8 * MIB)
    volume("add-key", file("largest", largest), *FAST)
    assert volume.slot_of("", "-d", file("changed", largest[:-1] + b"!")) is None
    assert "too long" in volume("list-keys", "-d", file("over", largest + b"!"), code=1).err


def test_empty_is_refused(volume, file):
    before = volume.digest()
    assert "empty" in volume.add("", code=1).err
    assert "empty" in volume.add("\ufeff", code=1).err
    assert "empty" in volume("add-key", file("empty", ""), code=1).err
    assert "no passphrase" in volume("add-key", code=1).err
    assert volume.digest() == before


@pytest.mark.parametrize("option", ["--key-file", "--share-file", "--volume-key-file"])
def test_fifo_waits_for_its_writer(cli, volume, tmp_path, option):
    content = {
        "--key-file": lambda: "one",
        "--share-file": lambda: volume("add-key", "--shares", "2/2", *FAST).out,
        "--volume-key-file": lambda: volume.unlocked()["volume_key"],
    }[option]()
    os.mkfifo(fifo := tmp_path / "fifo")
    command = [cli.path, "list-keys", volume.path, option, fifo, "--timeout", "100"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert b"waiting for a program to write" in process.stderr.readline()
        fifo.write_text(content)
    assert process.returncode == 0


def test_fifo_is_given_up_in_time(volume, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    assert "start the FIFO's writer" in volume("list-keys", "-d", fifo, "-t", 1, code=1).err


def test_piped_factor_is_read_once(cli, blank, file):
    factor = ("--factor-file", file("factor", "f"))
    blank.format(*factor)
    script = '"$0" change-key "$@" --factor-file <(printf f)'
    shell.run("bash", "-c", script, cli.path, blank.path, *FAST, stdin=b"one\ntwo\n")
    assert (blank.slot_of("two"), blank.slot_of("two", *factor)) == (None, 0)


def test_refused_key_file_gets_a_hint(cli, volume, file):
    luks = file("luks", bytes(4 * MIB))
    shell.run("cryptsetup", "luksFormat", "-q", "--type", "luks1", *FAST, luks, file("key", "one"))
    for device, text, hint in (
        (volume.path, "one \n", "trailing blanks"),
        (volume.path, "one\n\n", "trailing newline"),
        (luks, "one\n", "trailing newline"),
        (luks, "\ufeffone", "byte order mark"),
    ):
        assert hint in cli("open", "--test-passphrase", device, "-d", file("k", text), code=2).err
    assert "warning" not in volume("list-keys", "-d", file("k", "two\n"), code=2).err


def test_advice_names_the_option_of_the_key_that_is_missing(blank, file):
    assert blank("format", "--size", "1M", keys=[], code=1).err.endswith("use --key-file\n")
    volume, old = blank.format(), ("-d", file("old", "one"))
    assert volume("add-key", keys=[], code=1).err.endswith("use --key-file\n")
    for verb in (["add-key"], ["change-key"], ["to-luks", "--luks-header", f"{volume.path}.h"]):
        for keys in ([], ["x" * 5000]):
            assert volume(*verb, *old, keys=keys, code=1).err.endswith("use --new-keyfile\n")
    assert volume("add-key", "/dev/zero", code=1).err.endswith(" --new-keyfile-size\n")
    assert "--key" not in volume("list-keys", "--factor-file", "/dev/zero", code=1).err
    assert "--new-keyfile-size" in volume("add-key", old[1], "--keyfile-size", 2, code=1).err


def test_idle_options_are_named(volume, file):
    program = file("program", "#!/bin/sh\necho one\n", 0o700)
    plain = ("--type", "plain", "-c", "aes-xts-plain64", "--volume-key-file", file("k", noise(32)))
    for verb, idle, *args in (
        ("list-keys", "--keyfile-offset=1", "--key-command", program),
        ("list-keys", "--tries=2", "-d", file("key", "one")),
        ("add-key", "--new-keyfile-offset=1", "--recovery", *FAST),
        ("uuid", "--key-slot=1"),
        ("dump", "--hash=sha256", *plain),
    ):
        assert f"{idle.partition('=')[0]} has no effect" in volume(verb, idle, *args).err
    assert "does not apply" in volume("dump", "--keyfile-offset=1", *plain, code=1).err


def test_slow_writer_of_a_pipe_is_waited_for(cli, volume):
    script = '"$0" list-keys "$1" -d <(sleep 1; printf one)'
    subprocess.run(["bash", "-c", script, cli.path, volume.path], check=True, timeout=120)


def test_new_key_on_standard_input_with_the_old_in_a_file(cli, volume, file):
    cli("add-key", volume.path, "-", "-d", file("old", "one"), *FAST, stdin=b"a\nb")
    assert volume.slot_of("", "-d", file("new", "a\nb")) == 1
    both = cli("add-key", volume.path, "-", "-d", "-", stdin=b"one", code=1)
    assert "only one key" in both.err


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_dumped_volume_key_stays_out_of_the_heap(tmp_path, file, form):
    """Not under the sanitizers, which have a heap of their own."""
    programs, path, key = build.userspace(), tmp_path / "volume", noise(32)
    options = ["--size", "1M", "--label", "x" * 64, "--volume-key-file", file("key", key), *FAST]
    shell.run(programs / "bcryptsetup", "format", path, *options, stdin=b"one\n")
    env = {"LD_PRELOAD": programs / "heaptrap.so", "HEAPTRAP_FILE": tmp_path / "heap"}
    command = [programs / "bcryptsetup", "dump", path, "--dump-volume-key", *form]
    assert key.hex() in shell.run(*command, stdin=b"one\n", env=env).out
    heap = (tmp_path / "heap").read_bytes()
    assert b"x" * 32 in heap and key[16:] not in heap and key[16:].hex().encode() not in heap


@pytest.mark.parametrize(("slips", "code"), [(0, 0), (2, 0), (3, 2)])
def test_enrolling_asks_twice_without_echo_and_again_after_a_slip(terminal, blank, slips, code):
    session = terminal("format", blank.path, "--size", "1M", *FAST)
    for again in ["hunter3", "", "hunter4"][:slips] + ["hunter2"] * (code == 0):
        session.answer("New passphrase", "hunter2")
        session.answer("same passphrase again", again)
    session.expect("\n")
    assert session.finish() == code
    assert "hunter" not in session.seen and session.echoes()
    assert blank.path.exists() == (code == 0)
    assert code or blank.slot_of("hunter2") == 0


@pytest.mark.parametrize(("tries", "code"), [(2, 2), (3, 0)])
def test_tries(terminal, volume, tries, code):
    session = terminal("list-keys", volume.path, "--tries", tries)
    for reply in ["", "wrong", "one"][:tries]:
        session.answer("Passphrase for", reply)
    session.expect("keyboard layout" if code else "SLOT")
    assert session.finish() == code
    assert session.seen.count("keyboard layout") == bool(code)


def test_the_last_try_on_a_tcrypt_volume_names_the_keyboard_too(terminal, volume):
    quick = ("--type", "tcrypt", "--hash", "sha256", "--veracrypt-pim", 1, "--tries", 1)
    session = terminal("dump", volume.path, *quick)
    session.answer("Passphrase for", "wrong")
    session.expect("keyboard layout")
    assert session.finish() == 2


def test_ctrl_c_restores_echo(terminal, volume):
    session = terminal("list-keys", volume.path)
    session.expect("Passphrase for")
    assert not session.echoes()
    os.write(session.master, b"on\x03")
    assert session.finish() == -signal.SIGINT and session.echoes()


def test_timeout_restores_echo(terminal, volume):
    session = terminal("list-keys", volume.path, "--timeout", 1)
    session.expect("in time")
    assert session.finish() == 1 and session.echoes()


def test_waiting_prompt_holds_nobody_up_and_loses_no_change(terminal, volume):
    session = terminal("add-key", volume.path, *FAST)
    session.answer("existing passphrase", "one")
    session.answer("New passphrase", "slow")
    volume.add("quick")
    session.answer("again", "slow")
    assert session.finish() == 0
    assert (volume.slot_of("quick"), volume.slot_of("slow")) == (1, 2)


def test_key_removed_during_a_prompt_can_change_nothing(terminal, volume):
    volume.add("two")
    session = terminal("add-key", volume.path, *FAST)
    session.answer("existing passphrase", "two")
    session.answer("New passphrase", "back door")
    volume("kill-slot", 1)
    session.answer("again", "back door")
    assert session.finish() == 2 and volume.slot_of("back door") is None


def test_mistyped_share_is_asked_for_again(terminal, volume):
    shares = volume("add-key", "--shares", "2/3", *FAST).out.split()
    session = terminal("list-keys", volume.path)
    session.answer("Passphrase for", shares[2])
    session.answer("Share 2 of 2", shares[0][:-1])
    session.expect("typo")
    session.answer("Share 2 of 2", shares[0])
    assert session.finish() == 0


def test_one_more_share_is_asked_for_if_the_first_do_not_open(terminal, volume):
    shares = volume("add-key", "--shares", "2/3", *FAST).out.split()
    session = terminal("list-keys", volume.path)
    session.answer("Passphrase for", altered(shares[2]))
    session.answer("Share 2 of 2", shares[0])
    session.answer("One more share", shares[1])
    session.expect("share 1, as entered, was altered")
    assert session.finish() == 0


@pytest.mark.parametrize(("reply", "code", "state"), [("yes", 1, "live"), ("YES", 0, "erased")])
def test_erase_wants_yes_in_capitals(terminal, volume, reply, code, state):
    session = terminal("erase", volume.path)
    session.answer("Type YES", reply)
    assert (session.finish(), volume.json("dump")["state"]) == (code, state)


def test_resize_that_waited_at_the_prompt_acts_on_nothing_stale(terminal, volume):
    session = terminal("resize", volume.path, "--size", "4M")
    session.expect("Passphrase for")
    volume.grow(8 * MIB)
    before = volume.path.read_bytes()[6 * MIB :]
    session.answer("", "one")
    assert session.finish() == 0
    assert volume.path.read_bytes()[8 * MIB :] == before[2 * MIB :]
