"""What readers cost the ingest loop."""

import contextlib
import multiprocessing
import time

import workloads
from harness import Result, paired, thread_cpu_s
from receivers import daemon_rate

from support.daemon import PATIENCE_S, Daemon

CONTACTS = 50_000_000
# Twenty times as often as the dashboard.
POLL_S = 0.1
RUN_VIEW = ["", "/grid", "/trend", "/pairs", "/episodes?order=newest&limit=20", "/worlds?limit=100"]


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


def measure(scratch):
    batch = workloads.spread(workloads.pile(scratch), 4096, 500)
    batch.opening["name"] = "batch"
    with Daemon(scratch) as daemon:
        yield while_polled(daemon, batch)
