"""The Python package and the commands describe MuJoCo in two ways, and must say the same."""

import itertools
import json

import mujoco
import pytest

from simhealth._inspect import _explain, _findings
from support.cli import Cli
from support.daemon import SCENES

each_scene = pytest.mark.parametrize("path", sorted(SCENES.glob("*.xml")), ids=lambda p: p.stem)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs to the working folder
    with Cli.without_daemon(tmp_path) as cli:
        yield cli


def load(path):
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    return model, data


@each_scene
def test_explain(cli, path):
    model, data = load(path)
    bodies = [body for body in range(model.nbody) if model.body_geomnum[body]][:3]
    names = [f"body:{model.body(body).name or f'body{body}'}" for body in bodies]
    assert len(names) > 1
    for a, b in itertools.combinations(names, 2):
        assert _explain(model, data, a, b) == cli.json("explain", path, a, b)
        later = cli.json("explain", path, a, b, "--at", "0.02", "--as-version", "3.6")
        assert _explain(model, data, a, b, at=0.02, as_version="3.6") == later


@each_scene
@pytest.mark.parametrize("profile", ["standard", "training"])
def test_findings(cli, path, profile):
    with cli.start("check", path, "--seconds", "1", "--profile", profile, "--json") as process:
        expected = json.load(process.stdout)["findings"]
    assert _findings(*load(path), 1, profile=profile) == expected
