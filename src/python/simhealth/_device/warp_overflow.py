"""MuJoCo Warp's mask of overflows, sorted out on the device."""

from typing import Any

import warp as wp

from .screen.tables import C, Worlds

wp.set_module_options({"enable_backward": False})


@wp.kernel
def _sort(
    mask: wp.array[wp.int32],
    time: wp.array[wp.float32],
    worlds: Worlds,
    bits: wp.vec2i,
    seen: wp.array[wp.vec2i],
    overflow: wp.array[wp.int32],
    diverged: wp.array[wp.int32],
) -> None:
    world = wp.tid()
    latest, old = seen[world][0], seen[world][1]
    if worlds.owed[world] & C.RESET:
        old = wp.where(time[world] <= worlds.time[world], 0, latest)
    old &= mask[world]
    seen[world] = wp.vec2i(mask[world], old)
    overflow[world] = mask[world] & ~old & bits[0]
    diverged[world] = mask[world] & ~old & bits[1]


class NewOverflow:
    """Only reset_data clears the engine's mask, so this leaves out what earlier episodes set."""

    def __init__(self, data: Any, dropping_bits: int, diverged_bits: int) -> None:
        self._data = data
        self._bits = wp.vec2i(dropping_bits, diverged_bits)
        self._seen = wp.zeros(data.nworld, dtype=wp.vec2i, device=data.time.device)
        self.arrays = {name: wp.zeros_like(data.overflow) for name in ("overflow", "diverged")}

    def update(self, worlds: Any) -> None:
        """Call it just before the screen's `scan`."""
        data = self._data
        inputs = [data.overflow, data.time, worlds, self._bits, self._seen, *self.arrays.values()]
        wp.launch(_sort, data.nworld, inputs, device=data.time.device, record_tape=False)
