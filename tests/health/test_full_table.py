"""Builds the judge and the wire with all 32 rows of the flag table in use, under UBSan."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from support import binary, flag_table
from support.daemon import BUILD, ROOT

Json = dict[str, Any]
Judge = Callable[..., Json]

ADDED = {f"EXTRA_{number}": number for number in range(len(flag_table.FLAGS), 32)}
LAST, BRIEF, LASTING = "EXTRA_31", "EXTRA_30", "EXTRA_29"
KINDS = {LAST: "INVALID, UNTIL_RESET", BRIEF: "DEGRADED, ONE_CHECK"}
PARTS = [{"name": "floor", "kind": "static"}, {"name": "arm"}]


@pytest.fixture(scope="module")
def program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("full_table")
    rows = "".join(
        f" X({name}, {number}, {KINDS.get(name, 'DEGRADED, UNTIL_RESET')}, true, "
        f'.meaning = "thing {number} broke")'
        for name, number in ADDED.items()
    )
    end = "\n/* clang-format on */"
    (folder / "health").mkdir()
    (folder / "health/flag_table.h").write_text(
        flag_table.PATH.read_text().replace(end, rows + end)
    )
    sources = [p for name in ("base", "health", "wire") for p in ROOT.glob(f"src/{name}/**/*.c")]
    cjson = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libcjson"], text=True)
    options = ["-std=c17", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"]
    options += ["-fsanitize=undefined", "-fno-sanitize-recover", f"-I{folder}", f"-I{ROOT}/src"]
    main = Path(__file__).with_name("judge_stream.c")
    subprocess.run(["cc", *options, main, *sources, *cjson.split(), "-lm"], cwd=folder, check=True)
    return folder / "a.out"


@pytest.fixture(params=["lines", "binary"])
def judge(
    request: pytest.FixtureRequest, program: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> Judge:
    """Gives the World after frames that each hold one list of faults."""
    monkeypatch.setattr(binary, "FAULTS", binary.FAULTS | ADDED)

    def run(*frames: list[Json], policy: Json | None = None, using: Path = program) -> Json:
        messages: list[Json] = [{"type": "open", "parts": PARTS, "policy": policy}]
        for t_s, faults in enumerate(frames):
            messages.append({"type": "frame", "t_s": t_s, "contacts": [], "faults": faults})
        if request.param == "binary":
            data = binary.PREAMBLE + b"".join(map(binary.encode, messages))
        else:
            data = "\n".join(map(json.dumps, messages)).encode()
        (tmp_path / "stream").write_bytes(data)
        world: Json = json.loads(subprocess.check_output([using, tmp_path / "stream"]))
        assert world["error"] == ""
        return world

    return run


def test_the_last_flag_fails_a_world_under_its_own_name(judge: Judge) -> None:
    world = judge([], [{"flag": LAST, "a": 0, "b": 1, "detail": "by 3 mm"}], [])
    assert (world["status"], world["flags"]) == ("INVALID", [LAST])
    assert (world["failure"]["flag"], world["failure"]["rule"]) == (LAST, "reported")
    assert world["problem"] == "thing 31 broke (arm and floor) at t = 1 s: by 3 mm"
    assert world["advice"] == []
    assert world["pairs"] == [{"a": "arm", "b": "floor", "depth_m": 0, "flags": [LAST]}]


def test_a_generic_sentence_names_only_the_parts_that_were_given(judge: Judge) -> None:
    assert judge([{"flag": LAST}])["problem"] == "thing 31 broke at t = 0 s"
    assert judge([{"flag": LAST, "b": 1}])["problem"] == "thing 31 broke (arm) at t = 0 s"


def test_a_flag_with_no_precedence_comes_last(judge: Judge) -> None:
    assert judge([{"flag": LAST}, {"flag": "TUNNEL"}])["failure"]["flag"] == "TUNNEL"


def test_each_flag_lasts_as_the_table_says(judge: Judge) -> None:
    world = judge([{"flag": BRIEF}, {"flag": LASTING}], [])
    assert (world["status"], world["flags"]) == ("DEGRADED", [LASTING])
    assert world["seen_flags"] == [LASTING, BRIEF]


def test_a_policy_can_ignore_the_last_flag(judge: Judge) -> None:
    assert judge([{"flag": LAST}], policy={"ignore": [LAST]})["status"] == "OK"


def test_every_flag_keeps_its_own_record_in_whatever_order_they_come(judge: Judge) -> None:
    names = [*flag_table.REPORTABLE, *ADDED]
    names = names[::-2] + names[-2::-2]
    world = judge(*([{"flag": name, "detail": name}] for name in names))
    assert world["seen_flags"] == list(world["seen"]) == sorted(names)
    for t_s, name in enumerate(names):
        seen = world["seen"][name]
        assert (seen["first_t_s"], seen["checks"], seen["detail"]) == (t_s, 1, name)


def test_flags_that_a_world_has_not_seen_cost_it_no_memory(judge: Judge) -> None:
    faults = [{"flag": "TUNNEL", "a": 0, "b": 1}]
    assert judge(faults) == judge(faults, using=BUILD / "tests/health/judge-stream")
