"""Mechanisms that are left alone, and others that something really gives energy to.

The truth is MuJoCo's own energy, set beside that of the same run under RK4 at a smaller step.
"""

import math

import mujoco
import numpy as np
from accuracy.generated import case
from accuracy.generated.case import Case, Draws, numbers

G = 9.81
FINER = 5
WINDOW_S = 0.2
FAULTY_RATIO, HEALTHY_RATIO = 0.25, 0.04


def scene(draw: Draws, world: str, qvel, more: str = "", options: str = "") -> str:
    integrator = draw.pick(*["Euler"] * 4, "implicitfast", *case.INTEGRATORS)
    return f"""<mujoco><compiler angle="radian"/>
    <option timestep="{draw.scale(0.002, 0.01)}" integrator="{integrator}" {options}/>
    <default><geom contype="0"/></default><worldbody>{world}</worldbody>{more}
    <keyframe><key qvel="{numbers(qvel)}"/></keyframe></mujoco>"""


def solid(draw: Draws, size: float, mass: float, more: str = "") -> str:
    sizes = size * np.array([1, draw.between(0.2, 0.7), draw.between(0.05, 0.2)])
    shape = draw.pick(
        f'type="box" size="{numbers(sizes)}"',
        f'type="ellipsoid" size="{numbers(sizes)}"',
        f'type="cylinder" size="{numbers(sizes[:2])}"',
        f'type="capsule" size="{numbers(sizes[2], size)}"',
    )
    return f'<geom {shape} mass="{mass}" {more}/>'


def tumbling(draw: Draws) -> Case:
    """At rest, falling or thrown."""
    geom = solid(draw, draw.scale(0.005, 2), draw.scale(0.001, 500))
    world = f"<body><freejoint/>{draw.pick(geom, f'<body>{geom}</body>')}</body>"
    throw = draw.rng.normal(size=3) * draw.pick(0, 5)
    qvel = [*throw, *draw.rng.normal(size=3) * draw.scale(5, 20)]
    gravity = f'gravity="0 0 {draw.pick(0, -G)}"'
    return Case("tumbling body", scene(draw, world, qvel, options=gravity))


def links(draw: Draws, joints: list[str], size: float, mass: float) -> str:
    text = ""
    for joint in reversed(joints):
        geom = solid(draw, size / 2, mass * draw.scale(0.3, 3), f'pos="{size / 2} 0 0"')
        turn = numbers(0, draw.between(-1, 1), 0)
        text = f'<body pos="{size} 0 0" euler="{turn}">{joint}{geom}{text}</body>'
    return text


def chain(draw: Draws) -> Case:
    size, mass = draw.scale(0.02, 2), draw.scale(0.01, 100)
    count, floats = draw.pick(2, 3, 4), draw.chance(0.4)
    joints = [f'<joint axis="{numbers(draw.rng.normal(size=3))}"/>' for _ in range(count)]
    qvel = list(draw.rng.normal(size=count) * draw.scale(2, 10))
    if floats:
        joints[0], qvel = "<freejoint/>", [0, 0, 0, *draw.rng.normal(size=2) * 4, *qvel]
    world = links(draw, joints, size, mass)
    return Case("spinning chain", scene(draw, world, qvel, options='gravity="0 0 0"'))


def pendulum(draw: Draws) -> Case:
    count = draw.pick(1, 2, 3)
    joint, dofs = draw.pick(('<joint axis="0 1 0"/>', 1), ('<joint type="ball"/>', 3))
    world = links(draw, [joint] * count, draw.scale(0.05, 2), draw.scale(0.01, 100))
    return Case("pendulum", scene(draw, world, draw.rng.normal(size=dofs * count)))


def springs(draw: Draws) -> Case:
    """A spinning body on a ball joint's spring, or hung from a tendon's."""
    size, mass, rate = draw.scale(0.02, 1), draw.scale(0.01, 100), draw.scale(2, 15)
    geom, spin = solid(draw, size, mass), draw.rng.normal(size=3) * draw.scale(3, 15)
    if draw.chance(0.5):
        joint = f'<joint type="ball" stiffness="{mass * (size * rate) ** 2 / 30}"/>'
        return Case("springs", scene(draw, f"<body>{joint}{geom}</body>", spin))
    world = f"""<site name="hook" pos="0 0 {4 * size}"/>
    <body><freejoint/>{geom}<site name="eye" pos="0 0 {size / 20}"/></body>"""
    tendon = f"""<tendon><spatial stiffness="{mass * rate**2}"><site site="hook"/><site site="eye"/>
    </spatial></tendon>"""
    return Case("springs", scene(draw, world, [0, 0, 0, *spin], tendon, 'gravity="0 0 0"'))


def vibration(draw: Draws) -> Case:
    """Up to a step of 1.8 radians, at which the energy wobbles wildly and does not grow."""
    mass, rate = draw.scale(0.01, 100), draw.scale(3, 180)
    world = f"""<body><joint type="slide" axis="0 0 1" stiffness="{mass * rate**2}"/>
    {solid(draw, draw.scale(0.01, 1), mass)}</body>"""
    return Case("vibration", scene(draw, world, [draw.scale(0.01, 3)]))


def bouncing(draw: Draws) -> Case:
    size, mass = draw.scale(0.02, 0.3), draw.scale(0.01, 20)
    solref = f"{-draw.scale(500, 4000)} {-draw.scale(1, 20)}"
    world = f"""<geom type="plane" size="1 1 1" contype="1" solref="{solref}"/>
    <body pos="0 0 {size + draw.between(0.1, 1)}"><freejoint/>
    <geom size="{size}" mass="{mass}" solref="{solref}"/></body>"""
    return Case("bouncing", scene(draw, world, draw.rng.normal(size=6)))


def hard_stop(draw: Draws) -> Case:
    joint = f'<joint axis="0 1 0" range="-.3 {draw.between(0.2, 1)}"/>'
    world = links(draw, [joint], draw.scale(0.05, 2), draw.scale(0.01, 100))
    return Case("hard stop", scene(draw, world, [draw.between(-8, 8)]))


def given_energy(draw: Draws) -> Case:
    """A swing that is pushed for a moment four times a second, in one of many ways."""
    size, mass = draw.scale(0.2, 2), draw.scale(0.01, 100)
    torque = mass * G * size
    way = draw.pick("motor", "force", "wrench", "qvel", "qpos", "model", "mocap", "wind")
    world = f"""<body mocap="true"><body><joint name="swing" axis="0 1 0" stiffness="{torque / 5}"/>
    {solid(draw, size / 5, mass, f'pos="0 0 {-size}"')}</body></body>"""

    def driver(model, data) -> None:
        step_s = model.opt.timestep
        push = float((data.time + 1e-6) % 0.25 < 0.0125 + step_s) * np.sign(data.qvel[0])
        if way == "motor":
            data.ctrl[0] = push
        elif way == "force":
            data.qfrc_applied[0] = push * torque
        elif way == "wrench":
            data.xfrc_applied[2, 4] = push * torque
        elif way == "qvel":
            data.qvel[0] *= 1 + abs(push) * 0.03
        elif way == "qpos":
            data.qpos[0] *= 1 + abs(push) * 0.03
        elif way == "model":
            model.jnt_stiffness[0] = torque * (0.2 + round(data.time * 4, 3) // 1)
        elif way == "mocap":
            data.mocap_pos[0, 2] = data.time

    wind = f'wind="{draw.between(3, 8)} 0 0" density="{mass / size**3}"' if way == "wind" else ""
    motor = f'<actuator><motor joint="swing" gear="{torque}"/></actuator>'
    xml = scene(draw, world, [draw.between(0.2, 1)], motor, wind)
    return Case("motor" if way == "motor" else "pushed by the user or the wind", xml, driver)


KINDS = (tumbling, chain, springs, given_energy, pendulum) * 2 + (
    tumbling,
    vibration,
    bouncing,
    hard_stop,
)


def generate(seed: int) -> Case:
    return KINDS[seed % len(KINDS)](Draws(seed))


def energies(model, driver, seconds: float, substeps: int) -> np.ndarray | None:
    """The total and the kinetic energy after each step, or None after a blow-up."""
    step_s, data = model.opt.timestep, case.start(model)
    # Nothing acts on what flies, so its energy is taken as seen from its centre of mass.
    flies = model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE and not model.ntendon
    flies = flies and not model.geom_contype.any()
    mass, rows = model.body_subtreemass[1], []
    model.opt.enableflags |= int(mujoco.mjtEnableBit.mjENBL_ENERGY)
    for _ in range(case.step_count(model, seconds)):
        driver(model, data)
        model.opt.timestep = step_s / substeps
        mujoco.mj_step(model, data, substeps)
        model.opt.timestep = step_s
        mujoco.mj_forward(model, data)
        potential, kinetic = data.energy
        if flies:
            mujoco.mj_subtreeVel(model, data)
            potential, kinetic = 0, kinetic - mass * math.hypot(*data.subtree_linvel[1]) ** 2 / 2
        rows.append((potential + kinetic, kinetic))
    return None if case.blew_up(data) else np.array(rows)


def truth(model, driver, seconds: float) -> str:
    exact = case.finer(model, 1)
    exact.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
    ours, theirs = energies(model, driver, seconds, 1), energies(exact, driver, seconds, FINER)
    if ours is None or theirs is None:
        return case.UNCLEAR  # DIVERGED's
    windows = np.lib.stride_tricks.sliding_window_view
    steps = case.step_count(model, WINDOW_S)
    # Energy that is lost and then gained again is gained, too.
    excess = windows(ours[:, 0] - theirs[:, 0], steps)
    lasting = excess.min(axis=1).max() / theirs[:, 1].max()
    regained = (excess.min(axis=1) - np.minimum.accumulate(excess.max(axis=1))).max()
    if lasting > FAULTY_RATIO:
        return case.FAULTY
    healthy = max(lasting, regained / theirs[:, 1].max()) < HEALTHY_RATIO
    return case.HEALTHY if healthy else case.UNCLEAR
