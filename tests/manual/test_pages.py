"""The manual is whole, its links lead somewhere, and the messages lead to it."""

import re
import runpy
import shlex
import subprocess
import sys

import pytest

from manual.follow import environment_of
from support.cli import Cli
from support.daemon import ROOT, SCENES
from support.flag_table import FLAGS

reader = runpy.run_path(str(ROOT / "src/manual/pages.py"))
PAGES = reader["paths"]()
TOPICS = [reader["topic_of"](page) for page in PAGES]
CODES = re.findall(r'\[FINDING_\w+\] = "(\w+)"', (ROOT / "src/health/findings.c").read_text())
# Pictures, the targets of links, a block's language, and a table's titles.
UNPRINTED = re.compile(r"!\[.*?\]\(.*?\)|\]\(.*?\)|```\w*|^\|.*\n\| ---.*", re.MULTILINE)
NAMED = {"flags": [flag.name for flag in FLAGS], "findings": CODES}


@pytest.fixture
def alone(tmp_path):
    with Cli.without_daemon(tmp_path) as cli:
        yield cli


def targets_of(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    return [target for target in re.findall(r"\]\(([^)]*)\)", prose) if "://" not in target]


def headings_of(page):
    return [block for block in reader["read"](page) if block.kind == "heading"]


def titles_in(text):
    return re.findall(r"^(\w+): .*\n\nWhat it means$", text, re.MULTILINE)


@pytest.mark.parametrize("folder", NAMED)
def test_every_flag_and_finding_has_a_page_that_its_index_lists(folder):
    index = ROOT / "docs" / folder / "README.md"
    names = {page.stem for page in index.parent.iterdir()} - {"README", "gauges"}
    assert names == set(NAMED[folder])
    for name in names:
        title, *parts = (reader["plain"](h.spans) for h in headings_of(index.with_stem(name)))
        assert title.startswith(f"{name}: ")
        assert parts[:3] == ["What it means", "Usual causes", "What to do"], name
        assert f"{name}.md" in targets_of(index)


def test_every_link_and_anchor_resolves_and_every_page_is_linked():
    anchors = {page: {heading.anchor for heading in headings_of(page)} for page in PAGES}
    broken, linked = [], set()
    for page in (ROOT / "README.md", *PAGES):
        for target in targets_of(page):
            file, _, anchor = target.partition("#")
            path = (page.parent / file).resolve() if file else page
            if not path.exists() or (anchor and anchor not in anchors.get(path, ())):
                broken.append(f"{page.relative_to(ROOT)}: {target}")
            if page.name == "README.md":
                linked.add(path)
    assert broken == []
    assert set(PAGES) - linked == set(), "no index lists these"


def test_the_code_names_no_page_that_is_gone():
    command = ["grep", "-rIohE", "--exclude-dir=node_modules", r"\bdocs/[A-Za-z_/-]+\.md"]
    named = subprocess.check_output([*command, "src", "proto", "deploy"], cwd=ROOT, text=True)
    assert [path for path in named.split() if not (ROOT / path).exists()] == []


def test_the_command_prints_every_word_of_every_page(alone):
    assert len({topic.lower() for topic in TOPICS}) == len(TOPICS)
    for page, topic in zip(PAGES, TOPICS, strict=True):
        source = UNPRINTED.sub(" ", page.read_text())
        printed = alone("help", f"{topic}.md").stdout
        assert set(re.findall(r"\w+", source)) <= set(re.findall(r"\w+", printed)), page


@pytest.mark.asan
def test_help_takes_topics_in_any_case_and_suggests_the_nearest(alone):
    assert titles_in(alone("help", "tunnel", "stale_bounds").stdout) == ["TUNNEL", "stale_bounds"]
    assert "did you mean 'PEN_FAIL'?" in alone.error("help", "TUNNEL", "PEN_FAL")
    assert "see 'simhealth help manual'" in alone.error("help", "frobnicate")
    assert "simhealth help fix.md" in " ".join(alone("help", "fix").stdout.split())
    assert alone("help", "fix.md").stdout.startswith("Fixing a model\n")


def test_reports_and_json_name_the_pages_of_their_flags_and_findings(daemon, tmp_path):
    cli = Cli(tmp_path, daemon.env)
    jammed = SCENES / "reported/base_rub.xml"
    shot = SCENES / "tunnel_no_contact.xml"
    reports = [
        (cli("run", shot, "--name", "shot", "--seconds", 0.1, status=1), "TUNNEL"),
        (cli("show", "shot"), "TUNNEL"),
        (cli("show", "shot", "--world", 0), "TUNNEL"),
        (cli("replay", "shot"), "TUNNEL"),
        (cli("run", jammed, "--name", "jammed", "--seconds", 0.3), "permanent_overlap"),
        (cli("show", "jammed"), "permanent_overlap"),
        (cli("fix", jammed, "--seconds", 0.3, status=1), "permanent_overlap"),
    ]
    for report, topic in reports:
        (pointer,) = re.findall(r"^Read more: simhealth (.*)", report.stdout, re.MULTILINE)
        assert titles_in(cli(*shlex.split(pointer)).stdout) == [topic], report.args

    assert daemon.get("/v1/runs/shot/worlds/0")["help"] == "simhealth help TUNNEL"
    assert daemon.get("/v1/runs/jammed/worlds/0")["help"] is None
    for answer in daemon.get("/v1/runs/jammed"), cli.json("check", jammed, "--seconds", 0.3):
        assert [each["help"] for each in answer["findings"]] == ["simhealth help permanent_overlap"]
    daemon.record({"run": "own"}, [{"type": "finding", "code": "mine", "message": "Odd."}])
    assert daemon.get("/v1/runs/own")["findings"][0]["help"] is None
    assert "Read more" not in cli("show", "own").stdout


def test_pythons_error_and_warning_name_the_page():
    program = f"""
import mujoco, simhealth
model = mujoco.MjModel.from_xml_path({str(SCENES / "servo_press.xml")!r})
for profile in "standard", "precision":
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    with simhealth.watch(model, data, profile=profile, server=None) as w:
        for _ in range(500):
            w.step()
"""
    command = [sys.executable, "-c", program]
    ended = subprocess.run(command, env=environment_of(command[0]), capture_output=True, text=True)
    warning, _, error = ended.stderr.partition("Traceback")
    pointer = "Read more: simhealth help PEN_FAIL PEN_WARN\n"
    assert "is frozen" in warning and pointer in warning
    assert "SimulationError" in error and error.endswith(pointer)
