"""`simhealth fix`, on the user's own MuJoCo and with the user's own controller."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from . import _mujoco, _native
from ._inspect import amount
from ._options import Policy, policy_text
from ._world import parse


@contextlib.contextmanager
def _no_engine_warnings() -> Iterator[None]:
    """Many attempts blow up, and MuJoCo would print each and log it to a file."""
    mujoco = _mujoco.library()
    usual = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(usual)


def fix(
    model: Any,
    seconds: float = 2.0,
    *,
    controller: Callable[[Any, Any], object] | None = None,
    keyframe: str | int | None = None,
    profile: str | None = None,
    policy: Policy | None = None,
    faster: bool = False,
    budget_s: float = 60.0,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[str], object] | None = None,
) -> dict[str, Any]:
    """Finds numerical settings that are shown to cure a model, which is itself left as it is.

    `model` is an MjModel, or the path of a model file. Returns what `simhealth fix --json` prints,
    and as `model` a healthy copy with the changes made, or None if nothing was proved.

    `controller(model, data)` is called before every step of every attempt. Each attempt has a model
    and data of its own, starts at time 0 and may have another time step, so go by `data.time`.
    `progress` is given a line of text several times a second.
    """
    for name, callback in (("controller", controller), ("progress", progress)):
        if callback is not None and not callable(callback):
            raise TypeError(f"{name} must be callable, not {type(callback).__name__}")
    is_path = isinstance(model, str | os.PathLike)
    if not is_path:
        _mujoco.check_model(model)
    with _no_engine_warnings():
        text, healthy = _native.fix(
            None if is_path else model,
            os.fsencode(model) if is_path else None,
            None if out is None else os.fsencode(out),
            amount("seconds", seconds),
            None if keyframe is None else str(keyframe),
            profile,
            policy_text(policy),
            faster,
            amount("budget_s", budget_s),
            controller,
            progress,
        )
    return {**parse(text), "model": healthy}
