"""Runs the README's first Python block with the given interpreter, against a real daemon."""

import re
import subprocess
import sys
import tempfile

from support.daemon import ROOT, Daemon

example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
    command = [sys.argv[1], "-I", "-W", "error::RuntimeWarning", "-c", example]
    subprocess.run(command, env=daemon.env, check=True)
    runs = daemon.get("/v1/runs")["runs"]
    assert runs and all(run["frames"] and run["state"] == "closed" for run in runs), runs
