import os
import re
import signal
import socket
import subprocess

import pytest

from support.daemon import BUILD, PATIENCE_S, ROOT, Daemon

DEMO = ROOT / "examples/demo/run"


@pytest.fixture
def env(tmp_path):
    (tmp_path / "scratch").mkdir()
    yield {**os.environ, "SIMHEALTH_BUILD": str(BUILD), "TMPDIR": str(tmp_path / "scratch")}
    assert list((tmp_path / "scratch").iterdir()) == []


def dashboard_port(text):
    return int(re.search(r"^Dashboard: http://127.0.0.1:(\d+)/$", text, re.M)[1])


def test_prints_each_kind_of_health_and_steps_round_taken_ports(daemon, env):
    command = [DEMO, "--exit", "--listen", daemon.server, "--http", daemon.http]
    text = subprocess.check_output(command, env=env, text=True, timeout=PATIENCE_S)
    assert "has taken other ports" in text
    assert re.search(r"demo-tower .* closed +16 +OK +OK +-\n", text)
    assert re.search(r"demo-drop .* closed +16 +OK +DEGRADED +PEN_WARN\n", text)
    assert re.search(r"demo-stack .* closed +1 +INVALID +INVALID +PEN_FAIL", text)
    assert re.search(r"demo-throw .* closed +64 +INVALID +INVALID .*TUNNEL", text)
    assert daemon.get("/v1/runs")["runs"] == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", dashboard_port(text)))


def test_serves_until_it_is_stopped(env, tmp_path):
    command = [DEMO, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE) as demo:
        try:
            text = ""
            while "Ctrl-C" not in text:
                line = demo.stdout.readline()
                assert line, text
                text += line
            served = Daemon(tmp_path)
            served.http = f"127.0.0.1:{dashboard_port(text)}"
            assert len(served.get("/v1/runs")["runs"]) == 4
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.wait(PATIENCE_S) == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", dashboard_port(text)))
