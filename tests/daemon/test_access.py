"""Tokens on the ingest port, the loopback rule, and the TLS recipe."""

import contextlib
import json
import re
import socket
import ssl
import subprocess
import urllib.request

import pytest

from support.daemon import PATIENCE_S, ROOT, SIMHEALTHD, Daemon, wait_for
from support.ingest import CLOSE, HEALTH, Sender, opening, press, refusal

READ = "reader-0123456789abcdef"
WRITE = "writer-0123456789abcdef"
WRONG = "wrong-0123456789abcdef"


@pytest.fixture
def guarded(tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text(f"read {READ}\nwrite {WRITE}\n")
    arguments = ("--tokens", tokens, "--host-names", "simhealth.example")
    with Daemon(tmp_path, *arguments) as daemon:
        yield daemon
    assert "0123456789abcdef" not in daemon.log.read_text()


@pytest.mark.asan
def test_roles(guarded):
    guarded.record({"run": "r", "token": WRITE}, press(0, 3))
    cases = [
        (opening("s"), "unauthorized"),
        (opening("s", token=WRONG), "unauthorized"),
        (opening("s", token=READ), "forbidden"),
        ({**HEALTH, "run": "r"}, "unauthorized"),
    ]
    for message, code in cases:
        with guarded.connect() as connection:
            connection.send(message)
            error = refusal(connection)
        assert (error["code"], error["retryable"]) == (code, False)
    with guarded.connect() as connection:
        assert connection.ask({**HEALTH, "run": "r", "token": READ})["frames"] == 3
        assert connection.ask({**HEALTH, "run": "r"})["frames"] == 3
        assert connection.ask(opening("s"))["code"] == "forbidden"
    assert guarded.request("/v1/runs")[0] == 401
    body = guarded.request("/v1/runs", headers={"Authorization": f"Bearer {READ}"})[2]
    assert [run["id"] for run in json.loads(body)["runs"]] == ["r"]


def test_a_resume_without_the_token_leaves_the_run_alone(guarded):
    with guarded.connect() as owner, guarded.connect() as other:
        owner.ask(opening("r", token=WRITE))
        assert other.ask(opening("r", resume=True, token=READ))["code"] == "forbidden"
        assert owner.ask(CLOSE)["type"] == "closed"


def start_fails(tmp_path, *arguments):
    command = [SIMHEALTHD, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", *arguments]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert not list(tmp_path.glob("*.db"))
    return result.returncode, result.stderr


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_beyond_loopback_needs_tokens_or_no_auth(tmp_path, flag):
    """The port is held on loopback, so the wildcard is never bound, even where it is allowed."""
    (tmp_path / "tokens").write_text(f"write {WRITE}\n")
    with socket.create_server(("127.0.0.1", 0)) as held:
        address = f"0.0.0.0:{held.getsockname()[1]}"
        status, log = start_fails(tmp_path, flag, address)
        assert status == 2
        assert "needs --tokens FILE, or --no-auth" in log
        for permission in ("--no-auth", "--tokens=tokens"):
            assert "Address already in use" in start_fails(tmp_path, flag, address, permission)[1]


def test_a_bad_tokens_file_stops_the_start(tmp_path):
    (tmp_path / "tokens").write_text(f"read {READ}\nadmin {WRITE}\n")
    status, log = start_fails(tmp_path, "--tokens", "tokens")
    assert status == 2
    assert "line 2" in log
    assert WRITE not in log


@pytest.fixture
def free_address():
    """Each stays bound without listening, so that stunnel can have it and no other test gets it."""
    with contextlib.ExitStack() as stack:

        def reserve():
            held = stack.enter_context(socket.socket())
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind(("127.0.0.1", 0))
            return f"127.0.0.1:{held.getsockname()[1]}"

        yield reserve


@pytest.fixture
def stunnel(tmp_path):
    """Starts one of deploy/tls's files, with only its paths and addresses changed."""
    processes = []

    def start(name, **addresses):
        text = (ROOT / "deploy/tls" / name).read_text().replace("/etc/simhealth", str(tmp_path))
        lines = re.findall(r"^(?:accept|connect) = \S+$", text, re.MULTILINE)
        assert len(lines) == len(addresses)
        for line, address in zip(lines, addresses.values(), strict=True):
            text = text.replace(line, f"{line.split()[0]} = {address}")
        (tmp_path / name).write_text(f"foreground = yes\nsyslog = no\ndebug = info\n{text}")
        log = tmp_path / f"{name}.log"
        with log.open("w") as file:
            processes.append(subprocess.Popen(["stunnel4", tmp_path / name], stderr=file))
        wait_for(lambda: "Accepting new connections" in log.read_text(), "stunnel")

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_the_tls_recipe(guarded, stunnel, free_address, tmp_path):
    manual = (ROOT / "docs/operating/access.md").read_text().replace("\\\n", "")
    make_certificate = re.search(r"^openssl req .*$", manual, re.MULTILINE)[0].split()
    subprocess.run(make_certificate, cwd=tmp_path, check=True, capture_output=True)
    ingest, http, near_ingest, near_http = (free_address() for _ in range(4))
    stunnel("server.conf", a=ingest, b=guarded.server, c=http, d=guarded.http)
    stunnel("client.conf", a=near_ingest, b=ingest, c=near_http, d=http)

    env = {**guarded.env, "SIMHEALTH_SERVER": near_ingest, "SIMHEALTH_TOKEN": WRITE}
    with Sender(env, "r") as sender:
        sender.do("step", 50)
        sender.finish()

    authorization = {"Authorization": f"Bearer {READ}"}
    request = urllib.request.Request(f"http://{near_http}/v1/runs/r", headers=authorization)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        assert json.load(response)["frames"] == 400

    # As a browser would, straight to the TLS port under the certificate's name.
    context = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    plain = socket.create_connection(("127.0.0.1", int(http.split(":")[1])), timeout=PATIENCE_S)
    with context.wrap_socket(plain, server_hostname="simhealth.example") as secure:
        secure.sendall(b"GET / HTTP/1.1\r\nHost: simhealth.example:7461\r\n\r\n")
        assert secure.recv(12) == b"HTTP/1.1 200"
