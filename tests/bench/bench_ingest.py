"""The daemon's CPU time for a stream, store on, beside a bare sink on the same bytes, and cJSON."""

import contextlib
import os
import subprocess
from dataclasses import replace

import workloads
from harness import Headline, Result, paired, process_cpu_s
from receivers import daemon_rate, on_separate_cores, sink_rate, started_sink, write

from support.daemon import BUILD, Daemon

REPEATS = 15
# For each repeat. About a tenth of a second of the daemon's time.
STREAM_BYTES = 250_000_000
# What the client gathers into one write at full speed. With small writes the sink mostly pays for
# being woken, while the slower daemon reads many at once, which flatters the daemon.
FULL_WRITE_BYTES = 256 << 10
# Contacts this soft sink past 1 mm, and past their limit of 10 mm.
WARNING_S, PAST_LIMIT_S = 0.1, 0.3


@contextlib.contextmanager
def receivers(scratch):
    with (
        Daemon(scratch) as daemon,
        started_sink() as sink,
        on_separate_cores(daemon.process.pid, sink.pid),
    ):
        yield daemon, sink


def in_full_writes(workload):
    return replace(workload, write_bytes=FULL_WRITE_BYTES)


def pile(scratch, **options):
    return in_full_writes(workloads.pile(scratch, **options))


def contacts_in(workload, stream_bytes=STREAM_BYTES):
    return workload.contacts * stream_bytes / len(workload.data)


def beside_sink(daemon, sink, measure, workload, stream_bytes=STREAM_BYTES, **target):
    contacts = contacts_in(workload, stream_bytes)
    ratio, ours, theirs = paired(
        lambda: daemon_rate(daemon, workload, contacts),
        lambda: sink_rate(sink, workload, contacts),
        REPEATS,
    )
    frames = ours * len(workload.frames) / workload.contacts
    detail = (
        f"{ours / 1e6:.3g} against {theirs / 1e6:.3g} million contacts a CPU second, "
        f"in {frames / 1e6:.3g} million frames; {workload.description}"
    )
    return Result(f"rate against a sink, {measure}", ratio, detail=detail, **target)


def beside_shallow(daemon, measure, workload, shallow, **target):
    ratio, shallow_rate, rate = paired(
        lambda: daemon_rate(daemon, shallow, contacts_in(shallow)),
        lambda: daemon_rate(daemon, workload, contacts_in(workload)),
        REPEATS,
    )
    detail = f"{1e9 / rate:.3g} against {1e9 / shallow_rate:.3g} ns; {workload.description}"
    return Result(f"cost against a shallow contact, {measure}", ratio, detail=detail, **target)


def json_lines(daemon, scratch, workload):
    lines = workload.lines()
    path = scratch / "frames.jsonl"
    path.write_bytes(lines)

    def our_cpu_s():
        with daemon.connect() as connection:
            connection.ask(workload.opening)
            begun = process_cpu_s(daemon.process.pid)
            write([connection.socket], lines)
            assert connection.ask({"type": "close"})["seq"] == len(workload.frames)
            return process_cpu_s(daemon.process.pid) - begun

    def their_cpu_s():
        # On the daemon's core, since the cores of a virtual machine can differ in speed.
        (core,) = os.sched_getaffinity(daemon.process.pid)
        command = ["taskset", "--cpu-list", str(core), BUILD / "tests/bench/bench-parse", path]
        return float(subprocess.check_output(command))

    ratio, _, ours_s = paired(their_cpu_s, our_cpu_s, REPEATS)
    detail = f"{workload.contacts / ours_s / 1e6:.3g} million contacts a CPU second"
    return Result("rate of JSON lines, against cJSON alone", ratio, at_least=0.7, detail=detail)


def stretches(daemon, measure, recorded):
    frames, folded = workloads.folded(recorded, 4096, 240, 24)
    ratio, rate, _ = paired(
        lambda: daemon_rate(daemon, folded, 4 * frames.contacts),
        lambda: daemon_rate(daemon, frames, 4 * frames.contacts),
    )
    steps = len(frames.frames)
    detail = (
        f"{rate * steps / frames.contacts / 1e6:.3g} million steps a CPU second; "
        f"{len(folded.data) / steps:.1f} against {len(frames.data) / steps:.1f} bytes a step; "
        f"{len(folded.frames) / steps:.1%} of steps still go as frames"
    )
    return Result(f"rate as stretches against frames, {measure}", ratio, detail=detail)


def headline(scratch):
    shallow = pile(scratch)
    soft = pile(scratch, softness_s=WARNING_S)
    sunk = pile(scratch, softness_s=PAST_LIMIT_S)
    with receivers(scratch) as (daemon, sink):
        yield beside_sink(daemon, sink, "shallow", shallow, at_least=0.7, headline=Headline.SHALLOW)
        yield beside_sink(daemon, sink, "past 1 mm", soft, at_least=0.35, headline=Headline.WARNING)
        yield beside_shallow(
            daemon, "past its limit", sunk, shallow, at_most=6, headline=Headline.PAST_LIMIT
        )


def piles(daemon, sink, scratch):
    shallow = pile(scratch)
    small = replace(shallow, write_bytes=workloads.WRITE_BYTES)
    yield beside_sink(daemon, sink, "shallow, in writes of 16 KiB", small)
    sunk = pile(scratch, softness_s=PAST_LIMIT_S)
    failed = replace(sunk, opening={**sunk.opening, "policy": {"on_fail": "record"}})
    yield beside_shallow(daemon, "in a failed episode", failed, shallow)
    singly = [workloads.one_contact_a_pair(each) for each in (sunk, shallow)]
    yield beside_shallow(daemon, "past its limit, one to a pair", *singly)
    yield json_lines(daemon, scratch, shallow)


def humanoids(daemon, sink, scratch):
    falling = workloads.humanoid(scratch, True, "training")
    batch = in_full_writes(workloads.spread(falling, 4096, 250))
    yield beside_sink(daemon, sink, "4,096 humanoids that fall and reset", batch, len(batch.data))
    yield stretches(daemon, "those humanoids", falling)
    for profile in ("standard", "training"):
        lying = in_full_writes(workloads.humanoid(scratch, False, profile))
        yield beside_sink(daemon, sink, f"a lying humanoid, {profile}", lying, STREAM_BYTES / 2)
    yield stretches(daemon, "4,096 lying humanoids", lying)


def measure(scratch):
    with receivers(scratch) as (daemon, sink):
        yield from humanoids(daemon, sink, scratch)
        yield from piles(daemon, sink, scratch)
