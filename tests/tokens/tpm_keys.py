# SPDX-License-Identifier: GPL-2.0-or-later
"""A volume and a TPM, as the tests of TPM keys use them."""

import json

PASSPHRASE = b"correct horse\n"
QUICK = ("--pbkdf-force-iterations", "1000")


class Vault:
    def __init__(self, cli, path, tpm):
        self.cli, self.path, self.tpm = cli, path, tpm

    def enrol(self, *options, more=b"", tcti=None, **how):
        """`more` is what follows the existing passphrase on standard input."""
        device = ("--tpm2-device", tcti or self.tpm.tcti)
        return self.cli(
            "add-key", self.path, *device, *QUICK, *options, stdin=PASSPHRASE + more, **how
        )

    def by_token(self, *options, tcti=None, **how):
        device = ("--tpm2-device", tcti or self.tpm.tcti)
        return self.cli(
            "open", "--test-passphrase", "--token-only", self.path, *device, *options, **how
        )

    def export_arguments(self):
        output = self.path.with_suffix(".out")
        output.unlink(missing_ok=True)
        return "export", self.path, output, "--tpm2-device", self.tpm.tcti

    def keys(self):
        rows = json.loads(self.cli("list-keys", self.path, "--json", stdin=PASSPHRASE).out)
        return {row["slot"]: row for row in rows}

    def wrong_pins(self):
        shown = self.tpm.tool("getcap", "properties-variable").out
        return int(shown.split("TPM2_PT_LOCKOUT_COUNTER:")[1].split()[0], 16)


def one_line(result, *words):
    [line] = result.err.splitlines()
    assert all(word in line for word in words), line
    return line
