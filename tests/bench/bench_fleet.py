"""What shipping costs a large trainer's daemon and PostgreSQL, and then what first pages cost."""

import contextlib
import os
import time
from pathlib import Path

import fleet_pages
import numpy as np
from bench_trainer import KEPT_EPISODES, age
from harness import Result, process_cpu_s, thread_cpu_s
from training import STEPS_PER_S, Training, train

from support.daemon import Daemon
from support.history import settle
from support.postgres import Cluster
from support.shipping import Host

# Long enough for several rounds of a live run's details, and shorter than keep-episodes lasts.
TRAINING_S = 40
# One of a fleet's daemons also leads its retention, as this one does.
SHIPPING_THREADS = {"shipper\n", "fleet-upkeep\n"}


def server_cpu_s(cluster):
    """Of all its processes, also those that have ended."""
    ticks = 0
    for pid in cluster.pids():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(
                map(int, Path(f"/proc/{pid}/stat").read_text().split(")")[1].split()[11:15])
            )
    return ticks / os.sysconf("SC_CLK_TCK")


def server_usage(database):
    """CPU seconds, bytes of write-ahead log, and bytes of the database."""
    (row,) = database.rows(
        "SELECT pg_current_wal_lsn() - '0/0' AS log, pg_database_size(current_database()) AS size"
    )
    return np.array([server_cpu_s(database.cluster), row["log"], row["size"]])


class Pair:
    """One trainer twice: on a daemon that ships to a PostgreSQL of its own, and on a plain one."""

    def __init__(self, stack, folder, *arguments):
        (folder / "plain").mkdir(parents=True)
        self.database = stack.enter_context(Cluster(fsync="on")).create_database()
        self.daemons = (
            stack.enter_context(Host(folder / "node", self.database.uri, *arguments, rate=1)),
            stack.enter_context(Daemon(folder / "plain", *arguments)),
        )
        self.runs = [stack.enter_context(Training(d, "r", stretches=True)) for d in self.daemons]

    def usage(self):
        daemons = [process_cpu_s(daemon.process.pid) for daemon in self.daemons]
        pid = self.daemons[0].process.pid
        names = Path(f"/proc/{pid}/task").glob("*/comm")
        tids = [name.parent.name for name in names if name.read_text() in SHIPPING_THREADS]
        assert len(tids) == len(SHIPPING_THREADS)
        shipping_s = sum(thread_cpu_s(pid, tid) for tid in tids)
        return np.array([shipping_s, *daemons, *server_usage(self.database)])


def trainer(scratch):
    with contextlib.ExitStack() as stack:
        young = Pair(stack, scratch / "young")
        aged = Pair(stack, scratch / "aged", "--keep-episodes", str(KEPT_EPISODES))
        for run in aged.runs:
            age(run)
        aged.daemons[0].wait_until_shipped()
        for daemon in aged.daemons:
            settle(daemon)
        train(young.runs + aged.runs, 4 * STEPS_PER_S)
        before = young.usage(), aged.usage()
        train(young.runs + aged.runs, TRAINING_S * STEPS_PER_S)
        costs = [(p.usage() - b) / TRAINING_S for p, b in zip((young, aged), before, strict=True)]
        for pair in (young, aged):
            pair.runs[0].sync()
            pair.daemons[0].wait_until_shipped()
            frames = pair.daemons[0].get("/v1/runs/r")["frames"]
            assert pair.database.value("SELECT frames FROM runs") == frames
    for when, cost in zip(("at its start", "once sampled"), costs, strict=True):
        shipper_s, shipping_s, plain_s, server_s, log_bytes, size_bytes = cost
        yield Result(
            f"added to a trainer's daemon by shipping, {when}",
            100 * shipper_s / (shipping_s - shipper_s),
            "%",
            at_most=15,
            detail=f"{shipper_s * 1e3:.3g} ms a second in its threads, against the others",
        )
        yield Result(
            "the same, from the whole of two daemons, which is noisier",
            100 * (shipping_s / plain_s - 1),
            "%",
            detail=f"{shipping_s * 1e3:.3g} against {plain_s * 1e3:.3g} ms of CPU a second",
        )
        yield Result(
            f"PostgreSQL's CPU for that trainer, {when}",
            server_s * 1e3,
            "ms/s",
            detail=f"it logs {log_bytes / 1e3:.0f} kB/s, and grows by {size_bytes / 1e3:.0f} kB/s",
        )


def backlog(scratch):
    """Hosts take turns to store episodes, so this is also about the most that a fleet can take."""
    folder = scratch / "backlog"
    folder.mkdir()
    unlimited = "--keep-episodes", "0"
    with Daemon(folder, *unlimited) as daemon, Training(daemon, "r") as run:
        age(run)
    with Cluster(fsync="on") as cluster:
        database = cluster.create_database()
        with Host(scratch / "empty", database.uri) as host:
            host.wait_until_shipped()
        with Host(folder, database.uri, *unlimited) as host:
            begun_s, before_s = time.monotonic(), server_cpu_s(cluster)
            host.wait_until_shipped()
            taken_s, cpu_s = time.monotonic() - begun_s, server_cpu_s(cluster) - before_s
        episodes = database.value("SELECT count(*) FROM episodes")
    return Result(
        "episodes a second, while a host catches up",
        episodes / taken_s,
        "/s",
        detail=f"PostgreSQL takes {cpu_s / episodes * 1e6:.3g} µs of CPU for each",
    )


def measure(scratch):
    yield from trainer(scratch)
    yield backlog(scratch)
    yield from fleet_pages.measure(scratch)
