"""What `python -m simhealth` adds to a step of the real suites, streaming to a real daemon."""

import contextlib
import statistics
import subprocess
from pathlib import Path

from harness import Result

from support.daemon import ROOT, Daemon
from support.suites import PROGRAMS, environment, python_of

ROUNDS = 60
TASKS = [
    ("metaworld", "pick-place-v3", 200),
    ("robotics", "FetchPickAndPlace-v4", 50),
    ("dm_control", "walker/walk", 200),
]


def episode_cpu_s(player, seed):
    print(seed, file=player.stdin, flush=True)
    return next(float(line.split()[1]) for line in player.stdout if line.startswith("cpu_s"))


def overhead(daemon, scratch, suite, task, steps):
    """Two processes play the same episodes in turn, one of them under the launcher."""
    program = [PROGRAMS / "time_steps.py", suite, task, str(steps)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    options = {"env": environment(daemon, suite), "cwd": scratch, "text": True, **pipes}
    rounds = []
    with contextlib.ExitStack() as stack:
        plain, watched = (
            stack.enter_context(subprocess.Popen([python_of(suite), *how, *program], **options))
            for how in ([], ["-m", "simhealth", "--name", suite])
        )
        for seed in range(ROUNDS):
            order = [plain, watched] if seed % 2 else [watched, plain]
            spent_s = {player: episode_cpu_s(player, seed) for player in order}
            rounds.append((spent_s[watched], spent_s[plain]))
    assert daemon.get(f"/v1/runs/{suite}")["episodes"] == ROUNDS
    added = statistics.median(with_s / without_s - 1 for with_s, without_s in rounds)
    step_us = statistics.median(without_s for _, without_s in rounds) / steps * 1e6
    detail = f"of {step_us:.0f} µs"
    return Result(f"added to a step of {suite} {task}", added * 100, "%", at_most=10, detail=detail)


def measure(scratch: Path):
    subprocess.run([ROOT / "tests/suites/install", *(task[0] for task in TASKS)], check=True)
    with Daemon(scratch) as daemon:
        for task in TASKS:
            yield overhead(daemon, scratch, *task)
