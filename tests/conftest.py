import pytest

from support.daemon import Daemon
from support.postgres import Cluster


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    """A test that stops it must start it again."""
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def database(postgres):
    return postgres.create_database()
