"""Uses the wheel's programs, given its environment's interpreter, with only that on the path."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from support.cli import Cli
from support.daemon import SCENES, Daemon

# Not the release that the C programs are built with.
OTHER_MUJOCO = "3.3.0"
# What every manylinux system has.
BASE = re.compile(r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|z)\.so")
TRAIN = """
import mujoco

model = mujoco.MjModel.from_xml_path("shot.xml")
data = mujoco.MjData(model)
mujoco.mj_resetDataKeyframe(model, data, 0)
for _ in range(100):
    mujoco.mj_step(model, data)
"""

python = Path(sys.argv[1])
environment = python.parents[1]
(packages,) = environment.glob("lib/*/site-packages")
bare = {"PATH": str(python.parent)}


def pip(*words):
    subprocess.run([python, "-m", "pip", "--quiet", *words], check=True)


def check_libraries():
    carried = set()
    extensions = packages.glob("simhealth*/*.abi3.so")
    for program in (*extensions, packages / "simhealth_programs/simhealthd"):
        for line in subprocess.check_output(["ldd", program], text=True).splitlines():
            if f"=> {packages}/" in line:
                carried.add(line.split()[0])
            else:
                assert BASE.search(line), f"{program.name} needs {line}"
    assert carried == {library.name for library in packages.glob("simhealth.libs/*")}
    notices = {notice.name for notice in packages.glob("simhealth-*/licenses/*")}
    assert {"libcjson1.copyright", "libcurl4.copyright", "LGPL-2.1"} <= notices, notices


def check_a_training_run(folder, daemon):
    addresses = {"SIMHEALTH_SERVER": daemon.server, "SIMHEALTH_URL": daemon.url}
    cli = Cli(folder, bare | addresses, "simhealth")
    shutil.copy(SCENES / "tunnel_no_contact.xml", folder / "shot.xml")
    (folder / "train.py").write_text(TRAIN)

    pip("uninstall", "--yes", "mujoco", "mujoco-core")
    assert cli.json("runs") == {"runs": []}
    refusal = cli.error("check", "shot.xml")
    assert str(python) in refusal and "-m pip install mujoco" in refusal, refusal

    pip("install", "--no-compile", f"mujoco=={OTHER_MUJOCO}")
    launch = ["python", "-m", "simhealth", "--name", "first", "train.py"]
    subprocess.run(launch, cwd=folder, env=cli.env, check=True)
    assert daemon.get("/v1/runs/first")["worst_status"] == "INVALID"
    for path, part in ("/", b"<html"), ("/app.js", b"v1/runs"):
        status, _, body = daemon.request(path)
        assert status == 200 and part in body, path
    assert "INVALID" in cli("show", "first").stdout
    replay = cli.json("replay", "first", "--out", "failure")["replay"]
    assert (replay["engine"], replay["recurred"]) == (f"mujoco {OTHER_MUJOCO}", True)
    assert cli.json("check", "failure/model.mjb", status=1)["status"] == "INVALID"
    assert cli.json("explain", "shot.xml", "pellet", "pane")["engine"] == replay["engine"]

    built = Cli(folder, cli.env)
    here = built.json("explain", "shot.xml", "pellet", "pane")["engine"]
    refusal = f"saved by {replay['engine']}, and this is {here};"
    assert refusal in built.error("check", "failure/model.mjb")


check_libraries()
Daemon.program = "simhealthd"
with tempfile.TemporaryDirectory() as folder, Daemon(folder, env=bare, cwd=folder) as daemon:
    program = os.readlink(f"/proc/{daemon.process.pid}/exe")
    assert program == str(packages / "simhealth_programs/simhealthd"), program
    check_a_training_run(Path(folder), daemon)
    daemon.process.send_signal(signal.SIGINT)
    assert daemon.process.wait() == 0
