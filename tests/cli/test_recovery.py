"""verify, repair, compact, and what a backup holds."""

import gzip
import os
import random
import re
import shutil

import pytest

from support.cli import Cli
from support.daemon import ROOT, Daemon
from support.damage import (
    PAGE,
    attachment,
    check_repair,
    check_that_it_serves,
    contents,
    episodes,
    fill_store,
    healthz,
    page_map,
    repair_random_bytes,
    send_binary,
    sql,
    survive_a_zeroed_page,
    zero_page,
)
from support.ingest import opening, press
from support.many_runs import store_many_runs


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("original")) as daemon:
        fill_store(daemon, seed=1)
    return daemon.db


@pytest.fixture
def store(original, tmp_path):
    (tmp_path / "a b?#%41").mkdir()
    return shutil.copy(original, tmp_path / "a b?#%41/store.db")


@pytest.fixture
def old_store(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((ROOT / "tests/api/samples/0.1.0/store.db.gz").read_bytes()))
    return path


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_sound_store_is_verified_untouched_and_repaired_to_the_same_rows(alone, store):
    before = files(store.parent)
    assert "is sound: 6 runs" in alone("verify", store).stdout
    assert files(store.parent) == before
    assert "Nothing was lost" in alone("repair", store).stdout
    assert contents(f"{store}.repaired") == contents(store)
    assert "--force" in alone.error("repair", store)
    assert "the store itself" in alone.error("repair", store, "--out", store, "--force")


@pytest.mark.asan
def test_each_kind_of_page_costs_only_the_runs_that_it_touches(alone, original, store):
    """One page for each way of making up for a loss. The soak takes every page."""
    before = contents(original)
    kinds, touched = page_map(original)
    last_of_each = {kind: page for page, kind in kinds.items()}
    rebuilt = ["runs", "progress", "tallies", "worlds", "groups"]
    leaves = [*rebuilt, "episodes", "marks", "parts", "counters", "sqlite_autoindex_runs_1"]
    chosen = [(name, "leaf") for name in leaves]
    chosen += [("episodes", "internal"), ("pieces", "overflow"), ("free", "trunk")]
    for page in (1, *(last_of_each[kind] for kind in chosen)):
        shutil.copy(original, store)
        zero_page(store, page)
        repaired, _ = check_repair(alone, store, before, kinds[page], touched[page])
        if kinds[page][0] in rebuilt:
            check_that_it_serves(store.parent / str(page), repaired, set(before) - {None})


def test_a_zeroed_page_under_the_daemon(tmp_path):
    survive_a_zeroed_page(tmp_path / "store", seed=0)


@pytest.mark.parametrize("table", ["episodes", "events"])
def test_a_row_that_is_missing_from_a_sound_page_is_found(alone, store, table):
    sql(store, f"DELETE FROM {table} WHERE id = (SELECT min(id) FROM {table} WHERE run = 2)")
    problems = alone.json("verify", store, status=1)["problems"]
    assert problems == [{"run": "run-1", "what": f"its {table} do not match their index"}]


def test_a_blob_that_does_not_decode_is_found_in_every_table(alone, original, store):
    blobs = sql(
        original,
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND c.type = 'BLOB' AND t.name NOT LIKE 'run_index%'",
    )
    for table, column in [*blobs, ("runs", "policy")]:
        shutil.copy(original, store)
        first = f"rowid = (SELECT min(rowid) FROM {table})"
        sql(store, f"UPDATE {table} SET {column} = x'81' WHERE {first}")
        problems = alone.json("verify", store, status=1)["problems"]
        assert f"1 row of `{table}` cannot be decoded" in [each["what"] for each in problems]
        lost = alone.json("repair", store, "--force")["lost"]
        assert {each["run"] for each in lost} == {"run-0"}, table


@pytest.mark.asan
def test_random_bytes_and_a_file_cut_short_are_repaired(alone, original, store):
    for seed in range(4):
        repair_random_bytes(alone, original, store, seed)


@pytest.mark.parametrize(
    ("harm", "worlds"),
    [("DELETE FROM runs", 200), ("UPDATE runs SET worlds = 3", 64)],
)
def test_a_run_whose_last_worlds_never_reported_is_repaired(cli, daemon, tmp_path, harm, worlds):
    daemon.record({"run": "r", "worlds": 200}, press(0, 12))
    daemon.stop()
    sql(daemon.db, harm)
    assert cli.json("repair", daemon.db, "new.db")["episodes"] == 1
    assert sql(tmp_path / "new.db", "SELECT worlds FROM runs") == [(worlds,)]


def test_a_store_of_the_first_release(alone, old_store):
    before = old_store.read_bytes()
    sound = alone.json("verify", old_store)
    assert sound["runs"] > 0
    assert old_store.read_bytes() == before
    assert alone.json("compact", old_store, "small.db")["episodes"] == sound["episodes"]
    assert sql(old_store.with_name("small.db"), "PRAGMA user_version") == [(1,)]
    zero_page(old_store, 1)
    assert "header" in alone("verify", old_store, status=1).stdout
    repaired = alone.json("repair", old_store, "new.db")
    assert repaired["lost"] == []
    assert (repaired["runs"], repaired["episodes"]) == (sound["runs"], sound["episodes"])


def test_a_store_in_use_and_the_log_that_a_kill_leaves(cli, daemon, tmp_path):
    daemon.record({"run": "only-in-the-log"}, press(0, 12))
    assert cli.json("verify", daemon.db)["runs"] == 1
    assert "stop simhealthd" in cli.error("repair", daemon.db)
    assert "stop simhealthd" in cli.error("compact", daemon.db)
    daemon.kill()
    (tmp_path / "simhealth.db-shm").unlink()
    before = files(tmp_path)
    assert cli.json("verify", daemon.db)["runs"] == 1
    assert files(tmp_path) == before
    assert cli.json("repair", daemon.db)["runs"] == 1
    assert cli.json("compact", daemon.db)["runs"] == 1
    assert not (tmp_path / "simhealth.db-wal").exists()
    assert daemon.start().get("/v1/runs/only-in-the-log")["frames"] == 12


@pytest.mark.parametrize("making", ["backup", "repair"])
def test_a_log_left_beside_a_new_file_is_not_laid_over_it(cli, daemon, tmp_path, making):
    daemon.record({"run": "saved"}, episodes(random.Random(1), 1, 100))
    if making == "backup":
        cli("backup", "new.db")
    daemon.kill()
    if making == "repair":
        cli("repair", daemon.db, "new.db")
    before = (tmp_path / "new.db").read_bytes()
    (tmp_path / "new.db").rename(daemon.db)
    with pytest.raises(AssertionError, match="db-wal was left by another file"):
        daemon.start()
    for command in ("verify", "repair", "compact"):
        assert "simhealth.db-wal was left by another file" in cli.error(command, daemon.db)
    assert daemon.db.read_bytes() == before
    (tmp_path / "simhealth.db-wal").unlink()
    assert daemon.start().get("/v1/runs/saved")["episodes"] == 100


def test_what_is_no_store_is_refused(alone, store, tmp_path):
    (tmp_path / "notes").write_text("notes\n" * 9000)
    (tmp_path / "empty").touch()
    sql(tmp_path / "other.db", "CREATE TABLE runs (x)")
    sql(store, "PRAGMA user_version = 999")
    causes = {"notes": "not a simhealth store", "empty": "not a simhealth store", store: "newer"}
    causes |= {"other.db": "another program's", "missing": "No such file", ".": "regular file"}
    for command in ("verify", "repair", "compact"):
        for path, cause in causes.items():
            assert cause in alone.error(command, path)
    assert not [name for name in os.listdir(store.parent) if name != store.name]


def test_compact_gives_space_back_and_keeps_every_row(alone, store):
    before = contents(store)
    store.chmod(0o640)
    used = sql(
        store, "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
    )
    answer = alone.json("compact", store)
    assert (
        store.stat().st_size
        == answer["size_bytes"]
        <= used[0][0] * PAGE
        < answer["size_before_bytes"]
    )
    assert store.stat().st_mode & 0o777 == 0o640
    assert contents(store) == before


def test_compact_leaves_a_damaged_store_alone(alone, store):
    sql(store, "UPDATE tallies SET tallies = x'01'")
    before = files(store.parent)
    assert "simhealth repair" in alone.error("compact", store, status=1)
    assert files(store.parent) == before


def test_no_copy_holds_anything_of_a_deleted_run(cli, daemon, tmp_path):
    daemon.record({"run": "kept"}, episodes(random.Random(1), 1, 50))
    first = opening("gone", resume=True, tags={"secret": "secret"})
    send_binary(daemon, first, attachment(b"secret" * 100_000))
    daemon.record(first, episodes(random.Random(2), 1, 3000, prefix="secret"))
    daemon.stop()
    # As it is between a delete and the purge of its rows.
    sql(daemon.db, "UPDATE runs SET id = NULL, group_key = NULL WHERE id = 'gone'")
    sql(daemon.db, "DELETE FROM progress WHERE run = 2")
    sql(daemon.db, "DELETE FROM tags")
    cli("compact", daemon.db, "compacted.db")
    cli("repair", daemon.db, "repaired.db")
    daemon.start()
    cli("backup", "backup.db")
    for name in ("compacted.db", "repaired.db", "backup.db"):
        assert b"secret" not in (tmp_path / name).read_bytes()
        assert sql(tmp_path / name, "SELECT count(*) FROM episodes") == [(50,)]
    assert sql(tmp_path / "backup.db", "PRAGMA freelist_count") == [(0,)]
    assert not list(tmp_path.glob("*unfinished*"))


@pytest.mark.parametrize("harm", ["page", "blob"])
def test_a_backup_of_a_damaged_store_fails(original, tmp_path, harm):
    kinds, _ = page_map(original)
    shutil.copy(original, tmp_path / "simhealth.db")
    with Daemon(tmp_path) as daemon:
        if harm == "page":
            zero_page(daemon.db, min(p for p, kind in kinds.items() if kind == ("events", "leaf")))
        sql(daemon.db, "UPDATE counters SET last_event = last_event + 1")
        if harm == "blob":
            sql(daemon.db, "UPDATE episodes SET state = x'01' WHERE id = 1")
        assert "simhealth repair" in Cli(tmp_path, daemon.env).error(
            "backup", "backup.db", status=3
        )
        assert not list(tmp_path.glob("*backup*"))
        (damage,) = healthz(daemon)[1]["damage"]
        assert damage["run"] == {"page": None, "blob": "run-0"}[harm]


def test_a_long_repair_shows_its_steps_on_a_terminal(alone, tmp_path):
    store_many_runs(tmp_path, 4000)
    (store,) = tmp_path.glob("*.db")
    shown = alone.on_terminal("repair", store)
    assert re.search(r"Step \d of 4, [a-z ]+: \d+ s so far", shown)
    assert f"\x1b[KWrote {store}.repaired" in shown, "the result replaces the line"
