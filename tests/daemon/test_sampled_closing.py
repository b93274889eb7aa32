"""Closes and gaps in a run that keeps only a sample of its episodes."""

import numpy as np
import pytest

from support.cli import Cli
from support.daemon import Daemon, wait_for
from support.history import count, kept, settle, sql
from support.ingest import Sender, wait_for_state
from support.trainer import FAILING_M, Trainer

pytestmark = pytest.mark.asan
COUNTS = "--keep-episodes", "40", "--keep-failures", "20"
WORLDS = 60


def abandon_and_close(daemon, trainer):
    trainer.sync()
    trainer.disconnect()
    wait_for_state(daemon, "r", "disconnected")
    assert daemon.request("/v1/runs/r/close", "PUT")[0] == 200


def replay_of(daemon, world, number):
    incident = daemon.get(f"/v1/runs/r/worlds/{world}/incident?episode={number}")
    return [daemon.request(each["url"])[2] for each in incident["attachments"]]


def totals(daemon, run):
    summary = daemon.get(f"/v1/runs/{run}")
    buckets = daemon.get(f"/v1/runs/{run}/trend")["buckets"]
    pairs = daemon.get(f"/v1/runs/{run}/pairs")["pairs"]
    return {
        "run": [summary[key] for key in ("frames", "episodes", "episode_counts")],
        "trend": [sum(each[key] for each in buckets) for key in ("episodes", "failed")],
        "pairs": [(each["a"], each["b"], each["episodes"]) for each in pairs],
        "causes": sql(
            daemon,
            f"SELECT flag, a, b, episodes FROM causes JOIN runs ON key = run WHERE id = '{run}'",
        ),
    }


def test_a_close_takes_no_replay_or_event_from_an_episode_that_goes_on(tmp_path):
    with Daemon(tmp_path, *COUNTS, "--max-store", "4MiB") as daemon:
        trainer = Trainer(daemon, "r", WORLDS)
        trainer.episodes(FAILING_M)
        settle(daemon)
        trainer.frames(FAILING_M)
        for world in range(WORLDS):
            trainer.attach(world, 1, "states", b"world %d" % world)
        abandon_and_close(daemon, trainer)
        settle(daemon)
        assert daemon.get("/v1/runs/r")["episode_counts"]["INVALID"] == 2 * WORLDS
        assert len(kept(daemon, "r")) <= 22
        with Trainer(daemon, "other", 600) as other:
            other.episodes(FAILING_M, rounds=2)
        wait_for(lambda: count(daemon, "events WHERE run = 1 AND episode = 0") < 2 * 22)

        with Trainer(daemon, "r", WORLDS, resume=True) as trainer:
            assert daemon.request("/v1/runs/r/pin", "PUT")[0] == 200
            trainer.reset()
        for world in range(WORLDS):
            assert replay_of(daemon, world, 1) == [b"world %d" % world]
        assert count(daemon, "events WHERE run = 1 AND episode = 1") == 2 * WORLDS

        assert daemon.request("/v1/runs/r/pin", "DELETE")[0] == 200
        settle(daemon)
        rows = {row for row in kept(daemon, "r") if row[1] == 1}
        assert 0 < len(rows) <= 22
        assert set(sql(daemon, "SELECT world, episode FROM attachments")) == rows
        flagged = "SELECT world, episode FROM events WHERE run = 1 AND episode = 1"
        with Trainer(daemon, "later", 600) as other:
            other.episodes(FAILING_M, rounds=2)
        wait_for(lambda: set(sql(daemon, flagged)) == rows)


def test_closes_leave_the_totals_of_a_sampled_run_exact(tmp_path):
    def train(run, closes):
        random = np.random.default_rng(1)
        trainer = Trainer(daemon, run, WORLDS)
        for number in range(12):
            depth_m = random.choice([0, 0.002, FAILING_M], WORLDS)
            trainer.frames(depth_m, random.integers(1, 4, WORLDS))
            if closes and number % 3 == 0:
                abandon_and_close(daemon, trainer)
                settle(daemon)
                trainer = Trainer(daemon, run, WORLDS, resume=True)
            trainer.reset()
        with trainer:
            trainer.sync()
        settle(daemon)
        return totals(daemon, run)

    with Daemon(tmp_path, *COUNTS) as daemon:
        assert train("r", closes=True) == train("whole", closes=False)
        rows = kept(daemon, "r")
        assert len(rows) == len(set(rows)) <= 42 + 3 * 22
        assert count(daemon, "episodes WHERE ended_by = 2") == 0
        ends = "SELECT first_id FROM samples UNION SELECT last_id FROM samples"
        assert count(daemon, f"({ends} EXCEPT SELECT id FROM episodes)") == 0
    Cli(tmp_path, daemon.env)("verify", daemon.db)


@pytest.mark.parametrize("closes", [False, True])
def test_a_gap_in_a_sampled_run_counts_each_episode_once(tmp_path, closes):
    with Daemon(tmp_path, *COUNTS) as daemon:
        with Sender(daemon.env, "whole", worlds=16, block=True) as sender:
            sender.do("step", 8000)
            sender.finish()
        with Sender(daemon.env, "r", worlds=16, buffer_bytes=1 << 20, block=False) as sender:
            for _ in range(8):
                sender.do("step", 260)
                sender.sync()
            daemon.kill()
            assert sender.do("step", 8000 - 8 * 260)["dropped_frames"] > 0
            if closes:
                with Daemon(tmp_path, *COUNTS) as elsewhere:
                    assert elsewhere.request("/v1/runs/r/close", "PUT")[0] == 200
            daemon.start()
            sender.finish()
        settle(daemon)
        assert totals(daemon, "r") == totals(daemon, "whole")
        rows = kept(daemon, "r")
        assert len(rows) == len(set(rows)) <= 42 + 22
        assert len({number for _, number in rows}) > 12


def test_show_says_why_rows_of_reset_worlds_disagree_with_the_counts(tmp_path):
    with Daemon(tmp_path, *COUNTS) as daemon:
        for run, worlds in {"sampled": WORLDS, "whole": 4}.items():
            with Trainer(daemon, run, worlds) as trainer:
                trainer.episodes(FAILING_M, rounds=2)
        settle(daemon)
        cli = Cli(tmp_path, daemon.env)
        assert "just reset" in cli("show", "sampled").stdout
        assert "UNKNOWN" not in cli("show", "whole").stdout
