"""simhealth fix: its report, the files that it writes, and stored failures."""

import os
import pty
import shlex
import shutil
import signal
import struct
import zlib

import mujoco
import numpy as np
import pytest
from accuracy.generated import cures

import simhealth
from support.daemon import PATIENCE_S, ROOT, SCENES

pytestmark = pytest.mark.asan

REPORTED = SCENES / "reported"
QUICK = ("--seconds", 0.6, "--budget", 600)
CORNERS = "v 0 0 0\nv {0} 0 0\nv 0 {0} 0\nv 0 0 {0}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
FINGER = """<body pos="0 0 .2">
  <joint axis="0 1 0" range="0 70" damping=".02" armature=".0001" stiffness="1" springref="340"/>
  <geom type="capsule" fromto="0 0 0 .05 0 0" size=".008"/></body>"""


def png():
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(b"\0abc"))
        + chunk(b"IEND", b"")
    )


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def load(path):
    return mujoco.MjModel.from_xml_path(str(path))


def overrun_deg(model):
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, round(1 / model.opt.timestep))
    return np.degrees((data.qpos - model.jnt_range[:, 1]).max())


@pytest.fixture
def project(alone):
    """Unnamed elements in nested includes and an attached model, and assets in several folders."""
    write(
        alone.folder / "a & b",
        {
            "scene.xml": """\ufeff<!-- Not -- well-formed, but MuJoCo reads it. <geom/> -->
<mujoco>
  <compiler meshdir="meshes" texturedir='art'/>
  <asset>
    <texture type="2d" file="sk&#239;n&#x20AC;.png"/><mesh file="part.obj"/>
    <mesh name="other" file="more\\part.obj"/><model name="hand" file="hand/hand.xml"/>
  </asset>
  <include file="robot/robot.xml"/>
  <worldbody><body pos="0 1 0"><attach model="hand" body="palm" prefix="left/"/></body></worldbody>
</mujoco>""",
            "robot/robot.xml": """<mujocoinclude>
  <!-- The robot. -->
  <option integrator='implicitfast' />
  <asset><mesh file="local.obj"/></asset>
  <worldbody>
    <geom type="mesh" mesh="part" pos="1 0 0"/><geom type="mesh" mesh="other" pos="2 0 0"/>
    <geom type="mesh" mesh="local" pos="3 0 0"/>
    <body pos="4 0 0"><joint range="-90 90" damping="1"/>
      <geom size=".1" mass="1.23456789012"/></body>
    <include file="robot/finger.xml"/>
  </worldbody>
</mujocoinclude>""",
            "robot/finger.xml": f"<mujoco>{FINGER}</mujoco>",
            "robot/local.obj": CORNERS.format(0.3),
            "hand/hand.xml": f"""<mujoco><asset><mesh file="part.obj"/></asset><worldbody>
  <body name="palm"><geom type="mesh" mesh="part" pos="0 0 -1"/>{FINGER}</body>
  </worldbody></mujoco>""",
            "hand/part.obj": CORNERS.format(0.4),
            "meshes/part.obj": CORNERS.format(0.1),
            "meshes/more/part.obj": CORNERS.format(0.2),
            "art/skïn€.png": png(),
        },
    )
    return alone.folder / "a & b"


def is_same_but_for_paths(model, other):
    return cures.is_same_robot(model, other, "pathadr") and model.names == other.names


def test_check_points_to_it_and_it_prints_the_proof(alone):
    shutil.copy(REPORTED / "loop_gap.xml", alone.folder / "it's a loop.xml")
    hint = alone("check", "it's a loop.xml", "--seconds", 0.6).stdout.splitlines()[-1]

    text = alone(*shlex.split(hint.removeprefix("Try remedies: simhealth"))).stdout

    assert text.startswith("it's a loop.xml: This cures JOINT_GAP.\n")
    assert "runs of 0.6 s" in text
    pin = '<connect name="pin" body1="coupler" body2="rocker" anchor=".2 0 0"'
    assert f'  @@ it\'s a loop.xml:20\n  - {pin}/>\n  + {pin} solref="0.002 1"/>\n' in text
    (row,) = (line.split() for line in text.splitlines() if "joint_gap_m" in line)
    assert row[2:4] == ["22.1", "mm"] and float(row[4]) < 1
    assert "CPU for a simulated second" in text and "4 perturbed starts" in text
    assert "Try remedies" not in alone("check", REPORTED / "loop_gap_fixed.xml").stdout


def test_progress_is_shown_on_a_terminal_only(alone):
    words = ("fix", ROOT / "examples/demo/tower.xml", "--seconds", 1e6, "--budget", 1)
    assert "Reproducing: run 1 at 0%" in alone.on_terminal(*words)
    assert "the budget of 1 s ran out" in alone.error(*words)


def test_a_model_written_elsewhere_needs_none_of_the_old_files(alone, project):
    before = load(project / "scene.xml")

    report = alone.json("fix", project / "scene.xml", *QUICK, "--out", "far/away/new.xml")

    places = [line.rpartition("/")[2] for line in report["diff"].splitlines() if "@@" in line]
    assert sorted(places) == ["finger.xml:2", "hand.xml:3"]
    shutil.rmtree(project)
    (alone.folder / "far/away").rename(alone.folder / "moved")
    after = load(alone.folder / "moved/new.xml")
    assert is_same_but_for_paths(before, after)
    assert overrun_deg(after) < 4 < 30 < overrun_deg(before)
    assert np.array_equal(before.jnt_solref[0], after.jnt_solref[0])
    assert {each.name for each in (alone.folder / "moved").iterdir()} == {"new.xml", "new_assets"}
    assert "<!-- The robot. -->" in (alone.folder / "moved/new.xml").read_text()


def test_a_model_written_beside_the_old_one_shares_its_assets(alone, project):
    alone("fix", project / "scene.xml", *QUICK, "--out", project / "new.xml")

    assert is_same_but_for_paths(load(project / "scene.xml"), load(project / "new.xml"))
    assert '<mesh file="part.obj"/>' in (project / "new.xml").read_text()


def test_only_the_changed_attribute_differs(alone):
    source = (REPORTED / "mesh_rattle.xml").read_text()
    bare = source.replace('<option><flag multiccd="disable"/></option>', "")
    write(alone.folder, {"rattle.xml": source, "healthy.xml": bare})

    for name in ("rattle", "healthy"):
        alone("fix", f"{name}.xml", *QUICK, "--out", f"{name}_out.xml")

    assert (alone.folder / "rattle_out.xml").read_text() == source.replace("disable", "enable")
    assert (alone.folder / "healthy_out.xml").read_text() == bare


def test_the_diff_says_where_a_new_element_goes(alone):
    source = (REPORTED / "base_rub.xml").read_text()
    write(alone.folder, {"open.xml": source})
    write(alone.folder, {"closed.xml": source.replace("</mujoco>", "<contact/></mujoco>")})
    exclude = '+ <contact>\n+ <exclude body1="shoulder" body2="world"/>\n+ </contact>\n'

    def suggested(name):
        return alone.json("fix", name, *QUICK, status=1)["suggestions"][0]["diff"]

    assert suggested("open.xml").endswith(f", inside <mujoco>\n{exclude}")
    assert suggested("closed.xml").endswith(f"\n- <contact/>\n{exclude}")


def test_a_change_to_a_replicated_element_reaches_every_copy(alone):
    finger = FINGER.replace("<joint", '<joint name="j"').replace('stiffness="1"', "")
    xml = f"""<mujoco><worldbody><replicate count="2" offset="0 1 0">{finger}</replicate>
        </worldbody><actuator><position joint="j0" kp="1"/></actuator>
        <keyframe><key ctrl="6"/></keyframe></mujoco>"""
    write(alone.folder, {"hand.xml": xml})

    report = alone.json("fix", "hand.xml", *QUICK, "--out", "new.xml")

    assert {each["name"] for each in report["changes"]} == {"j0"}
    old, new = (load(alone.folder / name) for name in ("hand.xml", "new.xml"))
    was, softness = (np.hstack([each.jnt_solref, each.jnt_solimp]).tolist() for each in (old, new))
    assert was[1] != softness[1] == softness[0]


def test_a_suggestion_is_tested_and_not_applied(alone):
    result = alone("fix", REPORTED / "base_rub.xml", *QUICK, "--out", "new.xml", status=1)

    assert "This was tried, and works" in result.stdout
    assert '+ <exclude body1="shoulder" body2="world"/>' in result.stdout
    assert list(alone.folder.iterdir()) == []


def test_a_stored_failure_is_cured_under_its_own_inputs(cli, daemon):
    model = load(SCENES / "servo_press.xml")
    data = mujoco.MjData(model)
    with simhealth.watch(model, data, name="press", server=daemon.env["SIMHEALTH_SERVER"]) as watch:
        while watch.health()["status"] != "INVALID":
            data.ctrl[0] = -0.08 * (data.time > 0.5)
            watch.step()
    (hint,) = (line for line in cli("show", "press").stdout.splitlines() if "remedies" in line)

    report = cli.json(*hint.split()[3:], "--budget", 600, "--out", "press.mjb")

    assert report["status"] == "cured" and "PEN_FAIL" in report["flags_before"]
    assert report["suggestions"] == report["flags_after"] == []
    assert '+ <geom name="tip" solref=' in report["diff"]
    cured = mujoco.MjModel.from_binary_path(str(cli.folder / "press.mjb"))
    data = mujoco.MjData(cured)
    data.ctrl[0] = -0.08
    mujoco.mj_step(cured, data, round(1 / cured.opt.timestep))
    assert -0.001 < data.contact.dist[0] < 0
    assert "only for a model file" in cli.error("fix", "press", "--faster")
    assert "ends in .mjb" in cli.error("fix", "press", "--out", "press.xml")


def test_a_failure_that_the_program_made_by_hand_is_not_reproduced(cli, daemon):
    model = load(SCENES / "servo_press.xml")
    data = mujoco.MjData(model)
    with simhealth.watch(model, data, name="edit", server=daemon.env["SIMHEALTH_SERVER"]) as watch:
        watch.step(300)
        data.qvel[0] = np.nan
        watch.step()

    report = cli.json("fix", "edit", status=1)

    assert (report["status"], report["changes"]) == ("not_reproduced", [])


def test_a_run_that_never_failed_says_what_to_give_instead(cli, daemon):
    model = load(REPORTED / "grasp_creep.xml")
    server = daemon.env["SIMHEALTH_SERVER"]
    with simhealth.watch(model, mujoco.MjData(model), name="slip", server=server) as watch:
        watch.step(10)

    refusal = cli.error("fix", "slip")
    assert "give the model's file" in refusal and refusal.rstrip().endswith("fix.md' shows")


def test_a_warning_that_only_the_program_shows_is_cured_once_escalated(cli, daemon):
    model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
      <body><joint name="tilt" axis="0 1 0" damping="2"/>
        <geom type="box" size=".2 .2 .02" mass="1"/></body>
      <body pos="0 0 .05"><freejoint/><geom type="box" size=".04 .04 .03" mass=".3"/></body>
    </worldbody><actuator><position joint="tilt" kp="50"/></actuator></mujoco>""")
    assert simhealth.check(model, 1)["status"] == "OK"
    data = mujoco.MjData(model)
    policy = {"profile": "training", "escalate": ["CREEP"]}
    with simhealth.watch(model, data, name="tray", policy=policy, server=daemon.server) as watch:
        while data.time < 1:
            data.ctrl[0] = 0.35 * data.time
            watch.step()

    report = cli.json("fix", "tray", "--budget", 600)

    assert (report["status"], report["flags_before"]) == ("cured", ["CREEP"])


def test_an_interrupt_ends_it_by_that_signal(alone):
    words = ("fix", ROOT / "examples/demo/tower.xml", "--seconds", 1e6, "--budget", 600)
    ours, theirs = pty.openpty()
    with alone.start(*words, env={"TERM": "xterm"}, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        assert os.read(ours, 64)  # the progress line, so the signal is being waited for
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == -signal.SIGINT
    os.close(ours)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["missing.xml"], "cannot read missing.xml"),
        (["a & b/scene.xml", "--out", "a & b/scene.xml"], "is part of the model"),
        (["a & b/scene.xml", "--out", "a & b/robot/finger.xml"], "is part of the model"),
        (["a & b/scene.xml", "--out", "a & b"], "not a plain file"),
        (["a & b/scene.xml", "--out", "new.txt"], "ends in .xml or .mjb"),
        (["a & b/scene.xml", "--out", "a & b/scene.xml/in/new.xml"], "cannot make"),
        (["a & b/scene.xml", "--world", 1], "only for a stored run"),
        (["a & b/scene.xml", "--budget", 0], "the budget of 0 s ran out"),
        (["arm.urdf", "--out", "arm.xml"], "ends in .mjb"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(alone, project, words, said):
    write(alone.folder, {"arm.urdf": '<robot name="arm"><link name="base"/></robot>'})
    # MuJoCo finds an asset beside an included file only from an absolute path.
    words = [alone.folder / word if "&" in str(word) else word for word in words]
    before = {path: path.stat().st_mtime_ns for path in alone.folder.rglob("*")}

    assert said in alone.error("fix", *words)
    assert {path: path.stat().st_mtime_ns for path in alone.folder.rglob("*")} == before


def test_a_name_that_is_no_file_is_taken_for_a_run(alone):
    assert "taken for a run" in alone.error("fix", "grasp", status=3)
