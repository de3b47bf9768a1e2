# SPDX-License-Identifier: GPL-2.0-or-later
"""Which engines a CPU should get, going by the kernel's account of it and not by our own."""

import re
from pathlib import Path

NEEDS = {
    "vaes-avx512": {"aes", "avx2", "vaes", "vpclmulqdq", "avx512f", "avx512bw"},
    "vaes-avx2": {"aes", "avx2", "vaes"},
    "aesni": {"aes"},
}


def host_engines():
    """Fastest first."""
    flags = re.search(r"(?m)^flags\s*:(.*)", Path("/proc/cpuinfo").read_text())[1].split()
    return [name for name, needs in NEEDS.items() if needs <= set(flags)]
