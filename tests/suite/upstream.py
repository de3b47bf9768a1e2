# SPDX-License-Identifier: GPL-2.0-or-later
"""Running one of cryptsetup's own tests in a guest, with either module under the name `crypt`."""

import functools
from pathlib import Path

from guests import build, cryptsetup
from guests.shell import run
from tests.suite.outcome import OURS, PEER, Outcome

HERE = Path(__file__).parent
OUTPUT = build.BUILD / "suite"

# Whenever a test or the kernel asks for dm-crypt, it gets the module meant.
RULES = {PEER: "", OURS: "install dm-crypt /sbin/modprobe dm-bcrypt crypt=1"}

# What a test needs compiled. Debian's library has these features; without the definitions, the
# API tests would leave their cases out.
FEATURES = ("KERNEL_KEYRING", "USE_LUKS2_REENCRYPTION", "HAVE_BLKID", "NO_CRYPTSETUP_PATH")
SYSTEM = ("_GNU_SOURCE", "HAVE_DECL_DM_TASK_RETRY_REMOVE", "HAVE_SYS_SYSMACROS_H")
PROGRAMS = {"api-test": "api-test", "api-test-2": "api-test-2", "compat-test": "differ"}


@functools.cache
def compiled(name, *arguments):
    """Another worker's guest may be copying the file, so it is replaced whole."""
    with build.locked(OUTPUT):
        run("cc", "-o", OUTPUT / "new", *arguments)
        return (OUTPUT / "new").replace(OUTPUT / name)


def program(name):
    source = cryptsetup.source()
    files = [name, "test_utils"] if name.startswith("api") else [name]
    return compiled(
        name,
        *(f"-D{macro}" for macro in (*FEATURES, *SYSTEM)),
        *(f"-I{source / folder}" for folder in ("lib", "lib/luks1")),
        *(source / f"tests/{file}.c" for file in files),
        *("-lcryptsetup", "-ldevmapper"),
    )


def run_test(guest, test, module):
    """The guest must be new, and is of no use afterwards."""
    witness = compiled("witness.so", "-shared", "-fPIC", HERE / "witness.c")
    programs = program(PROGRAMS[test]) if test in PROGRAMS else ""
    result = guest.run(
        f"""
        mkdir -p /run/modprobe.d /run/cryptsetup
        echo '{RULES[module]}' >/run/modprobe.d/suite.conf
        modprobe -a dm-crypt af_alg sd_mod  # with no udev, nothing else would load the last
        # Since 7.3, AF_ALG refuses many of the ciphers that the tests use.
        sysctl --quiet --ignore crypto.af_alg_restrict=0
        cp -r {cryptsetup.source()}/tests/* {programs} {witness} .
        export PATH={HERE}/bin:$PATH CRYPTSETUP_PATH=/sbin SERVER={module} WITNESS=/run/witness
        touch $WITNESS
        trap 'cp $WITNESS {guest.shared}' EXIT
        LD_PRELOAD=$PWD/witness.so keyctl session - ./{test} 2>&1
        """,
        check=False,
        timeout=4 * 3600,
    )
    guest.check_log()
    statuses = (guest.shared / "witness").read_text().splitlines()
    return Outcome(test, result.code, result.out, statuses)
