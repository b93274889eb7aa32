"""A real PostgreSQL in a scratch folder, on loopback, made with Debian's programs."""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support.daemon import PATIENCE_S, wait_for

_INSTALLED = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
PROGRAMS = _INSTALLED[-1] if _INSTALLED else Path("/usr/lib/postgresql/VERSION/bin")
# PostgreSQL refuses to run as root.
_ACCOUNT = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
OWNER = "simhealth"
"""Owns each database, and is no superuser."""


class Cluster:
    """Every role but `guarded` connects without a password. `settings` are the server's."""

    def __init__(self, **settings):
        # Not under pytest's folder, which only its own user may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="simhealth-postgres-"))
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.process = None
        self._numbers = itertools.count()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "dynamic_shared_memory_type": "mmap",
            "fsync": "off",
            **settings,
        }
        if _ACCOUNT:
            os.chown(self.folder, _ACCOUNT["user"], _ACCOUNT["group"])
        initdb = [PROGRAMS / "initdb", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [*initdb, self.data], check=True, capture_output=True, cwd=self.folder, **_ACCOUNT
        )
        (self.data / "pg_hba.conf").write_text(
            "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        )

    def start(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        command = [PROGRAMS / "postgres", "-D", self.data, "-p", str(self.port), *settings]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, cwd=self.folder, **_ACCOUNT)

        def ready():
            assert self.process.poll() is None, self.log.read_text()
            return "ready" in self._status()

        wait_for(ready, "PostgreSQL to start")
        return self

    def _status(self):
        with contextlib.suppress(FileNotFoundError):
            lines = (self.data / "postmaster.pid").read_text().splitlines()
            if len(lines) > 7 and int(lines[0]) == self.process.pid:
                return lines[7]
        return ""

    def pids(self):
        """The server's process, and its children."""
        pid = self.process.pid
        return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(PATIENCE_S)
            self.process = None

    def kill(self):
        """Kills all of its processes at once, so that the next start recovers from the log."""
        self.process.send_signal(signal.SIGSTOP)
        pids = self.pids()
        for pid in reversed(pids):
            os.kill(pid, signal.SIGKILL)
        self.process.wait()
        self.process = None
        wait_for(lambda: all(map(_has_ended, pids)), "PostgreSQL to die")

    def __enter__(self):
        self.start()
        self.admin.run(f"CREATE ROLE {OWNER} LOGIN")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def admin(self):
        return Database(self, "postgres", "postgres")

    def create_database(self, options=""):
        """A new one that OWNER owns. `options` are those of CREATE DATABASE."""
        name = f"fleet{next(self._numbers)}"
        self.admin.run(f"CREATE DATABASE {name} OWNER {OWNER} {options}")
        return Database(self, name)


def _has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class Database:
    """One database, as one role. Its statements find the fleet's tables without a schema's name."""

    def __init__(self, cluster, name, role=OWNER):
        self.cluster = cluster
        self.name = name
        self.role = role

    @property
    def uri(self):
        return f"postgresql://{self.role}@127.0.0.1:{self.cluster.port}/{self.name}"

    def as_role(self, role):
        return Database(self.cluster, self.name, role)

    def run(self, sql):
        """Runs any statements, and returns what psql prints of their rows."""
        done = subprocess.run(
            [PROGRAMS / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.uri],
            input=sql,
            capture_output=True,
            text=True,
            env={"PGOPTIONS": "-c search_path=simhealth_data", "PGCLIENTENCODING": "UTF8"},
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def rows(self, query):
        """Each row as a dict."""
        return json.loads(self.run(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"))

    def value(self, query):
        """The first column of the only row."""
        (row,) = self.rows(query)
        return next(iter(row.values()))
