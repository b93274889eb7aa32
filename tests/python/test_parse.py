"""Reading our JSON: amounts are floats, and nothing but JSON is taken."""

import json
import random

import pytest

import simhealth
from simhealth._world import parse


def test_amounts_and_outcomes_are_floats_even_when_whole():
    outcome = {"length": 3, "return": 2, "seed": 2**53 - 1}
    amounts = dict.fromkeys(["a_m", "t_s", "a_rad", "a_n", "a_kg", "a_ratio", "amount"], 0)
    world = {"outcome": outcome, "frames": 1, "m": 1, "seen": {"threshold": 1, **amounts}}
    read = parse(json.dumps({"world": world, "outcome": outcome}))
    assert read == {"world": world, "outcome": outcome}
    assert {type(value) for value in read["world"]["seen"].values()} == {float}
    assert [type(value) for value in read["world"]["outcome"].values()] == [int, float, int]
    assert {type(read["world"]["frames"]), type(read["world"]["m"])} == {int}
    assert {type(value) for value in read["outcome"].values()} == {int}


@pytest.mark.parametrize("text", ['{"a":1} x', "{}{}", "{}\0", '{"a":01}', '{"a":1.}', '["\n"]'])
def test_what_is_nearly_json_is_refused(text):
    with pytest.raises(json.JSONDecodeError):
        parse(text)


def test_an_outcome_may_be_null():
    assert parse('{"frames":0,"outcome":null}\n') == {"frames": 0, "outcome": None}


def test_a_runs_own_world_reads_as_the_daemons_does_to_the_last_type(daemon):
    names = ['q"uote\\', "tab\t\x01é😀", "\\u0041", "outcome", "a_m", "{[,:]}"]
    numbers = [0, -1, 2**53 - 1, 1 - 2**53, 2.0**53, 1e15, -1e300, 5e-324, 1e-5, 0.1]
    rng = random.Random(1)
    numbers += [rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20) for _ in range(38)]
    worlds = len(numbers)
    with simhealth.Run(names, worlds=worlds, dt_s=1, server=daemon.server) as run:
        for world, number in enumerate(numbers):
            run.note(world, seed=number, length=number, **dict.fromkeys(names, number))
            a, b = rng.sample(range(len(names)), 2)
            for t_s in range(world % 3 + 1):
                run.frame(t_s, [a], [b], [-rng.choice([0, 0.002, 0.5, 1])], world=world)
        own = [run.health(world) for world in range(worlds)]
        assert run.sync()
        path = f"/v1/runs/{run.run}/worlds"
        stored = [parse(daemon.request(f"{path}/{world}")[2].decode()) for world in range(worlds)]
    assert {world["status"] for world in own} == {"OK", "DEGRADED", "INVALID"}
    for mine, theirs in zip(own, stored, strict=True):
        assert json.dumps(mine) == json.dumps({key: theirs[key] for key in mine})
