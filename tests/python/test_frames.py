import numpy as np
import pytest

import simhealth
from support.daemon import frame

PARTS = [{"name": "floor", "kind": "static"}, {"name": "cube", "thickness_m": 0.05}, "ball"]


@pytest.fixture
def run():
    with simhealth.Run(PARTS, worlds=3, dt_s=0.01, server=None) as opened:
        yield opened


def test_unsorted_arrays_give_the_worlds_that_json_lines_give(daemon):
    random = np.random.default_rng(1)
    opening = {"worlds": 4, "dt_s": 0.01, "policy": {"on_fail": "record"}}
    messages = []
    with simhealth.Run(PARTS, **opening, server=daemon.server) as run:
        for step in range(40):
            world, b = random.integers(0, 4, 9), random.integers(1, 3, 9, np.uint16)
            dist_m = random.uniform(-0.008 * (world + 1), 0).astype(np.float32)
            invalid = run.frame(step * 0.01, np.zeros(9, np.int32), b, dist_m, world=world)
            for w in range(4):
                contacts = [(0, int(b[i]), -float(dist_m[i])) for i in np.flatnonzero(world == w)]
                messages.append(frame(step * 0.01, *contacts, world=w))
        local = [run.health(w) for w in range(4)]
    by_json = daemon.record({**opening, "parts": [*PARTS[:2], {"name": "ball"}]}, messages)
    assert local == daemon.get(f"/v1/runs/{by_json}/worlds")["worlds"]
    assert local == daemon.get(f"/v1/runs/{run.run}/worlds")["worlds"]
    assert invalid.tolist() == [world["status"] == "INVALID" for world in local]
    assert 0 < invalid.sum() < 4


def test_an_integer_world_gets_the_only_frame(run):
    run.frame(0, [0], [1], [-0.002], world=1)
    run.frame(0, [], [], [], world=2, normal=[])
    assert [run.health(w)["status"] for w in range(3)] == ["UNKNOWN", "DEGRADED", "OK"]


def test_each_world_may_have_its_own_time_and_reset(run):
    run.frame([1, 2, 3], [], [], [], world=[])
    run.reset(np.array([True, False, False]))
    run.reset([2])
    assert [run.health(w)["episode"] for w in range(3)] == [1, 0, 1]
    assert run.health(1)["t_s"] == 2


def test_optional_fields_reach_the_incident(daemon):
    with simhealth.Run(PARTS, dt_s=1, server=daemon.server, policy={"hard_checks": 1}) as run:
        run.frame(
            0,
            [0, 0],
            [1, 2],
            [-0.03, -0.001],
            thickness_m=[0.004, np.nan],
            closing_m_s=[2, 0],
            normal=np.eye(3)[2:0:-1],
            pos_m=np.asfortranarray([[1, 2, 3], [4, 5, 6]]),
            force_n=[7, 0],
            active=[True, False],
        )
    deep, shallow = daemon.get(f"/v1/runs/{run.run}/worlds/0/incident")["contacts"]
    assert (deep["thickness_m"], deep["closing_m_s"], deep["force_n"]) == (0.004, 2, 7)
    assert (deep["pos_m"], np.abs(deep["normal"]).tolist()) == ([1, 2, 3], [0, 0, 1])
    assert (deep["active"], shallow["active"], shallow["thickness_m"]) == (True, False, None)


def test_faults_and_nan_fail_their_own_worlds(run):
    fault = {"flag": "TUNNEL", "world": 2, "a": 1, "b": 2, "detail": "went through"}
    invalid = run.frame(0, [0], [1], [np.nan], world=[1], faults=[fault])
    assert invalid.tolist() == [False, True, True]
    assert run.health(1)["failure"]["flag"] == "DIVERGED"
    assert run.health(2)["failure"]["detail"] == "went through"


def test_a_fit_reading_is_judged_and_raise_is_carried_out():
    fit = {"name": "dowel", "peg": ["ball"], "bore": ["cube"], "engagement_m": 0.02}
    fit |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}
    policy = {"fits": [fit], "dwell_s": 0, "on_fail": "raise"}
    with (
        simhealth.Run(PARTS, worlds=2, dt_s=1, policy=policy, server=None) as run,
        pytest.raises(simhealth.SimulationError, match="FIT_FAIL in world 1"),
    ):
        run.frame(0, [], [], [], world=1, fits=[{"name": "dowel", "lean_rad": 0.1}])


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"a": [0, 3]}, IndexError, "a has 3"),
        ({"b": [-1, 1]}, IndexError, "b has -1"),
        ({"a": [0.0, 0.0]}, TypeError, "integers"),
        ({"a": [[0, 0]]}, ValueError, "shape"),
        ({"b": [1]}, ValueError, "shape"),
        ({"dist_m": ["deep", "deep"]}, TypeError, "dist_m"),
        ({"dist_m": None}, TypeError, "dist_m"),
        ({"dist_m": [1j, 1j]}, TypeError, "dist_m"),
        ({"normal": [0, 0, 1]}, ValueError, r"normal must have the shape \(2, 3\)"),
        ({"world": [0, 3]}, IndexError, "world has 3"),
        ({"world": [0]}, ValueError, "shape"),
        ({"t_s": [0, 0]}, ValueError, "t_s"),
        ({"t_s": [0, 0, np.nan]}, ValueError, "finite"),
        ({"faults": [{"flag": "BROKEN"}]}, ValueError, "BROKEN"),
        ({"faults": [{"flag": "PEN_FAIL"}]}, ValueError, "TUNNEL"),
        ({"faults": [{"flag": "TUNNEL", "world": 5}]}, IndexError, "world 5"),
        ({"faults": ["TUNNEL"]}, TypeError, "dict"),
        ({"fits": [{"name": "none", "lean_rad": 0}]}, ValueError, "none"),
    ],
)
def test_bad_frames_are_named_and_change_nothing(change, error, cause, run):
    good = {"t_s": 0, "a": [0, 0], "b": [1, 2], "dist_m": [0, 0], "world": [0, 2]}
    with pytest.raises(error, match=cause):
        run.frame(**{**good, **change})
    assert [run.health(w)["frames"] for w in range(3)] == [0, 0, 0]


def test_a_mask_of_integers_is_not_taken_for_indices(run):
    with pytest.raises(ValueError, match="booleans"):
        run.reset([0, 0, 1])


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"parts": "floor"}, TypeError, "list"),
        ({"parts": [3]}, TypeError, "dict"),
        ({"parts": [{"kind": "static"}]}, ValueError, "name"),
        ({"parts": [{"name": "a", "kind": "soft"}]}, ValueError, "soft"),
        ({"parts": [{"name": "a", "size": 1}]}, ValueError, "size"),
        ({"parts": [{"name": "a", "size_m": -1}]}, ValueError, "size_m"),
        ({"parts": ["twin", "twin"]}, ValueError, "twin"),
        ({"worlds": 0}, ValueError, "worlds"),
        ({"worlds": 2**32 + 1}, ValueError, "worlds"),
        ({"dt_s": -1}, ValueError, "dt_s"),
    ],
)
def test_bad_runs_are_refused(arguments, error, cause):
    with pytest.raises(error, match=cause):
        simhealth.Run(**{"parts": PARTS, "server": None, **arguments})


def test_a_closed_run_takes_no_frame(run):
    run.close()
    with pytest.raises(ValueError, match="closed"):
        run.frame(0, [], [], [])
