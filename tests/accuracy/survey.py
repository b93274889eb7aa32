"""Which measured flags other people's models raise under random controls.

The suites need different MuJoCo releases, so the report runs this file once in each one's
environment: `python survey.py SUITE EPISODES`. It prints a line of JSON for each model.
"""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import mujoco
import numpy as np

import simhealth

FLAGS = (
    "JOINT_GAP",
    "LIMIT_OVERRUN",
    "CREEP",
    "CHATTER",
    "ENERGY_GAIN",
    "SOLVER_CUTOFF",
    "BAD_CONTROL",
)
EPISODE_S = 2.0
GYMNASIUM = [
    "Ant",
    "HalfCheetah",
    "Hopper",
    "Humanoid",
    "HumanoidStandup",
    "InvertedDoublePendulum",
    "InvertedPendulum",
    "Pusher",
    "Reacher",
    "Swimmer",
    "Walker2d",
]
ROBOTICS = [
    "FetchReach",
    "FetchPush",
    "FetchSlide",
    "FetchPickAndPlace",
    "HandReach",
    "HandManipulateBlock",
    "HandManipulateEgg",
    "HandManipulatePen",
    "AdroitHandDoor",
    "AdroitHandHammer",
    "AdroitHandPen",
    "AdroitHandRelocate",
    "PointMaze_UMaze",
    "AntMaze_UMaze",
    "FrankaKitchen",
]
ROBOSUITE = ["Panda", "Sawyer", "IIWA", "Jaco", "Kinova3", "UR5e", "XArm7", "Baxter"]

# Plays the episode that has this seed.
Play = Callable[[int], None]


def actions(seed: int, low, high, idle) -> Iterator[np.ndarray]:
    """Of four episodes one is idle, one holds each action for ten steps, and two hold none."""
    rng = np.random.default_rng(seed)
    while True:
        action = idle if seed % 4 == 3 else rng.uniform(low, high)
        yield from [action] * (10 if seed % 4 == 1 else 1)


def gymnasium_models(names: list[str]) -> Iterator[tuple[str, Play]]:
    import gymnasium

    for name in names:
        latest = max(each for each in gymnasium.registry if each.startswith(f"{name}-v"))
        with gymnasium.make(latest) as env:
            inner = (
                getattr(env.unwrapped, key, None) for key in ("robot_env", "point_env", "ant_env")
            )
            steps = round(EPISODE_S / next(filter(None, inner), env.unwrapped).dt)

            def play(seed: int, env=env, steps=steps) -> None:
                env.reset(seed=seed)
                low, high = env.action_space.low, env.action_space.high
                source = actions(seed, low, high, np.zeros_like(low))
                for _ in range(steps):
                    if any(env.step(next(source).astype(low.dtype))[2:4]):
                        break

            yield latest, play


def robotics_models() -> Iterator[tuple[str, Play]]:
    import gymnasium_robotics  # noqa: F401

    return gymnasium_models(ROBOTICS)


def dm_control_models() -> Iterator[tuple[str, Play]]:
    from dm_control import suite

    for domain, task in suite.ALL_TASKS:
        # Its terrain is sent to a renderer at each reset.
        if (domain, task) == ("quadruped", "escape"):
            continue
        env = suite.load(domain, task, task_kwargs={"random": 0})

        def play(seed: int, env=env) -> None:
            env.reset()
            spec = env.action_spec()
            low, high = (
                np.clip(np.broadcast_to(end, spec.shape), -5, 5)
                for end in (spec.minimum, spec.maximum)
            )
            source = actions(seed, low, high, np.zeros(spec.shape))
            for _ in range(round(EPISODE_S / env.control_timestep())):
                if env.step(next(source)).last():
                    break

        yield f"{domain}/{task}", play


def robosuite_models() -> Iterator[tuple[str, Play]]:
    """Each arm with its own gripper, in the task Lift."""
    import robosuite

    unseen = {"has_offscreen_renderer": False, "use_camera_obs": False}
    for name in ROBOSUITE:
        env = robosuite.make("Lift", robots=name, hard_reset=False, seed=0, **unseen)

        def play(seed: int, env=env) -> None:
            env.reset()
            source = actions(seed, *env.action_spec, np.zeros(env.action_dim))
            for _ in range(round(EPISODE_S / env.control_timestep)):
                env.step(next(source))

        yield name, play


def robot_models() -> Iterator[tuple[str, Play]]:
    """Menagerie's robots from the installed wheel, with a new control every 20 ms."""
    from accuracy import robots

    for path in sorted(robots.menagerie_scene("unitree_g1").parents[1].glob("*/scene*.xml")):
        model = mujoco.MjModel.from_xml_path(str(path))
        data = mujoco.MjData(model)

        def play(seed: int, model=model, data=data) -> None:
            robots.start(model, data)
            low, high = model.actuator_ctrlrange.T
            source = actions(seed, low, high, data.ctrl.copy())
            for _ in range(round(EPISODE_S / 0.02)):
                data.ctrl[:] = next(source)
                mujoco.mj_step(model, data, max(1, round(0.02 / model.opt.timestep)))

        yield str(Path(path.parent.name, path.stem)), play


SUITES = {
    "gymnasium": lambda: gymnasium_models(GYMNASIUM),
    "dm_control": dm_control_models,
    "robotics": robotics_models,
    "robosuite": robosuite_models,
    "menagerie": robot_models,
}


def main(suite: str, episodes: str, *only: str) -> None:
    warnings.simplefilter("ignore", DeprecationWarning)
    mujoco.set_mju_user_warning(lambda _: None)
    with simhealth.watch_all(profile="training", server=None, replay=False) as watch:
        for name, play in SUITES[suite]():
            if only and name not in only:
                continue
            raised: dict[str, list] = {}
            for seed in range(int(episodes)):
                play(seed)
                world = watch.health()
                assert world["frames"] > 0, f"{name} was not watched"
                for flag in set(FLAGS) & set(world["seen_flags"]):
                    raised.setdefault(flag, []).append([seed, world["seen"][flag]["detail"]])
            print(json.dumps({"model": name, "raised": raised}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
