import pytest

from support.daemon import frame

DEPTH = ("compare", "--metric", "penetration_m", "--rows", "angle")


@pytest.fixture(autouse=True)
def runs(daemon):
    for engine, angle, depths_mm in [
        ("old", 7.5, [2, 4]),
        ("old", 180, [9]),
        ("old", -30, [1]),
        ("a|b", 7.5, [5, 5]),
        ("a|b", 180, [12]),
    ]:
        opening = {"engine": engine, "tags": {"angle": angle}, "worlds": len(depths_mm)}
        frames = [frame(0, ("a", "b", mm / 1000), world=w) for w, mm in enumerate(depths_mm)]
        daemon.record(opening, frames)


@pytest.mark.asan
def test_each_format(cli, daemon):
    assert cli(*DEPTH, "--cols", "engine").stdout.splitlines() == [
        "Peak penetration (mm), worst / mean over worlds, by angle (rows) and engine (columns)",
        "angle              a|b              old",
        "-30                  -    1.000 / 1.000",
        "7.5      5.000 / 5.000    4.000 / 3.000",
        "180    12.000 / 12.000 *  9.000 / 9.000",
        "* past the limit of 10 mm",
    ]
    assert cli(*DEPTH, "--cols", "engine", "--format", "markdown").stdout.splitlines()[:5] == [
        r"| angle | a\|b | old |",
        r"| --- | ---: | ---: |",
        r"| -30 | - | 1.000 / 1.000 |",
        r"| 7.5 | 5.000 / 5.000 | 4.000 / 3.000 |",
        r"| 180 | **12.000 / 12.000** \* | 9.000 / 9.000 |",
    ]
    assert cli(*DEPTH, "--tag", "angle=-30", "--format", "csv").stdout.splitlines() == [
        "angle,runs,worlds,worst,mean,limit,past_limit",
        "-30,1,1,0.001,0.001,0.01,false",
    ]
    assert cli.json(*DEPTH) == daemon.get("/v1/compare?metric=penetration_m&rows=angle")


@pytest.mark.asan
def test_a_regression_is_a_rise_past_the_tolerance(cli):
    def regressed(tolerance, status):
        words = ("--baseline", "engine=old", "--tolerance", tolerance)
        cells = cli.json(*DEPTH, *words, status=status)["cells"]
        return [(cell["row"], cell["baseline"]) for cell in cells if cell["regressed"]]

    assert regressed(0, status=1) == [("7.5", 0.004), ("180", 0.009)]
    assert regressed(0.00299, status=1) == [("180", 0.009)]
    assert regressed(0.003, status=0) == []
    assert "12.000 / 12.000 *!" in cli(*DEPTH, "--baseline", "engine=old", status=1).stdout
    assert "no baseline for 1 cell" in cli(*DEPTH, "--baseline", "engine=a|b").stderr
    cli(*DEPTH, "--baseline", "angle=180")
    by_row = cli.json(*DEPTH, "--cols", "engine", "--baseline", "angle=7.5", status=1)["cells"]
    assert [cell["baseline"] for cell in by_row] == [0.004, 0.005, 0.004, 0.005, 0.004]


def test_a_gate_never_passes_on_no_data(cli):
    assert "no run with engine=olde" in cli.error(*DEPTH, "--baseline", "engine=olde")
    only_baseline = ("--baseline", "engine=old", "--tag", "angle=-30")
    assert "nothing to compare" in cli.error(*DEPTH, *only_baseline)
    assert "must be angle or engine" in cli.error(*DEPTH, "--cols", "engine", "--baseline", "x=1")
    assert "no run has" in cli("compare", "--metric", "lean_ratio", "--rows", "angle").stderr


def test_a_gate_judges_its_metric_and_says_when_it_passes_a_failed_world(cli, daemon):
    diverged = frame(0, faults=[{"flag": "DIVERGED"}])
    daemon.record({"engine": "new", "tags": {"angle": 91}}, [diverged])
    daemon.record({"engine": "old", "tags": {"angle": 91}}, [frame(0, ("a", "b", 0.001))])
    gate = ("--tag", "angle=91", "--baseline", "engine=old")
    passed = cli(*DEPTH, *gate)
    assert "0.000 / 0.000 (1 failed)" in passed.stdout
    assert "1 cell passed despite failed worlds" in passed.stderr
    share = ("compare", "--metric", "invalid_share", "--rows", "angle", *gate)
    cli(*share, status=1)
    assert cli(*share, "--tolerance", "1").stderr == ""


def test_a_tag_named_engine_is_pointed_out_and_can_make_the_columns(cli, daemon):
    for contact in ("soft", "stiff"):
        daemon.record({"engine": "old", "tags": {"engine": contact, "angle": 1}}, [frame(0)])
    chosen = (*DEPTH, "--tag", "angle=1", "--cols")
    assert "ask for tag:engine" in cli(*chosen, "engine").stderr
    assert cli.json(*chosen, "tag:engine")["cols"] == ["soft", "stiff"]
