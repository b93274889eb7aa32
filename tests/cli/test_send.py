import json

import pytest

from support.cli import Cli
from support.daemon import ROOT, Daemon, frame, wait_for

OPEN = {"type": "open", "name": "板 press", "dt_s": 0.05}
FRAMES = [frame(0.05 * i, ("link", "table", 0.015)) for i in range(4)]
CLOSE = {"type": "close"}
STACK = ROOT / "examples/demo/stack.xml"


def lines(*messages):
    return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages)


WHOLE = lines(OPEN, *FRAMES, CLOSE)


@pytest.mark.asan
def test_every_way_of_saving_the_file_gives_the_same_run(cli, daemon):
    windows = WHOLE.replace("\n", "\r\n")
    forms = [
        WHOLE.encode(),
        WHOLE.rstrip().encode(),
        ("\n\n" + WHOLE.replace("\n", "\n \n")).encode(),
        *(windows.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
    ]
    for form in forms:
        (cli.folder / "run.jsonl").write_bytes(form)
        for sent in cli.json("send", "run.jsonl"), cli.json("send", "-", stdin=form):
            run = daemon.get(f"/v1/runs/{sent['run']}")
            assert (sent["seq"], sent["closed"]) == (4, True)
            assert (run["name"], run["frames"], run["status"]) == ("板 press", 4, "INVALID")
    assert len(daemon.get("/v1/runs")["runs"]) == 2 * len(forms)


@pytest.mark.asan
def test_a_recording_stores_what_a_live_run_does(cli, daemon):
    live = cli.json("run", STACK, "--run", "live", status=1)
    recorded = cli.json("run", STACK, "--record", "stack.bin", status=1)
    assert "run" not in recorded
    assert len(daemon.get("/v1/runs")["runs"]) == 1

    assert cli("send", "stack.bin", "--run", "sent").stdout.endswith(" as run sent\n")
    assert daemon.get("/v1/runs/sent/worlds")["worlds"] == live["worlds"]
    assert cli.json("replay", "sent", "--world", "0")["replay"]["identical"]
    assert cli.json("send", "stack.bin")["run"] != cli.json("send", "stack.bin")["run"]
    assert "sent" in cli.error("send", "stack.bin", "--run", "sent")


def test_no_close_is_stored_and_said(cli, daemon):
    result = cli("send", "-", "--run", "r", stdin=lines(OPEN, *FRAMES).encode())
    assert "has no close" in result.stderr
    daemon.kill()
    run = daemon.start().get("/v1/runs/r")
    assert (run["frames"], run["state"]) == (4, "disconnected")


@pytest.mark.asan
@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ('\n{"type":"frame","contacts":[]}\n' + lines(CLOSE), "line 5: t_s"),
        ('{"type":"frame","t_s":0.1,"cont', "line 4: cut short"),
        (lines(OPEN), "line 4: a second open"),
        (lines(CLOSE, OPEN), "line 5: comes after close"),
        (lines({"type": "health", "world": 7}), "line 4: "),
    ],
)
def test_all_before_a_bad_line_is_stored(cli, daemon, rest, cause):
    text = lines(OPEN, *FRAMES[:2]) + rest
    result = cli("send", "-", "--run", "r", stdin=text.encode(), status=2)
    assert f"standard input: {cause}" in result.stderr
    assert "run r" in result.stderr
    wait_for(lambda: daemon.get("/v1/runs/r")["frames"] == 2)


def test_a_line_that_only_the_daemon_refuses_is_numbered_as_in_the_file(cli):
    text = "\n\n" + lines(OPEN, FRAMES[0]) + "\n" + lines({"type": "health", "run": "absent"})
    assert "line 6: " in cli("send", "-", stdin=text.encode(), status=2).stderr


def test_a_binary_recording_that_is_cut_short(cli, daemon):
    cli("run", ROOT / "examples/demo/tower.xml", "--seconds", 0.1, "--record", "whole.bin")
    cut = (cli.folder / "whole.bin").read_bytes()[:-40]
    result = cli("send", "-", "--run", "r", stdin=cut, status=2)
    assert "ends in the middle of a message" in result.stderr
    assert daemon.get("/v1/runs/r")["frames"] == 99


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\r\n\r\n", "is empty"),
        (lines(CLOSE).encode(), "line 1: a recording must start with open"),
        (WHOLE.replace("\n", "\r").encode(), "line 1: lines end in a bare CR"),
        (b"<mujoco/>\n", "line 1: "),
        (lines({**OPEN, "policy": {"limit": 1}}).encode(), "limit"),
        (WHOLE.encode("utf-16")[:-1], "broken UTF-16"),
    ],
)
def test_what_is_no_recording_is_refused_before_connecting(alone, data, cause):
    assert cause in alone.error("send", "-", stdin=data)


def test_resuming_counts_nothing_twice(cli, daemon):
    opening = {**OPEN, "run": "r", "resume": True}
    cli("send", "-", stdin=lines(opening, *FRAMES[:2], {"type": "sync"}).encode())
    for _ in range(2):
        result = cli("send", "-", stdin=lines(opening, *FRAMES, CLOSE).encode())
        assert "not sent again" in result.stderr
        run = daemon.get("/v1/runs/r")
        assert (run["frames"], run["state"]) == (4, "closed")


def test_replies_are_read_while_it_writes(cli):
    questions = [{"type": "health", "padding": "x" * 1000}] * 8000
    sent = cli.json("send", "-", stdin=lines(OPEN, *FRAMES, *questions, CLOSE).encode())
    assert [world["status"] for world in sent["health"]] == ["INVALID"] * 8000


def test_a_pipe_is_sent_as_it_comes_and_a_lost_daemon_is_status_3(cli, daemon):
    with cli.start("send", "-") as process:
        process.stdin.write(lines(OPEN, *FRAMES).encode())
        process.stdin.flush()
        wait_for(lambda: [run["frames"] for run in daemon.get("/v1/runs")["runs"]] == [4])
        daemon.kill()
        assert b"lost the connection" in process.stderr.read()
        assert process.wait() == 3


def test_warnings_are_printed(cli):
    result = cli("send", "-", stdin=lines({"type": "open"}, CLOSE).encode())
    assert "warning: " in result.stderr
    assert "dt_s" in result.stderr


def test_the_ports_swapped_by_mistake(cli, daemon):
    line = cli.error("send", "-", "--server", daemon.http, stdin=WHOLE.encode(), status=3)
    assert "is not the ingest port" in line
    assert "is not the HTTP address" in cli.error("runs", "--url", daemon.server, status=3)


def test_tokens_reach_both_ports(tmp_path):
    writer, reader = "w" * 32, "r" * 32
    (tmp_path / "tokens").write_text(f"write {writer}\nread {reader}\n")
    (tmp_path / "tokens").chmod(0o600)
    (tmp_path / "token").write_bytes(f"{writer}\r\n".encode("utf-16"))
    with Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        cli = Cli(tmp_path, daemon.env)
        reading = {"SIMHEALTH_TOKEN": reader}
        assert "token" in cli.error("send", "-", stdin=WHOLE.encode())
        assert "token" in cli.error("run", STACK, env=reading)
        assert "--token-file" in cli.error("runs")
        cli("send", "-", "--token-file", "token", "--run", "r", stdin=WHOLE.encode())
        cli("run", STACK, "--token-file", "token", status=1)
        assert len(cli.json("runs", env=reading)["runs"]) == 2
        assert "write" in cli.error("delete", "r", env=reading)
        line = cli.error("runs", "--token-file", "tokens")
        assert "one token" in line
        assert writer not in line
