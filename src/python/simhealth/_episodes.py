"""Saved trajectories, checked against a model and laid out for the native module."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _mujoco
from ._arrays import Array, Arrays, to_numpy

# Looser than any rounding of a unit quaternion, to three decimals or to float16.
_QUATERNION_TOLERANCE = 2e-3


def _split(name: str, value: Any) -> list[Array]:
    """One array for each episode."""
    if not isinstance(value, list | tuple):
        value = to_numpy(value)
        if value.ndim == 0:
            raise TypeError(f"{name} must be an array or a list, with an item for each episode")
    try:
        arrays = [to_numpy(each) for each in value]
    except ValueError as error:
        raise ValueError(f"{name} has an episode whose states differ in shape") from error
    for array in arrays:
        if array.dtype.kind not in "fiu":
            raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return arrays


class Episodes:
    """What `judge` was given. The arrays are the caller's own, and are never written to."""

    def __init__(self, model: Any, given: Mapping[str, Any]) -> None:
        self._arrays = {
            name: _split(name, each) for name, each in given.items() if each is not None
        }
        if not self._arrays.get("qpos"):
            raise ValueError("qpos has no episodes")
        for name, episodes in self._arrays.items():
            self._check_shapes(model, name, episodes)
        for index, times in enumerate(self._arrays.get("t_s", ())):
            if not np.isfinite(times).all():
                raise ValueError(f"t_s of episode {index} must be finite")
        self._check_quaternions(model)

    def __len__(self) -> int:
        return len(self._arrays["qpos"])

    def packed(self, index: int) -> Arrays:
        return {
            name: np.require(episodes[index], np.float64, ["C", "A"])
            for name, episodes in self._arrays.items()
        }

    def was_float(self, index: int) -> bool:
        return bool(self._arrays["qpos"][index].dtype == np.float32)

    def spacing_s(self) -> float | None:
        """The usual time between two states, if their times were given and tell it."""
        steps = np.concatenate([[], *(np.diff(each) for each in self._arrays.get("t_s", ()))])
        forward = steps[steps > 0]
        return float(f"{np.median(forward):.6g}") if forward.size else None

    def _check_shapes(self, model: Any, name: str, episodes: list[Array]) -> None:
        axes, row = {
            "qpos": (", nq", (model.nq,)),
            "qvel": (", nv", (model.nv,)),
            "mocap_pos": (", nmocap, 3", (model.nmocap, 3)),
            "mocap_quat": (", nmocap, 4", (model.nmocap, 4)),
            "t_s": ("", ()),
        }[name]
        for index, array in enumerate(episodes):
            if array.shape == (0,):  # An empty list has no rows to show their shape.
                episodes[index] = array.reshape(0, *row)
            elif array.ndim == 0 or array.shape[1:] != row:
                wanted = ", ".join(["steps", *map(str, row)])
                advice = f"; for one episode, give [{name}]" if array.shape == row else ""
                raise ValueError(
                    f"{name} must have the shape (episodes, steps{axes}), so ({wanted}) for each "
                    f"episode of this model, but episode {index} has {array.shape}{advice}"
                )
        if len(episodes) != len(self):
            raise ValueError(f"{name} has {len(episodes)} episodes, and qpos has {len(self)}")
        for index, (array, qpos) in enumerate(zip(episodes, self._arrays["qpos"], strict=True)):
            if len(array) != len(qpos):
                raise ValueError(
                    f"episode {index} has {len(array)} steps in {name}, and {len(qpos)} in qpos"
                )

    def _check_quaternions(self, model: Any) -> None:
        kinds = _mujoco.library().mjtJoint
        is_free = model.jnt_type == int(kinds.mjJNT_FREE)
        joints = np.flatnonzero(is_free | (model.jnt_type == int(kinds.mjJNT_BALL)))
        starts = (model.jnt_qposadr + 3 * is_free)[joints]
        columns = starts[:, np.newaxis] + np.arange(4)
        for index, qpos in enumerate(self._arrays["qpos"] if joints.size else ()):
            if found := _find_unnormalised(qpos[:, columns]):
                step, which, length = found
                body = model.body(model.jnt_bodyid[joints[which]])
                place = f"qpos[{index}][{step}, {starts[which]}:{starts[which] + 4}]"
                raise _refusal(f"{place}, of body {body.name or body.id},", length)
        for index, quats in enumerate(self._arrays.get("mocap_quat", ())):
            if found := _find_unnormalised(quats):
                raise _refusal(f"mocap_quat[{index}][{found[0]}, {found[1]}]", found[2])


def _find_unnormalised(quats: Array) -> tuple[int, int, float] | None:
    """The first one's step, place and length. One that has blown up is for the judge to report."""
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", quats, quats, dtype=float, casting="unsafe"))
    errors = np.abs(lengths - 1)
    wrong = (errors > _QUATERNION_TOLERANCE) & (errors < _mujoco.library().mjMAXVAL)
    if not wrong.any():
        return None
    step, which = np.argwhere(wrong)[0]
    return int(step), int(which), float(lengths[step, which])


def _refusal(place: str, length: float) -> ValueError:
    advice = "check the order of the columns, or divide it by its length, as MuJoCo does"
    if length == 0:
        advice = "if the episodes are padded with zeros, give a list of them cut to their lengths"
    return ValueError(
        f"the quaternion {place} is not normalised: its length (norm) is {length:.4g}, where a "
        f"unit quaternion's is 1; {advice}"
    )
