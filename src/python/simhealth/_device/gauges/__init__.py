"""Gauges that measure a pool's worlds on its device, for `observe` and `scan` alike.

They take the measures of src/collect/gauges from arrays that are too large to fetch, and decide
nothing: what is past the policy's lowest threshold goes to the host as a reading, and is judged
there. All that they remember stays on the device, so steps that the host skips change nothing.
"""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import warp as wp

from ... import _native
from ..._arrays import Array, Mask
from ..screen.tables import C
from ..screen.views import bind
from . import panel

# Newton's two states take turns, and a few more do no harm.
_KEPT_BINDINGS = 4


class Gauge:
    """A kernel that takes the panel and one struct.

    `own` gives some of the struct's members. `paths` says where the engine has each of the others,
    which are looked up at each launch, since a program may replace an array.
    """

    def __init__(
        self, kernel: Any, dim: Any, own: Mapping[str, Any], paths: Mapping[str, str]
    ) -> None:
        self.kernel, self.dim = kernel, dim
        self._struct = kernel.adj.args[1].type
        self._own, self._names = own, list(paths)
        self._look_up = operator.attrgetter(*paths.values(), "__class__")
        self._bound: dict[tuple[int, ...], tuple[Any, Any]] = {}

    def arguments(self, engine: Any) -> Any:
        found = self._look_up(engine)[:-1]
        key = tuple(each if isinstance(each, int) else id(each) for each in found)
        if key not in self._bound:
            members = {**self._own, **dict(zip(self._names, found, strict=True))}
            numbers = {name: int(each) for name, each in members.items() if isinstance(each, int)}
            bound = bind(self._struct, members | dict.fromkeys(numbers))
            for name, number in numbers.items():
                setattr(bound, name, number)
            if len(self._bound) == _KEPT_BINDINGS:
                self._bound.clear()
            self._bound[key] = (bound, found)  # The struct's views keep nothing alive.
        return self._bound[key][0]


class Gauges:
    """Without the engine's `time`, only a reset begins an episode."""

    def __init__(self, run: _native.Run, worlds: int, timestep: Any, time: Any = None) -> None:
        self._floors, holds_s, self.widths_m = map(np.frombuffer, run.gauge_plan())
        self.worlds, self.device = worlds, timestep.device
        self.items: list[Gauge] = []
        self.readings = self.zeros(panel.Reading, panel.ROWS)
        """On the device: what the latest step gave, as the array `readings` of a pool."""
        self._panel = made = panel.Panel()
        made.floors = self.table(self._floors, float)
        made.holds_s = self.table(holds_s, float)
        made.timestep, made.readings = timestep, self.readings
        made.ticks, made.counts = self.zeros(int), self.zeros(int)
        made.ticks.fill_(-1)
        self._time = self.table([], float) if time is None else time
        self._time_before = self.zeros(float)
        self._resets = self.zeros(int)

    def wants(self, *codes: int) -> bool:
        """Whether the policy holds any of these measures to a threshold."""
        return bool(np.isfinite(self._floors[list(codes)]).any())

    def table(self, values: Array | Iterable[Any], dtype: Any) -> Any:
        return wp.array(np.asarray(values), dtype=dtype, device=self.device)

    def zeros(self, dtype: Any, *shape: int) -> Any:
        """By world, and then by `shape`."""
        return wp.zeros((self.worlds, *shape), dtype=dtype, device=self.device)

    def scan(self, engine: Any, reasons: Any) -> None:
        """Only launches kernels. It reads RESET in the screen's `reasons`, and sets READING."""
        if not self.items:
            return
        self._panel.reasons = reasons
        self._launch(panel.begin_step, self.worlds, self._time, self._time_before)
        for gauge in self.items:
            self._launch(gauge.kernel, gauge.dim, gauge.arguments(engine))

    def observe(self, engine: Any, was_reset: Mask) -> None:
        """The same without a screen."""
        any_reset = was_reset.any()
        if any_reset:
            self._resets.assign(was_reset.astype(np.int32) * C.RESET)
        self.scan(engine, self._resets)
        if any_reset:
            self._resets.zero_()

    def _launch(self, kernel: Any, dim: Any, *more: Any) -> None:
        wp.launch(kernel, dim, [self._panel, *more], device=self.device, record_tape=False)
