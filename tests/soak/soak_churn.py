"""1,000 connections open, stream and drop for ten minutes, while queries run."""

import asyncio
import json
import os
import random
import resource
import socket
import struct
import time
from pathlib import Path

from support.daemon import frame, wait_for
from support.ingest import CLOSE, RESET, SYNC, descriptors, lines, memory_kib, metric, opening

CONNECTIONS = 1000
SECONDS = int(os.environ.get("SOAK_SECONDS", 600))


async def ask(reader, writer, *messages):
    writer.write(lines(*messages))
    return json.loads(await reader.readline())


async def stream(daemon, run, seq, chance):
    """One connection's life. Returns the run's seq, or None once it is closed."""
    reader, writer = await asyncio.open_connection(*daemon.server.split(":"))
    opened = await ask(reader, writer, opening(run, worlds=4, resume=True))
    assert (opened["type"], opened["seq"]) == ("opened", seq), opened
    for _ in range(chance.randint(2, 8)):
        await asyncio.sleep(chance.uniform(2, 6))
        depth_m = chance.choice([0.0005, 0.002, 0.015])
        world = chance.randrange(4)
        frames = [frame(step / 20, ("a", "b", depth_m), world=world) for step in range(4)]
        seq += 5
        sync = {**SYNC, "patient": True}
        assert (await ask(reader, writer, *frames, {**RESET, "world": world}, sync))["seq"] == seq
    ending = chance.choice(["close", "drop", "reset", "garbage"])
    if ending == "close":
        assert await ask(reader, writer, CLOSE) == {"type": "closed", "seq": seq}
    elif ending == "reset":
        abort = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, abort)
    elif ending == "garbage":
        assert (await ask(reader, writer, {"type": "garbage"}))["seq"] == seq
    writer.close()
    return None if ending == "close" else seq


async def simulate(daemon, index, until):
    chance = random.Random(index)
    await asyncio.sleep(chance.uniform(0, 10))
    number, seq = 0, 0
    while time.monotonic() < until:
        seq = await stream(daemon, f"c{index}-{number}", seq, chance)
        if seq is None:
            number, seq = number + 1, 0


def query_and_sample(daemon, until):
    samples = []
    while time.monotonic() < until:
        for run in daemon.get("/v1/runs?limit=20")["runs"][-2:]:
            for view in ("worlds", "episodes", "pairs"):
                daemon.get(f"/v1/runs/{run['id']}/{view}")
        daemon.get("/v1/events")
        samples.append(
            {
                "connections": metric(daemon, "connections"),
                "memory_kib": memory_kib(daemon),
                "descriptors": descriptors(daemon),
                "wal_kib": Path(f"{daemon.db}-wal").stat().st_size // 1024,
            }
        )
        time.sleep(1)
    return samples


async def churn(daemon):
    until = time.monotonic() + SECONDS
    simulators = [simulate(daemon, index, until) for index in range(CONNECTIONS)]
    results = await asyncio.gather(asyncio.to_thread(query_and_sample, daemon, until), *simulators)
    return results[0]


def test_churn_leaves_memory_descriptors_and_the_wal_flat(daemon):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    with daemon.connect() as silent:
        silent.ask(opening("silent"))
        samples = asyncio.run(churn(daemon))
        assert daemon.get("/v1/runs/silent")["state"] == "stale"
        silent.ask(SYNC)
        wait_for(lambda: daemon.get("/v1/runs/silent")["state"] == "live")

    # Caches fill during the first third.
    third = len(samples) // 3
    print(f"\n{metric(daemon, 'connections_total'):.0f} connections in {SECONDS} s")
    for name, slack in [("memory_kib", 1.1), ("descriptors", 1.02), ("wal_kib", 1.25)]:
        middle = max(sample[name] for sample in samples[third:-third])
        last = max(sample[name] for sample in samples[-third:])
        print(f"{name}: at most {middle} in the middle third, {last} in the last")
        assert last <= middle * slack
    assert min(sample["connections"] for sample in samples[third:]) >= 0.9 * CONNECTIONS
    wait_for(lambda: metric(daemon, "connections") == metric(daemon, "memory_bytes") == 0)
