"""Seeded scenes for the measured flags, with their truth from plain MuJoCo.

A generator is a module in this folder, named after its flag in lower case, that has:

    generate(seed) -> Case
    truth(model, driver, seconds) -> FAULTY, HEALTHY or UNCLEAR

The truth sees only the model and its driver, so it can also judge a model that was mended.
Nothing here imports simhealth.
"""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

FAULTY, HEALTHY, UNCLEAR = "faulty", "healthy", "unclear"
INTEGRATORS = ("Euler", "implicitfast", "implicit", "RK4")

# Called before each step. It keeps no state and goes by data.time, so it suits any step size.
Driver = Callable[[mujoco.MjModel, mujoco.MjData], None]


def idle(_model, _data) -> None:
    pass


@dataclass(frozen=True)
class Case:
    kind: str
    xml: str
    driver: Driver = idle
    seconds: float = 2.0

    def model(self) -> mujoco.MjModel:
        return mujoco.MjModel.from_xml_string(self.xml)


class Draws:
    """A case's random choices."""

    def __init__(self, seed: int):
        self.rng = np.random.default_rng(seed)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Each decade is as likely as the next."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability: float) -> bool:
        return self.between(0, 1) < probability


def numbers(*values) -> str:
    """For an XML attribute."""
    return " ".join(f"{value:.9g}" for value in np.hstack(values))


def start(model: mujoco.MjModel) -> mujoco.MjData:
    """At the first keyframe, if there is one, as `simhealth check` starts."""
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    return data


def step_count(model: mujoco.MjModel, seconds: float) -> int:
    return round(seconds / model.opt.timestep)


def plain_steps(model: mujoco.MjModel, driver: Driver, seconds: float) -> Iterator[mujoco.MjData]:
    """Yields the one MjData after each step."""
    data = start(model)
    for _ in range(step_count(model, seconds)):
        driver(model, data)
        mujoco.mj_step(model, data)
        yield data


def finer(model: mujoco.MjModel, times: int) -> mujoco.MjModel:
    """A copy whose step is that many times smaller."""
    fine = copy.copy(model)
    fine.opt.timestep /= times
    return fine


def blew_up(data: mujoco.MjData) -> bool:
    warning = mujoco.mjtWarning
    kinds = (warning.mjWARN_BADQPOS, warning.mjWARN_BADQVEL, warning.mjWARN_BADQACC)
    return any(data.warning[kind].number for kind in kinds)


@contextlib.contextmanager
def no_warnings() -> Iterator[None]:
    """By default MuJoCo warns into a file in the working folder."""
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(before)
