import re

import pytest

from support.daemon import frame
from support.experiment import episode, without_groups

pytestmark = pytest.mark.asan
DIVERGED = [frame(0, faults=[{"flag": "DIVERGED"}]), {"type": "reset"}]


@pytest.fixture(autouse=True)
def run(daemon):
    daemon.record({"run": "r"}, DIVERGED * 4 + episode(0.015))


def test_a_row_has_the_arguments_that_show_its_example(cli, daemon):
    heading, diverged, failed, *_ = cli("causes").stdout.splitlines()
    assert heading.split()[:5] == ["FLAG", "PARTS", "FAILED", "EPISODES", "RUNS"]
    assert diverged.split()[:6] == ["DIVERGED", "(no", "part)", "4", "4", "1"]
    assert "link is 15 mm into table" in cli("show", *failed.split()[-5:]).stdout
    expected = daemon.get("/v1/causes?part=li*")["causes"]
    assert cli.json("causes", "--part", "li*", "--run", "r") == {"causes": expected}
    assert "the worst 1;" in cli("causes", "--limit", 1).stderr


def test_finding_nothing_says_why(cli, daemon):
    assert "try --part '*lin*'" in cli("causes", "--part", "lin").stderr
    assert "no run has the id or name" in cli.error("causes", "--run", "absent")
    with without_groups(daemon) as url:
        assert "too old to count causes" in cli.error("causes", "--url", url)


def test_show_counts_the_failures_that_name_no_pair(cli):
    lines = [line.split() for line in cli("show", "r").stdout.splitlines()]
    assert ["DIVERGED", "(no", "part)", "4"] in lines


def test_a_search_with_no_word_deletes_nothing(cli):
    assert "--search is empty" in cli.error("delete", "--search", " ")


def test_long_names_leave_the_numbers_under_their_titles(cli, daemon):
    pair = ("robot0/gripper/left_finger_pad_collision", "kitchen/cabinet/door_handle_collision")
    daemon.record({"run": "long"}, [frame(step / 20, (*pair, 0.015)) for step in range(3)])
    piped = cli("causes").stdout.splitlines()
    shown = cli.on_terminal("causes", columns=200, env={"NO_COLOR": "1"}).splitlines()
    assert all(line[0] != " " for line in piped), "a script finds each row on one line"
    for heading, *lines in (piped, shown):
        times = [found.start() for line in lines if (found := re.search(r"\d{4}-", line))]
        assert times == [heading.index("FIRST")] * (len(piped) - 1)
