# SPDX-License-Identifier: GPL-2.0-or-later
"""A software TPM on a socket of its own."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from guests.shell import run


class Swtpm:
    """`.tcti` names it. Its PCR 7 holds a measurement, as after a firmware's boot."""

    def __init__(self):
        # Short, since a socket's path has 107 bytes at most.
        self.folder = Path(tempfile.mkdtemp(prefix="swtpm"))
        self.socket = self.folder / "tpm"
        self.tcti = f"swtpm:path={self.socket}"
        self.start()

    def start(self):
        control = Path(f"{self.socket}.ctrl")
        control.unlink(missing_ok=True)
        self.socket.unlink(missing_ok=True)
        self.process = subprocess.Popen([
            "swtpm", "socket", "--tpm2", "--tpmstate", f"dir={self.folder}",
            "--server", f"type=unixio,path={self.socket}",
            "--ctrl", f"type=unixio,path={control}",
            "--log", f"file={self.folder}/log",
            "--flags", "not-need-init,startup-clear",
        ])  # fmt: skip
        while not (control.exists() and self.socket.exists()):
            assert self.process.poll() is None
            time.sleep(0.01)
        self.extend(7)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def reboot(self):
        self.tool("shutdown", "--clear")
        self.stop()
        self.start()

    def tool(self, name, *args, **options):
        """Run tpm2_NAME."""
        return run(f"tpm2_{name}", "--tcti", self.tcti, *args, **options)

    def extend(self, pcr, digest=b"\1" * 32):
        self.tool("pcrextend", f"{pcr}:sha256={digest.hex()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
