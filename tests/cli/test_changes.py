"""pin, unpin and delete, from the command line and from Python."""

import pytest

import simhealth
from support.ingest import press

NOTE = "=1+1 '; DROP TABLE pins; -- 板 &x=%\x1b[2J\nend"


def ids(daemon):
    return {run["id"] for run in daemon.get("/v1/runs")["runs"]}


@pytest.fixture(autouse=True)
def runs(daemon):
    for run in ("a", "b"):
        daemon.record({"run": run, "name": "ppo", "launch": "one", "tags": {"seed": run}}, [])
    daemon.record({"run": "c", "name": "press"}, press(0, 12))


def test_a_note_shows_wherever_its_run_does_and_stays_text(cli, daemon):
    assert "PINNED" not in cli("runs").stdout
    assert cli("pin", "a", "--note", NOTE).stdout == "Pinned run a\n"
    daemon.stop()
    daemon.start()
    assert [(run["pinned"], run["note"]) for run in cli.json("runs")["runs"]] == [
        (False, None),
        (False, None),
        (True, NOTE),
    ]
    for words in (["runs"], ["groups"], ["show", "a"], ["show", "ppo"], ["events"]):
        shown = cli(*words).stdout
        assert "DROP TABLE pins; -- 板 &x=%" in shown, words
        assert "\x1b" not in shown
        assert "\nend" not in shown
    assert "at most 1000 bytes" in cli.error("pin", "a", "--note", "x" * 1001)


def test_a_name_pins_its_whole_group_which_has_each_note_once(cli, daemon):
    assert cli.json("pin", "ppo", "--note", "paper") == {"pinned": ["b", "a"]}
    assert daemon.get("/v1/groups/ppo")["note"] == "paper"
    cli("pin", "b", "--note", "pap")
    cli("pin", "ppo")
    assert daemon.get("/v1/groups/ppo")["note"] == "paper; pap"
    for _ in range(2):
        assert cli.json("unpin", "ppo") == {"unpinned": ["b", "a"]}
    group = daemon.get("/v1/groups/ppo")
    assert (group["pinned"], group["note"]) == (False, None)
    events = daemon.get("/v1/events?run=b")["events"][2:]
    assert [(event["type"], event["by"], event.get("note")) for event in events] == [
        ("run_pinned", "127.0.0.1", "paper"),
        ("run_pinned", "127.0.0.1", "pap"),
        ("run_unpinned", "127.0.0.1", None),
    ]


def test_a_pinned_run_is_deleted_only_after_unpin(cli, daemon):
    cli("pin", "a")
    assert cli.error("delete", "a") == 'simhealth: run "a" is pinned; unpin it first'
    result = cli("delete", "--name", "ppo")
    assert (result.stdout, ids(daemon)) == ("Deleted run b\n", {"a", "c"})
    assert "keeping run a, which is pinned" in result.stderr
    cli("unpin", "a")
    assert cli.json("delete", "a") == {"deleted": "a"}


def test_a_dry_run_foretells_a_delete_that_goes_on_past_a_refusal(cli, daemon):
    with daemon.connect() as sender:
        sender.ask({"type": "open", "run": "live"})
        dry = cli("delete", "--worst-status", "UNKNOWN", "--dry-run", status=2)
        assert dry.stdout == "Would delete run b\nWould delete run a\n"
        assert cli.json("delete", "c", "--dry-run") == {"deleted": "c", "dry_run": True}
        assert ids(daemon) == {"a", "b", "c", "live"}
        real = cli("delete", "--worst-status", "UNKNOWN", status=2)
        assert real.stderr == dry.stderr
        assert '"live" is still connected' in real.stderr
    assert ids(daemon) == {"c", "live"}
    assert cli("delete", "--tag", "seed=z").stdout == "No runs to delete.\n"
    assert cli.json("delete", "--group", "press") == {"deleted": ["c"]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "needs RUN or a filter"),
        (["--dry-run"], "needs RUN or a filter"),
        (["--name", ""], "--name is empty"),
        (["--state", "closed", "--search="], "--search is empty"),
        (["a", "--name", "press"], "not both"),
        (["--until", "soon"], "until must be a time"),
    ],
)
def test_a_delete_that_does_not_say_what_deletes_nothing(cli, daemon, words, cause):
    assert cause in cli.error("delete", *words)
    assert ids(daemon) == {"a", "b", "c"}


def test_python_does_the_same(daemon):
    client = simhealth.Client(daemon.url)
    assert client.pin("ppo", NOTE) == ["b", "a"]
    assert client.unpin("b") == ["b"]
    assert client.run("a")["note"] == NOTE
    with pytest.raises(simhealth.QueryError) as refusal:
        client.delete("a")
    assert (refusal.value.status, refusal.value.code) == (409, "run_pinned")
    assert client.delete("ppo") == "b"
    assert ids(daemon) == {"a", "c"}


def test_a_search_deletes_only_runs_with_that_very_text(cli, daemon):
    daemon.record({"run": "meant", "name": "seed 1"}, [])
    daemon.record({"run": "other", "name": "seed 2", "engine": "mujoco 3.1"}, [])
    assert cli.json("delete", "--search", "seed 1")["deleted"] == ["meant"]
