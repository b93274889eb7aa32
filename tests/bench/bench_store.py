"""Bytes for each ended episode, and first pages at 1,000,000 episodes against 100,000."""

import contextlib
import functools
import http.client
from pathlib import Path

import gymnasium
import numpy as np
from harness import Result, paired, process_cpu_s

import simhealth
from support.daemon import Daemon
from support.ingest import metric
from support.trainer import WARNING_M, Trainer, typical

WORLDS = 4000
REQUESTS = 20
# A world has only 25 episodes in the smaller store, so its pages are held to what both can fill.
PATHS = [
    "/v1/runs",
    "/v1/runs?flag=PEN_FAIL",
    "/v1/runs/r",
    "/v1/runs/r/worlds",
    "/v1/runs/r/worlds?status=INVALID",
    "/v1/runs/r/grid",
    "/v1/runs/r/episodes",
    "/v1/runs/r/episodes?order=newest",
    "/v1/runs/r/episodes?flag=PEN_FAIL",
    "/v1/runs/r/episodes?flag=START_PEN",
    "/v1/runs/r/episodes?flag=TUNNEL",
    "/v1/runs/r/episodes?worst_status=INVALID&order=newest",
    "/v1/runs/r/episodes?world=77&limit=20",
    "/v1/runs/r/episodes?world=77&flag=START_PEN",
    "/v1/runs/r/episodes?world={failed}&flag=PEN_FAIL&limit=1",
    "/v1/runs/r/worlds/77?episode=0",
    "/v1/runs/r/pairs",
    "/v1/runs/r/trend",
    "/v1/events",
    "/v1/events?run=r&order=newest",
    "/v1/compare?metric=invalid_share&rows=name",
]


def fill(daemon, count):
    """Leaves the run disconnected, with an episode going in each world."""
    random = np.random.default_rng(1)
    with Trainer(daemon, "r", WORLDS, name="r") as trainer:
        for left in reversed(range(count // WORLDS)):
            # Only the last ones start deep, so that flag is rare.
            trainer.frames(*typical(random, WORLDS), start_m=WARNING_M * (left == 0))
            trainer.reset()
        trainer.frames(*typical(np.random.default_rng(2), WORLDS))
        trainer.sync()
        trainer.disconnect()
    assert daemon.get("/v1/runs/r")["episodes"] == count


def request_cpu_s(daemon, connection, path):
    before_s = process_cpu_s(daemon.process.pid)
    for _ in range(REQUESTS):
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read()
        assert response.status == 200, body
    return (process_cpu_s(daemon.process.pid) - before_s) / REQUESTS


def start(stack, folder):
    folder.mkdir()
    return stack.enter_context(Daemon(folder, "--keep-episodes", "0"))


def first_pages(scratch):
    with contextlib.ExitStack() as stack:
        timers = []
        for count in (1_000_000, 100_000):
            daemon = start(stack, scratch / str(count))
            fill(daemon, count)
            cpu_us = process_cpu_s(daemon.process.pid) / count * 1e6
            yield Result(f"daemon CPU for each of {count:,} short episodes", cpu_us, "µs")
            connection = http.client.HTTPConnection(daemon.http)
            stack.callback(connection.close)
            timers.append(functools.partial(request_cpu_s, daemon, connection))
        first_failure = daemon.get("/v1/runs/r/episodes?flag=PEN_FAIL&limit=1")["episodes"][0]
        for path in (path.format(failed=first_failure["world"]) for path in PATHS):
            ratio, large_s, small_s = paired(*(functools.partial(timer, path) for timer in timers))
            detail = f"{large_s * 1e3:.2f} ms against {small_s * 1e3:.2f} ms of daemon CPU"
            yield Result(path, ratio, at_most=2, detail=detail)


def episode_bytes(scratch, name, profile, count, steps=None):
    """Pages in use, with events and indexes. Replay attachments have their own quota."""
    folder = scratch / f"{name}-{profile}"
    folder.mkdir()
    with Daemon(folder, "--max-attachments", "0") as daemon:
        empty_bytes = metric(daemon, "store_bytes")
        policy = {"profile": profile, "on_fail": "record"}
        env = gymnasium.make(name, max_episode_steps=steps)
        env = simhealth.gym.Watch(env, run="r", policy=policy, server=daemon.server)
        env.action_space.seed(1)
        for seed in range(count):
            env.reset(seed=seed)
            while not any(env.step(env.action_space.sample())[2:4]):
                pass
        env.close()
        run = daemon.get("/v1/runs/r")
        assert run["episodes"] == count
        size = (metric(daemon, "store_bytes") - empty_bytes) / count
    detail = (
        f"{run['frames'] / count:.0f} frames and {sum(run['flag_counts'].values()) / count:.1f} "
        f"events an episode; {run['episode_counts']['INVALID']} of {count} failed"
    )
    return Result(f"an episode of {name}, {profile}", size, "B", at_most=1024, detail=detail)


def measure(scratch: Path):
    yield episode_bytes(scratch, "Humanoid-v5", "training", 500)
    yield episode_bytes(scratch, "Humanoid-v5", "standard", 500)
    yield episode_bytes(scratch, "HalfCheetah-v5", "training", 500, steps=38)
    yield episode_bytes(scratch, "HalfCheetah-v5", "standard", 500, steps=38)
    yield from first_pages(scratch)
