"""The note on a run that is damaged in the store."""

from playwright.sync_api import expect

from support.damage import sql
from support.dashboard import rows
from support.ingest import press


def test_damage_shows_in_the_list_the_group_and_the_run(daemon, page):
    for run in ("bad", "good"):
        daemon.record({"run": run, "name": "ppo", "launch": "one"}, press(0, 12))
    sql(daemon.db, "UPDATE progress SET counts = x'ff' WHERE run = 1")
    note = f"Damaged in the store {daemon.get('/v1/runs/bad')['damage']}"
    page.goto(daemon.url)
    expect(rows(page, "Runs").locator(".damage")).to_have_text(note)
    page.get_by_role("link", name="ppo").click()
    expect(page.locator(".heading .damage")).to_have_text(note)
    expect(rows(page, "Runs").locator(".damage")).to_have_text([note])
    page.get_by_role("link", name="bad", exact=True).click()
    expect(rows(page, "Runs")).to_have_count(0)
    expect(page.locator(".heading .damage")).to_have_text(note)
