"""Judges a sample of the worlds of a MuJoCo Playground task, which MJX steps."""

from typing import Any

import jax
import numpy as np
from mujoco_playground import dm_control_suite

import simhealth

WORLDS, SAMPLE, STEPS = 16, 4, 100

env = dm_control_suite.load("CheetahRun", config_overrides={"impl": "jax"})


def step(state: Any, key: Any) -> tuple[Any, Any]:
    actions = jax.random.uniform(key, (WORLDS, env.action_size), minval=-1, maxval=1)
    state = jax.vmap(env.step)(state, actions)
    # Only the sample's states are kept, so only those leave the device.
    return state, (state.data.qpos[:SAMPLE], state.data.qvel[:SAMPLE])


def roll_out(key: Any) -> Any:
    keys = jax.random.split(key, WORLDS + STEPS)
    return jax.lax.scan(step, jax.vmap(env.reset)(keys[:WORLDS]), keys[WORLDS:])[1]


# scan puts the steps first, and judge wants the episodes first.
qpos, qvel = (np.swapaxes(each, 0, 1) for each in jax.jit(roll_out)(jax.random.PRNGKey(0)))
worlds = simhealth.judge(env.mj_model, qpos, qvel, dt_s=env.dt, profile="training", name="cheetah")
for world in worlds:
    depth_mm = world["peak_penetration_m"] * 1000
    print(world["world"], world["worst_status"], *world["seen_flags"], f"{depth_mm:.1f} mm deep")
