import contextlib
import http.client
import itertools
import json

import pytest

from support.daemon import PATIENCE_S, frame, wait_for
from support.ingest import metric, press


@contextlib.contextmanager
def stream(daemon, query="", **headers):
    connection = http.client.HTTPConnection(daemon.http, timeout=PATIENCE_S)
    connection.request("GET", f"/v1/events/stream?{query}", headers=headers)
    with contextlib.closing(connection), connection.getresponse() as response:
        if response.status == 200:
            assert response.headers.get_content_type() == "text/event-stream"
            assert response.readline().startswith(b":")
        yield response


def take(response, count):
    def events():
        for line in response:
            if line.startswith(b"id: "):
                event = json.loads(response.readline().removeprefix(b"data: "))
                assert event["id"] == int(line[4:])
                yield event

    return list(itertools.islice(events(), count))


@pytest.mark.asan
def test_the_log_of_one_run(history):
    events = history.get("/v1/events?run=stack")["events"]
    assert {event["run"] for event in events} == {"mixed"}
    assert [event["type"] for event in events] == ["run_opened", *["flag"] * 6, "run_closed"]
    assert [(e["world"], e["episode"], e["flag"], e["t_s"]) for e in events[1:3]] == [
        (0, 1, "PEN_WARN", 0.1),
        (0, 1, "PEN_FAIL", 0.2),
    ]
    assert events == [e for e in history.get("/v1/events")["events"] if e["run"] == "mixed"]


@pytest.mark.parametrize("run", ["", "mixed"])
def test_a_cursor_is_always_given_and_pages_either_way(history, run):
    whole = history.get(f"/v1/events?run={run}")
    cursor = whole["next_cursor"]
    assert history.get(f"/v1/events?run={run}&cursor={cursor}") == {**whole, "events": []}
    for order, step in (("oldest", 1), ("newest", -1)):
        path = f"/v1/events?run={run}&order={order}&limit=3"
        first = history.get(path)
        second = history.get(f"{path}&cursor={first['next_cursor']}")
        assert first["events"] + second["events"] == whole["events"][::step][:6]


def test_a_poller_with_a_cursor_from_before_a_restore_hears_what_comes_next(daemon):
    daemon.record({"run": "restored"}, [])
    page = daemon.get("/v1/events?cursor=999")
    assert page["events"] == []
    daemon.record({"run": "next"}, [])
    events = daemon.get(f"/v1/events?cursor={page['next_cursor']}")["events"]
    assert [event["run"] for event in events] == ["next", "next"]


@pytest.mark.asan
def test_a_stream_resumes_after_the_last_event_id(history):
    events = history.get("/v1/events")["events"]
    with stream(history, "cursor=0") as response:
        assert take(response, len(events)) == events
    with stream(history, "cursor=0", **{"Last-Event-ID": str(events[4]["id"])}) as response:
        assert take(response, 3) == events[5:8]
    status, _, message = history.error("/v1/events/stream", headers={"Last-Event-ID": "x"})
    assert (status, message.split(":")[0]) == (400, "Last-Event-ID")


@pytest.mark.tsan
def test_a_stream_starts_at_the_present_and_ends_with_the_daemon(daemon):
    daemon.record({"run": "past"}, press(0, 12))
    with daemon.connect() as sender:
        sender.ask({"type": "open", "run": "live"})
        sender.ask({"type": "sync"})
        with stream(daemon, "cursor=999") as everything, stream(daemon, "run=live") as one_run:
            daemon.record({"run": "other"}, [])
            sender.send(*press(0, 12))
            assert [event["run"] for event in take(everything, 3)] == ["other", "other", "live"]
            assert take(one_run, 3)[-1]["flag"] == "PEN_FAIL"
            sender.close()
            daemon.stop()
            assert [event["type"] for event in take(one_run, 9)] in ([], ["run_disconnected"])


def test_a_reader_that_falls_behind_holds_nobody_up_and_misses_nothing(daemon):
    """Some 10 MB of events, which is more than the sockets hold."""
    count = 20_000
    flagged = json.dumps(frame(0, ("a", "b", 0.002))).encode() + b'\n{"type":"reset"}\n'
    with stream(daemon) as response:
        daemon.record({"run": "r" * 128}, [flagged * count])
        assert daemon.get("/v1/runs")["runs"][0]["episodes"] == count
        events = take(response, 2 * count + 2)
    assert [event["id"] for event in events] == list(range(1, 2 * count + 3))


def test_a_stream_that_is_lost_before_its_first_event_misses_nothing(daemon):
    daemon.record({"run": "before"}, [])
    with stream(daemon) as response:
        field, first_id = response.readline().decode().strip().split(":")
        assert (field, response.readline()) == ("id", b"\n")
    daemon.record({"run": "meanwhile"}, [])
    with stream(daemon, **{"Last-Event-ID": first_id}) as response:
        assert take(response, 2) == daemon.get("/v1/events?run=meanwhile")["events"]


def test_streams_are_limited_beat_when_quiet_and_are_dropped_with_their_readers(daemon):
    with contextlib.ExitStack() as streams:
        responses = [streams.enter_context(stream(daemon)) for _ in range(129)]
        assert [response.status for response in responses] == [200] * 128 + [503]
        assert metric(daemon, "event_streams") == 128
        assert list(itertools.islice(responses[0], 3)) == [b"id:0\n", b"\n", b": heartbeat\n"]

    def all_dropped():
        daemon.record({}, [])
        return metric(daemon, "event_streams") == 0

    wait_for(all_dropped)
