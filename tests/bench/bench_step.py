"""What watching adds to mj_step: the local verdict, the sweep, replay states and streaming."""

import json
import subprocess
from pathlib import Path

import gymnasium
import mujoco
from harness import Headline, Result

from support.daemon import BUILD, Daemon

SECONDS = 6
HUMANOID = Path(gymnasium.__file__).parent / "envs/mujoco/assets/humanoid.xml"
FLOOR = '<geom type="plane" size="50 50 1"/>'


def box():
    body = '<body pos="0 0 .05"><freejoint/><geom type="box" size=".05 .05 .05"/></body>'
    return mujoco.MjSpec.from_string(f"<mujoco><worldbody>{FLOOR}{body}</worldbody></mujoco>")


def humanoids(count):
    """With MuJoCo's default options, whose step costs far less than Gymnasium's RK4 and PGS."""
    scene = mujoco.MjSpec.from_string(f"<mujoco><worldbody>{FLOOR}</worldbody></mujoco>")
    for index in range(count):
        humanoid = mujoco.MjSpec.from_file(str(HUMANOID))
        humanoid.option = scene.option
        humanoid.nkey, humanoid.nuser_geom = scene.nkey, scene.nuser_geom
        place = scene.worldbody.add_frame(pos=[3 * (index % 5), 3 * (index // 5), 0])
        place.attach_body(humanoid.body("torso"), f"h{index}/")
    return scene


def overhead(daemon, scratch, name, spec, at_most, row=None):
    model = scratch / "model.mjb"
    mujoco.mj_saveModel(spec.compile(), str(model))
    command = [BUILD / "tests/bench/step/bench-step", model, str(SECONDS)]
    timing = json.loads(subprocess.check_output(command, env=daemon.env))
    stored = daemon.get(f"/v1/runs/{timing['run']}")
    assert stored["frames"] == timing["frames"], "a step was skipped, or not delivered"
    detail = (
        "{step_us:.3g} µs a step with {contacts} contacts; "
        "+{collector_us:.2f} µs in it, +{sender_us:.2f} µs sending"
    ).format(**timing)
    title = f"added to mj_step, {name}"
    return Result(title, 100 * timing["added"], "%", None, at_most, detail, row)


def headline(scratch: Path):
    with Daemon(scratch) as daemon:
        yield overhead(daemon, scratch, "a fallen humanoid", humanoids(1), 5, Headline.MJ_STEP)


def measure(scratch: Path):
    with Daemon(scratch) as daemon:
        yield overhead(daemon, scratch, "22 humanoids", humanoids(22), 3)
        yield overhead(daemon, scratch, "one box", box(), 12)
