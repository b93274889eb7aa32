"""Records scripted demonstrations of robosuite's Lift with robosuite's own tools, as demo.hdf5."""

import json
import sys

import numpy as np
import robosuite
from robosuite.scripts.collect_human_demonstrations import gather_demonstrations_as_hdf5
from robosuite.wrappers import DataCollectionWrapper

# How high above the cube the hand goes, whether it closes, and for how many steps.
PHASES = [(0.08, -1, 15), (0, -1, 15), (0, 1, 8), (0.1, 1, 12)]

settings = {"env_name": "Lift", "robots": "Panda"}
bare = robosuite.make(**settings, has_offscreen_renderer=False, use_camera_obs=False, seed=0)
env = DataCollectionWrapper(bare, "steps")
for _ in range(int(sys.argv[1])):
    seen = env.reset()
    for height_m, grip, steps in PHASES:
        for _ in range(steps):
            towards = seen["cube_pos"] + [0, 0, height_m] - seen["robot0_eef_pos"]
            seen, *_ = env.step(np.r_[np.clip(15 * towards, -1, 1), 0, 0, 0, grip])
env.close()
gather_demonstrations_as_hdf5("steps", ".", json.dumps(settings))
