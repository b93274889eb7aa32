"""The list of runs."""

from datetime import datetime, timedelta, timezone

from playwright.sync_api import expect

from support.daemon import frame
from support.dashboard import commit, held, rows, run_names


def test_the_empty_page_gives_lines_that_make_a_run_appear(daemon, page):
    page.goto(daemon.url)
    expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()
    lines = page.get_by_role("group", name="JSON lines").locator("code").inner_text()
    with daemon.connect() as connection:
        connection.send(lines.encode() + b"\n")
        assert [connection.reply()["type"] for _ in range(2)] == ["opened", "closed"]
    expect(run_names(page)).to_have_text(["hello"])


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
