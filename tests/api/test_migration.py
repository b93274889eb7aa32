"""Upgrading a 0.1.0 store with the real daemon, and the columns that say why episodes failed."""

import contextlib
import gzip
import re
import resource
import sqlite3
import subprocess
from pathlib import Path
from typing import Any

import pytest

from support.contract import CheckedDaemon
from support.daemon import ROOT, SIMHEALTHD, Daemon, frame, wait_for
from support.ingest import RESET, press

SAMPLE = Path(__file__).parent / "samples/0.1.0/store.db.gz"
COPIES = 40_000
OLD_COLUMNS = "id, run, world, episode, seen_flags, ended_us, ended_by, last_event, state"
STATUSES = {"OK": 1, "DEGRADED": 2, "INVALID": 3}
FLAGS = {"PEN_FAIL": 1, "TUNNEL": 4, "DIVERGED": 5, "FIT_FAIL": 9}


def sql(path: Path, statement: str) -> list[tuple[Any, ...]]:
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def old(tmp_path: Path) -> Path:
    path = tmp_path / "simhealth.db"
    path.write_bytes(gzip.decompress(SAMPLE.read_bytes()))
    return path


@pytest.fixture
def large(old: Path) -> Path:
    """The sample's episodes over and over, so that converting them takes many batches."""
    [(count,)] = sql(old, "SELECT max(id) FROM episodes")
    sql(
        old,
        f"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {COPIES // count})"
        f" INSERT INTO episodes SELECT i * {count} + {OLD_COLUMNS} FROM n, episodes",
    )
    return old


def command(path: Path) -> list[str | Path]:
    return [SIMHEALTHD, "--db", path, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]


def assert_upgrades_whole(path: Path, episodes: list[tuple[Any, ...]]) -> None:
    with Daemon(path.parent):
        pass
    assert sql(path, f"SELECT {OLD_COLUMNS} FROM episodes") == episodes
    outcomes = "SELECT DISTINCT state, status, peak_depth_m, failure_flag, failure_a, failure_b"
    assert len(sql(path, f"{outcomes} FROM episodes")) == len({row[-1] for row in episodes})
    assert sql(path, "SELECT name FROM sqlite_schema WHERE tbl_name = 'episodes_0001'") == []
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.asan
def test_the_columns_of_old_and_new_episodes_agree_with_their_worlds(old: Path) -> None:
    with CheckedDaemon(old.parent) as daemon:
        diverged = frame(0, faults=[{"flag": "DIVERGED"}])
        messages = [frame(0), RESET, *press(0, 3), RESET, *[*press(0, 12), RESET] * 9, diverged]
        daemon.record({"run": "new"}, messages)
        runs = [run["id"] for run in daemon.get("/v1/runs")["runs"]]
        episodes = [e for run in runs for e in daemon.get(f"/v1/runs/{run}/episodes")["episodes"]]
    rows = sql(
        old,
        "SELECT id, status, peak_depth_m, failure_flag, a.name, b.name FROM episodes e"
        " LEFT JOIN parts a ON (a.run, a.number) = (e.run, failure_a)"
        " LEFT JOIN parts b ON (b.run, b.number) = (e.run, failure_b)",
    )
    expected = []
    for episode in episodes:
        failure = episode["failure"] or {}
        outcome = STATUSES[episode["worst_status"]], episode["peak_penetration_m"]
        cause = FLAGS.get(failure.get("flag", "")), failure.get("a"), failure.get("b")
        expected.append((episode["id"], *outcome, *cause))
    assert sorted(rows) == sorted(expected)

    [causes] = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/storage.md").read_text(), re.DOTALL)
    failed = [row[3:] for row in expected if row[1] == STATUSES["INVALID"]]
    counted = sql(old, causes)
    assert {row[:4] for row in counted} == {(*cause, failed.count(cause)) for cause in failed}
    assert len(counted) > 2


def test_a_backup_keeps_the_identity(old: Path) -> None:
    copy = old.with_name("copy.db")
    with Daemon(old.parent) as daemon:
        copy.write_bytes(daemon.request("/v1/backup")[2])
    [identity] = sql(old, "SELECT id FROM identity")
    assert sql(copy, "SELECT id FROM identity") == [identity]


def test_it_goes_on_after_each_kill_and_its_log_stays_short(large: Path) -> None:
    episodes = sql(large, "SELECT * FROM episodes")
    left = len(episodes)
    for _ in range(3):
        with subprocess.Popen(command(large), stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            progress = (re.search(r"upgrading.* (\d+) of (\d+) ", line) for line in process.stderr)
            report = next(match for match in progress if match and match[1] != "0")
            process.kill()
        assert int(report[2]) == left
        assert Path(f"{large}-wal").stat().st_size < 16 << 20
        # 0.1.0 refuses any version but its own.
        assert sql(large, "PRAGMA user_version") == [(2,)]
        [(left,)] = sql(large, "SELECT count(*) FROM episodes_0001")
        assert 0 < left < int(report[2])
    assert_upgrades_whole(large, episodes)


def test_without_room_it_says_so_and_loses_nothing(large: Path) -> None:
    episodes = sql(large, "SELECT * FROM episodes")
    for limit in (1 << 20, 12 << 20):
        result = subprocess.run(
            command(large),
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit,) * 2),
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert result.returncode == 1
        assert "cannot upgrade it (nothing is lost" in result.stderr
    assert_upgrades_whole(large, episodes)


@pytest.mark.asan
def test_a_state_that_cannot_be_read_keeps_its_row_and_status(old: Path) -> None:
    [(damaged,)] = sql(old, "SELECT min(id) FROM episodes WHERE seen_flags & 2")
    sql(old, f"UPDATE episodes SET state = x'ff00' WHERE id = {damaged}")
    with Daemon(old.parent) as daemon:
        wait_for(lambda: "1 of them with a state that cannot be read" in daemon.log.read_text())
    columns = "status, peak_depth_m, failure_flag, state"
    kept = (STATUSES["INVALID"], None, None, b"\xff\x00")
    assert sql(old, f"SELECT {columns} FROM episodes WHERE id = {damaged}") == [kept]
