"""The wheel's simhealth, which has Python's MuJoCo, against the C build's."""

import http.server
import signal
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import simhealth_programs
from support.cli import Cli
from support.daemon import PATIENCE_S, ROOT, SCENES, wait_for

TOWER, STACK = (ROOT / f"examples/demo/{name}.xml" for name in ("tower", "stack"))


@pytest.fixture(scope="module")
def wheel_program(tmp_path_factory):
    """As pip writes it for the entry point."""
    path = tmp_path_factory.mktemp("bin") / "simhealth"
    folder = str(Path(simhealth_programs.__file__).parents[1])
    path.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {folder!r})\n"
        "from simhealth_programs import simhealth\nsimhealth()\n"
    )
    path.chmod(0o755)
    return path


@pytest.fixture
def wheel(cli, wheel_program):
    return Cli(cli.folder, cli.env, wheel_program)


def outcome(cli, *words):
    with cli.start(*words) as process:
        return *process.communicate(timeout=PATIENCE_S), process.returncode


@pytest.mark.parametrize(
    "words",
    [
        ["check", SCENES / "hidden_autoreset.xml"],
        ["check", SCENES / "arena_overflow.xml", "--worlds", 2, "--noise", 0.1],
        ["check", SCENES / "servo_press.xml", "--worlds", 3, "--noise", 0.01, "--json"],
        ["check", SCENES / "concave_hull.xml", "--fail-on", "findings"],
        ["check", SCENES / "tunnel_no_contact.xml", "--keyframe", "away"],
        ["explain", SCENES / "gap_phantom.xml", "hover", "floor", "--at", 0.01],
        ["check", "bad.xml"],
        ["check", "cut.mjb"],
        ["check", "missing.xml"],
        ["check", "--second"],
        ["--help"],
    ],
    ids=lambda words: " ".join(getattr(word, "stem", str(word)) for word in words[:2]),
)
def test_both_say_the_same(cli, wheel, words):
    (cli.folder / "bad.xml").write_text("<mujoco>\n<worldbody><geom/></worldbody></mujoco>")
    (cli.folder / "cut.mjb").write_bytes((54321).to_bytes(4, "little"))
    before = set(cli.folder.iterdir())
    assert outcome(wheel, *words) == outcome(cli, *words)
    assert set(cli.folder.iterdir()) == before


def test_both_find_the_same_remedy(cli, wheel):
    written = []
    for program in cli, wheel:
        words = ("fix", SCENES / "arena_overflow.xml", "--seconds", 0.2, "--out", "new.xml")
        report = program.json(*words)
        written.append((report["diff"], report["measures"], (cli.folder / "new.xml").read_text()))
    assert written[0] == written[1]
    assert 'memory="400K"' in written[0][2]


def test_each_replays_the_others_failure(cli, wheel):
    for name, program in ("c", cli), ("wheel", wheel):
        program("run", STACK, "--name", name, status=1)
        assert wheel("replay", name).stdout == cli("replay", name).stdout


def test_without_mujoco_replay_still_writes_the_clip(cli, wheel):
    cli("run", STACK, "--name", "stack", status=1)
    cli("replay", "stack", "--out", "with")
    (cli.folder / "sitecustomize.py").write_text("import sys\nsys.modules['mujoco'] = None\n")
    answer = wheel.json("replay", "stack", "--out", "bare", env={"PYTHONPATH": str(cli.folder)})
    assert answer == {"replay": None, "reason": "that needs MuJoCo"}
    (written,) = (cli.folder / "bare").iterdir()
    assert written.read_bytes() == (cli.folder / "with/incident.glb").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stores_the_run_and_ends_by_that_signal(wheel, daemon, number):
    with wheel.start("run", TOWER, "--seconds", 1e6) as process:
        wait_for(lambda: any(run["frames"] for run in daemon.get("/v1/runs")["runs"]))
        process.send_signal(number)
        out, err = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == -number
    assert b"Stored as run" in out
    assert err.startswith(b"simhealth: interrupted after") and len(err.splitlines()) == 1
    assert daemon.get("/v1/runs/tower")["state"] == "closed"


def test_a_query_imports_neither_mujoco_nor_numpy(wheel):
    imports = wheel("runs", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "simhealth_programs" in imports
    assert "numpy" not in imports and "mujoco" not in imports


def test_https_trusts_the_authorities_that_openssl_is_given(wheel, daemon):
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(daemon.request(self.path)[2])

    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out cert"
    subprocess.run(make.split(), cwd=wheel.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(wheel.folder / "cert", wheel.folder / "key")
    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        words = ("runs", "--url", f"https://localhost:{server.server_port}")
        trust = {"CURL_CA_BUNDLE": "", "SSL_CERT_FILE": ""}
        assert "certificate" in wheel.error(*words, status=3, env=trust)
        assert wheel.json(*words, env=trust | {"SSL_CERT_FILE": "cert"}) == {"runs": []}
        server.shutdown()


@pytest.mark.parametrize(
    ("counts", "release"),
    [
        ((79, 2, 383), "3.2 or older"),
        ((83, 2, 398), "3.3.0"),
        ((84, 2, 429), "3.3.6 or 3.3.7"),
        ((84, 2, 437), "3.4.0"),
        ((90, 3006000, 459), "3.6.0"),
    ],
)
def test_an_mjb_from_another_release_names_both(cli, wheel, counts, release):
    """The headers are as those releases write them."""
    header = b"".join(number.to_bytes(4, "little") for number in (54321, 8, *counts))
    (cli.folder / "old.mjb").write_bytes(header + bytes(1000))
    here = cli.json("explain", STACK, "cube", "floor")["engine"]
    expected = f"old.mjb: this MJB was saved by mujoco {release}, and this is {here};"
    assert expected in wheel.error("check", "old.mjb")
    for words in ["check"], ["run"], ["explain", "a", "b"]:
        assert expected in cli.error(words[0], "old.mjb", *words[1:])
