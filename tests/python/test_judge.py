"""simhealth.judge, on states that were saved."""

import copy

import mujoco
import mujoco.rollout
import numpy as np
import pytest

import simhealth
from support import demos
from support.daemon import SCENES
from support.glb import Glb

TABLE = """<mujoco>{}<worldbody><geom name="table" type="box" size=".5 .5 .025" pos="0 0 -.025"/>
<body name="cube" pos="0 0 .02"><freejoint/><geom name="cube" type="box" size=".02 .02 .02"/></body>
</worldbody></mujoco>"""
WALL = """<mujoco><option gravity="0 0 {}"/><worldbody>
<geom name="wall" type="box" size=".005 1 1" pos=".5 0 0"/>
<body><freejoint/><geom name="ball" size=".01"/></body></worldbody></mujoco>"""

CLOTH = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
<flexcomp name="cloth" type="grid" count="3 3 1" spacing=".1 .1 .1" pos="0 0 .02" radius=".005">
<edge equality="true"/></flexcomp></worldbody></mujoco>"""


def judge(*arguments, **options):
    return simhealth.judge(*arguments, **{"server": None, **options})


def failure_of(world):
    return world["failure"] and world["failure"]["flag"]


def sliding(model, states=20):
    qpos = np.tile(model.qpos0, (states, 1))
    qpos[:, 0] = np.linspace(0, 0.2, states)
    return qpos


def saved_model(model):
    saved = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, saved)
    return saved.tobytes()


@pytest.fixture
def table(load):
    return load(TABLE.format(""))[0]


@pytest.fixture(scope="module")
def demonstrations():
    return demos.demonstrations(500, simulated=10)


@pytest.mark.parametrize("profile", ["standard", "training", "precision"])
@pytest.mark.parametrize("with_qvel", [False, True])
def test_500_demonstrations_are_sorted_without_error(demonstrations, profile, with_qvel):
    model, kinds, qpos, qvel = demonstrations
    worlds = judge(model, qpos, qvel if with_qvel else None, dt_s=demos.DT_S, profile=profile)
    assert [failure_of(world) for world in worlds] == [demos.FLAGS[kind] for kind in kinds]
    assert [(world["world"], world["frames"]) for world in worlds] == list(
        enumerate(map(len, qpos))
    )
    good = [world for world, kind in zip(worlds, kinds, strict=True) if kind == "good"]
    assert {flag for world in good for flag in world["seen_flags"]} <= (
        set() if profile == "training" else {"PEN_WARN", "START_PEN"}
    )


def test_depths_are_those_of_mj_forward(load):
    for scene in ("peg_side_load", "reported/mesh_rattle", CLOTH):
        model, data = load(scene)
        qpos, depths_m = [], []
        for _ in range(20):
            mujoco.mj_step(model, data, 20)
            mujoco.mj_forward(model, data)
            qpos.append([data.qpos.copy()])
            depths_m.append(-data.contact.dist.min(initial=0))
        assert max(depths_m) > 0
        assert [world["peak_penetration_m"] for world in judge(model, qpos)] == depths_m


def test_the_far_side_is_tunnel_and_the_way_round_is_not(table):
    through, round_it = sliding(table), np.tile(table.qpos0, (4, 1))
    through[10:, 2] = -0.1
    round_it[1:, :3] = [[0.55, 0, 0.02], [0.55, 0, -0.1], [0, 0, -0.1]]
    crossed, healthy = judge(table, [through, round_it], dt_s=0.05)
    assert failure_of(crossed) == "TUNNEL"
    assert crossed["failure"]["t_s"] == pytest.approx(0.5)
    assert healthy["seen_flags"] == []


def test_half_a_turn_does_not_hide_a_crossing(table):
    qpos = [table.qpos0, [0, 0, -0.1, 0, 1, 0, 0]]
    assert failure_of(judge(table, [qpos], dt_s=0.05)[0]) == "TUNNEL"


def test_a_hinge_follows_its_arc_and_not_the_chord(load):
    xml = """<mujoco><worldbody><geom name="post" size=".02" pos="{} 0 0"/><body><joint/>
    <geom name="hand" size=".02" pos="1 0 0"/></body></worldbody></mujoco>"""
    swing = [[[-0.4], [0.4]]]
    assert judge(load(xml.format(np.cos(0.4)))[0], swing, dt_s=0.05)[0]["seen_flags"] == []
    assert failure_of(judge(load(xml.format(1))[0], swing, dt_s=0.05)[0]) == "TUNNEL"


def test_a_contact_is_fast_only_for_the_models_own_step(table):
    qpos = np.tile(table.qpos0, (2, 3, 1))
    qpos[..., 2] -= 0.0005
    qvel = np.zeros((2, 3, 6))
    qvel[:, 1, 2] = [-2, -20]
    worlds = judge(table, qpos, qvel, dt_s=0.05)
    assert [world["seen_flags"] for world in worlds] == [[], ["FAST_CONTACT"]]


def test_mocap_poses_move_their_bodies(load):
    model, _ = load(
        TABLE.format("").replace(
            "</worldbody>",
            '<body mocap="true" pos="-.2 0 .02"><geom name="tool" size=".01"/></body></worldbody>',
        )
    )
    qpos, mocap_pos = np.tile(model.qpos0, (2, 2, 1)), np.tile([-0.2, 0, 0.02], (2, 2, 1, 1))
    mocap_pos[:, 1, 0, 0] = [0.2, -0.1]
    mocap_quat = np.tile([1, 0, 0, 0], (2, 2, 1, 1))
    worlds = judge(model, qpos, dt_s=0.05, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    assert [failure_of(world) for world in worlds] == ["TUNNEL", None]
    with pytest.raises(ValueError, match=r"mocap_quat\[0\]\[0, 0\] is not normalised"):
        judge(model, qpos, mocap_quat=2 * mocap_quat)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e11])
@pytest.mark.parametrize(("array", "column"), [("qpos", 1), ("qpos", 4), ("qvel", 2)])
def test_a_bad_number_is_diverged_in_its_own_episode(table, array, column, bad):
    arrays = {"qpos": np.array([sliding(table)] * 2), "qvel": np.zeros((2, 20, 6))}
    arrays[array][0, 7, column] = bad
    blown, healthy = judge(table, **arrays, dt_s=0.05)
    assert blown["seen_flags"] == ["DIVERGED"]
    assert f"{array}[{column}] is NaN, infinite or huge in state 7" in blown["problem"]
    assert healthy["worst_status"] == "OK"


@pytest.mark.parametrize("gravity", [0, -9.81])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("evidence", ["t_s", "states"])
def test_the_silent_reset_in_a_rollout_is_found(load, gravity, dtype, evidence):
    model, data = load(WALL.format(gravity))
    starts = np.tile([0, *model.qpos0, 0.5, 0, 0, 0, 0, 0], (3, 1))
    starts[1, 8] = 30
    forces = np.zeros((3, 100, 6))
    forces[2, 50, 0] = 1e15
    states, _ = mujoco.rollout.rollout(
        model, data, starts, forces, control_spec=mujoco.mjtState.mjSTATE_QFRC_APPLIED.value
    )
    t_s, qpos, qvel = np.split(states.astype(dtype), [1, 8], axis=2)
    worlds = judge(model, qpos, qvel, t_s=t_s[..., 0] if evidence == "t_s" else None)
    assert [world["seen_flags"] for world in worlds] == [[], ["TUNNEL"], ["DIVERGED"]]
    assert "silently reset" in worlds[2]["problem"]
    assert "state 50" in worlds[2]["problem"]


@pytest.mark.parametrize("gravity", [0, -9.81])
def test_starting_at_the_models_start_or_coming_back_to_it_is_no_reset(load, gravity):
    model, data = load(WALL.format(gravity))
    stepped = [data.qpos.copy()]
    for _ in range(5):
        mujoco.mj_step(model, data)
        stepped.append(data.qpos.copy())
    back = sliding(model, 6)[::-1]
    qvel = np.zeros((2, 6, 6))
    qvel[1, :5, 0] = -1
    assert [world["seen_flags"] for world in judge(model, [stepped, back], qvel)] == [[], []]


def test_times_give_the_spacing_and_show_a_gap(table):
    t_s = np.array([np.arange(20) * 0.05] * 2)
    t_s[1, 10:] += 1
    worlds = judge(table, [sliding(table)] * 2, t_s=t_s)
    assert [world["seen_flags"] for world in worlds] == [[], ["DATA_GAP"]]


@pytest.mark.parametrize(
    ("scene", "flag"), [("limit_overrun", "LIMIT_OVERRUN"), ("loop_gap", "JOINT_GAP")]
)
@pytest.mark.parametrize("dt_s", [0.05, 0.2])
def test_what_poses_show_of_joints_is_judged(load, scene, flag, dt_s):
    for name, expected in ((scene, True), (f"{scene}_fixed", False)):
        model, data = load(f"reported/{name}")
        qpos = []
        for _ in range(round(2 / dt_s)):
            mujoco.mj_step(model, data, round(dt_s / model.opt.timestep))
            qpos.append(data.qpos.copy())
        assert (flag in judge(model, [qpos], dt_s=dt_s)[0]["seen_flags"]) == expected


def test_a_joint_that_its_damping_locks_outside_its_range_is_no_overrun(load):
    model, _ = load("""<mujoco><worldbody><body><joint type="slide" range=".04 .3" damping="1e7"/>
    <geom size=".05"/></body></worldbody></mujoco>""")
    assert judge(model, np.zeros((1, 20, 1)), dt_s=0.05)[0]["seen_flags"] == []


def test_each_failure_has_a_clip_of_its_own_states_and_no_replay(daemon, table):
    qpos = np.array([sliding(table)] * 4)
    qpos[1, 10:, 2], qpos[2, 5:, 2], qpos[3, 0, 0] = -0.1, -0.015, np.nan
    worlds = judge(table, qpos, dt_s=0.05, server=daemon.server, run="r")
    assert [failure_of(world) for world in worlds] == [None, "TUNNEL", "PEN_FAIL", "DIVERGED"]
    for world, states in (1, 11), (2, 8):
        glb = Glb.of(daemon, "r", world=world)
        assert [step["t_s"] for step in glb.steps] == pytest.approx(np.arange(states) * 0.05)
        shown = [glb.pose("cube", step)[0] for step in range(states)]
        assert np.allclose(shown, qpos[world, :states, :3], atol=1e-6)
    assert np.allclose(Glb.of(daemon, "r", world=3).pose("table")[0], [0, 0, -0.025])
    listed = daemon.get("/v1/runs/r/worlds/1/incident")["attachments"]
    assert all(each["name"].startswith("clip") for each in listed)


def test_nothing_of_the_callers_is_changed_or_called(load):
    has_sleep = hasattr(mujoco.mjtEnableBit, "mjENBL_SLEEP")
    model, _ = load(TABLE.format('<option><flag sleep="enable"/></option>' * has_sleep))
    qpos = np.array([sliding(model)])
    qpos[0, 10:, 2] = -0.1
    qpos.flags.writeable = False
    before, calls = saved_model(model), []
    mujoco.set_mjcb_control(lambda *_: calls.append(1))
    try:
        assert failure_of(judge(model, qpos, dt_s=0.05)[0]) == "TUNNEL"
    finally:
        mujoco.set_mjcb_control(None)
    assert saved_model(model) == before
    assert not calls


def test_each_episode_may_have_its_own_model(table):
    def models():
        for half_m in (0.02, 0.05, 0.02):
            model = copy.copy(table)
            model.geom("cube").size = half_m
            yield model

    worlds = judge(models(), [sliding(table)] * 3, dt_s=0.05)
    assert [failure_of(world) for world in worlds] == [None, "PEN_FAIL", None]
    with pytest.raises(ValueError, match="no model for episode 3"):
        judge(models(), [sliding(table)] * 4)
    other = mujoco.MjModel.from_xml_path(str(SCENES / "peg_side_load.xml"))
    with pytest.raises(ValueError, match="episode 1 differs from the first"):
        judge([table, other], [sliding(table)] * 2)


def test_a_long_episode_is_judged_whole_and_an_empty_one_is_unknown(table):
    long = sliding(table, 1000)
    long[256:, 2] = -0.1
    worlds = judge(table, [long, long[:0], sliding(table)], dt_s=0.05)
    assert [(world["status"], world["frames"]) for world in worlds] == [
        ("INVALID", 1000),
        ("UNKNOWN", 0),
        ("OK", 20),
    ]


def test_an_empty_list_is_an_episode_with_no_states(table):
    worlds = judge(table, [[], sliding(table)])
    assert [world["status"] for world in worlds] == ["UNKNOWN", "OK"]


def test_on_fail_acts_only_where_the_policy_itself_gives_it(table):
    qpos = sliding(table)
    qpos[10:, 2] = -0.1
    assert judge(table, [qpos], policy={"on_fail": "freeze"})[0]["frames"] == 11
    with pytest.raises(simhealth.SimulationError, match="TUNNEL in world 1"):
        judge(table, [sliding(table), qpos], policy={"on_fail": "raise"})


def test_the_daemon_stores_the_same_worlds(daemon, demonstrations):
    model, kinds, qpos, _ = demonstrations
    outcomes = [{"success": kind == "good"} for kind in kinds[:40]]
    worlds = judge(
        model, qpos[:40], dt_s=demos.DT_S, outcomes=outcomes, server=daemon.server, run="audit"
    )
    client = simhealth.Client(daemon.url)
    assert client.run("audit")["status"] == "INVALID"
    episodes = sorted(client.episodes("audit"), key=lambda episode: episode["world"])
    for key in ("world", "seen_flags", "frames", "outcome"):
        assert [each[key] for each in episodes] == [each[key] for each in worlds]
    assert [world["outcome"]["success"] for world in worlds] == [k == "good" for k in kinds[:40]]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda q: {"qpos": q[0]}, ValueError, r"for one episode, give \[qpos\]"),
        (lambda q: {"qpos": q[..., :6]}, ValueError, r"\(steps, 7\).*episode 0 has \(20, 6\)"),
        (lambda q: {"qpos": [q[0], q[1, :, :3]]}, ValueError, r"episode 1 has \(20, 3\)"),
        (lambda q: {"qpos": [[q[0, 0], [1]]]}, ValueError, "states differ in shape"),
        (lambda q: {"qpos": []}, ValueError, "no episodes"),
        (lambda q: {"qpos": 1.0}, TypeError, "an item for each episode"),
        (lambda q: {"qpos": q.astype(str)}, TypeError, "real numbers"),
        (lambda q: {"qvel": q}, ValueError, r"qvel must have the shape \(episodes, steps, nv\)"),
        (lambda q: {"qvel": q[:1, :, :6]}, ValueError, "qvel has 1 episodes, and qpos has 2"),
        (lambda q: {"qvel": q[:, 1:, :6]}, ValueError, "19 steps in qvel, and 20 in qpos"),
        (lambda q: {"qpos": q * 1.1}, ValueError, r"qpos\[0\]\[0, 3:7\], of body cube, is not"),
        (lambda q: {"qpos": q * 0}, ValueError, "padded with zeros"),
        (lambda q: {"t_s": q[..., 0] * np.nan}, ValueError, "t_s of episode 0 must be finite"),
        (lambda q: {"dt_s": 0}, ValueError, "dt_s must be more than 0"),
        (lambda q: {"outcomes": [{}]}, ValueError, "1 outcomes for 2 episodes"),
        (lambda q: {"outcomes": np.array([{}])}, ValueError, "1 outcomes for 2 episodes"),
        (lambda q: {"outcomes": [True, False]}, TypeError, "a dict for each episode"),
        (lambda q: {"outcomes": {"success": [1, 0]}}, TypeError, "a dict for each episode"),
        (lambda q: {"model": "model.xml"}, TypeError, "expected a mujoco.MjModel"),
        (lambda q: {"policy": {"limit": 1}}, ValueError, "limit"),
    ],
)
def test_bad_input_is_named_and_nothing_is_recorded(table, tmp_path, change, error, words):
    qpos = np.array([sliding(table)] * 2)
    with pytest.raises(error, match=words):
        judge(**{"model": table, "qpos": qpos, **change(qpos)}, record=tmp_path / "run")
    assert not (tmp_path / "run").exists()
