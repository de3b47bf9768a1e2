# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether the verbs and options that a message names exist, going by the program's own help."""

import functools
import re

from guests.shell import run

OPTION = r"(?<![\w-])--[a-z][a-z0-9_-]*[a-z0-9]"
# These are about an option that was given, or that is missing from the verb.
NO_ADVICE = re.compile(r"does not take|unknown option|does not apply|given twice|\w+ failed: ")


@functools.cache
def verbs(program):
    """Each verb, with the options that it takes."""
    names = re.findall(r"(?m)^  ([a-z][a-z-]*)", run(program, "--help").out)
    assert "open" in names
    return {name: options_in(run(program, name, "--help").out) for name in names}


def options_in(help_text):
    return set(re.findall(rf"(?m)^  (?:-., |    )({OPTION})", help_text))


def faults_of_commands(program, message):
    """What is wrong with the `bcryptsetup ...` commands, and bare `verbs`, that it quotes."""
    known = verbs(program)
    for words in map(str.split, re.findall(r"`bcryptsetup ([^`]*)`", message)):
        verb = words[0]
        if verb in known:
            unknown = set(re.findall(OPTION, " ".join(words))) - known[verb]
            yield from (f"{verb} does not take {option}" for option in unknown)
        elif re.fullmatch(r"[a-z][a-z-]*", verb):
            yield f"there is no verb {verb}"


def faults_of_run(program, args, errors):
    """Any other option that a run's messages name must be one that its own verb takes."""
    known, words = verbs(program), [str(arg) for arg in args]
    verb = next((word for word in words if word in known), None)
    for message in re.findall(r"(?m)^bcryptsetup: (.*)", errors):
        yield from faults_of_commands(program, message)
        if verb and not NO_ADVICE.search(message):
            named = set(re.findall(OPTION, re.sub(r'`[^`]*`|"[^"]*"', "", message)))
            for option in named - known[verb] - set(words):
                yield f"{verb} does not take {option}: {message}"
