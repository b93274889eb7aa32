"""Puts the host's plan on the device, and chooses the geoms whose poses are followed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from ... import _native
from ..._arrays import Array, Arrays, shared
from .tables import C, Geom, Pair, Plan, Pose

# With more fixed geoms than this, those that all worlds share become scenery.
_MAX_TRACKED_FIXED = 16
# Of a box in the scenery's tree, for float32's rounding far from the origin.
_TREE_MARGIN_M = 1e-3


class DevicePlan:
    """`plan` is for the kernels. `poses` are the mirror's, and hold the scenery's."""

    def __init__(self, native: _native.Run, arrays: Mapping[str, Any]) -> None:
        self._device = arrays["geom_xpos"].device
        self._fingerprint = native.screen_fingerprint()
        geoms, pairs, numbers, unscreened, settings = native.screen_plan()
        described: Array = np.frombuffer(geoms, Geom.numpy_dtype()).copy()
        self._described = described
        moving = np.flatnonzero(described["role"] == C.ROLE_MOVING)
        fixed = np.flatnonzero(described["role"] == C.ROLE_FIXED)
        self.pose_words = 7 if "geom_xquat" in arrays else 12
        self.poses = {
            "geom_xpos": np.full((1, len(described), 3), np.nan),
            "geom_xmat": np.full((1, len(described), 9), np.nan),
        }

        self.plan = plan = Plan()
        scenery = np.zeros(0, np.int64)
        if len(fixed) > _MAX_TRACKED_FIXED:
            bounded = fixed[described["shape"]["kind"][fixed] != C.PLANE]
            scenery = self._find_scenery(bounded, described, arrays)
        low, high = _boxes(self.poses, scenery, described["shape"]["half"][scenery])
        self._tree = wp.Bvh(self._upload(low, wp.vec3), self._upload(high, wp.vec3))
        plan.scenery_tree = self._tree.id
        tracked = np.concatenate([moving, np.setdiff1d(fixed, scenery)])
        slots = np.full(len(described), -1)
        slots[tracked] = np.arange(len(tracked))
        # A CPU runs threads one after another, and is quicker with one for each world.
        plan.lanes = max(len(tracked), 1) if self._device.is_cuda else 1
        plan.slots = self._upload(slots, wp.int32)
        plan.tracked = self._upload(tracked, wp.int32)
        plan.geoms = self._upload(described, Geom)
        table = np.frombuffer(pairs, Pair.numpy_dtype()).reshape(len(moving), len(described))
        plan.pairs = self._upload(table, Pair)
        plan.numbers = self._upload(np.frombuffer(numbers, np.float32), wp.float32)
        plan.unscreened = self._upload(np.frombuffer(unscreened, np.int32), wp.int32)
        plan.raises_fast, *shares = settings
        plan.deep_share, plan.clear_share, plan.pierced_share, plan.touch_share = shares
        plan.thinnest = float(described["shape"]["inner"].min(initial=np.inf))

    def refresh(self, native: _native.Run) -> None:
        """Writes new thresholds into the same arrays, which a captured graph goes on reading."""
        if self._fingerprint == (fingerprint := native.screen_fingerprint()):
            return
        self._fingerprint = fingerprint
        geoms, pairs, _, unscreened, _ = native.screen_plan()
        # The meshes stay as they were planned, since a world with another is not screened.
        described = self._described
        latest: Array = np.frombuffer(geoms, described.dtype)
        described["half_thickness"] = latest["half_thickness"]
        self.plan.geoms.assign(described)
        if self.plan.pairs.size:
            table = np.frombuffer(pairs, Pair.numpy_dtype())
            self.plan.pairs.assign(table.reshape(self.plan.pairs.shape))
        self.plan.unscreened.assign(np.frombuffer(unscreened, np.int32))

    def _upload(self, values: Array, dtype: Any) -> Any:
        if not values.size:
            return wp.empty(values.shape, dtype=dtype, device=self._device)
        return wp.array(values, dtype=dtype, device=self._device)

    def _find_scenery(self, fixed: Array, described: Array, arrays: Mapping[str, Any]) -> Array:
        """Those of the geoms that are alike in all worlds. Their poses are noted."""
        firsts, alike = [], np.ones(len(fixed), np.bool_)
        for name in (
            "geom_xpos",
            "geom_xquat" if self.pose_words == 7 else "geom_xmat",
            "geom_size",
        ):
            values = arrays[name].numpy()
            values = values.reshape(*values.shape[:2], -1)
            alike &= (values.min(axis=0) == values.max(axis=0)).all(axis=1)[fixed]
            firsts.append(values[0])
        scenery: Array = fixed[alike]
        if not len(scenery):
            return scenery
        numbers = np.full((len(described), self.pose_words), np.nan, np.float32)
        numbers[scenery] = np.hstack(firsts[:2])[scenery]
        _native.put_poses({**self.poses, "contact": {}}, shared(numbers))

        padded = np.pad(numbers[scenery], ((0, 0), (0, 12 - self.pose_words)))
        self.plan.scenery = self._upload(scenery, wp.int32)
        self.plan.scenery_poses = self._upload(padded.view(Pose.numpy_dtype())[:, 0], Pose)
        self.plan.scenery_sizes = self._upload(firsts[2][scenery], wp.vec3)
        return scenery


def _boxes(poses: Arrays, geoms: Array, halves: Array) -> tuple[Array, Array]:
    if not len(geoms):  # A tree cannot be empty.
        return np.zeros((1, 3)), np.zeros((1, 3))
    turns = np.abs(poses["geom_xmat"][0, geoms].reshape(-1, 3, 3))
    reach = np.einsum("gij,gj->gi", turns, halves) + _TREE_MARGIN_M
    return poses["geom_xpos"][0, geoms] - reach, poses["geom_xpos"][0, geoms] + reach
