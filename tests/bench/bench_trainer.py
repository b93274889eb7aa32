"""What a large trainer costs the daemon, and how soon a failure shows beside one."""

import contextlib
import random
import re
import statistics
import time
import urllib.request
from pathlib import Path

import numpy as np
from bench_watchers import in_background
from first_release import FirstDaemon
from harness import Headline, Result, process_cpu_s, thread_cpu_s
from training import STEPS_PER_S, WORLDS, Training, train

from support.daemon import PATIENCE_S, Daemon, frame
from support.trainer import FRAME, messages

# Long enough for the write-ahead log to be moved into the file several times.
TRAINING_S = 30
# One episode in a hundred is then kept, as on the defaults after 80 minutes.
KEPT_EPISODES = 2000
EARLIER_EPISODES = 200_000
MANY_WORLDS = 65_536
FRAMES = 200 * MANY_WORLDS
FAILURES = 200
# A run's failures are committed at most this often. Closer ones would wait for that, which raises
# the median and so flatters the ratio.
FAILURES_APART_S = 0.1


def start(stack, folder, daemon=Daemon, *arguments):
    folder.mkdir()
    return stack.enter_context(daemon(folder, *arguments))


def usage(daemon):
    """CPU seconds, and bytes given to the kernel to write."""
    pid = daemon.process.pid
    written = re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())
    return np.array([process_cpu_s(pid), int(written[1])])


def age(training):
    """Ends enough short episodes for the run to be sampled as a long one is."""
    for _ in range(EARLIER_EPISODES // WORLDS):
        training.socket.sendall(messages(WORLDS, FRAME, 2, contacts=1, parts=1))
        training.reset()
        training.sync()


def trainer(scratch, seconds=TRAINING_S):
    with contextlib.ExitStack() as stack:
        old = start(stack, scratch / "old", FirstDaemon)
        young = start(stack, scratch / "young")
        aged = start(stack, scratch / "aged", Daemon, "--keep-episodes", str(KEPT_EPISODES))
        daemons = old, young, aged
        runs = [stack.enter_context(Training(d, "r", stretches=d is not old)) for d in daemons]
        age(runs[-1])
        train(runs, 2 * STEPS_PER_S)
        before = [usage(daemon) for daemon in daemons]
        train(runs, seconds * STEPS_PER_S)
        costs = [(usage(d) - begun) / seconds for d, begun in zip(daemons, before, strict=True)]
        for daemon, run in zip(daemons[:2], runs, strict=False):
            run.sync()
            counts = daemon.get("/v1/runs/r")["episode_counts"]
            assert 0.007 < counts["INVALID"] / sum(counts.values()) < 0.013, counts
    old_cost, young_cost, aged_cost = costs
    rows = [("CPU", 1e3, "ms", Headline.TRAINER_CPU), ("bytes", 1e-6, "MB", Headline.TRAINER_BYTES)]
    for column, (what, scale, unit, row) in enumerate(rows):
        for when, cost in (("once sampled", aged_cost), ("at its start", young_cost)):
            ours, theirs = cost[column] * scale, old_cost[column] * scale
            yield Result(
                f"a trainer's {what} {when}, against 0.1.0",
                ours / theirs,
                at_most=0.1,
                detail=f"{ours:.3g} against {theirs:.3g} {unit} a second",
                headline=row,
            )


def frame_cost_s(daemon, training, frames, steps_per_s):
    """Of all the daemon's threads, and of the loop's alone."""
    pid = daemon.process.pid
    before_s = np.array([process_cpu_s(pid), thread_cpu_s(pid, pid)])
    train([training], frames, steps_per_s)
    training.sync()
    return (np.array([process_cpu_s(pid), thread_cpu_s(pid, pid)]) - before_s) / frames


def many_worlds(scratch, frames, steps_per_s, repeats):
    """Each daemon is past `keep-episodes`, so both keep the same share of episodes."""
    with contextlib.ExitStack() as stack:
        runs = []
        for worlds in (MANY_WORLDS, WORLDS):
            folder = scratch / f"{worlds}-{steps_per_s}"
            daemon = start(stack, folder, Daemon, "--keep-episodes", str(KEPT_EPISODES))
            run = stack.enter_context(Training(daemon, "r", worlds))
            run.repeat_first_episode()
            frame_cost_s(daemon, run, 100 * MANY_WORLDS, np.inf)
            runs.append((daemon, run))
        costs_s = [
            [frame_cost_s(*run, frames, steps_per_s) for run in runs] for _ in range(repeats)
        ]
    (many, many_loop), (few, few_loop) = np.median(costs_s, axis=0) * 1e9
    detail = (
        f"{many_loop:.3g} against {few_loop:.3g} ns to read and judge, and "
        f"{many - many_loop:.3g} against {few - few_loop:.3g} ns in the writer"
    )
    return many / few, detail


def event_delays_ms(daemon):
    pauses = random.Random(0)
    with daemon.connect() as connection:
        run = connection.ask({"type": "open", "worlds": FAILURES})["run"]
        url = f"{daemon.url}/v1/events/stream?run={run}"
        with urllib.request.urlopen(url, timeout=PATIENCE_S) as events:
            for world in range(FAILURES):
                time.sleep(FAILURES_APART_S * pauses.uniform(1, 1.5))
                begun = time.perf_counter()
                connection.send(frame(0, world=world, faults=[{"flag": "DIVERGED"}]))
                while b"DIVERGED" not in events.readline():
                    pass
                yield (time.perf_counter() - begun) * 1000


def event_delay(scratch, when, steps_per_s):
    with contextlib.ExitStack() as stack:
        daemon = start(stack, scratch / f"events-{steps_per_s}")
        load = Training(daemon, "load")
        stack.callback(load.disconnect)
        with in_background(lambda: train([load], STEPS_PER_S, steps_per_s)):
            delays = list(event_delays_ms(daemon))
    median, slow = statistics.median(delays), statistics.quantiles(delays, n=100)[98]
    return Result(
        f"failure to event, p99 over median, {when}",
        slow / median,
        at_most=4,
        detail=f"{slow:.3g} and {median:.3g} ms, beside 4,096 worlds",
        headline=Headline.EVENT_DELAY,
    )


def headline(scratch):
    paces = [
        ("at full speed", np.inf, FRAMES, 3),
        ("at 200,000 a second", STEPS_PER_S, 30 * MANY_WORLDS, 1),
    ]
    for when, steps_per_s, frames, repeats in paces:
        ratio, detail = many_worlds(scratch, frames, steps_per_s, repeats)
        name = f"a frame at 65,536 worlds against 4,096, {when}"
        yield Result(name, ratio, at_most=1.5, detail=detail, headline=Headline.MANY_WORLDS)
        yield event_delay(scratch, when, steps_per_s)
    yield from trainer(scratch)
