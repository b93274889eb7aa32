"""Watching every MuJoCo step of a program, and of the processes that it starts."""

import contextlib
import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Any, Self, Unpack

from . import _intercept, _native
from ._environments import Patches
from ._imports import AfterImport
from ._intercept import Episodes, recent, sessions
from ._judged import Judged, noted
from ._options import Options, server_of, with_default_profile
from ._session import Session, Simulation
from ._world import World, metrics_of

# The settings of the innermost watch_all, as JSON. _startup/sitecustomize.py leads to `inherit`.
_VARIABLE = "SIMHEALTH_WATCH_ALL"
_STARTUP = os.fspath(Path(__file__).absolute().with_name("_startup"))


def blank_world(options: Options | None = None) -> World:
    """The World of an episode with no frame. Getting it shows whether the options are good."""
    if options:
        _native.check_server(server_of(options))
    with Judged({**(options or {}), "server": None, "record": None}, 1) as trial:
        trial._native.messages()  # They are about a run with no parts.
        return trial.health()


def settings_for(options: Options, replay: bool) -> dict[str, Any]:
    """Checks the options, and makes them plain values for a launch that only records."""
    options = with_default_profile(options, "training")
    blank_world(options)
    plain: dict[str, Any] = {**options, "server": server_of(options)}
    plain["policy"] = json.dumps({**json.loads(plain["policy"] or "{}"), "on_fail": "record"})
    if plain.get("launch") is None:
        plain["launch"] = os.environ.get("SIMHEALTH_LAUNCH") or os.urandom(16).hex()
    if record := options.get("record"):
        plain["record"] = os.path.abspath(record)
    plain["tags"] = dict(options.get("tags") or {})
    text = json.dumps({"options": plain, "replay": replay}, default=lambda value: value.item())
    settings: dict[str, Any] = json.loads(text)
    return settings


def variables_for(settings: dict[str, Any]) -> dict[str, str]:
    """What a Python process needs in its environment to watch with these settings."""
    path = os.environ.get("PYTHONPATH")
    return {
        _VARIABLE: json.dumps(settings),
        "SIMHEALTH_LAUNCH": settings["options"]["launch"],
        "PYTHONPATH": _STARTUP + os.pathsep + path if path else _STARTUP,
    }


class WatchAll:
    """Made by `watch_all`. `note`, `health` and `metrics` act on this thread's latest episode."""

    _open: list["WatchAll"] = []  # noqa: RUF012
    _patches: Patches | None = None

    def __init__(self, settings: dict[str, Any]) -> None:
        self.launch: str = settings["options"]["launch"]
        """With the name, this makes its runs one group."""
        self._settings = settings
        self._session = Session(settings["options"], replay=settings["replay"], passive=True)
        self._undo = contextlib.ExitStack()
        if sessions:
            sessions[-1].release_all()
        sessions.append(self._session)
        self._open.append(self)
        _native.listen(True)
        self._waiting = AfterImport("mujoco", self._prepare)

    def _prepare(self, _mujoco: object) -> None:
        with self._session.containing("no step is being judged"):
            _intercept.prepare()
            WatchAll._patches = WatchAll._patches or Patches()

    def _pass_on(self) -> None:
        """To processes that start from now on. A forked one needs nothing."""
        for name, value in variables_for(self._settings).items():
            self._set(os.environ, name, value)
        # A fork server keeps the environment that it began with, but each worker is sent this.
        config = multiprocessing.current_process()._config  # type: ignore[attr-defined]
        self._set(config, _VARIABLE, _ForWorker(self._settings))

    def _set(self, mapping: Any, key: str, value: Any) -> None:
        if key in mapping:
            self._undo.callback(mapping.__setitem__, key, mapping[key])
        else:
            self._undo.callback(mapping.pop, key, None)
        mapping[key] = value

    def note(self, /, **values: object) -> None:
        """As `simhealth.note`."""
        note(**values)

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The mistakes found so far in the models that this process has stepped."""
        return self._session.findings

    def health(self) -> World:
        """The World of the episode so far, which is UNKNOWN if no step has been judged."""
        return _health()

    def metrics(self) -> dict[str, float]:
        """As `simhealth.metrics`."""
        return metrics()

    def close(self) -> None:
        """Stops watching, puts back all that was changed, and closes the runs."""
        if self not in self._open:
            return
        self._open.remove(self)
        sessions.remove(self._session)
        _native.listen(False)
        self._waiting.cancel()
        self._undo.close()
        if WatchAll._patches and not sessions:
            WatchAll._patches.undo()
            WatchAll._patches = None
        recent.latest = recent.early_notes = None
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def watch_all(*, replay: bool = True, **options: Unpack[Options]) -> WatchAll:
    """Judges every MuJoCo step from now until it is closed, here and in new worker processes.

    The profile is `training` unless one is named. Failures are only recorded, whatever the policy's
    `on_fail`, so the program's results do not change.
    """
    settings = settings_for(options, replay)
    if "mujoco" in sys.modules:
        _intercept.prepare()
    inherit()
    watching = WatchAll({**settings, "in_block": True})
    watching._pass_on()
    return watching


class _ForWorker:
    """Starts watching in the worker process that unpickles it."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def __reduce__(self) -> tuple[Any, ...]:
        return _take_up, (self.settings,)


def _take_up(settings: dict[str, Any]) -> _ForWorker:
    inherit()
    if not WatchAll._open or WatchAll._open[-1]._settings != settings:
        worker = WatchAll(settings)
        worker._session.has_opened = True
        worker._pass_on()
    return _ForWorker(settings)


_inheritance = os.environ.get(_VARIABLE)


def inherit() -> None:
    """Starts watching as the process that started this one asked, if it did. Only once."""
    global _inheritance
    text, _inheritance = _inheritance, None
    if not text:
        return
    settings = json.loads(text)
    # A fork server may outlive the block that it began in, so its workers go by what they are sent.
    is_served = any("multiprocessing.forkserver" in word for word in sys.orig_argv)
    if not (is_served and settings.get("in_block")):
        WatchAll(settings)._session.has_opened = True


def _latest() -> Episodes | Simulation | None:
    """Leaves out what belongs to a closed session."""
    latest = _native.here() or recent.latest
    if isinstance(latest, Simulation):
        with latest.run.lock:
            # No step, but it takes up a time that was set back.
            is_open = latest.run._native.follow(latest.world, _native.STEP, 0) is not None
        return latest if is_open or latest.key else None
    return latest if latest and not latest.session.closed else None


def note(**values: object) -> None:
    """Merges numbers into the outcome of the episode that this thread last stepped or reset.

    Under neither the launcher nor `watch_all`, it does nothing.
    """
    numbers = {name: noted(name, value) for name, value in values.items()}
    inherit()
    latest = _latest() if sessions else None
    if isinstance(latest, Simulation):
        latest.run._native.note(latest.world, list(numbers.items()))
    elif latest:
        latest.note(numbers)
    elif sessions:
        recent.early_notes = (recent.early_notes or {}) | numbers


def _health() -> World:
    latest = _latest()
    if isinstance(latest, Episodes):
        latest.write_outcome()
        latest = latest.simulation
    return latest.run.health(latest.world) if latest else blank_world()


def metrics() -> dict[str, float]:
    """That episode so far, as a flat dict of numbers for TensorBoard or W&B."""
    return metrics_of(_health())


def _after_fork() -> None:
    # A worker that an environment forks never returns from that constructor, reset or step.
    _native.set_here(None)
    if isinstance(recent.latest, Simulation):
        recent.latest = None


os.register_at_fork(after_in_child=_after_fork)
