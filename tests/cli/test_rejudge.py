"""`simhealth send --profile` and `--policy`, which judge a recording again."""

import json

import pytest

from support.daemon import ROOT, frame

STACK = ROOT / "examples/demo/stack.xml"
VECTORS = ROOT / "proto/vectors"
PARTS = [{"name": "link", "thickness_m": 0.1}, {"name": "table", "kind": "static"}]
OPEN = {"type": "open", "name": "press", "dt_s": 0.05, "parts": PARTS}
PRESSED = [frame(0.05 * i, ("link", "table", 0.015)) for i in range(3)]
CLOSE = {"type": "close"}
FIT = {
    "peg": ["link"],
    "bore": ["table"],
    "peg_diameter_m": 0.01,
    "bore_diameter_m": 0.0101,
    "engagement_m": 0.02,
}


@pytest.fixture
def again(cli, daemon):
    """Sends messages or bytes. Gives the stored run, and the names of what it is said to lack."""

    def again(recording, policy):
        if not isinstance(recording, bytes):
            recording = "\n\n".join(map(json.dumps, recording)).encode()
        (cli.folder / "policy.json").write_text(json.dumps(policy))
        option = ["--profile", policy] if isinstance(policy, str) else ["--policy", "policy.json"]
        result = cli("send", "-", *option, "--json", stdin=recording)
        sent = json.loads(result.stdout)
        lacks = sent["rejudged"]["lacks"]
        stored = daemon.get(f"/v1/runs/{sent['run']}")["findings"]
        assert [each["message"] for each in stored if each["code"] == "recording_lacks"] == [
            each["message"] for each in lacks
        ]
        assert all(each["message"] in result.stderr for each in lacks)
        return daemon.get(f"/v1/runs/{sent['run']}"), {each["a"] for each in lacks}

    return again


def vector(name):
    lines = (VECTORS / f"{name}.hex").read_text().splitlines()
    return bytes.fromhex("".join(line.partition("#")[0] for line in lines))


def worlds_of(daemon, run):
    return daemon.get(f"/v1/runs/{run}/worlds")["worlds"]


@pytest.mark.asan
def test_a_binary_recording_is_judged_as_a_live_run_under_that_policy(cli, daemon):
    (cli.folder / "strict.json").write_text('{"on_fail": "record"}')
    live = cli.json("run", STACK, "--policy", "strict.json", "--run", "live", status=1)
    (cli.folder / "lax.json").write_text('{"dwell_s": 100, "hard_checks": null}')
    cli("run", STACK, "--policy", "lax.json", "--record", "stack.bin", "--run", "lax")
    cli("send", "stack.bin")

    result = cli("send", "stack.bin", "--policy", "strict.json", "--run", "strict")
    assert "1 of 1 episode INVALID, against 0 as recorded" in result.stdout
    assert result.stderr == ""
    assert worlds_of(daemon, "strict") == live["worlds"]
    assert daemon.get("/v1/runs/lax")["status"] != "INVALID"
    assert cli.json("send", "stack.bin", "--profile", "precision")["run"] != "lax"


@pytest.mark.asan
def test_a_failure_keeps_its_replay_only_if_it_is_the_same(cli, daemon, again):
    cli("run", STACK, "--record", "stack.bin", status=1)
    recording = (cli.folder / "stack.bin").read_bytes()
    same, lacks = again(recording, "precision")
    assert lacks == set()
    assert cli.json("replay", same["id"], "--world", "0")["replay"]["identical"]

    sooner, _ = again(recording, {"dwell_s": 0.01})
    listed = daemon.get(f"/v1/runs/{sooner['id']}/worlds/0/incident")["attachments"]
    assert not {"states.zst", "clip"} & {each["name"] for each in listed}

    lax, lacks = again(recording, {"dwell_s": 100, "hard_checks": None})
    assert (lax["status"], lacks) == ("DEGRADED", {"frames after a freeze"})


def test_json_lines_get_the_new_policy_and_a_run_of_their_own(cli, daemon, again):
    opened = {**OPEN, "run": "r", "launch": "l", "resume": True, "policy": {"on_fail": "record"}}
    note = {"type": "note", "values": {"return": 2}}
    recording = [opened, *PRESSED, note, {"type": "sync"}, {"type": "reset"}, *PRESSED, CLOSE]
    cli("send", "-", stdin="\n".join(map(json.dumps, recording)).encode())
    run, lacks = again(recording, "training")
    original = daemon.get("/v1/runs/r")
    assert (original["status"], run["status"], lacks) == ("INVALID", "OK", set())
    assert (run["name"], run["frames"], run["state"]) == ("press", 6, "closed")
    assert run["policy"]["profile"] == "training"
    assert run["group"] != original["group"]
    episodes = daemon.get(f"/v1/runs/{run['id']}/episodes")["episodes"]
    assert sorted(len(each["outcome"]) for each in episodes) == [0, 1]


@pytest.mark.parametrize(
    ("opened", "policy", "lacks"),
    [
        ({"parts": []}, "training", {"thicknesses", "frames after a freeze"}),
        ({}, "standard", {"normals"}),
        ({"policy": {"profile": "training"}}, "precision", {"normals", "closing speeds"}),
        ({}, {"fits": [{"name": "peg", **FIT}]}, {"normals", "fit readings"}),
        ({}, {"limit_overrun_rad": 0.1}, {"normals", "readings"}),
        ({}, {"limit_overrun_rad": 0.5}, {"normals"}),
        ({"policy": {"ignore": ["CREEP"]}}, "standard", {"normals", "readings"}),
        ({"policy": {"ignore": ["BAD_CONTROL"]}}, "standard", {"normals", "controls"}),
        ({"parts": [*PARTS, {"name": "sheet", "kind": "flex"}]}, {"flex_fails": False},
         {"normals", "cloth crossings"}),
    ],
)  # fmt: skip
def test_what_the_policy_needs_and_the_recording_lacks_is_said(again, opened, policy, lacks):
    assert again([{**OPEN, **opened}, *PRESSED], policy)[1] == lacks


def test_an_episode_that_went_on_after_its_failure_was_not_frozen(again):
    assert again([OPEN, *PRESSED, frame(0.15), CLOSE], "training")[1] == set()
    cut = [OPEN, *PRESSED, {"type": "reset"}, frame(0), CLOSE]
    assert again(cut, "training")[1] == {"frames after a freeze"}


@pytest.mark.asan
def test_fit_readings_follow_their_names(cli, daemon, again):
    fits = [{"name": "first", **FIT}, {"name": "second", **FIT}]
    leans = [{"name": "first", "lean_rad": 0}, {"name": "second", "lean_rad": 0.1}]
    frames = [{**frame(0.05 * i), "fits": leans} for i in range(4)]
    recording = [{**OPEN, "policy": {"fits": fits, "on_fail": "record"}}, *frames, CLOSE]
    assert again(recording, {"fits": fits[:1]})[0]["status"] == "OK"
    run, lacks = again(recording, {"fits": fits[1:]})
    assert (worlds_of(daemon, run["id"])[0]["failure"]["flag"], lacks) == ("FIT_FAIL", set())
    text = "\n".join(map(json.dumps, recording)).encode()
    assert "replaced whole" in cli("send", "-", "--profile", "standard", stdin=text).stderr


@pytest.mark.asan
def test_a_quiet_stretch_is_judged_by_its_depths(daemon, again):
    stretch = {"type": "stretch", "first_step": 0, "depths_m": [0.015] * 5, "contact_count": 5}
    recording = [
        {**OPEN, "policy": {"profile": "training"}},
        {**stretch, "peak": {"a": "link", "b": "table"}},
        CLOSE,
    ]
    run, lacks = again(recording, "standard")
    assert (run["frames"], lacks) == (5, {"quiet stretches"})
    assert worlds_of(daemon, run["id"])[0]["failure"]["flag"] == "PEN_FAIL"
    run, lacks = again(recording, {"profile": "training", "dwell_s": 1})
    assert (run["frames"], run["status"], lacks) == (5, "OK", set())


@pytest.mark.asan
def test_the_old_verdicts_in_a_gap_are_not_taken_over(daemon, again):
    run, lacks = again(vector("gap"), {"limit_m": 1, "warn_m": None, "thin_part": False})
    episodes = daemon.get(f"/v1/runs/{run['id']}/episodes")["episodes"]
    assert "frames in gaps" in lacks
    assert episodes
    assert all(each["seen_flags"] == ["DATA_GAP"] for each in episodes)


@pytest.mark.asan
@pytest.mark.parametrize("name", ["basic", "every_field", "outcome", "readings"])
def test_under_its_own_policy_either_encoding_gives_the_recorded_worlds(cli, daemon, again, name):
    lines = (VECTORS / f"{name}.jsonl").read_bytes()
    cli("send", "-", "--run", "original", stdin=lines)
    policy = daemon.get("/v1/runs/original")["policy"]
    for recording in (lines, vector(name)):
        run, _ = again(recording, policy)
        assert worlds_of(daemon, run["id"]) == worlds_of(daemon, "original")


def test_a_bad_policy_stores_nothing_and_damage_stores_what_came_before(cli, daemon):
    (cli.folder / "bad.json").write_text('{"limit": 1}')
    assert "bad.json" in cli.error("send", "-", "--policy", "bad.json")
    assert daemon.get("/v1/runs")["runs"] == []
    text = "\n".join([*map(json.dumps, [OPEN, *PRESSED]), '{"type":"fra']).encode()
    result = cli("send", "-", "--profile", "standard", "--run", "r", stdin=text, status=2)
    assert "line 5: cut short" in result.stderr
    assert "no normal" in result.stderr
    assert daemon.get("/v1/runs/r")["frames"] == 3
