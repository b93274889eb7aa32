"""Robots, stacks and loops under solvers with few iterations, some of which are enough.

The truth is the error in the constraint forces, against a converged Newton solver at the same
states. Forces are measured by the acceleration that they cause.
"""

import copy
import math

import mujoco
import numpy as np
from accuracy.generated import case
from accuracy.generated.case import Case, Draws, numbers

FIRST_HELD_OUT_SEED = 2_000_000
G = 9.81
WINDOW_S = 0.3
FAULTY_RATIO, HEALTHY_RATIO = 0.4, 0.1
FLOOR = '<geom type="plane" size="1 1 1"/>'


def scene(draw: Draws, world: str, more: str = "", iterations: int | None = None) -> str:
    cone = draw.pick(
        'cone="pyramidal"', 'cone="elliptic"', f'cone="elliptic" impratio="{draw.scale(10, 200)}"'
    )
    iterations = iterations or draw.pick(1, 1, 1, 2, 2, 5, 100)
    return f"""<mujoco><compiler angle="radian"/>
    <option timestep="{draw.scale(0.002, 0.006)}" integrator="{draw.pick(*case.INTEGRATORS)}" {cone}
      solver="{draw.pick("Newton", "CG", "CG", "PGS")}" jacobian="{draw.pick("dense", "sparse")}"
      iterations="{iterations}" ls_iterations="{draw.pick(4, 5, 10, 50)}">
      <flag island="{draw.pick("enable", "disable")}"
        warmstart="{draw.pick("enable", "enable", "enable", "disable")}"/></option>
    <worldbody>{world}</worldbody>{more}</mujoco>"""


def robot(draw: Draws, walks: bool = False) -> Case:
    size, mass = draw.scale(0.05, 0.6), draw.scale(0.3, 100)
    torque, count = mass * G * size, draw.pick(3, 4, 6)
    foot = draw.pick(f'size="{size / 8}"', f'type="box" size="{numbers([size / 8] * 3)}"')
    legs = "".join(
        f"""<body euler="0 0 {2 * math.pi * leg / count}"><joint name="hip{leg}" pos="{size} 0 0"
        axis="0 1 0" stiffness="{4 * torque}" damping="{torque / 8}" armature="{torque / 1000}"/>
        <geom {foot} pos="{numbers(size * draw.between(1.1, 1.3), 0, -size)}" mass="{mass / 25}"/>
        </body>"""
        for leg in range(count)
    )
    world = f"""{FLOOR}<body pos="0 0 {size * 9 / 8}"><freejoint/>
    <geom type="cylinder" size="{size} {size / 8}" mass="{mass}"/>{legs}</body>"""
    motors = "".join(f'<motor joint="hip{leg}" gear="{torque / 5}"/>' for leg in range(count))
    rate = draw.between(3, 12)

    def driver(_model, data) -> None:
        data.ctrl[:] = np.sin(rate * data.time + np.arange(count))

    xml = scene(draw, world, f"<actuator>{motors}</actuator>")
    return (
        Case("robot at work", xml, driver, 1.2)
        if walks
        else Case("standing robot", xml, seconds=1.2)
    )


def working_robot(draw: Draws) -> Case:
    return robot(draw, walks=True)


def stack(draw: Draws) -> Case:
    size, mass, ratio = draw.scale(0.02, 0.5), draw.scale(0.02, 20), draw.scale(0.5, 4)
    boxes = "".join(
        f"""<body pos="{numbers(draw.rng.normal(size=2) * size / 10, size * (level + 0.5))}">
        <freejoint/>
        <geom type="box" size="{numbers(size, size, size / 2)}" mass="{mass * ratio**level}"/>
        </body>"""
        for level in range(draw.pick(2, 3, 4))
    )
    return Case("stack", scene(draw, FLOOR + boxes), seconds=1.2)


def linkage(draw: Draws) -> Case:
    """A hanging chain whose far end is pinned, with dry friction in its joints."""
    size, mass, text = draw.scale(0.05, 0.5), draw.scale(0.05, 10), ""
    for link in range(draw.pick(4, 6)):
        turn = draw.between(0.2, 0.6) * draw.pick(-1, 1)
        text = f"""<body name="link{link}" pos="{size} 0 0" euler="0 {turn} 0"><joint axis="0 1 0"
        frictionloss="{mass * G * size * draw.pick(0, 0.1)}" armature="{mass * size**2 / 10}"
        damping="{mass * size**2}"/><geom type="capsule" size="{size / 10}" contype="0"
        fromto="0 0 0 {size} 0 0" mass="{mass * draw.scale(0.2, 5)}"/>{text}</body>"""
    pin = f'<equality><connect body1="link0" anchor="{size} 0 0"/></equality>'
    return Case("closed loop", scene(draw, text, pin), seconds=1.2)


def one_iteration(draw: Draws) -> Case:
    """A ball with one frictionless contact, which any solver gets right at once."""
    size = draw.scale(0.01, 0.5)
    world = f"""<geom type="plane" size="1 1 1" condim="1"/>
    <body pos="0 0 {size + draw.pick(0, 0.05, 0.3)}"><freejoint/>
    <geom size="{size}" mass="{draw.scale(0.01, 100)}" condim="1"/></body>"""
    return Case("one iteration", scene(draw, world, iterations=1), seconds=1.2)


KINDS = (robot, stack, working_robot, linkage, robot, stack, one_iteration)


def generate(seed: int) -> Case:
    return KINDS[seed % len(KINDS)](Draws(seed))


class Referee:
    """Solves a state twice: as the model says, and to convergence."""

    def __init__(self, model):
        self.model, self.exact, self.data = model, copy.copy(model), mujoco.MjData(model)
        options = self.exact.opt
        options.solver, options.tolerance = mujoco.mjtSolver.mjSOL_NEWTON, 1e-12
        options.iterations, options.ls_iterations = 200, 100
        self.state = np.empty(mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_INTEGRATION))

    def error_ratio(self, at) -> float:
        """That of the tree with the largest."""
        model, data, whole = self.model, self.data, mujoco.mjtState.mjSTATE_INTEGRATION
        mujoco.mj_getState(model, at, self.state, whole)
        mujoco.mj_setState(model, data, self.state, whole)
        mujoco.mj_forward(model, data)
        given = data.qfrc_constraint.copy()
        mujoco.mj_fwdConstraint(self.exact, data)
        right = data.qfrc_constraint
        forces = np.array([given - right, given, right, data.qfrc_smooth])
        accelerations = np.empty_like(forces)
        mujoco.mj_solveM(model, data, accelerations, forces)
        error, *sizes = (np.bincount(model.dof_treeid, row) for row in forces * accelerations)
        return min(1.0, math.sqrt((error / (np.max(sizes, axis=0) + 1e-30)).max()))


def truth(model, driver, seconds: float) -> str:
    referee, errors = Referee(model), []
    for count, data in enumerate(case.plain_steps(model, driver, seconds)):
        if count % 3 == 0:
            errors.append(referee.error_ratio(data))
    if case.blew_up(data):
        return case.UNCLEAR  # DIVERGED's
    samples = case.step_count(model, WINDOW_S / 3)
    worst = np.convolve(errors, np.ones(samples) / samples, "valid").max()
    if worst > FAULTY_RATIO:
        return case.FAULTY
    return case.HEALTHY if worst < HEALTHY_RATIO else case.UNCLEAR
