import subprocess
import sys

from support.daemon import ROOT


def test_the_rollout_example_finds_the_crossing_and_the_silent_reset(daemon, tmp_path):
    command = [sys.executable, ROOT / "examples/saved/rollout.py"]
    ended = subprocess.run(command, env=daemon.env, cwd=tmp_path, capture_output=True, text=True)
    healthy, shot, blown = [line for line in ended.stdout.splitlines() if line[:1].isdigit()]
    assert healthy.startswith("0 OK")
    assert shot.startswith("1 INVALID TUNNEL")
    assert blown.startswith("2 INVALID DIVERGED")
    assert "silently reset" in blown
    assert daemon.get("/v1/runs")["runs"][0]["frames"] == 1500
