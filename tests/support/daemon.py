"""A real simhealthd on loopback, and plain clients for its two ports."""

import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SIMHEALTH_BUILD", ROOT / "build/main"))
SIMHEALTHD = BUILD / "src/daemon/simhealthd"
SIMHEALTH = BUILD / "src/cli/simhealth"
SCENES = ROOT / "tests/scenes"
PATIENCE_S = 60

_LISTENING = re.compile(r"listening ingest=(\S+) http=(\S+)")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_for(condition, what="the condition"):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


class Connection:
    """A JSON-lines connection to the ingest port."""

    def __init__(self, server):
        host, port = server.rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)), timeout=PATIENCE_S)
        self.replies = self.socket.makefile("rb")

    def send(self, *messages):
        """Sends each dict as a line, and bytes as they are."""
        lines = (m if isinstance(m, bytes) else json.dumps(m).encode() + b"\n" for m in messages)
        self.socket.sendall(b"".join(lines))

    def reply(self):
        """The next reply, or None once the daemon has closed the connection."""
        line = self.replies.readline()
        return json.loads(line) if line else None

    def ask(self, message):
        self.send(message)
        return self.reply()

    def close(self):
        self.replies.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Daemon:
    """Takes free ports at its first start, and the same ones after a restart."""

    program = SIMHEALTHD

    def __init__(self, folder, *arguments, **popen):
        self.db = Path(folder) / "simhealth.db"
        self.log = Path(folder) / "simhealthd.log"
        self.arguments = arguments
        self.popen = popen
        self.server = self.http = "127.0.0.1:0"
        self.process = None

    @property
    def url(self):
        return f"http://{self.http}"

    @property
    def env(self):
        """An environment in which every client finds this daemon."""
        return {**os.environ, "SIMHEALTH_SERVER": self.server, "SIMHEALTH_URL": self.url}

    def start(self):
        command = [self.program, "--db", self.db, "--listen", self.server, "--http", self.http]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*command, *self.arguments], stderr=log, **self.popen)

        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return _LISTENING.search(self.log.read_text())

        self.server, self.http = wait_for(listening, "simhealthd to listen").groups()
        return self

    def stop(self):
        """Stops it cleanly. A sanitizer's finding shows here, in the exit status."""
        if self.process:
            process, self.process = self.process, None
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE_S) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def connect(self):
        return Connection(self.server)

    def record(self, opening, messages):
        """Stores one whole run, given `open`'s fields and the messages after it. Returns its id."""
        with self.connect() as connection:
            opened = connection.ask({"type": "open", **opening})
            assert opened["type"] == "opened", opened
            connection.send(*messages)
            closed = connection.ask({"type": "close"})
            assert closed["type"] == "closed", closed
        return opened["run"]

    def request(self, path, method="GET", headers=None):
        """Returns the status, headers and body, whatever the status."""
        request = urllib.request.Request(self.url + path, method=method, headers=headers or {})
        try:
            response = _DIRECT.open(request, timeout=PATIENCE_S)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def get(self, path):
        status, _, body = self.request(path)
        assert status == 200, body
        return json.loads(body)

    def get_all(self, path, plural):
        """Every row of a list, following its cursors."""
        rows, cursor = [], ""
        while True:
            page = self.get(f"{path}{'&' if '?' in path else '?'}limit=1000{cursor}")
            rows += page[plural]
            if not page[plural] or page["next_cursor"] is None:
                return rows
            cursor = f"&cursor={page['next_cursor']}"


def frame(t_s, *contacts, world=0, **fields):
    """A frame message; each contact is (a, b, depth_m) or a dict."""
    contacts = [
        c if isinstance(c, dict) else {"a": c[0], "b": c[1], "dist_m": -c[2]} for c in contacts
    ]
    return {"type": "frame", "world": world, "t_s": t_s, "contacts": contacts, **fields}
