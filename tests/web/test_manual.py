from playwright.sync_api import expect

from support.cli import Cli
from support.daemon import SCENES, Daemon


def test_a_failure_and_a_finding_lead_to_their_pages(daemon, page, tmp_path):
    cli = Cli(tmp_path, daemon.env)
    cli("run", SCENES / "servo_press.xml", "--run", "press", status=1)
    cli("run", SCENES / "reported/base_rub.xml", "--run", "rub", "--seconds", 0.3)
    title = page.get_by_role("heading", level=1)

    page.goto(f"{daemon.url}/#/runs/press/worlds/0")
    page.get_by_role("link", name="What PEN_FAIL means").click()
    expect(title).to_have_text("PEN_FAIL: one part stayed deep inside another")
    page.get_by_role("link", name="override").click()
    expect(title).to_have_text("Policy")
    expect(page.get_by_role("heading", name="Overrides")).to_be_in_viewport()

    page.goto(f"{daemon.url}/#/runs/rub")
    page.get_by_role("link", name="What it means").click()
    expect(title).to_contain_text("permanent_overlap")
    expect(page.locator(".manual code", has_text="<exclude>").first).to_be_visible()

    page.goto(f"{daemon.url}/#/help/constructor")
    expect(page.get_by_text("The manual has no such page.")).to_be_visible()


def test_the_manual_needs_no_token_and_fits_a_phone(page, tmp_path):
    (tmp_path / "tokens").write_text(f"read {'0123456789abcdef' * 2}\n")
    page.set_viewport_size({"width": 375, "height": 800})
    with Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        page.goto(daemon.url)
        page.get_by_role("link", name="Manual").click()
        page.get_by_role("link", name="Tutorial", exact=True).click()
        expect(page.get_by_role("heading", name="4. Fix it")).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
