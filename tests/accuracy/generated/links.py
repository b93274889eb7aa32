"""Links of any shape, size and mass, and the drivers that shake them."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from accuracy.generated.case import INTEGRATORS, Draws, Driver, numbers

CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


@dataclass(frozen=True)
class Link:
    """A bar that starts at its body's origin."""

    shape: str
    length_m: float
    radius_m: float
    mass_kg: float

    @classmethod
    def draw(cls, draws: Draws, length_m: float | None = None) -> "Link":
        length_m = length_m or draws.scale(0.003, 30)
        radius_m = length_m * draws.between(0.04, 0.2)
        mass_kg = draws.scale(200, 8000) * math.pi * radius_m**2 * length_m
        mass_kg = max(mass_kg, 1e-13 / radius_m**2)  # MuJoCo refuses a smaller inertia
        shape = draws.pick("capsule", "cylinder", "box", "ellipsoid")
        return cls(shape, length_m, radius_m, mass_kg)

    def geom(self, direction=(1, 0, 0)) -> str:
        end = numbers(np.multiply(direction, self.length_m))
        return (
            f'<geom type="{self.shape}" fromto="0 0 0 {end}" size="{self.radius_m}" '
            f'mass="{self.mass_kg}" contype="0" conaffinity="0"/>'
        )

    def inertia(self, joint_type: str) -> float:
        """Roughly, as a joint at its start feels it."""
        return self.mass_kg if joint_type == "slide" else self.mass_kg * self.length_m**2 / 3

    def unit(self, joint_type: str) -> float:
        """A large move of such a joint: the link's length, or a radian."""
        return self.length_m if joint_type == "slide" else 1.0


def draw_step_s(draws: Draws) -> float:
    return draws.pick(0.0005, 0.001, 0.002, 0.002, 0.004, 0.005, 0.01)


def document(draws: Draws, step_s: float, bodies: str, rest: str = "", flags: str = "") -> str:
    return f"""<mujoco><compiler angle="radian"/>
      <option timestep="{step_s}" integrator="{draws.pick(*INTEGRATORS)}" jacobian="dense">
        <flag {flags}/></option>
      <worldbody>{bodies}</worldbody>{rest}</mujoco>"""


def softness(draws: Draws, step_s: float) -> tuple[str, str]:
    """A solref and a solimp: MuJoCo's defaults, or softer, or as stiff as the step allows."""
    time_s = draws.pick(0.02, 0.02, draws.between(0.02, 0.05), 2 * step_s)
    impedance = draws.pick("0.9 0.95", "0.9 0.95", "0.8 0.8", "0.95 0.99", "0.99 0.999")
    return f"{time_s} 1", f"{impedance} 0.001"


def steady(control) -> Driver:
    """Reaches the control in a fifth of a second, and keeps it."""

    def drive(_model, data):
        data.ctrl[:] = np.multiply(control, min(5 * data.time, 1))

    return drive


def waving(control, period_s: float) -> Driver:
    def drive(_model, data):
        data.ctrl[:] = np.multiply(control, math.sin(math.tau * data.time / period_s))

    return drive


def _turn(time_s: float, held_s: float) -> int:
    # Rounding in the engine's time must not move a switch by a step.
    return int(time_s / held_s + 1e-6)


def bang_bang(control, held_s: float) -> Driver:
    def drive(_model, data):
        data.ctrl[:] = np.multiply(control, (-1) ** _turn(data.time, held_s))

    return drive


def at_random(draws: Draws, control, held_s: float) -> Driver:
    table = draws.rng.uniform(-1, 1, (4096, np.size(control))) * control

    def drive(_model, data):
        data.ctrl[:] = table[_turn(data.time, held_s) % len(table)]

    return drive


def held(amounts, step_s: float, seconds: float) -> float:
    """The most that any column of `amounts`, which has a row a step, stayed above for so long."""
    steps = round(seconds / step_s)
    windows = np.lib.stride_tricks.sliding_window_view(np.asarray(amounts), steps, axis=0)
    return float(windows.min(axis=-1).max(initial=0))
