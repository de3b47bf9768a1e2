# SPDX-License-Identifier: GPL-2.0-or-later
"""--help, the man pages and the completions, each held against what the program takes."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from guests import build
from guests.shell import run


@pytest.fixture(scope="module")
def share():
    return build.userspace().parent / "share"


@pytest.fixture(scope="module")
def helps():
    program = build.userspace() / "bcryptsetup"
    verbs = re.findall(r"(?m)^  ([a-z][a-z-]*) ", run(program, "--help").out)
    assert {"open", "format", "export", "attach"} <= set(verbs)
    return {verb: run(program, verb, "--help").out for verb in verbs}


def options_in(help_text):
    return re.findall(r"(?m)^  (?:-., |    )(--[a-z0-9_-]+)", help_text)


def render(page):
    env = os.environ | {"MANWIDTH": "200", "LC_ALL": "C.UTF-8"}
    result = run("man", "--warnings", "--local-file", page, env=env)
    assert result.err == ""
    assert "\N{HYPHEN}\n" not in result.out
    return result.out


def test_version_is_that_of_the_packages(cli):
    version = re.search(r"\((.*?)\)", (build.ROOT / "debian/changelog").read_text())[1]
    assert cli("--version").out == f"bcryptsetup {version}\n"


def test_each_verb_has_an_example_that_it_would_take(cli, helps):
    assert "open" in helps
    for verb, text in helps.items():
        described, example = text.split("\nExample:\n")
        assert max(len(line) for line in described.splitlines()) <= 80, verb
        assert len(options_in(text)) == len(set(options_in(text))), verb
        commands = re.findall(r"bcryptsetup ([^|>\n]*)", example)
        assert commands, verb
        for words in map(shlex.split, commands):
            taken = options_in(helps[words[0]])
            assert {word for word in words if word[:2] == "--"} <= set(taken), verb
            assert cli(*words, "--help").out == helps[words[0]]


def test_the_man_page_has_each_verb_and_option(share, helps):
    page = render(share / "bcryptsetup.8")
    common = set.intersection(*(set(options_in(text)) for text in helps.values()))
    for verb, text in helps.items():
        section = re.search(rf"(?ms)^   {verb}\b(?!-).*?^(?= {{0,3}}\S)", page)[0]
        assert text.splitlines()[-1].strip() in section
        for option in options_in(text):
            assert option in common or re.search(rf"{option}[,.]", section), (verb, option)
            assert re.search(rf"(?m)^ {{7}}(-., )?{option}\b", page), option


def test_the_man_pages_of_both_tables(share):
    assert "NAME DEVICE [KEY [OPTIONS]]" in render(share / "bcrypttab.5")
    assert "<start> <length> bcrypt <cipher> <key>" in render(share / "dm-bcrypt.4")


def test_the_pam_modules_man_page_has_its_arguments(share):
    page = render(share / "pam_bcryptsetup.8")
    source = (build.ROOT / "userspace/pam/settings.c").read_text()
    arguments = re.findall(r'after\(argument, "(\w+=)"', source)
    assert len(arguments) == 4
    assert [argument for argument in arguments if argument not in page] == []


def test_the_librarys_man_page_has_the_guides_programs_unchanged(share):
    page = " ".join(render(share / "libbcryptsetup.3").split())
    guide = (build.ROOT / "docs/library.md").read_text()
    programs = re.findall(r"(?ms)^```\w*\n(.*?)^```", guide)
    assert len(programs) == 4
    for program in programs:
        assert " ".join(program.split()) in page


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "disk.img").touch()
    (tmp_path / "dir").mkdir()
    (tmp_path / ".tab").write_text("home /dev/a\nhoard /dev/b\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BCRYPTTAB", str(tmp_path / ".tab"))
    monkeypatch.setenv("PATH", f"{build.userspace()}:{os.environ['PATH']}")


def bash_script(share, line):
    return f"""
        source /usr/share/bash-completion/bash_completion
        source {share}/bcryptsetup.bash
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(line.split(" "))}) COMP_CWORD={line.count(" ")}
        _bcryptsetup
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """


def complete_in_bash(share, line):
    return set(run("bash", "-c", bash_script(share, line)).out.split())


def complete_in_zsh(share, line):
    """Only a line editor completes, so press Tab in one, and note what compadd is offered."""
    script = f"""
        fpath=({share} $fpath)
        unsetopt auto_list  # or it asks before a long one
        autoload -Uz compinit && compinit -u -D
        compadd() {{
            local -a found
            if [[ ${{@[1,(i)(-|--)]}} != *-[OAD]\\ * ]]; then
                builtin compadd -O found "$@"
                print -rl -- $found >>.offered
            fi
            builtin compadd "$@"
        }}
        press() {{ BUFFER={shlex.quote(line)}; CURSOR=$#BUFFER; zle complete-word; exit }}
        zle -N zle-line-init press
        : >.offered
    """
    with open(".zshrc", "w") as file:
        file.write(script)
    near, far = pty.openpty()
    env = os.environ | {"ZDOTDIR": ".", "TERM": "vt100"}
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", "timeout", "--foreground", "-k5", "120", "zsh", "-di"],
        stdin=far,
        stdout=far,
        stderr=far,
        env=env,
    ) as shell:
        while shell.poll() is None:
            if select.select([near], [], [], 0.02)[0]:
                os.read(near, 1 << 16)
    os.close(near)
    os.close(far)
    with open(".offered") as file:
        return set(file.read().split())


@pytest.fixture(params=[complete_in_bash, complete_in_zsh], ids=["bash", "zsh"])
def complete(request, share, folder):
    return lambda line: request.param(share, line)


def test_completion_offers_the_verbs_and_their_options(complete, helps):
    assert complete("bcryptsetup ") == set(helps)
    for verb in ("open", "format", "check-tab"):
        assert complete(f"bcryptsetup {verb} --") == set(options_in(helps[verb]))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("open --backend ", {"bcrypt", "crypt", "fuse"}),
        ("-q luksOpen --test", {"--test-passphrase"}),
        ("open -d dis", {"disk.img"}),
        ("open -T 3 dis", {"disk.img"}),
        ("open disk.img d", set()),
        ("umount d", {"dir"}),
        ("attach ho", {"home", "hoard"}),
        ("accelerate o", {"on", "off"}),
    ],
)
def test_completion_of_values_and_operands(complete, line, offered):
    assert complete(f"bcryptsetup {line}") == offered


def test_completion_offers_a_users_own_volumes(native, share):
    script = """
        echo secret | bcryptsetup format --size 1M --pbkdf-force-iterations 1000 file
        echo secret | bcryptsetup open file vault >/dev/null
        bash
    """
    typed = bash_script(share, "bcryptsetup close v").encode()
    assert native.run(script, stdin=typed, user=True).out == "vault\n"
