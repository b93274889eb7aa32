"""Usage: play.py SUITE TASK STEPS [BLOW_UP_EPISODE]

An ordinary program that plays three episodes of random actions. Its last line of output is JSON:
a hash of all that it saw, and what it counted in each episode.
"""

import hashlib
import json
import sys
from collections.abc import Mapping

import numpy as np
import tasks

EPISODES = 3
BLOW_UP_STEP = 2


def absorb(digest, value):
    if isinstance(value, Mapping):
        for key in sorted(value):
            absorb(digest, value[key])
    else:
        digest.update(np.asarray(value).tobytes())


def play(task, digest, seed, steps, blow_up):
    absorb(digest, task.reset(seed))
    model, data = task.simulator()
    started_s, rewards = data.time, []
    for number, action in enumerate(tasks.random_actions(task, seed, steps)):
        if blow_up and number == BLOW_UP_STEP:
            # The mazes clip velocities before each step, so there it takes the force.
            data.qvel[:], data.qfrc_applied[:] = 1e12, 1e20
        try:
            observation, reward, done = task.step(action)
        except RuntimeError as error:  # dm_control refuses to go on after a blow-up.
            assert blow_up and type(error).__name__ == "PhysicsError"
            break
        absorb(digest, {"observation": observation, "qpos": data.qpos, "reward": reward})
        rewards.append(float(reward))
        if done:
            break
    substeps = round((data.time - started_s) / model.opt.timestep)
    return {"return": sum(rewards), "length": len(rewards), "substeps": substeps}


def main(suite, name, steps, blow_up=-1):
    task, digest = tasks.make(suite, name), hashlib.sha256()
    episodes = [play(task, digest, e, int(steps), e == int(blow_up)) for e in range(EPISODES)]
    print(json.dumps({"hash": digest.hexdigest(), "episodes": episodes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
