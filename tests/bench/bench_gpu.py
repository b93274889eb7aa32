"""What scan() and collect() add to MuJoCo Warp's captured step, on a GPU if there is one."""

import json
import os
import subprocess
from pathlib import Path

from harness import Result

from support.daemon import ROOT, Daemon

SCENES = [("humanoid", "flat"), ("G1", "flat"), ("Go1", "flat"), ("G1", "rough"), ("Go1", "rough")]


def results(name, spent):
    """The targets are for healthy robots; those on rough ground are only reported."""

    def target(most):
        return {} if "rough" in name else {"at_most": most}

    step = f"of {spent['step_us']:.3g} µs, for {spent['worlds']} worlds on {spent['device']}"
    if "added" in spent:
        yield Result(
            f"{name}: scan and collect add", spent["added"] * 100, "%", **target(5), detail=step
        )
    else:
        yield Result(f"{name}: scan adds", spent["scan"] * 100, "%", **target(3), detail=step)
        yield Result(f"{name}: collect adds", spent["collect"] * 100, "%", **target(0.15))
        yield Result(f"{name}: the thread that sends adds", spent["sender"] * 100, "%")
    yield Result(f"{name}: leaves the device, a world-step", spent["bytes"], "B", **target(40))
    yield Result(f"{name}: steps judged in full", spent["judged"] * 100, "%", **target(5))


def measure(scratch: Path):
    subprocess.run([ROOT / "tests/engines/install-robots"], check=True)
    program = [ROOT / "build/engines/screen/bin/python", Path(__file__).with_name("time_screen.py")]
    environment = {**os.environ, "WARP_CACHE_PATH": str(ROOT / "build/engines/kernels")}
    with Daemon(scratch) as daemon:
        for robot, ground in SCENES:
            printed = subprocess.check_output(
                [*program, robot, ground, daemon.server], env=environment
            )
            yield from results(f"{robot}, {ground}", json.loads(printed.splitlines()[-1]))
