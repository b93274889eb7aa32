"""One run's damage stays its own, and a store that is taken away is noticed."""

import random
import shutil

import pytest

from support.cli import Cli
from support.daemon import Daemon, wait_for
from support.damage import connect, episodes, healthz, page_map, sql, zero_page
from support.ingest import CLOSE, RESET, SYNC, Sender, history, metric, opening, press, refusal

NOTE = {"type": "note", "values": {"return": 1}}
HARMS = {
    "tallies": "UPDATE tallies SET tallies = x'01'",
    "trend": "UPDATE trends SET buckets = x'01'",
    "outcomes": "UPDATE series SET totals = x'81'",
    "totals": "UPDATE progress SET counts = x'ff', state = 0",
    "world": "UPDATE worlds SET state = x'01'",
    "policy": "UPDATE runs SET policy = '{\"'",
    "parts": "UPDATE parts SET name = ''",
    "group": "DELETE FROM groups",
}


def leave_open(daemon, run):
    with daemon.connect() as connection:
        connection.send(opening(run), *press(0, 12), NOTE, RESET, *press(0, 2))
        connection.reply()
        assert connection.ask(SYNC)["seq"] == 16


def harm(daemon, what):
    leave_open(daemon, "bad")
    daemon.stop()
    sql(daemon.db, HARMS[what])
    daemon.start()


def go_on(daemon, run):
    """The last reply to one more episode. A resume right after a refusal may be told to wait."""

    def attempt():
        with daemon.connect() as connection:
            reply = connection.ask(opening(run, resume=True))
            if reply["type"] == "opened":
                connection.send(*press(2, 4), NOTE, RESET)
                reply = connection.ask(SYNC)
            return reply.get("code") != "busy" and reply

    return wait_for(attempt)


@pytest.mark.asan
@pytest.mark.parametrize("what", HARMS)
def test_a_damaged_run_is_set_aside_and_the_rest_go_on(daemon, tmp_path, what):
    harm(daemon, what)
    for _ in range(2):
        error = go_on(daemon, "bad")
        assert (error["code"], error["retryable"]) == ("run_damaged", False)
        assert "run bad is set aside" in error["message"]
    daemon.record({"run": "good"}, press(0, 12))
    status, health = healthz(daemon)
    assert (status, health["status"]) == (200, "damaged")
    assert [(each["run"], each["set_aside"]) for each in health["damage"]] == [("bad", True)]
    assert (metric(daemon, "damaged_runs"), metric(daemon, "store_damaged")) == (1, 1)
    assert daemon.log.read_text().count("set aside the damaged run=bad") == 1

    daemon.stop()
    daemon.start()
    good, bad = daemon.get("/v1/runs")["runs"]
    assert (good["damage"], bad["damage"]) == (None, health["damage"][0]["cause"])
    assert bad["state"] == "disconnected"
    assert daemon.get("/v1/groups")["groups"][0]["damage"] is None
    cli = Cli(tmp_path, daemon.env)
    assert bad["damage"] in cli("runs").stdout
    cli("delete", "bad")
    assert healthz(daemon)[1]["status"] == "ok"
    daemon.record({"run": "bad"}, press(0, 12))
    assert cli.json("verify", daemon.db)["runs"] == 2


@pytest.mark.tsan
def test_the_other_runs_of_its_batch_lose_nothing(daemon):
    harm(daemon, "tallies")
    messages = list(episodes(random.Random(1), 1, 20))
    daemon.record({"run": "expected"}, messages)
    with daemon.connect() as before, daemon.connect() as bad, daemon.connect() as after:
        before.ask(opening("before"))
        after.ask(opening("after"))
        assert bad.ask(opening("bad", resume=True))["seq"] == 16
        # While the store is locked the first batch waits, so all three runs are in the next.
        with connect(daemon.db) as db:
            db.execute("BEGIN IMMEDIATE")
            before.send(*messages[:5])
            wait_for(lambda: metric(daemon, "commit_failures_total") > 0)
            frames = metric(daemon, "frames_total")
            before.send(*messages[5:])
            bad.send(*press(2, 4))
            after.send(*messages)
            wait_for(lambda: metric(daemon, "frames_total") == frames + 57 + 2 + 60)
        error = refusal(bad)
        assert (error["code"], error["seq"]) == ("run_damaged", 16)
        assert before.ask(CLOSE)["type"] == after.ask(CLOSE)["type"] == "closed"
    assert history(daemon, "before") == history(daemon, "after") == history(daemon, "expected")
    assert daemon.get("/v1/runs/bad")["seq"] == 16


def test_damage_that_a_query_meets_is_noted_and_stops_no_sender(daemon):
    leave_open(daemon, "old")
    sql(daemon.db, "UPDATE episodes SET state = x'01'")
    assert daemon.request("/v1/runs/old/episodes")[0] == 500
    assert [each["run"] for each in healthz(daemon)[1]["damage"]] == ["old"]
    assert daemon.get("/v1/runs")["runs"][0]["first_failure"] is None
    assert go_on(daemon, "old")["type"] == "ack"


def zero_under(daemon, page):
    """Only a store past 256 MiB starts with such damage, so this one gets it once it has."""
    zero_page(daemon.db, page)
    sql(daemon.db, "UPDATE counters SET last_event = last_event + 1")


def test_retention_and_deletes_go_on_past_a_zeroed_page(tmp_path):
    with Daemon(tmp_path) as daemon:
        for run in ("bad", "good"):
            daemon.record({"run": run}, episodes(random.Random(1), 1, 1000))
    kinds, touched = page_map(daemon.db)
    pages = [p for p in kinds if kinds[p] == ("episodes", "leaf") and touched[p] == {"bad"}]
    with Daemon(tmp_path, "--max-store", "3MiB") as daemon:
        zero_under(daemon, pages[len(pages) // 4])
        assert daemon.request("/v1/runs/bad", "DELETE")[0] == 200
        wait_for(lambda: healthz(daemon)[1]["status"] == "damaged", "the purge to meet the page")
        assert daemon.request("/v1/runs/good", "DELETE")[0] == 200
        wait_for(lambda: sql(daemon.db, "SELECT key FROM runs") == [(1,)], "the other's purge")
        daemon.record({"run": "large"}, episodes(random.Random(1), 1, 12000))
        wait_for(lambda: metric(daemon, "store_bytes") < 3.3 * 2**20, "pruning")
    assert "the store is damaged" in daemon.log.read_text()


def test_damage_where_every_run_writes_stops_them_all_and_blames_none(daemon):
    daemon.record({"run": "old"}, episodes(random.Random(1), 1, 300))
    daemon.stop()
    kinds, _ = page_map(daemon.db)
    daemon.start()
    zero_under(daemon, next(page for page in kinds if kinds[page] == ("events", "internal")))
    with daemon.connect() as connection:
        error = connection.ask(opening("new"))
    assert (error["code"], error["retryable"]) == ("store_unavailable", True)
    status, health = healthz(daemon)
    assert status == 503
    assert "simhealth repair" in health["error"]["message"]
    assert metric(daemon, "damaged_runs") == 0
    daemon.kill()


def replace(path):
    shutil.copy(path, path.with_name("copy"))
    path.with_name("copy").rename(path)


def expect_no_more_acknowledgements(daemon, mishap, words):
    with daemon.connect() as connection:
        connection.send(opening("r"), *press(0, 4))
        connection.reply()
        assert connection.ask(SYNC)["seq"] == 4
        mishap()
        connection.send(*press(4, 8))
        error = connection.ask(SYNC)
    assert (error["code"], error["seq"]) == ("store_unavailable", 4)
    status, health = healthz(daemon)
    assert status == 503
    assert words in health["error"]["message"]


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (lambda db: db.unlink(), "file was removed"),
        (lambda db: shutil.rmtree(db.parent), "file was removed"),
        (replace, "file was replaced"),
        (lambda db: db.with_name("simhealth.db-wal").unlink(), "log was removed"),
        (lambda db: replace(db.with_name("simhealth.db-wal")), "log was replaced"),
    ],
)
def test_a_store_that_is_taken_away_can_still_be_saved(tmp_path, mishap, words):
    (tmp_path / "data").mkdir()
    daemon = Daemon(tmp_path)
    daemon.db = tmp_path / "data/simhealth.db"
    with daemon:
        expect_no_more_acknowledgements(daemon, lambda: mishap(daemon.db), words)
        assert words in daemon.log.read_text()
        Cli(tmp_path, daemon.env)("backup", "simhealth.db")
        daemon.kill()
    with Daemon(tmp_path) as restored:
        assert restored.get("/v1/runs/r")["seq"] == 4


def test_an_idle_daemon_notices_and_a_moved_file_is_whole(daemon, tmp_path):
    daemon.record({"run": "r"}, press(0, 4))
    daemon.db.rename(tmp_path / "moved.db")
    wait_for(lambda: healthz(daemon)[0] == 503)
    assert sql(tmp_path / "moved.db", "SELECT id FROM runs") == [("r",)]


def test_a_backup_copied_over_the_live_file_is_not_harmed(daemon, tmp_path):
    cli = Cli(tmp_path, daemon.env)
    daemon.record({"run": "saved"}, press(0, 12))
    cli("backup", "backup.db")
    expect_no_more_acknowledgements(
        daemon, lambda: shutil.copyfile(tmp_path / "backup.db", daemon.db), "overwritten"
    )
    assert "overwritten" in cli.error("backup", "mixed.db", status=3)
    process, daemon.process = daemon.process, None
    process.terminate()
    process.wait()
    assert daemon.db.read_bytes() == (tmp_path / "backup.db").read_bytes()
    assert [run["id"] for run in daemon.start().get("/v1/runs")["runs"]] == ["saved"]


def test_a_larger_backup_copied_over_a_restored_store_is_noticed(daemon, tmp_path):
    """Backups all have the same schema cookie, so only their lack of a log tells them apart."""
    cli = Cli(tmp_path, daemon.env)
    cli("backup", "small.db")
    daemon.record({"run": "saved"}, episodes(random.Random(1), 1, 500))
    cli("backup", "large.db")
    daemon.stop()
    shutil.copyfile(tmp_path / "small.db", daemon.db)
    daemon.start()

    def overwrite():
        with daemon.db.open("r+b") as file:
            file.write((tmp_path / "large.db").read_bytes())

    expect_no_more_acknowledgements(daemon, overwrite, "overwritten")
    daemon.kill()


@pytest.mark.parametrize("statement", ["CREATE TABLE own_notes (note)", "VACUUM"])
def test_a_change_made_through_sqlite_is_not_taken_for_an_overwrite(daemon, statement):
    daemon.record({"run": "before"}, press(0, 4))
    with connect(daemon.db) as db:
        db.execute(statement)
        wait_for(lambda: db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0] == 0)
    daemon.record({"run": "after"}, press(0, 4))
    assert healthz(daemon)[1]["status"] == "ok"


def test_a_sender_goes_on_by_itself_once_its_run_is_repaired(daemon, tmp_path):
    with Sender(daemon.env, "r") as sender:
        sender.do("step", 100)
        sender.sync()
        daemon.stop()
        sql(daemon.db, HARMS["group"])
        daemon.start()
        sender.do("step", 100)
        wait_for(lambda: sender.do("sync", 5)["trouble"] == "refused")
        assert [each["set_aside"] for each in healthz(daemon)[1]["damage"]] == [True]
        daemon.stop()
        Cli(tmp_path, daemon.env)("repair", daemon.db, "repaired.db")
        (tmp_path / "repaired.db").rename(daemon.db)
        daemon.start()
        assert sender.finish()["dropped_frames"] == 0
    assert daemon.get("/v1/runs/r")["frames"] == 8 * 200
