"""The daemon and its peers, each fed on loopback and timed by its own CPU clock."""

import contextlib
import json
import socket
import subprocess
import threading

from harness import process_cpu_s

from support import binary
from support.daemon import BUILD, PATIENCE_S, wait_for

WRITE_BYTES = 16 << 10
SINK_BYTES_PER_CONTACT = 32
FRAMES_PER_REDIS_ENTRY = 40


def connect(address):
    host, port = address.rsplit(":", 1)
    peer = socket.create_connection((host, int(port)))
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return peer


def write(peers, data, passes=1):
    """Each peer gets all the data, in turns of one write."""
    view = memoryview(data)
    pieces = [view[at : at + WRITE_BYTES] for at in range(0, len(data), WRITE_BYTES)]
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


def daemon_rate(daemon, workload, contacts, connections=1, clock=process_cpu_s):
    """Contacts per CPU second, from the first frame until the last is on disk."""
    passes = max(1, round(contacts / workload.contacts / connections))
    with runs(daemon, workload.opening, connections) as peers:
        begun = clock(daemon.process.pid)
        write(peers, workload.data, passes)
        acks = ask(peers, "sync")
        spent = clock(daemon.process.pid) - begun
    assert all(ack["seq"] == passes * workload.seq for ack in acks)
    return passes * connections * workload.contacts / spent


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def sink_rate(contacts):
    with started([BUILD / "tests/bench/bench-sink"], stdout=subprocess.PIPE) as sink:
        peer = connect(f"127.0.0.1:{int(sink.stdout.readline())}")
        block = bytes(range(256)) * (1 << 14)
        passes = round(contacts * SINK_BYTES_PER_CONTACT / len(block))
        with peer:
            begun = process_cpu_s(sink.pid)
            write([peer], block, passes)
            peer.shutdown(socket.SHUT_WR)
            peer.recv(1)
        return passes * len(block) / SINK_BYTES_PER_CONTACT / (process_cpu_s(sink.pid) - begun)


def redis_command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def redis_rate(scratch, workload, contacts):
    """Redis keeps nothing on disk here, which is in its favour."""
    messages = workload.messages
    entries = [
        b"".join(messages[at : at + FRAMES_PER_REDIS_ENTRY])
        for at in range(0, len(messages), FRAMES_PER_REDIS_ENTRY)
    ]
    data = b"".join(redis_command(b"XADD", b"run", b"*", b"frames", entry) for entry in entries)
    passes = max(1, round(contacts / workload.contacts))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def try_connect():
        with contextlib.suppress(ConnectionRefusedError):
            return connect(f"127.0.0.1:{port}")

    with started(command, cwd=scratch, stdout=subprocess.DEVNULL) as redis:
        with wait_for(try_connect, "Redis") as peer:
            replies = bytearray()

            def drain():
                while not replies.endswith(b":%d\r\n" % (passes * len(entries))):
                    replies.extend(peer.recv(1 << 20))

            reader = threading.Thread(target=drain, daemon=True)
            reader.start()
            begun = process_cpu_s(redis.pid)
            write([peer], data, passes)
            peer.sendall(redis_command(b"XLEN", b"run"))
            reader.join(PATIENCE_S)
            assert not reader.is_alive(), replies[-200:]
        return passes * workload.contacts / (process_cpu_s(redis.pid) - begun)
