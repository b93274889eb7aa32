"""Follows a page of the manual as its reader would.

A block that comes after "as `NAME`:" is saved to that file. In a `console` block, each line that
starts with "$ " is run, and must print what follows it, with "..." for anything left out.
"""

import os
import re
import shutil
import subprocess

from support.daemon import BUILD, PATIENCE_S, ROOT, SIMHEALTH, Daemon

BLOCK = re.compile(r"(?:\bas\s`([\w.]+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SHELL = shutil.which("bash")


def assert_shown(command, shown, printed):
    """A terminal wraps lines where a pipe does not, so any space matches any other."""
    pieces = (r"\s+".join(map(re.escape, piece.split())) for piece in shown.split("..."))
    pattern = ".*?".join(pieces)
    assert re.fullmatch(pattern, printed.strip(), re.DOTALL), f"$ {command}\n{printed}"


def steps_of(page, folder):
    for name, language, text in BLOCK.findall((ROOT / page).read_text()):
        if name:
            (folder / name).write_text(text)
        elif language == "console":
            yield from COMMAND.findall(text)


def follow(page, folder, env, patience_s=PATIENCE_S):
    """The daemon has free ports, and is shown with the usual ones. Gives its runs."""
    steps = list(steps_of(page, folder))
    assert steps, f"{page} has no commands"
    daemon = Daemon(folder, env=env)
    daemon.program = shutil.which("simhealthd", path=env["PATH"]) or daemon.program
    with daemon:
        addresses = {"SIMHEALTH_SERVER": daemon.server, "SIMHEALTH_URL": daemon.url}
        status = 0
        for command, shown in steps:
            if command == "echo $?":
                printed, status = str(status), 0
            elif command == "simhealthd":
                printed = daemon.log.read_text()
            else:
                assert status == 0, f"{page} does not show the exit status before: {command}"
                ended = subprocess.run(
                    [SHELL, "-c", command],
                    cwd=folder,
                    env={**env, **addresses},
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=patience_s,
                )
                printed, status = ended.stdout, ended.returncode
            printed = printed.replace(daemon.server, "127.0.0.1:7450")
            assert_shown(command, shown, printed.replace(daemon.http, "127.0.0.1:7451"))
        assert status == 0, f"{page} does not show its last exit status"
        return daemon.get("/v1/runs")["runs"]


def environment_of(python):
    """One in which `python` is that interpreter, and simhealth is this build's."""
    path = os.pathsep.join([os.path.dirname(python), str(SIMHEALTH.parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "PYTHONPATH": str(BUILD / "src/python")}
