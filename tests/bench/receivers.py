"""The daemon and a bare sink, each fed on loopback and timed by its own CPU clock."""

import contextlib
import json
import os
import socket
import subprocess
from typing import NamedTuple

from harness import process_cpu_s
from workloads import WRITE_BYTES

from support import binary
from support.daemon import BUILD


class Sink(NamedTuple):
    pid: int
    server: str


def connect(address):
    host, port = address.rsplit(":", 1)
    peer = socket.create_connection((host, int(port)))
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return peer


def write(peers, data, passes=1, write_bytes=WRITE_BYTES):
    """Each peer gets all the data, in turns of one write."""
    view = memoryview(data)
    pieces = [view[at : at + write_bytes] for at in range(0, len(data), write_bytes)]
    for _ in range(passes):
        for piece in pieces:
            for peer in peers:
                peer.sendall(piece)


def read_reply(peer):
    length = int.from_bytes(peer.recv(4, socket.MSG_WAITALL), "little")
    reply = json.loads(peer.recv(length, socket.MSG_WAITALL)[1:])
    assert reply["type"] != "error", reply
    return reply


def ask(peers, kind):
    for peer in peers:
        peer.sendall(binary.encode({"type": kind}))
    return [read_reply(peer) for peer in peers]


@contextlib.contextmanager
def runs(daemon, opening, count=1):
    """Open binary connections, which are closed on the way out."""
    peers = [connect(daemon.server) for _ in range(count)]
    for peer in peers:
        peer.sendall(binary.PREAMBLE + binary.encode(opening))
    for peer in peers:
        read_reply(peer)
    yield peers
    ask(peers, "close")
    for peer in peers:
        peer.close()


def count_passes(workload, contacts):
    return max(1, round(contacts / workload.contacts))


def daemon_rate(daemon, workload, contacts, connections=1, clock=process_cpu_s):
    """Contacts per CPU second, from the first frame until the last is on disk."""
    passes = count_passes(workload, contacts / connections)
    with runs(daemon, workload.opening, connections) as peers:
        begun = clock(daemon.process.pid)
        write(peers, workload.data, passes, workload.write_bytes)
        acks = ask(peers, "sync")
        spent = clock(daemon.process.pid) - begun
    assert all(ack["seq"] == passes * workload.seq for ack in acks)
    return passes * connections * workload.contacts / spent


@contextlib.contextmanager
def started_sink():
    """A libuv server that reads and discards."""
    with subprocess.Popen([BUILD / "tests/bench/bench-sink"], stdout=subprocess.PIPE) as process:
        try:
            yield Sink(process.pid, f"127.0.0.1:{int(process.stdout.readline())}")
        finally:
            process.kill()


def sink_rate(sink, workload, contacts, connections=1):
    """As daemon_rate: the very same bytes, in the same writes."""
    passes = count_passes(workload, contacts / connections)
    with contextlib.ExitStack() as stack:
        peers = [stack.enter_context(connect(sink.server)) for _ in range(connections)]
        begun = process_cpu_s(sink.pid)
        write(peers, workload.data, passes, workload.write_bytes)
        for peer in peers:
            peer.shutdown(socket.SHUT_WR)
        for peer in peers:
            peer.recv(1)
    return passes * connections * workload.contacts / (process_cpu_s(sink.pid) - begun)


@contextlib.contextmanager
def pinned(*receiver_pids, one_core=False):
    """Gives the receivers' threads one core, and this thread, which sends, another or the same.

    A sink that shares the sender's core reads from a warm cache, for less than half the cost. Left
    to the scheduler, that happens to some repeats and not to others.
    """
    allowed = os.sched_getaffinity(0)
    for pid in receiver_pids:
        for thread in os.listdir(f"/proc/{pid}/task"):
            os.sched_setaffinity(int(thread), {max(allowed)})
    os.sched_setaffinity(0, {max(allowed) if one_core else min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
