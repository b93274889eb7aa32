"""What simhealth.judge costs, against mj_forward on the same states."""

import time
from pathlib import Path

import mujoco
import numpy as np
from harness import Result, paired

import simhealth
from support import demos
from support.daemon import Daemon


def humanoid_states(episodes, states):
    """Under random controls its limbs move fast and near each other, which the sweep pays for."""
    import gymnasium

    model = gymnasium.make("Humanoid-v5").unwrapped.model
    random, data = np.random.default_rng(0), mujoco.MjData(model)
    qpos, qvel = np.zeros((episodes, states, model.nq)), np.zeros((episodes, states, model.nv))
    for episode in range(episodes):
        mujoco.mj_resetData(model, data)
        for state in range(states):
            data.ctrl = random.uniform(-0.4, 0.4, model.nu)
            mujoco.mj_step(model, data, round(demos.DT_S / model.opt.timestep))
            qpos[episode, state], qvel[episode, state] = data.qpos, data.qvel
    return model, qpos, qvel


def loop_cpu_s(function, model, qpos, qvel):
    data, started = mujoco.MjData(model), time.process_time()
    for episode in zip(qpos, qvel, strict=True):
        for data.qpos, data.qvel in zip(*episode, strict=True):
            function(model, data)
    return time.process_time() - started


def compare(name, daemon, model, qpos, qvel):
    def judge_cpu_s():
        started = time.process_time()
        simhealth.judge(model, qpos, qvel, dt_s=demos.DT_S, server=daemon.server)
        return time.process_time() - started

    def forward_cpu_s():
        """Less the Python loop, and a call to the bindings that does next to nothing."""
        states = (model, [np.nan_to_num(each, nan=1) for each in qpos], qvel)
        return loop_cpu_s(mujoco.mj_forward, *states) - loop_cpu_s(mujoco.mj_flex, *states)

    ratio, judge_s, forward_s = paired(judge_cpu_s, forward_cpu_s)
    each_us = 1e6 / sum(map(len, qpos))
    return Result(
        f"judge against mj_forward, {name}",
        ratio,
        at_most=2,
        detail=f"{judge_s * each_us:.1f} against {forward_s * each_us:.1f} µs a state",
    )


def measure(scratch: Path):
    model, kinds, qpos, qvel = demos.demonstrations(500, simulated=50, states=100)
    worlds = simhealth.judge(model, qpos, qvel, dt_s=demos.DT_S, server=None)
    found = [world["failure"] and world["failure"]["flag"] for world in worlds]
    wrong = sum(flag != demos.FLAGS[kind] for flag, kind in zip(found, kinds, strict=True))
    yield Result("demonstrations that were sorted wrongly, of 500", wrong, "", at_most=0)
    with Daemon(scratch) as daemon:
        yield compare("500 demonstrations", daemon, model, qpos, qvel)
        yield compare("a flailing humanoid", daemon, *humanoid_states(20, 100))
