"""Delete, backup and restore, attachments, retention and metrics, through the daemon."""

import random
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import binary
from support.contract import CheckedDaemon
from support.daemon import ROOT, frame, wait_for
from support.fleet_view import only_sqlite
from support.ingest import RESET, history, metric, press, wait_for_state

DIVERGED = frame(0, faults=[{"flag": "DIVERGED"}])


@pytest.mark.tsan
def test_delete(daemon):
    for run in ("first", "second"):
        daemon.record({"run": run, "name": "press", "tags": {run: "x"}}, press(0, 12))
    kept = history(daemon, "first")
    assert daemon.request("/v1/runs/press", "DELETE")[2] == b'{"deleted":"second"}\n'
    assert daemon.error("/v1/runs/second", "DELETE")[0] == 404
    assert history(daemon, "press") == kept
    *others, last = daemon.get("/v1/events")["events"]
    assert {event["run"] for event in others} == {"first"}
    assert (last["type"], last["run"], last["by"]) == ("run_deleted", "second", "127.0.0.1")
    assert [tag["key"] for tag in daemon.get("/v1/tags")["tags"]] == ["first"]


@pytest.mark.tsan
@only_sqlite
def test_a_backup_restores_and_its_live_run_resumes(daemon, tmp_path):
    daemon.record({"run": "closed"}, press(0, 12))
    with daemon.connect() as sender:
        sender.ask({"type": "open", "run": "live"})
        sender.send(*press(0, 6))
        sender.ask({"type": "sync"})
        assert daemon.error("/v1/runs/live", "DELETE")[:2] == (409, "run_connected")
        status, _, copy = daemon.request("/v1/backup")
    assert status == 200
    assert not list(tmp_path.glob("*copy*"))
    (tmp_path / "restored").mkdir()
    (tmp_path / "restored/simhealth.db").write_bytes(copy)
    with CheckedDaemon(tmp_path / "restored") as restored:
        assert restored.get("/v1/runs/live")["state"] == "disconnected"
        restored.record({"run": "live", "resume": True}, press(6, 12))
        assert history(restored, "closed") == history(daemon, "closed") == history(restored, "live")


@pytest.mark.tsan
@only_sqlite
def test_reads_deletes_and_backups_beside_ingest(daemon):
    def work(number):
        run = daemon.record({"run": f"r{number}"}, [*press(0, 12), RESET] * 5)
        assert daemon.get(f"/v1/runs/{run}/pairs")["pairs"][0]["failed_episodes"] == 5
        assert daemon.request("/v1/backup")[0] in (200, 503)
        assert daemon.request(f"/v1/runs/{run}", "DELETE")[0] == 200
        daemon.get("/v1/events?limit=5")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(24)))
    assert daemon.get("/v1/runs")["runs"] == []
    assert [event["type"] for event in daemon.get("/v1/events")["events"]] == ["run_deleted"] * 24


@pytest.mark.asan
def test_an_attachment_of_many_pieces_downloads_whole(daemon):
    content = random.Random(1).randbytes(700_001)
    with daemon.connect() as sender:
        sender.send(binary.PREAMBLE, *map(binary.encode, [{"type": "open", "run": "r"}, DIVERGED]))
        for start in range(0, len(content), 300_000):
            head = struct.pack("<IQQQQ", 0, 0, 1, len(content), start) + binary.sized("板 &")
            sender.send(binary.message(5, head + content[start : start + 300_000]))
        sender.send(binary.encode({"type": "close"}))
        wait_for_state(daemon, "r", "closed")
    (attachment,) = daemon.get("/v1/runs/r/worlds/0/incident")["attachments"]
    assert daemon.request(attachment["url"])[2] == content


def test_a_pruned_episode_is_said_to_be_so(tmp_path):
    with CheckedDaemon(tmp_path, "--max-store", "1KiB") as daemon:
        warned = [*press(0, 3), RESET]
        daemon.record({"run": "r"}, [*warned * 3, *press(0, 12), RESET, *press(0, 3)])
        wait_for(lambda: metric(daemon, "pruned_episodes_total") == 2)
        assert [e["episode"] for e in daemon.get("/v1/runs/r/episodes")["episodes"]] == [0, 3, 4]
        message = daemon.error("/v1/runs/r/worlds/0?episode=1")[2]
        assert "pruned: 3 of 5 ended episodes are kept" in message
        assert "max-store" in message
        assert daemon.get("/v1/runs/r/pairs")["pairs"][0]["episodes"] == 5


@pytest.mark.asan
@only_sqlite
def test_metrics_are_the_documented_few_whatever_the_runs(daemon):
    def read():
        text = daemon.request("/metrics")[2].decode()
        return {k: float(v) for k, v in re.findall(r"^simhealth_(\S+) (\S+)$", text, re.MULTILINE)}

    before = read()
    daemon.record({"name": 'a"b', "tags": {"板": "x"}}, press(0, 12))
    with daemon.connect() as sender:
        sender.ask({"type": "open", "worlds": 3})
        sender.send(*press(0, 2))
        sender.ask({"type": "sync"})
        after = read()
    assert after.keys() == before.keys()
    documented = re.findall(
        r"`simhealth_(?!fleet_|ship_)(\w+)", (ROOT / "docs/http.md").read_text()
    )
    assert {series.split("{")[0] for series in after} == set(documented)
    expected = {
        'runs{state="closed"}': 1,
        'runs{state="live"}': 1,
        'worlds{status="UNKNOWN"}': 2,
        'worlds{status="DEGRADED"}': 1,
        'worlds{status="INVALID"}': 0,
        'episodes_total{status="INVALID"}': 1,
        'flags_total{flag="PEN_WARN"}': 2,
        'flags_total{flag="PEN_FAIL"}': 1,
        "store_failing": 0,
    }
    assert {series: after[series] for series in expected} == expected
