"""Contacts per second of the daemon's CPU, store on, beside a bare sink, Redis and cJSON."""

import subprocess

import workloads
from harness import Result, paired, process_cpu_s
from receivers import daemon_rate, redis_rate, sink_rate, write

from support.daemon import BUILD, Daemon

CONTACTS = 50_000_000


def compare(measure, ours, theirs, peer, workload, at_least=None):
    ratio, our_rate, their_rate = paired(ours, theirs)
    detail = (
        f"{our_rate / 1e6:.3g} against {their_rate / 1e6:.3g} million contacts a CPU second; "
        f"{workload.description}"
    )
    return Result(measure, ratio, f"× {peer}", at_least=at_least, detail=detail)


def beside_sink(daemon, measure, workload, at_least=None, contacts=CONTACTS):
    return compare(
        f"binary, {measure}",
        lambda: daemon_rate(daemon, workload, contacts),
        lambda: sink_rate(CONTACTS),
        "sink",
        workload,
        at_least,
    )


def json_lines(daemon, scratch, workload):
    lines = workload.lines() * 5
    contacts = workload.contacts * 5
    path = scratch / "frames.jsonl"
    path.write_bytes(lines)

    def ours():
        with daemon.connect() as connection:
            connection.ask(workload.opening)
            begun = process_cpu_s(daemon.process.pid)
            write([connection.socket], lines)
            assert connection.ask({"type": "close"})["seq"] == 5 * len(workload.frames)
            return contacts / (process_cpu_s(daemon.process.pid) - begun)

    def theirs():
        return contacts / float(subprocess.check_output([BUILD / "tests/bench/bench-parse", path]))

    return compare("JSON lines", ours, theirs, "cJSON", workload, 0.7)


def stretches(daemon, measure, recorded):
    frames, folded = workloads.folded(recorded, 4096, 240, 24)
    ratio, *_ = paired(
        lambda: daemon_rate(daemon, folded, 4 * frames.contacts),
        lambda: daemon_rate(daemon, frames, 4 * frames.contacts),
    )
    steps = len(frames.frames)
    detail = (
        f"{len(folded.data) / steps:.1f} against {len(frames.data) / steps:.1f} bytes a step; "
        f"{len(folded.frames) / steps:.1%} of steps still go as frames"
    )
    return Result(f"stretches of 24 steps, {measure}", ratio, "× their frames", detail=detail)


def measure(scratch):
    pile = workloads.pile(scratch)
    with Daemon(scratch) as daemon:
        yield beside_sink(daemon, "few contacts past 1 mm (resting pile)", pile, 0.6)
        yield compare(
            "binary, few contacts past 1 mm (resting pile)",
            lambda: daemon_rate(daemon, pile, CONTACTS),
            lambda: redis_rate(scratch, pile, CONTACTS / 2),
            "Redis",
            pile,
            2.5,
        )
        soft = workloads.pile(scratch, softness_s=0.1)
        yield beside_sink(daemon, "every contact past 1 mm (soft pile)", soft, 0.35)
        for profile in ("training", "standard"):
            flailing = workloads.humanoid(scratch, False, profile)
            yield beside_sink(daemon, f"flailing humanoid, {profile}", flailing, None, CONTACTS / 5)
        falling = workloads.humanoid(scratch, True, "training")
        batch = workloads.spread(falling, 4096, 250)
        yield beside_sink(daemon, "4,096 humanoids, reset when they fall", batch, None, 1)
        yield stretches(daemon, "4,096 humanoids, reset when they fall", falling)
        lying = workloads.humanoid(scratch, False, "training")
        yield stretches(daemon, "4,096 flailing humanoids", lying)
        yield json_lines(daemon, scratch, pile)
