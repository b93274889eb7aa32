"""Seeded shots of one solid at another in real MuJoCo, and what truly came of each.

The truth is read from where the two bodies' origins went. It shares no code with the monitor.
"""

from dataclasses import dataclass

import mujoco
import numpy as np
from accuracy import solids
from accuracy.judges import PROFILES, Judges
from accuracy.solids import direction, log_uniform, text

MOUNTS = ("fixed", "fixed", "moving", "turning", "mocap")
TRUTHS = {
    "crossing": "came out on the far side",
    "bounce": "bounced",
    "miss": "missed, by 0.1 mm or more",
    "return": "got past a wall's middle and came back",
    "unclear": "stuck, went partly through, glanced off or blew up",
}
UP = np.array([0.0, 0.0, 1.0])
# Default contacts have stopped what they can stop, and pushed it out, within this time.
SETTLE_S = 0.2


@dataclass
class Shot:
    """The target's own frame has it at the origin; `heading` and `start` are in that frame."""

    seed: int
    missile_kind: str
    target_kind: str
    mount: str
    missile: solids.Solid
    target: solids.Solid
    span: float | None  # for a wall
    speed: float
    heading: np.ndarray
    start: np.ndarray
    attitude: np.ndarray
    spin: np.ndarray
    aimed_wide: bool
    push: float  # in m/s^2 along the heading, until it is past the target's middle


@dataclass
class Outcome:
    shot: Shot
    truth: str  # a key of TRUTHS
    worlds: dict[str, dict]

    def flagged(self, profile: str) -> bool:
        return "TUNNEL" in self.worlds[profile]["seen_flags"]


def matrix(quat) -> np.ndarray:
    out = np.empty(9)
    mujoco.mju_quat2Mat(out, np.asarray(quat, float))
    return out.reshape(3, 3)


def random_quat(rng) -> np.ndarray:
    quat = rng.normal(size=4)
    return quat / np.linalg.norm(quat)


def square_to(rng, heading: np.ndarray) -> np.ndarray:
    aside = np.cross(heading, direction(rng))
    return aside / np.linalg.norm(aside)


def plan(rng, seed: int) -> Shot:
    missile_kind = rng.choice(solids.MISSILES)
    missile = solids.missile(rng, missile_kind)
    if rng.random() < 0.7:
        target_kind, span = rng.choice(solids.WALLS), rng.uniform(0.4, 1)
        target = solids.wall(rng, target_kind, span)
        tilt = np.radians(0 if rng.random() < 0.2 else rng.uniform(0, 80))
        heading = np.sin(tilt) * square_to(rng, UP) - np.cos(tilt) * UP
        aim = square_to(rng, UP) * rng.uniform(0, 0.2 * span)
        back = (target.inner + missile.outer) / np.cos(tilt)
    else:
        target_kind, span = rng.choice(solids.BLOCKS), None
        target = solids.block(rng, target_kind)
        heading = direction(rng)
        aim = square_to(rng, heading) * rng.uniform(0, 0.7 * target.inner)
        back = target.outer + missile.outer
    # A fifth are square to the target: plates face-on or edge-on, rods end-on or side-on.
    attitude = random_quat(rng)
    if rng.random() < 0.2:
        attitude = np.array([[1.0, 0, 0, 0], [0.5**0.5, 0.5**0.5, 0, 0]][rng.integers(2)])
    spin = direction(rng) * (rng.uniform(0, 100) if rng.random() < 0.3 else 0)
    aimed_wide = rng.random() < 0.15
    mount = rng.choice([m for m in MOUNTS if not (aimed_wide and m == "turning")])
    if aimed_wide:
        aside = square_to(rng, heading)
        own = missile.outer if spin.any() else missile.reach(-aside @ matrix(attitude))
        aim = aside * (target.reach(aside) + own + log_uniform(rng, 0.0001, 0.005))
        back = target.outer + missile.outer
    speed = log_uniform(rng, 5 if aimed_wide else 0.2, 50)
    push = log_uniform(rng, 100, 3000) if not aimed_wide and rng.random() < 0.1 else 0
    if speed < 2 and span:
        # Slow shots start close, which spares steps in which nothing happens.
        own = missile.outer if spin.any() else missile.reach(-UP @ matrix(attitude))
        back = (target.inner + own) / -heading[2]
    start = aim - heading * (back * 1.001 + speed * rng.uniform(0.005, 0.012))
    return Shot(
        seed, missile_kind, target_kind, mount, missile, target, span,
        speed, heading, start, attitude, spin, aimed_wide, push,
    )  # fmt: skip


def build(rng, shot: Shot):
    """The model and its start, with the whole shot turned and set moving at random."""
    dt = rng.choice([0.001, 0.002, 0.002, 0.004])
    integrator = rng.choice(["Euler", "implicitfast", "RK4"])
    mount = {"fixed": ">", "mocap": 'mocap="true">'}.get(
        shot.mount, '><freejoint/><inertial pos="0 0 0" mass="1e4" diaginertia="1e4 1e4 1e4"/>'
    )
    if shot.target_kind == "heightfield" and shot.mount in ("moving", "turning"):
        shot.mount, mount = "mocap", 'mocap="true">'
    quat, place = random_quat(rng), rng.uniform(-2, 2, 3)
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><size memory="2M"/>
        <option timestep="{dt}" integrator="{integrator}" gravity="0 0 0"/>
        <default><geom solref="{rng.choice([0.02, 0.02, 2.5 * dt])} {rng.choice([1, 1, 0.4])}"/>
        </default><asset>{shot.missile.assets}{shot.target.assets}</asset><worldbody>
        <body name="missile"><freejoint/>{shot.missile.geoms}</body>
        <body name="target" pos="{text(place)}" quat="{text(quat)}" {mount}{shot.target.geoms}
        </body></worldbody></mujoco>""")
    data, frame = mujoco.MjData(model), matrix(quat)
    drift = np.zeros(3)
    if shot.mount != "fixed":
        # Either the target does all the moving, or both do.
        drift = -frame @ shot.heading if rng.random() < 0.5 else direction(rng) * rng.random()
        drift *= shot.speed
    data.qpos[:3] = place + frame @ shot.start
    mujoco.mju_mulQuat(data.qpos[3:7], quat, shot.attitude)
    data.qvel[:6] = *(drift + frame @ shot.heading * shot.speed), *shot.spin
    if model.nv > 6:
        turn = direction(rng) * min(shot.speed / 2, 10) if shot.mount == "turning" else np.zeros(3)
        data.qvel[6:] = *drift, *turn
    if shot.mount == "mocap" and integrator == "RK4":
        # RK4's poses are those of a step's end, so the wall is led by one step to keep the aim.
        data.mocap_pos[0] += drift * dt
    return model, data, drift


def is_behind_wall(shot: Shot, data) -> bool:
    """Whether the whole missile is clear of the wall, on its far side."""
    up = data.xmat[2].reshape(3, 3) @ UP
    top = (data.xpos[1] - data.xpos[2]) @ up + shot.missile.reach(up @ data.xmat[1].reshape(3, 3))
    return top < -shot.target.reach(-UP)


def fly(shot: Shot, model, data, drift, judges) -> tuple[np.ndarray, bool]:
    """The missile's origin, and then its geoms', in the target's frame at each step.

    Also whether it was ever behind a wall, from where RK4's inner stages can throw it back.
    """
    dt, path, was_behind = model.opt.timestep, [], False
    target_pos, target_mat = data.xpos[2], data.xmat[2].reshape(3, 3)
    origins = (data.xpos[1:2], data.geom_xpos[model.body_geomadr[1] :][: model.body_geomnum[1]])
    axis = shot.heading if shot.span is None else -UP
    clear = shot.missile.outer + (shot.target.inner if shot.span else shot.target.outer)
    start_side = shot.start @ axis
    for _ in range(
        int((min(-start_side / (shot.speed * shot.heading @ axis), 0.5) + SETTLE_S) / dt)
    ):
        judges.step()
        path.append((np.concatenate(origins) - target_pos) @ target_mat)
        side = path[-1][0] @ axis
        was_behind = was_behind or bool(shot.span and side > 0 and is_behind_wall(shot, data))
        if shot.mount == "mocap":
            data.mocap_pos[0] += drift * dt
        if shot.push:
            force = model.body_mass[1] * shot.push * (side < 0 and data.time < 0.1)
            data.xfrc_applied[1, :3] = target_mat @ shot.heading * force
        if side > 1.01 * clear or side < 1.01 * start_side:
            break
    return np.array(path), was_behind


def truth_at_wall(shot: Shot, paths: np.ndarray, was_behind: bool) -> str:
    path = paths[:, 0]
    heights, aside = paths[..., 2], np.linalg.norm(path[:, :2], axis=1)
    near_wall = np.abs(path[:, 2]) < shot.missile.outer + shot.target.inner
    if (aside[near_wall] > shot.span - shot.missile.outer).any():
        return "unclear"  # at the rim
    if was_behind or path[-1, 2] < 0:
        return "crossing"
    if heights.min() >= 0:
        return "bounce"
    # Of several geoms, one may have gone right through before the others pulled it back.
    return "unclear" if heights.shape[1] > 2 else "return"


def truth_at_block(shot: Shot, path: np.ndarray) -> str:
    """A crossing goes through the ball inside the block, and on within 45 degrees of its line."""
    along = path @ shot.heading
    if along.max() < 0:
        return "bounce"
    after = np.argmax(along >= 0)
    step = path[after] - path[after - 1]
    through = path[after] - step * along[after] / (step @ shot.heading)
    gone = np.linalg.norm(path[after:], axis=1) > shot.target.inner + shot.missile.inner
    way_out = path[after + np.argmax(gone)] - through if gone.any() else step
    straight = way_out @ shot.heading > np.linalg.norm(way_out) * np.cos(np.pi / 4)
    return "crossing" if np.linalg.norm(through) < shot.target.inner and straight else "unclear"


def tell_truth(shot: Shot, paths: np.ndarray, was_behind: bool, spoilt: bool) -> str:
    if shot.aimed_wide:
        return "miss"
    if spoilt:
        return "unclear"
    if shot.span:
        return truth_at_wall(shot, paths, was_behind)
    return truth_at_block(shot, paths[:, 0])


def shoot(seed: int, profiles=PROFILES) -> Outcome:
    rng = np.random.default_rng(seed)
    shot = plan(rng, seed)
    model, data, drift = build(rng, shot)
    with Judges(model, data, profiles) as judges:
        path, was_behind = fly(shot, model, data, drift, judges)
        worlds = judges.end_episode()
    stuck = (data.contact.dist < -min(shot.missile.inner, shot.target.inner) / 2).any()
    blew_up = data.warning.number.any()
    return Outcome(shot, tell_truth(shot, path, was_behind, stuck or blew_up), worlds)
