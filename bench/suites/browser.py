# SPDX-License-Identifier: GPL-2.0-or-later
"""Saving a large file from open-volume.html, beside WebCrypto's AES-CBC in the same browser."""

import filecmp
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from guests import build

from .. import fio
from ..contenders import CBC, XTS
from ..errors import BenchError
from ..lab import MIB, Lab
from ..results import Cell, Cells, Series

if TYPE_CHECKING:
    from guests.browsers import Browser

PAGE, DISCARDING, WRITING = "saving", "decrypting", "browser's writing"
BARE, BEST = "WebCrypto", "its best"
FILE_BYTES = 256 * MIB
PIECE = 4 * MIB
CALL_SIZES = (MIB // 4, MIB, PIECE)

ENGINES = {"Chromium": "chromium", "Firefox": "firefox", "WebKitGTK": "webkit"}
SAVE_BUTTON = "tr[data-kind=file] .action button"

DECRYPT = """
const [size, total, done] = arguments;
(async () => {
  const aes = { name: "AES-CBC", iv: new Uint8Array(16), length: 256 };
  const key = await crypto.subtle.generateKey(aes, false, ["encrypt", "decrypt"]);
  const stored = await crypto.subtle.encrypt(aes, key, new Uint8Array(size));
  const start = performance.now();
  for (let at = 0; at < total; at += size) await crypto.subtle.decrypt(aes, key, stored);
  done((performance.now() - start) / 1000);
})();
"""
AWAIT = """
const [selector, done] = arguments;
const look = () => {
  const found = document.querySelector(selector);
  found ? done(found.textContent) : setTimeout(look, 10);
};
look();
"""
# WebKitGTK's list of downloads comes to cover the page, and then WebDriver cannot click.
CLICK = "document.querySelector(arguments[0]).click()"
# The time that the user spends in the dialog does not count.
TIME_THE_DIALOG = """
const pick = showSaveFilePicker;
window.showSaveFilePicker = (options) => pick(options).finally(() => (window.picked = Date.now()));
"""
DISCARD = """
window.showSaveFilePicker = async () => ({
  name: "nowhere",
  createWritable: async () => new WritableStream(),
});
"""
# A button that saves bytes that are at hand, in the same way as the page.
WRITE = """
const [size, total] = arguments;
const pieces = Array(total / size).fill(new Uint8Array(size).fill(1));
const button = Object.assign(document.createElement("button"), { id: "write", innerText: "Go" });
document.body.prepend(button);
button.onclick = async () => {
  if (window.showSaveFilePicker) {
    const file = await showSaveFilePicker({ suggestedName: "large.bin", startIn: "downloads" });
    const stream = await file.createWritable();
    for (const piece of pieces) await stream.write(piece);
    return stream.close();
  }
  const href = URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: "large.bin" }).click();
};
"""


def measure(lab: Lab) -> Cells:
    from guests import browsers  # scripts/demo loads the suites too, and has no Selenium

    folder = Path(lab.folder)
    lab.run(f"{build.ROOT}/scripts/deps page browsers")  # no other suite needs them
    lab.run(
        f"""
        mkdir tree; head -c {FILE_BYTES} /dev/urandom >tree/large.bin
        mkfs.ext4 -q -b 4096 -d tree clear {FILE_BYTES // MIB + 88}M
        """
    )
    for label, cipher in (("CBC", CBC), ("XTS", XTS)):
        lab.run(
            f"""
            rm -f vault.img; printf benchmark >key
            bcryptsetup format -q -d key -c {cipher.spec} -s {cipher.key_bits} --sparse \
                --size "$(stat -c %s clear)" --pbkdf-force-iterations 1000 vault.img
            bcryptsetup import -q -d key clear vault.img
            """
        )
        for title, engine in ENGINES.items():
            if not lab.settings.wants(name := f"{title}, {label}"):
                continue
            with (
                tempfile.TemporaryDirectory(dir=folder) as home,
                browsers.start(engine, Path(home), headless=engine != "chromium") as browser,
            ):
                lab.facts[title] = browser.capabilities["browserVersion"]
                yield _cell(lab, name, browser)
    lab.run("rm -r tree clear vault.img key")


def _cell(lab: Lab, name: str, browser: "Browser") -> Cell:
    folder = Path(lab.folder)
    decrypt = partial(browser.execute_async_script, DECRYPT)
    turns: dict[tuple[str, str], Callable[[], float]] = {
        (PAGE, ""): partial(_save, browser, folder),
        (WRITING, ""): partial(_write, browser),
        (DISCARDING, ""): partial(_discard, browser, folder),
        (BARE, ""): partial(decrypt, PIECE, FILE_BYTES),
        **{(BEST, fio.size_name(n)): partial(decrypt, n, FILE_BYTES) for n in CALL_SIZES},
    }
    _save(browser, folder)  # the first turn would also pay for fresh memory
    series = [Series(*contender) for contender in turns]
    for index in fio.turns(lab.settings.rounds, len(series)):
        seconds = list(turns.values())[index]()
        series[index].samples.append(round(FILE_BYTES / 1e6 / seconds, 1))
    return Cell(name, "MB/s", series)


def _unlock(browser: "Browser", folder: Path) -> None:
    browser.get(build.page().as_uri())
    browser.execute_async_script(AWAIT, "#volume")
    browser.find_element("id", "volume").send_keys(str(folder / "vault.img"))
    browser.execute_async_script(AWAIT, "#passphrase")
    browser.find_element("id", "passphrase").send_keys("benchmark")
    browser.execute_script(CLICK, "[type=submit]")
    browser.execute_async_script(AWAIT, SAVE_BUTTON)


def _time_saving(browser: "Browser", button: str) -> tuple[float, Path]:
    """The seconds from the user's last click until the whole file has its name, and that file."""
    dialog = browser.engine == "chromium"
    if dialog:
        browser.execute_script(TIME_THE_DIALOG)
    start = time.time()
    if dialog:
        browser.find_element("css selector", button).click()  # it opens only for a real click
        browser.accept_save_dialog()
    else:
        browser.execute_script(CLICK, button)
    saved = browser.take_download(FILE_BYTES)
    end = time.time()
    return end - (browser.execute_script("return picked") / 1000 if dialog else start), saved


def _save(browser: "Browser", folder: Path) -> float:
    _unlock(browser, folder)
    seconds, saved = _time_saving(browser, SAVE_BUTTON)
    if not filecmp.cmp(saved, folder / "tree/large.bin", shallow=False):
        raise BenchError(f"{browser.engine} saved a file that differs from the original")
    saved.unlink()
    return seconds


def _write(browser: "Browser") -> float:
    browser.get(build.page().as_uri())
    browser.execute_script(WRITE, PIECE, FILE_BYTES)
    seconds, saved = _time_saving(browser, "#write")
    saved.unlink()
    return seconds


def _discard(browser: "Browser", folder: Path) -> float:
    _unlock(browser, folder)
    browser.execute_script(DISCARD)
    start = time.time()
    browser.execute_script(CLICK, SAVE_BUTTON)
    if "is saved" not in (outcome := browser.execute_async_script(AWAIT, "#save .notice")):
        raise BenchError(f"the page did not read the file: {outcome}")
    return time.time() - start
