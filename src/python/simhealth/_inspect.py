"""Explain and findings, for a model in memory on the user's own MuJoCo.

This describes what they need of the engine beyond what watching does. Both work on copies, and so
leave the caller's model and data as they were.
"""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import numpy as np

from . import _mujoco, _native
from ._arrays import Arrays, shared
from ._options import Options
from ._watch import Watch
from ._world import parse

_SYMBOLS = ("mj_isSparse", "mj_objectVelocity", "mjCOLLISIONFUNC", "mju_user_error")


class Scratch(NamedTuple):
    """A model and data that may be changed freely, in the order that native/inspect.c reads."""

    engine: dict[str, Any]
    instance: _mujoco.Instance
    detail_arrays: Arrays
    find_candidates: Callable[[], list[tuple[int, int]]]
    symbols: tuple[int | None, ...]
    geom_object: int
    geom_types: int


def _copy(model: Any, data: Any) -> tuple[Any, Any]:
    _mujoco.check_pair(model, data)
    return copy.copy(model), copy.copy(data)


def _scratch(model: Any, data: Any) -> Scratch:
    mujoco = _mujoco.library()
    model, data = _copy(model, data)
    details = _mujoco.views(model, _native.DETAIL_ARRAYS)
    for name in ("o_margin", "ccd_tolerance"):
        details[name] = shared(np.array([getattr(model.opt, name)]))

    def find_candidates() -> list[tuple[int, int]]:
        pairs = []

        def note(_model: Any, _data: Any, a: int, b: int) -> int:
            pairs.append((a, b))
            return 1

        usual = mujoco.get_mjcb_contactfilter()
        mujoco.set_mjcb_contactfilter(note)
        try:
            mujoco.mj_collision(model, copy.copy(data))
        finally:
            mujoco.set_mjcb_contactfilter(usual)
        return pairs

    return Scratch(
        {**_mujoco.engine(), "mjMAXCONPAIR": mujoco.mjMAXCONPAIR},
        _mujoco.instance(model, data),
        details,
        find_candidates,
        _mujoco.addresses(_SYMBOLS),
        int(mujoco.mjtObj.mjOBJ_GEOM),
        int(mujoco.mjtGeom.mjNGEOMTYPES),
    )


def _explain(
    model: Any, data: Any, a: str, b: str, *, at: float = 0.0, as_version: str | None = None
) -> dict[str, Any]:
    """What `simhealth explain --json` prints, `at` seconds after the state in `data`.

    It borrows MuJoCo's process-wide contact filter, so no other thread may be stepping.
    """
    return parse(_native.explain(_scratch(model, data), a, b, at, as_version))


def _findings(
    model: Any, data: Any, seconds: float, **options: Unpack[Options]
) -> list[dict[str, Any]]:
    """The `findings` of `simhealth check --json`, from stepping on from the state in `data`."""
    options["server"] = None
    scratch = _scratch(model, data)
    with Watch(*_copy(model, data), replay=False, **options) as watch:
        steps = max(1, math.ceil(seconds / model.opt.timestep - 1e-6))
        findings: list[dict[str, Any]] = parse(watch._native.findings(scratch, steps))["findings"]
    return findings
