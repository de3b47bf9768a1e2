# SPDX-License-Identifier: GPL-2.0-or-later
"""What the other tests rely on a guest to do."""

import base64
import mmap
import os

import pytest

from guests import CommandError


def test_commands_carry_bytes_and_exit_codes(guest):
    data = os.urandom(300_000)
    result = guest.run("cat; echo trouble >&2; exit 7", stdin=data, code=7)
    assert (result.raw, result.err) == (data, "trouble\n")
    with pytest.raises(CommandError, match="exit code 1"):
        guest.run("false | true; echo not reached")


@pytest.mark.guests("native", "6.12")
def test_only_the_shared_folder_reaches_the_host(guest, tmp_path):
    (guest.shared / "in").write_text("from the host")
    guest.run(f"cp {guest.shared}/in {guest.shared}/out; touch {tmp_path}/leak")
    assert (guest.shared / "out").read_text() == "from the host"
    assert not (tmp_path / "leak").exists()


@pytest.mark.guests("native", "6.12")
def test_the_ordinary_user_has_our_tools_and_no_privilege(guest):
    result = guest.run("id -un; bcryptsetup --version; touch mine; ! touch /etc/x", user=True)
    assert result.out.startswith("tester\nbcryptsetup")


@pytest.mark.guests("native", "6.12")
def test_reset_clears_a_tangle(guest):
    [ram] = guest.ram_disks()
    disk = guest.disk()
    guest.run(
        f"""
        echo old data >{disk}
        mkfs.ext4 -q {ram}; mkdir 'a b'; mount {ram} 'a b'
        truncate -s 8M 'a b/file'
        dmsetup create lower --table "0 16384 linear $(losetup -f --show 'a b/file') 0"
        dmsetup create upper --table '0 16384 linear /dev/mapper/lower 0'
        mkswap /dev/mapper/upper; swapon /dev/mapper/upper
        dmsetup suspend lower
        dmsetup create bare --notable
        keyctl add logon left:over secret @u
        sleep 1000 <'a b/file' &
        """
    )
    assert disk.image.open("rb").read(8) == b"old data"
    guest.reset()
    left = guest.run("ls /scratch; losetup; swapon; ls /sys/block | grep -E 'dm-|ram' || true")
    assert left.out == ""
    assert guest.run("dmsetup ls; keyctl rlist @u").out.strip() == "No devices found"
    guest.run(f"cmp -n 4096 {guest.disk()} /dev/zero")


def test_the_log_starts_with_the_test(native):
    native.run("echo earlier >/dev/kmsg")
    native.reset()
    native.run("echo later >/dev/kmsg")
    assert [line.split("] ")[1] for line in native.dmesg().splitlines()] == ["later"]


@pytest.mark.guests("native", "6.12")
def test_a_memory_dump_holds_what_is_in_memory(guest):
    secret = guest.run("head -c 32 /dev/urandom >secret; base64 secret").out
    with guest.dump_memory().open("rb") as file:
        dump = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        assert dump.find(base64.b64decode(secret)) >= 0


@pytest.mark.slow_on("6.1", "newest")
def test_a_usb_stick_comes_and_goes(stock, tmp_path):
    image = tmp_path / "stick"
    image.write_bytes(b"on the stick".ljust(1 << 20, b"\0"))
    stick = stock.plug_usb(image, readonly=True, block_size=4096)
    facts = stock.run(f"blockdev --getro --getss {stick}; head -c 12 {stick}")
    assert facts.out == "1\n4096\non the stick"
    stock.unplug_usb()
    stock.run(f"! test -e {stick}")
    stock.run(f"test $(blockdev --getro {stock.plug_usb(image)}) = 0")
