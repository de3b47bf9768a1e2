# SPDX-License-Identifier: GPL-2.0-or-later
"""A key or a detached header of another system, used on a device that it is not for."""

from pathlib import Path

import foreign_volumes
import pytest
from foreign_volumes import FAST, MIB, cryptsetup, luks_format, veracrypt

from guests import shell

folder = foreign_volumes.folder
pytestmark = pytest.mark.usefixtures("folder")

PLAIN = ("--type", "plain", "-d", "data")


def write(cli, *options, code=0):
    before = Path("vol").read_bytes()
    error = cli("import", "-q", *options, "key", "vol", stdin=b"secret\n", code=code).err
    if code:
        assert "--force" in error and Path("vol").read_bytes() == before


@pytest.mark.parametrize("occupant", ["ext4", "luks", "ours"])
def test_writing_over_something_else_needs_force(cli, occupant):
    Path("blank").write_bytes(bytes(MIB))
    cryptsetup("luksFormat", "blank", "--header", "luks", "-d", "key", "--type", "luks1", *FAST)
    cli(
        "adopt",
        "blank",
        "--luks-header",
        "luks",
        "--header",
        "adopted",
        *FAST,
        stdin=b"secret\n" * 2,
    )
    Path("tcrypt").write_bytes(veracrypt())
    Path("vol").write_bytes(bytes(5 * MIB))
    if occupant == "ext4":
        shell.run("mkfs.ext4", "-q", "vol")
    elif occupant == "luks":
        luks_format()
    else:
        cli("format", "-q", "vol", "-d", "key", *FAST)

    write(cli, *PLAIN, code=5)
    write(cli, *PLAIN, "--offset", 1, code=5)
    write(cli, "--header", "luks", code=5)
    write(cli, "--header", "adopted", code=5)
    write(cli, "--header", "tcrypt", "--type", "tcrypt", "--veracrypt-pim", 1, code=5)
    cli("export", *PLAIN, "vol", "-")
    write(cli, *PLAIN, "--force")


def test_an_offset_may_name_a_partition_that_holds_nothing_known(cli):
    Path("vol").write_bytes(bytes(5 * MIB))
    shell.run("sfdisk", "-q", "vol", stdin=b"2048,\n")
    write(cli, *PLAIN, "--offset", "1M")
    shell.run("mkfs.ext4", "-qF", "-E", f"offset={MIB}", "vol", "4M")
    write(cli, *PLAIN, "--offset", "1M", code=5)


def test_a_copy_of_a_luks_header_is_good_until_the_key_changes(cli):
    luks_format()
    cryptsetup("luksHeaderBackup", "vol", "--header-backup-file", "backup")
    cli("adopt", "vol", "--header", "adopted", *FAST, stdin=b"secret\n" * 2)
    for header in ("backup", "adopted"):
        write(cli, "--header", header)
    for step in (("--init-only", *FAST), ("--resume-only",)):
        cryptsetup("reencrypt", "vol", "-d", "key", "--force-offline-reencrypt", *step)
        for header in ("backup", "adopted"):
            write(cli, "--header", header, code=5)


def test_the_header_of_to_luks_fits_its_own_volume(cli):
    cli("format", "-q", "vol", "--size", "1M", "-d", "key", *FAST)
    cli("to-luks", "vol", "--luks-header", "luks", *FAST, stdin=b"secret\n" * 2)
    write(cli, "--header", "luks")
    cli("format", "-q", "--force", "vol", "-d", "key", *FAST)
    write(cli, "--header", "luks", code=5)
