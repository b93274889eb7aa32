"""The fleet's migrations, roles and passwords, as a shipping daemon meets them."""

import contextlib
import os
import socket
import subprocess

import pytest

from support.daemon import PATIENCE_S, ROOT, SIMHEALTHD, Daemon, wait_for
from support.ingest import opening, press
from support.postgres import PROGRAMS
from support.shipping import Host

STEPS = len(list((ROOT / "migrations/fleet").glob("*.sql")))


def test_many_daemons_migrate_at_once(tmp_path, database):
    """They all queue for the lock, which is held here until they have."""
    hosts = [Host(tmp_path / f"node{number}", database.uri) for number in range(5)]
    with contextlib.ExitStack() as stack:
        psql = [PROGRAMS / "psql", "-X", database.uri]
        with subprocess.Popen(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdin.write(b"SELECT pg_advisory_lock(1936289128);\n")
            holder.stdin.flush()
            holder.stdout.readline()
            for host in hosts:
                stack.enter_context(host)
            wait_for(lambda: len(database.rows("SELECT FROM pg_locks WHERE NOT granted")) >= 5)
            holder.communicate()
        for host in hosts:
            host.wait_until_shipped()
            assert "cannot ship" not in host.log.read_text()
    assert database.value("SELECT count(*) FROM migrations") == STEPS


def test_a_newer_schema_is_used_up_to_its_floor(tmp_path, database):
    host = Host(tmp_path / "a", database.uri)
    with host:
        host.wait_until_shipped()
    database.run(
        f"ALTER TABLE runs ADD later text; INSERT INTO migrations VALUES ({STEPS + 1}, {STEPS})"
    )
    with host:
        host.record(opening("r"), press(0, 20))
    assert database.value("SELECT count(*) FROM episodes") == 1
    database.run(f"UPDATE migrations SET floor = {STEPS + 1}")
    with host:
        assert "upgrade it" in host.wait_for_state("failing")["cause"]


def test_a_database_in_another_encoding_is_refused(tmp_path, postgres):
    database = postgres.create_database("TEMPLATE template0 ENCODING LATIN1")
    with Host(tmp_path / "a", database.uri) as host:
        assert "UTF8" in host.wait_for_state("failing")["cause"]


def test_a_password_comes_by_libpqs_means_and_is_never_shown(tmp_path, postgres, database):
    postgres.admin.run(
        "DROP ROLE IF EXISTS guarded;CREATE ROLE guarded LOGIN PASSWORD 'hunter2' IN ROLE simhealth"
    )
    uri = database.as_role("guarded").uri
    with Host(tmp_path / "a", uri.replace("@", ":hunter3@")) as host:
        assert "password authentication failed" in host.wait_for_state("failing")["cause"]
        assert "hunter" not in str(host.shipping) + host.log.read_text()
    with Daemon(tmp_path, "--ship", uri, env={**os.environ, "PGPASSWORD": "hunter2"}):
        pass
    assert database.value("SELECT name FROM hosts") == socket.gethostname()


def refusal(folder, postgres, arguments, **env):
    """What simhealthd says as it refuses to start."""
    ports = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"
    env = {**os.environ, "PGHOSTADDR": "127.0.0.1", "PGPORT": str(postgres.port), **env}
    done = subprocess.run(
        [SIMHEALTHD, *ports, *arguments],
        cwd=folder,
        env=env,
        capture_output=True,
        timeout=PATIENCE_S,
    )
    assert done.returncode == 2
    return done.stderr.decode()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--ship", "postgresql://me:hunter2@127.0.0.1/db?nonsense=1"],
        ["--ship", "postgresql://me:hunter2%zz@127.0.0.1/db"],
        ["--ship", "postgresql://me:hunter/2@127.0.0.1/db"],
        ["--ship", "postgresql://me:a@hunter2@127.0.0.1/db"],
        ["--ship", "postgres:/me:hunter2@127.0.0.1/db"],
        ["--ship", "host=127.0.0.1 password=a hunter2"],
        ["--ship", "postgresql://me:hunter2/db"],
        ["--ship", "postgresql://127.0.0.1/db&password=hunter2"],
        ["--ship", "dbname=db;Password=hunter2"],
        ["--ship", "dbname=postgresql://me:hunter2@127.0.0.1/db"],
        ["postgresql://me:hunter2@127.0.0.1/db"],
        ["--http", "postgresql://me:hunter2@127.0.0.1/db"],
        ["--ship-rate", "postgresql://127.0.0.1/db?password=hunter2"],
        ["--ship-name", "hunter 2"],
    ],
)
def test_a_bad_setting_is_refused_without_its_password(tmp_path, postgres, arguments):
    assert "hunter" not in refusal(tmp_path, postgres, arguments)
    assert not list(tmp_path.iterdir())


def test_libpq_is_needed_only_for_a_fleet(tmp_path, postgres):
    (tmp_path / "libpq.so.5").write_text("not a library")
    env = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    with Daemon(tmp_path, env=env) as daemon:
        assert "shipping" not in daemon.get("/healthz")
    said = refusal(
        tmp_path, postgres, ["--ship", postgres.admin.uri], LD_LIBRARY_PATH=str(tmp_path)
    )
    assert "install the package libpq5" in said
