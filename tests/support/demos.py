"""Demonstrations of an arm that pushes a cube on a table, saved at 20 Hz, and faults to plant."""

import mujoco
import numpy as np

DT_S = 0.05
XML = """<mujoco><option integrator="implicitfast"/>
<default><position kp="60" kv="8"/><joint armature=".05"/></default>
<worldbody>
  <geom name="floor" type="plane" size="2 2 1" pos="0 0 -.7"/>
  <geom name="table" type="box" size=".6 .6 .025" pos="0 0 -.025"/>
  <body name="upper" pos="-.3 0 .03"><joint name="shoulder" range="-100 100"/>
    <geom name="upper" type="capsule" fromto="0 0 0 .2 0 0" size=".015"/>
    <body name="lower" pos=".2 0 0"><joint name="elbow" range="-120 120"/>
      <geom name="lower" type="capsule" fromto="0 0 0 .2 0 0" size=".015"/></body></body>
  <body name="cube" pos=".02 .1 .02"><freejoint/>
    <geom name="cube" type="box" size=".02 .02 .02"/></body>
</worldbody>
<actuator><position joint="shoulder"/><position joint="elbow"/></actuator></mujoco>"""
CUBE_Z = 4
# What each kind of demonstration must be found to have.
FLAGS = {"good": None, "sunk": "PEN_FAIL", "through": "TUNNEL", "nan": "DIVERGED"}


def record(model, random, states):
    """qpos and qvel, of a real simulation."""
    data = mujoco.MjData(model)
    data.qpos[2:4] += random.uniform(-0.02, 0.02, 2)
    reach, pace = random.uniform(0.3, 0.7, 2), random.uniform(1, 3, 2)
    qpos, qvel = [], []
    for _ in range(states):
        data.ctrl = reach * np.sin(pace * data.time)
        mujoco.mj_step(model, data, round(DT_S / model.opt.timestep))
        qpos.append(data.qpos.copy())
        qvel.append(data.qvel.copy())
    return np.array(qpos), np.array(qvel)


def plant(kind, qpos, random):
    qpos = qpos.copy()
    start = random.integers(1, len(qpos) - 5)
    if kind == "sunk":
        qpos[start : start + 4, CUBE_Z] -= random.uniform(0.025, 0.035)
    elif kind == "through":
        qpos[start:, CUBE_Z] = -random.uniform(0.08, 0.5)
    elif kind == "nan":
        qpos[start:, random.integers(qpos.shape[1])] = np.nan
    return qpos


def demonstrations(count, simulated, states=60):
    """The model, each one's kind, and their qpos and qvel. They are cut from `simulated` runs."""
    model, random = mujoco.MjModel.from_xml_string(XML), np.random.default_rng(0)
    runs = [record(model, random, states) for _ in range(simulated)]
    kinds = random.choice(list(FLAGS), count, p=[0.7, 0.1, 0.1, 0.1]).tolist()
    qpos, qvel = [], []
    for index, kind in enumerate(kinds):
        cut = slice(random.integers(states // 4), random.integers(states * 3 // 4, states))
        qpos.append(plant(kind, runs[index % simulated][0][cut], random))
        qvel.append(runs[index % simulated][1][cut])
    return model, kinds, qpos, qvel
