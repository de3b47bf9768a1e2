# SPDX-License-Identifier: GPL-2.0-or-later
"""cryptsetup's own tests give the same results on our module as on dm-crypt.

Each run leaves its output in build/suite, under a first line that has its counts.
"""

import pytest

from tests.suite import upstream
from tests.suite.outcome import CASES, OURS, PEER

QUICK = ("discards-test", "fvault2-compat-test", "keyring-compat-test", "keyring-test")
IN_CI = ("fvault2-compat-test", "keyring-test")
RUNS = [
    *((kernel, test) for kernel in ("native", "smp") for test in CASES),
    # Under emulation, the others would take hours.
    *((kernel, test) for kernel in ("6.12", "newest") for test in QUICK),
]


def case(kernel, test):
    in_ci = kernel == "native" and test in IN_CI
    return pytest.param(kernel, test, marks=[] if in_ci else [pytest.mark.slow])


@pytest.mark.parametrize(("kernel", "test"), [case(*each) for each in RUNS])
def test_both_modules_pass_and_skip_the_same_cases(boot, kernel, test):
    def outcome_on(module):
        outcome = upstream.run_test(boot(kernel, memory=2048), test, module)
        log = upstream.OUTPUT / f"{test}.{kernel}.{module}.log"
        log.write_text(f"{outcome}\n{outcome.output}")
        assert outcome.code == 0, f"on {module}:\n{outcome.output[-4000:]}"
        assert outcome.servers == {module}
        return outcome

    theirs, ours = outcome_on(PEER), outcome_on(OURS)
    assert ours.skipped == theirs.skipped
    assert ours.passed == theirs.passed != []
