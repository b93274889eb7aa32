"""The README's C and JSON-lines examples, against a real daemon."""

import re
import subprocess

from support.daemon import BUILD, ROOT

README = (ROOT / "README.md").read_text()


def failed_runs(daemon):
    return daemon.get("/v1/runs?flag=PEN_FAIL")["runs"]


def test_the_json_lines_example_fails_a_run(daemon):
    with daemon.connect() as connection:
        connection.send(re.search(r"<<'END'\n(.*?)END", README, re.DOTALL)[1].encode())
        opened, health, closed = (connection.reply() for _ in range(3))
    assert (
        health["problem"] == "tool is 15 mm into table and has been past its 10 mm limit for 0.1 s"
    )
    assert closed == {"type": "closed", "seq": 2}
    assert [run["id"] for run in failed_runs(daemon)] == [opened["run"]]


def test_the_c_example_stops_at_the_failing_step(daemon, tmp_path):
    body = re.search(r"```c\n(.*?)```", README, re.DOTALL)[1]
    (tmp_path / "main.c").write_text(f"#include <simhealth.h>\nint main(void) {{\n{body}}}\n")
    library = BUILD / "src/client"
    flags = [f"-I{ROOT}/src/client", f"-L{library}", f"-Wl,-rpath,{library}", "-lsimhealth"]
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", *flags], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], env=daemon.env, check=True)
    assert [run["frames"] for run in failed_runs(daemon)] == [302]
