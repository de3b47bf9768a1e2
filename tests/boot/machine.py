# SPDX-License-Identifier: GPL-2.0-or-later
"""A Debian system under QEMU, seen as its user sees it: a console, and a root shell."""

import re
import select
import shlex
import socket
import subprocess
import time

from guests.guest import FAULT
from guests.qemu import DEFAULT_CPU, KERNEL_ARGS

PATIENCE = 600

# It starts early, so that it can watch the boot while a passphrase is awaited.
SHELL_SERVICE = """
[Unit]
DefaultDependencies=no
IgnoreOnIsolate=yes
[Service]
ExecStart=/bin/sh -c 'stty -echo -icanon; echo ready; exec /bin/sh 2>&1'
TTYPath=/dev/ttyS1
StandardInput=tty
"""


class Line:
    """A serial port, and all that has come from it."""

    def __init__(self):
        self.socket, self.far_end = socket.socketpair()
        self.raw = b""
        self.seen = 0

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", self.raw.decode(errors="replace"))


class Machine:
    def __init__(self, kernel, initramfs, disks, append="", memory=384, qemu_args=()):
        self.patience = PATIENCE
        self.console, self.shell = self._lines = Line(), Line()
        # A hibernated kernel counts its CPUs, and the guests' way of adding them is not needed.
        arguments = [word for word in KERNEL_ARGS if not word.startswith("maxcpus")]
        arguments += ["panic=-1", "loglevel=5", "systemd.show_status=1", "systemd.log_color=0"]
        # systemd in an initramfs has none of the root's settings, and would wait only 90 seconds.
        arguments += ["systemd.default_device_timeout_sec=1h", "console=ttyS0", append]
        command = [
            *("setpriv", "--pdeathsig", "TERM", "qemu-system-x86_64", "-nodefaults", "-no-reboot"),
            *("-display", "none", "-m", str(memory), "-cpu", DEFAULT_CPU, "-kernel", kernel),
            *("-initrd", initramfs, "-append", " ".join(arguments), *qemu_args),
        ]
        for index, line in enumerate(self._lines):
            command += ["-chardev", f"socket,id=line{index},fd={line.far_end.fileno()}"]
            command += ["-serial", f"chardev:line{index}"]
        for disk in disks:
            command += ["-drive", f"if=virtio,format=raw,cache=unsafe,file={disk}"]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            pass_fds=[line.far_end.fileno() for line in self._lines],
        )
        for line in self._lines:
            line.far_end.close()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self._process.kill()
        self._process.wait()
        for line in self._lines:
            line.socket.close()
        assert kind or not FAULT.search(self.console.text)

    def _listen(self):
        """False once the machine is off."""
        ready, _, _ = select.select([line.socket for line in self._lines], [], [], 1)
        for line in self._lines:
            if line.socket in ready:
                data = line.socket.recv(1 << 16)
                if not data and line is self.console:
                    return False
                line.raw += data
                print(data.decode(errors="replace"), end="", flush=True)
        return True

    def _expect(self, line, pattern):
        __tracebackhide__ = True
        deadline = time.monotonic() + self.patience
        while not (found := re.compile(pattern, re.S).search(line.text, line.seen)):
            assert self._listen(), f"the machine went off before: {pattern}"
            assert time.monotonic() < deadline, f"never came: {pattern}"
            assert "emergency mode" not in self.console.text
        line.seen = found.end()
        return found

    def expect(self, pattern):
        """Wait for the console to show `pattern`, after what was expected last."""
        __tracebackhide__ = True
        return self._expect(self.console, pattern)

    def type(self, text):
        self.console.socket.sendall(text.encode() + b"\n")

    def await_question(self, device):
        """Wait until the passphrase of `device` is asked for, and typing is no longer echoed."""
        __tracebackhide__ = True
        self.expect(rf"(?i)passphrase for \S*{device}\S*:")
        # Our prompt comes once the echo is off. systemd's comes before, so wait until it answers
        # a Tab.
        if self._asked_by_systemd():
            self.expect(r"\(press TAB for no echo\)")
            self.console.socket.sendall(b"\t")
            self.expect(r"\(no echo\)")

    def _asked_by_systemd(self):
        """Once it runs, it does all the asking."""
        return "Reached target" in self.console.text[: self.console.seen]

    def answer(self, device, passphrase):
        __tracebackhide__ = True
        self.await_question(device)
        self.type(passphrase)

    def await_shell(self):
        self._expect(self.shell, "ready\n")

    def start(self, script):
        command = f'sh -ec {shlex.quote(script)} </dev/null; echo "<exit $?>"\n'
        self.shell.socket.sendall(command.encode())

    def finish(self, code=0):
        __tracebackhide__ = True
        output, status = self._expect(self.shell, r"(.*?)<exit (\d+)>\n").groups()
        output = re.sub(r"^([#>] )+|# $", "", output)
        assert int(status) == code, output
        return output

    def run(self, script, code=0):
        """Run `script` as root, and return its output and messages."""
        __tracebackhide__ = True
        self.start(script)
        return self.finish(code)

    def await_power_off(self):
        deadline = time.monotonic() + self.patience
        while self._listen():
            assert time.monotonic() < deadline, "the machine stays on"
