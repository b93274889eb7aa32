import copy
import ctypes
import gc
import json
import pickle
import subprocess
import threading

import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SIMHEALTH
from support.stack import CASES, STEPS, stack_xml, verdict

BALL = """<mujoco><worldbody><geom name="floor" type="plane" size="0 0 1"/>
<body pos="0 0 0.04"><geom name="ball" size="0.05"/><joint type="slide" axis="1 0 0"/></body>
</worldbody></mujoco>"""


@pytest.fixture
def control():
    yield mujoco.set_mjcb_control
    mujoco.set_mjcb_control(None)


@pytest.mark.skipif(
    mujoco.__version__.startswith("3.3."),
    reason="the stack sinks up to 18% less in plain MuJoCo 3.3 than in the C adapter's release",
)
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.load_kg}kg")
def test_stack_verdicts_are_those_of_the_c_adapter(case, load, tmp_path):
    xml = stack_xml(case.load_kg, case.cube_kg)
    with simhealth.watch(*load(xml), server=None) as w:
        assert w.step(STEPS) == (case.status != "INVALID")
        world = w.health()
    assert (world["status"], (world["failure"] or {}).get("rule")) == (case.status, case.rule)
    if case.depth_mm:
        assert world["max_penetration_m"] * 1000 == pytest.approx(case.depth_mm, rel=0.1)

    (tmp_path / "stack.xml").write_text(xml)
    command = [SIMHEALTH, "check", "stack.xml", "--seconds", "0.5", "--json"]
    in_c = json.loads(subprocess.run(command, capture_output=True).stdout)["worlds"][0]
    assert verdict(world) == verdict(in_c)
    assert world["peak_penetration_m"] == pytest.approx(in_c["peak_penetration_m"], rel=0.02)


@pytest.mark.parametrize(
    ("scene", "flag"),
    [
        ("servo_press", "PEN_FAIL"),
        ("spawn_overlap", "START_PEN"),
        ("tunnel_no_contact", "TUNNEL"),
        ("hidden_autoreset", "DIVERGED"),
        ("arena_overflow", "OVERFLOW"),
        ("gap_phantom", None),
        ("mask_fallthrough", None),
    ],
)
def test_known_faults(scene, flag, load):
    model, data = load(scene)
    with simhealth.watch(
        model, data, server=None, profile="training" if flag != "START_PEN" else None
    ) as w:
        w.step(round(1 / model.opt.timestep))
        world = w.health()
    assert flag in world["seen_flags"] if flag else world["seen_flags"] == []
    assert world["episode"] == 0


@pytest.mark.parametrize("in_c", [False, True])
def test_a_pair_that_the_contact_filter_refuses_does_not_tunnel(in_c, load):
    signature = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 2, *[ctypes.c_int] * 2)
    with simhealth.watch(*load("tunnel_no_contact"), server=None) as w:
        mujoco.set_mjcb_contactfilter(signature(lambda *_: 1) if in_c else lambda *_: 1)
        try:
            assert w.step(20)
        finally:
            mujoco.set_mjcb_contactfilter(None)


def test_a_declared_fit_is_judged(load):
    fit = {"name": "dowel", "peg": ["peg"], "bore": ["wall*"], "engagement_m": 0.02}
    fit |= {"peg_diameter_m": 0.012, "bore_diameter_m": np.float64(0.0122)}
    with simhealth.watch(*load("peg_side_load"), server=None, policy={"fits": [fit]}) as w:
        w.step(1000)
        assert w.health()["failure"]["flag"] == "FIT_FAIL"


def test_watching_changes_no_physics(load):
    model, data = load(200)
    plain = mujoco.MjData(model)
    mujoco.mj_step(model, plain, nstep=300)
    with simhealth.watch(model, data, server=None) as w:
        w.step(300)
        assert w.health()["frames"] == 300
    assert (data.qpos.tobytes(), data.time) == (plain.qpos.tobytes(), plain.time)


def test_observe_gives_the_world_that_step_gives(load):
    with simhealth.watch(*load(500), server=None) as stepped:
        stepped.step(STEPS)
        expected = stepped.health()
    model, data = load(500)
    with simhealth.watch(model, data, server=None) as w:
        for _ in range(STEPS):
            mujoco.mj_step(model, data)
            w.observe()
        assert w.health() == expected


def test_a_failed_world_is_frozen_on_its_last_good_state_until_reset(load):
    model, data = load(500)
    with simhealth.watch(model, data, server=None) as w:
        w.step(STEPS)
        failed = w.health()
        good = mujoco.MjData(model)
        mujoco.mj_step(model, good, nstep=failed["frames"] - 2)
        assert failed["frozen"]
        assert data.qpos.tobytes() == good.qpos.tobytes()

        assert not w.step(10)
        assert w.health() == failed
        assert data.qpos.tobytes() == good.qpos.tobytes()

        mujoco.mj_resetData(model, data)
        w.reset()
        assert w.health()["status"] == "UNKNOWN"
        assert w.step(2)
        assert (w.health()["episode"], w.health()["frames"]) == (1, 2)


def test_simulation_error_carries_the_world_and_pickles(load):
    with simhealth.watch(*load(500), server=None, profile="precision") as w:
        with pytest.raises(simhealth.SimulationError, match="PEN_FAIL in world 0") as caught:
            w.step(STEPS)
        assert caught.value.world == w.health()
        pointing = [each["code"] for each in w.health()["advice"] if ".fix" in each["message"]]
        assert pointing == ["stiffer_contact"] and "simhealth.fix" in str(caught.value)
        with pytest.raises(simhealth.SimulationError):
            w.step()
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.world, str(again)) == (caught.value.world, str(caught.value))


def test_worlds_share_a_run_and_fail_apart(load, daemon):
    models, datas = zip(load(500), load(5), strict=True)
    options = {"name": "pair", "tags": {"seed": 7}, "profile": "precision", "server": daemon.server}
    with simhealth.watch(models, datas, **options) as w:
        with pytest.raises(simhealth.SimulationError) as caught:
            w.step(STEPS)
        assert caught.value.world["world"] == 0
        assert w.step(5, world=1)
        worlds = [w.health(0), w.health(1)]
    assert [world["status"] for world in worlds] == ["INVALID", "OK"]
    assert worlds[1]["frames"] == STEPS + 5
    assert daemon.get(f"/v1/runs/{w.run}/worlds")["worlds"] == worlds
    run = daemon.get(f"/v1/runs/{w.run}")
    assert (run["name"], run["tags"], run["state"]) == ("pair", {"seed": "7"}, "closed")
    assert run["engine"] == f"mujoco {mujoco.mj_versionString()}"


def test_sizes_are_read_again_for_each_episode_and_on_refresh(load):
    model, data = load(BALL)
    with simhealth.watch(model, data, server=None, profile="training") as w:
        w.step(2)
        assert w.health()["clocks"] == []
        # 10 mm deep is more than half of a ball this small.
        model.geom_size[1, 0], model.body_pos[1, 2] = 0.008, -0.002
        w.refresh()
        w.step(2)
        assert w.health()["clocks"][0]["limit_m"] == pytest.approx(0.008)
        model.geom_size[1, 0], model.body_pos[1, 2] = 0.006, -0.004
        w.reset(0)
        w.step(2)
        assert w.health()["clocks"][0]["limit_m"] == pytest.approx(0.006)


def test_the_model_and_data_are_kept_alive(load):
    w = simhealth.watch(*load(80), server=None)
    gc.collect()
    assert w.step(STEPS)
    assert w.health()["flags"] == ["PEN_WARN"]


def test_the_callers_callbacks_see_only_their_own_model(load, control):
    model, data = load(5)
    seen = []
    control(lambda m, d: seen.append(d.time))
    with simhealth.watch(model, data, server=None) as w:
        w.step(3)
    assert seen == [0, 0.00125, 0.0025]


def test_an_exception_in_a_callback_is_the_callers_and_no_failure(load, control):
    model, data = load(5)
    with simhealth.watch(model, data, server=None) as w:
        w.step(3)
        control(lambda m, d: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            w.step(3)
        control(lambda m, d: w.close())
        with pytest.raises(RuntimeError, match="in use"):
            w.step()
        control(None)
        assert w.step(3)
        assert (w.health()["status"], w.health()["frames"]) == ("OK", 6)


def test_a_fatal_engine_error_is_raised_and_recorded(load):
    model, data = load(5)
    with simhealth.watch(model, data, server=None) as w:
        w.step(3)
        model.opt.integrator = 99
        with pytest.raises(mujoco.FatalError, match="integrator"):
            w.step(3)
        assert w.health()["failure"]["flag"] == "DIVERGED"
        assert not w.step()


def test_another_thread_may_read_health_during_a_step(load, control):
    model, data = load(5)
    frames = []
    with simhealth.watch(model, data, server=None) as w:

        def read_from_a_thread(*_):
            thread = threading.Thread(target=lambda: frames.append(w.health()["frames"]))
            thread.start()
            thread.join()

        control(read_from_a_thread)
        w.step(3)
    assert frames == [0, 1, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_may_be_a_file(encoding, load, tmp_path):
    (tmp_path / "policy.json").write_bytes('{\r\n"warn_m": 0.005}\r\n'.encode(encoding))
    with simhealth.watch(*load(80), server=None, policy=tmp_path / "policy.json") as w:
        w.step(STEPS)
        assert w.health()["status"] == "OK"


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"profile": "strict"}, ValueError, "strict"),
        ({"policy": {"limit": 1}}, ValueError, "limit"),
        ({"policy": {"warn_m": float("nan")}}, ValueError, "warn_m must not be NaN"),
        ({"policy": "{"}, ValueError, "policy"),
        ({"policy": "missing.json"}, FileNotFoundError, "missing.json"),
        ({"policy": 3}, TypeError, "policy"),
        ({"name": 3}, TypeError, "name"),
        ({"name": "a\0b"}, ValueError, "null"),
        ({"name": "x" * 2000}, ValueError, "name"),
        ({"run": "no spaces"}, ValueError, "run"),
        ({"tags": {"seed": [1]}}, TypeError, "seed"),
        ({"tags": ["seed"]}, TypeError, "tags"),
        ({"server": "no port"}, ValueError, "no port"),
        ({"buffer_bytes": 0}, ValueError, "buffer_bytes"),
        ({"nmae": "typo"}, TypeError, "nmae"),
    ],
)
def test_bad_options_are_named(options, error, cause, load):
    with pytest.raises(error, match=cause):
        simhealth.watch(*load(5), **{"server": None, **options})


def test_wrong_models_and_data_are_refused(load):
    model, data = load(5)
    other_model, other_data = load(BALL)
    for arguments, error, cause in [
        ((data, model), TypeError, "MjModel"),
        (("stack.xml", data), TypeError, "MjModel, not builtins.str"),
        ((model, None), TypeError, "MjData"),
        ((model, other_data), ValueError, "another model"),
        ((model, []), ValueError, "each world"),
        ((model, [data, data]), ValueError, "of its own"),
        (([model, other_model], [data, other_data]), ValueError, "geoms"),
    ]:
        with pytest.raises(error, match=cause):
            simhealth.watch(*arguments, server=None)


def test_wrong_arguments_and_closed_runs_raise(load):
    w = simhealth.watch(*load(5), server=None)
    for call, error in [
        (lambda: w.step(-1), ValueError),
        (lambda: w.step(1.5), TypeError),
        (lambda: w.step(world=1), IndexError),
        (lambda: w.observe("0"), TypeError),
        (lambda: w.health(-1), IndexError),
        (lambda: w.health(2**70), IndexError),
        (lambda: w.reset([True, False]), ValueError),
        (lambda: w.close(-1), ValueError),
        (lambda: copy.deepcopy(w), TypeError),
    ]:
        with pytest.raises(error):
            call()
    assert w.step(0)
    assert w.health()["frames"] == 0
    assert w.close()
    assert w.close()
    for call in (w.step, w.observe, w.health, w.reset, w.refresh, w.sync):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_observing_nothing_is_warned_of_once(load):
    model, data = load(BALL)
    with (
        simhealth.watch(model, data, server=None) as w,
        pytest.warns(simhealth.WatchWarning, match="judged nothing") as caught,
    ):
        for _ in range(3):
            mujoco.mj_forward(model, data)
            w.observe()
        assert w.health()["status"] == "UNKNOWN"
    assert len(caught) == 1


@pytest.mark.parametrize("observed", [False, True])
def test_stepping_a_frozen_world_is_warned_of_once(observed, load, recwarn):
    model, data = load(500)
    with simhealth.watch(model, data, server=None) as w:
        w.step(STEPS)
        mujoco.mj_resetData(model, data)
        w.step(STEPS)
        assert not recwarn
        for _ in range(3):
            (mujoco.mj_step(model, data), w.observe()) if observed else w.step()
    assert [str(each.message)[:28] for each in recwarn] == ["simhealth: world 0 is frozen"]


def test_a_blow_up_in_mj_step1_is_not_the_users_reset(load):
    model, data = load(BALL)
    mujoco.mj_forward(model, data)
    with simhealth.watch(model, data, server=None, profile="training") as w:
        for _ in range(10):
            if data.time > 0.005:
                data.qpos[0] = 1e12
            mujoco.mj_step2(model, data)
            mujoco.mj_step1(model, data)
            w.observe()
        world = w.health()
    assert (world["episode"], world["frames"], world["seen"]["DIVERGED"]["checks"]) == (0, 10, 2)


def test_step_may_be_called_from_a_patch_of_mj_step(load, monkeypatch):
    monkeypatch.setattr(simhealth._mujoco, "_direct_calls", lambda: (0,) * 9)
    monkeypatch.setattr(mujoco, "mj_step", lambda m, d, nstep=1: w.step(nstep))
    model, data = load(5)
    with simhealth.watch(model, data, server=None) as w:
        mujoco.mj_step(model, data, 3)
        assert w.health()["frames"] == 3


def replayed(daemon, run, episode):
    folder = f"replay{episode}"
    command = [SIMHEALTH, "replay", run, "--episode", str(episode), "--out", folder]
    subprocess.run(command, env=daemon.env, capture_output=True)
    return simhealth.replay(folder)


@pytest.mark.parametrize("integrator", ["mjINT_IMPLICITFAST", "mjINT_RK4"])
@pytest.mark.parametrize(
    "calls", [("mj_step2", "mj_step1"), ("mj_step1", "mj_step2"), ("mj_step", "mj_forward")]
)
def test_a_failure_replays_however_it_was_stepped(calls, integrator, load, daemon):
    model, data = load(500)
    model.opt.integrator = getattr(mujoco.mjtIntegrator, integrator)
    mujoco.mj_forward(model, data)
    with simhealth.watch(model, data, server=daemon.server) as w:
        for _ in range(STEPS):
            for name in calls:
                getattr(mujoco, name)(model, data)
            if not w.observe():
                break
    result = replayed(daemon, w.run, 0)
    assert (result["recurred"], result["identical"]) == (True, True)


@pytest.mark.filterwarnings("ignore::simhealth.WatchWarning")
@pytest.mark.parametrize("on_fail", ["record", "freeze"])
def test_episodes_that_begin_unannounced_replay(on_fail, load, daemon):
    model, data = load("spawn_overlap")
    with simhealth.watch(model, data, server=daemon.server, policy={"on_fail": on_fail}) as w:
        for episode in range(3):
            mujoco.mj_resetData(model, data)
            data.qpos[0] += 0.001 * (episode == 2)
            for _ in range(100):
                mujoco.mj_step(model, data)
                w.observe()
    results = [replayed(daemon, w.run, episode) for episode in range(3)]
    assert [each["recurred"] for each in results] == [True] * 3
    assert results[1]["identical"]
