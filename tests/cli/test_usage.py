# SPDX-License-Identifier: GPL-2.0-or-later
"""The command line itself: parsing, help and errors."""

import json

import pytest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "no verb given"),
        (["opne", "x"], 'did you mean "open"?'),
        (["luksopen", "x"], 'did you mean "luksOpen"?'),
        (["qqqqqqqq"], "see `bcryptsetup --help`"),
        (["open"], "too few arguments; usage: bcryptsetup open DEV [NAME]"),
        (["open", "a", "b", "c"], "too many arguments"),
        (["close", ""], "an argument is empty; usage: bcryptsetup close NAME"),
        (["format", "x", "--size", "1M", "--header", ""], "--header needs a value: --header FILE"),
        (["open", "x", "--key-file="], "--key-file needs a value"),
        (["open", "--read-only", "x"], "did you mean --readonly?"),
        (["open", "--read", "x"], "unknown option --read"),
        (["open", "-Z", "x"], "unknown option -Z"),
        (["list", "--readonly"], "list does not take --readonly"),
        (["list", "--json=no"], "--json takes no value"),
        (["open", "x", "--backend"], "--backend needs a value"),
        (["open", "x", "--backend", "b"], 'takes bcrypt|crypt|fuse, not "b"'),
        (["format", "x", "--size", "1,5G"], "500M or 1.5G"),
        (["format", "x", "--size", "1GB"], "500M or 1.5G"),
        (["format", "x", "--size", "-1"], "500M or 1.5G"),
        (["format", "x", "--size", "0"], "too small"),
        (["format", "x", "--size", "99999999T"], "too large"),
        (["format", "x", "--size", "1M", "--size", "2M"], "given twice"),
        (["open", "x", "--key-timeout", "soon"], "15m or 8h"),
        (["status", "a\n\x1b[2J\udcff"], "a\\x0a\\x1b[2J\\xff is not open"),
    ],
)
def test_bad_usage_is_one_line(cli, tmp_path, words, message):
    failure = cli(*words, code=4 if "status" in words else 1, cwd=tmp_path)
    assert message in failure.err and failure.err.count("\n") == 1 and failure.out == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        ["format", "--size", "1M", "-q", "-d", "key", "v"],
        ["--size=1MiB", "-qdkey", "format", "v"],
        ["luksFormat", "v", "-b", "2048", "--batch-mode", "--key-file=key"],
        ["-q", "-d", "key", "-b1024k", "--", "format", "v"],
    ],
)
def test_spellings_of_one_command(cli, tmp_path, words):
    (tmp_path / "key").write_bytes(b"secret")
    cli("--pbkdf-force-iterations", 1000, *words, cwd=tmp_path)
    assert json.loads(cli("dump", "--json", tmp_path / "v").out)["data_size_bytes"] == 1 << 20


def test_benchmark_shows_engines_and_kdfs(cli):
    report = json.loads(cli("benchmark", "--json", "-i", 50, "--pbkdf-memory", 1024).out)
    rows = [row for row in report["ciphers"] if row["cipher"] == "aes-cbc-essiv:sha256"]
    assert rows[-1]["engine"] == "openssl"
    assert all(row["encrypt_mb_per_s"] > 0 and row["decrypt_mb_per_s"] > 0 for row in rows)
    assert [row["pbkdf"] for row in report["kdfs"]] == ["pbkdf2", "argon2id"]
