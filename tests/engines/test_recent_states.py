"""What a device's ring of states gives a failure: a moving picture, and a replay on CPU MuJoCo."""

import copy

import mujoco
import numpy as np
import pytest

import simhealth
from support.cli import Cli
from support.glb import Glb

wp = pytest.importorskip("warp", reason="`./dev test engines` installs it and runs these")
screening = pytest.importorskip("support.screening")

PRESS = """<mujoco><option integrator="implicitfast"/><worldbody>
    <geom name="floor" type="plane" size="1 1 1"/><geom name="post" size=".1" pos="3 0 0"/>
    <body pos="0 0 .06"><joint name="z" type="slide" damping="20"/>
    <geom name="ram" size=".05" mass=".2"/></body>
    </worldbody><actuator><motor joint="z"/></actuator></mujoco>"""


class Press:
    """Three rams, of which the last is larger and higher on the device, and hits the floor."""

    def __init__(self, integrator="implicitfast"):
        host = mujoco.MjModel.from_xml_string(PRESS.replace("implicitfast", integrator))
        self.engine = engine = screening.Played(host, 3)
        engine.models[2] = copy.copy(host)
        engine.models[2].geom_size[2, 0] = engine.models[2].geom_rbound[2] = 0.055
        engine.models[2].body_pos[1, 2] = 0.07
        for name, dtype in ("geom_size", wp.vec3), ("geom_rbound", float), ("body_pos", wp.vec3):
            rows = np.array([getattr(model, name) for model in engine.models])
            setattr(engine.model, name, wp.array(rows, dtype=dtype))
        engine.worlds[2].ctrl[0] = -150
        engine.data.ctrl.assign([[0], [0], [-150]])
        self.heights = []

    def run(self, w, steps, period, stride=1):
        """With no period, it observes. It looks at the first of every `stride` steps."""
        for step in range(1, steps + 1):
            self.engine.advance()
            self.heights.append(self.engine.worlds[2].geom_xpos[2, 2])
            if (step - 1) % stride:
                continue
            if period is None:
                w.observe()
                continue
            w.scan()
            if step % period == 0:
                w.collect()


def replay(daemon, folder, run, episode=0):
    words = ["replay", run, "--world", "2", "--episode", str(episode), "--out", "out"]
    with Cli(folder, daemon.env).start(*words) as command:
        command.communicate()  # Its status depends on whether its own MuJoCo is this release.
    return simhealth.replay(folder / "out")


@pytest.mark.parametrize("period", [None, 1, 200])
def test_a_failure_is_pictured_and_replayed_with_its_own_worlds_model(daemon, tmp_path, period):
    press = Press()
    with press.engine.watch(server=daemon.server, profile="standard") as w:
        press.run(w, 200, period)
        failure = w.health(2)["failure"]
    glb = Glb.of(daemon, w.run, world=2)
    steps = [round(step["t_s"] / 0.002) for step in glb.steps]
    assert len(steps) > 10 and glb.steps[-1]["t_s"] == pytest.approx(failure["t_s"])
    shown = [glb.pose("ram", index)[0][2] for index in range(len(steps))]
    assert shown == pytest.approx([press.heights[step] for step in steps], abs=1e-6)
    assert glb.pose("post")[0] == pytest.approx([3, 0, 0])

    result = replay(daemon, tmp_path, w.run)
    assert (result["recurred"], result["identical"]) == (True, False)
    assert result["recorded_by"].startswith("mujoco-warp ")
    assert result["engine"] == f"mujoco {mujoco.__version__}"
    depths = [max(0.055 - height, 0) for height in press.heights[: len(result["steps"])]]
    assert [step["depth_m"] for step in result["steps"]] == pytest.approx(depths, abs=1e-6)
    assert result["steps"][-1]["recorded_depth_m"] == pytest.approx(failure["depth_m"])


@pytest.mark.parametrize(("integrator", "stride"), [("implicitfast", 4), ("RK4", 1)])
def test_skipped_steps_and_rk4_are_pictured_at_their_times(daemon, tmp_path, integrator, stride):
    press = Press(integrator)
    with press.engine.watch(server=daemon.server, profile="standard") as w:
        press.run(w, 12, None, stride)
        w.reset([2])
        press.heights.clear()
        press.run(w, 200, None, stride)
    glb = Glb.of(daemon, w.run, episode=1, world=2)
    steps = [round(step["t_s"] / 0.002) for step in glb.steps]
    assert len(steps) > 3 and steps == list(range(0, steps[-1] + 1, stride))
    shown = [glb.pose("ram", index)[0][2] for index in range(len(steps))]
    assert shown == pytest.approx([press.heights[step] for step in steps], abs=1e-4)
    result = replay(daemon, tmp_path, w.run, episode=1)
    assert result["recurred"]
    assert [step["t_s"] for step in result["steps"]] == [step["t_s"] for step in glb.steps]


def test_an_episode_that_starts_buried_and_ends_before_the_collect_is_replayed(daemon, tmp_path):
    press = Press()
    with press.engine.watch(server=daemon.server, profile="standard") as w:
        press.run(w, 3, 200)
        w.reset([2])
        press.engine.worlds[2].qpos[0], press.engine.worlds[2].qvel[0] = -0.055, 0
        press.run(w, 10, 200)
        w.reset([2])
        press.run(w, 1, 1)
        metrics = w.episode_metrics()
        assert w.episode_metrics() == {"simhealth/episodes": 0}
    names = ["episodes", "invalid", "flag/START_PEN", "flag/TUNNEL"]
    assert [metrics[f"simhealth/{name}"] for name in names] == [2, 0.5, 0.5, 0]
    result = replay(daemon, tmp_path, w.run, episode=1)
    assert result["recurred"] and "START_PEN" in result["world"]["seen_flags"]
    assert result["steps"][0]["depth_m"] == pytest.approx(0.04, abs=1e-6)


def test_states_that_were_overwritten_are_not_passed_off_as_the_failures(daemon):
    press = Press()
    w = press.engine.watch(server=daemon.server, profile="standard", keep_steps=20)
    with w, pytest.warns(RuntimeWarning, match="raise keep_steps"):
        press.run(w, 200, 200)
    incident = daemon.get(f"/v1/runs/{w.run}/worlds/2/incident")
    assert "states.zst" not in [each["name"] for each in incident["attachments"]]
    glb = Glb.of(daemon, w.run, world=2)
    assert len(glb.steps) == 1 and glb.pose("post")[0] == pytest.approx([3, 0, 0])
