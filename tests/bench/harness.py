"""What the benchmarks share: results against targets, CPU clocks and paired repeats."""

import statistics
from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Headline(Enum):
    """The rows of the table that ends the report, and that docs/performance.md repeats."""

    SHALLOW = "shallow contacts, against a sink on the same bytes"
    WARNING = "every contact past 1 mm, likewise"
    PAST_LIMIT = "a contact past its limit, against a shallow one"
    MANY_WORLDS = "the daemon's cost for a frame at 65,536 worlds, against 4,096"
    TRAINER_CPU = "the daemon's CPU for a trainer that sends stretches, against 0.1.0 on its frames"
    TRAINER_BYTES = "bytes that it writes for that trainer, likewise"
    GYMNASIUM = "added to Gymnasium's Humanoid-v5 and HalfCheetah-v5, resets included"
    MJ_STEP = "added to `mj_step` for one fallen humanoid"
    FAILED_EPISODE = "added to an episode that has failed and goes on"
    EVENT_DELAY = "from a failing frame to its event, 99th percentile over median, under load"


@dataclass
class Result:
    """One figure of the report. One without a target is only reported."""

    measure: str
    value: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""
    headline: Headline | None = None

    @property
    def target(self):
        if self.at_least is not None:
            return f"at least {self.at_least:g}"
        return "" if self.at_most is None else f"at most {self.at_most:g}"

    @property
    def missed(self):
        """A value of NaN meets no target."""
        too_low = self.at_least is not None and not self.value >= self.at_least
        return too_low or (self.at_most is not None and not self.value <= self.at_most)


def thread_cpu_s(pid, tid):
    """The scheduler's own count, which is far finer than the 10 ms ticks of /proc/PID/stat."""
    return int(Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[0]) / 1e9


def process_cpu_s(pid):
    """Of all the threads that the process has now."""
    return sum(thread_cpu_s(pid, task.name) for task in Path(f"/proc/{pid}/task").iterdir())


def interleaved(actions, repeats):
    """Calls them all, over and over. Returns a list of results for each.

    Neighbours run back to back, so that a slow spell of the machine slows both, and they take turns
    to go first. Many short repeats are steadier than a few long ones.
    """
    results = [[] for _ in actions]
    turns = list(zip(actions, results, strict=True))
    for _ in range(repeats):
        for action, own in turns:
            own.append(action())
        turns.reverse()
    return results


def paired(first, second, repeats=5):
    """Interleaves the two. Returns the medians of first/second, of first and of second."""
    pairs = list(zip(*interleaved([first, second], repeats), strict=True))
    return (
        statistics.median(a / b for a, b in pairs),
        statistics.median(a for a, _ in pairs),
        statistics.median(b for _, b in pairs),
    )
