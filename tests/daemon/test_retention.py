"""Samples, the size limit and pins, with the real daemon."""

import collections
import gzip
import json
import random
import urllib.request

import numpy as np
import pytest

from support.contract import CheckedDaemon
from support.daemon import PATIENCE_S, ROOT, Daemon, frame, wait_for
from support.history import count, kept, logged, run_ids, settle, sql
from support.ingest import RESET, metric, press
from support.trainer import CLEAN_M, FAILING_M, WARNING_M, Trainer

MIB = 1 << 20


def pin(daemon, run, method="PUT"):
    assert daemon.request(f"/v1/runs/{run}/pin", method)[0] == 200


def wait_until_within(daemon, limit_bytes):
    wait_for(
        lambda: metric(daemon, "store_bytes") <= limit_bytes, "the store to be within its size"
    )
    settle(daemon)


@pytest.mark.asan
def test_each_kind_is_whole_up_to_its_count_and_then_an_even_sample(tmp_path):
    """World 0 always fails by one pair, and world 1 every 20th time by another."""
    worlds, rounds = 16, 1000
    parts = np.arange(worlds) + 1
    with CheckedDaemon(tmp_path, "--keep-episodes", "2000", "--keep-failures", "200") as daemon:
        with Trainer(daemon, "r", worlds) as trainer:
            for number in range(rounds):
                depth_m = np.full(worlds, WARNING_M)
                depth_m[:2] = FAILING_M, FAILING_M if number % 20 == 0 else CLEAN_M
                trainer.frames(depth_m, parts)
                trainer.reset()
                if number % 25 == 0:
                    trainer.sync()
        settle(daemon)
        healthy, failed = kept(daemon, "r", False), kept(daemon, "r", True)
        common = [number for world, number in failed if world == 0]
        assert [number for world, number in failed if world == 1] == list(range(0, rounds, 20))
        assert 130 < len(common) <= 202
        assert (common[0], common[-1]) == (0, rounds - 1)
        assert 1300 < len(healthy) <= 2002
        assert (healthy[0], healthy[-1]) == ((2, 0), (worlds - 1, rounds - 1))
        for key in (lambda w, n: w, lambda w, n: n // 100, lambda w, n: n % 4):
            shares = collections.Counter(key(*place) for place in healthy).values()
            assert max(shares) < 1.3 * min(shares)

        run = daemon.get("/v1/runs/r")
        assert run["episode_counts"] == {"OK": 950, "DEGRADED": 14_000, "INVALID": 1050}
        assert sum(each["failed"] for each in daemon.get("/v1/runs/r/trend")["buckets"]) == 1050
        causes = "SELECT max(a, b), episodes, first_episode, last_episode FROM causes WHERE failed"
        assert sql(daemon, causes) == [(1, 1000, 0, 999), (2, 50, 0, 980)]
        sample = daemon.get("/v1/runs/r/episodes")["sample"]
        assert (sample["episodes"], sample["kept"]) == (16_000, len(healthy) + len(failed))
        assert (sample["failed"], sample["failed_kept"]) == (1050, len(failed))
        assert sample["reasons"] == ["count"]
        assert daemon.get("/v1/events?run=r")["sample"] == sample
        gone = min(set(range(rounds)) - set(common))
        status, _, message = daemon.error(f"/v1/runs/r/worlds/0/incident?episode={gone}")
        assert status == 404
        assert "was not kept" in message
        assert "keep-failures" in message
        # Most episodes, and most events, were never written.
        [(episode_ids, event_ids)] = sql(daemon, "SELECT last_episode, last_event FROM counters")
        assert episode_ids < 8000
        assert event_ids < 9000


def test_an_escalated_flag_is_a_kind_of_failure(tmp_path):
    with Daemon(tmp_path, "--keep-episodes", "10") as daemon:
        with Trainer(daemon, "r", 20, policy={"escalate": ["PEN_WARN"]}) as trainer:
            for _ in range(10):
                trainer.episodes([WARNING_M] * 5 + [CLEAN_M] * 15)
        settle(daemon)
        assert len(kept(daemon, "r", failed=True)) == 50
        assert len(kept(daemon, "r", failed=False)) <= 12
        assert sql(daemon, "SELECT flag, episodes FROM causes") == [(0, 50)]
        assert count(daemon, "events WHERE flag = 0") == 50


def test_a_lower_count_applies_at_the_next_start(tmp_path):
    with Daemon(tmp_path) as daemon, Trainer(daemon, "r", 50) as trainer:
        trainer.episodes(CLEAN_M, rounds=20)
        assert daemon.get("/v1/runs/r/episodes")["sample"] is None
    with Daemon(tmp_path, "--keep-episodes", "200") as daemon:
        line = logged(daemon, "retention removed")
        left = len(kept(daemon, "r"))
        assert 100 < left <= 200
        assert f"{1000 - left} episodes (0 failed) for keep-episodes" in line
        assert daemon.get("/v1/runs/r/episodes?worst_status=INVALID")["sample"] is None


def test_a_run_with_very_many_kinds_is_bounded_and_counts_every_failure(tmp_path):
    kinds = 3000
    with Daemon(tmp_path, "--keep-failures", "50") as daemon:
        with Trainer(daemon, "r", kinds, parts=kinds + 1) as trainer:
            for _ in range(8):
                trainer.episodes(FAILING_M, np.arange(kinds) + 1)
        settle(daemon)
        causes = "SELECT failed, count(*), sum(episodes) FROM causes GROUP BY 1"
        assert sql(daemon, causes) == [(0, 2001, kinds * 8), (1, 2001, kinds * 8)]
        assert sql(daemon, "SELECT count(*), min(failed), max(failed) FROM pairs") == [
            (kinds, 8, 8)
        ]
        rows = set(kept(daemon, "r"))
        assert rows >= {(world, number) for world in range(1000) for number in (0, 7)}
        assert len(rows) <= 2 * 1001 + 10 * 50


def test_a_follower_sees_every_failure_and_only_kept_ones_keep_their_events(tmp_path):
    with Daemon(tmp_path, "--keep-failures", "20", "--max-store", "4MiB") as daemon:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        stream = opener.open(f"{daemon.url}/v1/events/stream", timeout=PATIENCE_S)
        with stream, Trainer(daemon, "r", 100) as trainer:
            events = (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))
            failures = (event for event in events if event.get("flag") == "PEN_FAIL")
            for number in range(40):
                trainer.episodes(FAILING_M)
                seen = [next(failures) for _ in range(100)]
                assert [(e["world"], e["episode"]) for e in seen] == [
                    (world, number) for world in range(100)
                ]
        wait_for(lambda: count(daemon, "events") < 2200)
        settle(daemon)
        left = {(e.get("world"), e.get("episode")) for e in daemon.get_all("/v1/events", "events")}
        assert left >= set(kept(daemon, "r"))


@pytest.mark.asan
def test_attachments_go_with_their_episodes_and_content_stays_for_the_next(tmp_path):
    model = bytes(range(256)) * 40
    with Daemon(tmp_path, "--keep-failures", "8") as daemon:
        with Trainer(daemon, "r", 4) as trainer:
            for number in range(40):
                trainer.frames(FAILING_M)
                if number % 2:  # as after a gap, when they come after their episodes' ends
                    trainer.reset()
                for world in range(4):
                    trainer.attach(world, number, "model", model, sent_before=number + world > 0)
                    trainer.attach(world, number, "states", f"{world} {number}".encode())
                if not number % 2:
                    trainer.reset()
                trainer.sync()
        settle(daemon)
        rows = kept(daemon, "r")
        assert len(rows) <= 10
        assert set(sql(daemon, "SELECT world, episode FROM attachments")) == set(rows)
        assert count(daemon, "contents") == len(rows) + 1
        for world, number in rows:
            incident = daemon.get(f"/v1/runs/r/worlds/{world}/incident?episode={number}")
            stored = [daemon.request(each["url"])[2] for each in incident["attachments"]]
            assert stored == [model, f"{world} {number}".encode()]


def test_a_broken_run_pays_for_the_size_and_its_neighbours_keep_everything(tmp_path):
    limit = 6 * MIB
    with Daemon(tmp_path, "--max-store", "6MiB", "--keep-failures", "0") as daemon:
        with Trainer(daemon, "before", 100) as trainer:
            trainer.episodes(WARNING_M, rounds=20)
        with Trainer(daemon, "broken", 200) as trainer:
            trainer.episodes(FAILING_M, part=2)
            for _ in range(200):
                trainer.episodes(FAILING_M)
                assert metric(daemon, "store_bytes") < 1.1 * limit
        with Trainer(daemon, "after", 100) as trainer:
            trainer.episodes(WARNING_M, rounds=20)
        wait_until_within(daemon, limit)
        assert [len(kept(daemon, run)) for run in ("before", "after")] == [2000, 2000]
        by_round = collections.Counter(number for _, number in kept(daemon, "broken"))
        assert by_round.pop(0) == 200  # the rare kind is whole
        halves = collections.Counter(number > 100 for number in by_round.elements())
        assert halves[True] == pytest.approx(halves[False], rel=0.1)
        assert daemon.get("/v1/runs/broken/episodes")["sample"]["reasons"] == ["size"]
        assert logged(daemon, "retention removed").endswith('for max-store: run "broken"')
        assert "past its size limit" not in daemon.log.read_text()


def test_attachments_count_towards_what_a_run_holds(tmp_path):
    bytes_of = random.Random(1).randbytes
    with Daemon(tmp_path, "--max-store", "4MiB") as daemon:
        with Trainer(daemon, "quiet", 100) as trainer:
            trainer.episodes(CLEAN_M, rounds=20)
        with Trainer(daemon, "bulky", 1) as trainer:
            for number in range(120):
                trainer.attach(0, number, "states", bytes_of(100_000))
                trainer.episodes(FAILING_M)
                assert metric(daemon, "store_bytes") < 1.1 * 4 * MIB
        settle(daemon)
        assert len(kept(daemon, "quiet")) == 2000
        assert 10 < len(kept(daemon, "bulky")) < 40


@pytest.mark.parametrize(("runs", "worlds", "closes"), [(600, 8, True), (30, 600, False)])
def test_runs_that_fill_the_store_by_their_number_go_oldest_first(tmp_path, runs, worlds, closes):
    with Daemon(tmp_path, "--max-store", "2MiB") as daemon:
        daemon.record({"run": "bystander", "name": "other"}, press(0, 12))
        daemon.record({"run": "pinned", "name": "flood"}, press(0, 12))
        pin(daemon, "pinned")
        for number in range(runs):
            with Trainer(daemon, f"r{number}", worlds, name="flood") as trainer:
                trainer.frames(WARNING_M)
                if not closes:
                    trainer.sync()
                    trainer.disconnect()
            if number % 10 == 0:
                assert metric(daemon, "store_bytes") < 1.1 * 2 * MIB
        wait_until_within(daemon, 2 * MIB)
        ids = run_ids(daemon)
        assert 5 < len(ids) < runs
        newest = [f"r{number}" for number in range(runs - len(ids) + 2, runs)]
        assert ids == ["bystander", "pinned", *newest]
        assert 'for max-store: run "r0"' in logged(daemon, "and deleted")


@pytest.mark.asan
def test_a_pin_holds_against_every_limit_until_it_is_taken_off(tmp_path):
    limits = "--keep-episodes", "100", "--max-store", "1MiB"
    with Daemon(tmp_path, *limits) as daemon:
        with Trainer(daemon, "r", 100) as trainer:
            trainer.episodes(WARNING_M, rounds=5)
            settle(daemon)
            pin(daemon, "r")
            sampled = len(kept(daemon, "r"))
            trainer.episodes(WARNING_M, rounds=80)
        assert "pinned or protected" in logged(daemon, "past its size limit")
    with Daemon(tmp_path, *limits, "--max-age", "1s") as daemon:
        daemon.record({"run": "witness"}, [frame(0)])
        wait_for(lambda: daemon.request("/v1/runs/witness")[0] == 404)
        assert len(kept(daemon, "r")) == sampled + 8000
    with Daemon(tmp_path, *limits) as daemon:
        pin(daemon, "r", "DELETE")
        wait_until_within(daemon, MIB)
        numbers = [number for _, number in kept(daemon, "r")]
        assert 50 < len(numbers) <= 102
        assert 25 < np.median(numbers) < 60


def test_the_counts_apply_at_once_to_a_run_that_was_pinned_from_its_start(tmp_path):
    with Daemon(tmp_path, "--keep-episodes", "100") as daemon:
        with Trainer(daemon, "r", 100) as trainer:
            pin(daemon, "r")
            trainer.episodes(CLEAN_M, rounds=10)
        assert len(kept(daemon, "r")) == 1000
        pin(daemon, "r", "DELETE")
        settle(daemon)
        assert 50 < len(kept(daemon, "r")) <= 102


def test_failures_of_0_1_0_stay_whole_until_the_operator_asks(tmp_path):
    old = Daemon(tmp_path)
    old.db.write_bytes(gzip.decompress((ROOT / "tests/api/samples/0.1.0/store.db.gz").read_bytes()))
    [(failed, last)] = sql(
        old, "SELECT min(id), (SELECT max(id) FROM episodes) FROM episodes WHERE seen_flags & 2"
    )
    for statement in (
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)"
        f" INSERT INTO episodes SELECT i + {last}, run, world, episode + i, seen_flags, ended_us,"
        f" ended_by, 0, state FROM n, episodes WHERE id = {failed}",
        f"WITH RECURSIVE e AS (SELECT * FROM episodes WHERE id > {last}) INSERT INTO marks"
        " SELECT run, column1, id >> 6, 1 << (id & 63) FROM e, (VALUES (1), (5)) WHERE true"
        " ON CONFLICT DO UPDATE SET bits = bits | excluded.bits",
        "UPDATE counters SET last_episode = last_episode + 200",
    ):
        sql(old, statement)
    failures = count(old, "episodes WHERE seen_flags & 562")
    with Daemon(tmp_path, "--keep-failures", "10", "--max-store", "1KiB") as daemon:
        assert "thin-old-failures" in logged(daemon, "past its size limit")
        assert count(daemon, "episodes WHERE status = 3") == failures
    with Daemon(tmp_path, "--keep-failures", "10", "--thin-old-failures") as daemon:
        wait_for(lambda: count(daemon, "episodes WHERE status = 3") <= failures - 190)
        assert sql(daemon, "SELECT sum(episodes) FROM causes WHERE failed") == [(failures,)]


def test_a_damaged_run_does_not_stop_the_thinning_of_others(tmp_path):
    with Daemon(tmp_path) as daemon:
        for run in ("damaged", "sound"):
            daemon.record({"run": run}, [frame(0), RESET] * 100)
    sql(daemon, "UPDATE progress SET counts = x'ff' WHERE run = 1")
    with Daemon(tmp_path, "--keep-episodes", "10") as daemon:
        wait_for(lambda: len(kept(daemon, "sound")) <= 12)
        assert len(kept(daemon, "damaged")) == 100
