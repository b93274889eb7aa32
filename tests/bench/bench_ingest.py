"""The daemon's CPU time for a stream, store on, beside a bare sink on the same bytes, and cJSON."""

import contextlib
import os
import statistics
import subprocess
from dataclasses import replace
from functools import partial

import workloads
from first_release import FirstDaemon
from harness import Headline, Result, interleaved, paired, process_cpu_s
from receivers import daemon_rate, pinned, sink_rate, started_sink, write

from support import binary
from support.daemon import BUILD, Daemon

REPEATS = 15
# A slow spell of a shared machine lasts some seconds, and these take long enough to outlast one.
HEADLINE_REPEATS = 31
# For each repeat. About a tenth of a second of the daemon's time.
STREAM_BYTES = 250_000_000
# What the client gathers into one write at full speed. With small writes the sink mostly pays for
# being woken, while the slower daemon reads many at once, which flatters the daemon.
FULL_WRITE_BYTES = 256 << 10
# Contacts this soft sink past 1 mm, and past their limit of 10 mm.
WARNING_S, PAST_LIMIT_S = 0.1, 0.3


@contextlib.contextmanager
def receivers(scratch, one_core=False):
    with (
        Daemon(scratch) as daemon,
        started_sink() as sink,
        pinned(daemon.process.pid, sink.pid, one_core=one_core),
    ):
        yield daemon, sink


def in_full_writes(workload):
    return replace(workload, write_bytes=FULL_WRITE_BYTES)


def pile(scratch, **options):
    return in_full_writes(workloads.pile(scratch, **options))


def median_ratio(firsts, seconds):
    """Gives words for its spread too."""
    low, median, high = statistics.quantiles(a / b for a, b in zip(firsts, seconds, strict=True))
    return median, f"half the repeats gave {low:.3g} to {high:.3g}"


def rate_result(measure, workload, rates, sink_rates, **target):
    ratio, spread = median_ratio(rates, sink_rates)
    ours, theirs = statistics.median(rates), statistics.median(sink_rates)
    frames = ours * len(workload.frames) / workload.contacts
    detail = (
        f"{ours / 1e6:.3g} against {theirs / 1e6:.3g} million contacts a CPU second, "
        f"in {frames / 1e6:.3g} million frames; {spread}; {workload.description}"
    )
    return Result(f"rate against a sink, {measure}", ratio, detail=detail, **target)


def cost_result(measure, workload, rates, shallow_rates, **target):
    ratio, spread = median_ratio(shallow_rates, rates)
    cost_ns, shallow_ns = 1e9 / statistics.median(rates), 1e9 / statistics.median(shallow_rates)
    detail = f"{cost_ns:.3g} against {shallow_ns:.3g} ns; {spread}; {workload.description}"
    return Result(f"cost against a shallow contact, {measure}", ratio, detail=detail, **target)


def sending(rate, receiver, workload, stream_bytes=STREAM_BYTES):
    return partial(rate, receiver, workload, workload.contacts * stream_bytes / len(workload.data))


def beside_sink(daemon, sink, measure, workload, stream_bytes=STREAM_BYTES):
    ours = sending(daemon_rate, daemon, workload, stream_bytes)
    theirs = sending(sink_rate, sink, workload, stream_bytes)
    return rate_result(measure, workload, *interleaved([ours, theirs], REPEATS))


def beside_shallow(daemon, measure, workload, shallow):
    actions = [sending(daemon_rate, daemon, each) for each in (workload, shallow)]
    return cost_result(measure, workload, *interleaved(actions, REPEATS))


def program_cpu_s(daemon, name, path):
    """On the daemon's core, since the cores of a virtual machine can differ in speed."""
    (core,) = os.sched_getaffinity(daemon.process.pid)
    command = ["taskset", "--cpu-list", str(core), BUILD / "tests/bench" / name, path]
    return float(subprocess.check_output(command))


def without_socket(daemon, scratch, measure, workload, shallow):
    """The kernel's share is most of a shallow contact's cost, and hides a change in ours."""

    def rate(each):
        path = scratch / "frames.bin"
        path.write_bytes(binary.PREAMBLE + binary.encode(each.opening) + each.data)
        return each.contacts / program_cpu_s(daemon, "bench-apply", path)

    rates = interleaved([partial(rate, workload), partial(rate, shallow)], REPEATS)
    return cost_result(f"{measure}, no socket", workload, *rates)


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

    their_cpu_s = partial(program_cpu_s, daemon, "bench-parse", path)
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


def three_piles(scratch):
    return {
        "shallow": pile(scratch),
        "past 1 mm": pile(scratch, softness_s=WARNING_S),
        "past its limit": pile(scratch, softness_s=PAST_LIMIT_S),
    }


def headline_rows(daemon, sink, where, shallow, soft, sunk):
    actions = [
        sending(sink_rate, sink, soft),
        sending(daemon_rate, daemon, soft),
        sending(sink_rate, sink, shallow),
        sending(daemon_rate, daemon, shallow),
        sending(daemon_rate, daemon, sunk),
    ]
    soft_sink, soft_rates, shallow_sink, rates, sunk_rates = interleaved(actions, HEADLINE_REPEATS)
    yield rate_result(
        f"shallow, {where}", shallow, rates, shallow_sink, at_least=0.7, headline=Headline.SHALLOW
    )
    yield rate_result(
        f"past 1 mm, {where}", soft, soft_rates, soft_sink, at_least=0.35, headline=Headline.WARNING
    )
    yield cost_result(
        f"past its limit, {where}", sunk, sunk_rates, rates, at_most=6, headline=Headline.PAST_LIMIT
    )


def headline(scratch):
    """The kernel's share is on both sides of each ratio, so two cores flatter and one does not."""
    recorded = three_piles(scratch).values()
    for where, one_core in (("two cores", False), ("one core", True)):
        with receivers(scratch, one_core) as (daemon, sink):
            yield from headline_rows(daemon, sink, where, *recorded)


def against_first_release(scratch):
    old_folder = scratch / "old"
    old_folder.mkdir()
    with (
        Daemon(scratch) as daemon,
        FirstDaemon(old_folder) as old,
        pinned(daemon.process.pid, old.process.pid),
    ):
        for name, workload in three_piles(scratch).items():
            actions = [sending(daemon_rate, each, workload) for each in (daemon, old)]
            ratio, spread = median_ratio(*interleaved(actions, REPEATS))
            yield Result(f"rate against 0.1.0, {name}", ratio, detail=spread)


def piles(daemon, sink, scratch):
    shallow = pile(scratch)
    small = replace(shallow, write_bytes=workloads.WRITE_BYTES)
    yield beside_sink(daemon, sink, "shallow, in writes of 16 KiB", small)
    sunk = pile(scratch, softness_s=PAST_LIMIT_S)
    failed = replace(sunk, opening={**sunk.opening, "policy": {"on_fail": "record"}})
    yield beside_shallow(daemon, "in a failed episode", failed, shallow)
    singly = [workloads.one_contact_a_pair(each) for each in (sunk, shallow)]
    yield beside_shallow(daemon, "one to a pair", *singly)
    soft = pile(scratch, softness_s=WARNING_S)
    yield without_socket(daemon, scratch, "past 1 mm", soft, shallow)
    yield without_socket(daemon, scratch, "past its limit", sunk, shallow)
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
    yield from against_first_release(scratch)
