"""Takes the README's picture: the demo's stack, failing, on its episode page."""

import io
import shutil
import tempfile

from PIL import Image
from playwright.sync_api import sync_playwright

from support.daemon import ROOT, Daemon
from support.pictures import SOFTWARE_WEBGL, stream

PICTURE = ROOT / "docs/images/dashboard.png"
# The page leaves --url out of its commands only there.
USUAL_URL = "http://127.0.0.1:7451"

with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon, sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=SOFTWARE_WEBGL)
    page = browser.new_page(viewport={"width": 1200, "height": 860})

    def ask_own_daemon(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace(USUAL_URL, daemon.url)))

    page.route(f"{USUAL_URL}/**", ask_own_daemon)
    page.goto(stream(daemon, "stack").replace(daemon.url, USUAL_URL))
    page.locator("canvas[data-painted]").wait_for()
    page.locator(".copyable").last.wait_for(state="attached")
    shot = Image.open(io.BytesIO(page.locator(".evidence").screenshot())).convert("RGB")
    page.unroute_all(behavior="ignoreErrors")
palette = shot.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
palette.save(PICTURE, optimize=True)
print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} kB")
