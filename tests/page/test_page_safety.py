# SPDX-License-Identifier: GPL-2.0-or-later
"""open-volume.html sends nothing, keeps nothing, and runs nothing from a volume."""

import os
import re
import threading
import unicodedata
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from guests import build
from guests.shell import run
from tests.page.images import debugfs
from tests.page.small_volumes import (
    PASSPHRASE,
    encrypt,
    make_image,
    opened,
    png,
    write_tree,
)
from tests.page.user import Refused, User, wait_for

MARKUP = "<img src=x onerror=document.title='ran'>"
HTML = b"<!doctype html><script>document.title='ran'</script>"
SVG = b"<svg xmlns='http://www.w3.org/2000/svg' onload=\"document.title='ran'\"/>"
TITLE = "Open an encrypted volume"
# mke2fs cannot store these, so they replace names of the same length.
IMPOSSIBLE = {"QQQQQQQQQQ": "../../evil", "ZZZZZZZZZ": "/etc/evil"}
ODD_NAMES = {
    "..\\evil": ".._evil",
    "C:evil": "C_evil",
    "a_b": "a_b",
    "a?b": "a_b (2)",
    "NUL.txt": "_NUL.txt",
    "line\nbreak": "line_break",
    "photo\u202egnp.exe": "photo_gnp.exe",
}
DOTS = ["...", ".. "]
TWINS = ["Same.txt", "same.txt", "same (2).txt", "é", "e\u0301"]


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    files = {
        MARKUP: b"markup",
        "page.html": HTML,
        "drawing.svg": SVG,
        "disguised.png": SVG,
        "secret photo.png": png(8, 8),
        "photo\u202egnp.exe": b"MZ",
        "vault.img": b"not the container",
        "Broken/Loop": None,
        "Broken/fine": b"fine",
        **{f"Odd/{name}": name.encode() for name in [*ODD_NAMES, *DOTS, *TWINS, *IMPOSSIBLE]},
    }
    tree = write_tree(tmp_path_factory.mktemp("safety") / "tree", files)
    os.symlink("/etc/passwd", tree / "Broken/link")
    os.mkfifo(tree / "Broken/pipe")
    image = make_image(tree, 2, 64)
    debugfs(image, "ln Broken Broken/Loop/again")
    content = image.read_bytes()
    for placeholder, name in IMPOSSIBLE.items():
        content = content.replace(placeholder.encode(), name.encode())
    image.write_bytes(content)
    return encrypt(image, tree.with_name("vault.img"), "--label", "<b>Private</b>")


def test_the_build_is_small_reproducible_and_credits_its_packages(tmp_path):
    page = build.page().read_bytes()
    run("node", build.ROOT / "page/build.mjs", "again.html", cwd=tmp_path)
    assert (tmp_path / "again.html").read_bytes() == page
    assert len(page) < 2_000_000
    assert str(build.ROOT).encode() not in page
    notices = page.decode().rpartition("</html>")[2]
    for package in ("preact", "client-zip", "hash-wasm", "@noble/ciphers"):
        assert re.search(rf"^{package} [\d.]+\n\n(.*\n)*?.*Copyright", notices, re.MULTILINE)


@pytest.fixture
def server():
    """Its `seen` has the path of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.seen.add(self.path.strip("/?"))
            self.send_response(204)
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.seen = set()
        threading.Thread(target=httpd.serve_forever, args=(0.02,)).start()
        yield httpd
        httpd.shutdown()


REQUESTS = """
const [url] = arguments;
const add = (tag, properties) =>
  document.body.appendChild(Object.assign(document.createElement(tag), properties));
const load = (tag, properties) =>
  new Promise((done) => add(tag, { ...properties, onload: done, onerror: done }));
const source = new Blob(
  [`fetch("${url}/worker", { mode: "no-cors" }).finally(() => postMessage(0))`],
  { type: "text/javascript" },
);
add("script", { text: "document.title = 'ran'" });
add("iframe", { src: `${url}/frame` });
return Promise.allSettled([
  window.fetch(`${url}/fetch`, { mode: "no-cors" }),
  load("img", { src: `${url}/image` }),
  load("script", { src: `${url}/script` }),
  load("link", { rel: "stylesheet", href: `${url}/style` }),
  new Promise((done) => (new WebSocket(`${url.replace("http", "ws")}/socket`).onerror = done)),
  new Promise((done) => (new Worker(URL.createObjectURL(source)).onmessage = done)),
]).then(() => add("form", { action: `${url}/form` }).submit()).catch(() => {});
"""


def test_the_policy_allows_no_network_and_no_other_script(browser, page_url, server, tmp_path):
    url = f"http://127.0.0.1:{server.server_port}"
    browser.get(page_url)
    browser.execute_script(REQUESTS, f"{url}/page")
    assert browser.title == TITLE

    # Without a policy the same requests all arrive, and by then the page's would have.
    control = tmp_path / "control.html"
    control.write_text("<!doctype html><body>")
    browser.get(control.as_uri())
    browser.execute_script(REQUESTS, f"{url}/control")
    kinds = ("frame", "fetch", "image", "script", "style", "socket", "worker", "form")
    expected = {f"control/{kind}" for kind in kinds}
    wait_for(lambda: server.seen >= expected, "the requests of a page without a policy")
    assert server.seen == expected
    assert browser.title == "ran"


def test_names_and_contents_stay_text(browser, page_url, volume):
    user = opened(browser, page_url, volume)
    assert user.texts("h1") == ["<b>Private</b>"]
    assert {MARKUP, "photo\ufffdgnp.exe"} <= set(user.names())
    for name, content in ((MARKUP, b"markup"), ("page.html", HTML), ("drawing.svg", SVG)):
        assert user.preview(name) == content.decode()
        assert not user.texts("b, img, iframe, .preview svg, .preview script")
        user.close_preview()
    assert user.save("page.html").read_bytes() == HTML
    assert user.save("photo\ufffdgnp.exe").name == "photo_gnp.exe"
    assert browser.title == TITLE


SPY = """
window.spied = { workers: new Set(), urls: new Map(), types: [] };
const { createObjectURL, revokeObjectURL } = URL;
URL.createObjectURL = (blob) => {
  const url = createObjectURL(blob);
  spied.urls.set(url, blob);
  spied.types.push(blob.type);
  return url;
};
URL.revokeObjectURL = (url) => (spied.urls.delete(url), revokeObjectURL(url));
window.Worker = class extends Worker {
  constructor(url) { super(url); spied.workers.add(this); }
  terminate() { super.terminate(); spied.workers.delete(this); }
};
"""
ALIVE = "return [spied.workers.size, spied.urls.size]"


def test_no_object_url_has_a_type_that_runs(chromium, page_url, volume):
    user = opened(chromium, page_url, volume, SPY)
    user.js("spied.types = []")
    user.preview("disguised.png")
    wait_for(lambda: "cannot show this picture" in user.text(), "the picture to fail")
    user.close_preview()
    user.preview("drawing.svg")
    user.close_preview()
    user.save("drawing.svg")
    assert user.js("return spied.types") == ["image/png", "application/octet-stream"]


def test_names_in_a_zip_neither_escape_nor_collide(chromium, page_url, volume):
    user = opened(chromium, page_url, volume)
    with zipfile.ZipFile(user.save("Odd")) as archive:
        saved = {archive.read(name).decode(): name for name in archive.namelist()}
    twins = {saved.pop(name) for name in TWINS}
    assert {unicodedata.normalize("NFC", name).lower() for name in twins} == {
        *("same.txt", "same (2).txt", "same (3).txt", "é", "é (2)")
    }
    # Which of two clashing names gets the number depends on their order in the folder.
    assert {saved.pop(name) for name in DOTS} == {".._", ". (2)._"}
    assert saved == ODD_NAMES | {"../../evil": ".._.._evil", "/etc/evil": "_etc_evil"}
    assert "12 items were renamed" in user.text()


def test_what_a_zip_leaves_out_is_listed(chromium, page_url, volume):
    user = opened(chromium, page_url, volume)
    with zipfile.ZipFile(user.save("Broken")) as archive:
        assert archive.read("fine") == b"fine"
    assert "3 items were left out" in user.text()
    loop, link, pipe = sorted(user.texts("#save li"))
    assert re.match("Broken/Loop/again: .*inside itself", loop)
    assert re.match("Broken/link: .*link", link)
    assert re.match("Broken/pipe: .*pipe", pipe)
    assert user.search("fine") == ["fine"]
    assert "1 folder could not be searched" in user.text()


def test_a_save_is_kept_away_from_the_container(chromium, page_url, volume):
    user = opened(chromium, page_url, volume, streaming=True)
    user.begin_save("vault.img")
    assert "vault (2).img is saved" in user.end_save()
    user.js("picker.name = 'VAULT.img'")
    user.begin_save("page.html")
    with pytest.raises(Refused, match="name of the open volume"):
        user.end_save()
    assert user.js("return picker.events") == []
    options = user.js("return picker.options")
    assert options["excludeAcceptAllOption"]
    assert [*options["types"][0]["accept"].values()] == [[".html"]]


def assert_forgotten(user):
    body = (
        "return [...document.body.children].filter((e) => !e.text).map((e) => e.outerHTML).join()"
    )
    assert not re.search("Private|secret|vault|blob:", user.js(body))
    assert user.js("return [...document.querySelectorAll('input')].map((e) => e.value)") == [""]


def test_lock_forgets_everything(chromium, page_url, volume):
    user = User(chromium, page_url)
    history = user.js("return history.length")
    user.js(SPY)
    user.choose(volume)
    private = (
        "const e = document.querySelector(arguments[0]); return [e.autocomplete, e.spellcheck]"
    )
    assert user.js(private, "#passphrase") == ["off", False]
    with pytest.raises(Refused):
        user.unlock("wrong")
    assert user.js(ALIVE) == [0, 0]
    user.unlock(PASSPHRASE)
    assert user.js(private, "#search") == ["off", False]
    user.search("secret")
    user.save("secret photo.png")
    assert (chromium.title, chromium.current_url) == (TITLE, page_url)
    assert user.js("return [history.length, history.state]") == [history, None]
    stored = """return indexedDB.databases().then((databases) =>
        [databases.length, localStorage.length, sessionStorage.length, document.cookie])"""
    assert user.js(stored) == [0, 0, 0, ""]

    assert user.js(ALIVE) == [1, 2]
    user.lock()
    assert user.js(ALIVE) == [0, 0]
    assert "Locked" in user.text()
    assert_forgotten(user)


def test_lock_cancels_a_save(chromium, page_url, volume):
    user = opened(chromium, page_url, volume, streaming=True)
    user.js("picker.write = () => new Promise((resolve) => (window.resume = resolve))")
    user.begin_save("secret photo.png")
    wait_for(lambda: user.js("return !!window.resume"), "the first piece")
    user.lock()
    user.js("resume()")
    wait_for(lambda: "removed" in user.js("return picker.events"), "the file to be removed")
    assert "closed" not in user.js("return picker.events")
    assert_forgotten(user)


def test_leaving_the_page_locks_it(browser, page_url, volume):
    user = opened(browser, page_url, volume, SPY)
    user.preview("secret photo.png")
    # Not every browser keeps a file's page for Back, so first see what one would keep.
    hide = (
        f"window.dispatchEvent(new PageTransitionEvent('pagehide', {{ persisted: true }})); {ALIVE}"
    )
    assert user.js(hide) == [0, 0]
    assert_forgotten(user)

    user.choose(volume)
    user.unlock(PASSPHRASE)
    browser.get("about:blank")
    browser.back()
    user.find("#volume")
    assert_forgotten(user)
