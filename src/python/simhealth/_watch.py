"""Watching MuJoCo."""

from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _mujoco, _native
from ._arrays import world_mask
from ._judged import Judged
from ._options import Options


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
        try:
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

        Freezing and the result are as for `step`.
        """
        if world is None and self.worlds > 1:
            return self._settle([self._native.observe(w) for w in range(self.worlds)])
        outcome = self._native.observe(world or 0)
        return not outcome or self._settle([outcome], world or 0)

    def refresh(self, worlds: ArrayLike | None = None) -> None:
        """Takes up edits to a model's sizes in mid-episode. A new episode does so by itself."""
        self._native.refresh(world_mask(worlds, self.worlds))

    def _settle(self, outcomes: list[int], first_world: int = 0) -> bool:
        for world, outcome in enumerate(outcomes, first_world):
            self._attend(outcome, world)
        return not any(outcome & _native.INVALID for outcome in outcomes)


def watch(model: Any, data: Any, *, replay: bool = True, **options: Unpack[Options]) -> Watch:
    """Opens a run for an MjModel and its MjData.

    With a list of MjData, each is a world. They may have a model each, with the same geoms in other
    sizes. `replay=False` attaches no model and states to a failure.
    """
    return Watch(model, data, replay=replay, **options)
