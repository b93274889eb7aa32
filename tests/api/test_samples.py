"""Every release's database and recordings must give the same answers in every later one.

A folder in samples/ never changes once it is released. For a new release, put recordings into a
new folder and run `PYTHONPATH=tests python tests/api/test_samples.py FOLDER`.
"""

import gzip
import hashlib
import json
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from support.contract import CheckedDaemon
from support.ingest import press

pytestmark = pytest.mark.asan
SAMPLES = sorted((Path(__file__).parent / "samples").iterdir())
WORDING = {"problem", "advice"}
WALL_TIMES = {"at", "opened_at", "active_at", "closed_at", "ended_at"}


def send_recordings(daemon, sample):
    for path in sorted([*sample.glob("*.jsonl"), *sample.glob("*.bin")]):
        with daemon.connect() as connection:
            connection.socket.sendall(path.read_bytes())
            connection.socket.shutdown(socket.SHUT_WR)
            assert b'"error"' not in connection.replies.read(), path
        # A run without a close is stored as disconnected a moment after its connection ends.
        daemon.stop()
        daemon.start()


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


def assert_answers(daemon, sample, ignored):
    for path, expected in json.loads((sample / "answers.json").read_text()).items():
        assert_holds(answer(daemon, path), expected, ignored, path)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_the_database_opens_and_its_unfinished_run_goes_on(tmp_path, sample):
    (tmp_path / "simhealth.db").write_bytes(gzip.decompress((sample / "store.db.gz").read_bytes()))
    with CheckedDaemon(tmp_path) as daemon:
        assert_answers(daemon, sample, WORDING)
        daemon.record({"run": "unfinished", "resume": True}, press(6, 12))
        assert daemon.get("/v1/runs/unfinished/worlds/0")["failure"]["t_s"] == 0.1


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_the_recordings_give_the_same_history(daemon, sample):
    send_recordings(daemon, sample)
    assert_answers(daemon, sample, WORDING | WALL_TIMES)


def paths_to_keep(daemon):
    yield from ("/v1/runs", "/v1/runs?flag=PEN_FAIL", "/v1/tags", "/v1/events")
    for metric in ("lean_ratio", "wall_penetration_m", "penetration_m", "invalid_share"):
        yield f"/v1/compare?metric={metric}&rows=name"
    for run in daemon.get("/v1/runs")["runs"]:
        root = f"/v1/runs/{run['id']}"
        yield from (f"{root}/{part}" for part in ("worlds", "grid", "episodes", "pairs", "trend"))
        yield f"/v1/events?run={run['id']}&order=newest&limit=2"
        for episode in daemon.get(f"{root}/episodes?worst_status=INVALID")["episodes"]:
            path = f"{root}/worlds/{episode['world']}/{{}}?episode={episode['episode']}"
            yield from map(path.format, ("timeline", "incident"))
            yield from (a["url"] for a in daemon.get(path.format("incident"))["attachments"])


def make_sample(sample):
    with tempfile.TemporaryDirectory() as folder:
        with CheckedDaemon(folder) as daemon:
            send_recordings(daemon, sample)
            lines = [
                f"{json.dumps(path)}: {json.dumps(answer(daemon, path), ensure_ascii=False)}"
                for path in paths_to_keep(daemon)
            ]
        (sample / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        (sample / "store.db.gz").write_bytes(gzip.compress(daemon.db.read_bytes(), mtime=0))


if __name__ == "__main__":
    make_sample(Path(sys.argv[1]))
