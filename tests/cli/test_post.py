"""`events --follow --post`, between a real daemon and a receiver on loopback."""

import contextlib
import http.server
import json
import os
import queue
import threading

import pytest

from support.cli import Cli
from support.daemon import PATIENCE_S, Daemon, frame, wait_for
from support.damage import sql
from support.ingest import RESET, SYNC

SECRET = "/services/T0/B0/s3cret"


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        answer = {200: "ok", 404: "no_service"}.get(status, f"cannot POST {self.path}").encode()
        if status == 200:
            self.server.posts.put((self.path, dict(self.headers), body))
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.statuses = queue.Queue(), []
        server.url = f"http://127.0.0.1:{server.server_port}{SECRET}"
        server.next_text = lambda: server.posts.get(timeout=PATIENCE_S)[2]["text"]
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def failure(a, b="table", world=0):
    return [frame(step / 10, (a, b, 0.015), world=world) for step in range(3)]


def posting(cli, hook, **env):
    env = {"HOME": str(cli.folder), "XDG_STATE_HOME": "", **env}
    return cli.start("events", "--follow", "--post", hook.url, env=env)


def cursor_of(cli):
    (path,) = (cli.folder / ".local/state/simhealth").glob("post-*.json")
    return json.loads(path.read_text())["cursor"]


def test_each_kind_of_each_run_is_posted_once_with_its_cause_and_a_link(cli, daemon, hook):
    with posting(cli, hook), daemon.connect() as connection:
        connection.ask({"type": "open", "run": "r1", "name": "ppo", "worlds": 2})
        connection.send(frame(0, ("cube", "table", 0.002)), RESET, *failure("cube", world=1))
        connection.ask(SYNC)
        headline, problem, link, more = hook.next_text().split("\n")
        assert headline == "PEN_FAIL in ppo, run r1, world 1, episode 0"
        assert problem == daemon.get("/v1/runs/r1/worlds/1")["problem"]
        assert link == f"{daemon.url}/#/runs/r1/worlds/1/episodes/0"
        assert more == f"Read more: {daemon.url}/#/help/PEN_FAIL"

        connection.send(*failure("table", "cube"), RESET, *failure("tool"), RESET)
        connection.ask(SYNC)
        assert hook.next_text().startswith("PEN_FAIL in ppo, run r1, world 0, episode 2\n")
        daemon.record({"run": "r2"}, failure("cube"))
        assert hook.next_text().startswith("PEN_FAIL in run r2,")
        escalating = {"run": "r3", "policy": {"escalate": ["OVERFLOW"]}}
        daemon.record(escalating, [{**frame(0), "faults": [{"flag": "OVERFLOW"}]}])
        assert hook.next_text().startswith("OVERFLOW in run r3,")


def test_it_resumes_after_its_own_restart_and_the_daemons(cli, daemon, hook):
    with contextlib.ExitStack() as stack:
        connection = stack.enter_context(daemon.connect())
        connection.ask({"type": "open", "run": "r"})
        with posting(cli, hook):
            connection.send(*failure("cube"), RESET, SYNC)
            assert "episode 0" in hook.next_text()
            wait_for(lambda: cursor_of(cli) > 1)
        # Far more events than a first start would look back over.
        connection.send(*failure("tool"), RESET, *[*failure("cube"), RESET] * 60)
        connection.ask({"type": "close"})
        stack.enter_context(posting(cli, hook))
        assert "episode 1\n" in hook.next_text()
        daemon.stop()
        daemon.start().record({"run": "later"}, failure("cube"))
        assert "run later" in hook.next_text()


def test_passing_trouble_is_retried_and_a_refusal_loses_nothing(cli, daemon, hook):
    daemon.record({"run": "r"}, failure("cube"))
    hook.statuses += [503, 429, 404]
    with posting(cli, hook) as process:
        out, err = (text.decode() for text in process.communicate(timeout=PATIENCE_S))
    assert process.returncode == 2
    assert "status 503; trying again" in err
    assert "status 404: no_service" in err
    assert "s3cret" not in out + err
    with posting(cli, hook):
        assert "run r," in hook.next_text()


@pytest.mark.parametrize("table", ["episodes", "worlds"])
def test_a_damaged_run_does_not_hold_up_the_others(cli, daemon, hook, table):
    daemon.record({"run": "damaged"}, [*failure("cube"), RESET])
    daemon.stop()
    sql(daemon.db, f"UPDATE {table} SET state = x'01'")
    daemon.start().record({"run": "sound"}, failure("cube"))
    with posting(cli, hook) as process:
        assert "run sound," in hook.next_text()
        assert b"run damaged may have a failure that is not posted" in process.stderr.readline()


def test_names_stay_text_and_the_token_stays_home(tmp_path, hook):
    token = "t" * 32
    (tmp_path / "tokens").write_text(f"write {token}\n")
    with Daemon(tmp_path, "--tokens", tmp_path / "tokens") as daemon:
        opening = {"token": token, "name": "<!channel> *a*\nb & c"}
        daemon.record(opening, failure("<http://x|click>"))
        with posting(Cli(tmp_path, daemon.env), hook, SIMHEALTH_TOKEN=token):
            path, headers, body = hook.posts.get(timeout=PATIENCE_S)
    assert (path, headers["Content-Type"]) == (SECRET, "application/json")
    assert token not in json.dumps([headers, body])
    assert body["mrkdwn"] is False
    assert "&lt;!channel&gt; *a*\\x0ab &amp; c" in body["text"]
    assert "&lt;http://x|click&gt;" in body["text"]


def test_wrong_options_are_named(cli, hook):
    assert "--follow" in cli.error("events", "--post", hook.url)
    assert "s3cret" not in cli.error("events", "--follow", "--post", f"ftp://127.0.0.1{SECRET}")
    follow = ("events", "--follow", "--post", hook.url, "--cursor-file")
    assert "cannot keep the cursor" in cli.error(*follow, "missing/cursor")
    (cli.folder / "notes.txt").write_text("mine")
    assert "not a cursor file" in cli.error(*follow, "notes.txt")
    assert (cli.folder / "notes.txt").read_text() == "mine"
    os.mkfifo(cli.folder / "pipe")
    assert "not a regular file" in cli.error(*follow, "pipe")
