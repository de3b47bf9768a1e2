# SPDX-License-Identifier: GPL-2.0-or-later
"""The page reads sound file systems, in each of their variants."""

import os
import shutil
from dataclasses import replace
from random import Random

import pytest

from tests.page import filled, images, trees
from tests.page.images import Exfat, Fat12, blank, debugfs, digest, make_ext, peek, poke, tool
from tests.page.trees import MIB, Node

WHEN = 1_700_000_000
GB = 10**9


@pytest.fixture
def image(tmp_path):
    return tmp_path / "image"


@pytest.mark.parametrize(("fs", "name"), [("exfat", "exFAT"), ("vfat", "FAT12"), ("ext4", "ext4")])
def test_what_linux_wrote_into_a_volume_is_read(read, fs, name):
    volume = filled.volume(fs)
    found = read(volume.cleartext)
    assert found.differences(volume.tree) == set()
    assert (found.report["type"], found.report["warnings"]) == (name, [])
    # Neither a read for each cluster, nor one for each fragment.
    assert len(found.report["reads"]) < 80
    assert max(length for _, length in found.report["reads"]) >= 2 * MIB


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("FAT16", "mkfs.vfat -F 16 -s 2 -n LABEL"),
        ("FAT32", "mkfs.vfat -F 32 -s 1"),
        ("exFAT", "mkfs.exfat -c 512 -L label"),
        pytest.param("FAT32", "mkfs.vfat -F 32 -S 4096 -f 1", marks=pytest.mark.slow),
        pytest.param("exFAT", "mkfs.exfat -c 128K", marks=pytest.mark.slow),
    ],
)
def test_other_sizes_of_fat_are_read(native, read, name, command):
    fs = "exfat" if name == "exFAT" else "vfat"
    # What is written after the filler has cluster numbers of more than 16 bits.
    filler = "34M" if command.endswith("-s 1") else "1"
    native.run(f"""
        truncate -s 48M image
        {command} image
        mkdir mnt
        mount image mnt
        head -c {filler} /dev/zero >mnt/filler
        umount mnt
        {filled.fill(fs, "image")}
        mount image mnt
        rm mnt/filler
        umount mnt
        cp --sparse=always image {native.shared}
    """)
    found = read(native.shared / "image")
    assert found.differences(trees.tree(fs)) == set()
    assert (found.report["type"], found.report["warnings"]) == (name, [])


def test_fat_times_are_local_unless_they_have_a_zone(read, image):
    def modified(path):
        return read(path, 0, zone="Asia/Tokyo").entries["readme.txt"]["modified"] / 1000

    written = trees.tree("vfat")["readme.txt"].modified
    assert modified(filled.volume("vfat").cleartext) == written - 9 * 3600
    exfat = Exfat(shutil.copyfile(filled.volume("exfat").cleartext, image))
    assert modified(image) == written
    exfat.change("readme.txt", 21, "BxB", 150, 0x80 | -14 & 0x7F)  # 1.5 s, and UTC-3:30
    assert modified(image) == written + 3.5 * 3600 + 1.5
    exfat.change("readme.txt", 21, "BxB", 0, 0)
    assert modified(image) == written - 9 * 3600


def test_short_names_keep_their_case_and_letters(read, image):
    fat = Fat12(shutil.copyfile(filled.volume("vfat").cleartext, image))
    poke(image, fat.entry("UPPER.TXT") + 12, "B", 0x08)
    # Renamed by a program that knows no long names, so that its long name is stale.
    poke(image, fat.entry("readme.txt"), "11sxB", b"\x05CAF\x90   TXT", 0x10)
    assert {"upper.TXT", "σCAFÉ.txt"} <= read(image, 0).entries.keys()


def test_exfat_gives_zeros_where_nothing_was_written(read, image):
    volume = filled.volume("exfat")
    Exfat(shutil.copyfile(volume.cleartext, image)).change("large.bin", 40, "Q", 5000)
    large = volume.tree["large.bin"]
    large = replace(large, data=large.data[:5000].ljust(len(large.data), b"\0"))
    assert read(image).differences(volume.tree | {"large.bin": large}) == set()


def test_exfat_uses_the_active_table(read, image):
    volume = filled.volume("exfat")
    exfat = Exfat(shutil.copyfile(volume.cleartext, image))
    start, length = peek(image, 80, "2I")
    poke(image, 80, "I", start - length)  # the one table becomes the second
    poke(image, 106, "H", 1)
    poke(image, 110, "B", 2)
    exfat.mend_boot_checksum()
    assert peek(image, exfat.table - 4096, "4096s") == (bytes(4096),)
    assert read(image).differences(volume.tree) == set()


def test_fat32_uses_the_active_table(read, image):
    tool("mkfs.vfat", "-F", 32, blank(image, 40 * MIB))
    poke(image, peek(image, 14, "H")[0] * 512 + 8, "I", 2)  # the root loops, in the first table
    assert "form a loop" in read(image).report["entries"][0]["problem"]
    poke(image, 40, "H", 0x81)
    assert "problem" not in read(image).report["entries"][0]


def test_a_limit_reads_only_the_start_of_each_file(read):
    for name in filled.NAMES:
        volume = filled.volume(name)
        found = read(volume.cleartext, 1000)
        starts = {p: replace(node, data=node.data[:1000]) for p, node in volume.tree.items()}
        assert found.differences(starts) == set()
        assert found.bytes_read < MIB / 2


def test_reads_run_ahead_and_may_be_abandoned(bundle):
    assert images.node(bundle(images.HERE / "stop_reading.ts")) == {"copied": False, "reads": 3}


def ext_tree():
    noise = Random(4).randbytes
    files = {f"many/{i:0200}": b"%d" % i * (i % 20 == 0) for i in range(400)}
    files |= {
        "small/in the map": noise(60),
        "small/in the attribute": noise(100),
        "double indirect": noise(300_001),
        "comb": b"".join(noise(4096) + bytes(4096) for _ in range(400)) + b"end",
    }
    return {
        **{name: Node("folder", WHEN) for name in ("lost+found", "many", "small", "empty")},
        **{path: Node("file", WHEN, data) for path, data in files.items()},
        **{f"link {n}": Node("link", WHEN, b"x" * n) for n in (59, 60, 100, 1000)},
        "pipe": Node("special", WHEN),
    }


MANY_GROUPS = "-t ext4 -b 1024 -g 256 -N 512 -O meta_bg,^resize_inode,^has_journal"


@pytest.mark.parametrize(
    "options",
    [
        "-t ext2 -b 1024 -r 0",
        "-t ext3 -b 4096",
        "-t ext4 -b 2048 -I 1024 -O ^64bit,^flex_bg,large_dir,ea_inode,casefold",
        "-t ext4 -b 1024 -g 256 -N 512 -O ^has_journal",
        MANY_GROUPS,
        f"{MANY_GROUPS} -E desc_size=1024",
        f"{MANY_GROUPS},sparse_super2 -E desc_size=1024",
        f"{MANY_GROUPS},^sparse_super",
        "-t ext4 -b 1024 -C 4096 -g 256 -N 512 -O bigalloc,meta_bg,^resize_inode -E desc_size=256",
        "-t ext4 -b 4096 -I 256 -O inline_data",
        "-t ext4 -b 65536 -N 512 -O ^has_journal,^metadata_csum",
    ],
)
def test_variants_of_ext_are_read(read, image, options):
    tree = ext_tree()
    tool("e2fsck", "-fyD", make_ext(image, tree, options))  # gives the large folder its index
    found = read(image)
    assert found.differences(tree) == set()
    assert (found.report["type"], found.report["warnings"]) == (options.split()[1], [])
    assert found.entries["pipe"]["reason"] == "This is a named pipe, and holds no data."


def test_inline_data_that_linux_wrote_is_read(native, read):
    native.run(f"""
        truncate -s 8M image
        mkfs.ext4 -q -I 256 -O inline_data image
        mkdir mnt
        mount image mnt
        mkdir mnt/folder
        for i in 1 2 3 4 5 6; do printf $i >mnt/folder/$i; done
        truncate -s 100 mnt/folder/6
        umount mnt
        cp image {native.shared}
    """)
    stat = debugfs(native.shared / "image", "stat folder")
    assert int(stat.partition("Size of inline data: ")[2].split()[0]) > 60
    found = read(native.shared / "image").entries
    contents = [b"1", b"2", b"3", b"4", b"5", b"6".ljust(100, b"\0")]
    assert [found[f"folder/{i}"]["sha256"] for i in "123456"] == list(map(digest, contents))


def test_triple_indirect_blocks_are_read(read, image):
    tree = {"far": Node("file", WHEN, bytes(65 * MIB) + b"the end")}
    assert read(make_ext(image, tree, "-t ext2 -b 1024")).differences(tree) == {"lost+found"}


def test_unwritten_extents_are_zeros(read, image):
    make_ext(image, {"file": Node("file", WHEN, b"x" * 4096)}, "-t ext4 -b 4096")
    out = debugfs(image, "fallocate file 1 3", "sif file size 16000", "bmap file 2")
    block, state = out.split()[-2:]
    assert state == "(uninit)"
    poke(image, int(block) * 4096, "5s", b"stale")
    assert read(image).entries["file"]["sha256"] == digest((b"x" * 4096).ljust(16000, b"\0"))


def test_ext_names_and_times_may_be_unusual(read, image):
    names = [b"caf\xe9", b"caf\xe8", "\ufeffmark".encode(), b"<b>\n\\"]
    make_ext(image, {os.fsdecode(name): Node("file", WHEN) for name in names}, "-t ext4 -I 256")
    debugfs(
        image, "mkdir old", "mkdir new", "sif old mtime @-86400", "sif new mtime 21000101000000"
    )
    found = read(image).entries
    assert found.keys() >= {"caf%E9", "caf%E8", "\ufeffmark", "<b>\n\\"}
    assert (found["old"]["modified"], found["new"]["modified"]) == (-86400_000, 4102444800_000)


def test_ext_blocks_may_have_numbers_beyond_32_bits(read, image):
    make_ext(image, {"far": Node("file", WHEN, b"near")}, "-t ext4 -b 1024 -O 64bit")
    block = int(debugfs(image, "sif far block[4] 0x10001", "bmap far 0").split()[-1])
    assert block > 2**32
    poke(image, block * 1024, "1024s", b"away")
    poke(image, 1024 + 336, "I", 1)
    assert read(image).entries["far"]["sha256"] == digest(b"away")


@pytest.mark.parametrize(
    "command",
    ["mkfs.exfat", "mkfs.vfat", "mkfs.ext4 -q -E lazy_itable_init=1,lazy_journal_init=1"],
)
def test_listing_100_gb_reads_little(read, image, command):
    tool(*command.split(), blank(image, 100 * GB))
    found = read(image)
    assert [entry.get("problem") for entry in found.report["entries"]] in ([None], [None, None])
    assert found.bytes_read < 200_000


@pytest.mark.parametrize(
    ("offset", "signature", "words"),
    [
        (3, b"NTFS    " + bytes(499) + b"\x55\xaa", "holds an NTFS file system, which"),
        (0, b"XFSB", "holds an XFS file system"),
        (65600, b"_BHRfS_M", "holds a Btrfs file system"),
        (512, b"LABELONE", "holds an LVM physical volume"),
        (510, b"\x55\xaa", "holds a partition table"),
        (0, Random(1).randbytes(MIB), "a header file, it may be another volume's"),
        (0, b"", "holds no exFAT, FAT or ext4 file system"),
    ],
    ids=["ntfs", "xfs", "btrfs", "lvm", "partitions", "noise", "empty"],
)
def test_other_contents_are_named(read, image, offset, signature, words):
    poke(blank(image, MIB if signature else 0), offset, f"{len(signature)}s", signature)
    assert words in read(image).report["problem"]


def test_what_ext4_cannot_show_is_named(read, image):
    make_ext(image, {"private": Node("folder", WHEN)}, "-t ext4 -O encrypt")
    debugfs(image, "sif private flags 0x80800")
    assert "fscrypt" in read(image).entries["private"]["reason"]
    poke(image, 1024 + 96, "I", peek(image, 1024 + 96, "I")[0] | 0x80001000)
    assert "with the feature dirdata and 0x80000000" in read(image).report["problem"]


@pytest.mark.parametrize(
    ("fs", "offset", "bits", "words"),
    [
        ("exfat", 106, 2, "not unmounted cleanly"),
        ("vfat", 37, 1, "not unmounted cleanly"),
        ("ext4", 1024 + 96, 4, "recovers what is in its journal"),
        ("ext4", 1024 + 58, 2, "has recorded errors"),
    ],
)
def test_an_unclean_file_system_is_read_with_a_warning(read, image, fs, offset, bits, words):
    volume = filled.volume(fs)
    shutil.copyfile(volume.cleartext, image)
    poke(image, offset, "B", peek(image, offset, "B")[0] | bits)
    found = read(image)
    [warning] = found.report["warnings"]
    assert words in warning
    assert found.differences(volume.tree) == set()
