"""JOINT_GAP, LIMIT_OVERRUN, CHATTER and BAD_CONTROL, on real MuJoCo."""

import math

import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SCENES

FLAGS = {
    "loop_gap": "JOINT_GAP",
    "limit_overrun": "LIMIT_OVERRUN",
    "servo_chatter": "CHATTER",
    "mesh_rattle": "CHATTER",
}
BAR = '<geom type="capsule" fromto="0 0 0 .1 0 0" size=".01" contype="0"/>'


def scene(name: str) -> str:
    return (SCENES / "reported" / f"{name}.xml").read_text()


def watching(model, data, **policy):
    policy = {"profile": "training", **policy}
    return simhealth.watch(model, data, policy=policy, server=None)


def after(model, data, seconds=1.0, **policy) -> dict:
    with watching(model, data, **policy) as w:
        w.step(round(seconds / model.opt.timestep))
        return w.health()


def failure_after(model, data, flag: str) -> dict:
    return after(model, data, 2.0, escalate=[flag], on_fail="freeze")["failure"]


def halves(model, data):
    mujoco.mj_step1(model, data)
    mujoco.mj_step2(model, data)


def halves_reversed(model, data):
    mujoco.mj_step2(model, data)
    mujoco.mj_step1(model, data)


@pytest.mark.parametrize("step", [mujoco.mj_step, halves, halves_reversed])
@pytest.mark.parametrize("name", FLAGS)
@pytest.mark.parametrize("twin", [False, True])
def test_steps_that_the_program_takes_are_gauged(name, twin, step, load):
    model, data = load(scene(f"{name}_fixed" if twin else name))
    mujoco.mj_forward(model, data)
    with watching(model, data) as w:
        for _ in range(round(0.8 / model.opt.timestep)):
            step(model, data)
            w.observe()
        flags = set(w.health()["seen_flags"]) - {"PEN_WARN", "PEN_FAIL"}
    assert flags == (set() if twin else {FLAGS[name]})


def test_a_gap_is_the_length_of_the_engines_residual(load):
    model, data = load(scene("loop_gap"))
    failure = failure_after(model, data, "JOINT_GAP")
    assert (failure["a"], failure["measure"]) == ("pin", "joint_gap_m")
    assert failure["amount"] == pytest.approx(np.linalg.norm(data.efc_pos[:3]), rel=0.01)


@pytest.mark.parametrize("ends", ['body1="bar" body2="post"', 'site1="eye" site2="hook"'])
def test_a_twisted_weld_reads_in_radians_whatever_its_torque_scale(ends, load):
    mount = '<body pos=".1 .2 .3" euler="20 30 40"><site name="{}" euler="50 0 0"/></body>'
    model, data = load(f"""<mujoco><option gravity="0 0 0"/><worldbody>
      <body name="post" euler="0 0 90">{mount.format("hook")}</body>
      <body name="bar" euler="0 0 90"><freejoint/>{BAR}{mount.format("eye")}</body></worldbody>
      <equality><weld {ends} torquescale=".5"/></equality></mujoco>""")
    assert after(model, data)["seen_flags"] == []
    data.xfrc_applied[model.body("bar").id, 3:] = (0, 0.01, 0)
    policy = {"escalate": ["JOINT_GAP"], "joint_gap_ratio": None, "joint_gap_rad": 0.0001}
    with watching(model, data, **policy) as w:
        assert not all(w.step() for _ in range(1000))
        failure = w.health()["failure"]
    expected_rad = 2 * math.asin(np.linalg.norm(data.efc_pos[3:]) / 0.5)
    assert failure["measure"] == "joint_gap_rad"
    assert failure["amount"] == pytest.approx(expected_rad)


def test_a_gear_ratio_does_not_magnify_a_gap(load):
    model, data = load(f"""<mujoco><worldbody>
      <body><joint name="rotor" axis="0 1 0" armature="1e-6"/>{BAR}</body>
      <body><joint name="wheel" axis="0 1 0" damping=".01"/>{BAR}</body></worldbody>
      <equality><joint joint1="rotor" joint2="wheel" polycoef="0 200 0 0 0"/></equality>
      </mujoco>""")
    model.eq_solimp[0, :2] = 0.5
    with watching(model, data) as w:
        for _ in range(400):
            data.qpos[:], data.qvel[:] = (0.5, 0), 0
            w.step()
        assert abs(data.efc_pos[0]) == pytest.approx(0.5)
        assert w.health()["seen_flags"] == []


@pytest.mark.parametrize(
    ("joint", "qpos", "measure", "amount"),
    [
        ('range="-30 30"', [-1], "limit_overrun_rad", 1 - math.radians(30)),
        ('type="slide" range="0 .04"', [0.05], "limit_overrun_m", 0.01),
        ('type="ball" range="0 30"', [-math.cos(0.5), 0, math.sin(0.5), 0], "limit_overrun_rad",
         1 - math.radians(30)),
    ],
)  # fmt: skip
@pytest.mark.parametrize("let_go_every_s", [0.2, math.inf])
def test_an_overrun_counts_only_while_it_is_held(
    joint, qpos, measure, amount, let_go_every_s, load
):
    model, data = load(f"""<mujoco><option timestep=".001"/><worldbody><body>
      <joint name="stop" solreflimit="100 1" {joint}/>{BAR}</body></worldbody></mujoco>""")
    with watching(model, data, escalate=["LIMIT_OVERRUN"]) as w:
        for _ in range(1000):
            resting = (data.time + 0.05) % let_go_every_s < 0.002
            data.qpos[:], data.qvel[:] = (model.qpos0 if resting else qpos), 0
            w.step()
        failure = w.health()["failure"]
    if let_go_every_s < math.inf:
        assert failure is None
    else:
        assert (failure["a"], failure["measure"]) == ("stop", measure)
        assert failure["amount"] == pytest.approx(amount, rel=0.01)


def test_a_free_body_that_a_controller_shakes_is_named(load):
    model, data = load("""<mujoco><worldbody>
      <body name="drone"><freejoint/><geom size=".05" mass="1"/></body></worldbody></mujoco>""")
    with watching(model, data) as w:
        for _ in range(200):
            data.xfrc_applied[1, 2] = 9.81 + np.clip(5000 * (0.001 - data.qvel[2]), -50, 50)
            w.step()
        seen = w.health()["seen"]["CHATTER"]
    assert (seen["a"], seen["measure"]) == ("drone", "shake_steps")


def test_a_vibration_that_is_observed_twice_a_period_is_no_chatter(load):
    model, data = load("""<mujoco><worldbody><body>
      <joint type="slide" stiffness="95500"/><geom size=".05" mass="1"/></body></worldbody>
      </mujoco>""")
    velocities = []
    with watching(model, data) as w:
        for _ in range(300):
            mujoco.mj_step(model, data, 5)
            velocities.append(data.qvel[0])
            w.observe()
        assert w.health()["seen_flags"] == ["DATA_GAP"]
    assert np.mean(np.diff(np.sign(velocities)) != 0) > 0.99


def test_a_joint_that_its_damping_locks_outside_its_range_is_no_overrun(load):
    model, data = load(f"""<mujoco><worldbody><body>
      <joint type="slide" range=".04 .3" damping="1e7"/>{BAR}</body></worldbody></mujoco>""")
    assert after(model, data)["seen_flags"] == []
    assert data.qpos[0] < 0.001


@pytest.mark.parametrize("scale", [0.1, 0.3, 1, 5, 50])
def test_a_hopping_contact_is_named_before_its_depth_freezes_the_world(scale, load):
    if scale == 0.1 and mujoco.mj_versionString().startswith("3."):
        pytest.skip("a known miss: on MuJoCo 3 so thin a blade freezes before it has hopped enough")
    xml = scene("mesh_rattle").replace(
        '<mesh name="blade"', f'<mesh scale="{scale} {scale} {scale}" name="blade"'
    )
    xml = xml.replace('pos=".05 .02 .012"', f'pos="0 0 {0.012 * scale}"')
    model, data = load(xml.replace('size=".4 .4 .02" pos="0 0 -.02"', 'size="9 9 1" pos="0 0 -1"'))
    world = after(model, data, profile="standard")
    assert "CHATTER" in world["seen_flags"]
    assert world["advice"][0]["code"] == "multiccd"


MOTORS = f"""<mujoco><worldbody>
  <body><joint name="a"/>{BAR}</body><body><joint name="b"/>{BAR}</body>
  </worldbody><actuator><motor name="clamped" joint="a" ctrlrange="-.01 .01"/>
  <motor name="open" joint="b"/></actuator></mujoco>"""


@pytest.mark.parametrize(
    ("controls", "actuator", "detail"),
    [
        ((math.nan, 0), "clamped", "ctrl[0] was NaN, so the engine took every control as zero"),
        ((math.inf, 0), "clamped", "ctrl[0] was inf"),
        ((0, -math.inf), "open", "ctrl[1] was -inf, so the engine took every control as zero"),
        ((1e20, 1e11), "open", "ctrl[1] was 1e+11, so the engine took every control as zero"),
    ],
)
def test_one_bad_control_is_named_until_the_reset(controls, actuator, detail, load):
    model, data = load(MOTORS)
    with watching(model, data) as w:
        for step in range(20):
            data.ctrl[:] = controls if step == 7 else (1e20, 0)
            w.step()
            assert w.health()["flags"] == (["BAD_CONTROL"] if step >= 7 else [])
        seen = w.health()["seen"]["BAD_CONTROL"]
        assert (seen["a"], seen["detail"], w.health()["status"]) == (actuator, detail, "DEGRADED")
        mujoco.mj_resetData(model, data)
        w.step(5)
        assert w.health()["seen_flags"] == []
