"""A clip that another sender wrote from proto/clip.md, whole or damaged, through the route."""

import math
import struct

import pytest

from support import binary, clips
from support.cli import Cli
from support.daemon import wait_for
from support.glb import Glb

pytestmark = pytest.mark.asan
FILES = clips.attachments()
DIVERGED = {"type": "frame", "t_s": 0, "contacts": [], "faults": [{"flag": "DIVERGED"}]}


@pytest.fixture(scope="module")
def daemon(new_daemon, tmp_path_factory):
    with new_daemon(tmp_path_factory.mktemp("clips")) as running:
        yield running


def store(daemon, run, episodes):
    """A failed episode for each dict of attachments."""
    with daemon.connect() as sender:
        sender.send(binary.PREAMBLE, binary.encode({"type": "open", "run": run}))
        for episode, files in enumerate(episodes):
            sender.send(binary.encode(DIVERGED))
            for name, content in files.items():
                head = struct.pack("<IQqQQ", 0, episode, hash(content), len(content), 0)
                sender.send(binary.message(5, head + binary.sized(name) + content))
            sender.send(binary.encode({"type": "reset"}))
        sender.send(binary.encode({"type": "close"}))
        wait_for(lambda: b'"state":"closed"' in daemon.request(f"/v1/runs/{run}")[2])
    return f"/v1/runs/{run}/worlds/0/incident.glb?episode="


def patched(name, offset, form, *values):
    content = bytearray(FILES[name])
    struct.pack_into(form, content, offset, *values)
    return FILES | {name: bytes(content)}


def test_another_senders_clip_is_listed_and_served(daemon):
    path = store(daemon, "own", [FILES | {"clip.CREEP": FILES["clip"], "clip.x": b"?"}, {}])
    listed = [
        {"flag": None, "state": "stored", "url": f"{path}0"},
        {"flag": "CREEP", "state": "stored", "url": f"{path}0&flag=CREEP"},
    ]
    for view in ("", "/incident"):
        assert daemon.get(f"/v1/runs/own/worlds/0{view}?episode=0")["clips"] == listed
    assert daemon.error(f"{path}0&flag=CHATTER")[2].endswith("has no clip of CHATTER")
    assert daemon.error(f"{path}1")[:2] == (404, "not_found")

    glb, ball = Glb.of(daemon, "own"), 'ball "é"'
    assert glb.complaints() == []
    assert (glb.side("a"), glb.side("b")) == ({ball}, {"terrain"})
    assert [glb.pose(ball, step)[0].tolist() for step in (0, 1)] == [
        [100, 0, 0.25],
        [100, 0, 0.125],
    ]
    assert glb.vertices("wedge").tolist() == [[101, 0, 0], [100, 0, 0], [101, -1, 0], [101, 0, 1]]
    assert glb.vertices("rope", 0).tolist() == [[100, 1, 0.25], [101, 1, 0.25]]
    assert glb.vertices("terrain")[3] == pytest.approx([102, 2, 0.1])
    contact = {"a": "terrain", "b": ball, "pos_m": [0, 0, 0], "normal": [0, 0, 1]}
    contact |= {"depth_m": 0.03125, "force_n": None}
    assert [step["contacts"] for step in glb.steps] == [None, [contact]]


def test_replay_writes_the_clip_of_a_failure_that_has_no_states(daemon, tmp_path):
    store(daemon, "other-engine", [FILES])
    cli = Cli(tmp_path, daemon.env)
    answer = cli.json("replay", "other-engine", "--out", "out")
    assert answer["replay"] is None and "has no replay" in answer["reason"]
    assert (tmp_path / "out/incident.glb").read_bytes() == Glb.of(daemon, "other-engine").data
    assert "cannot make" in cli.error("replay", "other-engine", "--out", "out/incident.glb/x")


def test_a_clip_that_breaks_a_rule_is_refused_with_the_cause(daemon):
    first_part, first_step = 16 + len(b"terrain\0\0"), 16 + 9 + 24 + 4 + 4
    cases = {
        "clip: it does not start with SHMOTION": FILES | {"clip": b"{}"},
        "clip: its format is 2": patched("clip", 8, "<I", 2),
        "it has 2000 items, and may have 1024": patched("clip", 12, "<I", 2000),
        "clip: it has 1 bytes after its end": FILES | {"clip": FILES["clip"] + b"\0"},
        "its origin is not finite": patched("clip", 25, "<d", math.inf),
        "step 1: its time, 0.75 s, is out of order": patched("clip", first_step, "<d", 9),
        "contact 0 names parts 4 and 1": patched("clip", -40, "<I", 4),
        "mesh 0: it is cut short": patched("clip-meshes", 20, "<2I", 2**31, 2**31),
        "mesh 2: it names vertex 2, and has 2": patched("clip-meshes", -4, "<I", 2),
        "part 0: its shape is 9": patched("clip-shapes", first_part, "B", 9),
        "mesh 1 is of the wrong kind": patched("clip-shapes", first_part + 2, "<I", 1),
        "it names mesh 0, and there are 0": {k: FILES[k] for k in ("clip", "clip-shapes")},
    }
    path = store(daemon, "broken", [*cases.values(), {"clip": FILES["clip"]}])
    for episode, cause in enumerate(cases):
        status, code, message = daemon.error(f"{path}{episode}")
        assert (status, code) == (422, "bad_clip") and cause in message
    assert daemon.error(f"{path}{len(cases)}")[2] == "the clip is not stored: incomplete"


def test_a_clip_that_is_cut_anywhere_is_refused(daemon):
    cut = [FILES | {k: v[:size]} for k, v in FILES.items() for size in range(1, len(v), 11)]
    path = store(daemon, "cut", cut)
    for episode in range(len(cut)):
        assert daemon.error(f"{path}{episode}")[:2] == (422, "bad_clip")


@pytest.mark.parametrize("odd", [math.nan, 3e38, 0])
def test_any_numbers_at_all_give_valid_gltf(daemon, odd):
    def spoiled(content):
        for form in ("<f", "<d"):
            for usual in (1, 0.1, 0.125):
                content = content.replace(struct.pack(form, usual), struct.pack(form, odd))
        return content

    store(daemon, f"odd-{odd}".replace("+", ""), [{k: spoiled(v) for k, v in FILES.items()}])
    assert Glb.of(daemon, f"odd-{odd}".replace("+", "")).complaints() == []


ROPE = struct.pack("<4I2I", 3, 2, 0, 1, 0, 1)
TILE = struct.pack("<4I", 0, 100, 100, 0) + bytes(40_000)


@pytest.mark.parametrize(
    ("name", "parts", "most_mb"),
    [
        ("cable", (1000, 3, lambda _: [0.01, 0.02, 0, 0], [[]]), 1),
        ("sticks", (100, 3, lambda i: [0.01, 0.02 + i, 0, 0], [[]]), 3),
        ("tiles", (400, 1, lambda _: [1, 1, 1, 1], [[]], TILE), 1),
        ("ropes", (40, 8, lambda _: [0.01, 0, 0, 0], [[0] * 6] * 256, ROPE), 3),
    ],
)
def test_many_parts_at_fault_make_a_small_file(daemon, name, parts, most_mb):
    store(daemon, name, [clips.alike(*parts)])
    glb = Glb.of(daemon, name)
    assert len(glb.nodes) == parts[0] and len(glb.data) < most_mb * 1e6
    if name == "sticks":
        assert glb.vertices("part7")[:, 2].max() == pytest.approx(7.03)


def test_a_lost_part_is_never_drawn_where_it_was_not(daemon):
    def sizes(_):
        return [0.1, 0, 0, 0]

    late = clips.alike(1, 2, sizes, [[math.nan] * 7, [5, 0, 1, 1, 0, 0, 0]], moves=True)
    store(daemon, "lost", [late, clips.alike(1, 8, sizes, [[math.nan] * 6] * 2, ROPE)])
    assert Glb.of(daemon, "lost").pose("part0", 0)[0].tolist() == [5, 0, 1]
    assert Glb.of(daemon, "lost", 1).nodes == {}
