"""The fleet's own retention, on history that a real daemon has shipped."""

import contextlib
import random
import struct
import subprocess

import pytest

from support import binary
from support.daemon import frame, wait_for
from support.damage import send_binary
from support.experiment import episode
from support.fleet_view import View, catch_up
from support.history import kept, logged, settle
from support.postgres import PROGRAMS
from support.shipping import Host

HEALTHY = [frame(0), {"type": "reset"}]
WARNED = episode(0.002)
FAILED = episode(0.015)
DIVERGED = [frame(0, faults=[{"flag": "DIVERGED"}]), {"type": "reset"}]
HOUR_S = 3600
LEADERS = """pg_locks JOIN pg_database d ON d.oid = database
    WHERE datname = current_database() AND objid = 1936289138"""
FINISH = """DO $$ BEGIN FOR round IN 1..{rounds} LOOP
    PERFORM retention_plan();
    LOOP
        COMMIT;
        DECLARE step record := retention_step(); BEGIN
            ASSERT step.problem IS NULL, step.problem;
            EXIT WHEN NOT step.has_worked;
        END;
    END LOOP;
END LOOP; END $$"""


@pytest.fixture
def host(tmp_path, database):
    with Host(tmp_path / "a", database.uri) as daemon:
        wait_for(lambda: count(database, LEADERS) == 1, "a leader")
        yield daemon


def finish(database, rounds=3, **limits):
    """Sets limits, does the work beside the daemon that leads, and checks the books."""
    for name, value in limits.items():
        database.run(f"UPDATE retention SET {name} = {value}")
    database.run(FINISH.format(rounds=rounds))
    wrong = """SELECT run, kind FROM kinds k WHERE (kept, bytes) != (
        SELECT count(*), coalesce(sum(length(state) + 300), 0) FROM episodes e
        WHERE (e.run, e.kind) = (k.run, k.kind))
        UNION SELECT run, -1 FROM sweeps s WHERE events != (
        SELECT count(*) FROM events e WHERE e.run = s.run AND id <= counted_event)"""
    assert database.rows(wrong) == []


def pass_time(database, seconds):
    """The first quarter of an hour has the arrivals so far noted."""
    database.run(
        f"""BEGIN; UPDATE retention SET age_clock_us = age_clock_us + 901e6;
        SELECT retention_plan();
        UPDATE retention SET age_clock_us = age_clock_us + {seconds}e6; COMMIT"""
    )


def numbers(database, run, where="true"):
    query = f"SELECT episode FROM simhealth.episodes WHERE run = '{run}' AND {where} ORDER BY 1"
    return [row["episode"] for row in database.rows(query)]


def count(database, rows):
    return database.value(f"SELECT count(*) FROM {rows}")


def run_ids(database):
    return sorted(row["id"] for row in database.rows("SELECT id FROM simhealth.runs"))


def pin(database, run):
    database.run(f"INSERT INTO pins SELECT key FROM runs WHERE id = '{run}'")


def attach(number, content):
    head = struct.pack("<IQQQQ", 0, number, binary_hash(content), len(content), 0)
    return binary.message(5, head + binary.sized("bytes") + content)


def binary_hash(content):
    return int.from_bytes(content[:8], "little")


def record_attached(host, run, contents):
    """A failed episode for each content."""
    messages = []
    for number, content in enumerate(contents):
        messages += [
            binary.encode(DIVERGED[0]),
            attach(number, content),
            binary.encode(DIVERGED[1]),
        ]
    assert send_binary(host, {"type": "open", "run": run}, *messages)["type"] == "ack"


def assert_even(kept_numbers, total):
    quarters = [sum(4 * n // total == quarter for n in kept_numbers) for quarter in range(4)]
    assert max(quarters) - min(quarters) <= 4 + len(kept_numbers) // 16, quarters


def test_a_view_sets_counts_that_leave_an_even_sample_and_whole_totals(host, database, tmp_path):
    host.record({"run": "long"}, HEALTHY * 2500 + WARNED + HEALTHY * 2499 + FAILED * 200 + DIVERGED)
    host.record({"run": "pinned"}, HEALTHY * 500)
    catch_up(host, database)
    pin(database, "pinned")
    totals = "SELECT episodes, failed_episodes FROM simhealth.causes ORDER BY flag"
    causes = database.rows(totals)
    with View(tmp_path, database.uri, "--keep-episodes", "200", "--keep-failures", "40") as view:
        line = logged(host, "retention removed")
        assert 'for keep-episodes or keep-failures: run "long"' in line
        finish(database)
        healthy = numbers(database, "long", "failure_flag IS NULL")
        failed = numbers(database, "long", "failure_flag = 'PEN_FAIL'")
        assert 100 < len(healthy) <= 200 and 20 < len(failed) <= 40
        assert {0, 2500, 4999} <= {*healthy} and {5000, 5199} <= {*failed}
        assert numbers(database, "long", "failure_flag = 'DIVERGED'") == [5200]
        assert_even(healthy, 5000)
        assert len(numbers(database, "pinned")) == 500

        assert database.rows(totals) == causes
        assert view.get("/v1/runs/long")["episodes"] == 5201
        sample = view.get("/v1/runs/long/episodes")["sample"]
        rows = len(healthy) + len(failed) + 1
        assert (sample["kept"], sample["failed_kept"]) == (rows, len(failed) + 1)
        assert database.value("SELECT pruned_episodes FROM retention") == 5201 - rows
        assert f"pruned_episodes_total {5201 - rows}\n" in view.request("/metrics")[2].decode()

    with View(tmp_path, database.uri, "--max-age", "30d") as view:
        assert "keep-episodes=200 keep-failures=40" in logged(view, "limits are now")
    with View(tmp_path, database.uri) as view:
        assert "max-age=2592000s" in logged(view, "limits are now")
    database.run("DELETE FROM pins")
    finish(database)
    assert 100 < len(numbers(database, "pinned")) <= 200


def test_the_sample_stays_even_while_the_host_lowers_its_own_rate(database, tmp_path):
    with Host(tmp_path / "a", database.uri, "--keep-episodes", "200") as host:
        with host.connect() as sender:
            sender.ask({"type": "open", "run": "r"})
            for size in (150, 350, 500, 1000):
                sender.send(*HEALTHY * size)
                sender.ask({"type": "sync"})
                settle(host)
                catch_up(host, database)
                database.run("UPDATE sweeps SET planned_us = 0")
                finish(database, rounds=1)
            sender.send(*HEALTHY)
            sender.ask({"type": "close"})
        settle(host)
        catch_up(host, database)
        finish(database)
        assert numbers(database, "r") == sorted(number for _, number in kept(host, "r"))
        assert_even(numbers(database, "r"), 2001)


def test_many_kinds_of_failure_together_are_held_to_ten_times_the_count(host, database):
    def failure(kind):
        return [
            *(frame(step / 20, (f"part{kind}", "floor", 0.015)) for step in range(3)),
            HEALTHY[1],
        ]

    host.record({"run": "r"}, [each for kind in range(30) for each in failure(kind) * 10])
    catch_up(host, database)
    finish(database, keep_failures=10)
    kinds = database.rows("SELECT kept FROM kinds WHERE kind != 0")
    assert len(kinds) == 30 and min(kind["kept"] for kind in kinds) >= 2
    assert 60 < sum(kind["kept"] for kind in kinds) <= 100 + 60


def test_the_events_of_failures_that_are_not_kept_pass_after_an_hour(host, database):
    host.record({"run": "closed"}, DIVERGED * 50)
    with host.connect() as sender:
        sender.ask({"type": "open", "run": "going"})
        sender.send(*DIVERGED * 50, DIVERGED[0])
        sender.ask({"type": "sync"})
        catch_up(host, database)
        database.run("UPDATE sweeps SET planned_us = 0")
        finish(database, keep_failures=10)
        assert count(database, "events WHERE type = 3") == 101
        pass_time(database, HOUR_S)
        finish(database)
        for run, still_going in (("closed", []), ("going", [50])):
            events = database.rows(
                f"SELECT episode FROM events JOIN runs ON key = run"
                f" WHERE runs.id = '{run}' AND type = 3 ORDER BY 1"
            )
            assert [event["episode"] for event in events] == numbers(database, run) + still_going


def test_the_size_is_paid_for_by_the_largest_run_and_frees_its_attachments(host, database):
    chance = random.Random(1)
    record_attached(host, "large", [chance.randbytes(20_000) for _ in range(100)])
    host.record({"run": "quiet"}, HEALTHY * 50)
    catch_up(host, database)
    unweighed = "BEGIN; UPDATE retention SET max_store = 1; DELETE FROM sweeps"
    assert database.run(f"{unweighed}; SELECT retention_plan(); ROLLBACK") == "f"
    finish(database)
    assert database.value("SELECT used_bytes FROM retention") > 2_000_000
    finish(database, rounds=20, max_store=1_000_000)
    assert 600_000 < database.value("SELECT used_bytes FROM retention") <= 1_000_000
    assert len(numbers(database, "quiet")) == 50
    assert count(database, "contents") == len(numbers(database, "large"))
    assert_even(numbers(database, "large"), 100)


def test_no_failure_goes_for_contents_that_another_run_keeps(host, database):
    chance = random.Random(3)
    shared, own = ([chance.randbytes(20_000) for _ in range(20)] for _ in range(2))
    for run, contents in (("pinned", shared), ("same", shared), ("own", own)):
        record_attached(host, run, contents)
    catch_up(host, database)
    pin(database, "pinned")
    database.run("UPDATE sweeps SET terms = NULL")
    finish(database)
    limit = database.value("SELECT used_bytes FROM retention") - 150_000
    finish(database, rounds=10, max_store=limit)
    assert database.value("SELECT used_bytes FROM retention") <= limit
    assert len(numbers(database, "same")) == 20 > len(numbers(database, "own")) > 2


def test_whole_runs_go_for_the_size_oldest_first_but_not_pinned_or_connected_ones(host, database):
    with host.connect() as sender:
        sender.ask({"type": "open", "run": "connected"})
        for number in range(20):
            host.record({"run": f"r{number:02}"}, HEALTHY)
        catch_up(host, database)
        pin(database, "r00")
        finish(database)
        used = database.value("SELECT used_bytes FROM retention")
        finish(database, rounds=15, max_store=used // 2)
        left = run_ids(database)
        assert 8 <= len(left) <= 11
        assert left == ["connected", "r00", *(f"r{n:02}" for n in range(22 - len(left), 20))]
        finish(database, rounds=12, max_store=1)
        assert run_ids(database) == ["connected", "r00"]
        logged(host, "history is over max-store")
    deletes = count(database, "events WHERE type = 4 AND actor = 'simhealthd'")
    assert deletes == 19


def test_age_counts_from_arrival_and_ignores_a_jump_of_the_clock(host, database):
    host.record({"run": "old"}, HEALTHY + FAILED)
    host.record({"run": "pinned"}, HEALTHY)
    with host.connect() as sender:
        sender.ask({"type": "open", "run": "going"})
        sender.send(*HEALTHY * 3)
        sender.ask({"type": "sync"})
        catch_up(host, database)
        pin(database, "pinned")
        pass_time(database, 0)
        database.run(
            f"BEGIN; UPDATE retention SET max_age_s = {HOUR_S}, planned_us = 0;"
            "UPDATE runs SET heard_us = 0; COMMIT"
        )
        finish(database)
        assert count(database, "episodes") == 6 and len(run_ids(database)) == 3

        pass_time(database, HOUR_S)
        sender.send(*HEALTHY)
        sender.ask({"type": "sync"})
        catch_up(host, database)
        finish(database)
        assert run_ids(database) == ["going", "pinned"]
        assert (numbers(database, "going"), numbers(database, "pinned")) == ([3], [0])
    pass_time(database, HOUR_S)
    finish(database)
    assert count(database, "events WHERE run_id = 'old'") == 0


def take_away_episodes(database):
    """Leaves a stopped host's runs as closed ones are in a backlog, before their history."""
    database.run(
        """BEGIN; SELECT FROM retention FOR UPDATE;
        TRUNCATE episodes, events, sweeps, thinned; UPDATE samples SET shipped = 0, bytes = 0;
        UPDATE runs SET state = 2, heard_us = 0; UPDATE hosts SET lag_us = 5e6; COMMIT"""
    )


def test_an_old_run_is_not_deleted_while_its_backlog_arrives(host, database):
    host.record({"run": "old"}, HEALTHY)
    catch_up(host, database)
    host.stop()
    take_away_episodes(database)
    finish(database, max_age_s=HOUR_S)
    assert run_ids(database) == ["old"]
    pass_time(database, HOUR_S)
    finish(database)
    assert run_ids(database) == []


def test_attachments_that_arrive_before_their_episodes_wait_for_them(host, database):
    record_attached(host, "r", [b"a replay"])
    catch_up(host, database)
    host.stop()
    take_away_episodes(database)
    finish(database)
    pass_time(database, HOUR_S)
    finish(database)
    assert count(database, "attachments") == count(database, "contents") == 1
    database.run("UPDATE hosts SET lag_us = 0; UPDATE counters SET last_event = last_event + 1")
    pass_time(database, HOUR_S)
    finish(database)
    assert count(database, "attachments") == count(database, "contents") == 0


@pytest.mark.parametrize(
    ("limit", "rescue"),
    [
        ("max_age_s", "UPDATE retention SET max_age_s = 0"),
        ("max_store", "UPDATE retention SET max_store = 0"),
        ("max_age_s", "SELECT change_run(key, 'pin', 'me', NULL) FROM runs"),
        ("max_store", "SELECT change_run(key, 'pin', 'me', NULL) FROM runs"),
    ],
)
def test_a_mended_limit_or_a_pin_stops_what_has_been_planned(host, database, limit, rescue):
    host.record({"run": "empty"}, [])
    host.record({"run": "r"}, HEALTHY * 2)
    catch_up(host, database)
    host.stop()
    pass_time(database, HOUR_S)
    finish(database)
    database.run(f"UPDATE retention SET {limit} = 1; SELECT retention_plan()")
    assert count(database, "sweeps WHERE job LIKE 'delete%'") > 0
    database.run(f"{rescue}; SELECT retention_step() FROM generate_series(1, 5)")
    assert run_ids(database) == ["empty", "r"] and numbers(database, "r") == [0, 1]


def test_only_a_view_sets_the_limits_and_it_sets_them_again_in_a_new_database(database, tmp_path):
    limits = "SELECT keep_episodes, max_store, max_age_s FROM retention"
    own = "--keep-episodes", "7", "--max-store", "1GiB", "--max-age", "1h"
    with Host(tmp_path / "a", database.uri, *own):
        wait_for(lambda: count(database, LEADERS) == 1, "a leader")
        assert database.run(limits) == f"100000|{100 << 30}|0"
        with View(tmp_path, database.uri, "--keep-episodes", "0") as view:
            logged(view, "limits are now keep-episodes=0 ")
            database.run(
                "BEGIN; UPDATE retention SET keep_episodes = DEFAULT;"
                " UPDATE counters SET identity = DEFAULT; COMMIT"
            )
            wait_for(lambda: database.run(limits) == f"0|{100 << 30}|0", "the limits")


def test_a_dump_that_is_restored_keeps_its_samples_and_ages(host, database):
    host.record({"run": "r"}, HEALTHY * 100)
    catch_up(host, database)
    host.stop()
    finish(database, keep_episodes=10, max_age_s=2 * HOUR_S)
    pass_time(database, HOUR_S)
    copy = database.cluster.create_database()
    copy.run(subprocess.check_output([PROGRAMS / "pg_dump", database.uri], text=True))
    assert (
        copy.run("SELECT retention_plan(); SELECT count(job) FROM sweeps WHERE job = 'thin'")
        == "f\n0"
    )
    finish(copy)
    assert numbers(copy, "r") == numbers(database, "r") != []
    pass_time(copy, HOUR_S)
    finish(copy)
    assert run_ids(copy) == []


def test_a_deleted_run_leaves_no_row_and_only_the_contents_that_others_have(host, database):
    shared, own = b"shared" * 1000, b"its own" * 1000
    record_attached(host, "stays", [shared])
    record_attached(host, "goes", [shared, own])
    host.record({"run": "long", "tags": {"a": "b"}}, FAILED + HEALTHY * 4500)
    catch_up(host, database)
    for run in ("goes", "long"):
        database.run(f"SELECT change_run(key, 'delete', 'me', NULL) FROM runs WHERE id = '{run}'")
    finish(database)
    key = database.value("SELECT key FROM runs")
    tables = database.rows(
        "SELECT table_name FROM information_schema.columns"
        " WHERE table_schema = 'simhealth_data' AND column_name = 'run'"
    )
    others = (
        f"SELECT '{t['table_name']}' FROM {t['table_name']} WHERE run NOT IN (0, {key})"
        for t in tables
    )
    assert database.run(" UNION ".join(others)) == ""
    assert database.value("SELECT sum(length(bytes)) FROM pieces") == len(shared)

    record_attached(host, "again", [own])
    catch_up(host, database)
    assert database.value("SELECT sum(length(bytes)) FROM pieces") == len(shared) + len(own)


def test_what_is_left_of_deletes_is_bounded(host, database):
    catch_up(host, database)
    database.run(
        """
        BEGIN;
        INSERT INTO events (id, run, at_us, type)
        SELECT n, 0, 0, 4 FROM generate_series(1, 100001) n;
        UPDATE counters SET last_event = 100001;
        INSERT INTO deleted_runs VALUES ('forgotten', 1, 1);
        ALTER TABLE deleted_runs ALTER number RESTART 100000;
        INSERT INTO deleted_runs VALUES ('kept', 1, 1), ('kept', 2, 1);
        COMMIT"""
    )
    finish(database)
    assert database.rows("SELECT identity FROM deleted_runs") == [{"identity": "kept"}] * 2
    assert database.run("SELECT min(id), count(*) FROM events") == "2|100000"


@contextlib.contextmanager
def holding_locks(database, statements):
    """Runs them in a transaction that stays open."""
    command = [PROGRAMS / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", database.uri]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as psql:
        print(
            f"SET search_path = simhealth_data; BEGIN; {statements};\n\\echo held",
            file=psql.stdin,
            flush=True,
        )
        assert "held\n" in iter(psql.stdout.readline, "")
        yield


def test_a_step_that_never_ends_holds_up_no_host(host, database):
    with host.connect() as sender:
        sender.ask({"type": "open", "run": "r"})
        sender.send(*HEALTHY * 300)
        sender.ask({"type": "sync"})
        catch_up(host, database)
        step = """UPDATE retention SET keep_episodes = 10; UPDATE sweeps SET planned_us = 0;
            SELECT retention_plan(); SELECT retention_step() FROM generate_series(1, 5);
            SELECT 1 / (count(*) <= 10)::integer FROM episodes"""
        with holding_locks(database, step):
            sender.send(*HEALTHY * 300)
            sender.ask({"type": "sync"})
            catch_up(host, database)
            assert count(database, "episodes") == 600


def test_purging_gives_way_to_a_lock_and_costs_no_other_run_its_place(host, database):
    chance = random.Random(2)
    record_attached(host, "goes", [chance.randbytes(50_000) for _ in range(4)])
    host.record({"run": "stays"}, HEALTHY * 50)
    catch_up(host, database)
    host.stop()
    finish(database)
    database.run("SELECT change_run(key, 'delete', 'me', NULL) FROM runs WHERE id = 'goes'")
    with holding_locks(database, "SELECT FROM attachments FOR UPDATE"):
        assert database.value("SELECT has_worked FROM retention_step()") is False
    with holding_locks(database, "SELECT FROM contents FOR KEY SHARE"):
        finish(database, max_store=100_000)
        assert count(database, "contents") == 4
    finish(database)
    assert count(database, "contents") == 0 and len(numbers(database, "stays")) == 50


def test_one_daemon_leads_and_another_takes_over(host, database, tmp_path):
    with Host(tmp_path / "b", database.uri) as other:
        other.record({"run": "r"}, HEALTHY * 100)
        catch_up(other, database)
        host.kill()
        database.run("UPDATE retention SET keep_episodes = 10")
        logged(other, "retention removed")
        assert count(database, LEADERS) == 1
