"""The page of causes across runs."""

from playwright.sync_api import expect

from support.dashboard import card, held, reset, rows

LEFT, RIGHT = (f"{'robot/' * 8}hand/{side}Finger" for side in ("left", "right"))


def test_one_search_says_whether_a_part_has_failed_before_and_since_when(daemon, page):
    daemon.record({"run": "first", "name": "grasp"}, held(0.015, LEFT))
    daemon.record({"run": "second"}, [*held(0.015, RIGHT), reset(), *held(0.018, LEFT)])
    page.goto(f"{daemon.url}/#/causes?flag=PEN_FAIL")
    causes = rows(page, "Causes")
    expect(causes).to_have_count(2)
    page.keyboard.type("/left finger")
    expect(causes).to_contain_text([f"PEN_FAIL {LEFT} ↔ table2100%218 mm2"])
    since = daemon.get("/v1/runs/first/episodes")["episodes"][0]["ended_at"]
    expect(causes.locator("time").first).to_have_attribute("datetime", since)
    expect(causes.locator(".name").first).to_have_attribute("data-tail", "d/leftFinger")

    causes.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("World 0, episode 1")
    page.goto(f"{daemon.url}/#/runs/first")
    card(page, "Causes").get_by_role("link", name="In all runs").first.click()
    expect(causes).to_contain_text([f"PEN_FAIL {LEFT} ↔ table2100%"])
    page.get_by_label("Search runs").fill("grasp")
    expect(causes).to_contain_text([f"PEN_FAIL {LEFT} ↔ table1100%"])
    page.get_by_label("Part").fill("*right*")
    expect(page.get_by_text("No cause matches.")).to_be_visible()
