"""Closing a run in its sender's place, and the sender's return."""

import contextlib
import itertools
import json
import random
import select
import signal
import time

import pytest

import simhealth
from support.cli import Cli
from support.clock import Clock, needs_preload
from support.contract import CheckedDaemon
from support.daemon import Daemon, frame, wait_for
from support.ingest import (
    CLOSE,
    RESET,
    SYNC,
    Sender,
    history,
    metric,
    opening,
    press,
    refusal,
    wait_for_state,
)

pytestmark = [pytest.mark.asan, pytest.mark.tsan]
WORLDS = 70


@pytest.fixture
def daemon(tmp_path):
    with CheckedDaemon(tmp_path) as running:
        yield running


def abandon(daemon, run, messages, **fields):
    with daemon.connect() as connection:
        assert connection.ask(opening(run, resume=True, **fields))["type"] == "opened"
        connection.send(*messages)
        assert connection.ask(SYNC)["type"] == "ack"
    wait_for_state(daemon, run, "disconnected")


def close(daemon, run):
    assert json.loads(daemon.request(f"/v1/runs/{run}/close", "PUT")[2]) == {"closed": run}


def timeless(answer):
    """Without what differs between two runs of the same messages."""
    if isinstance(answer, list):
        return [timeless(item) for item in answer]
    if isinstance(answer, dict):
        varying = {"id", "full_id", "run", "group"}
        kept = (key for key in answer if key not in varying and not key.endswith("_at"))
        return {key: timeless(answer[key]) for key in kept}
    return answer


def everything(daemon, run):
    parts = ("", "/pairs", "/trend", "/outcomes", "/grid", "/episodes?worst_status=INVALID")
    answers = {part: timeless(daemon.get(f"/v1/runs/{run}{part}")) for part in parts}
    cells = daemon.get("/v1/compare?metric=invalid_share&rows=run")["cells"]
    shares = [(cell["mean"], cell["worst"]) for cell in cells if cell["row"] == run]
    return {**history(daemon, run), **answers, "": {**answers[""], "tags": 0}, "shares": shares}


def counted(daemon):
    statuses = ("OK", "DEGRADED", "INVALID")
    return sum(metric(daemon, rf'episodes_total{{status="{status}"}}') for status in statuses)


def training(seed):
    """Episodes of every status, with outcomes, whose worlds take turns at random."""
    rng = random.Random(seed)
    steps, pressing, messages = [0] * WORLDS, {}, []
    for _ in range(2500):
        world = rng.randrange(WORLDS)
        if rng.random() < 0.25:
            pressing[world] = rng.choice("abc"), rng.choice([0, 0.002, 0.012 + rng.random() / 200])
        part, depth_m = pressing.get(world, ("a", 0))
        messages.append(frame(steps[world] / 25, ("floor", part, depth_m), world=world))
        steps[world] += 1
        if rng.random() < 0.3:
            values = {"return": rng.gauss(0, 1) * 10 ** rng.randrange(12)}
            messages.append({"type": "note", "world": world, "values": values})
        if rng.random() < 0.12:
            messages.append({**RESET, "world": world})
            steps[world] = 0
    return messages


def test_the_failure_of_a_killed_simulator_enters_history(daemon, tmp_path):
    cli = Cli(tmp_path, daemon.env)
    abandon(daemon, "killed", press(0, 12))
    daemon.record({"run": "done"}, press(0, 12))
    assert cli("close", "--search", "d", "--dry-run").stdout == "Would close run killed\n"
    assert daemon.get("/v1/runs/killed/episodes")["episodes"] == []
    assert cli("close", "killed").stdout == "Closed run killed\n"
    assert simhealth.Client(daemon.url).close_run("killed") == "killed"
    assert everything(daemon, "killed") == everything(daemon, "done")
    assert "INVALID" in cli("export", "killed").stdout
    assert metric(daemon, r'episodes_total{status="INVALID"}') == 2
    last = daemon.get("/v1/events?run=killed")["events"][-1]
    assert (last["type"], last["by"]) == ("run_closed", "127.0.0.1")
    assert daemon.log.read_text().count("closed run=killed by=127.0.0.1") == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_closes_in_between_leave_no_trace_in_history(daemon, seed):
    messages = training(seed)
    cuts = [0, 5, *sorted(random.Random(seed).sample(range(6, len(messages)), 3))]
    fields = {"worlds": WORLDS, "tags": {"run": "broken"}}
    for start, end in itertools.pairwise(cuts):
        abandon(daemon, "broken", messages[start:end], **fields)
        close(daemon, "broken")
    daemon.record({"run": "broken", "resume": True, **fields}, messages[cuts[-1] :])
    assert counted(daemon) >= daemon.get("/v1/runs/broken")["episodes"] > 2 * 128
    daemon.record({"run": "whole", "worlds": WORLDS, "tags": {"run": "whole"}}, messages)
    assert everything(daemon, "broken") == everything(daemon, "whole")
    with daemon.connect() as connection:
        assert connection.ask(opening("broken", resume=True, **fields))["type"] == "closed"


def test_a_clock_goes_on_across_a_close_and_a_restart(daemon):
    abandon(daemon, "r", press(0, 6), stream="mine")
    close(daemon, "r")
    daemon.kill()
    daemon.start()
    with daemon.connect() as other:
        assert other.ask(opening("r", resume=True))["code"] == "resume_mismatch"
    with daemon.connect() as connection:
        assert connection.ask(opening("r", resume=True, stream="mine"))["seq"] == 6
        assert daemon.get("/v1/runs/r")["state"] == "closed"
        connection.send(*press(6, 12))
        connection.ask(SYNC)
        run = daemon.get("/v1/runs/r")
        assert (run["state"], run["closed_at"], run["episodes"]) == ("live", None, 0)
        assert run["first_failure"]["failure"]["t_s"] == 0.1
        assert daemon.get("/v1/runs/r/episodes")["episodes"] == []


def test_the_metric_counts_an_episode_once(daemon):
    for start in (0, 12, 24):
        abandon(daemon, "r", press(start, start + 12))
        close(daemon, "r")
        assert counted(daemon) == 1
    daemon.record({"run": "r", "resume": True}, [RESET, *press(0, 12)])
    assert counted(daemon) == 2


@needs_preload
def test_a_live_run_is_refused_and_a_stale_one_goes_on_over_its_connection(tmp_path):
    clock = Clock(tmp_path)
    with CheckedDaemon(tmp_path, env=clock.env) as daemon, daemon.connect() as connection:
        cli = Cli(tmp_path, daemon.env)
        connection.ask(opening("r"))
        connection.send(*press(0, 6))
        connection.ask(SYNC)
        assert 'run "r" is live' in cli.error("close", "r")
        clock.shift(31)
        assert cli.json("close", "--state", "stale") == {"closed": ["r"]}
        assert daemon.get("/v1/runs/r")["episodes"] == 1
        connection.send(*press(6, 12))
        assert connection.ask(CLOSE) == {"type": "closed", "seq": 12}
        daemon.record({"run": "whole"}, press(0, 12))
        assert everything(daemon, "r") == everything(daemon, "whole")


def test_a_paused_simulator_is_closed_in_time_and_loses_nothing(tmp_path):
    with Daemon(tmp_path, "--close-after", "1s") as daemon:
        with Sender(daemon.env, "paused") as sender:
            sender.do("step", 470)
            assert wait_for_state(daemon, "paused", "closed")["frames"] == 8 * 470
            assert daemon.get("/v1/events?order=newest")["events"][0]["by"] == "simhealthd"
            daemon.stop()
            daemon.start()
            wait_for(lambda: metric(daemon, "connections") == 1)
            sender.do("step", 530)
            assert sender.finish()["dropped_frames"] == 0
        with Sender(daemon.env, "whole") as sender:
            sender.do("step", 1000)
            sender.finish()
        assert everything(daemon, "paused") == everything(daemon, "whole")


def test_a_sender_is_told_if_its_closed_run_was_deleted(tmp_path):
    with Daemon(tmp_path, "--close-after", "1s") as daemon, daemon.connect() as connection:
        connection.ask(opening("r"))
        wait_for_state(daemon, "r", "closed")
        assert daemon.request("/v1/runs/r", "DELETE")[0] == 200
        connection.send(frame(0))
        error = refusal(connection)
        assert error["retryable"]
        assert "was deleted" in error["message"]


@needs_preload
def test_neither_downtime_nor_the_clock_counts_as_silence(tmp_path):
    clock = Clock(tmp_path)
    with Daemon(tmp_path, "--close-after", "20s", env=clock.env) as daemon:
        abandon(daemon, "r", press(0, 6))
        daemon.stop()
        clock.shift(86400)
        daemon.start()
        time.sleep(2.2)
        clock.shift(2 * 86400)
        time.sleep(2)
        assert daemon.get("/v1/runs/r")["state"] == "disconnected"
    clock.shift(-86400)
    with Daemon(tmp_path, "--close-after", "2s", env=clock.env) as daemon:
        time.sleep(0.3)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(2)
        daemon.process.send_signal(signal.SIGCONT)
        time.sleep(0.1)
        assert daemon.get("/v1/runs/r")["state"] == "disconnected"
        wait_for_state(daemon, "r", "closed")


def opens(daemon, stack, run, **fields):
    connection = stack.enter_context(daemon.connect())
    return connection.ask(opening(run, **fields))["type"] == "opened" and connection


def test_the_most_silent_sender_gives_its_place_only_to_one_with_a_token(tmp_path):
    (tmp_path / "tokens").write_text("write w\n")
    arguments = ["--max-connections", "3", "--timeout", "2s", "--tokens", tmp_path / "tokens"]
    with Daemon(tmp_path, *arguments) as daemon, contextlib.ExitStack() as stack:
        busy, oldest, newer = (opens(daemon, stack, run, token="w") for run in "abc")
        time.sleep(2.1)
        busy.ask(SYNC)
        assert not opens(daemon, stack, "stranger", token="wrong")
        assert not select.select([oldest.socket], [], [], 0)[0]
        assert opens(daemon, stack, "d", token="w")
        error = refusal(oldest)
        assert (error["code"], error["retryable"]) == ("too_many_connections", True)
        assert busy.ask(SYNC)["type"] == newer.ask(SYNC)["type"] == "ack"
        assert not opens(daemon, stack, "e", token="w")


def test_a_silent_run_gives_up_its_memory_and_goes_on_later(tmp_path):
    fill = [frame(0, world=world) for world in range(3000)]
    arguments = ["--max-memory", "4MiB", "--timeout", "1s"]
    with Daemon(tmp_path, *arguments) as daemon, contextlib.ExitStack() as stack:
        silent = opens(daemon, stack, "silent", worlds=3000)
        silent.send(*fill)
        silent.ask(SYNC)
        count = int((4 << 20) / metric(daemon, "memory_bytes") * 3000 * 0.8)
        time.sleep(1.1)
        daemon.record({"worlds": count}, [frame(0, world=world) for world in range(count)])
        wait_for_state(daemon, "silent", "disconnected")
        assert silent.ask(CLOSE) == {"type": "closed", "seq": 3000}
        assert daemon.get("/v1/runs/silent")["episodes"] == 3000
