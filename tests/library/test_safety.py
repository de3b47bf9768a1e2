# SPDX-License-Identifier: GPL-2.0-or-later
"""The command's safety checks hold for any other client."""

import textwrap
from pathlib import Path

import pytest

from guests.shell import run

NEW = {"size": 1 << 20, "iterations": 1000}
LOSSES = {
    "format": ("OVERWRITE", lambda volume, flags: volume.format("new", flags, **NEW)),
    "shrink": ("SHRINK", lambda volume, flags: volume.resize("secret", 1 << 19, flags)),
    "restore": ("REPLACE_KEYS", lambda volume, flags: volume.restore("secret", "backup", flags)),
    "last-key": ("ERASE_KEYS", lambda volume, flags: volume.remove_key("secret", flags)),
}
PRELUDE = """
import os, subprocess, time
from bcryptsetup import *

def status(call, *args, **options):
    try:
        call(*args, **options)
    except Error as error:
        return error.status
    return "ok"

def made(name):
    volume = Volume(context, name)
    volume.format("secret", size=1 << 20, iterations=1000)
    return volume

context = Context(confirm=lambda hazard: True)
"""


@pytest.fixture
def python(in_guest):
    def start(program, **options):
        return in_guest("python3 -", stdin=(PRELUDE + textwrap.dedent(program)).encode(), **options)

    return start


@pytest.mark.parametrize("loss", LOSSES)
def test_nothing_is_lost_without_confirm(bcs, volume, fails, loss):
    kind, act = LOSSES[loss]
    volume.backup(None, "backup")
    before, hazards = Path("vault.img").read_bytes(), []
    for context in (bcs.Context(), bcs.Context(confirm=hazards.append)):
        for flags in (0, bcs.Flag.FORCE):
            with fails("not-confirmed"):
                act(bcs.Volume(context, "vault.img"), flags)
    assert [hazard.kind.name for hazard in hazards] == [kind, kind]
    assert Path("vault.img").read_bytes() == before
    act(bcs.Volume(bcs.Context(confirm=lambda hazard: True), "vault.img"), 0)


def test_an_unlocked_volume_is_in_use(bcs, command, volume, fails):
    other = bcs.Volume(bcs.Context(confirm=lambda hazard: True), "vault.img")
    force = bcs.Flag.FORCE
    with volume.unlock("secret"):
        volume.write(b"kept", 0)
        for handle in (volume, other):
            with fails("busy"):
                handle.unlock("secret", force)
            with fails("busy"):
                handle.format("new", force, **NEW)
            with fails("busy"):
                handle.resize("secret", 2 << 20, force)
        command("import", "-q", "--force", "-d", "key", "-", "vault.img", stdin=b"lost", code=5)
        assert other.add_key("secret", "second", iterations=1000) == 1
    with other.unlock("second"):
        assert other.read(4, 0) == b"kept"


def test_a_device_in_use_is_never_overwritten(native, python):
    [disk] = native.ram_disks()
    native.run(f"mkfs.ext4 -q {disk}; mount {disk} /mnt")
    program = f"""
        print(status(Volume(context, "{disk}").format, "new", Flag.FORCE, iterations=1000))
        volume = made("vault.img")
        with volume.open("secret"):
            print(status(volume.format, "new", Flag.FORCE, iterations=1000))
            print(status(volume.unlock, "secret", Flag.FORCE))
        with volume.unlock("secret"):
            print(status(Volume(Context(), "vault.img").open, "secret", Flag.FORCE))
    """
    assert python(program).out.split() == ["busy"] * 4


@pytest.mark.parametrize("backend", ["bcrypt", "crypt", "fuse"])
@pytest.mark.parametrize("successor", ["one", "two"], ids=["same-volume", "other-volume"])
def test_a_stale_handle_leaves_the_names_next_owner_alone(python, backend, successor):
    program = f"""
        one, two = made("one"), made("two")
        stale = one.open("secret", name="vault", backend="{backend}")
        Mapping(context, "vault").close()
        with {successor}.open("secret", name="vault", backend="{backend}") as mapping:
            print(status(stale.suspend), status(stale.close, Flag.FORCE), status(stale.describe))
            print(mapping.describe()["state"])
    """
    assert python(program).out.split() == [*["wrong-device"] * 3, "active"]


@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
def test_the_default_helper_serves_and_leaves_no_zombie(python, user):
    program = """
        def helpers():
            return subprocess.run(["pgrep", "-f", "^bcryptsetup serve"], capture_output=True).stdout

        def children():
            try:
                return os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return None

        volume = made("vault.img")
        with volume.open("secret", name="vault", backend="fuse") as mapping:
            if os.getuid() == 0:
                program = os.readlink(f"/proc/{int(helpers())}/exe")
                assert program == os.environ["LD_LIBRARY_PATH"] + "/bcryptsetup/helper", program
            assert helpers() and not children()
            with open(mapping.path, "r+b") as cleartext:
                cleartext.write(b"served")
            mapping.suspend()
            assert [(row["name"], row["state"]) for row in context.list()] == [("vault", "locked")]
            assert status(mapping.resume, "wrong") == "wrong-secret"
            mapping.resume("secret")
            assert (mapping.name, mapping.describe()["state"]) == ("vault", "active")
        while helpers():
            time.sleep(0.05)
        assert not children() and not context.list()
        with volume.unlock("secret"):
            assert volume.read(6, 0) == b"served"
    """
    python(program, user=user)


def test_unknown_flags_are_refused(bcs, volume, fails):
    for flags in (1 << 31, bcs.Flag.DEFERRED):
        with fails("invalid"):
            volume.unlock("secret", flags)
        with fails("invalid"):
            bcs.Volume(volume.context, "new.img").format("secret", flags, **NEW)
    assert volume.size == 0 and not Path("new.img").exists()


def test_structs_of_other_sizes(installed):
    program = installed.compile("./sizes", Path(__file__).with_name("struct_sizes.c"))
    assert run(program, env=installed.env).out.splitlines() == [
        "unset: invalid",
        "too small: invalid",
        "misaligned: invalid",
        "absurd: invalid",
        "older: ok",
        "newer, unused: ok",
        "newer, used: unsupported",
    ]


def test_progress_can_cancel(bcs, volume, fails):
    steps = []
    context = bcs.Context(progress=lambda *step: steps.append(step) or len(steps) < 2)
    with fails("cancelled"):
        bcs.Volume(context, "new.img").format("secret", size=64 << 20, iterations=1000)
    assert len(steps) == 2 and steps[0][0] == "filling" and steps[0][1] < steps[1][1] < steps[1][2]
    assert not Path("new.img").exists()

    before = Path("vault.img").read_bytes()
    with fails("cancelled"):
        bcs.Volume(context, "vault.img").resize("secret", 64 << 20)
    assert Path("vault.img").read_bytes() == before


def test_a_callback_cannot_be_asked_without_end(installed, volume):
    program = installed.compile("./stubborn", Path(__file__).with_name("stubborn.c"))
    asked = run(program, "vault.img", env=installed.env).out.splitlines()
    assert asked == ["1 wrong-secret", "66 wrong-secret", "2 no-secret"]


def test_an_offset_is_not_ignored_by_a_call_that_writes_the_header(bcs, volume):
    before = Path("vault.img").read_bytes()
    agreeing = bcs.Context(confirm=lambda hazard: True)
    with pytest.raises(bcs.Error, match="offset"):
        bcs.Volume(agreeing, "vault.img", offset=4 << 20).remove_key("secret")
    assert Path("vault.img").read_bytes() == before
