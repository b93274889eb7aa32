import pytest

from manual.follow import environment_of, follow
from support.suites import python_of


def test_the_dm_control_example_prints_what_its_page_shows(tmp_path):
    if not python_of("dm_control").exists():
        pytest.skip("`./dev suites dm_control` installs it and runs this")
    env = {**environment_of(python_of("dm_control")), "MUJOCO_GL": "disable"}
    (run,) = follow("docs/watching/suites.md", tmp_path, env)
    assert (run["name"], run["frames"]) == ("lift", 800)
