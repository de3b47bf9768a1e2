# SPDX-License-Identifier: GPL-2.0-or-later
"""tokens.md, written from its text alone: the record, the derivation, and each token's secret."""

import base64
import hashlib
import io
import json
import struct
from types import SimpleNamespace

from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_der_public_key

from guests import shell
from tests.spec.support import bcrypt_reader, write

TPM, FIDO2, TANG, PASSPHRASE, FACTOR_FILE = 1, 2, 4, 8, 16
CURVES = {65: ec.SECP256R1(), 97: ec.SECP384R1(), 133: ec.SECP521R1()}
BOOT_PCR = 15


def sha256(data):
    return hashlib.sha256(data).digest()


def field(data):
    return struct.pack("<Q", len(data)) + data


class Body(io.BytesIO):
    def take(self, size):
        data = self.read(size)
        assert len(data) == size
        return data

    def number(self, size):
        return int.from_bytes(self.take(size), "little")

    def flag(self):
        return {0: False, 1: True}[self.number(1)]

    def sized(self, limit, least=1):
        size = self.number(2)
        assert least <= size <= limit
        return self.take(size)

    def pcrs(self):
        mask = self.number(4)
        return [pcr for pcr in range(32) if mask >> pcr & 1]

    def tpm(self):
        part = SimpleNamespace(pcrs=self.pcrs(), signed_pcrs=self.pcrs())
        part.storage_key, part.boot_value = self.take(32), self.take(32)
        part.hints = [self.take(8) for _ in part.pcrs]
        part.public, part.private = self.sized(128), self.sized(384)
        part.signing_key = self.sized(560) if part.signed_pcrs else self.sized(0, 0)
        part.pin_profile = struct.unpack("<4I32s", self.take(48)) if self.flag() else None
        return part

    def tang(self):
        url, thumbprint = self.sized(512).decode(), self.sized(86, 27).decode()
        server_key, client_key = self.sized(133), self.sized(133)
        return SimpleNamespace(
            url=url, thumbprint=thumbprint, server_key=server_key, client_key=client_key
        )


def records(path):
    """Those in the first band, by slot."""
    with path.open("rb") as file:
        sectors = bcrypt_reader.pieces(file.read(274432)[12288:], 4096)
    found = {}
    for raw in (sector[424:] for sector in sectors if sector[424:432] == b"bcrtoken"):
        slot, profile, size = struct.unpack_from("<BBH", raw, 24)
        assert size <= 3344 and raw[8:24] == sha256(raw[24 : 28 + size])[:16]
        body = Body(raw[28 : 28 + size])
        record = SimpleNamespace(profile=profile, body=body.getvalue(), factors=body.number(1))
        record.tpm = record.factors & TPM and body.tpm()
        record.tang = record.factors & TANG and body.tang()
        assert not body.read()
        found[slot] = record
    return found


def token_factor(record, *secrets):
    """T, from each token's secret and then the factor file's bytes."""
    fields = (b"dm-bcrypt v1 token key", record.body, *secrets)
    return hashlib.sha512(b"".join(map(field, fields))).digest()


def tang_secret(part, private_jwk):
    """The writer's cS is sC, where s is the server's private key."""
    curve = CURVES[len(part.server_key)]
    d = base64.urlsafe_b64decode(json.loads(private_jwk)["d"] + "==")
    s = ec.derive_private_key(int.from_bytes(d, "big"), curve)
    server, client = (
        ec.EllipticCurvePublicKey.from_encoded_point(curve, point)
        for point in (part.server_key, part.client_key)
    )
    assert server == s.public_key()
    return sha256(s.exchange(ec.ECDH(), client))


def stretch(pin, pin_profile):
    """The sealed object's auth value, and the mask of its secret."""
    *costs, salt = pin_profile
    profile = bcrypt_reader.Profile(*costs, b"", salt)
    assert profile.valid(relaxed=False)
    p = bcrypt_reader.derive(profile, [bcrypt_reader.clean(pin)])
    return p[:31] + bytes([p[31] | 1]), p[32:]


def after_policy_pcr(digest, values):
    """What PolicyPCR makes of a policy digest, if the PCRs have these values."""
    bitmap = sum(1 << pcr for pcr in values).to_bytes(3, "little")
    selection = struct.pack(">IHB", 1, 0x0B, 3) + bitmap
    composite = sha256(b"".join(values[pcr] for pcr in sorted(values)))
    return sha256(digest + struct.pack(">I", 0x17F) + selection + composite)


def bank(pcrs):
    return "sha256:" + ",".join(map(str, pcrs))


class TpmTools:
    """tpm2-tools on one TPM, with their files in `folder`."""

    def __init__(self, tcti, folder):
        self.tcti, self.folder = tcti, folder

    def __call__(self, tool, *args):
        return shell.run(f"tpm2_{tool}", "-T", self.tcti, *args, cwd=self.folder, timeout=120)

    def using_objects(self, tool, *args):
        """With no resource manager, each run leaves its objects in the TPM, which holds three."""
        try:
            return self(tool, *args)
        finally:
            self("flushcontext", "--transient-object")

    def file(self, name, data):
        return write(self.folder / name, data)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def pcr(self, number):
        self("pcrread", bank([number]), "-o", "pcr")
        return self.read("pcr")

    def derive_storage_key(self):
        attributes = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|noda|restricted|decrypt"
        template = ("-g", "sha256", "-G", "ecc256:null:aes128cfb", "-a", attributes)
        self.using_objects("createprimary", "-C", "o", *template, "-c", "parent")
        self.using_objects("readpublic", "-c", "parent", "-o", "parent.pub")

    def authorize(self, part, signer):
        """Step 1. `signer` is the private key, whose signature a vendor would supply."""
        self("policypcr", "-S", "session", "-l", bank(part.signed_pcrs), "-L", "approved")
        key = load_der_public_key(part.signing_key).public_numbers()
        size = (key.n.bit_length() + 7) // 8
        # RSA, SHA-256, userWithAuth | decrypt | sign, no policy, no symmetric cipher, no scheme.
        public = struct.pack(">HHIHHHHIH", 1, 0x0B, 0x60040, 0, 0x10, 0x10, size * 8, key.e, size)
        public += key.n.to_bytes(size, "big")
        self.file("signer.pub", struct.pack(">H", len(public)) + public)
        self.file("signature", signer.sign(self.read("approved"), padding.PKCS1v15(), SHA256()))
        self.using_objects("loadexternal", "-Co", "-u", "signer.pub", "-c", "signer", "-n", "name")
        signed = ("-g", "sha256", "-m", "approved", "-s", "signature", "-f", "rsassa")
        self.using_objects("verifysignature", "-c", "signer", *signed, "-t", "ticket")
        approval = ("-i", "approved", "-n", "name", "-t", "ticket")
        self("policyauthorize", "-S", "session", *approval, "-L", "digest")
        return self.read("digest")

    def follow_policy(self, part, signer):
        digest = self.authorize(part, signer) if part.signed_pcrs else bytes(32)
        if part.pcrs or part.signed_pcrs:
            self("policypcr", "-S", "session", "-l", bank([BOOT_PCR]))
            self.file("zero", after_policy_pcr(digest, {BOOT_PCR: bytes(32)}))
            self.file("booted", after_policy_pcr(digest, {BOOT_PCR: part.boot_value}))
            self("policyor", "-S", "session", "-l", "sha256:zero,booted")
        if part.pcrs:
            self("policypcr", "-S", "session", "-l", bank(part.pcrs))
        if part.pin_profile:
            self("policyauthvalue", "-S", "session")
        self("policycommandcode", "-S", "session", "TPM2_CC_Unseal")

    def secret(self, part, pin=None, signer=None):
        self.derive_storage_key()
        assert sha256(self.read("parent.pub")[2:]) == part.storage_key
        public, private = self.file("public", part.public), self.file("private", part.private)
        self.using_objects("load", "-C", "parent", "-u", public, "-r", private, "-c", "object")
        auth, mask = stretch(pin, part.pin_profile) if pin else (b"", bytes(32))
        proof = "session:session" + (f"+hex:{auth.hex()}" if pin else "")
        self("startauthsession", "--policy-session", "-S", "session")
        try:
            self.follow_policy(part, signer)
            r = self.using_objects("unseal", "-c", "object", "-p", proof).raw
        finally:
            self("flushcontext", "--saved-session")
        assert len(r) == 32
        return bcrypt_reader.xor(r, mask)
