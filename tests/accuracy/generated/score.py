"""Runs each generator's cases under simhealth, and sets the flags beside the truth."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from accuracy.generated import case

import simhealth
from simhealth import _native

# The default tests use the first tuning seeds. Held-out seeds are for the published figures only:
# whoever tunes a gauge after seeing them moves that flag on to a fresh range.
FIRST_TUNING_SEED = 0
FIRST_HELD_OUT_SEED = 1_000_000

FLAGS = tuple(
    flag for flag in _native.FLAGS if Path(__file__).with_name(f"{flag.lower()}.py").exists()
)


def generator(flag: str) -> ModuleType:
    return importlib.import_module(f"accuracy.generated.{flag.lower()}")


@dataclass(frozen=True)
class Outcome:
    seed: int
    kind: str
    truth: str
    flagged: bool


def watched(scene: case.Case, **policy) -> dict:
    """The World at the end of the case, which nothing freezes."""
    model = scene.model()
    data = case.start(model)
    policy = {"profile": "training", "on_fail": "record", **policy}
    with simhealth.watch(model, data, policy=policy, server=None, replay=False) as watch:
        for _ in range(case.step_count(model, scene.seconds)):
            scene.driver(model, data)
            watch.step()
        return watch.health()


def try_seed(flag: str, seed: int) -> Outcome:
    source = generator(flag)
    scene = source.generate(seed)
    with case.no_warnings():
        truth = source.truth(scene.model(), scene.driver, scene.seconds)
        world = watched(scene, **getattr(source, "POLICY", {}))
        return Outcome(seed, scene.kind, truth, flag in world["seen_flags"])


class Score:
    def __init__(self, outcomes: Iterable[Outcome]):
        self.outcomes = list(outcomes)
        self.faulty = [each for each in self.outcomes if each.truth == case.FAULTY]
        self.healthy = [each for each in self.outcomes if each.truth == case.HEALTHY]
        self.unclear = [each for each in self.outcomes if each.truth == case.UNCLEAR]
        self.missed = [each for each in self.faulty if not each.flagged]
        self.false_alarms = [each for each in self.healthy if each.flagged]


def tuning(flag: str, count: int) -> Score:
    return Score(try_seed(flag, FIRST_TUNING_SEED + index) for index in range(count))


def held_out(flag: str, count: int) -> Score:
    """A generator whose first range is used up names the next in its own FIRST_HELD_OUT_SEED."""
    first = getattr(generator(flag), "FIRST_HELD_OUT_SEED", FIRST_HELD_OUT_SEED)
    return Score(try_seed(flag, first + index) for index in range(count))
