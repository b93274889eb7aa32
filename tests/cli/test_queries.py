"""runs, show, events, export, delete and backup."""

import csv
import http.server
import io
import json
import math
import re
import signal
import threading

import pytest

from support.daemon import PATIENCE_S, Daemon, frame

HOSTILE = "\x1b]0;x\x07\x1b[2J\r\x9b2J\x7f"


def pressed(a="link", b="table", world=0):
    """An episode that fails by dwell at 0.1 s."""
    return [frame(0.05 * i, (a, b, 0.015), world=world) for i in range(3)]


def test_runs_filters_and_pages(cli, daemon):
    assert cli("runs").stdout == "No runs found.\n"
    daemon.record({"run": "a", "name": "x", "tags": {"k": "1 & 2"}}, pressed())
    daemon.record({"run": "b", "name": "x"}, [frame(0)])
    daemon.record({"run": "c"}, [])

    def ids(*words):
        return [run["id"] for run in cli.json("runs", *words)["runs"]]

    assert cli.json("runs")["runs"] == daemon.get("/v1/runs")["runs"]
    assert ids("--name", "x") == ["b", "a"]
    assert ids("--flag", "PEN_FAIL") == ids("--tag", "k=1 & 2") == ["a"]
    assert ids("--worst-status", "OK", "--state", "closed", "--since", "2020-01-01") == ["b"]
    assert ids("--limit", 2) == ["c", "b"]
    assert "--all" in cli("runs", "--limit", 2).stderr
    assert cli("runs", "--limit", 3).stderr == ""
    assert "PEN_FAILED" in cli.error("runs", "--flag", "PEN_FAILED")
    assert cli("--json", "--url", daemon.url + "/", "runs").stdout == cli("runs", "--json").stdout


def test_columns_line_up_with_wide_and_combining_characters(cli, daemon):
    for name in "板板板", "abcdef", "e\u0301bcdef":
        daemon.record({"name": name}, [])
    rows = cli("runs", env={"LC_ALL": "C"}).stdout.replace("板", "..").replace("\u0301", "")
    header, *rows = rows.splitlines()
    assert [row.index("closed") for row in rows] == [header.index("STATE")] * 3


@pytest.mark.asan
def test_users_text_cannot_drive_the_terminal(cli, daemon):
    daemon.record({"run": "r", "name": HOSTILE, "tags": {HOSTILE: HOSTILE}}, pressed(HOSTILE))
    compare = "compare --metric penetration_m --rows name --format "
    for words in (
        *("runs", "show r", "show r --world 0", "show r --json", "export r", "export r --json"),
        *(compare + form for form in ("table", "markdown", "csv")),
    ):
        shown = cli.on_terminal(*words.split(), env={"NO_COLOR": "1"})
        assert "2J" in shown
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", shown), words
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", cli(*words.split()).stdout), words
    assert "\x1b" not in cli.error("show", HOSTILE + "?")
    assert cli.json("show", HOSTILE)["name"] == HOSTILE


def test_colour_and_wrapping_are_for_terminals_only(cli, daemon):
    daemon.record({"run": "r"}, pressed())
    assert "\x1b[1;31mINVALID\x1b[0m" in cli.on_terminal("runs")
    assert "\x1b" not in cli.on_terminal("runs", env={"TERM": "dumb"})
    assert "\x1b" not in cli("runs", env={"TERM": "xterm"}).stdout
    problem = daemon.get("/v1/runs/r/worlds/0")["problem"]
    narrow = cli.on_terminal("show", "r", columns=40)
    assert problem in cli("show", "r").stdout
    assert problem not in narrow
    assert problem in " ".join(narrow.split())
    header, *rows = cli.on_terminal("runs", columns=84, env={"NO_COLOR": "1"}).splitlines()
    assert [row[header.index("SEEN") :] for row in rows] == ["PEN_FAIL PEN_WARN", "START_PEN"]


@pytest.mark.asan
def test_show_finds_a_failure_that_a_reset_has_cleared(cli, daemon):
    messages = [*pressed(world=1), {"type": "reset", "world": 1}, frame(0, world=1), frame(0)]
    daemon.record({"run": "r", "name": "a/b c?", "worlds": 3}, messages)
    episode = daemon.get("/v1/runs/r/worlds/1?episode=0")

    text = cli("show", "a/b c?").stdout
    assert "closed, OK, at worst INVALID" in text
    assert "3 worlds: 2 OK, 1 UNKNOWN" in text
    assert "3 ended episodes: 1 INVALID, 2 OK" in text
    assert episode["problem"] in text

    assert cli.json("show", "r", "--world", 1, "--episode", 0) == episode
    detail = cli("show", "r", "--world", 1, "--episode", 0).stdout
    assert re.search(r"deepest contacts \(1 of 1\):\n.*\n +link / table +15\.000", detail)
    assert "with no frame yet" in cli("show", "r", "--world", 2).stdout
    whole = cli.json("show", "r")
    assert (whole["id"], whole["worlds"]) == ("r", daemon.get("/v1/runs/r/worlds")["worlds"])
    assert "absent" in cli.error("show", "absent")
    assert "3" in cli.error("show", "r", "--world", 3)


def test_show_finds_the_one_failure_in_a_huge_run(cli, daemon):
    daemon.record({"run": "r", "worlds": 1_000_000}, pressed(world=999_999))
    text = cli("show", "r").stdout
    assert "1000000 worlds: 1 INVALID, 999999 UNKNOWN" in text
    assert "World 999999 failed with PEN_FAIL" in text


def test_show_explains_a_lean(cli, daemon):
    fit = {"name": "dowel", "peg": ["peg"], "bore": ["wall"], "engagement_m": 0.02}
    fit |= {"peg_diameter_m": 0.012, "bore_diameter_m": 0.0122}
    rows = [(8.3, 1, 0.0199), (3.0, 1, 0.0199), (0.4, 1, 0.0199), (1.3, -1, 0)]
    contacts = [
        {"a": "peg", "b": "wall", "dist_m": -um * 1e-6, "normal": [x, 0, 0], "pos_m": [0, 0, z]}
        for um, x, z in rows
    ]
    reading = {"name": "dowel", "lean_rad": math.radians(0.6025), "direction_rad": -math.pi / 2}
    daemon.record({"run": "r", "policy": {"fits": [fit]}}, [frame(0, *contacts, fits=[reading])])
    text = cli("show", "r").stdout
    assert "toward 270°, 1.048 times the 0.575° that its bore allows" in text
    assert "0.028° too far. Wall penetration, 8.3 µm at its deepest, accounts for 0.028°" in text
    assert "each patch, 0.013° of that (46%) would go, leaving a ratio of 1.026" in text
    assert "only in an engine that splits a patch's stiffness among its rows" in text


def test_events_are_the_latest_in_order(cli, daemon):
    daemon.record({"run": "a"}, pressed())
    daemon.record({"run": "b"}, [])
    log = daemon.get("/v1/events")["events"]
    assert cli.json("events")["events"] == log
    assert cli.json("events", "--limit", 3)["events"] == log[-3:]
    assert cli.json("events", "--run", "b")["events"] == log[-2:]
    assert re.search(r"PEN_FAIL +a  world 0, episode 0, at 0.1 s", cli("events").stdout)


def test_following_survives_a_restart_and_ends_with_its_reader(cli, daemon):
    daemon.record({"run": "before"}, [])
    with cli.start("events", "--follow", "--json") as process:
        seen = [json.loads(process.stdout.readline()) for _ in range(2)]
        daemon.kill()
        assert b"trying again" in process.stderr.readline()
        daemon.start().record({"run": "after"}, pressed())
        log = daemon.get("/v1/events")["events"]
        seen += [json.loads(process.stdout.readline()) for _ in log[2:]]
        assert seen == log
        process.stdout.close()
        assert process.wait(PATIENCE_S) == -signal.SIGPIPE
        assert process.stderr.read() == b"simhealth: the daemon is back\n"


@pytest.mark.asan
def test_export_keeps_text_as_text(cli, daemon):
    names = ["<b>x</b>", 'a"b', "板", "a,b\nc", "=1+1", "@SUM(A1)", "-1+1", " +x", "\tx", "-30"]
    messages = [m for name in names for m in (*pressed(name), {"type": "reset"})]
    daemon.record({"run": "r", "name": "=name", "tags": {"k": "=tag"}}, messages)
    rows = list(csv.DictReader(io.StringIO(cli("export", "r").stdout)))
    guarded = [*names[:4], *("'" + name for name in names[4:9]), "-30"]
    assert [({row["failure_a"], row["failure_b"]} - {"table"}).pop() for row in rows] == guarded
    assert (rows[0]["name"], rows[0]["tag_k"]) == ("'=name", "'=tag")
    assert (rows[0]["failure_depth_m"], rows[0]["peak_lean_ratio"]) == ("0.015", "")
    assert rows[0]["seen_flags"] == "PEN_FAIL PEN_WARN START_PEN"


def test_export_follows_every_page(cli, daemon):
    daemon.record({"run": "r", "worlds": 1200}, [frame(0, world=w) for w in range(1200)])
    episodes = daemon.get_all("/v1/runs/r/episodes", "episodes")
    exported = [json.loads(line) for line in cli("export", "r", "--json").stdout.splitlines()]
    assert len(exported) == 1200
    assert exported == [{"run": "r", **episode} for episode in episodes]
    assert len(cli("export", "r", "--world", 7).stdout.splitlines()) == 2


def test_delete_takes_only_the_newest_of_a_name(cli, daemon):
    for run in "old", "new":
        daemon.record({"run": run, "name": "x"}, pressed())
    assert cli("delete", "x").stdout == "Deleted run new\n"
    with daemon.connect() as connection:
        connection.ask({"type": "open", "run": "live"})
        connection.ask({"type": "sync"})
        assert "connected" in cli.error("delete", "live")
    assert cli.json("delete", "old") == {"deleted": "old"}
    assert "old" in cli.error("delete", "old")


@pytest.mark.asan
def test_backup_restores_and_overwrites_nothing_by_accident(cli, daemon):
    daemon.record({"run": "r"}, pressed())
    folder = cli.folder / "restored"
    folder.mkdir()
    copy = folder / "simhealth.db"
    assert cli.json("backup", copy)["size_bytes"] == copy.stat().st_size
    assert "--force" in cli.error("backup", copy)
    assert "in use" in cli.error("backup", daemon.db, "--force")
    assert "not a plain file" in cli.error("backup", folder, "--force")
    assert "No such file" in cli.error("backup", "nowhere/copy.db")
    cli("backup", copy, "--force")
    assert list(folder.iterdir()) == [copy]
    with Daemon(folder) as restored:
        assert restored.get("/v1/runs/r") == daemon.get("/v1/runs/r")


@pytest.mark.asan
def test_a_newer_daemons_flags_and_statuses_are_shown_dim(alone):
    world = {"world": 0, "status": "PAUSED", "seen_flags": ["NOT_YET_A_FLAG"]}
    answers = {
        "/v1/runs/r": {"id": "r", "worlds": 2, "status": "PAUSED"},
        "/v1/runs/r/worlds": {"worlds": [world, {**world, "world": 1}]},
    }

    class NewerDaemon(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answers[self.path.split("?")[0]]).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), NewerDaemon) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shown = alone.on_terminal("show", "r", "--url", f"127.0.0.1:{server.server_port}")
        server.shutdown()
    assert shown.count("\x1b[2mPAUSED\x1b[0m") == 3
    assert shown.count("\x1b[2mNOT_YET_A_FLAG\x1b[0m") == 2
