"""Stores to damage, and what a damaged page should cost. CI tries a few, `./dev soak` a hundred."""

import collections
import contextlib
import json
import os
import random
import shutil
import sqlite3
import struct
import subprocess

import pytest

from support import binary
from support.cli import Cli
from support.daemon import SIMHEALTHD, Daemon, frame, wait_for
from support.ingest import CLOSE, SYNC, history, opening, press, wait_for_state

PAGE = 8192
# For the tables that have no column `run`: the keys of the runs that a row `t` belongs to.
OWNERS = {
    "runs": "SELECT t.key",
    "worlds": "SELECT t.key >> 20",
    "tallies": "SELECT t.key >> 20",
    "groups": "SELECT key FROM runs WHERE group_key = t.key",
    "contents": "SELECT run FROM attachments WHERE content = t.id",
    "pieces": "SELECT run FROM attachments WHERE content = t.content",
}


def connect(path):
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def sql(path, statement, *values):
    with connect(path) as db:
        return db.execute(statement, values).fetchall()


def zero_page(path, page):
    with open(path, "r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))


def healthz(daemon):
    status, _, body = daemon.request("/healthz")
    return status, json.loads(body)


@contextlib.contextmanager
def volume(folder, megabytes):
    """A real file system of that size."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "none", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill_disk(folder):
    """As another program would: it takes every block that is free."""
    with open(folder / "filler", "ab", buffering=0) as filler:
        for size in (1 << 20, 4096):
            with contextlib.suppress(OSError):
                while filler.write(bytes(size)):
                    pass
    assert shutil.disk_usage(folder).free == 0


def attachment(content, episode=0):
    head = struct.pack("<IQQQQ", 0, episode, len(content), len(content), 0)
    return binary.message(5, head + binary.sized("bytes") + content)


def send_binary(daemon, first, *pieces):
    """Gives the last reply to a `sync` after them."""
    with daemon.connect() as connection:
        with contextlib.suppress(ConnectionError):
            connection.send(binary.PREAMBLE, binary.encode(first), *pieces, binary.encode(SYNC))
        while True:
            (length,) = struct.unpack("<I", connection.replies.read(4))
            reply = json.loads(connection.replies.read(length)[1:])
            if reply["type"] != "opened":
                return reply


def episodes(chance, worlds, count, prefix="part"):
    """Short ones in random worlds, each with an outcome. One in ten fails."""
    for _ in range(count):
        world = chance.randrange(worlds)
        depth_m = chance.choices([0, 0.002, 0.2], [3, 6, 1])[0]
        pair = f"{prefix}-{chance.randrange(60)}-{'x' * 60}", "floor"
        yield frame(0, world=world)
        yield frame(0.01, (*pair, depth_m), world=world)
        yield frame(0.2, (*pair, depth_m), world=world)
        yield {"type": "note", "world": world, "values": {"return": chance.random()}}
        yield {"type": "reset", "world": world}


def fill_store(daemon, seed):
    """Runs with rows in every table, and free pages left by a deleted one. Gives their openings."""
    chance = random.Random(seed)
    openings = []
    for number in range(7):
        worlds = chance.choice([1, 8, 200])
        first = opening(f"run-{number}", worlds=worlds, name=f"name-{number % 3}", resume=True)
        first |= {"launch": f"launch-{number // 4}", "tags": {"seed": str(seed), "n": "n" * 200}}
        content = chance.randbytes(chance.choice([100, 9000, 40000]))
        assert send_binary(daemon, first, attachment(content))["type"] == "ack"
        with daemon.connect() as connection:
            assert connection.ask(first)["type"] == "opened"
            connection.send(*episodes(chance, worlds, chance.randrange(50, 300)))
            assert connection.ask(CLOSE if number % 2 else SYNC)["type"] in ("closed", "ack")
        openings.append(first)
    wait_for_state(daemon, "run-0", "disconnected")
    assert daemon.request("/v1/runs/run-0/close", "PUT")[0] == 200
    assert daemon.request("/v1/runs/run-2/pin?note=keep", "PUT")[0] == 200
    assert daemon.request("/v1/runs/run-3", "DELETE")[0] == 200
    wait_for(lambda: sql(daemon.db, "SELECT count(*) FROM runs") == [(6,)], "the purge")
    return openings[:3] + openings[4:]


def owners_sql(db, table):
    if table in OWNERS:
        return OWNERS[table]
    has_run = db.execute("SELECT 1 FROM pragma_table_info(?) WHERE name = 'run'", (table,))
    return "SELECT t.run" if has_run.fetchone() else "SELECT 0"


def rows_with_owners(db, table):
    """In the order of the table's own tree: each row, with the ids of its runs."""
    ids = f"SELECT json_group_array(id) FROM runs WHERE key IN ({owners_sql(db, table)})"
    order = "rowid"
    (text,) = db.execute("SELECT sql FROM sqlite_schema WHERE name = ?", (table,)).fetchone()
    if text.endswith("WITHOUT ROWID"):
        key = db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))
        order = ", ".join(f"t.{name}" for (name,) in key)
    rows = db.execute(f"SELECT ({ids}), * FROM {table} t ORDER BY {order}")
    return [(json.loads(owners), tuple(row)) for owners, *row in rows]


def tables(db):
    """Without the index of runs, which the daemon makes from the others."""
    rows = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
    return [name for (name,) in rows if not name.startswith("run_index")]


def contents(path):
    """Every row of every table, by the run that it belongs to, or None."""
    by_run = collections.defaultdict(lambda: collections.defaultdict(list))
    with connect(path) as db:
        for table in tables(db):
            for owners, row in rows_with_owners(db, table):
                for run in owners or [None]:
                    by_run[run][table].append(row)
    return by_run


def cells_in_order(pages, path, interior_has_rows):
    """For each row of a tree in turn, the pages that hold any of it."""
    page, kind, cells = pages[path]
    for cell in range(cells + 1):
        if kind == "internal":
            yield from cells_in_order(pages, f"{path}{cell:03x}/", interior_has_rows)
        if cell < cells and (kind == "leaf" or interior_has_rows):
            overflow = [
                each for at, (each, _, _) in pages.items() if at.startswith(f"{path}{cell:03x}+")
            ]
            yield [page, *overflow]


def page_map(path):
    """By SQLite's own account: what each page is, and the runs that have any of a row in it."""
    with connect(path) as db:
        (count,) = db.execute("PRAGMA page_count").fetchone()
        kinds = dict.fromkeys(range(1, count + 1), ("free", "leaf"))
        trees = collections.defaultdict(dict)
        for name, at, *page in db.execute("SELECT name, path, pageno, pagetype, ncell FROM dbstat"):
            trees[name][at] = page
            kinds[page[0]] = name, page[1]
        touched = collections.defaultdict(set)
        for table in tables(db):
            (text,) = db.execute(
                "SELECT sql FROM sqlite_schema WHERE name = ?", (table,)
            ).fetchone()
            cells = cells_in_order(trees[table], "/", text.endswith("WITHOUT ROWID"))
            for pages, (owners, _) in zip(cells, rows_with_owners(db, table), strict=True):
                for page in pages:
                    touched[page].update(owners)
    with open(path, "rb") as file:
        (trunk,) = struct.unpack_from(">I", file.read(36), 32)
    if trunk:
        kinds[trunk] = "free", "trunk"
    return kinds, touched


def check_repair(cli, damaged, before, kind, touched):
    """Verifies and repairs a store with one page zeroed. Gives the new store, and its losses."""
    is_harmless = kind == ("free", "leaf")
    original = damaged.read_bytes()
    assert cli.json("verify", damaged, status=0 if is_harmless else 1)["sound"] == is_harmless
    repaired = damaged.with_name("repaired.db")
    lost = cli.json("repair", damaged, repaired, "--force")["lost"]
    assert damaged.read_bytes() == original
    assert sql(repaired, "PRAGMA integrity_check") == [("ok",)]
    after = contents(repaired)
    assert set(after) == set(before), "a run is gone, or a deleted one is back"
    for run in set(before) - touched - {None}:
        for table in {*before[run], *after[run]}:
            assert after[run][table] == before[run][table], f"{run}'s {table}, for {kind}"
    for run in touched:
        kept_all = all(after[run][table] == before[run][table] for table in ("episodes", "worlds"))
        assert kept_all or run in {loss["run"] for loss in lost}, f"{run}'s loss is not listed"
    if not touched:
        assert all(loss["what"].startswith("perhaps") for loss in lost)
    return repaired, lost


def repair_random_bytes(cli, original, damaged, seed):
    """Half are in the headers of pages. With an odd seed the file is also cut short."""
    chance = random.Random(seed)
    data = bytearray(original.read_bytes())
    for _ in range(40):
        page = chance.randrange(1, len(data) // PAGE)
        data[page * PAGE + chance.randrange(chance.choice([20, PAGE]))] = chance.randrange(256)
    damaged.write_bytes(data[: len(data) // 2 + 5] if seed % 2 else data)
    cli("verify", damaged, status=1)
    cli("repair", damaged, "--force")


def check_that_it_serves(folder, store, runs):
    """The daemon answers for each run of a repaired store, and takes a new one."""
    folder.mkdir()
    shutil.copy(store, folder / "simhealth.db")
    with Daemon(folder) as daemon:
        for run in runs:
            history(daemon, run)
            for part in ("pairs", "trend", "outcomes"):
                daemon.get(f"/v1/runs/{run}/{part}")
        daemon.get("/v1/groups")
        daemon.record({"run": "afterwards"}, press(0, 12))
        assert healthz(daemon)[1]["status"] == "ok"


def start_on(damaged):
    """Whether the daemon starts on it. If not, it must say why, and what to do."""
    command = [SIMHEALTHD, "--db", damaged, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline()
        process.terminate()
    assert "listening" in line or ("corrupt" in line and "simhealth repair" in line), line
    return "listening" in line


def go_on_with_damage(daemon, page, openings, seed):
    """Zeroes the page under the running daemon, and has every run go on. Says what came of it."""
    with connect(daemon.db) as db:
        # A write from outside makes the daemon drop the pages that it has in memory.
        db.execute("UPDATE counters SET last_event = last_event + 1")
        wait_for(lambda: db.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0] == 0)
    zero_page(daemon.db, page)
    outcome = "all runs went on"
    for first in [*openings, opening("new", worlds=200)]:
        with daemon.connect() as connection:
            reply = connection.ask(first)
            if reply["type"] == "opened":
                connection.send(*episodes(random.Random(seed), first["worlds"], 100, "other"))
                reply = connection.ask(SYNC)
        if reply["type"] != "error":
            continue
        status, health = healthz(daemon)
        if reply["code"] == "store_unavailable":
            assert status == 503
            assert "simhealth " in health["error"]["message"], health
            return "the daemon stopped storing, and said why"
        assert reply["code"] == "run_damaged", reply
        assert (status, health["status"]) == (200, "damaged")
        assert {first["run"], None} & {each["run"] for each in health["damage"]}
        outcome = "some were set aside, and the rest went on"
    return outcome


def survive_a_zeroed_page(folder, seed):
    """Makes a store, and zeroes a random page of it. Gives that page's kind, and what happened."""
    folder.mkdir()
    with Daemon(folder) as daemon:
        openings = fill_store(daemon, seed)
    damaged = folder / "damaged.db"
    shutil.copy(daemon.db, damaged)
    before = contents(damaged)
    kinds, touched = page_map(damaged)
    page = random.Random(seed).choice(list(kinds))
    zero_page(damaged, page)
    cli = Cli(folder, os.environ)
    repaired, lost = check_repair(cli, damaged, before, kinds[page], touched[page])
    check_that_it_serves(folder / "after", repaired, set(before) - {None})
    started = start_on(damaged)
    daemon.start()
    try:
        outcome = go_on_with_damage(daemon, page, openings, seed)
    finally:
        daemon.kill()
    shutil.rmtree(folder)
    return kinds[page], started, outcome, bool(lost)
