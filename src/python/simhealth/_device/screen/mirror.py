"""Which of the engine's arrays a record carries, and the host's arrays that it is unpacked into."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from ..._arrays import Array, Arrays
from .tables import C, Field
from .views import scalar_of, words

_NAN = 0xFFFFFFFF
_AWAKE = 1
# For each array of a step: its scope, the reasons for sending it, and what it reads as otherwise.
_SENT = {
    "time": (C.OF_WORLD, 0, 0),
    "overflow": (C.OF_WORLD, C.ASKED, 0),
    "diverged": (C.OF_WORLD, C.ASKED, 0),
    "readings": (C.OF_WORLD, C.READING, 0),
    "qpos": (C.OF_WORLD, C.BAD_NUMBER, 0),
    "qvel": (C.OF_WORLD, C.BAD_NUMBER, 0),
    "body_awake": (C.OF_WORLD, C.UNSCREENED, _AWAKE),
    "cvel": (C.OF_BODY, 0, _NAN),
    "subtree_com": (C.OF_ROOT, 0, _NAN),
}
_NOT_FIELDS = ("geom_xpos", "geom_xmat", "geom_xquat", "ncon", "contact")


class Mirror:
    """`fields` is for the kernels, and `host` for the native module."""

    def __init__(
        self,
        step: Mapping[str, Any],
        sizes: Mapping[str, Any],
        host_sizes: Arrays,
        poses: Arrays,
        pose_words: int,
    ) -> None:
        self._device_fields: list[Any] = []
        self._host_fields: list[tuple[Array, int, int, bool, int]] = []
        data: dict[str, Any] = {**poses, "ncon": np.zeros((1, 1, 1), np.int32), "contact": {}}
        for name, array in step.items():
            if name not in _NOT_FIELDS:
                scope, when, blank = _SENT[name]
                view = words(array, by_world=True)
                data[name] = _room_for(view, array)
                data[name].view(np.uint32).fill(blank)
                self._add(view, (data[name], scope, when, False, blank))
                if scope != C.OF_WORLD and "flex" in step["contact"]:
                    self._add(view, (data[name], C.OF_WORLD, C.FLEX, False, blank))
        for name, array in step["contact"].items():
            if name != "worldid":
                view = words(array, by_world=False, columns=3 if name == "frame" else None)
                data["contact"][name] = _room_for(view, array)
                self._add(view, (data["contact"][name], C.OF_CONTACT, 0, False, 0))
        for name, array in sizes.items():
            view = words(array, by_world=array.ndim > 1)
            if view.shape != host_sizes[name].shape:
                raise ValueError(f"{name} has another shape on the device than on the host")
            scope = C.OF_GEOM if name.startswith("geom_") else C.OF_WORLD
            self._add(view, (host_sizes[name], scope, C.RESIZED, True, 0))
        self.fields = wp.array(self._device_fields, dtype=Field, device=step["ncon"].device)
        self.host = (data, self._host_fields, pose_words)

    def most_words(self, scopes: tuple[int, ...]) -> int:
        """What those fields add to a record: for its world, or else for each row."""
        fields = [field for field in self._device_fields if field.scope in scopes]
        return sum(
            field.words.shape[2] * (field.words.shape[1] if field.scope == C.OF_WORLD else 1)
            for field in fields
        )

    def _add(self, view: Any, host: tuple[Array, int, int, bool, int]) -> None:
        field = Field()
        field.words, field.scope, field.when = view, host[1], host[2]
        self._device_fields.append(field)
        self._host_fields.append(host)


def _room_for(view: Any, array: Any) -> Array:
    """For one world."""
    return np.zeros((1, *view.shape[1:]), scalar_of(array))
