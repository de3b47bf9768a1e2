# SPDX-License-Identifier: GPL-2.0-or-later
"""export and import, on files and pipes."""

import fcntl
import os
import pty
import random
import resource
import select
import shlex
import subprocess
import sys

import pytest

from guests import build, shell

MIB = 1 << 20
SIZE = 6 * MIB
FAST = ("--pbkdf-force-iterations", 1000)
READER = build.ROOT / "format-spec" / "bcrypt_reader.py"
DATA = random.Random(0).randbytes(SIZE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text("secret")
    (tmp_path / "data").write_bytes(DATA)
    return tmp_path


@pytest.fixture
def volume(cli, folder):
    cli("format", "-q", "vol", "--size", "6M", "-d", "key", *FAST)
    cli("import", "-q", "-d", "key", "data", "vol")
    return folder / "vol"


def cleartext(cli):
    return cli("export", "-d", "key", "vol", "-").raw


def sh(cli, script, code=0):
    script = f"PATH={shlex.quote(str(cli.path.parent))}:$PATH; {script}"
    return shell.run("bash", "-o", "pipefail", "-c", script, code=code, timeout=120)


@pytest.mark.parametrize(
    "options", ["", "-c aes-xts-plain64 --sector-size 4096", "-c aes-cbc-encblkno1 -s 128"]
)
def test_both_agree_with_the_python_reader(cli, folder, options):
    cli("format", "-q", "vol", "--size", "6M", "-d", "key", *FAST, *options.split())
    bands = (folder / "vol").read_bytes()
    assert cli("import", "-q", "-d", "key", "-", "vol", stdin=DATA).err == ""
    after = (folder / "vol").read_bytes()
    assert (after[: 2 * MIB], after[-2 * MIB :]) == (bands[: 2 * MIB], bands[-2 * MIB :])
    assert shell.run(sys.executable, READER, "export", "-d", "key", "vol", "-").raw == DATA

    assert cli("export", "vol", "out", stdin=b"secret\n").err == ""
    assert (folder / "out").read_bytes() == DATA
    assert (folder / "out").stat().st_mode & 0o777 == 0o600
    assert (folder / "vol").read_bytes() == after


def test_input_that_ends_inside_a_sector_changes_nothing_after_it(cli):
    cli("format", "-q", "vol", "--size", "6M", "--sector-size", 4096, "-d", "key", *FAST)
    expected = cleartext(cli)
    for size in (SIZE - 1, MIB + 513, MIB, 4095, 1):
        new = random.Random(size).randbytes(size)
        cli("import", "-q", "-d", "key", "-", "vol", stdin=new)
        expected = new + expected[size:]
        assert cleartext(cli) == expected


@pytest.fixture
def partition(volume, folder):
    """The volume inside `disk`, off any MiB, with no partition table. Gives its option."""
    (folder / "disk").write_bytes(DATA[: 63 * 512] + volume.read_bytes() + DATA)
    return f"--partition=63:{volume.stat().st_size // 512}"


def test_a_lost_partition_is_exported_and_never_written(cli, partition, folder):
    before = (folder / "disk").read_bytes()
    assert cli("export", "-d", "key", partition, "disk", "-").raw == DATA
    refusal = cli("import", "-q", "--force", "-d", "key", partition, "key", "disk", code=1)
    assert "can only be read" in refusal.err
    assert (folder / "disk").read_bytes() == before


@pytest.mark.parametrize(
    ("where", "code", "words"),
    [
        ("63", 1, "START:LENGTH"),
        ("63:0", 1, "START:LENGTH"),
        ("64:20480", 4, "disk"),
        ("1T:20480", 4, "disk"),
    ],
)
def test_a_wrong_partition_exports_nothing(cli, partition, folder, where, code, words):
    assert words in cli("export", "-d", "key", "--partition", where, "disk", "out", code=code).err
    assert not (folder / "out").exists()


def test_empty_input_is_pointed_out(cli, volume):
    assert "is empty" in cli("import", "-q", "-d", "key", "-", "vol").err
    assert cleartext(cli) == DATA


def test_a_file_that_is_too_large_is_refused_whole(cli, volume, folder):
    (folder / "big").write_bytes(bytes(SIZE + 1))
    error = cli("import", "-q", "-d", "key", "big", "vol", code=1).err
    assert "too large" in error and "nothing was written" in error
    assert cleartext(cli) == DATA


def test_a_pipe_that_is_too_long_says_how_far_it_got(cli, volume):
    error = cli("import", "-q", "-d", "key", "-", "vol", stdin=bytes(SIZE + 1), code=1).err
    assert "too large" in error and f"first {SIZE} bytes" in error
    assert cleartext(cli) == bytes(SIZE)


def test_standard_input_is_read_from_where_it_stands(cli, volume):
    sh(cli, "{ head -c 1000 >/dev/null; bcryptsetup import -q -d key - vol; } <data")
    assert cleartext(cli) == DATA[1000:] + DATA[-1000:]


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("import -d key data vol", 1, "give -q"),
        ("import -q -d data data vol", 2, "vol"),
        ("import -q - vol <key", 1, "use --key-file"),
        ("import -q -d - - vol <key", 1, "cannot carry both"),
        ("import -q -d key vol vol", 1, "itself"),
        ("import -q -d key - vol <vol", 1, "itself"),
        ("import -q -d key . vol", 1, "directory"),
        ("import -q -d key missing vol", 1, "missing"),
        ("import -q -d key vol data", 4, "data"),
        ("export -d key vol data", 5, "--force"),
        ("export -d data --force vol data", 2, "vol"),
        ("export -d data vol out", 2, "vol"),
        ("export -d key --force vol vol", 1, "itself"),
        ("export -d key --force vol link", 1, "itself"),
        ("export -d key vol - >>vol", 1, "itself"),
        ("export -d key --force vol key", 1, "--key-file"),
        ("export -d key vol .", 1, "directory"),
        ("export -d key vol dangling", 5, "exists"),
    ],
)
def test_a_refusal_changes_nothing(cli, volume, folder, command, code, words):
    def files():
        return {path: path.read_bytes() for path in folder.iterdir() if path.exists()}

    os.link("vol", "link")
    os.symlink("nowhere", "dangling")
    before = files()
    assert words in sh(cli, f"bcryptsetup {command}", code).err
    assert files() == before


def test_force_replaces_a_file_and_its_mode_but_never_the_header(cli, folder):
    cli("format", "-q", "vol", "--header", "header", "--size", "1M", "-d", "key", *FAST)
    export = ("export", "-d", "key", "--header", "header", "--force", "vol")
    assert "--header" in cli(*export, "header", code=1).err
    os.chmod("data", 0o644)
    cli(*export, "data")
    assert (folder / "data").read_bytes() == cli(*export, "-").raw
    assert (folder / "data").stat().st_mode & 0o777 == 0o600


def test_pipes_with_names_need_no_force(cli, volume):
    sh(cli, "bcryptsetup export -d key vol /dev/stdout >out; cmp out data")
    sh(cli, "mkfifo p; bcryptsetup export -d key vol p & cmp p data && wait $!")


def test_a_reader_that_leaves_is_an_error(cli, volume):
    error = sh(cli, "bcryptsetup export -d key vol - | head -c 1", code=1).err
    assert "Broken pipe" in error and "only the first" in error


def test_a_write_that_fails_says_exactly_how_far_it_got(cli, volume, folder):
    error = sh(cli, "ulimit -f 3001; bcryptsetup export -d key vol out", code=1).err
    assert f"only the first {3001 * 1024} of {SIZE} bytes" in error
    assert (folder / "out").read_bytes() == DATA[: 3001 * 1024]


def test_a_non_blocking_pipe_is_waited_for(cli, volume):
    ours, theirs = os.pipe()
    fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_NONBLOCK)
    with subprocess.Popen([cli.path, "export", "-d", "key", "vol", "-"], stdout=theirs) as child:
        os.close(theirs)
        with open(ours, "rb") as pipe:
            assert b"".join(iter(lambda: pipe.read1(512), b"")) == DATA
    assert child.returncode == 0


def test_a_damaged_volume_gives_what_is_left(cli, volume):
    with volume.open("r+b") as file:
        file.write(bytes(3 * MIB))
    result = cli("export", "-d", "key", "vol", "-")
    assert result.raw[MIB:] == DATA[MIB:]
    assert "warning" in result.err


def at_terminal(cli, script, answers):
    """What the screen shows while `script` runs and each prompt in turn gets its answer."""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp(
            "bash", ["bash", "-c", f"PATH={shlex.quote(str(cli.path.parent))}:$PATH; {script}"]
        )
    screen = b""
    while select.select([terminal], [], [], 120)[0]:
        try:
            screen += os.read(terminal, 4096)
        except OSError:
            break
        if answers and screen.endswith(answers[0][0]):
            os.write(terminal, answers.pop(0)[1])
    os.close(terminal)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), screen.decode()


def test_a_terminal_is_asked_while_the_data_comes_by_pipe(cli, volume):
    answers = [(b"for vol: ", b"secret\n"), (b"go on: ", b"YES\n")]
    code, screen = at_terminal(cli, "printf hello | bcryptsetup import - vol", answers)
    assert (code, answers) == (0, []), screen
    assert cleartext(cli) == b"hello" + DATA[5:]


def test_a_terminal_gets_progress_and_never_data(cli, volume):
    code, screen = at_terminal(cli, "bcryptsetup export -d key vol out", [])
    assert code == 0 and "100%" in screen and " left" in screen
    for command in ("export -d key vol -", "export -d key vol /dev/tty", "import -q -d key - vol"):
        code, screen = at_terminal(cli, f"bcryptsetup {command}", [])
        assert code == 1 and "is a terminal" in screen and len(screen) < 200


def test_memory_does_not_grow_with_the_size(folder):
    program = build.userspace() / "bcryptsetup"
    shell.run(program, "format", "-q", "vol", "--size", "256M", "--sparse", "-d", "key", *FAST)
    # A small parent: a child's peak counts the memory that it was forked with.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        f"print(resource.getrusage({resource.RUSAGE_CHILDREN}).ru_maxrss)"
    )
    for command in (("export", "vol", "out"), ("import", "-q", "out", "vol")):
        result = shell.run(sys.executable, "-S", "-c", measure, program, *command, "-d", "key")
        assert int(result.out) < 64 * 1024


def test_what_was_written_is_flushed_last(folder):
    program = build.userspace() / "bcryptsetup"
    shell.run(program, "format", "-q", "vol", "--size", "6M", "-d", "key", *FAST)
    for command, name in ((("import", "-q", "data", "vol"), "vol"), (("export", "vol", "o"), "o")):
        trace = ("strace", "-f", "-y", "-s0", "-o", "trace", "-e", "trace=write,pwrite64,fsync")
        shell.run(*trace, program, *command, "-d", "key")
        calls = [line for line in (folder / "trace").read_text().split("\n") if f"/{name}>" in line]
        assert len(calls) > 1 and "fsync(" in calls[-1]
