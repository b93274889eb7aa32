import numpy as np
import pytest

import simhealth

newton = pytest.importorskip("newton", reason="`./dev test engines` installs it and runs these")
wp = pytest.importorskip("warp")
from support.newton_scenes import (  # noqa: E402
    DT_S,
    SHAPES,
    TILT,
    Scene,
    on_terrain,
    one_body,
    rotation,
)


@pytest.mark.parametrize("margin_m", [0, 0.003])
def test_depth_and_thickness_agree_with_the_poses_for_each_shape(margin_m):
    offset = wp.transform((0.01, 0.02, -0.01), wp.quat_from_axis_angle(wp.vec3(0, 1.0, 0), 0.2))
    scene = Scene([one_body(shape, margin_m=margin_m, xform=offset) for shape in SHAPES])
    scene.edit(scene.state.body_q, np.s_[:], [0, 0, 0.004, *TILT])
    centre = wp.transform(wp.vec3(0, 0, 0.004), TILT) * offset
    up = rotation(centre.q)[2]
    with scene.watch() as w:
        scene.observe()
        for index, (name, (_, reach_m)) in enumerate(SHAPES.items()):
            world = w.health(index)
            assert (world["peak"]["a"], world["peak"]["b"]) == (name, "ground")
            assert world["max_penetration_m"] == pytest.approx(reach_m(up) - centre.p[2], abs=1e-5)
            if name != "cone":
                assert world["clocks"][0]["limit_m"] == pytest.approx(reach_m(up), abs=1e-5)


@pytest.mark.parametrize("solver_type", ["SolverXPBD", "SolverMuJoCo"])
def test_a_dropped_balls_depth_agrees_with_its_poses_at_every_step(solver_type):
    scene = Scene([one_body(height_m=0.06)] * 2)
    solver = getattr(newton.solvers, solver_type)(scene.model)
    if solver_type == "SolverMuJoCo":
        scene.contacts = newton.Contacts(solver.get_max_contact_count(), 0)
    depths = []
    with scene.watch(profile="standard") as w:
        for _ in range(60):
            before = scene.state
            if solver_type == "SolverMuJoCo":
                scene.step(solver)
                solver.update_contacts(scene.contacts, scene.state)
            else:
                scene.pipeline.collide(before, scene.contacts)
                scene.step(solver)
            assert not w.observe(before, scene.contacts).any()
            depths.append(max(0, 0.05 - before.body_q.numpy()[1, 2]))
            assert w.health(1)["max_penetration_m"] == pytest.approx(depths[-1], abs=1e-5)
        assert w.health(1)["t_s"] == pytest.approx(59 * DT_S)
    assert max(depths) > (1e-3 if solver_type == "SolverMuJoCo" else 0)


def test_thousands_of_worlds_take_one_call_and_two_transfers(daemon, transfers):
    scene = Scene([one_body()] * 2048)
    scene.edit(scene.state.body_q, (np.s_[::512], 2), -0.01)
    with scene.watch(server=daemon.server, policy={"dwell_s": 0}) as w:
        scene.observe()
        transfers.clear()
        invalid = w.observe(scene.state, scene.contacts)
        assert len(transfers) == 2
        # A reset that changed no size costs no more.
        w.reset(1)
        w.observe(scene.state, scene.contacts)
        assert len(transfers) == 4
    assert np.flatnonzero(invalid).tolist() == [0, 512, 1024, 1536]
    failed = daemon.get(f"/v1/runs/{w.run}/worlds?status=INVALID")["worlds"]
    assert [(each["failure"]["a"], each["failure"]["b"]) for each in failed] == [
        ("sphere", "ground")
    ] * 4


def test_nan_fails_its_own_world_until_a_masked_reset():
    wider = one_body()
    wider.add_shape_sphere(wider.add_body(xform=wp.transform((1, 0, 1), TILT)), radius=0.05)
    scene = Scene([one_body(), wider, one_body()])
    with scene.watch() as w:
        scene.edit(scene.state.body_qd, (2, 0), np.nan)
        assert scene.observe() == [False, True, False]
        scene.edit(scene.state.body_qd, (2, 0), 0)
        assert scene.observe() == [False, True, False]
        w.reset(wp.array([False, True, False], dtype=bool))
        assert scene.observe() == [False] * 3
        assert [w.health(world)["episode"] for world in range(3)] == [0, 1, 0]


def test_each_world_has_its_own_sizes_in_each_episode():
    scene = Scene([one_body(height_m=-0.001)] * 2)
    with scene.watch() as w:
        for radii in ([0.04, 0.02], [0.01, 0.03]):
            scene.edit(scene.model.shape_scale, (np.s_[:2], 0), radii)
            w.reset()
            scene.observe()
            limits = [w.health(world)["clocks"][0]["limit_m"] for world in range(2)]
            assert limits == pytest.approx(radii)


def test_a_full_pool_is_an_overflow():
    scene = Scene([one_body("box", height_m=0.029)] * 2, pool=3)
    with scene.watch() as w:
        scene.observe()
        assert [w.health(world)["flags"] for world in range(2)] == [["OVERFLOW"]] * 2


@pytest.mark.parametrize(
    ("relief_m", "closed", "status"),
    [(0, False, "OK"), (1e-4, False, "OK"), (0.002, False, "OK"), (0.002, True, "INVALID")],
)
def test_a_mesh_has_a_thickness_only_if_it_encloses_something(relief_m, closed, status):
    scene = Scene([on_terrain(relief_m, closed=closed)], ground=False)
    with scene.watch(policy={"dwell_s": 0}) as w:
        scene.observe()
        assert w.health()["status"] == status
        assert w.health()["max_penetration_m"] == pytest.approx(0.0015, abs=1e-5)


@pytest.mark.parametrize(
    "room", [{"broad_phase": "nxn", "shape_pairs_max": 2}, {"max_triangle_pairs": 2}], ids=str
)
def test_a_full_buffer_of_the_pipelines_is_an_overflow_while_it_lasts(room):
    scene = Scene([on_terrain(0.1)] * 4, ground=False, **room)
    with scene.watch() as w:
        scene.observe()
        assert scene.contacts.rigid_contact_count.numpy()[0] < scene.contacts.rigid_contact_max
        assert [w.health(world)["flags"] for world in range(4)] == [["OVERFLOW"]] * 4
        scene.edit(scene.state.body_q, (np.s_[:], 2), 5)
        w.reset()
        scene.observe()
        assert w.health()["seen_flags"] == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("call", ["observe", "scan", "scan with contacts="])
def test_the_models_only_pipeline_is_checked_without_being_given(call):
    scene = Scene([one_body(height_m=0.049)] * 4, broad_phase="nxn", shape_pairs_max=2)
    dropped = newton.CollisionPipeline(scene.model)
    dropped.cycle = dropped
    del dropped
    scene.pipeline.collide(scene.state, scene.contacts)
    with scene.watch(pipeline=None, contacts=scene.contacts if "=" in call else None) as w:
        getattr(w, call.split()[0])(scene.state, scene.contacts)
        w.sync(0)
        assert w.health(3)["flags"] == ["OVERFLOW"]


@pytest.mark.parametrize("doubt", ["a second pipeline", "another room"])
def test_a_pipeline_that_is_in_doubt_is_warned_of_once(doubt):
    scene = Scene([one_body(height_m=0.049)] * 4, broad_phase="nxn", shape_pairs_max=2)
    if doubt == "a second pipeline":
        scene.other = newton.CollisionPipeline(scene.model)
    else:
        scene.contacts = newton.Contacts(scene.pipeline.rigid_contact_max + 1, 0)
    with scene.watch(pipeline=None) as w, pytest.warns(RuntimeWarning, match="pipeline=") as told:
        assert [scene.observe(), scene.observe()] == [[False] * 4] * 2
        assert w.health()["seen_flags"] == []
    assert len(told) == 1


@pytest.mark.filterwarnings("ignore:.*matches no declared")
@pytest.mark.parametrize(
    ("given", "stored", "status"),
    [
        ({"parts": ["ground"]}, [["ground"]], "OK"),
        ({"parts": ["pad", "n*"]}, [["*/pad", "*/n*"]], "OK"),
        ({"parts": ["pad"]}, [["*/pad"]], "DEGRADED"),
        ({"parts": ["arm*"]}, [["m/arm\\[1]"]], "DEGRADED"),
        ({"parts": ["m", "tip/nail"]}, [["m", "tip/nail"]], "DEGRADED"),
        ({"pair": ["[at]*", "gr*"]}, [["m/arm\\[1]", "gr*"], ["m/arm\\[1]/tip", "gr*"]], "OK"),
        ({"pair": ["[gp]*d", "n*"]}, [["[gp]*d", "*/n*"], ["m/arm\\[1]/pad", "*/n*"]], "DEGRADED"),
    ],
    ids=str,
)
def test_a_pattern_matches_a_paths_end_and_is_stored_in_plain_patterns(
    daemon, given, stored, status
):
    builder = newton.ModelBuilder()
    for x, (body, shape) in enumerate([("m/arm[1]", "pad"), ("m/arm[1]/tip", "nail")]):
        index = builder.add_body(xform=wp.transform((x, 0, 0.048), TILT), label=body)
        builder.add_shape_sphere(index, radius=0.05, label=f"{body}/{shape}")
    scene = Scene([builder])
    policy = {"profile": "standard", "overrides": [{**given, "warn_m": 0.005}]}
    with scene.watch(policy=policy, server=daemon.server) as w:
        scene.observe()
        assert w.health()["status"] == status
        assert w.sync()
        assert daemon.get(f"/v1/runs/{w.run}/worlds/0") == w.health()
    overrides = daemon.get(f"/v1/runs/{w.run}")["policy"]["overrides"]
    assert [each.get("parts") or each["pair"] for each in overrides] == stored


def test_what_the_reducer_dropped_is_an_overflow_without_the_pipeline():
    scene = Scene([one_body()])
    if not hasattr(scene.contacts, "_reduction_overflow"):
        pytest.skip("this Newton keeps that count only in its pipeline")
    with scene.watch(pipeline=None) as w:
        scene.contacts._reduction_overflow.fill_(1)
        w.observe(scene.state, scene.contacts)
        assert w.health()["flags"] == ["OVERFLOW"]


def test_closing_speed_comes_from_the_bodies_velocities():
    scene = Scene([one_body(height_m=0.0495)] * 2)
    scene.edit(scene.state.body_qd, np.s_[:], [[0, 0, -30, 0, 0, 0], [30, 0, 0, 0, 0, -30]])
    with scene.watch(profile="standard") as w:
        scene.observe()
        assert [w.health(world)["flags"] for world in range(2)] == [["FAST_CONTACT"], []]


@pytest.mark.parametrize("filtered", [False, True])
def test_passing_through_counts_only_where_newton_lets_the_pair_collide(filtered):
    builder = one_body(height_m=0.3)
    pane = builder.add_shape_box(-1, hx=1, hy=1, hz=0.001, label="pane")
    if filtered:
        builder.add_shape_collision_filter_pair(0, pane)
    scene = Scene([builder], ground=False)
    scene.edit(scene.state.body_qd, (0, 2), -0.6 / DT_S)
    with scene.watch() as w:
        scene.observe()
        scene.edit(scene.state.body_q, (0, 2), -0.3)
        scene.observe()
        assert w.health()["seen_flags"] == ([] if filtered else ["TUNNEL"])


def test_a_model_without_worlds_of_its_own_is_one_world():
    builder = one_body(height_m=0.045)
    builder.add_ground_plane()
    model = builder.finalize()
    pipeline, state = newton.CollisionPipeline(model), model.state()
    contacts = pipeline.contacts()
    pipeline.collide(state, contacts)
    with simhealth.newton.watch(model, dt_s=DT_S, server=None) as w:
        assert w.observe(state, contacts).tolist() == [False]
        assert w.health()["max_penetration_m"] == pytest.approx(0.005, abs=1e-6)


def test_wrong_arguments_and_closed_runs_raise():
    scene = Scene([one_body()])
    with pytest.raises(TypeError, match="Model"):
        simhealth.newton.watch(scene.state, dt_s=DT_S, server=None)
    with pytest.raises(ValueError, match="dt_s"):
        simhealth.newton.watch(scene.model, dt_s=0, server=None)
    with pytest.raises(TypeError, match="CollisionPipeline"):
        scene.watch(pipeline=scene.contacts)
    with pytest.raises(ValueError, match="another model"):
        scene.watch(pipeline=Scene([one_body()]).pipeline)
    with scene.watch() as w:
        scene.observe()
        scene.edit(scene.contacts.rigid_contact_shape0, 0, 99)
        with pytest.raises(ValueError, match="geom 99"):
            w.observe(scene.state, scene.contacts)
        with pytest.raises(TypeError, match="State"):
            w.observe(scene.contacts, scene.state)
        with pytest.raises(ValueError, match="another model"):
            w.observe(Scene([one_body()] * 2).state, scene.contacts)
    with pytest.raises(ValueError, match="closed"):
        scene.observe()
