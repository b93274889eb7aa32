"""What the daemon's own tests share: senders that resume, and readings of its process."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from support.daemon import BUILD, PATIENCE_S, frame, wait_for

SANITIZED = BUILD.name != "main"
RESET = {"type": "reset"}
SYNC = {"type": "sync"}
CLOSE = {"type": "close"}
HEALTH = {"type": "health"}


def opening(run, **fields):
    return {"type": "open", "run": run, **fields}


def lines(*messages):
    return b"".join(json.dumps(message).encode() + b"\n" for message in messages)


def press(start, stop, world=0):
    """Frames 10 ms apart, 15 mm deep: the standard policy fails the one 0.1 s after the first."""
    return [frame(step / 100, ("tool", "table", 0.015), world=world) for step in range(start, stop)]


def rest_of(connection):
    """Every reply until the daemon closes the connection."""
    return list(iter(connection.reply, None))


def refusal(connection):
    """The error that must be the connection's last reply."""
    error = rest_of(connection)[-1]
    assert error["type"] == "error", error
    return error


def deliver(daemon, first, messages):
    """Sends a whole run as a careful sender does, resuming after any retryable trouble."""

    def attempt():
        with contextlib.suppress(ConnectionError), daemon.connect() as connection:
            reply = connection.ask({**first, "resume": True})
            if reply and reply["type"] == "opened":
                connection.send(*messages[reply["seq"] :], CLOSE)
                reply = rest_of(connection)[-1:]
                reply = reply[0] if reply else None
            if reply and reply["type"] == "closed":
                assert reply["seq"] == len(messages)
                return True
            assert not reply or reply.get("retryable", True), reply
        return False

    wait_for(attempt, f"run {first['run']} to be delivered")


def history(daemon, run):
    """All that is stored about a run, apart from ids, wall times and its connections."""

    def without(row, *keys):
        return {key: value for key, value in row.items() if key not in keys}

    summary = daemon.get(f"/v1/runs/{run}")
    kept = ("state", "status", "worst_status", "seen_flags", "frames", "contacts", "seq")
    events = daemon.get_all(f"/v1/events?run={run}", "events")
    episodes = daemon.get_all(f"/v1/runs/{run}/episodes", "episodes")
    worlds = daemon.get_all(f"/v1/runs/{run}/worlds", "worlds")
    return {
        "run": {key: summary[key] for key in (*kept, "world_counts", "episode_counts")},
        "worlds": [without(world, "id", "ended_at") for world in worlds],
        "episodes": [without(episode, "id", "run", "ended_at") for episode in episodes],
        "flags": [without(e, "id", "at", "run", "name") for e in events if e["type"] == "flag"],
    }


def wait_for_state(daemon, run, state):
    def reached():
        status, _, body = daemon.request(f"/v1/runs/{run}")
        return status == 200 and json.loads(body)["state"] == state and json.loads(body)

    return wait_for(reached, f"run {run} to be {state}")


def metric(daemon, name):
    text = daemon.request("/metrics")[2].decode()
    return float(re.search(rf"^simhealth_{name} (\S+)$", text, re.MULTILINE)[1])


def memory_kib(daemon, field="RssAnon"):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(rf"^{field}:\s*(\d+)", status, re.MULTILINE)[1])


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


class Sender:
    """tests/daemon/sender.c: a seeded simulator on the real client library."""

    def __init__(self, env, run, *, worlds=8, buffer_bytes=1 << 26, block=False):
        arguments = [run, str(worlds), str(buffer_bytes), str(int(block))]
        self.process = subprocess.Popen(
            [BUILD / "tests/daemon/sender", *arguments],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def start(self, command, number=0):
        print(command, number, file=self.process.stdin, flush=True)

    def result(self):
        return json.loads(self.process.stdout.readline())

    def do(self, command, number=0):
        self.start(command, number)
        return self.result()

    def sync(self):
        wait_for(lambda: self.do("sync", PATIENCE_S)["ok"], "the sender to catch up")

    def finish(self):
        self.sync()
        result = self.do("close", PATIENCE_S)
        assert result["ok"], result
        assert self.process.wait(PATIENCE_S) == 0
        return result

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
