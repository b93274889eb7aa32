"""`simhealth explain`, and the findings of `simhealth check`, as a user meets them."""

import json
import re
import subprocess
from pathlib import Path

import gymnasium
import pytest

from support.daemon import SCENES, SIMHEALTH

PLATES = """<mujoco>
  <default><geom type="box" size=".02 .0125 .0025" margin=".0025" gap=".001"/></default>
  <worldbody><geom name="a"/><body pos="0 0 .009"><freejoint/><geom name="b"/></body></worldbody>
  <contact>{}</contact>
</mujoco>"""
PAIR = '<pair geom1="a" geom2="b" margin=".002" gap=".003"/>'
HAND = """<mujoco><worldbody>
  <body name="hand"><freejoint/>
    <geom name="hand" size=".01" pos="0 0 .3"/>
    <geom size=".06" contype="0" conaffinity="0"/>
    <geom name="finger" size=".051"/>
  </body>
  <body name="cube" pos=".1 0 0"><geom name="side" type="box" size=".05 .05 .05"/></body>
  <body name="empty"/>
</worldbody>
<keyframe><key name="rest"/><key name="away" qpos="-1 0 0 1 0 0 0"/></keyframe></mujoco>"""


@pytest.fixture
def simhealth(tmp_path):
    """Runs a command in an empty folder, on a model that is a path or its text."""
    folder = tmp_path / "work"
    folder.mkdir()

    def run(command, model, *words, status=0):
        if isinstance(model, str):
            (tmp_path / "model.xml").write_text(model)
            model = tmp_path / "model.xml"
        done = subprocess.run(
            [SIMHEALTH, command, model, *words], cwd=folder, capture_output=True, text=True
        )
        assert status is None or done.returncode == status, done.stderr
        assert not list(folder.iterdir())
        if status == 2:
            return done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout

    return run


@pytest.mark.asan
def test_json_has_the_figures_of_an_explicit_pair(simhealth):
    found = simhealth("explain", PLATES.format(PAIR), "a", "b", "--json")
    expected = {
        "source": "explicit",
        "distance_m": pytest.approx(0.004),
        "margin_m": 0.002,
        "gap_m": 0.003,
        "activation_m": 0.002,
        "detection_m": 0.005,
        "band": "inactive",
        "blocked_by": None,
        "contacts": 4,
        "active_contacts": 0,
        "normal_force_n": 0,
        "agrees": True,
        "computed": False,
    }
    assert {key: found[key] for key in expected} == expected
    assert [check["name"] for check in found["checks"]][::7] == ["disabled", "body_masks", "arena"]


def test_the_text_gives_the_arithmetic_and_a_ruler(simhealth):
    text = simhealth("explain", PLATES.format(""), "a", "b")
    assert text.startswith("a and b: active contact, 4 mm apart\n")
    assert re.search(r"margin +5 mm +2\.5 \(a\) \+ 2\.5 \(b\)", text)
    marker, bar, ticks = re.search(r"( +v 4 mm)\n(.*)\n(.*)\n", text).groups()
    assert marker.index("v") < bar.index("|") == ticks.index("5")
    assert bar.rindex("|") == ticks.index("7 mm")
    assert "4 contact records, 4 active" in text


def test_another_release_is_computed_while_the_engine_keeps_its_counts(simhealth):
    found = simhealth("explain", PLATES.format(""), "a", "b", "--as-version", "3.6.0", "--json")
    assert (found["as_version"], found["computed"], found["band"]) == ("3.6", True, "inactive")
    assert (found["installed"]["band"], found["active_contacts"]) == ("active", 4)
    text = simhealth("explain", PLATES.format(""), "a", "b", "--as-version", "3.2.7")
    assert "Under MuJoCo 3.2 (computed, not run): outside the detection distance" in text
    assert "the larger of 2.5 (a) and 2.5 (b)" in text


@pytest.mark.asan
def test_bodies_give_each_pair_nearest_first(simhealth):
    found = simhealth("explain", HAND, "body:hand", "cube", "--json")
    assert [(pair["a"], pair["blocked_by"]) for pair in found["pairs"]] == [
        ("hand#1", "geom_masks"),
        ("finger", None),
        ("hand", None),
    ]
    assert found["pairs"][0].items() <= found.items()
    text = simhealth("explain", HAND, "body:hand", "cube")
    assert "hand#1 and side: no contact" in text and "finger and side: active contact" in text
    assert len(simhealth("explain", HAND, "hand", "cube", "--json")["pairs"]) == 1
    assert len(simhealth("explain", HAND, "body:hand", "body:hand", "--json")["pairs"]) == 3


def test_welded_geoms_need_a_joint(simhealth):
    found = simhealth("explain", HAND, "hand", "finger", "--json")
    assert found["blocked_by"] == "same_weld"
    assert found["changes"][0].endswith("put one of them in a body with a joint of its own.")


def test_a_keyframe_or_a_time_chooses_the_pose(simhealth):
    away = simhealth("explain", HAND, "finger", "side", "--keyframe", "away", "--json")
    assert away["distance_m"] == pytest.approx(0.999)
    shelf = SCENES / "pair_beats_exclude.xml"
    assert simhealth("explain", shelf, "paired", "shelf", "--json")["band"] == "outside"
    later = simhealth("explain", shelf, "paired", "shelf", "--at", "1", "--json")
    assert (later["t_s"], later["active_contacts"]) == (1, 1)
    assert {"name": "exclude", "result": "bypassed"}.items() <= later["checks"][8].items()


def test_the_changes_that_it_ends_with_do_alter_the_outcome(simhealth):
    def explain(model):
        return simhealth("explain", model, "a", "b", "--json")

    model = PLATES.format(PAIR)
    closer, fainter = explain(model)["changes"]
    margin = float(re.search(r"<pair>'s margin above ([\d.]+)", closer)[1])
    gap = float(re.search(r"<pair>'s gap below ([\d.]*\d)", fainter)[1])
    for factor, raised, lowered in [(0.99, "record", "none"), (1.01, "active", "record")]:
        assert explain(model.replace('".002"', f'"{margin * factor}"'))["outcome"] == raised
        assert explain(model.replace('".003"', f'"{gap * factor}"'))["outcome"] == lowered

    model = PLATES.format("{}").replace('name="a"', 'name="a" contype="2" conaffinity="4"')
    masks, pair = explain(model.format(""))["changes"]
    contype = re.search(r'set (contype="\d+") on a', masks)[1]
    assert explain(model.format("").replace('contype="2"', contype))["outcome"] == "active"
    assert explain(model.format(re.search(r"<pair.*/>", pair)[0]))["blocked_by"] is None


@pytest.mark.asan
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fingre", "side"], 'no geom or body is called "fingre"; did you mean "finger"?'),
        (["hand#3", "side"], 'did you mean "hand#1" or "hand"?'),
        (["finger", "zzzzzzzz"], 'the model has names such as "hand", "hand#1" and "finger"'),
        (["finger", "empty"], 'the body "empty" has no geoms'),
        (["side", "cube"], 'both names mean the geom "side"'),
        (["finger", "side", "--keyframe", "nap"], "choose from rest, away, none"),
        (["finger", "side", "--as-version", "new"], '"new" is not a MuJoCo release'),
        (["finger", "side", "--at", "1e30"], "--at 1e+30 cannot be reached"),
    ],
)
def test_bad_input_is_refused_with_its_cause(simhealth, words, message):
    assert message in simhealth("explain", HAND, *words, status=2)


def test_a_broken_model_gives_mujocos_message_and_no_log_file(simhealth):
    broken = '<mujoco><worldbody><geom name="a" type="blob"/></worldbody></mujoco>'
    assert "invalid keyword: 'blob'" in simhealth("explain", broken, "a", "b", status=2)


def test_a_time_after_a_blow_up_is_refused(simhealth):
    model = HAND.replace('name="rest"', 'name="rest" qvel="1e11 0 0 0 0 0"')
    assert "blew up" in simhealth("explain", model, "finger", "side", "--at", "1", status=2)


def test_a_name_cannot_drive_the_terminal(simhealth):
    model = PLATES.format("").replace('name="a"', 'name="a&#27;[2J"')
    assert "\x1b" not in simhealth("explain", model, "a\x1b[2J", "b")


@pytest.mark.parametrize(
    ("scene", "code", "parts"),
    [
        ("gap_phantom", "inactive_contact", ["hover", "floor"]),
        ("mask_fallthrough", "cannot_collide", ["parcel", "floor"]),
        ("pair_beats_exclude", "pair_overrides_exclude", ["paired", "shelf"]),
        ("concave_hull", "concave_mesh", ["ball", "trough"]),
    ],
)
@pytest.mark.asan
def test_check_reports_a_finding_without_failing(simhealth, scene, code, parts):
    found = simhealth("check", SCENES / f"{scene}.xml", "--worlds", "2", "--json")
    assert [(f["code"], [f["a"], f["b"]], f["count"]) for f in found["findings"]] == [
        (code, parts, 1)
    ]
    assert found["status"] == "OK"


def test_a_permanent_overlap_is_found_in_a_frozen_world_unless_the_policy_accepts_it(
    simhealth, tmp_path
):
    model = """<mujoco><worldbody><geom name="base" type="box" size=".1 .1 .05"/>
      <body pos="0 0 .07"><joint/><geom name="link" type="cylinder" size=".03 .05"/></body>
    </worldbody></mujoco>"""
    found = simhealth("check", model, "--json", status=1)
    assert [finding["code"] for finding in found["findings"]] == ["permanent_overlap"]
    policy = tmp_path / "policy.json"
    policy.write_text('{"overrides": [{"parts": ["link"], "warn_m": 0.04, "limit_m": 0.04}]}')
    assert simhealth("check", model, "--policy", policy, "--json", status=None)["findings"] == []


@pytest.mark.parametrize("robot", ["ant", "half_cheetah", "hopper", "humanoid", "walker2d_v5"])
def test_stock_robots_have_no_findings(simhealth, robot):
    model = Path(gymnasium.__file__).parent / f"envs/mujoco/assets/{robot}.xml"
    words = ["--profile", "training", "--noise", "0.3", "--seconds", "1", "--json"]
    assert simhealth("check", model, *words, status=None)["findings"] == []
