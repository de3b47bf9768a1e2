# SPDX-License-Identifier: GPL-2.0-or-later
"""format --integrity, over the kernel's dm-integrity."""

import json

import pytest

FILLED = """
make --size 8M --integrity hmac-sha256 {} vault; unlock vault data
cat /dev/mapper/data >/dev/null
head -c 1M /dev/urandom >clear; dd if=clear of=/dev/mapper/data bs=1M oflag=direct
bcryptsetup close data
"""


def read(sector):
    return f"dd if=/dev/mapper/data of=/dev/null skip={sector} count=1 iflag=direct"


def edit(sh, change):
    """Let `change` alter the volume's bytes, given where the ciphertext of sector 0 lies."""
    sh("unlock vault data; dmsetup mknodes")
    first = sh("dd if=$(echo /dev/mapper/bcrypt-tags-*) count=1 iflag=direct").raw
    sh("rm /dev/mapper/bcrypt-*")
    sh(f"bcryptsetup close data; cp vault {sh.guest.shared}/vault")
    image = bytearray((sh.guest.shared / "vault").read_bytes())
    change(image, image.rindex(first))
    sh("cat >vault", stdin=bytes(image))


@pytest.mark.slow_on("6.1", "6.12")
@pytest.mark.lengthy
def test_a_flipped_bit_and_a_moved_sector_are_errors(anywhere):
    sh = anywhere

    def tamper(image, start):
        image[start + 100] ^= 1
        image[start + 1024 : start + 1536] = image[start + 1536 : start + 2048]

    sh(FILLED.format(""))
    assert sh.leftovers() == []
    edit(sh, tamper)
    for backend in ("bcrypt", "crypt"):
        sh(f"unlock --backend {backend} vault data; {read(1)}; {read(3)}")
        sh("cmp -i 4096 -n 1044480 clear /dev/mapper/data")
        for sector in (0, 2):
            assert "error reading" in sh(read(sector), code=1).err
        sh("bcryptsetup close data")


@pytest.mark.parametrize("options", ["", "--sector-size 4096"])
def test_the_bands_stay_whole_and_status_sees_through_the_layers(sh, options):
    sh(FILLED.format(options) + "bcryptsetup check vault; unlock -r vault data")
    sh("cmp -n 1M clear /dev/mapper/data")
    status = sh.status("vault")
    assert (status["integrity"], status["device"]) == ("hmac-sha256", "/scratch/vault")
    assert status["size_bytes"] == 8 << 20
    assert [entry["name"] for entry in json.loads(sh("bcryptsetup list --json").out)] == ["data"]
    sh("bcryptsetup suspend data; bcryptsetup resume -d key data; bcryptsetup close data")
    assert sh.leftovers() == []


@pytest.mark.parametrize(("mib", "sector_size"), [(1, 512), (1, 4096), (17, 512), (129, 4096)])
def test_size_is_that_of_the_cleartext(sh, mib, sector_size):
    sh(f"make --size {mib}M --sector-size {sector_size} --integrity hmac-sha256 vault")
    assert json.loads(sh("unlock --json vault").out)["size_bytes"] == mib << 20


def test_a_changed_superblock_opens_nothing(sh):
    good = sh(FILLED.format("") + "dd if=vault skip=4096 count=1").raw
    # The magic, version, interleaving, tag size, journal, flags, block size, salt and MAC.
    changes = [(offset, 2) for offset in (0, 8, 9, 10, 12, 28, 48, 500)]
    changes += [(24, 1 << bit) for bit in range(5)] + [(24, 0x11), (24, 0x14)]
    for offset, mask in changes:
        bad = bytearray(good)
        bad[offset] ^= mask
        sh("dd of=vault seek=4096 conv=notrunc", stdin=bytes(bad))
        assert "dm-integrity" in sh(f"unlock vault data # {offset} {mask}", code=4).err
        assert sh.leftovers() == []


@pytest.mark.parametrize(
    "command",
    [
        "unlock --allow-discards vault data",
        "unlock --allow-discards --persistent vault data",
        "unlock --backend fuse vault data",
        "bcryptsetup export -d key vault out",
        "bcryptsetup import -q -d key clear vault",
        "truncate -s 32M vault; bcryptsetup resize -d key vault",
    ],
)
def test_what_cannot_keep_the_tags_is_refused_by_name(sh, command):
    refusal = sh(FILLED.format("") + command, check=False)
    assert refusal.code in (1, 4) and "integrity" in refusal.err
    assert sh.leftovers() == []
    sh("unlock vault data; cmp -n 1M clear /dev/mapper/data")


def test_the_file_is_free_as_soon_as_close_returns(sh):
    check = (
        "import fcntl, subprocess; file = open('vault', 'r+b'); "
        "subprocess.run(['bcryptsetup', 'close', 'data'], check=True); "
        "fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)"
    )
    sh("make --size 1M --integrity hmac-sha256 vault")
    for _ in range(5):
        sh(f'unlock vault data; python3 -c "{check}"')


def test_readonly_does_not_replay_the_journal_of_a_crash(sh):
    disk, crashed = sh.guest.ram_disks(2, 32)
    before = sh(
        f"""
        make --integrity hmac-sha256 {disk}; unlock {disk} data; head -c 4096 /dev/urandom >clear
        dd if=clear of=/dev/mapper/data oflag=direct conv=fsync
        dd if={disk} of={crashed} bs=1M iflag=direct; sha256sum {crashed}
        """
    ).out
    assert "for writing once" in sh(f"unlock -r {crashed} copy", code=4).err
    assert sh(f"sha256sum {crashed}").out == before
    sh(f"unlock {crashed} copy; bcryptsetup close copy; unlock -r {crashed} copy")
    sh("cmp -n 4096 clear /dev/mapper/copy")


def test_an_interrupted_format_is_recognised(sh):
    disk = sh.guest.disk()
    sh(
        f"""
        bcryptsetup format -q --pbkdf-force-iterations 1000 -d key --integrity hmac-sha256 {disk} &
        await 'dmsetup info -c -o name,attr,open | grep -q "bcrypt-tags.* 1$"'; sleep 0.3
        kill -KILL $!; await '! compgen -G "/sys/block/dm-*"'
        """
    )
    assert "format" in sh(f"unlock {disk} data", code=4).err
