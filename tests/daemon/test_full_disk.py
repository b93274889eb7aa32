"""A real small volume, filled by the store itself or by another program."""

import gzip
import itertools
import json
import random
import shutil

import pytest

from support.cli import Cli
from support.daemon import ROOT, Daemon, wait_for
from support.damage import attachment, episodes, fill_disk, healthz, send_binary, sql, volume
from support.ingest import deliver, metric, opening, press, wait_for_state


@pytest.fixture
def daemon(tmp_path):
    """Its store is on 16 MiB, and its log is not."""
    with volume(tmp_path / "volume", 16) as folder:
        running = Daemon(tmp_path)
        running.db = folder / "simhealth.db"
        with running:
            yield running


def fill_store(daemon):
    """With runs of half a megabyte. Gives their ids, the last of which is not stored whole."""
    chance = random.Random(1)
    for number in itertools.count():
        first = opening(f"r{number}", resume=True)
        send_binary(daemon, first)
        reply = send_binary(daemon, first, attachment(chance.randbytes(1 << 19)))
        if reply["type"] == "error":
            assert reply["code"] == "store_unavailable"
            assert "disk is full" in healthz(daemon)[1]["error"]["message"]
            return [f"r{each}" for each in range(number + 1)]
        daemon.record(first, press(0, 2))
    raise AssertionError


def delete(daemon, run):
    status, _, body = daemon.request(f"/v1/runs/{run}", "DELETE")
    assert status == 200, body


def expect_recovery(daemon):
    wait_for(lambda: healthz(daemon)[0] == 200, "the daemon to recover")
    wait_for(lambda: sql(daemon.db, "SELECT count(*) FROM runs WHERE id IS NULL") == [(0,)])
    deliver(daemon, opening("afterwards"), list(episodes(random.Random(1), 1, 100)))
    assert Cli(daemon.log.parent, daemon.env).json("verify", daemon.db)["sound"]


def end(daemon, how):
    process, daemon.process = daemon.process, None
    getattr(process, how)()
    process.wait()


def test_a_delete_frees_a_disk_that_the_store_filled(daemon):
    runs = fill_store(daemon)
    assert len(runs) >= 20
    fill_disk(daemon.db.parent)
    delete(daemon, runs[0])
    delete(daemon, runs[1])
    expect_recovery(daemon)
    assert daemon.get(f"/v1/runs/{runs[-1]}")["seq"] == 1


def test_the_run_that_waits_for_room_can_itself_be_deleted(daemon):
    runs = fill_store(daemon)
    delete(daemon, runs[-1])
    wait_for(lambda: healthz(daemon)[0] == 200, "the daemon to recover")
    assert daemon.request(f"/v1/runs/{runs[-1]}")[0] == 404


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_restart_with_a_smaller_limit_frees_it(daemon, how):
    fill_store(daemon)
    end(daemon, how)
    fill_disk(daemon.db.parent)
    daemon.arguments = ("--max-store", "4MiB")
    daemon.start()
    wait_for(lambda: metric(daemon, "store_bytes") < 4.5 * 2**20, "pruning")
    expect_recovery(daemon)


@pytest.mark.parametrize("restarts", [False, True])
def test_another_program_cannot_take_the_reserve(daemon, restarts):
    """Two runs take turns, so that a delete rewrites more pages than the log has room for."""
    with daemon.connect() as kept, daemon.connect() as gone:
        kept.ask(opening("kept"))
        gone.ask(opening("gone"))
        lines = "".join(f"{json.dumps(each)}\n" for each in episodes(random.Random(1), 1, 20))
        for connection in (kept, gone) * 400:
            connection.send(lines.encode())
            assert connection.ask({"type": "sync"})["type"] == "ack"
    wait_for_state(daemon, "gone", "disconnected")
    if restarts:
        daemon.stop()
    fill_disk(daemon.db.parent)
    if restarts:
        daemon.start()
        fill_disk(daemon.db.parent)
    delete(daemon, "gone")
    expect_recovery(daemon)
    assert daemon.get("/v1/runs/kept")["episodes"] == 8000


def test_a_compact_that_runs_out_of_room_leaves_nothing_behind(daemon, tmp_path):
    fill_store(daemon)
    end(daemon, "terminate")
    assert "--out" in Cli(tmp_path, daemon.env).error("compact", daemon.db)
    assert [path.name for path in daemon.db.parent.iterdir()] == ["simhealth.db"]


def test_freeing_space_is_enough(daemon):
    fill_disk(daemon.db.parent)
    fill_store(daemon)
    (daemon.db.parent / "filler").unlink()
    expect_recovery(daemon)


def test_a_store_of_the_first_release_on_a_full_disk_is_moved_to_another(daemon, tmp_path):
    daemon.stop()
    old = gzip.decompress((ROOT / "tests/api/samples/0.1.0/store.db.gz").read_bytes())
    daemon.db.write_bytes(old)
    fill_disk(daemon.db.parent)
    with pytest.raises(AssertionError, match="`simhealth compact` can write it to another"):
        daemon.start()
    daemon.process = None
    cli = Cli(tmp_path, daemon.env)
    assert "--out" in cli.error("compact", daemon.db)
    runs = cli.json("compact", daemon.db, "--out", tmp_path / "simhealth.db")["runs"]
    with Daemon(tmp_path) as moved:
        assert len(moved.get("/v1/runs")["runs"]) == runs > 0
        moved.record({"run": "new"}, press(0, 12))
    assert daemon.db.read_bytes() == old
    assert shutil.disk_usage(daemon.db.parent).free == 0
