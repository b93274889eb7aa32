"""The rows of src/health/measure_table.h."""

import re
from typing import NamedTuple

from support.daemon import ROOT


class Measure(NamedTuple):
    name: str
    flag: str
    kind: str
    key: str
    threshold: float
    hold_key: str | None
    hold_s: float
    is_relative: bool


def read_row(row: str) -> Measure:
    members = dict(re.findall(r'\.(\w+) = "?([\w.+-]+)', row))
    return Measure(
        members["name"],
        members["flag"].removeprefix("FLAG_"),
        members["subject"].removeprefix("PART_").lower(),
        members.get("ratio_key", members["name"]),
        float(members["threshold"]),
        members.get("hold_key"),
        float(members.get("hold_s", 0)),
        "ratio_key" in members,
    )


_TEXT = (ROOT / "src/health/measure_table.h").read_text()
MEASURES = [read_row(row) for row in re.split(r"\n +X\(", _TEXT)[1:]]
BY_NAME = {measure.name: measure for measure in MEASURES}
DEFAULTS = {measure.key: measure.threshold for measure in MEASURES}
DEFAULTS |= {measure.hold_key: measure.hold_s for measure in MEASURES if measure.hold_key}
