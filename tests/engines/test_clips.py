"""A pool's clip shows its shapes where the engine had them."""

import math

import mujoco
import numpy as np
import pytest

import simhealth
from support.glb import Glb
from support.stack import stack_xml

REASON = "`./dev test engines` installs it and runs these"
wp = pytest.importorskip("warp", reason=REASON)


def test_warp_shows_the_world_that_failed(daemon):
    mjw = pytest.importorskip("mujoco_warp", reason=REASON)
    host = mujoco.MjModel.from_xml_string(stack_xml(5))
    model, data = mjw.put_model(host), mjw.make_data(host, nworld=2)
    qpos = data.qpos.numpy()
    qpos[1, :3] = qpos[1, 7:10] = [3, 0, -0.01]
    qpos[1, 9] = 1
    data.qpos.assign(qpos)
    with simhealth.warp.watch(host, model, data, server=daemon.server, policy={"dwell_s": 0}) as w:
        for _ in range(20):
            mjw.step(model, data)
            if w.observe()[1]:
                break
    glb = Glb.of(daemon, w.run, world=1)
    assert (glb.side("a"), glb.side("b")) == ({"cube"}, {"floor"})
    for geom, name in enumerate(["floor", "cube", "load"]):
        assert glb.pose(name)[0] == pytest.approx(data.geom_xpos.numpy()[1, geom], abs=1e-6)
    failure = daemon.get(f"/v1/runs/{w.run}/worlds/1/incident")["failure"]
    assert glb.steps[-1]["contacts"][0]["depth_m"] == pytest.approx(failure["depth_m"])


def test_newton_shows_cones_meshes_and_terrain(daemon):
    newton = pytest.importorskip("newton", reason=REASON)
    builder = newton.ModelBuilder()
    field = newton.Heightfield([[0, 0, 0], [0, 0, 0.5]], nrow=2, ncol=3, hx=2, hy=1)
    builder.add_shape_heightfield(heightfield=field, label="hill")
    sheet = newton.Mesh([[5, 0, 0], [6, 0, 0], [5, 1, 0]], [0, 1, 2], compute_inertia=False)
    builder.add_shape_mesh(-1, mesh=sheet, label="sheet")
    ball = builder.add_body(xform=wp.transform((-1, 0.3, 0.02), wp.quat_identity()))
    builder.add_shape_sphere(ball, radius=0.05, label="ball")
    cone = builder.add_body(xform=wp.transform((0, 0, 2), wp.quat_identity()))
    builder.add_shape_cone(cone, radius=0.1, half_height=0.2, label="cone")
    model = builder.finalize()
    state, pipeline = model.state(), newton.CollisionPipeline(model)
    contacts = pipeline.contacts()
    options = {
        "server": daemon.server,
        "policy": {"profile": "standard", "dwell_s": 0},
        "pipeline": pipeline,
    }
    with simhealth.newton.watch(model, dt_s=0.002, **options) as w:
        for _ in range(5):
            pipeline.collide(state, contacts)
            w.observe(state, contacts)
    glb = Glb.of(daemon, w.run)
    assert (glb.side("a"), glb.side("b"), glb.complaints()) == ({"ball"}, {"hill"}, [])
    assert glb.pose("ball")[0] == pytest.approx([-1, 0.3, 0.02])
    assert glb.volume("cone") == pytest.approx(math.pi * 0.1**2 * 0.4 / 3, rel=0.01)
    assert glb.vertices("cone")[:, 2].max() == pytest.approx(2.2)
    hill = glb.vertices("hill")
    assert len(hill) == 6 and hill[hill[:, 2].argmax()] == pytest.approx([2, 1, 0.5])
    assert np.allclose(glb.vertices("sheet"), sheet.vertices)
