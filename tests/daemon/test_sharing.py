"""Several users of one daemon: named tokens, reloading them, and taking turns."""

import contextlib
import http.client
import json
import select
import signal

import pytest

from support.contract import CheckedDaemon
from support.daemon import BUILD, PATIENCE_S, Daemon, frame, wait_for
from support.ingest import CLOSE, SYNC, lines, opening, refusal

pytestmark = [pytest.mark.asan, pytest.mark.tsan]
TOKENS = """
write a-secret name=alice  # her laptop
write a2-secret name=alice
write b-secret name=bob
write admin-secret
read r-secret name=grafana
"""
CHANGES = [("PUT", "/pin"), ("DELETE", "/pin"), ("PUT", "/close"), ("DELETE", "")]


def bearer(token):
    return {"Authorization": f"Bearer {token}-secret"}


def get(daemon, path):
    return json.loads(daemon.request(path, headers=bearer("admin"))[2])


def open_as(connection, token, run, **fields):
    return connection.ask(opening(run, token=f"{token}-secret", **fields))


def reload(daemon, text):
    """Returns the line that the daemon logs for it."""

    def outcomes():
        return [line for line in daemon.log.read_text().splitlines() if "reload" in line]

    before = len(outcomes())
    if text is not None:
        (daemon.db.parent / "tokens").write_text(text)
    daemon.process.send_signal(signal.SIGHUP)
    return wait_for(lambda: outcomes()[before:])[0]


@pytest.fixture
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    (folder / "tokens").write_text(TOKENS)
    with CheckedDaemon(folder, "--tokens", folder / "tokens") as running:
        yield running
    assert "secret" not in running.log.read_text()


def leave(daemon, token, run):
    with daemon.connect() as connection:
        open_as(connection, token, run, name="shared")
    wait_for(lambda: get(daemon, f"/v1/runs/{run}")["state"] == "disconnected")


@pytest.mark.parametrize(
    ("owner", "allowed", "by"),
    [("a", "a2", "alice"), ("admin", "admin", "127.0.0.1"), ("a", "admin", "127.0.0.1")],
)
def test_a_named_token_changes_only_its_own_runs(daemon, owner, allowed, by):
    leave(daemon, "b", "bobs")
    leave(daemon, owner, "r")
    for method, path in CHANGES:
        for token in "br":
            refused = daemon.error(f"/v1/runs/shared{path}", method, bearer(token))
            assert refused[:2] == (403, "forbidden")
        assert daemon.request(f"/v1/runs/r{path}", method, bearer(allowed))[0] == 200
        event = get(daemon, "/v1/events?order=newest")["events"][0]
        assert (event["run"], event["by"]) == ("r", by)
        assert f"{event['type'].removeprefix('run_')} run=r by={by}\n" in daemon.log.read_text()


def test_a_named_token_resumes_only_its_own_runs(daemon):
    def resume_as(token):
        with daemon.connect() as connection:
            return open_as(connection, token, "r", resume=True)

    with daemon.connect() as alice:
        open_as(alice, "a", "r")
        assert 'run "r" belongs to alice' in resume_as("b")["message"]
        assert alice.ask(SYNC)["type"] == "ack"
        assert resume_as("admin")["type"] == "opened"
    daemon.stop()
    daemon.start()
    assert resume_as("b")["code"] == "forbidden"
    assert resume_as("a2")["type"] == "opened"
    assert get(daemon, "/v1/runs/r")["owner"] == "alice"


def test_a_group_has_one_owner(daemon):
    for token in ("b", "a", "a2", "admin"):
        daemon.record({"name": "ppo", "launch": "same", "token": f"{token}-secret"}, [])
    groups = get(daemon, "/v1/groups")["groups"]
    assert [(g["owner"], g["runs"]) for g in groups] == [(None, 1), ("alice", 2), ("bob", 1)]


def test_a_reload_ends_what_a_revoked_token_has_open_and_nothing_else(daemon):
    with contextlib.ExitStack() as stack:
        senders = {token: stack.enter_context(daemon.connect()) for token in ("a", "a2", "b")}
        streams = {}
        for token, sender in senders.items():
            open_as(sender, token, token)
        for token in "ab":
            web = http.client.HTTPConnection(daemon.http, timeout=PATIENCE_S)
            web.request("GET", "/v1/events/stream", headers=bearer(token))
            streams[token] = stack.enter_context(contextlib.closing(web)).getresponse()
        senders["b"].send(frame(0))
        senders["b"].ask(SYNC)
        changed = TOKENS.replace("b-secret", "new-secret").replace("write a2", "read a2")
        assert "reloaded" in reload(daemon, changed)
        revoked = refusal(senders["b"])
        assert (revoked["code"], revoked["seq"]) == ("unauthorized", 1)
        assert refusal(senders["a2"])["code"] == "forbidden"
        assert senders["a"].ask(CLOSE)["type"] == "closed"
        assert b"run_closed" not in streams["b"].read()
        assert any(b"run_closed" in line for line in streams["a"])
        assert daemon.error("/v1/runs", headers=bearer("b"))[0] == 401
        assert open_as(stack.enter_context(daemon.connect()), "new", "b", resume=True)["seq"] == 1


def test_a_bad_file_keeps_the_old_tokens(daemon):
    for text, cause in {
        "": "holds no token",
        "write x-secret\nwrite alice x-secret": "line 2: expected",
        "write x-secret name=": "a name is",
        "write x-secret name=10.0.0.1": "a name is",
        f"write x-secret name={'a' * 65}": "a name is",
        "write x-secret name=simhealthd": "daemon's own",
        "write x-secret name=a\nwrite x-secret": "name one token differently",
    }.items():
        assert cause in reload(daemon, text)
    (daemon.db.parent / "tokens").unlink()
    assert "the old ones stay" in reload(daemon, None)
    assert [daemon.request("/v1/runs", headers=bearer(token))[0] for token in "ax"] == [200, 401]


@pytest.mark.skipif(BUILD.name == "tsan", reason="TSan nests signal handlers, and libuv deadlocks")
def test_sighup_never_kills(tmp_path):
    with Daemon(tmp_path) as daemon:
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "ignored SIGHUP" in daemon.log.read_text())
        daemon.process.terminate()
        while daemon.process.poll() is None:
            daemon.process.send_signal(signal.SIGHUP)


def costly_parts(number):
    return {"type": "parts", "parts": [{"name": f"{'p' * 60}{number}_{i}"} for i in range(15)]}


@pytest.mark.skipif(BUILD.name == "tsan", reason="matching so many patterns takes TSan a minute")
def test_others_are_served_in_the_middle_of_a_costly_burst(tmp_path):
    """The burst comes in one read. Progress is measured in its messages, not in time."""
    overrides = [{"parts": [f"*{'p' * 20}x{i}"], "limit_m": 0.02} for i in range(1024)]
    burst = [costly_parts(number) for number in range(20)]
    with Daemon(tmp_path) as daemon, daemon.connect() as costly:
        assert costly.ask(opening("costly", policy={"overrides": overrides}))["type"] == "opened"
        costly.send(lines(*burst, SYNC))
        daemon.record({"run": "other"}, [frame(0)])
        assert daemon.get("/v1/runs/costly")["seq"] < len(burst)
        assert not select.select([costly.socket], [], [], 0)[0]
        assert costly.reply() == {"type": "ack", "seq": len(burst)}
