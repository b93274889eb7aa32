"""How often a large run is committed, and that neither it nor a small one starves the other."""

import threading
import time

import numpy as np
import pytest

from support.daemon import Daemon, frame, wait_for
from support.ingest import SANITIZED, SYNC, memory_kib, metric, opening
from support.trainer import FAILING_M, FRAME, WARNING_M, Trainer, messages

WORLDS = 4096


def test_a_large_run_in_a_storm_of_failures_is_committed_once_a_second(daemon):
    with Trainer(daemon, "r", WORLDS) as trainer:
        commits, begun_s = metric(daemon, "commits_total"), time.monotonic()
        steps = 0
        while time.monotonic() < begun_s + 1.5:
            # One more world goes past its limit at each step, and fails at the next.
            depth_m = FAILING_M * (np.arange(WORLDS) <= steps)
            fields = {"t_s": steps * 0.2, "dist_m": -depth_m, "parts": 1, "contacts": 1}
            trainer.socket.sendall(messages(WORLDS, FRAME, 2, **fields))
            steps += 1
            time.sleep(0.02)
        # Without a sync, all of it still comes to be stored.
        wait_for(lambda: daemon.get("/v1/runs/r")["seq"] == steps * WORLDS, "the last step")
        commits = metric(daemon, "commits_total") - commits
        # A commit that finds only part of a step is followed by another sooner.
        assert commits <= 3 + 2 * (time.monotonic() - begun_s)
        assert daemon.get("/v1/runs/r")["world_counts"]["INVALID"] == steps - 1


@pytest.mark.tsan
def test_thinning_and_a_large_run_go_on_beside_a_sender_that_always_syncs(tmp_path):
    done = threading.Event()
    acks = []

    def keep_syncing(connection):
        while not done.is_set():
            connection.send(frame(len(acks)))
            acks.append(connection.ask(SYNC)["seq"])

    with Daemon(tmp_path, "--keep-episodes", "5000") as daemon, daemon.connect() as connection:
        connection.ask(opening("small"))
        syncing = threading.Thread(target=keep_syncing, args=[connection])
        syncing.start()
        try:
            with Trainer(daemon, "large", WORLDS) as trainer:
                for _ in range(6):
                    trainer.episodes(WARNING_M)
            path = "/v1/runs/large/episodes?limit=1"
            wait_for(lambda: daemon.get(path)["sample"]["kept"] <= 5000, "the thinning")
        finally:
            done.set()
            syncing.join()
        assert daemon.get("/v1/runs/large")["episodes"] == 6 * WORLDS
        assert acks
        assert acks == list(range(1, len(acks) + 1))


def test_a_backlog_that_grows_with_the_worlds_is_stored_whole_and_held_once(tmp_path):
    worlds, rounds = 65_536, 3
    with Daemon(tmp_path, "--keep-episodes", "100", "--max-store", "0") as daemon:
        idle_kib = memory_kib(daemon, "VmRSS")
        with Trainer(daemon, "r", worlds) as trainer:
            trainer.frames(0)
            trainer.sync()
            trainer.episodes(0, rounds=rounds - 1)
            assert SANITIZED or memory_kib(daemon, "VmHWM") - idle_kib <= 2 * worlds
            trainer.disconnect()
        daemon.kill()
        run = daemon.start().get("/v1/runs/r")
        assert run["episode_counts"]["OK"] == rounds * worlds
        assert run["frames"] == 3 * rounds * worlds
