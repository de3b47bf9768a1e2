# SPDX-License-Identifier: GPL-2.0-or-later
"""A running guest: its commands, its disks and its kernel's log.

The guest's root is the host's, under a layer that is thrown away. One folder is writable from both
sides. A command is a few files in that folder and a line on a serial port (see inside/agent).
"""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .kernel import INSIDE, Kernel
from .shell import Result

DISK_COUNT = 4
DISK_BYTES = 1 << 30
BOOT_TIMEOUT = 600

FAULT = re.compile(
    r"\bBUG[: ]|WARNING: |\bOops\b|Kernel panic|general protection fault|UBSAN: "
    r"|blocked for more than|detected stalls?\b|INFO: trying to register non-static key"
)


class GuestError(Exception):
    """The guest did not start, died or hung, or its kernel logged a fault."""


@dataclass(frozen=True)
class Disk:
    path: str  # in the guest
    image: Path  # on the host

    def __str__(self) -> str:
        return self.path


class Guest(ABC):
    line_device: str  # the serial port on which the agent listens
    disk_prefix: str

    def __init__(self, kernel: Kernel, memory: int, append: str) -> None:
        self.kernel = kernel
        self.memory = memory
        self._append = append
        self._folder = Path(tempfile.mkdtemp(prefix="guest-")).resolve()
        self._exported = self._folder / "shared"
        self._console = self._folder / "console"
        self._images = [self._folder / f"disk{index}" for index in range(DISK_COUNT)]
        self._line, self._guest_line = socket.socketpair()
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs = 0
        self._disks_taken = 0
        self._log_start = 0
        self._log_checked = 0
        self.shared = self._exported / "files"

    @abstractmethod
    def _launch(self, kernel_args: list[str]) -> None:
        """Call _spawn with the machine's command line."""

    @abstractmethod
    def dump_memory(self) -> Path:
        """Copy all of the guest's RAM to a file, which the next dump replaces."""

    @abstractmethod
    def _break_in(self) -> None:
        """Ask a kernel that does not answer to log its blocked tasks."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        try:
            self._lay_out_files()
            self._launch(
                [
                    *("quiet", "panic=-1", "printk.devkmsg=on"),
                    f"GUEST_DIR={self._exported}",
                    f"GUEST_LINE={self.line_device}",
                    *self._append.split(),
                ]
            )
            self._await_answer("the boot", BOOT_TIMEOUT)
            self.check_log()
            self._log_start = self._log_checked
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self._kill()
        self._line.close()
        self._guest_line.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def power_off(self) -> None:
        """Cut the power. The disks' images and the log stay until stop()."""
        self._kill()

    def run(
        self,
        script: str,
        *,
        check: bool = True,
        code: int | None = None,
        stdin: bytes = b"",
        timeout: float = 300,
        user: bool = False,
        echo: bool = False,
    ) -> Result:
        """Run `script` under `bash -e -o pipefail` in /scratch, as root or an ordinary `user`.

        It must exit with `code`, or else with 0 unless `check` is off. `echo` shows its output as
        it comes. A timeout ends the guest.
        """
        __tracebackhide__ = True
        result = self._job("user" if user else "root", script, stdin, timeout, echo)
        return result.expect(0 if code is None and check else code)

    def _job(
        self, mode: str, script: str, stdin: bytes = b"", timeout: float = 120, echo: bool = False
    ) -> Result:
        __tracebackhide__ = True
        self._jobs += 1
        job = self._exported / "jobs" / str(self._jobs)
        files = {job.with_suffix(suffix): b"" for suffix in (".out", ".err")}
        out, err = files
        files |= {job.with_suffix(".sh"): script.encode(), job.with_suffix(".in"): stdin}
        for file, content in files.items():
            file.write_bytes(content)
            file.chmod(0o666)
        with out.open("rb") as new_out, err.open("rb") as new_err:

            def show() -> None:
                for source, sink in ((new_out, sys.stdout), (new_err, sys.stderr)):
                    if echo:
                        sink.buffer.write(source.read())
                        sink.flush()

            with suppress(OSError):  # a dead guest is reported below, with its log
                self._line.sendall(f"{self._jobs} {mode}\n".encode())
            try:
                answer = self._await_answer(script.strip(), timeout, show)
            except GuestError as error:
                error.add_note(f"--- output\n{(out.read_bytes() + err.read_bytes())[-2000:]!r}")
                raise
            show()
        return Result(script, int(answer), out.read_bytes(), err.read_text(errors="replace"))

    def ram_disks(self, count: int = 1, mib: int = 64) -> list[str]:
        """Make blank ramdisks. Call it once between resets."""
        self.run(f"modprobe --first-time brd rd_nr={count} rd_size={mib * 1024}")
        return [f"/dev/ram{index}" for index in range(count)]

    def disk(self) -> Disk:
        """Take a blank disk of DISK_BYTES, backed by a file on the host."""
        if self._disks_taken == DISK_COUNT:
            raise ValueError(f"a guest has only {DISK_COUNT} disks")
        index = self._disks_taken
        self._disks_taken += 1
        return Disk(self.disk_prefix + chr(ord("a") + index), self._images[index])

    def dmesg(self) -> str:
        """What the kernel has logged since the boot or the last reset."""
        return self._read_log(self._log_start)[0]

    def check_log(self) -> None:
        """Raise GuestError, and end the guest, if the kernel logged a fault since the last look."""
        __tracebackhide__ = True
        log, self._log_checked = self._read_log(self._log_checked)
        if fault := FAULT.search(log):
            self._kill()
            report = log[log.rfind("\n", 0, fault.start()) + 1 :][:12000]
            raise GuestError(f"the {self.kernel.name} kernel logged a fault:\n{report}")

    def reset(self) -> None:
        """Remove the processes, mounts, mappings and files made so far, or else end the guest."""
        __tracebackhide__ = True
        result = self._job("chore", f"source {shlex.quote(str(INSIDE / 'reset'))}")
        if result.code == 0 and self._disks_taken:
            for image in self._images[: self._disks_taken]:
                self._blank(image)
            # Forget partitions and the read-only flag.
            disks = f"{self.disk_prefix}[a-{chr(ord('a') + self._disks_taken - 1)}]"
            result = self._job("chore", f"blockdev --setrw --flushbufs --rereadpt {disks}")
        self.check_log()
        if result.code != 0:
            self._kill()
        self._disks_taken = 0
        self._log_start = self._log_checked
        for folder in (self._exported / "jobs", self.shared):
            for entry in folder.iterdir():
                shutil.rmtree(
                    entry
                ) if entry.is_dir() and not entry.is_symlink() else entry.unlink()

    def check_leaks(self) -> None:
        """On the debug kernel, raise GuestError if kmemleak finds a leak. This takes a minute."""
        if self.kernel.name != "debug" or not self.alive:
            return
        # It reports an object once that is 5 seconds old, and two scans have seen it unchanged.
        # Our module is loaded so that the stack traces have its names.
        script = """
            modprobe dm-bcrypt
            cd /sys/kernel/debug
            sleep 5 & echo scan >kmemleak; wait; echo scan >kmemleak
            cat kmemleak
        """
        if leaks := self.run(script, timeout=1800).out:
            raise GuestError(f"kmemleak found leaks:\n{leaks[:20000]}")

    def _lay_out_files(self) -> None:
        programs = self.kernel.programs()
        for folder in (self._exported, self._exported / "jobs", self.shared):
            folder.mkdir()
            folder.chmod(0o777)
        for image in self._images:
            self._blank(image)
        shutil.copy(INSIDE / "agent", self._exported)
        reachable = (programs, self._exported, Path(sys.prefix).resolve() / "bin")
        closed = {
            str(parent)
            for path in reachable
            for parent in path.parents
            if parent.exists() and not parent.stat().st_mode & 0o001
        }
        (self._exported / "environment").write_text(
            f"export PATH={shlex.quote(str(programs))}:/usr/sbin:/usr/bin:/sbin:/bin\n"
            f"GUEST_RELEASE={shlex.quote(self.kernel.release)}\n"
            f"GUEST_MODULES={shlex.quote(str(self.kernel.modules))}\n"
            f"GUEST_PARENTS=({shlex.join(closed)})\n"
        )

    @staticmethod
    def _blank(image: Path) -> None:
        with image.open("wb") as file:
            file.truncate(DISK_BYTES)

    def _spawn(self, command: Sequence[object], *sockets: socket.socket) -> None:
        """Start the machine, with its console on standard output. It dies with this process."""
        inherited = (self._guest_line, *sockets)
        with self._console.open("ab") as console:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "TERM", *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[end.fileno() for end in inherited],
                start_new_session=True,
            )
        for end in inherited:
            end.close()

    def _kill(self) -> None:
        if self._process is not None:
            # User-Mode Linux is a whole group of processes.
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def _await_answer(
        self, what: str, timeout: float, meanwhile: Callable[[], None] = lambda: None
    ) -> str:
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        answer = b""
        self._line.settimeout(0.1)
        try:
            while self.alive and time.monotonic() < deadline:
                with suppress(TimeoutError, ConnectionError):
                    answer += self._line.recv(64)
                if answer.endswith(b"\n"):
                    return answer.decode().strip()
                meanwhile()
            problem = f"took over {timeout:g} s" if self.alive else "died"
            if self.alive:
                self._break_in()
        except BaseException:
            # The answer, when it came, would be taken for that of the next command.
            self._kill()
            raise
        self._kill()
        log = self.dmesg()[-12000:]
        self._log_checked = self._console.stat().st_size
        raise GuestError(f"the {self.kernel.name} guest {problem} during: {what}\n--- log\n{log}")

    def _read_log(self, start: int) -> tuple[str, int]:
        """The console from byte `start` on, and where that ends.

        The console outlives a panic and `dmesg -C`. It may lag, so wait for a mark to come through.
        """
        mark = f"end of log {self._jobs}"
        if self.alive:
            self._job("chore", f"echo '<2>{mark}' >/dev/kmsg")
        deadline = time.monotonic() + 60
        with self._console.open("rb") as console:
            console.seek(start)
            log = console.read()
            while self.alive and mark.encode() not in log:
                if time.monotonic() > deadline:
                    raise GuestError(f"the {self.kernel.name} guest's console has stopped")
                time.sleep(0.005)
                log += console.read()
        text = log.decode(errors="replace").replace("\r", "")
        return re.sub(r"(?m)^.*end of log \d+\n?", "", text), start + len(log)
