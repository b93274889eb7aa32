import copy
import functools
import json
import pickle
import warnings

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.half_cheetah_v5 import HalfCheetahEnv
from gymnasium.utils.env_checker import check_env

import simhealth

STEPS = 60


def watched(name="HalfCheetah-v5", steps=None, **options):
    env = gymnasium.make(name, max_episode_steps=steps)
    return simhealth.gym.Watch(env, **{"server": None, **options})


def roll_out(env):
    """Everything that the agent is given, as bytes, and the World of each ended episode."""
    env.action_space.seed(1)
    given, worlds = [env.reset(seed=1)[0].tobytes()], []
    for _ in range(STEPS):
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
        given += [observation.tobytes(), np.float64(reward).tobytes(), terminated, truncated]
        if "health" in info:
            assert terminated or truncated
            worlds.append(info["health"])
        if terminated or truncated:
            given.append(env.reset()[0].tobytes())
    env.close()
    return given, worlds


def rest(env):
    return env.step(np.zeros(env.action_space.shape))


def blow_up(env):
    env.unwrapped.data.qvel[:] = 1e12


@pytest.mark.parametrize("name", ["Ant", "Hopper", "Walker2d", "HalfCheetah", "Humanoid"])
def test_physics_is_bit_identical_and_every_substep_is_counted(name, daemon):
    env = simhealth.gym.Watch(
        gymnasium.make(f"{name}-v5", max_episode_steps=25), name=name, server=daemon.server
    )
    given, worlds = roll_out(env)
    assert given == roll_out(gymnasium.make(f"{name}-v5", max_episode_steps=25))[0]

    (run,) = daemon.get("/v1/runs")["runs"]
    assert run["frames"] == STEPS * env.unwrapped.frame_skip
    assert (run["policy"]["profile"], run["worst_status"]) == ("training", "OK")
    stored = daemon.get_all(f"/v1/runs/{run['id']}/episodes", "episodes")
    assert len(worlds) >= 2
    assert len(stored) - len(worlds) in (0, 1)
    for world, episode in zip(worlds, stored, strict=False):
        assert world == {key: episode[key] for key in world}
        assert episode["ended_by"] == "reset"


def test_each_episode_takes_up_its_own_seed_notes_data_and_time_step(daemon):
    env = watched(steps=2, server=daemon.server)
    inner, runs, outcomes = env.unwrapped, [], []
    first_data = inner.data
    for episode in range(5):
        if episode == 2:
            inner.data = copy.copy(first_data)
        if episode == 4:
            inner.model.opt.timestep /= 2
        env.reset(seed=episode if episode % 2 else None)
        if episode == 3:
            env.note(level=3, length=7)
        rest(env)
        world = rest(env)[4]["health"]
        assert (world["frames"], world["seen_flags"]) == (10, [])
        runs.append(env.run)
        outcomes.append({k: v for k, v in world["outcome"].items() if k != "return"})
    env.close()
    assert [run == runs[0] for run in runs] == [True, True, True, True, False]
    plain = {"length": 2}
    assert outcomes == [plain, {**plain, "seed": 1}, plain, dict(length=7, level=3, seed=3), plain]


@pytest.mark.parametrize("change", ["nothing", "data", "time step"])
def test_what_changes_after_an_unseeded_reset_is_taken_up(change, daemon):
    env = watched(steps=3, server=daemon.server)
    inner, worlds = env.unwrapped, []
    first_data = inner.data
    for episode, steps in enumerate([3, 2, 3, 3]):
        env.reset()
        if (episode, change) == (2, "data"):
            inner.data = copy.copy(first_data)
        if (episode, change) == (2, "time step"):
            inner.model.opt.timestep /= 2
        rewards = [rest(env)[1] for _ in range(steps)]
        worlds.append((steps * 5, [], {"length": steps, "return": sum(rewards)}))
    env.close()
    runs = daemon.get("/v1/runs")["runs"]
    assert len(runs) == (2 if change == "time step" else 1)
    assert worlds == [
        (each["frames"], each["seen_flags"], each["outcome"])
        for run in sorted(runs, key=lambda run: -run["dt_s"])
        for each in daemon.get_all(f"/v1/runs/{run['id']}/episodes", "episodes")
    ]


def test_a_blow_up_that_gymnasium_hides_reads_diverged():
    env = watched()
    env.reset(seed=1)
    rest(env)
    blow_up(env)
    observation, _, terminated, truncated, _ = rest(env)
    assert np.isfinite(observation).all()
    assert not (terminated or truncated)
    world = env.health()
    assert (world["failure"]["flag"], world["episode"], world["frames"]) == ("DIVERGED", 0, 10)

    env.reset()
    rest(env)
    assert (env.health()["status"], env.health()["episode"]) == ("OK", 1)


def test_an_invalid_episode_can_be_truncated():
    env = watched(truncate_invalid=True)
    env.reset(seed=1)
    assert rest(env)[3] is False
    blow_up(env)
    *_, truncated, info = rest(env)
    assert truncated is True
    assert json.loads(json.dumps(info["health"]))["failure"]["flag"] == "DIVERGED"
    env.reset()
    assert rest(env)[3] is False


@pytest.mark.parametrize(
    "options", [{"profile": "precision"}, {"policy": {"profile": "precision"}}]
)
def test_a_named_profile_replaces_training(options):
    env = watched(**options)
    env.reset(seed=1)
    blow_up(env)
    with pytest.raises(simhealth.SimulationError, match="DIVERGED"):
        rest(env)


@pytest.mark.parametrize("context", [None, "fork", "spawn"])
def test_a_vector_of_environments_shares_one_name(context, daemon):
    envs = gymnasium.make_vec(
        "Hopper-v5",
        2,
        "async" if context else "sync",
        vector_kwargs={"context": context} if context else {},
        wrappers=[functools.partial(simhealth.gym.Watch, name="ppo", server=daemon.server)],
        max_episode_steps=5,
    )
    envs.reset(seed=1)
    infos = [envs.step(np.zeros(envs.action_space.shape))[4] for _ in range(8)]
    envs.close()
    assert [i for i, info in enumerate(infos) if "health" in info] == [4]
    assert infos[4]["health"]["frames"].tolist() == [20, 20]
    runs = daemon.get("/v1/runs?name=ppo")["runs"]
    # The sixth step of a vector is its reset.
    assert [(run["frames"], run["state"]) for run in runs] == [(7 * 4, "closed")] * 2


@pytest.mark.parametrize("failing", [0, 1])
def test_a_vector_merges_healthy_and_failed_worlds(failing):
    envs = gymnasium.vector.SyncVectorEnv([lambda: watched(steps=1)] * 2)
    envs.reset(seed=1)
    envs.envs[failing].unwrapped.data.qpos[1] = -0.7
    blow_up(envs.envs[failing])
    health = envs.step(np.zeros(envs.action_space.shape))[4]["health"]
    assert health["_failure"].tolist() == [failing == 0, failing == 1]
    assert health["failure"]["flag"][failing] == "DIVERGED"
    assert health["peak_penetration_m"].dtype == np.float64


def test_info_health_is_a_whole_world_after_pickling():
    env = watched(steps=1)
    env.reset(seed=1)
    world = pickle.loads(pickle.dumps(rest(env)[4]["health"]))
    assert world == env.health()
    assert world["failure"] is None


def test_a_workers_simulation_error_keeps_its_world():
    envs = gymnasium.vector.AsyncVectorEnv(
        [lambda: watched(policy={"on_fail": "raise"})], context="fork"
    )
    envs.reset(seed=1)
    envs.call("set_state", np.zeros(9), np.full(9, 1e12))
    with pytest.warns(UserWarning), pytest.raises(simhealth.SimulationError) as caught:
        envs.step(np.zeros(envs.action_space.shape))
    envs.close(terminate=True)
    assert caught.value.world["failure"]["flag"] == "DIVERGED"


def test_steps_that_settle_a_reset_are_no_part_of_the_episode():
    class Settling(HalfCheetahEnv):
        def reset_model(self):
            self.do_simulation(np.zeros(6), 30)
            return self._get_obs()

    env = simhealth.gym.Watch(Settling(), server=None)
    for episode in range(2):
        env.reset()
        rest(env)
        assert (env.health()["episode"], env.health()["frames"]) == (episode, 5)
        assert env.unwrapped.data.time == pytest.approx(0.35)


class Randomised(HalfCheetahEnv):
    """Each reset buries the feet, and makes them thinner: in place, or in a new model."""

    def __init__(self, recompile):
        super().__init__()
        self.recompile = recompile
        self.radii_m = iter([0.02, 0.01])

    def reset_model(self):
        if self.recompile:
            self.model, self.data = self._initialize_simulation()
        radius_m = next(self.radii_m)
        self.model.geom_size[1:, 0] = radius_m
        self.data.qpos[1] = -0.3
        mujoco.mj_forward(self.model, self.data)
        return self._get_obs()


@pytest.mark.parametrize("recompile", [False, True])
def test_sizes_may_change_with_each_episode(recompile):
    env = simhealth.gym.Watch(Randomised(recompile), server=None, policy={"dwell_s": 0})
    worlds, runs = [], set()
    for _ in range(2):
        env.reset()
        rest(env)
        worlds.append(env.health())
        runs.add(env.run)
    assert [world["episode"] for world in worlds] == [0, 1]
    assert worlds[0]["failure"]["limit_m"] - worlds[1]["failure"]["limit_m"] == pytest.approx(0.01)
    assert len(runs) == 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_a_run_of_its_own(duplicate, daemon):
    env = watched(run="first", server=daemon.server)
    env.reset(seed=1)
    rest(env)
    other = duplicate(env)
    other.reset(seed=1)
    rest(other)
    rest(other)
    assert (env.health()["frames"], other.health()["frames"]) == (5, 10)
    other_run = other.run
    env.close()
    other.close()
    frames = {run["id"]: run["frames"] for run in daemon.get("/v1/runs")["runs"]}
    assert frames == {"first": 5, other_run: 10}


def test_an_environment_that_was_used_before_a_fork_streams_from_the_child(daemon):
    env = watched(server=daemon.server)
    env.reset(seed=1)
    rest(env)
    envs = gymnasium.vector.AsyncVectorEnv([lambda: env], context="fork")
    envs.reset(seed=1)
    for _ in range(2):
        envs.step(np.zeros(envs.action_space.shape))
    envs.close()
    assert sorted(run["frames"] for run in daemon.get("/v1/runs")["runs"]) == [5, 10]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_gymnasiums_own_checks_pass_and_the_spec_holds_no_token():
    env = watched(token="secret")
    check_env(env, skip_render_check=True)
    assert "secret" not in env.spec.to_json()
    assert isinstance(gymnasium.make(env.spec), simhealth.gym.Watch)


def test_what_cannot_be_watched_is_refused():
    with pytest.raises(TypeError, match="CartPoleEnv"):
        watched("CartPole-v1")
    with pytest.raises(TypeError, match="each environment"):
        simhealth.gym.Watch(gymnasium.make_vec("Hopper-v5"), server=None)
    with pytest.raises(TypeError, match="already"):
        simhealth.gym.Watch(gymnasium.Wrapper(watched()), server=None)
    with pytest.raises(ValueError, match="strict"):
        watched(profile="strict")
    with pytest.raises(ValueError, match="metrics"):
        watched(info="flat")


def test_an_environment_may_step_mujoco_in_its_own_way():
    class OwnSubsteps(HalfCheetahEnv):
        def do_simulation(self, ctrl, n_frames):
            mujoco.mj_step2(self.model, self.data)
            mujoco.mj_step(self.model, self.data, n_frames - 1)
            mujoco.mj_step1(self.model, self.data)

    env = simhealth.gym.Watch(OwnSubsteps(), server=None)
    env.reset()
    rest(env)
    assert env.health()["frames"] == 5


def test_a_closed_environment_raises():
    env = watched()
    env.reset()
    rest(env)
    env.close()
    env.close()
    with pytest.raises(ValueError, match="closed"):
        rest(env)


def walk(env, steps=200):
    """One episode of random actions: its return, its length and its last info."""
    env.reset(seed=0)
    env.action_space.seed(0)
    total = 0.0
    for length in range(1, steps + 1):
        _, reward, terminated, truncated, info = env.step(env.action_space.sample())
        total += reward
        if terminated or truncated:
            return total, length, info
    return total, steps, info


@pytest.mark.filterwarnings("error")
def test_a_frozen_episode_is_truncated_and_stops_earning():
    total, length, info = walk(watched("Walker2d-v5", profile="standard"))
    assert info["health"]["frozen"]
    assert length <= walk(gymnasium.make("Walker2d-v5"))[1]
    assert info["health"]["outcome"] == {"return": total, "length": length, "seed": 0}


@pytest.mark.parametrize("truncate", [False, None])
def test_going_on_with_a_frozen_episode_is_warned_of_once(truncate):
    env = watched(profile="standard", truncate_invalid=truncate)
    env.reset(seed=0)
    blow_up(env)
    with pytest.warns(simhealth.WatchWarning, match="frozen") as caught:
        assert [rest(env)[3] for _ in range(4)] == [truncate is None] * 4
    assert len(caught) == 1


def test_freezing_a_planners_data_is_warned_of_once():
    class Planned(HalfCheetahEnv):
        def step(self, action):
            ahead = copy.copy(self.data)
            ahead.qvel[:] = 1e12
            mujoco.mj_step(self.model, ahead, 5)
            return super().step(action)

    env = simhealth.gym.Watch(Planned(), server=None, profile="standard")
    env.reset(seed=0)
    with pytest.warns(simhealth.WatchWarning, match="besides its own") as caught:
        assert not any(rest(env)[3] for _ in range(2))
    assert len(caught) == 1


def test_an_environment_that_takes_no_step_is_warned_of_once():
    class Still(HalfCheetahEnv):
        def do_simulation(self, ctrl, n_frames):
            mujoco.mj_forward(self.model, self.data)

    env = simhealth.gym.Watch(Still(), server=None)
    env.reset()
    with pytest.warns(simhealth.WatchWarning, match="nothing was judged") as caught:
        rest(env)
        rest(env)
    assert (len(caught), env.health()["status"]) == (1, "UNKNOWN")


def test_info_may_hold_flat_metrics_and_notes_join_the_outcome():
    env = watched(steps=1, info="metrics")
    env.reset(seed=1)
    env.note(goal=2, world=3)
    assert rest(env)[4]["health"] == env.metrics() == simhealth.metrics_of(env.health())
    assert env.health()["outcome"].keys() == {"goal", "length", "return", "seed", "world"}


def test_notes_leave_room_for_the_environments_own_outcome():
    env = watched(steps=1)
    env.reset(seed=1)
    env.note(**{f"n{i}": i for i in range(60)}, success=True)
    with pytest.raises(ValueError, match="60 names"):
        env.note(more=1)
    outcome = rest(env)[4]["health"]["outcome"]
    assert (len(outcome), outcome["length"]) == (64, 1)


def test_a_reset_inside_another_environments_step_is_not_judged_there():
    class Settles(HalfCheetahEnv):
        def reset_model(self):
            self.data.qvel[:] = 1e12
            mujoco.mj_step(self.model, self.data)
            return super().reset_model()

    class Asks(HalfCheetahEnv):
        def step(self, action):
            other.reset()
            return super().step(action)

    other = simhealth.gym.Watch(Settles(), server=None)
    env = simhealth.gym.Watch(Asks(), server=None, profile="standard")
    env.reset()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rest(env)
    assert simhealth.WatchWarning not in [each.category for each in caught]
    assert (env.health()["frames"], other.health()["frames"]) == (5, 0)


def test_notes_wait_for_an_episode_that_takes_a_step():
    env = watched(steps=1)
    for level in range(3):
        env.reset()
        env.note(level=level)
        env.reset()
        assert rest(env)[4]["health"]["outcome"]["level"] == level


def test_a_descriptor_named_data_is_never_run():
    class Refuses:
        def __get__(self, *_):
            raise RuntimeError

    class Odd(HalfCheetahEnv):
        data = Refuses()

    env = simhealth.gym.Watch(Odd(), server=None)
    env.reset()
    rest(env)
    assert env.health()["frames"] == 5


def test_a_block_that_opens_in_mid_episode_notes_into_that_episode():
    env = watched(steps=3)
    for _ in range(2):
        env.reset()
        rest(env)
    env.note(level=1)
    with simhealth.watch_all(server=None):
        simhealth.note(**{f"n{i}": i for i in range(70)})
        with pytest.warns(simhealth.WatchWarning, match="outcome was lost.*60 names"):
            rest(env)
    with simhealth.watch_all(server=None):
        simhealth.note(level=7)
        assert rest(env)[4]["health"]["outcome"]["level"] == 7


def test_array_conversion_passes_a_world_through():
    pytest.importorskip("array_api_compat")
    envs = gymnasium.vector.SyncVectorEnv([lambda: watched(steps=1)] * 2)
    envs = gymnasium.wrappers.vector.ArrayConversion(envs, np, np)
    envs.reset(seed=1)
    assert envs.step(envs.action_space.sample())[4]["health"]["status"].tolist() == ["OK"] * 2
    env = gymnasium.wrappers.ArrayConversion(watched(steps=1), np, np)
    env.reset(seed=1)
    assert rest(env)[4]["health"]["status"] == "OK"


def test_an_autoreset_inside_the_wrapper_resets_a_truncated_episode():
    inner = gymnasium.wrappers.Autoreset(gymnasium.make("HalfCheetah-v5"))
    env = simhealth.gym.Watch(inner, profile="standard", server=None)
    env.reset(seed=1)
    blow_up(env)
    assert [rest(env)[3] for _ in range(3)] == [True, False, False]
    assert (env.health()["episode"], env.health()["frames"]) == (1, 5)


def test_the_wrapper_and_watch_all_give_their_models_findings():
    def step_with_vast_inertia(env):
        env.unwrapped.model.body_inertia[2] *= 1e5
        env.reset(seed=1)
        rest(env)
        env.close()

    env = watched()
    step_with_vast_inertia(env)
    with simhealth.watch_all(server=None) as watching:
        step_with_vast_inertia(gymnasium.make("HalfCheetah-v5"))
    assert [finding["code"] for finding in env.findings] == ["implausible_inertia"]
    assert watching.findings == env.findings
