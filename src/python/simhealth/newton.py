"""Watching Newton."""

import functools
import math
from types import SimpleNamespace
from typing import Any, Unpack

import newton
import numpy as np
import warp as wp

from ._arrays import Arrays, Mask, per_world, shared
from ._device.fetcher import Fetcher, first_rows
from ._device.gauges import for_newton
from ._device.history import History, wants_history
from ._device.newton_arrays import NewtonArrays
from ._device.newton_pipeline import pipelines_of
from ._device.newton_shapes import Shapes
from ._device.pool import Pool
from ._device.screen import RING_STEPS, Screen
from ._judged import warn
from ._options import Options, with_default_profile

__all__ = ["Watch", "watch"]


class Watch(Pool):
    """One run of all the worlds in a newton.Model, made by `watch`."""

    def __init__(
        self,
        model: Any,
        *,
        dt_s: float,
        pipeline: Any = None,
        contacts: Any = None,
        control: Any = None,
        ring_steps: int = RING_STEPS,
        ring_bytes: int | None = None,
        keep_steps: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(model, newton.Model):
            raise TypeError(f"expected a newton.Model, not {type(model).__name__}")
        if not isinstance(pipeline, newton.CollisionPipeline | None):
            raise TypeError(f"expected a newton.CollisionPipeline, not {type(pipeline).__name__}")
        if not isinstance(contacts, newton.Contacts | None):
            raise TypeError(f"expected a newton.Contacts, not {type(contacts).__name__}")
        if not isinstance(control, newton.Control | None):
            raise TypeError(f"expected a newton.Control, not {type(control).__name__}")
        if pipeline is not None and pipeline.model is not model:
            raise ValueError("the pipeline was made for another model")
        if not 0 < dt_s < math.inf:
            raise ValueError(f"dt_s must be more than 0, not {dt_s}")
        self._model = model
        shapes = Shapes(model)
        options = with_default_profile(options, "training")
        self._device = NewtonArrays(model, shapes)
        self._knows_source = pipeline is not None
        if pipeline is not None:
            self._device.follow(pipeline)
        self._fetcher, self._size_fetcher = Fetcher(), Fetcher()
        self._sizes = {name: array.copy() for name, array in self._fetch_sizes().items()}
        arrays = {**shapes.arrays, **self._sizes, "timestep": shared(np.array([float(dt_s)]))}
        if wants_history(options, keep_steps):
            poses = {name: self._device.state[name] for name in ("geom_xpos", "geom_xquat")}
            self._history = History(poses, keep_steps)
        engine = {"name": f"newton {newton.__version__}", "names_are_paths": True}
        super().__init__(options, shapes.worlds, setup=(engine, arrays, False, None))
        self._was_reset = np.ones(self.worlds, np.bool_)
        self._timestep = wp.array([dt_s], dtype=float, device=model.device)
        if self._history:
            self._history.serve(self._native, dt_s)
        self._ring_room = ring_steps, ring_bytes
        self._screened_pool: dict[str, Any] | None = None
        self._engine = SimpleNamespace(model=model, control=control, state=None)
        try:
            self._gauges = for_newton.make(self._native, shapes, self._engine, self._timestep)
            if contacts is not None:
                self._find_pipeline(contacts, may_be_a_solvers=True)
            if (source := pipeline if contacts is None else contacts) is not None:
                self._make_screen(source.rigid_contact_max)
        except BaseException:
            self.close()
            raise

    def scan(self, state: Any, contacts: Any) -> None:
        """Screens one step, `contacts` at the poses in `state`, for `collect` to judge.

        It only launches kernels, so it can be captured in a graph with the step. For that, `watch`
        must have been given the pipeline or the contacts.
        """
        self._check(state, contacts)
        room = contacts.rigid_contact_max
        if self._device.contact is not self._screened_pool or self._device.room != room:
            if self._scanning:
                rooms = f"{room} contacts, and those scanned before for {self._device.room}"
                raise ValueError(f"these Contacts have room for {rooms}")
            if self._model.device.is_capturing:
                raise RuntimeError("to capture scan(), give these Contacts to watch() as contacts=")
            self._find_pipeline(contacts)
            self._make_screen(room)
        self._start_scan()
        self._device.update(state, contacts)
        self._engine.state = state
        self._scan()

    def observe(self, state: Any, contacts: Any) -> Mask:
        """Judges one step: `contacts`, at the poses in `state`. Returns the INVALID worlds."""
        self._refuse_capture("observe()", self._model.device)
        if self._scanning:
            self.scan(state, contacts)
            return self.collect(wait=True)
        self._check(state, contacts)
        self._find_pipeline(contacts)
        device = self._device
        device.make_room(contacts.rigid_contact_max)
        device.update(state, contacts)
        self._engine.state = state
        self._gauges.observe(self._engine, self._was_reset)
        count = device.ncon.numpy().copy()
        pool = {name: first_rows(array, int(count[0])) for name, array in device.contact.items()}
        by_world = {**device.state, "readings": self._gauges.readings}
        host = self._fetcher.fetch({**by_world, **pool, "resized": device.resized})
        if self._was_reset.any() and host["resized"][0]:
            for name, array in self._fetch_sizes().items():
                self._sizes[name][:] = array
        self._was_reset[:] = False
        return self._judge(
            {
                **{name: per_world(host[name]) for name in by_world},
                "ncon": shared(count),
                "contact": {name: shared(host[name]) for name in pool},
            }
        )

    def _check(self, state: Any, contacts: Any) -> None:
        if not isinstance(state, newton.State) or not isinstance(contacts, newton.Contacts):
            raise TypeError("expected a newton.State and a newton.Contacts")
        if state.body_count != self._model.body_count:
            raise ValueError("the state was made for another model")

    def _find_pipeline(self, contacts: Any, may_be_a_solvers: bool = False) -> None:
        """Once, if `watch` was not given it. The model's only one is taken, if the rooms agree."""
        if self._knows_source:
            return
        self._knows_source = True
        pipelines = pipelines_of(self._model)
        if [each.rigid_contact_max for each in pipelines] == [contacts.rigid_contact_max]:
            self._device.follow(pipelines[0])
        elif pipelines or not may_be_a_solvers:
            text = (
                "contacts that Newton drops before they reach this Contacts will not show as "
                "OVERFLOW: give watch() the pipeline= that makes them, "
                "or if a solver does, contacts="
            )
            warn(text, RuntimeWarning)

    def _make_screen(self, room: int) -> None:
        device = self._device
        device.make_room(room)
        by_world = {**device.state, "readings": self._gauges.readings}
        self._screen = Screen(
            self._native,
            {**by_world, "ncon": device.ncon, "contact": device.contact},
            timestep=self._timestep,
            sizes=device.sizes,
            host_sizes=self._sizes,
            ring_steps=self._ring_room[0],
            ring_bytes=self._ring_room[1],
        )
        reasons = self._screen.worlds.reasons
        self._screen.screens.append(functools.partial(self._gauges.scan, self._engine, reasons))
        self._screened_pool = device.contact

    def _reset_observed(self, mask: Mask) -> None:
        self._refuse_capture(
            "reset() before watch() or scan() has seen the contacts", self._model.device
        )
        super()._reset_observed(mask)
        self._was_reset |= mask

    def _fetch_sizes(self) -> Arrays:
        self._device.resized.zero_()
        sizes = self._size_fetcher.fetch(self._device.sizes)
        return {name: per_world(array) for name, array in sizes.items()}


def watch(
    model: Any,
    *,
    dt_s: float,
    pipeline: Any = None,
    contacts: Any = None,
    control: Any = None,
    ring_steps: int = RING_STEPS,
    ring_bytes: int | None = None,
    keep_steps: int | None = None,
    **options: Unpack[Options],
) -> Watch:
    """Opens a run. `dt_s` is the simulated time from one `observe` or `scan` to the next.

    Give the CollisionPipeline that makes the contacts, so that its overflows are seen; otherwise it
    is looked for once. Where a solver makes them, give the `contacts` themselves. Give the
    `control` that the solver takes, or a bad one goes unseen. The rings are those of
    simhealth.warp.watch. The profile is `training` unless one is named.
    """
    return Watch(
        model,
        dt_s=dt_s,
        pipeline=pipeline,
        contacts=contacts,
        control=control,
        ring_steps=ring_steps,
        ring_bytes=ring_bytes,
        keep_steps=keep_steps,
        **options,
    )
