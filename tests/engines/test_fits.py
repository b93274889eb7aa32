"""The peg example's fit, under its own policy, on MuJoCo Warp and on Newton."""

import math
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import simhealth
from support.daemon import BUILD, ROOT

wp = pytest.importorskip("warp", reason="`./dev test engines` installs it and runs these")
newton = pytest.importorskip("newton")
from support.newton_scenes import Scene  # noqa: E402
from support.screening import Played, Twins  # noqa: E402

sys.path.insert(0, str(ROOT / "examples/peg"))
import peg  # noqa: E402
import peg_newton  # noqa: E402

ALLOWED_RAD = math.radians(0.5747)
FITS = {"fits": peg.POLICY["fits"]}


def test_mujoco_warps_arrays_give_mujocos_reading_and_scan_gives_the_same():
    model = peg.load_model(2e5)
    engine = Played(model, 2, room=128)
    engine.worlds = [peg.start_world(model, direction, seed=1) for direction in (0, 135)]
    starts = [peg.start_world(model, direction, seed=1) for direction in (0, 135)]
    with (
        simhealth.watch(model, starts, policy=peg.POLICY, server=None) as classic,
        Twins(engine, periods=[24], policy={**FITS, "on_fail": "record"}) as twins,
    ):
        classic.step(96)
        twins.step(96)
        for world in range(2):
            expected = classic.health(world)["fits"][0]
            given = twins.references["precision"].health(world)["fits"][0]
            for key in ("lean_ratio", "peak_lean_ratio", "wall_ratio", "direction_rad"):
                assert given[key] == pytest.approx(expected[key], abs=1e-3), key
        twins.finish()
    assert "FIT_WARN" in twins.seen


class Leaning(Scene):
    """Pegs that are held at a lean about the bore's middle, as Newton imports and collides them."""

    def __init__(self, ratios, directions_deg, meshes=False):
        world = peg_newton.build_world(peg.load_model(2e6), meshes)
        super().__init__([world] * len(ratios), ground=False)
        self.count, self.arguments = len(ratios), (self.state, self.contacts)
        for index, (ratio, direction) in enumerate(zip(ratios, directions_deg, strict=True)):
            angle = math.radians(direction)
            axis = wp.vec3(-math.sin(angle), math.cos(angle), 0)
            turn = wp.quat_from_axis_angle(axis, ratio * ALLOWED_RAD)
            centre = wp.vec3(0, 0, 0.01) + wp.quat_rotate(turn, wp.vec3(0, 0, 0.01))
            self.edit(self.state.body_q, index, [*centre, *turn])

    def advance(self):
        pass

    def launch(self):
        self.pipeline.collide(self.state, self.contacts)


@pytest.mark.filterwarnings("error::simhealth.DaemonWarning")
def test_mujocos_policy_measures_newtons_peg(daemon):
    ratios, directions = [0.5, 1.06, 1.2], [0, 45, 135]
    scene = Leaning(ratios, directions)
    with scene.watch(policy={**peg.POLICY, "dwell_s": 0.004}, server=daemon.server) as w:
        for _ in range(4):
            scene.observe()
        worlds = [w.health(world) for world in range(3)]
        assert w.sync()
        assert daemon.get(f"/v1/runs/{w.run}/worlds/2") == worlds[2]
    fits = [world["fits"][0] for world in worlds]
    assert [fit["lean_ratio"] for fit in fits] == pytest.approx(ratios, abs=1e-3)
    assert np.degrees([fit["direction_rad"] for fit in fits]) == pytest.approx(directions, abs=0.1)
    assert [fit["wall_ratio"] for fit in fits[1:]] == pytest.approx(ratios[1:], abs=0.01)
    assert [world["status"] for world in worlds] == ["OK", "DEGRADED", "INVALID"]
    assert worlds[2]["failure"]["flag"] == "FIT_FAIL"
    assert "peg/worldbody/peg/peg" in (worlds[2]["peak"]["a"], worlds[2]["peak"]["b"])


def test_newtons_scan_measures_the_fit_as_every_step_does():
    with Twins(Leaning([0.5, 1.2], [0, 90]), policy={**FITS, "dwell_s": 0.02}) as twins:
        twins.step(24)
        twins.finish()
    assert twins.seen >= {"FIT_WARN", "FIT_FAIL"}


@pytest.mark.slow
def test_the_meshes_for_the_sdf_bore_give_the_same_lean():
    scene = Leaning([1.2], [30], meshes=True)
    with scene.watch(policy=peg.POLICY) as w:
        scene.observe()
        fit = w.health()["fits"][0]
    assert fit["lean_ratio"] == pytest.approx(1.2, abs=1e-3)
    # The rim is 20 µm in the wall. Without an SDF, Newton reports 33 µm.
    assert 1.8e-5 < fit["wall_penetration_m"] < 4e-5


@pytest.mark.slow
def test_one_command_prints_the_table_by_direction_and_engine():
    options = "--engine warp newton --worlds 1 --directions 135 --stiffnesses 2e5"
    printed = subprocess.run(
        [ROOT / "examples/peg/run", *options.split()],
        env={**os.environ, "SIMHEALTH_BUILD": str(BUILD), "PEG_PYTHON": sys.executable},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    table = printed.split("$ simhealth compare")[1]
    assert re.search(r"mujoco-warp \S+\s+newton \S+", table), table
    (row,) = re.findall(r"^\s*135\s+(1\.\d+) / [\d. *]+?(1\.\d+) /", table, re.MULTILINE)
    assert all(1.04 < float(ratio) < 1.08 for ratio in row)
