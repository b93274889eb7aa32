"""The pages of a run that is only kept in part."""

from playwright.sync_api import expect

from support.daemon import Daemon
from support.history import kept, settle
from support.trainer import CLEAN_M, FAILING_M, Trainer


def test_pages_say_that_they_show_a_sample(page, tmp_path):
    with Daemon(tmp_path, "--keep-episodes", "400", "--keep-failures", "40") as daemon:
        with Trainer(daemon, "r", 20) as trainer:
            trainer.episodes([FAILING_M] * 4 + [CLEAN_M] * 16, rounds=100)
        settle(daemon)
        rows, failed = kept(daemon, "r"), kept(daemon, "r", failed=True)
        page.goto(f"{daemon.url}/#/runs/r")
        expect(page.get_by_role("note")).to_contain_text(
            f"{len(rows)} of 2,000 ended episodes, with {len(failed)} of the 400 that failed"
        )
        expect(page.get_by_text(f"A sample of {len(failed)} of 400, newest first")).to_be_visible()

        gone = min(set(range(100)) - {number for world, number in rows if world == 0})
        page.goto(f"{daemon.url}/#/runs/r/worlds/0/episodes/{gone}")
        expect(page.get_by_text("was not kept")).to_contain_text("keep-failures")
