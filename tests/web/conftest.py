import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.daemon import PATIENCE_S

VIEWPORT = {"width": 1280, "height": 720}


@pytest.fixture(scope="package")
def tab():
    """Shared, as a new one costs more than most tests. Each daemon's port has its own storage."""
    chromium = shutil.which("chromium")
    assert chromium, "the dashboard's tests need chromium on PATH"
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-software-rasterizer"]
        )
        tab = browser.new_page(
            timezone_id="Asia/Tokyo", permissions=["clipboard-read", "clipboard-write"]
        )
        tab.set_default_timeout(PATIENCE_S * 1000)
        yield tab
        browser.close()


@pytest.fixture
def page(tab):
    """The tab, failing its test on a script error, a blocked resource or an outside request."""
    errors, hosts = [], set()
    listeners = {
        "pageerror": lambda error: errors.append(str(error)),
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "request": lambda request: hosts.add(urlsplit(request.url).netloc),
    }
    tab.set_viewport_size(VIEWPORT)
    tab.emulate_media(color_scheme="light")
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    own_host = urlsplit(tab.url).netloc
    tab.unroute_all()
    tab.goto("about:blank")
    assert hosts <= {own_host}
    # Chromium logs each refused or unanswered request, which some tests bring about.
    assert [error for error in errors if "Failed to load resource" not in error] == []
