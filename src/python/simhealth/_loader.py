"""Makes models and data on the user's own MuJoCo, for native/loader.c.

It also describes what explain and findings need of the engine, beyond what watching does.
"""

import collections
import copy
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _mujoco
from ._arrays import Array, Arrays, shared

_SYMBOLS = ("mj_isSparse", "mj_objectVelocity", "mjCOLLISIONFUNC", "mju_user_error")
# MuJoCo says why it refuses an MJB only in a warning.
_latest_warning: collections.deque[str] = collections.deque(maxlen=1)


class Model(NamedTuple):
    """A model that nothing else uses, in the order that native/loader.c reads."""

    model: Any
    arrays: Arrays
    name_keyadr: Array


class Scratch(NamedTuple):
    """A model and data that may be changed freely, in the order that native/scratch.c reads."""

    engine: dict[str, Any]
    instance: _mujoco.Instance
    find_candidates: Callable[[], list[tuple[int, int]]]
    symbols: tuple[int | None, ...]
    geom_object: int
    geom_types: int


def _scratch(model: Any, data: Any) -> Scratch:
    mujoco = _mujoco.library()

    def find_candidates() -> list[tuple[int, int]]:
        pairs = []

        def note(_model: Any, _data: Any, a: int, b: int) -> int:
            pairs.append((a, b))
            return 1

        usual = mujoco.get_mjcb_contactfilter()
        mujoco.set_mjcb_contactfilter(note)
        try:
            mujoco.mj_collision(model, copy.copy(data))
        finally:
            mujoco.set_mjcb_contactfilter(usual)
        return pairs

    return Scratch(
        {**_mujoco.engine(), "mjMAXCONPAIR": mujoco.mjMAXCONPAIR},
        _mujoco.instance(model, data),
        find_candidates,
        _mujoco.addresses(_SYMBOLS),
        int(mujoco.mjtObj.mjOBJ_GEOM),
        int(mujoco.mjtGeom.mjNGEOMTYPES),
    )


def scratch_copy(model: Any, data: Any) -> Scratch:
    _mujoco.check_pair(model, data)
    return _scratch(copy.copy(model), copy.copy(data))


def take_over() -> None:
    """For a process that is ours: MuJoCo's warnings are not printed, and it writes no log file."""
    warnings.simplefilter("ignore")
    _mujoco.library().set_mju_user_warning(_latest_warning.append)


def describe() -> tuple[dict[str, Any], int, type[Exception]]:
    mujoco = _mujoco.library()
    return _mujoco.engine(), mujoco.mj_version(), mujoco.FatalError


def _loaded(model: Any) -> Model:
    arrays = _mujoco.model_arrays(model) | _mujoco.setting_arrays(model)
    return Model(model, arrays, shared(model.name_keyadr))


def load_xml(path: bytes) -> Model:
    return _loaded(_mujoco.library().MjModel.from_xml_path(path))


def load_mjb(mjb: bytes) -> Model:
    _latest_warning.clear()
    try:
        model = _mujoco.library().MjModel.from_binary_path("model.mjb", {"model.mjb": mjb})
    except ValueError as error:
        raise ValueError(*(_latest_warning or error.args)) from None
    return _loaded(model)


def load_copy(model: Any) -> Model:
    _mujoco.check_model(model)
    return _loaded(copy.copy(model))


def make_data(loaded: Model) -> _mujoco.Instance:
    return _mujoco.instance(loaded.model, _mujoco.library().MjData(loaded.model))


def make_scratch(loaded: Model) -> Scratch:
    model = copy.copy(loaded.model)
    return _scratch(model, _mujoco.library().MjData(model))


def restart(model_and_data: tuple[Any, Any], keyframe: int) -> None:
    """A number that is no keyframe's gives qpos0."""
    model, data = model_and_data
    _mujoco.bare("mj_resetDataKeyframe")(model, data, keyframe)
    data.time = 0
