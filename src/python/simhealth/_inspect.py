"""`simhealth check` and `simhealth explain`, for a model in memory on the user's own MuJoCo."""

import math
import operator
import warnings
from typing import Any

from . import _loader, _native
from ._options import MAX_WORLDS, Policy, policy_text
from ._world import parse


def amount(name: str, value: float) -> float:
    if not (math.isfinite(value) and value >= 0):
        raise ValueError(f"{name} must be a number, 0 or more, not {value}")
    return value


def _whole(name: str, value: int, least: int, most: int) -> int:
    if not least <= operator.index(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return operator.index(value)


def check(
    model: Any,
    seconds: float = 2.0,
    *,
    worlds: int = 1,
    keyframe: str | int | None = None,
    profile: str | None = None,
    policy: Policy | None = None,
    noise: float = 0.0,
    seed: int = 0,
) -> dict[str, Any]:
    """Steps a copy of an MjModel and judges it, with no daemon.

    Returns what `simhealth check --json` prints: `status`, `worlds` and `findings`. It starts from
    `keyframe`, which is by default the first, or from qpos0 if that is "none". `noise` shakes each
    world's start velocities and controls. A world that fails raises nothing.
    """
    said: list[str] = []
    text = _native.check(
        model,
        amount("seconds", seconds),
        _whole("worlds", worlds, 1, MAX_WORLDS),
        None if keyframe is None else str(keyframe),
        profile,
        policy_text(policy),
        amount("noise", noise),
        _whole("seed", seed, 0, 2**63 - 1),
        said,
    )
    for message in said:
        warnings.warn(f"simhealth: {message}", RuntimeWarning, stacklevel=2)
    return parse(text)


def explain(
    model: Any, data: Any, a: str, b: str, *, at: float = 0.0, as_version: str | None = None
) -> dict[str, Any]:
    """Says why two geoms or bodies, given by name, do or do not make contact.

    Returns what `simhealth explain --json` prints, for `at` seconds after the state in `data`. It
    works on copies, but borrows MuJoCo's process-wide contact filter, so no other thread may be
    stepping.
    """
    scratch = _loader.scratch_copy(model, data)
    return parse(_native.explain(scratch, a, b, amount("at", at), as_version))
