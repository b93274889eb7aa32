"""A pin's note, wherever its run shows."""

from urllib.parse import quote

from playwright.sync_api import expect

from support.dashboard import rows

NOTE = '<img src=x onerror="alert(1)"> figure 3'


def test_a_note_shows_as_text_in_the_list_the_group_and_the_run(daemon, page):
    for run in ("kept", "other"):
        daemon.record({"run": run, "name": "ppo", "launch": "one"}, [])
    daemon.request(f"/v1/runs/kept/pin?note={quote(NOTE)}", "PUT")
    page.goto(daemon.url)
    expect(rows(page, "Runs").locator(".pin")).to_have_text(f"Pinned {NOTE}")
    page.get_by_role("link", name="ppo").click()
    expect(page.locator(".heading .pin")).to_have_text(f"Pinned {NOTE}")
    expect(rows(page, "Runs").locator(".pin")).to_have_text([f"Pinned {NOTE}"])
    page.get_by_role("link", name="kept").click()
    expect(rows(page, "Runs")).to_have_count(0)
    expect(page.locator(".heading .pin")).to_have_text(f"Pinned {NOTE}")
    daemon.request("/v1/runs/kept/pin", "DELETE")
    expect(page.locator(".pin")).to_have_count(0)
