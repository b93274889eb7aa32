"""Robots under noisy actions, as early in training. The G1 and the Go1 are mjlab's."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

DECIMATION = 4
EPISODE_STEPS = 4000
TILE_M = 0.4
RELIEF_M = 0.05
ROOM = {"flat": {"nconmax": 32, "njmax": 192}, "rough": {"nconmax": 96, "njmax": 384}}


@dataclass(frozen=True)
class Robot:
    package: str
    path: str
    height_m: float
    angles: dict[str, float]
    # Of each joint's servo. A robot without them keeps its own motors.
    stiffness: float = 0
    armature: float = 0
    noise: float = 0.25


ROBOTS = {
    "humanoid": Robot("mujoco_warp", "test_data/humanoid/humanoid.xml", 1.285, {}, noise=0.4),
    "G1": Robot(
        "mjlab",
        "asset_zoo/robots/unitree_g1/xmls/g1.xml",
        0.76,
        {"hip_pitch": -0.312, "knee": 0.669, "ankle_pitch": -0.363, "elbow": 0.6},
        stiffness=60,
        armature=0.015,
    ),
    "Go1": Robot(
        "mjlab",
        "asset_zoo/robots/unitree_go1/xmls/go1.xml",
        0.29,
        {"thigh": 0.9, "calf": -1.8},
        stiffness=25,
        armature=0.006,
    ),
}


def _add_servos(spec, robot):
    spec.option.timestep = 0.005
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.iterations, spec.option.ls_iterations = 10, 20
    for joint in spec.joints[1:]:
        joint.armature = robot.armature
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=robot.stiffness, kv=robot.stiffness / 16)


def _add_ground(spec, ground, rng):
    """Rough ground is a heightfield where x is under 0, and uneven tiles beyond."""
    kind = mujoco.mjtGeom
    if ground == "flat":
        spec.worldbody.add_geom(name="ground", type=kind.mjGEOM_PLANE, size=[0, 0, 1])
        return
    heights = rng.random(61 * 81).tolist()
    spec.add_hfield(name="relief", nrow=81, ncol=61, size=[3, 4, RELIEF_M, 0.5], userdata=heights)
    spec.worldbody.add_geom(type=kind.mjGEOM_HFIELD, hfieldname="relief", pos=[-3, 0, 0])
    for x in np.arange(TILE_M / 2, 4, TILE_M):
        for y in np.arange(TILE_M / 2 - 2, 2, TILE_M):
            pos = [x, y, rng.uniform(0, RELIEF_M) - 0.25]
            spec.worldbody.add_geom(type=kind.mjGEOM_BOX, size=[TILE_M / 2] * 2 + [0.25], pos=pos)


class Walkers:
    """A model, and the starts and actions of its worlds."""

    def __init__(self, name, ground, seed=0):
        self.robot, self.ground, self.rng = ROBOTS[name], ground, np.random.default_rng(seed)
        folder = Path(importlib.util.find_spec(self.robot.package).origin).parent
        spec = mujoco.MjSpec.from_file(str(folder / self.robot.path))
        for geom in spec.geoms:
            if geom.type in (mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtGeom.mjGEOM_PLANE):
                spec.delete(geom)  # The meshes are only for show.
        for unused in (*spec.meshes, *spec.sensors):
            spec.delete(unused)
        if self.robot.stiffness:
            _add_servos(spec, self.robot)
        _add_ground(spec, ground, self.rng)
        self.model = spec.compile()
        self.room = ROOM[ground]
        self._pose = self.model.qpos0.copy()
        self._pose[2] = self.robot.height_m + (RELIEF_M if ground == "rough" else 0)
        for joint in range(1, self.model.njnt):
            for pattern, angle in self.robot.angles.items():
                if re.search(pattern, self.model.joint(joint).name):
                    self._pose[self.model.jnt_qposadr[joint]] = angle

    def starts(self, count):
        qpos = np.tile(self._pose, (count, 1))
        qpos[:, :2] = self.rng.uniform([-2, -0.5], [2, 0.5], (count, 2))
        return qpos

    def actions(self, count):
        middle = self._pose[7:] if self.robot.stiffness else 0
        return middle + self.rng.normal(0, self.robot.noise, (count, self.model.nu))

    def have_fallen(self, qpos):
        """By mjlab's rule, a tilt of 70 degrees, or with the trunk near the ground."""
        upright = 1 - 2 * (qpos[:, 4] ** 2 + qpos[:, 5] ** 2)
        return ~((upright > np.cos(np.radians(70))) & (qpos[:, 2] > self.robot.height_m / 3))

    def drive(self, data):
        """Gives a mujoco_warp.Data its next actions, and returns the worlds that it restarted."""
        qpos, qvel = data.qpos.numpy().copy(), data.qvel.numpy().copy()
        ended = self.have_fallen(qpos) | (self.rng.random(len(qpos)) < DECIMATION / EPISODE_STEPS)
        qpos[ended], qvel[ended] = self.starts(ended.sum()), 0
        data.qpos.assign(qpos)
        data.qvel.assign(qvel)
        data.ctrl.assign(self.actions(len(qpos)).astype(np.float32))
        return ended
