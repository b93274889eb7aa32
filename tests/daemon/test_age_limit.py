"""The age limit under a wall clock that jumps, with the real daemon."""

import pytest

from support.clock import Clock, needs_preload
from support.daemon import Daemon, frame, wait_for
from support.history import count, kept, logged, run_ids, settle, sql
from support.ingest import RESET, press
from support.trainer import FAILING_M, Trainer

DAY_S = 86400
YEAR_S = 365 * DAY_S


def fail(daemon, run):
    daemon.record({"run": run}, [*press(0, 12), RESET])


def assert_a_sweep_takes_nothing(clock, expected):
    """Each start sweeps at once, and before it stores anything."""
    with clock.daemon("90d") as daemon:
        daemon.record({"run": "witness"}, [frame(0)])
        assert daemon.request("/v1/runs/witness", "DELETE")[0] == 200
        assert run_ids(daemon) == expected
        assert all(kept(daemon, run) for run in expected)


@needs_preload
@pytest.mark.parametrize("shift_s", [YEAR_S, -YEAR_S])
@pytest.mark.parametrize("running", [True, False])
def test_a_jump_and_its_return_take_nothing_and_age_goes_on(tmp_path, shift_s, running):
    clock = Clock(tmp_path)
    daemon = clock.daemon("90d")
    with daemon:
        fail(daemon, "before")
        for run, seconds in {"during": shift_s, "after": 0}.items():
            if running:
                clock.shift(seconds)
            else:
                daemon.stop()
                clock.shift(seconds)
                daemon.start()
            fail(daemon, run)
            ahead = (seconds or -shift_s) > 0
            logged(
                daemon, "the clock jumped ahead by 315" if ahead else "the clock went back by 315"
            )
    assert_a_sweep_takes_nothing(clock, ["before", "during", "after"])
    with clock.daemon("1s") as daemon:
        wait_for(lambda: not run_ids(daemon))
    lines = [line for line in daemon.log.read_text().splitlines() if "retention removed" in line]
    assert 1 <= len(lines) <= 2
    assert all(f'run "{run}"' in " ".join(lines) for run in ("before", "during", "after"))


@needs_preload
def test_stops_of_an_ordinary_length_count(tmp_path):
    clock = Clock(tmp_path)
    with clock.daemon("10d") as daemon:
        fail(daemon, "r")
    for stops in range(1, 12):
        clock.shift(stops * 23 * 3600)
        with clock.daemon("10d") as daemon:
            fail(daemon, f"r{stops}")
            if stops == 11:
                line = logged(daemon, "retention removed")
            assert ("r" in run_ids(daemon)) == (stops < 11)
    assert line.endswith('removed 1 episode (1 failed) and deleted 1 run for max-age: run "r"')
    assert len(run_ids(daemon)) == 11


@needs_preload
@pytest.mark.parametrize(("max_age_s", "stop_s"), [(30 * DAY_S, 64 * 3600), (100, 90 + 59)])
def test_a_weekend_counts_and_so_does_a_short_stop_long_after_a_save(tmp_path, max_age_s, stop_s):
    clock = Clock(tmp_path)
    with clock.daemon(f"{max_age_s}s") as daemon:
        fail(daemon, "r")
    clock.shift(stop_s)
    with clock.daemon(f"{max_age_s}s") as daemon:
        fail(daemon, "witness")
        assert count(daemon, "clock_eras") == 0


@needs_preload
def test_time_in_which_the_machine_slept_counts(tmp_path):
    clock = Clock(tmp_path)
    with clock.daemon("20s") as daemon:
        fail(daemon, "r")
        clock.sleep_for(DAY_S)
        assert 'run "r"' in logged(daemon, "retention removed")
        assert count(daemon, "clock_eras") == 0


def test_events_of_deletes_are_held_to_the_age_and_to_a_count(tmp_path):
    def deletes():
        return [run for (run,) in sql(daemon, "SELECT run_id FROM events WHERE run_id NOT NULL")]

    with Daemon(tmp_path) as daemon:
        for number in range(8):
            fail(daemon, f"r{number}")
            assert daemon.request(f"/v1/runs/r{number}", "DELETE")[0] == 200
    with Daemon(tmp_path, "--max-store", "10KiB") as daemon:
        wait_for(lambda: deletes() == ["r3", "r4", "r5", "r6", "r7"])
    sql(daemon, f"UPDATE events SET at_us = at_us - {2 * DAY_S * 10**6} WHERE run_id < 'r6'")
    with Daemon(tmp_path, "--max-age", "1d") as daemon:
        wait_for(lambda: deletes() == ["r6", "r7"])


@pytest.mark.asan
def test_rows_from_the_future_block_nothing(tmp_path):
    with Daemon(tmp_path) as daemon:
        daemon.record({"run": "r"}, [frame(0), RESET] * 300)
    day_us = DAY_S * 10**6
    sql(daemon, f"UPDATE episodes SET ended_us = ended_us - {100 * day_us} WHERE id <= 200")
    future = "id = 1 OR id BETWEEN 50 AND 69"
    sql(daemon, f"UPDATE episodes SET ended_us = ended_us + {400 * day_us} WHERE {future}")
    with Daemon(tmp_path, "--max-age", "90d") as daemon:
        assert "removed 179 episodes (0 failed) for max-age" in logged(daemon, "retention removed")
        settle(daemon)
        assert count(daemon, f"episodes WHERE id > 200 OR {future}") == 121
        assert "older than max-age" in daemon.get("/v1/runs/r/episodes")["sample"]["summary"]


@pytest.mark.asan
def test_content_outlives_its_episode_and_a_sender_is_told_of_what_did_not(tmp_path):
    def states(number):
        incident = daemon.get(f"/v1/runs/r/worlds/0/incident?episode={number}")
        return {each["name"]: each["state"] for each in incident["attachments"]}

    with Daemon(tmp_path, "--max-age", "2s") as daemon, Trainer(daemon, "r", 1) as trainer:
        for number in range(2):
            trainer.attach(0, number, "model", b"the model", sent_before=number > 0)
            trainer.attach(0, number, "bulk", b"bulk %d" % number)
            trainer.episodes(FAILING_M)
        wait_for(lambda: not kept(daemon, "r"))
        assert "missing_attachments" not in trainer.sync()

        trainer.frames(FAILING_M)
        trainer.attach(0, 2, "model", b"the model", sent_before=True)
        trainer.attach(0, 2, "bulk", b"bulk 0", sent_before=True)
        trainer.sync()
        assert states(2) == {"model": "stored", "bulk": "incomplete"}
        assert trainer.sync()["missing_attachments"] == 1
        trainer.attach(0, 3, "bulk", b"bulk 0")
        trainer.sync()
        assert states(2) == {"model": "stored", "bulk": "stored"}
