# SPDX-License-Identifier: GPL-2.0-or-later
"""What a script needs to run twice: JSON from every verb, named failures, and keys by label."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from guests import build
from guests.shell import run
from tests.cli import advice
from tests.volume.support import FAST, Volume

LONG = "correct horse battery"


@pytest.fixture
def volume(cli, tmp_path):
    return Volume(cli, tmp_path / "volume").format()


def failure(result):
    error = json.loads(result.err.splitlines()[-1])
    assert set(error) == {"error", "exit_code", "message"} and error["exit_code"] == result.code
    return error["error"]


def labels(volume):
    return [(row["slot"], row["label"]) for row in volume.json("list-keys")]


def test_every_verb_takes_json_and_fails_in_it(cli):
    for verb, options in advice.verbs(cli.path).items():
        assert {"--json", "--debug"} <= options
        result = cli(verb, "--no-such-option", "--json", code=1)
        assert (result.out, failure(result)) == ("", "invalid")


def test_a_failure_has_a_stable_name(cli, volume, tmp_path):
    (tmp_path / "noise").write_bytes(b"x" * (6 << 20))
    for name, code, args, stdin in [
        ("wrong-secret", 2, ["list-keys", volume.path], b"two\n"),
        ("no-secret", 1, ["list-keys", volume.path], b""),
        ("not-a-volume", 4, ["dump", tmp_path / "noise"], b""),
        ("wrong-device", 4, ["dump", tmp_path / 'ab"sent\x1b\udcff'], b""),
        ("io-error", 1, ["probe", tmp_path / "absent"], b""),
        ("not-confirmed", 1, ["format", tmp_path / "noise"], b"one\n"),
        ("exists", 5, ["format", "-q", volume.path], b"one\n"),
        ("no-such-key", 1, ["kill-slot", volume.path, 5], b"one\n"),
    ]:
        result = cli(*args, "--json", stdin=stdin, code=code)
        assert (result.out, failure(result)) == ("", name)
        assert result.err.count("\n") == 1 and "\x1b" not in json.loads(result.err)["message"]


def test_the_guide_lists_each_name():
    source = (build.ROOT / "userspace/bcryptsetup/base/status.c").read_text()
    guide = (build.ROOT / "docs/scripting.md").read_text()
    names = set(re.findall(r'{ "([a-z-]+)"', source)) - {"ok", "label-taken", "cancelled"}
    assert len(names) > 40 and {name for name in names if f"`{name}`" not in guide} == set()


def test_a_verb_with_nothing_to_report_still_prints_one_value(cli, volume, tmp_path):
    backup = ("--header-backup-file", tmp_path / "backup")
    assert volume.json("header-backup", *backup) == volume.json("resize") == {}
    assert volume.json("export", tmp_path / "clear") == {}
    assert volume.json("config", "--label", "new")["label"] == "new"
    for output in ("-", "/dev/stdout"):
        assert volume("export", "--json", output).raw == (tmp_path / "clear").read_bytes()


def test_format_says_what_it_made(cli, tmp_path):
    volume = Volume(cli, tmp_path / "volume")
    said = volume("format", "--size", "1M", "--key-slot", 3, *FAST, keys=[LONG])
    made, advised = said.err.splitlines()
    assert said.out == "" and "add-key --recovery" in advised
    assert volume.json("dump")["uuid"] in made and "1 MiB" in made and "slot 3" in made

    said = volume("format", "--json", "-q", "--force", "--wipe", *FAST, keys=[LONG])
    report = json.loads(said.out)
    assert (report.pop("slot"), report.pop("authenticated"), said.err) == (0, True, "")
    assert report.items() <= volume.json("dump").items()


@pytest.mark.parametrize(
    ("text", "short"), [("1234567", True), ("ääää", True), ("12345678", False)]
)
def test_a_short_passphrase_gets_a_warning(cli, tmp_path, text, short):
    said = Volume(cli, tmp_path / "volume")("format", "--size", "1M", *FAST, keys=[text])
    assert ("fewer than 8 characters" in said.err) == short


def test_add_key_and_a_test_report_the_slot(volume):
    added = volume.add(LONG, "--key-slot", 9)
    assert (added.out, added.err) == ("", "bcryptsetup: added key slot 9\n")
    assert json.loads(volume.add("three", "--json").out) == {"slot": 1, "added": True}
    tested = volume("open", "--test-passphrase", keys=[LONG])
    assert (tested.out, tested.err) == ("", "bcryptsetup: key slot 9 opens it\n")
    assert volume.json("open", "--test-passphrase", key="three") == {"slot": 1}
    assert volume.json("remove-key", key=LONG) == {"slot": 9}


def test_a_generated_key_is_in_the_report(volume):
    recovery = volume.json("add-key", "--recovery", *FAST)
    assert volume.slot_of(recovery["recovery_key"]) == recovery["slot"] == 1
    split = volume.json("add-key", "--shares", "2/255", *FAST)
    assert len(set(split["shares"])) == 255
    assert volume.slot_of("\n".join(split["shares"][-2:])) == split["slot"] == 2


def test_if_missing_adds_one_key_however_often_it_runs(volume):
    wanted = ("--if-missing", "--key-label", "spare", *FAST)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: volume.json("add-key", "--recovery", *wanted), range(4)))
    (added,) = [run for run in runs if run["added"]]
    assert runs.count({"slot": 1, "added": False}) == 3
    assert labels(volume) == [(0, ""), (1, "spare")] and volume.slot_of(added["recovery_key"]) == 1

    before = volume.digest()
    again = volume("add-key", *wanted)  # It does not ask for the new passphrase.
    assert again.out == "" and "no key was added" in again.err and volume.digest() == before
    volume("add-key", *wanted, keys=["wrong"], code=2)
    assert "--key-label" in volume.add("two", "--if-missing", code=1).err


def test_if_missing_sees_a_key_that_was_added_while_it_asked(cli, volume):
    command = [cli.path, "add-key", volume.path, "--debug", "--if-missing", "--key-label=a", *FAST]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as slow:
        slow.stdin.write(b"one\n")
        assert any(b"asking: New passphrase" in line for line in slow.stderr)
        volume.add("two", "--key-label", "a")
        assert b"no key was added" in slow.communicate(b"three\n")[1]
    assert slow.returncode == 0 and labels(volume) == [(0, ""), (1, "a")]


def test_kill_slot_takes_a_label_that_one_key_has(volume):
    for number, label in enumerate(["alice", "bob", "bob"]):
        volume.add(f"key {number}", "--key-label", label)
    before = volume.digest()
    assert "2 and 3" in volume("kill-slot", "--key-label", "bob", code=1).err
    assert failure(volume("kill-slot", "--json", "--key-label", "Alice", code=1)) == "no-such-key"
    for args in ([], [1, "--key-label", "alice"], ["--key-label", ""]):
        volume("kill-slot", *args, code=1)
    assert volume.digest() == before
    assert volume.json("kill-slot", "--key-label", "alice") == {"slot": 1}
    assert labels(volume) == [(0, ""), (2, "bob"), (3, "bob")]


def test_probe_says_what_else_is_there(cli, volume, tmp_path):
    other = tmp_path / "other"
    run("mkfs.ext4", "-q", "-L", "photos", other, "8M")
    report = json.loads(cli("probe", "--json", other, code=4).out)
    assert not report["ours"]
    assert (report["other"]["type"], report["other"]["label"]) == ("ext4", "photos")
    assert volume.json("probe")["other"] is None


def test_debug_logs_the_steps_and_no_secret(cli, tmp_path):
    volume = Volume(cli, tmp_path / "volume")
    log = volume("format", "--debug", "--size", "1M", *FAST, keys=[LONG]).err
    added = volume("add-key", "--debug", "--recovery", *FAST, keys=[LONG])
    dumped = volume("dump", "--debug", "--json", "--dump-volume-key", keys=[added.out.strip()])
    log += added.err + dumped.err
    assert all(step in log for step in ("debug: bcs_format", "pbkdf2", "unlocked by key slot 1"))
    secrets = [
        *LONG.split(),
        *added.out.strip().split("-")[1:],
        json.loads(dumped.out)["volume_key"],
    ]
    assert [secret for secret in secrets if secret[:8] in log] == []


def test_braces_in_a_name_stay_text(cli, tmp_path):
    name = tmp_path / "{BCS_FORCE} {bcs_resume(%s)} %n"
    assert str(name) in cli("dump", name, code=4).err


def test_one_piped_factor_serves_the_old_key_and_the_new(cli, tmp_path):
    old, new, factor, volume = (tmp_path / name for name in ("old", "new", "factor", "volume"))
    for path in (old, new, factor):
        path.write_text(path.name)
    cli("format", volume, "--size", "1M", *FAST, "-d", old, "--factor-file", factor)
    piped = ("--factor-file", "-", "--new-factor-file", "-")
    cli("add-key", volume, new, *FAST, "-d", old, *piped, stdin=b"factor")
    assert "slot 1" in cli("open", "--test-passphrase", volume, "-d", new, *piped[:1], factor).err


@pytest.mark.parametrize("typed", ["jose\u0301", " jos\u00e9 ", "jos\u00e9\r"])
def test_a_label_counts_as_it_reads(volume, typed):
    volume.add("two", "--key-label", "jos\u00e9")
    assert "no key was added" in volume.add("three", "--if-missing", "--key-label", typed).err
    volume("kill-slot", "--key-label", " ", code=1)
    assert volume.json("kill-slot", "--key-label", typed) == {"slot": 1}


@pytest.mark.parametrize("output", [">/dev/full", ">&-"])
def test_a_lost_report_does_not_make_a_changed_key_a_failure(cli, volume, output):
    script = f'"$0" change-key --json "$@" {output}'
    said = run("sh", "-c", script, cli.path, volume.path, *FAST, stdin=b"one\ntwo\n").err
    assert "has succeeded" in said and volume.slot_of("two") == 0


def test_a_generated_key_is_not_written_into_the_key_file(cli, volume, tmp_path):
    key = tmp_path / "key"
    key.write_text("one")
    script = '"$0" add-key --recovery "$1" -d "$2" >>"$2"'
    assert "must stay" in run("sh", "-c", script, cli.path, volume.path, key, code=1).err
    assert key.read_text() == "one" and labels(volume) == [(0, "")]
