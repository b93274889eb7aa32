"""Looking at what a running daemon has kept."""

import contextlib
import sqlite3

from support.daemon import wait_for


def sql(daemon, statement):
    with contextlib.closing(sqlite3.connect(daemon.db)) as database, database:
        return database.execute(statement).fetchall()


def count(daemon, rows):
    return sql(daemon, f"SELECT count(*) FROM {rows}")[0][0]


def run_ids(daemon):
    return [id for (id,) in sql(daemon, "SELECT id FROM runs WHERE id NOT NULL ORDER BY key")]


def kept(daemon, run, failed=None):
    """The world and number of each episode that has a row, oldest first."""
    status = {None: "1", True: "status = 3", False: "status != 3"}[failed]
    of_run = f"run = (SELECT key FROM runs WHERE id = '{run}')"
    return sql(daemon, f"SELECT world, episode FROM episodes WHERE {of_run} AND {status}")


def settle(daemon):
    """Waits until nothing is being thinned, and checks that rows, indexes and counts agree."""
    busy = (
        "(SELECT 1 FROM samples WHERE due AND run NOT IN (SELECT run FROM pins)"
        " UNION SELECT 1 FROM runs WHERE id IS NULL"
        " UNION SELECT 1 FROM contents WHERE hash IS NULL)"
    )

    def read():
        with contextlib.closing(sqlite3.connect(daemon.db)) as database:
            database.create_function("ones", 1, lambda bits: (bits % 2**64).bit_count())
            return database.execute(
                "SELECT (SELECT count(*) FROM episodes), (SELECT count(*) FROM episodes_by_world),"
                " (SELECT total(kept) FROM samples),"
                " (SELECT total(ones(bits)) FROM marks WHERE kind = 1),"
                " (SELECT count(*) FROM events WHERE run),"
                " (SELECT total(ones(bits)) FROM marks WHERE kind = 0)"
                f" WHERE NOT EXISTS {busy}"
            ).fetchone()

    *episodes, events, marked_events = wait_for(read, "retention to finish")
    assert len(set(episodes)) == 1, episodes
    assert events == marked_events


def logged(daemon, text):
    """The first line of the log that has this text, once there is one."""

    def find():
        return next((line for line in daemon.log.read_text().splitlines() if text in line), None)

    return wait_for(find, f"the log to say {text!r}")
