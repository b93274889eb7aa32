"""Causes across runs: each flag with its parts, counted exactly, with an example that opens."""

import collections
import gzip
import random
from pathlib import Path

import numpy as np
import pytest

from support.contract import CheckedDaemon
from support.daemon import frame
from support.damage import sql
from support.fleet_view import only_sqlite
from support.history import settle
from support.ingest import RESET, SYNC, wait_for_state
from support.trainer import FAILING_M, WARNING_M, Trainer

pytestmark = pytest.mark.asan
OVERRUN = {"measure": "limit_overrun_rad", "a": "elbow", "amount": 1}
DIVERGED = frame(0, faults=[{"flag": "DIVERGED"}])


def held(a, b, depth_m, **fields):
    return [frame(0), *(frame(t_s, (a, b, depth_m), **fields) for t_s in (0.2, 0.6))]


def causes(daemon, query=""):
    return daemon.get_all(f"/v1/causes?{query}", "causes")


def key(flag, named):
    return flag, frozenset({named["a"], named["b"]} - {None})


def shown_by(world):
    """What one World shows, and which of that failed it."""
    shown = {key(flag, seen) for flag, seen in world["seen"].items()}
    shown |= {key(flag, pair) for pair in world["pairs"] for flag in pair["flags"]}
    failed = {key(world["failure"]["flag"], world["failure"])} if world["failure"] else set()
    return shown | failed, failed


def assert_example_opens(daemon, cause):
    path = "/v1/runs/{run}/worlds/{world}?episode={episode}".format(**cause["example"])
    shown, failed = shown_by(daemon.get(path))
    assert key(cause["flag"], cause) in (failed if cause["failed_episodes"] else shown)


def assert_agrees_with_the_episodes(daemon):
    episodes, failures = collections.Counter(), collections.Counter()
    runs = collections.defaultdict(set)
    for run in daemon.get_all("/v1/runs", "runs"):
        for part in ("episodes", "open_episodes"):
            for world in daemon.get_all(f"/v1/runs/{run['id']}/{part}", "episodes"):
                shown, failed = shown_by(world)
                episodes.update(shown)
                failures.update(failed)
                for each in shown:
                    runs[each].add(run["id"])
    rows = causes(daemon)
    assert len(rows) == len(episodes) > 3
    for row in rows:
        each = key(row["flag"], row)
        counts = row["episodes"], row["failed_episodes"], row["runs"]
        assert counts == (episodes[each], failures[each], len(runs[each])), row
        assert_example_opens(daemon, row)


def test_pairs_joints_and_causes_with_no_part_add_up_by_name(daemon):
    parts = [{"name": "cube"}, {"name": "pad", "body": "left_finger"}]
    first = [*held("pad", "cube", 0.015), RESET, DIVERGED, RESET, DIVERGED, RESET, DIVERGED]
    daemon.record({"run": "old", "name": "grasp", "parts": parts}, first)
    second = [*held("cube", "pad", 0.018), RESET, *held("ball", "pad", 0, readings=[OVERRUN])]
    daemon.record({"run": "new", "parts": parts[::-1], "tags": {"seed": 1}}, second)

    rows = causes(daemon)
    assert [(*key(r["flag"], r), r["failed_episodes"], r["episodes"], r["runs"]) for r in rows] == [
        ("DIVERGED", set(), 3, 3, 1),
        ("PEN_FAIL", {"cube", "pad"}, 2, 2, 2),
        ("PEN_WARN", {"cube", "pad"}, 0, 2, 2),
        ("LIMIT_OVERRUN", {"elbow"}, 0, 1, 1),
    ]
    assert [row["depth_m"] for row in rows] == [None, 0.018, 0.018, None]
    ends = [daemon.get(f"/v1/runs/{r}/episodes")["episodes"][0]["ended_at"] for r in ("old", "new")]
    assert [rows[1]["first_seen_at"], rows[1]["last_seen_at"]] == ends
    assert rows[1]["example"] == {"run": "new", "world": 0, "episode": 0}

    page = daemon.get("/v1/causes?limit=3")
    assert (page["total"], page["failed_episodes"]) == (4, 5)
    assert page["causes"] + daemon.get(f"/v1/causes?cursor={page['next_cursor']}")["causes"] == rows
    for query, expected in {
        "part=left_*": [("PEN_FAIL", 2), ("PEN_WARN", 2)],
        "part=cub": [],
        "part=*&flag=DIVERGED": [],
        "part=e*w": [("LIMIT_OVERRUN", 1)],
        "flag=PEN_WARN": [("PEN_WARN", 2)],
        "flag=PEN_FAIL&tag=seed:1": [("PEN_FAIL", 1)],
        "run=old&part=pad": [("PEN_FAIL", 1), ("PEN_WARN", 1)],
        "run=new&name=grasp": [],
        "group=grasp&flag=LIMIT_OVERRUN": [],
        "until=2020-01-01": [],
    }.items():
        assert [(row["flag"], row["runs"]) for row in causes(daemon, query)] == expected, query
    assert daemon.error("/v1/causes?run=nobody")[0] == 404

    daemon.request("/v1/runs/new", "DELETE")
    assert [row["example"]["run"] for row in causes(daemon)] == ["old"] * 3


def test_they_agree_with_the_episodes_through_a_close_and_a_resume(daemon):
    draw = random.Random(3)

    def episodes(count):
        for _ in range(count):
            world = draw.randrange(4)
            fields = draw.choice([{}, {"readings": [OVERRUN]}, {"faults": DIVERGED["faults"]}])
            contacts = [(*draw.sample("abcd", 2), draw.choice([0, 0.002, 0.015])) for _ in "12"]
            yield from (frame(t_s, *contacts, world=world, **fields) for t_s in (0, 0.2, 0.4))

    daemon.record({"worlds": 4, "policy": {"escalate": ["LIMIT_OVERRUN"]}}, episodes(30))
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "r", "worlds": 4})
        connection.send(*episodes(30))
        connection.ask(SYNC)
        assert_agrees_with_the_episodes(daemon)
    wait_for_state(daemon, "r", "disconnected")
    assert daemon.request("/v1/runs/r/close", "PUT")[0] == 200
    assert_agrees_with_the_episodes(daemon)
    daemon.record({"run": "r", "worlds": 4, "resume": True}, episodes(10))
    assert_agrees_with_the_episodes(daemon)


def test_a_store_from_the_first_release_has_its_warnings_counted_too(new_daemon, tmp_path):
    sample = Path(__file__).parent / "samples/0.1.0/store.db.gz"
    (tmp_path / "simhealth.db").write_bytes(gzip.decompress(sample.read_bytes()))
    with new_daemon(tmp_path) as daemon:
        assert_agrees_with_the_episodes(daemon)
        assert {row["failed_episodes"] > 0 for row in causes(daemon)} == {True, False}


def test_a_sampled_run_is_counted_whole_and_keeps_the_first_episode_of_each_flag(tmp_path):
    with CheckedDaemon(tmp_path, "--keep-episodes", "20", "--keep-failures", "10") as daemon:
        with Trainer(daemon, "r", 50) as trainer:
            depths = [FAILING_M] * 10 + [WARNING_M] * 40
            trainer.episodes(depths, rounds=20)
            settle(daemon)
            trainer.frames(0, part=2, start_m=WARNING_M * (np.arange(50) == 25))
            trainer.reset()
            trainer.episodes(depths, rounds=20)
        settle(daemon)
        assert daemon.get("/v1/runs/r/episodes")["sample"]["kept"] < 40
        rows = causes(daemon, "part=part1") + causes(daemon, "flag=START_PEN")
        assert [(row["flag"], row["episodes"]) for row in rows] == [
            ("PEN_FAIL", 400),
            ("PEN_WARN", 2000),
            ("START_PEN", 1),
        ]
        for row in rows:
            assert_example_opens(daemon, row)


def test_a_flag_on_too_many_pairs_is_capped_and_says_so_through_a_close_and_a_resume(daemon):
    pairs = 2010
    with Trainer(daemon, "r", pairs, parts=pairs + 1) as trainer:
        trainer.frames(FAILING_M, np.arange(pairs) + 1)
        trainer.sync()
        assert daemon.get("/v1/causes?limit=1")["warning"] is None
        trainer.disconnect()
    wait_for_state(daemon, "r", "disconnected")
    assert daemon.request("/v1/runs/r/close", "PUT")[0] == 200
    daemon.record({"run": "r", "worlds": pairs, "resume": True}, [RESET, DIVERGED])
    page = daemon.get("/v1/causes?limit=1")
    assert (page["total"], page["failed_episodes"]) == (2 * 2000 + 1, pairs + 1)
    unlisted = daemon.get(f"/v1/causes?part=part{pairs}")
    assert (unlisted["total"], unlisted["failed_episodes"]) == (0, 0)
    assert "too many different parts" in unlisted["warning"]
    assert daemon.get("/v1/causes?flag=DIVERGED")["warning"] is None


@only_sqlite
def test_an_example_is_an_episode_that_is_still_there_or_null(daemon):
    episodes = [*held("a", "b", 0.002), RESET] * 3
    daemon.record({"run": "r"}, [*episodes, frame(0)])
    sql(daemon.db, "DELETE FROM episodes WHERE episode != 1")
    assert causes(daemon)[0]["example"] == {"run": "r", "world": 0, "episode": 1}
    sql(daemon.db, "DELETE FROM episodes")
    assert [(row["episodes"], row["example"]) for row in causes(daemon)] == [(3, None)]


@only_sqlite
def test_a_damaged_run_does_not_hide_the_others(daemon):
    daemon.record({"run": "sound"}, [DIVERGED])
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "damaged"})
        connection.send(DIVERGED)
        connection.ask(SYNC)
    wait_for_state(daemon, "damaged", "disconnected")
    sql(daemon.db, "UPDATE worlds SET state = x'ff' WHERE key >> 20 = 2")
    page = daemon.get("/v1/causes")
    assert (page["causes"][0]["runs"], page["damaged_runs"]) == (1, 1)
