"""Environments and programs that do unusual things, under `watch_all` and `gym.Watch`."""

import concurrent.futures
import contextlib
import signal
import sys
import types

import gymnasium
import mujoco
import numpy as np
import pytest

import simhealth
from simhealth import _native
from support.daemon import wait_for

BALL = """<mujoco><worldbody><geom type="plane" size="0 0 1"/>
<body pos="0 0 0.05"><freejoint/><geom size="0.05"/></body></worldbody></mujoco>"""


class Ball(gymnasium.Env):
    """The action is the reward and the info."""

    action_space = observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self):
        self.model = mujoco.MjModel.from_xml_string(BALL)
        self.data = mujoco.MjData(self.model)

    def reset(self, *, seed=None, options=None):
        mujoco.mj_resetData(self.model, self.data)
        return 0, {}

    def step(self, action=(1.0, {})):
        mujoco.mj_step(self.model, self.data)
        return 0, action[0], False, False, action[1]


PLAIN = (1.0, {})


@pytest.fixture(params=["watch_all", "gym.Watch"])
def watching(request):
    """An environment, and what gives its World."""
    if request.param == "watch_all":
        with simhealth.watch_all(server=None) as w:
            yield Ball(), w.health
    else:
        with simhealth.gym.Watch(Ball(), server=None) as env:
            yield env, env.health


@pytest.mark.parametrize(
    ("reward", "info", "expected"),
    [
        (np.float32(0.5), types.MappingProxyType({"success": 1}), {"return": 1, "success": 1}),
        (True, {"is_success": np.ones(2)}, {"return": 2}),
        (np.ones(2), None, {}),
        ({"agent": 1}, [], {}),
        (10**400, "text", {}),
        (np.nan, {"success": 1, "is_success": 0}, {"success": 0}),
    ],
)
def test_odd_rewards_and_infos_pass_through(watching, reward, info, expected):
    env, health = watching
    env.reset()
    env.step((reward, info))
    references = sys.getrefcount(reward)
    assert env.step((reward, info))[1] is reward
    assert sys.getrefcount(reward) == references
    assert health()["outcome"] == {"length": 2, **expected}


# One may land in a weak reference's callback, where Python ignores it.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_never_leaves_the_thread_inside_an_environment(watching):
    env, health = watching

    interrupts = []

    def interrupt(*_):
        interrupts.append(None)
        raise KeyboardInterrupt

    test_timeout = signal.setitimer(signal.ITIMER_REAL, 0)
    usual = signal.signal(signal.SIGALRM, interrupt)
    try:
        for attempt in range(2000):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 1e-6 * (20 + attempt % 100))
                while len(interrupts) == attempt:
                    env.reset()
                    env.step(PLAIN)
                    env.step(PLAIN)
            assert _native.here() is None
    finally:
        signal.signal(signal.SIGALRM, usual)
        signal.setitimer(signal.ITIMER_REAL, *test_timeout)
        _native.set_here(None)
    env.reset()
    env.step(PLAIN)
    assert health()["outcome"] == {"return": 1, "length": 1}


def test_another_thread_may_ask_for_health_during_the_first_step():
    with concurrent.futures.ThreadPoolExecutor(1) as monitor:
        for _ in range(50):
            with simhealth.gym.Watch(Ball(), server=None) as env:
                env.reset()
                asked = monitor.submit(env.health)
                for _ in range(3):
                    env.step(PLAIN)
                asked.result()
                world = env.health()
            assert (world["frames"], world["outcome"]) == (3, {"return": 3, "length": 3})


def test_a_method_that_shares_robosuites_name_is_not_called():
    class Held(Ball):
        held = 0

        def _check_success(self):
            self.held += 1
            return self.held >= 3

        def step(self, action):
            return super().step((float(self._check_success()), {}))

    with simhealth.watch_all(server=None) as w:
        env = Held()
        env.reset(seed=4)
        assert [env.step(0)[1] for _ in range(3)] == [0, 0, 1]
        assert w.health()["outcome"] == {"return": 1, "length": 3, "seed": 4}


def test_a_robosuite_task_of_ones_own_is_listened_to_and_not_asked(monkeypatch):
    class MujocoEnv:
        def step(self, action):
            mujoco.mj_step(*action)
            return 0, self.reward(), False, {}

        def reward(self):
            return 0.0

        def _check_success(self):
            return True

    class Held(MujocoEnv):
        held = 0

        def reward(self):
            return float(self._check_success())

        def _check_success(self):
            self.held += 1
            return self.held >= 3

    base = types.ModuleType("robosuite.environments.base")
    base.MujocoEnv = MujocoEnv
    MujocoEnv.__module__ = MujocoEnv._check_success.__module__ = base.__name__
    monkeypatch.setitem(sys.modules, base.__name__, base)
    with simhealth.watch_all(server=None) as w:
        for env, rewards in [(MujocoEnv(), [0, 0, 0]), (Held(), [0, 0, 1])]:
            ball = Ball()
            assert [env.step((ball.model, ball.data))[1] for _ in range(3)] == rewards
            assert w.health()["outcome"]["success"] == 1


def test_the_outcome_is_sent_when_the_registered_time_limit_ends_the_episode(daemon, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Ball-v0", Ball, max_episode_steps=3)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    with simhealth.watch_all(server=daemon.server, run="r"):
        env = gymnasium.make(spec.id, disable_env_checker=True)
        env.reset()
        assert [env.step(PLAIN)[3] for _ in range(3)] == [False, False, True]
        wait_for(lambda: b'"length":3' in daemon.request("/v1/runs/r/worlds/0")[2], "the outcome")


def test_a_rewind_frees_a_frozen_episode_from_truncation():
    env = simhealth.gym.Watch(Ball(), server=None, profile="standard")
    env.reset()
    env.step(PLAIN)
    env.step(PLAIN)
    env.unwrapped.data.qvel[:] = 1e12
    assert env.step(PLAIN)[3]
    data = env.unwrapped.data
    data.qvel[:], data.qpos[:], data.time = 0, env.unwrapped.model.qpos0, 0
    assert not env.step(PLAIN)[3]
    assert env.health()["status"] == "OK"


@pytest.mark.filterwarnings("error")
def test_an_autoreset_episode_that_fails_a_step_later_is_not_taken_for_the_frozen_one():
    env = gymnasium.wrappers.Autoreset(Ball())
    env = simhealth.gym.Watch(env, server=None, profile="standard")
    env.reset()
    for healthy_steps in (1, 2):
        for _ in range(healthy_steps):
            env.step(PLAIN)
        env.unwrapped.data.qvel[:] = 1e12
        assert [env.step(PLAIN)[3] for _ in range(2)] == [True, False]


def test_a_step_is_judged_unless_the_autoreset_really_resets():
    env = gymnasium.wrappers.TimeLimit(gymnasium.wrappers.Autoreset(Ball()), 2)
    env = simhealth.gym.Watch(env, server=None)
    env.reset()
    for _ in range(4):
        env.step(PLAIN)
    assert (env.health()["episode"], env.health()["frames"]) == (0, 4)
