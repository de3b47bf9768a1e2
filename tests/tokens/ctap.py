# SPDX-License-Identifier: GPL-2.0-or-later
"""A FIDO2 authenticator in software: the part of CTAP 2.0 and 2.1 that hmac-secret needs."""

import hashlib
import hmac
import os
from dataclasses import dataclass, field
from enum import IntEnum

import cbor2
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

PIN_TRIES = 8
WRONG_PINS_IN_A_ROW = 3
PRESENT, VERIFIED, ATTESTED, EXTENDED = 0x01, 0x04, 0x40, 0x80
MAY_MAKE, MAY_ASSERT = 1, 2
ES256, ECDH_ES = -7, -25


class Status(IntEnum):
    INVALID_COMMAND = 0x01
    UNSUPPORTED_OPTION = 0x2B
    INVALID_OPTION = 0x2C
    KEEPALIVE_CANCEL = 0x2D
    NO_CREDENTIALS = 0x2E
    USER_ACTION_TIMEOUT = 0x2F
    PIN_INVALID = 0x31
    PIN_BLOCKED = 0x32
    PIN_AUTH_INVALID = 0x33
    PIN_AUTH_BLOCKED = 0x34
    PIN_NOT_SET = 0x35
    PIN_REQUIRED = 0x36
    UV_BLOCKED = 0x3C
    UV_INVALID = 0x3F


class Refusal(Exception):
    """Its argument is the Status."""


class Untouched(Exception):
    """The request waits for a touch that does not come."""


def require(condition, status):
    if not condition:
        raise Refusal(status)


def sha256(data):
    return hashlib.sha256(data).digest()


def encode(value):
    return cbor2.dumps(value, canonical=True)


def cose_key(private_key, algorithm):
    point = private_key.public_key().public_numbers()
    return {1: 2, 3: algorithm, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}


class Channel:
    """PIN/UV auth protocol 1 or 2, after the key agreement."""

    def __init__(self, protocol, private_key, peer):
        x, y = int.from_bytes(peer[-2]), int.from_bytes(peer[-3])
        point = ec.EllipticCurvePublicNumbers(x, y, ec.SECP256R1())
        shared = private_key.exchange(ec.ECDH(), point.public_key())
        self.iv_size = 0 if protocol == 1 else 16
        self.mac_key, self.aes_key = (
            sha256(shared) if protocol == 1 else HKDF(SHA256(), 32, bytes(32), use).derive(shared)
            for use in (b"CTAP2 HMAC key", b"CTAP2 AES key")
        )

    def cipher(self, iv):
        return Cipher(algorithms.AES(self.aes_key), modes.CBC(iv or bytes(16)))

    def encrypt(self, data):
        iv = os.urandom(self.iv_size)
        return iv + self.cipher(iv).encryptor().update(data)

    def decrypt(self, data):
        return self.cipher(data[: self.iv_size]).decryptor().update(data[self.iv_size :])


def check_mac(protocol, key, data, mac):
    right = hmac.digest(key, data, "sha256")[: 16 if protocol == 1 else 32]
    require(mac == right, Status.PIN_AUTH_INVALID)


@dataclass
class Settings:
    """What a test may set or read."""

    version: str = "FIDO_2_1"  # or FIDO_2_0, or U2F_V2 for a key that has no CTAP 2
    hmac_secret: bool = True
    pin: str | None = None
    shortest_pin: int = 4
    must_change_pin: bool = False
    finger: str | None = None  # with a sensor: "known", "unknown" or "blocked"
    always_uv: bool = False
    credential_size: int = 64
    # At a request for a touch, the user gives a "touch", stays "away", or does "unplug" the key;
    # or the key reaches its own "timeout".
    user: str = "touch"

    # Departures from CTAP 2.1, or from what is usual.
    secret_without_touch: bool = False
    probe_needs_pin: bool = False
    least_protection: int = 1
    skips_touch: bool = False
    good_secrets: int | None = None  # after this many, it gives random ones
    hangs: bool = False

    tries: int = PIN_TRIES
    pins_seen: int = 0
    touches: int = 0
    fingers_seen: int = 0
    cancelled: int = 0
    relying_parties: list = field(default_factory=list)
    secrets: list = field(default_factory=list)


class Authenticator:
    def __init__(self):
        self.state = Settings()
        self.credentials = {}
        self.power_on()

    def power_on(self):
        self.agreement_key = ec.generate_private_key(ec.SECP256R1())
        self.token, self.permissions = os.urandom(32), 0
        self.wrong_in_a_row = 0

    @property
    def is_modern(self):
        return self.state.version == "FIDO_2_1"

    def answer(self, request):
        commands = {1: self.make_credential, 2: self.get_assertion, 4: self.info, 6: self.use_pin}
        try:
            require(request[0] in commands, Status.INVALID_COMMAND)
            arguments = cbor2.loads(request[1:]) if request[1:] else {}
            return b"\0" + encode(commands[request[0]](arguments))
        except Refusal as refusal:
            return bytes(refusal.args)

    def info(self, _):
        state = self.state
        options = {"rk": True, "up": True, "clientPin": state.pin is not None}
        extensions = ["hmac-secret"] if state.hmac_secret else []
        if state.finger:
            options["uv"] = True
        if not self.is_modern:
            return {1: [state.version], 2: extensions, 3: bytes(16), 4: options, 6: [1]}
        options |= {
            "pinUvAuthToken": True,
            "alwaysUv": state.always_uv,
            "makeCredUvNotRqd": not state.always_uv,
        }
        return {
            1: ["FIDO_2_0", state.version],
            2: ["credProtect", *extensions],
            3: bytes(16),
            4: options,
            6: [2, 1],
            8: state.credential_size,
            12: state.must_change_pin,
            13: state.shortest_pin,
        }

    def use_pin(self, arguments):
        protocol, command = arguments[1], arguments[2]
        if command == 1:
            return {3: self.state.tries}
        if command == 2:
            return {1: cose_key(self.agreement_key, ECDH_ES)}
        require(command == 5 or (self.is_modern and command in (6, 9)), Status.INVALID_COMMAND)
        channel = Channel(protocol, self.agreement_key, arguments[3])
        if command == 6:
            self.check_finger()
        else:
            self.check_pin(channel.decrypt(arguments[6]))
        self.token, self.permissions = os.urandom(32), arguments.get(9, MAY_MAKE | MAY_ASSERT)
        return {2: channel.encrypt(self.token)}

    def check_pin(self, digest):
        state = self.state
        state.pins_seen += 1
        require(state.pin is not None, Status.PIN_NOT_SET)
        require(state.tries, Status.PIN_BLOCKED)
        require(self.wrong_in_a_row < WRONG_PINS_IN_A_ROW, Status.PIN_AUTH_BLOCKED)
        if digest == sha256(state.pin.encode())[:16]:
            state.tries, self.wrong_in_a_row = PIN_TRIES, 0
            return
        state.tries -= 1
        self.wrong_in_a_row += 1
        self.agreement_key = ec.generate_private_key(ec.SECP256R1())
        require(state.tries, Status.PIN_BLOCKED)
        require(self.wrong_in_a_row < WRONG_PINS_IN_A_ROW, Status.PIN_AUTH_BLOCKED)
        raise Refusal(Status.PIN_INVALID)

    def check_finger(self):
        self.state.fingers_seen += 1
        require(self.state.finger, Status.INVALID_OPTION)
        require(self.state.finger != "blocked", Status.UV_BLOCKED)
        require(self.state.finger == "known", Status.UV_INVALID)

    def verify_user(self, options, client_data, proof, protocol, permission):
        if proof is not None:
            check_mac(protocol, self.token, client_data, proof)
            require(self.permissions & permission, Status.PIN_AUTH_INVALID)
            if self.is_modern:
                self.permissions = 0
            return VERIFIED
        if options.get("uv"):
            self.check_finger()
            return VERIFIED
        return 0

    def await_touch(self):
        if self.state.skips_touch:
            return 0
        require(self.state.user != "timeout", Status.USER_ACTION_TIMEOUT)
        if self.state.user != "touch":
            raise Untouched
        self.state.touches += 1
        return PRESENT

    def make_credential(self, arguments):
        state, party = self.state, arguments[2]["id"]
        extensions, options = arguments.get(6, {}), arguments.get(7, {})
        require(not options.get("rk"), Status.UNSUPPORTED_OPTION)
        flags = self.verify_user(options, arguments[1], *map(arguments.get, (8, 9)), MAY_MAKE)
        if state.always_uv or (state.pin is not None and not self.is_modern):
            require(flags, Status.PIN_REQUIRED)
        flags |= self.await_touch()

        name = os.urandom(state.credential_size)
        key = ec.generate_private_key(ec.SECP256R1())
        protection = max(extensions.get("credProtect", 1), state.least_protection)
        seeds = None
        if extensions.get("hmac-secret"):
            seeds = {0: os.urandom(32), VERIFIED: os.urandom(32)}
        self.credentials[party, name] = key, protection, seeds
        state.relying_parties.append(party)

        data = bytes(16) + len(name).to_bytes(2) + name + encode(cose_key(key, ES256))
        if "credProtect" in extensions:
            extensions["credProtect"] = protection
        data = self.auth_data(party, flags | ATTESTED, data, extensions)
        signature = key.sign(data + arguments[1], ec.ECDSA(SHA256()))
        return {1: "packed", 2: data, 3: {"alg": ES256, "sig": signature}}

    def get_assertion(self, arguments):
        state, party, options = self.state, arguments[1], arguments.get(5, {})
        wanted = arguments.get(4, {}).get("hmac-secret")
        with_touch = options.get("up", True)
        flags = self.verify_user(options, arguments[2], *map(arguments.get, (6, 7)), MAY_ASSERT)
        if state.always_uv and (with_touch or state.probe_needs_pin):
            require(flags, Status.PIN_REQUIRED)
        [allowed] = arguments[3]
        require((party, allowed["id"]) in self.credentials, Status.NO_CREDENTIALS)
        key, protection, seeds = self.credentials[party, allowed["id"]]
        require(flags or protection < 3, Status.NO_CREDENTIALS)
        if with_touch:
            flags |= self.await_touch()

        extensions = {}
        if wanted and seeds:
            require(with_touch or state.secret_without_touch, Status.UNSUPPORTED_OPTION)
            seed = seeds[flags & VERIFIED if self.is_modern else 0]
            extensions["hmac-secret"] = self.hmac_secret(wanted, seed)
        data = self.auth_data(party, flags, b"", extensions)
        return {1: allowed, 2: data, 3: key.sign(data + arguments[2], ec.ECDSA(SHA256()))}

    def hmac_secret(self, wanted, seed):
        state, protocol = self.state, wanted.get(4, 1)
        channel = Channel(protocol, self.agreement_key, wanted[1])
        check_mac(protocol, channel.mac_key, wanted[2], wanted[3])
        if state.good_secrets is not None and len(state.secrets) >= state.good_secrets:
            seed = os.urandom(32)
        secret = hmac.digest(seed, channel.decrypt(wanted[2]), "sha256")
        state.secrets.append(secret.hex())
        return channel.encrypt(secret)

    @staticmethod
    def auth_data(party, flags, credential, extensions):
        if extensions:
            flags, credential = flags | EXTENDED, credential + encode(extensions)
        return sha256(party.encode()) + bytes([flags]) + bytes(4) + credential
