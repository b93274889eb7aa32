"""Readings and `escalate` from Python: brought by the caller, and taken from MuJoCo."""

import math

import mujoco
import pytest

import simhealth

PARTS = ["finger", {"name": "finger", "kind": "joint"}]
POLICY = {"limit_overrun_rad": 0.25, "limit_overrun_hold_s": 0.1}
BENT = """<mujoco><compiler angle="radian"/><option integrator="implicitfast"/><worldbody><body>
<joint name="knuckle" range="0 1.2" damping=".02" armature=".0001"/>
<geom name="knuckle" type="capsule" fromto="0 0 0 .05 0 0" size=".008"/>
</body></worldbody><actuator><position joint="knuckle" kp="1"/></actuator></mujoco>"""


def bend(run, steps):
    for step in steps:
        reading = {"measure": "limit_overrun_rad", "world": 1, "a": 1, "amount": 1}
        invalid = run.frame(step / 100, [], [], [], world=[], readings=[reading])
    return invalid.tolist()


def bent_finger(**options):
    model = mujoco.MjModel.from_xml_string(BENT)
    data = mujoco.MjData(model)
    data.ctrl[:] = 6
    with simhealth.watch(model, data, server=None, **options) as watch:
        for _ in range(200):
            watch.step()
        return watch.health(), data.time


def test_readings_reach_the_daemon_and_the_metrics(daemon):
    with simhealth.Run(PARTS, worlds=2, dt_s=0.01, policy=POLICY, server=daemon.server) as run:
        assert bend(run, range(20)) == [False, False]
        worlds, metrics = [run.health(0), run.health(1)], run.metrics(1)
    assert [world["flags"] for world in worlds] == [[], ["LIMIT_OVERRUN"]]
    assert type(worlds[1]["seen"]["LIMIT_OVERRUN"]["amount"]) is float
    assert (metrics["simhealth/flag/LIMIT_OVERRUN"], metrics["simhealth/warned_share"]) == (1, 0.5)
    assert daemon.get(f"/v1/runs/{run.run}/worlds/1").items() >= worlds[1].items()


def test_an_escalated_flag_freezes_and_raises_as_any_failure_does():
    policy = {"escalate": ["LIMIT_OVERRUN"]}
    world, time_s = bent_finger(policy=policy)
    assert (world["frozen"], world["failure"]["a"]) == (True, "knuckle")
    assert time_s < world["failure"]["t_s"] < 0.4
    with pytest.raises(simhealth.SimulationError, match=r"LIMIT_OVERRUN.*knuckle"):
        bent_finger(policy=policy, profile="precision")


def test_an_override_names_a_joint_that_is_not_yet_in_trouble_and_a_typo_warns():
    def policy(name):
        return {"overrides": [{"parts": [name], "limit_overrun_rad": None}]}

    assert bent_finger(policy=policy("knuckle"))[0]["flags"] == []
    with pytest.warns(simhealth.DaemonWarning, match='"knukcle" matches no declared joint'):
        assert bent_finger(policy=policy("knukcle"))[0]["flags"] == ["LIMIT_OVERRUN"]


@pytest.mark.parametrize("policy", [{"limit_m": math.nan}, '{"limit_m": NaN}'], ids=repr)
def test_a_nan_in_a_policy_is_refused_by_name(policy):
    with pytest.raises(ValueError, match="limit_m must not be NaN"):
        simhealth.Run(PARTS, policy=policy, server=None)


@pytest.mark.filterwarnings("ignore::simhealth.DaemonWarning")
def test_a_clock_in_mid_hold_is_handed_over_after_an_outage(daemon):
    daemon.stop()
    options = {"policy": POLICY, "server": daemon.server, "buffer_bytes": 256}
    with simhealth.Run(PARTS, worlds=2, dt_s=0.01, **options) as run:
        bend(run, range(9))
        daemon.start()
        assert run.sync()
        bend(run, range(9, 11))
    seen = daemon.get(f"/v1/runs/{run.run}/worlds/1")["seen"]["LIMIT_OVERRUN"]
    assert (seen["first_t_s"], seen["a"]) == (0.1, "finger")
