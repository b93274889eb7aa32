"""Watching an mjlab environment, which steps MuJoCo Warp."""

import contextlib
import gc
from collections.abc import Callable
from typing import Any, Unpack

import torch
import warp as wp

from . import _tally, warp
from ._options import Options
from ._session import Session

__all__ = ["Watch", "watch"]

COLLECT_EVERY = 24
_OUTCOME = ("return", "length", "terminated")


class Watch(warp.Watch):
    """One run of an environment's worlds, made by `watch`. Closing the environment closes it."""

    def __init__(self, env: Any, *, collect_every: int = COLLECT_EVERY, **options: Any) -> None:
        env = getattr(env, "unwrapped", env)
        if not (hasattr(getattr(env, "sim", None), "wp_data") and hasattr(env, "reward_manager")):
            raise TypeError(f"expected an mjlab ManagerBasedRlEnv, not {type(env).__name__}")
        if collect_every < 1:
            raise ValueError(f"collect_every must be 1 or more, not {collect_every}")
        if earlier := vars(env).get("_simhealth"):
            earlier.close()
        self._hooks = contextlib.ExitStack()
        self._env, self._collect_every = env, collect_every
        self._uncollected = 0
        self._graph: Any = None
        self.on_error: Callable[[Exception], None] | None = None
        """If set, an error of ours goes here and ends the watching, and the program goes on."""
        self.on_close: Callable[[], None] | None = None
        sim = env.sim
        with wp.ScopedDevice(sim.wp_device):
            options.setdefault("ring_steps", 2 * (collect_every + env.cfg.decimation))
            super().__init__(sim.mj_model, sim.wp_model, sim.wp_data, **options)
        # A tensor that is made in inference mode, as at a trainer's step, is read-only outside it.
        with torch.inference_mode(False):
            self._outcome = wp.to_torch(self._screen.keep_outcome(list(_OUTCOME)))
            self._ending = torch.zeros(self.worlds, dtype=torch.bool, device=env.device)
        self._follow(sim, "step", self._after_step)
        self._follow(sim, "reset", self._after_reset)
        self._follow(sim, "create_graph", self._after_new_graph)
        self._follow(env.reward_manager, "compute", self._after_reward)
        self._follow(env, "close", lambda _: self.close())
        env._simhealth = self
        self._hooks.callback(delattr, env, "_simhealth")

    def close(self, timeout_s: float | None = None) -> bool:
        """Leaves the environment as it was, and ends the run. False if not all was delivered."""
        self._hooks.close()
        outcome = vars(self).pop("_outcome", None)
        if outcome is not None and self._scanning:
            with contextlib.suppress(Exception):  # Closing meets the same trouble, and tells it.
                self._catch_up("close")
                self._note_unfinished(outcome.tolist())
        try:
            return super().close(timeout_s)
        finally:
            on_close, self.on_close = self.on_close, None
            if on_close:
                on_close()

    def _note_unfinished(self, outcomes: list[list[float]]) -> None:
        for world, values in enumerate(outcomes):
            if values[_OUTCOME.index("length")]:
                self._native.note(world, list(zip(_OUTCOME, values, strict=True)))

    def _follow(self, owner: Any, name: str, after: Callable[..., object]) -> None:
        """Has `after` called with the result and the arguments of this one object's method."""
        method = getattr(owner, name)

        def followed(*args: Any, **kwargs: Any) -> Any:
            result = method(*args, **kwargs)
            try:
                after(result, *args, **kwargs)
            except Exception as error:
                if not self.on_error:
                    raise
                self._hooks.close()
                self.on_error(error)
            return result

        if name in vars(owner):
            self._hooks.callback(setattr, owner, name, method)
        else:
            self._hooks.callback(delattr, owner, name)
        setattr(owner, name, followed)

    def _after_step(self, _: None) -> None:
        self._uncollected += 1
        if self._graph:
            wp.capture_launch(self._graph)
            return
        self.scan()
        sim = self._env.sim
        if sim.use_cuda_graph or not sim.wp_device.is_cuda:
            self._capture_scan(sim.wp_device)

    def _capture_scan(self, device: Any) -> None:
        # Freeing an old graph in the middle of a capture would spoil that capture.
        with contextlib.ExitStack() as stack:
            if gc.isenabled():
                gc.disable()
                stack.callback(gc.enable)
            with wp.ScopedCapture(device) as capture:
                self.scan()
        self._graph = capture.graph

    def _after_new_graph(self, _: None) -> None:
        """The model's arrays may have been replaced, which the next plain scan checks."""
        self._graph = None

    def _after_reward(self, reward: Any, *_: Any, **__: Any) -> None:
        self._outcome[:, 0] += reward.detach()
        self._outcome[:, 1] += 1
        self._outcome[:, 2] = self._env.termination_manager.terminated
        if self._uncollected >= self._collect_every:
            self._uncollected = 0
            self.collect()
            self._env.extras.setdefault("log", {}).update(self.episode_metrics())

    def _after_reset(self, _: None, env_ids: Any = None) -> None:
        if not self._scanning:
            return
        self._ending.fill_(env_ids is None)
        if env_ids is not None:
            self._ending[env_ids] = True
        self.reset(self._ending)
        self._outcome.masked_fill_(self._ending[:, None], 0)


def watch(env: Any, *, collect_every: int = COLLECT_EVERY, **options: Unpack[Options]) -> Watch:
    """Judges every physics step of a ManagerBasedRlEnv, or of the one inside a wrapper.

    Each episode gets its `return`, its `length` and whether it `terminated`. About every
    `collect_every` physics steps, `episode_metrics` go into the environment's `extras["log"]`.
    Physics, observations and rewards stay as they are.
    """
    return Watch(env, collect_every=collect_every, **options)


def attach(env: Any, session: Session) -> None:
    """For the launcher and `watch_all`. A watch that the program has made is only counted."""
    if own := vars(env).get("_simhealth"):
        _tally.join(own)
        return
    keep_steps = None if session.replay else 0
    run = session.open(lambda options: Watch(env, keep_steps=keep_steps, **options))
    run.on_error = lambda error: session.contain("mjlab's steps are no longer judged", error)
    session.batched_runs.append(run)
    run.on_close = lambda: session.let_go(run)
