"""The Python package and the commands describe MuJoCo in two ways, and must say the same."""

import itertools
import json

import mujoco
import pytest

import simhealth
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
        assert simhealth.explain(model, data, a, b) == cli.json("explain", path, a, b)
        later = cli.json("explain", path, a, b, "--at", "0.02", "--as-version", "3.6")
        assert simhealth.explain(model, data, a, b, at=0.02, as_version="3.6") == later


@each_scene
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"seconds": 1, "profile": "training"},
        {"seconds": 0.2, "worlds": 3, "noise": 0.05, "seed": 7, "keyframe": "none"},
        {"seconds": 0.2, "policy": "policy.json"},
    ],
    ids=["defaults", "training", "noise", "policy"],
)
def test_check(cli, path, options):
    (cli.folder / "policy.json").write_text('{"warn_m": 0.0001, "on_fail": "raise"}')
    words = [f"--{name}={value}" for name, value in options.items()]
    with cli.start("check", path, *words, "--json") as process:
        expected = json.load(process.stdout)
    assert simhealth.check(load(path)[0], **options) == expected
