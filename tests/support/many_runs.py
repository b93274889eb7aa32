"""A store with very many runs, made by copying a few that a real daemon wrote."""

import contextlib
import sqlite3

from support.daemon import Daemon, frame

DAY_US = 86_400_000_000


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(script)


def store_many_runs(folder, count):
    """The oldest runs are `rare` ones that failed or were left open, and then come `count` others.

    Those are closed and healthy, in groups of four, with a name for each hundred and a `seed` each.
    """
    with Daemon(folder) as daemon:
        for number in range(20):
            opening = {"name": "rare", "engine": "antique", "tags": {"odd": str(number % 2)}}
            daemon.record(opening, [frame(i / 10, ("a", "b", 0.015)) for i in range(3)])
        with daemon.connect() as connection:
            connection.ask({"type": "open", "name": "rare"})
        daemon.record({"run": "pattern", "tags": {"task": "lift"}}, [frame(0)])
    sql(
        daemon.db,
        f"""
        BEGIN;
        CREATE TEMP TABLE pattern AS SELECT * FROM runs WHERE id = 'pattern';
        CREATE TEMP TABLE copies AS WITH RECURSIVE each(n) AS
            (SELECT 0 UNION ALL SELECT n + 1 FROM each WHERE n + 1 < {count})
            SELECT key + 1 + n new, key + 1 + n / 4 * 4 first, n, 'sweep-' || (n / 100) label
            FROM each, pattern;
        INSERT INTO groups (key, name) SELECT new, label FROM copies WHERE new = first;
        INSERT INTO runs (key, id, name, engine, worlds, dt_s, opened_us, policy, group_key)
            SELECT new, lower(hex(randomblob(8))), label, 'mujoco 4.2.0', worlds, dt_s,
                opened_us + {DAY_US} + n, policy, first FROM copies, pattern;
        INSERT INTO tags SELECT new, 'task', 'lift' FROM copies;
        INSERT INTO tags SELECT new, 'seed', n FROM copies;
        INSERT INTO tallies SELECT new << 20, tallies FROM copies, tallies t, pattern p
            WHERE t.key = p.key << 20;
        CREATE TEMP TABLE totals AS
            SELECT new, progress.* FROM copies, progress, pattern WHERE run = key;
        UPDATE totals SET run = new;
        ALTER TABLE totals DROP new;
        INSERT INTO progress SELECT * FROM totals;
        COMMIT;
        """,
    )
