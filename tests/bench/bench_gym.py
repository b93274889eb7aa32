"""What simhealth.gym.Watch adds to env.step under random actions, streaming to a real daemon."""

import statistics
import time
from pathlib import Path

import gymnasium
import numpy as np
from harness import Result

import simhealth
from support.daemon import Daemon

ROUNDS = 60


class Trial:
    """Both environments of a pair take the same actions, and so the very same steps."""

    def __init__(self, env):
        self.env = env
        env.reset(seed=1)

    def cpu_s(self, actions):
        """Of the whole process, so the sender's thread counts. Resets are left out."""
        spent_s, started = 0.0, time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = self.env.step(action)
            if terminated or truncated:
                spent_s += time.process_time() - started
                self.env.reset()
                started = time.process_time()
        return spent_s + time.process_time() - started


def overhead(name, steps, at_most, daemon):
    plain = Trial(gymnasium.make(name))
    watched = Trial(simhealth.gym.Watch(gymnasium.make(name), name=name, server=daemon.server))
    space, random = plain.env.action_space, np.random.default_rng(1)
    rounds = []
    for number in range(ROUNDS):
        actions = random.uniform(space.low, space.high, (steps, *space.shape)).astype(space.dtype)
        order = [plain, watched] if number % 2 else [watched, plain]
        spent_s = {trial: trial.cpu_s(actions) for trial in order}
        rounds.append((spent_s[watched], spent_s[plain]))
    run = watched.env.run
    watched.env.close()
    frames = daemon.get(f"/v1/runs/{run}")["frames"]
    assert frames == ROUNDS * steps * plain.env.unwrapped.frame_skip
    added = statistics.median(with_s / without_s - 1 for with_s, without_s in rounds)
    step_us = statistics.median(without_s for _, without_s in rounds) / steps * 1e6
    detail = f"of {step_us:.0f} µs"
    return Result(f"added to {name}'s env.step", added * 100, "%", at_most=at_most, detail=detail)


def measure(scratch: Path):
    with Daemon(scratch) as daemon:
        yield overhead("Humanoid-v5", 200, 5, daemon)
        yield overhead("HalfCheetah-v5", 1000, 20, daemon)
