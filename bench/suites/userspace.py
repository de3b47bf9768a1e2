# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways in that need no kernel help, beside other programs that read the same LUKS1 image."""

import json

from .. import fio
from ..contenders import CBC, XTS, Cipher
from ..fio import KIB, size_name
from ..lab import MIB, Entrant, Lab
from ..results import Cell, Cells, Series

TOOL, QEMU, COPY, NBDKIT = "bcryptsetup", "qemu-img", "plain copy", "nbdkit"
IMAGE_BYTES = 512 * MIB

SECRET = "--object secret,id=key,file=key"
IMAGE = "driver=luks,key-secret=key,file.filename=image"
PARALLEL = "-W -m 16"

# The command for each contender and setting. A new file is written out, an existing one in.
TRANSFERS = {
    "export": {
        (TOOL, ""): "bcryptsetup export -d key image out",
        (QEMU, ""): f"qemu-img convert {SECRET} --image-opts {IMAGE} out",
        (QEMU, PARALLEL): f"qemu-img convert {PARALLEL} {SECRET} --image-opts {IMAGE} out",
        (COPY, ""): "dd if=clear of=out bs=1M status=none",
    },
    "import": {
        (TOOL, ""): "bcryptsetup import -q -d key clear image",
        (QEMU, ""): f"qemu-img convert -n {SECRET} -f raw clear --target-image-opts {IMAGE}",
        (QEMU, PARALLEL): f"qemu-img convert -n {PARALLEL} {SECRET} -f raw clear "
        f"--target-image-opts {IMAGE}",
        (COPY, ""): "dd if=clear of=image bs=1M seek=2 conv=notrunc status=none",
    },
}


def measure(lab: Lab) -> Cells:
    lab.run(f"printf benchmark >key; head -c {IMAGE_BYTES} /dev/urandom >clear")
    _make_image(lab, CBC)
    # In a virtual machine, the first to use a page of memory pays for it. Let that be no contender.
    lab.run("cp clear out")
    for verb, commands in TRANSFERS.items():
        if lab.settings.wants(name := f"{verb} of {size_name(IMAGE_BYTES)}"):
            series = [Series(*contender) for contender in commands]
            for index in fio.turns(lab.settings.rounds, len(series)):
                lab.run("rm -f out")
                series[index].samples.append(lab.time(list(commands.values())[index]))
            yield Cell(name, "s", series, higher_is_better=False)
    _make_image(lab, XTS)
    yield from _servers(lab)
    lab.run("rm -f clear out image copy")


def _make_image(lab: Lab, cipher: Cipher) -> None:
    lab.run(
        f"""
        rm -f out image; truncate -s 2M image; cat clear >>image
        cryptsetup luksFormat -q --type luks1 -c {cipher.spec} -s {cipher.key_bits} \
            --pbkdf-force-iterations 1000 --disable-locks -d key image
        """
    )


def _servers(lab: Lab) -> Cells:
    name = lab.unique_name()
    # As root, `path` is a loop device on the served file; anyone else gets the file itself.
    serve = f"bcryptsetup open --backend fuse -d key image {name}; bcryptsetup status --json {name}"
    nbdkit = """
        cp image copy
        nbdkit -U socket -P pid file copy --filter=luks passphrase=+key >/dev/null 2>&1
        until [ -s pid ]; do sleep 0.05; done
    """
    with (
        lab.holding(serve, f"bcryptsetup close {name}") as status,
        lab.holding(nbdkit, 'kill "$(cat pid)"'),
    ):
        entrants = [
            Entrant(TOOL, "", json.loads(status)["path"]),
            Entrant(NBDKIT, "", f"nbd+unix:///?socket={lab.folder}/socket"),
        ]
        for block, order in ((128 * KIB, ""), (4 * KIB, "rand")):
            for rw in ("write", "read"):
                job = {"rw": order + rw, "bs": block, "direct": 1, "size": IMAGE_BYTES}
                job |= {"ioengine": "libaio", "iodepth": 16, "end_fsync": 1}
                yield from fio.throughput(lab, f"FUSE, {size_name(block)} {rw}", entrants, job)
