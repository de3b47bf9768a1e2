# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest loses power at random while it re-encrypts a volume that is mounted and busy.

The volume lies on a loop device over the guest's disk. So the guest's page cache plays a drive's
write cache: a flush empties it, some of it is written early, and the rest is lost with the power.
Each write is delayed a little, so that many cuts come while a zone is being written.
"""

import collections
import random
import shutil
import time

import pytest

from tests.convert.guest_shell import MIB, run, slow

DISK_MIB = 24
FIO = "fio --name=load --thread --filename=root/fio --size=4M --verify=crc32c --verify_fatal=1"

POWER_ON = """
    echo 131072 >/proc/sys/vm/dirty_background_bytes
    ledger={shared}/ledger; mkdir root
    cache=$(losetup --find --show {disk}) disk=/dev/mapper/disk
    dmsetup create disk --table "0 $(({size} * 2048)) delay $cache 0 0 $cache 0 1"
"""
SET_UP = f"""
    new $disk; unlock $disk
    mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 $v; mount $v root
    dd if=/dev/zero of=root/scribe bs=1M count=6 status=none
    {FIO} --rw=write --do_verify=0 --end_fsync=1 >fio.out
    umount root; bcryptsetup close v
"""
# It prints how the cut left the volume. A zone that is worked out in memory takes a loop device.
CHECK = f"""
    unlock $disk --readonly; before=$(cksum <$v); state=$(dumped operation $disk)
    [ ! -e /sys/block/loop1/loop ] || state=zone
    bcryptsetup close v
    echo "${{state:-whole}}"

    unlock $disk --backend $backend; is "$(cksum <$v)" "$before"
    e2fsck -y -E journal_only $v >&2; e2fsck -fn $v >&2
    mount -o errors=panic $v root
    "${{scribe[@]}}" check root/scribe $ledger
    {FIO} --rw=read >fio.out
"""
# Each part goes on until the power does. The file `ledger.failed` names one that did not.
WORK = f"""
    forever() {{ "$@" >>$ledger.log 2>&1 || :; echo "$*" >>$ledger.failed; }}
    rekey() {{
        paced() {{ reencrypt v --max-rate 8M "$@"; }}
        paced && while paced -c aes-xts-plain64 && paced -c aes-cbc-essiv:sha256; do :; done
    }}
    churn() {{ while cp -r /usr/share/common-licenses root/tree && rm -r root/tree; do :; done; }}
    rm -rf root/tree; promised=$(stat -c %s $ledger)
    forever nice {FIO} --rw=randwrite --ioengine=libaio --direct=1 --iodepth=8 --fsync=32 \\
        --verify_backlog=64 --time_based --runtime=1h --write_iolog=fio.log &
    forever nice "${{scribe[@]}}" write root/scribe $ledger $era &
    await '[ -s fio.log ] && (($(stat -c %s $ledger) > promised))'
    forever nice bash -c "$(declare -f churn); churn" &
    forever rekey &
    await 'grep -qs hold /sys/block/dm-*/dm/name'
"""


@pytest.mark.lengthy
@pytest.mark.parametrize("cuts", [1, slow(36)])
def test_no_flushed_write_is_lost(boot, tmp_path, cuts):
    """Only the cuts that leave the volume half-converted count, but all are checked."""
    image, ledger, found = tmp_path / "image", b"", collections.Counter()
    for era in range(1, 20 + 5 * cuts):
        guest = boot("native", memory=256)
        disk = guest.disk()
        (guest.shared / "ledger").write_bytes(ledger)
        script = POWER_ON.format(shared=guest.shared, size=DISK_MIB, disk=disk)
        script += f"era={era} backend={('crypt', 'bcrypt')[era % 2]}\n"
        if era == 1:
            run(guest, f"{script} {SET_UP} unlock $disk; mount $v root {WORK}")
        else:
            with disk.image.open("r+b") as file:
                file.write(image.read_bytes())
            state, writes = run(guest, f"blockdev --flushbufs {disk} {script} {CHECK}").out.split()
            found[state] += 1
            if found["zone"] + found["reencrypt"] == cuts:
                break
            run(guest, f"ledger={guest.shared}/ledger era={era} {WORK}")

        time.sleep(random.uniform(0, 1.5))
        guest.power_off()
        guest.check_log()
        log = (guest.shared / "ledger.log").read_text()
        assert not (guest.shared / "ledger.failed").exists(), log
        ledger = (guest.shared / "ledger").read_bytes()
        with shutil.move(disk.image, image).open("r+b") as file:
            file.truncate(DISK_MIB * MIB)
    else:
        pytest.fail(f"too few cuts came during the work: {found}")

    run(guest, 'umount root; before=$(cksum <$v); reencrypt v; is "$(cksum <$v)" "$before"')
    print(f"{era - 1} cuts left {dict(found)}; {writes} flushed writes were checked")
