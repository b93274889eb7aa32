"""The runs that judge intercepted steps, and which MjData has which of their worlds.

An MjData is lent a world for as long as it lives, and the world then goes to the next one. So a
program has about as many runs as it has simulations at one time, however many it makes.
"""

import contextlib
import multiprocessing.util
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _mujoco, _tally
from ._arrays import Arrays
from ._judged import DaemonWarning, Judged, warn
from ._options import Options
from ._watch import WatchWarning

# Each run has a thread and a socket. Past this many of one model, new runs have many worlds.
_SINGLE_RUNS = 32
_MAX_WORLDS = 256
# How many unused runs stay open, in case a model with their time step comes back.
_SPARE_RUNS = 8
_STEP_PATIENCE_S = 2.0

AnyRun = TypeVar("AnyRun", bound=Judged)


def _parts(model: Any) -> tuple[Any, ...]:
    return model.ngeom, model.nflex, model.names


class _Run(Judged):
    def __init__(self, model: Any, worlds: int, replay: bool, options: Options) -> None:
        setup = (_mujoco.engine(), _mujoco.model_arrays(model), replay, model)
        super().__init__(options, worlds, setup=setup)
        self.dt_s = model.opt.timestep
        self.parts = _parts(model)
        self.lock = threading.RLock()

    def takes(self, model: Any) -> bool:
        return self.dt_s == model.opt.timestep and (self.worlds == 1 or self.parts == _parts(model))


class Simulation:
    """One world of a run."""

    def __init__(self, run: _Run, world: int) -> None:
        self.run = run
        self.world = world
        self.model: Any = None
        self.key: int | None = None
        """The id of its MjData, while that lives."""
        self.under_way = False
        """It has been stepped since it was bound or reset."""
        self.holder: Any = None
        """The Episodes of the environment that it belongs to, who keep it between their MjData."""
        self.data_ref: weakref.ref[Any] | None = None
        self._arrays: Arrays | None = None

    def bind(self, model: Any, data: Any) -> None:
        # With the very same arrays, the collector need not measure the model again.
        arrays = self._arrays if model is self.model else None
        instance = _mujoco.instance(model, data, keep_data=False, arrays=arrays)
        with self.run.lock:
            self.run._native.bind(self.world, instance)
        self.model, self._arrays, self.under_way = model, instance.model_arrays, False

    def goes_on_with(self, model: Any) -> bool:
        """A new time step is taken up only between episodes."""
        return model is self.model and (self.under_way or self.run.dt_s == model.opt.timestep)


class Session:
    """Any thread may use it. A `passive` one lets none of its own errors reach the program."""

    def __init__(self, options: Options, *, replay: bool, passive: bool) -> None:
        self.options = options
        self.replay = replay
        self.passive = passive
        self.has_opened = False
        """An id, or a file, can hold only one run, and that has been opened."""
        self.closed = False
        self.by_data: dict[int, Simulation] = {}
        self.by_environment: dict[int, Any] = {}
        self.batched: weakref.WeakSet[Any] = weakref.WeakSet()
        """The environments of many worlds that it has met."""
        self._findings: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._told: set[str] = set()
        self._start_afresh()
        _sessions.add(self)

    def _start_afresh(self) -> None:
        self._simulations: list[Simulation] = []
        self.batched_runs: list[Judged] = []
        self._refused: dict[int, weakref.ref[Any]] = {}
        self.lock = threading.RLock()
        self._at_exit: multiprocessing.util.Finalize | None = None

    def find(self, model: Any, data: Any, spare: Simulation | None = None) -> Simulation | None:
        """The data's world, which is `spare` if it has none and that will do. None if refused."""
        simulation = self.by_data.get(id(data))
        if simulation and simulation.goes_on_with(model):
            return simulation
        mujoco = _mujoco.library()
        if not (isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
            return None  # The bindings will say what is wrong.
        with self.lock:
            if self.closed or id(data) in self._refused:
                return None
            with self.containing("steps are not being judged"):
                return self._lend(model, data, simulation or spare)
            key, refused = id(data), self._refused
            refused[key] = weakref.ref(data, lambda _: refused.pop(key))
        return None

    def release(self, simulation: Simulation) -> None:
        """Takes a world from its MjData. The garbage collector calls this, so it has no lock."""
        if simulation.key is not None:
            self.by_data.pop(simulation.key, None)
        simulation.key = simulation.data_ref = None
        if simulation.holder:
            simulation.holder.set_target()

    def end_episode(self, simulation: Simulation) -> None:
        if not simulation.under_way:
            return
        simulation.under_way = False
        try:
            with simulation.run.lock:
                simulation.run._native.reset_one(simulation.world)
        except Exception as error:
            self.contain("an episode was not ended", error)

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Of all its runs, closed ones too, with one for each code and parts."""
        with self.lock:
            for run in [*dict.fromkeys(each.run for each in self._simulations), *self.batched_runs]:
                self._keep_findings(run)
            return list(self._findings.values())

    def _keep_findings(self, run: Judged) -> None:
        for each in run.findings:
            self._findings.setdefault((each["code"], each["a"], each["b"]), each)

    def let_go(self, batched: Judged) -> None:
        """Forgets a closed run, which would keep its environment's memory on the device."""
        with self.lock:
            self._keep_findings(batched)
            self.batched_runs = [each for each in self.batched_runs if each is not batched]

    def release_all(self) -> None:
        """Leaves every episode as it stands. The next step of each MjData begins another."""
        for simulation in list(self._simulations):
            if simulation.holder:
                simulation.holder.let_go()
            self.release(simulation)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.release_all()
            simulations, self._simulations = self._simulations, []
        if self._at_exit:
            self._at_exit.cancel()
        for run in dict.fromkeys(simulation.run for simulation in simulations):
            self._close_run(run)
        for batched in self.batched_runs:
            with self.containing("a run was not closed"):
                batched.close()

    def contain(self, consequence: str, error: Exception) -> None:
        if not self.passive:
            raise error
        self.tell("fault", f"{consequence}: {error}", WatchWarning)

    @contextlib.contextmanager
    def containing(self, consequence: str) -> Iterator[None]:
        """Too slow for what is done in every episode."""
        try:
            yield
        except Exception as error:
            self.contain(consequence, error)

    def tell(self, kind: str, text: str, category: type[Warning]) -> None:
        if text not in self._told and not _tally.tell(kind, text):
            with contextlib.suppress(Warning):  # The program may have made warnings errors.
                warn(text, category)
        self._told.add(text)

    def _lend(self, model: Any, data: Any, preferred: Simulation | None) -> Simulation:
        if preferred and preferred.run.takes(model):
            simulation = preferred
        else:
            if preferred:
                self.release(preferred)
            simulation = self._unused(model)
        if simulation.key != id(data) or simulation.model is not model:
            simulation.bind(model, data)
            self.release(simulation)
            simulation.key = id(data)
            simulation.data_ref = weakref.ref(data, lambda _: self.release(simulation))
            self.by_data[id(data)] = simulation
        return simulation

    def _unused(self, model: Any) -> Simulation:
        unused = [each for each in self._simulations if each.key is None and not each.holder]
        for simulation in sorted(unused, key=lambda each: each.model is not model):
            if simulation.run.takes(model):
                return simulation
        for simulation in [each for each in unused if each.run.worlds == 1][:-_SPARE_RUNS]:
            self._simulations.remove(simulation)
            self._close_run(simulation.run)
        parts = _parts(model)
        alike = sum(each.run.parts == parts for each in self._simulations)
        worlds = 1 if alike < _SINGLE_RUNS else min(alike, _MAX_WORLDS)
        run = self.open(lambda options: _Run(model, worlds, self.replay, options))
        self._simulations += [Simulation(run, world) for world in range(run.worlds)]
        return self._simulations[-run.worlds]

    def open(self, make: Callable[[Options], AnyRun]) -> AnyRun:
        """Makes a run with this session's options, which counts in the launcher's summary."""
        options = self.options.copy()
        if self.has_opened:
            options["run"] = None
            if record := options.get("record"):
                options["record"] = f"{os.fspath(record)}.{os.urandom(4).hex()}"
        run = make(options)
        _tally.join(run)
        self.has_opened = True
        if self.passive:
            run._stream.warn = lambda text: self.tell("message", text, DaemonWarning)
        if not (self._at_exit and self._at_exit.still_active()):
            # Before the runs close by themselves, so that the last outcomes get into them.
            self._at_exit = multiprocessing.util.Finalize(None, self.close, exitpriority=1)
        return run

    def _close_run(self, run: _Run) -> None:
        self._keep_findings(run)
        with self.containing("a run was not closed"), run.lock:
            # A step that went straight to the run in another thread holds no lock, but soon ends.
            deadline = time.monotonic() + _STEP_PATIENCE_S
            while time.monotonic() < deadline:
                with contextlib.suppress(RuntimeError):
                    run.close()
                    return
                time.sleep(0.001)
            run.close()

    def _leave_parents_runs(self) -> None:
        for simulation in self._simulations:
            if simulation.holder:
                simulation.holder.simulation = None
            self.release(simulation)
        self.has_opened |= self.passive
        self.closed &= self.passive  # Vectors close an environment, and then fork with it.
        self._start_afresh()


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


def _after_fork() -> None:
    for session in _sessions:
        session._leave_parents_runs()


os.register_at_fork(after_in_child=_after_fork)
