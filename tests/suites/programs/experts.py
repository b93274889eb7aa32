"""Usage: experts.py SEED EPISODES STEPS [TASK...]

Plays Meta-World's own scripted experts under the training profile, on every task if none is named.
An episode ends when it has succeeded and taken STEPS steps; until then the expert goes on pressing.
Its last line of output is JSON, with an entry for each episode.
"""

import json
import sys
import warnings

import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE
from metaworld.policies import ENV_POLICY_MAP

import simhealth.gym

LONGEST = 500


def play(env, expert, steps) -> dict:
    observation, _ = env.reset()
    succeeded = False
    for step in range(LONGEST):
        observation, _, _, _, info = env.step(np.clip(expert.get_action(observation), -1, 1))
        succeeded |= bool(info["success"])
        if succeeded and step + 1 >= steps:
            break
    world = env.health()
    kept = ("worst_status", "problem", "peak_penetration_m")
    return {"succeeded": succeeded, **{key: world[key] for key in kept}}


def main(seed, episodes, steps, *tasks):
    warnings.filterwarnings("ignore", module="metaworld|gymnasium")
    played = []
    for task in tasks or sorted(ENV_POLICY_MAP):
        bare = ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE[f"{task}-goal-observable"](seed=int(seed))
        # A new place for the object and the goal in each episode, drawn from the seed.
        bare._freeze_rand_vec, bare.seeded_rand_vec = False, True
        with simhealth.gym.Watch(bare, server=None, profile="training") as env:
            expert = ENV_POLICY_MAP[task]()
            played += [
                {"task": task, **play(env, expert, int(steps))} for _ in range(int(episodes))
            ]
    print(json.dumps(played))


if __name__ == "__main__":
    main(*sys.argv[1:])
