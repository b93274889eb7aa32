"""An episode that an escalated flag fails is frozen there, and its failure recurs in a replay."""

import subprocess

import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SIMHEALTH

SCENES = {
    "loop_gap": "JOINT_GAP",
    "limit_overrun": "LIMIT_OVERRUN",
    "servo_chatter": "CHATTER",
    "mesh_rattle": "CHATTER",
    "grasp_creep": "CREEP",
    "spin_gain": "ENERGY_GAIN",
    "solver_cutoff": "SOLVER_CUTOFF",
    "servo_chatter_fixed": "BAD_CONTROL",
}


def run_to_failure(model, data, daemon, flag, calm_steps, observed, **policy):
    """Pins the start for `calm_steps`. Returns the run, its World, and each step's first qpos."""
    policy = {"profile": "training", "on_fail": "freeze", "escalate": [flag], **policy}
    start, starts = (data.qpos.copy(), data.qvel.copy()), []
    with simhealth.watch(model, data, policy=policy, server=daemon.server) as w:
        for step in range(calm_steps + 4000):
            if step <= calm_steps:
                data.qpos[:], data.qvel[:] = start
            if flag == "BAD_CONTROL" and step == calm_steps + 30:
                data.ctrl[0] = np.nan
            starts.append(data.qpos.copy())
            if observed:
                mujoco.mj_step(model, data)
            if not (w.observe() if observed else w.step()):
                break
        return w.run, w.health(), starts


def replayed(daemon, run, folder) -> dict:
    command = [SIMHEALTH, "replay", run, "--world", "0", "--out", folder]
    done = subprocess.run(command, env=daemon.env, capture_output=True, text=True)
    # With another MuJoCo, the command writes the files and leaves the stepping to Python.
    assert done.returncode == 0 or "this replay needs" in done.stderr, done.stdout + done.stderr
    return simhealth.replay(folder)


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("observed", [False, True])
def test_it_freezes_before_the_failing_step_and_recurs(name, observed, load, daemon, tmp_path):
    model, data = load(f"reported/{name}")
    run, world, starts = run_to_failure(model, data, daemon, SCENES[name], 0, observed)
    failure = world["failure"]

    assert failure["flag"] == SCENES[name]
    assert failure["t_s"] == pytest.approx((len(starts) - 1) * model.opt.timestep)
    assert np.array_equal(data.qpos, starts[-2])
    replay = replayed(daemon, run, tmp_path / "out")
    assert (replay["recurred"], replay["identical"]) == (True, True)
    assert replay["world"]["failure"] == failure


@pytest.mark.parametrize("name", SCENES)
def test_a_failure_late_in_an_episode_recurs(name, load, daemon, tmp_path):
    model, data = load(f"reported/{name}")
    calm_steps = round(3.337 / model.opt.timestep)
    run, world, _ = run_to_failure(model, data, daemon, SCENES[name], calm_steps, False)

    assert world["failure"]["flag"] == SCENES[name]
    replay = replayed(daemon, run, tmp_path / "out")
    assert replay["steps"][0]["t_s"] > 0
    assert (replay["recurred"], replay["identical"]) == (True, True)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("limit_overrun", {"overrides": [{"parts": ["knuckle"], "limit_overrun_hold_s": 3}]}),
        ("mesh_rattle", {"hop_steps": 700, "thin_part": False}),
    ],
)
def test_a_longer_hold_or_count_is_kept_whole(name, limit, load, daemon, tmp_path):
    model, data = load(f"reported/{name}")
    run, world, starts = run_to_failure(model, data, daemon, SCENES[name], 0, False, **limit)

    assert world["failure"]["flag"] == SCENES[name] and len(starts) > 700
    assert replayed(daemon, run, tmp_path / "out")["recurred"]
