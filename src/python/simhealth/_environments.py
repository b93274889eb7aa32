"""Takes episodes and outcomes from the environments of an unchanged program.

While a `watch_all` is open, the `step`, `reset` and `__init__` of every environment class are
wrapped. Where environments nest, the outermost one speaks for the episode. Gymnasium's wrappers are
not wrapped, so a return is the environment's own, before any scaling.
"""

import contextlib
import functools
import inspect
import numbers
import sys
import weakref
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from . import _mujoco
from ._imports import AfterImport
from ._intercept import Episodes, hide_own_frames, recent, sessions
from ._native import here, recall

Method = Callable[..., Any]

_ROBOSUITE_BASE = "robosuite.environments.base"
_BASES = {
    "gymnasium": "Env",
    "gym": "Env",
    "dm_env": "Environment",
    _ROBOSUITE_BASE: "MujocoEnv",
}
_MARK = "_simhealth_wraps"


def _episodes_of(env: Any) -> Episodes | None:
    """Kept apart from the environment, which may be copied or pickled."""
    session, key = sessions[-1], id(env)
    entry = session.by_environment.get(key)
    if entry is None:
        try:
            ref = weakref.ref(env, lambda _: session.by_environment.pop(key)[0].let_go())
        except TypeError:
            return None
        entry = session.by_environment[key] = (Episodes(session), ref)
    episodes: Episodes = entry[0]
    return episodes


def _stored(env: Any, name: str) -> Any:
    """An attribute or None, got without running a property or `__getattr__`.

    Once an object's `__dict__` has been read, CPython 3.11 reads all of its attributes more slowly.
    """
    for owner in type(env).__mro__:
        if name in vars(owner) and hasattr(type(vars(owner)[name]), "__get__"):
            return getattr(env, "__dict__", {}).get(name)
    try:
        return object.__getattribute__(env, name)
    except AttributeError:
        return None


def own_key(env: Any) -> int | None:
    """The id of an environment's own MjData, where it keeps that in the usual place."""
    data = _stored(env, "data")
    return id(data) if isinstance(data, _mujoco.library().MjData) else None


def _is_robosuite(cls: type) -> bool:
    return any(each.__module__ == _ROBOSUITE_BASE for each in cls.__mro__)


def _seed(env: Any, kwargs: dict[str, Any]) -> Any:
    seed = vars(env).get("seed") if _is_robosuite(type(env)) else kwargs.get("seed")
    return seed if isinstance(seed, numbers.Integral) else None


def _time_limit(env: Any) -> int:
    """The length at which `make` has a TimeLimit wrapper end the episode, or -1."""
    spec = _stored(env, "spec")
    limit = getattr(spec, "max_episode_steps", None)
    if limit is None and isinstance(name := getattr(spec, "id", None), str):
        # Gymnasium leaves it out of the innermost spec.
        registry = getattr(sys.modules.get("gymnasium"), "registry", {})
        limit = getattr(registry.get(name), "max_episode_steps", None)
    return limit if type(limit) is int and 0 < limit <= sys.maxsize else -1


def _step_and_ask(method: Method, env: Any, /, *args: Any, **kwargs: Any) -> Any:
    """robosuite's `step` does not say whether the task is done, so ask after it.

    Only robosuite's own tasks are asked. Another's check may count its calls, to see that a goal is
    held, and then one more call would change the rewards.
    """
    result = method(env, *args, **kwargs)
    with contextlib.suppress(Exception):
        if here() and env._check_success.__module__.startswith("robosuite."):
            env._check_success()
    return result


def _hear_success(method: Method, env: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Keeps the answer of a robosuite task's `_check_success`, whoever asked."""
    result = method(env, *args, **kwargs)
    episodes = here()
    if episodes and episodes.begun and not episodes.over:
        with contextlib.suppress(Exception):
            episodes.success = bool(result)
    return result


def _prepare_step(env: Any) -> Episodes | None:
    episodes = _episodes_of(env) if sessions and not here() else None
    if episodes is None:
        return None
    episodes.make_latest()
    episodes.remember(env)
    if episodes.is_eventful and not episodes.has_target_in(env):
        episodes.own_key = own_key(env)
    if episodes.is_eventful and not episodes.begun:
        episodes.limit = _time_limit(env)  # The process may not live to reset it after that.
    return episodes


def _step(method: Method, env: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    episodes = recall(env)  # Preparing every step would cost a small model over 1%.
    if episodes is None and (episodes := _prepare_step(env)) is None:
        return method(env, *args, **kwargs)
    try:
        result = episodes.follow(method, (env, *args), kwargs)
        if episodes.is_eventful and episodes.is_last:
            episodes.write_outcome()
    finally:
        if episodes.over:
            episodes.end()
    return result


def _reset(method: Method, env: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not sessions:
        return method(env, *args, **kwargs)
    if outer := here():
        # One that simulates something else, as a planner's does, leaves the episode going.
        is_apart = outer.own_key is not None and own_key(env) not in (None, outer.own_key)
        outer.over |= not (outer.settling or is_apart)
        result = outer.settle(method, env, *args, **kwargs)
        if outer.seed is None and not outer.begun:
            outer.seed = _seed(env, kwargs)
        return result
    episodes = recent.latest = _episodes_of(env)
    if episodes is None:
        return method(env, *args, **kwargs)
    episodes.end()
    episodes.seed = _seed(env, kwargs)
    return episodes.settle(method, env, *args, **kwargs)


def _init(method: Method, env: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not sessions:
        return method(env, *args, **kwargs)
    return (here() or Episodes(sessions[-1])).settle(method, env, *args, **kwargs)


def _step_mjlab(method: Method, env: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Its worlds are on a device, so they get a run of their own, at the first step."""
    if sessions and env not in sessions[-1].batched:
        sessions[-1].batched.add(env)
        with sessions[-1].containing("mjlab's steps are not being judged"):
            from . import mjlab

            mjlab.attach(env, sessions[-1])
    return method(env, *args, **kwargs)


_HANDLERS = {"step": _step, "reset": _reset, "__init__": _init, "_check_success": _hear_success}


def _wrap(handler: Method, method: Method, cls: type) -> Method:
    call = method
    if handler is _step and _is_robosuite(cls):
        call = functools.partial(_step_and_ask, method)

    # cloudpickle copies this with a class of the main script, so it uses only functions of ours.
    @functools.wraps(method)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return handler(call, self, args, kwargs)
        except BaseException as error:
            hide_own_frames(error)
            raise

    setattr(wrapper, _MARK, method)
    with contextlib.suppress(TypeError, ValueError):
        wrapper.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return wrapper


def _is_wrapped(method: Any) -> bool:
    """A decorator may have copied the mark to a function of its own."""
    return hasattr(method, _MARK) and getattr(method, _MARK) is method.__wrapped__


def _family(base: type) -> Iterator[type]:
    yield base
    subclasses: list[type] = type.__subclasses__(base)
    for subclass in subclasses:
        yield from _family(subclass)


class Patches:
    """Wraps the environment classes that there are, and those that are made until `undo`."""

    def __init__(self) -> None:
        self._hooks: dict[type, Any] = {}
        self._changed: weakref.WeakSet[type] = weakref.WeakSet()
        self._imports = [AfterImport(name, self._patch_module) for name in _BASES]
        self._imports.append(AfterImport("mjlab.envs.manager_based_rl_env", self._patch_mjlab))

    def undo(self) -> None:
        for waiting in self._imports:
            waiting.cancel()
        for base, earlier in self._hooks.items():
            if earlier:
                base.__init_subclass__ = earlier  # type: ignore[method-assign]
            else:
                del base.__init_subclass__
        for cls in list(self._changed):
            for name in _HANDLERS:
                if _is_wrapped(method := vars(cls).get(name)):
                    setattr(cls, name, getattr(method, _MARK))

    def _patch_mjlab(self, module: ModuleType) -> None:
        if cls := getattr(module, "ManagerBasedRlEnv", None):
            cls.step = _wrap(_step_mjlab, cls.step, cls)
            self._changed.add(cls)

    def _patch_module(self, module: ModuleType) -> None:
        base = getattr(module, _BASES.get(module.__name__, "Env"), None)
        if not isinstance(base, type) or base in self._hooks:
            return
        # In Gym, and in Gymnasium before 1.0, a vector of environments is an Env too.
        vector = getattr(vars(module).get("vector"), "VectorEnv", ())
        wrapper = (getattr(module, "Wrapper", ()), vector)
        earlier = self._hooks[base] = vars(base).get("__init_subclass__")

        def on_subclass(cls: type, /, **kwargs: Any) -> None:
            if earlier:
                earlier.__get__(None, cls)(**kwargs)
            else:
                super(base, cls).__init_subclass__(**kwargs)  # type: ignore[arg-type]
            self._patch_class(cls, wrapper)

        base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment,method-assign]
        for cls in _family(base):
            self._patch_class(cls, wrapper)

    def _patch_class(self, cls: type, wrapper: Any) -> None:
        if issubclass(cls, wrapper):
            return
        for name in _HANDLERS:
            if name == "_check_success" and not _is_robosuite(cls):
                continue
            # It may come from a mixin that is no environment itself.
            owner = next((each for each in cls.__mro__ if name in vars(each)), cls)
            method = vars(owner).get(name)
            if isinstance(method, FunctionType) and not _is_wrapped(method):
                setattr(owner, name, _wrap(_HANDLERS[name], method, cls))
                self._changed.add(owner)
