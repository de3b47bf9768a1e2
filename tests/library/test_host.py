# SPDX-License-Identifier: GPL-2.0-or-later
"""The library as a guest in another program: its threads, and what it leaves behind."""

import re
import shutil
from pathlib import Path

import pytest

from guests import build
from guests.shell import run

HERE = Path(__file__).parent


def make_luks(name):
    with open(f"{name}.luks", "wb") as file:
        file.truncate(3 << 20)
    run(
        *("/usr/sbin/cryptsetup", "luksFormat", "-q", "--key-file=key", "--offset=4096"),
        *("--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000", f"{name}.luks"),
    )


def check_work(command, name):
    for device in (f"{name}.{kind}" for kind in ("luks", "aes", "blowfish")):
        cleartext = command("export", "-d", "key", device, "-").raw
        assert cleartext[510:].startswith(device.encode())
        same = Path(f"{device}.clear").read_bytes() == cleartext
        assert same, device


def copy_library_with_tsan(destination):
    folder = build.BUILD / "tsan"
    options = ("-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O0 -g1 -fsanitize=thread")
    with build.locked(folder):
        run("cmake", "--fresh", "-S", build.ROOT, "-B", folder, "-G", "Ninja", *options)
        run("cmake", "--build", folder, "--parallel", build.JOBS, "--target", "libbcryptsetup")
        return shutil.copy(folder / "lib/libbcryptsetup.so.1", destination)


@pytest.mark.lengthy
def test_two_contexts_in_two_threads(installed, command, tmp_path):
    library = copy_library_with_tsan(tmp_path)
    sources = HERE / "threads.c", HERE / "workload.c"
    program = installed.compile("./threads", "-fsanitize=thread", *sources)
    env = installed.env | {"LD_LIBRARY_PATH": str(tmp_path)}
    assert library in run("ldd", program, env=env).out
    make_luks("one")
    make_luks("two")
    # Older ThreadSanitizers cannot start where addresses have many random bits.
    assert run("setarch", "--addr-no-randomize", program, env=env, timeout=300).err == ""
    check_work(command, "one")
    check_work(command, "two")


def host_states(installed, *args):
    """The lines that describe a program's state, before and after the library has worked in it."""
    sources = HERE / "host_state.c", HERE / "workload.c"
    program = installed.compile("./host", "-D_GNU_SOURCE", *sources, "-lcrypto")
    make_luks("one")
    result = run(program, *args, env=installed.env | {"PATH": str(Path.cwd())})
    assert (result.out, result.err) == ("", "")
    return [Path(name).read_text().splitlines() for name in ("before", "after")]


@pytest.mark.parametrize("args", [[], ["picky"]], ids=["usual", "picky"])
def test_the_host_is_left_as_it_was(installed, command, args):
    for name in ("mkfs.ext4", "mke2fs"):
        Path(name).write_text("#!/bin/sh\n: >decoy-ran\n")
        Path(name).chmod(0o755)
    before, after = host_states(installed, *args)
    assert {"umask 27", "PATH was read 0 times", "provider default", "MD4 is refused"} < set(before)
    kept = [line for line in after if re.search(r": /dev/u?random, close on exec,", line)]
    assert len(kept) <= 2  # see the next test
    assert [line for line in after if line not in kept] == before
    assert not Path("decoy-ran").exists()
    check_work(command, "one")
