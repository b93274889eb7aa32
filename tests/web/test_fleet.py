"""The dashboard of a fleet's view."""

import pytest
from playwright.sync_api import expect

from support.dashboard import held, rows, run_names
from support.fleet_view import View, catch_up
from support.shipping import Host, Link


@pytest.fixture(scope="module")
def database(postgres, tmp_path_factory):
    """The group `ppo` is on both hosts, and each has a run `exp`. `gpu-2` is silent."""
    database = postgres.create_database()
    for name, depth_m in (("gpu-1", 0), ("gpu-2", 0.015)):
        with Host(tmp_path_factory.mktemp("hosts") / name, database.uri) as host:
            host.record({"run": f"on-{name}", "name": "ppo", "launch": "L"}, held(depth_m))
            host.record({"run": "exp"}, held(depth_m))
            catch_up(host, database)
    database.run(
        "UPDATE hosts SET heard_us = heard_us - 120e6, lost_episodes = 1200 WHERE name = 'gpu-2'"
    )
    return database


def test_hosts_lead_to_their_runs_and_equal_ids_stay_apart(page, database, tmp_path):
    with View(tmp_path, database.uri) as view:
        page.goto(view.url)
        expect(rows(page, "Runs").filter(has_text="ppo")).to_contain_text("ongpu-1gpu-2")
        page.get_by_role("link", name="Hosts").click()
        silent = rows(page, "Hosts").filter(has_text="gpu-2")
        for text in ("silent", "min ago", "1,200 episodes"):
            expect(silent).to_contain_text(text)
        silent.get_by_role("link").click()
        expect(page.get_by_label("Host")).to_have_value("gpu-2")
        expect(run_names(page)).to_have_text(["exp@gpu-2", "ppo"])
        run_names(page).first.click()
        expect(page.locator("header.heading")).to_contain_text("INVALID")
        page.goto(f"{view.url}/#/runs/exp@gpu-1")
        expect(page.locator("header.heading")).to_contain_text("ongpu-1")


def test_a_lost_database_is_said_to_be_so(page, database, tmp_path):
    with Link(database) as link, View(tmp_path, link.uri) as view:
        page.goto(f"{view.url}/#/hosts")
        expect(rows(page, "Hosts")).to_have_count(2)
        link.is_cut = True
        expect(page.get_by_role("status")).to_contain_text("The fleet's database cannot be read.")
        expect(rows(page, "Hosts").first).to_contain_text("unconfirmed")


def test_a_daemon_of_its_own_shows_no_hosts(page, daemon):
    daemon.record({"run": "r"}, held(0))
    with page.expect_response("**/v1/daemon"):
        page.goto(daemon.url)
    expect(run_names(page)).to_have_text(["r"])
    expect(page.get_by_text("Host")).to_have_count(0)
