"""Arrays as the native module takes them, with the three axes world, row and column."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Mask = NDArray[np.bool_]


def per_world(array: Array) -> Array:
    """For an array whose first axis is the world. A view, if its rows are packed."""
    rows = array.shape[1] if array.ndim > 1 else 1
    return array.reshape(len(array), rows, math.prod(array.shape[2:]))


def shared(array: Array) -> Array:
    """For an array whose first axis is the row."""
    return per_world(array[np.newaxis])


def to_numpy(value: Any) -> Array:
    """Also brings a Warp array or a PyTorch tensor over from its device."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
    return np.asarray(value.numpy() if hasattr(value, "numpy") else value)


def reals(name: str, value: ArrayLike) -> Array:
    array = to_numpy(value)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array.astype(np.float64, copy=False)


def name_arrays(geoms: Iterable[str], bodies: Iterable[str], joints: Iterable[str] = ()) -> Arrays:
    """The names of a described model's geoms, bodies and joints, as MuJoCo keeps them."""
    labels = [
        [label.encode(errors="replace") + b"\0" for label in each]
        for each in (geoms, bodies, joints)
    ]
    flat = [label for each in labels for label in each]
    starts = np.cumsum([0, *map(len, flat)])
    of_geoms, of_bodies, of_joints, _ = np.split(starts, np.cumsum([len(each) for each in labels]))
    return {
        "names": shared(np.frombuffer(b"".join(flat), np.uint8)),
        "name_geomadr": shared(of_geoms),
        "name_bodyadr": shared(of_bodies),
        # In Newton a joint is also what holds its bodies together, and what takes their controls.
        **dict.fromkeys(("name_jntadr", "name_eqadr", "name_actuatoradr"), shared(of_joints)),
    }


def indices(name: str, value: ArrayLike, count: int) -> NDArray[np.int64]:
    """Checks that each entry is one of `count` things."""
    array = to_numpy(value)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    if array.size and not 0 <= array.min() <= array.max() < count:
        outside = array.min() if array.min() < 0 else array.max()
        raise IndexError(f"{name} has {outside}, which is not from 0 to {count - 1}")
    return array.astype(np.int64, copy=False)


def world_mask(worlds: ArrayLike | None, count: int) -> Mask:
    """From None for every world, a boolean mask, an index, or several."""
    if worlds is None:
        return np.ones(count, np.bool_)
    array = to_numpy(worlds)
    if array.dtype.kind == "b":
        if array.shape != (count,):
            raise ValueError(f"a mask of worlds must have the shape ({count},), not {array.shape}")
        return np.ascontiguousarray(array)
    chosen = indices("worlds", array, count)
    mask = np.zeros(count, np.bool_)
    mask[chosen] = True
    # Engines take a mask of integers too, and read as indices it would reset the wrong worlds.
    if np.count_nonzero(mask) != chosen.size:
        raise ValueError("worlds has an index twice; if it is a mask, give it as booleans")
    return mask
