import io
import shutil

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from eigenindex.report.drawing import charts

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a file offline, and fails the test on any console message, dialog or other request."""
    context, faults = browser.new_context(offline=True), []

    def open_file(path):
        page = context.new_page()
        page.set_default_timeout(10_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not faults


@pytest.fixture
def drawn(monkeypatch):
    """The charts that were asked for. Drawing them is most of a paper's time."""
    Image.new("RGB", (4, 4)).save(file := io.BytesIO(), "png")
    seen = []
    monkeypatch.setattr(charts, "picture", lambda chart: seen.append(chart) or file.getvalue())
    return seen
