# SPDX-License-Identifier: GPL-2.0-or-later
"""What bcryptsetup enrols is what tokens.md says: a second implementation opens it."""

import base64
import json
import struct

import pytest
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from guests.shell import CommandError
from tests.spec import token_keys as spec
from tests.spec.support import assert_result, write
from tests.tokens.tangd import NO_PROXY, Tangd

QUICK = ("--pbkdf-force-iterations", 1000)
CLEARTEXT = b"cleartext " * 512
SECOND, FACTOR = b"battery staple", b"\xef\xbb\xbf exact bytes\r\n"
POLICY_FAIL, AUTH_FAIL, VALUE = "0x0*99[dD]", "0x0*98[eE]", "0x0*1[cC]4"


class Vault:
    """A volume that bcryptsetup writes, and the Python reader opens."""

    def __init__(self, cli, reader, folder):
        self.cli, self.reader, self.folder, self.path = cli, reader, folder, folder / "vault.img"
        self.key = ("--key-file", self.file("key", b"correct horse"))
        cli("format", self.path, "--size", "1M", "--sparse", *QUICK, *self.key)
        cli("import", "-q", self.file("in", CLEARTEXT), self.path, *self.key)

    def file(self, name, data):
        return write(self.folder / name, data)

    def enrol(self, *options, stdin=b""):
        self.cli("add-key", self.path, *self.key, *QUICK, *options, stdin=stdin, env=NO_PROXY)
        return spec.records(self.path)[1]

    def expect(self, result, first, second=None):
        options = ["--key-file", self.file("first", first), "--force"]
        options += ["--factor-file", self.file("second", second)] if second else []
        out = self.folder / "out"
        assert_result(self.reader("export", self.path, out, *options, code=None), result)
        assert result != "success" or out.read_bytes().startswith(CLEARTEXT)


@pytest.fixture
def vault(cli, reader, tmp_path):
    return Vault(cli, reader, tmp_path)


@pytest.fixture
def tang(request, tmp_path):
    with Tangd(tmp_path / "tang", getattr(request, "param", "P-521")) as server:
        yield server


@pytest.fixture
def tools(tpm, tmp_path):
    return spec.TpmTools(tpm.tcti, tmp_path)


def tang_options(tang):
    return "--tang", tang.url, "--tang-thumbprint", tang.thumbprint


def tang_secret(record, tang):
    private = (tang.folder / f"{tang.exchange_thumbprint}.jwk").read_text()
    return spec.tang_secret(record.tang, private)


@pytest.mark.parametrize("tang", ["P-256", "P-384", "P-521"], indirect=True)
def test_a_tang_key(vault, tang):
    record = vault.enrol(*tang_options(tang))
    assert record.factors == spec.TANG
    assert (record.tang.url, record.tang.thumbprint) == (tang.url, tang.thumbprint)
    vault.expect("success", spec.token_factor(record, tang_secret(record, tang)))
    vault.expect("success", b"correct horse")


def test_a_key_of_four_factors_needs_each_of_them(vault, tang, tpm, tools):
    options = ["--tpm2-device", tpm.tcti, *tang_options(tang), "--with-passphrase"]
    options += ["--new-factor-file", vault.file("factor", FACTOR)]
    record = vault.enrol(*options, stdin=SECOND + b"\n")
    assert record.factors == spec.TPM | spec.TANG | spec.PASSPHRASE | spec.FACTOR_FILE
    secrets = [tools.secret(record.tpm), tang_secret(record, tang), FACTOR]
    whole = spec.token_factor(record, *secrets)
    vault.expect("success", SECOND, whole)

    for alone in (SECOND, whole, *secrets):
        vault.expect("wrong-secret", alone)
    for secret in secrets:
        vault.expect("wrong-secret", spec.token_factor(record, secret))
        others = [bytes(len(each)) if each is secret else each for each in secrets]
        vault.expect("wrong-secret", SECOND, spec.token_factor(record, *others))


def test_a_tang_key_with_a_passphrase_and_a_file_outlasts_a_re_encryption(vault, tang):
    options = ("--with-passphrase", "--new-factor-file", vault.file("factor", FACTOR))
    record = vault.enrol(*tang_options(tang), *options, stdin="cafe\u0301\n".encode())
    factors = "caf\xe9".encode(), spec.token_factor(record, tang_secret(record, tang), FACTOR)
    vault.expect("success", *factors)
    vault.cli("reencrypt", "-q", vault.path, *vault.key)
    assert spec.records(vault.path) == {1: record}
    vault.expect("success", *factors)


def test_a_destroyed_volume_keeps_the_record_of_the_key_that_destroyed_it(vault, tang):
    record = vault.enrol(*tang_options(tang))
    vault.cli("destroy", "-q", "--force", "--token-only", vault.path, env=NO_PROXY)
    assert spec.records(vault.path) == {0: record}
    vault.expect("destroyed", spec.token_factor(record, tang_secret(record, tang)))


@pytest.mark.parametrize("pcrs", [[], [7, 8, 23]], ids=["no-pcrs", "pcrs"])
@pytest.mark.parametrize("pin", [b"", "pi\u0301n".encode()], ids=["no-pin", "pin"])
def test_a_tpm_key(vault, tpm, tools, pcrs, pin):
    for pcr in (8, 23, spec.BOOT_PCR):
        tpm.extend(pcr, bytes([pcr]) * 32)
    options = ["--tpm2-device", tpm.tcti, "--tpm2-pcrs", "+".join(map(str, pcrs))]
    record = vault.enrol(*options, *["--tpm2-with-pin"] * bool(pin), stdin=pin + b"\n")
    part = record.tpm
    assert (record.factors, part.pcrs, bool(part.pin_profile)) == (spec.TPM, pcrs, bool(pin))
    assert part.hints == [tools.pcr(pcr)[:8] for pcr in pcrs]
    assert part.boot_value == (tools.pcr(spec.BOOT_PCR) if pcrs else bytes(32))
    # A keyed hash, named by SHA-256: fixedTPM, fixedParent, and perhaps noDA. No password will do.
    assert struct.unpack_from(">2xHHI", part.public) == (8, 0x0B, 0x12 if pin else 0x412)
    vault.expect("success", spec.token_factor(record, tools.secret(part, pin)))

    if pin:
        with pytest.raises(CommandError, match=AUTH_FAIL):
            tools.secret(part, b"wrong")
    if pcrs:
        tpm.extend(8)
        with pytest.raises(CommandError, match=POLICY_FAIL):
            tools.secret(part, pin)


def test_the_boot_pcr_is_zero_or_as_enrolled(vault, tpm, tools):
    tpm.extend(spec.BOOT_PCR)
    record = vault.enrol("--tpm2-device", tpm.tcti)
    tpm.reboot()
    vault.expect("success", spec.token_factor(record, tools.secret(record.tpm)))
    tpm.extend(spec.BOOT_PCR, spec.sha256(b"somebody else's root"))
    with pytest.raises(CommandError, match=VALUE):
        tools.secret(record.tpm)


def test_a_tpm_key_with_signed_pcrs(vault, tpm, tools):
    signer = rsa.generate_private_key(65537, 2048)
    encode = signer.public_key().public_bytes
    tpm.extend(11)
    policy = spec.after_policy_pcr(bytes(32), {11: tools.pcr(11)})
    signed = {
        "pcrs": [11],
        "pkfp": spec.sha256(encode(Encoding.DER, PublicFormat.PKCS1)).hex(),
        "pol": policy.hex(),
        "sig": base64.b64encode(signer.sign(policy, padding.PKCS1v15(), SHA256())).decode(),
    }
    public = vault.file("signer.pem", encode(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    signature = vault.file("signed.json", json.dumps({"sha256": [signed]}).encode())
    options = ("--tpm2-public-key", public, "--tpm2-signature", signature)
    record = vault.enrol("--tpm2-device", tpm.tcti, *options)
    assert (record.tpm.pcrs, record.tpm.signed_pcrs) == ([7], [11])
    tpm.extend(11)
    vault.expect("success", spec.token_factor(record, tools.secret(record.tpm, signer=signer)))
