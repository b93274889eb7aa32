import pytest

from support.contract import CheckedDaemon
from support.daemon import frame
from support.fleet_view import FleetOfOne

RESET = {"type": "reset"}
PARTS = [{"name": "floor", "kind": "static"}, {"name": "cube"}, {"name": "ball"}]


def held(part, depth_m, world=0):
    """Two frames 0.1 s apart: a warning past 1 mm, and a failure past 10 mm."""
    first = frame(0, world=world)
    return [first, *(frame(t_s, ("floor", part, depth_m), world=world) for t_s in (0.1, 0.2))]


@pytest.fixture(scope="module", params=["sqlite", "fleet"])
def new_daemon(request):
    """Makes a daemon on each kind of store. Tests of one kind are marked `only_sqlite`."""
    if request.param == "sqlite":
        return CheckedDaemon
    postgres = request.getfixturevalue("postgres")
    return lambda folder, *arguments: FleetOfOne(folder, postgres.create_database(), *arguments)


@pytest.fixture
def daemon(new_daemon, tmp_path):
    with new_daemon(tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def history(new_daemon, tmp_path_factory):
    """Five runs, for tests that only read. `mixed` is closed, and `going` has the same frames."""
    mixed = [
        *held("cube", 0.0005),
        RESET,
        *held("cube", 0.015),
        RESET,
        *held("ball", 0.002),
        *held("ball", 0.012, world=1),
        *held("cube", 0.018, world=2)[:2],
        frame(0.15, world=2),
    ]
    with new_daemon(tmp_path_factory.mktemp("history")) as daemon:
        tags = {"seed": "7", "host": "a:1"}
        daemon.record({"run": "calm", "name": "stack", "tags": tags}, held("cube", 0))
        opening = {"worlds": 4, "parts": PARTS, "engine": "MuJoCo 4.2", "dt_s": 0.1}
        daemon.record({"run": "mixed", "name": "stack", "tags": {"seed": "8"}, **opening}, mixed)
        daemon.record({"run": "empty", "name": "calm"}, [])
        odd = {"run": "odd", "name": 'a/b "板" %+', "tags": {"<b>x</b>": "=1+1", "seed": "7"}}
        daemon.record(odd, held("'; DROP TABLE runs; --", 0.002))
        daemon.request("/v1/runs/odd/pin?note=kept", "PUT")
        with daemon.connect() as connection:
            connection.ask({"type": "open", "run": "going", **opening})
            connection.send(*mixed)
            connection.ask({"type": "sync"})
            yield daemon
