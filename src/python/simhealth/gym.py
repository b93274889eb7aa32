"""Watching a Gymnasium environment that steps MuJoCo."""

import contextlib
import importlib
import weakref
from typing import Any, Literal, SupportsFloat, TypeVar, Unpack

import gymnasium
import numpy as np

from . import _intercept, _native
from ._environments import own_key
from ._intercept import Episodes, recent, sessions
from ._judged import noted, warn
from ._native import here
from ._options import Options, with_default_profile
from ._session import Session, Simulation
from ._watch import WatchWarning
from ._watch_all import blank_world
from ._world import SimulationError, World, metrics_of, read_more

__all__ = ["Watch"]

ObsType = TypeVar("ObsType")
ActType = TypeVar("ActType")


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


def _let_worlds_through_conversions() -> None:
    """ArrayConversion and NumpyToTorch convert `info` too, and would fail on a World's text."""
    convert = importlib.import_module("gymnasium.wrappers.array_conversion").array_conversion
    usual = convert.dispatch(np.ndarray)

    def convert_numbers(value: Any, *args: Any, **kwargs: Any) -> Any:
        return value if value.dtype == object else usual(value, *args, **kwargs)

    convert.register(np.ndarray, convert_numbers)
    convert.register(_InfoWorld, lambda value, *_, **__: value)


with contextlib.suppress(ImportError, gymnasium.error.DependencyNotInstalled):
    _let_worlds_through_conversions()


def _layers(env: object) -> list[Any]:
    """The wrappers and then the environment, unless it cannot be watched."""
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise TypeError("wrap each environment in a vector, as with make_vec(..., wrappers=[...])")
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        if isinstance(layers[-1], Watch):
            raise TypeError("the environment is watched already")
        layers.append(layers[-1].env)
    kind = type(layers[-1])
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"{kind.__name__} is no Gymnasium environment: use simhealth.watch_all")
    if kind.__module__.startswith("gymnasium.envs.") and ".mujoco." not in kind.__module__:
        raise TypeError(f"{kind.__name__} does not step MuJoCo")
    return layers


class Watch(
    gymnasium.Wrapper[ObsType, ActType, ObsType, ActType], gymnasium.utils.RecordConstructorArgs
):
    """Judges every substep of an environment, and adds `info["health"]` when an episode ends.

    That is the World, or with `info="metrics"` the flat `metrics()`. The profile is `training`
    unless one is named. An episode that turns INVALID is truncated at that step if the policy
    freezes it; `truncate_invalid` makes that always or never. The run opens at the first step, so
    a copy, in this process or another, has a run of its own under the same name.
    """

    def __init__(
        self,
        env: gymnasium.Env[ObsType, ActType],
        *,
        truncate_invalid: bool | None = None,
        info: Literal["world", "metrics"] = "world",
        replay: bool = True,
        **options: Unpack[Options],
    ) -> None:
        layers = _layers(env)
        if info not in ("world", "metrics"):
            raise ValueError(f'info must be "world" or "metrics", not {info!r}')
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            truncate_invalid=truncate_invalid,
            info=info,
            replay=replay,
            # The environment's spec ends up in logs.
            **{key: value for key, value in options.items() if key != "token"},  # type: ignore[arg-type]
        )
        gymnasium.Wrapper.__init__(self, env)
        self._truncate_invalid = truncate_invalid
        self._info = info
        self._innermost = layers[-1]
        self._autoresets = [e for e in layers if isinstance(e, gymnasium.wrappers.Autoreset)]
        self._reset_is_next = False
        self._truncated_at: int | None = None
        self._warned: set[str] = set()
        options = with_default_profile(options, "training")
        blank_world(options)  # Bad options are refused here, not in the middle of training.
        self._start(options, replay, False)

    def _start(self, options: Options, replay: bool, has_opened: bool) -> None:
        _intercept.prepare()
        session = Session(options, replay=replay, passive=False)
        session.has_opened = has_opened
        self._episodes = Episodes(session)
        self._last_run: str | None = None
        weakref.finalize(self, session.close).atexit = False

    @property
    def run(self) -> str:
        """The run's id."""
        if self._last_run and self._episodes.session.closed:
            return self._last_run
        if simulation := self._simulation():
            return simulation.run.run
        raise RuntimeError("this environment's run opens at its first step")

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The mistakes found so far in the environment's model."""
        return self._episodes.session.findings

    def health(self) -> World:
        """The World of the episode so far."""
        simulation = self._episodes.simulation or self._simulation()
        self._episodes.write_outcome()
        return simulation.run.health(simulation.world) if simulation else blank_world()

    def metrics(self) -> dict[str, float]:
        """The episode so far, as a flat dict of finite numbers for TensorBoard or W&B."""
        return metrics_of(self.health())

    def note(self, /, **values: object) -> None:
        """Merges numbers and booleans into the outcome of the current episode."""
        self._simulation()
        self._episodes.note({name: noted(name, value) for name, value in values.items()})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObsType, dict[str, Any]]:
        episodes = self._episodes
        if not episodes.end_if_plain():
            episodes.end()
        episodes.seed, self._reset_is_next, self._truncated_at = seed, False, None
        if sessions:
            recent.latest = episodes
        elif not here():  # Nobody would judge its steps.
            return self.env.reset(seed=seed, options=options)
        result: tuple[Any, Any] = episodes.settle(self.env.reset, seed=seed, options=options)
        return result

    def step(self, action: ActType) -> tuple[ObsType, SupportsFloat, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        # This runs at every step, and each line of it costs a small model about 1%.
        may_have_new_data = episodes.is_eventful and not episodes.has_target_in(self._innermost)
        if (may_have_new_data or sessions or self._reset_is_next) and self._prepare_step():
            return episodes.settle(self.env.step, action)  # type: ignore[no-any-return]
        result: tuple[Any, Any, bool, bool, Any] = episodes.follow(self.env.step, (action,))
        if episodes.is_eventful:
            return self._conclude(*result)
        return result

    def _prepare_step(self) -> bool:
        """Returns whether this step is an Autoreset wrapper's reset."""
        episodes = self._episodes
        self._check_open()
        episodes.own_key = own_key(self._innermost)
        is_reset, self._reset_is_next = self._reset_is_next, False
        if is_reset:
            episodes.end()
        if not episodes.begun:
            self._truncated_at = None
        if sessions:
            episodes.make_latest()
        return is_reset

    def close(self) -> None:
        try:
            if simulation := self._episodes.simulation:
                self._last_run = simulation.run.run
                self._episodes.session.close()
        finally:
            self.env.close()

    def __getstate__(self) -> dict[str, Any]:
        session = self._episodes.session
        return {**self.__dict__, "_episodes": (session.options, session.replay, session.has_opened)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._start(*state["_episodes"])

    def _conclude(
        self, observation: Any, reward: Any, terminated: bool, truncated: bool, info: dict[str, Any]
    ) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Deals with a step that ended the episode, failed, or judged nothing."""
        episodes, outcome = self._episodes, self._episodes.outcome
        if self._autoresets:
            self._reset_is_next = any(each.autoreset for each in self._autoresets)
        if outcome & _native.RAISE:
            raise SimulationError(self.health())
        if outcome & _native.HELD and self._truncate_invalid is False:
            self._warn_once(
                "the episode is frozen and, with truncate_invalid=False, goes on earning the "
                "rewards of a robot that stands still",
                is_failure=True,
            )
        elif outcome & (_native.INVALID if self._truncate_invalid else _native.HELD):
            if self._truncated_at == episodes.length - 1 and outcome & _native.HELD:
                self._warn_once(
                    "the episode is frozen, so its steps do nothing until it is reset",
                    is_failure=True,
                )
            self._truncated_at, truncated = episodes.length, True
            if self._autoresets:  # It is inside this wrapper, so it has not seen the truncation.
                self._autoresets[0].autoreset = self._reset_is_next = True
        elif not episodes.begun and not episodes.over:
            self._warn_once(
                f"{type(self._innermost).__name__}.step took no MuJoCo step in this thread, "
                "so nothing was judged"
            )
        if terminated or truncated:
            health = episodes.health_if_plain(_InfoWorld) or _InfoWorld(self.health())
            info = {**info, "health": health if self._info == "world" else metrics_of(health)}
        if episodes.over:
            episodes.end()
            self._truncated_at = None
        return observation, reward, terminated, truncated, info

    def _warn_once(self, text: str, is_failure: bool = False) -> None:
        if text not in self._warned:
            self._warned.add(text)
            if is_failure:
                text = f"{text}. {read_more(self.health())}"
            warn(text, WatchWarning)

    def _check_open(self) -> None:
        if self._episodes.session.closed:
            raise ValueError("the run is closed")

    def _simulation(self) -> Simulation | None:
        """Opens the run before the first step, if the environment shows its model and data."""
        self._check_open()
        inner = self._innermost
        if not self._episodes.simulation and own_key(inner):
            return self._episodes.adopt(getattr(inner, "model", None), inner.data)
        return self._episodes.simulation
