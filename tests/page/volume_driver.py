# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs volume_driver.ts, which opens volumes with the page's reader."""

import json
import subprocess
from pathlib import Path

from tests.spec.support import DOCUMENT

DRIVER = Path(__file__).with_suffix(".ts")
IN_NODE = "openVolumes(fs.readFileSync(0, 'utf8')).then(console.log)"
BATCH = 25  # cases, so that a script ends well within the browser's time limit


def request(cases):
    return json.dumps({"cases": cases, "parts": DOCUMENT["parts"]})


def open_in_node(script, cases, *options):
    # Node 18 needs the option, and later ones accept it.
    command = ["node", "--experimental-global-webcrypto", *options, "-r", script, "-e", IN_NODE]
    done = subprocess.run(
        command, input=request(cases), stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return json.loads(done.stdout)


def open_in_browser(browser, script, cases):
    page = script.with_name("driver.html")
    page.write_text(f'<!doctype html><meta charset="utf-8"><script src="{script.name}"></script>')
    browser.get(page.as_uri())
    call = "(window.wrappedJSObject ?? window).openVolumes(arguments[0]).then(arguments[1])"
    return [
        outcome
        for start in range(0, len(cases), BATCH)
        for outcome in json.loads(
            browser.execute_async_script(call, request(cases[start : start + BATCH]))
        )
    ]


def image(size, pieces):
    """In the vectors' notation."""
    return {"size": size, "writes": [[[0], [[at, data.hex()] for at, data in pieces.items()]]]}
