from urllib.parse import quote

import pytest

from support.daemon import frame
from support.fleet_view import only_sqlite

pytestmark = pytest.mark.asan
NEWEST_FIRST = ["going", "odd", "empty", "mixed", "calm"]


def ids(daemon, query):
    return [run["id"] for run in daemon.get(f"/v1/runs?{query}")["runs"]]


def pages(daemon, path, plural, limit):
    rows, cursor = [], ""
    while cursor is not None:
        page = daemon.get(f"{path}?limit={limit}&cursor={cursor}")
        assert 0 < len(page[plural]) <= limit
        rows += page[plural]
        cursor = page["next_cursor"]
    return rows


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("name=&flag=&&", NEWEST_FIRST),
        ("name=stack", ["mixed", "calm"]),
        ("worst_status=INVALID", ["going", "mixed"]),
        ("worst_status=DEGRADED", ["odd"]),
        ("worst_status=UNKNOWN", ["empty"]),
        ("flag=PEN_WARN", ["going", "odd", "mixed"]),
        ("flag=PEN_FAIL&state=closed", ["mixed"]),
        ("flag=TUNNEL", []),
        ("tag=seed:7", ["odd", "calm"]),
        ("tag=seed:7&tag=host:a:1", ["calm"]),
        ("tag=" + quote("<b>x</b>:=1+1"), ["odd"]),
        ("search=mujoco+4", ["going", "mixed"]),
        ("search=CALM", ["empty", "calm"]),
        ("search=seed:8", ["mixed"]),
        ("search=%25", ["odd"]),
        ("search=" + quote("板"), ["odd"]),
        ("since=2020-01-01&until=2999-01-01T00:00:00+02:00", NEWEST_FIRST),
        ("until=1969-12-31T23:59:59.999999Z", []),
    ],
)
def test_filters(history, query, expected):
    assert ids(history, query) == expected


def test_since_includes_and_until_excludes(history):
    opened_at = history.get("/v1/runs/empty")["opened_at"]
    assert ids(history, f"since={opened_at}") == NEWEST_FIRST[:3]
    assert ids(history, f"until={opened_at}") == NEWEST_FIRST[3:]


@pytest.mark.parametrize("limit", [1, 2])
@pytest.mark.parametrize(
    "path", ["runs", "tags", "runs/mixed/worlds", "runs/mixed/episodes", "runs/mixed/pairs"]
)
def test_pages_add_up_to_the_whole(history, path, limit):
    plural = path.split("/")[-1]
    whole = history.get(f"/v1/{path}")
    assert whole["next_cursor"] is None
    paged = pages(history, f"/v1/{path}", plural, limit)
    assert [{**row, "state": None} for row in paged] == [
        {**row, "state": None} for row in whole[plural]
    ]


def test_an_id_beats_a_name_and_a_name_gives_its_newest_run(history):
    assert history.get("/v1/runs/calm")["id"] == "calm"
    assert history.get("/v1/runs/stack")["id"] == "mixed"
    name = 'a/b "板" %+'
    run = history.get("/v1/runs/" + quote(name, safe="+"))
    assert (run["name"], run["tags"]) == (name, {"<b>x</b>": "=1+1", "seed": "7"})
    (pair,) = history.get("/v1/runs/odd/pairs")["pairs"]
    assert {pair["a"], pair["b"]} == {"floor", "'; DROP TABLE runs; --"}


@pytest.mark.parametrize(
    ("run", "episode_counts"),
    [
        ("mixed", {"OK": 1, "DEGRADED": 2, "INVALID": 2}),
        ("going", {"OK": 1, "DEGRADED": 0, "INVALID": 1}),
    ],
)
def test_a_summary(history, run, episode_counts):
    summary = history.get(f"/v1/runs/{run}")
    assert summary["episode_counts"] == episode_counts
    assert summary["episodes"] == sum(episode_counts.values())
    assert summary["world_counts"] == {"UNKNOWN": 1, "OK": 1, "DEGRADED": 1, "INVALID": 1}
    assert summary["flag_counts"] == {"PEN_WARN": 4, "PEN_FAIL": 2}
    assert summary["seen_flags"] == ["PEN_FAIL", "PEN_WARN"]
    assert (summary["status"], summary["worst_status"]) == ("INVALID", "INVALID")
    assert (summary["frames"], summary["contacts"], summary["seq"]) == (15, 9, 17)
    assert (summary["closed_at"] is None) == (run == "going")
    episode = history.get(f"/v1/runs/{run}/worlds/0?episode=1")
    assert summary["first_failure"] == {
        key: episode[key] for key in ("run", "world", "episode", "failure", "problem")
    }


def test_a_run_without_frames_is_unknown(history):
    run = history.get("/v1/runs/empty")
    assert (run["status"], run["worst_status"], run["first_failure"]) == (
        "UNKNOWN",
        "UNKNOWN",
        None,
    )
    assert history.get("/v1/runs/empty/trend") == {"buckets": []}
    assert history.get("/v1/runs/empty/pairs")["pairs"] == []
    assert history.get("/v1/runs/empty/worlds/0/timeline")["points"] == []


def test_tag_keys(history):
    counts = [(tag["key"], tag["runs"]) for tag in history.get("/v1/tags")["tags"]]
    assert counts == [("<b>x</b>", 1), ("host", 1), ("seed", 3)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [0, 1, 2, 3]),
        ("status=UNKNOWN", [3]),
        ("status=INVALID", [1]),
        ("flag=PEN_WARN", [0, 1, 2]),
        ("flag=PEN_WARN&status=OK", [2]),
        ("flag=TUNNEL", []),
    ],
)
def test_world_filters(history, query, expected):
    worlds = history.get(f"/v1/runs/going/worlds?{query}")["worlds"]
    assert [world["world"] for world in worlds] == expected


def test_the_grid(history):
    expected = {"status": "DIOU", "worst_status": "DIDU", "ever_status": "IIDU"}
    assert history.get("/v1/runs/going/grid") == history.get("/v1/runs/mixed/grid") == expected


def test_episodes_and_the_worlds_that_a_close_ended(history):
    episodes = history.get("/v1/runs/mixed/episodes")["episodes"]
    assert [(e["world"], e["episode"], e["ended_by"]) for e in episodes] == [
        (0, 0, "reset"),
        (0, 1, "reset"),
        (0, 2, "close"),
        (1, 0, "close"),
        (2, 0, "close"),
    ]
    for episode in episodes:
        path = f"/v1/runs/mixed/worlds/{episode['world']}?episode={episode['episode']}"
        assert history.get(path) == episode
    assert history.get("/v1/runs/mixed/worlds/1").items() < episodes[3].items()
    assert "ended_by" not in history.get("/v1/runs/going/worlds/1?episode=0")
    failed = history.get("/v1/runs/mixed/episodes?worst_status=INVALID&order=newest")["episodes"]
    assert failed == [episodes[3], episodes[1]]


@pytest.mark.parametrize("run", ["mixed", "going"])
def test_pairs_count_each_episode_once_whether_or_not_it_has_ended(history, run):
    shared = {"b": "floor", "flags": ["PEN_FAIL", "PEN_WARN"], "episodes": 2, "share": 0.4}
    shared["run"] = run
    assert history.get(f"/v1/runs/{run}/pairs")["pairs"] == [
        {"a": "cube", "depth_m": 0.018, "failed_episodes": 1, "world": 0, "episode": 1, **shared},
        {"a": "ball", "depth_m": 0.012, "failed_episodes": 1, "world": 1, "episode": 0, **shared},
    ]


def test_the_trend(history):
    buckets = history.get("/v1/runs/mixed/trend")["buckets"]
    assert [(b["first"], b["episodes"], b["flagged"], b["failed"]) for b in buckets] == [
        (0, 1, 0, 0),
        (1, 1, 1, 1),
        (2, 1, 1, 0),
        (3, 1, 1, 1),
        (4, 1, 1, 0),
    ]


def test_the_trend_sets_apart_what_a_close_cut_short(daemon):
    def one_round(failing, frames=3):
        depths = [0.015 * (world < failing) for world in range(101)]
        steps = [(step / 10, world) for step in range(frames) for world in range(101)]
        return [frame(t_s, ("a", "b", depths[world]), world=world) for t_s, world in steps]

    rounds = [*one_round(10), *one_round(20), *one_round(40), *one_round(5, frames=1)]
    run = daemon.record({"worlds": 101}, rounds)
    buckets = daemon.get(f"/v1/runs/{run}/trend")["buckets"]
    cut = [sum(b["cut_short"][key] for b in buckets) for key in ("episodes", "flagged", "failed")]
    assert cut == [101, 5, 0]
    assert not any(b["cut_short"]["episodes"] for b in buckets if b["first"] < 300)
    rise = daemon.get(f"/v1/runs/{run}/outcomes")["trend"]["failed"]
    assert (rise["early_share"], rise["late_share"]) == pytest.approx((30 / 152, 40 / 151))

    lossy = daemon.record({"worlds": 101}, [frame(0, faults=[{"flag": "DATA_GAP"}]), *rounds])
    rises = daemon.get(f"/v1/runs/{lossy}/outcomes")["trend"]
    assert rises["flagged"]["late_share"] is None
    assert ["As counted" in rises[key]["summary"] for key in ("flagged", "failed")] == [False, True]

    only = daemon.record({"worlds": 101}, one_round(10))
    buckets = daemon.get(f"/v1/runs/{only}/trend")["buckets"]
    assert not any(bucket["cut_short"]["episodes"] for bucket in buckets)


def test_open_episodes_are_those_of_runs_that_are_not_closed(history):
    assert history.get("/v1/runs/mixed/open_episodes")["total"] == 0
    path = "/v1/runs/going/open_episodes"
    first = history.get(f"{path}?limit=2")
    rest = history.get(f"{path}?cursor={first['next_cursor']}")
    assert [row["world"] for row in first["episodes"] + rest["episodes"]] == [0, 1, 2]
    assert (first["total"], rest["total"], rest["next_cursor"]) == (3, 3, None)
    for query in ("worst_status=INVALID", "flag=PEN_FAIL"):
        (failed,) = history.get(f"{path}?{query}")["episodes"]
        assert failed == {"run": "going", **history.get("/v1/runs/going/worlds/1")}
    assert history.get("/v1/runs/going/grid?flag=PEN_FAIL")["seen"] == "0100"


@only_sqlite
def test_the_daemon_says_where_simulators_connect(history):
    answer = history.get("/v1/daemon")
    assert (answer["ingest"], answer["needs_token"]) == (history.server, False)


def test_a_timeline_is_its_episodes(history):
    for query, depth_m in (("?episode=1", 0.015), ("", 0.002)):
        points = history.get(f"/v1/runs/going/worlds/0/timeline{query}")["points"]
        assert max(point["depth_m"] for point in points) == pytest.approx(depth_m)


def test_an_incident_is_the_worlds_latest_failure_unless_one_is_named(history):
    incident = history.get("/v1/runs/stack/worlds/0/incident")
    assert (incident["run"], incident["episode"], incident["attachments"]) == ("mixed", 1, [])
    assert [contact["depth_m"] for contact in incident["contacts"]] == [0.015]
    assert history.get("/v1/runs/going/worlds/1/incident")["failure"]["a"] == "ball"
    for rest in ("0/incident?episode=2", "2/incident", "3/incident", "3/incident?episode=0"):
        assert history.error(f"/v1/runs/mixed/worlds/{rest}")[:2] == (404, "no_incident")


def test_a_worlds_failures_are_told_apart_by_flag(daemon):
    faults = [(0, "TUNNEL"), (1, "TUNNEL"), (0, "DIVERGED"), (0, "OVERFLOW"), (0, "TUNNEL")]
    faults += [(1, "DIVERGED")] * 2
    messages = []
    for world, flag in faults:
        messages += [frame(0, world=world, faults=[{"flag": flag}])]
        messages += [{"type": "reset", "world": world}]
    daemon.record({"run": "r", "worlds": 2}, messages)

    def numbers(query):
        episodes = daemon.get(f"/v1/runs/r/episodes?world=0&{query}")["episodes"]
        return [episode["episode"] for episode in episodes]

    assert numbers("flag=TUNNEL") == [0, 3]
    assert numbers("flag=DIVERGED") == [1]
    assert numbers("flag=TUNNEL&worst_status=DEGRADED") == []
    assert numbers("worst_status=INVALID&order=newest") == [3, 1, 0]
