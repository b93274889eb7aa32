"""Watching MuJoCo Warp."""

import functools
import math
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Unpack

import mujoco_warp
import numpy as np
from mujoco_warp._src.types import OverflowType  # Exported only from 3.12.

from . import _mujoco
from ._arrays import Array, Arrays, Mask, per_world, shared
from ._device.fetcher import Fetcher, first_rows
from ._device.gauges import for_warp
from ._device.history import History, wants_history
from ._device.pool import Pool
from ._device.screen import RING_STEPS, Screen
from ._device.stand_in import STATE, StandIn
from ._device.warp_overflow import NewOverflow
from ._judged import Judged, warn
from ._options import Options, with_default_profile

__all__ = ["Watch", "watch"]

# What may differ from world to world, and from episode to episode.
_RANDOMISED = (
    *("geom_size", "geom_pos", "geom_quat", "geom_rbound", "geom_aabb"),
    *("geom_dataid", "geom_solimp", "geom_gap", "body_mass"),
)
_STATE = ("time", "qpos", "qvel", "geom_xpos", "cvel", "subtree_com", "overflow")
_CONTACT = ("dist", "geom", "frame", "pos", "worldid", "type")
_FLEX_CONTACT = ("flex", "elem", "vert")
# Its other overflows, such as a solver's iteration limit, drop no contact or constraint.
_DROPPING = (
    *("NEFC", "NJMAX_NNZ", "NVMAX"),
    *("BROADPHASE", "NARROWPHASE", "CCD", "HFIELD", "EPA_HORIZON"),
)
# A time step that keeps changing must not open a run for each step.
_MAX_RUNS = 8


def _overflow_bits(*names: str) -> int:
    return sum(int(getattr(OverflowType, name, 0)) for name in names)


def _timestep_s(timesteps: Array, likely_s: float) -> float:
    """The number that was rounded to the engine's float32."""
    steps = np.unique(timesteps)
    if len(steps) != 1:
        raise ValueError("the worlds of a run must share one timestep")
    if not 0 < steps[0] < math.inf:
        raise ValueError(f"the timestep must be more than 0, not {steps[0]}")
    return likely_s if np.float32(likely_s) == steps[0] else float(str(steps[0]))


def _look_at(host_model: Any) -> Judged:
    """An open run with the findings that need only the model. It takes no step."""
    mujoco = _mujoco.library()
    data = mujoco.MjData(host_model)
    arrays = _mujoco.model_arrays(host_model)
    del arrays["bvh_aabb"]
    instance = _mujoco.instance(host_model, data, arrays=arrays)
    looker = Judged({"server": None}, 1, setup=(_mujoco.engine(), arrays, False, instance))
    looker._native.bind(0, instance)
    _mujoco.bare("mj_kinematics")(host_model, data)
    data.time = host_model.opt.timestep
    looker._native.observe(0)
    return looker


def _numbered(options: Options, number: int) -> Options:
    """For a later run of the same watch, which cannot have the first one's id or file."""
    options = options.copy()
    if run := options.get("run"):
        options["run"] = f"{run}-{number}"
    if record := options.get("record"):
        options["record"] = Path(record).with_stem(f"{Path(record).stem}-{number}")
    return options


class Watch(Pool):
    """One run of all the worlds in a mujoco_warp.Data, made by `watch`."""

    def __init__(
        self,
        host_model: Any,
        model: Any,
        data: Any,
        *,
        dt_s: float | None = None,
        ring_steps: int = RING_STEPS,
        ring_bytes: int | None = None,
        keep_steps: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        arrays = _mujoco.model_arrays(host_model)
        if not isinstance(model, mujoco_warp.Model) or not isinstance(data, mujoco_warp.Data):
            raise TypeError("expected a mujoco.MjModel, a mujoco_warp.Model and a mujoco_warp.Data")
        if not host_model.ngeom == model.ngeom == data.geom_xpos.shape[1]:
            raise ValueError("the two models and the data do not have the same geoms")
        self._model, self._data = model, data
        self._fetcher, self._size_fetcher = Fetcher(), Fetcher()
        self._state = [*_STATE, "geom_xmat" if hasattr(data, "geom_xmat") else "geom_xquat"]
        self._contact = [*_CONTACT, *(_FLEX_CONTACT if host_model.nflex else ())]
        if host_model.nhfield:
            self._contact.append("includemargin")
        # It shares MuJoCo's numbers, but not its fixes, so it has no release.
        engine = {**_mujoco.engine(), "name": f"mujoco-warp {version('mujoco-warp')}", "release": 0}
        self._sleep_bit = engine["mjENBL_SLEEP"]

        self._sizes = {name: array.copy() for name, array in self._fetch_sizes().items()}
        arrays |= self._sizes
        del arrays["bvh_aabb"]  # Its collisions do not use the bodies' trees of boxes.
        self._flags = {
            name: shared(np.array([int(getattr(model.opt, name))]))
            for name in ("disableflags", "enableflags")
        }
        self._setup = (engine, arrays | self._flags, host_model)
        self._options = with_default_profile(options, "training")
        self._runs = 1
        if wants_history(options, keep_steps):
            sources = {name: getattr(data, name) for name in STATE}
            self._history = History(sources, keep_steps, StandIn(host_model, model))
        if dt_s is None:
            dt_s = _timestep_s(model.opt.timestep.numpy(), host_model.opt.timestep)
        self._open(self._options, dt_s)
        try:
            self._engine = SimpleNamespace(model=model, data=data)
            self._gauges = for_warp.make(self._native, host_model, self._engine)
            self._make_screen(ring_steps, ring_bytes)
        except BaseException:
            self.close()
            raise

    def _make_screen(self, ring_steps: int, ring_bytes: int | None) -> None:
        model, data = self._model, self._data
        bits = _overflow_bits(*_DROPPING), _overflow_bits("BADQACC")
        self._device_overflow = NewOverflow(data, *bits)
        step = {name: getattr(data, name) for name in (*self._state, "body_awake")}
        step["readings"] = self._gauges.readings
        contact = {name: getattr(data.contact, name) for name in self._contact}
        self._screen = Screen(
            self._native,
            {**step, **self._device_overflow.arrays, "ncon": data.nacon, "contact": contact},
            timestep=model.opt.timestep,
            sizes={name: getattr(model, name) for name in _RANDOMISED},
            host_sizes=self._sizes,
            ring_steps=ring_steps,
            ring_bytes=ring_bytes,
        )
        reasons = self._screen.worlds.reasons
        self._screen.screens.append(functools.partial(self._gauges.scan, self._engine, reasons))

    def _open(self, options: Options, dt_s: float) -> None:
        engine, arrays, host_model = self._setup
        arrays = arrays | {"timestep": shared(np.array([float(dt_s)]))}
        super().__init__(options, self._data.nworld, setup=(engine, arrays, False, host_model))
        with _look_at(host_model) as looker:
            self._native.take_findings(looker._native)
        self._dt_s = dt_s
        if self._history:
            self._history.serve(self._native, dt_s)
        self._was_reset = np.ones(self.worlds, np.bool_)
        self._time_s = np.zeros(self.worlds, np.float32)
        self._overflow = np.zeros(self.worlds, np.int32)
        self._old_overflow = np.zeros(self.worlds, np.int32)

    def scan(self) -> None:
        """Screens the mujoco_warp.step that you have just made, for `collect` to judge.

        It only launches kernels, so it can be captured in a graph with the step.
        """
        owners = {"timestep": self._model.opt} | dict.fromkeys(_RANDOMISED, self._model)
        for name, owner in (owners | {"qpos": self._data, "qvel": self._data}).items():
            if not self._screen.is_bound_to(name, getattr(owner, name)):
                raise ValueError(f"{name} was replaced after watch(): write into the array instead")
        self._read_flags()
        self._start_scan()
        self._device_overflow.update(self._screen.worlds)
        self._scan()

    def observe(self) -> Mask:
        """Judges the mujoco_warp.step that you have just made. Returns the INVALID worlds."""
        self._refuse_capture("observe()")
        if self._scanning:
            self.scan()
            return self.collect(wait=True)
        data = self._data
        self._gauges.observe(self._engine, self._was_reset)
        count = data.nacon.numpy().copy()
        self._read_flags()
        sleeps = int(self._model.opt.enableflags) & self._sleep_bit
        state = [*self._state, "body_awake"] if sleeps else self._state
        wanted = {name: getattr(data, name) for name in state}
        wanted |= {k: first_rows(getattr(data.contact, k), int(count[0])) for k in self._contact}
        wanted["readings"] = self._gauges.readings
        host = self._fetcher.fetch(wanted | {"timestep": self._model.opt.timestep})
        self._follow_timestep(host["timestep"])

        went_back = host["time"] < self._time_s
        overflow = self._new_overflow(host["overflow"], host["time"] <= self._time_s)
        self._time_s = host["time"].copy()
        if self._was_reset.any() or went_back.any():
            self._copy_sizes()
            self._was_reset[:] = False
        return self._judge(
            {
                **{name: per_world(host[name]) for name in (*state, "readings")},
                "overflow": per_world(overflow & _overflow_bits(*_DROPPING)),
                "diverged": per_world(overflow & _overflow_bits("BADQACC")),
                "ncon": shared(count),
                "contact": {name: shared(host[name]) for name in self._contact},
            }
        )

    def _reset_observed(self, mask: Mask) -> None:
        super()._reset_observed(mask)
        self._was_reset |= mask

    def _read_flags(self) -> None:
        for name, flags in self._flags.items():
            flags[:] = int(getattr(self._model.opt, name))

    def _follow_timestep(self, timesteps: Array) -> None:
        """A run has one time step, so another time step gets another run."""
        if (timesteps == np.float32(self._dt_s)).all() or self._runs > _MAX_RUNS:
            return
        dt_s = _timestep_s(timesteps, self._dt_s)
        change = f"the timestep changed from {self._dt_s} s to {dt_s} s"
        self._native.health(0)  # This raises if the run is closed, so that it stays closed.
        self._runs += 1
        if self._runs > _MAX_RUNS:
            warn(f"{change}, too often to follow: times are wrong from here on", RuntimeWarning)
            return
        self.close()
        self._open(_numbered(self._options, self._runs), dt_s)
        self._screen.native = self._native
        warn(f"{change}, so run {self.run} takes over; give watch() dt_s", RuntimeWarning)

    def _new_overflow(self, overflow: Any, restarted: Mask) -> Any:
        """Only reset_data clears the engine's mask, so leave out what earlier episodes set."""
        self._old_overflow[self._was_reset] = self._overflow[self._was_reset]
        self._old_overflow[restarted & self._was_reset] = 0
        self._old_overflow &= overflow
        self._overflow[:] = overflow
        return overflow & ~self._old_overflow

    def _fetch_sizes(self) -> Arrays:
        wanted = {name: getattr(self._model, name) for name in _RANDOMISED}
        return {
            name: per_world(array) if wanted[name].ndim > 1 else shared(array)
            for name, array in self._size_fetcher.fetch(wanted).items()
        }

    def _copy_sizes(self) -> None:
        for name, array in self._fetch_sizes().items():
            if array.shape != self._sizes[name].shape:
                raise ValueError(f"{name} changed its shape: give it its world axis before watch()")
            self._sizes[name][:] = array


def watch(
    host_model: Any,
    model: Any,
    data: Any,
    *,
    dt_s: float | None = None,
    ring_steps: int = RING_STEPS,
    ring_bytes: int | None = None,
    keep_steps: int | None = None,
    **options: Unpack[Options],
) -> Watch:
    """Opens a run, given the mujoco.MjModel, what put_model made of it, and the Data.

    `dt_s` is for a time step that is written into the model later. Between two calls of
    `collect`, the device has room for `ring_steps` scans, and for `ring_bytes` of the steps that
    must be judged in full. It keeps each world's last `keep_steps` states for clips and replays.
    The profile is `training` unless one is named.
    """
    return Watch(
        host_model,
        model,
        data,
        dt_s=dt_s,
        ring_steps=ring_steps,
        ring_bytes=ring_bytes,
        keep_steps=keep_steps,
        **options,
    )
