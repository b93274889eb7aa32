"""What each message on the ingest socket does."""

import socket

import pytest

from support.daemon import frame, wait_for
from support.ingest import (
    CLOSE,
    HEALTH,
    RESET,
    SYNC,
    history,
    lines,
    opening,
    press,
    refusal,
    rest_of,
    wait_for_state,
)

pytestmark = pytest.mark.asan


def send_file(daemon, content):
    """As `nc -N` does: everything at once, then half a close."""
    with daemon.connect() as connection:
        connection.send(content)
        connection.socket.shutdown(socket.SHUT_WR)
        return rest_of(connection)


@pytest.mark.tsan
def test_replies_keep_the_order_of_their_requests(daemon):
    patient = {**SYNC, "patient": True}
    messages = [opening("r", dt_s=0.01), *press(0, 2), patient, HEALTH, RESET, SYNC, HEALTH, CLOSE]
    replies = send_file(daemon, lines(*messages))
    assert [(reply["type"], reply.get("seq", reply.get("frames"))) for reply in replies] == [
        ("opened", 0),
        ("ack", 2),
        ("health", 2),
        ("ack", 3),
        ("health", 0),
        ("closed", 3),
    ]
    features = ["outcomes", "groups", "whole_gaps", "readings", "subjects", "findings"]
    features += ["stretches"]
    assert replies[0] == dict(type="opened", run="r", seq=0, warnings=[], features=features)


@pytest.mark.parametrize("patient", [False, True])
def test_an_ack_means_stored(daemon, patient):
    with daemon.connect() as connection:
        run = connection.ask({"type": "open"})["run"]
        assert daemon.get(f"/v1/runs/{run}")["state"] == "live"
        for step in range(3):
            connection.send(*press(step, step + 1))
            assert connection.ask({**SYNC, "patient": patient}) == {"type": "ack", "seq": step + 1}
            assert daemon.get(f"/v1/runs/{run}")["seq"] == step + 1


def test_frames_are_stored_without_being_asked(daemon):
    with daemon.connect() as connection:
        connection.ask(opening("r"))
        connection.send(*press(0, 3))
        wait_for(lambda: daemon.get("/v1/runs/r")["frames"] == 3)


def test_a_ball_that_dipped_and_came_to_rest(daemon):
    depths = [0, 0.008, 0.003, 0.0002, 0.0002]
    frames = [frame(step / 100, ("ball", "floor", depth)) for step, depth in enumerate(depths)]
    run = daemon.record({"dt_s": 0.01}, frames)
    world = daemon.get(f"/v1/runs/{run}/worlds/0")
    assert (world["status"], world["flags"], world["seen_flags"]) == ("OK", [], ["PEN_WARN"])


@pytest.mark.parametrize(("clock", "status"), [("pair", "DEGRADED"), ("world", "INVALID")])
def test_short_landings_by_different_pairs(daemon, clock, status):
    frames = [frame(step / 100, (f"box{step // 3}", "floor", 0.012)) for step in range(30)]
    run = daemon.record({"policy": {"clock": clock}}, frames)
    assert daemon.get(f"/v1/runs/{run}")["worst_status"] == status


def test_warnings(daemon):
    policy = {"overrides": [{"parts": ["wipper"], "thin_part": False}]}
    with daemon.connect() as connection:
        warnings = connection.ask(opening("r", policy=policy, parts=[{"name": "wiper"}]))[
            "warnings"
        ]
    assert len(warnings) == 2
    assert "wipper" in " ".join(warnings)
    assert "dt_s" in " ".join(warnings)


@pytest.mark.parametrize("push", [False, True])
def test_a_verdict_is_pushed_once_and_only_if_asked_for(daemon, push):
    first = opening("r", worlds=2, push=push)
    replies = send_file(daemon, lines(first, *press(0, 20, world=1), CLOSE))
    failure = daemon.get("/v1/runs/r/worlds/1")["failure"]
    assert (failure["rule"], failure["t_s"]) == ("dwell", 0.1)
    verdict = {"type": "verdict", "world": 1, "episode": 0, "failure": failure}
    assert replies[1:-1] == [verdict] * push


@pytest.mark.tsan
def test_health_of_another_run_live_or_stored(daemon):
    with daemon.connect() as sender, daemon.connect() as asker:
        sender.send(opening("r", name="grasp", worlds=2), *press(0, 12, world=1))
        sender.reply()
        own = sender.ask({**HEALTH, "world": 1})
        assert own["status"] == "INVALID"
        assert asker.ask({**HEALTH, "run": "r", "world": 1}) == own
        assert sender.ask(CLOSE)["type"] == "closed"
        asker.send(*({**HEALTH, "run": run, "world": 1} for run in ("r", "grasp")))
        asker.send({**HEALTH, "run": "r"}, {**HEALTH, "run": "nope"})
        by_id, by_name, unused, error = rest_of(asker)
    assert own.items() <= by_id.items()
    assert by_name == by_id
    assert unused["status"] == "UNKNOWN"
    assert (error["code"], error["retryable"]) == ("not_found", False)


def test_states_and_their_events(daemon):
    with daemon.connect() as connection:
        connection.ask(opening("r"))
        connection.send(frame(0), frame(0.01, ("a", "b", 0.002)))
    wait_for_state(daemon, "r", "disconnected")
    daemon.record({"run": "r", "resume": True}, [])
    assert daemon.get("/v1/runs/r")["state"] == "closed"
    events = [event["type"] for event in daemon.get("/v1/events?run=r")["events"]]
    assert events == ["run_opened", "flag", "run_disconnected", "run_opened", "run_closed"]


def test_the_ordinary_forms_of_json_read_the_same(daemon):
    clean = [frame(0, ("a", "b", 0.002)), frame(0.5, {"a": 0, "b": 1, "dist_m": None}), RESET]
    daemon.record({"run": "clean"}, clean)
    replies = send_file(
        daemon,
        b'\xef\xbb\xbf{"run": "odd", "tags": {"seed": 7, "gpu": true}, "dt_s": null, '
        b'"type": "open", "colour": [1]}\r\n\r\n  \n'
        b'{"contacts": [{"dist_m": -2E-3, "b": "b", "a": "a", "normal": null}], "t_s": 0, '
        b'"type": "frame"}\r\n'
        b'{"type": "frame", "world": 0.0, "t_s": 0.5, '
        b'"contacts": [{"a": 0.0, "b": 1.0, "dist_m": NaN}]}\n'
        b'{"type": "reset", "world": null}\n{"type": "close"}',
    )
    assert replies[-1] == {"type": "closed", "seq": 3}
    assert history(daemon, "odd") == history(daemon, "clean")
    assert daemon.get("/v1/runs/odd")["tags"] == {"seed": "7", "gpu": "true"}
    assert "DIVERGED" in daemon.get("/v1/runs/odd")["seen_flags"]


def test_a_message_may_come_in_any_pieces(daemon):
    wide = frame(0, *((f"part{index}", "floor", 0.002) for index in range(4000)))
    content = lines(opening("r"), wide, {**wide, "t_s": 1}, frame(2), CLOSE)
    with daemon.connect() as connection:
        connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(content), 7001):
            connection.send(content[start : start + 7001])
        assert rest_of(connection)[-1] == {"type": "closed", "seq": 3}
    assert daemon.get("/v1/runs/r")["contacts"] == 8000


def test_a_bad_message_is_named_and_harms_nothing(daemon):
    cases = [
        (b"not json\n", "JSON"),
        (b'{"type": "frame", "t_s": 1, "contacts": []} x\n', "JSON"),
        (b'{"type": "frame", "t_s": 1, "contacts": [], "x": "\xff"}\n', "UTF-8"),
        ({"type": "fram"}, "type"),
        ({"type": "frame", "contacts": []}, "t_s"),
        (frame(1, {"a": "new", "b": "table"}), "dist_m"),
        (frame(1, ("tool", 99, 0.001)), "99"),
        (frame(1, world=5), "world"),
        ({**HEALTH, "world": 5}, "world"),
        (opening("other"), "already open"),
    ]
    daemon.record({"run": "expected"}, press(0, 12))
    with daemon.connect() as bystander:
        bystander.ask(opening("bystander"))
        for index, (message, cause) in enumerate(cases):
            run = f"bad{index}"
            with daemon.connect() as connection:
                connection.send(opening(run), *press(0, 5), message, *press(5, 6))
                error = refusal(connection)
            assert cause in error["message"] or cause.lower() in error["code"], error
            assert (error["line"], error["seq"], error["retryable"]) == (7, 5, False)
            assert daemon.get(f"/v1/runs/{run}")["seq"] == 5
            daemon.record({"run": run, "resume": True}, press(5, 12))
            assert history(daemon, run) == history(daemon, "expected")
        assert bystander.ask(CLOSE) == {"type": "closed", "seq": 0}


def test_a_bad_first_message_opens_nothing(daemon):
    cases = [
        (lines(frame(0)), "open"),
        (lines(SYNC), "open"),
        (lines(HEALTH), "open"),
        (lines(opening("no spaces")), "run"),
        (lines(opening("r", policy={"limit": 1})), "limit"),
        (lines(opening("r", worlds=0)), "worlds"),
    ]
    for content, cause in cases:
        (error,) = send_file(daemon, content)
        assert cause in error["message"], error
        assert (error["line"], error["seq"], error["retryable"]) == (1, 0, False)
    assert daemon.get("/v1/runs")["runs"] == []


def test_a_second_run_in_one_file_is_not_lost_silently(daemon):
    replies = send_file(daemon, lines(opening("one"), CLOSE, opening("two"), CLOSE))
    assert [reply["type"] for reply in replies] == ["opened", "closed", "error"]
    assert "one connection carries one run" in replies[-1]["message"]


def test_an_error_reaches_a_sender_that_is_still_writing(daemon):
    with daemon.connect() as connection:
        connection.send(opening("r"), b"oops\n", lines(frame(0)) * 500_000)
        assert refusal(connection)["line"] == 2


def test_a_sender_that_never_reads_its_replies(daemon):
    with daemon.connect() as connection:
        connection.send(opening("r"), *press(0, 12), SYNC, CLOSE)
    assert wait_for_state(daemon, "r", "closed")["frames"] == 12
