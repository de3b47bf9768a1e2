# SPDX-License-Identifier: GPL-2.0-or-later
"""Someone who uses open-volume.html: clicks, types and reads. Each action waits for its outcome."""

import time

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

PATIENCE = 300  # seconds

# WebDriver cannot answer the browser's own save dialog. Like the real file, the stand-in's has its
# contents only once the stream is closed. Tests may set `picker.name`, which the user then picks,
# and `picker.write`, which is awaited with each piece and keeps it unless replaced.
STAND_IN = """
window.picker = { write: (piece) => void picker.pieces.push(piece) };
window.showSaveFilePicker = async (options) => {
  Object.assign(picker, { options, pieces: [], events: [], size: 0 });
  return {
    name: picker.name ?? options.suggestedName,
    getFile: async () => new Blob(picker.events.includes("closed") ? picker.pieces : []),
    remove: async () => picker.events.push("removed"),
    createWritable: async () => (picker.events.push("opened"), new WritableStream({
      write: (piece) => ((picker.size += piece.length), picker.write(piece)),
      close: () => picker.events.push("closed"),
      abort: () => picker.events.push("aborted"),
    })),
  };
};
"""
# WebKit gives a download its final name before it has written all of it.
NO_PICKER = """
delete window.showSaveFilePicker;
const { createObjectURL } = URL;
URL.createObjectURL = (blob) => ((window.lastBlobSize = blob.size), createObjectURL(blob));
"""


class Refused(Exception):
    """The page showed an error."""


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class User:
    """Saves are downloads, in Chromium too, unless `streaming` puts STAND_IN in place."""

    def __init__(self, browser, url, streaming=False):
        self.browser = browser
        browser.get(url)
        self.find("#volume")
        self.js(STAND_IN if streaming else NO_PICKER)

    def js(self, script, *args):
        return self.browser.execute_script(script, *args)

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [text.strip() for text in self.js(script, selector)]

    def text(self):
        """All that the page shows."""
        return self.js("return document.body.innerText")

    def button(self, label, within="body"):
        script = """return [...document.querySelectorAll(arguments[0] + " button")].find((button) =>
            (button.getAttribute("aria-label") ?? button.textContent.trim()) === arguments[1])"""
        return wait_for(lambda: self.js(script, within, label), f"the button {label}")

    def click(self, element):
        # WebDriver would leave it at the window's edge, under the pager or the panel of a save.
        self.js("arguments[0].scrollIntoView({ block: 'center' })", element)
        element.click()

    def settle(self):
        """Waits until the page is no longer busy, and raises the error that it then shows."""
        wait_for(lambda: not self.texts("[aria-busy=true]"), "the page to finish")
        if errors := self.texts("main [role=alert], dialog [role=alert]"):
            raise Refused(" ".join(errors))

    def give(self, selector, path):
        self.find(selector).send_keys(str(path))
        wait_for(lambda: path.name in self.texts(".chosen bdi"), f"the page to take {path.name}")

    def choose(self, *paths):
        """The volume's file, and its detached header if it has one, in any order."""
        for path in paths:
            self.give("#volume", path)
        self.settle()

    def fill_in(self, passphrase=None, key_file=None, factor=None, shares=None, share_files=()):
        if passphrase is not None:
            self.find("#with-passphrase").click()
            self.type("#passphrase", passphrase)
        elif key_file:
            self.find("#with-key-file").click()
            self.give("#key-file", key_file)
        else:
            self.find("#with-shares").click()
            self.type("#shares", shares or "")
            for path in share_files:
                self.give("#share-files", path)
        if factor:
            self.js("document.querySelector('details').open = true")
            self.give("#factor", factor)

    def type(self, selector, text):
        """Replaces the field's text."""
        field = self.find(selector)
        if field.get_property("value"):
            field.send_keys(Keys.CONTROL, "a")
            field.send_keys(Keys.BACKSPACE)
        if text:
            field.send_keys(text)

    def unlock(self, *args, **kwargs):
        """Takes what fill_in() does."""
        self.fill_in(*args, **kwargs)
        self.click(self.button("Unlock"))
        self.settle()

    def names(self):
        """Those on the current page of the folder or the search results, as shown."""
        return self.texts(".entry bdi")

    def rows(self):
        """Each row's kind, name, size and date, as shown."""
        return self.js("""return [...document.querySelectorAll("tbody tr")].map((row) => [
            row.dataset.kind,
            ...["bdi", ".size", ".modified"].map((cell) => row.querySelector(cell).textContent),
        ])""")

    def row_button(self, name, selector):
        script = """return [...document.querySelectorAll("tbody tr")].find((row) =>
            row.querySelector("bdi").textContent === arguments[0])?.querySelector(arguments[1])"""
        button = self.js(script, name, selector)
        assert button, f"{name!r} is not among {self.names()}"
        return button

    def enter(self, *names):
        for name in names:
            self.click(self.row_button(name, ".entry"))
            self.settle()

    def go_up(self, name="All files"):
        self.click(self.button(name, "nav"))
        self.settle()

    def search(self, query):
        self.type("#search", query)
        self.settle()
        return self.names()

    def preview(self, name):
        """Opens the preview, and returns its text or what it says instead."""
        self.enter(name)
        return self.js("return document.querySelector('.preview').lastChild.textContent")

    def close_preview(self):
        self.button("Close", "dialog").click()
        wait_for(lambda: not self.texts("dialog"), "the preview to close")

    def begin_save(self, name=None):
        """Of that row, or else of the current folder."""
        if self.texts("#save .notice"):
            self.button("Dismiss").click()
        self.click(self.row_button(name, ".action button") if name else self.find("#save-folder"))

    def end_save(self):
        """What the page says once the save is over."""
        [outcome] = wait_for(lambda: self.texts("#save .notice"), "the save to end")
        if self.texts("#save [role=alert]"):
            raise Refused(outcome)
        return outcome

    def save(self, name=None):
        """Downloads that row, or else the current folder. The next save removes the file."""
        for earlier in self.browser.downloads.iterdir():
            earlier.unlink()
        self.begin_save(name)
        self.end_save()
        return self.browser.take_download(self.js("return window.lastBlobSize"))

    def lock(self):
        self.click(self.find("#lock"))
        self.find("#volume")


def save_through_dialog(browser, url, container, passphrase, name=None):
    """Saves that row, or else the whole volume, in a Chromium that is not headless."""
    user = User(browser, url)
    browser.refresh()  # brings back the dialog, which User takes away
    user.choose(container)
    user.unlock(passphrase)
    user.begin_save(name)
    browser.accept_save_dialog()
    user.end_save()
