"""MuJoCo Warp's own step, captured with scan(), against judging every step.

Each kind of model compiles its own physics, so these are slow.
"""

import importlib.util
from pathlib import Path

import mujoco
import numpy as np
import pytest

pytest.importorskip("mujoco_warp", reason="`./dev engines screen` installs it and runs these")
from support.screening import Played, Stepped, Twins
from support.shooting import fire, shooting_range
from support.walkers import DECIMATION, Walkers

pytestmark = pytest.mark.slow

SCENES = Path(__file__).parents[1] / "scenes"


@pytest.mark.skipif(not importlib.util.find_spec("mjlab"), reason="`./dev engines screen` has them")
@pytest.mark.parametrize("ground", ["flat", "rough"])
@pytest.mark.parametrize("name", ["G1", "Go1"])
def test_robots(daemon, name, ground):
    walkers = Walkers(name, ground)
    engine = Stepped(walkers.model, 8, **walkers.room)
    engine.data.qpos.assign(walkers.starts(8).astype(np.float32))
    with Twins(engine, daemon=daemon) as twins:
        for action in range(420 // DECIMATION):
            twins.reset(walkers.drive(engine.data))
            if action % 20 == 10:  # One world at a time is thrown at the ground.
                qvel = engine.data.qvel.numpy().copy()
                qvel[action // 20, 2] = -8
                engine.data.qvel.assign(qvel)
            twins.step(DECIMATION)
        twins.finish()
    assert twins.seen >= {"PEN_WARN", "PEN_FAIL"}
    assert "DATA_GAP" not in twins.seen
    assert twins.judged_share() < 0.25


def test_shots(daemon):
    rng = np.random.default_rng(2)
    host = shooting_range(rng, "terrain")
    engine, start = Stepped(host, 8, nconmax=128, njmax=512), mujoco.MjData(host)
    with Twins(engine, daemon=daemon) as twins:
        for _ in range(6):
            qpos, qvel = engine.data.qpos.numpy().copy(), engine.data.qvel.numpy().copy()
            for world in range(8):
                fire(rng, host, start)
                qpos[world], qvel[world] = start.qpos, start.qvel
            engine.data.qpos.assign(qpos)
            engine.data.qvel.assign(qvel)
            twins.reset([True] * 8)
            twins.step(35)
        twins.finish()
    assert twins.seen >= {"TUNNEL", "PEN_FAIL", "FAST_CONTACT"}


@pytest.mark.parametrize(
    "name", sorted(each.stem for each in SCENES.glob("*.xml") if each.stem != "arena_overflow")
)
def test_faulty_scenes(daemon, name):
    """MuJoCo steps these, since some of their faults are its own."""
    engine = Played(mujoco.MjModel.from_xml_path(str(SCENES / f"{name}.xml")), 1)
    if engine.host.nkey:
        mujoco.mj_resetDataKeyframe(engine.host, engine.worlds[0], 0)
    with Twins(engine, daemon=daemon) as twins:
        twins.step(210)
        twins.finish()


def test_a_blow_up(daemon):
    engine = Stepped(mujoco.MjModel.from_xml_path(str(SCENES / "hidden_autoreset.xml")), 2)
    with Twins(engine, daemon=daemon) as twins:
        twins.step(150)
        twins.reset([True, False])
        twins.step(60)
        twins.finish()
    assert "DIVERGED" in twins.seen
