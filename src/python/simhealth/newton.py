"""Watching Newton."""

import json
import math
from typing import Any, Unpack

import newton
import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Arrays, Mask, per_world, shared, world_mask
from ._newton_arrays import NewtonArrays
from ._newton_shapes import Shapes
from ._options import Options, policy_text, with_default_profile
from ._pool import Fetcher, Pool, first_rows

__all__ = ["Watch", "watch"]


def _with_short_names(options: Options) -> Options:
    """Newton's importers make paths of names, which a policy for MuJoCo must match all the same."""
    text = policy_text(options.get("policy"))
    try:
        policy = json.loads(text or "")
    except (ValueError, RecursionError):
        return options  # Opening the run will say what is wrong with it.
    if not text or not isinstance(policy, dict) or not policy or "short_names" in policy:
        return options
    return {**options, "policy": text.replace("{", '{"short_names": true, ', 1)}


class Watch(Pool):
    """One run of all the worlds in a newton.Model, made by `watch`."""

    def __init__(
        self, model: Any, *, dt_s: float, pipeline: Any = None, **options: Unpack[Options]
    ) -> None:
        if not isinstance(model, newton.Model):
            raise TypeError(f"expected a newton.Model, not {type(model).__name__}")
        if not isinstance(pipeline, newton.CollisionPipeline | None):
            raise TypeError(f"expected a newton.CollisionPipeline, not {type(pipeline).__name__}")
        if pipeline is not None and pipeline.model is not model:
            raise ValueError("the pipeline was made for another model")
        if not 0 < dt_s < math.inf:
            raise ValueError(f"dt_s must be more than 0, not {dt_s}")
        self._model = model
        shapes = Shapes(model)
        options = with_default_profile(options, "training")
        if any("/" in label for label in (*model.shape_label, *model.body_label)):
            options = _with_short_names(options)
        self._device = NewtonArrays(model, shapes, pipeline)
        self._fetcher, self._size_fetcher = Fetcher(), Fetcher()
        self._sizes = {name: array.copy() for name, array in self._fetch_sizes().items()}
        arrays = {**shapes.arrays, **self._sizes, "timestep": shared(np.array([float(dt_s)]))}
        super().__init__(
            options,
            shapes.worlds,
            setup=({"name": f"newton {newton.__version__}"}, arrays, False, None),
        )
        self._was_reset = True

    def observe(self, state: Any, contacts: Any) -> Mask:
        """Judges one step: `contacts`, at the poses in `state`. Returns the INVALID worlds."""
        if not isinstance(state, newton.State) or not isinstance(contacts, newton.Contacts):
            raise TypeError("expected a newton.State and a newton.Contacts")
        if state.body_count != self._model.body_count:
            raise ValueError("the state was made for another model")
        device = self._device
        device.make_room(contacts.rigid_contact_max)
        device.update(state, contacts)
        count = device.ncon.numpy().copy()
        pool = {name: first_rows(array, int(count[0])) for name, array in device.contact.items()}
        host = self._fetcher.fetch({**device.state, **pool, "resized": device.resized})
        if self._was_reset and host["resized"][0]:
            for name, array in self._fetch_sizes().items():
                self._sizes[name][:] = array
        self._was_reset = False
        return self._judge(
            {
                **{name: per_world(host[name]) for name in device.state},
                "ncon": shared(count),
                "contact": {name: shared(host[name]) for name in pool},
            }
        )

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Ends the episode of every world, or of those in an index, a list or a boolean mask.

        Their sizes are read again at the next `observe`. The engine's state is left alone.
        """
        mask = world_mask(worlds, self.worlds)
        super().reset(mask)
        self._was_reset |= bool(mask.any())

    def _fetch_sizes(self) -> Arrays:
        self._device.resized.zero_()
        sizes = self._size_fetcher.fetch(self._device.sizes)
        return {name: per_world(array) for name, array in sizes.items()}


def watch(model: Any, *, dt_s: float, pipeline: Any = None, **options: Unpack[Options]) -> Watch:
    """Opens a run. `dt_s` is the simulated time from one `observe` to the next.

    Give the CollisionPipeline that makes the contacts, or most of its overflows go unseen. The
    profile is `training` unless one is named.
    """
    return Watch(model, dt_s=dt_s, pipeline=pipeline, **options)
