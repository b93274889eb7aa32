"""Newton's scan() and collect(), captured with its step, against judging every step."""

import numpy as np
import pytest

import simhealth

newton = pytest.importorskip("newton", reason="`./dev test engines` installs it and runs these")
wp = pytest.importorskip("warp")
from support.newton_scenes import DT_S, SHAPES, Scene, on_terrain, one_body  # noqa: E402
from support.screening import Twins  # noqa: E402


class Captured(Scene):
    """For Twins. With no solver, bodies keep their velocities and pass through everything."""

    def __init__(self, worlds, solved=False, **options):
        super().__init__(worlds, **options)
        self.count = len(worlds)
        self.solver = newton.solvers.SolverXPBD(self.model) if solved else None
        self.control = self.model.control()
        self.arguments = self.state, self.contacts

    def advance(self):
        if self.solver:
            return
        poses, velocities = self.next.body_q.numpy().copy(), self.next.body_qd.numpy()
        poses[:, :3] += DT_S * velocities[:, :3]
        for pose, spin in zip(poses, velocities[:, 3:], strict=True):
            turned = pose[3:] + DT_S / 2 * np.append(
                pose[6] * spin + np.cross(spin, pose[3:6]), -spin @ pose[3:6]
            )
            pose[3:] = turned / np.linalg.norm(turned)
        self.next.body_q.assign(poses)

    def launch(self):
        self.state.assign(self.next)
        self.pipeline.collide(self.state, self.contacts)
        if self.solver:
            self.solver.step(self.state, self.next, self.control, self.contacts, DT_S)

    def run(self, w, steps):
        for _ in range(steps):
            self.advance()
            self.launch()
            w.scan(*self.arguments)


def shooting_range(names=tuple(SHAPES)):
    builder = newton.ModelBuilder()
    for index, name in enumerate(names):
        body = builder.add_body(xform=wp.transform((index / 4 - 0.5, 0.3, 0.3), wp.quat_identity()))
        SHAPES[name][0](builder, body, label=name)
    builder.add_shape_box(-1, hx=0.004, hy=0.2, hz=0.4, label="wall")
    return builder


def fire(rng, scene, worlds):
    """Most solids drift, and one in each world flies at the wall or at another."""
    poses, velocities = scene.next.body_q.numpy().copy(), scene.next.body_qd.numpy().copy()
    for world in np.flatnonzero(worlds):
        own = np.flatnonzero(scene.model.body_world.numpy() == world)
        poses[own, :3] = rng.uniform([-0.7, -0.7, 0.05], [0.7, 0.7, 0.4], (len(own), 3))
        turns = rng.normal(size=(len(own), 4))
        poses[own, 3:] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
        velocities[own] = rng.normal(size=(len(own), 6)) * np.repeat([0.3, 3], 3)
        shot, other = rng.choice(own, 2, replace=False)
        aim = (poses[other, :3] if rng.random() < 0.5 else [0, 0, 0.2]) - poses[shot, :3]
        velocities[shot, :3] = aim / np.linalg.norm(aim) * rng.choice([8, 20, 80])
    scene.next.body_q.assign(poses)
    scene.next.body_qd.assign(velocities)


@pytest.mark.parametrize(
    "solved", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["unopposed", "XPBD"]
)
def test_shots_of_every_shape_are_judged_as_at_every_step(daemon, solved):
    rng = np.random.default_rng(2)
    scene = Captured([shooting_range()] * 4, solved)
    with Twins(scene, daemon=daemon) as twins:
        for _ in range(4):
            chosen = rng.random(4) < (0.7 if twins.steps else 1)
            twins.reset(chosen)
            fire(rng, scene, chosen)
            twins.step(52)
        twins.finish()
    assert twins.seen >= {"TUNNEL", "PEN_WARN", "FAST_CONTACT"} | (
        set() if solved else {"PEN_FAIL"}
    )
    assert "DATA_GAP" not in twins.seen
    assert twins.judged_share() < 0.7


def test_overlaps_blow_ups_and_new_sizes_are_judged_as_at_every_step(daemon):
    scene = Captured([one_body(height_m=0.0495)] * 4)
    scene.edit(scene.next.body_q, (1, 2), -0.005)
    with Twins(scene, daemon=daemon) as twins:
        twins.step(30)
        scene.edit(scene.next.body_qd, (2, 0), np.nan)
        twins.step(30)
        scene.edit(scene.next.body_qd, (2, 0), 0)
        scene.edit(scene.next.body_q, np.s_[2:, :3], [0, 0, -0.0001])
        scene.edit(scene.model.shape_scale, (3, 0), 0.0004)
        twins.reset([False, False, True, True])
        twins.step(60)
        assert twins.references["training"].health(3)["failure"]["limit_m"] == pytest.approx(0.0004)
        twins.finish()
    assert twins.seen >= {"START_PEN", "PEN_FAIL", "DIVERGED"}


def test_worlds_that_differ_are_judged_as_at_every_step():
    rng = np.random.default_rng(3)
    scene = Captured([shooting_range(), shooting_range(("box", "sphere")), shooting_range()])
    with Twins(scene) as twins:
        for _ in range(2):
            twins.reset([True] * 3)
            fire(rng, scene, [True] * 3)
            twins.step(24)
        twins.finish()
    assert "TUNNEL" in twins.seen


@pytest.mark.parametrize(
    "room", [{"pool": 2}, {"broad_phase": "nxn", "shape_pairs_max": 2}], ids=["pool", "pairs"]
)
def test_an_overflow_on_a_mesh_terrain_is_judged_as_at_every_step(room):
    scene = Captured([on_terrain(0.002)] * 3, ground=False, **room)
    scene.edit(scene.next.body_q, (np.s_[1:], 2), 5)
    with Twins(scene) as twins:
        twins.step(24)
        assert twins.judged_share() < 0.1
        assert "OVERFLOW" not in twins.seen
        scene.edit(scene.next.body_q, (np.s_[1:], 2), 0.049)
        twins.step(2)
        twins.finish()
    assert "OVERFLOW" in twins.seen


def test_a_scan_reads_nothing_on_the_host_and_quiet_worlds_stay_on_the_device(transfers):
    scene = Captured([one_body(height_m=0.0495)] * 64)
    with scene.watch() as w:
        scene.run(w, 1)
        transfers.clear()
        for _ in range(99):
            w.scan(*scene.arguments)
        assert not transfers
        assert not w.collect().any()
        assert w.health(63)["frames"] == 100
        assert w.health(63)["peak_penetration_m"] == pytest.approx(0.0005, abs=1e-6)
        assert w.screened["judged_steps"] == 64


def test_a_ring_that_is_too_small_is_a_gap():
    scene = Captured([one_body()])
    with scene.watch(ring_steps=4) as w:
        scene.run(w, 8)
        w.collect()
        scene.run(w, 1)
        w.collect()
        assert "DATA_GAP" in w.health()["seen_flags"]


def test_what_cannot_be_captured_is_refused_by_name():
    scene = Captured([one_body()])
    scene.launch()
    with scene.watch(pipeline=None) as w:
        with wp.ScopedCapture():
            with pytest.raises(RuntimeError, match=r"observe\(\) needs the host"):
                w.observe(*scene.arguments)
            with pytest.raises(RuntimeError, match="contacts="):
                w.scan(*scene.arguments)
        w.scan(*scene.arguments)
        with pytest.raises(ValueError, match="room for 3 contacts"):
            w.scan(scene.state, newton.Contacts(3, 0))
        assert w.observe(*scene.arguments).tolist() == [False]
        assert w.health()["frames"] == 2
    with simhealth.newton.watch(scene.model, dt_s=DT_S, contacts=scene.contacts, server=None) as w:
        with wp.ScopedCapture() as capture:
            w.scan(*scene.arguments)
        for _ in range(3):
            wp.capture_launch(capture.graph)
        w.collect()
        assert w.health()["frames"] == 3
