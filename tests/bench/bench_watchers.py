"""What readers cost the ingest loop, and how soon they hear of a failure under load."""

import contextlib
import multiprocessing
import random
import statistics
import time
import urllib.request

import workloads
from harness import Result, paired, thread_cpu_s
from receivers import daemon_rate

from support.daemon import PATIENCE_S, Daemon, frame

CONTACTS = 50_000_000
# Twenty times as often as the dashboard.
POLL_S = 0.1
RUN_VIEW = ["", "/grid", "/trend", "/pairs", "/episodes?order=newest&limit=20", "/worlds?limit=100"]
FAILURES = 200


@contextlib.contextmanager
def in_background(action):
    """Repeats the action in another process until the block ends."""
    context = multiprocessing.get_context("fork")
    stop = context.Event()

    def repeat():
        deadline = time.monotonic() + 5 * PATIENCE_S
        while not stop.is_set() and time.monotonic() < deadline:
            action()

    process = context.Process(target=repeat)
    process.start()
    try:
        yield
    finally:
        stop.set()
        process.join()
    assert process.exitcode == 0


def while_polled(daemon, batch):
    def rate():
        return daemon_rate(daemon, batch, CONTACTS, clock=lambda pid: thread_cpu_s(pid, pid))

    def poll():
        for route in RUN_VIEW:
            daemon.get(f"/v1/runs/batch{route}")
        time.sleep(POLL_S)

    def polled_rate():
        with in_background(poll):
            return rate()

    rate()
    ratio, polled, alone = paired(polled_rate, rate)
    detail = f"{polled / 1e6:.3g} against {alone / 1e6:.3g} million contacts a loop CPU second"
    return Result("ingest while a 4,096-world run is polled", ratio, at_least=0.9, detail=detail)


def event_delays_ms(daemon):
    pauses = random.Random(0)
    with daemon.connect() as connection:
        run = connection.ask({"type": "open", "worlds": FAILURES})["run"]
        url = f"{daemon.url}/v1/events/stream?run={run}"
        with urllib.request.urlopen(url, timeout=PATIENCE_S) as events:
            for world in range(FAILURES):
                time.sleep(pauses.uniform(0, 0.1))
                begun = time.perf_counter()
                connection.send(frame(0, world=world, faults=[{"flag": "DIVERGED"}]))
                while b"DIVERGED" not in events.readline():
                    pass
                yield (time.perf_counter() - begun) * 1000


def measure(scratch):
    batch = workloads.spread(workloads.pile(scratch), 4096, 500)
    batch.opening["name"] = "batch"
    with Daemon(scratch) as daemon:
        yield while_polled(daemon, batch)
        with in_background(lambda: daemon_rate(daemon, batch, CONTACTS)):
            delays = list(event_delays_ms(daemon))
    detail = f"{FAILURES} failures, while another sender streams 4,096 worlds as fast as it can"
    yield Result("failing frame to its event, median", statistics.median(delays), "ms")
    slowest = statistics.quantiles(delays, n=100)[98]
    yield Result("failing frame to its event, 99th percentile", slowest, "ms", detail=detail)
