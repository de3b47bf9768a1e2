# SPDX-License-Identifier: GPL-2.0-or-later
"""The programs of examples/ and of docs/library.md, checked with the command."""

import re
import sys
from pathlib import Path

import pytest

from guests.build import ROOT
from guests.shell import run

FORMAT = "bcryptsetup format -d key --size 1M --pbkdf-force-iterations 1000 vault.img"


def shown(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs/library.md").read_text())


def test_every_example_is_run():
    assert {path.stem for path in ROOT.glob("examples/*.c")} == {"format", "cleartext", "open"}


def test_format(installed, command):
    program = installed.compile("./format", ROOT / "examples/format.c")
    recovery_key = run(program, "vault.img", "key", env=installed.env).raw
    keys = command("list-keys", "vault.img", stdin=recovery_key).out
    assert re.search(r"(?m)^ *0 +passphrase.*\n *1\W+recovery", keys), keys
    before = Path("vault.img").read_bytes()
    assert "confirm" in run(program, "vault.img", "key", env=installed.env, code=1).err
    assert Path("vault.img").read_bytes() == before


def test_cleartext(installed, command):
    program = installed.compile("./cleartext", ROOT / "examples/cleartext.c")
    command(*FORMAT.split()[1:])
    run(program, "vault.img", "key", "from C", env=installed.env)
    assert command("export", "-d", "key", "vault.img", "-").raw.startswith(b"from C\0")
    command("import", "-q", "-d", "key", "-", "vault.img", stdin=b"from the command\0")
    assert run(program, "vault.img", "key", env=installed.env).out == "from the command\n"
    Path("key").write_text("wrong")
    assert run(program, "vault.img", "key", env=installed.env, code=1).err


@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
def test_open(installed, native, in_guest, user):
    installed.compile(native.shared / "open-volume", ROOT / "examples/open.c")
    script = f"""
        {FORMAT}
        echo hello | bcryptsetup import -q -d key - vault.img
        path=$(printf 'wrong\\nsecret\\n' | open-volume vault.img vault)
        bcryptsetup status vault | grep -F "$path" >&2
        head -n 1 "$path"
        bcryptsetup close vault
    """
    result = in_guest(script, user=user)
    assert result.out == "hello\n"
    assert result.err.count("Passphrase for ") == 2


@pytest.mark.lengthy
def test_the_guides_c_program(installed, native, in_guest):
    program, opening = shown("c")
    Path("program.c").write_text(program)
    installed.compile("program", "program.c")
    before, after = re.split(r"(?<=slot, text\);\n)", program)
    Path("program.c").write_text(before + opening + after)
    installed.compile(native.shared / "program", "program.c")
    script = """
        program
        echo battery staple | bcryptsetup export vault.img cleartext
        dd if=cleartext bs=1 skip=1000 count=5
        if program; then exit 1; fi
    """
    result = in_guest(script)
    assert result.out == "slot 1 reads hello\nthe cleartext is at /dev/mapper/vault\nhello"
    assert "not-confirmed: " in result.err


def test_the_guides_python_program(installed, command):
    (program,) = shown("python")
    env = installed.env | {"PYTHONPATH": str(installed.prefix / "python")}
    quick = re.sub(r"(size=|deliver=)", r"iterations=1000, \1", program)
    assert run(sys.executable, "-c", quick, env=env).out.split() == ["b'hello'", "wrong-secret"]
    recovery_key = Path("recovery.txt").read_text()
    assert (
        command("export", "vault.img", "-", stdin=recovery_key.encode()).raw[1000:1005] == b"hello"
    )
    # It sees the hints only if the package says that it has them.
    Path("program.py").write_text(program + 'volume.format("a", sise=1)\n')
    found = run(sys.executable, "-m", "mypy", "--strict", "program.py", env=env, code=1).out
    assert '"sise"' in found and "Found 1 error" in found
