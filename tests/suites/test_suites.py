"""Programs that know nothing of simhealth, on the real suites, with and without the launcher."""

import json
import subprocess

import pytest

from support.suites import PROGRAMS, environment, python_of

TASKS = [
    ("metaworld", "pick-place-v3", 30),
    ("robotics", "FetchPickAndPlace-v4", 60),
    ("robotics", "HandManipulateBlock-v1", 20),
    ("robotics", "FrankaKitchen-v1", 10),
    ("robotics", "PointMaze_UMaze-v3", 30),
    ("robosuite", "Lift", 10),
    ("dm_control", "walker/walk", 30),
    ("dm_control", "cartpole/swingup", 30),
    ("dm_control", "composer/lift_brick_features", 10),
    ("aloha", "AlohaTransferCube-v0", 4),
]
GATE = ["-m", "simhealth", "--name", "tried", "--fail-on", "invalid"]
LAUNCHER = GATE[:4]

every_task = pytest.mark.parametrize(("suite", "task", "steps"), TASKS)


@pytest.fixture
def run(daemon, tmp_path):
    """Gives the last line that a program printed, as JSON."""

    def run(suite, launcher, program, *arguments, status=0):
        if not python_of(suite).exists():
            pytest.skip(f"`./dev suites {suite}` installs it and runs this")
        command = [python_of(suite), *launcher, PROGRAMS / program, *map(str, arguments)]
        ended = subprocess.run(
            command, env=environment(daemon, suite), cwd=tmp_path, capture_output=True, text=True
        )
        assert ended.returncode == status, ended.stderr
        return json.loads(ended.stdout.splitlines()[-1])

    return run


@every_task
def test_every_substep_is_judged_and_nothing_changes(run, daemon, suite, task, steps):
    bare = run(suite, [], "play.py", suite, task, steps)
    assert run(suite, LAUNCHER, "play.py", suite, task, steps) == bare
    assert len(daemon.get("/v1/runs")["runs"]) == 1
    stored = daemon.get_all("/v1/groups/tried/episodes", "episodes")
    assert [each["frames"] for each in stored] == [each["substeps"] for each in bare["episodes"]]
    for episode, played in zip(stored, bare["episodes"], strict=True):
        assert episode["outcome"]["length"] == played["length"]
        assert episode["outcome"]["return"] == pytest.approx(played["return"])
        assert not {"DIVERGED", "DATA_GAP"} & set(episode["seen_flags"])


@every_task
def test_a_blow_up_is_found_in_its_episode(run, daemon, suite, task, steps):
    bare = run(suite, [], "play.py", suite, task, steps, 1)
    assert run(suite, GATE, "play.py", suite, task, steps, 1, status=1) == bare
    stored = daemon.get_all("/v1/groups/tried/episodes", "episodes")
    assert ["DIVERGED" in each["seen_flags"] for each in stored] == [False, True, False]


@pytest.mark.parametrize("suite", ["metaworld"])
def test_training_takes_the_experts_grasps_but_not_a_hand_sunk_in_a_button(run, suite):
    healthy = ["pick-place-v3", "handle-press-v3", "hand-insert-v3"]
    # The palm alone is pressed past the middle of the window's handle, which is no grasp.
    faulty = ["window-open-v3", "coffee-button-v3", "button-press-v3"]
    played = run(suite, [], "experts.py", 0, 1, 150, *healthy, *faulty)
    for episode in played[:3]:
        assert episode["succeeded"]
        # Past half of a 6 mm pad.
        assert episode["peak_penetration_m"] > 0.003
        assert episode["worst_status"] != "INVALID", episode["problem"]
    assert [episode["worst_status"] for episode in played[3:]] == ["INVALID"] * 3


@pytest.mark.parametrize("start_method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("suite", ["sb3"])
def test_ppo_on_worker_processes_trains_alike_and_reads_as_one_group(
    run, daemon, suite, start_method
):
    bare = run(suite, [], "train_ppo.py", start_method)
    assert run(suite, LAUNCHER, "train_ppo.py", start_method) == bare
    assert len(daemon.get("/v1/groups")["groups"]) == 1
    runs = daemon.get("/v1/runs")["runs"]
    assert [(each["state"], each["frames"]) for each in runs] == [("closed", 512 * 4)] * 2
    # The episode that each worker was in the middle of is not in PPO's own list.
    stored = daemon.get_all("/v1/groups/tried/episodes", "episodes")
    ended = [each["outcome"] for each in stored if each["ended_by"] == "reset"]
    got = sorted((each["return"], each["length"]) for each in ended)
    assert got == [pytest.approx(tuple(each)) for each in sorted(bare["episodes"])]
