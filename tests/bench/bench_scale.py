"""How the daemon's cost grows with connections, worlds, contacts and deep pairs, and its memory."""

import resource

import workloads
from harness import Result, paired
from receivers import ask, daemon_rate, runs, sink_rate, started_sink, write
from workloads import Workload

from support import binary
from support.daemon import Daemon
from support.ingest import memory_kib

CONTACTS = 50_000_000
MEMORY_WORLDS = 100_000


def growth(daemon, measure, few, many, contacts=CONTACTS):
    ratio, few_rate, many_rate = paired(
        lambda: daemon_rate(daemon, few, contacts), lambda: daemon_rate(daemon, many, contacts)
    )
    detail = f"{1e9 / few_rate:.3g} ns a contact, then {1e9 / many_rate:.3g} ns"
    return Result(f"cost of a contact, {measure}", ratio, at_most=1.5, detail=detail)


def connections(daemon, pile):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    short = Workload(pile.opening, pile.messages[:5000])
    ratio, many, few = paired(
        lambda: daemon_rate(daemon, short, CONTACTS, 1000),
        lambda: daemon_rate(daemon, short, CONTACTS, 10),
    )
    with started_sink() as sink:
        sink_ratio, _, _ = paired(
            lambda: sink_rate(sink, short, CONTACTS, 1000),
            lambda: sink_rate(sink, short, CONTACTS, 10),
        )
    detail = (
        f"{many / 1e6:.3g} against {few / 1e6:.3g} million contacts a CPU second; "
        f"a sink's own ratio is {sink_ratio:.2g}"
    )
    return Result("rate with 1,000 connections, against 10", ratio, at_least=0.7, detail=detail)


def in_step(pile, worlds, steps):
    """Worlds that begin together and are never reset within a pass."""
    messages = [workloads.in_world(m, w) for m in pile.messages[:steps] for w in range(worlds)]
    return Workload({**pile.opening, "worlds": worlds}, messages)


def memory(scratch, sunk):
    """Each world has eight pairs past their limit, with running clocks and a full timeline."""
    recorded = binary.decode_frame(sunk.frames[0])
    by_pair = {(c["a"], c["b"]): c for c in recorded["contacts"] if c["dist_m"] < -0.01}
    assert len(by_pair) == 8
    deep = {**recorded, "contacts": list(by_pair.values())}
    frames = [binary.encode({**deep, "t_s": t_s}) for t_s in (0, 0.19)]
    opening = {**sunk.opening, "worlds": MEMORY_WORLDS}
    with Daemon(scratch) as daemon, runs(daemon, opening) as peers:
        before_kib = memory_kib(daemon, "VmRSS")
        for frame in frames:
            write(peers, b"".join(workloads.in_world(frame, w) for w in range(MEMORY_WORLDS)))
        ask(peers, "sync")
        grown_kib = memory_kib(daemon, "VmHWM") - before_kib
    detail = f"peak resident growth at {MEMORY_WORLDS:,} worlds, commit buffers included"
    return Result("memory for a live world", grown_kib / MEMORY_WORLDS, "KiB", None, 2, detail)


def measure(scratch):
    pile = workloads.pile(scratch)
    sunk = workloads.pile(scratch, stacks=2, softness_s=0.3)
    with Daemon(scratch) as daemon:
        yield connections(daemon, pile)
        few, many = in_step(pile, 410, 1000), in_step(pile, 4100, 1000)
        yield growth(daemon, "4,100 worlds against 410", few, many)
        yield growth(daemon, "100 to a frame against 10", pile, workloads.pile(scratch, stacks=10))
        many = workloads.pile(scratch, stacks=20, softness_s=0.3)
        yield growth(daemon, "80 deep pairs against 8", sunk, many, CONTACTS / 5)
    yield memory(scratch, sunk)
