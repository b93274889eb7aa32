"""Holds the daemon to the golden vectors and the schemas in proto/."""

import json
import socket

import jsonschema
import pytest
import referencing
import yaml
from referencing.jsonschema import DRAFT202012

from support import binary
from support.daemon import ROOT

PROTO = ROOT / "proto"
BOTH = sorted(p.stem for p in PROTO.glob("vectors/*.jsonl") if ".replies" not in p.name)
BINARY = sorted(p.stem for p in PROTO.glob("vectors/*.hex"))
# A released vector never changes, so these are the members that replies have gained since 0.1.0.
ADDED = {
    "opened": {
        "features": [
            "outcomes",
            "groups",
            "whole_gaps",
            "readings",
            "subjects",
            "findings",
            "stretches",
        ]
    },
    "health": {"outcome": {}},
}


def validator(name):
    files = {path.name: json.loads(path.read_text()) for path in PROTO.glob("*.schema.json")}
    files["openapi.yaml"] = yaml.safe_load((PROTO / "openapi.yaml").read_text())
    resources = [(key, DRAFT202012.create_resource(value)) for key, value in files.items()]
    schema = files[f"{name}.schema.json"]
    jsonschema.Draft202012Validator.check_schema(schema)
    registry = referencing.Registry().with_resources(resources)
    return jsonschema.Draft202012Validator(schema, registry=registry)


MESSAGE, REPLY = validator("message"), validator("reply")


def objects(name):
    return [json.loads(line) for line in (PROTO / "vectors" / name).read_text().splitlines()]


def golden_bytes(name):
    return binary.from_hex((PROTO / f"vectors/{name}.hex").read_text())


def converse(daemon, data):
    with daemon.connect() as connection:
        connection.send(data)
        connection.socket.shutdown(socket.SHUT_WR)
        return connection.replies.read()


def expect_replies(name, replies):
    for reply in replies:
        REPLY.validate(reply)
    golden = objects(f"{name}.replies.jsonl")
    for reply, expected in zip(replies, golden, strict=True):
        if "warned_checks" not in expected:
            reply.pop("warned_checks", None)
        if "help" not in expected:
            reply.pop("help", None)
        for fit in reply["fits"] if reply["type"] == "health" else []:
            fit.pop("explanation", None)
    assert replies == [ADDED.get(reply["type"], {}) | reply for reply in golden]


@pytest.mark.parametrize("name", BOTH)
def test_the_golden_bytes_are_what_the_spec_describes(name):
    messages = objects(f"{name}.jsonl")
    fits = [fit["name"] for fit in messages[0].get("policy", {}).get("fits", [])]
    for message in messages:
        MESSAGE.validate(message)
    encoded = b"".join(binary.encode(message, fits) for message in messages)
    assert binary.PREAMBLE + encoded == golden_bytes(name)


@pytest.mark.asan
@pytest.mark.parametrize("name", BOTH)
def test_json_lines_get_the_golden_replies(daemon, name):
    answer = converse(daemon, (PROTO / f"vectors/{name}.jsonl").read_bytes())
    expect_replies(name, [json.loads(line) for line in answer.splitlines()])


@pytest.mark.asan
@pytest.mark.parametrize("name", BINARY)
def test_binary_gets_the_golden_replies(daemon, name):
    kinds, bodies = zip(*binary.split(converse(daemon, golden_bytes(name))), strict=True)
    assert set(kinds) == {1}
    expect_replies(name, [json.loads(body) for body in bodies])


def test_the_schemas_and_the_daemon_agree_on_what_is_valid(daemon):
    def with_contact(**fields):
        contact = {"a": "x", "b": "y", "dist_m": 0, **fields}
        return {"type": "frame", "t_s": 0, "contacts": [contact]}

    policies = [
        {"warn_m": 0, "limit_m": None, "hard_checks": 2.0, "ignore": ["TUNNEL"]},
        {"limit_m": 0},
        {"limit": 1},
        {"clock": "wall"},
        {"escalate": ["CREEP"], "limit_overrun_rad": None, "limit_overrun_hold_s": 0},
        {"escalate": ["DATA_GAP"]},
        {"limit_overrun_rad": 0},
        {"overrides": [{"parts": ["a"], "limit_overrun_rad": 1}]},
        {"overrides": [{"parts": ["a"], "limit_overrun": 1}]},
        {"overrides": [{"pair": ["a", "b"], "thin_part": False}]},
        {"overrides": [{"pair": ["a"]}]},
        {"overrides": [{"reason": "none"}]},
        {"fits": [{"name": "dowel"}]},
    ]
    messages = [
        *({"type": "open", "policy": policy} for policy in policies),
        {"type": "open", "run": "_x"},
        {"type": "open", "worlds": 0},
        {"type": "open", "tags": {"a": 1, "b": True, "c": None}, "unknown": 1},
        {"type": "open", "tags": {"a": []}},
        {"type": "parts", "parts": [{"name": "x", "kind": None, "size_m": 0}]},
        {"type": "parts", "parts": [{"name": ""}]},
        with_contact(normal=None, dist_m=None),
        with_contact(normal=[0, 1]),
        with_contact(thickness_m=-1),
        with_contact(a=-1),
        {**with_contact(), "faults": [{"flag": "PEN_WARN"}]},
        {**with_contact(), "readings": [{"measure": "limit_overrun_rad", "a": "x", "amount": 1}]},
        {**with_contact(), "readings": [{"measure": "limit_overrun_rad", "amount": -1}]},
        {**with_contact(), "readings": [{"measure": "wobble", "amount": 1}]},
        {"type": "frame", "t_s": 0},
        {"type": "stretch", "depths_m": [0]},
        *({"type": "stretch", "first_step": 0, "depths_m": d} for d in ([], [0], [-1], [1e-4])),
        {"type": "stretch", "first_step": 0, "depths_m": [1e-4], "peak": {"a": "x", "b": "y"}},
        {"type": "reset", "world": "0"},
        {"type": "open", "launch": 7},
        {"type": "note"},
        {"type": "note", "values": {"a": 1.5, "b": True, "c": None, "d" * 128: 0}},
        {"type": "note", "values": {"a": "1"}},
        {"type": "note", "values": {"": 1}},
        {"type": "note", "values": {"d" * 129: 1}},
        *({"type": "note", "values": dict.fromkeys(map(str, range(n)), 1)} for n in (64, 65)),
    ]
    for message in messages:
        sent = [message] if message["type"] == "open" else [{"type": "open", "dt_s": 1}, message]
        answer = converse(daemon, b"\n".join(json.dumps(m).encode() for m in sent))
        assert (b'"error"' not in answer) == MESSAGE.is_valid(message), (message, answer)


@pytest.mark.asan
def test_a_bad_binary_note_is_refused_by_its_cause(daemon):
    body = binary.encode({"type": "note", "values": {"a": 1, "b": 2}})[5:]
    cases = {body[:size]: "shorter than its fields" for size in range(len(body))}
    cases[body + b"\0"] = "longer than its fields"
    cases[body.replace(b"b", b"a")] = "appears twice"
    cases[body.replace(b"b", b"\xff")] = "not UTF-8"
    cases[body[:4] + bytes([65])] = "at most 64 names"
    opening = binary.PREAMBLE + binary.encode({"type": "open"})
    for bad, words in cases.items():
        *_, (_, reply) = binary.split(converse(daemon, opening + binary.message(6, bad)))
        assert words in json.loads(reply)["message"], bad


@pytest.mark.asan
def test_a_bad_binary_stretch_is_refused_by_its_cause(daemon):
    body = binary.encode({"type": "stretch", "first_step": 0, "depths_m": [0]})[5:]
    cases = {body[:size]: "shorter than its fields" for size in range(len(body))}
    cases[body[:32]] = cases[body + bytes(4 * 65535)] = "1 to 65535"
    cases[body + b"\xff" * 4] = "depths_m[1]"
    cases[body[:4] + b"\xff" * 8 + body[12:]] = "at most 2^40"
    opening = binary.PREAMBLE + binary.encode({"type": "open", "dt_s": 0.01})
    for bad, words in cases.items():
        *_, (_, reply) = binary.split(converse(daemon, opening + binary.message(7, bad)))
        assert words in json.loads(reply)["message"], bad[:40]
