# SPDX-License-Identifier: GPL-2.0-or-later
"""Table lines, and the shell commands that the target's tests make of them."""

import os
import random
import re
from dataclasses import dataclass, replace

MIB = 2048  # sectors

# Multiplies the number of requests, rounds and cycles, for a longer run.
SCALE = float(os.environ.get("BCRYPT_TEST_SCALE", "1"))


def scaled(count):
    return max(1, round(count * SCALE))


def make_key(size, seed=0):
    return random.Random(f"{size} {seed}").randbytes(size)


@dataclass(frozen=True)
class Table:
    device: str
    cipher: str = "aes-cbc-essiv:sha256"
    key: str | int = 32  # as the line has it, or a size
    sectors: int = 4 * MIB
    iv_offset: int = 0
    offset: int = 0
    options: str = ""

    @property
    def key_text(self):
        return self.key if isinstance(self.key, str) else make_key(self.key).hex() or "-"

    @property
    def params(self):
        words = self.options.split()
        options = f" {len(words)} {' '.join(words)}" if words else ""
        return (
            f"{self.cipher} {self.key_text} {self.iv_offset} {self.device} {self.offset}{options}"
        )

    def but(self, **changes):
        return replace(self, **changes)

    def line(self, target="bcrypt", start=0):
        return f"{start} {self.sectors} {target} {self.params}"

    def create(self, name="ours", flags=""):
        return f"dmsetup create {name} {flags} --table '{self.line()}'\n"

    def oracle_line(self):
        shared = [word for word in self.options.split() if not re.search("timeout|sleep", word)]
        return self.but(options=" ".join(shared)).line("crypt")

    def create_both(self, name="ours", oracle="oracle"):
        """Our mapping, and dm-crypt's of the same sectors. Direct I/O keeps them coherent."""
        return create_all({name: self.line(), oracle: self.oracle_line()})


def create_all(lines):
    """One process for many mappings, since starting one is slow under emulation."""
    specs = ";".join(f"{name},,,," + line.replace(",", r"\,") for name, line in lines.items())
    return f"dmsetup create --concise '{specs}'\n"


def mix(name="ours", oracle="oracle", seed=1, requests=200, depth=16, most=256 << 10):
    """Random verified I/O: see stress/mixer.c. It prints sectors written and read, and errors."""
    oracle = oracle if oracle in ("-", "lossy") else f"/dev/mapper/{oracle}"
    requests = requests and scaled(requests)
    return f"bcrypt-stress mix /dev/mapper/{name} {oracle} {seed} {requests} {depth} {most}\n"


def in_background(command):
    """Start an endless mix, and wait until it runs. STOP ends it and passes on its verdict."""
    return (
        f"{command.strip()} & mixer=$!\nuntil [ -e mixing ]; do kill -0 $mixer; sleep 0.1; done\n"
    )


STOP = "kill $mixer; wait $mixer\n"


def parse_status(line):
    words = re.findall(r"(\w+)=(\S+)", line)
    return {name: int(value) if value.isdigit() else value for name, value in words}


def status(guest, name="ours"):
    return parse_status(guest.run(f"dmsetup status {name}").out)


def until_status(pattern, name="ours"):
    return f"until [[ $(dmsetup status {name}) =~ {pattern} ]]; do sleep 0.1; done\n"


def scsi_disk(guest, options=""):
    """A disk in memory that completes its requests from a timer, through a soft interrupt."""
    return guest.run(
        f"""
        modprobe sd_mod
        modprobe scsi_debug dev_size_mb=32 ndelay=50000 {options}
        until compgen -G '/sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block/*' >name
        do sleep 0.1; done
        name=$(<name)
        until blockdev --getsz /dev/${{name##*/}} &>/dev/null; do sleep 0.1; done
        echo /dev/${{name##*/}}
        """
    ).out.strip()
