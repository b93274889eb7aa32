"""First pages from a fleet of 10 million episodes, against one of a million.

Half of each fleet's episodes are in one run, and the rest in runs of 1,000. All are copies of rows
that a daemon has shipped. FLEET_EPISODES in the environment sets the larger size. Below eight
million, the smaller fleet's pages of groups are not full, so those ratios compare unequal work.
"""

import contextlib
import functools
import http.client
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Result, paired, process_cpu_s

from support.daemon import frame
from support.fleet_view import View
from support.postgres import Cluster
from support.shipping import Host
from support.trainer import FAILING_M, Trainer, typical

EPISODES = int(os.environ.get("FLEET_EPISODES", 10_000_000))
WORLDS, ROUNDS = 100, 10
# More than the originals take of either kind of id.
IDS = 4096
REQUESTS = 3
# Most of these match only the oldest runs or episodes, or none, so a scan would read everything.
RUN_FILTERS = [
    *("", "name=rare", "host=rare-host", "engine=antique", "tag=odd:1", "tag=task:lift&tag=seed:7"),
    *("flag=PEN_FAIL", "flag=DIVERGED", "flag=TUNNEL", "worst_status=UNKNOWN"),
    *("state=disconnected", "until={old}", "since=2999-01-01"),
    *("search=antiq", "search=mujoco", "words=nowhere+lift"),
]
EPISODE_FILTERS = [
    *("", "order=newest", "worst_status=INVALID&order=newest", "flag=PEN_WARN", "world=7"),
    *("flag=DIVERGED&order=newest", "flag=TUNNEL", "world=0&flag=DIVERGED&order=newest"),
    "world=7&worst_status=DEGRADED&order=newest",
]
PATHS = [
    *(f"/v1/{kind}?{query}" for kind in ("runs", "groups") for query in RUN_FILTERS),
    *(f"/v1/runs/long/episodes?{query}" for query in EPISODE_FILTERS),
    *(f"/v1/groups/sweep-0/{part}" for part in ("episodes?flag=PEN_FAIL", "pairs", "outcomes")),
    *(f"/v1/runs/long{part}" for part in ("", "/worlds", "/worlds/7?episode=9", "/trend")),
    *(f"/v1/events?{query}" for query in ("", "order=newest", "run=rare&order=newest", "run=long")),
    *("/v1/causes?name=sweep-0", "/v1/hosts", "/v1/tags"),
]
# These add up all runs, so they are asked for less often.
SUMS = ["/v1/causes", "/metrics"]


def ship_originals(folder, database):
    """A few `rare` runs, then `long` with one rare episode, and `pattern`."""
    with Host(folder / "rare-host", database.uri) as host:
        for number in range(20):
            opening = {"name": "rare", "engine": "antique", "tags": {"odd": number % 2}}
            host.record(opening, [frame(0, faults=[{"flag": "DIVERGED"}])] * (number % 2))
        with host.connect() as connection:
            connection.ask({"type": "open", "name": "rare"})
    random = np.random.default_rng(1)
    with Host(folder / "node", database.uri) as host:
        for run in ("long", "pattern"):
            with Trainer(
                host, run, WORLDS, engine="mujoco 4.2.0", tags={"task": "lift"}
            ) as trainer:
                trainer.episodes(FAILING_M * (np.arange(WORLDS) == 0))
                for _ in range(ROUNDS - 1):
                    trainer.episodes(*typical(random, WORLDS))


def copying(database, table, source, **changes):
    """SQL that copies the rows `t` of the source into their table, with some columns changed."""
    columns = database.run(
        f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
        " AND NOT attisdropped ORDER BY attnum"
    ).split()
    values = ", ".join(changes.get(column, f"t.{column}") for column in columns)
    return f"INSERT INTO {table} SELECT {values} FROM {source};"


def copy_runs(database, pattern, copies):
    """In groups of four, with a name for each forty and a `seed` each."""
    each = f"generate_series(1, {copies}) n"
    new, label = f"{pattern} + n", "'sweep-' || n / 40"
    changes = {
        **dict.fromkeys(("key", "local_key"), new),
        **dict.fromkeys(("id", "local_id"), "md5(n::text)"),
        "group_key": f"{pattern} + (n - 1) / 4 * 4 + 1",
        "name": label,
        "opened_us": "t.opened_us + n",
    }
    script = [
        f"BEGIN; INSERT INTO groups (key, id, name) SELECT {new}, left(md5(n::text), 16), {label}",
        f"FROM {each} WHERE n % 4 = 1; INSERT INTO tags SELECT {new}, 'seed', n FROM {each};",
        copying(database, "runs", f"{each}, runs t WHERE t.key = {pattern}", **changes),
    ]
    for table in ("tags", "parts", "pairs", "causes", "trends", "series", "worlds", "samples"):
        source = f"{each}, {table} t WHERE t.run = {pattern}"
        script.append(copying(database, table, source, run=new))
    database.run("\n".join([*script, "COMMIT"]))


def copy_history(database, pattern, long, copies):
    """Gives each copy its episodes and events, and `long` as many again. Indexes are made after."""
    indexes = database.rows(
        "SELECT indexname, replace(indexdef, ' ONLY ', ' ') AS indexdef FROM pg_indexes"
        " WHERE tablename IN ('episodes', 'events') AND indexname !~ 'pkey'"
    )
    database.run("".join(f"DROP INDEX {index['indexname']};" for index in indexes))
    inserts = []
    for table in ("episodes", "events"):
        database.run(
            "SELECT format('ALTER TABLE %s SET UNLOGGED', relid)"
            f" FROM pg_partition_tree('{table}') WHERE isleaf \\gexec"
        )
        # Naming n keeps each copy's rows together, as they would have arrived.
        own = f"SELECT * FROM {table} WHERE run = {pattern} AND world >= 0 * n ORDER BY id"
        source = f"generate_series(1, {copies}) n, LATERAL ({own}) t"
        later = {"id": f"t.id + (2 * n + 1) * {IDS}", "episode": f"t.episode + n * {ROUNDS}"}
        inserts += [
            copying(database, table, source, run=f"{pattern} + n", id=f"t.id + 2 * n * {IDS}"),
            copying(database, table, source, run=str(long), **later),
        ]
    with ThreadPoolExecutor(len(inserts)) as pool:
        list(pool.map(database.run, inserts))
        list(pool.map(database.run, [index["indexdef"] for index in indexes]))


def multiply(database, episodes):
    long, pattern = (
        database.value(f"SELECT key FROM runs WHERE id = '{run}'") for run in ("long", "pattern")
    )
    copies = episodes // 2 // (WORLDS * ROUNDS)
    copy_runs(database, pattern, copies)
    copy_history(database, pattern, long, copies)
    last_id = (2 * copies + 2) * IDS
    database.run(
        "UPDATE episodes SET seen_flags = (SELECT max(seen_flags) FROM runs WHERE name = 'rare')"
        f" WHERE (run, world, episode) = ({long}, 0, 0);"
        f"UPDATE runs SET episode_counts = ARRAY(SELECT unnest(episode_counts) * {copies + 1})"
        f" WHERE key = {long};"
        f"UPDATE counters SET last_episode = {last_id}, last_event = {last_id}; VACUUM ANALYZE"
    )


def fill(folder, cluster, episodes):
    folder.mkdir()
    database = cluster.create_database()
    ship_originals(folder, database)
    multiply(database, episodes)
    return database


class Timer:
    """The CPU time of a request: the view's, and that of its connections to PostgreSQL."""

    def __init__(self, stack, folder, database):
        self.database = database
        # A role that may only read runs no retention beside the requests.
        self.view = stack.enter_context(View(folder, self.database.as_role("onlooker").uri))
        # Only one, since another's thread would end, and take its CPU time with it.
        self.connection = http.client.HTTPConnection(self.view.http)
        stack.callback(self.connection.close)
        self.old = json.loads(self.get("/v1/runs/long"))["opened_at"]
        self.get("/metrics")  # It has a connection to PostgreSQL of its own.
        backends = f"SELECT pid FROM pg_stat_activity WHERE datname = '{self.database.name}'"
        rows = database.cluster.admin.rows(f"{backends} AND application_name = 'simhealthd view'")
        self.pids = [self.view.process.pid, *(row["pid"] for row in rows)]

    def get(self, path):
        self.connection.request("GET", path)
        response = self.connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body

    def __call__(self, path, requests=REQUESTS):
        before_s = sum(map(process_cpu_s, self.pids))
        for _ in range(requests):
            self.get(path.format(old=self.old))
        return (sum(map(process_cpu_s, self.pids)) - before_s) / requests


def compare(timers):
    for path in [*PATHS, *SUMS]:
        requests = 1 if path in SUMS else REQUESTS
        ratio, large_s, small_s = paired(*(functools.partial(t, path, requests) for t in timers))
        detail = f"{large_s * 1e3:.2f} ms against {small_s * 1e3:.2f} ms of CPU, with PostgreSQL's"
        yield Result(path, ratio, at_most=None if path == "/metrics" else 2, detail=detail)


def measure(scratch: Path):
    settings = {"wal_level": "minimal", "max_wal_senders": 0, "full_page_writes": "off"}
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(
            Cluster(**settings, maintenance_work_mem="1GB", autovacuum="off")
        )
        cluster.admin.run("CREATE ROLE onlooker LOGIN IN ROLE pg_read_all_data")
        sizes = (EPISODES, EPISODES // 10)
        databases = [fill(scratch / str(size), cluster, size) for size in sizes]
        yield from compare([Timer(stack, scratch, database) for database in databases])
