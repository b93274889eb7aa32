import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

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


def test_the_fleet_has_a_group_on_three_hosts_and_is_gone_after_ctrl_c(env):
    # Not under pytest's folder, which PostgreSQL's user could not enter.
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o711)
        with subprocess.Popen(
            [DEMO, "--fleet", "--http", "127.0.0.1:0"],
            env={**env, "TMPDIR": scratch},
            text=True,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as demo:
            try:
                text = ""
                while "Ctrl-C" not in text:
                    line = demo.stdout.readline()
                    assert line, text
                    text += line
                (pid_file,) = Path(scratch).glob("*/postgres/postmaster.pid")
                postgres = pid_file.read_text().split()[0]
            finally:
                os.killpg(demo.pid, signal.SIGINT)
            assert demo.wait(PATIENCE_S) == 0
        assert re.search(r"train .* closed +3 +48 .*TUNNEL +node-1, node-2, node-3\n", text)
        assert os.listdir(scratch) == []
        assert not Path(f"/proc/{postgres}").exists()
