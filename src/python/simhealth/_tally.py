"""What the processes of a launch have judged, for the launcher's summary.

Each process has a file in the launcher's folder. It begins with a struct collect_tally, which is
mapped into memory, so that the counts outlast a process that is killed. Lines of JSON follow it.
"""

import contextlib
import ctypes
import functools
import json
import mmap
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from . import _native
from ._judged import Judged

VARIABLE = "SIMHEALTH_TALLY"

_TOTALS = ("frames", "unjudged", "episodes", "invalid_episodes", "warned_frames")
_COUNTS = np.dtype(
    [(name, np.uint64) for name in _TOTALS]
    + [("flagged_episodes", np.uint64, 32)]
    + [("findings", [("key", np.uint64), ("text", "S1016")], 16)]
)
assert _COUNTS.itemsize == _native.TALLY_BYTES

# The folder that this process was started with, whatever the program does to its environment.
_folder = os.environ.get(VARIABLE)


@functools.cache
def _own_file(_pid: int) -> tuple[str, ctypes.c_char]:
    """Its path, and the start of its mapping. A forked child keeps its parent's mapped too."""
    descriptor, path = tempfile.mkstemp(dir=_folder)
    with open(descriptor, "r+b", buffering=0) as file:
        file.write(bytes(_COUNTS.itemsize))
        return path, ctypes.c_char.from_buffer(mmap.mmap(descriptor, _COUNTS.itemsize))


def tell(kind: str, text: str) -> bool:
    """Leaves a `run`, `message` or `fault` for the summary. False if there is no launcher."""
    if _folder:
        with contextlib.suppress(OSError), open(_own_file(os.getpid())[0], "a") as file:
            file.write(json.dumps([kind, text]) + "\n")
            return True
    return False


def join(judged: Judged) -> None:
    """Has a run count for the launcher, if there is one."""
    if tell("run", judged.run):
        judged._native.keep_tally(ctypes.addressof(_own_file(os.getpid())[1]))


@dataclass
class Totals:
    frames: int = 0
    unjudged: int = 0
    episodes: int = 0
    invalid_episodes: int = 0
    warned_frames: int = 0
    processes: int = 0
    flagged_episodes: dict[str, int] = field(default_factory=dict)
    findings: dict[int, str] = field(default_factory=dict)
    """One for each code and part."""
    told: dict[str, list[str]] = field(
        default_factory=lambda: {"run": [], "message": [], "fault": []}
    )


def add_up(folder: str) -> Totals:
    """A process that is still running, or was killed, may have written half a line."""
    totals = Totals()
    for path in sorted(Path(folder).glob("tmp*")):
        content = path.read_bytes().ljust(_COUNTS.itemsize, b"\0")
        counts = np.frombuffer(content, _COUNTS, 1)[0]
        for name in _TOTALS:
            setattr(totals, name, getattr(totals, name) + int(counts[name]))
        totals.processes += bool(counts["frames"])
        for flag, count in zip(_native.FLAGS, counts["flagged_episodes"].tolist(), strict=False):
            if count:
                totals.flagged_episodes[flag] = totals.flagged_episodes.get(flag, 0) + count
        for key, text in counts["findings"].tolist():
            if text:
                totals.findings.setdefault(key, text.decode(errors="replace"))
        for line in content[_COUNTS.itemsize :].split(b"\n")[:-1]:
            kind, text = json.loads(line)
            totals.told[kind].append(text)
    return totals
