"""An engine's device arrays under the types that the kernels take. Nothing is copied."""

import math
from collections.abc import Mapping
from typing import Any

import warp as wp

_WORD_BYTES = 4


def _view(array: Any, dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    if not array.size:
        return wp.empty(shape, dtype=dtype, device=array.device)
    return wp.array(ptr=array.ptr, dtype=dtype, shape=shape, strides=strides, device=array.device)


def scalar_of(array: Any) -> Any:
    """The NumPy type of its numbers."""
    return wp.dtype_to_numpy(getattr(array.dtype, "_wp_scalar_type_", array.dtype))


def words(array: Any, *, by_world: bool, columns: int | None = None) -> Any:
    """With the axes world, row and column, as `per_world` and `shared` have them on the host."""
    shape, strides = list(array.shape), list(array.strides)
    if not by_world:
        shape, strides = [1, *shape], [0, *strides]
    if len(shape) == 1:
        shape, strides = [*shape, 1], [*strides, 0]
    if columns is None:
        columns = wp.types.type_size_in_bytes(array.dtype) // _WORD_BYTES
        for length in shape[2:]:
            columns *= length
    return _view(array, wp.int32, (*shape[:2], columns), (*strides[:2], _WORD_BYTES))


def raw_bytes(array: Any) -> Any:
    """By world, row and byte, whatever the size of its numbers."""
    shape, strides = (*array.shape, 1), (*array.strides, 0)
    row_bytes = wp.types.type_size_in_bytes(array.dtype) * math.prod(shape[2:])
    return _view(array, wp.uint8, (*shape[:2], row_bytes), (*strides[:2], 1))


def flat_rows(array: Any) -> Any:
    """All of each world's numbers in one row."""
    worlds, rows, columns = words(array, by_world=True).shape
    return _view(array, wp.float32, (worlds, rows * columns), (array.strides[0], _WORD_BYTES))


def bind(struct: Any, arrays: Mapping[str, Any]) -> Any:
    """A struct with those of the arrays that it has a member for, each as that member's type."""
    bound = struct()
    for name, member in struct.vars.items():
        if (array := arrays.get(name)) is not None:
            axes = member.type.ndim
            missing = max(axes - array.ndim, 0)  # A model's array may have no world axis.
            shape, strides = (1,) * missing + array.shape, (0,) * missing + array.strides
            setattr(bound, name, _view(array, member.type.dtype, shape[:axes], strides[:axes]))
    return bound
