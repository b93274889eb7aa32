import importlib.util
import math
import os
import re
import subprocess

import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import BUILD, ROOT

spec = importlib.util.spec_from_file_location("peg", ROOT / "examples/peg/peg.py")
peg = importlib.util.module_from_spec(spec)
spec.loader.exec_module(peg)


@pytest.mark.parametrize("stiffness", peg.STIFFNESSES_N_M)
@pytest.mark.parametrize("direction", [0, 7.5, 135])
def test_the_lean_is_that_of_qpos_and_the_walls_account_for_it(direction, stiffness):
    model = peg.load_model(stiffness)
    data = peg.start_world(model, direction, seed=3)
    with simhealth.watch(model, data, policy=peg.POLICY, server=None) as watch:
        watch.step(round(peg.PUSH_S / model.opt.timestep) - 1)
        # A step is judged on the pose that it starts from.
        height, w, x, y, z = data.qpos[2:]
        watch.step()
        fit = watch.health()["fits"][0]

    lean = 2 * math.atan2(math.hypot(x, y), math.hypot(w, z))
    assert fit["lean_ratio"] * fit["allowed_lean_rad"] == pytest.approx(lean, rel=1e-9)
    # The peg may ride up a little, and is then allowed a little more than 0.575 degrees.
    engaged = 0.02 - max(0, height - 0.02 * math.cos(lean) - 0.006 * math.sin(lean))
    allowed = fit["allowed_lean_rad"]
    assert engaged * math.sin(allowed) + 0.012 * math.cos(allowed) == pytest.approx(
        0.0122, abs=1e-9
    )
    assert math.degrees(fit["direction_rad"]) == pytest.approx(direction, abs=3)
    assert fit["lean_ratio"] > 1.01
    assert fit["wall_ratio"] - 1 == pytest.approx(fit["lean_ratio"] - 1, rel=0.1)


@pytest.mark.parametrize("stiffness", peg.STIFFNESSES_N_M)
def test_a_contact_is_as_stiff_as_its_tag_says(stiffness):
    model = peg.load_model(stiffness)
    data = peg.start_world(model, 0, seed=0)
    mujoco.mj_step(model, data, 600)
    deepest = np.argmin(data.contact.dist)
    force = np.zeros(6)
    mujoco.mj_contactForce(model, data, deepest, force)
    assert force[0] / -data.contact.dist[deepest] == pytest.approx(stiffness, rel=0.05)


def test_one_command_prints_the_direction_table(tmp_path):
    printed = subprocess.run(
        [ROOT / "examples/peg/run", "--worlds", "1", "--directions", "135", "7.5"],
        env={**os.environ, "SIMHEALTH_BUILD": str(BUILD)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    table = printed.split("$ simhealth compare")[1]
    rows = re.findall(r"^\s*(7\.5|135)\s+(1\.\d+) / \S+ *\S*\s+(1\.\d+) /", table, re.MULTILINE)
    assert [row[0] for row in rows] == ["7.5", "135"], table
    assert all(float(soft) > 1.05 > float(stiff) > 1 for _, soft, stiff in rows)
    assert not list(tmp_path.iterdir())
