"""What a failure costs the simulator and the store, for a 40 MB model that each reset edits."""

import hashlib
import json
import statistics
import subprocess
import time
from pathlib import Path

import mujoco
import numpy as np
from harness import Result

import simhealth
from support.bulky import bulky_model, randomise
from support.daemon import SIMHEALTH, Daemon

FAILURES = 1000
# Each replay joins and loads 40 MB, so only some are stepped again.
REPLAYED_EVERY = 50


def failing_step_cpu_s(watch, model, data):
    """Of the calling thread, beyond that of the step before."""
    mujoco.mj_resetData(model, data)
    watch.reset()
    spent_s = [0.0]
    for _ in range(1000):
        started = time.thread_time()
        healthy = watch.step()
        spent_s.append(time.thread_time() - started)
        if not healthy:
            return spent_s[-1] - spent_s[-2]
    raise AssertionError("it did not fail")


def save_and_hash_cpu_s(model):
    """With MD5, this takes about as long as a failure did in 0.1.0."""
    started = time.thread_time()
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    hashlib.md5(saved)
    return time.thread_time() - started


def is_identical(daemon, run, episode):
    command = [SIMHEALTH, "replay", run, "--world", "0", "--episode", str(episode), "--json"]
    printed = subprocess.run(command, env=daemon.env, capture_output=True, check=True).stdout
    return json.loads(printed)["replay"]["identical"]


def measure(scratch: Path):
    model, random = bulky_model(statue_rings=250, texture_side=2400), np.random.default_rng(1)
    data, costs_s, wholes_s = mujoco.MjData(model), [], []
    with Daemon(scratch) as daemon:
        with simhealth.watch(model, data, server=daemon.server) as watch:
            for number in range(FAILURES):
                randomise(model, random)
                costs_s.append(failing_step_cpu_s(watch, model, data))
                if number % REPLAYED_EVERY == 0:
                    wholes_s.append(save_and_hash_cpu_s(model))
        path = f"/v1/runs/{watch.run}/worlds/0/incident?episode="
        for episode in range(FAILURES):
            listed = daemon.get(f"{path}{episode}")["attachments"]
            stored = {each["name"] for each in listed if each["state"] == "stored"}
            assert stored >= {"model.mjb.zst", "states.zst", "clip", "clip-shapes", "clip-meshes"}
        for episode in range(FAILURES - 1, 0, -REPLAYED_EVERY):
            assert is_identical(daemon, watch.run, episode)
    cost_s, whole_s = statistics.mean(costs_s[1:]), statistics.median(wholes_s)
    size = f"{mujoco.mj_sizeModel(model) / 1e6:.0f} MB"
    yield Result(
        f"a later failure, against saving and hashing {size}",
        cost_s / whole_s * 100,
        "%",
        at_most=1,
        detail=f"{cost_s * 1e3:.3f} of {whole_s * 1e3:.1f} ms; the first {costs_s[0] * 1e3:.0f} ms",
    )
    stored_mb = sum(file.stat().st_size for file in scratch.glob("simhealth.db*")) / 1e6
    yield Result(f"the store after {FAILURES} randomised failures", stored_mb, "MB", at_most=100)
