# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads and writes through the fuse back end, on the host: as a block device if we are root."""

import errno
import json
import os
import random
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from guests import build, shell

MIB = 1 << 20
SIZE = 4 * MIB
READER = build.ROOT / "format-spec" / "bcrypt_reader.py"


class Volume:
    def __init__(self, cli, folder):
        self.cli, self.folder = cli, folder
        self.image, self.key = folder / "volume.img", folder / "key"
        self.name = f"test-{uuid.uuid4().hex}"
        self.key.write_bytes(b"secret")
        # The server has no standard error for a sanitizer to report on.
        self.env = {
            name: f"{os.environ[name]}:log_path={folder}/sanitizer"
            for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")
        }

    def open(self, *format_options):
        if not self.image.exists():
            cheap = ("-d", self.key, "--pbkdf-force-iterations", 1000)
            self.cli("format", "-q", *cheap, "--size", "4M", *format_options, self.image)
        self.cli("open", "-d", self.key, "--backend", "fuse", self.image, self.name, env=self.env)

    def status(self):
        return json.loads(self.cli("status", "--json", self.name).out)

    @contextmanager
    def file(self):
        """The served file itself, where requests arrive as they were made."""
        status = self.status()
        path = Path("/run/bcryptsetup", self.name) if os.geteuid() == 0 else status["path"]
        with open(path, "r+b", buffering=0) as file:
            yield file.fileno()

    def close(self):
        assert self.cli("close", self.name).err == ""

    def independent_reading(self):
        return shell.run(sys.executable, READER, "export", "-d", self.key, self.image, "-").raw


@pytest.fixture
def volume(cli, tmp_path):
    volume = Volume(cli, tmp_path)
    yield volume
    cli("close", "--force", volume.name, code=None)
    assert [log.read_text() for log in tmp_path.glob("sanitizer*")] == []


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--sector-size", 4096),
        ("-c", "aes-xts-plain64", "-s", 512),
        ("-c", "blowfish-cbc-plain64", "-s", 128),
    ],
    ids=["default", "4096", "xts", "blowfish"],
)
def test_any_offset_and_length(volume, options):
    rng = random.Random(1)
    model = bytearray(rng.randbytes(SIZE))
    volume.open(*options)
    with volume.file() as fd:
        assert os.pwrite(fd, model, 0) == SIZE
        for _ in range(300):
            length = rng.choice([1, 511, 512, 513, 4095, 4096, 4097, rng.randrange(1, MIB + 9000)])
            offset = rng.randrange(SIZE - length) // (unit := rng.choice([1, 512, 4096])) * unit
            if rng.random() < 0.5:
                model[offset : offset + length] = data = rng.randbytes(length)
                assert os.pwrite(fd, data, offset) == length
            else:
                assert os.pread(fd, length, offset) == model[offset : offset + length]
    assert Path(volume.status()["path"]).read_bytes() == model
    volume.close()
    assert volume.independent_reading() == model


def test_the_ends_are_those_of_a_block_device(volume):
    volume.open()
    before = volume.image.read_bytes()
    with volume.file() as fd:
        assert os.pwrite(fd, b"0123456789", SIZE - 4) == 4
        assert os.pread(fd, 100, SIZE - 4) == b"0123"
        assert os.pread(fd, 100, SIZE) == os.pread(fd, 100, 1 << 60) == b""
        with pytest.raises(OSError) as error:
            os.pwrite(fd, b"x", SIZE)
        assert error.value.errno == errno.ENOSPC
        os.ftruncate(fd, 0)
        assert os.lseek(fd, 0, os.SEEK_END) == SIZE
    volume.close()
    after = volume.image.read_bytes()
    assert (after[: 2 * MIB], after[-2 * MIB :]) == (before[: 2 * MIB], before[-2 * MIB :])


def test_overlapping_partial_writes_lose_nothing(volume):
    """The kernel lets only asynchronous writes to one FUSE file run side by side, so: fio."""
    volume.open("--sector-size", 4096)
    with volume.file() as fd:
        shell.run(
            *("fio", "--name=parts", f"--filename=/proc/{os.getpid()}/fd/{fd}", "--size=1M"),
            *("--ioengine=libaio", "--direct=1", "--iodepth=64", "--iodepth_batch=64"),
            *("--rw=write", "--bs=512", "--loops=4", "--verify=crc32c", "--verify_fatal=1"),
            "--verify_state_save=0",
            cwd=volume.folder,
        )


def test_status_and_counters(volume):
    volume.open()
    with volume.file() as fd:
        before = volume.status()
        os.pwrite(fd, bytes(8192), 4096)
        os.pwrite(fd, b"x", 100)
        after = volume.status()
    assert after["sectors_encrypted"] - before["sectors_encrypted"] == 17
    assert after["sectors_decrypted"] > before["sectors_decrypted"]
    expected = {"backend": "fuse", "state": "active", "size_bytes": SIZE, "errors": 0}
    expected |= {"device": str(volume.image), "cipher": "aes-cbc-essiv:sha256", "key_bits": 256}
    assert {key: after[key] for key in expected} == expected
    assert volume.name in volume.cli("list").out
    volume.close()
    volume.cli("status", volume.name, code=4)
