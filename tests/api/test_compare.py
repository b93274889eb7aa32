import pytest

from support.daemon import frame

pytestmark = pytest.mark.asan
FIT = {
    "name": "dowel",
    "peg": ["peg"],
    "bore": ["wall"],
    "peg_diameter_m": 0.012,
    "bore_diameter_m": 0.0122,
    "engagement_m": 0.02,
}


def cells(daemon, query):
    return daemon.get(f"/v1/compare?{query}")["cells"]


def test_each_world_gives_its_peak_over_all_episodes(history):
    calm, stack = cells(history, "metric=penetration_m&rows=seed&name=stack")
    assert (calm["row"], calm["col"], calm["worst"], calm["past_limit"]) == ("7", None, 0, False)
    assert stack == {
        "row": "8",
        "col": None,
        "runs": 1,
        "worlds": 3,
        "worst": 0.018,
        "mean": pytest.approx(0.015),
        "limit": 0.01,
        "past_limit": True,
        "failed_worlds": 2,
    }


def test_depth_is_held_to_the_limit_of_its_own_pair(daemon):
    parts = [{"name": "plate", "thickness_m": 0.005}, {"name": "foot", "soft_m": 0.03}]
    for name, depth_m in (("plate", 0.004), ("foot", 0.017)):
        daemon.record({"name": name, "parts": parts}, [frame(0, (name, "floor", depth_m))])
    found = cells(daemon, "metric=penetration_m&rows=name")
    assert [(c["limit"], c["past_limit"]) for c in found] == [(0.03, False), (0.0025, True)]


def test_the_invalid_share_is_the_same_before_and_after_a_close(history):
    (cell,) = cells(history, "metric=invalid_share&rows=engine")
    assert (cell["runs"], cell["worlds"], cell["worst"], cell["limit"]) == (2, 6, 1, 0)
    assert cell["mean"] == pytest.approx((1 / 3 + 1 + 0) / 3)


def test_runs_without_the_tag_or_the_metric_are_left_out(history):
    assert [c["row"] for c in cells(history, "metric=penetration_m&rows=host")] == ["a:1"]
    assert cells(history, "metric=lean_ratio&rows=seed") == []
    assert len(cells(history, "metric=penetration_m&rows=name&tag=seed:7")) == 2


def test_numbers_sort_as_numbers_and_before_words(daemon):
    for push, stiffness in [("180", "2e6"), ("nan", "5e5"), ("7.5", "2e6"), ("-15", "2e6")]:
        daemon.record({"tags": {"push": push, "k": stiffness}}, [frame(0)])
    daemon.record({"tags": {"push": 7.5, "k": "5e5"}}, [frame(0)])
    table = daemon.get("/v1/compare?metric=penetration_m&rows=push&cols=k")
    assert (table["rows"], table["cols"]) == (["-15", "7.5", "180", "nan"], ["5e5", "2e6"])
    assert [(cell["row"], cell["col"]) for cell in table["cells"]] == [
        ("-15", "2e6"),
        ("7.5", "5e5"),
        ("7.5", "2e6"),
        ("180", "2e6"),
        ("nan", "5e5"),
    ]


def test_lean_and_wall_are_held_to_their_fit(daemon):
    def leaning(t_s, lean_rad, wall_m, world=0):
        contact = {"a": "peg", "b": "wall", "dist_m": -wall_m, "normal": [1, 0, 0]}
        return frame(t_s, contact, world=world, fits=[{"name": "dowel", "lean_rad": lean_rad}])

    opening = {"worlds": 3, "policy": {"fits": [FIT]}}
    run = daemon.record({**opening, "name": "a"}, [leaning(0, 0.01, 1e-5)])
    allowed = daemon.get(f"/v1/runs/{run}/worlds/0")["fits"][0]["allowed_lean_rad"]
    daemon.record(
        {**opening, "name": "b"},
        [
            leaning(0, 1.06 * allowed, 6e-5),
            {"type": "reset"},
            leaning(0, allowed, 1e-5),
            leaning(0, 1.02 * allowed, 2e-5, world=1),
            frame(0, world=2),
        ],
    )
    within, past = cells(daemon, "metric=lean_ratio&rows=name")
    assert (within["limit"], within["past_limit"], past["past_limit"]) == (1.05, False, True)
    assert (past["worlds"], past["worst"], past["mean"]) == pytest.approx((2, 1.06, 1.04))
    within, past = cells(daemon, "metric=wall_penetration_m&rows=name")
    assert (within["past_limit"], past["past_limit"]) == (False, True)
    assert (past["worst"], past["mean"], past["limit"]) == pytest.approx((6e-5, 4e-5, 5e-5))


def test_a_failure_counts_in_its_cell_even_without_the_metric(daemon):
    opening = {"name": "peg", "policy": {"fits": [FIT]}}
    daemon.record(opening, [frame(0, faults=[{"flag": "DIVERGED"}])])
    answer = daemon.get("/v1/compare?metric=lean_ratio&rows=name")
    assert answer["cells"] == []
    assert answer["warning"].endswith("and 1 of their worlds failed.")
    daemon.record(opening, [frame(0, fits=[{"name": "dowel", "lean_rad": 0.001}])])
    (cell,) = cells(daemon, "metric=lean_ratio&rows=name")
    assert (cell["runs"], cell["worlds"], cell["failed_worlds"]) == (1, 1, 1)
    assert cell["worst"] == cell["mean"] > 0


@pytest.mark.parametrize("key", ["engine", "name"])
def test_a_runs_own_label_hides_a_tag_and_a_filter_finds_its_runs(daemon, key):
    daemon.record({"run": "short", key: "v3.1"}, [frame(0)])
    daemon.record({"run": "long", key: "v3.15"}, [frame(0)])
    path = "/v1/compare?metric=penetration_m&rows="
    assert daemon.get(path + key)["warning"] is None
    daemon.record({"run": "tagged", key: "v3.1", "tags": {key: "soft"}}, [frame(0)])
    own, tagged = daemon.get(path + key), daemon.get(f"{path}tag:{key}")
    assert (own["rows"], tagged["rows"], tagged["warning"]) == (["v3.1", "v3.15"], ["soft"], None)
    assert f"tag:{key}" in own["warning"]
    for label, runs in {"v3.1": ["tagged", "short"], "v3.15": ["long"]}.items():
        assert [run["id"] for run in daemon.get(f"/v1/runs?{key}={label}")["runs"]] == runs
        groups = daemon.get(f"/v1/groups?{key}={label}")["groups"]
        assert [group["newest_run"] for group in groups] == runs
