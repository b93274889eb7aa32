"""Seeded runs, with values on and beside every boundary, judged by the daemon and by a model."""

import math
import random

import pytest

from health import model
from support import flag_table
from support.daemon import Daemon
from support.measure_table import MEASURES

SEEDS = 60
FLAGS = [flag.name for flag in flag_table.FLAGS]
DEPTHS = [0, 0.00005, 0.001, 0.002, 0.0025, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.1]
NORMALS = [[1, 0, 0], [-1, 0, 0], [0, 0, 1], [-0.91, 0.415, 0], [-0.89, 0.456, 0], [0.1, 1, 0]]
SETTINGS = {
    "warn_m": [None, 0, 0.002, 0.02],
    "limit_m": [None, 0.005, 0.02],
    "dwell_s": [0, 0.01, 0.03],
    "thin_part": [True, False],
}
LIMITS = {row.key: [None, row.threshold / 2, row.threshold * 2] for row in MEASURES}
LIMITS |= {row.hold_key: [0, 0.02, 0.07] for row in MEASURES if row.hold_key}
FIT = {"name": "pin", "peg": ["p0"], "bore": ["p[12]"], "engagement_m": 0.02}
FIT |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}


def some(rng, share, **choices):
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < share}


def random_opening(rng):
    patterns = ["p0", "p1", "p[2-4]", "arm", "p?"]
    overrides = [
        {rng.choice(["parts", "pair"]): rng.sample(patterns, 2), "dwell_s": 0.02}
        | some(rng, 0.4, reason=["one", "other"], **SETTINGS, **LIMITS)
        for _ in range(rng.randrange(3))
    ]
    policy = some(
        rng, 0.3, profile=list(model.PROFILES), hard_checks=[None, 1, 2], clock=["world"],
        grasp_m=[0, 0.012],
        trust_soft=[True, False], flex_fails=[True, False], on_fail=["record", "freeze"],
        ignore=[rng.sample(FLAGS, 2)], **SETTINGS, **LIMITS,
    )  # fmt: skip
    parts = [
        {"name": f"p{index}"}
        | some(
            rng, 0.4, body=["arm"], kind=["static", "static", "flex"], soft_m=[0.002, 0.015],
            thickness_m=[0.002, 0.005, 0.03, 1], size_m=[0.2, 0.3, 1],
        )
        for index in range(rng.choice([3, 3, 4, 9]))
    ]  # fmt: skip
    allowed = [flag for flag in FLAGS if flag not in [*policy.get("ignore", []), "DATA_GAP"]]
    policy |= some(rng, 0.4, escalate=[rng.sample(allowed, 4)])
    policy |= {"overrides": overrides, "fits": [FIT]}
    return {"type": "open", "policy": policy, "parts": parts} | some(rng, 0.9, dt_s=[0.01])


def random_contact(rng, parts):
    a, b = (part["name"] for part in rng.sample(parts, 2))
    depth = math.nextafter(edge := rng.choice(DEPTHS), rng.choice([-1, edge, 1]))
    contact = {"a": a, "b": b, "dist_m": math.nan if rng.random() < 0.005 else -depth}
    contact["pos_m"] = [0, 0, rng.choice([0, 0.01, 0.02])]
    contact |= some(rng, 0.7, normal=NORMALS)
    return contact | some(rng, 0.2, thickness_m=[0.004, 0.02], closing_m_s=[-1, 0.1, 0.25, 2])


def random_subject(rng):
    row, (a, b) = rng.choice(MEASURES), rng.sample(range(3), 2)
    return row, {"measure": row.name, "a": a} | some(rng, 0.3, b=[b], size_m=[0.5, 2])


def random_amount(rng, row):
    edge = row.threshold * rng.choice([0.5, 1, 2, 4, 4, 5, 6, 7])
    return math.nextafter(edge, rng.choice([edge, math.inf]))


def random_messages(rng, parts):
    subjects = [random_subject(rng) for _ in range(3)]
    read_share = rng.choice([0, 0.2, 0.5, 1])
    t_ns, contacts, fits = 0, [], []
    churn = rng.choice([0.05, 0.3])
    for _ in range(40):
        if rng.random() < 0.06:
            yield {"type": "reset"}
        t_ns += rng.choice([10**7] * 30 + [0, -1, 10**7 - 1, 15 * 10**6, 15 * 10**6 + 1])
        contacts = [contact for contact in contacts if rng.random() > churn]
        contacts += [random_contact(rng, parts) for _ in parts if rng.random() < 1.5 * churn]
        contacts = [c | some(rng, churn, normal=NORMALS) for c in contacts]
        rng.shuffle(contacts)
        if rng.random() < 0.2:
            lean_rad = model.allowed_lean(FIT, 0.02) * rng.choice([1.049, 1.051, 1.079, 1.081])
            extras = some(rng, 0.15, engagement_m=[0.001, 0.03], axis=[[0, 2, 0]])
            fits = rng.choices([[], [{"name": "pin", "lean_rad": lean_rad} | extras]], [1, 4])[0]
        faults = [{"flag": flag} for flag in flag_table.REPORTABLE if rng.random() < 0.01]
        frame = {"type": "frame", "t_s": t_ns / 1e9, "contacts": contacts}
        readings = [
            subject | {"amount": random_amount(rng, row)}
            for row, subject in subjects
            if rng.random() < read_share
        ]
        yield frame | {"faults": faults, "fits": fits, "readings": readings}


def pair_of(row):
    return tuple(sorted((row["a"], row["b"])))


def assert_same_flags(world, episode):
    assert (world["episode"], world["frames"]) == (episode.number, episode.frames)
    assert (world["flags"], world["seen_flags"]) == (sorted(episode.flags), sorted(episode.seen))
    status = model.status(episode.flags, episode.policy) if episode.frames else "UNKNOWN"
    assert (world["status"], world["warned_checks"]) == (status, episode.warned)
    measured = {flag: row for flag, row in world["seen"].items() if "measure" in row}
    assert {
        flag: row["amount"] / row["threshold"] for flag, row in measured.items()
    } == episode.worst
    for flag, seen in episode.seen.items():
        row = world["seen"][flag]
        times = model.ns(row["first_t_s"]), model.ns(row["last_t_s"])
        assert (*times, row["checks"]) == (seen.first, seen.last, seen.checks), flag
        assert (row["depth_m"] or 0) == seen.depth, flag


def assert_same_depths(world, episode):
    assert (world["max_penetration_m"] or 0) == episode.depth
    if episode.peak:
        contact, t = episode.peak
        assert world["peak_penetration_m"] == contact.depth
        assert (pair_of(world["peak"]), model.ns(world["peak"]["t_s"])) == (contact.pair, t)
        kinds = [episode.parts[world["peak"][end]].get("kind") == "static" for end in "ab"]
        assert kinds == sorted(kinds)
    clocks = [(pair_of(c), model.ns(c["elapsed_s"]), c["depth_m"]) for c in world["clocks"]]
    running = ((model.deepest(group), episode.started[key]) for key, group in episode.timed.items())
    assert sorted(clocks) == sorted((c.pair, episode.t - start, c.depth) for c, start in running)
    # A pair whose distance was not finite is listed too, without a depth.
    pairs = [(pair_of(row), row["depth_m"]) for row in world["pairs"] if row["depth_m"]]
    assert set(pairs) <= set(episode.pairs.items())
    assert [depth for _, depth in pairs] == sorted(episode.pairs.values(), reverse=True)[:16]


def assert_same_failure(world, episode):
    failure, row = episode.failure, world["failure"]
    assert bool(row) == bool(failure)
    stops = episode.policy["on_fail"] != "record"
    assert world["frozen"] == bool(failure and stops and failure.frame == episode.frames)
    if failure:
        assert (row["flag"], row["rule"]) == (failure.flag, failure.rule)
        assert model.ns(row["t_s"]) == failure.t
    if failure and failure.contact and failure.rule == "escalated":
        assert row["depth_m"] == failure.contact.depth
    elif failure and (c := failure.contact):
        assert (pair_of(row), row["depth_m"], row["reason"]) == (c.pair, c.depth, c.reason)
        assert [model.or_infinite(row[k]) for k in ("limit_m", "hard_depth_m")] == [c.limit, c.hard]


def assert_same_fit(row, fit):
    for key in ("lean_ratio", "wall_penetration_m", "wall_ratio", "one_row_ratio"):
        assert row[key] == pytest.approx(fit.now.get(key)), key
    assert [patch["rows"] for patch in row["patches"] or []] == fit.now.get("rows", [])
    assert row["peak_lean_ratio"] == pytest.approx(fit.peak)
    assert row["row_switches"] == fit.row_switches


@pytest.fixture(scope="module")
def shared_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("model")) as running:
        yield running


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_daemon_agrees_with_the_model(shared_daemon, seed):
    rng = random.Random(seed)
    opening = random_opening(rng)
    modelled = model.World(opening)
    with shared_daemon.connect() as connection:
        assert connection.ask(opening)["type"] == "opened"
        for message in random_messages(rng, opening["parts"]):
            connection.send(message, {"type": "health"})
            world = connection.reply()
            modelled.take(message)
            assert_same_flags(world, modelled.episode)
            assert_same_depths(world, modelled.episode)
            assert_same_failure(world, modelled.episode)
            assert_same_fit(world["fits"][0], modelled.episode.fits[0])
