from datetime import datetime, timedelta

import pandas as pd
import pytest

import simhealth
from support.daemon import Daemon, frame
from support.experiment import episode, exploit, one_blow_up, record_workers, without_groups

AWKWARD = "a/b?c=板 &#"
WORLDS = 1200  # more than one page


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("history")) as daemon:
        for kg, depth_m in [(5, 0), (80, 0.002)]:
            opening = {"run": f"load-{kg}", "name": "stack", "tags": {"kg": kg}, "worlds": WORLDS}
            daemon.record(opening, [frame(0, ("a", "b", depth_m), world=w) for w in range(WORLDS)])
        daemon.record({"name": AWKWARD}, [frame(0), {"type": "reset"}, frame(0)])
        yield simhealth.Client(daemon.url)


def test_runs_are_filtered(client):
    def ids(**filters):
        return [run["id"] for run in client.runs(**filters)]

    assert ids(name="stack") == ["load-80", "load-5"]
    assert ids(name="stack", limit=1) == ids(flag="PEN_WARN") == ids(tags={"kg": 80}) == ["load-80"]
    assert len(ids(since=datetime.now() - timedelta(hours=1), state="closed")) == 3
    assert ids(until=datetime.now() - timedelta(hours=1)) == []


def test_a_run_is_an_id_or_the_newest_of_a_name(client):
    assert client.run("load-5")["tags"] == {"kg": "5"}
    assert client.run("stack")["id"] == "load-80"
    assert [row["ended_by"] for row in client.episodes(AWKWARD)] == ["reset", "close"]


def test_whole_lists_load_into_pandas(client):
    worlds = pd.DataFrame(client.worlds("load-5"))
    assert worlds["world"].tolist() == list(range(WORLDS))
    assert worlds["peak_penetration_m"].dtype == float
    episodes = pd.json_normalize(client.episodes("load-80", flag="PEN_WARN", limit=1100))
    assert episodes["seen.PEN_WARN.depth_m"].tolist() == [0.002] * 1100
    assert len(client.episodes("load-80", world=0)) == 1
    assert client.worlds("load-80", status="OK") == []


def test_compare_loads_into_pandas(client):
    table = pd.DataFrame(client.compare("penetration_m", "kg", name="stack")).set_index("row")
    assert table["worst"].to_dict() == {"5": 0, "80": 0.002}


def test_refusals_name_their_cause(client):
    with pytest.raises(simhealth.QueryError, match="nothing") as caught:
        client.worlds("nothing")
    assert caught.value.status == 404
    with pytest.raises(simhealth.QueryError, match="flag") as caught:
        client.runs(flag="BROKEN")
    assert caught.value.status == 400


@pytest.mark.parametrize("name", ["ppo", AWKWARD, ".."])
def test_a_name_gives_every_worker_of_its_newest_launch(daemon, name):
    record_workers(daemon, name, "old", [[episode()], [episode()]])
    record_workers(daemon, name, "new", one_blow_up())
    client = simhealth.Client(daemon.url)
    episodes = pd.json_normalize(client.episodes(name))
    assert episodes["outcome.seed"].tolist() == list(range(40))
    assert episodes.query("worst_status == 'INVALID'")["run"].tolist() == ["new-0"]

    new, old = client.groups(name=name)
    assert client.group(name) == new == client.groups(flag="PEN_FAIL")[0]
    assert [row["run"] for row in client.episodes(old["id"])] == ["old-0", "old-1"]
    assert [run["id"] for run in client.runs(group=name, tags={"worker": 1})] == ["new-1"]
    assert client.run(name)["id"] == "new-3"
    assert len(client.episodes("new-3")) == 10
    for method in client.group, client.episodes, client.outcomes:
        with pytest.raises(simhealth.QueryError, match="nothing"):
            method("nothing")


def test_outcomes_are_a_groups_or_a_runs(daemon):
    record_workers(daemon, "ppo", "w", exploit())
    client = simhealth.Client(daemon.url)
    assert client.outcomes("ppo")["verdict"] == "possible_exploit"
    assert [client.outcomes(each)["outcomes"][0]["episodes"] for each in ("ppo", "w-0")] == [
        120,
        60,
    ]


def test_a_daemon_without_groups_is_read_run_by_run(daemon):
    record_workers(daemon, "ppo", "w", one_blow_up())
    with without_groups(daemon) as url:
        client = simhealth.Client(url)
        assert [(row["run"], row["outcome"]) for row in client.episodes("ppo")] == [
            ("w-3", {})
        ] * 10
        assert [group["runs"] for group in client.groups()] == [1] * 4
        assert client.group("ppo")["newest_run"] == "w-3"
        assert [run["id"] for run in client.runs(group="ppo")] == ["w-3"]
        with pytest.raises(simhealth.QueryError, match="too old"):
            client.outcomes("ppo")


def test_a_missing_daemon_is_named(absent_daemon, monkeypatch):
    monkeypatch.setenv("SIMHEALTH_URL", absent_daemon.url)
    with pytest.raises(simhealth.QueryError, match=absent_daemon.http) as caught:
        simhealth.Client().runs()
    assert caught.value.status is None


def test_causes_are_rows_across_runs(daemon):
    record_workers(daemon, "ppo", "w", [[episode(0.015)], [episode(0.015), episode(0.002)]])
    client = simhealth.Client(daemon.url)
    table = pd.DataFrame(client.causes(part="l?nk", group="ppo")).set_index("flag")
    assert list(table.loc["PEN_FAIL", ["failed_episodes", "runs"]]) == [2, 2]
    assert [row["episodes"] for row in client.causes(flag="PEN_WARN", tags={"worker": 1})] == [2]
    with without_groups(daemon) as url, pytest.raises(simhealth.QueryError, match="too old"):
        simhealth.Client(url).causes()
