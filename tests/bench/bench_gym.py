"""What simhealth.gym.Watch adds to an environment under random actions, streaming to a daemon."""

import statistics
import time
from pathlib import Path

import gymnasium
import numpy as np
from harness import Headline, Result

import simhealth
from support.daemon import Daemon

# Where an environment happens to lie in memory changes its speed by 1%, so there are many pairs.
PAIRS = 41
# A turn takes about 10 ms, so that a slow spell of the machine slows both environments.
TURNS = 20
WARM_TURNS = 8


def play(env, actions):
    """The CPU time of these steps, and of the resets that they call for."""
    started_s = time.thread_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return time.thread_time() - started_s


def other_threads_s():
    return time.process_time() - time.thread_time()


def play_turns(plain, watched, turns):
    """Both take the same actions, and so the very same steps. The sender's thread counts."""
    spent_s = {plain: 0.0, watched: -other_threads_s()}
    for number, actions in enumerate(turns):
        for env in [plain, watched] if number % 2 else [watched, plain]:
            spent_s[env] += play(env, actions)
    return spent_s[watched] + other_threads_s(), spent_s[plain]


def time_pair(name, turn_steps, seed, daemon):
    """The first turns, in which the run opens, are not timed."""
    plain = gymnasium.make(name)
    watched = simhealth.gym.Watch(gymnasium.make(name), name=name, server=daemon.server)
    plain.reset(seed=seed)
    watched.reset(seed=seed)
    space, random = plain.action_space, np.random.default_rng(seed)
    shape = (WARM_TURNS + TURNS, turn_steps, *space.shape)
    turns = random.uniform(space.low, space.high, shape).astype(space.dtype)
    play_turns(plain, watched, turns[:WARM_TURNS])
    spent_s = play_turns(plain, watched, turns[WARM_TURNS:])
    run = watched.run
    watched.close()
    frames = len(turns) * turn_steps * plain.unwrapped.frame_skip
    assert daemon.get(f"/v1/runs/{run}")["frames"] == frames
    return spent_s


def overhead(name, turn_steps, at_most, daemon):
    pairs = [time_pair(name, turn_steps, seed, daemon) for seed in range(PAIRS)]
    added = statistics.median(with_s / without_s - 1 for with_s, without_s in pairs)
    step_us = statistics.median(without_s for _, without_s in pairs) / (TURNS * turn_steps) * 1e6
    title, detail = f"added to {name}, resets included", f"of {step_us:.0f} µs a step"
    return Result(title, added * 100, "%", None, at_most, detail, Headline.GYMNASIUM)


def headline(scratch: Path):
    with Daemon(scratch) as daemon:
        yield overhead("Humanoid-v5", 25, 5, daemon)
        yield overhead("HalfCheetah-v5", 100, 15, daemon)
