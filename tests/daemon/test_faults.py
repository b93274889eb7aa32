"""Crashes, outages, a failing disk and failing allocations."""

import random
import signal
import threading

import pytest

from support.daemon import PATIENCE_S, frame, wait_for
from support.faults import (
    full_disk,
    start_with_failed_allocations,
    survive_failed_allocations,
    survive_kills,
)
from support.ingest import (
    CLOSE,
    RESET,
    SYNC,
    Sender,
    deliver,
    history,
    lines,
    metric,
    opening,
    press,
    refusal,
)


@pytest.mark.tsan
def test_kills_in_mid_stream_leave_the_same_history(daemon):
    assert survive_kills(daemon, kills=8, seed=1) > 0


@pytest.mark.tsan
def test_a_failure_during_an_outage_with_a_full_buffer_reaches_history(daemon):
    with Sender(daemon.env, "r", buffer_bytes=65536) as sender:
        sender.do("step", 10)
        sender.sync()
        daemon.kill()
        assert sender.do("step", 1000)["dropped_frames"] > 0
        sender.do("jam", 5)
        sender.do("step", 10)
        daemon.start()
        sender.finish()
    failed = daemon.get_all("/v1/runs/r/episodes?world=5", "episodes")[-1]
    assert failed["failure"]["rule"] == "hard_depth"
    assert failed["seen_flags"] == ["PEN_FAIL", "PEN_WARN"]
    assert daemon.get("/v1/runs/r")["frames"] == 8 * 1020


def test_a_stopped_daemon_does_not_stall_the_simulator(daemon):
    with Sender(daemon.env, "r", buffer_bytes=1 << 20) as sender:
        sender.sync()
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            assert sender.do("step", 20_000)["dropped_frames"] > 0
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        sender.finish()
    run = daemon.get("/v1/runs/r")
    assert (run["frames"], run["seen_flags"]) == (8 * 20_000, ["PEN_FAIL", "PEN_WARN", "START_PEN"])


def wait_for_healthz(daemon, status):
    wait_for(lambda: daemon.request("/healthz")[0] == status, f"/healthz to give {status}")


@pytest.mark.tsan
def test_a_full_disk_acknowledges_nothing_and_recovers(daemon):
    daemon.record({"run": "expected"}, press(0, 12))
    with daemon.connect() as waiting, daemon.connect() as streaming:
        waiting.ask(opening("waiting"))
        streaming.ask(opening("streaming"))
        waiting.send(*press(0, 4))
        assert waiting.ask(SYNC)["seq"] == 4
        with full_disk(daemon):
            streaming.send(*press(0, 12))
            waiting.send(*press(4, 8))
            error = waiting.ask(SYNC)
            assert (error["code"], error["seq"]) == ("store_unavailable", 4)
            assert error["retryable"]
            wait_for_healthz(daemon, 503)
            assert daemon.get("/v1/runs/waiting")["seq"] == 4
            with daemon.connect() as late:
                assert late.ask(opening("late"))["code"] == "store_unavailable"
        wait_for_healthz(daemon, 200)
        assert streaming.ask(CLOSE) == {"type": "closed", "seq": 12}
    deliver(daemon, opening("waiting"), press(0, 12))
    assert history(daemon, "waiting") == history(daemon, "expected")
    assert history(daemon, "streaming") == history(daemon, "expected")
    assert daemon.log.read_text().count("cannot commit") == 1


@pytest.mark.tsan
def test_while_the_writer_is_behind_reading_stops_and_nothing_is_dropped(daemon):
    episodes = 40_000
    content = lines(frame(0, ("a", "b", 0.002)), RESET) * episodes
    with daemon.connect() as connection:
        connection.ask(opening("r"))
        writer = threading.Thread(target=connection.send, args=(content,))
        with full_disk(daemon):
            connection.send(frame(0), RESET)
            wait_for_healthz(daemon, 503)
            writer.start()
            wait_for(lambda: metric(daemon, "memory_bytes") > 4 << 20)
            failures = metric(daemon, "commit_failures_total")
            wait_for(lambda: metric(daemon, "commit_failures_total") > failures + 1)
            assert metric(daemon, "memory_bytes") < 10 << 20
            assert metric(daemon, "frames_total") < episodes
        writer.join()
        wait_for_healthz(daemon, 200)
        assert connection.ask(CLOSE)["seq"] == 2 * episodes + 2
    assert daemon.get("/v1/runs/r")["episode_counts"]["DEGRADED"] == episodes


@pytest.mark.asan
def test_stopping_with_a_full_disk_says_so(daemon):
    with daemon.connect() as connection, full_disk(daemon):
        connection.send(opening("r"), *press(0, 3))
        assert refusal(connection)["code"] == "store_unavailable"
        process, daemon.process = daemon.process, None
        process.terminate()
        assert process.wait(PATIENCE_S) == 1
    assert "stopped without storing" in daemon.log.read_text().splitlines()[-1]


def test_failed_allocations_crash_nothing_and_spoil_no_history(tmp_path):
    assert survive_failed_allocations(tmp_path, lambda every: random.Random(1).sample(every, 40))


def test_failed_allocations_while_starting(tmp_path):
    assert start_with_failed_allocations(tmp_path, lambda every: random.Random(1).sample(every, 20))
