# SPDX-License-Identifier: GPL-2.0-or-later
"""What the library exports, and that programs which were built against it go on working."""

import re

import pytest

from guests.build import ROOT
from guests.debian import RELEASES, host_release
from guests.shell import run
from tests.cli import advice
from tests.library import abi

EXPORTS = (abi.SOURCES / "lib/exports.map").read_text()
releases = pytest.mark.parametrize("release", sorted(RELEASES, key=lambda r: r != host_release()))


def symbols(file, which):
    lines = run("nm", "--dynamic", which, "--without-symbol-versions", file).out.splitlines()
    return {line.split()[-1] for line in lines if line.split()[-2] != "A"}


def test_only_the_headers_functions_are_exported(installed):
    declared = set(abi.functions(installed.header.read_text()))
    assert symbols(installed.library, "--defined-only") == declared
    assert 0 < len(declared) < 90


@pytest.mark.parametrize("language", [("c", "c99"), ("c++", "c++11")], ids=["c", "c++"])
def test_the_header_stands_alone(installed, language):
    strict = ("-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only")
    run("cc", *strict, "-x", language[0], f"-std={language[1]}", installed.header)


def test_the_command_is_a_client_like_any_other(installed, command):
    sources = [*abi.SOURCES.glob("cli/**/*.[ch]"), *abi.SOURCES.glob("base/*.[ch]")]
    assert sources
    for source in sources:
        assert not re.search(r'#\s*include\s*["<](.*/)?lib/', source.read_text()), source
    found = re.search(r"libbcryptsetup.so.1 => (\S+)", run("ldd", command.path).out)
    assert installed.library.samefile(found[1])
    assert {"bcs_format", "bcs_open"} <= symbols(command.path, "--undefined-only")


def test_no_message_of_the_library_names_an_option_of_the_command(installed, command):
    options = set().union(*advice.verbs(command.path).values())
    run("objcopy", "-O", "binary", "--only-section=.rodata", installed.library, "constants")
    sentences = [line for line in run("strings", "constants").out.splitlines() if " " in line]
    assert any("is not unlocked" in sentence for sentence in sentences)
    for sentence in sentences:
        # It may quote another program's command line.
        ours = re.sub(r"`(?!bcryptsetup)[^`]*`", "", sentence)
        assert not options.intersection(re.findall(advice.OPTION, ours)), sentence


@releases
def test_the_abi_keeps_to_its_baseline(installed, tmp_path, release):
    assert "[libbcryptsetup.so.1]" in run("readelf", "--dynamic", installed.library).out
    report = abi.breaks(installed.header.read_text(), EXPORTS, tmp_path, release)
    assert not report, f"{report}\nIf that is meant, see docs/contributing.md."


def test_the_baseline_holds_no_path_and_nothing_private():
    text = abi.BASELINE.read_text()
    assert not re.search(r"='[^']*/|'bc_", text) and str(ROOT) not in text


FLUSH = "enum bcs_status bcs_flush(struct bcs_volume *volume);"
LAST_FIELD = "const char *timeout_hook;"
APPEND = (LAST_FIELD, f"{LAST_FIELD} uint64_t more;")


def report_after(edits, installed, folder, release):
    header = installed.header.read_text()
    for old, new in edits:
        assert old in header
        header = header.replace(old, new, 1)
    return abi.breaks(header, EXPORTS + "LATER { global: bcs_more; };", folder, release)


@releases
def test_additions_to_the_abi_pass(installed, tmp_path, release):
    edits = [
        APPEND,
        (FLUSH, f"{FLUSH}\nint bcs_more(void);"),
        ("BCS_FORCE = 1 << 0,", "BCS_FORCE = 1 << 0, BCS_MORE = 1 << 30,"),
        ("BCS_ASK_NEW_PIN_AGAIN,", "BCS_ASK_NEW_PIN_AGAIN, BCS_ASK_MORE = 99,"),
    ]
    assert report_after(edits, installed, tmp_path, release) == ""


@releases
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (FLUSH, "", "bcs_flush"),
        (FLUSH, FLUSH.replace(")", ", int how)"), "bcs_flush"),
        ("BCS_FAILED,", "BCS_MORE, BCS_FAILED,", "BCS_FAILED"),
        ("BCS_WIPE = 1 << 5", "BCS_WIPE = 1 << 30", "BCS_WIPE"),
        ("BCS_PASSPHRASE_MAX 4096", "BCS_PASSPHRASE_MAX 512", "BCS_PASSPHRASE_MAX"),
        ("uint32_t tuning;", "uint32_t tuning; uint64_t inserted;", "bcs_open_params"),
        ("uint64_t max_sleep;", "uint32_t max_sleep;", "max_sleep"),
    ],
    ids=["removed", "argument", "status", "flag", "limit", "inserted", "narrowed"],
)
def test_changes_to_the_abi_fail(installed, tmp_path, release, old, new, named):
    assert named in report_after([APPEND, (old, new)], installed, tmp_path, release)
