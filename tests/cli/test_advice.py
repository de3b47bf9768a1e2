# SPDX-License-Identifier: GPL-2.0-or-later
"""Every verb and option that a message names exists. The `cli` fixture checks each run too."""

import re

from guests import build
from tests.cli import advice

LITERALS = re.compile(r'(?:"(?:[^"\\\n]|\\.)*"\s*)+')
SOURCE = build.ROOT / "userspace/bcryptsetup"


def sentences(*folders):
    """Each string of several words in the C source, with adjacent literals joined."""
    for folder in folders:
        for path in folder.rglob("*.[ch]"):
            source = re.sub(r"'(\\.|[^\\'])'|/\*.*?\*/", "", path.read_text(), flags=re.S)
            for literals in LITERALS.findall(source):
                text = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))
                if " " in text and "ExecStart" not in text:
                    yield text


def test_the_source_names_only_verbs_and_options_that_exist():
    program = build.userspace() / "bcryptsetup"
    options = set().union(*advice.verbs(program).values())
    texts = list(sentences(build.ROOT / "userspace", build.ROOT / "system"))
    assert sum("`bcryptsetup " in text for text in texts) > 20
    faults = [(fault, text) for text in texts for fault in advice.faults_of_commands(program, text)]
    for text in texts:
        ours = re.sub(r"(`bcryptsetup [^`]*`)|`[^`]*`|modprobe --\S+", r" \1 ", text)
        faults += [(name, text) for name in set(re.findall(advice.OPTION, ours)) - options]
    assert faults == []


# Mistakes that the command cannot make.
OF_THE_API_ALONE = {
    *("ask", "confirm", "deliver", "generate", "secret", "share_count", "struct_size", "threshold"),
    *("has_slot", "has_token_id", "tuning", "bcs_format_params", "bcs_volume_params"),
    *("renew", "bcs_add_key()", "bcs_add_token_key()", "bcs_lock()", "bcs_unlock()"),
}


def library_messages():
    """The rule for modprobe is a file for the system, which may name the command."""
    texts = sentences(SOURCE / "base", SOURCE / "lib")
    return [text for text in texts if "/sbin/modprobe" not in text and "# Written by" not in text]


def test_the_library_names_no_option_or_verb_of_the_command():
    verbs = set(advice.verbs(build.userspace() / "bcryptsetup")) - {"mount"}  # also mount(8)
    hyphenated = "|".join(verb for verb in verbs if "-" in verb)
    verb = rf"`bcryptsetup |`({'|'.join(verbs)})[ `]|\b({hyphenated})\b"
    faults = [
        text
        for text in library_messages()
        if re.search(verb, text) or re.search(advice.OPTION, re.sub(r"`[^`]*(`|$)", "", text))
    ]
    assert faults == []


def test_each_term_of_the_library_is_in_its_header_and_has_a_word_in_the_command():
    used = {term for text in library_messages() for term in re.findall(r"{(.*?)}", text)}
    listed = set(re.findall(r'{ "(.*?)",', (SOURCE / "cli/message_terms.c").read_text()))
    header = set(re.findall(r"\w+", (SOURCE / "include/bcryptsetup.h").read_text()))
    assert len(used) > 30 and used - listed == OF_THE_API_ALONE
    names = {name for term in listed | used for name in re.findall(r"(?<!%)\b\w+", term)}
    assert names - header == set()


def test_the_check_of_a_run_sees_advice_that_cannot_be_followed():
    program = build.userspace() / "bcryptsetup"
    said = "bcryptsetup: give --deferred, or run `bcryptsetup mend` or `bcryptsetup close --now`\n"
    assert len(list(advice.faults_of_run(program, ["umount", "m"], said))) == 3
