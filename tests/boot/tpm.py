# SPDX-License-Identifier: GPL-2.0-or-later
"""swtpm as the TPM of a booted machine."""

import hashlib
import socket
import struct
import subprocess
from contextlib import contextmanager

ZERO = "0" * 64


@contextmanager
def plugged_in(folder):
    """Gives QEMU's arguments. The TPM's state is in `folder`, and lasts from boot to boot."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "tpm"))
        listener.listen()
        command = ["swtpm", "socket", "--tpm2", "--tpmstate", f"dir={folder}"]
        command += ["--ctrl", f"type=unixio,fd={listener.fileno()}"]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield (
                    *("-chardev", f"socket,id=tpm,path={folder}/tpm"),
                    *("-tpmdev", "emulator,id=tpm,chardev=tpm", "-device", "tpm-tis,tpmdev=tpm"),
                )
            finally:
                process.terminate()
                (folder / "tpm").unlink()


def pcr_file(index):
    return f"/sys/class/tpm/tpm0/pcr-sha256/{index}"


def read_pcr(machine, index):
    return machine.run(f"cat {pcr_file(index)}").strip()


def extend_pcr(machine, index):
    """TPM2_PCR_Extend, with an empty password and one digest. The system has no tpm2-tools."""
    command = struct.pack(
        ">HIIIIIHBHIH32x", 0x8002, 65, 0x182, index, 9, 0x40000009, 0, 0, 0, 1, 11
    )
    escaped = "".join(f"\\{byte:o}" for byte in command)
    machine.run(f"printf '{escaped}' >/dev/tpmrm0")
    assert read_pcr(machine, index) != ZERO


def check_measured_once(machine, names):
    notes = " ".join(f"/run/bcryptsetup-boot/{name}" for name in sorted(names))
    digest = bytes.fromhex(machine.run(f"cat {notes} | sha256sum")[:64])
    assert read_pcr(machine, 15).lower() == hashlib.sha256(bytes(32) + digest).hexdigest()


def check_opens(machine, device, code=0):
    __tracebackhide__ = True
    return machine.run(f"bcryptsetup open --test-passphrase --token-only {device}", code=code)
