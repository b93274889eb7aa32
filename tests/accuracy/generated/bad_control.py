"""Controls that go bad, and wild ones that do not. The truth is MuJoCo's own warning."""

import copy

import mujoco
import numpy as np
from accuracy.generated import links
from accuracy.generated.case import FAULTY, HEALTHY, Case, Draws, plain_steps
from accuracy.generated.links import Link

STEPS = 120
ACTUATORS = ("motor", "position", "velocity", 'general dyntype="filterexact" dynprm="0.05"')


def generate(seed: int) -> Case:
    draws = Draws(seed)
    step_s, link, count = links.draw_step_s(draws), Link.draw(draws), draws.pick(1, 2, 3, 7, 12)
    bodies, actuators = "", ""
    for index in range(count):
        joint_type = draws.pick("hinge", "slide")
        inertia = link.inertia(joint_type)
        bodies += f"""<body>{link.geom()}
          <joint name="joint{index}" type="{joint_type}" damping="{10 * inertia}"/></body>"""
        actuators += f"""<{draws.pick(*ACTUATORS)} joint="joint{index}" gear="{np.sqrt(inertia)}"
          forcerange="-1 1" {draws.pick("", 'ctrlrange="-1 1"')}/>"""
    value = draws.pick(np.nan, np.nan, np.inf, -np.inf, 1e12, -1e300, 9e9, 1e6, 5e-324, -0.0)
    victim, first = draws.rng.integers(count), draws.rng.integers(STEPS)
    last = first + draws.pick(0, 0, 4, STEPS)
    noise = links.at_random(draws, np.ones(count), step_s * draws.pick(1, 5))

    def drive(model, data):
        noise(model, data)
        if first - 0.5 < data.time / step_s < last + 0.5:
            data.ctrl[victim] = value

    flags = draws.pick("", "", "", 'clampctrl="disable"')
    xml = links.document(draws, step_s, bodies, f"<actuator>{actuators}</actuator>", flags)
    return Case(str(value), xml, drive, STEPS * step_s)


def truth(model, driver, seconds: float) -> str:
    """Faulty: MuJoCo refuses a control, or would refuse an infinite one if it did not clamp it."""
    unclamped = copy.copy(model)
    unclamped.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL.value

    def is_refused(each, only_infinite: bool) -> bool:
        return any(
            data.warning[mujoco.mjtWarning.mjWARN_BADCTRL].number
            and (not only_infinite or np.isinf(data.ctrl).any())
            for data in plain_steps(each, driver, seconds)
        )

    return FAULTY if is_refused(model, False) or is_refused(unclamped, True) else HEALTHY
