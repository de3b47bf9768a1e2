# SPDX-License-Identifier: GPL-2.0-or-later
"""A volume made on the host, so that its key enters a guest only by being unlocked."""

import json

from guests import build, shell
from tests.target.test_key_residue import secrets_of


class KeySearch:
    def __init__(self, image):
        cli, args = build.userspace() / "bcryptsetup", ("-q", "-d", "-", image)
        shell.run(cli, "format", "--pbkdf-force-iterations", 1000, *args, stdin=b"secret")
        dump = shell.run(cli, "dump", "--json", "--dump-volume-key", *args, stdin=b"secret")
        held, others = secrets_of("essiv", bytes.fromhex(json.loads(dump.out)["volume_key"]))
        self._patterns = b"".join(held + others)

    def is_in(self, memory):
        """Whether that file has any part of the key, or any of its round keys."""
        program = build.userspace() / "bcrypt-stress"
        return bool(shell.run(program, "search", memory, stdin=self._patterns).out.strip())
