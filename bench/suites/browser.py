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

PAGE, BARE = "the page", "WebCrypto"
FILE_BYTES = 512 * MIB
CALL_SIZES = (MIB // 4, MIB, 4 * MIB)

# Row: engine, and whether it saves through its own dialog, which needs a screen.
WAYS = {
    "Chromium": ("chromium", True),
    "Firefox": ("firefox", False),
    "WebKitGTK": ("webkit", False),
}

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
# The time that the user spends in the dialog does not count.
TIME_THE_DIALOG = """
const pick = showSaveFilePicker;
window.showSaveFilePicker = (options) => pick(options).finally(() => (window.picked = Date.now()));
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
        for title, (engine, dialog) in WAYS.items():
            if not lab.settings.wants(name := f"{title}, {label}"):
                continue
            with (
                tempfile.TemporaryDirectory(dir=folder) as home,
                browsers.start(engine, Path(home), headless=not dialog) as browser,
            ):
                lab.facts[title] = browser.capabilities["browserVersion"]
                yield _cell(lab, name, browser, partial(_save, browser, folder, dialog))
    lab.run("rm -r tree clear vault.img key")


def _cell(lab: Lab, name: str, browser: "Browser", save: Callable[[], float]) -> Cell:
    save()  # the first turn would also pay for loading the dialog, and for fresh memory
    turns = [save]
    turns += [partial(browser.execute_async_script, DECRYPT, n, FILE_BYTES) for n in CALL_SIZES]
    series = [Series(PAGE), *(Series(BARE, fio.size_name(size)) for size in CALL_SIZES)]
    for index in fio.turns(lab.settings.rounds, len(series)):
        series[index].samples.append(round(FILE_BYTES / 1e6 / turns[index](), 1))
    return Cell(name, "MB/s", series)


def _save(browser: "Browser", folder: Path, dialog: bool) -> float:
    """The seconds from the user's last click until the whole file has its name."""
    browser.get(build.page().as_uri())
    browser.execute_async_script(AWAIT, "#volume")
    browser.find_element("id", "volume").send_keys(str(folder / "vault.img"))
    browser.execute_async_script(AWAIT, "#passphrase")
    browser.find_element("id", "passphrase").send_keys("benchmark\n")
    browser.execute_async_script(AWAIT, "tr[data-kind=file]")
    button = browser.find_element("css selector", "tr[data-kind=file] .action button")
    if dialog:
        browser.execute_script(TIME_THE_DIALOG)
    start = time.time()
    button.click()
    if dialog:
        browser.accept_save_dialog()
    outcome = browser.execute_async_script(AWAIT, "#save .notice")
    if browser.find_elements("css selector", "#save [role=alert]"):
        raise BenchError(f"the page did not save the file: {outcome}")
    saved = browser.take_download(FILE_BYTES)
    end = time.time()
    if dialog:
        start = browser.execute_script("return picked") / 1000
    if not filecmp.cmp(saved, folder / "tree/large.bin", shallow=False):
        raise BenchError(f"{browser.engine} saved a file that differs from the original")
    saved.unlink()
    return end - start
