"""One run: its grid, trend, causes, failed episodes and policy."""

import re

import numpy as np
from playwright.sync_api import expect

from support.daemon import frame
from support.dashboard import card, commit, held, reset, rows
from support.trainer import FAILING_M, FRAME, Trainer, messages

# The colour at a cell's corner, where no shape is drawn, and how many colours the cell holds.
CELL_LOOK = """(cursor) => {
    const canvas = cursor.previousElementSibling;
    const [cell, grid] = [cursor, canvas].map((each) => each.getBoundingClientRect());
    const [x, y, side] = [cell.x - grid.x + 1, cell.y - grid.y + 1, cell.width - 4].map(Math.round);
    const image = canvas.getContext("2d").getImageData(x, y, side, side);
    const pixels = new Uint32Array(image.data.buffer);
    return {fill: pixels[1], colours: new Set(pixels).size};
}"""


def test_the_grid_draws_each_status_apart_and_opens_a_world(daemon, page):
    frames = held(0, world=1) + held(0.002, world=2) + held(0.015, world=4000)
    run = daemon.record({"worlds": 4096}, frames)
    page.goto(f"{daemon.url}/#/runs/{run}")
    cursor = card(page, "Worlds").get_by_role("link")
    looks = []
    for key, reading in [
        ("Home", "World 0: No data"),
        ("ArrowRight", "World 1: OK"),
        ("ArrowRight", "World 2: DEGRADED"),
        ("n", "World 4000: INVALID"),
    ]:
        cursor.press(key)
        expect(cursor).to_have_text(reading)
        looks.append(cursor.evaluate(CELL_LOOK))
    assert len({look["fill"] for look in looks}) == 4
    assert [look["colours"] > 4 for look in looks] == [False, False, True, True]

    cell = cursor.bounding_box()
    cursor.press("Home")
    page.mouse.click(cell["x"] + cell["width"] / 2, cell["y"] + cell["height"] / 2)
    expect(page.get_by_role("heading", level=1)).to_have_text("World 4000, episode 0")
    page.go_back()
    expect(cursor).to_have_text("World 4000: INVALID")
    expect(cursor).to_be_focused()


def test_one_failure_among_a_million_worlds_can_be_found(daemon, page):
    run = daemon.record({"worlds": 2**20}, held(0.015, world=777_777))
    page.goto(f"{daemon.url}/#/runs/{run}")
    cursor = card(page, "Worlds").locator(".cursor")
    cursor.press("n")
    expect(cursor).to_have_text("Worlds 777728 to 777855: INVALID, and 127 with no data")
    cursor.press("Enter")
    expect(card(page, "Worlds")).to_contain_text("Show all")
    cursor.press("n")
    expect(cursor).to_have_text("World 777777: INVALID")


def test_a_run_that_learns_to_fail_shows_its_trend_causes_and_failures(daemon, page):
    depths = [0] * 24 + [0.002] * 12 + [0.015] * 12
    episodes = [message for depth in depths for message in [*held(depth), reset()]]
    override = {"parts": ["*_foot"], "limit_m": 0.025, "reason": "rubber feet"}
    run = daemon.record({"policy": {"dwell_s": 0.05, "overrides": [override]}}, episodes)
    page.goto(f"{daemon.url}/#/runs/{run}?grid=ever_status")

    expect(card(page, "Trend").get_by_role("img")).to_have_accessible_name(
        "Flagged episodes went from 0% to 100%, and failed ones from 0% to 100%"
    )
    expect(rows(page, "Causes")).to_contain_text(
        [
            "PEN_FAIL link ↔ table12100%1215 mm",
            "PEN_WARN link ↔ table\N{EN DASH}2415 mm",
            "START_PEN link ↔ table\N{EN DASH}2415 mm",
        ]
    )
    expect(card(page, "Policy")).to_contain_text("dwell_s0.05 s")
    expect(rows(page, "Overrides")).to_have_text("*_footlimit_m 25 mmrubber feet")
    failed = rows(page, "Failed episodes").get_by_role("link")
    expect(failed).to_have_text([f"World 0, episode {number}" for number in range(47, 37, -1)])
    card(page, "Failed episodes").get_by_role("link", name="Next page").click()
    expect(failed).to_have_text(["World 0, episode 37", "World 0, episode 36"])

    card(page, "Worlds").get_by_role("link", name="World 0: INVALID").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("World 0, episode 47")
    page.go_back()
    card(page, "Worlds").get_by_role("button", name="at the end").click()
    card(page, "Worlds").get_by_role("link", name="World 0: INVALID").click()
    expect(page.get_by_text("This episode has had no frames")).to_be_visible()
    page.get_by_role("link", name="last failed in episode 47").click()
    expect(card(page, "What went wrong")).to_contain_text("link is 15 mm into table")


def test_live_updates_leave_focus_selection_and_scroll_alone(daemon, page):
    with daemon.connect() as connection:
        run = connection.ask({"type": "open", "worlds": 4})["run"]
        commit(connection, *held(0.003, "first"), *held(0.002, "second", world=1))
        page.set_viewport_size({"width": 1280, "height": 400})
        page.goto(f"{daemon.url}/#/runs/{run}")
        warnings = rows(page, "Causes").filter(has_text="PEN_WARN")
        pairs = warnings.locator(".row-link")
        expect(pairs).to_have_text(["PEN_WARN first ↔ table", "PEN_WARN second ↔ table"])
        expect(page.get_by_text("No episode has failed.")).to_be_visible()
        expect(card(page, "Worlds").get_by_role("link")).to_be_visible()
        pairs.last.focus()
        pairs.last.evaluate("(link) => getSelection().selectAllChildren(link.querySelector('bdi'))")
        top = pairs.last.bounding_box()["y"]

        commit(connection, *held(0.015, "second", world=2))
        expect(rows(page, "Failed episodes")).to_contain_text("no, frozen")
        expect(warnings.last).to_contain_text("15 mm")
        expect(pairs.last).to_be_focused()
        assert page.evaluate("getSelection().toString()") == "second"
        assert abs(pairs.last.bounding_box()["y"] - top) < 2


def test_a_close_in_mid_episode_is_no_recovery(daemon, page):
    worlds = np.arange(2048)
    with Trainer(daemon, "r", len(worlds)) as trainer:
        for failing in range(5):
            trainer.episodes(FAILING_M * (worlds % 10 < failing))
        trainer.socket.sendall(messages(len(worlds), FRAME, 2, contacts=1, parts=1))
    page.goto(f"{daemon.url}/#/runs/r")
    chart = card(page, "Trend").get_by_role("img")
    expect(chart).to_have_accessible_name(re.compile(r"failed ones from 0% to (39|40|41)\b"))
    expect(card(page, "Trend")).to_contain_text("leaves out 2,048 episodes that a close cut short")
    expect(card(page, "Overview")).to_contain_text("the failed share rises")
    expect(card(page, "Worlds")).to_contain_text("820 INVALID")

    failed_line = chart.locator(".u-series", has_text="Failed")
    failed_line.locator("th").click()
    page.set_viewport_size({"width": 900, "height": 720})
    page.wait_for_function("document.querySelector('.uplot')?.clientWidth < 900")
    expect(failed_line).to_contain_class("u-off")

    page.keyboard.press("u")
    expect(rows(page, "Runs")).to_contain_text("INVALID")
    expect(rows(page, "Runs").locator(".OK")).to_have_count(0)


def test_the_longest_bar_is_what_failed_most_with_a_pair_or_without(daemon, page):
    diverged = [frame(0, faults=[{"flag": "DIVERGED"}]), reset()]
    episodes = diverged * 40 + [*held(0.015), reset()] * 10 + [*held(0.002, "foot"), reset()] * 90
    page.goto(f"{daemon.url}/#/runs/{daemon.record({}, episodes)}")
    causes = rows(page, "Causes")
    expect(causes).to_contain_text(
        [
            "DIVERGED no part named4080%",
            "PEN_FAIL link ↔ table1020%",
            "PEN_WARN foot ↔ table\N{EN DASH}90",
        ]
    )
    shares = "(bars) => bars.map((bar) => bar.style.getPropertyValue('--share'))"
    assert causes.locator(".meter").evaluate_all(shares) == ["0.8", "0.2"]


def test_every_current_failure_is_listed_and_a_flag_narrows_the_grid(daemon, page):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "r", "worlds": 24})
        commit(connection, *held(0.015), reset(), *held(0))
        commit(connection, *(each for world in range(1, 23) for each in held(0.015, world=world)))
        commit(connection, frame(1.79e9, world=23, faults=[{"flag": "DIVERGED"}]))
        page.goto(f"{daemon.url}/#/runs/r")
        failed = card(page, "Failed episodes")
        expect(failed).to_contain_text("24: first 23 not ended")
        for worlds in (range(1, 11), range(11, 21), [21, 22, 23, 0]):
            links = failed.locator(".row-link")
            expect(links).to_have_text([f"World {world}, episode 0" for world in worlds])
            if 0 not in worlds:
                failed.get_by_role("link", name="Next page").click()

        card(page, "Worlds").get_by_label("Flag").select_option("DIVERGED")
        expect(card(page, "Worlds").locator(".counts")).to_have_text("1 INVALID")
        expect(card(page, "Worlds").get_by_role("link")).to_contain_text("without that flag")
        expect(rows(page, "Episodes with DIVERGED")).to_contain_text(["1,790,000,000 s"])

        page.goto(f"{daemon.url}/#/runs/r?grid=ever_status")
        card(page, "Worlds").get_by_role("link", name="World 0: INVALID").click()
        expect(page.locator(".heading .badge")).to_have_text("INVALID")
