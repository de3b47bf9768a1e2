# SPDX-License-Identifier: GPL-2.0-or-later
"""What scripts rely on, and docs/scripting.md promises for every later release."""

import json
import re
from pathlib import Path

from guests import build
from guests.shell import run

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
    report test open -d key --test-passphrase second
    report probe probe luks || [ $? = 4 ]
    report check-tab check-tab <(echo data /dev/sdb1)
    report benchmark benchmark -i 1 --pbkdf-memory 1024
"""


def spellings(verb):
    """Its usage, its alias, and each way to write an option, with = if that takes a value."""
    text = run(build.userspace() / "bcryptsetup", verb, "--help").out
    found = set(re.findall(r"(?m)^Alias: (\S+)", text))
    for letter, name, value in re.findall(r"(?m)^  (?:(-.), |    )(--[a-z_-]+)( [^ \n]+)?", text):
        found |= {word + "=" * bool(value) for word in (letter, name) if word}
    return text.partition("\n")[0].replace(" [OPTIONS]", ""), found


def released(name):
    """Each heading of that file, with the words that are indented under it."""
    text = Path(__file__).with_name(name).read_text()
    entries = re.findall(r"(?m)^([a-z].*)((?:\n\t.*)*)", text)
    assert entries
    return {heading: set(words.split()) for heading, words in entries}


def test_each_released_verb_and_option_is_still_taken():
    for usage, words in released("released-verbs.txt").items():
        pattern = "Usage: bcryptsetup " + re.sub(r"([][|])", r"\\\1", usage)
        usage_now, taken = spellings(usage.split()[0])
        # An operand may become optional.
        assert re.fullmatch(re.sub(r"(?<= )([A-Z]+)\b", r"\\[?\1\\]?", pattern), usage_now), usage
        assert words <= taken, usage


def test_each_released_field_is_still_reported_and_each_field_is_described(native):
    reported = {}
    for line in native.run(REPORTS).out.splitlines():
        report, text = line.split(" ", 1)
        json.loads(text, object_hook=reported.setdefault(report, set()).update)
    for report, fields in released("released-fields.txt").items():
        assert fields <= reported[report], report

    guide = (build.ROOT / "docs/scripting.md").read_text().partition("\n## JSON\n")[2]
    assert set().union(*reported.values()) <= set(re.findall(r"`([a-z_]+)`", guide))
