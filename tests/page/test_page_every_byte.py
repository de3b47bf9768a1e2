# SPDX-License-Identifier: GPL-2.0-or-later
"""What Linux wrote into a container comes out of each browser unchanged."""

import calendar
import shutil
import zipfile

import pytest

from guests import browsers
from tests.page import filled, trees
from tests.page.user import User, save_through_dialog

MIB = 1 << 20
BANDS = (0, MIB, -2 * MIB, -MIB)


def opened(browser, page_url, container):
    user = User(browser, page_url)
    user.choose(container)
    user.unlock(filled.PASSPHRASE)
    return user


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {
            member.filename.rstrip("/"): trees.Node(
                "folder" if member.is_dir() else "file",
                calendar.timegm(member.date_time),
                archive.read(member),
            )
            for member in archive.infolist()
        }


@pytest.mark.parametrize("name", filled.NAMES)
def test_the_whole_volume_as_a_zip(browser, page_url, name):
    volume = filled.volume(name)
    user = opened(browser, page_url, volume.container)
    assert set(user.names()) == {path for path in volume.tree if "/" not in path}
    links = {path for path, node in volume.tree.items() if node.kind == "link"}
    assert unzipped(user.save()) == {p: node for p, node in volume.tree.items() if p not in links}
    report = user.texts("#save")[0]
    assert all(link in report for link in links)


@pytest.mark.parametrize("survivor", BANDS)
def test_any_one_band_gives_a_fragmented_file(chromium, page_url, survivor, tmp_path):
    volume = filled.volume("exfat")
    container = tmp_path / "renamed"
    shutil.copy(volume.container, container)
    with container.open("r+b") as file:
        for band in set(BANDS) - {survivor}:
            file.seek(band % container.stat().st_size)
            file.write(bytes(MIB))
    user = opened(chromium, page_url, container)
    assert "repair" in user.text()
    user.enter("fragmented")
    assert user.save("one.bin").read_bytes() == volume.tree["fragmented/one.bin"].data


def test_through_chromiums_own_save_dialog(page_url, tmp_path):
    volume = filled.volume("exfat")
    with browsers.start("chromium", tmp_path, headless=False) as browser:
        save_through_dialog(browser, page_url, volume.container, filled.PASSPHRASE, "large.bin")
        data = volume.tree["large.bin"].data
        assert browser.take_download(len(data)).read_bytes() == data
