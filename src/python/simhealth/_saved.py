"""Judging states that were saved."""

import copy
import functools
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _mujoco, _tally
from ._arrays import Arrays
from ._episodes import Episodes
from ._judged import Judged
from ._options import Options, policy_text
from ._world import World

Trajectories = ArrayLike | Sequence[ArrayLike]

# The part of mj_forward that leads to the contacts. It needs no controls, and finds no forces.
_STAGES = ("mj_kinematics", "mj_comPos", "mj_flex", "mj_tendon", "mj_collision")
_VELOCITY_FUNCTIONS = ("mj_comVel", "mj_differentiatePos")


def _without_history(model: Any) -> Any:
    """The model, or a copy of it, with contacts that follow from the poses alone."""
    bits = _mujoco.library().mjtEnableBit
    unwanted = sum(int(getattr(bits, name, 0)) for name in ("mjENBL_SLEEP", "mjENBL_SPECULATIVE"))
    if model.opt.enableflags & unwanted:
        model = copy.copy(model)
        model.opt.enableflags &= ~unwanted
    return model


def _state_after_reset(model: Any, data: Any) -> Arrays:
    """Steps new data once, unless that would disturb the program's controller."""
    if _mujoco.library().get_mjcb_control():
        return {}
    _mujoco.bare("mj_step")(model, data)
    state = {"reset_qpos": data.qpos.copy(), "reset_qvel": data.qvel.copy()}
    _mujoco.bare("mj_resetData")(model, data)
    return state


class _Poser:
    """A model, with data of our own into which its states are put."""

    def __init__(self, model: Any, number: int) -> None:
        _mujoco.check_model(model)
        self.given = model
        model = _without_history(model)
        data = _mujoco.library().MjData(model)
        self.after_reset = _state_after_reset(model, data)
        # A clip needs the poses of the fixed geoms, even if no state is fit to be posed.
        _mujoco.bare("mj_kinematics")(model, data)
        self.instance = _mujoco.instance(model, data)
        stages = [functools.partial(_mujoco.bare(name), model, data) for name in _STAGES]
        self.functions = (
            list(zip(_mujoco.addresses(_STAGES), stages, strict=True)),
            *_mujoco.addresses(_VELOCITY_FUNCTIONS),
            number,
        )


def _each_model(model: Any) -> Iterator[Any]:
    if isinstance(model, Iterable) and not isinstance(model, str | bytes):
        return iter(model)
    return itertools.repeat(model)


def _check_alike(model: Any, first: Any, index: int) -> None:
    if model is None:
        raise ValueError(f"there is no model for episode {index}; give one for all or for each")
    _mujoco.check_model(model)
    for size in ("nq", "nv", "nmocap", "ngeom", "nflex"):
        if getattr(model, size) != getattr(first, size):
            raise ValueError(
                f"the model of episode {index} differs from the first in {size}; "
                "judge each kind of model in a call of its own"
            )


def _recording_failures(options: Options) -> Options:
    """A profile's `on_fail` is for whoever steps a world, so it gives way to `record`."""
    text = policy_text(options.get("policy")) or "{}"
    try:
        keys = json.loads(text)
    except (ValueError, RecursionError):
        return options  # Opening the run will say what is wrong with it.
    if isinstance(keys, dict) and "on_fail" not in keys:
        text = text.replace("{", '{"on_fail": "record"' + "," * bool(keys), 1)
    return {**options, "policy": text}


def judge(
    model: Any,
    qpos: Trajectories,
    qvel: Trajectories | None = None,
    dt_s: float | None = None,
    *,
    mocap_pos: Trajectories | None = None,
    mocap_quat: Trajectories | None = None,
    t_s: Trajectories | None = None,
    outcomes: Sequence[Mapping[str, object]] | None = None,
    **options: Unpack[Options],
) -> list[World]:
    """Judges saved trajectories of an MjModel, and returns a World for each.

    `qpos` has the shape (episodes, steps, nq), or is a list of episodes of any lengths. The other
    arrays match it. `dt_s` is the time between two states: by default what `t_s` shows, or else the
    model's step. The motion between two states is taken as direct.

    `model` may be an iterable with a model for each episode, all with the same geoms. `outcomes`
    has a dict for each, such as {"success": True}. Episode i is world i of one run.

    The default profile is `standard`, which can fail a healthy grasp. Use `training` for those.
    """
    models = _each_model(model)
    first: Any = next(models, None)
    _mujoco.check_model(first)
    given = {"qvel": qvel, "mocap_pos": mocap_pos, "mocap_quat": mocap_quat, "t_s": t_s}
    episodes = Episodes(first, {"qpos": qpos, **given})
    if outcomes is not None:
        outcomes = list(outcomes)
        if not all(isinstance(each, Mapping) for each in outcomes):
            raise TypeError('outcomes needs a dict for each episode, such as {"success": True}')
    for name, each in (("models", model), ("outcomes", outcomes)):
        if isinstance(each, list | tuple) and len(each) != len(episodes):
            raise ValueError(f"there are {len(each)} {name} for {len(episodes)} episodes")
    if dt_s is None:
        dt_s = episodes.spacing_s() or first.opt.timestep
    if not 0 < dt_s < math.inf:
        raise ValueError(f"dt_s must be more than 0, not {dt_s}")

    poser = _Poser(first, 1)
    setup = (_mujoco.engine(), poser.instance.model_arrays, True, poser.instance)
    worlds = []
    with Judged(_recording_failures(options), len(episodes), setup=setup, dt_s=dt_s) as run:
        _tally.join(run)
        run._native.bind(0, poser.instance)
        for index in range(len(episodes)):
            if index and (its_model := next(models, None)) is not poser.given:
                _check_alike(its_model, first, index)
                poser = _Poser(its_model, index + 1)
                run._native.bind(0, poser.instance)
            if outcomes is not None:
                run.note(index, **outcomes[index])
            arrays = episodes.packed(index) | poser.after_reset
            outcome = run._native.saved_states(
                index, len(arrays["qpos"]), arrays, episodes.was_float(index), poser.functions
            )
            run._attend(outcome, index)
            worlds.append(run.health(index))
    return worlds
