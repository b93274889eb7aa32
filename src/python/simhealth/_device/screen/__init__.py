"""Screens a pool's steps on its device, so that the host judges only those that could matter.

The screen knows no engine and no rule. It takes arrays under MuJoCo's names, and thresholds from
the run's policy. docs/gpu.md describes it, and src/collect/screen is its other half.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from ... import _native
from ..._arrays import Array, Arrays, Mask
from . import pairs, questions, ring, tables
from .mirror import Mirror
from .plan import DevicePlan
from .tables import C
from .views import bind, flat_rows

RING_STEPS = 512
_RING_BYTES_PER_WORLD = 32 << 10
_MOST_HOLD_BYTES = 16 << 10
_LEAST_RING_BYTES = 32 << 20
_WORD_BYTES = 4
_MAX_WORDS = 2**31 - 2**20
# Enough to fill the bus while a batch is handed over.
_COPYING_THREADS = 1 << 15


class _Batch:
    """Pinned host memory, which the device fills while the host reads the other batch."""

    def __init__(self, source: Any, timestep: Any) -> None:
        def like(array: Any) -> Any:
            return wp.empty(array.size, dtype=array.dtype, device="cpu", pinned=device.is_cuda)

        device = timestep.device
        self.arrays = [like(source.counters), like(source.log), like(source.words[: source.room])]
        self.timestep = like(timestep)
        self.arrived = wp.Event(device) if device.is_cuda else None


class Screen:
    """`step` is what `Run.pool` takes, but as float32 and int32 arrays that stay on the device.

    `sizes` are the model's arrays that a reset may change, and `host_sizes` the run's copies.
    """

    def __init__(
        self,
        native: _native.Run,
        step: Mapping[str, Any],
        *,
        timestep: Any,
        sizes: Mapping[str, Any],
        host_sizes: Arrays,
        ring_steps: int = RING_STEPS,
        ring_bytes: int | None = None,
    ) -> None:
        self.native = native
        self.device = timestep.device
        self._arrays = {**step, **sizes, "timestep": timestep}
        self._plan = DevicePlan(native, self._arrays)
        self._mirror = Mirror(step, sizes, host_sizes, self._plan.poses, self._plan.pose_words)
        state = {name: flat_rows(step[name]) for name in ("qpos", "qvel")}
        self._step = bind(tables.Step, self._arrays | state)
        self._contacts = bind(tables.Contacts, step["contact"])
        self._shape = (len(step["geom_xpos"]), len(self._plan.plan.tracked))
        self._rows = len(step["contact"]["dist"])
        self.worlds = self._make_worlds()
        """On the device. A world's `reasons` and `depths` are those of the latest step."""
        self._ring = self._make_ring(ring_steps, ring_bytes)
        self._flat_log = self._ring.log.flatten()
        self._outcomes = self._zeros((self._shape[0], 0), wp.float32)
        self._outcome_names: list[str] = []
        self._spare: list[_Batch] = []
        self._under_way: deque[_Batch] = deque()

        self.screens: list[Callable[[], None]] = []
        """Each launches kernels in `scan`, which may set READING in `worlds.reasons`."""
        self.counters = self._ring.counters
        """On the device. The first is the number of scans so far."""
        self.judging = np.zeros((1, 1, 1), np.int64)
        """The number of the scan that the host is judging in full, counted from 0."""
        self.invalid: Mask = np.zeros(self._shape[0], np.bool_)
        self.raised: str | None = None
        """The World of the first failure under `raise`, until someone takes it."""
        self.totals = {"steps": 0, "judged_steps": 0, "bytes": 0}

    def is_bound_to(self, name: str, array: Any) -> bool:
        return bool(self._arrays[name].ptr == array.ptr)

    def keep_outcome(self, names: Sequence[str]) -> Any:
        """An array by world and name, whose row is noted whenever `reset` ends an episode.

        Call it before anything is captured.
        """
        if len(names) > _native.OUTCOME_MAX_VALUES:
            raise ValueError(f"an outcome has at most {_native.OUTCOME_MAX_VALUES} names")
        self._outcome_names = list(names)
        self._outcomes = self._zeros((self._shape[0], len(names)), wp.float32)
        return self._outcomes

    def scan(self) -> None:
        plan, step, contacts, worlds = self._plan.plan, self._step, self._contacts, self.worlds
        count, counters = self._shape[0], self.counters
        lanes = (count, plan.lanes)
        self._launch(questions.ask_worlds, count, step, worlds, counters)
        fields = self._ring.fields
        self._launch(questions.ask_geoms, lanes, plan, step, worlds, fields, counters)
        self._launch(questions.ask_contacts, self._rows, plan, step, contacts, worlds)
        for wary in (False, True):
            self._launch(pairs.ask_pairs, lanes, plan, step, worlds, counters, wary)
        for screen in self.screens:
            screen()
        self._launch(ring.log_worlds, count, step, contacts, worlds, self._ring)
        self._launch(ring.record_contacts, self._rows, step, contacts, worlds, self._ring)
        self._launch(ring.record_geoms, lanes, plan, worlds, self._ring)

    def reset(self, mask: Any) -> None:
        """`mask` has a wp.bool for each world, on the device."""
        self._launch(ring.log_resets, len(mask), mask, self._outcomes, self.worlds, self._ring)

    def collect(self, wait: bool, before: Callable[[Array], None] | None = None) -> int:
        """Sends for the batch so far, and judges the one before it; with `wait`, both.

        `before` is given a batch's timesteps. Returns the outcome, as `Run.pool` does.
        """
        self.native.screen_fingerprint()  # This raises if the run is closed or in use.
        self._send_for_batch()
        outcome = 0
        while len(self._under_way) > (0 if wait else 1):
            batch = self._under_way[0]
            if batch.arrived is not None:
                wp.synchronize_event(batch.arrived)
            self._spare.append(self._under_way.popleft())
            if before:
                before(batch.timestep.numpy())
            outcome = self._judge(batch)
        self._plan.refresh(self.native)
        return outcome

    def _send_for_batch(self) -> None:
        timestep = self._arrays["timestep"]
        batch = self._spare.pop() if self._spare else _Batch(self._ring, timestep)
        threads = _COPYING_THREADS if self.device.is_cuda else 1
        self._launch(ring.hand_over, threads, self._ring, self._flat_log, threads, *batch.arrays)
        self._launch(ring.begin_batch, self._shape[0], self._ring)
        wp.copy(batch.timestep, timestep)
        if batch.arrived is not None:
            self.device.stream.record_event(batch.arrived)
        self._under_way.append(batch)

    def _judge(self, batch: _Batch) -> int:
        counters, log, words = (array.numpy() for array in batch.arrays)
        scans, _, steps, used, thinner = (int(count) for count in counters)
        logged = min(steps, len(self._ring.log) - 1)
        log = log.reshape(1, len(self._ring.log), -1)[:, : logged + 1]
        words = words[:used].reshape(1, 1, -1)
        given = (log, words, self.judging, scans - steps, steps - logged, thinner)
        outcome, judged, raised = self.native.screened(
            self._mirror.host, given, self._outcome_names, self.invalid
        )
        self.raised = self.raised or raised
        self.totals["steps"] += steps * self._shape[0]
        self.totals["judged_steps"] += judged
        self.totals["bytes"] += counters.nbytes + log.nbytes + words.nbytes
        return outcome

    def _launch(self, kernel: Any, dim: int | tuple[int, int], *inputs: Any) -> None:
        wp.launch(kernel, dim, inputs, device=self.device, record_tape=False)

    def _zeros(self, shape: int | tuple[int, ...], dtype: Any) -> Any:
        return wp.zeros(shape, dtype=dtype, device=self.device)

    def _make_worlds(self) -> Any:
        worlds = tables.Worlds()
        shapes: dict[int, Any] = {
            1: self._shape[0],
            2: self._shape,
            3: (tables.POSES, *self._shape),
        }
        for name, member in tables.Worlds.vars.items():
            shape = self._rows if name == "contact_places" else shapes[member.type.ndim]
            setattr(worlds, name, self._zeros(shape, member.type.dtype))
        worlds.owed.fill_(C.FRESH | tables.STARTS)
        worlds.time.fill_(np.nan)
        worlds.time_before.fill_(np.nan)
        return worlds

    def _make_ring(self, ring_steps: int, ring_bytes: int | None) -> Any:
        count = self._shape[0]
        if ring_bytes is None:
            # At the first step, every world sends all its geoms with their sizes.
            of_geom = self._mirror.most_words((C.OF_GEOM, C.OF_BODY, C.OF_ROOT))
            first = self._shape[1] * (1 + self._plan.pose_words + of_geom)
            first += self._mirror.most_words((C.OF_WORLD,))
            each = max(_RING_BYTES_PER_WORLD, 2 * first * _WORD_BYTES)
            ring_bytes = min(max(count * each, _LEAST_RING_BYTES), 1 << 30)
        most_steps = _MAX_WORDS // (count * C.ENTRY_WORDS) - 1
        if not 1 <= ring_steps <= most_steps:
            raise ValueError(f"ring_steps must be from 1 to {most_steps}, not {ring_steps}")
        if not _WORD_BYTES <= ring_bytes <= _MAX_WORDS * _WORD_BYTES:
            raise ValueError(f"ring_bytes must be from 4 to just under 8 GiB, not {ring_bytes}")
        made = tables.Ring()
        made.counters = self._zeros(tables.COUNTERS, wp.int64)
        shape = (ring_steps + 1, count, C.ENTRY_WORDS)
        made.log = wp.empty(shape, dtype=wp.int32, device=self.device)
        made.log[:1].zero_()
        made.room = room = ring_bytes // _WORD_BYTES
        # If every hold is sent at once, half of the ring is left.
        hold_room = min(room // 2, _MAX_WORDS - room) // count
        made.hold_room = hold_room = min(hold_room, _MOST_HOLD_BYTES // _WORD_BYTES)
        made.words = wp.empty(room + count * hold_room, dtype=wp.int32, device=self.device)
        made.layouts = self._zeros(count, tables.Layout)
        made.held_layouts = self._zeros(count, tables.Layout)
        made.fields = self._mirror.fields
        made.pose_words = self._plan.pose_words
        return made
