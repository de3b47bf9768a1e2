# SPDX-License-Identifier: GPL-2.0-or-later
"""cryptsetup's source, for its tests and sample volumes. It stays in the cache."""

import functools
from pathlib import Path

from .build import ROOT
from .debian import CACHE, host_release, once
from .shell import run

ARCHIVE = ROOT / "scripts/archive"


@functools.cache
def source() -> Path:
    """Debian's source package for this machine's release, unpacked. Change only a copy."""
    release = host_release()
    version = run(ARCHIVE, "field", release, "cryptsetup-bin", "Version").out.strip()
    return once(
        CACHE / f"cryptsetup-{release}",
        version,
        lambda folder: run(ARCHIVE, "unpack", release, "cryptsetup", folder),
    )
