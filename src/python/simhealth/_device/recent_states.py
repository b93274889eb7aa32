"""Each world's latest states, in a ring on the device. Only a failing world's are ever fetched."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from .._arrays import Arrays
from .screen.views import flat_rows

# By default it keeps this many steps, or as many as fit in these bytes.
_MOST_STEPS = 512
_MOST_BYTES = 256 << 20


@wp.kernel(enable_backward=False)
def _keep(
    source: wp.array2d[wp.float32],
    count: wp.array[wp.int64],
    ring: wp.array3d[wp.float32],
) -> None:
    world, column = wp.tid()
    ring[wp.int32(count[0] % wp.int64(ring.shape[0])), world, column] = source[world, column]


@wp.kernel(enable_backward=False)
def _advance(count: wp.array[wp.int64]) -> None:
    count[0] += wp.int64(1)


class RecentStates:
    """`sources` are float32 arrays with a leading world axis, which stay where they are."""

    def __init__(self, sources: Mapping[str, Any], steps: int | None) -> None:
        self._sources = {name: flat_rows(array) for name, array in sources.items() if array.size}
        self._device = next(iter(sources.values())).device
        if steps is None:
            step_bytes = sum(4 * array.size for array in self._sources.values())
            steps = max(2, min(_MOST_STEPS, _MOST_BYTES // step_bytes))
        self.steps = steps
        self._count = wp.zeros(1, dtype=wp.int64, device=self._device)
        self._rings = {
            name: wp.empty((steps, *array.shape), dtype=wp.float32, device=self._device)
            for name, array in self._sources.items()
        }

    def record(self) -> None:
        """It only launches kernels."""
        for name, source in self._sources.items():
            inputs = source, self._count, self._rings[name]
            wp.launch(_keep, source.shape, inputs, device=self._device, record_tape=False)
        wp.launch(_advance, 1, (self._count,), device=self._device, record_tape=False)

    def to_fetch(self, world: int) -> dict[str, Any]:
        return {"count": self._count} | {name: ring[:, world] for name, ring in self._rings.items()}

    def in_order(self, fetched: Arrays, last: int) -> Arrays | None:
        """The steps up to number `last`. None if that has been overwritten."""
        first = max(0, int(fetched["count"][0]) - self.steps)
        if first > last:
            return None
        slots = np.arange(first, last + 1) % self.steps
        return {name: fetched[name][slots].astype(np.float64) for name in self._rings}
