"""Seeded scenes in which solids of every kind are shot at walls, the ground and each other."""

import mujoco
import numpy as np

SOLIDS = {"sphere": 1, "capsule": 2, "ellipsoid": 3, "cylinder": 2, "box": 3, "mesh": 0}


def text(numbers):
    return " ".join(f"{number:.5g}" for number in np.ravel(numbers))


def ground_xml(rng, ground):
    if ground == "terrain":
        return '<geom type="hfield" hfield="relief" pos="0 0 -.04"/>'
    floor = f'<geom type="plane" size="0 0 1" pos="0 0 {-0.3 if ground == "tiles" else 0}"/>'
    places = [(x, y) for x in range(-2, 3) for y in range(-2, 3)] if ground == "tiles" else []
    return floor + "".join(
        f'<geom type="box" size=".2 .2 .02" pos="{x * 0.4} {y * 0.4} {rng.uniform(-0.05, -0.02)}"/>'
        for x, y in places
    )


def shooting_range(rng, ground):
    bodies = ""
    for index, (kind, sizes) in enumerate(SOLIDS.items()):
        size = f'size="{text(rng.uniform(0.008, 0.04, sizes))}"' if sizes else 'mesh="rock"'
        bodies += f"""<body pos="{index * 0.2 - 0.5} 0 .2"><freejoint/>
          <geom name="{kind}" type="{kind}" {size}/></body>"""
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <option timestep="0.004"/>
      <asset>
        <mesh name="rock" vertex="{text(rng.normal(size=(12, 3)) * [0.03, 0.02, 0.01])}"/>
        <hfield name="relief" nrow="9" ncol="12" size="1 1 .04 .03"
                elevation="{text(rng.random(108))}"/>
      </asset>
      <worldbody>
        {ground_xml(rng, ground)}
        <geom name="wall" type="box" size=".006 .4 .2" pos="0 0 .2" euler="0 5 10"/>
        <geom name="post" type="cylinder" size=".015 .2" pos=".15 .1 .2"/>
        {bodies}
      </worldbody>
    </mujoco>""")


def fire(rng, model, data):
    """Starts an episode. Most solids drift or fall, and a few fly at another or at the wall."""
    mujoco.mj_resetData(model, data)
    poses, velocities = data.qpos.reshape(-1, 7), data.qvel.reshape(-1, 6)
    poses[:, :3] = rng.uniform([-0.5, -0.4, 0.04], [0.5, 0.4, 0.35], (len(poses), 3))
    quats = rng.normal(size=(len(poses), 4))
    poses[:, 3:] = quats / np.linalg.norm(quats, axis=1, keepdims=True)
    velocities[:] = rng.normal(size=velocities.shape) * np.repeat([0.3, 3], 3)
    for shot in rng.choice(len(poses), 2, replace=False):
        targets = [
            *np.delete(poses[:, :3], shot, 0),
            [0, 0, 0.2],
            [0.15, 0.1, 0.2],
            [0.2, 0.2, -0.1],
        ]
        aim = targets[rng.integers(len(targets))] + rng.normal(size=3) * 0.01 - poses[shot, :3]
        velocities[shot, :3] = aim / np.linalg.norm(aim) * rng.choice([2, 4, 8, 16])
        velocities[shot, 3:] *= rng.choice([1, 20])


def soft_ceiling(rng):
    """Thin solids under thick ones, with contacts too soft to stop anything."""
    rock = rng.normal(size=(12, 3)) * [0.02, 0.01, 0.005]
    thin = ""
    for index, (kind, sizes) in enumerate(SOLIDS.items()):
        size = f'size="{text([0.005, 0.03, 0.015][:sizes])}"' if sizes else 'mesh="rock"'
        thin += f'<body pos="{index + 2} 0 0"><freejoint/><geom type="{kind}" {size}/></body>'
    return mujoco.MjModel.from_xml_string(f"""
    <mujoco>
      <option timestep="0.004"/>
      <default><geom solref="10 1"/></default>
      <asset><mesh name="rock" vertex="{text(rock)}"/></asset>
      <worldbody>
        <geom type="box" size=".05 .2 .015" pos="-.05 0 .015"/>
        <geom type="box" size=".05 .2 .008" pos=".05 0 .008"/>
        <geom type="capsule" size=".02" fromto=".12 -.2 .02 .12 .2 .02"/>
        {thin}
      </worldbody>
    </mujoco>""")


def toss(rng, model, data):
    """Starts an episode, in which one solid rises slowly into the ceiling, or through it."""
    mujoco.mj_resetData(model, data)
    solid = rng.integers(len(SOLIDS))
    pose, velocity = data.qpos.reshape(-1, 7)[solid], data.qvel.reshape(-1, 6)[solid]
    quat = rng.normal(size=4)
    below_m = rng.uniform(0.01, 0.04)
    pose[:] = [rng.uniform(-0.08, 0.13), 0, -below_m, *quat / np.linalg.norm(quat)]
    highest_m = rng.choice([rng.uniform(-0.008, 0), rng.uniform(0.03, 0.1)])
    velocity[:] = rng.normal(size=6) * np.repeat([0.05, 1], 3)
    velocity[2] = np.sqrt(-2 * model.opt.gravity[2] * (below_m + highest_m))
