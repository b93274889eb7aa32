"""Which runs the size limit may delete whole, with the real daemon."""

import gzip
import random

import numpy as np

from support.daemon import ROOT, Daemon, wait_for
from support.damage import fill_disk, volume
from support.history import kept, logged, run_ids, settle, sql
from support.ingest import metric, press
from support.trainer import CLEAN_M, FAILING_M, WARNING_M, Trainer

MIB = 1 << 20


def record(daemon, run, worlds):
    with Trainer(daemon, run, worlds, name=run) as trainer:
        trainer.frames(WARNING_M)


def overflow(daemon, rounds, pinned=False):
    with Trainer(daemon, "broken", 200) as trainer:
        if pinned:
            assert daemon.request("/v1/runs/broken/pin", "PUT")[0] == 200
        for _ in range(rounds // 2):
            trainer.episodes(FAILING_M, rounds=2)
    settle(daemon)


def test_large_runs_go_before_a_small_older_one_whatever_their_names(tmp_path):
    with Daemon(tmp_path, "--max-store", "2MiB") as daemon:
        daemon.record({"run": "small", "name": "small"}, press(0, 12))
        for number in range(24):
            with Trainer(daemon, f"r{number}", 600, name=f"job{number}") as trainer:
                trainer.frames(WARNING_M)
                trainer.sync()
                trainer.disconnect()
        wait_for(lambda: metric(daemon, "store_bytes") <= 2 * MIB)
        small, *large = run_ids(daemon)
        assert small == "small"
        assert 3 < len(large) < 24
        assert large == [f"r{number}" for number in range(24 - len(large), 24)]


def test_a_long_run_that_has_just_ended_is_not_the_oldest(tmp_path):
    with Daemon(tmp_path, "--max-store", "2MiB") as daemon:
        with Trainer(daemon, "long", 600, name="long") as trainer:
            trainer.frames(WARNING_M)
            for number in range(20):
                record(daemon, f"r{number}", 600)
        for number in range(20, 23):
            record(daemon, f"r{number}", 600)
        ids = run_ids(daemon)
        assert "r0" not in ids
        assert "long" in ids


def test_a_model_that_runs_share_does_not_make_them_pay_for_a_broken_run(tmp_path):
    model = random.Random(1).randbytes(900_000)
    quiet = [f"quiet{number}" for number in range(10)]
    failures = [8] + [2] * 9
    with Daemon(tmp_path, "--max-store", "4MiB") as daemon:
        for run, episodes in zip(quiet, failures, strict=True):
            with Trainer(daemon, run, 1) as trainer:
                for number in range(episodes):
                    trainer.attach(0, number, "model", model, sent_before=number > 0)
                    trainer.frames(FAILING_M)
                    trainer.reset()
        overflow(daemon, 50)
        assert run_ids(daemon) == [*quiet, "broken"]
        assert [len(kept(daemon, run)) for run in quiet] == failures
        assert daemon.get("/v1/runs/broken/episodes")["sample"]["reasons"] == ["size"]


def test_a_pinned_run_that_fills_the_store_leaves_others_their_totals(tmp_path):
    quiet = [f"quiet{number}" for number in range(10)]
    with Daemon(tmp_path, "--max-store", "4MiB") as daemon:
        for run in quiet:
            with Trainer(daemon, run, 200, name=run) as trainer:
                trainer.frames(np.where(np.arange(200), CLEAN_M, FAILING_M))
        overflow(daemon, 50, pinned=True)
        logged(daemon, "past its size limit")
        assert run_ids(daemon) == [*quiet, "broken"]


def test_a_full_disk_does_not_pass_the_cost_on_to_a_quiet_run(tmp_path):
    with volume(tmp_path / "volume", 16) as folder:
        daemon = Daemon(tmp_path)
        daemon.db = folder / "simhealth.db"
        with daemon:
            with Trainer(daemon, "quiet", 500) as trainer:
                trainer.episodes(WARNING_M, rounds=6)
            with Trainer(daemon, "large", 1024) as trainer:
                trainer.episodes(WARNING_M, rounds=24)
        fill_disk(folder)
        daemon.arguments = ("--max-store", "5MiB")
        with daemon:
            wait_for(lambda: metric(daemon, "store_bytes") <= 5 * MIB)
            settle(daemon)
            assert len(kept(daemon, "quiet")) == 3000
        assert "past its size limit" not in daemon.log.read_text()


def test_runs_of_0_1_0_are_not_deleted_until_the_operator_asks(tmp_path):
    old = Daemon(tmp_path)
    old.db.write_bytes(gzip.decompress((ROOT / "tests/api/samples/0.1.0/store.db.gz").read_bytes()))
    sql(old, "INSERT INTO tags SELECT key, 'bulk', hex(zeroblob(200000)) FROM runs")
    stored = run_ids(old)
    with Daemon(tmp_path) as daemon:
        # Its failure has not ended, so no episode of 0.1.0 speaks for this run.
        assert daemon.request("/v1/runs/unfinished/close", "PUT")[0] == 200
        record(daemon, "new", 1)
    with Daemon(tmp_path, "--max-store", "1MiB") as daemon:
        logged(daemon, "past its size limit")
        assert run_ids(daemon) == [*stored, "new"]
    with Daemon(tmp_path, "--max-store", "1MiB", "--thin-old-failures") as daemon:
        logged(daemon, "and deleted")
