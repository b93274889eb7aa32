"""A Newton step as the arrays that the collector reads, made and kept on Newton's device."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import warp as wp

from . import newton_kernels as kernels
from .newton_shapes import Shapes, Slots

_CONTACT_INPUTS = ("count", "shape0", "shape1", "point0", "point1", "margin0", "margin1", "normal")
_CONTACT = {
    "dist": float,
    "geom": wp.vec2i,
    "frame": wp.vec3,
    "pos": wp.vec3,
    "worldid": int,
    "type": int,
}
# The narrow phase's buffers, and the counts of what was offered to each.
_BUFFERS = {
    "gjk_candidate_pairs": "gjk_candidate_pairs_count",
    "split_gjk_work_items": "split_gjk_work_count",
    "split_manifold_work_items": "split_manifold_work_count",
    "shape_pairs_mesh": "shape_pairs_mesh_count",
    "triangle_pairs": "triangle_pairs_count",
    "shape_pairs_mesh_plane": "shape_pairs_mesh_plane_count",
    "shape_pairs_mesh_mesh": "shape_pairs_mesh_mesh_count",
    "shape_pairs_sdf_sdf": "shape_pairs_sdf_sdf_count",
}


def _buffers(pipeline: Any) -> Iterator[tuple[Any, int]]:
    """The count and room of each buffer that Newton itself warns about, if this release has it."""
    narrow = pipeline.narrow_phase
    yield pipeline.broad_phase_pair_count, len(pipeline.broad_phase_shape_pairs)
    for name, count in _BUFFERS.items():
        if (buffer := getattr(narrow, name, None)) is not None:
            yield getattr(narrow, count), len(buffer)
    if getattr(narrow, "split_gjk_mpr", False):
        sparse = narrow.sparse_gjk_pairs
        queries = pipeline.broad_phase_pair_count if sparse else narrow.gjk_candidate_pairs_count
        yield queries, len(narrow.split_query_results)
    reducers = [narrow.global_contact_reducer]
    if (hydroelastic := narrow.hydroelastic_sdf) is not None:
        yield hydroelastic.block_broad_collide_count, hydroelastic.max_num_blocks_broad
        yield from zip(hydroelastic.iso_buffer_counts[1:4], hydroelastic.iso_max_dims, strict=False)
        yield hydroelastic.iso_voxel_count, hydroelastic.max_num_iso_voxels
        yield hydroelastic.contact_reduction.contact_count, hydroelastic.max_num_face_contacts
        reducers.append(hydroelastic.contact_reduction.reducer)
    for reducer in reducers:
        yield getattr(reducer, "ht_insert_failures", None), 0
        yield getattr(reducer, "buffer_overflows", None), 0


def _counters(pipeline: Any) -> list[Any]:
    counters = []
    for counts, room in _buffers(pipeline):
        if counts is not None:
            counters.append(kernels.Counter())
            counters[-1].counts, counters[-1].room = counts, room
    return counters


class NewtonArrays:
    def __init__(self, model: Any, shapes: Shapes) -> None:
        self._model = model
        self._layout = self._make_layout(shapes)
        self._counters = wp.array([], dtype=kernels.Counter, device=model.device)
        self._never = self._zeros(1, int)

        geoms, bodies = shapes.geoms.items.shape, shapes.bodies.items.shape
        with_world_body = (shapes.worlds, bodies[1] + 1)
        self.sizes = {
            "geom_size": self._zeros(geoms, wp.vec3),
            "geom_pos": self._zeros(geoms, wp.vec3),
            "geom_quat": self._zeros(geoms, wp.quat),
            "body_mass": self._zeros(with_world_body, float),
        }
        self.resized = self._zeros(1, int)
        """Set to 1 whenever one of `sizes` changes."""
        self.state = {
            "geom_xpos": self._zeros(geoms, wp.vec3),
            "geom_xquat": self._zeros(geoms, wp.quat),
            "qpos": self._zeros(bodies, wp.transform),
            "qvel": self._zeros(bodies, wp.spatial_vector),
            "cvel": self._zeros(with_world_body, wp.spatial_vector),
            "subtree_com": self._zeros(with_world_body, wp.vec3),
            "overflow": self._zeros(shapes.worlds, int),
        }
        self.ncon = self._zeros(1, int)
        self.contact: dict[str, Any] = {}
        self.room: int | None = None
        self._place(model)  # A model holds a state too: the one it starts in.

    def follow(self, pipeline: Any) -> None:
        """Makes its full buffers an overflow. Call it before `update` is captured."""
        self._counter_list = _counters(pipeline)  # It keeps alive what the next points at.
        device = self._model.device
        self._counters = wp.array(self._counter_list, dtype=kernels.Counter, device=device)

    def make_room(self, room: int) -> None:
        """For as many contacts as Newton has room for, so that both overflow together."""
        if room != self.room:
            self.room = room
            self.contact = {name: self._zeros(room, dtype) for name, dtype in _CONTACT.items()}

    def update(self, state: Any, contacts: Any) -> None:
        """Only launches kernels, once there is room for the contacts."""
        self._place(state)
        found = [getattr(contacts, f"rigid_contact_{name}") for name in _CONTACT_INPUTS]
        self._launch(
            kernels.place_contacts,
            self.room,
            *(self._layout, state.body_q, self._model.shape_margin),
            *found,
            *self.contact.values(),
        )
        self._launch(
            kernels.read_counters,
            self.state["overflow"].shape,
            *(self._counters, getattr(contacts, "_reduction_overflow", self._never)),
            *(contacts.rigid_contact_count, self.ncon, self.state["overflow"]),
        )

    def _place(self, state: Any) -> None:
        model, out = self._model, self.state | self.sizes
        self._launch(
            kernels.place_geoms,
            self._layout.slot_shapes.shape,
            *(self._layout, state.body_q, model.shape_scale, model.shape_transform),
            *(out["geom_xpos"], out["geom_xquat"]),
            *(out["geom_size"], out["geom_pos"], out["geom_quat"], self.resized),
        )
        self._launch(
            kernels.place_bodies,
            self._layout.slot_bodies.shape,
            *(self._layout, state.body_q, state.body_qd, model.body_com, model.body_mass),
            *(out["qpos"], out["qvel"], out["cvel"], out["subtree_com"]),
            *(out["body_mass"], self.resized),
        )

    def _make_layout(self, shapes: Shapes) -> Any:
        def on_device(values: Any) -> Any:
            return wp.array(values.astype(np.int32), dtype=int, device=self._model.device)

        def with_stand_ins(slots: Slots) -> Any:
            return on_device(np.where(slots.items >= 0, slots.items, -1 - slots.first))

        layout = kernels.Layout()
        layout.slot_shapes = with_stand_ins(shapes.geoms)
        layout.slot_bodies = with_stand_ins(shapes.bodies)
        layout.shape_geom = on_device(shapes.geoms.of_item)
        layout.shape_world = on_device(shapes.world)
        layout.shape_body = on_device(shapes.body)
        return layout

    def _zeros(self, shape: Any, dtype: Any) -> Any:
        return wp.zeros(shape, dtype=dtype, device=self._model.device)

    def _launch(self, kernel: Any, shape: Any, *arguments: Any) -> None:
        wp.launch(kernel, shape, arguments, device=self._model.device, record_tape=False)
