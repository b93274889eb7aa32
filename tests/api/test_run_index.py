"""The indexed lists of runs and groups give what reading every run would."""

import contextlib
import random
import sqlite3
from collections import Counter
from urllib.parse import urlencode

from support.daemon import Daemon, frame, wait_for
from support.fleet_view import FleetOfOne
from support.ingest import SYNC, metric

WORDS = ["lift", "Lift OR push", 'say "hi"', "a*b", "ÄÖü-日本語", "x"]
DEPTHS = {"OK": 0, "DEGRADED": 0.002, "INVALID": 0.015}
STATUSES = ["UNKNOWN", *DEPTHS]
ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def fill(daemon, stack, draw):
    for number in range(60):
        opening = {
            "type": "open",
            "run": f"run{number}",
            "name": draw.choice(WORDS[:2]),
            "launch": str(draw.randrange(12)),
            "tags": {key: draw.choice(WORDS) for key in draw.sample(["k", "m", "k:m"], number % 3)},
        }
        contact = ("a", "b", draw.choices(list(DEPTHS.values()), [6, 2, 1])[0])
        connection = stack.enter_context(daemon.connect())
        connection.ask(opening)
        connection.send(*(frame(step / 10, contact) for step in range(3)))
        connection.ask(SYNC if number % 9 == 0 else {"type": "close"})
        if number % 7 == 3 and number % 9:
            assert daemon.request(f"/v1/runs/run{number}", "DELETE")[0] == 200


def draw_filter(draw, runs):
    word = draw.choice([*WORDS, draw.choice(runs)["id"], draw.choice(runs)["group"], "k:lift"])
    if draw.random() < 0.4:
        word = draw.choice([f" {word} k=lift", f"m=x {word} ", "push lift", "k=LIFT"])
    start = draw.randrange(len(word))
    choices = {
        "name": draw.choice(WORDS[:3]),
        "tag": draw.choice(["k:", "m:", "k:m:"]) + draw.choice(WORDS),
        "flag": draw.choice(["PEN_WARN", "PEN_FAIL", "TUNNEL"]),
        "worst_status": draw.choice(list(DEPTHS)),
        "state": draw.choice(["closed", "disconnected"]),
        "since": draw.choice(runs)["opened_at"],
        "until": draw.choice(runs)["opened_at"],
        "search": draw.choice([str, str.upper])(word[start : start + draw.randint(1, 8)]),
        "words": draw.choice([str, str.upper])(word[start : start + draw.randint(1, 16)]),
    }
    return {key: choices[key] for key in draw.sample(sorted(choices), draw.randint(0, 3))}


def matches(runs, query, own_id):
    tags = [f"{key}:{value}" for run in runs for key, value in run["tags"].items()]
    spelled = [f"{key}={value}" for run in runs for key, value in run["tags"].items()]
    texts = [own_id, *tags, *(run[key] for run in runs for key in ("id", "name"))]
    opened_at = min(run["opened_at"] for run in runs)
    tests = {
        "name": lambda name: runs[0]["name"] == name,
        "tag": lambda tag: tag in tags,
        "flag": lambda flag: any(flag in run["seen_flags"] for run in runs),
        "worst_status": lambda status: (
            status == max((run["worst_status"] for run in runs), key=STATUSES.index)
        ),
        "state": lambda state: state == max(run["state"] for run in runs),
        "since": lambda since: opened_at >= since,
        "until": lambda until: opened_at < until,
        "search": lambda part: any(
            part.translate(ASCII_LOWER) in text.translate(ASCII_LOWER) for text in texts
        ),
        "words": lambda words: all(
            any(word in text.translate(ASCII_LOWER) for text in texts + spelled)
            for word in words.translate(ASCII_LOWER).split()
        ),
    }
    return all(tests[key](value) for key, value in query.items())


def listed(daemon, kind, query):
    ids, cursor = [], {}
    while True:
        page = daemon.get(
            f"/v1/{kind}?{urlencode({**query, **cursor, 'limit': 7, 'count': 'true'})}"
        )
        ids += [row["id"] for row in page[kind]]
        if page["next_cursor"] is None:
            assert page["total"] == len(ids)
            return ids
        cursor = {"cursor": page["next_cursor"]}


def check_lists(daemon, draw, filters=120, runs_metric="runs"):
    runs = daemon.get_all("/v1/runs", "runs")
    groups = [group["id"] for group in daemon.get_all("/v1/groups", "groups")]
    assert len(runs) == 52
    assert sorted(groups) == sorted({run["group"] for run in runs})
    for _ in range(filters):
        query = draw_filter(draw, runs)
        assert listed(daemon, "runs", query) == [
            run["id"] for run in runs if matches([run], query, run["id"])
        ], query
        assert listed(daemon, "groups", query) == [
            group
            for group in groups
            if matches([run for run in runs if run["group"] == group], query, group)
        ], query
    keys = Counter(key for run in runs for key in run["tags"])
    assert {tag["key"]: tag["runs"] for tag in daemon.get("/v1/tags")["tags"]} == keys
    for state, count in Counter(run["state"] for run in runs).items():
        assert metric(daemon, f'{runs_metric}{{state="{state}"}}') == count


def drop_index(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        named = "SELECT type, name FROM sqlite_schema WHERE name LIKE 'run_index_%'"
        for kind, name in db.execute(named).fetchall():
            db.execute(f"DROP {kind} IF EXISTS {name}")


def test_every_filter_agrees_with_the_rows_as_kept_and_as_built_anew(tmp_path):
    draw = random.Random(1)
    with Daemon(tmp_path) as daemon:
        with contextlib.ExitStack() as stack:
            fill(daemon, stack, draw)
            assert metric(daemon, 'runs{state="live"}') == 7
            daemon.kill()
        check_lists(daemon.start(), draw)
    drop_index(daemon.db)
    with daemon:
        check_lists(daemon, draw)


def test_every_filter_agrees_with_the_rows_in_a_fleet(tmp_path, database):
    draw = random.Random(1)
    with FleetOfOne(tmp_path, database) as fleet:
        with contextlib.ExitStack() as stack:
            fill(fleet, stack, draw)
        wait_for(lambda: metric(fleet, 'fleet_runs{state="disconnected"}') == 7)
        check_lists(fleet, draw, 50, "fleet_runs")
