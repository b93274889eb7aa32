"""A fleet's view, and a host with a view that together stand in for one daemon."""

import contextlib
import re
import sqlite3
import subprocess
from pathlib import Path

import pytest

from support.contract import CheckedDaemon
from support.daemon import SIMHEALTHD, wait_for
from support.shipping import Host

only_sqlite = pytest.mark.parametrize("new_daemon", ["sqlite"], indirect=True)
"""For a test in tests/api that is about a daemon's own store, or its ingest port."""
_HTTP_FLAGS = ("--tokens", "--host-names", "--cors-origins")


class View(CheckedDaemon):
    """`simhealthd --fleet`. It takes the same port again after a restart."""

    def __init__(self, folder, uri, *arguments, **popen):
        super().__init__(folder, "--fleet", uri, *arguments, **popen)
        self.log = Path(folder) / f"view-{id(self)}.log"

    def start(self):
        command = [SIMHEALTHD, "--http", self.http, *self.arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, **self.popen)

        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"listening ingest=none http=(\S+)", self.log.read_text())

        self.http = wait_for(listening, "the view to listen")[1]
        return self


def catch_up(host, database):
    """Waits until the fleet has all that the host has stored, with its live runs' details."""
    host.wait_until_shipped()
    behind = "SELECT 1 FROM runs WHERE is_behind AND id IS NOT NULL"
    wait_for(lambda: not database.run(behind), "the details of live runs")


class FleetOfOne(CheckedDaemon):
    """Frames go to a host, and requests to a view, once the fleet has what the host has stored."""

    def __init__(self, folder, database, *arguments):
        pairs = zip(arguments[::2], arguments[1::2], strict=True)
        of_http = [word for pair in pairs if pair[0] in _HTTP_FLAGS for word in pair]
        node = Path(folder) / "node"
        node.mkdir()
        for prepared in Path(folder).glob("simhealth.db"):
            prepared.rename(node / prepared.name)
        self.host = Host(node, database.uri, *arguments, rate=50)
        self.view = View(folder, database.uri, *of_http)
        self.database = database
        self.log = self.view.log
        self._shipped = None

    @property
    def server(self):
        return self.host.server

    @property
    def http(self):
        with contextlib.closing(sqlite3.connect(self.host.db)) as store:
            progress = store.execute("SELECT * FROM counters LEFT JOIN progress").fetchall()
        if self.host.process and progress != self._shipped:
            catch_up(self.host, self.database)
            self._shipped = progress
        return self.view.http

    def start(self):
        self.host.start()
        try:
            self.host.wait_until_shipped()
            self.view.start()
        except BaseException:
            self.host.kill()
            raise
        return self

    def stop(self):
        try:
            self.host.stop()
        finally:
            self.view.stop()

    def request(self, path, method="GET", headers=None):
        if method == "PUT" and path.endswith("/close"):
            return self.host.request(path, method, headers)
        return super().request(path, method, headers)
