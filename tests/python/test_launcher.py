"""`python -m simhealth`, and the workers that it and `watch_all` reach."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

LAUNCHER = [sys.executable, "-m", "simhealth"]
STEPPING = """
import multiprocessing, os, signal, subprocess, sys
from mujoco import MjData, MjModel, mj_step

def work(ending=None, speed=0):
    model = MjModel.from_xml_string(
        '<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>')
    data = MjData(model)
    data.qvel[0] = speed
    mj_step(model, data, 10)
    if ending == "_exit":
        os._exit(0)
    if ending == "kill":
        os.kill(os.getpid(), signal.SIGKILL)

def in_worker(method, *args):
    worker = multiprocessing.get_context(method).Process(target=work, args=args)
    worker.start()
    worker.join()

if __name__ == "__main__":
"""


@pytest.fixture(autouse=True)
def its_own_daemon(daemon, monkeypatch):
    monkeypatch.setenv("SIMHEALTH_SERVER", daemon.server)
    monkeypatch.setenv("SIMHEALTH_URL", daemon.url)


def run(command, source):
    Path("train.py").write_text(source)
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def launch(body, *options):
    return run([*LAUNCHER, *options, "train.py"], f"{STEPPING}    {body}")


@pytest.mark.parametrize("program", [["train.py"], ["-m", "train"]])
def test_the_program_is_run_as_plain_python_would(program):
    source = """import sys
print(sys.argv, sys.path, __name__, __file__, sys.flags, "numpy" in sys.modules)
print(sys.modules["sitecustomize"].__file__)
raise KeyError("mine")"""
    Path("theirs").mkdir()
    Path("theirs/sitecustomize.py").touch()
    os.environ["PYTHONPATH"] += os.pathsep + os.path.abspath("theirs")
    arguments = [*program, "--name", "x", "-m", "--", "a b"]
    plain = run([sys.executable, "-O", *arguments], source)
    watched = run([sys.executable, "-Om", "simhealth", "--tag", "a=b", *arguments], source)
    assert (watched.returncode, watched.stdout) == (1, plain.stdout)
    assert watched.stderr == plain.stderr + "simhealth: train: no MuJoCo step was judged\n"


def test_every_kind_of_worker_is_in_one_summary_and_one_group(daemon):
    done = launch(
        "work(); in_worker('fork', '_exit'); in_worker('spawn', None, 1e12); "
        "in_worker('forkserver'); in_worker('fork', 'kill'); "
        "subprocess.run([sys.executable, '-c', 'import train; train.work()']); sys.exit(7)",
        *("--name", "all", "--tag", "seed=1", "--profile", "precision", "--fail-on", "invalid"),
    )
    assert done.returncode == 7
    assert "all: 6 episodes, 1 INVALID; 60 steps judged in 6 processes" in done.stderr
    assert re.search(r"at worst INVALID; [1-9]\d*\.\d% of steps warned", done.stderr)
    assert "DIVERGED 1" in done.stderr
    (group,) = daemon.get("/v1/groups")["groups"]
    assert f"{daemon.url}/#/groups/{group['group']}\n" in done.stderr
    assert f"try remedies: simhealth fix {group['group']}\n" in done.stderr
    closed = [run for run in daemon.get("/v1/runs")["runs"] if run["state"] == "closed"]
    assert [(run["frames"], run["tags"]) for run in closed] == [(10, {"seed": "1"})] * 4


def test_a_worker_that_an_environments_constructor_forks_is_judged():
    body = """import gymnasium
    class Remote(gymnasium.Env):
        def __init__(self):
            in_worker("fork", None, 1e12)
    Remote()
    work()"""
    done = launch(body, "--fail-on", "invalid")
    assert (done.returncode, "2 episodes, 1 INVALID" in done.stderr) == (1, True), done.stderr


def test_launches_are_one_group_only_if_the_environment_joins_them(daemon, monkeypatch):
    launch("work()")
    monkeypatch.setenv("SIMHEALTH_LAUNCH", "job-7")
    launch("work()")
    block = "import simhealth\n    with simhealth.watch_all(name='train'): work()"
    run([sys.executable, "train.py"], f"{STEPPING}    {block}")
    assert [group["runs"] for group in daemon.get("/v1/groups")["groups"]] == [2, 1]


def test_watch_all_reaches_workers_only_while_it_is_open(daemon):
    source = f"""{STEPPING}
    import simhealth
    with simhealth.watch_all(name="first"):
        for method in "fork", "spawn", "forkserver":
            in_worker(method)
    in_worker("forkserver")
    with simhealth.watch_all(name="second"):
        in_worker("forkserver")
"""
    done = run([sys.executable, "train.py"], source)
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(run["name"] for run in daemon.get("/v1/runs")["runs"]) == ["first"] * 3 + [
        "second"
    ]
    assert len(daemon.get("/v1/groups")["groups"]) == 2


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("work()", 0, "1 episode, 0 INVALID"),
        ("work('_exit', 1e12)", 1, "an episode was INVALID"),
        ("pass", 1, "nothing was judged"),
        ("work('kill')", -signal.SIGKILL, "10 steps judged"),
    ],
)
def test_the_gate_works_with_no_daemon(body, status, words, daemon):
    daemon.stop()
    done = launch(
        f"import warnings; warnings.simplefilter('error'); {body}", "--fail-on", "invalid"
    )
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert "dashboard" not in done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(send):
    Path("train.py").write_text("""import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print(flush=True)
signal.sigwait([signal.SIGINT])
print(flush=True)
# The launcher passes signals on in order, so a second SIGINT would come first.
print(signal.sigwait([signal.SIGINT, signal.SIGTERM]).name)""")
    with subprocess.Popen(
        [*LAUNCHER, "train.py"],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as launcher:
        launcher.stdout.readline()
        send(launcher.pid, signal.SIGINT)
        launcher.stdout.readline()
        launcher.terminate()
        assert (launcher.stdout.read(), launcher.wait()) == (b"SIGTERM\n", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a script"),
        (["--tag", "x", "train.py"], "KEY=VALUE"),
        (["--profile", "strict", "train.py"], "strict"),
        (["--server", "localhost", "train.py"], "HOST:PORT, such as"),
        (["--policy", "missing.json", "train.py"], "missing.json"),
    ],
)
def test_bad_arguments_are_refused_before_the_program_runs(arguments, cause):
    done = run([*LAUNCHER, *arguments], "print('ran')")
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True)


def test_a_layout_that_cannot_be_verified_is_refused():
    # As if a release had moved the count of contacts, and left the old member unused.
    source = """import mujoco, simhealth
from simhealth import _mujoco
search = _mujoco._search
def moved(*pair):
    found = search(*pair)
    return found._replace(scalars={**found.scalars, "ncon": found.scalars["ncon"] + 4})
_mujoco._search = moved
model = mujoco.MjModel.from_xml_string("<mujoco/>")
for start in simhealth.watch_all, lambda: simhealth.watch(model, mujoco.MjData(model)):
    try:
        start()
    except RuntimeError as error:
        print(error)
"""
    lines = run([sys.executable, "train.py"], source).stdout.splitlines()
    assert len(lines) == 2
    assert all("cannot verify the memory layout" in line and "ncon" in line for line in lines)
