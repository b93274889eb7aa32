import mujoco
import numpy as np
import pytest

import simhealth
from support.stack import CASES, STEPS, stack_xml, verdict

mjw = pytest.importorskip("mujoco_warp", reason="`./dev test engines` installs it and runs these")
wp = pytest.importorskip("warp")
OverflowType = pytest.importorskip("mujoco_warp._src.types").OverflowType


class Batch:
    """Every test uses the stack's sizes, so that the kernels compile once."""

    def __init__(self, worlds, load_kg=5, cube_kg=0.05, edits=(), **room):
        xml = stack_xml(load_kg, cube_kg)
        for old, new in edits:
            assert old in xml
            xml = xml.replace(old, new)
        self.host = mujoco.MjModel.from_xml_string(xml)
        self.model = mjw.put_model(self.host)
        self.data = mjw.make_data(self.host, nworld=worlds, **room)

    def watch(self, **options):
        self.w = simhealth.warp.watch(
            self.host, self.model, self.data, **{"server": None, **options}
        )
        return self.w

    def step(self, steps=1):
        for _ in range(steps):
            mjw.step(self.model, self.data)
            invalid = self.w.observe()
        return invalid.tolist()

    def edit(self, name, index, value):
        array = getattr(self.data, name)
        values = array.numpy().copy()
        values[index] = value
        array.assign(values)

    def seen(self):
        return [self.w.health(world)["seen_flags"] for world in range(self.w.worlds)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.load_kg}kg")
def test_stack_verdicts_are_those_of_mujoco(case):
    batch = Batch(2, case.load_kg, case.cube_kg)
    with batch.watch(profile="standard") as w:
        failed = any(batch.step() == [True, True] for _ in range(STEPS))
        assert failed == (case.status == "INVALID")
        world = w.health(1)
    with simhealth.watch(batch.host, mujoco.MjData(batch.host), server=None) as classic:
        classic.step(STEPS)
        expected = classic.health()
    assert verdict(world) == verdict(expected)
    assert (world["status"], verdict(world)[3]) == (case.status, case.rule)
    assert world["max_penetration_m"] == pytest.approx(expected["max_penetration_m"], rel=0.05)


def test_thousands_of_worlds_take_one_call_and_two_transfers(daemon, transfers):
    batch = Batch(4096, nconmax=16)
    batch.edit("qpos", (np.s_[::512], 2), -0.01)
    with batch.watch(name="many", server=daemon.server, policy={"dwell_s": 0}) as w:
        batch.step(2)
        mjw.step(batch.model, batch.data)
        transfers.clear()
        invalid = w.observe()
        assert len(transfers) == 2
        failed = w.health(512)
    assert np.flatnonzero(invalid).tolist() == list(range(0, 4096, 512))
    assert failed["peak_penetration_m"] == pytest.approx(0.035, abs=1e-5)
    run = daemon.get(f"/v1/runs/{w.run}")
    assert (run["frames"], run["engine"].split()[0]) == (3 * 4096, "mujoco-warp")
    assert daemon.get(f"/v1/runs/{w.run}/worlds/512") == failed


def test_nan_fails_its_own_world_until_a_masked_reset():
    batch = Batch(3)
    with batch.watch() as w:
        batch.step(2)
        batch.edit("qvel", (1, 0), np.nan)
        assert batch.step(2) == [False, True, False]
        assert w.health(1)["failure"]["flag"] == "DIVERGED"
        mask = wp.array([False, True, False], dtype=bool)
        mjw.reset_data(batch.model, batch.data, mask)
        w.reset(mask)
        assert batch.step(2) == [False] * 3
        assert [(w.health(i)["episode"], w.health(i)["frames"]) for i in (0, 1)] == [(0, 6), (1, 2)]


def test_a_reset_that_only_writes_the_state_does_not_inherit_the_engines_sticky_mask():
    batch = Batch(2)
    with batch.watch() as w:
        batch.step(2)
        batch.edit("overflow", 1, int(OverflowType.NEFC))
        batch.step()
        assert batch.seen() == [[], ["OVERFLOW"]]
        w.reset(1)
        batch.step(2)
        assert batch.seen() == [[], []]


@pytest.mark.parametrize("room", [{"naconmax": 6}, {"njmax": 4}], ids=["contacts", "constraints"])
def test_overflow_is_flagged_in_each_episode(room):
    batch = Batch(2, **room)
    with batch.watch() as w:
        for episode in range(2):
            batch.step(3)
            assert batch.seen() == [["OVERFLOW"]] * 2
            assert w.health()["episode"] == episode
            mjw.reset_data(batch.model, batch.data)
            w.reset()


def test_each_world_has_its_own_sizes_in_each_episode():
    batch = Batch(2)
    sizes = np.tile(batch.model.geom_size.numpy(), (2, 1, 1))
    batch.model.geom_size = wp.array(sizes, dtype=wp.vec3)
    with batch.watch() as w:
        for half_heights in ([0.004, 0.002], [0.001, 0.003]):
            sizes[:, 1, 2] = half_heights
            batch.model.geom_size.assign(sizes)
            mjw.reset_data(batch.model, batch.data)  # Its time going back is reset enough.
            batch.edit("qpos", (np.s_[:], 2), -0.0005)
            batch.step(2)
            limits = [w.health(world)["clocks"][0]["limit_m"] for world in range(2)]
            assert limits == pytest.approx(half_heights, rel=1e-3)
        batch.model.geom_size = wp.array(sizes[:1], dtype=wp.vec3)
        w.reset()
        with pytest.raises(ValueError, match="geom_size"):
            batch.step()


def test_float32_time_that_has_stalled_still_runs_the_clocks():
    batch = Batch(1)
    batch.edit("time", 0, 100_000)
    with batch.watch() as w:
        batch.step(20)
        assert batch.data.time.numpy()[0] == 100_000
        assert w.health()["t_s"] == pytest.approx(19 * 0.00125)
        assert batch.seen() == [[]]


def test_a_step_that_was_not_observed_is_a_gap():
    batch = Batch(1)
    with batch.watch():
        batch.step(2)
        mjw.step(batch.model, batch.data)
        batch.step()
        assert batch.seen() == [["DATA_GAP"]]


def test_each_of_the_engines_overflows_is_flagged_unless_it_drops_nothing():
    harmless = {"CONTACT_MATCH", "TACTILE", "ITERATIONS", "LS_ITERATIONS"}
    kinds = list(OverflowType)
    batch = Batch(len(kinds))
    with batch.watch():
        batch.edit("overflow", np.s_[:], [int(kind) for kind in kinds])
        batch.step()
        seen = {kind.name: flags for kind, flags in zip(kinds, batch.seen(), strict=True)}
    assert seen.pop("BADQACC", ["DIVERGED"]) == ["DIVERGED"]
    assert seen == {name: [] if name in harmless else ["OVERFLOW"] for name in seen}
    assert "EPA_HORIZON" in seen


@pytest.mark.parametrize("dt_s", [0.005, 0.0005])
def test_a_timestep_that_is_written_later_is_followed(daemon, dt_s):
    batch = Batch(2)
    with batch.watch(server=daemon.server, run="late") as w:
        batch.model.opt.timestep.fill_(dt_s)
        with pytest.warns(RuntimeWarning, match=f"from 0.00125 s to {dt_s} s, so run late-2"):
            batch.step(21)
        assert w.health()["t_s"] == pytest.approx(20 * dt_s)
        assert batch.seen() == [[], []]
    run = daemon.get(f"/v1/runs/{w.run}")
    assert (run["dt_s"], run["frames"]) == (dt_s, 42)
    batch.model.opt.timestep.fill_(0.001)
    with pytest.raises(ValueError, match="closed"):
        batch.step()


@pytest.mark.filterwarnings("error")
def test_a_timestep_that_is_announced_needs_no_second_run():
    batch = Batch(1)
    with batch.watch(dt_s=0.005, run="early") as w:
        batch.model.opt.timestep.fill_(0.005)
        batch.step(3)
        assert (w.run, w.health()["t_s"], batch.seen()) == ("early", 0.01, [[]])


def test_a_timestep_that_never_settles_opens_only_a_few_runs():
    batch = Batch(1)
    with batch.watch(run="r") as w, pytest.warns(RuntimeWarning) as warned:
        for step in range(12):
            batch.model.opt.timestep.fill_(0.001 + step * 1e-5)
            batch.step()
    assert (w.run, len(warned)) == ("r-8", 8)
    assert "too often" in str(warned[-1].message)


def enabled(flag):
    return '"implicitfast"/>', f'"implicitfast"><flag {flag}="enable"/></option>'


@pytest.mark.parametrize("band", ['margin=".02"', 'gap=".02"'])
def test_a_heightfields_margin_is_no_depth(band):
    field = '<asset><hfield name="h" nrow="3" ncol="3" size="1 1 .1 .1"/></asset><worldbody>'
    edits = [
        ("<worldbody>", field),
        ('type="plane" size="0 0 1"', f'type="hfield" hfield="h" {band}'),
        ('type="box" size="0.025 0.025 0.025"', 'size="0.025"'),
        ('name="load" type="box"', 'name="load" contype="0" conaffinity="0" type="box"'),
    ]
    batch = Batch(2, edits=edits)
    batch.edit("qpos", np.s_[:, :3], [[0.07, 0.03, 0.03], [0.07, 0.03, 0.022]])
    with batch.watch() as w:
        batch.step()
        depths = [w.health(world)["max_penetration_m"] for world in range(2)]
    assert depths == pytest.approx([0, 0.003], abs=1e-5)


@pytest.mark.skipif(not hasattr(mjw.EnableBit, "SPECULATIVE"), reason="new in MuJoCo Warp 4.2")
def test_a_speculative_contact_has_no_depth():
    batch = Batch(3, edits=[enabled("speculative")])
    batch.edit("qpos", np.s_[:, [2, 9]], [0.2, 1])
    batch.edit("qvel", np.s_[:, 2], [-30, -60, -120])
    true_m, reported_m = np.zeros(3), 0
    with batch.watch(policy={"on_fail": "record"}) as w:
        for _ in range(8):
            true_m = np.maximum(true_m, 0.025 - batch.data.qpos.numpy()[:, 2])
            batch.step()
            reported_m = max(reported_m, -batch.data.contact.dist.numpy().min())
        peaks = [w.health(world)["peak_penetration_m"] for world in range(3)]
    assert reported_m > 0.3
    assert peaks == pytest.approx(true_m, abs=1e-4)


def test_a_body_that_falls_asleep_keeps_its_depth():
    # The contact is so soft that the cube falls asleep in it, before the dwell is over.
    batch = Batch(2, edits=[enabled("sleep"), ('solref="0.0175 1"', 'solref="10 1"')])
    batch.model.opt.gravity.zero_()
    batch.model.opt.sleep_tolerance.fill_(0.01)
    batch.edit("qpos", np.s_[:, [2, 9]], [[0.1, 1], [0.013, 1]])
    with batch.watch(profile="standard", policy={"dwell_s": 0.03}) as w:
        assert batch.step(15) == [False, False]
        assert batch.data.nacon.numpy()[0] == 0
        assert batch.step(15) == [False, True]
        assert w.health(1)["max_penetration_m"] == pytest.approx(0.012, abs=1e-5)

        # The next episode starts asleep, so the engine never shows that contact.
        w.reset()
        assert batch.step(30) == [False, True]
        failure = w.health(1)["failure"]
        assert {failure["a"], failure["b"]} == {"floor", "cube"}
        assert w.health(1)["max_penetration_m"] == pytest.approx(0.012, abs=1e-5)


def test_raise_names_the_world():
    batch = Batch(3)
    batch.edit("qvel", (2, 0), np.nan)
    with (
        batch.watch(profile="precision"),
        pytest.raises(simhealth.SimulationError, match="world 2"),
    ):
        batch.step()


def test_wrong_arguments_and_closed_runs_raise():
    batch = Batch(2)
    with pytest.raises(TypeError, match="MjModel"):
        simhealth.warp.watch(batch.model, batch.model, batch.data, server=None)
    with pytest.raises(TypeError, match="Data"):
        simhealth.warp.watch(batch.host, batch.model, mujoco.MjData(batch.host), server=None)
    empty = mujoco.MjModel.from_xml_string("<mujoco/>")
    with pytest.raises(ValueError, match="geoms"):
        simhealth.warp.watch(empty, batch.model, batch.data, server=None)
    with batch.watch() as w, pytest.raises(ValueError, match="shape"):
        w.reset(np.zeros(3, bool))
    with pytest.raises(ValueError, match="closed"):
        w.observe()
