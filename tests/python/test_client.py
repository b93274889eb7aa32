from datetime import datetime, timedelta

import pandas as pd
import pytest

import simhealth
from support.daemon import Daemon, frame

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


def test_a_missing_daemon_is_named(absent_daemon, monkeypatch):
    monkeypatch.setenv("SIMHEALTH_URL", absent_daemon.url)
    with pytest.raises(simhealth.QueryError, match=absent_daemon.http) as caught:
        simhealth.Client().runs()
    assert caught.value.status is None
