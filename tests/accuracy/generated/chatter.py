"""Joints and resting objects that may shake. The truth is a finer run, with multiccd on."""

import mujoco
import numpy as np
from accuracy.generated import links
from accuracy.generated.case import (
    FAULTY,
    HEALTHY,
    UNCLEAR,
    Case,
    Draws,
    blew_up,
    finer,
    idle,
    numbers,
    plain_steps,
)
from accuracy.generated.links import Link

STEPS = 400
FINER = 8


class Joint:
    """One link on a hinge, slide or ball, with a gear that turns or pushes it."""

    def __init__(self, draws: Draws):
        self.draws, self.step_s, self.link = draws, links.draw_step_s(draws), Link.draw(draws)
        self.type = draws.pick("hinge", "hinge", "slide", "ball")
        self.inertia, self.unit = self.link.inertia(self.type), self.link.unit(self.type)
        self.on = 'joint="joint" gear="0 0 1"' if self.type == "ball" else 'joint="joint"'
        # Enough to make a large move in 10 to 100 steps.
        self.force = self.inertia * self.unit / (self.step_s * draws.scale(7, 70)) ** 2

    def gains(self, most: float) -> tuple[float, float]:
        """Stiffness and damping. An explicit step is stable for `most` up to about 2."""
        stiffness = self.inertia * (self.draws.scale(0.02, 0.7) / self.step_s) ** 2
        return stiffness, self.inertia * self.draws.scale(most / 20, most) / self.step_s

    def case(self, kind: str, joint: str, actuator: str, driver) -> Case:
        bodies = f"""<body gravcomp="1">{self.link.geom()}
          <joint name="joint" type="{self.type}" {joint}/></body>"""
        xml = links.document(self.draws, self.step_s, bodies, f"<actuator>{actuator}</actuator>")
        return Case(kind, xml, driver, STEPS * self.step_s)


def servo(draws: Draws) -> Case:
    joint = Joint(draws)
    kp, kv = joint.gains(20)
    limit = numbers(-joint.force, joint.force)
    actuator = f'<position {joint.on} kp="{kp}" kv="{kv}" forcerange="{limit}"/>'
    target = joint.unit * draws.scale(0.001, 0.05)

    def drive(_model, data):
        data.ctrl[0] = target

    return joint.case("servo", "", actuator, drive)


def own_controller(draws: Draws) -> Case:
    """The program closes the loop itself, so no integrator can help."""
    joint = Joint(draws)
    _, kv = joint.gains(20)
    speed = joint.force / joint.inertia * joint.step_s * draws.scale(0.01, 0.3)

    def drive(_model, data):
        data.ctrl[0] = min(max(kv * (speed - data.qvel[-1]), -joint.force), joint.force)

    return joint.case("own controller", "", f"<motor {joint.on}/>", drive)


def vibration(draws: Draws) -> Case:
    """An undamped spring with 6 to 100 steps in each period."""
    joint = Joint(draws)
    rate = 2 * np.pi / (draws.scale(6, 100) * joint.step_s)
    stiffness = joint.inertia * rate**2

    def drive(_model, data):
        data.ctrl[0] = 0.1 * joint.unit * stiffness

    return joint.case("vibration", f'stiffness="{stiffness}"', f"<motor {joint.on}/>", drive)


def shaken(draws: Draws) -> Case:
    """A sound motor or servo between hard stops, under rough controls."""
    joint = Joint(draws)
    kp, kv = joint.gains(1)
    actuator, control = draws.pick(
        (f"<motor {joint.on}/>", joint.force),
        (f'<position {joint.on} kp="{kp}"/>', 0.5 * joint.unit),
    )
    kind, driver = draws.pick(
        ("bang-bang", links.bang_bang(control, joint.step_s * draws.pick(2, 3, 5, 10, 40))),
        ("random", links.at_random(draws, control, joint.step_s * draws.pick(1, 1, 2, 5))),
        ("working", links.waving(control, joint.step_s * draws.between(20, 400))),
    )
    attributes = f'damping="{kv}" range="0 {joint.unit * draws.scale(0.05, 1)}"'
    return joint.case(kind, attributes, actuator, driver)


def solid(draws: Draws, shape: str, half: np.ndarray) -> tuple[str, str]:
    """A geom's attributes, and its asset."""
    if shape == "mesh":
        corners = links.CORNERS * half
        corners[:, :2] *= np.repeat(draws.rng.uniform(0.7, 1, (4, 2)), 2, axis=0)
        return 'type="mesh" mesh="solid"', f'<mesh name="solid" vertex="{numbers(*corners)}"/>'
    if shape == "prism":
        turns = np.linspace(0, 2 * np.pi, draws.pick(3, 5, 6, 12, 32), endpoint=False)
        ring = np.column_stack([np.cos(turns), np.sin(turns), np.ones_like(turns)]) * half
        corners = numbers(*ring, *ring * (1, 1, -1))
        return 'type="mesh" mesh="solid"', f'<mesh name="solid" vertex="{corners}"/>'
    size = {"sphere": half[2:], "cylinder": half[::2]}.get(shape, half)
    return f'type="{shape}" size="{numbers(size)}"', ""


def on_table(draws: Draws, kind: str, shape: str) -> Case:
    step_s, size_m = draws.pick(0.0005, 0.001, 0.002, 0.002, 0.004, 0.005), draws.scale(0.004, 10)
    half = size_m * np.array([1, draws.between(0.3, 1), draws.between(0.1, 0.6)])
    geom, assets = solid(draws, shape, half)
    # A hopping object sinks by centimetres, whatever its size.
    top = np.array([60, 60, 1] if kind == "thrown" else [5, 5, 1]) * max(size_m, 0.1)
    table = draws.pick(*[f'type="box" size="{numbers(top)}"'] * 2, 'type="mesh" mesh="table"')
    assets += f'<mesh name="table" vertex="{numbers(*links.CORNERS * top)}"/>'
    height_m, velocity, contact = half[2], np.zeros(6), ""
    if kind == "thrown":
        velocity[[0, 4]] = np.sqrt(9.81 * size_m) * draws.between(1, 4) * np.array([1, 1 / half[2]])
    if kind == "bouncing":
        height_m += 9.81 * (step_s * draws.between(10, 100)) ** 2 / 2
        contact = f'priority="1" solref="{-((0.2 / step_s) ** 2)} 0"'
    place = numbers(draws.rng.uniform(-size_m, size_m, 2), height_m)
    bodies = f"""<geom name="table" {table} pos="0 0 {-top[2]}"/>
      <body pos="{place}" euler="0 0 {draws.between(0, 3)}"><freejoint/>
        <geom name="object" {geom} {contact} density="{draws.scale(200, 8000)}"/></body>"""
    rest = f'<asset>{assets}</asset><keyframe><key qvel="{numbers(velocity)}"/></keyframe>'
    multiccd = draws.pick("disable", "disable", "enable") if kind == "resting" else "enable"
    xml = links.document(draws, step_s, bodies, rest, f'multiccd="{multiccd}"')
    return Case(f"{kind} {shape}", xml, idle, max(STEPS * step_s, 0.5))


def resting(draws: Draws) -> Case:
    return on_table(draws, "resting", draws.pick("mesh", "mesh", "prism", "cylinder", "ellipsoid"))


def moving(draws: Draws) -> Case:
    shape = draws.pick("sphere", "ellipsoid", "box", "prism", "cylinder")
    return on_table(draws, *draws.pick(("thrown", shape), ("bouncing", "sphere")))


def generate(seed: int) -> Case:
    draws = Draws(seed)
    kinds = (*[servo, own_controller, shaken] * 2, *[resting] * 3, vibration, moving)
    return draws.pick(*kinds)(draws)


def late_velocities(model, driver, seconds: float, every: int) -> np.ndarray | None:
    """Of the run's second half, in radians or link lengths a second. None if it blew up."""
    rows = []
    for index, data in enumerate(plain_steps(model, driver, seconds), 1):
        if index % every == 0:
            rows.append(data.qvel.copy())
    types = model.jnt_type[model.dof_jntid]
    linear = (types == mujoco.mjtJoint.mjJNT_SLIDE.value) | (
        (types == mujoco.mjtJoint.mjJNT_FREE.value)
        & (np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid] < 3)
    )
    lengths_m = 2 * model.geom_rbound[model.body_geomadr[model.dof_bodyid]]
    return None if blew_up(data) else rows[len(rows) // 2 :] / np.where(linear, lengths_m, 1)


def truth(model, driver, seconds: float) -> str:
    """By roughness: the median change of a velocity in one step, late in the run.

    Faulty: four times as rough as the reference, and by 0.02 rad/s or more. A joint must also turn
    back in three steps out of four, and a free object, which rocks, in one out of ten.
    Healthy: at most twice as rough, or under 0.001 rad/s.
    """
    reference = finer(model, FINER)
    reference.opt.disableflags &= ~mujoco.mjtDisableBit.mjDSBL_MULTICCD.value
    velocities = late_velocities(model, driver, seconds, 1)
    expected = late_velocities(reference, driver, seconds, FINER)
    if velocities is None or expected is None:
        return UNCLEAR
    roughness, right = (
        np.median(np.abs(np.diff(each, axis=0)).max(axis=1)) for each in (velocities, expected)
    )
    if roughness < max(2 * right, 0.001):
        return HEALTHY
    reversals = (velocities[1:] * velocities[:-1] < 0).mean(axis=0).max()
    is_free = mujoco.mjtJoint.mjJNT_FREE.value in model.jnt_type
    if roughness > max(4 * right, 0.02) and reversals > (0.1 if is_free else 0.75):
        return FAULTY
    return UNCLEAR
