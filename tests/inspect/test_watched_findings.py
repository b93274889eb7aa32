"""The findings that watchers look for, on seeded models and on edits made at run time."""

import os

import gymnasium
import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SCENES
from support.faulty_models import FLOOR, MAKERS

SEEDS = range(*map(int, os.environ.get("FINDING_SEEDS", "0 12").split()))


def watch(model, data):
    return simhealth.watch(model, data, server=None, profile="training")


def named(findings):
    return [(each["code"], each["a"]) for each in findings]


def load(source):
    if "<" in source:
        model = mujoco.MjModel.from_xml_string(f"<mujoco>{source}</mujoco>")
    else:
        model = mujoco.MjModel.from_xml_path(str(SCENES / "reported" / f"{source}.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    return model, data


def run_case(case):
    """Its findings, and whether plain MuJoCo shows the mistake."""
    model = mujoco.MjModel.from_xml_string(case.xml)
    data = mujoco.MjData(model)
    with watch(model, data) as watched:
        for step in range(case.steps):
            case.drive(model, data, step)
            watched.step()
    return named(watched.findings), case.is_wrong is None or case.is_wrong(model, data)


@pytest.mark.parametrize("maker", MAKERS, ids=lambda maker: maker.__name__)
def test_seeded_mistakes_are_named_and_their_twins_are_quiet(maker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown, missed, noisy = 0, [], []
    for seed in SEEDS:
        case = maker(np.random.default_rng(seed), True)
        found, is_wrong = run_case(case)
        shown += is_wrong
        if is_wrong and (maker.__name__, case.part) not in found:
            missed.append(seed)
        if found := run_case(maker(np.random.default_rng(seed), False))[0]:
            noisy.append((seed, found))
    print(f"{maker.__name__}: {shown - len(missed)} of {shown}; {len(noisy)} of {len(SEEDS)} twins")
    assert shown >= len(SEEDS) / 6
    assert (missed, noisy) == ([], [])


@pytest.mark.parametrize("twin", ["", "_fixed"])
@pytest.mark.parametrize("at_step", [0, 1, 30])
def test_a_platform_that_is_grown_at_any_time(twin, at_step):
    model, data = load(f"stale_bounds{twin}")
    with watch(model, data) as watched:
        watched.step(at_step)
        model.geom("platform").size[0] = 0.4
        watched.step(100)
    assert named(watched.findings) == ([] if twin else [("stale_bounds", "platform")])
    if not twin:
        assert "sticks 319.6 mm out of its bounding sphere" in watched.findings[0]["message"]


def test_an_edit_is_seen_at_the_first_step_of_an_episode():
    model, data = load("stale_bounds")
    with watch(model, data) as watched:
        watched.step(3)
        mujoco.mj_resetData(model, data)
        watched.reset()
        model.geom("platform").size[0] = 0.4
        watched.step()
        assert named(watched.findings) == [("stale_bounds", "platform")]


def test_check_and_explain_name_stale_bounds():
    model, data = load("stale_bounds")
    model.geom("platform").size[0] = 0.4
    assert named(simhealth.check(model)["findings"]) == [("stale_bounds", "platform")]

    data.qpos[2] = 0.33
    pair = simhealth.explain(model, data, "ball", "platform")
    assert (pair["outcome"], pair["agrees"]) == ("none", True)
    assert "bounds are stale: platform sticks 319.6 mm out" in pair["note"]
    assert pair["changes"] == [
        "Make the change in an mjSpec and recompile, or compile the geom at its largest size, and "
        "only shrink it. From MuJoCo 4.1, calling mj_setConst after the edit is enough."
    ]


SHELF = f"""<asset><mesh name="wedge" vertex="0 0 0 .2 0 0 0 .2 0 0 0 .2 .2 .2 .2"/></asset>
<worldbody>{FLOOR}
<body name="shelf" pos="0 0 1"><geom name="wedge" type="mesh" mesh="wedge" pos="2 0 0"/>
<geom name="board" type="box" size=".2 .1 .1" pos="-2 0 0"/></body>
<body name="ghost" pos="3 0 1"><geom name="ghost" size=".1" contype="0" conaffinity="0"/></body>
<body name="ball" pos="0 0 3"><freejoint/><geom name="ball" size=".05"/></body></worldbody>"""


def move_mesh(model):
    model.geom("wedge").pos[1] = 1


def thicken(model):
    model.geom("board").size[:] = 0.1, 0.2, 0.1


def shift_centre(model):
    model.body("shelf").ipos[1] += 0.5
    model.body_sameframe[:] = model.geom_sameframe[:] = 0


def give_masks(model):
    model.geom("ghost").contype = 1


@pytest.mark.parametrize(
    ("edit", "geom", "offset", "words"),
    [
        (move_mesh, "wedge", 0, "bvh_aabb"),
        (thicken, "board", 0.19, "sticks 100 mm out"),
        (shift_centre, "board", 0, "bvh_aabb"),
        (give_masks, "ghost", 0, "mask bits that its body lacks"),
    ],
)
def test_each_kind_of_bound_really_loses_a_contact(edit, geom, offset, words):
    model, data = load(SHELF)
    edit(model)
    mujoco.mj_forward(model, data)
    data.qpos[:3] = data.geom(geom).xpos + np.array([0, offset, 0])
    pair = simhealth.explain(model, data, "ball", geom)
    assert pair["distance_m"] < 0
    assert (pair["contacts"], pair["agrees"]) == (0, True)
    assert words in pair["note"]
    (finding,) = simhealth.check(model, 0.01)["findings"]
    assert finding["code"] == "stale_bounds"
    assert geom in finding["message"]


@pytest.mark.skipif(mujoco.mj_version() < 4_001_000, reason="mj_setConst leaves the bounds")
@pytest.mark.parametrize("edit", [move_mesh, thicken, shift_centre, give_masks])
def test_set_const_cures_the_bounds_for_which_it_is_advised(edit):
    model, data = load(SHELF)
    edit(model)
    (finding,) = simhealth.check(model, 0.01)["findings"]
    assert ("mj_setConst" in finding["message"]) == (edit is not give_masks)
    if edit is not give_masks:
        mujoco.mj_setConst(model, data)
        assert simhealth.check(model, 0.01)["findings"] == []


def test_edits_that_lose_no_contact_are_quiet():
    model, data = load(SHELF)
    model.geom("board").size[:] /= 2
    model.geom("ghost").size[0] = 1
    model.geom("ball").pos[0] = 1  # MuJoCo ignores this, as it lies in its body's frame
    model.body("shelf").pos[0] = 5
    with watch(model, data) as watched:
        watched.step()
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
        move_mesh(model)
        watched.step(100)
    assert watched.findings == []


@pytest.mark.parametrize("twin", ["", "_fixed"])
def test_a_hand_that_is_lifted_by_a_mocap_body(twin):
    model, data = load(f"mocap_lift{twin}")
    with watch(model, data) as watched:
        watched.step(250)
        assert watched.findings == []
        for _ in range(500):
            data.mocap_pos[0, 2] += 0.0002
            watched.step()
    assert (data.body("block").xpos[2] > 0.1) == bool(twin)
    assert named(watched.findings) == ([] if twin else [("mocap_contact", "left_pad")])


def test_a_mocap_table_that_is_placed_anew_for_each_episode_is_quiet():
    model, data = load(
        '<worldbody><body mocap="true"><geom type="box" size="1 1 .1"/></body>'
        '<body pos="0 0 .1999"><freejoint/><geom size=".1"/></body></worldbody>'
    )
    with watch(model, data) as watched:
        for episode in range(10):
            mujoco.mj_resetData(model, data)
            watched.step(2)
            data.mocap_pos[0, 0] = 0.05 * episode
            watched.step(20)
    assert watched.findings == simhealth.check(model)["findings"] == []


CUBE = " ".join(f"{x} {y} {z}" for x in (-1, 1) for y in (-1, 1) for z in (-1, 1))


def meshed(scale, world, option=""):
    asset = f'<asset><mesh name="m" scale="{scale}" vertex="{CUBE}"/></asset>'
    return f"<option {option}/>{asset}<worldbody>{world}</worldbody>"


LOOSE = '<body><freejoint/><geom name="it" type="mesh" mesh="m" {}/></body>'
FIXED = (
    '<geom name="it" type="mesh" mesh="m"/><body pos="0 0 900"><freejoint/><geom size=".1"/></body>'
)
BOB = '<body><joint/><geom type="capsule" fromto="0 0 0 1 0 0" size=".01" mass="0"/>{}</body>'
ROTOR = '<body><joint {}/><inertial pos="0 0 0" mass="1" diaginertia="1e-7 1e-7 1e-7"/>{}</body>'


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (meshed("20 20 10", LOOSE.format(""), 'gravity="0 0 -9810"'), None),
        (meshed("5 1.2 1.5", LOOSE.format('mass="30000"')), None),  # a lorry
        (meshed("6 6 6", LOOSE.format('mass="1500"')), None),  # a balloon
        (meshed("500 500 10", FIXED), None),  # terrain
        (meshed("600 400 350", FIXED), "implausible_scale"),  # a table
        (meshed("2e-4 2e-4 1e-4", LOOSE.format('mass="2"')), "implausible_scale"),
        (meshed("1 1 1", BOB.format('<geom size=".02" pos="1 0 0" mass="1"/>')), None),
        (meshed("1 1 1", ROTOR.format('armature=".1"', '<geom size=".1"/>')), None),
        (meshed("1 1 1", ROTOR.format('type="slide"', '<geom size=".1"/>')), None),
        (meshed("1 1 1", ROTOR.format("", '<geom name="it" size=".1"/>')), "implausible_inertia"),
    ],
)
def test_unusual_proportions(source, code):
    found = simhealth.check(load(source)[0], 0.01)["findings"]
    assert named(found) == ([(code, "it")] if code else [])


def test_a_model_that_is_randomised_at_each_reset_gives_one_finding_for_a_part():
    model, data = load("point_inertia_fixed")
    rng = np.random.default_rng(0)
    with watch(model, data) as watched:
        for episode in range(200):
            mujoco.mj_resetData(model, data)
            model.body_mass[1] = 40 * rng.uniform(0.5, 2) * (1 if episode < 100 else 1000)
            watched.step(3)
            assert len(watched.findings) == (episode >= 100)
    assert named(watched.findings) == [("implausible_inertia", "base")]


@pytest.mark.parametrize("name", ["finger_in_mesh", "base_rub", "mocap_lift"])
def test_looking_changes_nothing(name):
    model, data = load(name)
    plain_model, plain = load(name)
    with watch(model, data) as watched:
        for _ in range(300):
            data.mocap_pos[:] = plain.mocap_pos[:] = plain.mocap_pos + 1e-5
            watched.step()
            mujoco.mj_step(plain_model, plain)
    assert watched.findings
    for array in ("qpos", "qvel", "qacc_warmstart", "geom_xpos", "efc_force"):
        assert getattr(data, array).tobytes() == getattr(plain, array).tobytes()


@pytest.mark.parametrize("name", ["Humanoid-v5", "Pusher-v5", "Reacher-v5", "InvertedPendulum-v5"])
def test_gymnasiums_models_are_quiet(daemon, name):
    with simhealth.gym.Watch(gymnasium.make(name), server=daemon.server) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        for _ in range(150):
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()
    run = daemon.get(f"/v1/runs/{env.run}")
    assert run["frames"] > 0
    assert run["findings"] == []


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("point_inertia", "implausible_inertia"),
        ("mesh_in_mm", "implausible_scale"),
        ("base_rub", "permanent_overlap"),
        ("mocap_lift", "mocap_contact"),
        ("finger_in_mesh", "depth_understated"),
    ],
)
def test_check_names_a_reported_scene_and_not_its_twin(name, code):
    assert {each["code"] for each in simhealth.check(load(name)[0])["findings"]} == {code}
    assert simhealth.check(load(f"{name}_fixed")[0])["findings"] == []


RAIL = '<joint type="slide" axis="1 0 0"/>'
ROLLER = '<body pos="0 0 -0.1"><joint axis="0 1 0"/><geom size="0.1"/></body>'


@pytest.mark.parametrize(
    ("support", "joints", "jams"),
    [
        (FLOOR, RAIL + '<joint axis="0 1 0"/>', False),
        (FLOOR, RAIL + '<joint type="ball"/>', False),
        (ROLLER, '<joint axis="0 1 0"/>', False),
        (FLOOR, RAIL, True),
        (FLOOR, RAIL + '<joint axis="1 0 0"/>', True),
        (FLOOR, RAIL + '<joint axis="0 0 1"/>', True),
    ],
)
def test_what_can_roll_is_not_jammed(support, joints, jams):
    wheel = f'<body pos="0 0 0.099">{joints}<geom name="wheel" size="0.1"/></body>'
    model, data = load(f"<worldbody>{support}{wheel}</worldbody>")
    data.qfrc_applied[0] = 1
    with watch(model, data) as watched:
        watched.step(150)
    assert [each["code"] for each in watched.findings] == ["permanent_overlap"] * jams
    assert (data.qvel[0] < 0.02) == jams


@pytest.mark.parametrize(("warn_m", "count"), [(0.001, 0), (0.0001, 1)])
def test_an_override_that_allows_its_depth_accepts_a_jam(warn_m, count):
    policy = {"overrides": [{"parts": ["shoulder"], "warn_m": warn_m}]}
    with simhealth.watch(*load("base_rub"), server=None, policy=policy) as watched:
        watched.step(150)
    assert len(watched.findings) == count
