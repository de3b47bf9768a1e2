# SPDX-License-Identifier: GPL-2.0-or-later
"""The page, and the browsers that open it. Each browser starts once, and serves many tests."""

import shutil
from contextlib import ExitStack

import pytest

from guests import browsers, build
from guests.shell import run
from tests.page import images


@pytest.fixture(scope="session")
def page_url():
    return build.page().as_uri()


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """bundle(path) makes one script of a TypeScript file and its imports, for Node or a browser."""
    run(build.ROOT / "scripts/page", "--tools")
    modules = build.ROOT / "page/node_modules"

    def make(source, platform="node"):
        script = tmp_path_factory.mktemp("bundle") / "script.js"
        options = ("--bundle", f"--platform={platform}", f"--outfile={script}")
        run(modules / ".bin/esbuild", source, *options, env={"NODE_PATH": str(modules)})
        return script

    return make


@pytest.fixture(scope="session")
def read(bundle):
    return images.reader(bundle)


@pytest.fixture(scope="session")
def lend_browser(tmp_path_factory):
    started = {}
    with ExitStack() as stack:

        def lend(engine):
            if engine not in started:
                home = tmp_path_factory.mktemp(engine)
                started[engine] = stack.enter_context(browsers.start(engine, home))
            browser = started[engine]
            browser.get("about:blank")
            shutil.rmtree(browser.downloads)
            browser.downloads.mkdir()
            return browser

        yield lend


@pytest.fixture(params=browsers.ENGINES)
def browser(request, lend_browser):
    """Each engine in turn, on a blank page and with nothing downloaded."""
    return lend_browser(request.param)


@pytest.fixture
def chromium(lend_browser):
    return lend_browser("chromium")
