"""Watching a Gymnasium MuJoCo environment."""

import contextlib
import os
from typing import Any, SupportsFloat, TypeVar, Unpack

import gymnasium
import mujoco
from gymnasium.envs.mujoco.mujoco_env import MujocoEnv

from . import _mujoco, _watch
from ._options import Options, server_of, with_default_profile
from ._world import World

__all__ = ["Watch"]

ObsType = TypeVar("ObsType")
ActType = TypeVar("ActType")

# The one method through which a MujocoEnv takes its `frame_skip` substeps.
_SUBSTEPS = "_step_mujoco_simulation"


class _InfoWorld(dict[str, Any]):
    """A World that vector environments can merge.

    They merge nested dicts through `items()`, and fail where one environment has None and the next
    a dict. Left out, such a member gets their usual `_name` mask.
    """

    _OBJECTS = ("peak", "failure", "accepting_override")

    def items(self) -> Any:
        return {k: v for k, v in super().items() if v is not None or k not in self._OBJECTS}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def _simulator(env: object) -> MujocoEnv:
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise TypeError("wrap each environment in a vector, as with make_vec(..., wrappers=[...])")
    simulator = env
    while isinstance(simulator, gymnasium.Wrapper):
        if isinstance(simulator, Watch):
            raise TypeError("the environment is watched already")
        simulator = simulator.env
    if not isinstance(simulator, MujocoEnv):
        raise TypeError(f"expected a Gymnasium MujocoEnv, not {type(simulator).__name__}")
    if getattr(type(simulator), _SUBSTEPS) is not getattr(MujocoEnv, _SUBSTEPS):
        raise TypeError(_steps_itself(simulator))
    return simulator


def _steps_itself(simulator: MujocoEnv) -> str:
    return f"{type(simulator).__name__} steps MuJoCo in its own way: use simhealth.watch there"


class Watch(
    gymnasium.Wrapper[ObsType, ActType, ObsType, ActType], gymnasium.utils.RecordConstructorArgs
):
    """Judges every substep of an environment, and adds `info["health"]` when an episode ends.

    The profile is `training` unless one is named. With `truncate_invalid`, an episode is truncated
    at the step in which it turns INVALID. The run opens at the first step, so a copy, in this
    process or another, has a run of its own under the same name.
    """

    def __init__(
        self,
        env: gymnasium.Env[ObsType, ActType],
        *,
        truncate_invalid: bool = False,
        replay: bool = True,
        **options: Unpack[Options],
    ) -> None:
        self._simulator = _simulator(env)
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            truncate_invalid=truncate_invalid,
            replay=replay,
            # The environment's spec ends up in logs.
            **{key: value for key, value in options.items() if key != "token"},  # type: ignore[arg-type]
        )
        gymnasium.Wrapper.__init__(self, env)
        self._truncate_invalid = truncate_invalid
        self._replay = replay
        self._options = with_default_profile(options, "training")
        self._watch: _watch.Watch | None = None
        self._model: Any = None
        self._data: Any = None
        self._pid = os.getpid()
        self._valid = True
        self._hooked = False
        self._resetting = False
        # Bad options are refused here, not in the middle of training.
        with self._open({**self._options, "server": None, "record": None}) as trial:
            trial._native.messages()  # The real run will warn of the same.

    @property
    def run(self) -> str:
        """The run's id."""
        return self._current().run

    def health(self) -> World:
        """The World of the episode so far."""
        return self._current().health()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        if self._pid != os.getpid():
            self._leave_run()
        if self._watch:
            self._watch.reset()
        self._valid = True
        # Steps that a reset takes to settle the scene are no part of the episode.
        self._resetting = True
        try:
            return self.env.reset(seed=seed, options=options)
        finally:
            self._resetting = False

    def step(self, action: ActType) -> tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action) if self._hooked else self._first_step(action)
        if self._valid and not result[2] and not result[3]:
            return result
        observation, reward, terminated, truncated, info = result
        if self._truncate_invalid and not self._valid:
            truncated = True
        if terminated or truncated:
            info = {**info, "health": _InfoWorld(self.health())}
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        with contextlib.suppress(AttributeError):
            delattr(self._simulator, _SUBSTEPS)
        self._hooked = False
        try:
            if self._watch:
                self._watch.close()
        finally:
            self.env.close()

    def __getstate__(self) -> dict[str, Any]:
        unopened = {"_watch": None, "_model": None, "_data": None, "_hooked": False}
        return {**self.__dict__, **unopened, "_options": self._options_for_next_run()}

    def _first_step(self, action: ActType) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        setattr(self._simulator, _SUBSTEPS, self._substeps)
        time_s = self._simulator.data.time
        result = self.env.step(action)
        if not self._hooked and self._simulator.data.time > time_s:
            raise TypeError(_steps_itself(self._simulator))
        return result

    def _substeps(self, ctrl: Any, n_frames: int) -> None:
        """MujocoEnv's own method, with its mj_step judged. It runs at every step: keep it short."""
        if self._resetting:
            getattr(MujocoEnv, _SUBSTEPS)(self._simulator, ctrl, n_frames)
            return
        model, data, watch = self._simulator.model, self._simulator.data, self._watch
        if model is not self._model or data is not self._data or watch is None:
            watch = self._current()
        self._hooked = True
        data.ctrl[:] = ctrl
        outcome = watch._native.step(0, n_frames)
        self._valid = not outcome or watch._settle([outcome])
        mujoco.mj_rnePostConstraint(model, data)

    def _open(self, options: Options) -> _watch.Watch:
        simulator = self._simulator
        return _watch.Watch(simulator.model, simulator.data, replay=self._replay, **options)

    def _current(self) -> _watch.Watch:
        """Follows an environment that compiles a new model for each episode."""
        model, data = self._simulator.model, self._simulator.data
        if self._watch and (model is not self._model or data is not self._data):
            if _same_parts(model, self._model):
                self._watch._native.bind(0, _mujoco.instance(model, data))
            else:
                self._watch.close()
                self._leave_run()
        if not self._watch:
            self._watch = self._open(self._options)
            self._pid = os.getpid()
        self._model, self._data = model, data
        return self._watch

    def _leave_run(self) -> None:
        self._options = self._options_for_next_run()
        self._watch = None

    def _options_for_next_run(self) -> Options:
        """An id, or a file, can hold only one run."""
        if not self._watch:
            return self._options
        return {**self._options, "run": None, "record": None, "server": server_of(self._options)}


def _same_parts(model: Any, other: Any) -> bool:
    same = (model.ngeom, model.nflex, model.names) == (other.ngeom, other.nflex, other.names)
    return bool(same and model.opt.timestep == other.opt.timestep)
