"""The benchmark suites, each in the environment that tests/suites/install makes for it."""

import os

from support.daemon import BUILD, ROOT

PROGRAMS = ROOT / "tests/suites/programs"


def python_of(suite):
    return ROOT / "build/suites" / suite / "bin/python"


def environment(daemon, suite):
    # ALOHA renders its cameras at every step.
    graphics = "osmesa" if suite == "aloha" else "disable"
    package = os.fspath(BUILD / "src/python")
    return {**daemon.env, "PYTHONPATH": package, "MUJOCO_GL": graphics, "OMP_NUM_THREADS": "1"}
