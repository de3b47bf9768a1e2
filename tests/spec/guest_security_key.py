# SPDX-License-Identifier: GPL-2.0-or-later
"""In a guest: plug in the frozen security key, print its path, and serve it.

    guest_security_key.py FILE

tests/tokens must be on PYTHONPATH.
"""

import json
import sys
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from ctap import VERIFIED
from ctap_hid import Device


def thaw(frozen):
    device = Device()
    device.obey(**frozen["settings"])
    for entry in frozen["credentials"]:
        signer = ec.derive_private_key(int(entry["private_key"], 16), ec.SECP256R1())
        seeds = {0: bytes.fromhex(entry["seed"]), VERIFIED: bytes.fromhex(entry["verified_seed"])}
        name = entry["relying_party"], bytes.fromhex(entry["id"])
        device.key.credentials[name] = signer, entry["protection"], seeds
    return device


if __name__ == "__main__":
    device = thaw(json.loads(Path(sys.argv[1]).read_text()))
    device.plug()
    print(device.path, flush=True)
    while True:
        device.receive()
