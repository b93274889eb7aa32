"""A Newton model in the collector's terms.

Newton numbers the shapes of all worlds in one sequence, where a run has one set of parts for them
all. So the shapes that have the same place in their worlds become one geom, and likewise bodies.
"""

import math
from typing import Any

import newton
import numpy as np

from ._arrays import Array, Arrays, name_arrays, per_world, shared

_PLANE, _MESH = 0, 7
# MuJoCo's numbers. Any other shape is left as a plane, which has no width.
_GEOM_TYPES = {"SPHERE": 2, "CAPSULE": 3, "ELLIPSOID": 4, "CYLINDER": 5, "BOX": 6}
_MESHED = ("MESH", "CONVEX_MESH", "CONE")
_CONE_SIDES = 32
# Of a mesh's area, net along one direction. It is 0 for a closed mesh, and 1 for a flat sheet.
_SURFACE_SHARE = 0.5


def _is_type(types: Array, *names: str) -> Array:
    return np.isin(types, [int(getattr(newton.GeoType, name, -1)) for name in names])


def _places(owners: Array) -> Array:
    """Each item's position among its own world's. Shared ones, of world -1, count as a world."""
    order = np.argsort(owners, kind="stable")
    places = np.empty(len(owners), np.int64)
    places[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return places


class Slots:
    """Items with equal keys, in different worlds, share a slot."""

    def __init__(self, owners: Array, worlds: int, *keys: Array) -> None:
        rows = np.stack([owners >= 0, _places(owners), *keys], axis=1)
        _, self.first, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        self.of_item = inverse.reshape(-1)
        self.items = np.full((worlds, len(self.first)), -1)
        """The item in each world's slot, or -1."""
        own = np.flatnonzero(owners >= 0)
        self.items[owners[own], self.of_item[own]] = own
        self.items[:, self.of_item[owners < 0]] = np.flatnonzero(owners < 0)

    def gather(self, values: Array) -> Array:
        """By world and slot. An empty slot has the value of the first world that fills it."""
        gathered: Array = values[np.where(self.items >= 0, self.items, self.first)]
        return gathered


def _cone(radius: float, half_height: float) -> Array:
    angles = np.linspace(0, math.tau, _CONE_SIDES, endpoint=False)
    rim = [radius * np.cos(angles), radius * np.sin(angles), np.full(_CONE_SIDES, -half_height)]
    return np.vstack([np.stack(rim, axis=1), [0, 0, half_height]])


def _is_surface(vertices: Array, faces: Array) -> bool:
    """Whether the triangles mostly face one way, as a terrain's do, and so enclose nothing."""
    corners = vertices[faces.reshape(-1, 3)].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    net, total = np.linalg.norm(normals.sum(axis=0)), np.linalg.norm(normals, axis=1).sum()
    return bool(net > _SURFACE_SHARE * total)


def _outline(source: Any, scale: Array, is_hull: bool) -> Array:
    """A shape's vertices. A one-sided surface has no thickness to measure, so it gets none."""
    if source is None:
        return _cone(*scale[:2])
    vertices: Array = source.vertices * scale
    return vertices[:0] if not is_hull and _is_surface(vertices, source.indices) else vertices


def _meshes(model: Any, types: Array, scales: Array) -> tuple[Array, Arrays]:
    """Each shape's mesh or -1, and the meshes with their scales applied."""
    ids = np.full(len(types), -1)
    known: dict[tuple[int, bytes, bool], int] = {}
    hulls = _is_type(types, "CONVEX_MESH").tolist()
    meshes = [np.empty((0, 3))]
    for shape in np.flatnonzero(_is_type(types, *_MESHED)):
        source, scale = model.shape_source[shape], scales[shape]
        if (key := (id(source), scale.tobytes(), hulls[shape])) not in known:
            known[key] = len(known)
            meshes.append(_outline(source, scale, hulls[shape]))
        ids[shape] = known[key]
    counts = np.array([len(mesh) for mesh in meshes])
    return ids, {
        "mesh_vert": shared(np.concatenate(meshes).astype(np.float32)),
        "mesh_vertadr": shared(counts.cumsum()[:-1]),
        "mesh_vertnum": shared(counts[1:]),
    }


def _welds(model: Any) -> Array:
    """For each body, the first of those that fixed joints tie it to; -1 for the world."""
    welds = np.append(np.arange(model.body_count), -1)
    if model.joint_count:
        fixed = model.joint_type.numpy() == int(newton.JointType.FIXED)
        welds[model.joint_child.numpy()[fixed]] = model.joint_parent.numpy()[fixed]
    for _ in range(len(welds).bit_length()):
        welds = welds[welds]
    return welds[:-1]


class Shapes:
    """Body 0 is the world, so body slot i is body i + 1."""

    def __init__(self, model: Any) -> None:
        if not model.shape_count or not model.body_count:
            raise ValueError("the model has no rigid bodies with shapes")
        self._model = model
        self.worlds = max(model.world_count, 1)
        self.world = model.shape_world.numpy().copy()
        self.body = model.shape_body.numpy().copy()
        types = model.shape_type.numpy()
        self.bodies = Slots(model.body_world.numpy(), self.worlds)
        body_ids = np.append(self.bodies.of_item + 1, 0)
        self.geoms = Slots(self.world, self.worlds, types, body_ids[self.body])

        geom_types = np.where(_is_type(types, *_MESHED), _MESH, _PLANE)
        for name, number in _GEOM_TYPES.items():
            geom_types[_is_type(types, name)] = number
        mesh_ids, meshes = _meshes(model, types, model.shape_scale.numpy())
        collides = model.shape_flags.numpy() & int(newton.ShapeFlags.COLLIDE_SHAPES) != 0
        present = self.geoms.gather(collides) & (self.geoms.items >= 0)
        kinematic = model.body_flags.numpy() & int(newton.BodyFlags.KINEMATIC) != 0
        self.arrays = {
            "geom_type": shared(geom_types[self.geoms.first]),
            "geom_bodyid": shared(body_ids[self.body[self.geoms.first]]),
            "geom_dataid": per_world(self.geoms.gather(mesh_ids)),
            # These masks never match: the pairs say what may collide.
            "geom_contype": per_world(present.astype(np.int32)),
            "geom_conaffinity": shared(np.zeros(len(self.geoms.first), np.int32)),
            "body_weldid": shared(np.append(0, body_ids[_welds(model)[self.bodies.first]])),
            "body_mocapid": shared(np.append(-1, kinematic[self.bodies.first] - 1)),
            **self._pairs(types),
            **meshes,
            **name_arrays(
                (model.shape_label[shape] for shape in self.geoms.first),
                ["world", *(model.body_label[body] for body in self.bodies.first)],
            ),
        }

    def _pairs(self, types: Array) -> Arrays:
        """The pairs that are tested for passing through: those whose outlines are known exactly."""
        listed = self._model.shape_contact_pairs
        pairs = np.empty((0, 2), np.int32) if listed is None else listed.numpy().reshape(-1, 2)
        endless = _is_type(types, "PLANE") & ~self._model.shape_scale.numpy()[:, :2].any(axis=1)
        convex = _is_type(types, *_GEOM_TYPES, "CONVEX_MESH", "CONE")
        everywhere = self.geoms.items.min(axis=0)[self.geoms.of_item] >= 0
        known = (endless | convex) & everywhere
        slots = np.sort(self.geoms.of_item[pairs[known[pairs].all(axis=1)]], axis=1)
        count = len(self.geoms.first)
        first, second = np.divmod(np.unique(slots[:, 0] * count + slots[:, 1]), count)
        return {"pair_geom1": shared(first), "pair_geom2": shared(second)}
