"""What a host ships, and how it reads in the fleet."""

import contextlib
import gzip
import random
import struct

import pytest

from support import binary
from support.cli import Cli
from support.daemon import ROOT, Daemon, frame, wait_for
from support.damage import attachment, episodes, fill_store, page_map, send_binary, sql, zero_page
from support.fleet_view import View
from support.history import logged
from support.ingest import CLOSE, RESET, SYNC, opening, press, wait_for_state
from support.shipping import Host, assert_reads_the_same

FAILURE = [*press(0, 20), RESET]


@pytest.fixture
def host(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as running:
        running.wait_until_shipped()
        yield running


@pytest.fixture
def view(tmp_path, database):
    with View(tmp_path, database.uri) as running:
        yield running


def bytes_of(daemon, run, episode=0):
    path = f"/v1/runs/{run}/worlds/0/attachment?episode={episode}&name=bytes"
    status, _, body = daemon.request(path)
    return status == 200 and body


@pytest.mark.tsan
def test_every_kind_of_row_reads_the_same(host, view):
    openings = fill_store(host, seed=1)
    host.wait_until_shipped()
    for first in openings[:3]:
        assert_reads_the_same(view, host, first["run"])
        assert bytes_of(view, first["run"]) == bytes_of(host, first["run"])

    # The sender of a run that was closed in its place comes back.
    with host.connect() as connection:
        assert connection.ask(openings[0])["type"] == "opened"
        connection.send(*press(100, 120))
        connection.ask(SYNC)
        assert host.request("/v1/runs/run-0/pin?note=n", "PUT")[0] == 200
        connection.ask(CLOSE)
    assert host.request("/v1/runs/run-2/pin", "DELETE")[0] == 200
    host.wait_until_shipped()
    assert_reads_the_same(view, host, "run-0")
    assert_reads_the_same(view, host, "run-2")


def test_a_close_that_is_taken_back_leaves_no_episode(host, view):
    with host.connect() as connection:
        connection.ask(opening("r", worlds=2))
        connection.send(*press(0, 5), *press(0, 20, world=1))
        connection.ask(SYNC)
    wait_for_state(host, "r", "disconnected")
    assert host.request("/v1/runs/r/close", "PUT")[0] == 200
    host.wait_until_shipped()
    assert len(assert_reads_the_same(view, host, "r")["episodes"]) == 2
    with host.connect() as connection:
        connection.ask(opening("r", worlds=2, resume=True))
        connection.send(*press(5, 20), RESET)
    wait_for(lambda: host.get("/v1/runs/r")["frames"] == 40)
    wait_for_state(host, "r", "disconnected")
    host.wait_until_shipped()
    assert len(assert_reads_the_same(view, host, "r")["episodes"]) == 1


def test_history_from_before_shipping_goes_in_many_batches(tmp_path, database, view):
    (tmp_path / "a").mkdir()
    with Daemon(tmp_path / "a") as daemon:
        daemon.record(opening("wide", worlds=30_000), [frame(0, world=w) for w in range(30_000)])
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(daemon.connect()) for _ in range(70)]
            for number, connection in enumerate(connections):
                connection.send(opening(f"r{number}"), *FAILURE, CLOSE)
            wait_for(lambda: len(daemon.get_all("/v1/runs?state=closed", "runs")) == 71)
    with Host(tmp_path / "a", database.uri) as host:
        host.wait_until_shipped()
        runs = [run["id"] for run in host.get_all("/v1/runs", "runs")]
        assert [run["id"] for run in view.get_all("/v1/runs", "runs")] == runs
        assert_reads_the_same(view, host, runs[0])
        assert view.get("/v1/runs/wide/grid") == host.get("/v1/runs/wide/grid")
    assert database.value("SELECT count(*) FROM episodes") == 30_070


def test_a_live_run_shows_its_worlds(host, view):
    with host.connect() as connection:
        connection.ask(opening("r", worlds=3))
        for stop in (5, 10, 20):
            connection.send(*press(stop // 2 if stop > 5 else 0, stop, world=2))
            wait_for(lambda n=stop: view.request("/v1/runs/r")[0] == 200 and frames(view) == n)
        assert assert_reads_the_same(view, host, "r")[""]["state"] == "live"


def frames(daemon):
    return daemon.get("/v1/runs/r/worlds/2")["frames"]


@pytest.mark.asan
def test_hosts_share_groups_and_contents_but_not_runs(tmp_path, database, host, view):
    content = random.Random(0).randbytes(600_000)
    pieces = [
        binary.message(
            5,
            struct.pack("<IQQQQ", 0, 0, 7, len(content), at)
            + binary.sized("bytes")
            + content[at : at + 100_000],
        )
        for at in range(0, len(content), 100_000)
    ]
    first = opening("job", name="ppo", launch="slurm-7", resume=True)
    with Host(tmp_path / "b", database.uri) as other:
        for daemon, failures in ((host, 1), (other, 2)):
            send_binary(daemon, first, *pieces[:2])
            daemon.wait_until_shipped()
            send_binary(daemon, first, *pieces[2:], attachment(b"", episode=1))
            daemon.record(first, FAILURE * failures)
            daemon.wait_until_shipped()
    (group,) = view.get("/v1/groups")["groups"]
    assert (group["hosts"], group["episode_counts"]["INVALID"]) == (["a", "b"], 3)
    assert [run["id"] for run in view.get("/v1/runs")["runs"]] == ["job@b", "job"]
    assert bytes_of(view, "job") == bytes_of(view, "job@b") == content
    assert bytes_of(view, "job@b", episode=1) == b""
    assert database.value("SELECT sum(length(bytes)) FROM pieces") == len(content)


def test_hosts_that_open_runs_in_opposite_orders_do_not_deadlock(tmp_path, database, host):
    database.run(
        "CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END';"
        "CREATE TRIGGER slow AFTER INSERT ON groups EXECUTE FUNCTION linger()"
    )
    for folder, names in (("b", "xy"), ("c", "yx")):
        (tmp_path / folder).mkdir()
        with Daemon(tmp_path / folder) as daemon:
            for name in names:
                daemon.record(opening(name, name=name, launch="job"), [])
    with Host(tmp_path / "b", database.uri) as one, Host(tmp_path / "c", database.uri) as other:
        for each in (one, other):
            each.wait_until_shipped()
            assert "cannot ship" not in each.log.read_text()
    assert database.value("SELECT count(*) FROM groups") == 2


def test_a_real_failure_replays_from_the_fleet(tmp_path, host, view):
    Cli(tmp_path, host.env)("run", ROOT / "examples/demo/stack.xml", status=1)
    host.wait_until_shipped()
    assert_reads_the_same(view, host, "stack")
    clip = "/v1/runs/stack/worlds/0/attachment?episode=0&name=clip"
    assert view.request(clip)[::2] == (200, host.request(clip)[2])
    cli = Cli(tmp_path, {**host.env, "SIMHEALTH_URL": view.url})
    assert cli.json("replay", "stack", "--world", 0)["replay"]["recurred"]


def test_a_store_of_the_first_release_is_shipped_whole(tmp_path, database, view):
    host = Host(tmp_path / "a", database.uri)
    sample = ROOT / "tests/api/samples/0.1.0/store.db.gz"
    host.db.write_bytes(gzip.decompress(sample.read_bytes()))
    with host:
        host.wait_until_shipped()
        runs = host.get_all("/v1/runs", "runs")
        assert len(runs) > 1
        for run in runs:
            assert_reads_the_same(view, host, run["id"])


def test_a_delete_on_the_host_leaves_the_fleet_its_copy(host, view):
    with host.connect() as connection:
        connection.send(opening("r"), *FAILURE)
        wait_for_state(view, "r", "live")
    wait_for_state(host, "r", "disconnected")
    host.wait_until_shipped()
    assert host.request("/v1/runs/r", "DELETE")[0] == 200
    assert wait_for_state(view, "r", "closed")["episode_counts"]["INVALID"] == 1
    for expected in ("r@a", "r@a~3"):
        host.record(opening("r"), FAILURE)
        wait_for_state(view, expected, "closed")
        assert host.request("/v1/runs/r", "DELETE")[0] == 200


def test_a_run_deleted_in_the_fleet_is_not_shipped_back(database, host, view):
    with host.connect() as connection:
        connection.send(opening("r"), *FAILURE)
        wait_for_state(view, "r", "live")
    wait_for_state(view, "r", "disconnected")
    assert view.request("/v1/runs/r@a", "DELETE")[0] == 200
    host.stop()
    host.start().record(opening("r", resume=True), FAILURE)
    host.record(opening("next"), FAILURE)
    host.wait_until_shipped()
    assert [run["id"] for run in view.get("/v1/runs")["runs"]] == ["next"]


@pytest.mark.asan
def test_damage_and_odd_bytes_hold_up_nothing_else(tmp_path, database, view):
    (tmp_path / "a").mkdir()
    with Daemon(tmp_path / "a") as daemon:
        for run in ("text", "long", "totals", "state", "sound"):
            daemon.record(opening(run, name=run, tags={"k": "v"}), FAILURE)
    noise = random.Random(0).randbytes(4000).hex()
    sql(daemon.db, "UPDATE runs SET name = CAST(x'61ff620063' AS TEXT) WHERE id = 'text'")
    sql(daemon.db, "UPDATE tags SET value = ? WHERE run = 2", noise)
    sql(daemon.db, "UPDATE progress SET counts = x'ff' WHERE run = 3")
    sql(daemon.db, "UPDATE trends SET buckets = x'ff' WHERE run = 4")
    with Host(tmp_path / "a", database.uri) as host:
        host.wait_until_shipped()
        logged(host, "left out part of a damaged run")
        assert_reads_the_same(view, host, "sound")
    assert view.get("/v1/runs/text")["name"] == "a\ufffdb"
    damaged = database.rows("SELECT id FROM runs WHERE damage IS NOT NULL ORDER BY key")
    assert [run["id"] for run in damaged] == ["long", "totals", "state"]


def test_a_damaged_page_costs_only_its_rows(tmp_path, database):
    host = Host(tmp_path / "a", database.uri)
    with Daemon(tmp_path / "a") as daemon:
        daemon.record(opening("r"), list(episodes(random.Random(0), 1, 300)))
    leaves = [page for page, kind in page_map(host.db)[0].items() if kind == ("episodes", "leaf")]
    database.cluster.admin.run(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS false")
    with host:
        zero_page(host.db, leaves[1])
        database.cluster.admin.run(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS true")
        host.wait_until_shipped()
        assert host.get("/healthz")["status"] == "damaged"
    assert 250 < database.value("SELECT count(*) FROM episodes") < 300
    assert database.value("SELECT max(episode) FROM episodes") == 299
