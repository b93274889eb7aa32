import pytest

from support.cli import Cli


@pytest.fixture
def cli(daemon, tmp_path):
    """simhealth, pointed at a daemon."""
    return Cli(tmp_path, daemon.env)


@pytest.fixture
def alone(tmp_path):
    """simhealth, pointed at a port that is held here and on which nothing listens."""
    with Cli.without_daemon(tmp_path) as program:
        yield program
