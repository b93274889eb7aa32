"""A sender that folds its quiet steps leaves the history that its frames do, whatever it meets."""

import contextlib
import json
import socket
import subprocess
import threading

import pytest

from support import binary
from support.daemon import PATIENCE_S, ROOT, SIMHEALTH
from support.ingest import Sender, history

STEPS = 1200


def stored(daemon, run):
    """Worlds take turns by the stretch, so their episodes reach history in another order."""
    found = history(daemon, run)
    for name in ("episodes", "flags"):
        found[name].sort(key=lambda row: (row["world"], row["episode"], row.get("flag")))
    found["timeline"] = daemon.get(f"/v1/runs/{run}/worlds/1/timeline")["points"]
    return found


def play(env, run, steps_at_once):
    with Sender(env, run) as sender:
        sender.do("fold", steps_at_once)
        sender.do("step", STEPS)
        sender.finish()


@contextlib.contextmanager
def relay(daemon, *connections):
    """Each connection is (whether `opened` lists no features, the bytes after which it breaks)."""

    def answer(far, near, is_old):
        with contextlib.suppress(OSError):
            while data := far.recv(1 << 16):
                near.sendall(data.replace(b'"features"', b'"whatever"') if is_old else data)
            near.shutdown(socket.SHUT_RDWR)

    def serve():
        host, port = daemon.server.split(":")
        for is_old, allowed in connections:
            with listener.accept()[0] as near, socket.create_connection((host, int(port))) as far:
                back = threading.Thread(target=answer, args=(far, near, is_old))
                back.start()
                room = allowed
                with contextlib.suppress(OSError):
                    while room and (data := near.recv(min(room, 1 << 16))):
                        far.sendall(data)
                        room -= len(data)
                    if not room:
                        near.shutdown(socket.SHUT_RDWR)
                    far.shutdown(socket.SHUT_WR)
                back.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield {**daemon.env, "SIMHEALTH_SERVER": f"127.0.0.1:{listener.getsockname()[1]}"}
        thread.join(PATIENCE_S)


@pytest.mark.tsan
@pytest.mark.parametrize("buffer_bytes", [1 << 26, 4000])
def test_stretches_leave_the_history_of_their_frames(daemon, buffer_bytes):
    play(daemon.env, "frames", 1)
    daemon.stop()
    with Sender(daemon.env, "folded", buffer_bytes=buffer_bytes) as sender:
        sender.do("fold", 24)
        sender.do("step", STEPS)
        daemon.start()
        assert (sender.finish()["dropped_frames"] > 8000) == (buffer_bytes == 4000)
    assert stored(daemon, "folded") == stored(daemon, "frames")


@pytest.mark.asan
def test_an_older_daemon_gets_frames_and_any_daemon_the_rest_of_a_broken_stretch(daemon):
    play(daemon.env, "frames", 1)
    with relay(daemon, (True, 900), (True, 700), (False, 1 << 30)) as env:
        play(env, "folded", 24)
    found, expected = stored(daemon, "folded"), stored(daemon, "frames")
    assert found["run"].pop("contacts") < expected["run"].pop("contacts")
    assert found == expected


def send(env, recording):
    command = [SIMHEALTH, "send", "-", "--json"]
    return subprocess.run(command, env=env, input=recording, capture_output=True, check=False)


def test_send_goes_on_inside_a_stretch_that_an_older_daemon_had_in_part(daemon):
    depths_m = [step % 7 / 8192 for step in range(100)]
    stretch = {"type": "stretch", "first_step": 0, "depths_m": depths_m, "peak": {"a": 0, "b": 1}}

    def recording(run):
        opening = {"type": "open", "run": run, "resume": True, "stream": "s", "dt_s": 0.01}
        opening["parts"] = [{"name": "foot"}, {"name": "floor"}]
        return binary.PREAMBLE + b"".join(map(binary.encode, [opening, stretch, {"type": "close"}]))

    assert send(daemon.env, recording("whole")).returncode == 0
    with relay(daemon, (True, 1000)) as env:
        assert send(env, recording("broken")).returncode != 0
    sent = send(daemon.env, recording("broken"))
    assert b"of these messages already" in sent.stderr
    assert json.loads(sent.stdout)["seq"] == 100
    assert history(daemon, "broken")["worlds"] == history(daemon, "whole")["worlds"]


def test_send_says_why_an_older_daemon_cannot_take_json_stretches(daemon):
    with relay(daemon, (True, 1 << 30)) as env:
        sent = send(env, (ROOT / "proto/vectors/stretch.jsonl").read_bytes())
    assert sent.returncode != 0
    assert b"line 3: has a stretch that simhealthd" in sent.stdout + sent.stderr
