"""The daemon and proto/openapi.yaml name the same routes, parameters and fields."""

import re
from urllib.parse import urlencode

import pytest
from openapi_spec_validator import validate

from support.contract import SPEC, resolve
from support.daemon import ROOT

pytestmark = pytest.mark.asan
SCHEMAS = SPEC["components"]["schemas"]
OPERATIONS = [
    (template, method.upper(), [resolve(p) for p in operation.get("parameters", [])])
    for template, operations in SPEC["paths"].items()
    for method, operation in operations.items()
    if method != "parameters" and template != "/"
]


def test_the_description_is_valid():
    validate(SPEC)


def test_every_route_is_in_the_manual():
    manual = (ROOT / "docs/http.md").read_text()
    for template, _, _ in OPERATIONS:
        assert re.search(rf"/{re.escape(template.rsplit('/', 1)[1])}[`?]", manual), template


@pytest.mark.parametrize(("template", "method", "parameters"), OPERATIONS)
def test_a_route_takes_exactly_its_parameters(history, template, method, parameters):
    path = template.format(run="mixed", group="stack", world=0)
    status, code, message = history.error(f"{path}?colour=red", method)
    assert (status, code) == (400, "bad_parameter")
    assert '"colour"' in message
    taken = set(message.split("takes ")[1].split(", ")) - {"none"}
    assert taken == {p["name"] for p in parameters if p["in"] == "query"}


def test_every_listed_choice_is_accepted(history):
    for template, _, parameters in OPERATIONS:
        if template.endswith(".glb"):
            continue  # test_clips.py has runs with clips
        for parameter in parameters:
            for choice in resolve(parameter["schema"]).get("enum", []):
                query = {"metric": "lean_ratio", "rows": "seed"} if "compare" in template else {}
                path = template.format(run="calm", group="stack")
                history.get(f"{path}?{urlencode(query | {parameter['name']: choice})}")


def test_no_field_is_undescribed(history):
    world = set(SCHEMAS["World"]["properties"])
    run = "/v1/runs/mixed"
    assert set(history.get(f"{run}/worlds/1")) == world
    assert set(history.get(f"{run}/episodes")["episodes"][0]) - world == set(
        SCHEMAS["Episode"]["allOf"][1]["properties"]
    )
    summary = set(SCHEMAS["Summary"]["properties"])
    for name, path in {"Run": run, "Group": "/v1/groups/stack"}.items():
        assert set(history.get(path)) == summary | set(SCHEMAS[name]["allOf"][1]["properties"])
    outcomes = history.get(f"{run}/outcomes")
    for name, answer in {
        "Outcomes": outcomes,
        "Rise": outcomes["trend"]["flagged"],
        "Pair": history.get(f"{run}/pairs")["pairs"][0],
        "Cause": history.get("/v1/causes")["causes"][0],
        "Timeline": history.get(f"{run}/worlds/1/timeline"),
        "Incident": {*history.get(f"{run}/worlds/1/incident"), "clips"},
        "Event": {key for event in history.get("/v1/events")["events"] for key in event},
        "Cell": history.get("/v1/compare?metric=penetration_m&rows=name")["cells"][0],
    }.items():
        assert set(answer) == set(SCHEMAS[name]["properties"]), name


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/v1/runs?limit=0", "limit must be a whole number from 1 to 1000"),
        ("/v1/runs?limit=1001", "limit"),
        ("/v1/runs?limit=1e2", "limit"),
        ("/v1/runs?limit=1&limit=2", "limit is given twice"),
        ("/v1/runs?cursor=-1", "cursor"),
        ("/v1/runs?cursor=" + "9" * 30, "cursor"),
        ("/v1/runs?flag=pen_fail", "flag must be one of PEN_WARN, PEN_FAIL"),
        ("/v1/runs?status=OK", 'unknown parameter "status"'),
        ("/v1/runs?since=yesterday", "since must be a time"),
        ("/v1/runs?tag=seed", "tag must be KEY:VALUE"),
        ("/v1/runs?" + "tag=a:b&" * 17, "tag may be given at most 16 times"),
        ("/v1/runs?name=50%", "name has a %"),
        ("/v1/runs?name=%ff", "name must be UTF-8"),
        ("/v1/runs/calm%00x", "run must be UTF-8 without a NUL"),
        ("/v1/runs/calm/worlds/first", "world"),
        ("/v1/runs/calm/worlds/0/attachment?name=x", "episode is required"),
        ("/v1/compare?rows=seed", "metric is required"),
        ("/v1/compare?metric=lean&rows=seed", 'not "lean"'),
    ],
)
def test_a_bad_parameter_is_named(history, path, words):
    status, code, message = history.error(path)
    assert (status, code) == (400, "bad_parameter")
    assert words in message


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/v2/runs", "/v2/runs"),
        ("/v1/runs//worlds", "no route"),
        ("/v1/events?run=nobody", '"nobody"'),
        ("/v1/events/stream?run=nobody", '"nobody"'),
        *((f"/v1/runs/nobody{rest}", '"nobody"') for rest in ("", "/grid", "/trend", "/pairs")),
        *((f"/v1/groups/nobody{rest}", '"nobody"') for rest in ("", "/episodes", "/outcomes")),
        ("/v1/runs?group=nobody", 'no group has the id or name "nobody"'),
        ("/v1/groups/stack/episodes?world=4", 'group "stack" has no world 4'),
        ("/v1/runs/mixed/worlds/4", "its worlds are 0 to 3"),
        ("/v1/runs/mixed/worlds/4294967296/incident", "no world 4294967296"),
        ("/v1/runs/mixed/episodes?world=4", "no world 4"),
        ("/v1/runs/mixed/worlds/0?episode=3", "no episode 3"),
        ("/v1/runs/mixed/worlds/0/attachment?episode=1&name=x", 'no attachment "x"'),
    ],
)
def test_what_is_missing_is_named(history, path, words):
    status, code, message = history.error(path)
    assert (status, code) == (404, "not_found")
    assert words in message


def test_methods(history):
    status, headers, _ = history.request("/v1/runs/calm", "POST")
    assert (status, headers["Allow"]) == (405, "GET, DELETE")
    status, _, body = history.request("/healthz", "HEAD")
    assert (status, body) == (200, b"")
