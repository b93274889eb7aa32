"""Restored and copied stores, and a restored fleet."""

import shutil

from support.daemon import Daemon, frame, wait_for
from support.history import logged
from support.ingest import RESET, SYNC, metric, opening, press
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


def test_a_cursor_that_someone_else_moves_is_noticed(tmp_path, database):
    """As a copy of the running machine would move it."""
    with Host(tmp_path / "a", database.uri) as host:
        host.wait_until_shipped()
        database.run("UPDATE hosts SET batches = batches + 1")
        host.record(opening("r"), FAILURE)
        host.wait_for_state("refused")
    assert ids(database) == []


def test_a_restored_fleet_is_filled_again(tmp_path, postgres, database):
    with Host(tmp_path / "a", database.uri) as host:
        host.record(opening("first"), FAILURE)
    wait_for(
        lambda: (
            not postgres.admin.rows(
                f"SELECT FROM pg_stat_activity WHERE datname = '{database.name}'"
            )
        )
    )
    restored = postgres.create_database(f"TEMPLATE {database.name}")
    with host:
        host.record(opening("second"), FAILURE * 2)
    with Host(tmp_path / "a", restored.uri) as host:
        logged(host, "the fleet has less than was shipped")
    assert contents(restored) == contents(database)
