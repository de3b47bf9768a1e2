# SPDX-License-Identifier: GPL-2.0-or-later
"""Using open-volume.html: choosing, unlocking, looking around and saving."""

import hashlib
import os
import random
import shutil
import zipfile
from datetime import UTC, datetime

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from guests import browsers, build
from tests.page.images import debugfs
from tests.page.small_volumes import (
    FAST,
    PASSPHRASE,
    bcryptsetup,
    encrypt,
    make_image,
    opened,
    png,
    write_tree,
)
from tests.page.user import Refused, User, save_through_dialog, wait_for

NOTE = "Grüße, 世界\n"
FILES = {
    "Letters/2024/Re\u0301sume\u0301.txt": b"decomposed",
    "Letters/RÉSUMÉ old.txt": b"composed",
    "Letters/Drafts": None,
    "Letters/nothing.txt": b"",
    **{f"Many/scan {number}": b"" for number in range(1, 1051)},
    "big.bin": random.Random(0).randbytes(13_000_001),
    "long.log": "é".encode() * 150_000,
    "note.txt": NOTE.encode(),
    "photo.PNG": png(640, 400),
    "windows.txt": NOTE.encode("utf-16"),
}
TOP = ["Letters", "Many", "big.bin", "long.log", "note.txt", "photo.PNG", "windows.txt"]
WRITTEN = datetime(2021, 3, 4, 17, 6, 8, tzinfo=UTC)


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    tree = write_tree(tmp_path_factory.mktemp("use") / "tree", FILES)
    for name in ("note.txt", "Letters/Drafts", "Letters/RÉSUMÉ old.txt"):
        os.utime(tree / name, (WRITTEN.timestamp(),) * 2)
    os.utime(tree / "Letters/nothing.txt", (1, 1))
    return encrypt(make_image(tree, 24), tree.with_name("vault.img"), "--label", "Travel")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return make_image(write_tree(tmp_path_factory.mktemp("keys") / "tree", {"inside": b"x"}), 2, 16)


@pytest.fixture
def small(image, tmp_path):
    return encrypt(image, tmp_path / "small.img")


def press(user, *keys):
    ActionChains(user.browser).send_keys(*keys).perform()


def focused(user):
    return user.js("const e = document.activeElement; return e.id || e.textContent.trim()")


def test_previews_and_downloads(browser, page_url, volume):
    user = opened(browser, page_url, volume)
    assert user.names() == TOP
    for words in ("Travel", "Read-only", "not encrypted", "can save up to 1 GB"):
        assert words in user.text()
    assert user.preview("note.txt") == NOTE
    user.close_preview()
    user.preview("photo.PNG")
    wait_for(lambda: user.js("return document.images[0].naturalWidth") == 640, "the picture")
    user.close_preview()

    saved = user.save("big.bin")
    assert (saved.name, saved.read_bytes()) == ("big.bin", FILES["big.bin"])

    saved = user.save()
    assert saved.name == "Travel.zip"
    with zipfile.ZipFile(saved) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            **dict.fromkeys(["Letters/", "Letters/2024/", "Letters/Drafts/", "Many/"], b""),
            **{name: content for name, content in FILES.items() if content is not None},
        }
        for name in ("note.txt", "Letters/Drafts/"):
            assert archive.getinfo(name).date_time == WRITTEN.timetuple()[:6]
        assert archive.getinfo("Letters/nothing.txt").date_time == (1980, 1, 1, 0, 0, 0)


def test_previews_say_what_they_leave_out(chromium, page_url, volume):
    user = opened(chromium, page_url, volume)
    assert user.preview("long.log") == "é" * 100_000
    assert "This is the first 200 kB" in user.text()
    user.close_preview()
    assert user.preview("windows.txt") == NOTE
    user.close_preview()
    assert "no preview" in user.preview("big.bin")


def test_folders_sorting_and_pages(chromium, page_url, volume):
    user = opened(chromium, page_url, volume)
    kind, _, size, date = user.rows()[TOP.index("note.txt")]
    assert (kind, size, date.split()) == ("file", "16 bytes", ["Mar", "4,", "2021,", "5:06", "PM"])
    user.button("Modified").click()
    assert user.names()[2] == "note.txt"
    user.button("Size").click()
    user.button("Size").click()
    assert user.names()[2:] == ["big.bin", "long.log", "photo.PNG", "windows.txt", "note.txt"]
    user.button("Name").click()

    user.enter("Letters", "Drafts")
    assert "This folder is empty" in user.text()
    user.go_up("Letters")
    assert user.names() == ["2024", "Drafts", "nothing.txt", "RÉSUMÉ old.txt"]
    user.go_up()
    user.enter("Many")
    assert "1,050 items" in user.text()
    seen = user.names()
    for _ in range(5):
        user.button("Next page").click()
        seen += user.names()
    assert seen == [f"scan {number}" for number in range(1, 1051)]


def test_search(chromium, page_url, volume):
    user = opened(chromium, page_url, volume)
    user.enter("Many")
    assert sorted(user.search("résumé")) == ["Re\u0301sume\u0301.txt", "RÉSUMÉ old.txt"]
    assert user.preview("Re\u0301sume\u0301.txt") == "decomposed"
    user.close_preview()
    user.button("in Letters/2024").click()
    user.settle()
    assert user.texts(".toolbar nav button, .toolbar h2") == ["All files", "Letters", "2024"]

    assert user.search("zebra") == []
    assert "No name in this volume contains “zebra”" in user.text()
    user.search("scan")
    assert "Only the first 1,000 matches" in user.text()

    # A click from WebDriver could come too late.
    user.js("""new MutationObserver(() => document.querySelector("[aria-busy=true] .toolbar button")
        ?.click()).observe(document.body, { childList: true, subtree: true })""")
    assert user.search("note") == []
    assert "The search was stopped" in user.text()


def test_the_keyboard_is_enough(chromium, page_url, volume):
    user = User(chromium, page_url, streaming=True)
    assert focused(user) == "volume"
    user.choose(volume)
    press(user, "wrong", Keys.ENTER)
    with pytest.raises(Refused, match="passphrase does not open"):
        user.settle()
    press(user, PASSPHRASE, Keys.TAB, Keys.SPACE)
    assert user.find("#passphrase").get_property("type") == "text"
    press(user, Keys.TAB, Keys.TAB, Keys.ENTER)
    user.settle()
    assert focused(user) == "All files"

    press(user, *[Keys.TAB] * 5, Keys.END, Keys.UP, Keys.UP, Keys.ENTER)
    user.settle()
    assert user.texts("dialog pre") == [NOTE.strip()]
    press(user, Keys.ESCAPE)
    wait_for(lambda: not user.texts("dialog"), "the preview to close")
    assert focused(user) == "note.txt"
    press(user, Keys.TAB, Keys.ENTER)
    assert "note.txt is saved" in user.end_save()
    press(user, Keys.ESCAPE)
    assert user.texts("#save") == [""]
    press(user, Keys.HOME, Keys.ENTER)
    user.settle()
    assert focused(user) == "Letters"


def test_it_fits_a_phone(chromium, page_url, volume):
    size = chromium.get_window_size()
    overflow = "const e = document.documentElement; return [innerWidth, e.scrollWidth > innerWidth]"
    try:
        chromium.set_window_size(360, 740)
        user = User(chromium, page_url)
        user.choose(volume)
        assert user.js(overflow) == [360, False]
        user.unlock(PASSPHRASE)
        assert user.js(overflow) == [360, False]
        user.search("x" * 100)
        assert user.js(overflow) == [360, False]
    finally:
        chromium.set_window_size(**size)


def test_key_files_and_a_second_factor(chromium, page_url, small, tmp_path):
    key, factor, huge, empty = (tmp_path / name for name in ("key", "factor", "huge", "empty"))
    key.write_bytes(bytes(range(256)))
    factor.write_bytes(b"factor\r\n")
    empty.touch()
    huge.touch()
    os.truncate(huge, 100 << 30)
    bcryptsetup("add-key", small, key, *FAST)
    bcryptsetup("add-key", small, "--new-factor-file", factor, *FAST, more="second\n")

    user = User(chromium, page_url)
    user.choose(small)
    for path, why in ((huge, "larger than 8 MiB"), (empty, "is empty"), (factor, "does not open")):
        with pytest.raises(Refused, match=why):
            user.unlock(key_file=path)
    user.unlock(key_file=key)
    assert user.names() == ["inside"]

    user.lock()
    user.choose(small)
    with pytest.raises(Refused, match="does not open"):
        user.unlock("second")
    user.unlock("second", factor=factor)
    assert user.names() == ["inside"]


def test_a_recovery_key_and_shares_from_windows(chromium, page_url, small, tmp_path):
    recovery = bcryptsetup("add-key", small, "--recovery", *FAST).strip()
    shares = bcryptsetup("add-key", small, "--shares", "4/4", *FAST).split()
    files = [tmp_path / encoding for encoding in ("utf-8", "utf-16-le", "utf-16-be")]
    for path, share in zip(files, shares, strict=False):
        path.write_bytes(f"\ufeff{share}\r\n".encode(path.name))

    user = User(chromium, page_url)
    user.choose(small)
    with pytest.raises(Refused, match="Type the passphrase"):
        user.unlock("")
    user.unlock(recovery.lower())
    user.lock()
    user.choose(small)
    with pytest.raises(Refused, match="shares"):
        user.unlock(share_files=files)
    user.unlock(shares=shares[3])
    assert user.names() == ["inside"]


def test_a_detached_header_in_either_order(chromium, page_url, image, tmp_path):
    header = tmp_path / "header"
    data = encrypt(image, tmp_path / "data", header=header)
    user = User(chromium, page_url)
    with pytest.raises(Refused, match="not a dm-bcrypt volume"):
        user.choose(data)
    user.choose(header)
    user.unlock(PASSPHRASE)
    user.lock()
    user.choose(header)
    assert "only the header" in user.text()
    user.choose(data)
    user.unlock(PASSPHRASE)
    assert user.names() == ["inside"]


def test_dropping_all_the_files_of_a_stick(chromium, page_url, volume, small, image, tmp_path):
    film = tmp_path / "film"
    film.write_bytes(bytes(9_000_000))
    user = User(chromium, page_url)
    source = user.js("""const input = document.createElement("input");
        Object.assign(input, { type: "file", multiple: true });
        return document.documentElement.appendChild(input)""")
    stray = tmp_path / "header of another"
    bcryptsetup("header-backup", volume, "--header-backup-file", stray)
    source.send_keys(f"{film}\n{small}\n{image}\n{stray}")
    drop = """const dataTransfer = new DataTransfer();
        for (const file of arguments[0].files) dataTransfer.items.add(file);
        const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
        return document.body.dispatchEvent(event)"""
    assert user.js(drop, source) is False, "the browser would leave the page"
    user.unlock(PASSPHRASE)
    assert user.names() == ["inside"]


def test_argon2id_opens_and_can_be_cancelled(browser, page_url, small):
    argon2 = ("--pbkdf", "argon2id", "--pbkdf-memory", 8192, "--pbkdf-force-iterations", 4)
    bcryptsetup("add-key", small, *argon2, more="argon\n")
    user = User(browser, page_url)
    user.choose(small)
    user.fill_in("argon")
    # Both clicks come before the worker can answer.
    shown = user.js("""return (async () => {
        document.querySelector("[type=submit]").click();
        await null;
        const shown = document.body.innerText;
        document.querySelector(".unlocking button").click();
        return shown;
    })()""")
    assert "Unlocking…" in shown
    user.settle()
    assert focused(user) == "passphrase"
    user.unlock("argon")
    assert user.names() == ["inside"]


def test_a_second_enter_or_click_does_no_harm(chromium, page_url, volume):
    user = User(chromium, page_url)
    user.choose(volume)
    user.fill_in(PASSPHRASE)
    # The second comes before the worker can answer.
    user.js("""return (async () => {
        document.querySelector("[type=submit]").click();
        await null;
        document.activeElement.click();
    })()""")
    user.settle()
    assert user.names() == TOP
    user.enter("Letters")
    second = "arguments[0].dispatchEvent(new MouseEvent('click', { detail: 2 }))"
    user.js(second, user.row_button("2024", ".entry"))
    user.settle()
    assert "Drafts" in user.names()


def test_a_copy_that_has_its_length_but_not_its_end(chromium, page_url, volume, tmp_path):
    copy = tmp_path / "copy.img"
    copy.write_bytes(volume.read_bytes()[: 20 << 20].ljust(volume.stat().st_size, b"\0"))
    assert "it may be incomplete" in opened(chromium, page_url, copy).text()


def test_a_stick_that_was_pulled_out(browser, page_url, volume, tmp_path):
    copy = tmp_path / "copy.img"
    shutil.copy(volume, copy)
    user = opened(browser, page_url, copy, streaming=True)
    copy.unlink()
    user.begin_save("big.bin")
    with pytest.raises(Refused, match=r"big\.bin was not saved.*unplugged"):
        user.end_save()
    assert user.js("return picker.events") == ["opened", "aborted", "removed"]
    with pytest.raises(Refused, match="unplugged"):
        user.enter("Many")


def test_a_streamed_save_is_whole_or_absent(chromium, page_url, volume):
    user = opened(chromium, page_url, volume, streaming=True)
    assert "can save up to" not in user.text()
    user.begin_save("big.bin")
    assert "big.bin is saved" in user.end_save()
    digest = user.js("""return new Blob(picker.pieces).arrayBuffer()
        .then((bytes) => crypto.subtle.digest("SHA-256", bytes))
        .then((digest) => [...new Uint8Array(digest)])""")
    assert bytes(digest) == hashlib.sha256(FILES["big.bin"]).digest()
    assert user.js("return picker.events") == ["opened", "closed"]

    user.js("picker.write = () => new Promise((resolve) => (window.resume = resolve))")
    user.begin_save("big.bin")
    wait_for(lambda: user.js("return !!window.resume"), "the first piece")
    assert "of 13 MB" in user.text()
    user.begin_save("note.txt")
    assert "before you save another" in user.text()
    user.button("Cancel").click()
    user.js("picker.write = () => {}; resume()")
    assert "cancelled" in user.end_save()
    assert user.js("return picker.events") == ["opened", "aborted", "removed"]

    user.js("picker.write = () => { throw new DOMException('', 'AbortError') }")
    user.begin_save("big.bin")
    with pytest.raises(Refused, match="could not write"):
        user.end_save()

    user.js("picker.write = () => { throw new DOMException('', 'QuotaExceededError') }")
    user.begin_save("big.bin")
    with pytest.raises(Refused, match="not enough room"):
        user.end_save()
    assert user.js("return picker.events") == ["opened", "removed"]


def test_a_download_past_the_limit_is_refused(chromium, page_url, tmp_path):
    image = make_image(write_tree(tmp_path / "tree", {"film": b"x"}), 2, 16)
    debugfs(image, "set_inode_field film size 1100000000")
    user = opened(chromium, page_url, encrypt(image, tmp_path / "vault.img"))
    for name in ("film", None):
        user.begin_save(name)
        with pytest.raises(Refused, match=r"It is 1\.1 GB.*at most 1 GB"):
            user.end_save()
    assert not list(chromium.downloads.iterdir())


def test_an_old_browser_is_told(chromium, page_url, tmp_path):
    page = tmp_path / "old.html"
    aging = "<script>delete Array.prototype.toSorted</script>"
    page.write_text(build.page().read_text().replace("<head>", f"<head>{aging}", 1))
    chromium.get(page.as_uri())
    assert "up-to-date version" in chromium.execute_script("return document.body.innerText")
    assert "up-to-date version" not in User(chromium, page_url).text()


@pytest.mark.slow
# Chromium saves through its dialog. Without that, it may hold only 500 MB.
@pytest.mark.parametrize("browser", ["firefox", "webkit"], indirect=True)
def test_a_download_at_the_limit(browser, page_url, tmp_path):
    image = make_image(write_tree(tmp_path / "tree", {"film": b"x"}), 2, 16)
    debugfs(image, "set_inode_field film size 1000000000")
    saved = opened(browser, page_url, encrypt(image, tmp_path / "vault.img")).save("film")
    assert saved.stat().st_size == 1_000_000_000
    saved.unlink()


@pytest.mark.slow
def test_a_zip_whose_sizes_and_offsets_need_64_bits(page_url, tmp_path):
    size = (4 << 30) + 1
    files = {f"{n}/note": NOTE.encode() for n in range(3)} | {"film": b"x"}
    image = make_image(write_tree(tmp_path / "tree", files), 2, 32)
    debugfs(image, f"set_inode_field film size {size}")
    with browsers.start("chromium", tmp_path, headless=False) as browser:
        save_through_dialog(browser, page_url, encrypt(image, tmp_path / "vault.img"), PASSPHRASE)
    [saved] = browser.downloads.iterdir()
    with zipfile.ZipFile(saved) as archive:
        assert archive.testzip() is None
        assert archive.getinfo("film").file_size == size
        assert archive.getinfo("2/note").header_offset > size
        assert archive.read("2/note") == NOTE.encode()
    saved.unlink()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    files = {f"Huge/{number}.txt": b"" for number in range(50_000)}
    files |= {f"Rest/{number % 100}/{number}": b"" for number in range(16_000)}
    tree = write_tree(tmp_path_factory.mktemp("crowded") / "tree", files)
    return encrypt(make_image(tree, 64, 70_000), tree.with_name("vault.img"))


@pytest.mark.slow
def test_a_huge_folder(browser, page_url, crowded):
    names = [f"{number}.txt" for number in range(50_000)]
    user = opened(browser, page_url, crowded)
    user.begin_save()
    with pytest.raises(Refused, match="at most 65,535"):
        user.end_save()
    user.enter("Huge")
    assert user.names() == names[:200]
    user.button("Name").click()
    assert user.names() == names[:-201:-1]
    with zipfile.ZipFile(user.save()) as archive:
        assert sorted(archive.namelist()) == sorted(names)
    assert user.search("43210.") == ["43210.txt"]
