"""What is and is not a crossing, where the answer needs a driver or a particular release."""

from pathlib import Path

import mujoco
import pytest

import simhealth

SCENES = Path(__file__).parents[1] / "scenes/reported"
SPREADS_CONTACTS = tuple(map(int, mujoco.__version__.split(".")[:2])) >= (4, 1)


def load(name):
    model = mujoco.MjModel.from_xml_path(str(SCENES / f"{name}.xml"))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    return model, data


def watch(model, data, **policy):
    return simhealth.watch(model, data, server=None, policy={"on_fail": "record", **policy})


def after(steps, model, data, **policy):
    with watch(model, data, **policy) as watcher:
        watcher.step(steps)
        return watcher.health()


def advice_codes(world):
    return [entry["code"] for entry in world["advice"]]


@pytest.mark.parametrize("speed_m_s", [0, 5, 40])
@pytest.mark.parametrize("profile", ["standard", "training"])
def test_a_pass_through_stale_bounds_is_advised_to_compile_again(profile, speed_m_s):
    model, data = load("stale_bounds")
    model.geom("platform").size[0] = 0.4
    data.qvel[2] = -speed_m_s
    world = after(120, model, data, profile=profile)
    assert world["problem"].startswith("ball passed through platform")
    assert advice_codes(world) == ["recompile_model"]


def test_a_geom_that_is_enlarged_in_mid_episode_is_followed():
    model, data = load("stale_bounds")
    data.qpos[2] += 0.1
    with watch(model, data) as watcher:
        watcher.step(10)
        model.geom("platform").size[0] = 0.4
        watcher.step(200)
        assert watcher.health()["failure"]["flag"] == "TUNNEL"


def test_a_platform_that_was_compiled_at_its_size_is_quiet():
    model, data = load("stale_bounds_fixed")
    model.geom("platform").size[0] = 0.4
    assert after(500, model, data)["seen_flags"] == []


@pytest.mark.parametrize("how", ["masks", "callback"])
def test_stale_bounds_do_not_count_for_a_pair_that_is_filtered(how):
    model, data = load("stale_bounds")
    model.geom("platform").size[0] = 0.4
    if how == "masks":
        model.geom("platform").contype[0] = model.geom("platform").conaffinity[0] = 2
    else:
        mujoco.set_mjcb_contactfilter(lambda *_: 1)
    try:
        assert after(120, model, data)["seen_flags"] == []
    finally:
        mujoco.set_mjcb_contactfilter(None)
    assert data.qpos[2] < 0.2


@pytest.mark.parametrize("allowed", [True, False])
def test_a_contact_filter_replaces_the_masks(allowed):
    model = mujoco.MjModel.from_xml_string("""<mujoco><option gravity="0 0 0"/><worldbody>
        <geom type="box" size=".005 1 1"/>
        <body pos="-.5 0 0"><freejoint/><geom size=".01" contype="2" conaffinity="2"/>
          <geom size=".001" pos="0 0 3" mass="1e-9"/></body></worldbody></mujoco>""")
    data = mujoco.MjData(model)
    data.qvel[0] = 70
    mujoco.set_mjcb_contactfilter((lambda *_: 0) if allowed else None)
    try:
        assert after(8, model, data)["seen_flags"] == ["TUNNEL"] * allowed
    finally:
        mujoco.set_mjcb_contactfilter(None)


def masked_wall():
    model = mujoco.MjModel.from_xml_string("""<mujoco><option gravity="0 0 0"/>
        <default><geom conaffinity="0"/></default><worldbody><geom type="box" size=".005 1 1"/>
        <body pos="-.5 0 0"><freejoint/><geom size=".01"/></body></worldbody></mujoco>""")
    return model, mujoco.MjData(model)


@pytest.mark.parametrize("calls", [[4], [1, 3], [2, 2], [1, 1, 1, 1]])
@pytest.mark.parametrize("after_edit", [1, 3])
@pytest.mark.parametrize("affinity", [0, 1])
def test_masks_that_are_set_just_before_a_pass_count_for_it(affinity, after_edit, calls):
    model, data = masked_wall()
    data.qvel[0] = 70
    with watch(model, data) as watcher:
        for steps in calls:
            watcher.step(steps)
        # The next frame is the first to show the ball behind the wall.
        model.geom_conaffinity[0] = affinity
        watcher.step(after_edit)
        assert watcher.health()["seen_flags"] == ["TUNNEL"] * affinity


@pytest.mark.parametrize("steps", [1, 2, 10])
def test_a_teleport_just_after_masks_are_set_is_no_pass(steps):
    model, data = masked_wall()
    data.qpos[0], data.qvel[0] = -0.3, 5
    with watch(model, data) as watcher:
        for _ in range(20 // steps):
            watcher.step(steps)
        model.geom_conaffinity[0] = model.body_conaffinity[0] = 1
        data.qpos[0] = 0.05
        watcher.step()
        assert watcher.health()["seen_flags"] == []


def test_a_pass_through_cloth_only_warns_where_cloth_cannot_fail():
    world = after(300, *load("cloth_poke"), flex_fails=False)
    assert (world["worst_status"], world["seen_flags"]) == ("DEGRADED", ["PEN_WARN"])
    # The pad's diameter and the cloth's, which no contact of the engine's reaches.
    assert world["peak_penetration_m"] == pytest.approx(0.017)


def test_a_part_that_is_put_down_behind_a_cloth_has_not_gone_through():
    model, data = load("cloth_poke")
    data.ctrl[0] = 0
    with watch(model, data) as watcher:
        watcher.step(5)
        data.joint("finger").qpos[0] = data.ctrl[0] = 0.1
        watcher.step(20)
        assert watcher.health()["seen_flags"] == []


@pytest.mark.parametrize("profile", ["standard", "training"])
def test_contacts_dropped_on_a_fine_heightfield_are_advised_to_coarsen_it(profile):
    world = after(150, *load("dense_hfield"), profile=profile)
    if SPREADS_CONTACTS:
        assert world["seen_flags"] == []
    else:
        assert world["seen"]["OVERFLOW"]["a"] == "foot"
        assert advice_codes(world)[0] == "coarser_heightfield"
        assert "stiffer_contact" not in advice_codes(world)


def test_a_coarse_heightfield_is_quiet():
    assert after(500, *load("dense_hfield_fixed"))["seen_flags"] == []


@pytest.mark.parametrize(
    ("radius_m", "thin", "aside_m", "speed_m_s", "solref_s", "depth_m", "crossed"),
    [
        pytest.param(0.023, ".01 .05", 0.0164, 5, 0.04, 0.0148, False, id="a foot round a calf"),
        pytest.param(0.015, ".0028 .004", 0.0049, 2.5, 0.01, 0.0074, False, id="round a tail"),
        pytest.param(0.023, ".01 .05", 0.0075, 5, 0.04, 0.0234, True, id="a foot through a calf"),
    ],
)
def test_a_glancing_blow_is_no_crossing_though_it_takes_in_a_thin_geoms_middle(
    radius_m, thin, aside_m, speed_m_s, solref_s, depth_m, crossed
):
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><option gravity="0 0 0" timestep=".001"/>
        <default><geom solref="{solref_s} 1" condim="1"/></default><worldbody>
        <geom type="capsule" size="{thin}"/>
        <body pos="-.04 {aside_m} 0"><freejoint/><geom size="{radius_m}"/></body>
        </worldbody></mujoco>""")
    data = mujoco.MjData(model)
    data.qvel[0] = speed_m_s
    world = after(80, model, data, profile="training")
    assert data.qpos[0] > radius_m
    assert world["peak_penetration_m"] == pytest.approx(depth_m, abs=0.0005)
    assert ("TUNNEL" in world["seen_flags"]) == crossed
