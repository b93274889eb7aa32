"""Runs survey.py in each suite's environment, and sets apart the flags known to be right."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parents[2]
SURVEY = Path(__file__).with_name("survey.py")
# Each suite's environment under build/suites, or None for this one.
ENVIRONMENTS = {
    "gymnasium": None,
    "dm_control": "dm_control",
    "robotics": "robotics",
    "robosuite": "robosuite",
    "menagerie": None,
}
# Plain MuJoCo shows these to be real. docs/accuracy.md has the evidence.
REAL = (
    ("HandManipulate*", "CREEP"),
    ("FetchSlide*", "CHATTER"),
    ("AdroitHandHammer*", "CHATTER"),
    ("AdroitHandPen*", "CHATTER"),
    ("IIWA", "JOINT_GAP"),
    ("Jaco", "JOINT_GAP"),
    ("Kinova3", "CHATTER"),
    ("UR5e", "CHATTER"),
)


def run_suite(suite: str, episodes: int) -> list[dict]:
    python = Path(sys.executable)
    if name := ENVIRONMENTS[suite]:
        python = ROOT / "build/suites" / name / "bin/python"
    done = subprocess.run(
        [python, SURVEY, suite, str(episodes)],
        env=os.environ | {"MUJOCO_GL": "disable"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"the survey of {suite} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def is_real(model: str, flag: str) -> bool:
    return any(fnmatch(model, pattern) and flag == real for pattern, real in REAL)


def report_survey(options) -> Iterator[str]:
    print("\n| suite | models | episodes | with a real fault | with a false alarm |")
    print("| --- | --- | --- | --- | --- |")
    for suite in options.suites:
        models = run_suite(suite, options.survey)
        real, false = set(), {}
        for each in models:
            for flag, episodes in each["raised"].items():
                for seed, sentence in episodes:
                    if is_real(each["model"], flag):
                        real.add((each["model"], seed))
                    else:
                        false[each["model"], seed] = f"{flag}: {sentence}"
        total = len(models) * options.survey
        print(f"| {suite} | {len(models)} | {total} | {len(real)} | {len(false)} |", flush=True)
        if len(false) > 0.01 * total:
            yield from (f"{model}, episode {seed}, {why}" for (model, seed), why in false.items())
