import pytest

from support.daemon import Daemon


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path) as running:
        yield running
