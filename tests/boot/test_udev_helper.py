# SPDX-License-Identifier: GPL-2.0-or-later
"""What bcrypt_id tells udev. test_boot.py checks the rule that runs it."""

import fcntl

import pytest

from guests.shell import run

UUID = "5d1f0c52-7b0e-4a43-9c37-2f6e8a1b9d04"
OURS = {"ID_FS_TYPE": "crypto_bcrypt", "ID_FS_USAGE": "crypto"}


@pytest.fixture
def volume(cli, tmp_path):
    path = tmp_path / "volume"
    options = ("--uuid", UUID, "--label", '../é "a"', "--pbkdf-force-iterations", 1000)
    cli("format", "-q", "--size", "12M", "--sparse", *options, path, stdin=b"secret")
    return path


def identify(bin_dir, path, code=0):
    lines = run(bin_dir / "bcrypt_id", path, code=code, timeout=120).out.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_a_locked_volume_is_identified_and_its_label_escaped(bin_dir, volume):
    with volume.open("r+b") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        assert identify(bin_dir, volume) == OURS | {
            "ID_FS_VERSION": "1",
            "ID_FS_UUID": UUID,
            "ID_FS_UUID_ENC": UUID,
            "ID_FS_LABEL": '../é_"a"',
            "ID_FS_LABEL_ENC": r"..\x2fé\x20\x22a\x22",
        }


def test_a_wiped_start_keeps_the_identity_but_a_new_file_system_takes_it(bin_dir, volume):
    with volume.open("r+b") as file:
        file.write(bytes(2 << 20))
    assert identify(bin_dir, volume)["ID_FS_UUID"] == UUID
    run("/sbin/mkfs.ext4", "-qF", "-E", "nodiscard", volume, "8M")
    assert identify(bin_dir, volume, code=1) == {}


def test_a_backup_claims_no_link(cli, bin_dir, volume, tmp_path):
    cli("header-backup", volume, "--header-backup-file", tmp_path / "backup")
    assert identify(bin_dir, tmp_path / "backup") == OURS


@pytest.mark.parametrize("size", [0, 1000, 8 << 20])
def test_a_blank_device_gives_nothing(bin_dir, tmp_path, size):
    (tmp_path / "blank").write_bytes(bytes(size))
    assert identify(bin_dir, tmp_path / "blank", code=1) == {}
