"""The manual's examples, as they are written. The suites' and the GPU engines' are with those."""

import re
import subprocess
import sys

import pytest

from manual.follow import assert_shown, environment_of, follow
from support.daemon import BUILD, ROOT


@pytest.mark.parametrize(
    ("page", "stored"),
    [
        ("tutorial.md", ["practice", "practice", "press"]),
        ("watching/script.md", ["throw"]),
        ("watching/gymnasium.md", ["walker"]),
        ("watching/saved-data.md", []),
        ("watching/other-engines.md", ["press", "sink"]),
    ],
)
def test_a_page_prints_what_it_shows(tmp_path, page, stored):
    runs = follow(f"docs/{page}", tmp_path, environment_of(sys.executable))
    assert [run["name"] for run in runs] == stored


def test_output_that_a_page_does_not_show_is_noticed():
    assert_shown("", "a b\n...\nd ... f\n", "a\n  b c\nd e f\n")
    for printed in ("a b", "z a b d f", "a b d f z", "a x d f"):
        with pytest.raises(AssertionError):
            assert_shown("", "a b\n...\nd ... f\n", printed)


def test_the_readme_shows_lines_that_the_script_page_is_held_to():
    lines = re.findall(r"^simhealth: .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    held = (ROOT / "docs/watching/script.md").read_text().replace("throw:", "train:")
    assert lines and all(line in held for line in lines)


def test_the_c_example_stops_at_the_failing_step(daemon, tmp_path):
    page = (ROOT / "docs/watching/c-client.md").read_text()
    body = re.search(r"```c\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "main.c").write_text(f"#include <simhealth.h>\nint main(void) {{\n{body}}}\n")
    library = BUILD / "src/client"
    flags = [f"-I{ROOT}/src/client", f"-L{library}", f"-Wl,-rpath,{library}", "-lsimhealth"]
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", *flags], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], env=daemon.env, check=True)
    assert [run["frames"] for run in daemon.get("/v1/runs?flag=PEN_FAIL")["runs"]] == [302]
