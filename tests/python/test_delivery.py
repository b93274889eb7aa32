"""A daemon that is missing, dying or stuck, and every way in which a process ends."""

import signal
import subprocess
import sys
import textwrap
import warnings

import pytest

import simhealth
from support.daemon import PATIENCE_S, SIMHEALTH, Daemon, wait_for
from support.stack import STEPS, stack_xml

OPEN = """
import simhealth
def start():
    run = simhealth.Run(["a", "b"], name="child", dt_s=1)
    run.frame(0, [0], [1], [-0.002])
    return run
"""


@pytest.fixture
def told():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", simhealth.DaemonWarning)
        yield caught


def run_script(script, daemon):
    command = [sys.executable, "-c", OPEN + textwrap.dedent(script)]
    return subprocess.run(
        command, env=daemon.env, capture_output=True, text=True, timeout=PATIENCE_S
    )


def test_a_missing_daemon_gives_one_warning_and_the_stream_catches_up(load, absent_daemon, told):
    with simhealth.watch(*load(500), server=absent_daemon.server) as w:
        w.step(STEPS)
        assert not w.sync()
        world = w.health()
        absent_daemon.start()
        wait_for(w.sync)
    assert world["status"] == "INVALID"
    assert absent_daemon.get(f"/v1/runs/{w.run}/worlds/0") == world
    assert [(each.category, each.filename) for each in told] == [
        (simhealth.DaemonWarning, __file__)
    ]
    assert absent_daemon.server in str(told[0].message)


def test_a_killed_daemon_gives_one_warning_and_loses_nothing(load, daemon, told):
    with simhealth.watch(*load(80), server=daemon.server) as w:
        w.step(100)
        assert w.sync()
        daemon.kill()
        wait_for(lambda: w.step(1) and told)
        w.step(100)
        daemon.start()
        wait_for(w.sync)
        world = w.health()
    assert daemon.get(f"/v1/runs/{w.run}/worlds/0") == world
    assert len(told) == 1


def test_many_runs_share_the_one_warning(absent_daemon, told):
    runs = [simhealth.Run(["a"], server=absent_daemon.server) for _ in range(4)]
    assert [run.close() for run in runs] == [False] * 4
    assert len(told) == 1


def test_a_healthy_stream_is_silent_but_the_daemons_warnings_are_passed_on(daemon, told):
    simhealth.Run(["a"], dt_s=1, server=daemon.server).close()
    assert told == []
    policy = {"overrides": [{"parts": ["typo"], "thin_part": False}]}
    simhealth.Run(["a"], dt_s=1, policy=policy, server=daemon.server).close()
    assert ["typo" in str(each.message) for each in told] == [True]


def test_a_token_is_sent_and_a_refusal_is_told(tmp_path, told):
    token = "0123456789abcdef0123456789abcdef"
    (tmp_path / "tokens").write_text(f"write {token}\n")
    with Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        assert simhealth.Run(["a"], dt_s=1, server=daemon.server, token=token).close()
        assert not simhealth.Run(["a"], dt_s=1, server=daemon.server, token="wrong").close()
        assert len(simhealth.Client(daemon.url, token=token).runs()) == 1
        with pytest.raises(simhealth.QueryError) as caught:
            simhealth.Client(daemon.url, token="wrong").runs()
    assert caught.value.status == 401
    assert ["token" in str(each.message) for each in told] == [True]


def test_a_recording_can_be_sent_later(load, daemon, tmp_path):
    with simhealth.watch(*load(80), run="recorded", record=tmp_path / "run.bin") as w:
        w.step(50)
        world = w.health()
    subprocess.run([SIMHEALTH, "send", "run.bin"], env=daemon.env, check=True)
    assert daemon.get(f"/v1/runs/{w.run}/worlds/0") == world


@pytest.mark.parametrize(
    "script",
    [
        "run = start()",
        "start()",
        "run = start(); raise SystemExit(1)",
        """
        import multiprocessing
        kept = []
        worker = multiprocessing.get_context("fork").Process(target=lambda: kept.append(start()))
        worker.start()
        worker.join()
        """,
        """
        import os
        run = start()
        if os.fork() == 0:
            run.frame(1, [0], [1], [-0.002])
        else:
            os.wait()
        """,
    ],
    ids=["exit", "dropped", "error", "worker", "forked"],
)
def test_a_run_that_is_never_closed_is_still_delivered(script, daemon):
    assert "Traceback" not in run_script(script, daemon).stderr
    runs = daemon.get("/v1/runs?name=child")["runs"]
    assert [(run["state"], run["frames"]) for run in runs] == [("closed", 1)]


def test_exit_waits_for_a_stuck_daemon_only_once(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        # A wait for each would be well past the patience of run_script.
        ended = run_script("runs = [start() for _ in range(20)]", daemon)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert ended.returncode == 0
    assert ended.stderr.count("DaemonWarning") == 1


def test_exit_during_a_daemon_threads_step_keeps_its_frames(daemon):
    script = f"""
        import mujoco, threading
        model = mujoco.MjModel.from_xml_string({stack_xml(5)!r})
        w = simhealth.watch(model, mujoco.MjData(model))
        stepping = threading.Event()
        w.step(10)
        mujoco.set_mjcb_control(lambda m, d: (stepping.set(), threading.Event().wait()))
        threading.Thread(target=w.step, daemon=True).start()
        stepping.wait()
        """
    assert "Traceback" not in run_script(script, daemon).stderr
    assert daemon.get("/v1/runs")["runs"][0]["frames"] == 10


def test_ctrl_c_stops_a_long_step_and_the_run_is_closed(load, daemon):
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), simhealth.watch(*load(5), server=daemon.server) as w:
            w.step()
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            w.step(10**12)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    run = daemon.get(f"/v1/runs/{w.run}")
    assert (run["state"], run["worst_status"]) == ("closed", "OK")
