"""Runs `simhealth.fix` on each generator's faulty cases, and has plain MuJoCo judge the result."""

import copy
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from accuracy.generated import case, score

import simhealth

# Whoever tunes the search after seeing these moves on to a fresh range.
FIRST_HELD_OUT_SEED = 5_000_000
# Wall time, and ample, so that a busy machine gives the same results.
BUDGET_S = 300
# What `fix` may change, besides `opt` and the size of the arena.
SOFTNESS = ("solref", "solimp")


@dataclass(frozen=True)
class Cure:
    seed: int
    kind: str
    status: str
    truth: str  # of the model that came back, or of the one that went in
    suggestions: tuple[str, ...]
    changes: int
    is_same_robot: bool
    checks: float  # its CPU time, over that of one check

    @property
    def is_cured(self) -> bool:
        return self.status == "cured" and self.truth == case.HEALTHY and self.is_same_robot

    @property
    def is_named(self) -> bool:
        return self.status == "model_fault" and bool(self.suggestions) and not self.changes


def is_numerical(flag: str, kind: str) -> bool:
    """A bad control comes from the program, and so does an edit that leaves bounds stale."""
    return flag != "BAD_CONTROL" and not kind.startswith("platform")


def is_same_robot(model, other, *ignoring: str) -> bool:
    """Whether every array but the softness of constraints is equal, and so is the world's."""
    names = (
        name for name in dir(model) if name[0] != "_" and not name.endswith(SOFTNESS + ignoring)
    )
    arrays = [(getattr(model, name), getattr(other, name)) for name in names]
    arrays += [
        (np.array(getattr(model.opt, name)), np.array(getattr(other.opt, name)))
        for name in ("gravity", "wind", "density", "viscosity")
    ]
    return all(np.array_equal(a, b) for a, b in arrays if isinstance(a, np.ndarray))


def cpu_s(work) -> tuple[float, object]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def check_cpu_s(scene: case.Case) -> float:
    """`check` takes no controller, so a case that has one is charged for calling it too."""
    model = scene.model()
    policy = {"on_fail": "record"}
    spent_s, _ = cpu_s(lambda: simhealth.check(model, scene.seconds, policy=policy))
    if scene.driver is case.idle:
        return spent_s
    data, steps = case.start(model), range(case.step_count(model, scene.seconds))
    return spent_s + cpu_s(lambda: [scene.driver(model, data) for _ in steps])[0]


def try_case(flag: str, seed: int, scene: case.Case, budget_s: float = BUDGET_S) -> Cure:
    model = scene.model()
    controller = None if scene.driver is case.idle else scene.driver
    spent_s, result = cpu_s(
        lambda: simhealth.fix(model, scene.seconds, controller=controller, budget_s=budget_s)
    )
    mended = result["model"] or model
    return Cure(
        seed,
        scene.kind,
        result["status"],
        score.generator(flag).truth(copy.copy(mended), scene.driver, scene.seconds),
        tuple(each["code"] for each in result["suggestions"]),
        len(result["changes"]),
        is_same_robot(scene.model(), mended),
        spent_s / check_cpu_s(scene),
    )


def faulty_cases(flag: str, first_seed: int) -> Iterator[tuple[int, case.Case]]:
    source = score.generator(flag)
    for seed in itertools.count(first_seed):
        scene = source.generate(seed)
        if source.truth(scene.model(), scene.driver, scene.seconds) == case.FAULTY:
            yield seed, scene


def try_cases(flag: str, first_seed: int, count: int) -> list[Cure]:
    with case.no_warnings():
        cases = itertools.islice(faulty_cases(flag, first_seed), count)
        return [try_case(flag, seed, scene) for seed, scene in cases]
