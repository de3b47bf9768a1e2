# SPDX-License-Identifier: GPL-2.0-or-later
import pytest

from tests.pam.logins import Logins, install


@pytest.fixture
def logins(native):
    install(native)
    return Logins(native)
