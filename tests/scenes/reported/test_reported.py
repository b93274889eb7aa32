"""Faults that users have reported. Each NAME.xml has a healthy twin, NAME_fixed.xml."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import mujoco
import pytest

import simhealth
from support.daemon import PATIENCE_S, SIMHEALTH

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Scene:
    name: str
    flag: str | None = None
    finding: str | None = None
    says: tuple[str, ...] = ()  # in what `simhealth check` prints


# Scenes that need a driver are tested beside the code that catches them.
SCENES = (
    Scene("grasp_creep", flag="CREEP", says=("2.56 mm/s", "noslip_iterations")),
    Scene("spin_gain", flag="ENERGY_GAIN", says=("tool gained", "RK4")),
    Scene("solver_cutoff", flag="SOLVER_CUTOFF", says=("stopped at its cap", "raise iterations")),
    Scene("loop_gap", flag="JOINT_GAP", says=("pin stayed 22.1 mm apart", "solimp")),
    Scene("limit_overrun", flag="LIMIT_OVERRUN", says=("knuckle stayed 41.8°", "inheritrange")),
    Scene("servo_chatter", flag="CHATTER", says=("joint wrist reversed", "implicitfast")),
    Scene("mesh_rattle", flag="CHATTER", says=("blade with table hopped", "enable multiccd")),
    Scene("point_inertia", finding="implausible_inertia", says=("0.002 kg m^2", "<inertial>")),
    Scene("mesh_in_mm", finding="implausible_scale", says=("40 m across", 'scale="0.001')),
    Scene("base_rub", finding="permanent_overlap", says=("OK, with 1 finding", "<exclude")),
    Scene("mocap_lift", finding="mocap_contact", says=("left_pad grips block", "<weld>")),
    Scene("finger_in_mesh", finding="depth_understated", says=("ccd_iterations> from 2",)),
    Scene("cabinet_shortcut", flag="TUNNEL"),
    Scene("cloth_poke", flag="TUNNEL", says=("pad passed through cloth",)),
)

each_scene = pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.name)


def run_check(path: Path, *options: str) -> str:
    done = subprocess.run(
        [SIMHEALTH, "check", path, *options], capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def check_by_command(path: Path) -> dict:
    return json.loads(run_check(path, "--json"))


def check_in_python(path: Path) -> dict:
    return simhealth.check(mujoco.MjModel.from_xml_path(str(path)))


each_way = pytest.mark.parametrize("check", [check_by_command, check_in_python])


@each_scene
@each_way
def test_the_fault_is_named(scene, check):
    result = check(FOLDER / f"{scene.name}.xml")

    assert scene.flag or scene.finding
    if scene.flag:
        assert scene.flag in result["worlds"][0]["seen_flags"]
    if scene.finding:
        assert scene.finding in [finding["code"] for finding in result["findings"]]


@pytest.mark.parametrize("scene", [each for each in SCENES if each.says], ids=lambda s: s.name)
def test_the_report_says_what_is_wrong_and_what_to_try(scene):
    report = " ".join(run_check(FOLDER / f"{scene.name}.xml").split())

    for words in scene.says:
        assert words in report


@each_scene
@each_way
def test_the_twin_is_quiet(scene, check):
    result = check(FOLDER / f"{scene.name}_fixed.xml")

    assert (result["worlds"][0]["seen_flags"], result["findings"]) == ([], [])
    assert result["status"] == "OK"


@pytest.mark.parametrize(
    ("name", "subject", "key"),
    [
        ("loop_gap", "pin", "joint_gap_ratio"),
        ("limit_overrun", "knuck*", "limit_overrun_rad"),
        ("servo_chatter", "wrist", "chatter_steps"),
        ("spin_gain", "tool", "energy_gain_ratio"),
        ("grasp_creep", "block", "creep_m_s"),
    ],
)
def test_an_override_by_name_sets_its_subjects_threshold(name, subject, key, tmp_path):
    path = FOLDER / f"{name}.xml"
    policy = {"overrides": [{"parts": [subject], key: 1e4}]}
    (tmp_path / "policy.json").write_text(json.dumps(policy))

    by_command = json.loads(run_check(path, "--json", "--policy", str(tmp_path / "policy.json")))
    in_python = simhealth.check(mujoco.MjModel.from_xml_path(str(path)), policy=policy)

    assert by_command["worlds"][0]["seen_flags"] == in_python["worlds"][0]["seen_flags"] == []
