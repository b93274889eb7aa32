import subprocess

import gymnasium
import mujoco
import numpy as np
import pytest

import simhealth
from support.daemon import SIMHEALTH
from support.stack import STEPS, stack_xml

MESH = '<asset><mesh name="m" vertex="{}"/></asset><worldbody>'.format(
    " ".join(
        f"{x} {y} {z}" for x in (-0.025, 0.025) for y in (-0.025, 0.025) for z in (-0.025, 0.025)
    )
)
MESHED = (
    stack_xml(500)
    .replace("<worldbody>", MESH)
    .replace('type="box" size="0.025 0.025 0.025"', 'type="mesh" mesh="m"')
)


def save(daemon, run, folder):
    """What `simhealth replay --out` needs no MuJoCo of its own for."""
    command = [SIMHEALTH, "replay", run, "--world", "0", "--out", folder]
    subprocess.run(command, env=daemon.env, capture_output=True)
    return folder


@pytest.mark.parametrize("source", [500, MESHED, "servo_press"], ids=["stack", "mesh", "servo"])
def test_a_failure_replays_bit_for_bit_after_a_restart(source, load, daemon, tmp_path):
    with simhealth.watch(*load(source), server=daemon.server) as w:
        w.step(STEPS)
        failure = w.health()["failure"]
    daemon.kill()
    daemon.start()
    replayed = simhealth.replay(save(daemon, w.run, tmp_path / "out"))
    assert (replayed["recurred"], replayed["identical"]) == (True, True)
    assert replayed["world"]["failure"] == failure
    assert all(step["depth_m"] == step["recorded_depth_m"] for step in replayed["steps"])
    assert replayed["steps"][-1]["depth_m"] >= failure["depth_m"]


def test_a_blow_up_in_gymnasium_replays(daemon, tmp_path):
    env = simhealth.gym.Watch(gymnasium.make("HalfCheetah-v5"), server=daemon.server)
    env.reset(seed=1)
    for step in range(30):
        env.unwrapped.data.qfrc_applied[0] = 1e15 if step == 29 else 0
        env.step(np.full(6, np.sin(step)))
    run = env.run
    env.close()
    replayed = simhealth.replay(save(daemon, run, tmp_path / "out"))
    assert (replayed["recurred"], replayed["identical"]) == (True, True)
    assert (replayed["world"]["failure"]["flag"], len(replayed["steps"])) == ("DIVERGED", 100)


def test_replay_can_be_switched_off(load, daemon):
    with simhealth.watch(*load(500), server=daemon.server, replay=False) as w:
        assert not w.step(STEPS)
    assert daemon.get(f"/v1/runs/{w.run}/worlds/0/incident")["attachments"] == []


def test_bad_folders_and_other_releases_are_named(load, daemon, tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="states"):
        simhealth.replay(tmp_path)
    with simhealth.watch(*load(500), server=daemon.server) as w:
        w.step(STEPS)
    folder = save(daemon, w.run, tmp_path / "out")
    with monkeypatch.context() as patch, pytest.raises(ValueError, match=mujoco.__version__):
        patch.setattr(mujoco, "mj_versionString", lambda: "99.0.0")
        simhealth.replay(folder)
    for name in ("model.mjb.zst", "states.zst"):
        (folder / name).write_bytes((folder / name).read_bytes()[:-9])
        with pytest.raises(ValueError, match=f"{name}: .*cut short"):
            simhealth.replay(folder)
