"""Headless Chromium. A test module imports both fixtures, `browser` and `tab`."""

import contextlib
import shutil

import pytest

PHONE = {"width": 375, "height": 740}
DESKTOP = {"width": 1200, "height": 900}

# Chromium's own calls home, which no test should make.
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


class Tab:
    """A Playwright `page`, with the address of each request it made and each error it showed."""

    def __init__(self, page):
        self.page, self.requests, self.errors = page, [], []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    @property
    def scrolls_sideways(self):
        return self.page.evaluate(
            "document.documentElement.scrollWidth > document.documentElement.clientWidth"
        )


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        with contextlib.closing(launched):
            yield launched


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """At phone width."""
    with contextlib.closing(browser.new_context(viewport=PHONE)) as context:
        yield Tab(context.new_page())
