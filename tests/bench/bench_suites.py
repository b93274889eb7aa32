"""What `python -m simhealth` adds to a step of the real suites, streaming to a real daemon."""

import contextlib
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import Headline, Result

from support.daemon import ROOT, Daemon
from support.suites import PROGRAMS, environment, python_of


class Task(NamedTuple):
    """A turn takes about 20 ms, so that a slow spell of the machine slows both players."""

    suite: str
    name: str
    episodes: int
    steps: int
    turn_steps: int


class Turn(NamedTuple):
    t_s: float
    plain_s: float
    watched_s: float


# Where a process happens to lie in memory changes its speed by 2%, so each has several pairs.
HEALTHY_PAIRS = 5
HEALTHY = [
    Task("metaworld", "pick-place-v3", 4, 200, 20),
    Task("robotics", "FetchPickAndPlace-v4", 6, 50, 10),
    Task("dm_control", "walker/walk", 4, 1000, 100),
]
# Under random actions, a finger or a tail soon goes through another part.
FAILING = [
    Task("robotics", "AdroitHandDoor-v1", 20, 200, 20),
    Task("dm_control", "dog/walk", 3, 1000, 10),
]


def take_turn(player):
    print(file=player.stdin, flush=True)
    line = next(line for line in player.stdout if line.startswith("turn "))
    return [float(word) for word in line.split()[1:]]


def play_episode(task, plain, watched):
    for number in range(task.steps // task.turn_steps):
        order = [plain, watched] if number % 2 else [watched, plain]
        taken = {player: take_turn(player) for player in order}
        (plain_s, t_s), (watched_s, _) = taken[plain], taken[watched]
        yield Turn(t_s, plain_s, watched_s)


def play(daemon, scratch, task):
    """Two processes take the same steps in turn, one under the launcher.

    Returns each episode's turns, with what the daemon has stored of it.
    """
    run = task.name.replace("/", "-")
    program = [PROGRAMS / "time_steps.py", task.suite, task.name]
    program += [str(task.steps), str(task.turn_steps)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    options = {"env": environment(daemon, task.suite), "cwd": scratch, "text": True, **pipes}
    python = python_of(task.suite)
    with contextlib.ExitStack() as stack:
        plain, watched = (
            stack.enter_context(subprocess.Popen([python, *how, *program], **options))
            for how in ([], ["-m", "simhealth", "--name", run])
        )
        played = [list(play_episode(task, plain, watched)) for _ in range(task.episodes)]
    stored = daemon.get_all(f"/v1/runs/{run}/episodes", "episodes")
    return list(zip(played, sorted(stored, key=lambda each: each["episode"]), strict=True))


def added(task, episodes):
    """The median of the episodes' percentages, and a line about them."""
    shares = [
        sum(turn.watched_s for turn in turns) / sum(turn.plain_s for turn in turns) - 1
        for turns in episodes
    ]
    turn_s = statistics.median(turn.plain_s for turns in episodes for turn in turns)
    detail = f"of {turn_s / task.turn_steps * 1e6:.0f} µs, in {len(episodes)} episodes"
    return 100 * statistics.median(shares), detail


def install(tasks):
    subprocess.run([ROOT / "tests/suites/install", *(task.suite for task in tasks)], check=True)


def headline(scratch: Path):
    install(FAILING)
    with Daemon(scratch) as daemon:
        for task in FAILING:
            after_failures = [
                [turn for turn in turns if turn.t_s > episode["failure"]["t_s"]]
                for turns, episode in play(daemon, scratch, task)
                if episode["failure"]
            ]
            percent, detail = added(task, [turns for turns in after_failures if turns])
            title = f"added to a step after a failure, {task.name}"
            yield Result(title, percent, "%", None, 25, detail, Headline.FAILED_EPISODE)


def measure(scratch: Path):
    install(HEALTHY)
    with Daemon(scratch) as daemon:
        for task in HEALTHY:
            pairs = [play(daemon, scratch, task) for _ in range(HEALTHY_PAIRS)]
            percent, detail = added(task, [turns for pair in pairs for turns, _ in pair])
            title = f"added to a step of {task.suite} {task.name}"
            yield Result(title, percent, "%", at_most=10, detail=detail)
