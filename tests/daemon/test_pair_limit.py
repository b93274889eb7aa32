"""A run with very many parts cannot grow its table of pairs without end."""

import itertools

from support.daemon import frame
from support.damage import sql
from support.ingest import RESET

LIMIT = 20_000


def test_past_its_limit_a_run_lists_only_new_pairs_that_fail(daemon):
    pairs = list(itertools.combinations(range(202), 2))
    assert len(pairs) > LIMIT + 16
    messages = []
    for at in range(0, len(pairs), 16):
        messages += [frame(0, *((a, b, 0.002) for a, b in pairs[at : at + 16])), RESET]
    for pair in (pairs[0], pairs[-1]):
        messages += [frame(0, (*pair, 0.015)), frame(0.2, (*pair, 0.015)), RESET]
    parts = [{"name": f"part{number}"} for number in range(202)]
    run = daemon.record({"parts": parts}, messages)
    page = daemon.get(f"/v1/runs/{run}/pairs?limit=2")
    assert "Some pairs may be missing" in page["warning"]
    assert {(row["a"], row["b"]): row["failed_episodes"] for row in page["pairs"]} == {
        ("part0", "part1"): 1,
        ("part200", "part201"): 1,
    }
    assert sql(daemon.db, "SELECT count(*) FROM pairs")[0][0] <= LIMIT + 1
    assert daemon.log.read_text().count("flagged pairs") == 1


def test_a_list_within_its_limit_has_no_warning(daemon):
    run = daemon.record({}, [frame(0, ("a", "b", 0.002))])
    page = daemon.get(f"/v1/runs/{run}/pairs")
    assert (len(page["pairs"]), page["warning"]) == (1, None)
