# SPDX-License-Identifier: GPL-2.0-or-later
"""Building a module for a kernel of scripts/kernel. Each build has kbuild's extra warnings on."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from .build import BUILD, JOBS, ROOT, locked
from .debian import host_release, run_on
from .shell import CommandError, run

MODULE_SOURCE = ROOT / "kernel/dm-bcrypt"
PRODUCTS = ["*.o", "*.ko", "*.mod", "*.mod.c", ".*", "Module.symvers", "modules.order"]


def output_for(kernel: Path) -> Path:
    """Named after the kernel's folder, so that nothing built for an older one is reused."""
    return BUILD / "guests" / kernel.name


@dataclass(frozen=True)
class Module:
    kernel: Path  # a folder with `build`; without a `suite`, it is this machine's own
    source: Path = MODULE_SOURCE

    @property
    def output(self) -> Path:
        return output_for(self.kernel) / self.source.name

    @property
    def warnings(self) -> Path:
        """A file with all that the last build printed."""
        return self.output / ".warnings"

    def make(self, *options: str) -> str:
        """Run kbuild, and return its messages."""
        suite = self.kernel / "suite"
        headers = self.kernel / "build"
        arch = ["ARCH=um"] if "\nCONFIG_UML=y" in (headers / ".config").read_text() else []
        result = run_on(
            suite.read_text().strip() if suite.exists() else host_release(),
            *("make", "-s", f"-j{JOBS}", "-C", headers, f"M={self.output}", "W=1"),
            *(*arch, *options, "modules"),
            shared=[self.kernel, self.output],
        )
        return result.out + result.err

    def build(self) -> Path:
        """Return the .ko. kbuild gets a copy: before 6.13 it writes beside the sources."""
        if re.search(r"[\s:]", str(self.output)):
            raise CommandError(f"{ROOT}: kbuild needs a path with no blank or colon; move it")
        with locked(self.output):
            excludes = [f"--exclude={pattern}" for pattern in PRODUCTS]
            run("rsync", "-r", "--checksum", "--delete", *excludes, f"{self.source}/", self.output)
            # Even with nothing to do, kbuild takes seconds.
            digest = hashlib.sha256()
            for file in sorted(path for path in self.source.rglob("*") if path.is_file()):
                digest.update(bytes(file) + file.read_bytes())
            stamp = self.output / ".built"
            if not stamp.exists() or stamp.read_bytes() != digest.digest():
                # A file that had warnings gives them again only if it is compiled again.
                if not stamp.exists() or not self.warnings.exists() or self.complaints():
                    for product in self.output.rglob("*.o"):
                        product.unlink()
                stamp.unlink(missing_ok=True)
                self.warnings.write_text(self.make())
                stamp.write_bytes(digest.digest())
        return self.output / f"{self.source.name}.ko"

    def complaints(self, more: str = "") -> list[str]:
        """The lines of the last build's messages, and of `more`, that are about our code."""
        text = (self.warnings.read_text() + more).replace(f"{self.output}/", "")
        # Older headers lack the vmlinux that BTF needs.
        return [line for line in text.splitlines() if not line.startswith("Skipping BTF gen")]
