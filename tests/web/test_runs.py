"""The list of runs."""

import contextlib
import os
import shlex
import subprocess
import sys
from datetime import datetime, timedelta, timezone

from playwright.sync_api import expect

from support.daemon import ROOT, SIMHEALTH, frame
from support.damage import sql
from support.dashboard import answers_held, commit, held, other_browser, rows, run_names


def test_the_empty_page_gives_lines_that_make_a_run_appear(daemon, page, tmp_path):
    page.goto(daemon.url)
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()

    def snippet(name):
        return page.get_by_role("group", name=name, exact=True).locator("code").inner_text()

    script = [snippet("Where this daemon is"), snippet("Any other simulator: JSON lines")]
    assert f"SIMHEALTH_SERVER={daemon.server}\n" in script[0]
    python = snippet("MuJoCo in Python")
    script += [f"cp {shlex.quote(str(ROOT))}/examples/demo/drop.xml model.xml"]
    script += [shlex.join([sys.executable, "-c", python])]
    env = {**os.environ, "PATH": f"{SIMHEALTH.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", "\n".join(script)], cwd=tmp_path, env=env, check=True)
    expect(run_names(page)).to_have_text(["grasp", "hello"])


def test_a_live_run_goes_from_no_data_to_invalid_without_a_reload(daemon, page):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "name": "press"})
        commit(connection)
        page.goto(daemon.url)
        row = rows(page, "Runs")
        expect(row.locator(".liveness")).to_have_text("live")
        expect(row.locator(".badge")).to_have_text("No data")
        expect(row.locator(".OK")).to_have_count(0)
        page.evaluate("window.sameLoad = true")

        commit(connection, frame(0, ("link", "table", 0.0001)))
        expect(row.locator(".badge")).to_have_text("OK")
        commit(connection, *held(0.015))
        expect(row.locator(".badge")).to_have_text("INVALID")
        expect(row).to_contain_text("link is 15 mm into table")
        expect(row.locator(".liveness")).to_have_text("live")
    expect(row.locator(".liveness")).to_have_text("disconnected")
    expect(row.locator(".badge")).to_have_text("INVALID")
    assert page.evaluate("window.sameLoad")


def test_filters_narrow_the_list_and_live_in_the_url(daemon, page):
    daemon.record({"name": "calm", "tags": {"seed": "1"}}, held(0))
    daemon.record({"name": "deep", "tags": {"seed": "1"}}, held(0.015))
    daemon.record({"name": "deeper", "tags": {"seed": "2"}}, held(0.018))
    page.goto(daemon.url)
    page.get_by_label("Health").select_option("INVALID")
    expect(run_names(page)).to_have_text(["deeper", "deep"])
    rows(page, "Runs").last.get_by_role("link", name="seed").click()
    expect(run_names(page)).to_have_text(["deep"])

    page.reload()
    expect(run_names(page)).to_have_text(["deep"])
    expect(page.get_by_label("Health")).to_have_value("INVALID")
    page.get_by_label("Liveness").select_option("live")
    expect(page.get_by_text("No runs match.")).to_be_visible()
    page.get_by_role("link", name="Clear filters").click()
    page.get_by_label("Search").fill("CALM")
    expect(run_names(page)).to_have_text(["calm"])

    opened_at = datetime.fromisoformat(daemon.get("/v1/runs/calm")["opened_at"])
    day = opened_at.astimezone(timezone(timedelta(hours=9))).date()
    page.get_by_label("To", exact=True).fill(str(day - timedelta(days=1)))
    expect(page.get_by_text("No runs match.")).to_be_visible()
    page.get_by_label("From").fill(str(day))
    page.get_by_label("To", exact=True).fill(str(day))
    expect(run_names(page)).to_have_text(["calm"])

    page.goto(f"{daemon.url}/#/runs?flag=NO_SUCH_FLAG")
    expect(page.get_by_role("alert")).to_contain_text("flag")
    expect(page.get_by_label("Flag")).to_have_value("NO_SUCH_FLAG")


def test_a_link_with_dates_shows_the_same_runs_in_another_time_zone(daemon, page):
    # Tokyo's 2 June runs from 15:00 UTC on the 1st, and Berlin's from 22:00.
    for name, hours in (("early", 18), ("late", 42)):
        daemon.record({"name": name}, held(0))
        opened = datetime.fromisoformat("2026-06-01T00:00Z") + timedelta(hours=hours)
        opened_us = int(opened.timestamp() * 1e6)
        sql(daemon.db, f"UPDATE runs SET opened_us = {opened_us} WHERE name = '{name}'")
    sql(daemon.db, "UPDATE run_index_times SET first_us = 0, last_us = 1 << 62")
    page.goto(daemon.url)
    page.get_by_label("From").fill("2026-06-02")
    page.get_by_label("To", exact=True).fill("2026-06-02")
    expect(run_names(page)).to_have_text(["early"])
    expect(page.locator(".removable")).to_have_count(0)
    with other_browser(page, timezone_id="Europe/Berlin", locale="en-GB") as colleague:
        colleague.goto(page.url)
        expect(run_names(colleague)).to_have_text(["early"])
        expect(colleague.get_by_label("From", exact=True)).to_have_value("2026-06-01")
        expect(colleague.locator(".removable")).to_have_text(
            ["from1 Jun 2026, 17:00:00", "before2 Jun 2026, 17:00:00"]
        )


def test_words_and_tags_find_a_run_and_the_filters_outlast_a_visit(daemon, page):
    for name, gripper in (("grasp", "soft"), ("grasp", "stiff"), ("push", "soft")):
        opening = {"run": f"{name}-{gripper[:2]}", "name": name, "tags": {"gripper": gripper}}
        daemon.record(opening, held(0))
    page.goto(daemon.url)
    ids = rows(page, "Runs").locator("code")
    for words, found in {
        "grasp soft": ["grasp-so"],
        "gripper=soft": ["push-so", "grasp-so"],
        " gripper  stiff": ["grasp-st"],
        "grasp ": ["grasp-st", "grasp-so"],
    }.items():
        page.get_by_label("Search").fill(words)
        expect(ids).to_have_text(found)

    run_names(page).last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("grasp")
    page.keyboard.press("u")
    expect(page.get_by_label("Search")).to_have_value("grasp ")
    run_names(page).last.click()
    page.locator(".heading .tag").click()
    expect(ids).to_have_text(["grasp-so"])

    page.get_by_role("link", name="Clear filters").click()
    page.get_by_label("Tag", exact=True).fill("gripper = soft")
    page.keyboard.press("Enter")
    expect(ids).to_have_text(["push-so", "grasp-so"])
    page.get_by_label("Name", exact=True).fill("push")
    expect(ids).to_have_text(["push-so"])


def test_enter_twice_waits_for_the_list_that_was_asked_for(daemon, page):
    for run in ("wanted", "newer"):
        daemon.record({"run": run}, held(0))
    page.goto(daemon.url)
    run_names(page).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("newer")
    with answers_held(page, "**/v1/groups?words=*"):
        page.keyboard.type("/wanted\n\n")
        expect(run_names(page)).to_have_text(["newer", "wanted"])
    expect(page.get_by_role("heading", level=1)).to_have_text("wanted")


def test_pages_are_numbered_start_at_the_top_and_have_a_way_back(daemon, page):
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(daemon.connect()) for _ in range(75)]
        for connection in connections:
            connection.send({"type": "open"}, {"type": "close"})
        for connection in connections:
            connection.replies.read()
    page.goto(daemon.url)
    pager = page.get_by_role("navigation", name="Pages")
    expect(pager).to_contain_text("Page 1 of 2 · 75 in all")
    pager.get_by_role("link", name="Next page").click()
    expect(run_names(page)).to_have_count(25)
    expect(pager).to_contain_text("Page 2 of 2")
    expect(run_names(page).first).to_be_in_viewport()

    page.goto(f"{daemon.url}/#/runs?cursor=abc")
    expect(page.get_by_role("alert")).to_contain_text("cursor")
    pager.get_by_role("link", name="First page").click()
    expect(run_names(page)).to_have_count(50)


def test_a_row_with_the_focus_stays_until_it_is_left(daemon, page):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "name": "press"})
        commit(connection, *held(0))
        page.goto(f"{daemon.url}/#/runs?state=live")
        run_names(page).focus()
    expect(rows(page, "Runs").locator(".liveness")).to_have_text("unconfirmed")
    expect(run_names(page)).to_be_focused()
    page.get_by_label("Search").focus()
    expect(page.get_by_text("No runs match.")).to_be_visible()
