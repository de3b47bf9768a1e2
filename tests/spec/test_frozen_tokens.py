# SPDX-License-Identifier: GPL-2.0-or-later
"""Frozen token keys open through the frozen tokens for ever.

This runs in a guest, which has /dev/uhid, and a loopback on which the Tang URL's port is free.
"""

import hmac
import sys
from pathlib import Path

from guests.build import ROOT
from tests.spec.support import sha256, write
from tests.spec.test_frozen import FROZEN, LOCKS, TOKENS, thaw

PEERS = FROZEN / "tokens"
SECURITY_KEY = Path(__file__).with_name("guest_security_key.py")
START = rf"""
    cp {PEERS}/tpm2-00.permall .
    swtpm socket --tpm2 --tpmstate dir=$PWD --daemon --flags not-need-init,startup-clear \
        --server type=unixio,path=$PWD/tpm --ctrl type=unixio,path=$PWD/tpm.ctrl \
        --seccomp action=none # this kernel has none
    export TPM2TOOLS_TCTI=swtpm:path=$PWD/tpm no_proxy='*'
    extend() {{ tpm2_pcrextend $1:sha256=$(printf "$2" | sha256sum | cut -c-64); }}
    extend 7 firmware
    for event in '.linux\0' kernel enter-initrd; do extend 11 $event; done

    ip link set lo up
    socat TCP-LISTEN:7500,bind=127.0.0.1,fork,reuseaddr \
        EXEC:"/usr/libexec/tangd {PEERS}/tang" </dev/null &>tang.log &
    until ss -Htl sport 7500 | grep -q .; do kill -0 $!; sleep 0.1; done

    mkfifo plugged
    PYTHONPATH={ROOT}/tests/tokens {sys.executable} -B {SECURITY_KEY} {PEERS}/security-key.json \
        </dev/null >plugged 2>key.log &
    read -r <plugged || {{ cat key.log >&2; exit 1; }}
"""


def export_by_tokens(name, folder):
    """The command that writes its cleartext to `out` in that folder."""
    folder.mkdir()
    entry, (device, _) = TOKENS[name], thaw(name, folder)
    typed = write(folder / "typed", "".join(f"{line}\n" for line in entry["typed"]).encode())
    command = f"bcryptsetup export {device} {folder}/out --token-only <{typed}"
    if "tpm2" in entry["tokens"]:
        command += f" --tpm2-device $TPM2TOOLS_TCTI --tpm2-signature {PEERS}/pcr-signature.json"
    if "token_factor" in entry:
        factor = write(folder / "factor", bytes.fromhex(entry["token_factor"]))
        command += f" --factor-file {factor}"
    return command


def test_each_opens_by_its_tokens_alone(native):
    commands = [export_by_tokens(name, native.shared / name) for name in TOKENS]
    native.run("\n".join([START, *commands]))
    found = {name: sha256(native.shared / name / "out") for name in TOKENS}
    assert found == {name: entry["cleartext_sha256"] for name, entry in TOKENS.items()}


def test_the_tpm_key_opens_after_the_boot_that_it_was_made_in_and_no_other(native):
    same, other = (export_by_tokens("tpm2", native.shared / name) for name in ("same", "other"))
    result = native.run(f"{START}\nextend 15 root\n{same}\nextend 15 other\n{other}", code=2)
    assert sha256(native.shared / "same/out") == TOKENS["tpm2"]["cleartext_sha256"]
    assert "PCR 15" in result.err


def test_the_identity_that_a_boot_measures_stays_the_same(native):
    """Another one would lock every TPM key out of the running system."""
    device, (_, key) = thaw("second-lock", native.shared)
    noted = native.run(f"""
        trap 'rm -rf /conf /run/bcryptsetup-boot' EXIT
        mkdir /conf; touch /conf/bcryptsetup-{{volumes,tpm}}
        cp {device} volume
        echo "root $PWD/volume {key}" >tab
        BCRYPTTAB=$PWD/tab bcryptsetup attach root
        cat /run/bcryptsetup-boot/root""")
    volume_key = bytes.fromhex(LOCKS["second-lock"]["volume_key"])
    assert noted.raw == hmac.digest(volume_key, b"dm-bcrypt v1 boot identityroot", "sha256")
