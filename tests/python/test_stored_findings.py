"""Findings on their way from a sender to the store, and out again."""

import json
import sqlite3
import subprocess
import sys

import mujoco
import pytest

import simhealth
from support.contract import CheckedDaemon
from support.daemon import SCENES, SIMHEALTH, wait_for

REPORTED = SCENES / "reported"
AWKWARD = "<b>\x1b[31m'; DROP TABLE findings; --"


@pytest.fixture
def daemon(tmp_path):
    with CheckedDaemon(tmp_path) as running:
        yield running


def finding(a, code="mine", **more):
    return {"type": "finding", "code": code, "a": a, "message": f"about {a}", **more}


def command(daemon, *arguments):
    done = subprocess.run([SIMHEALTH, *arguments], env=daemon.env, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def test_a_watchers_findings_are_stored_and_shown(daemon):
    model = mujoco.MjModel.from_xml_path(str(REPORTED / "point_inertia.xml"))
    worlds = [mujoco.MjData(model) for _ in range(3)]
    with simhealth.watch(model, worlds, server=daemon.server, name="spin") as watched:
        watched.step()
    assert [each["code"] for each in watched.findings] == ["implausible_inertia"]
    assert simhealth.Client(daemon.url).run("spin")["findings"] == watched.findings
    assert "Finding implausible_inertia:\n  base has too small" in command(daemon, "show", "spin")
    assert json.loads(command(daemon, "show", "spin", "--json"))["findings"] == watched.findings


@pytest.mark.parametrize("scene", ["reported/base_rub", "concave_hull"])
def test_run_stores_what_it_prints(daemon, scene):
    printed = json.loads(command(daemon, "run", SCENES / f"{scene}.xml", "--json"))
    assert len(printed["findings"]) == 1
    assert daemon.get(f"/v1/runs/{printed['run']}")["findings"] == printed["findings"]


@pytest.mark.skipif(
    not mujoco.mj_versionString().startswith("4.2."),
    reason="the command loads an MJB only of the MuJoCo that it was built with",
)
def test_the_command_finds_stale_bounds_in_a_saved_model(daemon):
    model = mujoco.MjModel.from_xml_path(str(REPORTED / "stale_bounds.xml"))
    model.geom("platform").size[0] = 0.4
    mujoco.mj_saveModel(model, "grown.mjb")
    assert "Finding stale_bounds" in command(daemon, "check", "grown.mjb")


def test_a_run_keeps_one_of_each_and_so_many_in_all(daemon):
    repeated = [finding("x"), finding("x", message="again"), finding("x", b="y", count=3)]
    floods = [finding(f"p{i}", f"code{code}") for code in range(10) for i in range(20)]
    daemon.record({"run": "r"}, repeated + floods)
    run = daemon.get("/v1/runs/r")
    assert run["findings"][:2] == [
        {"code": "mine", "a": "x", "b": None, "message": "about x", "count": 1, "help": None},
        {"code": "mine", "a": "x", "b": "y", "message": "about x", "count": 3, "help": None},
    ]
    assert (len(run["findings"]), run["seq"]) == (128, 203)
    assert sum(each["code"] == "code0" for each in run["findings"]) == 16


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"code": None}, "needs a code"),
        ({"message": ""}, "needs a message"),
        ({"message": "x" * 16385}, "message"),
        ({"count": 0}, "count"),
        ({"a": 3}, "a must"),
    ],
)
def test_a_bad_finding_is_refused_by_name(daemon, fields, cause):
    with daemon.connect() as connection:
        connection.ask({"type": "open"})
        reply = connection.ask({**finding("x"), **fields})
    assert (reply["code"], reply["seq"]) == ("bad_field", 0)
    assert cause in reply["message"]


def test_a_group_counts_its_runs_and_a_deleted_run_takes_its_own_away(daemon):
    daemon.record({"run": "a", "name": "n", "launch": "l"}, [finding("x"), finding(AWKWARD)])
    daemon.record({"run": "b", "name": "n", "launch": "l"}, [finding("x")])
    daemon.record({"run": "c", "name": "n", "launch": "l"}, [])

    def counts():
        found = simhealth.Client(daemon.url).group("n")["findings"]
        return [(each["a"], each["runs"]) for each in found]

    assert counts() == [("x", 2), (AWKWARD, 1)]
    shown = command(daemon, "show", "n")
    assert "Finding mine, in 2 of 3 runs:" in shown
    assert "\x1b" not in shown

    assert daemon.request("/v1/runs/a", "DELETE")[0] == 200
    assert counts() == [("x", 1)]
    db = sqlite3.connect(f"file:{daemon.db}?mode=ro", uri=True)
    wait_for(lambda: db.execute("SELECT count(*) FROM findings").fetchall() == [(1,)])
    db.close()


@pytest.mark.filterwarnings("ignore::simhealth.DaemonWarning")
@pytest.mark.parametrize("buffer_bytes", [256, 1 << 20], ids=["gap", "resume"])
def test_findings_outlast_an_outage(daemon, buffer_bytes):
    with simhealth.Run(["p"], server=daemon.server, buffer_bytes=buffer_bytes) as run:
        run.add_finding("mine", "before", "p")
        assert run.sync()
        daemon.kill()
        for step in range(200):
            run.frame(step / 100, [], [], [])
            if step % 50 == 49:
                run.add_finding("mine", "during", f"p{step}")
        daemon.start()
        assert run.sync()
        run.add_finding("mine", "after", "p", "q")
    assert len(run.findings) == 6
    assert daemon.get(f"/v1/runs/{run.run}")["findings"] == run.findings


def test_the_launcher_tells_of_a_finding_once(daemon, tmp_path):
    (tmp_path / "train.py").write_text(
        f"""
import mujoco, os
model = mujoco.MjModel.from_xml_path({str(REPORTED / "stale_bounds.xml")!r})
model.geom("platform").size[0] = 0.4
worlds = [mujoco.MjData(model) for _ in range(3)]
for data in worlds:
    mujoco.mj_step(model, data, 5)
"""
    )
    launch = [sys.executable, "-m", "simhealth", "train.py"]
    said = subprocess.run(launch, env=daemon.env, capture_output=True, text=True, check=True).stderr
    assert said.count("finding stale_bounds: platform sticks 319.6 mm out") == 1
    assert [each["runs"] for each in daemon.get("/v1/groups/train")["findings"]] == [3]
