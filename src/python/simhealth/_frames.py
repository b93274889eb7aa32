"""A run for any engine, from NumPy arrays."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Required, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Mask, indices, reals, shared, to_numpy
from ._judged import Judged, noted
from ._options import Options, Setup
from ._shapes import Shape, model_of

_KINDS = ("rigid", "static", "flex", "joint", "equality", "actuator", "body")
_NO_PART = 0xFFFFFFFF


class Part(TypedDict, total=False):
    """A geom, shape or cloth. `kind` is `rigid`, `static` or `flex`.

    What a reading or a fault is about may also be a `joint`, `equality`, `actuator` or `body`.
    """

    name: Required[str]
    body: str
    kind: str
    thickness_m: float
    size_m: float
    soft_m: float
    mass_kg: float
    shape: Shape


class Fault(TypedDict, total=False):
    """What only the engine knows: any flag that a sender may report, such as TUNNEL."""

    flag: Required[str]
    world: int
    a: int
    b: int
    detail: str


class FitReading(TypedDict, total=False):
    """A seated peg's lean, for a fit that the policy declares."""

    name: Required[str]
    world: int
    lean_rad: Required[float]
    direction_rad: float
    axis: Sequence[float]
    engagement_m: float


class Reading(TypedDict, total=False):
    """An amount that the policy holds to a threshold, such as a `limit_overrun_rad`."""

    measure: Required[str]
    amount: Required[float]
    world: int
    a: int
    b: int
    size_m: float


_Reports = dict[int, tuple[list[Any], list[Any], list[Any]]]


def _members(value: object, form: Any, *required: str) -> dict[str, Any]:
    """Those that are not None, once the keys are checked against a TypedDict."""
    if not isinstance(value, Mapping):
        raise TypeError(f"a {form.__name__} must be a dict, not {type(value).__name__}")
    members = {key: member for key, member in value.items() if member is not None}
    for key in members:
        if key not in form.__annotations__:
            raise ValueError(f"a {form.__name__} has no {key!r}")
    for key in required:
        if key not in members:
            raise ValueError(f"a {form.__name__} needs {key!r}")
    return members


def _part(part: dict[str, Any]) -> tuple[Any, ...]:
    if not isinstance(part["name"], str) or not isinstance(part.get("body", ""), str):
        raise TypeError(f"a part's name and body must be text: {part!r}")
    if (kind := part.get("kind", "rigid")) not in _KINDS:
        raise ValueError(f"a part's kind is one of {', '.join(_KINDS)}, not {kind!r}")
    sizes = (part.get(key, 0.0) for key in ("thickness_m", "size_m", "soft_m", "mass_kg"))
    return (part["name"], part.get("body"), _KINDS.index(kind), *sizes)


def _column(name: str, array: Array, count: int, order: Array | None) -> Array:
    shape = (count, 3) if name in ("normal", "pos_m") else (count,)
    if array.shape != shape and (count or array.size):
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    array = array.reshape(shape)
    return shared(np.require(array if order is None else array[order], requirements=["C", "A"]))


class Run(Judged):
    """A run whose contacts you bring yourself. Its parts are names, or dicts that say more.

    Give `dt_s`, the time between frames, or FAST_CONTACT and DATA_GAP cannot be told.

    Parts with a `shape` are followed from frame to frame for TUNNEL, and a failure gets a clip.
    That needs `dt_s`. `exclude` lists the pairs of bodies that the engine lets overlap.
    """

    def __init__(
        self,
        parts: Sequence[Part | str],
        *,
        worlds: int = 1,
        dt_s: float | None = None,
        engine: str | None = None,
        exclude: Sequence[Sequence[str]] = (),
        **options: Unpack[Options],
    ) -> None:
        if isinstance(parts, str | Mapping):
            raise TypeError("parts must be a list of names or dicts")
        named = ({"name": part} if isinstance(part, str) else part for part in parts)
        given = [_members(part, Part, "name") for part in named]
        declared = [_part(part) for part in given]
        self._part_count = len(declared)
        self._has_shape = np.array([["shape" in part] for part in given], np.bool_)
        self._needs_poses = bool(self._has_shape.any())
        setup: Setup | None = None
        if self._needs_poses:
            if not dt_s:
                raise ValueError("a run whose parts have shapes needs dt_s")
            setup = ({}, model_of(given, list(exclude), dt_s), True, None)
        elif exclude:
            raise ValueError("exclude is for parts that have shapes")
        super().__init__(
            options, worlds, setup=setup, parts=declared, engine=engine, dt_s=dt_s or 0.0
        )

    def frame(
        self,
        t_s: ArrayLike,
        a: ArrayLike,
        b: ArrayLike,
        dist_m: ArrayLike,
        *,
        world: ArrayLike = 0,
        thickness_m: ArrayLike | None = None,
        closing_m_s: ArrayLike | None = None,
        normal: ArrayLike | None = None,
        pos_m: ArrayLike | None = None,
        force_n: ArrayLike | None = None,
        active: ArrayLike | None = None,
        positions_m: ArrayLike | None = None,
        quats_wxyz: ArrayLike | None = None,
        quats_xyzw: ArrayLike | None = None,
        faults: Sequence[Fault] = (),
        fits: Sequence[FitReading] = (),
        readings: Sequence[Reading] = (),
    ) -> Mask:
        """Judges one step. The arrays have a row for each contact; `a` and `b` index the parts.

        An integer `world` makes this a frame of that world. An array gives each contact's world, in
        any order: then every world gets a frame, and `t_s` may have a time for each. NaN in an
        optional array is a value that is not known.

        Where parts have shapes, give `positions_m` and one kind of quaternion, with a row for each
        part, and a leading axis if every world gets a frame.

        Returns a mask of the worlds just judged that are INVALID. Freezing them is up to you. If
        the judge refuses one world's frame, those of the worlds before it stand.
        """
        given = {"a": indices("a", a, self._part_count), "b": indices("b", b, self._part_count)}
        given_reals = {
            "thickness_m": thickness_m,
            "closing_m_s": closing_m_s,
            "normal": normal,
            "pos_m": pos_m,
            "force_n": force_n,
        }
        arrays: dict[str, Array] = {**given, "dist_m": reals("dist_m", dist_m)}
        arrays |= {k: reals(k, value) for k, value in given_reals.items() if value is not None}
        if active is not None:
            arrays["active"] = reals("active", to_numpy(active) * 1) != 0
        count = arrays["a"].size

        owners = indices("world", world, self.worlds)
        if owners.ndim == 0:
            judged, order, ends = range(int(owners), int(owners) + 1), None, np.array([count])
        else:
            _column("world", owners, count, None)
            judged, order = range(self.worlds), np.argsort(owners, kind="stable")
            ends = np.bincount(owners, minlength=self.worlds).cumsum()

        invalid = np.zeros(self.worlds, np.bool_)
        outcome = self._native.frames(
            judged[0],
            _times(t_s, len(judged)),
            shared(ends),
            {name: _column(name, array, count, order) for name, array in arrays.items()},
            self._reports(faults, fits, readings, judged),
            invalid,
            *self._poses(positions_m, quats_wxyz, quats_xyzw, len(judged)),
        )
        self._attend(outcome, int(invalid.argmax()))
        return invalid

    def _poses(
        self,
        positions_m: ArrayLike | None,
        wxyz: ArrayLike | None,
        xyzw: ArrayLike | None,
        count: int,
    ) -> tuple[Array, ...]:
        """Positions and quaternions for `count` worlds. A part with no shape is at the origin."""
        if not self._needs_poses:
            if positions_m is not None or wxyz is not None or xyzw is not None:
                raise ValueError("poses are for parts that have shapes, and this run's have none")
            return ()
        if positions_m is None or (wxyz is None) == (xyzw is None):
            raise ValueError(
                "the run's parts have shapes, so give positions_m, and quats_wxyz or quats_xyzw"
            )
        if wxyz is None:
            quats = self._rows("quats_xyzw", xyzw, count, 4)[..., [3, 0, 1, 2]]
        else:
            quats = self._rows("quats_wxyz", wxyz, count, 4)
        quats = np.where(self._has_shape, quats, (1.0, 0, 0, 0))
        if not quats.any(axis=-1).all():
            raise ValueError("a quaternion is all zeros")
        positions = np.where(self._has_shape, self._rows("positions_m", positions_m, count, 3), 0)
        return np.ascontiguousarray(positions), np.ascontiguousarray(quats)

    def _rows(self, name: str, value: Any, count: int, width: int) -> Array:
        array, shape = reals(name, value), (count, self._part_count, width)
        wanted = shape[count == 1 :]
        if array.shape not in (shape, wanted):
            raise ValueError(f"{name} must have the shape {wanted}, not {array.shape}")
        return array.reshape(shape)

    def _pair(self, report: dict[str, Any]) -> list[int]:
        return [
            int(indices(key, report[key], self._part_count)) if key in report else _NO_PART
            for key in "ab"
        ]

    def _reports(
        self,
        faults: Sequence[Fault],
        fits: Sequence[FitReading],
        readings: Sequence[Reading],
        judged: range,
    ) -> _Reports:
        reports: _Reports = defaultdict(lambda: ([], [], []))
        for fault in (_members(each, Fault, "flag") for each in faults):
            row = (fault["flag"], *self._pair(fault), fault.get("detail"))
            reports[_world(fault, judged)][0].append(row)
        for given in (_members(each, Reading, "measure", "amount") for each in readings):
            amounts = (noted(key, given.get(key, 0.0)) for key in ("amount", "size_m"))
            row = (given["measure"], *self._pair(given), *amounts)
            reports[_world(given, judged)][2].append(row)
        for fit in (_members(each, FitReading, "name", "lean_rad") for each in fits):
            reading = (
                fit["name"],
                fit["lean_rad"],
                fit.get("direction_rad", math.nan),
                tuple(fit.get("axis", [math.nan] * 3)),
                fit.get("engagement_m", math.nan),
            )
            reports[_world(fit, judged)][1].append(reading)
        return reports


def _times(t_s: ArrayLike, frames: int) -> Array:
    times = reals("t_s", t_s)
    if times.shape not in ((), (frames,)):
        raise ValueError(f"t_s must be a number or have the shape ({frames},), not {times.shape}")
    if not np.isfinite(times).all():
        raise ValueError("t_s must be finite")
    return shared(np.full(frames, times))


def _world(report: dict[str, Any], judged: range) -> int:
    if (world := report.get("world", judged[0])) not in judged:
        raise IndexError(f"world {world} gets no frame in this call")
    return int(world)
