# SPDX-License-Identifier: GPL-2.0-or-later
"""Every verb and option that a message names exists. The `cli` fixture checks each run too."""

import re

from guests import build
from tests.cli import advice

LITERALS = re.compile(r'(?:"(?:[^"\\\n]|\\.)*"\s*)+')


def sentences():
    """Each string of several words in the C source, with adjacent literals joined."""
    for folder in ("userspace", "system"):
        for path in (build.ROOT / folder).rglob("*.[ch]"):
            source = re.sub(r"'(\\.|[^\\'])'|/\*.*?\*/", "", path.read_text(), flags=re.S)
            for literals in LITERALS.findall(source):
                text = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))
                if " " in text and "ExecStart" not in text:
                    yield text


def test_the_source_names_only_verbs_and_options_that_exist():
    program = build.userspace() / "bcryptsetup"
    options = set().union(*advice.verbs(program).values())
    texts = list(sentences())
    assert sum("`bcryptsetup " in text for text in texts) > 30
    faults = [(fault, text) for text in texts for fault in advice.faults_of_commands(program, text)]
    for text in texts:
        ours = re.sub(r"(`bcryptsetup [^`]*`)|`[^`]*`|modprobe --\S+", r" \1 ", text)
        faults += [(name, text) for name in set(re.findall(advice.OPTION, ours)) - options]
    assert faults == []


def test_the_check_of_a_run_sees_advice_that_cannot_be_followed():
    program = build.userspace() / "bcryptsetup"
    said = "bcryptsetup: give --deferred, or run `bcryptsetup mend` or `bcryptsetup close --now`\n"
    assert len(list(advice.faults_of_run(program, ["umount", "m"], said))) == 3
