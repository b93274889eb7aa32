"""Stepping a recorded failure again."""

import os
from pathlib import Path
from typing import Any

from . import _native
from ._world import parse


def replay(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Steps the failure that `simhealth replay --out FOLDER` saved, on the installed MuJoCo.

    Returns `world`, the World that it ends in; `steps`, each with `t_s`, `depth_m`,
    `recorded_depth_m` and `flags`; `recurred`, whether the same failure came at the same step; and
    `identical`, whether every depth is also equal bit for bit. `recorded_by` differs from `engine`
    for a failure of MuJoCo Warp. If another release of MuJoCo recorded it, the ValueError says
    which.
    """
    states = Path(folder, _native.STATES_FILE).read_bytes()
    model = Path(folder, _native.MODEL_FILE).read_bytes()
    bulk_file = Path(folder, _native.BULK_FILE)
    bulk = bulk_file.read_bytes() if bulk_file.exists() else b""
    return parse(_native.replay(states, model, bulk))
