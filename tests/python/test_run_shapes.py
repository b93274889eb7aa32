"""simhealth.Run with the shapes and poses of its parts."""

import numpy as np
import pytest

import simhealth
from support.glb import Glb

WALL = {"name": "wall", "kind": "static", "shape": {"type": "box", "half_widths_m": [0.005, 1, 1]}}
BALL = {"name": "ball", "shape": {"type": "sphere", "radius_m": 0.01}}
UPRIGHT = [[1, 0, 0, 0]] * 2
CORNERS = 0.01 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
SOLIDS = [
    BALL["shape"],
    {"type": "capsule", "radius_m": 0.01, "half_length_m": 0.02},
    {"type": "cylinder", "radius_m": 0.01, "half_length_m": 0.02},
    {"type": "ellipsoid", "half_widths_m": [0.01, 0.02, 0.03]},
    {"type": "box", "half_widths_m": [0.01, 0.02, 0.03]},
    {"type": "mesh", "vertices_m": CORNERS},
    {"type": "mesh", "vertices_m": CORNERS, "faces": [[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]]},
]


def open_run(parts=(WALL, BALL), **options):
    return simhealth.Run(list(parts), **{"dt_s": 0.01, "server": None, **options})


def fly(run, xs, y=0.0, start=0, **more):
    """Moves the second part along x, with no contacts."""
    more = more or {"quats_wxyz": UPRIGHT}
    for step, x in enumerate(xs, start):
        run.frame(step * 0.01, [], [], [], positions_m=[[0, 0, 0], [x, y, 0]], **more)
    return run.health()["seen_flags"]


@pytest.mark.parametrize("shape", SOLIDS)
def test_a_part_that_crosses_with_no_contact_is_tunnel(shape):
    with open_run([WALL, {"name": "ball", "shape": shape}]) as run:
        assert fly(run, [-0.1, 0.1], y=1.1) == []
        run.reset()
        assert fly(run, [-0.1, 0.1]) == ["TUNNEL"]
        assert run.health()["problem"].startswith("ball passed through wall")


@pytest.mark.parametrize("shape", SOLIDS)
@pytest.mark.parametrize("kind", ["static", "rigid"])
def test_so_is_one_that_crosses_slowly_but_not_one_that_dips_in_and_goes_back(shape, kind):
    with open_run([{**WALL, "kind": kind}, {"name": "ball", "shape": shape}]) as run:
        assert fly(run, -0.008 - abs(np.linspace(-0.04, 0.04, 80))) == []
        run.reset()
        assert fly(run, np.linspace(-0.04, 0.04, 80)) == ["TUNNEL"]


@pytest.mark.parametrize("shape", [SOLIDS[0], SOLIDS[-1]])
def test_a_failure_has_a_clip_of_its_episodes_latest_poses(daemon, shape):
    xs = [*np.linspace(-2, -0.1, 200), 0.1]
    parts = [{"name": "elbow", "kind": "joint"}, WALL, {**BALL, "shape": shape}]
    with open_run(parts, server=daemon.server) as run:
        for episode in xs, xs[-3:]:
            for step, x in enumerate(episode):
                positions = [[0, 0, 0], [0, 0, 0], [x, 0, 0]]
                run.frame(
                    step * 0.01, [], [], [], positions_m=positions, quats_xyzw=[[0, 0, 0, 1]] * 3
                )
            run.reset()
    for episode, count in enumerate([128, 3]):
        glb = Glb.of(daemon, run.run, episode)
        assert {name: node["extras"]["shape"] for name, node in glb.nodes.items()} == {
            "wall": "box",
            "ball": shape["type"],
        }
        shown = [glb.pose("ball", step)[0][0] for step in range(len(glb.steps))]
        assert shown == pytest.approx(xs[-count:], abs=1e-6)


def test_a_heightfield_is_crossed_only_by_what_goes_under_it():
    field = {"type": "heightfield", "half_widths_m": [1, 1], "base_m": 0.05}
    ground = {**WALL, "shape": {**field, "heights_m": [[0.5, 0.5], [0.5, 0.5]]}}
    for end_m, flags in ((0.52, []), (-0.2, ["TUNNEL"])):
        with open_run([ground, BALL]) as run:
            for step, z in enumerate([0.7, end_m]):
                positions = [[0, 0, 0], [0, 0, z]]
                run.frame(step * 0.01, [], [], [], positions_m=positions, quats_wxyz=UPRIGHT)
            assert run.health()["seen_flags"] == flags


def test_both_orders_of_a_quaternion_turn_the_wall_out_of_the_way():
    turned = np.array([[0.5**0.5, 0, 0, 0.5**0.5], [1, 0, 0, 0]])
    for quats in {"quats_wxyz": turned}, {"quats_xyzw": np.roll(turned, -1, axis=1)}:
        with open_run() as run:
            assert fly(run, [-0.1, 0.1], y=0.1, **quats) == []


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        ([WALL, BALL], {"exclude": [("wall", "ball")]}),
        ([WALL, BALL], {"exclude": zip(["wall"], ["ball"], strict=True)}),
        ([{**WALL, "body": "room"}, BALL], {"exclude": [("ball", "room")]}),
        ([{**WALL, "kind": "rigid", "body": "b"}, {**BALL, "body": "b"}], {}),
        ([WALL, {**BALL, "kind": "static", "body": "marker"}], {}),
        ([WALL, {"name": "ball"}], {}),
    ],
)
def test_what_may_not_collide_does_not_cross(parts, options):
    with open_run(parts, **options) as run:
        assert fly(run, [-0.1, 0.1]) == []


def test_a_kinematic_part_can_cross_a_rigid_one():
    with open_run([{**WALL, "kind": "rigid"}, {**BALL, "kind": "static", "body": "tool"}]) as run:
        assert fly(run, [-0.1, 0.1]) == ["TUNNEL"]


def test_a_reset_or_a_rewind_is_no_motion():
    with open_run() as run:
        fly(run, [-0.2, -0.1])
        run.reset()
        assert fly(run, [0.1, 0.2], start=2) == []
        assert fly(run, [-0.2, -0.1]) == []
        assert run.health()["episode"] == 2


def test_each_world_has_its_own_poses():
    positions = np.zeros((3, 2, 3))
    quats = np.tile(UPRIGHT, (3, 1, 1))
    with open_run(worlds=3) as run:
        for step, xs in enumerate([[-0.1, -0.1, -0.1], [-0.05, 0.1, np.nan]]):
            positions[:, 1, 0] = xs
            run.frame(step * 0.01, [], [], [], world=[], positions_m=positions, quats_wxyz=quats)
        assert [run.health(i)["seen_flags"] for i in range(3)] == [[], ["TUNNEL"], ["DIVERGED"]]
        assert "the pose of ball" in run.health(2)["problem"]


def test_contacts_and_reports_are_judged_as_they_are_without_shapes():
    joint = {"name": "ball", "kind": "joint"}
    sizes = {"thickness_m": 0.01, "size_m": 0.01}
    shaped = [joint, {**WALL, **sizes}, {**BALL, **sizes}]
    bare = [{key: part[key] for key in part if key != "shape"} for part in shaped]
    poses = {"positions_m": [[np.nan] * 3, [0, 0, 0], [-1, 0, 0]], "quats_wxyz": [[1, 0, 0, 0]] * 3}
    given = {
        "normal": [[1, 0, 0]],
        "force_n": [3],
        "faults": [{"flag": "DATA_GAP"}] * 20 + [{"flag": "OVERFLOW", "detail": "x" * 900}],
        "readings": [{"measure": "limit_overrun_rad", "a": 0, "amount": 1}],
    }
    worlds = []
    for parts, more in (shaped, poses), (bare, {}):
        with open_run(parts) as run:
            for step in range(30):
                run.frame(step * 0.01, [1], [2], [-0.007], **given, **more)
            worlds.append(run.health())
    assert worlds[0] == worlds[1]
    assert {"PEN_FAIL", "OVERFLOW", "LIMIT_OVERRUN"} < set(worlds[0]["seen_flags"])


def test_a_shape_gives_its_part_a_thickness():
    with open_run(profile="training") as run:
        run.frame(0, [0], [1], [-0.006], positions_m=np.zeros((2, 3)), quats_wxyz=UPRIGHT)
        assert "PEN_WARN" in run.health()["flags"]


@pytest.mark.parametrize(
    ("parts", "options", "words"),
    [
        ([BALL], {"dt_s": None}, "needs dt_s"),
        ([{**BALL, "shape": {"type": "cone"}}], {}, "shape of 'ball': its type is one of"),
        ([{**BALL, "shape": {"type": "box", "radius_m": 1}}], {}, "a box takes half_widths_m"),
        ([{**BALL, "shape": {"type": "sphere", "radius_m": -1}}], {}, "one length above 0"),
        ([{**BALL, "shape": {"type": "box", "half_widths_m": 1}}], {}, "3 lengths above 0"),
        ([{**BALL, "shape": {"type": "mesh", "vertices_m": [1, 2]}}], {}, "4 or more rows"),
        ([{**BALL, "kind": "joint"}], {}, "only a rigid or static part"),
        ([BALL], {"exclude": [("ball", "bat")]}, "'bat', which is no body"),
        (["ball", "bat"], {"exclude": [("ball", "bat")]}, "for parts that have shapes"),
    ],
)
def test_a_bad_shape_is_named(parts, options, words):
    with pytest.raises(ValueError, match=words):
        open_run(parts, **options)


@pytest.mark.parametrize(
    ("poses", "words"),
    [
        ({}, "give positions_m"),
        ({"positions_m": np.zeros((2, 3))}, "quats_wxyz or quats_xyzw"),
        ({"positions_m": np.zeros((1, 3)), "quats_wxyz": UPRIGHT}, r"shape \(2, 3\), not \(1, 3\)"),
        ({"positions_m": np.zeros((2, 3)), "quats_xyzw": np.zeros((2, 4))}, "all zeros"),
    ],
)
def test_bad_poses_are_named_and_judge_nothing(poses, words):
    with open_run() as run:
        with pytest.raises(ValueError, match=words):
            run.frame(0, [], [], [], **poses)
        assert run.health()["frames"] == 0
