# SPDX-License-Identifier: GPL-2.0-or-later
"""Opening a volume whose conversion was interrupted, on each back end."""

import itertools
import random
from dataclasses import dataclass

import pytest

from guests import build, shell
from tests.convert.guest_shell import MIB, run, slow

SIZE = 5 * MIB
CLEAR = random.Random(1).randbytes(SIZE)
QUICK = ("--pbkdf-force-iterations", "1000")


@dataclass(frozen=True)
class State:
    verb: str
    bad_write: int  # where on the device the job fails
    options: tuple[str, ...] = ()
    detached: bool = False
    zone: bool = True


# With this rate, the strides are 1, 2 and 2 MiB, so the zone has something on either side.
PACED = ("--max-rate", "8M")
XTS = ("-c", "aes-xts-plain64", "--sector-size", "4096")
STATES = {
    "encrypt": State("encrypt", 4 * MIB + 512, QUICK, zone=False),
    "encrypt-detached": State("encrypt", 2 * MIB, (*QUICK, *PACED), detached=True),
    "reencrypt": State("reencrypt", 4 * MIB, (*XTS, *PACED)),
    "reencrypt-last-zone": State("reencrypt", 7 * MIB - 512, XTS),
    "decrypt": State("decrypt", 4 * MIB, zone=False),
    "decrypt-detached": State("decrypt", 3 * MIB + MIB // 2 + 512, PACED, detached=True),
    "decrypt-last-zone": State("decrypt", 1536, detached=True),
}


def interrupt(folder, state):
    """Leaves `file`, perhaps `header`, and `key` in `folder`."""
    programs = build.userspace()
    header = ("--header", "header") if state.detached else ()

    def tool(verb, *args, **options):
        command = (programs / "bcryptsetup", verb, "-q", "-d", "key", "file", *header, *args)
        shell.run(*command, cwd=folder, **options)

    (folder / "key").write_text("secret")
    (folder / "file").write_bytes(CLEAR)
    if state.verb != "encrypt":
        tool("encrypt", *QUICK)
    trap = {
        "LD_PRELOAD": str(programs / "iotrap.so"),
        "IOTRAP_FILE": "file",
        "IOTRAP_BAD_WRITE": f"{state.bad_write} {state.bad_write + 1}",
    }
    before = (folder / "file").read_bytes()
    tool(state.verb, *state.options, env=trap, code=1)
    if state.zone:
        # The zone was not touched, so take a piece from a copy that went on, to tear it.
        torn = bytearray((folder / "file").read_bytes())
        bands = (folder / "header").read_bytes() if state.detached else None
        tool(state.verb)
        piece = slice(state.bad_write - 1536, state.bad_write + 512)
        assert torn[piece] == before[piece]
        torn[piece] = (folder / "file").read_bytes()[piece]
        (folder / "file").write_bytes(torn)
        if bands:
            (folder / "header").write_bytes(bands)


def prologue(guest, state):
    interrupt(guest.shared, state)
    (guest.shared / "clear").write_bytes(CLEAR)
    for file in guest.shared.iterdir():
        file.chmod(0o644)
    extract = "cp file" if state.verb == "decrypt" else 'bcryptsetup export -d key "${volume[@]}"'
    # Once all of the data is new noise, nothing shows that a detached header is its own.
    force = "--force" if state.detached else ""
    return f"""
        cp {guest.shared}/* .
        volume=(file {"--header header" if state.detached else ""})
        done=$(dumped done_bytes "${{volume[@]}}")
        shows() {{
            bcryptsetup status --json v >status
            is "$(pick backend <status) $(pick operation <status)" "$1 {state.verb}"
            is "$(pick size_bytes <status)" {SIZE}
            [[ $(pick device <status) = /scratch/file ]]
            v=$(pick path <status)
        }}
        finishes() {{
            bcryptsetup close v; all_gone
            bcryptsetup {state.verb} {force} "${{keyed[@]}}" "${{volume[@]}}"
            rm -f found
            {extract} found
            cmp found clear
        }}
    """


# With the ordinary user's, these have each verb and each back end.
IN_CI = {("encrypt", "crypt"), ("reencrypt-last-zone", "bcrypt")}
CASES = itertools.product(STATES, ("bcrypt", "crypt", "fuse"))


@pytest.mark.parametrize(("name", "backend"), [c if c in IN_CI else slow(*c) for c in CASES])
def test_it_is_read_then_written_then_finished(native, name, backend):
    shows = f"""
        shows {backend}; is "$(pick done_bytes <status)" "$(dumped done_bytes "${{volume[@]}}")"
    """
    if "last" in name:  # once that zone is settled, only the header is left to do
        shows = "v=$(field v path)"
    run(
        native,
        f"""
        {prologue(native, STATES[name])}
        ((0 < done && done < {SIZE}))
        unlock "${{volume[@]}}" --backend {backend} --readonly
        shows {backend}; is "$(pick done_bytes <status) $(pick read_only <status)" "$done true"
        is "$(pick cipher <status)" aes-cbc-essiv:sha256
        intact
        bcryptsetup close v; all_gone
        cmp file {native.shared}/file

        unlock "${{volume[@]}}" --backend {backend}
        {shows}
        intact; fill; finishes
        """,
    )


@pytest.mark.parametrize(
    "name", [name if name == "decrypt-detached" else slow(name) for name in STATES]
)
def test_an_ordinary_user_does_the_same(native, name):
    run(
        native,
        f"""
        {prologue(native, STATES[name])}
        unlock "${{volume[@]}}" --readonly; shows fuse; cmp $v clear; bcryptsetup close v
        unlock "${{volume[@]}}"; v=$(field v path); cmp $v clear
        head -c {SIZE} /dev/urandom >clear
        dd if=clear of=$v bs=300001 conv=notrunc,fsync status=none
        finishes
        """,
        user=True,
    )
