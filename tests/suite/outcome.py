# SPDX-License-Identifier: GPL-2.0-or-later
"""What one of cryptsetup's tests reported, and who served its mappings."""

import re
from dataclasses import dataclass

OURS, PEER = "dm-bcrypt", "dm-crypt"

# The line by which a test announces a case, or gives its verdict. A case that fails ends the test.
NUMBERED = r"^\[\d+\] "
NAMED = r"^\w+: "
VERDICT = r"(OK\]?|PASSED) *$"
CASES = {
    "align-test": VERDICT,
    "align-test2": VERDICT,
    "api-test": NAMED,
    "api-test-2": NAMED,
    "bitlk-compat-test": VERDICT,
    "compat-test": r"^CASE: ",
    "compat-test2": r"^CASE: ",
    # These lines list the options that the target was found to have.
    "device-test": r"^(PLAIN|LUKS)",
    "discards-test": NUMBERED,
    "fvault2-compat-test": VERDICT,
    "keyring-compat-test": VERDICT,
    "keyring-test": NUMBERED,
    "loopaes-test": VERDICT,
    "luks2-integrity-test": VERDICT,
    "luks2-reencryption-test": NUMBERED,
    "mode-test": VERDICT,
    "tcrypt-compat-test": VERDICT,
}
SKIP = r"(?i)\bn/a\b|\bskip"


@dataclass(frozen=True)
class Outcome:
    test: str
    code: int  # 77 if it skipped all that was left
    output: str
    statuses: list  # of each `crypt` target that went live: see witness.c

    def lines(self, pattern):
        return [line for line in self.output.splitlines() if re.search(pattern, line)]

    @property
    def skipped(self):
        return self.lines(SKIP)

    @property
    def passed(self):
        return [line for line in self.lines(CASES[self.test]) if not re.search(SKIP, line)]

    @property
    def servers(self):
        """A status that is neither module's stands for itself."""
        return {
            OURS if status.startswith("crypt engine=") else PEER if status == "crypt " else status
            for status in self.statuses
        }

    def __str__(self):
        counts = f"{len(self.passed)} passed, {len(self.skipped)} skipped"
        return f"exit {self.code}, {counts}, {len(self.statuses)} targets"
