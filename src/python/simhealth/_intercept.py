"""Intercepts MuJoCo's steps and resets, for `watch_all`, the launcher and `gym.Watch`.

While anyone listens, a call of mj_step and its kin comes here in place of the bindings. A step
belongs to the environment whose `step` this thread is in, if any, and otherwise to the innermost
`watch_all`. It is then taken and judged in C. Once an environment has a run, its steps go
straight there.
"""

import functools
import operator
import threading
from collections.abc import Callable
from typing import Any

from . import _mujoco, _native
from ._judged import noted
from ._native import here
from ._session import Session, Simulation
from ._watch import WatchWarning, claimed

_STEPS = {"mj_step": _native.STEP, "mj_step1": _native.STEP1, "mj_step2": _native.STEP2}
_RESETS = ("mj_resetData", "mj_resetDataKeyframe")
_FROZEN_ASIDE = (
    "an MjData that the environment steps besides its own has failed and is frozen, which may "
    'change its observations and rewards. Use profile="training" to record failures and go on'
)


class _Recent(threading.local):
    latest: "Episodes | Simulation | None" = None
    """What this thread last stepped or reset, for `note` and `metrics`."""
    early_notes: dict[str, float] | None = None
    """Given before it had stepped anything."""


recent = _Recent()
sessions: list[Session] = []
"""Those of each `watch_all` that is open, the innermost last."""

_OWN_NAMES = {"return", "length", "success", "seed"}
_MOST_NOTES = _native.OUTCOME_MAX_VALUES - len(_OWN_NAMES)
"""The names that `write_outcome` adds must still fit."""


class Episodes(_native.Episodes):
    """One environment's episodes: where they end, and their outcomes.

    `here()` gives those of the outermost environment that the thread is in. Its `step` is called
    through `follow`, which adds the step to the outcome. Afterwards `is_last` says whether it ended
    the episode, and `is_eventful` whether it did that, failed, reset itself or judged nothing.
    That is also true before an episode's first step, and while there is no target: a run, model and
    data whose steps need not come through `find`. A call such as `reset`, whose steps are no part
    of any episode, is made through `settle`.

    native/episode_ends.c has quicker forms of `end` and `write_outcome`, for the usual episode.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.simulation: Simulation | None = None
        self.own_key = None
        """The id of the MjData that the environment says is its own, if it does."""
        self.limit = -1
        """The length at which a wrapper round the environment will end the episode."""
        self.settling = False
        """It is being made or reset, so its steps are no part of an episode."""
        self.over = False
        """It has reset itself within a step, whose reward may still be the old episode's."""
        self.stepped = False
        """Its present `step` has moved the simulation."""
        self._start_episode()

    def _start_episode(self) -> None:
        self.start_afresh()
        self._written: dict[str, Any] = {}
        """The seed and the notes, as the run has them."""

    def find(self, model: Any, data: Any) -> Simulation | None:
        """The world for a step that the environment takes."""
        mine = self.simulation
        is_mine = mine is not None and mine.key == id(data)
        if is_mine and mine and mine.model is model and self.begun and not self.over:
            self.stepped = True
            return mine
        # Any other MjData that it steps, as a planner does, is a simulation of its own.
        is_taken = self.begun and not self.over and mine and mine.key is not None
        if not is_mine and (is_taken or self.own_key not in (None, id(data))):
            return self.session.find(model, data)
        if self.over:
            self.end()
        self.set_target()
        if found := self.adopt(model, data):
            if found.run.worlds == 1:
                self.set_target(found.run._native, model, data)
            self.begun = self.stepped = True
            self.notes.update(_take_early_notes() | self.notes)
        return self.simulation

    def make_latest(self) -> None:
        """Call before a step, so that `note` and `metrics` act on these episodes."""
        recent.latest = self
        if not recent.early_notes:
            return
        if not self.begun:
            self.set_target()  # The step then goes through `find`, which takes those notes.
            return
        try:
            self.note(_take_early_notes())
        except ValueError as error:
            self.session.tell("fault", f"an outcome was lost: {error}", WatchWarning)

    def adopt(self, model: Any, data: Any) -> Simulation | None:
        with self.session.lock:  # Another thread may ask for its health during the first step.
            found = self.session.find(model, data, self.simulation)
            if found is not self.simulation:
                if self.simulation:
                    self.simulation.holder = None
                if found and found.holder:
                    found.holder.let_go()
                if found:
                    found.holder = self
                self.simulation, self._written = found, {}
                self.set_target()
                self.forget_noted()
            return found

    def attend(self, outcome: int) -> None:
        """Takes the result of a step."""
        self.outcome = outcome
        if outcome & _native.MESSAGES and self.simulation:
            self.simulation.run._stream.tell()

    def note(self, values: dict[str, float]) -> None:
        if len((self.notes.keys() | values.keys()) - _OWN_NAMES) > _MOST_NOTES:
            raise ValueError(f"an environment's episode may have notes of {_MOST_NOTES} names")
        if self.simulation:
            self.simulation.run._native.note(self.simulation.world, list(values.items()))
        self.notes.update(values)

    def write_outcome(self) -> None:
        """Any thread may call it. The lock keeps old values from overtaking new ones."""
        if simulation := self.simulation:
            with simulation.run.lock:
                self._write_outcome(simulation)

    def _write_outcome(self, simulation: Simulation) -> None:
        if not (self.begun and simulation.under_way):
            return
        native = simulation.run._native
        try:
            self.note_totals(native, simulation.world)
            if self.seed is None and not self.notes:
                return
            # What the program has noted by the same name stands.
            written, self._written = self._written, {"seed": self.seed} | self.notes
            changes = [(k, noted(k, v)) for k, v in self._written.items() if v != written.get(k)]
            if changes:
                native.note(simulation.world, changes)
        except Exception as error:
            self.session.contain("an outcome was lost", error)

    def end(self) -> None:
        self.over = False
        if simulation := self.simulation:
            with simulation.run.lock:
                self._write_outcome(simulation)
                self._start_episode()
                self.session.end_episode(simulation)
        else:
            self._start_episode()

    def let_go(self) -> None:
        """Gives up the simulation, leaving its episode as it stands."""
        self.write_outcome()
        if self.simulation:
            self.simulation.holder = None
        self.simulation = None
        self.set_target()
        self._start_episode()


def _take_early_notes() -> dict[str, float]:
    notes, recent.early_notes = recent.early_notes, None
    return notes or {}


def hide_own_frames(error: BaseException) -> None:
    """Call before a bare `raise`, to leave the traceback as it would be without simhealth."""
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals.get("__package__") == __package__:
        traceback = traceback.tb_next
    error.__traceback__ = traceback


def _interrupt(data: Any, is_reset: bool) -> None:
    """Ends the data's episode, since it has been reset or has taken a step that is not judged."""
    episodes = here()
    for session in [episodes.session] if episodes else sessions[-1:]:
        simulation = session.by_data.get(id(data))
        if simulation and not simulation.holder:
            session.end_episode(simulation)
            if is_reset and not episodes:
                recent.latest = simulation
        elif simulation and simulation.holder.begun:
            if episodes and simulation.holder is episodes:
                episodes.over = True
            else:
                simulation.holder.end()


def _follow(calls: int, m: Any, d: Any, nstep: int) -> bool:
    """Takes and judges the steps. False if that is left to the bindings."""
    episodes = here()
    if id(d) in claimed or (episodes and episodes.settling):
        _interrupt(d, False)
        return False
    if episodes:
        session, simulation = episodes.session, episodes.find(m, d)
    elif sessions:
        session = sessions[-1]
        simulation = session.find(m, d)
    else:
        return False
    if not simulation:
        return False
    if not simulation.under_way:
        _begin(session, simulation)
    if not episodes:
        recent.latest = simulation.holder or simulation
    run = simulation.run
    with run.lock:
        outcome = run._native.follow(simulation.world, calls, nstep)
    if simulation.holder:
        simulation.holder.attend(outcome or 0)
    elif outcome:
        if outcome & _native.MESSAGES:
            run._stream.tell()
        if outcome & _native.HELD:
            session.tell("message", _FROZEN_ASIDE, WatchWarning)
    return outcome is not None


def _begin(session: Session, simulation: Simulation) -> None:
    simulation.under_way = True
    if simulation.holder:
        simulation.holder.write_outcome()
    elif not here() and (notes := _take_early_notes()):
        with session.containing("an outcome was lost"):
            simulation.run.note(simulation.world, **notes)


def _step_arguments(m: Any, d: Any, nstep: Any = 1) -> tuple[Any, Any, int]:
    return m, d, operator.index(nstep)


def _half_step_arguments(m: Any, d: Any) -> tuple[Any, Any, int]:
    return m, d, 1


def _step_handler(bare: Callable[..., None], calls: int) -> Callable[..., None]:
    read = _step_arguments if calls == _native.STEP else _half_step_arguments

    def handle(*args: Any, **kwargs: Any) -> None:
        try:
            m, d, nstep = read(*args, **kwargs)
        except TypeError:
            m, d, nstep = None, None, 0  # The bindings will say what is wrong.
        try:
            if not (0 < nstep < 2**31 and _follow(calls, m, d, nstep)):
                bare(*args, **kwargs)
        except BaseException as error:
            hide_own_frames(error)
            raise

    return handle


def _reset_handler(bare: Callable[..., None]) -> Callable[..., None]:
    def handle(*args: Any, **kwargs: Any) -> None:
        try:
            bare(*args, **kwargs)
            _interrupt(args[1] if len(args) > 1 else kwargs["d"], True)
        except BaseException as error:
            hide_own_frames(error)
            raise

    return handle


@functools.cache
def prepare() -> None:
    """Gives MuJoCo's functions their handlers, which act only while someone listens."""
    mujoco = _mujoco.library()
    _mujoco.layout()
    handlers = {name: _step_handler(_mujoco.bare(name), calls) for name, calls in _STEPS.items()}
    handlers |= {name: _reset_handler(_mujoco.bare(name)) for name in _RESETS}
    for name, handler in handlers.items():
        function = getattr(mujoco._functions, name)
        if not _native.divert(function, handler, _STEPS.get(name, 0), claimed):
            raise RuntimeError(
                f"simhealth cannot intercept {name} in MuJoCo {mujoco.mj_versionString()}; "
                "upgrade simhealth, or use simhealth.watch"
            )
