"""Each world's latest states, in a ring on the device. Only a failing world's are ever fetched."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from .._arrays import Arrays
from .screen.views import flat_rows, raw_bytes, scalar_of, words

# By default it keeps this many steps, or as many as fit in these bytes.
_MOST_STEPS = 512
_MOST_BYTES = 256 << 20
# The threads that share an array's rows when one world is fetched.
_LANES = 32


@wp.kernel(enable_backward=False)
def _keep(
    source: wp.array2d[wp.float32],
    count: wp.array[wp.int64],
    ring: wp.array3d[wp.float32],
    lanes: int,
) -> None:
    world, lane = wp.tid()
    kept = ring[wp.int32(count[0] % wp.int64(ring.shape[0])), world]
    for column in range(lane, source.shape[1], lanes):
        kept[column] = source[world, column]


@wp.kernel(enable_backward=False)
def _advance(count: wp.array[wp.int64]) -> None:
    count[0] += wp.int64(1)


@wp.struct
class _Source:
    """One of its arrays is empty. Both are by world, row and column."""

    words: wp.array3d[wp.int32]
    flags: wp.array3d[wp.uint8]
    start: wp.int32


@wp.func
def _copy_rows(source: Any, world: int, lane: int, start: int, packed: wp.array[wp.int32]) -> None:
    if source.shape[0] == 0:
        return
    rows = source[world % source.shape[0]]
    for row in range(lane, rows.shape[0], _LANES):
        for column in range(rows.shape[1]):
            packed[start + row * rows.shape[1] + column] = wp.int32(rows[row, column])


@wp.kernel(enable_backward=False)
def _gather(sources: wp.array[_Source], world: int, packed: wp.array[wp.int32]) -> None:
    index, lane = wp.tid()
    source = sources[index]
    _copy_rows(source.words, world, lane, source.start, packed)
    _copy_rows(source.flags, world, lane, source.start, packed)


class _WorldFetcher:
    """Brings one world's share of many arrays to the host, in one launch and one transfer."""

    def __init__(self, arrays: Mapping[str, Any], device: Any) -> None:
        self._arrays = arrays  # The sources have only their addresses.
        sources, places, size = [], {}, 0
        for name, array in arrays.items():
            source, scalar = _Source(), np.dtype(scalar_of(array))
            if scalar.itemsize == 1:
                source.flags = view = raw_bytes(array)
                scalar = np.dtype(np.int32)
            else:
                source.words = view = words(array, by_world=True)
            source.start = size
            sources.append(source)
            size += view.shape[1] * view.shape[2]
            places[name] = slice(source.start, size), scalar
        self._sources = wp.array(sources, dtype=_Source, device=device)
        self._packed = wp.empty(size, dtype=wp.int32, device=device)
        self._host = np.empty(size, np.int32)
        self._fetched = {
            name: self._host[place].view(scalar) for name, (place, scalar) in places.items()
        }

    def fetch(self, world: int) -> Arrays:
        """The results are flat, and valid until the next call."""
        dim, inputs = (len(self._sources), _LANES), (self._sources, world, self._packed)
        wp.launch(_gather, dim, inputs, device=self._packed.device, record_tape=False)
        self._host[:] = self._packed.numpy()
        return self._fetched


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
        # Filling them now spares a CPU device the page faults in mid-run.
        self._rings = {
            name: wp.zeros((steps, *array.shape), dtype=wp.float32, device=self._device)
            for name, array in self._sources.items()
        }
        self._fetcher: _WorldFetcher | None = None
        self._beside: list[int] = []

    def record(self) -> None:
        """It only launches kernels."""
        for name, source in self._sources.items():
            # A CPU runs threads one after another, and is quicker with one for each world.
            lanes = source.shape[1] if self._device.is_cuda else 1
            inputs = source, self._count, self._rings[name], lanes
            wp.launch(_keep, (len(source), lanes), inputs, device=self._device, record_tape=False)
        wp.launch(_advance, 1, (self._count,), device=self._device, record_tape=False)

    def fetch(self, world: int, beside: Mapping[str, Any]) -> Arrays:
        """The world's ring for `in_order`, and its rows of `beside`. Valid until the next call."""
        identities = [id(array) for array in beside.values()]
        if not self._fetcher or identities != self._beside:  # A program may replace an array.
            rings = {name: ring.transpose((1, 0, 2)) for name, ring in self._rings.items()}
            self._fetcher = _WorldFetcher({"count": self._count, **rings, **beside}, self._device)
            self._beside = identities
        return self._fetcher.fetch(world)

    def in_order(self, fetched: Arrays, last: int) -> Arrays | None:
        """The steps up to number `last`. None if that has been overwritten."""
        first = max(0, int(fetched["count"][0]) - self.steps)
        if first > last:
            return None
        slots = np.arange(first, last + 1) % self.steps
        return {
            name: fetched[name].reshape(self.steps, -1)[slots].astype(np.float64)
            for name in self._rings
        }
