"""The documented roles and views, and the Grafana dashboard, on a fleet that the docs set up."""

import json
import re
import subprocess
from datetime import datetime

import pytest

from support.daemon import ROOT, frame, wait_for
from support.experiment import episode
from support.fleet_view import View, catch_up
from support.history import logged
from support.postgres import PROGRAMS, Cluster, Database
from support.shipping import Host

SQL_PAGE = (ROOT / "docs/operating/fleet-sql.md").read_text()
GRAFANA = json.loads((ROOT / "deploy/grafana/simhealth-fleet.json").read_text())
# These may be added to at their ends, and never changed.
COLUMNS = {
    "runs": "id host name group_id owner engine tags state status worst_status seen_flags worlds "
    "dt_s frames contacts episodes flagged_episodes failed_episodes kept_episodes opened_at "
    "active_at closed_at pinned",
    "episodes": "id run host run_name world episode ended_at ended_by worst_status seen_flags "
    "peak_penetration_m failure_flag failure_a failure_b",
    "causes": "run host run_name flag a b is_overflow episodes failed_episodes depth_m "
    "first_seen_at last_seen_at",
    "trends": "run host run_name ended_at episodes flagged_episodes failed_episodes",
    "hosts": "name version state heard_at lag_s lost_runs lost_episodes lost_events conflict",
}


def sql_blocks(page):
    return re.findall(r"```sql\n(.*?)```", page, re.S)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The reading role's database and view. Two hosts ship, under differing roles."""
    folder = tmp_path_factory.mktemp("fleet")
    cluster = Cluster()
    cluster.start()
    try:
        cluster.admin.run(sql_blocks((ROOT / "docs/fleet.md").read_text())[0])
        cluster.admin.run("CREATE ROLE second LOGIN IN ROLE simhealth; CREATE ROLE grafana LOGIN")
        reader = Database(cluster, "simhealth", "simhealth_reader")
        with Host(folder / "a", reader.as_role("simhealth_host").uri) as a:
            a.wait_until_shipped()
            with Host(folder / "b", reader.as_role("second").uri) as b, b.connect() as sender:
                opening = {"run": "r", "name": "train", "launch": "x", "tags": {"seed": "1"}}
                diverged = [frame(0, faults=[{"flag": "BAD_CONTROL"}, {"flag": "DIVERGED"}])]
                a.record(opening, episode() + episode(0.002) + episode(0.015) + diverged)
                sender.ask({"type": "open", **opening, "engine": "it's <b>", "dt_s": 0.05})
                sender.send(*episode(0.02), frame(0), frame(0.05), frame(0))
                sender.ask({"type": "sync"})
                sender.close()
                wait_for(lambda: b.get("/v1/runs/r")["state"] == "disconnected")
                a.request("/v1/runs/r/pin", "PUT")
                catch_up(a, reader)
                catch_up(b, reader)
                wait_for(lambda: reader.rows("SELECT FROM flag_names WHERE name = 'BAD_CONTROL'"))
                reader.as_role("second").run(
                    "GRANT USAGE ON SCHEMA simhealth TO grafana;"
                    "GRANT SELECT ON ALL TABLES IN SCHEMA simhealth TO grafana"
                )
                with View(folder, reader.uri, "--max-age", "1d") as view:
                    yield reader, view
    finally:
        cluster.__exit__()


def assert_agrees(row, answer, **renamed):
    """Every column has the value of its member in the API's answer, or else the one given."""
    expected = answer | renamed
    for column, value in row.items():
        if column.endswith("_at") and value:
            assert datetime.fromisoformat(value) == datetime.fromisoformat(expected[column])
        else:
            assert value == expected[column], column


def test_the_columns_are_those_that_were_promised_and_documented(fleet):
    for name, promised in COLUMNS.items():
        found = fleet[0].rows(
            "SELECT attname, replace(format_type(atttypid, NULL), 'timestamp with time zone',"
            " 'timestamptz') AS type FROM pg_attribute"
            f" WHERE attrelid = 'simhealth.{name}'::regclass ORDER BY attnum"
        )
        assert [column["attname"] for column in found] == promised.split()
        section = SQL_PAGE.split(f"## {name}\n")[1].split("\n## ")[0]
        documented = [
            {"attname": column, "type": kind}
            for columns, kind in re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.M)
            for column in re.findall(r"`(\w+)`", columns)
        ]
        assert found == documented


def test_the_rows_are_those_of_the_http_api(fleet):
    reader, view = fleet
    runs = reader.rows("SELECT * FROM simhealth.runs ORDER BY host")
    assert [(run["id"], run["pinned"]) for run in runs] == [("r", True), ("r@b", False)]
    for run in runs:
        path = f"/v1/runs/{run['id']}"
        of_run = {"run": run["id"], "host": run["host"], "run_name": "train"}

        def rows(name, order, run=run):
            return reader.rows(
                f"SELECT * FROM simhealth.{name} WHERE run = '{run['id']}' ORDER BY {order}"
            )

        answer, episodes = view.get(path), view.get(f"{path}/episodes")["episodes"]
        counts = answer["episode_counts"]
        assert_agrees(
            run,
            answer,
            group_id=answer["group"],
            flagged_episodes=counts["DEGRADED"] + counts["INVALID"],
            failed_episodes=counts["INVALID"],
            kept_episodes=len(episodes),
        )
        episodes.sort(key=lambda each: each["id"])
        for row, each in zip(rows("episodes", "id"), episodes, strict=True):
            failure = {f"failure_{k}": (each["failure"] or {}).get(k) for k in ("flag", "a", "b")}
            assert_agrees(row, each, **of_run, **failure)
        causes = sorted(view.get(f"/v1/causes?run={run['id']}")["causes"], key=lambda c: c["flag"])
        for row, each in zip(rows("causes", "flag"), causes, strict=True):
            assert_agrees(row, each, **of_run, is_overflow=False)
        buckets = view.get(f"{path}/trend")["buckets"]
        totals = rows("trends", "ended_at")
        ends = [[datetime.fromisoformat(x["ended_at"]) for x in each] for each in (totals, buckets)]
        assert ends[0] == ends[1]
        for column in ("episodes", "flagged_episodes", "failed_episodes"):
            assert sum(row[column] for row in totals) == run[column]
    hosts = reader.rows("SELECT name, version, state, conflict FROM simhealth.hosts ORDER BY 1")
    for row, each in zip(hosts, view.get("/v1/hosts")["hosts"], strict=True):
        assert_agrees(row, each)


def test_the_reading_role_changes_nothing_and_reads_tables_that_come_later(fleet):
    reader, view = fleet
    assert view.request("/v1/runs/r@b/pin", "PUT")[0] == 403
    logged(view, "limits are unchanged, because this view may only read")
    assert reader.value("SELECT max_age_s FROM retention") == 0
    refused = subprocess.run(
        [PROGRAMS / "psql", "-X", reader.uri, "-c", "SELECT simhealth_data.retention_step()"],
        capture_output=True,
        text=True,
    )
    assert "permission denied" in refused.stderr
    owners = "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname = 'simhealth_data'"
    assert reader.run(owners) == "simhealth"
    reader.as_role("second").run("SET ROLE simhealth; CREATE TABLE later AS SELECT 1")
    assert reader.run("TABLE later") == "1"


def test_the_examples_in_the_docs_give_rows(fleet):
    assert all(fleet[0].run(example) for example in sql_blocks(SQL_PAGE))


def expand(sql):
    """As Grafana's PostgreSQL data source does, for the last day and both hosts."""
    start, end = "(now() - interval '1 day')", "(now() + interval '1 hour')"
    sql = re.sub(r"\$__timeFilter\((\w+)\)", rf"\1 BETWEEN {start} AND {end}", sql)
    sql = re.sub(
        r"\$__timeGroupAlias\((\w+), \$__interval\)",
        r'floor(extract(epoch from \1)/60)*60 AS "time"',
        sql,
    )
    sql = sql.replace("$__timeFrom()", start).replace("$__timeTo()", end)
    return sql.replace("${host:sqlstring}", "'a','b'")


def test_each_grafana_panel_has_rows_for_a_role_that_reads_only_the_views(fleet):
    grafana = fleet[0].as_role("grafana")
    assert grafana.run(GRAFANA["templating"]["list"][1]["query"]) == "a\nb"
    shown = {}
    for panel in GRAFANA["panels"]:
        (target,) = panel["targets"]
        rows = shown[panel["title"]] = grafana.rows(expand(target["rawSql"]))
        assert rows, panel["title"]
        assert (target["format"] == "time_series") == ("time" in rows[0])
    assert shown["Hosts shipping"] == shown["Runs with failures"] == [{"count": 2}]
    assert sum(row["failed"] for row in shown["Failed episodes by run name"]) == 3
    assert len(shown["Latest kept failures"]) == 3
    worst = shown["Causes"][0]
    assert (worst["flag"], worst["failed"], worst["hosts"]) == ("PEN_FAIL", 2, 2)
