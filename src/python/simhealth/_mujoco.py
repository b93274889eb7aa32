"""Describes the user's own MuJoCo to the collector, without its headers.

Most arrays have NumPy views. The scalars that change at each step do not, nor does the room for
contacts, so their places are found once, by marking them in a small model of our own. What is
found is then checked against the bindings' own answers, and a release that fails is refused.
"""

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, Arrays, shared

_FUNCTIONS = (
    "mj_stateSize",
    "mj_getState",
    "mj_setState",
    "mj_contactForce",
    "mj_sizeModel",
    "mj_saveModel",
    "mjcb_contactfilter",
)
_STEP_FUNCTIONS = ("mj_step", "mj_step1", "mj_step2", "mj_kinematics")
_LOG_FUNCTIONS = ("_mjPRIVATE_setTlsLogHandler", "_mjPRIVATE_getGlobalLogHandler")
_ERROR_FUNCTIONS = ("_mjPRIVATE__set_tls_error_fn", "_mjPRIVATE__get_tls_error_fn")
_CONTACT_FILTER = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_int
)
_INTEGER_OPTIONS = (
    "disableflags",
    "enableflags",
    "cone",
    "solver",
    "iterations",
    "noslip_iterations",
    "ccd_iterations",
)
_REAL_OPTIONS = ("timestep", "o_margin", "ccd_tolerance")
_OPTIONS = dict.fromkeys(_REAL_OPTIONS, np.float64) | dict.fromkeys(_INTEGER_OPTIONS, np.int32)
# What only `fix` reads, so that watching does not depend on finding them.
_SETTINGS = {
    "integrator": np.int32,
    "ls_iterations": np.int32,
    "tolerance": np.float64,
    "impratio": np.float64,
}
_SCALARS = {"time": np.float64, "ncon": np.int32, "nefc": np.int32, "nA": np.int32}
# A model and a data that agree on these were made for one another, as far as memory goes.
_SIZES = ("nq", "nv", "nu", "na", "nbody", "njnt", "ngeom", "nsite", "nflex", "nsensordata", "neq")
# mjData's fixed members take about 160 kB. A search that would go further has lost its way.
_MAX_STRUCT_BYTES = 1 << 20
_MAX_POINTERS = 512
_PROBE = """<mujoco><size memory="1M"/><worldbody><geom type="plane" size="1 1 1"/>
<body><freejoint/><geom type="box" size="1 1 1"/></body></worldbody></mujoco>"""
# With its joints at their limits it fills every constraint array, and nothing in it can collide.
# A lone island would share its arrays with the whole, so that two pointers held each address.
_CONSTRAINT_PROBE = """<mujoco><size memory="1M"/>
<option solver="PGS" jacobian="sparse"><flag island="disable"/></option>
<worldbody><body><joint range="10 20" frictionloss="1"/><joint type="slide" range="1 2"/>
<geom size="1" contype="0" conaffinity="0"/></body></worldbody></mujoco>"""


class Instance(NamedTuple):
    """A model and its data, in the order that native/engine.c reads."""

    model_and_data: tuple[Any, ...]
    step: Callable[..., None]
    step1: Callable[..., None]
    step2: Callable[..., None]
    forward: Callable[..., None]
    kinematics: Callable[..., None]
    reset_data: Callable[..., None]
    geom_distance: Callable[[int, int, float], tuple[float, ...]]
    refuses: Callable[[int, int, int], bool]
    find_start: Callable[[int, bool], bool]
    fatal_error: type[Exception]
    addresses: tuple[int, int]
    functions: tuple[int | None, ...]
    direct_calls: tuple[int | None, ...]
    model_arrays: Arrays
    data_arrays: dict[str, Any]
    state_arrays: Arrays
    bulk_arrays: Arrays
    buffer_bytes: int


class _Layout(NamedTuple):
    """Offsets in mjModel and mjData, and an mjContact as a NumPy record."""

    options: dict[str, int]
    scalars: dict[str, int]
    arena: int
    arena_addresses: dict[str, int]
    contact: np.dtype[Any]


def _release(mujoco: Any) -> int:
    """As engines/described/release.h numbers them."""
    major, minor = mujoco.mj_versionString().split(".")[:2]
    return 1000 * int(major) + int(minor)


@functools.cache
def library() -> Any:
    """The mujoco module, imported at first use because only some users have it."""
    try:
        import mujoco
    except ModuleNotFoundError as error:
        error.add_note("simhealth needs MuJoCo for this: pip install mujoco")
        raise
    if _release(mujoco) < _native.RELEASE_OLDEST_SUPPORTED:
        raise ImportError(f"simhealth needs MuJoCo 3.3 or later, not {mujoco.mj_versionString()}")
    return mujoco


@functools.cache
def bare(name: str) -> Any:
    """One of MuJoCo's functions, past the user's patches and our own interception."""
    return _native.undiverted(getattr(library()._functions, name))


def engine() -> dict[str, Any]:
    """The release's name, and its numbers under their own names."""
    mujoco = library()
    enums = (mujoco.mjtState, mujoco.mjtWarning, mujoco.mjtDisableBit, mujoco.mjtEnableBit)
    numbers = {name: int(value) for enum in enums for name, value in enum.__members__.items()}
    return {"name": f"mujoco {mujoco.mj_versionString()}", "release": _release(mujoco), **numbers}


@functools.cache
def addresses(names: tuple[str, ...]) -> tuple[int | None, ...]:
    """Where MuJoCo's library has these functions or variables."""
    # Looking through the bindings finds the very library that they are linked to.
    bindings = ctypes.CDLL(library()._functions.__file__)
    return tuple(ctypes.cast(bindings[name], ctypes.c_void_p).value for name in names)


@functools.cache
def _direct_calls() -> tuple[int | None, ...]:
    """What native/engine.h needs to call mj_step by address, or zeros."""
    mujoco = library()
    if _release(mujoco) < _native.RELEASE_LOG_LAYOUT_UNKNOWN:
        with contextlib.suppress(AttributeError):
            level = int(mujoco.mjtLogLevel.mjLOG_ERROR)
            return (*addresses(_STEP_FUNCTIONS + _LOG_FUNCTIONS), level, 0, 0)
        with contextlib.suppress(AttributeError):
            return (*addresses(_STEP_FUNCTIONS), 0, 0, 0, *addresses(_ERROR_FUNCTIONS))
    return (0,) * 9


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _memory(address: int, dtype: Any, count: int = 1) -> Array:
    """A view that does not keep its memory alive."""
    size = np.dtype(dtype).itemsize * count
    return np.frombuffer((ctypes.c_char * size).from_address(address), dtype)


def _find(struct: Any, later_member: Array, name: str, value: Any) -> int:
    """The first offset at which a struct holds `value`."""
    size = _address(later_member) - struct._address
    if not 0 < size < _MAX_STRUCT_BYTES:
        raise LookupError(f"{name} was not found")
    words = _memory(struct._address, f"u{value.itemsize}", size // value.itemsize)
    found = np.flatnonzero(words == value.view(words.dtype))
    if not found.size:
        raise LookupError(f"{name} was not found")
    return int(found[0] * value.itemsize)


def _mark(struct: Any, later_member: Array, owner: Any, name: str, dtype: Any) -> int:
    before, mark = getattr(owner, name), dtype(0x5EA17E57)
    setattr(owner, name, mark.item())
    try:
        return _find(struct, later_member, name, mark)
    finally:
        setattr(owner, name, before)


def _contact_record(contacts: Any) -> np.dtype[Any]:
    members = {name: getattr(contacts, name, None) for name in _native.CONTACT_ARRAYS}
    fields = {
        name: ((view.dtype, view.shape[1:]), _address(view) - _address(contacts.dist))
        for name, view in members.items()
        if view is not None
    }
    formats, offsets = zip(*fields.values(), strict=True)
    size = contacts.dist.strides[0]
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    )


def _arena_addresses() -> dict[str, int]:
    """Where mjData keeps the addresses of its constraint arrays."""
    mujoco = library()
    model = mujoco.MjModel.from_xml_string(_CONSTRAINT_PROBE)
    data = mujoco.MjData(model)
    mujoco.mj_fwdPosition(model, data)
    start = _address(data.energy)
    # efc_force is the last of them. Going word by word, nothing is read past the end of mjData.
    pointers: list[int] = []
    while _address(data.efc_force) not in pointers[-1:]:
        if len(pointers) == _MAX_POINTERS:
            raise LookupError("efc_force was not found")
        pointers.append(ctypes.c_uint64.from_address(start + 8 * len(pointers)).value)
    # An empty array has the same address as the one that follows it, so the last place counts.
    places = {address: start - data._address + 8 * word for word, address in enumerate(pointers)}
    names = (name for name in _native.DATA_ARRAYS if name.endswith("_at"))
    return {name: places[_address(getattr(data, name.removesuffix("_at")))] for name in names}


def _search(model: Any, data: Any) -> _Layout:
    mujoco = library()
    if data.qpos.dtype != np.float64:
        raise LookupError("it is not a double-precision build")
    # Not mj_forward, which would show this model to the user's callbacks.
    mujoco.mj_kinematics(model, data)
    for number in (1, 2, 3):
        contact = mujoco.MjContact()
        contact.geom, contact.dist, contact.pos = [0, 1], -number / 7, np.arange(3) + number
        mujoco.mj_addContact(model, data, contact)
    # Contacts start the arena, and mjData's pointers follow its fixed members.
    pointers = _memory(_address(data.energy), np.uint64, 64)
    return _Layout(
        {k: _mark(model, model.stat.center, model.opt, k, kind) for k, kind in _OPTIONS.items()},
        {k: _mark(data, data.energy, data, k, kind) for k, kind in _SCALARS.items()},
        _find(data, pointers[-1:], "the arena", np.uint64(_address(data.contact.dist))),
        _arena_addresses(),
        _contact_record(data.contact),
    )


def _verify(found: _Layout, model: Any, data: Any) -> None:
    """Reads other values than the marks, by address and through the bindings."""
    model.opt.timestep, model.opt.disableflags, model.opt.enableflags = 0.0123, 5, 2
    data.time, data.warning[1].lastinfo, data.warning[1].number = 4.5, 6, 7
    arrays = {**_option_arrays(found, model), **_data_arrays(found, data)}
    answers = {name: getattr(model.opt, name) for name in _OPTIONS}
    answers |= {name: getattr(data, name) for name in _SCALARS}
    answers["warning"] = [(each.lastinfo, each.number) for each in data.warning]
    for name, member in arrays["contact"].items():
        arrays[f"contact.{name}"] = member[0, : data.ncon]
        answers[f"contact.{name}"] = [getattr(each, name) for each in data.contact]
    for name, answer in answers.items():
        if not np.array_equal(np.ravel(arrays[name]), np.ravel(answer)):
            raise LookupError(f"{name} reads otherwise than through the bindings")
    addresses(_FUNCTIONS)


@functools.cache
def layout() -> _Layout:
    """Raises RuntimeError if it cannot be verified."""
    mujoco = library()
    try:
        model = mujoco.MjModel.from_xml_string(_PROBE)
        data = mujoco.MjData(model)
        found = _search(model, data)
        _verify(found, model, data)
    except (LookupError, AttributeError, TypeError, ValueError, OSError) as error:
        raise RuntimeError(
            f"simhealth cannot verify the memory layout of MuJoCo {mujoco.mj_versionString()}, "
            f"so it will not read it ({error}); upgrade simhealth, or install an earlier MuJoCo"
        ) from error
    return found


def views(owner: Any, names: tuple[str, ...]) -> Arrays:
    members = {name: getattr(owner, name, None) for name in names}
    return {name: shared(view) for name, view in members.items() if isinstance(view, np.ndarray)}


def check_model(model: Any) -> None:
    if not isinstance(model, library().MjModel):
        raise TypeError(f"expected a mujoco.MjModel, not {_type_name(model)}")


def _type_name(value: object) -> str:
    return f"{type(value).__module__.partition('.')[0]}.{type(value).__name__}"


def model_arrays(model: Any) -> Arrays:
    """Live views. Keep the model alive for as long as they are used."""
    check_model(model)
    arrays = views(model, _native.MODEL_ARRAYS + _native.DETAIL_ARRAYS)
    arrays["names"] = shared(np.frombuffer(model.names, np.uint8))
    arrays["gravity"] = shared(model.opt.gravity[np.newaxis])
    return arrays | _option_arrays(layout(), model)


@functools.cache
def _setting_places() -> dict[str, tuple[int, Any]]:
    """The offset in mjModel, and the type, of each setting that has no view."""
    model = library().MjModel.from_xml_string('<mujoco><size memory="7919K"/></mujoco>')
    end = model.stat.center
    places = {k: (_mark(model, end, model.opt, k, kind), kind) for k, kind in _SETTINGS.items()}
    return places | {"narena": (_find(model, end, "narena", np.int64(model.narena)), np.int64)}


def setting_arrays(model: Any) -> Arrays:
    """Live views of those in engines/described/settings.h that model_arrays does not have."""
    arrays = views(model, _native.SETTING_ARRAYS)
    for name in ("o_solref", "o_solimp"):
        arrays[name] = shared(getattr(model.opt, name)[np.newaxis])
    for name, (offset, kind) in _setting_places().items():
        arrays[name] = shared(_memory(model._address + offset, kind))
    return arrays


def _option_arrays(layout: _Layout, model: Any) -> Arrays:
    return {
        name: shared(_memory(model._address + offset, _OPTIONS[name]))
        for name, offset in layout.options.items()
    }


def _data_arrays(layout: _Layout, data: Any) -> dict[str, Any]:
    arrays = views(data, _native.DATA_ARRAYS)
    if "geom_xmat" in arrays:
        arrays.pop("geom_xquat", None)
    for name, offset in layout.scalars.items():
        arrays[name] = shared(_memory(data._address + offset, _SCALARS[name]))
    for name, offset in layout.arena_addresses.items():
        arrays[name] = shared(_memory(data._address + offset, np.int64))
    warnings = data.warning.lastinfo
    arrays["warning"] = shared(_memory(_address(warnings), (np.int32, 2), len(warnings)))
    arena = int(_memory(data._address + layout.arena, np.uint64)[0])
    contacts = _memory(arena, layout.contact, data.narena // layout.contact.itemsize)
    return {**arrays, "contact": {k: shared(contacts[k]) for k in layout.contact.names or ()}}


def check_pair(model: Any, data: Any) -> None:
    check_model(model)
    if not isinstance(data, library().MjData):
        raise TypeError(f"expected a mujoco.MjData, not {_type_name(data)}")
    for size in _SIZES:
        if getattr(model, size) != getattr(data.model, size):
            raise ValueError(f"the data was made for another model: their {size} differ")


def _geom_distance(model: Any, data: Any, a: int, b: int, reach_m: float) -> tuple[float, ...]:
    segment = np.zeros(6)
    marks = data.maxuse_stack, data.maxuse_arena
    dist_m = library().mj_geomDistance(model, data, a, b, reach_m, segment)
    data.maxuse_stack, data.maxuse_arena = marks
    return (dist_m, *segment)


def _refuses(model: Any, data: Any, a: int, b: int, otherwise: int) -> bool:
    contact_filter = library().get_mjcb_contactfilter()
    if isinstance(contact_filter, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        in_c = ctypes.cast(contact_filter, _CONTACT_FILTER)
        return bool(in_c(model._address, data._address, a, b))
    return bool(contact_filter(model, data, a, b) if contact_filter else otherwise)


def _find_start(model: Any, data: Any, address: int, believed: bool) -> bool:
    """`find_start` of engines/described/engine.h. A state begins with time, qpos and qvel."""
    mujoco = library()
    signature, step_s = mujoco.mjtState.mjSTATE_INTEGRATION, model.opt.timestep
    state = _memory(address, np.float64, mujoco.mj_stateSize(model, signature))
    start_qpos, start_qvel, _ = np.split(state[1:], [model.nq, model.nq + model.nv])
    # To rounding, this is where an Euler step began. Other integrators come near it.
    qpos, qvel = data.qpos.copy(), data.qvel - step_s * data.qacc
    mujoco.mj_integratePos(model, qpos, data.qvel, -step_s)

    def largest(values: Array) -> float:
        return float(np.abs(values).max(initial=0)) + 1e-9

    def is_near(other_qpos: Array, speed: float) -> bool:
        normalised = other_qpos.copy()
        mujoco.mj_normalizeQuat(model, normalised)
        return bool(largest(normalised - qpos) <= step_s * speed + 2e-9)

    if believed and is_near(start_qpos, largest(data.qvel - start_qvel)):
        return False
    # A start that the model itself gives is known exactly.
    change = largest(step_s * data.qacc)
    starts = [(model.qpos0, np.zeros(model.nv)), *zip(model.key_qpos, model.key_qvel, strict=True)]
    near = (
        each for each in starts if is_near(each[0], change) and largest(each[1] - qvel) <= change
    )
    mujoco.mj_getState(model, data, state, signature)
    state[0] -= step_s
    start_qpos[:], start_qvel[:] = next(near, (qpos, qvel))
    return True


def instance(
    model: Any, data: Any, *, keep_data: bool = True, arrays: Arrays | None = None
) -> Instance:
    """Without `keep_data` the MjData may be dropped, after which only its memory is kept.

    `arrays` are the model's, if they are at hand.
    """
    mujoco = library()
    check_pair(model, data)
    its_data = weakref.ref(data)

    def calling(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *more: function(model, its_data(), *more)

    return Instance(
        (model, data) if keep_data else (model,),
        calling(bare("mj_step")),
        calling(bare("mj_step1")),
        calling(bare("mj_step2")),
        calling(bare("mj_forward")),
        calling(bare("mj_kinematics")),
        calling(bare("mj_resetData")),
        calling(_geom_distance),
        calling(_refuses),
        calling(_find_start),
        mujoco.FatalError,
        (model._address, data._address),
        addresses(_FUNCTIONS),
        _direct_calls(),
        arrays or model_arrays(model),
        _data_arrays(layout(), data),
        views(data, _native.STATE_ARRAYS),
        views(model, _native.BULK_ARRAYS),
        model.nbuffer,
    )
