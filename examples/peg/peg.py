"""Pushes a peg sideways in its bore, as one run for each engine, direction and stiffness."""

import argparse
import importlib
import json
import math
from itertools import product
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import simhealth

HERE = Path(__file__).parent
POLICY = json.loads((HERE / "policy.json").read_text())
DIRECTIONS_DEG = [0, 7.5, 15, 22.5, 30, 45, 60, 90, 135, 180, 270]
STIFFNESSES_N_M = [2e5, 2e6]
FORCE_N = 5.0
PUSH_S = 0.5
# The peg crosses its clearance and strikes the wall, which would hide the steady lean's peak.
SETTLE_S = 0.1


def load_model(stiffness_n_m: float) -> mujoco.MjModel:
    """At rest a contact point pushes with mass * depth / (timeconst**2 * (1 - impedance))."""
    model = mujoco.MjModel.from_xml_path(str(HERE / "peg.xml"))
    mass = model.body("peg").mass[0]
    # A low impedance makes the peg rattle, and MuJoCo holds the time constant to two steps or more.
    timeconst = max(math.sqrt(mass / (stiffness_n_m * (1 - 0.95))), 2 * model.opt.timestep)
    model.geom_solref[:, 0] = timeconst
    model.geom_solimp[:, :2] = 1 - mass / (stiffness_n_m * timeconst**2)
    return model


def start_world(model: mujoco.MjModel, direction_deg: float, seed: int) -> mujoco.MjData:
    """A peg up to 20 µm off centre and 1 mrad out of true on each axis, clear of the seat."""
    random = np.random.default_rng(seed)
    data = mujoco.MjData(model)
    data.qpos[:3] += [*random.uniform(-20e-6, 20e-6, 2), 10e-6]
    mujoco.mju_quatIntegrate(data.qpos[3:], [*random.uniform(-1e-3, 1e-3, 2), 0], 1)
    angle = math.radians(direction_deg)
    data.ctrl = [FORCE_N * math.cos(angle), FORCE_N * math.sin(angle)]
    return data


class Worlds:
    """The peg's worlds on MuJoCo. peg_warp.py and peg_newton.py have the same class."""

    def __init__(self, model: mujoco.MjModel, starts: list[mujoco.MjData]) -> None:
        self._model, self._datas = model, starts

    def watch(self, **options: Any) -> simhealth.Watch:
        return simhealth.watch(self._model, self._datas, **options)

    def step(self, steps: int, watch: simhealth.Watch | None = None) -> None:
        if watch:
            watch.step(steps)
            return
        for data in self._datas:
            for _ in range(steps):
                mujoco.mj_step(self._model, data)


def worlds_on(engine: str) -> Any:
    if engine == "mujoco":
        return Worlds
    try:
        return importlib.import_module(f"peg_{engine}").Worlds
    except ModuleNotFoundError as error:
        raise SystemExit(
            f"--engine {engine} needs {error.name}: pip install 'newton[sim]'"
        ) from None


def push(
    engine: str, direction_deg: float, stiffness_n_m: float, worlds: int, settle_s: float
) -> str:
    """Streams one run, and returns a line on how its worlds ended."""
    model = load_model(stiffness_n_m)
    starts = [start_world(model, direction_deg, seed) for seed in range(worlds)]
    batch = worlds_on(engine)(model, starts)
    unwatched = round(settle_s / model.opt.timestep)
    batch.step(unwatched)

    tags = {"direction_deg": f"{direction_deg:g}", "stiffness_n_m": f"{stiffness_n_m:.0f}"}
    with batch.watch(name="peg", tags=tags, policy=POLICY) as watch:
        batch.step(round(PUSH_S / model.opt.timestep) - unwatched, watch)
        fits = [watch.health(world)["fits"][0] for world in range(worlds)]
        if not watch.sync():
            raise SystemExit("the daemon did not store the run")

    # What does not apply is None, which becomes NaN here.
    lean, wall = (np.array([fit[k] for fit in fits], float) for k in ("lean_ratio", "wall_ratio"))
    unexplained = np.abs((lean - wall) / (lean - 1)).max()
    return (
        f"{engine:6} {direction_deg:5g} deg {stiffness_n_m:8.0f} N/m: "
        f"ends at lean_ratio {lean.mean():.4f}, "
        f"wall_ratio {wall.mean():.4f}; at most {unexplained:.1%} of the excess unexplained"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--engine", nargs="+", action="extend", choices=["mujoco", "warp", "newton"]
    )
    parser.add_argument("--worlds", type=int, default=16)
    parser.add_argument(
        "--directions", type=float, nargs="+", default=DIRECTIONS_DEG, metavar="DEG"
    )
    parser.add_argument(
        "--stiffnesses", type=float, nargs="+", default=STIFFNESSES_N_M, metavar="N_PER_M"
    )
    parser.add_argument(
        "--settle",
        type=float,
        default=SETTLE_S,
        metavar="SECONDS",
        help="how much of the push goes unwatched; 0 includes the first impact",
    )
    options = parser.parse_args()
    if options.worlds < 1 or min(options.stiffnesses) <= 0:
        parser.error("--worlds and --stiffnesses must be above 0")
    if not 0 <= options.settle < PUSH_S:
        parser.error(f"--settle must be from 0 to under {PUSH_S}")
    engines = options.engine or ["mujoco"]
    for engine, stiffness, direction in product(engines, options.stiffnesses, options.directions):
        print(push(engine, direction, stiffness, options.worlds, options.settle), flush=True)


if __name__ == "__main__":
    main()
