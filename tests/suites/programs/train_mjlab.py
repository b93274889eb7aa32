"""Usage: train_mjlab.py FOLDER [--watch]

Trains mjlab's Go1 velocity task for a few iterations on the CPU, with mjlab's own trainer. An event
holds one robot half buried in the ground for a while. The last line of output is JSON, with a
digest of every reward and each ended episode's world, return and length.
"""

import hashlib
import json
import sys
from dataclasses import replace

import support.quick_kernels  # noqa: F401

# isort: split
import mjlab.tasks  # noqa: F401
import torch
from mjlab.managers.event_manager import EventTermCfg
from mjlab.scripts import train

TASK = "Mjlab-Velocity-Flat-Unitree-Go1"
WORLDS = 8
BURIED_WORLD = 5
BURIED_STEPS = range(30, 42)

digest, returns, lengths, ended = hashlib.sha256(), torch.zeros(WORLDS), torch.zeros(WORLDS), []


def meddle(env, _ids):
    digest.update(env.reward_buf.numpy().tobytes())
    returns.add_(env.reward_buf)
    lengths.add_(1)
    for world in env.reset_buf.nonzero().flatten().tolist():
        ended.append([world, returns[world].item(), lengths[world].item()])
        returns[world] = lengths[world] = 0
    if env.common_step_counter in BURIED_STEPS:
        env.sim.data.qpos[BURIED_WORLD, 2] = -0.05
        env.sim.data.qvel[BURIED_WORLD] = 0


def watched(make):
    def make_watched(**arguments):
        import simhealth

        env = make(**arguments)
        simhealth.mjlab.watch(env, name="tried")
        return env

    return make_watched


def main(folder, *flags):
    if "--watch" in flags:
        train.ManagerBasedRlEnv = watched(train.ManagerBasedRlEnv)
    config = replace(train.TrainConfig.from_task(TASK), gpu_ids=None, log_root=folder)
    config.env.scene.num_envs = WORLDS
    config.env.episode_length_s = 1.0
    config.env.events["meddle"] = EventTermCfg(func=meddle, mode="step")
    config.agent.max_iterations = 4
    config.agent.logger = "tensorboard"
    train.launch_training(TASK, config)
    print(json.dumps({"digest": digest.hexdigest(), "ended": ended}))


if __name__ == "__main__":
    main(*sys.argv[1:])
