"""The runs of one launch and name, read as one experiment."""

import contextlib
import gzip
import sqlite3
from pathlib import Path

import pytest

from support.contract import CheckedDaemon
from support.daemon import frame, wait_for
from support.ingest import RESET, SYNC, opening, wait_for_state

pytestmark = pytest.mark.asan
DEPTHS_M = {"OK": 0, "DEGRADED": 0.002, "INVALID": 0.015}
SAMPLE = Path(__file__).parent / "samples/0.1.0/store.db.gz"
RUN_ONLY = {"id", "full_id", "host", "seq"}


def episode(status, part="cube", world=0, **outcome):
    deep = [frame(t_s, ("floor", part, DEPTHS_M[status]), world=world) for t_s in (0.1, 0.2)]
    note = [{"type": "note", "world": world, "values": outcome}] if outcome else []
    return [frame(0, world=world), *deep, *note, {**RESET, "world": world}]


def connect(stack, daemon, run, **fields):
    connection = stack.enter_context(daemon.connect())
    assert connection.ask(opening(run, **fields))["type"] == "opened"
    return connection


def send(connection, messages):
    connection.send(*messages)
    assert connection.ask(SYNC)["type"] != "error"


@pytest.fixture(scope="module")
def workers(new_daemon, tmp_path_factory):
    """w0 to w3 take turns for 10 episodes each. w2 fails first, then w1. Only w3 is still live."""
    special = {(2, 3): ("INVALID", "cube"), (1, 5): ("INVALID", "cube")}
    special |= {(0, 1): ("DEGRADED", "cube"), (1, 0): ("DEGRADED", "ball")}
    with (
        new_daemon(tmp_path_factory.mktemp("groups")) as daemon,
        contextlib.ExitStack() as stack,
    ):
        daemon.record({"run": "older", "name": "ppo", "launch": "A"}, episode("OK"))
        shared = {"name": "ppo", "launch": "B"}
        connections = [
            connect(stack, daemon, f"w{i}", tags={"lr": "3", "rank": str(i)}, **shared)
            for i in range(4)
        ]
        for number in range(10):
            for i, connection in enumerate(connections):
                connection.send(*episode(*special.get((i, number), ("OK",)), rank=i, seed=number))
                if number in (0, 1, 3, 5, 9):
                    send(connection, [])
        for connection in connections[:3]:
            connection.ask({"type": "close"})
        daemon.record({"run": "eval", "name": "eval", "launch": "B"}, episode("DEGRADED"))
        for run in ("bare0", "bare1"):
            daemon.record({"run": run, "launch": "B"}, [])
        for run in ("alone0", "alone1"):
            daemon.record({"run": run, "name": "alone"}, [])
        yield daemon


def newest_runs(daemon, query=""):
    return [group["newest_run"] for group in daemon.get(f"/v1/groups?{query}")["groups"]]


def paged(daemon, path, plural, limit):
    page = daemon.get(f"{path}&limit={limit}")
    rows = page[plural]
    while page["next_cursor"]:
        page = daemon.get(f"{path}&limit={limit}&cursor={page['next_cursor']}")
        assert 0 < len(page[plural]) <= limit
        rows += page[plural]
    return rows


def test_a_group_is_one_launch_and_one_name(workers):
    groups = paged(workers, "/v1/groups?", "groups", 2)
    assert [(group["name"], group["runs"]) for group in groups] == [
        *[("alone", 1)] * 2,
        (None, 2),
        ("eval", 1),
        ("ppo", 4),
        ("ppo", 1),
    ]
    for group in groups:
        assert workers.get(f"/v1/groups/{group['group']}") == group
        runs = paged(workers, f"/v1/runs?group={group['group']}", "runs", 3)
        assert [run["group"] for run in runs] == [group["id"]] * group["runs"]
    assert workers.get("/v1/groups/ppo") == groups[4]
    assert workers.get("/v1/runs/ppo")["id"] == "w3"
    failed = workers.get("/v1/runs?group=ppo&name=ppo&flag=PEN_FAIL")["runs"]
    assert [run["id"] for run in failed] == ["w2", "w1"]


def test_a_summary_adds_up_its_runs(workers):
    group = workers.get("/v1/groups/ppo")
    assert (group["episodes"], group["frames"], group["worlds"]) == (40, 120, 4)
    assert group["episode_counts"] == {"OK": 36, "DEGRADED": 2, "INVALID": 2}
    assert group["flag_counts"] == {"PEN_WARN": 4, "PEN_FAIL": 2}
    assert (group["status"], group["worst_status"]) == ("OK", "INVALID")
    assert (group["state"], group["closed_at"], group["tags"]) == ("live", None, {"lr": "3"})
    assert group["run_counts"] == {"live": 1, "stale": 0, "disconnected": 0, "closed": 3}
    assert group["first_failure"] == workers.get("/v1/runs/w2")["first_failure"]
    assert group["opened_at"] == workers.get("/v1/runs/w0")["opened_at"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("name=ppo", ["w3", "older"]),
        ("flag=PEN_WARN", ["eval", "w3"]),
        ("worst_status=OK", ["older"]),
        ("worst_status=DEGRADED", ["eval"]),
        ("worst_status=UNKNOWN", ["alone1", "alone0", "bare1"]),
        ("state=live", ["w3"]),
        ("state=closed&name=ppo", ["older"]),
        ("tag=rank:1&tag=lr:3", ["w3"]),
        ("tag=rank:4", []),
        ("search=W2", ["w3"]),
        ("until=2020-01-01", []),
    ],
)
def test_filters(workers, query, expected):
    assert newest_runs(workers, query) == expected


def test_a_group_is_found_by_its_id_and_dated_by_its_oldest_run(workers):
    assert newest_runs(workers, f"search={workers.get('/v1/groups/ppo')['id']}") == ["w3"]
    opened_at = workers.get("/v1/runs/w3")["opened_at"]
    assert newest_runs(workers, f"until={opened_at}") == ["w3", "older"]
    assert newest_runs(workers, f"name=ppo&since={opened_at}") == []


@pytest.mark.parametrize("query", ["", "flag=PEN_WARN", "worst_status=INVALID", "world=0"])
def test_episodes_page_in_one_order_across_runs(workers, query):
    own = (workers.get(f"/v1/runs/w{i}/episodes?{query}")["episodes"] for i in range(4))
    expected = sorted((row for rows in own for row in rows), key=lambda row: row["id"])
    assert {row["run"] for row in expected} >= {"w1", "w2"}
    path = f"/v1/groups/ppo/episodes?{query}"
    assert paged(workers, path, "episodes", 7) == expected
    assert paged(workers, f"{path}&order=newest", "episodes", 3) == expected[::-1]


def test_pairs_merge_by_name_though_runs_number_their_parts_differently(workers):
    pairs = workers.get("/v1/groups/ppo/pairs")["pairs"]
    keys = ("episodes", "failed_episodes", "share", "run", "episode")
    assert [({p["a"], p["b"]}, *(p[key] for key in keys)) for p in pairs] == [
        ({"cube", "floor"}, 3, 2, 3 / 40, "w1", 5),
        ({"ball", "floor"}, 1, 0, 1 / 40, "w1", 0),
    ]


def test_the_trend_is_one_series_in_order_of_time(daemon):
    with contextlib.ExitStack() as stack:
        connections = [connect(stack, daemon, run, name="n", launch="L") for run in "abc"]
        for status in ("OK", "INVALID"):
            for connection in connections:
                send(connection, episode(status) * 100)
    buckets = daemon.get("/v1/groups/n/trend")["buckets"]
    assert 64 < len(buckets) <= 128
    assert [b["first"] for b in buckets[1:]] == [b["first"] + b["episodes"] for b in buckets[:-1]]
    assert [sum(b[key] for b in buckets) for key in ("episodes", "failed")] == [600, 300]
    assert not any(b["failed"] for b in buckets if b["first"] + b["episodes"] <= 300)
    own = daemon.get("/v1/runs/a/trend")["buckets"]
    assert [b["episodes"] for b in own] == [2] * 100
    trend = daemon.get("/v1/groups/n/outcomes")["trend"]
    assert [rise["verdict"] for rise in trend.values()] == ["rising", "rising"]


def test_outcomes_add_up_over_runs_and_commits_and_leave_out_the_seed(workers):
    (rank,) = workers.get("/v1/groups/ppo/outcomes")["outcomes"]
    assert (rank["name"], rank["episodes"], rank["mean"]) == ("rank", 40, pytest.approx(1.5))
    counts = [(rank[key]["episodes"], rank[key]["mean"]) for key in ("flagged", "failed")]
    assert counts == [(4, pytest.approx(1)), (2, pytest.approx(1.5))]
    assert workers.get("/v1/runs/w2/outcomes")["outcomes"][0]["mean"] == 2


def test_an_exploit_is_reported_after_its_episodes_are_pruned_until_its_runs_are_deleted(tmp_path):
    honest = [m for i in range(20) for m in episode("OK", **{"return": i % 3})]
    cheating = [m for i in range(10) for m in episode("DEGRADED", **{"return": 10 + i % 2})]
    with CheckedDaemon(tmp_path) as daemon:
        for run, messages in {"honest": honest, "cheat": cheating}.items():
            daemon.record({"run": run, "name": "n", "launch": "L"}, messages)
        group, answer = daemon.get("/v1/groups/n"), daemon.get("/v1/groups/n/outcomes")
    assert answer["verdict"] == "possible_exploit"
    assert answer["outcomes"][0]["flagged"]["difference"] == pytest.approx(10.5 - 0.95)

    with CheckedDaemon(tmp_path, "--max-store", "1KiB") as daemon:
        wait_for(lambda: len(daemon.get("/v1/groups/n/episodes")["episodes"]) == 4)
        assert daemon.get(f"/v1/groups/{group['id']}") == group
        assert daemon.get("/v1/groups/n/outcomes") == answer

        daemon.request("/v1/runs/honest", "DELETE")
        left = daemon.get("/v1/groups/n")
        assert (left["id"], left["runs"], left["episodes"]) == (group["id"], 1, 10)
        assert daemon.get("/v1/groups/n/outcomes") == daemon.get("/v1/runs/cheat/outcomes")
        daemon.record({"run": "late", "name": "n", "launch": "L"}, [])
        assert daemon.get("/v1/runs/late")["group"] == group["id"]

        for run in ("cheat", "late"):
            daemon.request(f"/v1/runs/{run}", "DELETE")
        assert newest_runs(daemon) == []
        assert daemon.error(f"/v1/groups/{group['id']}")[:2] == (404, "not_found")
        with contextlib.closing(sqlite3.connect(daemon.db)) as database:
            wait_for(lambda: not database.execute("SELECT 1 FROM series").fetchall())


def test_each_run_of_an_old_store_is_a_group_until_it_ages_out(tmp_path):
    (tmp_path / "simhealth.db").write_bytes(gzip.decompress(SAMPLE.read_bytes()))
    with CheckedDaemon(tmp_path) as daemon:
        runs, groups = (daemon.get(f"/v1/{plural}")[plural] for plural in ("runs", "groups"))
        assert len(runs) == 4
        for run, group in zip(runs, groups, strict=True):
            assert all(group[key] == run[key] for key in run.keys() - RUN_ONLY)
            for view in ("episodes", "pairs", "trend", "outcomes"):
                own = daemon.get(f"/v1/runs/{run['id']}/{view}")
                assert daemon.get(f"/v1/groups/{group['id']}/{view}") == own
    with contextlib.closing(sqlite3.connect(daemon.db)) as database, database:
        database.execute("UPDATE progress SET active_us = 1, closed_us = 1")
    with CheckedDaemon(tmp_path, "--max-age", "1d") as daemon:
        wait_for(lambda: newest_runs(daemon) == [])


def test_a_world_that_was_just_reset_shows_its_last_episode(daemon):
    def check(state):
        run = wait_for_state(daemon, "r", state)
        assert run["world_counts"] == {"UNKNOWN": 1, "OK": 2, "DEGRADED": 1, "INVALID": 0}
        assert run["status"] == daemon.get(f"/v1/groups/{run['group']}")["status"] == "DEGRADED"
        grid = {"status": "OODU", "worst_status": "OODU", "ever_status": "OIDU"}
        assert daemon.get("/v1/runs/r/grid") == grid
        assert len(daemon.get("/v1/runs/r/worlds?status=UNKNOWN")["worlds"]) == 4
        assert daemon.get("/v1/runs/r/pairs")["pairs"][0]["share"] == 2 / 4

    with contextlib.ExitStack() as stack:
        connection = connect(stack, daemon, "r", worlds=4)
        send(connection, episode("OK") + episode("INVALID", world=1) + [{**RESET, "world": 3}])
        assert daemon.get("/v1/runs/r/grid")["status"] == "OIUU"
        send(connection, episode("OK", world=1) + episode("DEGRADED", world=2))
        check("live")
    check("disconnected")
    daemon.record({"run": "r", "worlds": 4, "resume": True}, [])
    check("closed")


def test_lost_frames_late_in_training_are_no_exploit(daemon):
    messages = []
    for number in range(40):
        note = {"type": "note", "values": {"return": number}}
        messages += [frame(0), frame(0.05 if number < 30 else 9), note, RESET]
    daemon.record({"run": "outage", "dt_s": 0.05}, messages)
    assert daemon.get("/v1/runs/outage")["flag_counts"] == {"DATA_GAP": 10}
    report = daemon.get("/v1/runs/outage/outcomes")
    assert (report["verdict"], report["outcomes"][0]["flagged"]["episodes"]) == ("no_sign", 0)
