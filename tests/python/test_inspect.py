"""Explain and check on whichever MuJoCo is installed, described by Python alone."""

import copy
import itertools
import signal

import mujoco
import numpy as np
import pytest

from simhealth import check, explain, watch_all

RELEASE = tuple(int(part) for part in mujoco.mj_versionString().split(".")[:2])
PLATES = """<mujoco>{}
  <default><geom type="box" size=".02 .0125 .0025" margin=".0025" gap=".001"/></default>
  <worldbody><geom name="a"/><body pos="0 0 {}"><freejoint/><geom name="b"/></body></worldbody>
</mujoco>"""
SHAPES = ["sphere", "capsule", "ellipsoid", "cylinder", "box"]
RIGID_PAIR = """<mujoco>{}<worldbody>
  <geom name="a" type="plane" size="1 1 .1"/><body><geom name="b" size=".1"/></body>
  <body pos="0 0 3"><freejoint/><geom size=".1"/></body>
</worldbody><contact><pair geom1="a" geom2="b"/></contact></mujoco>"""
ARM = """<mujoco>{}<worldbody><geom name="base" type="box" size=".1 .1 .05"/>
  <body pos="0 0 .045"><joint {}/>
    <geom name="link" type="cylinder" size=".03 .05" pos="0 0 .05"/></body>
</worldbody></mujoco>"""


@pytest.mark.parametrize("option", ["", '<option><flag nativeccd="disable"/></option>'])
def test_the_bands_are_the_installed_releases(load, option):
    expected = ["outside", "inactive", "active", "active"]
    if RELEASE < (3, 5):
        expected = ["outside", "outside", "outside", "active"]
    elif RELEASE < (3, 9):
        expected = ["outside", "outside", "inactive", "active"]
    outcomes = {"outside": "none", "inactive": "record", "active": "active"}
    for apart_m, band in zip([0.009, 0.006, 0.004, 0.001], expected, strict=True):
        found = explain(*load(PLATES.format(option, 0.005 + apart_m)), "a", "b")
        assert found["engine"] == f"mujoco {mujoco.mj_versionString()}"
        assert found["distance_m"] == pytest.approx(apart_m)
        assert found["band"] == band
        assert found["predicted"] == found["outcome"] == outcomes[band]
        assert (found["normal_force_n"] > 0) == (band == "active")


def test_the_prediction_is_what_mj_forward_does(load):
    random = np.random.default_rng(0)
    seen = set()
    for first, second, _ in itertools.product(SHAPES, SHAPES, range(8)):
        model, data = load(f"""<mujoco><default><geom size=".03 .02 .04"/></default><worldbody>
          <geom name="a" type="{first}" margin="{random.uniform(0, 0.01)}"/>
          <body pos="{random.uniform(0.04, 0.09)} 0 0" euler="0 {random.uniform(0, 90)} 20">
            <freejoint/><geom name="b" type="{second}" margin=".01" gap=".008"
              contype="{random.choice([1, 1, 1, 2])}" conaffinity="2"/></body>
        </worldbody></mujoco>""")
        found = explain(model, data, "a", "b")
        mujoco.mj_forward(model, data)
        active = np.count_nonzero(data.contact.efc_address >= 0)
        assert (found["contacts"], found["active_contacts"]) == (data.ncon, active)
        assert found["predicted"] == found["outcome"]
        seen.add((found["outcome"], found["blocked_by"]))
    assert seen == {("none", None), ("record", None), ("active", None), ("none", "body_masks")}


def test_a_fatal_error_is_an_outcome(load):
    model, data = load(RIGID_PAIR.format('<option><flag island="enable"/></option>'))
    found = explain(model, data, "a", "b")
    assert found["predicted"] == found["outcome"] == ("fatal" if RELEASE < (3, 15) else "record")


def test_a_rigid_pair_is_predicted_with_the_releases_default_for_islands(load):
    found = explain(*load(RIGID_PAIR.format("")), "a", "b")
    assert found["predicted"] == found["outcome"]


def test_the_callers_model_data_and_contact_filter_are_left_alone(load):
    model, data = load(PLATES.format('<option><flag nativeccd="disable"/></option>', 0.004))
    mujoco.mj_step(model, data)
    before, flags = copy.copy(data), model.opt.disableflags

    def refuse(*_):
        return 1

    mujoco.set_mjcb_contactfilter(refuse)
    try:
        found = explain(model, data, "a", "b", at=0.002)
        check(model, 0.1)
        assert mujoco.get_mjcb_contactfilter() is refuse
    finally:
        mujoco.set_mjcb_contactfilter(None)
    assert (found["t_s"], found["outcome"], found["agrees"]) == (0.004, "none", False)
    assert (data.time, data.ncon, model.opt.disableflags) == (before.time, before.ncon, flags)
    assert np.array_equal(data.qpos, before.qpos)
    assert np.array_equal(data.geom_xpos, before.geom_xpos)


def test_an_exception_in_a_callback_reaches_the_caller(load):
    def control(*_):
        raise ZeroDivisionError

    model, data = load(PLATES.format("", 0.004))
    mujoco.set_mjcb_control(control)
    try:
        with pytest.raises(ZeroDivisionError):
            explain(model, data, "a", "b")
        with pytest.raises(ZeroDivisionError):
            check(model, 0.1)
    finally:
        mujoco.set_mjcb_control(None)
    assert explain(model, data, "a", "b")["outcome"] == "active"


def test_bad_input_is_refused_with_its_cause(load):
    model, data = load("gap_phantom")
    with pytest.raises(ValueError, match='did you mean "hover"'):
        explain(model, data, "hovr", "floor")
    with pytest.raises(ValueError, match="not a MuJoCo release"):
        explain(model, data, "hover", "floor", as_version="new")
    with pytest.raises(ValueError, match="made for another model"):
        explain(model, load("arena_overflow")[1], "hover", "floor")
    with pytest.raises(TypeError, match="MjData"):
        explain(model, None, "hover", "floor")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("mask_fallthrough", ["cannot_collide parcel floor"]),
        ("pair_beats_exclude", ["pair_overrides_exclude paired shelf"]),
        ("concave_hull", ["concave_mesh ball trough"]),
        ("gap_phantom", ["inactive_contact hover floor"] if RELEASE >= (3, 9) else []),
        (ARM.format("", 'axis="0 0 1"'), ["permanent_overlap link base"]),
        pytest.param(
            ARM.format('<option><flag sleep="enable"/></option>', 'axis="0 0 1"'),
            ["permanent_overlap link base"],
            marks=pytest.mark.skipif(RELEASE < (3, 4), reason="nothing sleeps before MuJoCo 3.4"),
        ),
        (ARM.format("", 'type="slide" axis="1 0 0"'), []),
        ("hidden_autoreset", []),
        ("arena_overflow", []),
    ],
)
def test_findings(load, source, expected):
    found = check(load(source)[0])["findings"]
    assert [f"{each['code']} {each['a']} {each['b']}" for each in found] == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seconds": float("nan")}, "seconds must be a number, 0 or more"),
        ({"noise": -1}, "noise must be"),
        ({"worlds": 0}, "worlds must be from 1"),
        ({"seed": -1}, "seed must be from 0"),
        ({"keyframe": "away"}, 'no keyframe "away"'),
        ({"profile": "lax"}, "lax"),
        ({"policy": {"warn_mm": 2}}, "warn_mm"),
    ],
)
def test_check_refuses_a_bad_option_by_name(load, options, cause):
    with pytest.raises(ValueError, match=cause):
        check(load("gap_phantom")[0], **options)


def test_check_takes_only_a_model():
    with pytest.raises(TypeError, match="MjModel"):
        check("scene.xml")


def test_check_sees_edits_in_memory_and_leaves_the_model_as_it_was(load):
    def saved():
        mjb = np.empty(mujoco.mj_sizeModel(model), np.uint8)
        mujoco.mj_saveModel(model, None, mjb)
        return mjb.tobytes()

    model, _ = load("spawn_overlap")
    before = saved()
    assert check(model, seconds=0.1, worlds=2, noise=0.1)["status"] == "INVALID"
    assert saved() == before
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    assert check(model, seconds=0.1)["status"] == "OK"


def test_check_warns_of_a_policy_that_matches_nothing(load):
    with pytest.warns(RuntimeWarning, match="typo"):
        check(load("gap_phantom")[0], 0, policy={"overrides": [{"parts": ["typo"], "warn_m": 0.1}]})


def test_a_signal_stops_check(load):
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model, _ = load("gap_phantom")
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            check(model, seconds=1e9)
    finally:
        signal.signal(signal.SIGVTALRM, usual)


def test_their_steps_are_not_taken_for_the_programs_own(load, daemon):
    model, data = load("gap_phantom")
    expected = check(model, 0.1), explain(model, data, "hover", "floor", at=0.1)
    with watch_all(server=daemon.server):
        assert (check(model, 0.1), explain(model, data, "hover", "floor", at=0.1)) == expected
    assert daemon.get("/v1/runs")["runs"] == []
