"""The examples for saved data and other engines, on the real packages."""

import subprocess

import pytest

from support.daemon import ROOT
from support.suites import PROGRAMS, environment, python_of

# Moves the assets to another machine's folder, and plants a fault in two of three demonstrations.
SPOIL = """
import h5py, numpy, os, robosuite
with h5py.File("demo.hdf5", "r+") as file:
    for demo in file["data"].values():
        here = os.path.dirname(robosuite.__file__)
        demo.attrs["model_file"] = demo.attrs["model_file"].replace(here, "/home/x/robosuite")
    file["data/demo_2/states"][10:, 12] = 0.5
    file["data/demo_3/states"][20, 3] = numpy.nan
"""


@pytest.fixture
def run(daemon, tmp_path):
    def run(suite, *arguments, status=0):
        if not python_of(suite).exists():
            pytest.skip(f"`./dev suites {suite}` installs it and runs this")
        ended = subprocess.run(
            [python_of(suite), *arguments],
            env=environment(daemon, suite),
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == status, ended.stderr
        return ended.stdout.splitlines()

    return run


def test_robosuite_demonstrations_are_audited(run, daemon):
    audit = ("robosuite", ROOT / "examples/saved/audit_hdf5.py", "demo.hdf5")
    run("robosuite", PROGRAMS / "lift_demos.py", "3")
    assert run(*audit) == ["0 of 3 demonstrations are invalid"]
    run("robosuite", "-c", SPOIL)
    through, blown, total = run(*audit, status=1)
    assert through.startswith("demo_2 INVALID TUNNEL - cube_g0 passed through table_collision")
    assert blown.startswith("demo_3 INVALID DIVERGED")
    assert total == "2 of 3 demonstrations are invalid"
    assert [each["worlds"] for each in daemon.get("/v1/runs")["runs"]] == [3, 3]


@pytest.mark.timeout(900)
def test_a_sample_of_playground_worlds_is_judged(run, daemon):
    lines = run("playground", ROOT / "examples/saved/playground.py")[-4:]
    assert [line.split()[0] for line in lines] == list("0123")
    (stored,) = daemon.get("/v1/runs")["runs"]
    assert (stored["frames"], stored["status"]) == (400, "OK")
    assert all(float(line.split()[-3]) > 1 for line in lines)  # millimetres


def test_the_pybullet_ball_reads_tunnel(run):
    lines = run("pybullet", ROOT / "examples/pybullet/ball.py")
    assert lines[-1].startswith("INVALID TUNNEL - ball passed through wall")
