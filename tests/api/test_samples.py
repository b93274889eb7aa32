"""Every release's databases and recordings must give the same answers in every later one.

A folder in samples/ never changes once it is released. For a new release, put recordings into a
new folder, with any HTTP requests that follow them in requests.txt, and run
`PYTHONPATH=tests python tests/api/test_samples.py FOLDER`.
"""

import gzip
import hashlib
import json
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.cli import Cli
from support.contract import CheckedDaemon
from support.fleet_view import View, catch_up
from support.ingest import press
from support.postgres import PROGRAMS, Cluster
from support.shipping import Host, assert_reads_the_same

pytestmark = pytest.mark.asan
SAMPLES = sorted((Path(__file__).parent / "samples").iterdir())
WITH_FLEET = [sample for sample in SAMPLES if (sample / "fleet.sql.gz").exists()]
WITH_REPLAY = [sample for sample in SAMPLES if (sample / "press.bin").exists()]
WORDING = {"problem", "advice", "summary"}
WALL_TIMES = {
    "at",
    "opened_at",
    "active_at",
    "closed_at",
    "ended_at",
    "first_seen_at",
    "last_seen_at",
}
OF_ONE_STORE = {"group", "host", "full_id"}


def send_recordings(daemon, sample):
    for path in sorted([*sample.glob("*.jsonl"), *sample.glob("*.bin")]):
        with daemon.connect() as connection:
            connection.socket.sendall(path.read_bytes())
            connection.socket.shutdown(socket.SHUT_WR)
            assert b'"error"' not in connection.replies.read(), path
        # A run without a close is stored as disconnected a moment after its connection ends.
        daemon.stop()
        daemon.start()
    for requests in sample.glob("requests.txt"):
        for method, path in map(str.split, requests.read_text().splitlines()):
            assert daemon.request(path, method)[0] == 200, path


def unpack_store(sample, folder):
    (folder / "simhealth.db").write_bytes(gzip.decompress((sample / "store.db.gz").read_bytes()))


def answer(daemon, path):
    if "/attachment?" in path:
        return hashlib.sha256(daemon.request(path)[2]).hexdigest()
    return daemon.get(path)


def assert_holds(actual, expected, ignored, where):
    """Later releases may add fields to an object, and nothing else."""
    if isinstance(expected, dict):
        for key in expected.keys() - ignored:
            assert_holds(actual[key], expected[key], ignored, f"{where} {key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), where
        for index, item in enumerate(expected):
            assert_holds(actual[index], item, ignored, f"{where} {index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-12, abs=0), where
    else:
        assert actual == expected, where


def assert_answers(daemon, answers, ignored):
    for path, expected in json.loads(answers.read_text()).items():
        assert_holds(answer(daemon, path), expected, ignored, path)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_the_database_opens_and_its_unfinished_run_goes_on(tmp_path, sample):
    unpack_store(sample, tmp_path)
    with CheckedDaemon(tmp_path) as daemon:
        assert_answers(daemon, sample / "answers.json", WORDING)
        daemon.record({"run": "unfinished", "resume": True}, press(6, 12))
        assert daemon.get("/v1/runs/unfinished/worlds/0")["failure"]["t_s"] == 0.1


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_the_recordings_give_the_same_history(daemon, sample):
    send_recordings(daemon, sample)
    assert_answers(daemon, sample / "answers.json", WORDING | WALL_TIMES | OF_ONE_STORE)


@pytest.mark.parametrize("sample", WITH_REPLAY, ids=lambda sample: sample.name)
def test_the_stored_failure_replays(tmp_path, sample):
    unpack_store(sample, tmp_path)
    with CheckedDaemon(tmp_path) as daemon:
        assert "PEN_FAIL recurred" in Cli(tmp_path, daemon.env)("replay", "press").stdout


@pytest.mark.parametrize("sample", WITH_FLEET, ids=lambda sample: sample.name)
def test_the_fleet_opens_and_its_host_goes_on_shipping(tmp_path, database, sample):
    database.run(gzip.decompress((sample / "fleet.sql.gz").read_bytes()).decode())
    node = tmp_path / "node"
    node.mkdir()
    unpack_store(sample, node)
    with View(tmp_path, database.uri) as view:
        assert_answers(view, sample / "fleet_answers.json", WORDING)
        with Host(node, database.uri) as host:
            host.record({"run": "unfinished", "resume": True}, press(6, 12))
            catch_up(host, database)
            assert assert_reads_the_same(view, host, "unfinished")[""]["state"] == "closed"


def paths_to_keep(daemon):
    yield from ("/v1/runs", "/v1/runs?flag=PEN_FAIL", "/v1/tags", "/v1/events")
    for metric in ("lean_ratio", "wall_penetration_m", "penetration_m", "invalid_share"):
        yield f"/v1/compare?metric={metric}&rows=name"
    yield "/v1/causes"
    for group in daemon.get("/v1/groups")["groups"]:
        if group["name"]:
            yield from (f"/v1/groups/{group['name']}/{part}" for part in ("outcomes", "trend"))
    for run in daemon.get("/v1/runs")["runs"]:
        root = f"/v1/runs/{run['id']}"
        yield root
        yield from (f"{root}/{part}" for part in ("worlds", "grid", "episodes", "pairs", "trend"))
        yield f"/v1/events?run={run['id']}&order=newest&limit=2"
        for episode in daemon.get(f"{root}/episodes?worst_status=INVALID")["episodes"]:
            path = f"{root}/worlds/{episode['world']}/{{}}?episode={episode['episode']}"
            yield from map(path.format, ("timeline", "incident"))
            yield from (a["url"] for a in daemon.get(path.format("incident"))["attachments"])


def save_answers(daemon, file):
    lines = [
        f"{json.dumps(path)}: {json.dumps(answer(daemon, path), ensure_ascii=False)}"
        for path in paths_to_keep(daemon)
    ]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def make_sample(sample):
    with tempfile.TemporaryDirectory() as scratch, Cluster() as cluster:
        node = Path(scratch) / "node"
        node.mkdir()
        with CheckedDaemon(node) as daemon:
            send_recordings(daemon, sample)
            save_answers(daemon, sample / "answers.json")
        database = cluster.create_database()
        with Host(node, database.uri) as host:
            catch_up(host, database)
        with View(scratch, database.uri) as view:
            save_answers(view, sample / "fleet_answers.json")
        dump = subprocess.check_output([PROGRAMS / "pg_dump", "--no-owner", database.uri])
        # An older psql does not know these commands.
        dump = re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)
        (sample / "fleet.sql.gz").write_bytes(gzip.compress(dump, mtime=0))
        (sample / "store.db.gz").write_bytes(gzip.compress(daemon.db.read_bytes(), mtime=0))


if __name__ == "__main__":
    make_sample(Path(sys.argv[1]))
