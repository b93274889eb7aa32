"""The native reader of JSON, against the json module."""

import json

import pytest

from simhealth._world import parse

DOCUMENTS = [
    '{"a":[],"b":{},"c":[1,-2,0.1,-1e-7,2E+3,true,false,null],"":"板 µm"}',
    ' { "a" : [ 1 , { "b" : "" } ] ,\n\t"c\\"" : "\\u000a\\\\\\ud83d\\ude00" }\r\n',
    "[999999999999999999,9223372036854775807,-9223372036854775808,123456789012345678901234567890]",
    "[0.30000000000000004,5e-324,1.7976931348623157e+308,-0.0]",
]


@pytest.mark.parametrize("text", DOCUMENTS)
def test_it_reads_what_the_json_module_does(text):
    assert repr(parse(text)) == repr(json.loads(text))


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


@pytest.mark.parametrize("text", DOCUMENTS)
def test_text_that_is_cut_short_is_refused(text):
    for size in range(len(text.rstrip())):
        with pytest.raises(json.JSONDecodeError):
            parse(text[:size])


@pytest.mark.parametrize(
    "text", ["<html>", "[1,]", '{"a":1,}', '{"a" 1}', "{1:2}", "[1 2]", "[-]", '["\\x"]', "[nul]"]
)
def test_what_is_not_json_is_refused(text):
    with pytest.raises(json.JSONDecodeError):
        parse(text)


def test_endless_nesting_is_an_error_and_no_crash():
    with pytest.raises(RecursionError):
        parse("[" * 1_000_000)
