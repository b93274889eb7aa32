"""A flag from readings on the pages of a run and of an episode."""

import math

from playwright.sync_api import expect

from support.daemon import frame
from support.dashboard import card

READING = {"measure": "limit_overrun_rad", "a": "<b>elbow</b>", "amount": math.pi / 4}
FRAMES = [frame(tick / 100, readings=[READING]) for tick in range(20)]
POLICY = {"limit_overrun_hold_s": 0.1}


def test_a_run_leads_to_the_advice_for_a_flag_that_failed_nothing(daemon, page):
    run = daemon.record({"policy": POLICY, "dt_s": 0.01}, FRAMES)
    page.goto(f"{daemon.url}/#/runs/{run}")
    expect(card(page, "Overview").get_by_role("link")).to_contain_text("<b>elbow</b> stayed 45°")
    card(page, "Overview").get_by_role("link").click()
    expect(page.locator(".DEGRADED .diagnosis li")).to_contain_text("solimplimit")
    expect(page.get_by_text("20 checks, of which 50% warned")).to_be_visible()
    expect(page.get_by_role("cell", name="45°", exact=True)).to_be_visible()


def test_an_escalated_flag_shows_as_a_failure(daemon, page):
    run = daemon.record({"policy": POLICY | {"escalate": ["LIMIT_OVERRUN"]}}, FRAMES)
    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0/episodes/0")
    expect(page.locator(".diagnosis .flag.INVALID")).to_have_text("LIMIT_OVERRUN")
    expect(page.locator(".diagnosis")).to_contain_text("Amount45°")
