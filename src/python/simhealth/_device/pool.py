"""What MuJoCo Warp and Newton share: many worlds whose contacts lie in one pool, on a device."""

import contextlib
import multiprocessing.util
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike

from .. import _native
from .._arrays import Array, Mask, world_mask
from .._judged import Judged, warn
from .._world import SimulationError, parse
from .history import History
from .screen import Screen


def _collect_unattended(screen: Screen) -> None:
    """For a run that is dropped, or still open at exit. It may be closed, or in use."""
    with contextlib.suppress(ValueError, RuntimeError):
        if not screen.device.is_capturing:
            screen.collect(wait=True)


def _graphs_in_capture(device: Any) -> list[Any]:
    """Warp has no public way to ask for these."""
    if device.is_cuda:
        return list(device.captures.values())
    graph = getattr(wp._src.context.runtime, "_apic_graph", None)
    return [graph] if graph else []


class Pool(Judged):
    """An engine's `scan` calls `_start_scan`, brings its arrays up to date, and calls `_scan`."""

    _screen: Screen
    _history: History | None = None
    # From the first scan on, steps and resets reach the judge only through the device.
    _scanning = False
    _collecting = False

    def collect(self, *, wait: bool | None = None) -> Mask:
        """Judges the steps that `scan` has screened. Returns the INVALID worlds.

        On a GPU it sends for them, and judges those that the call before sent for, so the device
        never waits for the host and verdicts come one call late. With `wait=True` it judges all so
        far. That is the default on the CPU device.
        """
        if not self._scanning:
            raise RuntimeError("collect() has nothing to judge: call scan() after each step")
        screen = self._screen
        wait = not screen.device.is_cuda if wait is None else wait
        outcome = self._collect("collect", wait)
        invalid = screen.invalid.copy()
        if not wait:
            invalid &= ~self._reset_unjudged
        self._reset_unjudged[:] = False
        if outcome & _native.MESSAGES:
            self._stream.tell()
        if raised := self._take_raised():
            raise raised
        if outcome & _native.RAISE and invalid.any():
            raise SimulationError(self.health(int(invalid.argmax())))
        return invalid

    @property
    def screened(self) -> dict[str, int]:
        """So far: the `steps` of all worlds, the `judged_steps` among them, and `bytes` sent."""
        return dict(self._screen.totals)

    def episode_metrics(self) -> dict[str, float]:
        """For TensorBoard or W&B: how many episodes have ended since the last call, and the share
        of them with each worst status and each flag. With no episode there are no shares.
        """
        counts = np.frombuffer(self._native.take_ended(), np.uint64).tolist()
        names = ["ok", "degraded", "invalid", *(f"flag/{flag}" for flag in _native.FLAGS)]
        episodes = sum(counts[:3])
        metrics = {"simhealth/episodes": float(episodes)}
        if episodes:
            metrics |= {f"simhealth/{k}": n / episodes for k, n in zip(names, counts, strict=False)}
        return metrics

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Ends the episode of every world, or of those in an index, a list or a boolean mask.

        Their sizes are read again at their next step. The engine's state is left alone. Beside
        `scan`, a boolean Warp array or tensor is read on the device, and the call can be captured.
        """
        has_screen = hasattr(self, "_screen")
        if not self._scanning and not (has_screen and self._screen.device.is_capturing):
            self._reset_observed(world_mask(worlds, self.worlds))
            return
        self._start_scan()
        if (mask := self._on_device(worlds)) is None:
            self._refuse_capture("reset() without a boolean mask on the device")
            chosen = world_mask(worlds, self.worlds)
            self._reset_unjudged |= chosen
            mask = wp.array(chosen, dtype=wp.bool, device=self._screen.device)
        self._screen.reset(mask)

    def note(self, /, world: int = 0, **values: object) -> None:
        """Merges numbers and booleans into the outcome of the world's current episode.

        Beside `scan` it first waits for the device, to know which episode that is.
        """
        self._catch_up("note")
        super().note(world, **values)

    def sync(self, timeout_s: float = 30.0) -> bool:
        """Waits until the daemon has stored all so far. False if it cannot, or not in time."""
        self._catch_up("sync")
        return super().sync(timeout_s)

    def close(self, timeout_s: float | None = None) -> bool:
        """Judges what is left on the device, and ends the run. False if not all was delivered."""
        try:
            if self._scanning and not self._collecting and self._finalize_screen.still_active():
                self._finalize_screen.cancel()
                self._collect("close", wait=True)
        finally:
            delivered = super().close(timeout_s)
        if self._scanning and not self._collecting and (raised := self._take_raised()):
            advice = "end with collect(wait=True) to have it raised"
            warn(f"a failure came after the last verdicts; {advice}: {raised}", RuntimeWarning)
        return delivered

    def _reset_observed(self, mask: Mask) -> None:
        super().reset(mask)

    def _follow_timestep(self, timesteps: Array) -> None:
        """Is told the engine's time steps, before the steps that took them are judged."""

    def _take_raised(self) -> SimulationError | None:
        raised, self._screen.raised = self._screen.raised, None
        return SimulationError(parse(raised)) if raised else None

    def _start_scan(self) -> None:
        # A graph has only the addresses of our arrays, and may be launched after we are dropped.
        for graph in _graphs_in_capture(self._screen.device):
            vars(graph).setdefault("_simhealth_memory", []).append(vars(self).copy())
        if not self._scanning:
            self._scanning = True
            # The worlds that the host has reset, in steps that have yet to be judged.
            self._reset_unjudged = np.zeros(self.worlds, np.bool_)
            # It runs before the finalizer that closes the run.
            self._finalize_screen = multiprocessing.util.Finalize(
                self, _collect_unattended, (self._screen,), exitpriority=1
            )

    def _collect(self, caller: str, wait: bool) -> int:
        self._refuse_capture(f"{caller}()")
        self._collecting = True
        try:
            return self._screen.collect(wait, self._follow_timestep)
        finally:
            self._collecting = False

    def _catch_up(self, caller: str) -> None:
        if self._scanning and not self._collecting:
            self._collect(caller, wait=True)
            self._reset_unjudged[:] = False

    def _refuse_capture(self, what: str, device: Any = None) -> None:
        if (device or self._screen.device).is_capturing:
            raise RuntimeError(
                f"{what} needs the host, so it cannot be captured in a graph: "
                "capture scan() with the step, and call collect() between launches"
            )

    def _on_device(self, worlds: Any) -> Any:
        """The mask as a Warp array, if it is a boolean one on the screen's device."""
        if hasattr(worlds, "detach") and str(worlds.dtype) == "torch.bool":
            worlds = wp.from_torch(worlds)
        if not isinstance(worlds, wp.array) or worlds.dtype != wp.bool:
            return None
        if worlds.shape != (self.worlds,):
            shapes = f"({self.worlds},), not {worlds.shape}"
            raise ValueError(f"a mask of worlds must have the shape {shapes}")
        return worlds if worlds.device == self._screen.device else None

    def _scan(self) -> None:
        self._screen.scan()
        if self._history:
            self._history.record(self._screen)

    def _judge(self, data: dict[str, Any]) -> Mask:
        if self._history:
            self._history.record(None)
        invalid = np.zeros(self.worlds, np.bool_)
        if outcome := self._native.pool(data, invalid):
            self._attend(outcome, int(invalid.argmax()))
        return invalid
