"""One run: its grid, trend, pairs, failed episodes and policy."""

from playwright.sync_api import expect

from support.dashboard import card, commit, held, reset, rows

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


def test_a_run_that_learns_to_fail_shows_its_trend_pairs_and_failures(daemon, page):
    depths = [0] * 24 + [0.002] * 12 + [0.015] * 12
    episodes = [message for depth in depths for message in [*held(depth), reset()]]
    override = {"parts": ["*_foot"], "limit_m": 0.025, "reason": "rubber feet"}
    run = daemon.record({"policy": {"dwell_s": 0.05, "overrides": [override]}}, episodes)
    page.goto(f"{daemon.url}/#/runs/{run}?grid=ever_status")

    expect(card(page, "Trend").get_by_role("img")).to_have_accessible_name(
        "Flagged episodes went from 0% to 100%, and failed ones from 0% to 100%"
    )
    expect(rows(page, "Worst pairs").locator("td")).to_have_text(
        ["link ↔ table", "PEN_FAILPEN_WARNSTART_PEN", "15 mm", "12", "24", "50%"]
    )
    expect(card(page, "Policy")).to_contain_text("dwell_s0.05 s")
    expect(rows(page, "Overrides")).to_have_text("*_footlimit_m 25 mmrubber feet")
    failed = rows(page, "Failed episodes").get_by_role("link")
    expect(failed).to_have_text([f"World 0, episode {number}" for number in range(47, 37, -1)])
    card(page, "Failed episodes").get_by_role("link", name="Next page").click()
    expect(failed).to_have_text(["World 0, episode 37", "World 0, episode 36"])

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
        pairs = rows(page, "Worst pairs").get_by_role("link")
        expect(pairs).to_have_text(["first ↔ table", "second ↔ table"])
        expect(page.get_by_text("No episode has failed.")).to_be_visible()
        expect(card(page, "Worlds").get_by_role("link")).to_be_visible()
        pairs.last.focus()
        pairs.last.evaluate("(link) => getSelection().selectAllChildren(link.querySelector('bdi'))")
        top = pairs.last.bounding_box()["y"]

        commit(connection, *held(0.015, "second", world=2))
        expect(rows(page, "Failed episodes")).to_contain_text("no, frozen")
        expect(rows(page, "Worst pairs").last).to_contain_text("15 mm")
        expect(pairs.last).to_be_focused()
        assert page.evaluate("getSelection().toString()") == "second"
        assert abs(pairs.last.bounding_box()["y"] - top) < 2
