"""One sender cannot take the daemon's memory, descriptors or time from the others."""

import contextlib
import ctypes
import json
import resource
import socket
import struct
import threading

import pytest

from support.daemon import PATIENCE_S, Daemon, frame, wait_for
from support.ingest import (
    CLOSE,
    HEALTH,
    RESET,
    SANITIZED,
    SYNC,
    Sender,
    deliver,
    descriptors,
    lines,
    memory_kib,
    metric,
    opening,
    press,
    refusal,
    wait_for_state,
)

MIB = 1 << 20
PREAMBLE = b"\x89SHB" + struct.pack("<I", 1)


def assert_serves_others(daemon):
    assert daemon.get(f"/v1/runs/{daemon.record({}, press(0, 12))}")["status"] == "INVALID"


@pytest.fixture
def capped(daemon):
    """Its heap may grow by 48 MiB, and no further."""
    assert_serves_others(daemon)
    if not SANITIZED:
        cap = memory_kib(daemon, "VmData") * 1024 + 48 * MIB
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (cap, cap))
    return daemon


@pytest.mark.asan
def test_input_past_each_limit_is_refused_before_the_rest_is_sent(capped):
    long_name = "é" * 512 + "x"
    cases = [
        (b'{"type": "open", "x": "' + b"x" * 4 * MIB, "4 MiB"),
        (b'{"type": "open", "x": ' + b"[" * 32 + b"]" * 32 + b"}\n", "32"),
        (b'{"type": "open", "x": [' + b"0," * (MIB + 1) + b"0]}\n", "values"),
        (lines(opening("r", worlds=MIB + 1)), "1048576"),
        (lines(opening("r" * 129)), "127"),
        (lines(opening("r", name=long_name)), "1024"),
        (lines(opening("r", tags={"seed": long_name})), "1024"),
        (lines(opening("r", parts=[{"name": long_name}])), "1024"),
    ]
    for content, limit in cases:
        with capped.connect() as connection:
            connection.send(content)
            error = refusal(connection)
        assert limit in error["message"].replace(",", ""), error
        assert not error["retryable"]
    with capped.connect() as connection:
        connection.send(PREAMBLE + struct.pack("<I", 16 * MIB + 1))
        assert json.loads(connection.replies.read()[5:])["code"] == "too_large"
    assert_serves_others(capped)


@pytest.mark.asan
def test_input_at_each_limit_is_accepted(capped):
    first = opening("r" * 128, worlds=MIB, name="é" * 512, x=json.loads("[" * 31 + "]" * 31))
    last_world = json.dumps(frame(0, world=MIB - 1)).encode().ljust(4 * MIB) + b"\n"
    with capped.connect() as connection:
        assert connection.ask(first)["type"] == "opened"
        connection.send(last_world)
        assert connection.ask(SYNC) == {"type": "ack", "seq": 1}
        assert metric(capped, "memory_bytes") < MIB


@pytest.mark.asan
def test_the_memory_budget_stops_the_largest_holder_and_keeps_its_frames(tmp_path):
    frames = [frame(0, world=world) for world in range(20_000)]
    with Daemon(tmp_path, "--max-memory", "4MiB") as daemon, daemon.connect() as modest:
        modest.ask(opening("modest"))
        with daemon.connect() as greedy:
            greedy.send(opening("greedy", worlds=MIB), *frames)
            error = refusal(greedy)
        assert (error["code"], error["retryable"]) == ("memory_limit", True)
        assert 1000 < error["seq"] == daemon.get("/v1/runs/greedy")["frames"] < 20_000
        with daemon.connect() as again:
            again.send(opening("greedy", worlds=MIB, resume=True), *frames[error["seq"] :])
            assert refusal(again)["code"] == "memory_limit"
        modest.send(*press(0, 3))
        assert modest.ask(CLOSE) == {"type": "closed", "seq": 3}
        wait_for(lambda: metric(daemon, "memory_bytes") == 0, "the memory to be given back")


@pytest.mark.asan
def test_unfinished_messages_count_against_the_budget_and_push_out_no_run(tmp_path):
    with Daemon(tmp_path, "--max-memory", "4MiB") as daemon, daemon.connect() as large:
        large.send(opening("r", worlds=3000), *(frame(0, world=world) for world in range(3000)))
        large.reply()
        large.ask(SYNC)
        assert metric(daemon, "memory_bytes") > 2 * MIB
        with daemon.connect() as unfinished:
            unfinished.send(b" " * 2 * MIB)
            assert refusal(unfinished)["code"] == "memory_limit"
        assert large.ask(CLOSE) == {"type": "closed", "seq": 3000}


@pytest.mark.asan
def test_one_connection_too_many_is_told_so(tmp_path):
    with Daemon(tmp_path, "--max-connections", "1") as daemon, daemon.connect() as first:
        first.ask(opening("first"))
        with contextlib.ExitStack() as stack:
            for extra in [stack.enter_context(daemon.connect()) for _ in range(24)]:
                error = refusal(extra)
                assert (error["code"], error["retryable"]) == ("too_many_connections", True)
        with Sender(daemon.env, "second") as sender:
            sender.do("step", 10)
            assert sender.do("sync", PATIENCE_S)["trouble"] == "unreachable"
            assert first.ask(CLOSE)["type"] == "closed"
            first.close()
            assert sender.finish()["dropped_frames"] == 0


def test_simulators_cannot_use_up_the_descriptors(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    with Daemon(tmp_path, preexec_fn=limit) as daemon, contextlib.ExitStack() as stack:
        assert "room for 64 connections" in daemon.log.read_text()
        connections = [stack.enter_context(daemon.connect()) for _ in range(72)]
        replies = [connection.ask({"type": "open"}) for connection in connections]
        codes = [reply.get("code") for reply in replies]
        assert codes == [None] * 64 + ["too_many_connections"] * 8
        assert len(daemon.get("/v1/runs")["runs"]) == 64


def test_with_no_descriptor_left_a_new_connection_waits(daemon):
    pid = daemon.process.pid
    with daemon.connect() as old:
        old.ask(opening("old"))
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with daemon.connect() as new:
            new.send(opening("new"))
            wait_for(lambda: "Too many open files" in daemon.log.read_text())
            old.send(*press(0, 3))
            assert old.ask(SYNC) == {"type": "ack", "seq": 3}
            resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
            assert new.reply()["type"] == "opened"
    assert daemon.log.read_text().count("Too many open files") == 1


def go_deaf(connection):
    """Drops every packet that comes to this socket, as if its host had lost power."""
    drop_all = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))
    so_attach_filter = 26
    program = struct.pack("HP", 1, ctypes.addressof(drop_all))
    connection.socket.setsockopt(socket.SOL_SOCKET, so_attach_filter, program)


@pytest.mark.asan
def test_silent_and_vanished_peers_time_out_and_a_paused_simulator_does_not(tmp_path):
    with Daemon(tmp_path, "--timeout", "2s") as daemon, contextlib.ExitStack() as stack:
        paused = stack.enter_context(daemon.connect())
        paused.ask(opening("paused"))
        paused.send(b'{"type": "frame", ')
        before = descriptors(daemon)
        vanished = stack.enter_context(daemon.connect())
        vanished.ask(opening("vanished"))
        go_deaf(vanished)
        silent, unfinished = (stack.enter_context(daemon.connect()) for _ in range(2))
        unfinished.send(b'{"type": ')
        for connection in (silent, unfinished):
            error = refusal(connection)
            assert (error["code"], error["retryable"]) == ("timeout", True)
        wait_for(lambda: descriptors(daemon) <= before, "the three sockets to be closed")
        wait_for_state(daemon, "vanished", "disconnected")
        paused.send(b'"t_s": 0, "contacts": []}\n')
        assert paused.ask(CLOSE) == {"type": "closed", "seq": 1}


@pytest.mark.asan
def test_output_to_a_peer_that_never_reads_is_bounded(tmp_path):
    with Daemon(tmp_path, "--timeout", "2s") as daemon, daemon.connect() as connection:
        connection.ask(opening("r"))
        connection.send(*press(0, 12), lines(HEALTH) * 100_000)
        assert_serves_others(daemon)
        held = []
        wait_for(
            lambda: (
                held.append(metric(daemon, "memory_bytes"))
                or daemon.get("/v1/runs/r")["state"] == "disconnected"
            )
        )
        assert max(held) < 2 * MIB
        assert daemon.get("/v1/runs/r")["frames"] == 12


@pytest.mark.tsan
def test_a_slow_reader_gets_every_reply(daemon):
    with daemon.connect() as connection:
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        connection.ask(opening("r"))
        content = lines(*press(0, 12), *[HEALTH] * 4000, CLOSE)
        writer = threading.Thread(target=connection.send, args=(content,))
        writer.start()
        assert_serves_others(daemon)
        replies = connection.replies.readlines()
        writer.join()
    assert len(replies) == 4001
    assert json.loads(replies[-1]) == {"type": "closed", "seq": 12}


@pytest.mark.tsan
def test_a_flood_neither_starves_others_nor_loses_episodes(daemon):
    burst = lines(frame(0, ("a", "b", 0.002)), RESET) * 500
    others_done = threading.Event()
    bursts = 0

    def flood(connection):
        nonlocal bursts
        while bursts < 1000 and not others_done.is_set():
            connection.send(burst)
            bursts += 1

    with daemon.connect() as connection:
        connection.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
        connection.ask(opening("flood"))
        flooder = threading.Thread(target=flood, args=(connection,))
        flooder.start()
        wait_for(lambda: bursts >= 10)
        deliver(daemon, opening("modest"), press(0, 12))
        others_done.set()
        flooder.join()
        assert bursts < 1000
        assert connection.ask(CLOSE)["seq"] == bursts * 1000
    assert daemon.get("/v1/runs/flood")["episode_counts"]["DEGRADED"] == bursts * 500
