"""A model on CPU MuJoCo that stands in for one world of MuJoCo Warp, to replay its failure."""

import copy
from typing import Any

import numpy as np
import warp as wp

from .. import _mujoco
from .._arrays import Array, Arrays

# What a step starts from, and what it is given. The names are those of both engines' data.
_EVOLVING = {"time": "TIME", "qpos": "QPOS", "qvel": "QVEL", "act": "ACT"}
_GIVEN = {"ctrl": "CTRL", "mocap_pos": "MOCAP_POS", "mocap_quat": "MOCAP_QUAT"}
STATE = (*_EVOLVING, *_GIVEN)
_CHOICES = ("integrator", "cone", "solver", "iterations", "disableflags", "enableflags")
_AMOUNTS = ("gravity", "wind", "density", "viscosity")
# A change to these leaves the bodies' trees of boxes stale, and Warp has none.
_PLACING = ("geom_size", "geom_pos", "geom_quat", "geom_dataid")
# Two positions that differ by more than this share of their size are not one, rounded twice.
_ROUNDING = 1e-5


def _has_world_axis(array: Any, host: Any) -> bool:
    if not (isinstance(array, wp.array) and isinstance(host, np.ndarray) and host.size):
        return False
    numbers = array.size * getattr(array.dtype, "_length_", 1)
    return bool(array.shape[1:2] == host.shape[:1] and numbers == array.shape[0] * host.size)


class StandIn:
    def __init__(self, host_model: Any, model: Any) -> None:
        mujoco = _mujoco.library()
        self._original, self._warp_model = host_model, model
        self._model = copy.copy(host_model)
        # The compiler's short cuts do not hold for frames that have been moved since.
        self._model.geom_sameframe[:] = self._model.body_sameframe[:] = 0
        self._fields = [
            name
            for name, array in vars(model).items()
            if _has_world_axis(array, getattr(host_model, name, None))
        ]
        self._given: dict[str, bytes] = {}
        self._differs: dict[str, bool] = {}  # From the host's model.
        data = mujoco.MjData(self._model)
        self._signature = int(mujoco.mjtState.mjSTATE_INTEGRATION)
        self._states = np.zeros((1, mujoco.mj_stateSize(self._model, self._signature)))
        mujoco.mj_getState(self._model, data, self._states[0], self._signature)
        self.instance = _mujoco.instance(self._model, data)

    @property
    def uses_rk4(self) -> bool:
        return bool(self._model.opt.integrator == _mujoco.library().mjtIntegrator.mjINT_RK4)

    def to_fetch(self) -> dict[str, Any]:
        """All that may have been randomised. Each has a leading world axis."""
        model = self._warp_model
        arrays = {name: getattr(model, name) for name in self._fields}
        return arrays | {name: getattr(model.opt, name) for name in _AMOUNTS}

    def become(self, fetched: Arrays, dt_s: float) -> None:
        """Most arrays are as the world before had them, and those are left alone."""
        model = self._model
        for name in self._fields:
            if (given := fetched[name].tobytes()) != self._given.get(name):
                self._given[name] = given
                original = getattr(self._original, name)
                own = fetched[name].reshape(original.shape)
                is_same = own == original.astype(own.dtype)
                getattr(model, name)[:] = np.where(is_same, original, own)
                self._differs[name] = not is_same.all()
        for name in _AMOUNTS:
            setattr(model.opt, name, fetched[name].squeeze())
        for name in _CHOICES:
            setattr(model.opt, name, int(getattr(self._warp_model.opt, name)))
        if any(self._differs.get(name) for name in _PLACING):
            model.opt.disableflags |= int(_mujoco.library().mjtDisableBit.mjDSBL_MIDPHASE)
        model.opt.timestep = dt_s

    def starts(self, ends: Arrays) -> Arrays:
        """The states from which steps began, given those in which they ended.

        A step begins where the one before ended, unless a reset, an edit or a step came between.
        Then its position is found by moving back at its last velocity, which is exact for Euler.
        """
        mujoco, dt_s = _mujoco.library(), self._model.opt.timestep
        back = {name: ends[name].copy() for name in _EVOLVING if name in ends}
        back["time"] -= dt_s
        before = {name: np.vstack([back[name][:1], ends[name][:-1]]) for name in back}
        jumped = (np.abs(back["time"] - before["time"]) > dt_s / 2)[:, 0]
        if "qpos" in ends:
            for qpos, qvel in zip(back["qpos"], ends["qvel"], strict=True):
                mujoco.mj_integratePos(self._model, qpos, qvel, -dt_s)
            if not self.uses_rk4:
                with np.errstate(invalid="ignore"):
                    apart = np.abs(back["qpos"] - before["qpos"]) / (1 + np.abs(back["qpos"]))
                jumped |= (apart > _ROUNDING).any(axis=1)
            jumped &= np.isfinite(back["qpos"]).all(axis=1)
        jumped[0] = True
        return ends | {name: np.where(jumped[:, None], back[name], before[name]) for name in back}

    def states(self, starts: Arrays) -> Array:
        """A row for each step, as mj_setState takes it. It is valid until the next call."""
        mujoco = _mujoco.library()
        count = len(starts["time"])
        if len(self._states) < count:
            self._states = np.tile(self._states[0], (count, 1))
        states = self._states[:count]
        for name, rows in starts.items():
            bit = int(getattr(mujoco.mjtState, f"mjSTATE_{(_EVOLVING | _GIVEN)[name]}"))
            at = mujoco.mj_stateSize(self._model, self._signature & (bit - 1))
            states[:, at : at + rows.shape[1]] = rows
        return states
