"""simhealth.fix. What it returns is judged with plain MuJoCo, never by simhealth's own flags."""

import copy
import time

import mujoco
import numpy as np
import pytest
from accuracy.generated import case, cures

import simhealth
from support.daemon import SCENES

RELEASE = tuple(int(part) for part in mujoco.mj_versionString().split(".")[:2])
AMPLE_S = 600
PEG_FIT = {"name": "dowel", "peg": ["peg"], "bore": ["wall*"], "engagement_m": 0.02}
PEG_FIT |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}


def scene(name):
    (path,) = SCENES.rglob(f"{name}.xml")
    try:
        return mujoco.MjModel.from_xml_path(str(path))
    except ValueError as error:
        pytest.skip(f"MuJoCo {mujoco.__version__} does not read {name}: {error}")


def fix(model, seconds=1, **options):
    return simhealth.fix(model, seconds, budget_s=AMPLE_S, **options)


def changed(result):
    return {(each["name"], each["attribute"]) for each in result["changes"]}


def trace(model, read, seconds=1):
    with case.no_warnings():
        return np.array([read(data) for data in case.plain_steps(model, case.idle, seconds)])


def deepest_m(model):
    return trace(model, lambda data: -data.contact.dist.min(initial=0)).max()


def late(model, read):
    values = trace(model, read)
    return values[len(values) // 2 :]


def energy_ratio(model):
    model = copy.copy(model)
    model.opt.enableflags |= int(mujoco.mjtEnableBit.mjENBL_ENERGY)
    energies = trace(model, lambda data: data.energy[1])
    return energies[-1] / energies[0]


def lean_deg(model):
    return np.degrees(np.arccos(late(model, lambda data: data.xmat[1, 8]).min()))


# For each scene: an amount that is large while the fault is there, and its bound once it is gone.
FAULTS = {
    "servo_press": (deepest_m, 0.001),
    "cabinet_shortcut": (lambda m: late(m, lambda d: d.qpos[1]).max(), 0.003),
    "tunnel_no_contact": (lambda m: trace(m, lambda d: d.qpos[0], 0.1).max(), -0.005),
    "cloth_poke": (lambda m: trace(m, lambda d: d.joint("finger").qpos[0], 0.4).max(), 0.04),
    "hidden_autoreset": (lambda m: trace(m, lambda d: case.blew_up(d)).sum(), 0),
    "arena_overflow": (lambda m: -trace(m, lambda d: d.xpos[1:, 2].min(), 0.4).min(), -0.03),
    "loop_gap": (lambda m: late(m, lambda d: np.linalg.norm(d.efc_pos[:3])).max(), 0.001),
    "limit_overrun": (lambda m: np.degrees(late(m, lambda d: d.qpos[0]).max() - 1.2), 4),
    "grasp_creep": (lambda m: np.ptp(late(m, lambda d: d.qpos[4])) / 0.5, 0.0001),
    "servo_chatter": (lambda m: late(m, lambda d: abs(d.qvel[0])).max(), 1e-4),
    "mesh_rattle": (lambda m: np.median(late(m, lambda d: abs(d.qvel).max())), 0.002),
    "spin_gain": (lambda m: abs(energy_ratio(m) - 1), 0.02),
    "solver_cutoff": (lambda m: np.ptp(late(m, lambda d: d.qfrc_constraint[2])), 10),
    "finger_in_mesh": (lambda m: late(m, lambda d: d.qpos[0]).max(), 0.02),
    "peg_side_load": (lean_deg, 1.1 * 0.575),
}
OPTIONS = {
    "tunnel_no_contact": {"seconds": 0.1},
    "cloth_poke": {"seconds": 0.4},
    "arena_overflow": {"seconds": 0.4},
    "peg_side_load": {"policy": {"fits": [PEG_FIT]}},
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_numerical_fault_is_cured(name):
    model = scene(name)
    amount, bound = FAULTS[name]

    result = fix(model, **OPTIONS.get(name, {}))

    assert result["status"] == "cured", result["summary"]
    assert amount(result["model"]) <= bound < amount(model)
    assert cures.is_same_robot(scene(name), result["model"])
    assert result["proof"]["reference_dt_s"] == result["model"].opt.timestep / 8
    assert all(each["after"] < each["before"] for each in result["measures"])
    assert min(result["cpu_s_per_s"].values()) > 0


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("arena_overflow", {(None, "memory")}),
        ("loop_gap", {("pin", "solref")}),
        ("hidden_autoreset", {(None, "integrator")}),
    ],
)
def test_the_change_is_the_least_and_the_most_local(name, changes):
    assert changed(fix(scene(name), **OPTIONS.get(name, {}))) == changes


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("spawn_overlap", "start_pose"),
        pytest.param(
            "gap_phantom",
            "inactive_contact",
            marks=pytest.mark.skipif(RELEASE < (3, 9), reason="a gap needs a margin before 3.9"),
        ),
        ("mask_fallthrough", "cannot_collide"),
        ("pair_beats_exclude", "pair_overrides_exclude"),
        ("concave_hull", "concave_mesh"),
        ("point_inertia", "implausible_inertia"),
        ("mesh_in_mm", "implausible_scale"),
        ("base_rub", "permanent_overlap"),
        ("mocap_lift", "mocap_contact"),
    ],
)
def test_a_fault_of_the_model_is_named_and_nothing_changes(name, cause):
    result = fix(scene(name))

    assert (result["status"], result["changes"], result["model"]) == ("model_fault", [], None)
    assert cause in [each["code"] for each in result["suggestions"]]


@pytest.mark.skipif(RELEASE < (4, 0), reason="an older multiccd loses a contact now and then")
def test_a_rattling_part_ends_at_rest_where_it_began():
    result = fix(scene("mesh_rattle"))

    assert changed(result) == {(None, "multiccd")}
    assert late(result["model"], lambda data: abs(data.qvel).max()).max() < 1e-6
    assert trace(result["model"], lambda data: np.hypot(*data.qpos[:2] - (0.05, 0.02)))[-1] < 1e-4


def test_a_fault_of_the_program_is_named_too():
    def grow_platform(model, _data):
        model.geom("platform").size[0] = 0.4

    def lose_control(_model, data):
        data.ctrl[0] = np.nan if data.time > 0.1 else 0

    model = scene("stale_bounds")
    grown = fix(model, controller=grow_platform)
    lost = fix(scene("servo_chatter"), controller=lose_control)

    assert grown["status"] == lost["status"] == "model_fault"
    assert "stale_bounds" in [each["code"] for each in grown["suggestions"]]
    assert [each["code"] for each in lost["suggestions"]] == ["finite_controls"]
    assert model.geom("platform").size[0] == 0.05


def test_an_integrator_that_stops_the_motion_is_refused():
    """`implicit` is cheaper than RK4 and gains no energy, but it loses most of it."""
    model = scene("spin_gain")
    damped = copy.copy(model)
    damped.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICIT
    assert simhealth.check(damped)["worlds"][0]["seen_flags"] == []
    assert energy_ratio(damped) < 0.7

    assert fix(model)["model"].opt.integrator == mujoco.mjtIntegrator.mjINT_RK4


def test_a_cure_does_not_depend_on_where_a_step_happens_to_land():
    cured = fix(scene("tunnel_no_contact"), 0.05)["model"]

    for start_m in np.linspace(-0.22, -0.18, 23):
        cured.key_qpos[0, 0] = start_m
        assert trace(cured, lambda data: data.qpos[0], 0.05).max() < -0.005


def test_several_faults_are_cured_together_and_the_rest_is_left_alone():
    finger = """<body pos="0 {0} .2"><geom fromto="0 0 0 .05 0 0" size=".008" type="capsule"/>
        <joint name="j{0}" axis="0 1 0" range="0 1.2" damping=".02" armature=".0001"/></body>"""
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><compiler angle="radian"/><worldbody>
        {"".join(finger.format(index) for index in range(3))}
        <body pos="1 0 0"><joint name="wrist" axis="0 1 0"/>
          <geom type="capsule" fromto="0 0 0 .08 0 0" size=".025" mass=".5"/></body></worldbody>
        <actuator><position joint="j0" kp="1"/><position joint="j2" kp="1"/>
          <position joint="wrist" kp="400" kv="30" forcerange="-20 20"/></actuator>
        <keyframe><key ctrl="6 5 0"/></keyframe></mujoco>""")

    result = fix(model)

    assert result["flags_before"] == ["CHATTER", "LIMIT_OVERRUN"]
    assert {name for name, _ in changed(result)} == {None, "j0", "j2"}
    assert late(result["model"], lambda data: data.qpos[:3].max()).max() < 1.3
    assert late(result["model"], lambda data: abs(data.qvel[3])).max() < 1e-4


@pytest.mark.parametrize(
    ("more", "owner"),
    [
        ('<contact><pair name="press" geom1="tip" geom2="table"/></contact>', "press"),
        ('<option><flag override="enable"/></option>', None),
    ],
)
def test_softness_is_changed_where_the_contact_takes_it_from(more, owner):
    xml = (SCENES / "servo_press.xml").read_text().replace("</mujoco>", f"{more}</mujoco>")

    result = fix(mujoco.MjModel.from_xml_string(xml))

    assert {name for name, attribute in changed(result) if "sol" in attribute} == {owner}
    assert deepest_m(result["model"]) < 0.001


SLIDER = """<mujoco><worldbody><body gravcomp="1">
        <joint name="j" type="slide"/><geom size=".05" mass="1"/></body></worldbody>
        <actuator><motor joint="j" ctrlrange="-50 50"/></actuator></mujoco>"""


def test_a_controller_closes_its_loop_at_each_step_of_each_attempt():
    model = mujoco.MjModel.from_xml_string(SLIDER)

    def hold_speed(_model, data):
        data.ctrl[0] = 1500 * (0.01 - data.qvel[0])

    lines = []
    result = fix(model, 0.5, controller=hold_speed, progress=lines.append)

    assert fix(model, 0.5)["status"] == "healthy"
    assert [(each["attribute"], each["after"]) for each in result["changes"]] == [
        ("timestep", "0.001")
    ]
    assert lines[0].startswith("Reproducing: ")
    assert model.opt.timestep == 0.002


def test_armature_is_tested_and_suggested_where_the_cure_is_dear(tmp_path):
    def hold_speed(_model, data):
        data.ctrl[0] = 6000 * (0.001 - data.qvel[0])

    (tmp_path / "slider.xml").write_text(SLIDER)

    result = fix("slider.xml", 0.3, controller=hold_speed)

    (suggestion,) = result["suggestions"]
    assert (suggestion["code"], suggestion["works"]) == ("armature", True)
    assert '+ <joint name="j" type="slide" armature="16"/>' in suggestion["diff"]
    assert (result["model"].opt.timestep, result["model"].dof_armature[0]) == (0.00025, 0)


def test_a_controllers_exception_is_the_callers():
    calls = []

    def fail_late(_model, _data):
        calls.append(None)
        if len(calls) == 700:
            raise ZeroDivisionError("in the second attempt")

    with pytest.raises(ZeroDivisionError, match="second attempt"):
        fix(scene("loop_gap"), 0.5, controller=fail_late)
    assert len(calls) == 700
    assert mujoco.get_mju_user_warning() is None


@pytest.mark.parametrize(("faster", "gain"), [(False, 1500), (True, 5)])
def test_a_controller_that_runs_out_of_actions_proves_nothing(faster, gain):
    gains = iter([gain] * 250)

    def hold_speed(_model, data):
        data.ctrl[0] = next(gains, 0) * (0.01 - data.qvel[0])

    result = fix(mujoco.MjModel.from_xml_string(SLIDER), 0.5, controller=hold_speed, faster=faster)

    assert (result["status"], result["changes"], result["model"]) == ("not_reproduced", [], None)
    assert "start afresh" in result["summary"]


@pytest.mark.parametrize("meddle", [mujoco.mj_step, lambda m, _: setattr(m.opt, "timestep", 0.1)])
def test_a_controller_may_not_do_the_stepping(meddle):
    with pytest.raises(ValueError, match="must not take steps or set the timestep"):
        fix(scene("loop_gap"), controller=meddle)


def shot_at_a_wall(dt_s=0.005, solref_s=0.02):
    return mujoco.MjModel.from_xml_string(f"""<mujoco><option timestep="{dt_s}"/>
        <default><geom solref="{solref_s} 1"/></default>
        <worldbody><geom type="plane" size="9 9 1"/><geom type="box" size=".004 1 1" pos="1 0 1"/>
        <body pos="0 0 .5"><freejoint/><geom size=".01"/></body></worldbody>
        <keyframe><key qvel="12 0 0 0 0 0"/></keyframe></mujoco>""")


def test_a_cured_wall_stops_the_ball_from_every_start():
    model = fix(shot_at_a_wall(), 0.5)["model"]

    data = mujoco.MjData(model)
    for start_m in np.linspace(0.8, 0.83, 40):
        mujoco.mj_resetDataKeyframe(model, data, 0)
        data.qpos[0] = start_m
        mujoco.mj_step(model, data, round(0.05 / model.opt.timestep))
        assert data.qpos[0] < 1


def test_a_cured_landing_never_passes_the_hard_depth():
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody><geom type="plane" size="1 1 1"/>
        <body pos="0 0 3"><freejoint/><geom size=".02" solref="-3000 -5"/></body>
        </worldbody></mujoco>""")

    assert deepest_m(fix(model)["model"]) < 0.02 < deepest_m(model)


def test_faster_keeps_a_step_that_is_already_long_for_a_contact():
    result = fix(shot_at_a_wall(0.001, 0.002), 0.3, faster=True)

    assert "FAST_CONTACT" in result["flags_before"]
    assert (None, "timestep") not in changed(result)


def test_what_no_setting_cures_gives_the_best_attempt():
    """No solref or solimp closes a weld between two bodies that cannot meet."""
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
        <body name="a"><joint type="slide" axis="1 0 0" damping="1"/><geom size=".02"/></body>
        </worldbody><equality><weld body1="a" relpose="0 0 .1 1 0 0 0"/></equality></mujoco>""")

    result = fix(model, 0.06, policy={"joint_gap_hold_s": 0.02})

    assert (result["status"], result["model"], result["proof"]) == ("not_cured", None, None)
    assert result["changes"] and result["flags_after"] == ["JOINT_GAP"]
    assert "leaves JOINT_GAP" in result["summary"]


def test_the_budget_ends_the_search():
    attempts = []

    def stall_the_search(model, data):
        if data.time == 0:
            attempts.append(model)
        if len(attempts) > 1:
            time.sleep(0.02)

    result = simhealth.fix(scene("loop_gap"), 0.5, controller=stall_the_search, budget_s=2)

    assert result["status"] == "not_cured"
    assert "in the time allowed" in result["summary"]
    with pytest.raises(TimeoutError, match="not even one run"):
        simhealth.fix(scene("loop_gap"), budget_s=0)


def test_faster_lengthens_the_step_only_while_the_model_stays_healthy():
    model = scene("loop_gap_fixed")
    model.opt.timestep, model.opt.integrator = 0.0005, mujoco.mjtIntegrator.mjINT_RK4

    result = fix(model, 0.8, faster=True)

    assert result["status"] == "faster"
    assert 0.0005 < result["model"].opt.timestep < 0.005
    assert FAULTS["loop_gap"][0](result["model"]) < 0.001
    assert fix(scene("loop_gap"), faster=True)["status"] == "not_healthy"


def test_a_path_gives_a_diff_of_its_own_text_and_a_file(tmp_path):
    result = fix(SCENES / "reported/loop_gap.xml", out=tmp_path / "new/loop.xml")

    assert result["diff"].splitlines()[0].endswith("loop_gap.xml:20")
    written = mujoco.MjModel.from_xml_path(result["out"])
    assert np.array_equal(written.eq_solref, result["model"].eq_solref)


def test_a_model_in_memory_is_written_as_mjb(tmp_path):
    result = fix(scene("mesh_rattle"), out=tmp_path / "blade.mjb")

    amount, bound = FAULTS["mesh_rattle"]
    assert amount(mujoco.MjModel.from_binary_path(result["out"])) < bound


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"seconds": -1}, ValueError, "seconds must be"),
        ({"controller": 3}, TypeError, "controller must be callable"),
        ({"keyframe": "home"}, ValueError, 'no keyframe "home"'),
        ({"profile": "lax"}, ValueError, "profile"),
        ({"out": "fixed.xml"}, ValueError, r"ends in \.mjb"),
        ({"model": "missing.xml"}, ValueError, "cannot read missing.xml"),
        ({"model": 7}, TypeError, "expected a mujoco.MjModel"),
    ],
)
def test_bad_input_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        simhealth.fix(**{"model": scene("loop_gap"), **options})
