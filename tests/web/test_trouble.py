"""A page never passes old data off as new, whatever has happened to the daemon or the token."""

import json
import signal

import pytest
from playwright.sync_api import expect

from support.daemon import Daemon
from support.dashboard import answers_held, commit, held, other_browser, rows, run_names
from support.faults import full_disk

READER, WRITER = "reader-0123456789", "writer-0123456789"


def test_a_failing_store_is_said_and_nothing_reads_live(daemon, page):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "r", "worlds": 2})
        commit(connection, *held(0))
        page.goto(f"{daemon.url}/#/runs/r")
        expect(page.locator(".heading .liveness")).to_have_text("live")
        with full_disk(daemon):
            connection.send(*held(0.015, world=1))
            expect(page.get_by_role("status")).to_contain_text("The store is failing")
            expect(page.get_by_role("status")).to_contain_text("commits are failing: ")
            expect(page.locator(".heading .liveness")).to_have_text("unconfirmed")
            expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
            expect(page.get_by_text("Worlds when last heard")).to_be_visible()
        expect(page.locator(".heading .badge")).to_have_text("INVALID")
        expect(page.get_by_role("status")).to_be_empty()


def test_a_stopped_daemon_is_noticed_long_before_its_requests_time_out(daemon, page):
    page.set_viewport_size({"width": 375, "height": 700})
    with daemon.connect() as connection:
        connection.ask({"type": "open", "name": "press"})
        commit(connection, *held(0))
        page.goto(daemon.url)
        expect(page.locator(".liveness")).to_have_text("live")
        failed = []
        page.once("requestfailed", lambda request: failed.append(request.url))
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.get_by_role("status")).to_contain_text("The daemon is not answering")
            expect(page.locator(".liveness")).to_have_text("unconfirmed")
            assert failed == []
            expect(run_names(page)).to_have_text(["press"])
            navigation = page.get_by_role("navigation", name="Views").bounding_box()
            banner = page.get_by_role("status").bounding_box()
            assert banner["y"] >= navigation["y"] + navigation["height"]
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        expect(page.locator(".liveness")).to_have_text("live")


def test_after_a_restart_a_remembered_row_does_not_read_live(daemon, page):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "name": "press"})
        commit(connection, *held(0))
        page.goto(daemon.url)
        expect(page.locator(".liveness")).to_have_text("live")
        run_names(page).click()
        expect(page.get_by_role("heading", level=1)).to_have_text("press")
        daemon.kill()
    expect(page.get_by_role("status")).to_contain_text("The daemon is not answering")
    daemon.start()
    expect(page.get_by_role("status")).to_be_empty()
    with answers_held(page, "**/v1/groups?*"):
        page.go_back()
        expect(rows(page, "Runs").locator(".liveness")).to_have_text("unconfirmed")
        expect(page.get_by_text("This is old.")).to_be_visible()
    expect(rows(page, "Runs").locator(".liveness")).to_have_text("disconnected")
    expect(page.get_by_text("This is old.")).to_have_count(0)


def test_a_gateways_error_leaves_the_page_as_it_was(daemon, page):
    daemon.record({"name": "kept"}, held(0))
    page.goto(daemon.url)
    expect(run_names(page)).to_have_text(["kept"])
    body = json.dumps({"error": {"code": "upstream", "message": "no upstream"}})
    page.route("**/v1/**", lambda route: route.fulfill(status=502, body=body))
    expect(page.get_by_text("This is old.")).to_be_visible()
    expect(run_names(page)).to_have_text(["kept"])


def write_tokens(folder, *lines):
    (folder / "tokens").write_text("".join(f"{line}\n" for line in lines))
    (folder / "tokens").chmod(0o600)


@pytest.fixture
def guarded(tmp_path):
    write_tokens(tmp_path, f"read {READER}", f"write {WRITER}")
    with Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        yield daemon


def sign_in(page, token):
    page.get_by_label("Token", exact=True).fill(token)
    page.keyboard.press("Enter")


def stored(page):
    return page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_only_a_right_token_is_kept_and_it_outlasts_a_wrong_tokens_file(guarded, page, tmp_path):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(guarded.url)
    sign_in(page, "mistyped")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    assert "mistyped" not in stored(page)
    sign_in(page, f" {READER} ")
    expect(page.get_by_role("group", name="Where this")).to_contain_text("SIMHEALTH_TOKEN")
    guarded.record({"name": "private", "token": WRITER}, held(0))
    page.reload()
    expect(run_names(page)).to_have_text(["private"])
    assert READER not in page.evaluate("JSON.stringify(localStorage)")

    guarded.stop()
    write_tokens(tmp_path, f"write {WRITER}")
    guarded.start()
    expect(page.get_by_role("alert")).to_contain_text("no longer accepts")
    guarded.stop()
    write_tokens(tmp_path, f"read {READER}")
    guarded.start()
    expect(run_names(page)).to_have_text(["private"])
    assert not any(READER in url for url in [*urls, page.url])


def test_forgetting_the_token_signs_every_tab_out(guarded, page):
    guarded.record({"name": "private", "token": WRITER}, held(0))
    with other_browser(page) as first:
        tabs = [first, first.context.new_page()]
        for each in tabs:
            each.goto(guarded.url)
            sign_in(each, READER)
            expect(run_names(each)).to_have_text(["private"])
        first.get_by_role("button", name="Forget token").click()
        for each in tabs:
            expect(each.get_by_label("Token", exact=True)).to_be_visible()
            expect(each.get_by_text("private")).to_have_count(0)
            assert READER not in stored(each)
