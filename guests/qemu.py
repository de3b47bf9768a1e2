# SPDX-License-Identifier: GPL-2.0-or-later
"""A kernel under QEMU's emulation: several CPUs, real interrupts and FPU rules, USB."""

import json
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import arm64
from .guest import Guest, GuestError
from .kernel import Kernel

# QEMU 7.2 computes 256-bit VAES wrongly. The other features only slow emulation down.
DEFAULT_CPU = "max,-vaes,-erms,-fsrm,-la57,-pku,-smap"

# Every cache that the module allocates from. With all the others, programs start 2.5 times slower.
SLUB_DEBUG = "slub_debug=FZP,kmalloc-*,bio*,dm_*,pool_workqueue,key_jar"

KERNEL_ARGS = [
    "mitigations=off",
    "cryptomgr.notests",
    # Booting is full of waits for the other CPUs, which a busy host makes long. The agent
    # starts those CPUs when it is ready.
    "maxcpus=1",
    # A busy host must not look like a broken clock or a locked CPU.
    *("no_timer_check", "tsc=reliable", "nosoftlockup", "rcupdate.rcu_cpu_stall_timeout=120"),
    # QEMU reuses the code that it has translated only if that stays at one address.
    "norandmaps",
    # Removing a device or a module waits for several grace periods.
    "rcupdate.rcu_expedited=1",
    # Kernel tracing is of no use here, and setting it up is much of the boot.
    "initcall_blacklist=tracer_init_tracefs,trace_eval_init,ftrace_check_for_weak_functions",
]

EXPORT = "local,security_model=none,multidevs=remap"


class QemuGuest(Guest):
    line_device = "/dev/ttyS1"
    disk_prefix = "/dev/vd"
    machine_args: Sequence[str] = ("console=ttyS0",)

    def __init__(
        self,
        kernel: Kernel,
        memory: int,
        append: str,
        cpus: int,
        cpu: str,
        qemu_args: Sequence[str],
        count_instructions: bool,
    ) -> None:
        super().__init__(kernel, memory, append)
        self._options = ["-cpu", cpu, "-smp", str(cpus), *qemu_args]
        self._kernel_args = KERNEL_ARGS.copy()
        if count_instructions:
            self._options += ["-accel", "tcg,thread=single", "-icount", "shift=0,sleep=off"]
        else:
            self._options += ["-accel", "tcg,thread=multi"]
        # Routing an interrupt through ACPI takes most of a second.
        self._kernel_args.append("acpi=noirq")
        if kernel.name == "debug":
            self._kernel_args.append("kmemleak=on")
        elif "slub_debug" not in append:  # a later option would not cancel a list of caches
            # Zeroing is slow, and would hide the use of memory that was never set.
            self._kernel_args += [SLUB_DEBUG, "init_on_alloc=0"]
        near, self._guest_monitor = socket.socketpair()
        near.settimeout(300)
        with near:
            self._monitor = near.makefile("rw")
        self._stick: str | None = None

    def _machine(self) -> list[object]:
        """The emulator, and how the chardevs `console` and `line` are wired to it."""
        return ["qemu-system-x86_64", "-serial", "chardev:console", "-serial", "chardev:line"]

    def _launch(self, kernel_args: list[str]) -> None:
        command: list[object] = [
            *(*self._machine(), "-nodefaults", "-no-reboot", "-display", "none"),
            *("-m", self.memory, *self._options),
            *("-kernel", self.kernel.folder / "image", "-initrd", self.kernel.initramfs),
            *("-append", " ".join([*self.machine_args, *self._kernel_args, *kernel_args])),
            *("-chardev", f"file,id=console,append=on,path={self._console}"),
            *("-chardev", f"socket,id=line,fd={self._guest_line.fileno()}"),
            *("-chardev", f"socket,id=monitor,fd={self._guest_monitor.fileno()}"),
            *("-mon", "chardev=monitor,mode=control"),
            *("-virtfs", f"{EXPORT},mount_tag=host,path=/,readonly=on"),
            *("-virtfs", f"{EXPORT},mount_tag=shared,path={self._exported}"),
            *("-device", "qemu-xhci"),
        ]
        for image in self._images:
            command += ["-drive", f"if=virtio,format=raw,cache=unsafe,discard=unmap,file={image}"]
        self._spawn(command, self._guest_monitor)

    def start(self) -> None:
        super().start()
        self.qmp("qmp_capabilities")

    def stop(self) -> None:
        super().stop()
        with suppress(OSError):
            self._monitor.close()

    def reset(self) -> None:
        super().reset()
        if self._stick and self.alive:
            self.unplug_usb()

    def qmp(self, command: str, **arguments: object) -> Any:
        """Run a command of QEMU's machine protocol and return its result."""
        print(json.dumps({"execute": command, "arguments": arguments}), file=self._monitor)
        self._monitor.flush()
        for line in self._monitor:
            message = json.loads(line)
            if "error" in message:
                raise GuestError(f"QEMU refused {command}: {message['error']['desc']}")
            if "return" in message:
                return message["return"]
        raise GuestError(f"QEMU exited during {command}")

    def dump_memory(self) -> Path:
        dump = self._folder / "memory"
        dump.unlink(missing_ok=True)
        self.qmp("dump-guest-memory", paging=False, protocol=f"file:{dump}")
        return dump

    def plug_usb(self, image: Path | str, readonly: bool = False, block_size: int = 512) -> str:
        """Plug in a stick that holds the host's file `image`, and return its device."""
        self.run(
            """
            modprobe -a xhci-pci usb-storage sd_mod
            echo 0 >/sys/module/usb_storage/parameters/delay_use
            """
        )
        drive = f"drive{self._jobs}"
        file = {"driver": "file", "filename": str(image)}
        options = {"driver": "raw", "file": file, "node-name": drive, "read-only": readonly}
        self.qmp("blockdev-add", **options)
        # QEMU's all-in-one usb-storage ignores the block size, so the stick is put together here.
        self.qmp("device_add", driver="usb-bot", id=f"usb-{drive}")
        self.qmp(
            "device_add",
            driver="scsi-hd",
            bus=f"usb-{drive}.0",
            drive=drive,
            removable=True,
            logical_block_size=block_size,
            physical_block_size=block_size,
        )
        self.qmp("qom-set", path=f"usb-{drive}", property="attached", value=True)
        self._stick = drive
        return self.run(
            """
            find_stick() {
                for disk in /sys/bus/usb/drivers/usb-storage/*/host*/target*/*/block/*; do
                    blockdev --getsz "/dev/${disk##*/}" &>/dev/null && echo "/dev/${disk##*/}"
                done
            }
            until find_stick; do sleep 0.1; done
            """
        ).out.strip()

    def unplug_usb(self) -> None:
        """Pull the stick out without warning, and wait until the kernel has noticed."""
        self.qmp("device_del", id=f"usb-{self._stick}")
        self.run("while compgen -G '/sys/bus/usb/drivers/usb-storage/*/host*'; do sleep 0.1; done")
        drive, self._stick = self._stick, None
        # QEMU lets go of the drive a moment after the device has gone.
        for _ in range(600):
            with suppress(GuestError):
                self.qmp("blockdev-del", **{"node-name": drive})
                return
            time.sleep(0.1)
        raise GuestError("QEMU still holds the unplugged stick's image")

    def _break_in(self) -> None:
        with suppress(OSError, GuestError):
            keys = [{"type": "qcode", "data": key} for key in ("alt", "sysrq", "w")]
            self.qmp("send-key", keys=keys)
            time.sleep(3)


class Arm64Guest(QemuGuest):
    line_device = "/dev/hvc0"
    machine_args = ("console=ttyAMA0", "GUEST_SYSTEM=system")

    def _machine(self) -> list[object]:
        return [
            *("qemu-system-aarch64", "-machine", "virt,gic-version=3"),
            *("-serial", "chardev:console"),
            *("-device", "virtio-serial-pci", "-device", "virtconsole,chardev=line"),
            *("-virtfs", f"{EXPORT},mount_tag=system,path={arm64.root()},readonly=on"),
        ]
