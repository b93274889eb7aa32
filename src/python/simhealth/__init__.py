"""Contact health checks for physics simulators.

with simhealth.watch(model, data, name="grasp") as w:
    w.step(100)
    print(w.health()["status"])

`python -m simhealth train.py` and simhealth.watch_all judge a program that is left unchanged.
Gymnasium, MuJoCo Warp, mjlab and Newton each have a module: simhealth.gym, .warp, .mjlab and
.newton. simhealth.Run takes any other engine's contacts, simhealth.judge takes saved
states, and simhealth.Client reads history.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._client import Client, QueryError
from ._fix import fix
from ._frames import Fault, FitReading, Part, Reading, Run
from ._inspect import check, explain
from ._judged import DaemonWarning
from ._options import Options
from ._replay import replay
from ._saved import judge
from ._watch import Watch, WatchWarning, watch
from ._watch_all import WatchAll, metrics, note, watch_all
from ._world import SimulationError, World, metrics_of

__version__ = _native.VERSION

__all__ = [
    "Client",
    "DaemonWarning",
    "Fault",
    "FitReading",
    "Options",
    "Part",
    "QueryError",
    "Reading",
    "Run",
    "SimulationError",
    "Watch",
    "WatchAll",
    "WatchWarning",
    "World",
    "check",
    "explain",
    "fix",
    "judge",
    "metrics",
    "metrics_of",
    "note",
    "replay",
    "watch",
    "watch_all",
]

if TYPE_CHECKING:
    from . import gym as gym
    from . import mjlab as mjlab
    from . import newton as newton
    from . import warp as warp
else:

    def __getattr__(name: str) -> ModuleType:
        """Loads an engine's module at its first use, as each needs its engine installed."""
        if name in ("gym", "mjlab", "newton", "warp"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
