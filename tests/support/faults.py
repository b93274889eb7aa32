"""Fault scenarios that CI runs briefly and `./dev soak` at length."""

import contextlib
import mmap
import os
import random
import resource
import struct
import time
from pathlib import Path

from support.daemon import BUILD, Daemon, frame, wait_for
from support.ingest import HEALTH, RESET, Sender, deliver, history, opening, press

STEPS_PER_KILL = 170


@contextlib.contextmanager
def full_disk(daemon):
    """No write may reach past a file's first page, which leaves room only for the text log."""
    pid = daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        yield
    finally:
        if daemon.process:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def survive_kills(daemon, kills, seed):
    """Kills the daemon under the real client. Returns how often it came back in mid-dwell."""
    chance = random.Random(seed)
    in_mid_dwell = 0
    with Sender(daemon.env, "killed") as sender:
        sender.do("pace", 1000)
        for kill in range(kills):
            # Otherwise the kill may fall in the middle of the resume.
            if kill == 0 or chance.random() < 0.75:
                sender.sync()
            sender.start("step", STEPS_PER_KILL)
            time.sleep(chance.uniform(0, 0.2))
            daemon.kill()
            acknowledged = sender.result()["durable_seq"]
            daemon.start()
            assert daemon.get("/v1/runs/killed")["seq"] >= acknowledged
            worlds = daemon.get("/v1/runs/killed/worlds")["worlds"]
            in_mid_dwell += any(world["clocks"] and not world["failure"] for world in worlds)
        assert sender.finish()["dropped_frames"] == 0
    with Sender(daemon.env, "unbroken") as sender:
        sender.do("step", kills * STEPS_PER_KILL)
        sender.finish()
    expected = history(daemon, "unbroken")
    assert {episode["worst_status"] for episode in expected["episodes"]} >= {"DEGRADED", "INVALID"}
    assert history(daemon, "killed") == expected
    return in_mid_dwell


def totals_of(daemon, run):
    summary = daemon.get(f"/v1/runs/{run}")
    kept = ("frames", "contacts", "episodes", "episode_counts", "flag_counts", "world_counts")
    return {key: summary[key] for key in kept}


def spooled_bytes(sender):
    """The size of the deleted file in which the library keeps ended episodes."""
    size = 0
    for link in Path(f"/proc/{sender.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            size += link.stat().st_size * ("/simhealth-" in os.readlink(link))
    return size


def ride_out_outage(daemon, worlds, episode_steps, steps, buffer_bytes):
    """A long outage, and a kill while the sender catches up. Returns the totals and the spool."""
    env = {**daemon.env, "TMPDIR": str(daemon.db.parent)}
    with Sender(env, "outage", worlds=worlds, buffer_bytes=buffer_bytes) as sender:
        sender.do("length", episode_steps)
        sender.sync()
        daemon.kill()
        assert sender.do("step", steps)["dropped_frames"] > 0
        spooled = wait_for(lambda: spooled_bytes(sender), "episodes to move to a file")
        daemon.start()
        sender.start("step", steps // 10)
        buffered_episodes = buffer_bytes // (50 * episode_steps) + worlds
        wait_for(lambda: daemon.get("/v1/runs/outage")["episodes"] > buffered_episodes)
        daemon.kill()
        sender.result()
        daemon.start()
        sender.do("step", steps // 10)
        sender.sync()
        wait_for(lambda: spooled_bytes(sender) == 0, "the file to be given back")
        sender.finish()
    with Sender(env, "unbroken", worlds=worlds, block=True) as sender:
        sender.do("length", episode_steps)
        sender.do("step", steps + 2 * (steps // 10))
        sender.finish()
    totals = totals_of(daemon, "outage")
    assert totals == totals_of(daemon, "unbroken")
    return totals, spooled


class AllocationFault:
    """The test's end of tests/daemon/fail_allocation.c."""

    def __init__(self, folder):
        path = folder / "countdown"
        path.write_bytes(bytes(8))
        with path.open("r+b") as file:
            self.shared = mmap.mmap(file.fileno(), 8)
        library = BUILD / "tests/daemon/fail_allocation.so"
        self.env = {**os.environ, "LD_PRELOAD": str(library), "FAIL_ALLOCATION": str(path)}
        # glibc then spoils freed memory, so that using it shows.
        self.env["MALLOC_PERTURB_"] = "165"

    def fail(self, nth):
        """With 0, none fails."""
        memoryview(self.shared).cast("q")[0] = nth

    def count(self, action):
        self.fail(0)
        action()
        return -struct.unpack("q", self.shared)[0]


def exercise(daemon, run):
    """Opens, drops, resumes from the store, closes and asks, on both ports."""
    first = opening(run, name="grasp", worlds=2, push=True, tags={"seed": "7"}, stream="s")
    note = {"type": "note", "values": {"return": 1.5}}
    messages = [note, *press(0, 1), *press(10, 12), RESET, frame(0, ("a", "b", 0.002), world=1)]
    with contextlib.suppress(ConnectionError), daemon.connect() as connection:
        connection.send(first, *messages[:2], b"drop\n")
        connection.replies.read()
    deliver(daemon, first, messages)
    with contextlib.suppress(ConnectionError), daemon.connect() as connection:
        connection.ask({**HEALTH, "run": run})
    with contextlib.suppress(OSError):
        daemon.request(f"/v1/runs/{run}/episodes")


def survive_failed_allocations(folder, choose):
    """Fails in turn the allocations that `choose` picks from a range. Returns their number."""
    fault = AllocationFault(folder)
    with Daemon(folder, env=fault.env) as daemon:
        exercise(daemon, "first")
        expected = history(daemon, "first")
        chosen = choose(range(1, fault.count(lambda: exercise(daemon, "counted"))))
        for nth in chosen:
            fault.fail(nth)
            exercise(daemon, f"n{nth}")
            fault.fail(0)
            assert daemon.process.poll() is None, f"allocation {nth}"
            assert history(daemon, f"n{nth}") == expected, f"allocation {nth}"
    return len(chosen)


def start_with_failed_allocations(folder, choose):
    """Likewise from the start to the first reply. Failing to start, with an error, is right too."""
    fault = AllocationFault(folder)
    with Daemon(folder) as daemon:
        daemon.record({"run": "r"}, press(0, 12))
        expected = history(daemon, "r")
    daemon = Daemon(folder, env=fault.env)

    def resume():
        deliver(daemon, opening("r"), press(0, 12))

    chosen = choose(range(1, fault.count(lambda: (daemon.start(), resume()))))
    daemon.stop()
    for nth in chosen:
        fault.fail(nth)
        try:
            daemon.start()
        except AssertionError:
            status = daemon.process.poll()
            daemon.kill()
            assert status in (1, 2), f"allocation {nth}"
            assert " error " in daemon.log.read_text()
        else:
            resume()
            fault.fail(0)
            assert history(daemon, "r") == expected, f"allocation {nth}"
            daemon.stop()
    fault.fail(0)
    with daemon:
        assert history(daemon, "r") == expected
    return len(chosen)
