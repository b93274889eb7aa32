"""An experiment of several runs, and outcomes."""

from playwright.sync_api import expect

from support.dashboard import card, commit, held, rows, run_names
from support.experiment import AWKWARD_OUTCOME, episode, exploit, one_blow_up, record_workers


def test_workers_are_one_entry_that_leads_to_each_runs_episodes(daemon, page):
    record_workers(daemon, "ppo", "w", one_blow_up())
    page.goto(daemon.url)
    expect(rows(page, "Runs")).to_contain_text(["ppo4 runs"])
    page.get_by_role("button", name="every run").click()
    expect(run_names(page)).to_have_text(["ppo"] * 4)
    page.get_by_role("button", name="by launch").click()
    expect(run_names(page)).to_have_count(1)
    run_names(page).click()

    expect(page.locator(".heading .badge")).to_have_text("INVALID")
    expect(page.locator(".facts-tiles")).to_contain_text("Ended episodes40 2.5% failed")
    expect(rows(page, "Causes").first).to_contain_text("PEN_FAIL link ↔ table1100%")
    expect(run_names(page)).to_have_text(["w-3", "w-2", "w-1", "w-0"])
    card(page, "Runs").get_by_role("button", name="failed").click()
    expect(run_names(page)).to_have_text(["w-0"])
    rows(page, "Failed episodes").get_by_role("link", name="World 0, episode 3 w-0").click()
    expect(card(page, "What went wrong")).to_contain_text("link is 15 mm into table")
    expect(card(page, "Outcome")).to_contain_text("seed3")

    crumbs = page.get_by_role("navigation", name="Breadcrumb").get_by_role("link")
    expect(crumbs).to_have_text(["Runs", "ppo (4 runs)", "w-0"])
    page.keyboard.press("u")
    expect(crumbs).to_have_text(["Runs", "ppo (4 runs)"])
    page.keyboard.press("u")
    expect(card(page, "Runs")).to_be_visible()


def test_a_name_is_the_newest_group_and_a_group_of_one_is_its_run(daemon, page):
    record_workers(daemon, "ppo", "old", [[episode()], [episode()]])
    page.goto(f"{daemon.url}/#/groups/ppo")
    expect(run_names(page)).to_have_text(["old-1", "old-0"])
    record_workers(daemon, "ppo", "new", [[episode()]])
    expect(page.get_by_role("navigation", name="Breadcrumb")).to_have_text("Runsnew-0")
    expect(card(page, "Outcomes")).to_have_count(0)

    # Its last act was a reset.
    card(page, "Worlds").get_by_role("link", name="World 0: OK").click()
    page.get_by_role("link", name="That episode ended OK").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("World 0, episode 0")
    page.goto(f"{daemon.url}/#/groups/absent")
    expect(page.locator(".blank")).to_contain_text("absent")


def test_an_exploit_has_an_interval_clear_of_zero(daemon, page):
    record_workers(daemon, "ppo", "w", exploit())
    for path, counts in [("groups/ppo", "40 flagged"), ("runs/w-0", "20 flagged")]:
        answer = daemon.get(f"/v1/{path}/outcomes")
        page.goto(f"{daemon.url}/#/{path}")
        expect(rows(page, "Outcomes")).to_contain_text([counts])
        expect(card(page, "Outcomes")).to_contain_text(answer["summary"])
        expect(card(page, "Overview")).to_contain_text(answer["summary"])
        expect(card(page, "Trend")).to_contain_text(answer["trend"]["flagged"]["summary"])

        def place(selector, attribute):
            shape = card(page, "Outcomes").locator(selector)
            return float(shape.get_attribute(attribute).rstrip("%")) - 50

        flagged = answer["outcomes"][0]["flagged"]
        low, dot, high = place(".range", "x1"), place("circle", "cx"), place(".range", "x2")
        assert place(".zero", "x1") == 0 < low < dot < high < 50
        assert abs(low / high - flagged["low"] / flagged["high"]) < 1e-6


def test_a_live_group_shows_a_new_worker_and_its_unended_failure(daemon, page):
    record_workers(daemon, "ppo", "w", [[episode()], [episode(0.015)]])
    page.goto(f"{daemon.url}/#/groups/ppo")
    expect(rows(page, "Failed episodes")).to_have_count(1)
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "late", "name": "ppo", "launch": "w", "worlds": 2})
        commit(connection, *episode(0.015), *held(0.015, world=1))
        expect(page.locator(".about")).to_contain_text("3 runs: 1 live, 2 closed")
        expect(rows(page, "Failed episodes").get_by_role("link")).to_have_text(
            ["World 1, episode 0late", "World 0, episode 0late", "World 0, episode 0w-1"]
        )
        expect(card(page, "Failed episodes")).to_contain_text("3: first 1 not ended")


def test_users_names_stay_text_and_fit_a_phone(daemon, page):
    outcome = {AWKWARD_OUTCOME: 1e300, "w" * 60: -1e-300}
    record_workers(
        daemon, "w" * 1024, "m" * 60, [[episode(0.015, **outcome), episode(**outcome)]] * 2
    )

    def check(showing):
        expect(showing).to_contain_text("<b>x</b>")
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(daemon.url)
    run_names(page).click()
    check(card(page, "Outcomes"))
    rows(page, "Failed episodes").get_by_role("link").first.click()
    check(card(page, "Outcome"))


def test_a_long_outcome_name_leaves_its_figures_in_view(daemon, page):
    record_workers(daemon, "ppo", "launch", [[episode(**{"W" * 128: 1})]] * 2)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{daemon.url}/#/groups/ppo")
    reads = rows(page, "Outcomes").locator(".reads").last.bounding_box()
    assert reads["x"] + reads["width"] <= 1280


def test_findings_are_listed_for_a_group_and_for_its_runs(daemon, page):
    finding = {"type": "finding", "code": "stale_bounds", "a": "<b>x</b>", "message": "w" * 900}
    for run, messages in [("with", [finding]), ("without", [])]:
        daemon.record({"run": run, "name": "ppo", "launch": "one"}, messages)
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(f"{daemon.url}/#/groups/ppo")
    expect(card(page, "Findings")).to_contain_text("stale_bounds<b>x</b>in 1 of 2 runs")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.goto(f"{daemon.url}/#/runs/with")
    expect(card(page, "Findings")).to_contain_text("wwwstale_bounds<b>x</b>")
    page.goto(f"{daemon.url}/#/runs/without")
    expect(page.get_by_role("navigation", name="Breadcrumb")).to_contain_text("without")
    expect(card(page, "Findings")).to_have_count(0)
