"""check, run and replay, on real MuJoCo."""

import json
import os
import shutil
import signal

import pytest

from support.daemon import PATIENCE_S, ROOT, SCENES, frame, wait_for

TOWER, DROP, STACK, THROW = (
    ROOT / f"examples/demo/{name}.xml" for name in ("tower", "drop", "stack", "throw")
)


@pytest.mark.asan
def test_a_failure_is_explained_and_the_printed_policy_accepts_it(alone):
    press = SCENES / "servo_press.xml"
    (world,) = alone.json("check", press, status=1)["worlds"]
    text = alone("check", press, status=1).stdout
    assert world["advice"]
    for sentence in world["problem"], *(advice["message"] for advice in world["advice"]):
        assert sentence in text

    (policy,) = (line for line in text.splitlines() if '"overrides"' in line)
    assert json.loads(policy) == {"overrides": [world["accepting_override"]]}
    (alone.folder / "policy.json").write_bytes(policy.encode("utf-16"))
    seconds = world["t_s"] + 0.01
    accepted = alone.json("check", press, "--policy", "policy.json", "--seconds", seconds)
    assert accepted["status"] != "INVALID"


def test_the_printed_override_promises_only_its_own_pair(alone):
    ball = '<body pos="{} 0 .1"><freejoint/><geom name="{}" size=".1" solref=".3 1"/></body>'
    balls = ball.format(0, "left") + ball.format(1, "right")
    floor = '<geom name="floor" type="plane" size="2 2 1" solref=".3 1"/>'
    (alone.folder / "soft.xml").write_text(
        f"<mujoco><worldbody>{floor}{balls}</worldbody></mujoco>"
    )
    (world,) = alone.json("check", "soft.xml", status=1)["worlds"]
    assert "other pairs may still fail" in alone("check", "soft.xml", status=1).stdout
    policy = {"overrides": [world["accepting_override"]]}
    (alone.folder / "policy.json").write_text(json.dumps(policy))
    (again,) = alone.json("check", "soft.xml", "--policy", "policy.json", status=1)["worlds"]
    pairs = [[each["failure"]["a"], each["failure"]["b"]] for each in (world, again)]
    assert sorted(pairs) == [["left", "floor"], ["right", "floor"]]


def test_the_override_for_a_squeezed_part_covers_both_its_sides(alone):
    (world,) = alone.json("check", STACK, status=1)["worlds"]
    assert world["accepting_override"]["parts"] == ["cube"]
    policy = {"overrides": [world["accepting_override"]]}
    (alone.folder / "policy.json").write_text(json.dumps(policy))
    assert alone.json("check", STACK, "--policy", "policy.json")["status"] == "OK"


def test_a_geom_in_both_peg_and_bore_is_refused(alone):
    fit = {"name": "dowel", "peg": ["peg", "wall_px"], "bore": ["wall*"], "engagement_m": 0.02}
    fit |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}
    (alone.folder / "policy.json").write_text(json.dumps({"fits": [fit]}))
    message = alone.error("check", SCENES / "peg_side_load.xml", "--policy", "policy.json")
    assert 'fit "dowel": the part "wall_px" matches both peg and bore' in message


def test_steps_start_at_zero_and_cover_the_time_asked_for(alone):
    result = alone.json("check", TOWER, "--seconds", 0.3)
    (world,) = result["worlds"]
    assert (result["status"], result["findings"], world["frames"]) == ("OK", [], 300)
    assert world["t_s"] == pytest.approx(0.299)
    assert alone.json("check", TOWER, "--seconds", 0)["worlds"][0]["t_s"] == 0


def test_fail_on(alone):
    phantom = SCENES / "gap_phantom.xml"
    assert alone.json("check", DROP, "--fail-on", "findings")["status"] == "OK"
    assert "DEGRADED" in alone("check", DROP, "--fail-on", "degraded", status=1).stderr
    assert "inactive_contact" in alone("check", phantom, "--fail-on", "degraded").stdout
    both = ("--fail-on", "findings", "--fail-on", "degraded")
    (finding,) = alone.json("check", phantom, *both, status=1)["findings"]
    assert finding["code"] == "inactive_contact"
    assert {"a", "b", "message"} <= finding.keys()
    alone("check", TOWER, "--seconds", 0.2, *both)


def test_keyframe_profile_and_seed_take_effect(alone):
    def peaks(*words):
        worlds = alone.json("check", DROP, "--seconds", 0.4, "--worlds", 2, *words)["worlds"]
        return [world["peak_penetration_m"] for world in worlds]

    assert len(set(peaks())) == 1
    assert len(set(peaks("--noise", 0.1))) == 2
    assert peaks("--noise", 0.1) == peaks("--noise", 0.1) != peaks("--noise", 0.1, "--seed", 1)
    assert alone.json("check", DROP, "--profile", "training")["worlds"][0]["seen_flags"] == []
    assert alone.json("check", THROW)["worlds"][0]["peak"]
    assert not alone.json("check", THROW, "--keyframe", "none")["worlds"][0]["peak"]
    assert "thrown" in alone.error("check", THROW, "--keyframe", "throwm")


@pytest.mark.asan
@pytest.mark.parametrize(
    ("policy", "causes"),
    [
        (b'{\r\n"warn_m": 0.002,\r\n}', ["policy.json", "line 3"]),
        (b'{"warn_mm": 2}', ["policy.json", "warn_mm"]),
        (b'{\n"overrides": [{"reason": "\xb5m"}]}', ["policy.json", "line 2", "UTF-8"]),
        (b"", ["policy.json"]),
    ],
)
def test_a_bad_policy_names_file_and_cause(alone, policy, causes):
    (alone.folder / "policy.json").write_bytes(policy)
    line = alone.error("check", TOWER, "--policy", "policy.json")
    assert all(cause in line for cause in causes), line


def test_a_bad_model_leaves_no_file(alone):
    (alone.folder / "bad.xml").write_text("<mujoco><worldbody><geom/></worldbody></mujoco>")
    assert "size" in alone.error("check", "bad.xml")
    assert "missing.xml" in alone.error("run", "missing.xml", "--record", "out.bin")
    assert [path.name for path in alone.folder.iterdir()] == ["bad.xml"]


def test_a_recording_never_replaces_the_model_or_the_policy(alone):
    inputs = {"model.xml": TOWER.read_text(), "policy.json": "{}"}
    for name, text in inputs.items():
        (alone.folder / name).write_text(text)
    for name, text in inputs.items():
        words = ("run", "model.xml", "--policy", "policy.json", "--record", f"./{name}")
        assert f"would overwrite ./{name}" in alone.error(*words)
        assert (alone.folder / name).read_text() == text


def test_an_unwritable_recording_is_an_error(alone):
    assert "nowhere/x" in alone.error("run", TOWER, "--record", "nowhere/x")
    assert "No space left" in alone("run", TOWER, "--record", "/dev/full", status=2).stderr


def test_a_policy_that_matches_nothing_is_warned_of_once(cli):
    (cli.folder / "p.json").write_text('{"overrides": [{"parts": ["typo"], "warn_m": 0.1}]}')
    for words in ["check"], ["run"], ["run", "--record", "out.bin"]:
        assert cli(*words, STACK, "--policy", "p.json", status=1).stderr.count("typo") == 1


@pytest.mark.tsan
def test_run_stores_what_it_printed(cli, daemon):
    words = ("--worlds", 3, "--noise", 0.1, "--seconds", 0.5, "--tag", "a=b=c", "--tag", "seed=7")
    printed = cli.json("run", DROP, *words)
    run = daemon.get(f"/v1/runs/{printed['run']}")
    assert (run["name"], run["state"], run["frames"]) == ("drop", "closed", 1200)
    assert run["tags"] == {"a": "b=c", "seed": "7"}
    assert daemon.get("/v1/runs/drop/worlds")["worlds"] == printed["worlds"]
    assert f"the id {printed['run']} is in use" in cli.error("run", DROP, "--run", printed["run"])


def test_4096_worlds_stay_readable(cli):
    words = ("--worlds", 4096, "--noise", 1, "--seconds", 0.04)
    for result in cli("run", THROW, *words, status=1), cli("show", "throw"):
        assert "4096 worlds: " in result.stdout
        assert "more failed in the same way" in result.stdout
        assert len(result.stdout.splitlines()) < 70
    assert len(cli("show", "throw", "--all").stdout.splitlines()) > 4096


def frames_stored(daemon):
    return sum(run["frames"] for run in daemon.get("/v1/runs")["runs"])


def test_run_loses_no_frame_to_a_restart_and_closes_on_an_interrupt(cli, daemon):
    with cli.start("run", TOWER, "--seconds", 1e6, "--json") as process:
        wait_for(lambda: frames_stored(daemon))
        daemon.kill()
        before = frames_stored(daemon.start())
        wait_for(lambda: frames_stored(daemon) > before)
        process.send_signal(signal.SIGTERM)
        out, err = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == -signal.SIGTERM
    assert b"interrupted after" in err
    run = daemon.get("/v1/runs/tower")
    assert (run["state"], run["seen_flags"]) == ("closed", [])
    assert run["frames"] == json.loads(out)["worlds"][0]["frames"]


@pytest.mark.asan
def test_replay_after_a_restart_and_without_the_model(cli, daemon):
    model = shutil.copy(STACK, cli.folder)
    (failed,) = cli.json("run", model, status=1)["worlds"]
    assert failed["failure"]["rule"] == "hard_depth"
    daemon.kill()
    daemon.start()
    os.remove(model)

    replayed = cli.json("replay", "stack", "--world", 0)
    assert replayed["failure"] == failed["failure"]
    assert replayed["peak_penetration_m"] == failed["peak_penetration_m"]
    assert replayed["replay"]["recurred"]
    assert all(step["depth_m"] == step["recorded_depth_m"] for step in replayed["replay"]["steps"])

    (hint,) = (line for line in cli("show", "stack").stdout.splitlines() if "Replay: " in line)
    text = cli(*hint.split()[2:]).stdout
    assert "PEN_FAIL recurred, with every depth equal bit for bit" in text
    assert f"{1e3 * failed['failure']['depth_m']:.4f}" in text
    assert (cli.folder / "failure/model.mjb").exists()


def test_replay_says_why_there_is_none(cli, daemon):
    daemon.record({"run": "fine"}, [frame(0)])
    daemon.record({"run": "bare", "worlds": 2}, [frame(0, faults=[{"flag": "TUNNEL"}], world=1)])
    assert "no world of run fine has failed" in cli.error("replay", "fine")
    assert "world 1 has no replay: its sender attached none" in cli.error("replay", "bare")
