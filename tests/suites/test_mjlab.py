"""The real mjlab trains Go1 for a few iterations, on Warp's CPU device."""

import json
import subprocess

import pytest

from support.daemon import ROOT
from support.glb import Glb
from support.suites import PROGRAMS, environment, python_of

WORLDS, PHYSICS_STEPS, BURIED_WORLD = 8, 4 * 24 * 4, 5

pytestmark = [
    pytest.mark.skipif(
        not python_of("mjlab").exists(), reason="`./dev suites mjlab` installs it and runs this"
    ),
    pytest.mark.timeout(3600),
]


def train(daemon, folder, launcher=(), flags=()):
    variables = environment(daemon, "mjlab") | {"WANDB_MODE": "disabled"}
    variables["PYTHONPATH"] += f":{ROOT / 'tests'}"
    program = [PROGRAMS / "train_mjlab.py", folder / "logs", *flags]
    ended = subprocess.run(
        [python_of("mjlab"), *launcher, *program], env=variables, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout.splitlines()[-1]), ended


def check_run(daemon, result, printed):
    run = daemon.get("/v1/runs/tried")
    assert (run["state"], run["frames"]) == ("closed", WORLDS * PHYSICS_STEPS)
    episodes = daemon.get_all("/v1/runs/tried/episodes", "episodes")
    stored = [
        [each["world"], each["outcome"]["return"], each["outcome"]["length"]]
        for each in episodes
        if each["ended_by"] == "reset"
    ]
    assert sorted(stored) == [pytest.approx(each) for each in sorted(result["ended"])]
    failed = [each for each in episodes if each["worst_status"] == "INVALID"]
    assert {each["world"] for each in failed} == {BURIED_WORLD}
    glb = Glb.of(daemon, run["id"], failed[0]["episode"], BURIED_WORLD)
    assert len(glb.steps) > 20 and glb.side("b") == {"terrain"}
    assert "simhealth/invalid:" in printed


def test_mjlab_trains_alike_with_one_line_or_none_and_a_fault_is_stored(daemon, tmp_path):
    bare, _ = train(daemon, tmp_path)
    launched, ended = train(daemon, tmp_path, launcher=["-m", "simhealth", "--name", "tried"])
    assert launched == bare
    assert f"{WORLDS * PHYSICS_STEPS:,} steps judged" in ended.stderr
    check_run(daemon, launched, ended.stdout)

    watched, ended = train(daemon, tmp_path, flags=["--watch"])
    assert watched == bare
    assert len(daemon.get("/v1/runs")["runs"]) == 2
    check_run(daemon, watched, ended.stdout)
