import os
from pathlib import Path

import mujoco
import pytest

import simhealth
from support.daemon import SCENES, Daemon
from support.stack import stack_xml


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """MuJoCo logs to the working folder, and child processes must find the package."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.fspath(Path(simhealth.__file__).parents[1]))


@pytest.fixture
def absent_daemon(tmp_path):
    """Stopped. It takes the same ports again when it is started."""
    daemon = Daemon(tmp_path).start()
    daemon.stop()
    yield daemon
    daemon.stop()


@pytest.fixture
def load():
    """Makes a model and its data from a load in kilograms, a scene's name or XML."""

    def load(source):
        if not isinstance(source, str):
            source = stack_xml(source)
        xml = source if "<" in source else (SCENES / f"{source}.xml").read_text()
        model = mujoco.MjModel.from_xml_string(xml)
        data = mujoco.MjData(model)
        if model.nkey:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        return model, data

    return load
