"""What the store comes to under one trainer, on defaults."""

import os
import re
import time
from pathlib import Path

import numpy as np

from support.history import count, kept, settle, sql
from support.ingest import metric
from support.trainer import Trainer, typical

WORLDS = 4096
EPISODES = int(os.environ.get("SOAK_EPISODES", "40000000"))
READINGS = 20
WEEK_EPISODES = 2000 * 7 * 86400
QUIET_WORLDS = 4


def written_bytes(daemon):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{daemon.process.pid}/io").read_text())[1])


def answer_ms(daemon, path):
    start = time.perf_counter()
    daemon.request(path)
    return (time.perf_counter() - start) * 1e3


def largest_tables(daemon):
    sizes = "SELECT name, pgsize / 1e6 FROM dbstat('main', 1) ORDER BY 2 DESC LIMIT 7"
    return ", ".join(f"{name} {size_mb:.1f}" for name, size_mb in sql(daemon, sizes))


def test_the_store_levels_off_under_a_trainer(daemon):
    random = np.random.default_rng(1)
    rounds = -(-EPISODES // WORLDS // READINGS)
    episodes, sizes = [], []
    with (
        Trainer(daemon, "trainer", WORLDS) as trainer,
        Trainer(daemon, "quiet", QUIET_WORLDS) as quiet,
    ):
        print("\n  episodes  file MB  in use MB     rows  bytes written for each")
        for reading in range(1, READINGS + 1):
            before = written_bytes(daemon)
            for _ in range(rounds):
                quiet.frames(*typical(random, QUIET_WORLDS))
                quiet.reset()
                trainer.episodes(*typical(random, WORLDS))
            episodes.append(reading * rounds * WORLDS)
            sizes.append(daemon.db.stat().st_size)
            file_mb, used_mb = sizes[-1] / 1e6, metric(daemon, "store_bytes") / 1e6
            rows = count(daemon, "episodes")
            written = (written_bytes(daemon) - before) / rounds / WORLDS
            print(f"{episodes[-1]:10} {file_mb:8.1f} {used_mb:10.1f} {rows:8} {written:8.0f}")
            if reading % (READINGS // 4) == 0:
                print(f"{'':10} MB: {largest_tables(daemon)}")
    settle(daemon)
    assert daemon.get("/v1/runs/trainer")["episodes"] == episodes[-1]
    assert len(kept(daemon, "quiet")) == READINGS * rounds * QUIET_WORLDS
    for part in ("episodes", "episodes?world=77", "episodes?flag=PEN_FAIL", "worlds/77?episode=9"):
        print(f"{part}: {answer_ms(daemon, f'/v1/runs/trainer/{part}'):.0f} ms")

    # The rows are bounded, but this takes the file's late growth as if it went on for a week.
    late = READINGS * 3 // 4 - 1
    per_episode = (sizes[-1] - sizes[late]) / (episodes[-1] - episodes[late])
    week_bytes = sizes[-1] + per_episode * (WEEK_EPISODES - episodes[-1])
    print(
        f"{per_episode:.3f} bytes an episode in the last quarter; a week: {week_bytes / 1e6:.0f} MB"
    )
    assert week_bytes < 1e9
