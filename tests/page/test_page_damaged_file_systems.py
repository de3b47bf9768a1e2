# SPDX-License-Identifier: GPL-2.0-or-later
"""Damage gives an error where it is, and leaves the rest of the file system readable."""

import os
import shutil

import pytest

from tests.page import filled, images
from tests.page.images import Exfat, Fat12, debugfs, make_ext, peek, poke
from tests.page.trees import Node
from tests.page.user import Refused, User

WHEN = 1_700_000_000
LOST = "(damaged entry)"
FATS = {"exfat": Exfat, "vfat": Fat12}
EXTENT_MAGIC = 0xF30A
EXT_TREE = {
    "lost+found": Node("folder", WHEN),
    "a": Node("folder", WHEN),
    "a/b": Node("folder", WHEN),
    "a/link": Node("link", WHEN, b"x" * 100),
    "a/small": Node("file", WHEN, b"x" * 90),
    "comb": Node("file", WHEN, (b"x" * 4096 + bytes(4096)) * 40 + b"x"),
    "plain": Node("file", WHEN, b"x" * 3000),
}


@pytest.fixture
def image(tmp_path):
    return tmp_path / "image"


def copy(fs, image):
    return shutil.copyfile(filled.volume(fs).cleartext, image)


def complaint(found, tree, path):
    """What is said of `path`, if nothing outside it is amiss."""
    assert {p for p in found.differences(tree) if not p.startswith(f"{path}/")} == {path}
    entry = found.entries[path]
    return entry.get("problem") or entry["reason"]


@pytest.mark.parametrize("fs", FATS)
@pytest.mark.parametrize(
    ("following", "words"),
    [(None, "form a loop"), (-1, "fewer clusters"), (0, "not valid"), (-9, "not valid")],
    ids=["loop", "end", "free", "bad"],
)
def test_a_broken_chain_is_an_error(read, image, fs, following, words):
    fat = FATS[fs](copy(fs, image))
    first = fat.first("one.bin")
    fat.link(first + 1, first if following is None else following)
    found = read(image)
    assert words in complaint(found, filled.volume(fs).tree, "fragmented/one.bin")
    assert found.entries["fragmented/one.bin"]["received"] <= 2 * fat.cluster


@pytest.mark.parametrize("fs", FATS)
def test_a_folder_whose_chain_loops_is_an_error(read, image, fs):
    fat = FATS[fs](copy(fs, image))
    fat.link(fat.first("many"), fat.first("many"))
    if fs == "exfat":
        fat.change("many", 33, "B", 1)  # by the table, even if it was contiguous
    assert "form a loop" in complaint(read(image), filled.volume(fs).tree, "many")


@pytest.mark.parametrize("fs", FATS)
@pytest.mark.parametrize("other", ["a", "fragmented"], ids=["loop", "two parents"])
def test_a_fat_folder_has_one_place(read, image, fs, other):
    fat = FATS[fs](copy(fs, image))
    first = fat.first("fragme~1" if (fs, other) == ("vfat", "fragmented") else other)
    fat.set_first("d", first)
    problems = [entry["problem"] for entry in read(image).entries.values() if "problem" in entry]
    assert len(problems) == 1
    assert "inside itself, or in two places" in problems[0]


@pytest.mark.parametrize(
    ("offset", "layout", "value"),
    [(56, "Q", 2**64 - 1), (52, "I", 1), (52, "I", 2**32 - 1), (1, "B", 0)],
)
def test_an_impossible_exfat_entry_spoils_no_other(read, image, offset, layout, value):
    Exfat(copy("exfat", image)).change("large.bin", offset, layout, value)
    found = read(image)
    assert found.differences(filled.volume("exfat").tree) - {LOST} == {"large.bin"}
    assert "is damaged" in found.entries["large.bin"]["reason"]


def test_an_exfat_entry_needs_its_checksum(read, image):
    poke(image, Exfat(copy("exfat", image)).entry("large.bin") + 56, "B", 0)
    assert "has changed" in complaint(read(image), filled.volume("exfat").tree, "large.bin")


def test_the_exfat_boot_sector_needs_its_checksum(read, image):
    # Every folder and file would be read from one sector further on.
    poke(image, 88, "I", peek(copy("exfat", image), 88, "I")[0] + 1)
    assert "boot sector has changed" in read(image).report["problem"]


def test_a_contiguous_exfat_file_must_end_in_the_heap(read, image):
    exfat = Exfat(copy("exfat", image))
    exfat.set_first("large.bin", exfat.count)
    assert "not valid" in complaint(read(image), filled.volume("exfat").tree, "large.bin")


def test_no_entry_is_named_like_a_parent(read, image):
    exfat = Exfat(copy("exfat", image))
    exfat.change("UPPER.TXT", 35, "B", 2)
    exfat.change("UPPER.TXT", 66, "4s", "..".encode("utf-16-le"))
    assert read(image).differences(filled.volume("exfat").tree) == {"UPPER.TXT", LOST}


def test_an_impossible_fat_entry_spoils_no_other(read, image):
    poke(image, Fat12(copy("vfat", image)).entry("large.bin") + 28, "I", 2**32 - 1)
    assert "impossible size" in complaint(read(image), filled.volume("vfat").tree, "large.bin")


@pytest.mark.parametrize(
    ("fs", "offset", "layout", "value"),
    [
        ("exfat", 109, "B", 200),
        ("exfat", 92, "I", 2**31),
        ("vfat", 19, "H", 1),
        ("ext4", 1024 + 24, "I", 2**32 - 1),
        ("ext4", 1024 + 40, "I", 0),
        ("ext4", 1024 + 88, "H", 0),
    ],
)
def test_impossible_geometry_is_refused(read, image, fs, offset, layout, value):
    poke(copy(fs, image), offset, layout, value)
    assert "is not valid" in read(image).report["problem"]


@pytest.mark.parametrize("fs", filled.NAMES)
def test_a_file_system_that_was_cut_short_gives_what_is_left(read, image, fs):
    os.truncate(copy(fs, image), 5 << 20)
    found = read(image)
    assert "larger than the volume" in found.report["warnings"][0]
    assert "past the end of the volume" in found.entries["large.bin"]["problem"]
    assert "empty file" not in found.differences(filled.volume(fs).tree)


def test_a_container_that_shrinks_while_open_saves_nothing(browser, page_url, image):
    user = User(browser, page_url)
    user.choose(shutil.copyfile(filled.volume("exfat").container, image))
    user.unlock(filled.PASSPHRASE)
    exfat = Exfat(filled.volume("exfat").cleartext)
    os.truncate(image, exfat.heap + exfat.first("large.bin") * exfat.cluster)
    user.begin_save("large.bin")
    with pytest.raises(Refused, match=r"was not saved.*choose it again"):
        user.end_save()


def ext(image, kind="ext4"):
    return make_ext(image, EXT_TREE, f"-t {kind} -b 1024 -O ^has_journal,^metadata_csum", 2 << 20)


def inode_offset(image, path):
    block, offset = debugfs(image, f"imap {path}").split("located at block ")[1].split(", offset ")
    return int(block) * 1024 + int(offset, 16)


@pytest.mark.parametrize(
    ("command", "path", "words"),
    [
        ("ln a a/b/again", "a/b/again", "inside itself"),
        ("ln / a/root", "a/root", "inside itself"),
        ("ln a/b twin", "twin", "in two places"),
        ("sif plain size 0x7fffffffffffffff", "plain", "impossible size"),
        ("sif a/link size 0x7fffffff", "a/link", "impossible size"),
        ("sif plain mode 0170000", "plain", "no known kind"),
        ("sif plain links_count 0", "plain", "not in use"),
        ("sif plain block[5] 0xfffffff0", "plain", "block that is not valid"),
        ("sif plain block[5] 0", "plain", "block that is not valid"),
        ("sif plain block[4] 0", "plain", "extent is empty"),
        ("sif plain block[0] 0xfffff30a", "plain", "extent tree is not valid"),
        ("sif comb block[1] 0x60004", "comb", "extent tree is not valid"),
        ("sif plain flags 0x10000000", "plain", "lost its inline data"),
        ("sif a/b size 0", "a/b", "has no blocks"),
    ],
)
def test_a_damaged_inode_spoils_no_other(read, image, command, path, words):
    debugfs(ext(image), command)
    assert words in complaint(read(image), EXT_TREE, path)


def test_an_extent_tree_may_not_loop_or_repeat(read, image):
    at = inode_offset(ext(image), "comb") + 40
    magic, entries, depth, leaf = peek(image, at, "HH2xH8xI")
    assert (magic, entries, depth) == (EXTENT_MAGIC, 1, 1)
    (first,) = peek(image, leaf * 1024 + 20, "I")
    poke(image, leaf * 1024 + 32, "I", first)
    assert "form a loop" in complaint(read(image), EXT_TREE, "comb")
    poke(image, leaf * 1024 + 24, "I", 0)
    assert "out of order" in complaint(read(image), EXT_TREE, "comb")
    poke(image, leaf * 1024, "4H3IH", EXTENT_MAGIC, 1, 84, 1, 0, 0, leaf, 0)
    assert "extent tree is not valid" in complaint(read(image), EXT_TREE, "comb")


def test_indirect_blocks_may_not_loop(read, image):
    (block,) = peek(image, inode_offset(ext(image, "ext2"), "comb") + 40 + 13 * 4, "I")
    poke(image, block * 1024, "256I", *[block] * 256)
    assert "form a loop" in complaint(read(image), EXT_TREE, "comb")


def test_a_folder_of_holes_is_listed_at_once(read, image):
    debugfs(ext(image), "feature large_dir", "sif a size 0x3ff00000000", f"sif a mtime @{WHEN}")
    assert read(image).differences(EXT_TREE) == set()


@pytest.mark.parametrize("length", [0, 13, 2000])
def test_a_bad_record_hides_only_the_rest_of_its_block(read, image, length):
    at = ext(image).read_bytes().index(b"\x05\x01plain")
    poke(image, at - 2, "H", length)
    found = read(image)
    assert found.differences(EXT_TREE) == {"plain", LOST}
    assert "a part of this folder is lost" in found.entries[LOST]["reason"]


def test_a_record_may_name_no_inode(read, image):
    poke(image, ext(image).read_bytes().index(b"\x05\x01plain") - 6, "I", 2**32 - 1)
    assert "does not exist" in complaint(read(image), EXT_TREE, "plain")


@pytest.mark.parametrize("rounds", [40, pytest.param(4000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("fs", [*filled.NAMES, "ext2", "inline"])
def test_random_damage_gives_only_errors(bundle, image, fs, rounds):
    if fs == "inline":
        make_ext(image, EXT_TREE, "-t ext4 -b 1024 -I 256 -O inline_data,^has_journal", 2 << 20)
    else:
        image = ext(image, fs) if fs == "ext2" else filled.volume(fs).cleartext
    outcomes = images.node(bundle(images.HERE / "mutate_image.ts"), image, rounds, rounds)
    assert sum("is damaged" in outcome for outcome in outcomes) >= 2, outcomes
