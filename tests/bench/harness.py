"""What the benchmarks share: results against targets, CPU clocks and paired repeats."""

import statistics
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Result:
    """One row of the report. A row without a target is only reported."""

    measure: str
    value: float
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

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


def paired(first, second, repeats=5):
    """Calls the two in turn. Returns the medians of first/second, of first and of second."""
    pairs = [(first(), second()) for _ in range(repeats)]
    return (
        statistics.median(a / b for a, b in pairs),
        statistics.median(a for a, _ in pairs),
        statistics.median(b for _, b in pairs),
    )
