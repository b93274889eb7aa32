"""The gauges and findings on MuJoCo Warp, by `observe` and by a captured `scan` at once.

Warp compiles its kernels anew for each kind of model, so the tests that `./dev test` runs all use
the stack's. `./dev engines` runs the rest too.
"""

import math

import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SCENES
from support.stack import stack_xml

mjw = pytest.importorskip("mujoco_warp", reason="`./dev test engines` installs it and runs these")
wp = pytest.importorskip("warp")

GAUGED = {"JOINT_GAP", "LIMIT_OVERRUN", "CREEP", "CHATTER", "ENERGY_GAIN", "SOLVER_CUTOFF"}
GAUGED |= {"BAD_CONTROL"}
REPORTED = {
    "loop_gap": "JOINT_GAP",
    "limit_overrun": "LIMIT_OVERRUN",
    "servo_chatter": "CHATTER",
    "mesh_rattle": "CHATTER",
    "grasp_creep": "CREEP",
    "spin_gain": "ENERGY_GAIN",
    "solver_cutoff": "SOLVER_CUTOFF",
}
BAR = '<geom type="capsule" fromto="0 0 0 .1 0 0" size=".01" contype="0" conaffinity="0"/>'


def scene(name):
    return (SCENES / "reported" / f"{name}.xml").read_text()


def start(xml):
    host = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(host)
    if host.nkey:
        mujoco.mj_resetDataKeyframe(host, data, 0)
    return host, data


class Both:
    """Two watches of the same steps. On the CPU device, an array's `numpy()` is the array."""

    def __init__(self, xml, worlds=1, **policy):
        self.host, first = start(xml)
        self.model = mjw.put_model(self.host)
        self.data = mjw.put_data(self.host, first, nworld=worlds, nconmax=32, njmax=128)
        options = {"server": None, "policy": {"profile": "training", **policy}}
        self.observed, self.scanned = (
            simhealth.warp.watch(self.host, self.model, self.data, **options) for _ in range(2)
        )
        with wp.ScopedCapture() as capture:
            mjw.step(self.model, self.data)
            self.scanned.scan()
        self.graph = capture.graph

    def write(self, name, index, value, owner=None):
        array = getattr(owner or self.data, name)
        values = array.numpy().copy()
        values[index] = value
        array.assign(values)

    def run(self, seconds, driver=None):
        for step in range(round(seconds / self.host.opt.timestep)):
            if driver:
                driver(step)
            wp.capture_launch(self.graph)
            self.observed.observe()
            if step % 24 == 23:
                self.scanned.collect()
        self.scanned.collect(wait=True)
        return self

    def reset(self, world):
        self.observed.reset(world)
        self.scanned.reset(world)

    def seen(self, world=0):
        found = self.observed.health(world)
        assert self.scanned.health(world) == found
        return {flag: seen for flag, seen in found["seen"].items() if flag in GAUGED}


def seen_on_mujoco(xml, seconds):
    with simhealth.watch(*start(xml), profile="training", server=None) as w:
        w.step(round(seconds / mujoco.MjModel.from_xml_string(xml).opt.timestep))
        return w.health()["seen"]


def test_a_stack_creeps_only_on_a_slope_and_few_steps_are_judged_for_it():
    both = Both(stack_xml(0.05, 0.5).replace("0.95 0.9977 0.0003", "0.9 0.95 0.001"), 2)
    both.write("gravity", 0, (0.8, 0, -9.81), both.model.opt)
    both.write("xfrc_applied", (0, slice(1, 3), 0), (-0.4, -0.04))
    both.run(1.0)
    assert both.seen(0) == {}
    assert both.seen(1)["CREEP"]["a"] in ("cube", "load")
    totals = both.scanned._screen.totals
    assert totals["judged_steps"] < 0.05 * totals["steps"]

    both.reset(1)
    assert both.run(0.3).seen(1) == {}


def test_a_shaken_body_is_named_and_an_ignored_flag_is_not_gauged():
    def shake(_step):
        speed = both.data.qvel.numpy()[1, 8]
        both.write("xfrc_applied", (1, 2, 2), 49 + np.clip(40000 * (0.001 - speed), -250, 250))

    xml = stack_xml(5).replace('pos="0 0 0.2"', 'pos="0 0 1"')
    both = Both(xml, 2, escalate=["CHATTER"])
    seen = both.run(0.15, shake).seen(1)["CHATTER"]
    assert (seen["a"], seen["measure"], both.seen(0)) == ("load", "shake_steps", {})
    assert both.scanned.collect().tolist() == [False, True]

    both = Both(xml, 2, ignore=["CHATTER"])
    assert both.run(0.15, shake).seen(1) == {}


def test_energy_that_the_program_writes_in_is_no_gain():
    def nudge(_step):
        both.write("qvel", (0, slice(9, 12)), both.data.qvel.numpy()[0, 9:] * 1.001)

    both = Both(stack_xml(5).replace('pos="0 0 0.2"', 'pos="0 0 9"'), 2)
    both.write("qvel", (slice(None), slice(6, 12)), (3, 0, 3, 1, 2, 3))
    both.run(0.3, nudge)
    assert both.data.qvel.numpy()[0, 9] > 1.2
    assert both.seen(0) == both.seen(1) == {}


@pytest.mark.parametrize("name", ["point_inertia", "mesh_in_mm"])
@pytest.mark.parametrize("twin", ["", "_fixed"])
def test_the_host_model_gets_the_findings_that_mujoco_gives(name, twin):
    host, data = start(scene(name + twin))
    with simhealth.watch(host, data, server=None) as classic:
        classic.step()
        expected = classic.findings
    with simhealth.warp.watch(host, mjw.put_model(host), mjw.make_data(host), server=None) as w:
        assert w.findings == expected
    assert bool(expected) == (not twin)


@pytest.mark.slow
@pytest.mark.parametrize("name", REPORTED)
def test_a_reported_fault_is_named_as_on_mujoco_and_its_twin_is_quiet(name):
    flag, xml = REPORTED[name], scene(name)
    if name == "solver_cutoff":
        # Five iterations are enough for MuJoCo Warp's solver: its robot stands still.
        enough = Both(xml).run(1.0)
        assert enough.seen() == {}
        assert abs(enough.data.qvel.numpy()).max() < 0.05
        xml = xml.replace(' iterations="5"', ' iterations="1"')
    seen, expected = Both(xml).run(1.0).seen(), seen_on_mujoco(xml, 1.0)[flag]
    assert list(seen) == [flag]
    assert [seen[flag][key] for key in ("a", "measure")] == [expected["a"], expected["measure"]]
    if flag in ("JOINT_GAP", "LIMIT_OVERRUN", "CREEP"):
        assert seen[flag]["amount"] == pytest.approx(expected["amount"], rel=0.05)
    assert Both(scene(f"{name}_fixed")).run(1.0).seen() == {}


@pytest.mark.slow
def test_an_overrun_counts_only_while_it_is_held():
    def hold(step):
        both.write("qpos", slice(None), [[2.0], [0.6 if step % 100 == 70 else 2.0]])
        both.write("qvel", slice(None), 0)

    both = Both(scene("limit_overrun"), 2)
    both.run(1.0, hold)
    assert (list(both.seen(0)), both.seen(1)) == (["LIMIT_OVERRUN"], {})


@pytest.mark.slow
@pytest.mark.parametrize(("value", "word"), [(math.inf, "inf"), (math.nan, "NaN")])
def test_one_bad_control_is_named_in_an_array_that_was_replaced(value, word):
    both = Both(scene("limit_overrun_fixed"), 2)
    both.run(0.03, lambda step: both.write("ctrl", 1, value if step == 7 else 0))
    seen = both.seen(1)["BAD_CONTROL"]
    assert (seen["a"], seen["detail"]) == ("actuator#0", f"ctrl[0] was {word}")
    assert both.seen(0) == {}

    both.data.ctrl = wp.array([[value], [0]], dtype=float)
    mjw.step(both.model, both.data)
    both.observed.observe()
    assert "BAD_CONTROL" in both.observed.health(0)["flags"]


SOFT = 'solref="0.5 1" solimp=".1 .1 .1"'
EQUALITIES = {
    "weld": f'<weld body1="bar" body2="post" torquescale=".5" {SOFT}/>',
    "weld of sites": f'<weld site1="eye" site2="hook" {SOFT}/>',
    "gear": f'<joint joint1="rotor" joint2="wheel" polycoef="0 -3 0 0 0" {SOFT}/>',
    "screw": f'<joint joint1="rotor" joint2="nut" polycoef="0 9 0 0 0" {SOFT}/>',
    "tendon": f'<tendon tendon1="belt" {SOFT}/>',
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*EQUALITIES, "slide", "ball"])
def test_each_kind_of_gap_and_overrun_has_the_amount_that_mujoco_gives(name):
    mount = '<site name="{}" pos=".1 .02 .03" euler="50 10 0"/>'
    limit = 'solreflimit="0.5 1" solimplimit=".1 .1 .1" range="0 {}"'
    xml = f"""<mujoco><option integrator="implicitfast"/><default><joint damping=".02"/></default>
      <worldbody><body name="post" euler="0 0 90">{mount.format("hook")}</body>
      <body name="bar" euler="0 0 90"><freejoint/>{BAR}{mount.format("eye")}</body>
      <body><joint name="rotor" axis="0 1 0"/>{BAR}</body>
      <body><joint name="wheel" axis="0 1 0"/>{BAR}</body>
      <body><joint name="nut" type="slide" damping="2" {limit.format(0.1) * (name == "slide")}/>
      {BAR}</body><body><joint type="ball" {limit.format(5) * (name == "ball")}/>{BAR}</body>
      </worldbody><tendon><fixed name="belt"><joint joint="rotor" coef="1"/>
      <joint joint="wheel" coef="2"/></fixed></tendon>
      <equality>{EQUALITIES.get(name, "")}</equality></mujoco>"""
    ((flag, seen),) = Both(xml).run(0.8).seen().items()
    # The device pauses once the flag is raised, so that is where the two are compared.
    expected = seen_on_mujoco(xml, seen["first_t_s"] + 0.002)[flag]
    assert (seen["a"], seen["measure"]) == (expected["a"], expected["measure"])
    assert seen["amount"] == pytest.approx(expected["amount"], rel=0.02)
