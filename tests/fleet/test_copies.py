"""Restored and copied stores, and a restored fleet."""

import shutil
import subprocess

import pytest

from support.cli import Cli
from support.daemon import Daemon, frame
from support.damage import sql
from support.history import logged
from support.ingest import RESET, SYNC, metric, opening, press, wait_for_state
from support.postgres import PROGRAMS
from support.shipping import Host

FAILURE = [*press(0, 20), RESET]


def back_up(host, folder):
    folder.mkdir()
    (folder / "simhealth.db").write_bytes(host.request("/v1/backup")[2])


def contents(database):
    return database.rows(
        "SELECT id, frames, (SELECT count(*) FROM episodes WHERE run = key) AS episodes"
        " FROM runs WHERE id IS NOT NULL ORDER BY key"
    )


def ids(database):
    return [run["id"] for run in contents(database)]


def test_a_backup_that_has_grown_past_the_cursor_is_refused(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as host:
        host.record(opening("old"), FAILURE)
        host.record(opening("deleted"), FAILURE)
        host.wait_until_shipped()
        back_up(host, tmp_path / "restored")
        host.record(opening("later"), FAILURE)
    database.run("UPDATE runs SET id = NULL WHERE id = 'deleted'")
    before = contents(database)
    with Daemon(tmp_path / "restored") as daemon:
        daemon.record(opening("later"), FAILURE * 5)
        daemon.record(opening("more"), FAILURE)

    with Host(tmp_path / "restored", database.uri) as host:
        assert "--ship-as-new" in host.wait_for_state("refused")["cause"]
        assert metric(host, "ship_refused") == 1
        host.record(opening("still-taken"), FAILURE)
    assert contents(database) == before
    assert "on restored, the fleet has history" in database.value("SELECT conflict FROM hosts")

    with Host(tmp_path / "restored", database.uri, "--ship-as-new"):
        pass
    with Host(tmp_path / "restored", database.uri) as host:
        host.record(opening("last"), FAILURE)
    assert contents(database)[:2] == before
    assert ids(database)[2:] == ["later@restored", "more", "still-taken", "last"]
    with Host(tmp_path / "a", database.uri) as host:
        host.record(opening("original"), FAILURE)
    assert ids(database)[-1] == "original"


def test_a_backup_that_lacks_only_frames_is_refused(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as host, host.connect() as connection:
        connection.ask(opening("r"))
        connection.send(frame(0))
        connection.ask(SYNC)
        back_up(host, tmp_path / "restored")
        connection.send(frame(1))
        connection.ask(SYNC)
        host.wait_until_shipped()
        host.kill()
    with Host(tmp_path / "restored", database.uri) as host:
        host.wait_for_state("refused")
    assert contents(database)[0]["frames"] == 2


def test_a_copy_does_not_displace_the_daemon_that_is_shipping(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as host:
        host.record(opening("r"), FAILURE)
        host.wait_until_shipped()
        back_up(host, tmp_path / "copy")
        with Host(tmp_path / "copy", database.uri) as copy:
            copy.record(opening("of-the-copy"), FAILURE)
            logged(copy, "whether another daemon is shipping")
            host.record(opening("of-the-original"), FAILURE)
            copy.wait_for_state("refused")
    assert ids(database) == ["r", "of-the-original"]


def test_a_moved_store_goes_on_and_the_one_left_behind_is_refused(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as host:
        host.record(opening("r"), FAILURE)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with Host(tmp_path / "b", database.uri) as moved:
        moved.record(opening("moved"), FAILURE)
    with host:
        host.wait_for_state("refused")
    assert ids(database) == ["r", "moved"]


@pytest.mark.tsan
def test_a_snapshot_of_a_running_machine_is_refused_for_good(tmp_path, database):
    """Its original has the same epoch, and has moved the cursor."""
    with Host(tmp_path / "a", database.uri) as host:
        host.wait_until_shipped()
        database.run("UPDATE hosts SET batches = batches + 1")
        host.record(opening("r"), FAILURE)
        host.wait_for_state("refused")
    with host:
        host.wait_for_state("refused")
    assert ids(database) == []
    with Host(tmp_path / "a", database.uri, "--ship-as-new"):
        pass
    assert database.value("SELECT branch FROM runs JOIN hosts h ON h.key = host") == 1


def test_a_repair_takes_nothing_from_the_fleet(tmp_path, database):
    host = Host(tmp_path / "a", database.uri)
    with host:
        for run in ("closed", "unfinished", "set-aside"):
            with host.connect() as connection:
                connection.ask(opening(run))
                connection.send(*FAILURE, *press(0, 5))
                connection.ask(SYNC)
            wait_for_state(host, run, "disconnected")
        assert host.request("/v1/runs/closed/close", "PUT")[0] == 200
    before = contents(database)
    database.run("UPDATE runs SET damage = 'a page', is_set_aside = true WHERE id = 'set-aside'")
    sql(host.db, "DELETE FROM progress WHERE run < 3")
    sql(host.db, "DELETE FROM episodes WHERE run < 3")
    with Cli.without_daemon(tmp_path) as cli:
        cli("repair", host.db, "repaired.db")
        cli("compact", "repaired.db")
    for old in host.db.parent.glob("simhealth.db*"):
        old.unlink()
    (tmp_path / "repaired.db").rename(host.db)

    with host:
        assert host.request("/v1/runs/closed/pin", "PUT")[0] == 200
        host.record(opening("set-aside", resume=True), press(5, 10))
    assert contents(database) == [*before[:2], {"id": "set-aside", "frames": 30, "episodes": 2}]
    assert database.rows("SELECT FROM runs WHERE state != 2 OR is_behind OR is_set_aside") == []
    assert database.value("SELECT run FROM pins") == 1


@pytest.mark.asan
def test_a_fleet_that_is_restored_from_a_dump_is_filled_again(tmp_path, postgres, database):
    with Host(tmp_path / "a", database.uri) as host:
        host.record(opening("first"), FAILURE)
        host.wait_until_shipped()
        dump = subprocess.check_output([PROGRAMS / "pg_dump", database.uri], text=True)
        host.record(opening("second"), FAILURE * 2)
    restored = postgres.create_database()
    restored.run(dump)
    with Host(tmp_path / "a", restored.uri) as host:
        logged(host, "the fleet has less than was shipped")
    assert contents(restored) == contents(database)
