"""groups, and show and export of a group and of outcomes."""

import csv
import io
import json
import re

import pytest

from support.cli import Cli
from support.daemon import frame
from support.experiment import (
    AWKWARD_OUTCOME,
    episode,
    exploit,
    one_blow_up,
    record_workers,
    without_groups,
)


@pytest.mark.asan
def test_a_name_shows_every_worker_of_its_newest_launch(cli, daemon):
    record_workers(daemon, "ppo", "old", [[episode(0.015)], [episode(0.015)]])
    record_workers(daemon, "ppo", "new", one_blow_up())
    group = daemon.get("/v1/groups/ppo")

    text = cli("show", "ppo").stdout
    assert text == cli("show", group["id"]).stdout
    assert f"Group {group['id']} (ppo): closed, OK, at worst INVALID" in text
    assert "4 runs: 1 INVALID, 3 OK" in text
    assert "40 ended episodes: 1 INVALID, 39 OK" in text
    assert re.search(r" new-0 +0 +3 +0.1000 +PEN_FAIL", text)
    assert group["first_failure"]["problem"] in text
    assert f"/#/groups/{group['id']}" in text
    deeper = cli(*re.search(r"First failure: simhealth (.*)", text)[1].split()).stdout
    assert "World 0, episode 3: INVALID" in deeper
    assert "Outcome: seed 3\n" in deeper

    # The failure is found, though these workers attached nothing to it.
    assert "episode 3 of world 0 has no replay" in cli.error("replay", "ppo")

    alone = cli("show", "new-3").stdout
    assert "10 ended episodes: 10 OK" in alone
    assert f"Its group of 4 runs: simhealth show {group['id']}" in alone


@pytest.mark.asan
def test_a_script_for_one_run_still_reads_a_group(cli, daemon):
    record_workers(daemon, "ppo", "w", one_blow_up())
    whole, newest = cli.json("show", "ppo"), cli.json("show", "w-3")
    assert {key: type(whole[key]) for key in newest if newest[key] is not None} == {
        key: type(value) for key, value in newest.items() if value is not None
    }
    assert (whole["id"], whole["seq"], whole["group"]) == ("w-3", newest["seq"], newest["group"])
    assert (whole["episodes"], whole["worst_status"]) == (40, "INVALID")
    runs = ["w-3", "w-2", "w-1", "w-0"]
    assert [run["id"] for run in whole["runs"]] == [each["run"] for each in whole["worlds"]] == runs
    assert whole["pairs"][0]["run"] == whole["first_failure"]["run"] == "w-0"
    assert whole["outcomes"] == daemon.get("/v1/groups/ppo/outcomes")

    one = cli("show", "ppo", "--episode", 2, "--json")
    assert json.loads(one.stdout)["outcome"] == {"seed": 32}
    assert "newest of the group's 4 runs, w-3" in one.stderr


def test_groups_lists_each_launch_once(cli, daemon):
    assert cli("groups").stdout == "No groups found.\n"
    record_workers(daemon, "ppo", "big", [[episode(0.015)], *[[episode()]] * 19])
    daemon.record({"run": "alone"}, episode())
    assert cli.json("groups")["groups"] == daemon.get("/v1/groups")["groups"]
    _, row = cli("groups", "--worst-status", "INVALID").stdout.splitlines()
    assert re.search(r"ppo .* closed +20 +20 +1 +INVALID", row)
    assert len(cli.json("runs", "--group", "ppo")["runs"]) == 20
    assert "PEN_FAILED" in cli.error("groups", "--flag", "PEN_FAILED")

    def listed(*options):
        return re.findall(r"^  (big-\d+) ", cli("show", "ppo", *options).stdout, re.M)

    assert (listed()[0], len(listed()), len(listed("--all"))) == ("big-0", 16, 20)


def test_show_compares_flagged_with_clean_episodes(cli, daemon):
    record_workers(daemon, "ppo", "w", exploit())
    for operand, path in [("ppo", "groups/ppo"), ("w-0", "runs/w-0")]:
        answer = daemon.get(f"/v1/{path}/outcomes")
        text = cli("show", operand).stdout
        assert answer["verdict"] == "possible_exploit"
        assert answer["summary"] in text
        assert answer["trend"]["flagged"]["summary"] in text
        *figures, verdict = re.search(r"^  return +(\d.*)", text, re.M)[1].split()
        keys = "episodes", "mean", "other_episodes", "other_mean", "difference", "low", "high"
        expected = [answer["outcomes"][0]["flagged"][key] for key in keys]
        assert [float(each) for each in figures] == pytest.approx(expected, rel=1e-3)
        assert verdict == "higher"


@pytest.mark.asan
def test_a_crashed_workers_failure_is_shown_though_it_never_ended(cli, daemon):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "crashed", "name": "ppo", "launch": "w"})
        connection.send(*episode(0.015)[:-1])
        connection.ask({"type": "sync"})
    record_workers(daemon, "ppo", "w", [[episode()]])
    text = cli("show", "ppo").stdout
    assert re.search(r"not ended +crashed +0 +0 +0.1000 +PEN_FAIL", text)
    assert "The latest, episode 0 of world 0 in run crashed:\n  link is 15 mm into table" in text
    assert "group is not closed" in cli("export", "ppo").stderr


@pytest.mark.asan
def test_a_run_whose_last_act_was_a_reset_reads_as_it_ended(cli, daemon):
    daemon.record({"run": "one"}, episode())
    daemon.record({"run": "two", "worlds": 2}, [*episode(), *episode(0.015, world=1)])
    assert "World 0, episode 0: OK" in cli("show", "one").stdout
    assert (
        "before: simhealth show one --world 0 --episode 0"
        in cli("show", "one", "--world", 0).stdout
    )
    text = cli("show", "two").stdout
    assert "2 worlds: 1 INVALID, 1 OK" in text
    assert text.count("link is 15 mm into table") == 1
    assert "UNKNOWN" not in text + cli("runs").stdout + cli("groups").stdout


@pytest.mark.asan
def test_export_gives_a_whole_group_with_its_outcomes_last(cli, daemon):
    daemon.record({"run": "plain", "tags": {"worker": 0}}, episode())
    late = episode(seed=2**40 + 1, **{"return": 0.1, AWKWARD_OUTCOME: -1})
    record_workers(daemon, "ppo", "w", [[episode(), episode(seed=1)], [late]])

    (old_titles, _) = csv.reader(io.StringIO(cli("export", "plain").stdout))
    titles, *rows = csv.reader(io.StringIO(cli("export", "ppo").stdout))
    assert titles[:-3] == old_titles
    assert {len(row) for row in rows} == {len(titles)}
    escaped = AWKWARD_OUTCOME.replace("\x1b", r"\x1b")
    wanted = "run", "tag_worker", "outcome_seed", "outcome_return", f"outcome_{escaped}"
    assert [[row[titles.index(title)] for title in wanted] for row in rows] == [
        ["w-0", "0", "", "", ""],
        ["w-0", "0", "1", "", ""],
        ["w-1", "1", "1099511627777", "0.1", "-1"],
    ]
    lines = cli("export", "ppo", "--json").stdout.splitlines()
    assert [json.loads(line) for line in lines] == daemon.get("/v1/groups/ppo/episodes")["episodes"]
    assert lines[0].count('"run"') == 1

    for words in "show ppo", "show w-1", "show w-1 --episode 0", "export ppo":
        shown = cli.on_terminal(*words.split(), env={"NO_COLOR": "1"})
        assert "2J" in shown
        assert "\x1b" not in shown


@pytest.mark.asan
def test_a_daemon_without_groups_is_read_run_by_run(daemon, tmp_path):
    record_workers(daemon, "ppo", "w", one_blow_up())
    with without_groups(daemon) as url:
        cli = Cli(tmp_path, {**daemon.env, "SIMHEALTH_URL": url})
        assert "Run w-3 (ppo)" in cli("show", "ppo").stdout
        assert cli.json("show", "ppo")["outcomes"] is None
        rows = list(csv.DictReader(io.StringIO(cli("export", "ppo").stdout)))
        assert [row["run"] for row in rows] == ["w-3"] * 10
        assert [group["runs"] for group in cli.json("groups")["groups"]] == [1] * 4
        assert "too old" in cli("groups").stderr
        assert "absent" in cli.error("show", "absent")


@pytest.mark.asan
def test_show_explains_each_flag_that_failed_nothing_once(cli, daemon):
    chatter = {"measure": "chatter_steps", "a": "wrist", "amount": 99}
    gain = {"measure": "energy_gain_ratio", "a": "top", "amount": 2}
    reset = {"type": "reset"}
    first = [frame(0, readings=[chatter, gain]), reset, frame(0)]
    second = [frame(0, faults=[{"flag": "BAD_CONTROL"}]), reset, frame(0)]
    for run, messages in [("one", first), ("two", second)]:
        daemon.record({"run": run, "name": "ppo", "launch": "w"}, messages)

    assert "The latest with CHATTER, episode 0 of world 0:" in cli("show", "one").stdout
    text = cli("show", "ppo").stdout
    assert "The latest with BAD_CONTROL, episode 0 of world 0 in run two:" in text
    assert text.count("joint wrist reversed") == text.count("top gained 200%") == 1
    assert "implicitfast" in text
