"""Notes, metrics and launches, from Python to a real daemon."""

import contextlib
import json
import math
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest

import simhealth
from support import binary
from support.daemon import PATIENCE_S, SIMHEALTH, wait_for
from support.flag_table import FLAGS

OUTCOMES = [{"seed": n, "return": n / 3} for n in range(40)]


def open_run(**options):
    return simhealth.Run(["a", "b"], dt_s=1, **{"server": None, **options})


def play(run, outcomes):
    for outcome in outcomes:
        run.reset()
        run.note(seed=outcome["seed"])
        run.frame(0, [0], [1], [0.0])
        run.note(**{"return": outcome["return"]})


def stored(daemon, run):
    episodes = daemon.get_all(f"/v1/runs/{run}/episodes", "episodes")
    return [each["outcome"] for each in sorted(episodes, key=lambda each: each["episode"])]


def test_any_kind_of_number_is_taken_and_a_seed_is_never_rounded():
    with open_run(worlds=2) as run:
        run.note(1, self=np.float32(0.5), b=np.bool_(True), c=np.array([2]), d=False, e=0)
        run.note(1, seed=np.uint64(2**53 - 1), length=np.int8(3), big_seed=2**64 - 1)
        run.note(1, huge=10**400, nan=np.nan, d=None)
        outcome = run.health(1)["outcome"]
        assert run.health(0)["outcome"] == {}
    # Types too: an array of returns that is typed by a first 0 would cut off the rest.
    assert json.dumps(outcome) == json.dumps(
        {"b": 1.0, "c": 2.0, "e": 0.0, "length": 3, "seed": 2**53 - 1, "self": 0.5}
    )


@pytest.mark.parametrize(
    ("values", "error", "words"),
    [
        ({"x": "1"}, TypeError, "x must be one number or boolean, not str"),
        ({"x": np.str_("1")}, TypeError, "x must be one number"),
        ({"x": np.zeros(2)}, TypeError, "x must be one number or boolean, not ndarray"),
        ({"x": 1j}, TypeError, "not complex"),
        ({"": 1}, ValueError, "each needs a name"),
        ({"é" * 65: 1}, ValueError, "longer than 128 bytes"),
        ({str(n): n for n in range(64)}, ValueError, "at most 64 names"),
        ({"world": 1}, IndexError, "world 1"),
    ],
)
def test_a_bad_note_is_refused_whole(values, error, words):
    with open_run() as run:
        with pytest.raises(error, match=words):
            run.note(good=1, **values)
        assert run.health()["outcome"] == {}


def test_metrics_keep_their_keys_and_never_read_healthy_without_a_frame():
    with open_run() as run:
        run.note(success=True)
        assert run.metrics() == {"simhealth/judged": 0, "simhealth/frames": 0}
        run.frame(0, [0], [1], [-0.0005])
        healthy = run.metrics()
        run.frame(1, [0], [1], [-math.inf])
        failed = run.metrics()
        assert failed == simhealth.metrics_of(run.health())
    assert list(healthy) == list(failed)
    assert {f"simhealth/flag/{flag.name}" for flag in FLAGS} < set(healthy)
    assert all(type(value) is float and math.isfinite(value) for value in failed.values())
    assert {key.removeprefix("simhealth/"): value for key, value in healthy.items() if value} == {
        "judged": 1,
        "frames": 1,
        "ok": 1,
        "peak_penetration_m": 0.0005,
    }
    assert [failed[f"simhealth/{key}"] for key in ("ok", "invalid", "flag/DIVERGED")] == [0, 1, 1]


@pytest.mark.filterwarnings("ignore::simhealth.DaemonWarning")
@pytest.mark.parametrize("buffer_bytes", [None, 256], ids=["resumed", "gap"])
def test_outcomes_survive_a_killed_daemon(daemon, buffer_bytes):
    with open_run(server=daemon.server, buffer_bytes=buffer_bytes) as run:
        run.note(seed=0)
        assert run.sync()
        daemon.kill()
        daemon.start()
        run.frame(0, [0], [1], [0.0])
        run.note(**{"return": 0})
        wait_for(run.sync)
        daemon.kill()
        play(run, OUTCOMES[1:])
        daemon.start()
        wait_for(run.sync)
        assert run.health()["seen_flags"] == []
    assert stored(daemon, run.run) == OUTCOMES


def test_outcomes_survive_a_recording(daemon):
    with open_run(run="recorded", record="run.bin") as run:
        play(run, OUTCOMES)
    subprocess.run([SIMHEALTH, "send", "run.bin"], env=daemon.env, check=True)
    assert stored(daemon, "recorded") == OUTCOMES


def test_a_run_of_notes_alone_has_no_episode_and_is_not_ok(daemon):
    with open_run(server=daemon.server) as run:
        run.note(success=True)
        run.reset()
        run.note(success=True)
    assert daemon.get(f"/v1/runs/{run.run}")["worst_status"] == "UNKNOWN"
    assert stored(daemon, run.run) == []


@pytest.fixture
def older(daemon):
    """An address for the daemon, through which its `opened` lists no features, as 0.1.0's did."""

    def relay(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data.replace(b'"features"', b'"whatever"'))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def serve():
        host, port = daemon.server.split(":")
        with listener.accept()[0] as near, socket.create_connection((host, int(port))) as far:
            back = threading.Thread(target=relay, args=(far, near))
            back.start()
            relay(near, far)
            back.join()

    # It answers nobody until the test calls it, and then only one connection.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        yield f"127.0.0.1:{listener.getsockname()[1]}", thread.start
        thread.join(PATIENCE_S)


@pytest.mark.filterwarnings("ignore:.*not keeping up:simhealth.DaemonWarning")
@pytest.mark.parametrize("options", [{}, {"launch": ""}, {"buffer_bytes": 256}], ids=str)
def test_an_older_daemon_gets_all_but_the_outcomes(daemon, older, options):
    server, start = older
    with pytest.warns(simhealth.DaemonWarning) as told, open_run(server=server, **options) as run:
        play(run, OUTCOMES)
        start()
    assert sum("keeps no outcomes or groups" in str(each.message) for each in told) == 1
    assert stored(daemon, run.run) == [{}] * len(OUTCOMES)
    assert daemon.get(f"/v1/runs/{run.run}")["seq"] == 4 * len(OUTCOMES)


def test_a_recording_can_be_sent_to_an_older_daemon(daemon, older):
    server, start = older
    with open_run(run="recorded", record="run.bin") as run:
        play(run, OUTCOMES)
    start()
    command = [SIMHEALTH, "send", "run.bin", "--server", server]
    sent = subprocess.run(command, check=True, capture_output=True, text=True)
    assert sent.stderr.count("keeps no outcomes or groups") == 1
    assert stored(daemon, "recorded") == [{}] * len(OUTCOMES)


def test_a_process_shares_its_launch_only_with_its_workers(tmp_path, monkeypatch):
    (tmp_path / "main.py").write_text(
        """
import multiprocessing, sys, simhealth
def record(name):
    simhealth.Run(["a"], dt_s=1, record=name).close()
if __name__ == "__main__":
    record(sys.argv[1])
    for method in sys.argv[2:]:
        worker = multiprocessing.get_context(method).Process(target=record, args=(method,))
        worker.start()
        worker.join()
"""
    )

    def launch(name):
        return json.loads(next(binary.split((tmp_path / name).read_bytes()))[1])["launch"]

    subprocess.run([sys.executable, "main.py", "parent", "fork", "spawn"], check=True)
    open_run(record="other").close()
    assert launch("parent") == launch("fork") == launch("spawn") != launch("other")
    monkeypatch.setenv("SIMHEALTH_LAUNCH", "job-7")
    open_run(record="default").close()
    open_run(record="given", launch="mine").close()
    assert (launch("default"), launch("given")) == ("job-7", "mine")


@pytest.mark.filterwarnings("ignore:.*not keeping up:simhealth.DaemonWarning")
@pytest.mark.parametrize("options", [{}, {"buffer_bytes": 256}], ids=str)
def test_an_older_daemon_gets_all_but_the_readings(daemon, older, options):
    server, start = older
    parts = ["pad", {"name": "pad", "kind": "joint"}, "cube"]
    readings = [{"measure": "limit_overrun_rad", "a": 1, "amount": 3}]
    faults = [{"flag": "BAD_CONTROL"}, {"flag": "OVERFLOW"}]
    with (
        pytest.warns(simhealth.DaemonWarning, match="keeps no .*readings"),
        simhealth.Run(parts, dt_s=0.01, server=server, **options) as run,
    ):
        for step in range(60):
            run.frame(step / 100, [0], [2], [-0.002], faults=faults, readings=readings)
        assert {"BAD_CONTROL", "LIMIT_OVERRUN"} <= set(run.health()["flags"])
        start()
    world = daemon.get(f"/v1/runs/{run.run}/worlds/0")
    assert set(world["flags"]) - {"DATA_GAP"} == {"OVERFLOW", "PEN_WARN", "START_PEN"}
    assert (world["frames"], world["peak"]["a"], world["peak"]["b"]) == (60, "pad", "cube")


@pytest.mark.parametrize("profile", ["standard", "training"])
def test_training_is_told_that_an_older_daemon_judges_grasps_otherwise(older, profile):
    server, start = older
    with (
        pytest.warns(simhealth.DaemonWarning) as told,
        open_run(server=server, profile=profile) as run,
    ):
        play(run, OUTCOMES)
        start()
    assert any("as INVALID a grasp" in str(each.message) for each in told) == (
        profile == "training"
    )
