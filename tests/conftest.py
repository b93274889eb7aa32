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
    created = postgres.create_database()
    yield created
    # Files are far quicker to remove before they have reached the disk.
    postgres.admin.run(f"DROP DATABASE {created.name} WITH (FORCE)")
