import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.daemon import PATIENCE_S


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "the dashboard's tests need chromium on PATH"
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def context(browser):
    """Shared, to save starting a renderer. Each daemon has its own port, so its own storage."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 900},
        timezone_id="Asia/Tokyo",
        permissions=["clipboard-read", "clipboard-write"],
    )
    context.set_default_timeout(PATIENCE_S * 1000)
    return context


@pytest.fixture
def page(context):
    """A tab that fails its test on a script error, a blocked resource or an outside request."""
    page = context.new_page()
    errors, origins = [], set()
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: origins.add(request.url.split("/")[2]))
    yield page
    assert origins == {page.url.split("/")[2]}
    page.close()
    # Chromium logs each refused or unanswered request, which some tests bring about.
    assert [error for error in errors if "Failed to load resource" not in str(error)] == []
