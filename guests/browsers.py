# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's three browser engines under Selenium, each with a new profile."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.common.options import ArgOptions
from selenium.webdriver.remote.client_config import ClientConfig
from selenium.webdriver.remote.file_detector import UselessFileDetector
from selenium.webdriver.remote.remote_connection import RemoteConnection

from .marionette import Marionette

ENGINES = ("chromium", "firefox", "webkit")
PATIENCE = 300  # seconds
UNFINISHED = re.compile(r"^\.org\.chromium|\.(crdownload|part|crswap|wkdownload)$")


class Browser(webdriver.Remote):
    """`downloads` is where it saves files, without asking."""

    def __init__(self, engine: str, folder: Path, server: Any, options: ArgOptions) -> None:
        super().__init__(server, options=options, file_detector=UselessFileDetector())
        self.engine = engine
        self.downloads = folder / "Downloads"
        self.display = ""
        self.set_script_timeout(PATIENCE)

    def accept_save_dialog(self) -> None:
        """Take the folder and name that Chromium's own dialog proposes. It needs a screen."""
        # With no window manager it gets no keys, so click its last button, until it is ready.
        click = """
            eval "$(xdotool search --onlyvisible --name 'can see edits' getwindowgeometry --shell)"
            [ -z "$WIDTH" ] || xdotool mousemove $((X + WIDTH - 40)) $((Y + HEIGHT - 22)) click 1
        """
        deadline = time.monotonic() + PATIENCE
        while not any(self.downloads.iterdir()):
            if time.monotonic() > deadline:
                raise TimeoutError("the dialog made no file")
            subprocess.run(click, shell=True, env={"DISPLAY": self.display}, check=True)
            time.sleep(0.2)

    def take_download(self, size: int) -> Path:
        """Wait for the one file that is being saved. WebKit names it before it is complete."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            files = list(self.downloads.iterdir())
            whole = len(files) == 1 and not UNFINISHED.search(files[0].name)
            if whole and files[0].stat().st_size == size:
                return files[0]
            time.sleep(0.02)
        raise TimeoutError(f"{self.downloads} holds {files}")


@contextmanager
def running(*args: object, log: Path, env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, args)), env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def screen() -> Iterator[str]:
    """An X display that nobody sees."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def connect(port: int, process: subprocess.Popen[bytes], log: Path) -> socket.socket:
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port), PATIENCE)
        time.sleep(0.05)
    raise RuntimeError(f"{process.args!r} did not start:\n{log.read_text()}")


def chromium_options(folder: Path, headless: bool) -> ArgOptions:
    options = webdriver.ChromeOptions()
    flags = [
        *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={folder}/profile",
        *(["--headless"] if headless else []),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    for flag in flags:
        options.add_argument(flag)
    options.add_experimental_option(
        "prefs",
        {
            "download.default_directory": str(folder / "Downloads"),
            "profile.default_content_setting_values.automatic_downloads": 1,
        },
    )
    return options


def firefox_profile(folder: Path, port: int) -> Path:
    settings = {
        "marionette.port": port,
        "network.dns.disabled": True,
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder / "Downloads"),
        "browser.download.alwaysOpenPanel": False,
    }
    profile = folder / "profile"
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings.items())
    )
    return profile


@contextmanager
def start(engine: str, folder: Path, headless: bool = True) -> Iterator[Browser]:
    """`folder` is empty, and becomes the browser's home. Only Chromium heeds `headless`."""
    (folder / "Downloads").mkdir()
    (folder / ".config").mkdir()
    (folder / ".config/user-dirs.dirs").write_text('XDG_DOWNLOAD_DIR="$HOME/Downloads"\n')
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "TZ": "UTC"}
    port, log = free_port(), folder / "log"
    options = ArgOptions()
    command: list[object]
    with ExitStack() as stack:
        if engine == "webkit" or not headless:
            env["DISPLAY"] = stack.enter_context(screen())
        if engine == "chromium":
            command = ["chromedriver", f"--port={port}"]
            options = chromium_options(folder, headless)
        elif engine == "firefox":
            profile = firefox_profile(folder, port)
            command = ["firefox-esr", "--headless", "--marionette", "--profile", profile]
        else:
            command = ["WebKitWebDriver", f"--port={port}"]
            env["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"  # there is no GPU
        process = stack.enter_context(running(*command, log=log, env=env))
        link = stack.enter_context(connect(port, process, log))
        address = ClientConfig(f"http://127.0.0.1:{port}", timeout=PATIENCE)
        server = (
            Marionette(link) if engine == "firefox" else RemoteConnection(client_config=address)
        )
        browser = Browser(engine, folder, server, options)
        browser.display = env.get("DISPLAY", "")
        yield browser
