"""Lists, searches and counts in a store of 100,000 runs, against one of 10,000."""

import contextlib
import functools
import http.client
from pathlib import Path

from bench_store import request_cpu_s
from harness import Result, paired

from support.daemon import Daemon
from support.many_runs import store_many_runs

# Most of these match only the oldest runs, or none, so a scan would have to read every run.
FILTERS = [
    "",
    "name=rare",
    "tag=odd:1",
    "tag=task:lift&tag=seed:7",
    "flag=PEN_FAIL",
    "flag=TUNNEL",
    "worst_status=INVALID",
    "state=disconnected",
    "state=closed&flag=PEN_WARN",
    "until={old}",
    "since=2999-01-01",
    "search=antiq",
    "search=mujoco",
    "search=nowhere",
]
PATHS = [
    *(f"/v1/{kind}?{query}" for kind in ("runs", "groups") for query in FILTERS),
    "/v1/tags",
    "/v1/compare?metric=penetration_m&rows=seed&name=sweep-3",
    "/metrics",
]


def measure(scratch: Path):
    with contextlib.ExitStack() as stack:
        timers = []
        for count in (100_000, 10_000):
            folder = scratch / str(count)
            folder.mkdir()
            store_many_runs(folder, count)
            daemon = stack.enter_context(Daemon(folder))
            connection = stack.enter_context(
                contextlib.closing(http.client.HTTPConnection(daemon.http))
            )
            old = daemon.get("/v1/runs/pattern")["opened_at"]
            timers.append((functools.partial(request_cpu_s, daemon, connection), old))
        for path in PATHS:
            pair = (functools.partial(timer, path.format(old=old)) for timer, old in timers)
            ratio, large_s, small_s = paired(*pair)
            detail = f"{large_s * 1e3:.2f} ms against {small_s * 1e3:.2f} ms of daemon CPU"
            yield Result(path, ratio, at_most=2, detail=detail)
