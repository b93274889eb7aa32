"""Reading our JSON: amounts are floats, and nothing but JSON is taken."""

import json

import pytest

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
