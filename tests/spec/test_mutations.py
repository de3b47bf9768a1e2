# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded mutations of the vectors: whatever the bytes, the reader ends with a named result."""

import hmac
import json
import random

from tests.spec.support import (
    VECTORS,
    Unpacked,
    bcrypt_reader,
    change_headers,
    sha256,
)

SEEDS = (
    "passphrase",
    "pending-wipes",
    "aes-xts-plain64-512",
    "aes-lrw-benbi-384",
    "compatible-bit",
)
# The offset and the size of each number in the header, and of a second profile's algorithm.
NUMBERS = [(80, 4), (84, 2), (86, 2), (88, 8), (96, 8), (128, 8), (136, 8), (160, 8), (1088, 4)]
NUMBERS += [(at, 8) for at in (224, 232, 240, 256, 320, 328, 336, 344)]
NUMBERS += [(264, 4), (268, 4), (284, 4), *((at, 2) for at in range(272, 284, 2))]


def mutation(rng):
    """A few fields set to values near which rules change."""
    edits = {}
    for offset, size in rng.sample(NUMBERS, rng.choice((1, 1, 1, 2, 3))):
        power = 1 << rng.choice((9, 10, 12, 20, 21, 22, 62, 63, 64))
        value = rng.choice((rng.randrange(6), rng.randrange(16), power, power - 1, 3 * power, 64))
        edits[offset] = (value % 256**size).to_bytes(size, "little")
    return edits


def mutants(count, folder):
    """Volumes whose headers a key holder has changed, so that they get past the MAC."""
    for seed in range(count):
        rng = random.Random(seed)
        files, edits = Unpacked(rng.choice(SEEDS), folder), mutation(rng)
        device = bcrypt_reader.Device(str(files.device))
        with device.file:
            volume = bcrypt_reader.Volume(device)
        volume.unlock(bcrypt_reader.Secret([b"correct horse"]))
        key = bcrypt_reader.subkey(volume.master, volume.header, b"header mac")

        def change(header, edits=edits, key=key):
            for offset, value in edits.items():
                header[offset : offset + len(value)] = value
            header[48:80] = hmac.digest(key, header[80:], "sha256")

        change_headers(files.device, change, volume.header.band_offsets)
        yield files, edits


def export(program, files):
    """The named result, or the hash of the cleartext."""
    out = files.device.with_name("out")
    out.unlink(missing_ok=True)
    outcome = program("export", files.device, out, *files.secret, code=None)
    return outcome.err.rsplit("(")[-1].rstrip(")\n") if outcome.code else sha256(out)


def test_mutated_headers_have_a_result(reader, tmp_path):
    results = set()
    for files, edits in mutants(200, tmp_path):
        result = export(reader, files)
        assert result in bcrypt_reader.RESULTS or len(result) == 64, edits
        results.add(result)
        dump = reader("dump", "--json", files.device, code=None)
        assert dump.code == 4 or json.loads(dump.out)
    assert {
        "invalid-header",
        "unsupported-version",
        VECTORS["passphrase"]["cleartext_sha256"],
    } < results


def test_both_readers_agree_on_mutated_headers(cli, reader, tmp_path):
    for files, edits in mutants(60, tmp_path):
        ours, theirs = export(reader, files), export(cli, files)
        assert ours == theirs or "unsupported-cipher" in (ours, theirs), edits


def test_mutated_key_text_is_never_another_key():
    rng = random.Random(0)
    recovery, share = (
        bytes.fromhex(VECTORS["recovery-key"]["key"]),
        VECTORS["shares-1-2-3"]["shares"][0],
    )
    for text, prefix, size in ((recovery, b"BCRK", 20), (share.encode(), b"BCSH", 30)):
        payload, _ = bcrypt_reader.read_key_text(text, prefix, size)
        assert len(payload) == size
        for _ in range(5000):
            at = rng.randrange(len(text))
            changed = text[:at] + rng.randbytes(rng.randrange(2)) + text[at + rng.randrange(2) :]
            assert bcrypt_reader.read_key_text(changed, prefix, size) in (
                (payload, False),
                (None, True),
            )
