"""Starting, refusing to start, logging and stopping."""

import fcntl
import gzip
import os
import re
import signal
import socket
import sqlite3
import subprocess
from pathlib import Path

import pytest

from support.daemon import PATIENCE_S, ROOT, SIMHEALTHD, Connection, Daemon, wait_for
from support.ingest import HEALTH, opening, press, refusal

FREE_PORTS = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")


def simhealthd(folder, *arguments, **options):
    return subprocess.run(
        [SIMHEALTHD, *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        **options,
    )


def only_error(result, status):
    assert result.returncode == status, result.stderr
    (line,) = result.stderr.splitlines()
    assert re.match(r"\S+Z error ", line)
    return line


def test_version(tmp_path):
    assert re.fullmatch(r"simhealthd \d+\.\d+\.\d+\n", simhealthd(tmp_path, "--version").stdout)


@pytest.mark.parametrize(
    "page", ["docs/operating/operations.md", "src/daemon/simhealthd.8", "deploy/simhealthd.conf"]
)
def test_every_setting_in_the_help_is_documented(tmp_path, page):
    flags = set(re.findall(r"^  --(\S+)", simhealthd(tmp_path, "--help").stdout, re.MULTILINE))
    assert {"db", "listen", "http", "tokens", "config"} < flags
    text = (ROOT / page).read_text().replace("\\-", "-")
    assert [flag for flag in flags - {"config", "help", "version"} if flag not in text] == []


def test_creates_its_database_in_the_working_folder(tmp_path):
    with subprocess.Popen(
        [SIMHEALTHD, *FREE_PORTS], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        assert any("listening" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
    assert [file.name for file in tmp_path.glob("*.db")] == ["simhealth.db"]
    assert not list(tmp_path.glob("*-wal"))


def test_a_bad_flag(tmp_path):
    assert '"--bogus"' in only_error(simhealthd(tmp_path, "--bogus"), 2)


@pytest.mark.asan
@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_a_port_in_use(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        line = only_error(simhealthd(tmp_path, *FREE_PORTS, flag, address), 1)
    assert f"{address} ({flag}): Address already in use" in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.asan
@pytest.mark.parametrize("db", ["missing/runs.db", "."])
def test_a_database_that_cannot_be_made(tmp_path, db):
    assert db in only_error(simhealthd(tmp_path, *FREE_PORTS, "--db", db), 1)


def test_a_read_only_database(tmp_path):
    with Daemon(tmp_path) as daemon:
        daemon.record({}, press(0, 3))
    daemon.db.chmod(0o444)
    before = daemon.db.read_bytes()
    # Root may write to any file, unless it gives that up.
    limited = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*limited, SIMHEALTHD, *FREE_PORTS, "--db", daemon.db]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert str(daemon.db) in only_error(result, 1)
    assert daemon.db.read_bytes() == before


def test_a_second_daemon_on_the_same_file(daemon, tmp_path):
    assert str(daemon.db) in only_error(simhealthd(tmp_path, *FREE_PORTS, "--db", daemon.db), 1)
    assert daemon.get(f"/v1/runs/{daemon.record({}, press(0, 3))}")["frames"] == 3


def test_a_foreign_file_is_left_alone(tmp_path):
    path = tmp_path / "recipes.db"
    with sqlite3.connect(path) as database:
        database.execute("CREATE TABLE recipes (name)")
    database.close()
    before = path.read_bytes()
    assert "recipes.db" in only_error(simhealthd(tmp_path, *FREE_PORTS, "--db", path), 1)
    assert path.read_bytes() == before


@pytest.mark.tsan
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_stores_what_was_accepted_and_tells_the_sender(daemon, number):
    with daemon.connect() as connection:
        connection.ask(opening("r"))
        connection.send(*press(0, 5))
        assert connection.ask(HEALTH)["frames"] == 5
        daemon.process.send_signal(number)
        error = refusal(connection)
        assert (error["code"], error["seq"], error["retryable"]) == ("shutting_down", 5, True)
        assert daemon.process.wait(PATIENCE_S) == 0, daemon.log.read_text()
    run = daemon.start().get("/v1/runs/r")
    assert (run["state"], run["frames"]) == ("disconnected", 5)


@pytest.mark.tsan
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_during_an_upgrade_does_not_wait_for_its_end(tmp_path: Path, number: int) -> None:
    path = tmp_path / "simhealth.db"
    path.write_bytes(gzip.decompress((ROOT / "tests/api/samples/0.1.0/store.db.gz").read_bytes()))
    with sqlite3.connect(path) as database:
        while database.execute("SELECT count(*) FROM episodes").fetchone()[0] < 40_000:
            database.execute(
                "INSERT INTO episodes SELECT id + (SELECT max(id) FROM episodes), run, world,"
                " episode, seen_flags, ended_us, ended_by, last_event, state FROM episodes"
            )
    database.close()
    with subprocess.Popen(
        [SIMHEALTHD, *FREE_PORTS], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        next(line for line in process.stderr if "episodes converted" in line or "listening" in line)
        process.send_signal(number)
        rest = process.stderr.read()
    assert process.returncode == 0
    assert f"stopped while starting signal={signal.Signals(number).name}" in rest
    assert "upgrading the store: all" not in rest


def test_a_senders_text_cannot_break_a_log_line(daemon):
    with daemon.connect() as connection:
        connection.send(opening("r", policy={"a\nb\x1b[2J": 1}))
        refusal(connection)
    log = daemon.log.read_text()
    assert "code=bad_policy" in log
    assert "\x1b" not in log
    assert all(re.match(r"\d{4}-\S+Z (info|warning) ", line) for line in log.splitlines())


def test_a_log_that_nobody_reads_does_not_stop_the_daemon(tmp_path):
    with subprocess.Popen(
        [SIMHEALTHD, *FREE_PORTS], cwd=tmp_path, stderr=subprocess.PIPE, bufsize=0
    ) as process:
        try:
            server = re.search(r"ingest=(\S+)", process.stderr.readline().decode())[1]
            fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
            for _ in range(45):
                with Connection(server) as connection:
                    assert connection.ask(opening("!" * 128))["code"] == "bad_field"
            process.stderr.read(4096)
        finally:
            process.terminate()
        assert re.search(rb"after \d+ skipped lines", process.stderr.read())


def test_threads_have_names(daemon):
    daemon.record({}, [])

    def names():
        tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
        return {(task / "comm").read_text().strip() for task in tasks}

    wait_for(lambda: names() >= {"simhealthd", "reader", "writer"}, "named threads")
