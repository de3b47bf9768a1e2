# SPDX-License-Identifier: GPL-2.0-or-later
"""Under the name `crypt`, a zoned device takes our writes in order, whole, and at their place."""

import pytest

from tests.target.crypt_name import side_by_side
from tests.target.tables import MIB, Table, parse_status, status

ZONE = 4 * MIB


@pytest.mark.guests("6.1", "6.12", "newest")
@pytest.mark.slow_on("6.12")
def test_writes_and_zone_commands(guest):
    guest.run(
        "modprobe null_blk zoned=1 zone_size=4 gb=1 memory_backed=1 irqmode=2 completion_nsec=99999"
    )
    engine = Table("/dev/nullb0", "aes-xts-plain64", 64, 2 * ZONE, offset=ZONE)
    rare = engine.but(cipher="aes-cbc-tcw", offset=4 * ZONE)
    guest.run(side_by_side({"": engine, "-rare": rare}))
    for ours in ("ours", "ours-rare"):
        oracle = ours.replace("ours", "oracle")
        # Each write becomes several requests, which are submitted together.
        written, *out = guest.run(
            f"""
            head -c 1536K /dev/urandom >data
            dd if=data of=/dev/mapper/{ours} bs=1536K seek=4M oflag=direct,seek_bytes
            dd if=data of=/dev/mapper/{ours} bs=1536K seek=5632K oflag=direct,seek_bytes
            dmsetup status {ours}
            for name in {ours} {oracle}; do
                dd if=/dev/mapper/$name bs=3M skip=4M count=1 iflag=direct,skip_bytes |
                    cmp - <(cat data data)
            done
            blkzone report /dev/mapper/{ours}
            dmsetup table --showkeys {ours}; dmsetup table --showkeys {oracle}
            blkzone reset -o {ZONE} -c 1 /dev/mapper/{ours}
            blkzone report -c 6 /dev/nullb0
            """
        ).out.splitlines()
        if guest.kernel.name == "6.1":  # where a worker's write could end too soon
            assert parse_status(written)["handed_over"] == 0
        assert "start: 0x000002000" in out[1] and "wptr 0x001800" in out[1]
        assert out[2] == out[3]
        assert all("wptr 0x000000" in line for line in out[4:])
        assert status(guest, ours)["errors"] == 0
