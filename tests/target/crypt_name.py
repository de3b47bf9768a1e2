# SPDX-License-Identifier: GPL-2.0-or-later
"""Shell commands that pass the name `crypt` between dm-crypt and our module."""

from tests.target.tables import create_all

PARAMETER = "/sys/module/dm_bcrypt/parameters/crypt"

TO_US = f"""
[ ! -e /sys/module/dm_crypt ] || rmmod dm-crypt
modprobe dm-bcrypt
echo 1 >{PARAMETER}
"""
TO_DM_CRYPT = f"""
[ ! -e {PARAMETER} ] || echo 0 >{PARAMETER}
modprobe dm-crypt
"""


def side_by_side(tables):
    """For each table, the `crypt` mappings ours<name> and oracle<name>, one by each module."""
    ours, oracles = (
        create_all({f"{side}{name}": table.line("crypt") for name, table in tables.items()})
        for side in ("ours", "oracle")
    )
    return TO_US + ours + TO_DM_CRYPT + oracles


def integrity_device(name, device, tag_size, sectors, block_size=512):
    """dm-integrity on a blank device, keeping tags for the mapping above it."""
    line = f"0 {sectors} integrity {device} 0 {tag_size} D 2 block_size:{block_size}"
    return f"dmsetup create {name} --table '{line} journal_sectors:512'\n"
