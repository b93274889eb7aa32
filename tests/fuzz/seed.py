"""Writes each fuzzer's first inputs, and a dictionary of the protocol's words, into a folder."""

import json
import re
import struct
import sys
from pathlib import Path

from support import binary, clips
from support.daemon import ROOT
from support.measure_table import DEFAULTS, MEASURES

PROTO = ROOT / "proto"
OVERRIDES = [
    {"pair": ["p?g", "w[a-z]*"], "limit_m": 0.002, "reason": "snug"},
    {"parts": ["*"], "thin_part": False, "dwell_s": 0.002},
    {"parts": ["p*"], **DEFAULTS},
]
READINGS = [{"measure": row.name, "a": 0, "amount": 9 * row.threshold} for row in MEASURES]


def seeds():
    for path in PROTO.glob("vectors/*.hex"):
        yield "binary", binary.from_hex(path.read_text())
    yield "lines", (PROTO / "vectors/stretch.jsonl").read_bytes()
    opening, parts, frame, *_ = map(json.loads, (PROTO / "vectors/every_field.jsonl").open())
    for clock in ("pair", "world"):
        opening["policy"] |= {"overrides": OVERRIDES, "clock": clock, "dwell_s": 0.002}
        opening["policy"] |= {"escalate": ["CREEP"]} | {
            m.hold_key: 0.002 for m in MEASURES if m.hold_key
        }
        deep = [{**contact, "dist_m": -0.03} for contact in frame["contacts"]]
        frames = [{**frame, "t_s": i / 1000, "contacts": deep, "faults": []} for i in range(5)]
        frames[1:] = [{**each, "readings": READINGS} for each in frames[1:]]
        note = {"type": "note", "values": {"return": -1.5, "seed": 7, "success": True, "x": None}}
        messages = [opening, parts, note, *frames, {"type": "reset"}, {**frame, "t_s": 9}]
        yield "policy", json.dumps(opening["policy"], indent=2).encode()
        yield "lines", "\n".join(map(json.dumps, messages)).encode()
        yield "binary", binary.PREAMBLE + b"".join(binary.encode(m, ["dowel"]) for m in messages)
    meshes, shapes, steps = clips.attachments().values()
    yield "clip", struct.pack("<II", len(meshes), len(shapes)) + meshes + shapes + steps
    yield "query", b"name=a%20b&tag=seed:7&since=2026-01-02T03:04:05Z&flag=TUNNEL&limit=5"


folder = Path(sys.argv[1])
for number, (name, data) in enumerate(seeds()):
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / f"seed-{number}").write_bytes(data)
text = "".join(path.read_text() for path in [*PROTO.glob("*.json"), PROTO / "openapi.yaml"])
words = {*re.findall(r'"(\w+)"', text), *re.findall(r"name: (\w+)", text), "NaN", "Infinity"}
(folder / "words").write_text("".join(f'"{word}"\n' for word in sorted(words)))
