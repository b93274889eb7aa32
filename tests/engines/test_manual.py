import sys

import pytest

from manual.follow import environment_of, follow
from support.daemon import ROOT

pytest.importorskip("mujoco_warp", reason="`./dev test engines` installs it and runs this")

# With an empty cache, the example compiles the engine's kernels.
COMPILING_S = 900


def test_the_warp_example_prints_what_its_page_shows(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import support.quick_kernels")
    env = environment_of(sys.executable)
    env["PYTHONPATH"] += f":{tmp_path}:{ROOT / 'tests'}"
    (run,) = follow("docs/watching/warp-newton.md", tmp_path, env, COMPILING_S)
    assert (run["worlds"], run["frames"], run["seen_flags"]) == (2, 48, ["TUNNEL"])
