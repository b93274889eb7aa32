"""What is a fleet's view's own. tests/api holds it to all that a daemon answers."""

import contextlib
import csv
import http.client
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import quote, urlencode

import pytest

import simhealth
from support.cli import Cli
from support.clock import Clock, needs_preload
from support.daemon import PATIENCE_S, ROOT, SCENES, SIMHEALTHD, Daemon, frame, wait_for
from support.fleet_view import FleetOfOne, View, catch_up
from support.ingest import RESET, SYNC, metric, opening, press, wait_for_state
from support.postgres import PROGRAMS, Cluster, Database
from support.shipping import Host, Link
from support.trainer import CLEAN_M, FAILING_M, WARNING_M, Trainer

AGE_BY_A_MINUTE = "SET heard_us = heard_us - 60000000"


@pytest.fixture
def fleet(tmp_path, database):
    """The hosts `a` and `b`, and a view."""
    with contextlib.ExitStack() as stack:
        a, b = (stack.enter_context(Host(tmp_path / name, database.uri, rate=50)) for name in "ab")
        b.wait_until_shipped()
        view = stack.enter_context(View(tmp_path, database.uri))

        def record(host, run, messages=(), **fields):
            host.record({"run": run, **fields}, messages)
            catch_up(host, database)

        yield SimpleNamespace(a=a, b=b, view=view, record=record, cli=Cli(tmp_path, view.env))


def ids(view, query=""):
    return [run["id"] for run in view.get(f"/v1/runs?{query}")["runs"]]


def wait_for_health(view, status):
    return wait_for(lambda: (answer := view.request("/healthz"))[0] == status and answer[2])


@contextlib.contextmanager
def events_of(view, **headers):
    connection = http.client.HTTPConnection(view.http, timeout=PATIENCE_S)
    connection.request("GET", "/v1/events/stream", headers=headers)
    with contextlib.closing(connection), connection.getresponse() as response:
        assert response.readline() == b": connected\n"
        yield (json.loads(line[6:]) for line in response if line.startswith(b"data: "))


@contextlib.contextmanager
def transaction(database, first):
    """Runs `first`, and gives a function that runs more. It is rolled back at the end."""
    psql = [PROGRAMS / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", database.uri]
    with subprocess.Popen(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:

        def run(sql):
            print(f"{sql}; SELECT 'done';", file=holder.stdin, flush=True)
            assert "done\n" in iter(holder.stdout.readline, ""), sql

        run(f"SET search_path = simhealth_data; BEGIN; {first}")
        yield run


def waiting_for_locks(database):
    return database.value("SELECT count(*) FROM pg_locks WHERE NOT granted")


@pytest.mark.asan
def test_a_group_that_spans_hosts_reads_as_one(fleet):
    for host, run in ((fleet.b, "w0"), (fleet.a, "w1"), (fleet.b, "w2")):
        fleet.record(host, run, press(0, 12), name="ppo", launch="job-7")
    fleet.record(fleet.a, "other")
    group = fleet.view.get("/v1/groups/ppo")
    assert (group["runs"], group["hosts"], group["episodes"]) == (3, ["a", "b"], 3)
    assert fleet.view.get("/v1/groups/ppo/pairs")["pairs"][0]["failed_episodes"] == 3
    assert (ids(fleet.view, "host=a"), ids(fleet.view, "host=c")) == (["other", "w1"], [])
    assert fleet.view.get("/v1/groups?host=b")["groups"] == [group]
    assert fleet.view.get("/v1/causes?host=b")["causes"][0]["runs"] == 2
    assert fleet.a.get("/v1/runs/w1")["host"] is None and ids(fleet.a, "host=a") == []

    exported = csv.DictReader(fleet.cli("export", "ppo").stdout.splitlines())
    assert [(row["run"], row["host"]) for row in exported] == [
        ("w0", "b"),
        ("w1", "a"),
        ("w2", "b"),
    ]
    assert re.search(r"Hosts +a, b\n", fleet.cli("show", "ppo").stdout)
    head, row, _ = fleet.cli("runs", "--host", "b").stdout.splitlines()
    assert (head.split()[-1], row.split()[-1]) == ("HOST", "b")
    assert "HOST" not in Cli(fleet.cli.folder, fleet.a.env)("runs").stdout
    client = simhealth.Client(fleet.view.url)
    assert [run["id"] for run in client.runs(host="b")] == ["w2", "w0"]
    assert [host["name"] for host in client.hosts()] == ["a", "b"]


@pytest.mark.asan
def test_equal_ids_stay_apart_and_a_change_never_guesses(fleet):
    view, cli, client = fleet.view, fleet.cli, simhealth.Client(fleet.view.url)
    fleet.record(fleet.a, "exp", [frame(0)], tags={"lr": 3, "seed": 1})
    fleet.record(fleet.b, "exp", press(0, 12), tags={"seed": 2})
    assert [tag["runs"] for tag in view.get("/v1/tags")["tags"]] == [1, 2]
    assert ids(view) == ["exp@b", "exp"]
    first, second = (view.get(f"/v1/runs/exp@{host}") for host in "ab")
    assert (first["worst_status"], second["worst_status"]) == ("OK", "INVALID")
    assert view.get("/v1/runs/exp") == view.get(f"/v1/runs/{first['full_id']}") == first
    assert cli.json("show", "exp@a")["id"] == "exp"
    assert client.episodes("exp@a")[0]["host"] == "a"

    for command in ("pin", "unpin", "delete"):
        assert f"{first['full_id']}, {second['full_id']}" in cli.error(command, "exp")
        with pytest.raises(simhealth.QueryError, match="more than one run"):
            getattr(client, command)("exp")
    assert cli.json("pin", "exp@b") == {"pinned": ["exp@b"]}
    assert (client.pin("exp@a"), client.unpin("exp@a")) == (["exp"], ["exp"])
    assert cli.json("delete", "--host", "a") == {"deleted": ["exp"]}
    assert view.error("/v1/runs/exp", "DELETE")[0] == 404
    assert view.get("/v1/tags")["tags"] == [{"key": "seed", "runs": 1}]
    assert ids(view) == ["exp@b"]

    # A host may use an id again once it has deleted the run, which the fleet still has.
    fleet.b.request("/v1/runs/exp", "DELETE")
    fleet.record(fleet.b, "exp")
    assert view.error("/v1/runs/exp@b/pin", "DELETE")[:2] == (400, "bad_parameter")
    assert client.delete(view.get("/v1/runs")["runs"][0]["full_id"]) == "exp"
    assert view.get("/v1/runs/exp@b")["pinned"]


@pytest.mark.tsan
def test_views_agree_and_each_hears_the_changes_of_another(fleet, tmp_path, database):
    fleet.record(fleet.a, "r", press(0, 12))
    with View(tmp_path, database.uri) as other, events_of(other) as events:
        for path in ("/v1/groups", "/v1/events?limit=2", "/v1/runs/r/episodes", "/v1/causes"):
            assert other.request(path)[2] == fleet.view.request(path)[2]
        for _ in range(2):
            assert fleet.view.request("/v1/runs/r/pin?note=kept", "PUT")[0] == 200
        assert other.error("/v1/runs/r", "DELETE")[:2] == (409, "run_pinned")
        assert "on its host, a" in other.error("/v1/runs/r/close", "PUT")[2]
        assert other.request("/v1/runs/r/pin", "DELETE")[0] == 200
        pinned, unpinned = itertools.islice(events, 2)
        assert (pinned["type"], pinned["note"], pinned["by"]) == ("run_pinned", "kept", "127.0.0.1")
        assert unpinned["type"] == "run_unpinned"
        with ThreadPoolExecutor(8) as pool:
            views = [fleet.view, other] * 4
            statuses = pool.map(lambda view: view.request("/v1/runs/r", "DELETE")[0], views)
        assert sorted(statuses) == [200] + [404] * 7
        assert other.get("/v1/events")["events"] == [next(events)]
    assert fleet.a.get("/v1/runs/r")["pinned"] is False


def test_a_silent_hosts_runs_are_not_live_and_can_be_deleted(fleet, database):
    view = fleet.view
    with fleet.a.connect() as lost, fleet.b.connect() as going:
        for sender, run in ((lost, "lost"), (going, "going")):
            sender.send(opening(run, name="n", launch="L"), frame(0), SYNC)
            wait_for_state(view, run, "live")
        assert view.error("/v1/runs/lost", "DELETE")[:2] == (409, "run_connected")
        fleet.a.kill()
        database.run(
            f"UPDATE hosts {AGE_BY_A_MINUTE}, lost_episodes = 7 WHERE name = 'a';"
            f"UPDATE runs {AGE_BY_A_MINUTE} WHERE id = 'lost'"
        )
        assert (ids(view, "state=stale"), ids(view, "state=live")) == (["lost"], ["going"])
        assert view.get("/v1/runs/lost")["state"] == "stale"
        assert view.get("/v1/groups?state=stale")["groups"] == []
        assert [host["state"] for host in view.get("/v1/hosts")["hosts"]] == ["silent", "shipping"]
        assert re.search(r"^a +silent .* 7 ", fleet.cli("hosts").stdout, re.MULTILINE)

        text = view.request("/metrics")[2].decode()
        series = dict(re.findall(r"^simhealth_(\S+) (\S+)$", text, re.MULTILINE))
        documented = re.findall(r"`simhealth_(fleet_\w+)", (ROOT / "docs/http.md").read_text())
        assert {name.split("{")[0] for name in series} == {
            *documented,
            "build_info",
            "event_streams",
        }
        for name in ('runs{state="stale"}', 'hosts{state="silent"}', 'worlds{status="OK"}', "up"):
            assert series[f"fleet_{name}"] == "1", name
        assert series["fleet_lost_episodes"] == "7"
        assert view.request("/v1/runs/lost", "DELETE")[0] == 200


@needs_preload
@pytest.mark.parametrize("shifted", ["host", "view"])
def test_liveness_goes_by_the_databases_clock(tmp_path, database, shifted):
    clock = Clock(tmp_path)
    clock.shift(3600 if shifted == "host" else -3600)
    host, view = Host(tmp_path / "a", database.uri, rate=50), View(tmp_path, database.uri)
    (host if shifted == "host" else view).popen["env"] = clock.env
    with host, view, host.connect() as sender:
        sender.send(opening("r"), frame(0), SYNC)
        wait_for_state(view, "r", "live")
        ahead_s = view.get("/v1/hosts")["hosts"][0]["clock_ahead_s"]
        assert ahead_s == pytest.approx(3600 * (shifted == "host"), abs=PATIENCE_S)
        host.kill()
        database.run(f"UPDATE runs {AGE_BY_A_MINUTE}")
        assert view.get("/v1/runs/r")["state"] == "stale"


def test_a_role_that_may_only_read_views_everything_and_changes_nothing(fleet, tmp_path, database):
    fleet.record(fleet.a, "r", press(0, 12))
    database.cluster.admin.run("CREATE ROLE onlooker LOGIN")
    with View(tmp_path, database.as_role("onlooker").uri) as view:
        assert "permission denied" in view.error("/healthz")[2]
        database.run(
            "GRANT USAGE ON SCHEMA simhealth_data TO onlooker;"
            "GRANT SELECT ON ALL TABLES IN SCHEMA simhealth_data TO onlooker"
        )
        wait_for_health(view, 200)
        for path in ("/v1/groups?search=PEN&flag=PEN_FAIL", "/v1/runs/r/episodes", "/v1/causes"):
            assert view.get(path) == fleet.view.get(path)
        for path, method in (("/pin", "PUT"), ("", "DELETE"), ("?dry_run=true", "DELETE")):
            status, code, message = view.error(f"/v1/runs/r{path}", method)
            assert (status, code) == (403, "forbidden") and "may only read" in message


def become_standby(cluster, primary):
    owner = cluster.folder.stat()
    shutil.rmtree(cluster.data)
    backup = [PROGRAMS / "pg_basebackup", "-RN", "-c", "fast", "-d", primary.admin.uri]
    account = {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}
    subprocess.run([*backup, "-D", cluster.data], check=True, cwd=cluster.folder, **account)


def test_a_view_on_a_standby_streams_events(tmp_path):
    with Cluster() as primary, Cluster() as standby:
        (primary.data / "pg_hba.conf").write_text("host all,replication all 127.0.0.1/32 trust\n")
        primary.admin.run("SELECT pg_reload_conf()")
        database = primary.create_database()
        standby.stop()
        become_standby(standby, primary)
        standby.start()
        uri = Database(standby, database.name).uri
        with Host(tmp_path / "a", database.uri) as host, View(tmp_path, uri) as view:
            wait_for_health(view, 200)
            with events_of(view) as events:
                host.record({"run": "r"}, [])
                assert [next(events)["type"] for _ in "12"] == ["run_opened", "run_closed"]
            assert "standby" in view.error("/v1/runs/r/pin", "PUT")[2]


@pytest.mark.tsan
def test_without_its_database_it_says_so_and_recovers(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as host, Link(database) as link:
        link.is_cut = True
        with View(tmp_path, link.uri.replace("@", ":hunter2@")) as view:
            for path in ("/healthz", "/v1/runs", "/v1/events/stream"):
                status, code, message = view.error(path)
                assert (status, code) == (503, "store_failing") and "PostgreSQL" in message
            assert metric(view, "fleet_up") == 0
            link.is_cut = False
            wait_for_health(view, 200)
            with events_of(view) as events:
                host.record({"run": "before"}, [])
                last = [next(events), next(events)][-1]
                link.is_silent = True
                assert view.error("/v1/runs")[:2] == (503, "store_failing")
                assert list(events) == []
            host.record({"run": "meanwhile"}, [])
            link.is_cut, link.is_silent = True, False
            assert view.error("/healthz")[0] == 503
            link.is_cut = False
            wait_for_health(view, 200)
            with events_of(view, **{"Last-Event-ID": str(last["id"])}) as events:
                assert [next(events)["run"] for _ in "12"] == ["meanwhile"] * 2
    assert "hunter2" not in view.log.read_text()
    assert "cannot read the fleet" in view.log.read_text()


def test_an_idle_connection_that_was_ended_costs_no_request(fleet, database):
    assert ids(fleet.view) == []
    idle = (
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query = 'COMMIT'"
    )
    ended = f"SELECT pg_terminate_backend(pid, 9000) FROM ({idle} AND application_name ~ 'view') p"
    assert database.run(ended) == "t"
    assert ids(fleet.view) == []


def test_a_query_whose_client_has_gone_stops_in_the_database_too(fleet, database):
    with transaction(database, "LOCK tags"):
        with contextlib.closing(http.client.HTTPConnection(fleet.view.http)) as connection:
            connection.request("GET", "/v1/runs?tag=a:b")
            wait_for(lambda: waiting_for_locks(database))
        wait_for(lambda: not waiting_for_locks(database))
    assert "lock timeout" not in database.cluster.log.read_text()


@pytest.mark.asan
def test_lists_of_episodes_are_their_hosts_by_every_index(tmp_path, database):
    draw = random.Random(5)
    with FleetOfOne(tmp_path, database) as fleet:
        for run, worlds in (("wide", 70), ("narrow", 2), ("single", 1)):
            with Trainer(fleet, run, worlds, parts=300, name="n", launch="L") as trainer:
                for _ in range(4 if worlds > 2 else 40):
                    depths = draw.choices([CLEAN_M, WARNING_M, FAILING_M], [12, 6, 1], k=worlds)
                    trainer.frames(depths, draw.randrange(1, 300), draw.choice([0, 0, WARNING_M]))
                    trainer.reset()
        for root, world, flag, status in itertools.product(
            ("groups/n", "runs/narrow", "runs/single"),
            ("", 0, 1),
            ("", "START_PEN", "PEN_FAIL"),
            ("", "DEGRADED", "INVALID"),
        ):
            query = {"world": world, "flag": flag, "worst_status": status, "limit": 9}
            path = (
                f"/v1/{root}/episodes?{urlencode(query)}&order={draw.choice(['oldest', 'newest'])}"
            )
            assert two_pages(fleet, path) == two_pages(fleet.host, path), path
        assert fleet.get("/v1/groups/n/pairs") == fleet.host.get("/v1/groups/n/pairs")


def two_pages(daemon, path):
    page = json.loads(Daemon.request(daemon, path)[2])
    rows = page.get("episodes", [])
    if page.get("next_cursor"):
        rows += json.loads(Daemon.request(daemon, f"{path}&cursor={page['next_cursor']}")[2])[
            "episodes"
        ]
    return [(row["run"], row["world"], row["episode"], row["problem"]) for row in rows]


def test_a_page_takes_few_statements_however_many_runs_it_has(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as host:
        for number in range(40):
            fields = {"name": "n", "launch": str(number // 2), "tags": {"seed": number}}
            host.record(fields, [*press(0, 12), RESET, frame(0)])
    logged = database.as_role("postgres").uri + "?options=-c%20log_statement%3Dall"
    with View(tmp_path, logged) as view:
        for path in ("runs", "groups", "causes", "compare?metric=penetration_m&rows=seed"):
            before = len(database.cluster.log.read_text())
            view.get(f"/v1/{path}")
            asked = re.findall(r"execute \S+: (.*)", database.cluster.log.read_text()[before:])
            of_runs = [sql for sql in asked if re.search(r"\$1", sql)]
            assert 2 <= len(of_runs) <= 9, path


def test_an_episode_is_found_by_its_own_index_when_statistics_say_there_are_none(
    tmp_path, database
):
    with Host(tmp_path / "a", database.uri) as host, Trainer(host, "r", 100) as trainer:
        for _ in range(10):
            trainer.episodes([FAILING_M] + [CLEAN_M] * 99)
    admin = database.as_role("postgres")
    # As after a vacuum that found the tables empty.
    admin.run("UPDATE pg_class SET reltuples = 0, relpages = 1 WHERE relname ~ '^episodes_'")
    settings = "-c session_preload_libraries=auto_explain -c auto_explain.log_min_duration=0"
    before = len(database.cluster.log.read_text())
    with View(tmp_path, f"{admin.uri}?options={quote(settings)}") as view:
        for path in ("", "/episodes?order=newest", "/episodes?world=7", "/worlds/7?episode=3"):
            view.get(f"/v1/runs/r{path}")
    log = database.cluster.log.read_text()[before:]
    plans = re.findall(
        r"Query Text: SELECT (?:e\.id, e\.|id, |key, ended\.)state.*((?:\n\t.*)+)", log
    )
    assert len(plans) == 4
    for plan in plans:
        assert "episodes_" in plan and not re.search(r"status_seen|Filter: .*\(episode ", plan), (
            plan
        )


def test_a_delete_that_waits_for_its_group_holds_up_no_host(fleet, database):
    fleet.record(fleet.a, "r")
    # A host's batch locks the groups that its new runs join, and then its other runs.
    joining = transaction(database, "SELECT FROM groups FOR NO KEY UPDATE")
    with ThreadPoolExecutor(1) as pool, joining as run:
        deleting = pool.submit(fleet.view.request, "/v1/runs/r", "DELETE")
        wait_for(lambda: waiting_for_locks(database))
        run("SELECT FROM runs FOR NO KEY UPDATE NOWAIT")
    assert deleting.result()[0] == 200


def test_a_failure_replays_from_the_fleet(fleet, database):
    Cli(fleet.cli.folder, fleet.a.env)(
        "run", SCENES / "servo_press.xml", "--name", "press", status=1
    )
    catch_up(fleet.a, database)
    run = fleet.view.get("/v1/runs/press")["id"]
    there = Cli(fleet.cli.folder, fleet.a.env).json("replay", run)
    assert there["replay"] and fleet.cli.json("replay", f"{run}@a") == there


def test_tokens_are_read_again_at_sighup(tmp_path, database):
    tokens = tmp_path / "tokens"
    tokens.write_text("read old\n")
    with View(tmp_path, database.uri, "--tokens", tokens) as view:
        tokens.write_text("read new\n")
        view.process.send_signal(signal.SIGHUP)
        wait_for(
            lambda: view.request("/v1/daemon", headers={"Authorization": "Bearer old"})[0] == 401
        )
        daemon = json.loads(view.request("/v1/daemon", headers={"Authorization": "Bearer new"})[2])
    assert (daemon["fleet"], daemon["ingest"]) == (True, None)


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--db=x.db", "fleet and db cannot both be set"),
        ("--listen=127.0.0.1:0", "fleet and listen"),
        ("--ship={uri}", "fleet and ship"),
        ("--fleet={uri}?password=hunter2&colour=red", "fleet: expected a URI"),
    ],
)
def test_flags_that_make_no_sense_are_refused(tmp_path, postgres, flag, words):
    uri = postgres.admin.uri
    command = [SIMHEALTHD, "--fleet", uri, "--http", "127.0.0.1:0", flag.format(uri=uri)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 2 and words in done.stderr and "hunter2" not in done.stderr
    assert not list(tmp_path.iterdir())
