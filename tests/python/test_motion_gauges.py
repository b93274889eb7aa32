"""CREEP, ENERGY_GAIN and SOLVER_CUTOFF, on real MuJoCo."""

import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SCENES

FLAGS = {"grasp_creep": "CREEP", "spin_gain": "ENERGY_GAIN", "solver_cutoff": "SOLVER_CUTOFF"}
PENDULUM = """<mujoco><option integrator="{}"/><worldbody><body name="base"><body>
<joint axis="0 1 0" stiffness=".5"/><geom size=".05" pos=".1 0 -.3"/></body></body></worldbody>
</mujoco>"""
BLOCK = """<mujoco><option cone="elliptic" gravity="{} 0 -9.81"/><worldbody>
<geom name="floor" type="plane" size="1 1 1" {}/><body pos="0 0 .02"><freejoint/>
<geom name="block" type="box" size=".05 .05 .02"/></body></worldbody></mujoco>"""
# Two stacks, so two islands, each with a heavy box on a light one.
STACKS = """<mujoco><option solver="{}" iterations="{}" cone="{}" jacobian="{}">
<flag warmstart="disable" island="{}"/></option><worldbody><geom type="plane" size="1 1 1"/>
<replicate count="2" offset="1 0 0">
<body pos="0 0 .05"><freejoint/><geom type="box" size=".1 .1 .05" mass="1"/></body>
<body pos="0 0 .15"><freejoint/><geom type="box" size=".1 .1 .05" mass="10"/></body>
</replicate></worldbody></mujoco>"""


def start(xml: str):
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    return model, data


def scene(name: str) -> str:
    return (SCENES / "reported" / f"{name}.xml").read_text()


def halves_reversed(model, data):
    mujoco.mj_step2(model, data)
    mujoco.mj_step1(model, data)


def step_and_forward(model, data):
    mujoco.mj_step(model, data)
    mujoco.mj_forward(model, data)


def seen(xml: str, step=None, driver=None, seconds=1.0, **policy) -> dict:
    """With `step`, the program takes each step and the watcher only observes it."""
    model, data = start(xml)
    with simhealth.watch(model, data, policy={"profile": "training", **policy}, server=None) as w:
        for _ in range(round(seconds / model.opt.timestep)):
            if driver:
                driver(model, data)
            if step:
                step(model, data)
                w.observe()
            else:
                w.step()
        return {flag: found for flag, found in w.health()["seen"].items() if flag in FLAGS.values()}


@pytest.mark.parametrize("step", [None, mujoco.mj_step, halves_reversed, step_and_forward])
@pytest.mark.parametrize("name", ["grasp_creep", "solver_cutoff"])
def test_forces_are_gauged_however_the_steps_are_taken(name, step):
    assert list(seen(scene(name), step)) == [FLAGS[name]]
    assert seen(scene(f"{name}_fixed"), step) == {}


@pytest.mark.parametrize("step", [None, mujoco.mj_step, halves_reversed])
def test_energy_is_gauged_however_the_steps_are_taken(step):
    assert list(seen(scene("spin_gain"), step)) == ["ENERGY_GAIN"]
    # mj_step2 takes an Euler step in place of RK4's.
    assert seen(scene("spin_gain_fixed").replace("RK4", "implicit"), step) == {}


@pytest.mark.parametrize("name", FLAGS)
def test_halves_are_gauged_under_watch_all(name):
    with simhealth.watch_all(profile="training", server=None) as w:
        model, data = start(scene(name))
        for _ in range(400):
            halves_reversed(model, data)

        assert FLAGS[name] in w.health()["seen_flags"]


def test_creep_has_the_speed_that_mujoco_shows():
    model, data = start(scene("grasp_creep"))
    mujoco.mj_step(model, data, 500)

    creep = seen(scene("grasp_creep"))["CREEP"]

    assert (creep["a"], creep["unit"]) == ("block", "m/s")
    assert creep["amount"] == pytest.approx(-data.body("block").cvel[5], rel=0.02)


def test_a_force_that_friction_should_bear_makes_creep():
    def pull(_model, data):
        data.xfrc_applied[1, 0] = 1.5

    assert list(seen(BLOCK.format(0, ""), driver=pull)) == ["CREEP"]


def test_a_block_that_the_program_keeps_moving_does_not_creep():
    def move(_model, data):
        data.qvel[0] = 0.01

    assert seen(BLOCK.format(0, ""), driver=move) == {}


@pytest.mark.skipif(
    not hasattr(mujoco.MjModel, "geom_surfacevel"), reason="this MuJoCo has no conveyors"
)
def test_a_block_carried_downhill_by_a_conveyor_does_not_creep():
    assert seen(BLOCK.format(0.1, 'surfacevel=".05 0 0 0 0 0"')) == {}


def test_a_throw_does_not_hide_a_gain_in_spin():
    thrown = scene("spin_gain").replace("0 0 0 12", "30 0 30 12").replace('gravity="0 0 0"', "")

    gains = [seen(xml)["ENERGY_GAIN"]["amount"] for xml in (thrown, scene("spin_gain"))]

    assert gains[0] == pytest.approx(gains[1], rel=1e-6)


def nudge_speed(_model, data):
    data.qvel *= 1.002


def nudge_angle(_model, data):
    data.qpos *= 1.004


def raise_base(model, _data):
    model.body("base").pos[2] += 1e-3


def tilt_base(model, data):
    model.body("base").quat = np.cos(data.time), 0, -np.sin(data.time), 0


def move_pivot(model, _data):
    model.jnt_pos[:, 2] += 1e-3


def add_mass(model, _data):
    model.body_inertia[2] *= 1.02


def stiffen(model, _data):
    model.jnt_stiffness *= 1.005


def turn_gravity(model, data):
    model.opt.gravity[:] = -20 * data.time, 0, -9.81 + 20 * data.time


@pytest.mark.parametrize("step", [None, mujoco.mj_step])
@pytest.mark.parametrize("integrator", ["Euler", "implicit", "RK4"])
@pytest.mark.parametrize(
    "driver",
    [nudge_speed, nudge_angle, raise_base, tilt_base, move_pivot, add_mass, stiffen, turn_gravity],
)
def test_energy_that_the_program_writes_in_is_no_gain(driver, integrator, step):
    assert seen(PENDULUM.format(integrator), step, driver) == {}


def test_energy_from_a_callback_is_no_gain():
    def push(_model, data):
        data.qfrc_passive[0] += 0.1 * data.qvel[0]

    model, data = start(PENDULUM.format("Euler"))
    mujoco.set_mjcb_passive(push)
    try:
        with simhealth.watch(model, data, server=None) as w:
            w.step(1000)
            flags = w.health()["seen_flags"]
    finally:
        mujoco.set_mjcb_passive(None)

    assert abs(data.qpos[0]) + abs(data.qvel[0]) > 2
    assert flags == []


@pytest.mark.parametrize("island", ["enable", "disable"])
@pytest.mark.parametrize("jacobian", ["dense", "sparse"])
@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
@pytest.mark.parametrize("solver", ["CG", "PGS"])
def test_a_solver_is_judged_by_its_error(solver, cone, jacobian, island):
    cut_off, converged = (STACKS.format(solver, cap, cone, jacobian, island) for cap in (1, 100))

    assert "SOLVER_CUTOFF" in seen(cut_off, seconds=0.4)
    assert "SOLVER_CUTOFF" not in seen(converged, seconds=0.4)


@pytest.mark.parametrize("solver", ["CG", "PGS"])
def test_a_solver_is_judged_under_rk4(solver):
    xml = STACKS.format(solver, 1, "pyramidal", "dense", "enable")

    assert "SOLVER_CUTOFF" in seen(xml.replace("<option", '<option integrator="RK4"'), seconds=0.4)


@pytest.mark.parametrize("name", ["grasp_creep", "spin_gain"])
def test_sleeping_is_no_fault(name):
    xml = scene(f"{name}_fixed").replace("RK4", "implicit")
    xml = xml.replace("<worldbody>", '<option><flag sleep="enable"/></option><worldbody>')

    assert seen(xml.replace("12 25 6", "0 0 0")) == {}
