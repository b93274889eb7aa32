"""An episode's page shows the figures that its verdict came from, and no others."""

import json
import math
import shlex
import subprocess
from itertools import pairwise

import mujoco
from playwright.sync_api import expect

from simhealth import watch
from support.daemon import SCENES, SIMHEALTH, Daemon, frame
from support.dashboard import card, commit, held, reset, rows
from support.history import kept, settle
from support.trainer import CLEAN_M, Trainer

FIT = {"name": "dowel", "peg": ["peg"], "bore": ["wall"], "engagement_m": 0.02}
FIT |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}


def simhealth(daemon, *words):
    return subprocess.run([SIMHEALTH, *words], env=daemon.env, capture_output=True, text=True)


def shown(daemon, run):
    return " ".join(simhealth(daemon, "show", run, "--world", "0").stdout.split())


def lines(page):
    return page.get_by_role("list", name="Lines").get_by_role("listitem")


def test_a_problem_that_failed_nothing_has_its_advice(daemon, page):
    simhealth(daemon, "run", SCENES / "arena_overflow.xml", "--seconds", "0.1", "--run", "r")
    world = daemon.get("/v1/runs/r/worlds/0")
    assert world["failure"] is None and world["advice"]

    page.goto(f"{daemon.url}/#/runs/r/worlds/0")
    for text in [world["problem"], *(each["message"] for each in world["advice"])]:
        expect(card(page, "What went wrong")).to_contain_text(text)
        assert text in shown(daemon, "r")


def test_brief_dips_are_not_drawn_as_a_lasting_depth(daemon, page):
    depths = [0.012 if step % 100 in (50, 51, 52) else 0 for step in range(10_000)]
    frames = [frame(step / 200, ("foot", "floor", depth)) for step, depth in enumerate(depths)]
    run = daemon.record({"dt_s": 0.005}, frames)
    assert daemon.get(f"/v1/runs/{run}/worlds/0/timeline")["stretch_s"] == 0.64

    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    chart = card(page, "Depth over time")
    expect(chart).to_contain_text("Each dot is the deepest check in 0.64 s")
    # Dots leave most columns of the picture without the curve's blue, and a line leaves few.
    share_inked = """canvas => {
        const {width, height} = canvas;
        const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
        const columns = new Set();
        for (let at = 0; at < data.length; at += 4)
            if (data[at + 2] > data[at] + 100) columns.add((at / 4) % width);
        return columns.size / width;
    }"""
    expect(chart.locator("canvas")).to_be_visible()
    assert 0.1 < chart.locator("canvas").evaluate(share_inked) < 0.5


def test_a_fit_fails_by_its_lean_and_is_explained_as_the_cli_explains_it(daemon, page):
    wall = {"a": "peg", "b": "wall", "dist_m": -0.0004, "normal": [1, 0, 0], "thickness_m": 0.012}
    allowed_rad = math.asin(0.0122 / math.hypot(0.02, 0.012)) - math.atan2(0.012, 0.02)
    lean = {"name": "dowel", "lean_rad": 6.8 * allowed_rad, "direction_rad": -3.5e-11}
    frames = [frame(step / 20, wall, fits=[lean]) for step in range(3)]
    run = daemon.record({"policy": {"fits": [FIT]}}, frames)
    [fit] = daemon.get(f"/v1/runs/{run}/worlds/0")["fits"]
    assert "toward 0°, 6.800 times" in fit["explanation"]
    assert fit["explanation"] in shown(daemon, run)

    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    diagnosis = page.locator(".diagnosis")
    expect(diagnosis).to_contain_text("Lean ratio6.8Fails past1.08")
    expect(diagnosis).not_to_contain_text("Limit")
    expect(card(page, "Fits")).to_contain_text(fit["explanation"])
    expect(card(page, "Fits")).to_contain_text("Direction0°")
    expect(card(page, "Depth over time")).to_contain_text("This episode did not fail by depth")
    expect(lines(page)).to_contain_text(["wall warning"])
    expect(lines(page)).to_have_count(1)


def test_the_last_failure_may_be_in_an_episode_that_has_not_ended(daemon, page):
    with daemon.connect() as connection:
        run = connection.ask({"type": "open"})["run"]
        commit(connection, *held(0.015), reset(), *held(0), reset(), *held(0.017))
        page.goto(f"{daemon.url}/#/runs/{run}/worlds/0/episodes/1")
        expect(page.locator(".callout")).to_contain_text("last failed in episode 2")
        expect(page.locator(".callout")).to_contain_text("17 mm")


def test_the_failing_pair_is_charted_beside_a_deeper_one_that_is_allowed(daemon, page):
    policy = {"overrides": [{"parts": ["foot"], "warn_m": 0.05, "limit_m": 0.05}]}
    contacts = [("foot", "floor", 0.03), ("hand", "table", 0.012)]
    run = daemon.record({"policy": policy}, [frame(step / 20, *contacts) for step in range(3)])

    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    chart = card(page, "Depth over time")
    expect(chart).to_contain_text("The lines are for hand ↔ table")
    expect(lines(page)).to_have_text(["limit 10 mm", "hard 20 mm"])
    plot = chart.locator(".u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] - 2, "y": 50})
    expect(chart.locator(".u-series")).to_contain_text(["0.1 s", "30 mm", "Failing pair12 mm"])


def test_a_hard_depth_that_is_switched_off_is_not_shown(daemon, page):
    run = daemon.record({"policy": {"hard_checks": None}}, held(0.03))
    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    expect(lines(page)).to_have_text(["warning 1 mm", "limit 10 mm", "hard none"])
    expect(page.locator(".diagnosis dt").last).to_have_text("Limit")


def test_a_blow_up_is_not_taken_for_a_shallow_episode(daemon, page):
    frames = [*held(0.0002), frame(0.15, faults=[{"flag": "DIVERGED"}])]
    page.goto(f"{daemon.url}/#/runs/{daemon.record({}, frames)}/worlds/0")
    expect(card(page, "Depth over time")).to_contain_text("This episode did not fail by depth")


def test_the_replay_commands_work_for_another_mujoco_release(daemon, page, tmp_path, monkeypatch):
    monkeypatch.setattr(mujoco, "mj_versionString", lambda: "9.6.0")
    model = mujoco.MjModel.from_xml_path(str(SCENES / "spawn_overlap.xml"))
    with watch(
        model, mujoco.MjData(model), server=daemon.server, run="r", policy={"on_fail": "freeze"}
    ) as w:
        w.step(10)

    page.goto(f"{daemon.url}/#/runs/r/worlds/0")
    page.get_by_text("If this run used another release of MuJoCo").click()
    replay, python = (
        shlex.split(page.get_by_role("group", name=name).locator("code").inner_text())
        for name in ("Replay command", "Replay in Python")
    )
    monkeypatch.chdir(tmp_path)
    assert shlex.join(replay[:-2]) in shown(daemon, "r")
    assert simhealth(daemon, *replay[1:]).returncode == 0
    printed = []
    exec(python[-1], {"print": printed.append})
    assert printed[0]["recurred"]


def test_the_accepting_override_is_a_policy_file(daemon, page, tmp_path):
    model = SCENES / "servo_press.xml"
    simhealth(daemon, "run", model, "--run", "r")
    page.goto(f"{daemon.url}/#/runs/r/worlds/0")
    page.get_by_text("If this overlap is intended").click()
    page.get_by_role("group", name="Accepting policy").get_by_role("button").click()
    (tmp_path / "policy.json").write_text(page.evaluate("navigator.clipboard.readText()"))

    until_s = str(daemon.get("/v1/runs/r/worlds/0")["t_s"] + 0.002)
    words = ["check", model, "--seconds", until_s, "--policy", tmp_path / "policy.json", "--json"]
    assert json.loads(simhealth(daemon, *words).stdout)["worlds"][0]["seen_flags"] == []


def test_long_names_keep_their_ends_and_a_cut_list_says_so(daemon, page):
    prefix = "/World/envs/env_0/Robot/panda_arm/panda_hand/collisions/"
    contacts = [(f"{prefix}{side}finger", "cube", 0.005) for side in ("left", "right")]
    contacts += [(f"part{number}", "floor", 0.002) for number in range(20)]
    page.goto(f"{daemon.url}/#/runs/{daemon.record({}, [frame(0, *contacts)])}/worlds/0")

    expect(rows(page, "Flagged pairs")).to_have_count(16)
    expect(card(page, "Flagged pairs")).to_contain_text("only the 16 deepest are kept")
    for row, tail in enumerate(["s/leftfinger", "/rightfinger"]):
        name = rows(page, "Flagged pairs").nth(row).locator(".name").first
        expect(name).to_have_attribute("data-tail", tail)


def test_a_reading_has_no_depth(daemon, page):
    creep = {"measure": "creep_m_s", "a": "block", "b": "pad", "amount": 0.002}
    episode = [frame(step / 50, readings=[creep]) for step in range(30)]
    run = daemon.record({}, [*episode, reset(), *episode])

    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    cells = rows(page, "Flagged pairs").locator("td")
    expect(cells).to_have_text(["block ↔ pad", "CREEP", "\N{EN DASH}"])
    expect(page.locator(".diagnosis")).to_contain_text("Amount2 mm/s")
    report = simhealth(daemon, "show", run).stdout.splitlines()
    pairs = [line.split() for line in report if "block / pad" in line]
    assert pairs and not any("0.000" in cells for cells in pairs)


def test_next_and_previous_pass_over_what_was_not_kept(page, tmp_path):
    with Daemon(tmp_path, "--keep-episodes", "100") as daemon:
        with Trainer(daemon, "r", 1) as trainer:
            trainer.episodes([CLEAN_M], rounds=1000)
        settle(daemon)
        numbers = sorted(number for _, number in kept(daemon, "r"))
        before, after = next((a, b) for a, b in pairwise(numbers) if b > a + 1)

        page.goto(f"{daemon.url}/#/runs/r/worlds/0/episodes/{before}")
        page.get_by_role("link", name="Next").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"World 0, episode {after}")
        page.get_by_role("link", name="Previous").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"World 0, episode {before}")


def test_one_check_at_a_unix_time_reads_plainly(daemon, page):
    run = daemon.record({}, [frame(1_790_000_000.25)])
    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    expect(page.get_by_text("1 check", exact=True)).to_be_visible()
    expect(page.locator(".facts-tiles")).to_contain_text("1,790,000,000.25 s")
