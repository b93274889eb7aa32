"""One episode, and the way to it."""

import json
import os
import shlex
import shutil
import subprocess

from playwright.sync_api import expect

from support.daemon import SCENES, SIMHEALTH, frame
from support.dashboard import card, held, reset, rows
from support.pictures import stream


def test_from_the_first_page_to_a_mujoco_failure_and_its_replay(daemon, page, tmp_path):
    model = shutil.copy(SCENES / "servo_press.xml", tmp_path)
    ran = subprocess.run([SIMHEALTH, "run", model, "--json"], env=daemon.env, capture_output=True)
    [world] = json.loads(ran.stdout)["worlds"]
    os.remove(model)
    pair = f"{world['failure']['a']} ↔ {world['failure']['b']}"

    page.goto(daemon.url)
    page.get_by_role("link", name=world["problem"]).click()
    diagnosis = card(page, "What went wrong")
    for text in [world["problem"], pair, *(each["message"] for each in world["advice"])]:
        expect(diagnosis).to_contain_text(text)
    override = diagnosis.locator("[aria-label='Accepting policy'] code").text_content()
    assert json.loads(override) == {"overrides": [world["accepting_override"]]}
    expect(rows(page, "Contacts").first).to_contain_text(f"{pair} failing pair")
    expect(rows(page, "Clocks")).to_contain_text(pair)
    expect(rows(page, "Flags seen").locator(".flag")).to_have_text(["PEN_WARN", "PEN_FAIL"])

    place = f"{daemon.get('/v1/runs')['runs'][0]['id']} --world 0 --episode 0"
    expect(page.get_by_role("group", name="Fix command")).to_contain_text(f"simhealth fix {place}")
    copy = page.get_by_role("group", name="Replay command").get_by_role("button")
    copy.click()
    expect(copy).to_have_text("Copied")
    replayed = subprocess.run(
        ["/bin/sh", "-c", page.evaluate("navigator.clipboard.readText()") + " --json"],
        env={**os.environ, "PATH": str(SIMHEALTH.parent)},
        cwd=tmp_path,
        capture_output=True,
    )
    assert replayed.returncode == 0, replayed.stderr
    assert json.loads(replayed.stdout)["failure"] == world["failure"]

    # Behind a proxy, whose prefix the shell must not read.
    prefix = "/it's;$here"
    page.route(
        lambda url: prefix in url,
        lambda route: route.continue_(url=route.request.url.replace(prefix, "")),
    )
    page.goto(page.url.replace("/#", f"{prefix}/#"))
    command = page.get_by_role("group", name="Replay command").locator("code").inner_text()
    assert shlex.split(command)[-2:] == ["--url", daemon.url + prefix]


def test_an_episode_shows_its_lines_contacts_and_fit(daemon, page):
    fit = {"name": "dowel", "peg": ["peg"], "bore": ["wall"], "engagement_m": 0.02}
    fit |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}
    pressed = {"a": "plate", "b": "table", "dist_m": -0.003, "thickness_m": 0.005}
    contacts = [
        {**pressed, "active": True, "force_n": 1250},
        {"a": "ball", "b": "table", "dist_m": 0.015, "active": False, "force_n": 0},
    ]
    lean = [{"name": "dowel", "lean_rad": 0.005}]
    frames = [frame(step / 20, *contacts, fits=lean) for step in range(3)]
    run = daemon.record({"policy": {"fits": [fit]}}, [*held(0), reset(), *frames])

    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0/episodes/0")
    expect(page.get_by_text("No flag was raised in this episode.")).to_be_visible()
    expect(card(page, "Fits")).to_contain_text("not seated")
    expect(page.get_by_role("link", name="Next")).to_be_visible()
    page.keyboard.press("]")
    expect(page.get_by_role("heading", level=1)).to_have_text("World 0, episode 1")
    expect(page.get_by_role("list", name="Lines").get_by_role("listitem")).to_have_text(
        ["warning 1 mm", "limit 2.5 mm", "hard 5 mm"]
    )
    expect(page.get_by_role("img", name="Depth over time, peaking at 3 mm")).to_be_visible()
    expect(rows(page, "Contacts")).to_contain_text(["3 mmactive1,250 N", "15 mm apartinactive0 N"])
    expect(rows(page, "Clocks").locator("td")).to_have_text(
        ["plate ↔ table", "0.1 s", "3 mm", "2.5 mm"]
    )
    expect(card(page, "Fits")).to_contain_text("of the allowed 0.575°")
    expect(card(page, "Replay")).to_contain_text("Nothing to replay")
    expect(page.get_by_text("No 3D view: no clip of this failure is stored")).to_be_visible()


def test_a_blow_up_without_a_pair_or_finite_numbers_still_reads(daemon, page):
    contacts = [("a", "b", 1e300), ("c", "d", float("nan"))]
    fault = {"flag": "DIVERGED", "detail": "BADQACC"}
    run = daemon.record({}, [frame(0, *contacts, faults=[fault])])
    page.goto(f"{daemon.url}/#/runs/{run}/worlds/0")
    expect(card(page, "What went wrong")).to_contain_text("DIVERGED")
    expect(card(page, "The failing frame")).to_contain_text("not finite")
    expect(card(page, "The failing frame")).to_contain_text("1.00e+300 m")
    expect(page.get_by_role("img", name="Depth over time")).to_be_visible()
    for junk in ("null", "undefined", "NaN"):
        assert junk not in page.locator("main").inner_text()


def test_without_webgl_the_page_says_so_and_the_rest_works(daemon, page):
    scripts = []
    page.on("request", lambda request: scripts.append(request.url))
    page.goto(stream(daemon, "stack"))
    expect(page.get_by_text("This browser has no WebGL")).to_be_visible()
    expect(page.get_by_role("button", name="Download incident.glb")).to_be_visible()
    expect(card(page, "Depth over time")).to_contain_text("Failing pair")
    assert not any("Player" in url for url in scripts)
