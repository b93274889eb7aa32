"""A Newton model in the collector's terms.

Newton numbers the shapes of all worlds in one sequence, where a run has one set of parts for them
all. So the shapes that have the same place in their worlds become one geom, and likewise bodies.
"""

import math
from typing import Any

import newton
import numpy as np

from .._arrays import Array, Arrays, name_arrays, per_world, shared

_PLANE, _MESH = 0, 7
# MuJoCo's numbers. Any other shape is left as a plane, which has no width.
_GEOM_TYPES = {"SPHERE": 2, "CAPSULE": 3, "ELLIPSOID": 4, "CYLINDER": 5, "BOX": 6}
_MESHED = ("MESH", "CONVEX_MESH", "CONE", "HFIELD")
_CONE_SIDES = 32
# A heightfield with more lines than this each way is drawn with only some of them.
_TERRAIN_LINES = 1024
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


def _cone(radius: float, half_height: float) -> tuple[Array, Array]:
    sides = np.arange(_CONE_SIDES)
    angles, following = math.tau * sides / _CONE_SIDES, np.roll(sides, -1)
    rim = [radius * np.cos(angles), radius * np.sin(angles), np.full(_CONE_SIDES, -half_height)]
    mantle = np.stack([sides, following, np.full(_CONE_SIDES, _CONE_SIDES)], axis=1)
    base = np.stack([0 * sides, following, sides], axis=1)[1:-1]
    return np.vstack([np.stack(rim, axis=1), [0, 0, half_height]]), np.vstack([mantle, base])


def _terrain(field: Any) -> tuple[Array, Array]:
    rows, columns = (
        np.linspace(0, count - 1, min(count, _TERRAIN_LINES)).round().astype(int)
        for count in (field.nrow, field.ncol)
    )
    x, y = np.meshgrid(2 * columns / columns[-1] - 1, 2 * rows / rows[-1] - 1)
    z = field.min_z + field.data[np.ix_(rows, columns)] * (field.max_z - field.min_z)
    width = len(columns)
    cells = np.arange(z.size, dtype=np.int32).reshape(z.shape)[:-1, :-1, np.newaxis]
    faces = cells + np.array([0, 1, width + 1, 0, width + 1, width], np.int32)
    return np.stack([field.hx * x, field.hy * y, z], axis=-1).reshape(-1, 3), faces.reshape(-1, 3)


def _is_surface(vertices: Array, faces: Array) -> bool:
    """Whether the triangles mostly face one way, as a terrain's do, and so enclose nothing."""
    corners = vertices[faces.reshape(-1, 3)].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    net, total = np.linalg.norm(normals.sum(axis=0)), np.linalg.norm(normals, axis=1).sum()
    return bool(net > _SURFACE_SHARE * total)


def _outline(source: Any, scale: Array, is_hull: bool) -> tuple[Array, Array, int]:
    """A shape's vertices and faces, and how many of those vertices its widths are measured from.

    A one-sided surface has no thickness to measure, so its vertices are only for a clip to draw.
    """
    if source is None:
        return *_cone(*scale[:2]), _CONE_SIDES + 1
    if isinstance(source, newton.Heightfield):
        vertices, faces = _terrain(source)
        return vertices * scale, faces, 0
    vertices, faces = source.vertices * scale, source.indices.reshape(-1, 3)
    return vertices, faces, 0 if not is_hull and _is_surface(vertices, faces) else len(vertices)


def _meshes(model: Any, types: Array, scales: Array) -> tuple[Array, Arrays]:
    """Each shape's mesh or -1, and the meshes with their scales applied."""
    ids = np.full(len(types), -1)
    known: dict[tuple[int, bytes, bool], int] = {}
    hulls = _is_type(types, "CONVEX_MESH").tolist()
    meshes = [(np.empty((0, 3)), np.empty((0, 3), np.int32), 0)]
    for shape in np.flatnonzero(_is_type(types, *_MESHED)):
        source, scale = model.shape_source[shape], scales[shape]
        if (key := (id(source), scale.tobytes(), hulls[shape])) not in known:
            known[key] = len(known)
            meshes.append(_outline(source, scale, hulls[shape]))
        ids[shape] = known[key]
    vertices, faces, measured = zip(*meshes, strict=True)
    face_counts = np.array([len(each) for each in faces])
    return ids, {
        "mesh_vert": shared(np.concatenate(vertices, dtype=np.float32)),
        "mesh_vertadr": shared(np.cumsum([len(each) for each in vertices])[:-1]),
        "mesh_vertnum": shared(np.array(measured)[1:]),
        "mesh_face": shared(np.concatenate(faces, dtype=np.int32)),
        "mesh_faceadr": shared(face_counts.cumsum()[:-1]),
        "mesh_facenum": shared(face_counts[1:]),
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
        joint_worlds, joint_types, children = (
            getattr(model, f"joint_{name}").numpy() if model.joint_count else np.empty(0, int)
            for name in ("world", "type", "child")
        )
        self.joints = Slots(joint_worlds, self.worlds, joint_types, body_ids[children])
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
            "jnt_bodyid": shared(body_ids[children[self.joints.first]]),
            **self._pairs(types),
            **meshes,
            **name_arrays(
                (model.shape_label[shape] for shape in self.geoms.first),
                ["world", *(model.body_label[body] for body in self.bodies.first)],
                (model.joint_label[joint] for joint in self.joints.first),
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
