"""Answers the collector when it wants a world's latest steps, for a clip or a replay."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _mujoco, _native
from .._arrays import Arrays, per_world
from .._judged import warn
from .._options import Options, server_of
from .recent_states import RecentStates
from .screen import Screen
from .stand_in import StandIn

# The columns of each array that a clip can be posed from.
_POSES = {"qpos": 1, "mocap_pos": 3, "mocap_quat": 4, "geom_xpos": 3, "geom_xquat": 4}


def wants_history(options: Options, keep_steps: int | None) -> bool:
    """Nothing is attached to a run that is only judged here."""
    if keep_steps is not None and operator.index(keep_steps) < 0:
        raise ValueError(f"keep_steps must be 0 or more, not {keep_steps}")
    return keep_steps != 0 and bool(options.get("record") or server_of(options))


class History:
    """The run keeps this alive, so it must not refer to the run, or to what does."""

    def __init__(
        self, sources: Mapping[str, Any], keep_steps: int | None, stand_in: StandIn | None = None
    ) -> None:
        self._states = RecentStates(sources, keep_steps)
        self._stand_in = stand_in
        self._observed = 0
        self._judging: Any = None
        self._latest: tuple[tuple[int, int], Arrays | None] | None = None
        self._has_warned = False

    def serve(self, native: _native.Run, dt_s: float) -> None:
        self._dt_s = dt_s
        native.set_history(self._answer)
        if self._stand_in:
            native.set_stand_in(self._stand_in.instance, _mujoco.engine()["name"])

    def record(self, screen: Screen | None) -> None:
        """Keeps the step that `screen` has scanned, or with None, that is about to be observed."""
        self._states.record()
        if screen:
            self._judging = screen.judging
        else:
            self._observed += 1

    def _answer(self, world: int) -> Arrays | None:
        last = self._observed + (-1 if self._judging is None else self._judging.item())
        if not self._latest or self._latest[0] != (world, last):
            self._latest = (world, last), self._fetch(world, last)
        return self._latest[1]

    def _fetch(self, world: int, last: int) -> Arrays | None:
        stand_in = self._stand_in
        fetched = self._states.fetch(world, stand_in.to_fetch() if stand_in else {})
        steps = self._states.in_order(fetched, last)
        if steps is None:
            self._warn_once()
            return None
        history = {}
        if stand_in:
            stand_in.become(fetched, self._dt_s)
            starts = stand_in.starts(steps)
            history["state"] = per_world(stand_in.states(starts))
            history["time"] = per_world(steps["time"].astype(np.float32))
            if not stand_in.uses_rk4:  # That leaves the poses and contacts of its last stage.
                steps = starts
        for name in steps.keys() & _POSES:
            history[name] = steps[name].reshape(len(steps[name]), -1, _POSES[name])
        return history

    def _warn_once(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            text = (
                f"a failure came more than {self._states.steps} steps before it was judged, so its "
                "states are gone: call collect() more often, or raise keep_steps"
            )
            warn(text, RuntimeWarning)
