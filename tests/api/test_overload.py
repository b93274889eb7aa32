"""The probes answer, and the store stays in bounds, whatever HTTP's other clients do."""

import contextlib
import json
import socket
import threading

import pytest

from support.daemon import Daemon, frame, wait_for
from support.fleet_view import only_sqlite
from support.ingest import SYNC, metric
from support.many_runs import sql

SLOW = "/v1/compare?metric=penetration_m&rows=name"


@pytest.fixture
def slow_daemon(tmp_path):
    """Comparing its runs reads the tallies of four billion worlds, which would take minutes."""
    with Daemon(tmp_path) as daemon:
        daemon.record({"name": "wide", "worlds": 1 << 20}, [frame(0)])
    sql(
        daemon.db,
        """
        CREATE TEMP TABLE totals AS WITH RECURSIVE each(n) AS
            (SELECT 2 UNION ALL SELECT n + 1 FROM each WHERE n < 4096)
            SELECT n, progress.* FROM each, progress;
        BEGIN;
        INSERT INTO runs (key, id, name, worlds, dt_s, opened_us, policy, group_key)
            SELECT n, n, name, worlds, dt_s, opened_us, policy, group_key FROM totals, runs;
        UPDATE totals SET run = n;
        ALTER TABLE totals DROP n;
        INSERT INTO progress SELECT * FROM totals;
        COMMIT;
        """,
    )
    with daemon:
        yield daemon


def ask(daemon, stack, text):
    host, port = daemon.http.rsplit(":", 1)
    peer = stack.enter_context(socket.create_connection((host, int(port)), timeout=60))
    peer.sendall(text.encode())
    return peer


def whole(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


def test_abandoned_queries_stop_and_the_probes_answer_meanwhile(slow_daemon):
    with contextlib.ExitStack() as stack:
        peers = [ask(slow_daemon, stack, whole(SLOW)) for _ in range(12)]
        assert slow_daemon.request("/healthz")[0] == 200
        assert metric(slow_daemon, 'runs{state="closed"}') == 4096
        for peer in peers:
            peer.shutdown(socket.SHUT_WR)
        for peer in peers:
            assert b"its connection was shut down" in peer.makefile("rb").read()
    assert slow_daemon.get("/v1/tags")["tags"] == []


def test_past_the_limit_queries_are_refused_and_the_probes_are_not(slow_daemon):
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            ask(slow_daemon, stack, whole(SLOW))
        wait_for(lambda: slow_daemon.request("/v1/runs/wide/nothing")[0] == 404)
        assert slow_daemon.request("/healthz")[0] == slow_daemon.request("/metrics")[0] == 200
        status, _, body = slow_daemon.request("/v1/tags")
    assert (status, json.loads(body)["error"]["code"]) == (503, "busy")


@only_sqlite
def test_sockets_that_never_finish_a_request_make_way(daemon):
    with contextlib.ExitStack() as stack:
        stream = ask(daemon, stack, whole("/v1/events/stream")).makefile("rb")
        assert b"200" in stream.readline()
        for number in range(400):
            ask(daemon, stack, "GET /he")
            if number % 100 == 99:
                assert daemon.request("/healthz")[0] == 200
        daemon.record({"run": "late"}, [])
        assert any(b'"late"' in line for line in stream)
    assert "the HTTP port is crowded" in daemon.log.read_text()


def test_slow_queries_give_way_to_a_checkpoint(slow_daemon):
    answers = []

    def query_again_and_again():
        with contextlib.suppress(OSError):
            while True:
                answers.append(json.loads(slow_daemon.request(SLOW)[2])["error"]["message"])

    reader = threading.Thread(target=query_again_and_again)
    reader.start()
    try:
        with slow_daemon.connect() as connection:
            connection.ask({"type": "open"})
            for turn in range(200):
                names = [{"name": f"{part:01000}", "body": str(turn)} for part in range(1000)]
                connection.send({"type": "parts", "parts": names})
                connection.ask(SYNC)
                assert metric(slow_daemon, "wal_bytes") < 80 << 20
                if any("checkpoints" in answer for answer in answers):
                    break
    finally:
        slow_daemon.kill()
        reader.join()
    assert any("checkpoints" in answer for answer in answers)
