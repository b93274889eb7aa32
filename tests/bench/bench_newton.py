"""The host's share of watching Newton, at the size that Isaac Lab usually runs."""

import json
import os
import subprocess
from pathlib import Path

from harness import Result

from support.daemon import ROOT

ENGINES = ROOT / "build/engines"


def measure(scratch: Path):
    python = ENGINES / "newton-1.9/bin/python"
    if not python.exists():
        install = 'need_environment "$0" "newton[sim]==1.9.*"'
        subprocess.run(["bash", "-c", install, python.parents[1]], check=True)
    printed = subprocess.check_output(
        [python, Path(__file__).with_name("time_newton.py")],
        env={"WARP_CACHE_PATH": str(ENGINES / "kernels"), **os.environ},
    )
    spent = json.loads(printed.splitlines()[-1])
    detail = ", ".join(f"{name} {seconds * 1e3:.3g} ms" for name, seconds in spent.items())
    yield Result("observe after a reset, over observe", spent["reset"] / spent["observe"])
    yield Result(
        "collect every 24 steps, for each step, over observe",
        spent["collect"] / spent["observe"],
        detail=f"A step of 4,096 worlds: {detail}",
    )
