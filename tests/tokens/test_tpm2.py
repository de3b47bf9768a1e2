# SPDX-License-Identifier: GPL-2.0-or-later
"""Keys in a TPM, against swtpm."""

import hashlib
import os
import re
import shlex
import signal
import socket
import threading
import time
from contextlib import suppress

import pytest

from guests.build import ROOT
from guests.shell import run
from tests.tokens.swtpm import Swtpm
from tests.tokens.tpm_keys import PASSPHRASE, QUICK, one_line

PIN = b"2468\n"
CREATE, UNSEAL, READ_PUBLIC, START_SESSION, POLICY_PCR = 0x153, 0x15E, 0x173, 0x176, 0x17F


def test_a_key_opens_unattended_across_a_reboot_and_leaves_nothing_in_the_tpm(vault, tpm):
    one_line(vault.enrol("--key-label", "this machine"), "added key slot 1")
    tpm.reboot()
    assert not vault.cli(*vault.export_arguments()).err
    for kind in "transient", "persistent", "loaded-session":
        assert not tpm.tool("getcap", f"handles-{kind}").out
    key = vault.keys()[1]
    assert (key["kind"], key["needs"], key["label"]) == ("token", "tpm2 (PCRs 7)", "this machine")


def test_changed_pcrs_are_named_and_the_advised_command_enrols_again(vault, tpm, terminal):
    vault.path = vault.path.rename(vault.path.with_name("it's mine.img"))
    for pcr in 0, 4:
        tpm.extend(pcr)
    vault.enrol("--tpm2-pcrs", "platform-code+4,7:sha256", "--key-label", "tpm")
    tpm.extend(5)
    vault.by_token()
    for pcr in 0, 7:
        tpm.extend(pcr)
    line = one_line(vault.cli(*vault.export_arguments(), code=2), "PCRs 0+7 ", "(pcrs-changed)")

    session = terminal(*vault.export_arguments())
    session.expect("PCRs 0+7 have changed")
    session.answer("Passphrase for", "correct horse")
    assert session.finish() == 0

    [command] = re.findall("`bcryptsetup (.*)`", line)
    one_line(vault.cli(*shlex.split(command), stdin=PASSPHRASE), "renewed key slot 1")
    vault.by_token()
    keys = vault.keys()
    assert (len(keys), keys[1]["needs"], keys[1]["label"]) == (2, "tpm2 (PCRs 0+4+7)", "tpm")
    tpm.reboot()
    vault.by_token(code=2)


def test_a_key_opens_before_any_volume_and_after_the_right_ones_only(vault, tpm, bin_dir):
    genuine = hashlib.sha256(b"the genuine root").digest()
    tpm.extend(15, genuine)
    vault.enrol()
    tpm.reboot()
    vault.by_token()
    tpm.extend(15, genuine)
    vault.by_token()
    tpm.reboot()
    run(bin_dir / "../lib/bcryptsetup/token-tpm2", "measure", tpm.tcti)
    one_line(vault.by_token(code=2), "PCR 15 has changed, so other volumes")


def test_a_pin_is_tried_once_for_each_time_that_it_is_given(vault, tpm, terminal):
    vault.enrol("--tpm2-with-pin", more="caf\u00e9\n".encode())
    vault.by_token(stdin="\ufeffcafe\u0301\r\n".encode())
    one_line(vault.by_token(code=2), "needs its PIN")
    vault.cli(*vault.export_arguments(), stdin=PASSPHRASE)
    session = terminal(*vault.export_arguments())
    session.answer("PIN of the TPM (3 tries left)", "")
    session.answer("Passphrase for", "correct horse")
    assert session.finish() == 0 and vault.wrong_pins() == 0

    one_line(vault.by_token(stdin=PIN * 3, code=2), "locks after 2 more", "(wrong-pin)")
    assert vault.wrong_pins() == 1


def test_the_last_try_is_kept_unless_the_token_was_chosen(native):
    """With no option, so in a guest, where `auto` can find a TPM."""
    native.run(
        r"""
        python3 $SOURCE/tests/foreign/tpm.py /dev/tpmrm0 &
        until [ -e /dev/tpmrm0 ]; do sleep .1; done
        trap 'rm /dev/tpmrm0' EXIT
        quick='--pbkdf-force-iterations 1000'
        echo 'correct horse' | bcryptsetup format v.img --size 1M $quick
        printf 'correct horse\n2468\n' |
            bcryptsetup add-key v.img --tpm2-device auto --tpm2-with-pin $quick
        for try in 1 2; do
            echo 1111 | bcryptsetup open --token-only v.img vault && exit 1
        done
        echo 'bcryptsetup export v.img out' >script
        python3 $SOURCE/tests/docs/typist.py script | grep 'one more wrong PIN would lock the TPM'
        echo 2468 | bcryptsetup open --token-only v.img vault
        bcryptsetup close vault
    """.replace("$SOURCE", str(ROOT))
    )


def test_a_tpm_that_is_locked_out_says_so_and_other_keys_still_open(vault, tpm):
    vault.enrol("--tpm2-with-pin=yes", more=PIN)
    for _ in range(2):
        vault.by_token(stdin=b"1111\n", code=2)
    one_line(vault.by_token(stdin=b"1111\n", code=2), "(token-locked-out)")
    one_line(vault.by_token(stdin=PIN, code=2), "is locked", "(token-locked-out)")
    one_line(vault.enrol("--tpm2-with-pin", more=PIN, code=2), "no key was added", "is locked")
    vault.enrol("--tpm2-with-pin", "no")
    vault.by_token()


def test_renewing_changes_the_pin(vault, terminal):
    vault.enrol("--tpm2-with-pin", more=PIN)
    device = ("--tpm2-device", vault.tpm.tcti)
    session = terminal("add-key", vault.path, "--renew-slot", 1, *device, *QUICK)
    session.answer("Any existing passphrase", "correct horse")
    for again in "13579", "1357":
        session.answer("New PIN", "1357")
        session.answer("The same PIN again", again)
    assert session.finish() == 0 and "1357" not in session.seen
    vault.by_token(stdin=PIN, code=2)
    vault.by_token(stdin=b"1357\n")


def test_another_a_cleared_an_absent_and_a_silent_tpm(vault, tpm, tmp_path):
    vault.enrol()
    with Swtpm() as other:
        one_line(vault.by_token(tcti=other.tcti, code=2), "not the TPM", "(wrong-token)")
    one_line(vault.by_token(tcti=f"{tpm.tcti}.gone", code=2), "no TPM answers", "(token-absent)")
    with Bus(tpm, lambda command, forward: threading.Event().wait(5)) as bus:
        silent = vault.by_token("--token-timeout", 1, tcti=bus.tcti, code=2)
    one_line(silent, "no answer within 1s", "(token-unreachable)")
    tpm.tool("clear")
    one_line(vault.by_token(code=2), "has been cleared", "--renew-slot 1")


@pytest.mark.parametrize("form", ["{}", "device:{}"])
def test_a_file_that_is_named_as_the_tpm_is_not_written(vault, form):
    before = vault.path.read_bytes()
    one_line(vault.enrol(tcti=form.format(vault.path), code=2), "is no TPM")
    assert vault.path.read_bytes() == before


def test_with_an_owner_password_the_persistent_storage_key_serves(vault, tpm, tmp_path):
    tpm.tool("changeauth", "-c", "owner", "secret")
    one_line(vault.enrol(code=2), "owner password")
    attributes = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|noda|restricted|decrypt"
    key = tmp_path / "key"
    tpm.tool("createprimary", "-P", "secret", "-G", "rsa", "-a", attributes, "-c", key)
    tpm.tool("evictcontrol", "-P", "secret", "-c", key, "0x81000001")
    tpm.tool("flushcontext", "--transient-object")
    vault.enrol()
    vault.by_token()


def test_pcrs_that_protect_nothing_are_refused_or_warned_of(vault, tpm):
    assert "nothing has been measured into the TPM's PCR 8+17" in (
        vault.enrol("--tpm2-pcrs", "7+8+17").err
    )
    assert "any system that is booted" in vault.enrol("--tpm2-pcrs=").err
    tpm.extend(7)
    tpm.extend(15)
    vault.by_token("--key-slot", 2)
    tpm.tool("pcrallocate", "sha1:all+sha256:none")
    tpm.stop()
    tpm.start()
    one_line(vault.enrol(code=2), "no SHA-256 PCRs")


@pytest.fixture
def signer(tpm, tmp_path):
    """Its key pair, and a function that signs PCR 11 as it is after booting a given kernel."""
    private, public = tmp_path / "private.pem", tmp_path / "public.pem"
    run("openssl", "genrsa", "-out", private, 2048)
    run("openssl", "pkey", "-pubout", "-in", private, "-out", public)

    def sign(kernel):
        image, signatures = tmp_path / "linux", tmp_path / f"{kernel}.json"
        image.write_text(kernel)
        signatures.write_text(
            run(
                "/usr/lib/systemd/systemd-measure", "sign", "--bank=sha256", "--phase=enter-initrd",
                f"--linux={image}", f"--private-key={private}", f"--public-key={public}",
                f"--tpm2-device={tpm.tcti}",
            ).out
        )  # fmt: skip
        return signatures

    return public, sign


def boot_kernel(tpm, kernel):
    tpm.reboot()
    for event in ".linux\0", kernel, "enter-initrd":
        tpm.extend(11, hashlib.sha256(event.encode()).digest())


def test_an_update_that_systemd_measure_has_signed_needs_no_new_enrolment(vault, tpm, signer):
    public, sign = signer
    old, new = sign("old"), sign("new")
    boot_kernel(tpm, "old")
    policy = ("--tpm2-public-key", public, "--tpm2-with-pin", "--tpm2-signature")
    one_line(vault.enrol(*policy, new, more=PIN, code=2), "no key was added", "has not signed")
    assert "warning" not in vault.enrol(*policy, old, more=PIN).err
    assert vault.keys()[1]["needs"] == "tpm2 (PCRs 7, signed PCRs 11, PIN)"

    boot_kernel(tpm, "new")
    one_line(vault.by_token("--tpm2-signature", old, stdin=PIN, code=2), "PCR 11 has a value")
    text = new.read_text()
    new.write_text("\ufeff" + text.replace("\n", "\r\n"))
    vault.by_token("--tpm2-signature", new, stdin=PIN)
    new.write_text(text, "utf-16")
    one_line(vault.by_token("--tpm2-signature", new, stdin=PIN, code=2), "in UTF-8")
    one_line(vault.by_token("--tpm2-signature", "/dev/zero", stdin=PIN, code=2), "over 1 MiB")

    signatures = [re.search('"sig" *: *"([^"]*)', t)[1] for t in (text, old.read_text())]
    new.write_text(text.replace(*signatures))
    one_line(vault.by_token("--tpm2-signature", new, stdin=PIN, code=2), "accept the signature")
    assert vault.wrong_pins() == 0


class Bus:
    """Lies between the command and a TPM. `relay(command, forward)` gives each response."""

    def __init__(self, tpm, relay=lambda command, forward: forward(command)):
        self.tpm, self.relay, self.traffic = tpm, relay, []
        path = tpm.folder / "bus"
        self.tcti = f"swtpm:path={path}"
        self.links = path, path.with_suffix(".ctrl")
        self.links[1].symlink_to(f"{tpm.socket}.ctrl")
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()
        threading.Thread(target=self.serve, daemon=True).start()

    def forward(self, command):
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(str(self.tpm.socket))
            peer.sendall(command)
            return peer.recv(8192)

    def serve(self):
        with suppress(OSError):
            while True:
                with self.listener.accept()[0] as client:
                    if command := client.recv(8192):
                        response = self.relay(command, self.forward) or b""
                        self.traffic.append((int.from_bytes(command[6:10]), command, response))
                        client.sendall(response)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        for link in self.links:
            link.unlink()


def test_the_secret_crosses_the_bus_only_encrypted_in_salted_sessions(vault, tpm):
    with Bus(tpm) as bus:
        vault.enrol(tcti=bus.tcti)
    [create] = [command for code, command, _ in bus.traffic if code == CREATE]
    [unsealed] = [response for code, _, response in bus.traffic if code == UNSEAL]
    assert unsealed[14:16] == b"\0\x20" and unsealed[16:48] not in create
    # Each has one handle, and a session: its handle, a nonce of 32 bytes, and its attributes.
    [unseal] = [command for code, command, _ in bus.traffic if code == UNSEAL]
    assert create[56] & 0x20 and unseal[56] & 0x40
    sessions = [command for code, command, _ in bus.traffic if code == START_SESSION]
    assert len(sessions) == 2 and all(command[10] == 0x80 for command in sessions)


def test_an_impostor_with_the_true_name_and_its_own_key_gets_no_session(vault, tpm, tmp_path):
    vault.enrol("--tpm2-with-pin", more=PIN)
    attributes = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|noda|restricted|decrypt"
    key, name = tmp_path / "key", tmp_path / "name"
    tpm.tool("createprimary", "-G", "ecc256:aes128cfb", "-a", attributes, "-c", key)
    tpm.tool("readpublic", "-c", key, "--name", name)
    assert name.read_bytes()[2:] in vault.path.read_bytes()

    with Swtpm() as other:
        other.tool("createprimary", "-G", "ecc256:aes128cfb", "-a", attributes, "-c", key)
        other.tool("evictcontrol", "-c", key, "0x81000001")
        other.tool("flushcontext", "--transient-object")

        def relay(command, forward):
            response = forward(command)
            if int.from_bytes(command[6:10]) != READ_PUBLIC:
                return response
            return response[:-70] + name.read_bytes() + response[-36:]

        with Bus(other, relay) as bus:
            one_line(vault.by_token(tcti=bus.tcti, stdin=PIN, code=2), "(wrong-token)")
    codes = [code for code, _, _ in bus.traffic]
    assert READ_PUBLIC in codes and START_SESSION not in codes


def test_a_key_that_the_tpm_does_not_give_back_is_not_stored(vault, tpm):
    def relay(command, forward):
        if int.from_bytes(command[6:10]) == UNSEAL:
            return bytes.fromhex("8001 0000000a 00000101")
        return forward(command)

    before = vault.path.read_bytes()
    with Bus(tpm, relay) as bus:
        one_line(vault.enrol(tcti=bus.tcti, code=2), "no key was added", "cannot unseal")
    assert vault.path.read_bytes() == before


@pytest.mark.parametrize("before", [(POLICY_PCR, 2), (UNSEAL, 1)])
def test_an_unrelated_measurement_meanwhile_does_no_harm(vault, tpm, before):
    vault.enrol()
    codes = []

    def relay(command, forward):
        codes.append(int.from_bytes(command[6:10]))
        if (codes[-1], codes.count(codes[-1])) == before:
            tpm.extend(10)
        return forward(command)

    with Bus(tpm, relay) as bus:
        vault.by_token(tcti=bus.tcti)
    assert codes.count(POLICY_PCR) == 4


def test_ctrl_c_leaves_nothing_in_the_tpm(vault, tpm, terminal):
    vault.enrol()
    started = threading.Event()

    def relay(command, forward):
        if int.from_bytes(command[6:10]) == POLICY_PCR and not started.is_set():
            os.write(session.master, b"\3")
            session.finish()
            started.set()
        return forward(command)

    with Bus(tpm, relay) as bus:
        session = terminal(*vault.export_arguments()[:-1], bus.tcti)
        assert started.wait(120)
        deadline = time.monotonic() + 60
        while tpm.tool("getcap", "handles-transient").out:
            assert time.monotonic() < deadline
    assert session.finish() == -signal.SIGINT
