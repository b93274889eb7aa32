"""The rows of src/health/flag_table.h."""

import re
from typing import NamedTuple

from support.daemon import ROOT

PATH = ROOT / "src/health/flag_table.h"


class Flag(NamedTuple):
    name: str
    number: int
    status: str
    lasts: str
    reportable: bool
    precedence: int


def read_row(row: str) -> Flag:
    name, number, status, lasts, reportable, members = map(str.strip, row.split(",", 5))
    precedence = re.search(r"\.precedence = (\d+)", members)
    rank = int(precedence[1]) if precedence else 0
    return Flag(name, int(number), status, lasts, reportable == "true", rank)


FLAGS = [read_row(row) for row in re.split(r"\n +X\(", PATH.read_text())[1:]]
REPORTABLE = [flag.name for flag in FLAGS if flag.reportable]
INVALID = [flag for flag in FLAGS if flag.status == "INVALID"]
FAILURE_ORDER = [flag.name for flag in sorted(INVALID, key=lambda flag: -flag.precedence)]
