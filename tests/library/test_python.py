# SPDX-License-Identifier: GPL-2.0-or-later
"""The Python package: that it agrees with the header, and what it adds to the library."""

import ctypes
import errno
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guests.shell import run
from tests.library.abi import without_comments
from tests.tokens.swtpm import Swtpm
from tests.tokens.tangd import Tangd

CHEAP = {"iterations": 1000}
ENUMS = {
    "Flag": ("bcs_flag", "BCS_"),
    "Ask": ("bcs_question_kind", "BCS_ASK_"),
    "Loss": ("bcs_hazard_kind", "BCS_HAZARD_"),
    "Level": ("bcs_log_level", "BCS_LOG_"),
    "Generate": ("bcs_generate", "BCS_GENERATE_"),
}


def test_structs_and_constants_are_the_headers(bcs, installed):
    abi, header = bcs._abi, without_comments(installed.header.read_text())
    facts = {"BCS_PASSPHRASE_MAX": abi.PASSPHRASE_MAX}
    for name, body in re.findall(r"(?ms)^struct (\w+) {(.*?)^}", header):
        struct = getattr(abi, name.removeprefix("bcs_").title().replace("_", ""))
        facts[f"sizeof(struct {name})"] = ctypes.sizeof(struct)
        # A field that Python lacks could hide in padding.
        declared = re.findall(r"(\w+)\s*[,;)]", re.sub(r"\)\([^)]*", "", body))
        assert [field for field, _ in struct._fields_] == declared
        for field in declared:
            facts[f"offsetof(struct {name}, {field})"] = getattr(struct, field).offset
            facts[f"sizeof(((struct {name} *)0)->{field})"] = getattr(struct, field).size
    for python, (name, prefix) in ENUMS.items():
        members = {prefix + member.name: member.value for member in getattr(abi, python)}
        assert list(members) == re.findall(
            r"BCS_\w+", re.search(rf"enum {name} {{[^}}]*", header)[0]
        )
        facts |= members
    assert "sizeof(struct bcs_hazard)" in facts
    checks = [f'_Static_assert({fact} == {value}, "{fact}");' for fact, value in facts.items()]
    Path("facts.c").write_text("\n".join(["#include <bcryptsetup.h>", *checks]))
    installed.compile("facts.o", "-c", "facts.c")


def test_it_has_the_librarys_version(bcs, installed):
    version = bcs._abi.lib.bcs_version().decode()
    assert (installed.prefix / f"python/bcryptsetup-{version}.dist-info").exists()


def test_a_stick(bcs, command, volume):
    Path("stick").mkdir()
    Path("page").write_text("the page")
    new = bcs.Volume(volume.context, "stick/new.img")
    report = new.prepare_stick("secret", bcs.Flag.FORCE, size=4 << 20, page="page", **CHEAP)
    assert report["uuid"] == command("uuid", "stick/new.img").out.strip()
    assert Path("stick/open-volume.html").read_text() == "the page"


def test_keys(bcs, command, volume, fails):
    context, recovery, shares = volume.context, [], []
    assert volume.add_key("secret", b"\0\xff", key_label="clé", slot=7, **CHEAP) == 7
    assert volume.add_recovery_key(b"\0\xff", recovery.append, **CHEAP) == 1
    assert volume.add_shares(recovery[0], 2, 3, shares.extend, **CHEAP) == 2
    with fails("label-taken"):
        volume.add_key("secret", "other", bcs.Flag.UNIQUE_LABEL, key_label="clé", **CHEAP)
    listed = volume.list_keys(bcs.Key(context, key_file=Path("key")))
    assert listed == json.loads(command("list-keys", "--json", "-d", "key", "vault.img").out)
    assert {key["slot"]: key["label"] for key in listed} == {0: "", 1: "", 2: "", 7: "clé"}

    assert len(shares) == 3 and volume.test_key("\n".join(shares[1:])) == 2
    Path("a").write_text(shares[0])
    Path("b").write_text(shares[2])
    assert volume.test_key(bcs.Key(context, share_files=["a", Path("b")])) == 2
    with fails("too-few-shares"):
        volume.test_key(shares[0])
    with fails("wrong-secret"):
        volume.test_key(bcs.Key(context, b"\0\xff", slot=0))

    assert volume.remove_key(b"\0\xff") == 7
    volume.kill_slot("secret", 2)
    assert [key["slot"] for key in volume.list_keys("secret")] == [0, 1]


def test_a_tpm_key(bcs, volume, fails):
    asked, answers = [], ["2468", "2468", "1357", "2468"]

    def ask(question):
        asked.append(question.kind)
        return answers.pop(0)

    with Swtpm() as tpm, bcs.Context(ask=ask) as context:
        asking, device = bcs.Volume(context, "vault.img"), {"tpm2_device": tpm.tcti}
        options = {"tpm2_pcrs": "", "tpm2_with_pin": True, "slot": 5, "key_label": "pin"}
        assert asking.add_token_key("secret", **device, **options, **CHEAP) == 5
        with_pin = bcs.Key(context, token_only=True, tries=1, token_timeout=100, **device)
        with fails("wrong-pin"):
            asking.test_key(with_pin)
        assert asking.test_key(with_pin) == 5
        assert asked == [bcs.Ask.NEW_PIN, bcs.Ask.NEW_PIN_AGAIN, bcs.Ask.PIN, bcs.Ask.PIN]
        volume.kill_slot("secret", 5)

        assert volume.add_token_key("secret", **device) == 1
        token = bcs.Key(volume.context, token_only=True, **device)
        tpm.extend(7)
        with fails("pcrs-changed") as caught:
            volume.test_key(token)
        assert caught.value.errno == errno.EKEYREJECTED
        with fails("no-such-key"):
            volume.add_token_key("secret", renew_slot=0, **device)
        assert volume.add_token_key("secret", renew_slot=1, **device) == 1
        assert volume.test_key(token) == 1


def test_a_tang_key_with_a_passphrase(bcs, volume, fails, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    hazards = []
    with Tangd("tang") as tang, bcs.Context(confirm=lambda h: not hazards.append(h)) as context:
        with fails("not-confirmed"):
            volume.add_token_key("secret", tang_url=tang.url)
        trusting = bcs.Volume(context, "vault.img")
        assert trusting.add_token_key("secret", "second", tang_url=tang.url, **CHEAP) == 1
        [hazard] = hazards
        assert hazard.kind is bcs.Loss.TRUST_SERVER and tang.thumbprint in hazard.text
        both = bcs.Key(volume.context, "second", token_only=True)
        assert volume.test_key(both) == 1
        with fails("wrong-secret"):
            volume.test_key("second")
        tang.stop()
        with fails("token-unreachable"):
            volume.test_key(both)


def test_headers(bcs, command, volume):
    assert volume.dump() == json.loads(command("dump", "--json", "vault.img").out)
    assert volume.probe()["ours"] and not bcs.Volume(volume.context, "key").probe()["ours"]
    volume.resize("secret", 2 << 20)
    assert volume.dump("secret")["size_bytes"] == 2 << 20

    with open("vault.img", "r+b") as file:
        file.write(bytes(1 << 20))
    assert not volume.check()["healthy"]
    assert volume.repair("secret")["healthy"]

    volume.backup(None, Path("backup"))
    volume.add_key("secret", "later", **CHEAP)
    bcs.Volume(bcs.Context(confirm=lambda hazard: True), "vault.img").restore("secret", "backup")
    assert len(volume.list_keys("secret")) == 1


def test_a_failure_has_a_name_and_an_errno(volume, fails):
    with fails("wrong-secret") as caught:
        volume.unlock("wrong")
    assert caught.value.errno == errno.EKEYREJECTED and "vault.img" in str(caught.value)
    with fails("no-secret"):
        volume.unlock(None)
    for empty in ("", b""):
        with fails("unusable-secret"):
            volume.unlock(empty)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (OverflowError, "volume.read(1, -1)"),
        (OverflowError, "volume.write(b'x', 2**64)"),
        (OverflowError, "volume.kill_slot('secret', 2**32)"),
        (OverflowError, "volume.resize('secret', 2**64 + 2**21)"),
        (OverflowError, "volume.test_key('secret', 2**32)"),
        (OverflowError, "volume.add_key('secret', 'new', iterations=2**32 + 1000)"),
        (ValueError, r"volume.test_key('secret\0more')"),
        (ValueError, r"volume.backup(None, 'backup\0more')"),
        (ValueError, r"bcs.Volume(context, 'vault.img\0more')"),
        (ValueError, r"bcs.Key(context, share_files=['a\0more'])"),
        (ValueError, "volume.test_key(bcs.Key(bcs.Context(), 'secret'))"),
        (TypeError, "volume.resize('secret', 2.0**21)"),
        (TypeError, "volume.write(5, 0)"),
        (TypeError, "volume.test_key(12345)"),
        (TypeError, "volume.format('secret', sise=1)"),
        (TypeError, "volume.add_token_key('secret', renew=True)"),
        (TypeError, "bcs.Key(context, share_files='a')"),
        (TypeError, "bcs.Volume(context, 'vault.img', struct_size=16)"),
    ],
)
def test_bad_arguments_are_refused(bcs, volume, error, call):
    with pytest.raises(error):
        eval(call, {"bcs": bcs, "volume": volume, "context": volume.context})


def test_asking(bcs, volume, fails):
    answers, questions, lines = ["wrong", b"secret", None, "x" * 4097], [], []
    context = bcs.Context(
        ask=lambda question: questions.append(question) or answers.pop(0),
        log=lambda level, message: lines.append((level, message)),
    )
    asking = bcs.Volume(context, "vault.img")
    assert asking.test_key(None) == 0
    assert [question.last_was_wrong for question in questions] == [False, True]
    assert questions[0].kind is bcs.Ask.PASSPHRASE and "vault.img" in questions[0].prompt
    assert {bcs.Level.DEBUG, bcs.Level.NOTICE} <= dict(lines).keys()
    with fails("no-secret"):
        asking.test_key(None)
    with pytest.raises(ValueError):
        asking.test_key(None)


def crash(*_):
    raise ZeroDivisionError


@pytest.mark.parametrize("callback", ["ask", "confirm", "progress", "log"])
def test_an_exception_in_a_callback_stops_the_call(bcs, volume, callback):
    agreeing = {"ask": lambda question: "new", "confirm": lambda hazard: True}
    context = bcs.Context(**agreeing | {callback: crash})
    with pytest.raises(ZeroDivisionError):
        bcs.Volume(context, "vault.img").format(None, size=64 << 20, **CHEAP)
    assert volume.test_key("secret") == 0


def test_a_key_that_is_not_delivered_is_not_added(volume):
    with pytest.raises(ZeroDivisionError):
        volume.add_recovery_key("secret", crash, **CHEAP)
    assert len(volume.list_keys("secret")) == 1


def test_ctrl_c_is_not_taken_for_a_yes(installed, volume):
    """It comes while the library waits for a key file, and Python sees it at the next callback."""
    program = """if True:
        import os, signal, threading, bcryptsetup as b

        def interrupt():
            with open("pipe", "w") as pipe:
                signal.pthread_kill(threading.get_ident(), signal.SIGINT)
                pipe.write("secret")

        os.mkfifo("pipe")
        threading.Thread(target=interrupt).start()
        context = b.Context(confirm=lambda hazard: True)
        try:
            b.Volume(context, "vault.img").remove_key(b.Key(context, key_file="pipe"))
        except KeyboardInterrupt:
            print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """
    env = installed.env | {"PYTHONPATH": str(installed.prefix / "python")}
    result = run("env", "--default-signal=INT", sys.executable, "-c", program, env=env, timeout=120)
    assert (result.out, result.err) == ("True\n", "")
    assert volume.test_key("secret") == 0


def test_a_callback_cannot_use_its_own_context(bcs, volume):
    asking = bcs.Volume(bcs.Context(ask=lambda question: asking.context.free()), "vault.img")
    with pytest.raises(RuntimeError):
        asking.test_key(None)
    assert asking.test_key("secret") == 0


def test_handles_can_go_in_any_order(bcs, volume):
    bcs.Volume(volume.context, "vault.img").unlock("secret")
    with bcs.Context() as context:
        other, key = bcs.Volume(context, "vault.img"), bcs.Key(context, "secret")
        other.unlock(key)
    for call in (other.lock, context.list, lambda: volume.test_key(key)):
        with pytest.raises(ValueError):
            call()
    for handle in (other, key, context):
        handle.free()
    volume.unlock("secret")


def test_threads_that_share_a_context_take_turns(volume):
    with volume.unlock("secret"), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda byte: volume.write(bytes([byte]), byte), range(256)))
        assert volume.read(256, 0) == bytes(range(256))


def test_a_key_that_nobody_would_get_is_not_added(volume):
    async def later(_):
        pass

    with pytest.raises(TypeError, match="async"):
        volume.add_recovery_key("secret", later, iterations=1000)
    assert len(volume.list_keys("secret")) == 1
    with pytest.raises(TypeError, match="key_file"):
        volume.test_key(Path("disk.key"))


def test_converting_in_place(bcs, volume):
    Path("plain.img").write_bytes(data := b"cleartext " * 409600)
    steps = []

    def progress(step, done, total):
        steps.append(step)
        return len(steps) != 2

    with bcs.Context(confirm=lambda hazard: True, progress=progress) as context:
        plain = bcs.Volume(context, "plain.img")
        with pytest.raises(bcs.Error) as stopped:
            plain.encrypt("secret", label="mine", **CHEAP)
        assert stopped.value.status == "cancelled" and "conversion" in plain.dump()
        assert plain.encrypt("secret")["changed"] and not plain.encrypt(None)["changed"]
        plain.add_key("secret", "second", **CHEAP)
        plain.add_key("secret", "third", **CHEAP)
        kept = {"more_keys": ["second"], "only_given_keys": True}
        assert plain.reencrypt("secret", key_bits=128, **kept)["dropped_slots"] == [2]
        assert plain.convert("second", "luks2", drop=1, backup="old", **CHEAP)["backup"] == "old"
        plain.convert("second", "bcrypt", **CHEAP)
        plain.decrypt("second", max_rate=1 << 30)
    assert Path("plain.img").read_bytes() == data and steps[-1] == "decrypting"
