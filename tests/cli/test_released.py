# SPDX-License-Identifier: GPL-2.0-or-later
"""What scripts rely on, and docs/scripting.md promises for every later release.

Each list must match the product both ways: nothing may go, and nothing new may be left out.
"""

import json
import os
import re
import sys
from pathlib import Path

from guests import build
from guests.shell import run
from tests.cli import advice
from tests.library import abi
from tests.spec.test_frozen import thaw

HERE = Path(__file__).parent
INTERNAL_VERBS = {"serve"}
REPORTS = """
    modprobe dm-bcrypt
    printf secret >key
    quick='-d key --pbkdf-force-iterations 1000'
    report() { printf '%s ' "$1"; shift; bcryptsetup --json "$@" | tr -d '\\n'; echo; }
    bcryptsetup format --size 1M $quick ours
    report status open -d key ours data --key-timeout 1h --idle-timeout 1h --max-sleep 1h
    bcryptsetup close data
    report dump dump -d key --dump-volume-key ours
    for verb in probe uuid check; do report $verb $verb ours; done
    for verb in list-keys repair; do report $verb $verb -d key ours; done
    dd if=ours of=disk bs=1M seek=1 status=none
    report scan repair --scan disk
    truncate -s 4M luks
    cryptsetup luksFormat -q --type luks1 $quick luks
    report luks dump luks
    report format format --size 1M $quick second
    report add-key add-key $quick --recovery second
    report add-key add-key $quick --shares 2/2 second
    report test open -d key --test-passphrase second
    report probe probe luks || [ $? = 4 ]
    report check-tab check-tab <(echo data /dev/sdb1)
    report benchmark benchmark -i 1 --pbkdf-memory 1024
    report change-key change-key $quick second key
    report kill-slot kill-slot -q -d key second 1
    report config config -d key --label new second
    report remove-key remove-key -q --force -d key second
    printf 'failure '; bcryptsetup --json dump absent 2>&1 || [ $? = 4 ]

    truncate -s 18M luks2
    cryptsetup luksFormat -q --pbkdf pbkdf2 $quick luks2
    echo '{"type": "other", "keyslots": ["0"]}' | cryptsetup token import luks2
    report luks dump luks2

    cp "$frozen"/reencrypting/device half
    report dump dump half
    report status open -d "$frozen"/reencrypting/key half data
    bcryptsetup close data
    report list-keys list-keys -d "$frozen"/tang/key "$frozen"/tang/device
    for verb in decrypt "encrypt --pbkdf-force-iterations 1000" reencrypt; do
        report ${verb%% *} $verb -q -d key ours
    done
    report convert convert --to luks2 -q $quick ours
    bcryptsetup convert --to bcrypt -q $quick ours
    bcryptsetup decrypt -q -d key --progress-json ours | sed 's/^/progress /'
"""


def spellings(verb):
    """Its usage, its alias, and each way to write an option, with = if that takes a value."""
    text = run(build.userspace() / "bcryptsetup", verb, "--help").out
    found = set(re.findall(r"(?m)^Alias: (\S+)", text))
    for letter, name, value in re.findall(
        r"(?m)^  (?:(-.), |    )(--[a-z0-9_-]+)( [^ \n]+)?", text
    ):
        found |= {word + "=" * bool(value) for word in (letter, name) if word}
    return text.partition("\n")[0].replace(" [OPTIONS]", ""), found


def released(name):
    """Each heading of that file, with the words that are indented under it."""
    entries = re.findall(r"(?m)^([\w/].*)((?:\n\t.*)*)", (HERE / name).read_text())
    assert entries
    return {heading: set(words.split()) for heading, words in entries}


def assert_listed(name, listed, found):
    __tracebackhide__ = True

    def flat(entries):
        return {(heading, word) for heading, words in entries.items() for word in ("", *words)}

    gone, new = sorted(flat(listed) - flat(found)), sorted(flat(found) - flat(listed))
    assert not gone, f"these are released, and must stay: {gone}"
    assert not new, f"add these to {name}: {new}"


def source(path):
    return (abi.SOURCES / path).read_text()


def fields_in(text):
    return set(re.findall(r'bc_report_\w+\([^,;]*,\s*"(\w+)"', text))


def test_the_verbs_and_options_are_the_released_ones():
    usages = released("released-verbs.txt")
    verbs = advice.verbs(build.userspace() / "bcryptsetup").keys() - INTERNAL_VERBS
    now = {verb: spellings(verb) for verb in verbs}
    listed = {usage.split()[0]: words | usages["list"] for usage, words in usages.items()}
    assert_listed("released-verbs.txt", listed, {verb: now[verb][1] for verb in verbs})
    for usage in usages:
        pattern = "Usage: bcryptsetup " + re.sub(r"([][|])", r"\\\1", usage)
        # An operand may become optional.
        pattern = re.sub(r"(?<= )([A-Z]+)\b", r"\\[?\1\\]?", pattern)
        assert re.fullmatch(pattern, now[usage.split()[0]][0]), usage


def test_the_spellings_that_help_leaves_out_are_the_released_ones():
    def help_of(*words):
        return run(build.userspace() / "bcryptsetup", *words, "--help").out

    others = released("released-spellings.txt")
    for verb, words in others.items():
        for word in words:
            assert help_of(*([verb, word] if word.startswith("--") else [word])) == help_of(verb)
    text = "".join(path.read_text() for path in (abi.SOURCES / "cli").rglob("*.c"))
    found = {f"--{alias}" for alias in re.findall(r'\.alias = "([a-z0-9-]+)"', text)}
    listed = {word.partition("=")[0] for words in others.values() for word in words}
    assert found and found <= listed, "add the option's alias to released-spellings.txt"


def test_the_fields_are_the_released_ones_and_each_is_described(native):
    for name in ("reencrypting", "tang"):
        (native.shared / name).mkdir()
        thaw(name, native.shared / name)
    # This verb runs only once it is installed; tests/boot checks its values.
    reported = {"accelerate": fields_in(source("lib/ops/boot/accelerate.c"))}
    for line in native.run(f"frozen={native.shared}{REPORTS}").out.splitlines():
        report, text = line.split(" ", 1)
        json.loads(text, object_hook=reported.setdefault(report, set()).update)
    assert_listed("released-fields.txt", released("released-fields.txt"), reported)

    guide = (build.ROOT / "docs/scripting.md").read_text().partition("\n## JSON\n")[2]
    assert set().union(*reported.values()) <= set(re.findall(r"`([a-z_]+)`", guide))


def test_no_field_in_the_source_escapes_those_reports():
    fields = fields_in("".join(path.read_text() for path in abi.SOURCES.rglob("*.c")))
    assert len(fields) > 100
    assert fields <= set().union(*released("released-fields.txt").values())


def test_each_failure_keeps_its_name_and_its_exit_code():
    cases = re.findall(r"((?:\s*case E\w+:)+)\s*return (\d);", source("cli/main.c"))
    codes = {errno: code for labels, code in cases for errno in re.findall(r"E\w+", labels)}
    found = {}
    for name, errno in re.findall(r'{ "([a-z-]+)", (E\w+) }', source("base/status.c")):
        found.setdefault(codes.get(errno, "1"), set()).add(name)
    assert_listed("released-failures.txt", released("released-failures.txt"), found)


def test_the_options_of_bcrypttab_are_the_released_ones(tmp_path):
    lines, tab = released("released-bcrypttab.txt"), tmp_path / "tab"
    cases = [f"{start},{option}" for start, options in lines.items() for option in sorted(options)]
    tab.write_text("".join(f"v{n} /dev/disk{n} {case}\n" for n, case in enumerate(cases)))
    checked = run(build.userspace() / "bcryptsetup", "check-tab", "--json", tab)
    assert not checked.err and len(json.loads(checked.out)) == len(cases)

    table = source("lib/boot/tab_options.c").partition("\n};")[0]
    known = set(re.findall(r'(?:{|alias =) "([^"]+)"', table))
    listed = {option.partition("=")[0] for case in cases for option in case.split()[1].split(",")}
    assert_listed("released-bcrypttab.txt", {"options": listed - {"auto"}}, {"options": known})


def test_the_python_package_has_the_released_names():
    paths = {
        "LD_LIBRARY_PATH": build.userspace().parent / "lib",
        "PYTHONPATH": build.ROOT / "python",
    }
    env = os.environ | {name: str(path) for name, path in paths.items()}
    found = json.loads(run(sys.executable, "-B", HERE / "python_names.py", env=env).out)
    assert_listed("released-python.txt", released("released-python.txt"), found)


def test_the_abi_baseline_has_all_of_the_header():
    """tests/library/test_abi.py lets additions pass, and guards only what the baseline has."""
    header, baseline = (
        abi.without_comments(source("include/bcryptsetup.h")),
        abi.BASELINE.read_text(),
    )
    names = {
        *abi.functions(header),
        *re.findall(r"(?m)^(?:\t|#define )(BCS_\w+)(?:,| [=\d(])", header),
    }
    missing = [name for name in names if not re.search(f"name='(value_of_)?{name}'", baseline)]
    for name, body in re.findall(r"(?ms)^struct (\w+) {(.*?)^}", header):
        struct = re.search(f"(?s)<class-decl name='{name}' size.*?</class-decl>", baseline)
        fields = re.findall(r"(\w+)\s*[,;)]", re.sub(r"\)\([^)]*", "", body))
        missing += [f"{name}.{f}" for f in fields if not struct or f"name='{f}'" not in struct[0]]
    assert len(names) > 100 and not missing, "run python3 -m tests.library.abi"
