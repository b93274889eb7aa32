"""Interception in one process: `watch_all`, with plain programs and with environments."""

import contextlib
import copy
import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import traceback
import weakref

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from mujoco import mj_step

import simhealth
from support.daemon import SIMHEALTH

BALL = """<mujoco><option timestep="0.01" integrator="{integrator}"/><worldbody>
<geom name="floor" type="plane" size="0 0 1"/>{more}
<body pos="0 0 {z}"><freejoint/><geom name="{name}" size="0.05"/></body></worldbody></mujoco>"""
ORDERS = {
    "step": lambda m, d: mj_step(m, d),
    "keywords": lambda m, d: mujoco.mj_step(d=d, m=m, nstep=np.int64(1)),
    "step1_step2": lambda m, d: (mujoco.mj_step1(m, d), mujoco.mj_step2(m, d)),
    "step2_step1": lambda m, d: (mujoco.mj_step2(m, d), mujoco.mj_step1(m, d)),
}


def ball(z=0.05, integrator="Euler", name="ball", more=""):
    model = mujoco.MjModel.from_xml_string(BALL.format(**locals()))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def everything_in(data):
    members = {name: getattr(data, name) for name in dir(data) if not name.startswith("_")}
    found = {k: np.copy(v) for k, v in members.items() if isinstance(v, np.ndarray | int | float)}
    found |= {"dist": data.contact.dist, "warning": data.warning.number, "timer": data.timer.number}
    # What lies in the arena unwritten differs between any two runs.
    unwritten = ("iacc", "ifrc", "iefc", "iM", "iLD", "efc_J", "efc_AR", "plugin_data")
    unwritten += ("island_", "dof_island", "efc_island")
    return {k: v.tobytes() for k, v in found.items() if not k.startswith(unwritten)}


def stored(daemon):
    """Each run's episodes. Runs connect in any order, so the one with the most comes first."""
    runs = sorted(daemon.get("/v1/runs")["runs"], key=lambda run: -run["episodes"])
    return [daemon.get_all(f"/v1/runs/{run['id']}/episodes", "episodes") for run in runs]


@pytest.mark.parametrize("integrator", ["Euler", "RK4"])
@pytest.mark.parametrize("order", ORDERS)
def test_each_way_of_stepping_is_judged_and_changes_nothing(order, integrator):
    def program():
        model, data = ball(0.04, integrator)
        seen = []
        for step in range(20):
            if step == 10:
                data.qvel[2] = 1e12
            ORDERS[order](model, data)
            seen.append(everything_in(data))
        return seen

    with simhealth.watch_all(server=None, profile="precision") as w:
        watched = program()
        world = w.health()
    assert watched == program()
    assert (world["episode"], world["frames"], world["frozen"]) == (0, 20, False)
    assert "DIVERGED" in world["seen_flags"]
    assert "DATA_GAP" not in world["seen_flags"]


def test_resets_make_episodes_and_notes_go_to_the_latest(daemon):
    model, data = ball()
    simhealth.note(ignored=1)
    with simhealth.watch_all(server=daemon.server) as w:
        for episode in range(3):
            if episode < 2:
                mujoco.mj_resetData(model, data)
            else:
                data.time = 0
            simhealth.note(seed=episode)
            mj_step(model, data, 5 + episode)
            w.note(score=episode / 2)
        assert simhealth.metrics()["simhealth/frames"] == 7
    (episodes,) = stored(daemon)
    assert [(each["frames"], each["outcome"]) for each in episodes] == [
        (5 + i, {"seed": i, "score": i / 2}) for i in range(3)
    ]


def test_an_environment_is_the_latest_again_once_it_steps_on():
    model, data = ball()
    with simhealth.watch_all(server=None):
        env, other = HalfCheetahEnv(), HalfCheetahEnv()
        action = np.zeros(env.action_space.shape)
        frames = []

        def step_on():
            for _ in range(3):
                env.step(action)
            frames.append(simhealth.metrics()["simhealth/frames"] / env.frame_skip)

        step_on()
        for between in (other.reset, lambda: other.step(action), lambda: mj_step(model, data)):
            between()
            step_on()
        for _ in range(2):
            thread = threading.Thread(target=step_on)
            thread.start()
            thread.join()
        step_on()
    assert frames == [3, 6, 9, 12, 15, 18, 21]


def test_a_new_threads_note_waits_for_the_episode_that_it_begins():
    with simhealth.watch_all(server=None) as w:
        env, outcomes = HalfCheetahEnv(), []

        def play(**notes):
            simhealth.note(**notes)
            env.step(np.zeros(env.action_space.shape))
            outcomes.append(w.health()["outcome"].get("level"))

        for level in range(3):
            env.reset()
            thread = threading.Thread(target=play, kwargs={"level": level})
            thread.start()
            thread.join()
    assert outcomes == [0, 1, 2]


def test_an_environment_keeps_its_run_when_it_replaces_its_data_in_mid_episode(daemon):
    with simhealth.watch_all(server=daemon.server):
        env = HalfCheetahEnv()
        env.mujoco_renderer = None  # It would keep the first data alive.
        env.reset()
        for step in range(4):
            if step == 1:
                env.data = copy.copy(env.data)
            env.step(np.zeros(env.action_space.shape))
    (episodes,) = stored(daemon)
    assert [each["frames"] for each in episodes] == [5, 15]
    assert episodes[-1]["outcome"]["length"] == 4


def test_short_lived_data_and_new_models_share_one_run(daemon):
    post = '<geom name="post" pos="1 0 0" size="0.1"/>'
    with simhealth.watch_all(server=daemon.server, profile="standard"):
        for episode in range(12):
            model, data = ball(-0.04, name=f"ball{episode % 3}", more=post * (episode % 2))
            mj_step(model, data, 4)
            dropped = weakref.ref(data)
            del data
            assert dropped() is None
    (episodes,) = stored(daemon)
    assert [(each["frames"], each["failure"]["a"], each["failure"]["b"]) for each in episodes] == [
        (4, f"ball{episode % 3}", "floor") for episode in range(12)
    ]


def test_a_new_time_step_gets_a_new_run(daemon):
    model, data = ball()
    with simhealth.watch_all(server=daemon.server):
        for step_s in (0.001, 0.004, 0.001):
            model.opt.timestep = step_s
            mujoco.mj_resetData(model, data)
            mj_step(model, data, 5)
    assert [[each["seen_flags"] for each in run] for run in stored(daemon)] == [[[], []], [[]]]


def test_many_data_in_many_threads_share_runs(daemon):
    model, _ = ball()
    datas = [mujoco.MjData(model) for _ in range(60)]

    def work(mine):
        for data in mine * 10:
            mj_step(model, data, 2)

    with simhealth.watch_all(server=daemon.server):
        threads = [threading.Thread(target=work, args=(datas[i::4],)) for i in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    runs = stored(daemon)
    assert len(runs) == 33
    assert [each["frames"] for run in runs for each in run] == [20] * 60


def test_exceptions_reach_the_program_as_they_did():
    def failures():
        model, data = ball()
        found = []

        def attempt(*args, **kwargs):
            try:
                mujoco.mj_step(*args, **kwargs)
            except Exception as error:
                names = [frame.name for frame in traceback.extract_tb(error.__traceback__)]
                found.append((type(error), str(error).partition("Invoked")[0], names, data.time))

        attempt(model, data, 3)
        attempt(model)
        attempt(data, model)
        attempt(model, data, nstep="1")
        attempt(model, data, steps=1)
        mujoco.set_mjcb_control(lambda m, d: 1 / 0)
        attempt(model, data, 3)
        mujoco.set_mjcb_control(None)
        model.opt.integrator = 99
        attempt(model, data, 3)
        model.opt.integrator = 0
        attempt(model, data, 3)
        return found, data.time

    with simhealth.watch_all(server=None) as w:
        watched = failures()
        assert w.health()["failure"]["flag"] == "DIVERGED"
    assert watched == failures()
    assert len(watched[0]) == 6


def test_a_fault_of_our_own_is_a_warning_and_the_program_goes_on():
    model, data = ball()
    both = {"name": "f", "peg": ["ball"], "bore": ["ball"], "engagement_m": 0.02}
    both |= {"peg_diameter_m": 0.01, "bore_diameter_m": 0.011}
    with (
        pytest.warns(simhealth.WatchWarning, match="not being judged.*peg and bore") as caught,
        simhealth.watch_all(server=None, policy={"fits": [both]}) as w,
    ):
        mj_step(model, data)
        mj_step(model, data)
        assert w.health()["status"] == "UNKNOWN"
    assert (len(caught), data.time) == (1, 0.02)


def test_a_programs_own_watches_are_not_judged_twice(daemon):
    model, data = ball()
    with simhealth.watch_all(server=daemon.server, name="all"):
        with simhealth.watch(model, data, server=daemon.server, name="own") as w:
            w.step(3)
            mj_step(model, data)
            w.observe()
        env = simhealth.gym.Watch(gymnasium.make("Hopper-v5"), server=daemon.server, name="gym")
        env.reset()
        env.step(np.zeros(3))
        env.close()
    runs = daemon.get("/v1/runs")["runs"]
    assert {run["name"]: run["frames"] for run in runs} == {"own": 4, "gym": 4}


def test_everything_is_put_back():
    def state():
        classes = [dict(vars(cls)) for cls in (gymnasium.Env, HalfCheetahEnv)]
        config = dict(multiprocessing.current_process()._config)
        return classes, dict(os.environ), list(sys.meta_path), config, mujoco.mj_step

    model, data = ball()
    before = state()
    with contextlib.suppress(ZeroDivisionError), simhealth.watch_all(server=None):
        with simhealth.watch_all(server=None):
            mj_step(model, data)
        raise ZeroDivisionError
    assert state() == before
    mj_step(model, data)
    assert simhealth.metrics()["simhealth/judged"] == 0


class Inner(gymnasium.Env):
    """It settles in its constructor and its reset, and compiles a model for each episode."""

    def __init__(self):
        self.reset()
        self.step(0)

    def reset(self, *, seed=None, options=None):
        self.physics = ball(-0.04)
        mj_step(*self.physics, 100)
        self.steps = 0
        return 0, {}

    def step(self, action):
        mj_step(*self.physics, 2)
        self.steps += 1
        return 0, 100.0, self.steps == 3, False, {}


class Outer(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, resets_itself=None):
        self.inner, self.resets_itself = Inner(), resets_itself

    def reset(self, *, seed=None, options=None):
        return self.inner.reset()

    def step(self, action):
        if self.resets_itself == "next step" and self.inner.steps == 3:
            return self.reset()[0], 0.0, False, False, {}
        done = self.inner.step(action)[2]
        info = {"success": self.inner.steps == 2}
        if self.resets_itself == "same step" and done:
            self.reset()
        return 0, 0.5, done, False, info


@pytest.mark.parametrize("resets", [None, "next step", "same step", "wrapper", "gym.Watch"])
def test_episodes_and_outcomes_come_from_the_outermost_environment(resets, daemon):
    with contextlib.ExitStack() as stack:
        if resets != "gym.Watch":
            stack.enter_context(simhealth.watch_all(server=daemon.server))
        env = Outer(resets)
        if resets in ("wrapper", "gym.Watch"):
            env = gymnasium.wrappers.Autoreset(env)
        if resets == "gym.Watch":
            env = stack.enter_context(simhealth.gym.Watch(env, server=daemon.server))
        env.reset(seed=7)
        ended = 0
        while ended < 3:
            if env.step(0)[2]:
                ended += 1
                if resets is None:
                    env.reset()
    (episodes,) = stored(daemon)
    outcome = {"return": 1.5, "length": 3, "success": 1}
    assert [each["outcome"] for each in episodes] == [outcome | {"seed": 7}, outcome, outcome]
    assert [(each["frames"], each["worst_status"]) for each in episodes] == [(6, "OK")] * 3


def test_a_vector_that_is_an_env_leaves_episodes_to_its_members(daemon, monkeypatch):
    class OldVector(gymnasium.Env):
        def __init__(self):
            self.envs = [Outer("same step"), Outer("same step")]

        def step(self, action):
            return [env.step(action) for env in self.envs]

    monkeypatch.setattr(gymnasium.vector, "VectorEnv", OldVector)
    with simhealth.watch_all(server=daemon.server):
        vector = OldVector()
        for env in vector.envs:
            env.reset()
        for _ in range(6):
            vector.step(0)
    outcomes = [[each["outcome"] for each in episodes] for episodes in stored(daemon)]
    assert outcomes == [[{"return": 1.5, "length": 3, "success": 1}] * 2] * 2


def test_resetting_a_planners_environment_does_not_end_the_episode():
    class Planned(HalfCheetahEnv):
        def step(self, action):
            planner.reset()
            planner.step(action)
            return super().step(action)

    with simhealth.watch_all(server=None) as w:
        env, planner = Planned(), HalfCheetahEnv()
        env.reset()
        for _ in range(3):
            env.step(np.zeros(6))
        world = w.health()
    assert (world["episode"], world["frames"], world["outcome"]["length"]) == (0, 15, 3)


def test_environments_are_not_kept_alive_and_can_be_copied(daemon):
    with simhealth.watch_all(server=daemon.server):
        for seed in range(3):
            env = gymnasium.make("Hopper-v5")
            env.reset(seed=seed)
            env.step(np.zeros(3))
            copy.deepcopy(env)
            dropped = weakref.ref(env.unwrapped)
            del env
            gc.collect()
            assert dropped() is None
    (episodes,) = stored(daemon)
    assert [each["outcome"]["seed"] for each in episodes] == [0, 1, 2]


def test_bad_options_are_refused_at_once():
    for options, cause in [({"profile": "strict"}, "strict"), ({"policy": "{"}, "policy")]:
        with pytest.raises(ValueError, match=cause):
            simhealth.watch_all(**options)
    assert "SIMHEALTH_WATCH_ALL" not in os.environ


@pytest.mark.parametrize("order", ORDERS)
def test_a_blow_up_from_an_edited_velocity_recurs(order, daemon):
    model, data = ball(z=1)
    with simhealth.watch_all(name="edited", server=daemon.server):
        for step in range(6):
            if step == 3:
                data.qvel[0] = 1e12
            ORDERS[order](model, data)
    subprocess.run([SIMHEALTH, "replay", "edited", "--out", "out"], env=daemon.env)
    assert simhealth.replay("out")["recurred"]
