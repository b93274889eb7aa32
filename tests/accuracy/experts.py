"""Meta-World's own experts, which run in that suite's environment since it pins an old MuJoCo."""

import json
import os
import subprocess

from support.daemon import ROOT
from support.suites import PROGRAMS, python_of

EPISODES = 3
# The training profile's grasp_m was chosen on seed 1.
HELD_OUT_SEED = 100


def play(seed: int, steps: int) -> list[dict]:
    """Each task's episodes, as tests/suites/programs/experts.py describes them."""
    if not python_of("metaworld").exists():
        subprocess.run(["tests/suites/install", "metaworld"], cwd=ROOT, check=True)
    played = subprocess.run(
        [python_of("metaworld"), PROGRAMS / "experts.py", *map(str, (seed, EPISODES, steps))],
        env={**os.environ, "MUJOCO_GL": "disable"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(played.stdout.splitlines()[-1])
