"""Brings arrays from a device to the host."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from .._arrays import Arrays

_ALIGNMENT = 16


class Fetcher:
    """Brings many arrays to the host in one transfer, by packing them on their device first."""

    def __init__(self) -> None:
        self._packed: Any = None
        self._host: Any = None

    def fetch(self, arrays: Mapping[str, Any]) -> Arrays:
        """The results are valid until the next call."""
        offsets, size = {}, 0
        for name, array in arrays.items():
            offsets[name] = size
            size += -(-array.size * wp.types.type_size_in_bytes(array.dtype) // _ALIGNMENT)
        device = next(iter(arrays.values())).device
        size = max(size, 1) * _ALIGNMENT
        if self._packed is None or self._packed.size < size:
            self._packed = wp.empty(size + size // 2, dtype=wp.uint8, device=device)

        def slot(name: str, start: int, device: Any) -> Any:
            array, place = arrays[name], start + offsets[name] * _ALIGNMENT
            return wp.array(ptr=place, dtype=array.dtype, shape=array.shape, device=device)

        for name, array in arrays.items():
            if array.size:
                wp.copy(slot(name, self._packed.ptr, device), array)
        self._host = self._packed[:size].numpy()
        return {name: slot(name, self._host.ctypes.data, "cpu").numpy() for name in arrays}


def first_rows(array: Any, count: int) -> Any:
    """The rows of a pool that are in use; at least one, as Warp has no empty slices."""
    return array[: max(count, 1)] if count < len(array) else array
