"""Tasks from each suite, behind one small interface. Nothing here knows of simhealth."""

import numpy as np


class GymTask:
    def __init__(self, env, simulator):
        self.env, self.simulator = env, simulator
        self.bounds = env.action_space.low, env.action_space.high

    def reset(self, seed):
        return self.env.reset(seed=seed)[0]

    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(action.astype(np.float32))
        return observation, reward, terminated or truncated


class DmTask:
    def __init__(self, env):
        self.env = env
        self.bounds = env.action_spec().minimum, env.action_spec().maximum

    def simulator(self):
        return self.env.physics.model.ptr, self.env.physics.data.ptr

    def reset(self, _):
        return self.env.reset().observation

    def step(self, action):
        step = self.env.step(action)
        return step.observation, step.reward, step.last()


class RobosuiteTask:
    def __init__(self, name):
        import robosuite

        np.random.seed(0)
        unseen = {"has_renderer": False, "has_offscreen_renderer": False, "use_camera_obs": False}
        self.env = robosuite.make(name, robots="Panda", reward_shaping=True, seed=0, **unseen)
        self.bounds = self.env.action_spec

    def simulator(self):
        return self.env.sim.model._model, self.env.sim.data._data

    def reset(self, _):
        return self.env.reset()

    def step(self, action):
        return self.env.step(action)[:3]


def holder(env):
    return lambda: (env.model, env.data)


def metaworld(name):
    import gymnasium
    import metaworld  # noqa: F401

    env = gymnasium.make("Meta-World/goal_observable", env_name=f"{name}-goal-observable", seed=0)
    return GymTask(env, holder(env.unwrapped))


def robotics(name):
    import gymnasium
    import gymnasium_robotics  # noqa: F401

    env = gymnasium.make(name)
    # Kitchen and the mazes step an environment of their own inside.
    inner = [getattr(env.unwrapped, member, None) for member in ("robot_env", "point_env")]
    return GymTask(env, holder(next(filter(None, inner), env.unwrapped)))


def dm_control(name):
    domain, task = name.split("/")
    if domain == "composer":
        from dm_control import manipulation

        return DmTask(manipulation.load(task, seed=0))
    from dm_control import suite

    return DmTask(suite.load(domain, task, task_kwargs={"random": 0}))


def aloha(name):
    import gym_aloha  # noqa: F401
    import gymnasium

    env = gymnasium.make(f"gym_aloha/{name}", obs_type="pixels_agent_pos")
    physics = env.unwrapped._env.physics
    return GymTask(env, lambda: (physics.model.ptr, physics.data.ptr))


def make(suite, name):
    makers = [metaworld, robotics, dm_control, aloha]
    return {"robosuite": RobosuiteTask, **{maker.__name__: maker for maker in makers}}[suite](name)


def random_actions(task, seed, count):
    low, high = task.bounds
    return np.random.default_rng(seed).uniform(low, high, (count, *np.shape(low)))
