"""Shipping through failures of the link, of PostgreSQL and of the daemon."""

import random
import sqlite3
import time

import pytest

from support.daemon import wait_for
from support.damage import episodes
from support.fleet_view import View
from support.history import count, logged, run_ids, settle
from support.ingest import RESET, metric, opening, press
from support.shipping import Host, Link, survive_kills

FAILURE = [*press(0, 20), RESET]


@pytest.fixture
def link(database):
    with Link(database) as relay:
        yield relay


def shipped(database):
    return database.value("SELECT count(*) FROM episodes")


def many(count):
    return list(episodes(random.Random(0), 1, count))


def test_kills_of_both_sides(tmp_path, database):
    with View(tmp_path, database.uri) as view:
        assert survive_kills(tmp_path, database, view, hosts=2, kills=4, seed=1) > 0


@pytest.mark.tsan
def test_a_batch_whose_reply_is_lost_counts_once(tmp_path, database, link):
    with Host(tmp_path / "a", link.uri) as host:
        host.wait_until_shipped()
        link.loses_reply_to = b"only-once"
        host.record(opening("only-once"), FAILURE * 3)
        logged(host, "cannot ship yet")
        host.wait_until_shipped()
    assert (shipped(database), database.value("SELECT count(*) FROM runs")) == (3, 1)


def test_a_silent_link_touches_neither_ingest_nor_other_hosts(tmp_path, database, link):
    with Host(tmp_path / "a", link.uri, "--timeout", "2s") as host:
        host.wait_until_shipped()
        link.is_silent = True
        host.record(opening("cut-off"), FAILURE)
        with Host(tmp_path / "b", database.uri) as other:
            other.record(opening("other"), FAILURE)
        assert shipped(database) == 1
        # No read transaction is held meanwhile, or this would report that it is busy.
        store = sqlite3.connect(host.db)
        assert store.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0] == 0
        store.close()
        logged(host, "has not answered for 2 s")
        assert metric(host, "ship_failing") == 1
        assert metric(host, "ship_lag_seconds") >= 2
        link.is_silent = False
        host.wait_until_shipped()
        assert metric(host, "ship_failing") == 0
    assert shipped(database) == 2


def test_a_stop_ships_the_rest_but_does_not_wait_for_long(tmp_path, database, link):
    host = Host(tmp_path / "a", link.uri, "--timeout", "1h", rate=1)
    with host:
        host.record(opening("first"), FAILURE)
    assert shipped(database) == 1
    with host:
        host.wait_until_shipped()
        link.is_silent = True
        host.record(opening("second"), FAILURE)
    assert "stopped before the fleet had everything" in host.log.read_text()


@pytest.mark.tsan
def test_thinning_waits_for_the_fleet(tmp_path, database, link):
    link.is_cut = True
    with Host(tmp_path / "a", link.uri, "--keep-episodes", "50") as host:
        host.record(opening("r"), many(500))
        stored = count(host, "episodes")
        assert stored > 200
        link.is_cut = False
        host.wait_until_shipped()
        settle(host)
        assert count(host, "episodes") < stored
        assert host.shipping["lost"]["episodes"] == 0
    assert database.value("SELECT sum(shipped) FROM samples") >= stored


def test_the_size_limit_takes_what_is_shipped_first_and_counts_the_rest(tmp_path, database, link):
    host = Host(tmp_path / "a", link.uri, "--max-store", "2MiB")
    with host:
        host.record(opening("shipped"), many(500))
        host.wait_until_shipped()
        link.is_cut = True
        host.wait_for_state("failing")
        for number in range(100):
            host.record(opening(f"r{number}"), many(100))
            if "shipped" not in run_ids(host):
                break
        assert run_ids(host) == [f"r{each}" for each in range(number + 1)]
        assert count(host, "episodes WHERE run > 1") == 100 * (number + 1)

        host.record(opening("flood"), many(6000))
        logged(host, "before they were shipped")
        link.is_cut = False
        host.wait_until_shipped()
        settle(host)
    with host:
        lost = wait_for(lambda: host.shipping["lost"]["episodes"])
        assert metric(host, 'ship_lost_total{what="episodes"}') == lost
    assert database.value("SELECT lost_episodes FROM hosts") == lost
    # Seven episodes in ten have a flag, whose event goes with them.
    assert database.value("SELECT lost_events FROM hosts") > lost / 2


def test_the_age_limit_gives_unshipped_runs_twice_as_long(tmp_path, link):
    link.is_cut = True
    with Host(tmp_path / "a", link.uri, "--max-age", "2s") as host:
        begun = time.monotonic()
        host.record(opening("r"), FAILURE)
        wait_for(lambda: host.shipping["lost"]["runs"] == 1)
        assert time.monotonic() - begun > 4
        assert host.shipping["lost"]["episodes"] == 1
