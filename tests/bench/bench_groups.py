"""A group of 300 runs, in a store with ten times the groups and episodes against one without."""

import contextlib
import functools
import http.client
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench_store import request_cpu_s, start
from harness import Result, paired

from support import binary
from support.daemon import frame

RUNS = 300
WORLDS = 16
PARTS = [{"name": f"part{number}"} for number in range(20)]
VIEWS = ["", "/episodes", "/episodes?flag=PEN_FAIL&order=newest", "/pairs", "/trend", "/outcomes"]
PATHS = ["/v1/groups", "/v1/groups?name=ppo", *(f"/v1/groups/ppo{view}" for view in VIEWS)]
PATHS += ["/v1/causes?group=ppo", "/v1/causes?name=ppo&part=part1*"]


def episodes():
    """256 episodes of 3 to 30 frames, with outcomes. About 2% fail and 30% warn."""
    draw = random.Random(1)
    messages = []
    for number in range(256):
        world, length = number % WORLDS, draw.randint(3, 30)
        [depth_m] = draw.choices([0, 0.002, 0.015], [68, 30, 2])
        contact, deep_from = (0, draw.randrange(1, len(PARTS)), depth_m), draw.randrange(length - 1)
        messages += [
            frame(i / 10, *[contact] * (i >= deep_from), world=world) for i in range(length)
        ]
        values = {"return": draw.gauss(length, 1), "length": length, "success": draw.random() < 0.5}
        messages += [{"type": "note", "world": world, "values": values}]
        messages += [{"type": "reset", "world": world}]
    return b"".join(map(binary.encode, messages))


def record(daemon, fields, data):
    with daemon.connect() as connection:
        opening = {"type": "open", "worlds": WORLDS, "parts": PARTS, **fields}
        connection.send(binary.PREAMBLE, binary.encode(opening), data)
        connection.send(binary.encode({"type": "close"}))
        connection.replies.read()


def fill(daemon, scale):
    data = episodes() * scale
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(lambda _: record(daemon, {"name": "ppo", "launch": "L"}, data), range(RUNS)))
        list(pool.map(lambda _: record(daemon, {}, b""), range(1000 * scale)))
    assert daemon.get("/v1/groups/ppo")["episodes"] == RUNS * 256 * scale


def measure(scratch: Path):
    with contextlib.ExitStack() as stack:
        timers = []
        for scale in (10, 1):
            daemon = start(stack, scratch / str(scale))
            fill(daemon, scale)
            connection = http.client.HTTPConnection(daemon.http)
            stack.callback(connection.close)
            timers.append(functools.partial(request_cpu_s, daemon, connection))
        for path in PATHS:
            ratio, large_s, small_s = paired(*(functools.partial(timer, path) for timer in timers))
            detail = f"{large_s * 1e3:.2f} ms against {small_s * 1e3:.2f} ms of daemon CPU"
            # A run has four more periods of training each time that its episodes double.
            at_most = 3 if path.endswith("/outcomes") else 2
            yield Result(path, ratio, at_most=at_most, detail=detail)
