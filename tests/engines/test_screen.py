"""scan() and collect() against judging every step. test_screen_physics.py has the slow ones."""

import copy
import gc
import weakref
from pathlib import Path

import mujoco
import numpy as np
import pytest

import simhealth
from support.stack import stack_xml

wp = pytest.importorskip("warp", reason="`./dev test engines` installs it and runs these")
pytest.importorskip("mujoco_warp")
from support.screening import Played, Stepped, Twins  # noqa: E402
from support.shooting import fire, shooting_range, soft_ceiling, toss  # noqa: E402

SCENES = Path(__file__).parents[1] / "scenes"


def stack(worlds=2, load_kg=5, **room):
    return Played(mujoco.MjModel.from_xml_string(stack_xml(load_kg)), worlds, **room)


def scene(name, worlds=1):
    engine = Played(mujoco.MjModel.from_xml_path(str(SCENES / f"{name}.xml")), worlds)
    for world in engine.worlds if engine.host.nkey else ():
        mujoco.mj_resetDataKeyframe(engine.host, world, 0)
    return engine


def scan(engine, w, steps=1):
    for _ in range(steps):
        engine.advance()
        w.scan()


def flags(w):
    return [w.health(world)["seen_flags"] for world in range(w.worlds)]


def test_a_captured_step_is_judged_as_at_every_step(daemon):
    engine = Stepped(mujoco.MjModel.from_xml_string(stack_xml(500)), 2)
    with Twins(engine, daemon=daemon) as twins:
        twins.step(150)
        twins.reset([False, True])
        twins.step(55)
        twins.finish()
    assert twins.seen >= {"PEN_WARN", "PEN_FAIL", "START_PEN"}


@pytest.mark.parametrize(
    ("ground", "profile"), [("plane", "precision"), ("tiles", "standard"), ("terrain", "training")]
)
def test_shots_of_every_shape_are_judged_as_at_every_step(daemon, ground, profile):
    rng = np.random.default_rng(1)
    engine = Played(shooting_range(rng, ground), 8)
    with Twins(engine, [profile], [24], daemon, policy={"on_fail": "record"}) as twins:
        for _ in range(4):
            chosen = rng.random(8) < (0.7 if twins.steps else 1)
            twins.reset(chosen)
            for world in np.flatnonzero(chosen):
                fire(rng, engine.host, engine.worlds[world])
            twins.step(30)
        twins.finish()
    assert "TUNNEL" in twins.seen
    assert "DATA_GAP" not in twins.seen
    assert twins.judged_share(profile) < 0.9


ONLY_TUNNEL = {"on_fail": "record", "ignore": ["PEN_WARN", "PEN_FAIL", "START_PEN", "FAST_CONTACT"]}


@pytest.mark.parametrize("ring_bytes", [None, 48 << 10], ids=["roomy holds", "full holds"])
def test_slow_crossings_are_judged_as_at_every_step(daemon, ring_bytes):
    """The way in is held back on the device, and decides the verdict, its speed and its steps."""
    rng = np.random.default_rng(3)
    engine = Played(soft_ceiling(rng), 12)
    options = {"policy": ONLY_TUNNEL, "ring_bytes": ring_bytes}
    with Twins(engine, ["training"], [1 if ring_bytes else 24], daemon, **options) as twins:
        for _ in range(3):
            twins.reset([True] * 12)
            for world in engine.worlds:
                toss(rng, engine.host, world)
            twins.step(40)
        twins.finish()
    assert twins.seen == {"TUNNEL"}


def weightless_under_a_ceiling(worlds):
    engine = Played(soft_ceiling(np.random.default_rng(0)), worlds)
    engine.host.opt.gravity[2] = 0
    return engine


def test_an_overlap_too_shallow_for_a_crossing_stays_on_the_device():
    engine = weightless_under_a_ceiling(1)
    with Twins(engine, ["training"], [1]) as twins:
        twins.step()
        twins.reset([True])
        engine.worlds[0].qpos[:3] = -0.05, 0, -0.0005  # The sphere is in by 0.9 of its radius.
        engine.worlds[0].qvel[2] = -0.05
        twins.step(20)
        twins.finish()
    assert twins.judged_share() == 2 / 21, "only the two episodes' first steps"


def creep(engine):
    """Puts each sphere in the ceiling by three quarters of its radius. It stays shallow a while."""
    for world in engine.worlds:
        world.qpos[:3], world.qvel[2] = (-0.05, 0, -0.00125), 0.03


def test_a_hold_that_is_cut_at_any_step_is_judged_as_at_every_step(daemon):
    """Five worlds each are reset, skip steps, or have their time put back. One is left alone."""
    engine = weightless_under_a_ceiling(16)
    with Twins(engine, ["training"], [3], daemon, policy=ONLY_TUNNEL) as twins:
        twins.step()
        twins.reset([True] * 16)
        creep(engine)
        twins.step(2)
        for index in range(5):
            twins.reset(np.arange(16) == index)
            engine.worlds[5 + index].time += 0.02
            engine.worlds[10 + index].time = -1
            twins.step()
        assert twins.screened["training", 3]._screen.worlds.held.numpy()[15, 0] == 7
        for world in engine.worlds:
            world.qvel[2] = 10
        twins.step(3)
        twins.finish()
    assert twins.seen == {"TUNNEL", "DATA_GAP"}


def test_a_hold_with_a_lost_step_is_a_gap_and_the_sweep_goes_on():
    engine = weightless_under_a_ceiling(1)
    with engine.watch(policy=ONLY_TUNNEL, ring_steps=4) as w:
        scan(engine, w)
        w.reset()
        creep(engine)
        for steps, speed in [(4, 0.03), (3, 0.03), (3, 10)]:
            engine.worlds[0].qvel[2] = speed
            scan(engine, w, steps)
            w.collect(wait=True)
        assert set(flags(w)[0]) == {"DATA_GAP", "TUNNEL"}


@pytest.mark.parametrize(
    ("name", "flag"),
    [("tunnel_no_contact", "TUNNEL"), ("spawn_overlap", "START_PEN"), ("servo_press", "PEN_WARN")],
)
def test_a_faulty_scene_is_judged_as_at_every_step(name, flag):
    with Twins(scene(name), periods=[24]) as twins:
        twins.step(100 if name == "servo_press" else 30)
        twins.finish()
    assert flag in twins.seen


def test_a_fit_is_judged_as_at_every_step():
    sizes = {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122, "engagement_m": 0.02}
    policy = {"fits": [{"name": "fit", "peg": ["peg"], "bore": ["wall_*"], **sizes}]}
    with Twins(scene("peg_side_load"), ["training"], [24], policy=policy) as twins:
        twins.step(150)
        twins.finish()
    assert twins.seen >= {"FIT_WARN", "FIT_FAIL"}


def test_the_engines_faults_are_judged_as_at_every_step():
    engine = stack(5)
    bits = pytest.importorskip("mujoco_warp._src.types").OverflowType
    with Twins(engine, ["training"], [1, 24]) as twins:
        twins.step(3)
        engine.worlds[0].time += 0.01
        engine.worlds[1].time = 0
        engine.data.overflow.assign(np.array([0, 0, bits.NEFC, 0, 0], np.int32))
        engine.edits = [("qvel", (3, 0), np.nan)]
        twins.step(2)
        assert twins.references["training"].health(2)["seen_flags"] == ["OVERFLOW"]
        engine.edits = []
        twins.reset([False, False, True, False, False])
        twins.step(5)
        twins.finish()
    assert twins.seen == {"DATA_GAP", "DIVERGED"}, "the next episode must not inherit the overflow"


def test_a_pool_that_is_too_small_is_judged_as_at_every_step():
    with Twins(stack(room=2), ["training"], [24]) as twins:
        twins.step(10)
        twins.finish()
    assert "OVERFLOW" in twins.seen


@pytest.mark.parametrize(("scale", "flag"), [(0.1, "PEN_FAIL"), (8, "TUNNEL")])
def test_sizes_that_a_reset_draws_are_judged_as_at_every_step(daemon, scale, flag):
    """A thin platform lowers the limit. A wide one outgrows its bounds, and is passed."""
    engine = scene("reported/stale_bounds", 3)
    sizes = np.repeat(engine.model.geom_size.numpy(), 3, axis=0)
    engine.model.geom_size = wp.array(sizes, dtype=wp.vec3)
    with Twins(engine, ["standard"], [24], daemon, policy={"dwell_s": 0}) as twins:
        for world in engine.worlds:
            world.qpos[[0, 2]] = 0, 0.3785
        twins.step(5)
        engine.models[1] = copy.copy(engine.host)
        engine.models[1].geom_size[1] *= [scale, scale, 1] if scale > 1 else [1, 1, scale]
        sizes[1] = engine.models[1].geom_size
        engine.model.geom_size.assign(sizes)
        engine.worlds[1].qpos[[0, 2]] = (0.3, 0.385) if scale > 1 else (0, 0.328)
        twins.reset([False, True, False])
        twins.step(110 if scale > 1 else 30)
        twins.finish()
    assert flag in twins.seen


def test_a_size_that_all_worlds_share_changes_at_its_own_step(daemon):
    xml = """<mujoco><worldbody><geom type="plane" size="0 0 1"/><body pos="0 0 .001"><freejoint/>
      <geom type="box" size=".05 .05 .004"/></body></worldbody></mujoco>"""
    engine = Played(mujoco.MjModel.from_xml_string(xml), 2)
    with Twins(engine, ["standard"], [6], daemon) as twins:
        twins.step(7)
        mujoco.mj_resetData(engine.host, engine.worlds[1])
        twins.reset([False, True])
        twins.step(2)
        engine.host.geom_size[1, 2] = 0.0045
        engine.model.geom_size.assign(engine.host.geom_size[None].astype(np.float32))
        twins.reset([True, True])
        twins.step(2)
        twins.finish()
    assert "START_PEN" in twins.seen


def test_a_heightfields_margin_is_judged_as_at_every_step():
    xml = """<mujoco><asset><hfield name="h" nrow="3" ncol="3" size="1 1 .1 .1"/></asset><worldbody>
      <geom type="hfield" hfield="h" margin=".02"/>
      <body pos=".07 .03 .022"><freejoint/><geom size=".025"/></body></worldbody></mujoco>"""
    with Twins(Played(mujoco.MjModel.from_xml_string(xml), 1), ["standard"], [24]) as twins:
        twins.step(30)
        twins.finish()
    assert "PEN_WARN" in twins.seen


def test_a_cloth_is_judged_as_at_every_step():
    xml = """<mujoco><worldbody><geom type="plane" size="0 0 1"/>
      <flexcomp name="cloth" dim="2" count="3 3 1" spacing=".1 .1 .1" radius=".005" pos="0 0 .02">
        <edge equality="true"/></flexcomp></worldbody></mujoco>"""
    engine = Played(mujoco.MjModel.from_xml_string(xml), 1)
    engine.worlds[0].qvel[2::3] = -4
    with Twins(engine, ["standard"], [24]) as twins:
        twins.step(30)
        twins.finish()
    assert twins.seen >= {"PEN_WARN", "FAST_CONTACT"}


def test_a_sleeping_body_is_judged_as_at_every_step():
    xml = stack_xml(5).replace('fast"/>', 'fast"><flag sleep="enable"/></option>')
    engine = Played(mujoco.MjModel.from_xml_string(xml), 1)
    engine.worlds[0].qpos[2] = 0.013
    with Twins(engine, ["standard"], [24], policy={"dwell_s": 0.02}) as twins:
        twins.step()
        engine.data.body_awake.zero_()
        twins.step()
        engine.advance = engine.data.nacon.zero_
        twins.step(22)
        twins.finish()
    assert "PEN_FAIL" in twins.seen


def test_a_speculative_contact_is_judged_as_at_every_step():
    if not hasattr(pytest.importorskip("mujoco_warp").EnableBit, "SPECULATIVE"):
        pytest.skip("new in MuJoCo Warp 4.2")
    engine = stack(1)
    engine.model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_SPECULATIVE
    engine.worlds[0].qpos[2] = 0.02
    engine.advance()
    engine.advance = lambda: engine.data.contact.type.fill_(5)
    with Twins(engine, ["standard"], [24]) as twins:
        twins.step(24)
        twins.finish()
    assert twins.seen == set()
    assert twins.judged_share("standard") == 1 / 24


def test_a_quiet_step_costs_twelve_bytes_and_scan_only_launches(monkeypatch):
    engine = stack()
    with engine.watch() as w:
        scan(engine, w)
        w.collect()
        before = w.screened
        engine.advance()
        with monkeypatch.context() as patch:
            for name in ("__init__", "numpy"):
                patch.setattr(wp.array, name, None)
            for name in ("copy", "synchronize", "synchronize_device", "synchronize_event"):
                patch.setattr(wp, name, None)
            w.scan()
        scan(engine, w, 99)
        w.collect(wait=True)
        assert w.health(1)["frames"] == 101
        assert w.screened["judged_steps"] == before["judged_steps"]
        assert w.screened["bytes"] - before["bytes"] < 200 * 13


@pytest.mark.parametrize(
    ("room", "advice"), [({"ring_steps": 8}, "ring_steps"), ({"ring_bytes": 4096}, "ring_bytes")]
)
def test_a_full_ring_is_a_gap_and_judging_goes_on(room, advice):
    engine = stack(1, load_kg=200)
    with engine.watch(policy={"warn_m": 1e-6}, **room) as w:
        scan(engine, w, 30)
        w.collect(wait=True)
        assert "DATA_GAP" in flags(w)[0]
        assert advice in str(w.health())
        assert w.health()["t_s"] == pytest.approx(29 * 0.00125)
        w.reset()
        scan(engine, w, 3)
        w.collect(wait=True)
        assert (w.health()["frames"], "DATA_GAP" in flags(w)[0]) == (3, False)


def test_the_default_ring_has_room_for_a_first_step_of_many_geoms(monkeypatch):
    # As with thousands of worlds.
    monkeypatch.setattr("simhealth._device.screen._LEAST_RING_BYTES", 0)
    geoms = "".join(f'<geom size=".01" pos="{index} 0 1"/>' for index in range(150))
    xml = f"""<mujoco><worldbody><geom type="plane" size="0 0 1"/>
      <body><freejoint/>{geoms}</body></worldbody></mujoco>"""
    engine = Played(mujoco.MjModel.from_xml_string(xml), 2)
    with engine.watch() as w:
        scan(engine, w, 2)
        w.collect(wait=True)
        assert flags(w) == [[], []]


def test_a_graph_may_outlive_its_run():
    engine = stack()
    with engine.watch() as w, wp.ScopedCapture() as capture:
        w.scan()
    run, plan = weakref.ref(w), weakref.ref(w._screen._plan)
    del w
    gc.collect()
    assert (run(), plan() is None) == (None, False)
    wp.capture_launch(capture.graph)
    del capture
    gc.collect()
    assert plan() is None


def test_a_blow_up_is_not_lost_with_its_record():
    engine = stack()
    engine.edits = [("qpos", (1, 0), np.inf)]
    with engine.watch(ring_bytes=4) as w:
        scan(engine, w)
        assert w.collect(wait=True).tolist() == [False, True]


def test_moved_scenery_is_a_gap():
    engine = Played(shooting_range(np.random.default_rng(0), "tiles"), 2)
    engine.advance()
    with engine.watch() as w:
        engine.edits = [("geom_xpos", (1, 5, 2), 0.1)]
        scan(engine, w)
        w.collect(wait=True)
        assert ["DATA_GAP" in each for each in flags(w)] == [False, True]


def test_without_waiting_verdicts_come_one_call_late():
    engine = stack()
    with engine.watch() as w:
        engine.edits = [("qvel", np.s_[:, 0], np.nan)]
        scan(engine, w, 2)
        engine.edits = []
        assert w.collect(wait=False).tolist() == [False, False]
        assert w.health()["status"] == "UNKNOWN"
        w.reset(0)
        scan(engine, w, 3)
        # World 0 failed too, but in an episode that the caller has ended since.
        assert w.collect(wait=False).tolist() == [False, True]
        assert w.health(1)["frames"] == 2
        assert w.collect(wait=True).tolist() == [False, True]
        assert [w.health(world)["frames"] for world in range(2)] == [3, 5]


def test_raise_names_the_first_failure_even_if_its_episode_has_ended():
    engine = stack(3)
    with engine.watch(profile="precision") as w:
        for world in (2, 0):
            engine.edits = [("qvel", (world, 0), np.nan)]
            scan(engine, w)
        w.reset()
        with pytest.raises(simhealth.SimulationError) as raised:
            w.collect(wait=True)
        assert (raised.value.world["world"], raised.value.world["status"]) == (2, "INVALID")
        assert not w.collect(wait=True).any()


def test_under_raise_a_failure_that_only_close_finds_is_told():
    engine = stack()
    engine.edits = [("qvel", (1, 0), np.nan)]
    with pytest.warns(RuntimeWarning, match="DIVERGED"), engine.watch(profile="precision") as w:
        scan(engine, w)
        assert not w.collect(wait=False).any()


@pytest.mark.parametrize("ending", ["close", "drop"])
def test_the_end_of_a_run_judges_what_is_left_with_its_outcomes(daemon, ending):
    engine = stack()
    w = engine.watch(server=daemon.server)
    run, returns = w.run, w._screen.keep_outcome(["return"])
    scan(engine, w, 3)
    returns.fill_(2.5)
    w.reset(wp.array([True, False], dtype=wp.bool))
    scan(engine, w, 2)
    w.note(0, success=True)
    scan(engine, w, 2)
    if ending == "close":
        w.close()
    del w
    gc.collect()
    episodes = simhealth.Client(daemon.url).episodes(run)
    assert [(each["frames"], each["outcome"]) for each in episodes] == [
        (3, {"return": 2.5}),
        (4, {"success": 1}),
        (7, {}),
    ]


def test_observe_and_scan_may_follow_each_other():
    engine = stack()
    with engine.watch() as w:
        for call in (w.observe, w.observe, w.scan, w.scan, w.observe):
            engine.advance()
            call()
        assert (w.health()["frames"], flags(w)) == (5, [[], []])


def test_a_timestep_that_is_written_later_is_followed():
    engine = stack()
    with engine.watch(run="late") as w:
        engine.host.opt.timestep = 0.004
        engine.model.opt.timestep.fill_(0.004)
        scan(engine, w, 11)
        with pytest.warns(RuntimeWarning, match="late-2"):
            w.collect(wait=True)
        assert (w.health()["t_s"], flags(w)) == (pytest.approx(0.04), [[], []])


@pytest.mark.parametrize("call", ["observe", "collect", "reset", "note", "sync"])
def test_what_needs_the_host_is_refused_in_a_capture(call):
    engine = stack()
    with engine.watch() as w:
        scan(engine, w)
        with wp.ScopedCapture(), pytest.raises(RuntimeError, match=rf"{call}\(\).* captured"):
            getattr(w, call)()
        w.collect(wait=True)
        assert w.health()["frames"] == 1


def test_mistakes_are_named():
    engine = stack()
    for room in ("ring_steps", "ring_bytes"):
        with pytest.raises(ValueError, match=f"{room} must be from"):
            engine.watch(**{room: 0})
    with engine.watch() as w:
        with pytest.raises(RuntimeError, match=r"call scan\(\)"):
            w.collect()
        scan(engine, w)
        with pytest.raises(ValueError, match=r"shape \(2,\), not \(3,\)"):
            w.reset(wp.zeros(3, dtype=wp.bool))
        engine.model.geom_size = wp.clone(engine.model.geom_size)
        with pytest.raises(ValueError, match="geom_size was replaced"):
            w.scan()
    with pytest.raises(ValueError, match="closed"):
        w.collect()
