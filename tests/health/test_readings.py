"""Readings and `escalate` in the real daemon: their words, their clocks, and what is stored."""

import math

import pytest

from support.daemon import Daemon, frame
from support.measure_table import BY_NAME, DEFAULTS

OVERRUN = BY_NAME["limit_overrun_rad"]
LIMITS = {OVERRUN.key: 0.25, OVERRUN.hold_key: 0.1}
RESET = {"type": "reset"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("readings")) as running:
        yield running


def overrun(tick, amount=0.5, *contacts, joint="elbow"):
    reading = {"measure": OVERRUN.name, "a": joint, "amount": amount}
    return frame(tick / 100, *contacts, readings=[reading])


def hop(tick, a, b, *contacts):
    reading = {"measure": "hop_steps", "a": a, "b": b, "amount": 1e4}
    return frame(tick / 100, *contacts, readings=[reading])


def world_after(daemon, messages, **policy):
    with daemon.connect() as connection:
        assert connection.ask({"type": "open", "policy": LIMITS | policy})["type"] == "opened"
        connection.send(*messages)
        return connection.ask({"type": "health"})


def codes(world):
    return [entry["code"] for entry in world["advice"]]


def test_a_held_reading_names_its_joint_and_amount_without_failing(shared):
    world = world_after(shared, [overrun(0, 3), *(overrun(t, math.pi / 4) for t in range(1, 12))])
    assert (world["status"], world["failure"], world["warned_checks"]) == ("DEGRADED", None, 2)
    seen = world["seen"]["LIMIT_OVERRUN"]
    assert (seen["a"], seen["b"], seen["first_t_s"]) == ("elbow", None, 0.1)
    assert (seen["amount"], seen["unit"], seen["threshold"]) == (math.pi / 4, "rad", 0.25)
    assert "elbow" in world["problem"]
    assert "45°" in world["problem"]
    assert len(world["advice"]) == 1


@pytest.mark.parametrize(
    ("between", "flags"),
    [
        ([frame(t / 100) for t in range(5, 10)], ["LIMIT_OVERRUN"]),
        ([frame(t / 100) for t in range(5, 11)], []),
        ([], ["LIMIT_OVERRUN"]),
        ([overrun(5, 0.25)], []),
        ([overrun(5, None)], ["LIMIT_OVERRUN"]),
        ([overrun(5, 0, joint="wrist")], ["LIMIT_OVERRUN"]),
    ],
)
def test_what_stops_a_clock(shared, between, flags):
    assert world_after(shared, [overrun(0), overrun(4), *between, overrun(11)])["flags"] == flags


def test_a_joint_and_a_shape_of_one_name_stay_apart(shared):
    messages = [overrun(t, 0.5, ("elbow", "floor", 0.002)) for t in range(11)]
    by_index = frame(0.11, readings=[{"measure": OVERRUN.name, "a": 2, "amount": 0.75}])
    seen = world_after(shared, [*messages, by_index])["seen"]
    assert (seen["PEN_WARN"]["a"], seen["LIMIT_OVERRUN"]["a"]) == ("elbow", "elbow")
    assert seen["LIMIT_OVERRUN"]["amount"] == 0.75


def test_a_hopping_contact_replaces_the_advice_on_its_own_depth_only(shared):
    sunk = [frame(t / 100, ("mug", "table", 0.05)) for t in range(4)]
    world = world_after(shared, [*sunk, *(hop(t, "mug", "table") for t in range(4, 99))])
    assert world["failure"]["flag"] == "PEN_FAIL"
    assert (codes(world), world["accepting_override"]) == (["multiccd"], None)
    assert world["problem"].index("hop") < world["problem"].index("50 mm")
    other = world_after(shared, [*sunk, *(hop(t, "cup", "table") for t in range(4, 99))])
    assert (codes(other)[0], codes(other)[-1]) == ("start_pose", "multiccd")
    assert other["accepting_override"]


def test_a_bad_control_comes_before_what_follows_it(shared):
    fault = {"flag": "BAD_CONTROL", "a": "motor", "detail": "NaN"}
    world = world_after(shared, [*map(overrun, range(11)), frame(0.11, faults=[fault])])
    assert world["problem"].startswith("a control was not finite (motor) at t = 0.11 s (NaN); ")
    assert codes(world)[0] == "finite_controls"


def test_an_escalated_flag_is_a_failure_in_every_query(daemon):
    def episode(amount):
        note = {"type": "note", "values": {"return": amount}}
        return [*(overrun(t, amount) for t in range(15)), note, RESET]

    policy = LIMITS | {"escalate": ["LIMIT_OVERRUN"]}
    run = daemon.record({"policy": policy}, [*episode(0.5), *episode(0), *episode(0)])
    path = f"/v1/runs/{run}"
    summary = daemon.get(path)
    assert summary["episode_counts"] == {"OK": 2, "DEGRADED": 0, "INVALID": 1}
    assert (summary["worst_status"], summary["flag_counts"]) == ("INVALID", {"LIMIT_OVERRUN": 1})
    assert summary["policy"].items() >= (DEFAULTS | policy).items()
    failure = summary["first_failure"]["failure"]
    assert (failure["flag"], failure["rule"], failure["a"]) == ("LIMIT_OVERRUN", "reading", "elbow")
    assert (failure["t_s"], failure["amount"], failure["unit"]) == (0.1, 0.5, "rad")
    for query in ("worst_status=INVALID", "flag=LIMIT_OVERRUN", "world=0&worst_status=INVALID"):
        assert [row["episode"] for row in daemon.get(f"{path}/episodes?{query}")["episodes"]] == [0]
    assert daemon.get(f"{path}/episodes?worst_status=DEGRADED")["episodes"] == []
    metrics = daemon.request("/metrics")[2].decode()
    assert 'simhealth_episodes_total{status="INVALID"} 1' in metrics
    assert 'simhealth_flags_total{flag="LIMIT_OVERRUN"} 1' in metrics
    (outcome,) = daemon.get(f"{path}/outcomes")["outcomes"]
    assert (outcome["failed"]["episodes"], outcome["failed"]["mean"]) == (1, 0.5)


def test_flagged_episodes_whose_return_is_nan_are_not_taken_for_none(daemon):
    def episode(value, *faults):
        return [frame(0, faults=faults), {"type": "note", "values": {"return": value}}, RESET]

    run = daemon.record({}, [*episode(math.nan, {"flag": "BAD_CONTROL"}), *episode(1)])
    answer = daemon.get(f"/v1/runs/{run}/outcomes")
    assert answer["verdict"] == "cannot_tell"
    assert answer["summary"].endswith("No flagged episode has a value for return.")


def test_an_escalated_warning_lasts_until_the_reset(shared):
    messages = [frame(0), frame(0.01, ("a", "b", 0.002)), frame(0.02)]
    world = world_after(shared, messages, escalate=["PEN_WARN"])
    assert (world["status"], world["flags"]) == ("INVALID", ["PEN_WARN"])
    assert (world["failure"]["rule"], world["failure"]["depth_m"]) == ("escalated", 0.002)
    assert world["problem"].endswith("(a and b) at t = 0.01 s, 2 mm deep")
    assert codes(world) == ["stiffer_contact"]
    assert (
        world_after(shared, [*messages, RESET, frame(0)], escalate=["PEN_WARN"])["status"] == "OK"
    )


def test_a_clock_in_mid_hold_survives_a_restart(daemon):
    opening = {"type": "open", "run": "held", "resume": True, "policy": LIMITS}
    with daemon.connect() as connection:
        connection.ask(opening)
        connection.send(*map(overrun, range(6)))
        connection.ask({"type": "sync"})
    daemon.kill()
    daemon.start()
    with daemon.connect() as connection:
        assert connection.ask(opening)["seq"] == 6
        connection.send(*map(overrun, range(6, 11)))
        seen = connection.ask({"type": "health"})["seen"]["LIMIT_OVERRUN"]
    assert (seen["first_t_s"], seen["a"]) == (0.1, "elbow")


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"escalate": ["CREEP"], "ignore": ["CREEP"]}, "CREEP cannot be in both"),
        ({"escalate": ["DATA_GAP"]}, "escalate cannot list DATA_GAP"),
        ({"escalate": ["CREAP"]}, "escalate"),
        ({"limit_overun_rad": 1}, "limit_overrun_rad"),
        ({OVERRUN.key: 0}, f"{OVERRUN.key} must not be 0"),
        ({"limit_m": math.nan}, "limit_m must not be NaN"),
        ({"ignore": [math.nan]}, "ignore must not be NaN"),
        ({"warn_m": None, OVERRUN.hold_key: math.nan}, f"{OVERRUN.hold_key} must not be NaN"),
        ({"overrides": [{"parts": ["a"], "dwell_s": math.nan}]}, "[0]: dwell_s must not be NaN"),
        ({"fits": [{"axis": [0, math.nan, 1]}]}, "fits[0]: axis must not be NaN"),
    ],
)
def test_a_bad_policy_is_refused_by_name(shared, policy, words):
    with shared.connect() as connection:
        reply = connection.ask({"type": "open", "dt_s": math.nan, "policy": policy})
    assert (reply["code"], words in reply["message"]) == ("bad_policy", True), reply


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        ({"measure": "wobble_m", "amount": 1}, 'unknown measure "wobble_m"'),
        ({"measure": OVERRUN.name}, "amount"),
        ({"measure": OVERRUN.name, "amount": -1}, "must not be negative"),
        ({"measure": OVERRUN.name, "amount": 1, "a": 7}, "a is part 7"),
    ],
)
def test_a_bad_reading_is_refused_by_name(shared, reading, words):
    message = world_after(shared, [frame(0, readings=[reading])])["message"]
    assert message.startswith("readings[0]: ")
    assert words in message


def test_an_override_warns_unless_it_matches_a_part_that_its_keys_are_about(shared):
    parts = [{"name": "pad"}, {"name": "elbow", "kind": "joint", "body": "arm"}]
    overrides = [{"parts": [name], OVERRUN.key: 1} for name in ("elbow", "arm", "elbwo", "pad")]
    overrides.append({"parts": ["elbow"], "limit_m": 1})
    with shared.connect() as connection:
        opened = connection.ask(
            {"type": "open", "dt_s": 1, "parts": parts, "policy": {"overrides": overrides}}
        )
    assert opened["warnings"] == [
        'overrides[2]: the pattern "elbwo" matches no declared joint',
        'overrides[3]: the pattern "pad" matches no declared joint',
        'overrides[4]: the pattern "elbow" matches no declared part',
    ]
