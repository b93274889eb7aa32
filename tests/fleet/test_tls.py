"""A PostgreSQL that takes only TLS and a password, with a certificate from a scratch CA."""

import os
import subprocess

import pytest

from support.daemon import Daemon, frame, wait_for
from support.fleet_view import View
from support.history import logged
from support.postgres import Cluster

PASSWORD = "hunter2"


def make_certificate(folder, name, *signing):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    command = ["openssl", "req", "-x509", "-subj", f"/CN={name}", *key, *files, *signing]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def guarded():
    cluster = Cluster(ssl="on")
    for authority in ("ca", "stranger"):
        make_certificate(cluster.data, authority)
    signing = "-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:db.test"
    make_certificate(cluster.data, "server", *signing)
    owner = cluster.data.stat()
    os.chown(cluster.data / "server.key", owner.st_uid, owner.st_gid)
    (cluster.data / "pg_hba.conf").write_text(
        "hostssl all guarded 127.0.0.1/32 scram-sha-256\n"
        "host all postgres,simhealth 127.0.0.1/32 trust\n"
    )
    with cluster:
        cluster.admin.run(f"CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}' IN ROLE simhealth")
        yield cluster.create_database()


def uri_of(database, host="db.test", authority="ca"):
    """`hostaddr` is where it connects, and the host's name is what the certificate must have."""
    cluster = database.cluster
    checks = f"hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={cluster.data}/{authority}.crt"
    return f"postgresql://guarded@{host}:{cluster.port}/{database.name}?{checks}"


def assert_hides_password(daemon):
    answers = [daemon.request(path)[2].decode() for path in ("/healthz", "/metrics", "/v1/runs")]
    assert "hunter" not in daemon.log.read_text() + "".join(answers)


def test_a_host_and_a_view_connect_with_a_password_file_or_variable(guarded, tmp_path):
    file = tmp_path / "pgpass"
    file.touch(0o600)
    file.write_text(f"db.test:*:*:guarded:{PASSWORD}\n")
    uri = uri_of(guarded)
    with (
        Daemon(tmp_path, "--ship", uri, env={**os.environ, "PGPASSFILE": str(file)}) as host,
        View(tmp_path, uri, "--max-age", "9d", env={**os.environ, "PGPASSWORD": PASSWORD}) as view,
    ):
        host.record({"run": "r"}, [frame(0)])
        wait_for(lambda: view.request("/v1/runs/r")[0] == 200, "the run to arrive")
        logged(view, "limits are now")
        assert_hides_password(host)
        assert_hides_password(view)


@pytest.mark.parametrize(
    ("changes", "password", "cause"),
    [
        ({"authority": "stranger"}, PASSWORD, "certificate verify failed"),
        ({"host": "other.test"}, PASSWORD, "does not match host name"),
        ({}, "hunter3", "password authentication failed"),
    ],
)
def test_a_refusal_names_its_cause_but_no_password(guarded, tmp_path, changes, password, cause):
    uri = uri_of(guarded, **changes).replace("@", f":{password}@")
    with Daemon(tmp_path, "--ship", uri) as host, View(tmp_path, uri) as view:
        for daemon in (host, view):
            logged(daemon, cause)
            assert_hides_password(daemon)
