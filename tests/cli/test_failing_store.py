"""While nothing can be stored, no reader takes the last answer for the present."""

import pytest

import simhealth
from support.daemon import frame, wait_for
from support.faults import full_disk


def test_the_command_line_and_the_client_say_so(cli, daemon):
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "r"})
        connection.ask({"type": "sync"})
        assert cli("show", "r").stderr == ""
        with full_disk(daemon):
            connection.send(frame(0))
            wait_for(lambda: daemon.request("/healthz")[0] == 503)
            assert cli("show", "r").stderr.count("store is failing") == 1
            with pytest.warns(simhealth.DaemonWarning, match="is failing"):
                simhealth.Client(daemon.url).runs()
