"""What every kind of run shares: its verdicts, its warnings and its end."""

import contextlib
import json
import math
import multiprocessing.util
import numbers
import os
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, Self

from numpy.typing import ArrayLike

from . import _native
from ._arrays import world_mask
from ._options import Options, open_native, server_of
from ._world import SimulationError, World, metrics_of

_CLOSE_TIMEOUT_S = 5.0
# The longest that a wait keeps Ctrl-C waiting.
_SLICE_S = 0.25


class DaemonWarning(RuntimeWarning):
    """The daemon cannot be reached, or has something to say about a run. Judging goes on."""


def warn(text: str, category: type[Warning] = DaemonWarning) -> None:
    """Blames the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(f"simhealth: {text}", category, stacklevel=level)


def _topic(text: str) -> str:
    """Runs that meet one outage may each be given another cause for it."""
    return text.partition(": ")[0] if text.startswith("cannot reach") else text


class _Stream:
    """The part of a run that outlives its object, to be closed when that is dropped or at exit."""

    # The runs of a vector environment meet the same trouble: it is told and waited for only once.
    _open: ClassVar[set["_Stream"]] = set()
    _timed_out_at: ClassVar[dict[str | None, float]] = {}

    def __init__(self, native: _native.Run, server: str | None) -> None:
        self.native = native
        self.server = server
        self.warn: Callable[[str], None] = warn
        self._met: Counter[str] = Counter()
        self._told: Counter[str] = Counter()
        self._delivered: bool | None = None
        self._last_findings = "[]"
        self._open.add(self)

    def tell(self, *more: str) -> None:
        """Warns of each message, unless another open run has, as many times."""
        for text in [*self.native.messages(), *more]:
            topic = _topic(text)
            self._met[topic] += 1
            peers = [self, *(each for each in tuple(self._open) if each.server == self.server)]
            told = max(peer._told[topic] for peer in peers)
            for peer in peers:
                peer._told[topic] = max(told, self._met[topic])
            if self._met[topic] > told:
                self.warn(text)

    def findings(self) -> str:
        if self._delivered is None:
            with contextlib.suppress(ValueError):  # Another thread is closing it.
                self._last_findings = self.native.findings()
        return self._last_findings

    def sync(self, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while True:
            started = time.monotonic()
            stored = self.native.sync(max(0.0, min(_SLICE_S, deadline - started)))
            if stored or time.monotonic() - started < _SLICE_S or time.monotonic() >= deadline:
                return stored

    def close(self, timeout_s: float | None) -> bool:
        if self._delivered is not None:
            return self._delivered
        started = time.monotonic()
        patience_s = self._patience_s() if timeout_s is None else timeout_s
        self.findings()
        self._delivered, was_logged = self.native.close(patience_s)
        self._open.discard(self)
        if not self._delivered and time.monotonic() - started >= _CLOSE_TIMEOUT_S:
            self._timed_out_at[self.server] = time.monotonic()
        if self._delivered or was_logged:
            self.tell()
        else:
            self.tell(f"simhealthd at {self.server} did not confirm the end of the run in time")
        return self._delivered

    def _patience_s(self) -> float:
        """A daemon that is restarting is waited for, but not one that this run never reached."""
        if time.monotonic() < self._timed_out_at.get(self.server, -math.inf) + _CLOSE_TIMEOUT_S:
            return 0.05
        if self.native.has_delivered() or self.sync(_CLOSE_TIMEOUT_S):
            return _CLOSE_TIMEOUT_S
        return 0.0

    def close_unattended(self) -> None:
        try:
            self.close(None)
        except RuntimeError:  # At exit, a daemon thread may be in the middle of a step.
            self.native.sync(_CLOSE_TIMEOUT_S)


os.register_at_fork(after_in_child=_Stream._open.clear)


class Judged:
    """A run whose worlds are judged in this process, and streamed to the daemon."""

    def __init__(self, options: Options, worlds: int, **source: Any) -> None:
        self._native = open_native(options, worlds, **source)
        self._stream = _Stream(self._native, server_of(options))
        # Unlike atexit, this also runs as a multiprocessing worker ends, and not in a forked copy.
        self._finalize = multiprocessing.util.Finalize(
            self, self._stream.close_unattended, exitpriority=0
        )
        self.run = self._native.id()
        """The run's id."""
        self.worlds = int(worlds)
        """How many worlds it has."""

    def health(self, world: int = 0) -> World:
        """A world's World, as of its latest frame."""
        return self._native.health(world)

    def metrics(self, world: int = 0) -> dict[str, float]:
        """The world's episode so far, as a flat dict of finite numbers for TensorBoard or W&B."""
        return metrics_of(self.health(world))

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The mistakes found in the model so far, as `check` lists them. They outlast `close`."""
        found: list[dict[str, Any]] = json.loads(self._stream.findings())
        return found

    def add_finding(
        self, code: str, message: str, a: str | None = None, b: str | None = None
    ) -> None:
        """Stores a finding of your own, about up to two parts. A repeat of it is left out."""
        self._native.add_finding(code, message, a, b)

    def note(self, /, world: int = 0, **values: object) -> None:
        """Merges numbers and booleans into the outcome of the world's current episode.

        None, NaN and infinities remove their name, and so does a seed too large to keep exactly.
        """
        self._native.note(world, [(name, noted(name, value)) for name, value in values.items()])

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Ends the episode of every world, or of those in an index, a list or a boolean mask.

        The engine's state is left alone: reset that yourself, before or after.
        """
        self._native.reset(world_mask(worlds, self.worlds))

    def sync(self, timeout_s: float = 30.0) -> bool:
        """Waits until the daemon has stored all so far. False if it cannot, or not in time."""
        stored = self._stream.sync(_seconds(timeout_s))
        self._stream.tell()
        return stored

    def close(self, timeout_s: float | None = None) -> bool:
        """Ends the run, waiting up to 5 s by default. False if not all of it was delivered."""
        delivered = self._stream.close(None if timeout_s is None else _seconds(timeout_s))
        self._finalize.cancel()
        return delivered

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an open run cannot be copied or pickled; open one in each process")

    def _attend(self, outcome: int, world: int) -> None:
        """Acts on an outcome that is not 0."""
        if outcome & _native.MESSAGES:
            self._stream.tell()
        if outcome & _native.RAISE:
            raise SimulationError(self.health(world))


def noted(name: str, value: Any) -> float:
    """Takes Python's numbers, and a NumPy scalar or any array or tensor with one element."""
    if type(value) is float:
        return value
    number = value
    if hasattr(value, "item"):
        with contextlib.suppress(ValueError, RuntimeError, TypeError):
            number = value.item()
    if number is None:
        return math.nan
    if not isinstance(number, (int, numbers.Real)):
        raise TypeError(f"{name} must be one number or boolean, not {type(value).__name__}")
    try:
        return float(number)
    except OverflowError:
        return math.inf


def _seconds(timeout_s: float) -> float:
    if not timeout_s >= 0:
        raise ValueError(f"timeout_s must be 0 or more, not {timeout_s}")
    return timeout_s
