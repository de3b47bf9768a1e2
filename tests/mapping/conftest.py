# SPDX-License-Identifier: GPL-2.0-or-later
"""Shell shorthands for tests that open volumes inside a guest."""

import json

import pytest

PRELUDE = r"""
make() { bcryptsetup format -q --pbkdf-force-iterations 1000 -d key "$@" 2>made || complain; }
complain() { local code=$?; cat made >&2; return $code; }
unlock() { bcryptsetup open -d key "$@"; }
await() { for _ in {1..600}; do eval "$1" && return; sleep 0.1; done; echo "never: $1" >&2; false; }
state() { [[ $(bcryptsetup status --json "$1") = *"\"state\": \"$2\""* ]]; }
[ -e key ] || printf secret >key
"""


class Machine:
    def __init__(self, guest):
        self.guest = guest

    def __call__(self, script, **options):
        __tracebackhide__ = True
        return self.guest.run(PRELUDE + script, **options)

    def status(self, name):
        return json.loads(self(f"bcryptsetup status --json {name}").out)

    def leftovers(self):
        """The mappings, loop devices and usable keyring keys that exist."""
        return self(
            """
            shopt -s nullglob
            echo /sys/block/dm-* /sys/block/loop*/loop
            awk '/bcryptsetup:/ && $2 !~ /[RDi]/' /proc/keys
            """
        ).out.split()


@pytest.fixture
def machine():
    return Machine


@pytest.fixture
def sh(native):
    return Machine(native)


@pytest.fixture
def anywhere(guest):
    return Machine(guest)
