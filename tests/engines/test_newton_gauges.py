"""The gauges on Newton, by `observe` and by `scan` at once."""

import math

import numpy as np
import pytest

import simhealth
from support.daemon import SCENES

newton = pytest.importorskip("newton", reason="`./dev test engines` installs it and runs these")
wp = pytest.importorskip("warp")

GAUGED = {"JOINT_GAP", "LIMIT_OVERRUN", "CHATTER", "BAD_CONTROL"}
TILTED = wp.transform((0.1, 0.2, 1), wp.quat_rpy(0.3, 0.2, 0.1))


class Both:
    """Two worlds, and two watches of the same steps."""

    def __init__(self, world, dt_s=0.005):
        builder = newton.ModelBuilder()
        newton.solvers.SolverMuJoCo.register_custom_attributes(builder)
        builder.replicate(world, 2)
        self.model, self.dt_s = builder.finalize(), dt_s
        self.state, self.control = self.model.state(), self.model.control()
        newton.eval_fk(self.model, self.model.joint_q, self.model.joint_qd, self.state)
        self.contacts = newton.CollisionPipeline(self.model).contacts()
        self.observed, self.scanned = (
            simhealth.newton.watch(
                self.model, dt_s=dt_s, contacts=self.contacts, control=self.control, server=None
            )
            for _ in range(2)
        )

    def run(self, seconds, driver):
        for step in range(round(seconds / self.dt_s)):
            driver(step)
            self.observed.observe(self.state, self.contacts)
            self.scanned.scan(self.state, self.contacts)
            if step % 24 == 23:
                self.scanned.collect()
        self.scanned.collect(wait=True)
        return self

    def place(self, positions, velocities=(0, 0, 0, 0)):
        joint_q, joint_qd = (wp.array(each, dtype=float) for each in (positions, velocities))
        newton.eval_fk(self.model, joint_q, joint_qd, self.state)

    def seen(self, world):
        found = self.observed.health(world)
        assert self.scanned.health(world) == found
        seen = {flag: each for flag, each in found["seen"].items() if flag in GAUGED}
        return {flag: (each["a"], each.get("amount")) for flag, each in seen.items()}


def arm():
    builder = newton.ModelBuilder()
    links = [builder.add_link(label=name) for name in ("upper", "rod")]
    for link in links:
        builder.add_shape_capsule(link, radius=0.01, half_height=0.05)
    limits = {"limit_lower": 0.0, "parent_xform": TILTED}
    joints = [
        builder.add_joint_revolute(-1, links[0], label="elbow", limit_upper=3.0, **limits),
        builder.add_joint_prismatic(*links, label="piston", limit_upper=0.1, **limits),
    ]
    builder.add_articulation(joints)
    return builder


@pytest.mark.parametrize(
    ("positions", "named"), [((3.5, 0), ("elbow", 0.5)), ((1, -0.03), ("piston", 0.03))]
)
def test_an_overrun_is_measured_from_the_bodies_until_a_reset(positions, named):
    both = Both(arm())
    both.run(0.3, lambda _: both.place((3.2, 0.105, *positions)))
    assert both.seen(0) == {}
    assert both.seen(1) == {"LIMIT_OVERRUN": (named[0], pytest.approx(named[1], rel=1e-4))}
    both.observed.reset(1)
    both.scanned.reset(1)
    assert both.run(0.2, lambda _: None).seen(1) == {}
    assert list(both.run(0.1, lambda _: None).seen(1)) == ["LIMIT_OVERRUN"]


def test_a_joint_that_is_pulled_apart_has_a_gap():
    both = Both(arm())
    both.place((1, 0.05, 1, 0.05))
    poses = both.state.body_q.numpy().copy()
    poses[2:, 2] -= 0.01
    both.state.body_q.assign(poses)
    both.run(0.3, lambda _: None)
    assert (both.seen(0), both.seen(1)) == ({}, {"JOINT_GAP": ("elbow", pytest.approx(0.01, 1e-3))})


def test_only_the_joint_that_reverses_chatters():
    both = Both(arm())
    both.run(0.35, lambda i: both.place((1, 0, 1, 0), ((-1) ** (i // 2), 0, (-1) ** i, 0)))
    assert (both.seen(0), both.seen(1)) == ({}, {"CHATTER": ("elbow", 61)})


@pytest.mark.parametrize("name", ["joint_f", "joint_target_q"])
def test_a_bad_control_names_its_joint(name):
    both = Both(arm())
    array = getattr(both.control, name)
    both.run(
        0.05, lambda step: array.assign(np.array([0, 0, 0, math.nan if step == 3 else 0], "f"))
    )
    assert (both.seen(0), both.seen(1)) == ({}, {"BAD_CONTROL": ("piston", None)})
    assert both.scanned.health(1)["seen"]["BAD_CONTROL"]["detail"] == "a control was NaN"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flag", "dt_s", "ctrl"),
    [
        ("loop_gap", "JOINT_GAP", 0.001, 0.6),
        ("limit_overrun", "LIMIT_OVERRUN", 0.002, 6),
        ("servo_chatter", "CHATTER", 0.002, 0),
    ],
)
@pytest.mark.parametrize("twin", ["", "_fixed"])
def test_a_reported_fault_is_seen_and_its_twin_is_quiet(name, flag, dt_s, ctrl, twin):
    world = newton.ModelBuilder()
    newton.solvers.SolverMuJoCo.register_custom_attributes(world)
    world.add_mjcf(str(SCENES / "reported" / f"{name}{twin}.xml"), ctrl_direct=True)
    both = Both(world, dt_s)
    solver, after = newton.solvers.SolverMuJoCo(both.model), both.model.state()
    both.control.mujoco.ctrl.fill_(ctrl)

    def step(_):
        solver.step(both.state, after, both.control, both.contacts, dt_s)
        both.state.assign(after)

    assert list(both.run(0.6, step).seen(1)) == ([] if twin else [flag])
