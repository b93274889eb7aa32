"""Daemons that ship, a link to PostgreSQL that can fail, and comparing a fleet with its hosts."""

import contextlib
import json
import random
import select
import socket
import threading
import time

from support.daemon import Daemon, wait_for
from support.ingest import Sender

# How a batch names the type of its first array.
ANY_BATCH = b"\x00\x00\x40\x00"
# These differ by design between a host and its fleet.
_OWN_KEYS = {"id", "host", "hosts", "full_id", "next_cursor"}


class Host(Daemon):
    """A daemon that ships to `uri` under the name of its folder."""

    def __init__(self, folder, uri, *arguments, rate=20):
        folder.mkdir(exist_ok=True)
        shipping = "--ship", uri, "--ship-name", folder.name, "--ship-rate", str(rate)
        super().__init__(folder, *shipping, *arguments)

    @property
    def shipping(self):
        return self.get("/healthz")["shipping"]

    def wait_for_state(self, state):
        return wait_for(lambda: (now := self.shipping)["state"] == state and now, state)

    def wait_until_shipped(self):
        """Until the fleet has all that is stored now."""
        begun = time.monotonic()

        def has_caught_up():
            waited_s = time.monotonic() - begun
            return self.shipping["lag_s"] < waited_s

        wait_for(has_caught_up, f"the fleet to catch up with {self.log}")


class Link:
    """A relay on loopback to the database's server. `uri` goes through it."""

    def __init__(self, database):
        self.port = database.cluster.port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = database.uri.replace(f":{self.port}/", f":{self.listener.getsockname()[1]}/")
        self.is_silent = False  # it takes bytes and connections, and passes nothing on
        self.is_cut = False  # it closes every connection
        self.loses_reply_to = None  # it closes, in place of the next reply to bytes with these
        self._ending = False
        self._thread = threading.Thread(target=self._relay)

    def _relay(self):
        peers, doomed = {}, set()

        def close(end):
            for each in (end, peers[end]):
                peers.pop(each).close()

        while not self._ending:
            for end in select.select([self.listener, *peers], [], [], 0.02)[0]:
                if end is self.listener:
                    self._accept(peers)
                elif end in peers and (end in doomed or not self._pass(end, peers[end], doomed)):
                    close(end)
            while self.is_cut and peers:
                close(next(iter(peers)))
        for end in (self.listener, *peers):
            end.close()

    def _accept(self, peers):
        client, _ = self.listener.accept()
        try:
            server = socket.create_connection(("127.0.0.1", self.port))
        except ConnectionError:
            client.close()
            return
        peers |= {client: server, server: client}

    def _pass(self, source, target, doomed):
        """False once the connection is over."""
        try:
            data = source.recv(1 << 16)
            if self.loses_reply_to and self.loses_reply_to in data:
                self.loses_reply_to = None
                doomed.add(target)
            if not self.is_silent:
                target.sendall(data)
        except ConnectionError:
            return False
        return bool(data)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ending = True
        self._thread.join()


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items() if key not in _OWN_KEYS}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value


def reading(daemon, run):
    """All that the HTTP API says of a run, with the bytes of its failures' attachments."""
    root = f"/v1/runs/{run}"
    answers = {path: daemon.get(root + path) for path in ("", "/trend", "/outcomes", "/grid")}
    for plural in ("episodes", "worlds", "pairs"):
        answers[plural] = daemon.get_all(f"{root}/{plural}", plural)
    for plural in ("events", "causes"):
        answers[plural] = daemon.get_all(f"/v1/{plural}?run={run}", plural)
    answers["open"] = daemon.get(f"{root}/open_episodes")
    failures = [each for each in answers["episodes"] if each["worst_status"] == "INVALID"]
    for failure in failures[:10]:
        path = f"{root}/worlds/{failure['world']}/incident?episode={failure['episode']}"
        answers[path] = daemon.get(path)
    return _plain(answers)


def assert_reads_the_same(view, host, run):
    expected, found = reading(host, run), reading(view, run)
    for key in expected:
        assert found[key] == expected[key], f"{key} of {run}"
    return expected


class Follower:
    """Reads the fleet's events by cursor, as often as it is asked to."""

    def __init__(self, view):
        self.view = view
        self.ids = []

    def read_on(self):
        while True:
            cursor = f"&cursor={self.ids[-1]}" if self.ids else ""
            status, _, body = self.view.request(f"/v1/events?limit=1000{cursor}")
            if status != 200 or not (events := json.loads(body)["events"]):
                return
            self.ids += [event["id"] for event in events]


def survive_kills(folder, database, view, hosts, kills, seed):
    """Kills daemons and PostgreSQL, and cuts links, under real senders. Gives the episodes."""
    chance = random.Random(seed)
    cluster = database.cluster
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(Link(database)) for _ in range(hosts)]
        daemons = [
            stack.enter_context(Host(folder / f"node{at}", link.uri, "--timeout", "10s"))
            for at, link in enumerate(links)
        ]
        senders = [stack.enter_context(Sender(d.env, f"run{at}")) for at, d in enumerate(daemons)]
        for sender in senders:
            sender.do("pace", 1000)
        follower = Follower(view)
        for kill in range(kills):
            for sender in senders:
                sender.start("step", 400)
            link = chance.choice(links)
            link.is_cut = chance.random() < 0.5
            chance.choice(links).loses_reply_to = ANY_BATCH
            time.sleep(chance.uniform(0.05, 0.5))
            follower.read_on()
            victim = cluster if kill % 3 == 1 else chance.choice(daemons)
            victim.kill()
            victim.start()
            link.is_cut = False
            for sender in senders:
                sender.result()
        for sender in senders:
            assert sender.finish()["dropped_frames"] == 0
        episodes = 0
        for daemon in daemons:
            daemon.wait_until_shipped()
            assert daemon.shipping["lost"] == {"runs": 0, "episodes": 0, "events": 0}
        wait_for(lambda: view.request("/v1/runs")[0] == 200, "the view to reconnect")
        for at, daemon in enumerate(daemons):
            episodes += len(assert_reads_the_same(view, daemon, f"run{at}")["episodes"])
        follower.read_on()
        assert follower.ids == [event["id"] for event in view.get_all("/v1/events", "events")]
    return episodes
