"""Watching MuJoCo."""

import weakref
from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _mujoco, _native, _tally
from ._arrays import world_mask
from ._judged import Judged, warn
from ._options import Options
from ._world import read_more

# By their ids, the MjData that open Watches hold, with how many do. Interception leaves them alone.
claimed: dict[int, int] = {}


class WatchWarning(RuntimeWarning):
    """Steps are not being judged, or not being taken, as the program seems to expect."""


def _count_claims(keys: list[int], change: int) -> None:
    for key in keys:
        claimed[key] = claimed.get(key, 0) + change
        if not claimed[key]:
            del claimed[key]


class Watch(Judged):
    """One run of MuJoCo worlds, made by `watch`. Step it from one thread at a time."""

    def __init__(
        self, model: Any, data: Any, *, replay: bool = True, **options: Unpack[Options]
    ) -> None:
        datas = data if isinstance(data, list | tuple) else [data]
        models = model if isinstance(model, list | tuple) else [model] * len(datas)
        if not datas or len(models) != len(datas):
            raise ValueError("give one data for each world, and one model for all or for each")
        instances = [_mujoco.instance(*pair) for pair in zip(models, datas, strict=True)]
        if len({id(each) for each in datas}) != len(datas):
            raise ValueError("each world needs an MjData of its own")
        setup = (_mujoco.engine(), instances[0].model_arrays, replay, instances[0])
        super().__init__(options, len(instances), setup=setup)
        self._warned = 0
        keys = [id(each) for each in datas]
        _count_claims(keys, 1)
        self._drop_claims = weakref.finalize(self, _count_claims, keys, -1)
        try:
            _tally.join(self)
            for world, instance in enumerate(instances):
                self._native.bind(world, instance)
        except BaseException:
            self.close()
            raise

    def step(self, steps: int = 1, *, world: int | None = None) -> bool:
        """Calls mj_step `steps` times on every world, or on one, and judges each step.

        Returns whether none of them is INVALID. Unless `on_fail` is `record`, a world that fails is
        put back to its last good state and stays there until its reset. Under `raise`, once the
        others have had their steps, that is a SimulationError.
        """
        if world is None and self.worlds > 1:
            return self._settle([self._native.step(w, steps) for w in range(self.worlds)])
        outcome = self._native.step(world or 0, steps)
        return not outcome or self._settle([outcome], world or 0)

    def observe(self, world: int | None = None) -> bool:
        """Judges the one mj_step that you have just made on every world, or on one.

        Freezing and the result are as for `step`. If there was no step to judge, that is a
        WatchWarning, once.
        """
        if world is None and self.worlds > 1:
            return self._settle([self._native.observe(w) for w in range(self.worlds)])
        outcome = self._native.observe(world or 0)
        return not outcome or self._settle([outcome], world or 0)

    def refresh(self, worlds: ArrayLike | None = None) -> None:
        """Takes up edits to a model's sizes in mid-episode. A new episode does so by itself."""
        self._native.refresh(world_mask(worlds, self.worlds))

    def close(self, timeout_s: float | None = None) -> bool:
        delivered = super().close(timeout_s)
        self._drop_claims()
        return delivered

    def _settle(self, outcomes: list[int], first_world: int = 0) -> bool:
        # In a batch, some worlds may rest while others step.
        if not self._warned & _native.IDLE and all(each & _native.IDLE for each in outcomes):
            self._warned |= _native.IDLE
            warn(
                "observe() judged nothing, since the watched MjData has not been stepped. "
                "mj_forward is not a step, and a reset may have replaced the MjData: "
                "simhealth.watch_all follows that",
                WatchWarning,
            )
        for world, outcome in enumerate(outcomes, first_world):
            if outcome & ~self._warned & _native.HELD and not outcome & _native.RAISE:
                self._warned |= _native.HELD
                warn(
                    f"world {world} is frozen, so its steps do nothing until it is reset. "
                    'Use profile="training" to record failures and go on. '
                    + read_more(self.health(world)),
                    WatchWarning,
                )
            self._attend(outcome, world)
        return not any(outcome & _native.INVALID for outcome in outcomes)


def watch(model: Any, data: Any, *, replay: bool = True, **options: Unpack[Options]) -> Watch:
    """Opens a run for an MjModel and its MjData.

    With a list of MjData, each is a world. They may have a model each, with the same geoms in other
    sizes. `replay=False` attaches no model and states to a failure.
    """
    return Watch(model, data, replay=replay, **options)
