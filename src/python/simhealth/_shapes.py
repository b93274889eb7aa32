"""The shapes of a Run's parts, as the model that the collector reads."""

from collections.abc import Mapping, Sequence
from typing import Any, Required, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Arrays, indices, name_arrays, reals, shared

# MuJoCo's number for each type, and the keys that it needs.
_TYPES = {
    "plane": (0, ()),
    "heightfield": (1, ("half_widths_m", "heights_m", "base_m")),
    "sphere": (2, ("radius_m",)),
    "capsule": (3, ("radius_m", "half_length_m")),
    "ellipsoid": (4, ("half_widths_m",)),
    "cylinder": (5, ("radius_m", "half_length_m")),
    "box": (6, ("half_widths_m",)),
    "mesh": (7, ("vertices_m",)),
}
# The collector keeps an excluded pair of bodies in 32 bits.
_MAX_EXCLUDED_BODY = 0xFFFF


class Shape(TypedDict, total=False):
    """A solid round its part's origin. Capsules, cylinders and a plane's normal lie along z."""

    type: Required[str]
    radius_m: float
    half_length_m: float
    half_widths_m: ArrayLike
    vertices_m: ArrayLike
    faces: ArrayLike
    heights_m: ArrayLike
    base_m: float


def _lengths(shape: Mapping[str, Any], key: str, *form: int) -> Array:
    lengths = reals(key, shape[key])
    if lengths.shape != form or not ((lengths > 0) & (lengths < np.inf)).all():
        raise ValueError(
            f"{key} must be {form[0] if form else 'one'} length{'s' * len(form)} above 0"
        )
    return lengths.reshape(-1)


class _Solids:
    """The geoms so far, with their meshes and heightfields."""

    def __init__(self) -> None:
        self.geoms: list[tuple[int, Array, int]] = []
        self.meshes: list[tuple[Array, Array]] = []
        self.fields: list[tuple[Array, list[float]]] = []

    def add(self, shape: Any) -> None:
        if not isinstance(shape, Mapping):
            raise TypeError(f"it must be a dict, not {type(shape).__name__}")
        if (kind := shape.get("type")) not in _TYPES:
            raise ValueError(f"its type is one of {', '.join(_TYPES)}, not {kind!r}")
        number, keys = _TYPES[kind]
        if set(shape) - {"type", "faces" if kind == "mesh" else "type"} != set(keys):
            raise ValueError(f"a {kind} takes {' and '.join(keys) or 'nothing more'}")
        size: list[float] = []
        asset = -1
        if kind == "mesh":
            asset = self._add_mesh(shape)
        elif kind == "heightfield":
            asset = self._add_field(shape)
        elif keys == ("half_widths_m",):
            size = [*_lengths(shape, "half_widths_m", 3)]
        else:
            size = [_lengths(shape, key)[0] for key in keys]
        self.geoms.append((number, np.array([*size, 0.0, 0.0, 0.0][:3]), asset))

    def _add_mesh(self, shape: Mapping[str, Any]) -> int:
        vertices = reals("vertices_m", shape["vertices_m"])
        if vertices.shape[1:] != (3,) or len(vertices) < 4 or not np.isfinite(vertices).all():
            raise ValueError("vertices_m must have 4 or more rows of 3 finite numbers")
        faces = indices("faces", shape.get("faces", np.empty((0, 3))), len(vertices))
        if faces.shape[1:] != (3,):
            raise ValueError("faces must have rows of 3 indices")
        self.meshes.append((vertices, faces))
        return len(self.meshes) - 1

    def _add_field(self, shape: Mapping[str, Any]) -> int:
        heights = reals("heights_m", shape["heights_m"])
        if heights.ndim != 2 or min(heights.shape) < 2:
            raise ValueError("heights_m must have 2 or more rows and columns")
        if not ((heights >= 0) & (heights < np.inf)).all():
            raise ValueError("heights_m must be finite, and 0 or more")
        top_m = heights.max() or 1.0
        size = [*_lengths(shape, "half_widths_m", 2), top_m, *_lengths(shape, "base_m")]
        self.fields.append((heights / top_m, size))
        return len(self.fields) - 1

    def arrays(self) -> Arrays:
        types, sizes, assets = map(np.array, zip(*self.geoms, strict=True))
        arrays = {"geom_type": types, "geom_size": sizes, "geom_dataid": assets}
        if self.meshes:
            vertices, faces = zip(*self.meshes, strict=True)
            for name, each, dtype in (("vert", vertices, np.float32), ("face", faces, np.int32)):
                counts = np.array([len(rows) for rows in each])
                arrays[f"mesh_{name}"] = np.concatenate(each).astype(dtype)
                arrays[f"mesh_{name}num"] = counts
                arrays[f"mesh_{name}adr"] = counts.cumsum() - counts
        if self.fields:
            grids, field_sizes = zip(*self.fields, strict=True)
            rows, columns = np.array([grid.shape for grid in grids]).T
            arrays |= {"hfield_nrow": rows, "hfield_ncol": columns}
            arrays["hfield_size"] = np.array(field_sizes)
            arrays["hfield_adr"] = (rows * columns).cumsum() - rows * columns
            arrays["hfield_data"] = np.concatenate(grids, axis=None).astype(np.float32)
        return arrays


def _body_of(part: Mapping[str, Any]) -> str | None:
    """None for the world, which holds what never moves and what has no shape."""
    if "shape" not in part:
        return None
    return part.get("body") or (None if part.get("kind") == "static" else part["name"])


def _exclusions(pairs: Sequence[Sequence[str]], bodies: Mapping[str, int]) -> Array:
    signatures = []
    for pair in pairs:
        if isinstance(pair, str) or len(pair) != 2:
            raise ValueError(f"exclude must be a list of pairs of names, and has {pair!r}")
        for name in pair:
            if not 0 < bodies.get(name, 0) <= _MAX_EXCLUDED_BODY:
                raise ValueError(f"exclude names {name!r}, which is no body that has a shape")
        signatures.append(bodies[pair[0]] << 16 | bodies[pair[1]])
    return np.array(signatures, np.int64)


def model_of(
    parts: Sequence[Mapping[str, Any]], exclude: Sequence[Sequence[str]], dt_s: float
) -> Arrays:
    """Each part is a geom. One with no shape is a plane that collides with nothing."""
    solids = _Solids()
    excluded = {name for pair in exclude for name in pair}
    bodies: dict[str, int] = {}
    owners, moved_by_physics = [], set()
    for part in parts:
        kind, body = part.get("kind", "rigid"), _body_of(part)
        try:
            if "shape" in part and kind not in ("rigid", "static"):
                raise ValueError("only a rigid or static part has one")
            solids.add(part.get("shape", {"type": "plane"}))
        except (TypeError, ValueError, IndexError) as error:
            raise type(error)(f"the shape of {part['name']!r}: {error}") from None
        if body is None and "shape" in part and part["name"] in excluded:
            body = part["name"]
        owners.append(0 if body is None else bodies.setdefault(body, len(bodies) + 1))
        if body is not None and kind == "rigid":
            moved_by_physics.add(owners[-1])
    has_shape = np.array(["shape" in part for part in parts], np.int32)
    placed = [body > 0 and body not in moved_by_physics for body in range(len(bodies) + 1)]
    labels = [part["name"] if "shape" in part else "" for part in parts]
    arrays = {
        **solids.arrays(),
        "geom_bodyid": np.array(owners),
        "geom_contype": has_shape,
        "geom_conaffinity": has_shape,
        "body_weldid": np.arange(len(bodies) + 1),
        "body_mocapid": np.array(placed) - 1,
        "exclude_signature": _exclusions(exclude, bodies),
        "timestep": np.array([float(dt_s)]),
    }
    return {name: shared(array) for name, array in arrays.items()} | name_arrays(
        labels, ["world", *bodies]
    )
