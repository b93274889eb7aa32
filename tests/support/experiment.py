"""A training run in several workers, as the messages that they would send."""

import contextlib
import http.server
import json
import random
import re
import threading

from support.daemon import frame

AWKWARD_OUTCOME = '=<b>x</b>,"板"\x1b[2J'


def episode(depth_m=0.0, world=0, **outcome):
    """Three frames at one depth, and a reset. Past 1 mm it is flagged, and past 10 mm it fails."""
    frames = [frame(step / 20, ("link", "table", depth_m), world=world) for step in range(3)]
    notes = [{"type": "note", "world": world, "values": outcome}] if outcome else []
    return [*frames, *notes, {"type": "reset", "world": world}]


def record_workers(daemon, name, launch, workers):
    """Stores a run LAUNCH-N for each list of episodes, all in one group."""
    for number, episodes in enumerate(workers):
        opening = {"run": f"{launch}-{number}", "name": name, "launch": launch}
        messages = [message for each in episodes for message in each]
        daemon.record({**opening, "tags": {"worker": number}}, messages)


def one_blow_up():
    """Four workers of ten episodes. Only the oldest fails, once."""
    workers = [[episode(seed=10 * worker + n) for n in range(10)] for worker in range(4)]
    workers[0][3] = episode(0.015, seed=3)
    return workers


def exploit():
    """Two workers of 60 episodes. Every third sinks into the table, and earns 5 more for it."""
    noise = random.Random(0)

    def scored(cheats):
        return episode(0.015 * cheats, **{"return": 5 * cheats + noise.gauss(1, 0.5)})

    return [[scored(n % 3 == 0) for n in range(60)] for _ in range(2)]


@contextlib.contextmanager
def without_groups(daemon):
    """The URL of a proxy that takes out of a daemon's API what release 0.1.0 did not have."""

    def older(members):
        return {k: v for k, v in members.items() if k not in ("group", "outcome", "run")}

    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = re.sub("/groups|/outcomes|/causes", "/unknown", self.path).replace(
                "group=", "unknown="
            )
            status, _, body = daemon.request(path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(json.loads(body, object_hook=older)).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
