"""The daemon of release 0.1.0, built from the project's history, to measure against."""

import subprocess

from support.daemon import ROOT, Daemon

COMMIT = "9196c34"
FOLDER = ROOT / "build/0.1.0"
PROGRAM = FOLDER / "build/main/src/daemon/simhealthd"


def build():
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        raise RuntimeError(
            f"This benchmark builds release 0.1.0 from commit {COMMIT}, which is not in this "
            "copy's git history. Use a full clone, or run `git fetch --unshallow`."
        )
    FOLDER.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x"], cwd=FOLDER, input=archive.stdout, check=True)
    setup = ["meson", "setup", "build/main", "-Ddashboard=false", "-Dmujoco=disabled"]
    for command in (setup, ["ninja", "-C", "build/main", "src/daemon/simhealthd"]):
        subprocess.run(command, cwd=FOLDER, stdout=subprocess.DEVNULL, check=True)


class FirstDaemon(Daemon):
    program = PROGRAM

    def start(self):
        if not PROGRAM.exists():
            build()
        return super().start()
